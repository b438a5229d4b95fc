// SPDX-License-Identifier: GPL-2.0
/* Parses survey's command line. */
#include <string.h>

#include "base/units.h"
#include "cli/survey/survey.h"

#define DEFAULT_BUDGET_NS	(300 * NSEC_PER_SEC)
#define MAX_BUDGET_NS		(NSEC_PER_SEC * 24 * 3600)
#define MIN_WINDOW_BYTES	(1 << 20)

enum {
	ARG_BUDGET = BENCH_ARG_AFTER_AGENT,
	ARG_DIRECTION,
	ARG_WINDOW,
	ARG_NAMESPACE,
	ARG_ALLOW_WRITE,
	ARG_SAVE,
	ARG_HTML,
};

const struct command_option survey_option_table[] = {
	{ .help = "The device" },
	TARGET_OPTION_DEVICE,
	{ "engine", ARG_ENGINE, "E", "rdma, dma or nvme (each that fits)" },
	TARGET_OPTION_FORCE,

	{ .help = "The agent" },
	BENCH_OPTION_REMOTE,
	BENCH_OPTION_AGENT_PATH,
	BENCH_OPTION_AGENT_ARG,
	TARGET_OPTION_ADDR,
	TARGET_OPTION_PORT,

	{ .help = "The search" },
	{ "budget", ARG_BUDGET, "TIME", "end within this time (5m)" },
	{ "direction", ARG_DIRECTION, "D", "to-host or to-dpu (each in turn)" },
	{ "window", ARG_WINDOW, "SIZE", "the largest window to try (256M)" },

	{ .help = "NVMe" },
	{ "namespace", ARG_NAMESPACE, "N", "its id (the only one; to read, the lowest)" },
	{ "allow-write", ARG_ALLOW_WRITE, "FIRST:COUNT", "let to-dpu DESTROY these blocks" },

	{ .help = "Output" },
	{ "save", ARG_SAVE, "FILE", "write the JSON there too" },
	{ "html", ARG_HTML, "OUT", "draw the results on one page" },
	COMMAND_OPTION_JSON,
	{}
};

static int take_budget(struct survey *survey, const struct args *args)
{
	int err = units_parse_duration(args->name, args->value, &survey->budget_ns);

	if (!err && survey->budget_ns > MAX_BUDGET_NS)
		return error_usage("--budget: '%s' is more than 24h", args->value);
	return err;
}

static int take_window(struct survey *survey, const struct args *args)
{
	int err = target_parse_size(args->name, args->value, &survey->max_window_bytes);

	if (!err && survey->max_window_bytes < MIN_WINDOW_BYTES)
		return error_usage("--window: '%s' is less than 1M", args->value);
	return err;
}

static int take_direction(struct survey *survey, const struct args *args)
{
	int ret = args_choice(args, dpuscope_direction_names, DPUSCOPE_NR_DIRECTIONS);

	survey->direction = ret;
	return ret < 0 ? ret : 0;
}

static int take_consent(struct dpuscope_params *params, const struct args *args)
{
	uint64_t first = 0, count = 0;
	int err = bench_parse_blocks(args->value, &first, &count);

	params->first_block = first;
	params->write_blocks = count;
	return err;
}

static int take(struct survey *survey, int key, const struct args *args)
{
	struct bench_options *options = &survey->bench->options;

	if (key != ARG_WORD && args->value && !*args->value)
		return error_usage("%s: its value is empty", args->name);
	switch (key) {
	case BENCH_ARG_REMOTE ... BENCH_ARG_AGENT_ARG:
		return bench_take_agent_option(options, key, args);
	case ARG_ADDR:
	case ARG_PORT:
		return target_take_listening(&options->buffer, key, args);
	case ARG_BUDGET:
		return take_budget(survey, args);
	case ARG_DIRECTION:
		return take_direction(survey, args);
	case ARG_WINDOW:
		return take_window(survey, args);
	case ARG_NAMESPACE:
		return units_parse_u32(args->name, args->value, 1, UINT32_MAX - 1,
				       &options->params.namespace);
	case ARG_ALLOW_WRITE:
		return take_consent(&options->params, args);
	case ARG_SAVE:
		options->save = args->value;
		return 0;
	case ARG_HTML:
		survey->html = args->value;
		return 0;
	case ARG_JSON:
		options->format = EMIT_JSON;
		return 0;
	default:
		return target_take(&options->target, key, args);
	}
}

int survey_options_parse(struct survey *survey, struct args *args)
{
	struct bench_options *options = &survey->bench->options;
	int key, err = 0;

	survey->budget_ns = DEFAULT_BUDGET_NS;
	survey->direction = DPUSCOPE_BOTH;
	while (!err && (key = args_next(args)) > 0)
		err = take(survey, key, args);
	if (!err && !key && survey->html && options->save && !strcmp(survey->html, options->save))
		return error_usage("--html and --save both name %s", survey->html);
	return err ?: key;
}
