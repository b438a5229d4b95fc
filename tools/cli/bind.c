// SPDX-License-Identifier: GPL-2.0
/* "dpuscope bind" and "dpuscope unbind". */
#include "cli/target.h"
#include "process/interrupt.h"

static int change_binding(struct args *args, bool bind)
{
	enum emit_format format = EMIT_TEXT;
	struct target target = {};
	struct device_info info;
	int key, err = 0;
	struct emit e;

	/* Ctrl-C must not leave a function between two drivers. */
	interrupt_catch();
	while (!err && (key = args_next(args)) > 0) {
		if (key == ARG_JSON)
			format = EMIT_JSON;
		else
			err = target_take(&target, key, args);
	}
	err = err ?: key ?: (bind ? target_resolve_path(&target) : target_resolve(&target)) ?:
	      bind ? binding_bind(&target.request, &info) :
		     binding_unbind(target.request.bdf.text);
	if (err)
		return err;
	emit_begin(&e, stdout, format);
	if (!bind) {
		emit_string(&e, "device", NULL, target.request.bdf.text);
		emit_bool(&e, "bound", NULL, false);
	} else if (format == EMIT_JSON) {
		target_emit(&e, &info);
	} else {
		emit_line(&e, "%s is dpuscope%u, with the engine %s%s", info.bdf.text, info.index,
			  info.engine, info.emulated ? " (emulated)" : "");
	}
	return emit_end(&e);
}

static int bind_run(struct args *args)
{
	return change_binding(args, true);
}

static int unbind_run(struct args *args)
{
	return change_binding(args, false);
}

static const struct command_option bind_options[] = {
	TARGET_OPTION_ENGINE,
	TARGET_OPTION_DMA_BITS,
	TARGET_OPTION_FORCE,
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_bind = {
	.name = "bind",
	.summary = "load the modules and bind a device",
	.usage = "DEV [--engine E] [--force]",
	.options = bind_options,
	.details = "A function that no engine fits gets none, and can only be watched.\n",
	.run = bind_run,
};

static const struct command_option unbind_options[] = {
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_unbind = {
	.name = "unbind",
	.summary = "end a device's work and let it go",
	.usage = "DEV",
	.options = unbind_options,
	.run = unbind_run,
};
