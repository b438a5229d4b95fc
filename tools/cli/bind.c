// SPDX-License-Identifier: GPL-2.0
#include "cli/target.h"
#include "process/interrupt.h"

static int parse(struct args *args, struct target *target, enum emit_format *format)
{
	int key, err = 0;

	*format = EMIT_TEXT;
	while (!err && (key = args_next(args)) > 0) {
		if (key == ARG_JSON)
			*format = EMIT_JSON;
		else
			err = target_take(target, key, args);
	}
	return err ?: key ?: target_resolve(target);
}

static int bind_run(struct args *args)
{
	struct target target = {};
	enum emit_format format;
	struct device_info info;
	struct emit e;
	int err;

	/* Ctrl-C must not leave a function between two drivers. */
	interrupt_catch();
	err = parse(args, &target, &format) ?: binding_bind(&target.request, &info);
	if (err)
		return err;
	emit_begin(&e, stdout, format);
	if (format == EMIT_JSON)
		target_emit(&e, &info);
	emit_line(&e, "%s is dpuscope%u, with the engine %s%s", info.bdf.text, info.index,
		  info.engine, info.emulated ? " (emulated)" : "");
	return emit_end(&e);
}

static int unbind_run(struct args *args)
{
	struct target target = {};
	enum emit_format format;
	struct device_info info;
	struct emit e;
	int err;

	interrupt_catch();
	err = parse(args, &target, &format) ?: binding_unbind(target.request.bdf.text, &info);
	if (err)
		return err;
	emit_begin(&e, stdout, format);
	emit_string(&e, "device", NULL, info.bdf.text);
	emit_bool(&e, "bound", NULL, false);
	return emit_end(&e);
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
