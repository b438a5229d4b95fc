// SPDX-License-Identifier: GPL-2.0
/* Parses bench's command line. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/bench/like.h"

#define DEFAULT_SIZES		"64:8M"
#define DEFAULT_RUNS		10
#define MAX_RUNS		100000

enum {
	ARG_RUNS = BENCH_ARG_AFTER_AGENT,
	ARG_ROUNDS,
	ARG_RESUME,
	ARG_DRY_RUN,
	ARG_LIKE,
	ARG_COUNT,
	ARG_DURATION,
	ARG_WARMUP,
	ARG_LOAD,
	ARG_NO_VERIFY,
	ARG_NO_LATENCY,
	ARG_CPU,
	ARG_NUMA,
	ARG_FIRST_BLOCK,
	ARG_ALLOW_WRITE,
	ARG_BLOCKS,
	ARG_INPUT,
	ARG_EXPECT,
	ARG_TAG,
	ARG_SAVE,
	ARG_CSV,
	ARG_RECORD,
	ARG_PERIOD,
};

/* The options of dpuscope_param_table take the place of the row with ARG_FIRST_PARAM. */
static const struct command_option own_options[] = {
	{ .help = "The device" },
	TARGET_OPTION_DEVICE,
	TARGET_OPTION_ENGINE,
	TARGET_OPTION_DMA_BITS,
	TARGET_OPTION_FORCE,

	{ .help = "The agent" },
	BENCH_OPTION_REMOTE,
	BENCH_OPTION_AGENT_PATH,
	BENCH_OPTION_AGENT_ARG,
	TARGET_OPTION_ADDR,
	TARGET_OPTION_PORT,

	{ .help = "The job" },
	{ "size", 's', "SIZES", "256M, 64,4K or 64:8M (the input's length, or 64:8M)" },
	{ "runs", ARG_RUNS, "N", "timed runs of each job (10)" },
	{ "rounds", ARG_ROUNDS, "N", "repeat all jobs, shuffled, each time on a new connection" },
	{ "dry-run", ARG_DRY_RUN, NULL, "only print the number of jobs and their time" },
	{ "like", ARG_LIKE, "FILE", "replay this profile's program, and try changes to it" },
	{ "count", ARG_COUNT, "N", "transfers a run (1 with a file or a tag)" },
	{ "duration", ARG_DURATION, "TIME", "or as many as take this long (0.1s)" },
	{ "warmup", ARG_WARMUP, "N", "runs to discard first (0)" },
	{ .key = ARG_FIRST_PARAM },
	{ "load", ARG_LOAD, "SPEC", "run a second stream, such as 'to-dpu size=1M depth=16'" },
	{ "no-verify", ARG_NO_VERIFY, NULL, "neither poison nor check the data" },
	{ "no-latency", ARG_NO_LATENCY, NULL, "make no separate pass to measure latency" },
	{ "cpu", ARG_CPU, "LIST", "the host's workers run there, as in 0-3,8 (the node's)" },
	{ "numa", ARG_NUMA, "NODE", "of the buffer and the workers (the device's)" },

	{ .help = "NVMe" },
	{ "first-block", ARG_FIRST_BLOCK, "N", "where each transfer starts (0)" },
	{ "allow-write", ARG_ALLOW_WRITE, "[FIRST:COUNT]", "let to-dpu DESTROY these blocks" },
	{ "blocks", ARG_BLOCKS, "FIRST:COUNT", "the same range, given apart" },

	{ .help = "Files and output" },
	{ "input", ARG_INPUT, "FILE", "what to move, on the side that sends" },
	{ "output", 'o', "FILE", "where to store it, on the side that receives" },
	{ "expect", ARG_EXPECT, "FILE", "what to-host must bring, on the host" },
	{ "tag", ARG_TAG, "TAG", "append the runs to times_TAG.csv and bw_TAG.csv" },
	{ "save", ARG_SAVE, "FILE", "write the JSON there too, after every job" },
	{ "resume", ARG_RESUME, NULL, "run only the jobs that the file of --save lacks" },
	{ "record", ARG_RECORD, "FILE", "sample the counters into this trace.dat" },
	{ "counter", 'e', "COUNTER", "for --record: a counter or a perf event; up to 8" },
	{ "period", ARG_PERIOD, "TIME", "for --record: from 100us to 60s (the device's)" },
	{ "csv", ARG_CSV, NULL, "print a row for each run, with every parameter" },
	COMMAND_OPTION_JSON,
};

struct command_option bench_option_table[ARGS_MAX_OPTIONS];

static __constructor void build_option_table(void)
{
	struct command_option *next = bench_option_table;
	struct command_option *end = next + ARGS_MAX_OPTIONS - ARRAY_SIZE(own_options);

	for (size_t i = 0; i < ARRAY_SIZE(own_options); i++)
		if (own_options[i].key == ARG_FIRST_PARAM)
			next = params_add_options(next, end, dpuscope_param_table);
		else
			*next++ = own_options[i];
}

/* This is the state that only the parser needs. */
struct parser {
	struct bench_options *options;
	const struct args *args;
	int previous_key;
	bool consent;
	const char *first_block;
	const char *blocks;
	const char *after_resume;
	const char *not_for_like;
};

static int take_list(struct bench_options *options, size_t row, const struct args *args)
{
	const struct dpuscope_field *field = &dpuscope_param_table[row];
	struct list *axis = &options->grid.axes[row];
	int err = list_parse(axis, field, args);

	if (!err && row != GRID_SIZE_AXIS)
		list_apply(field, axis->values[0], &options->params, &options->auto_depth);
	return err;
}

/* With several engines, the device is resolved as for the default one. */
static int take_engines(struct bench_options *options, const struct args *args)
{
	struct grid *grid = &options->grid;
	int err = grid_parse_engines(grid, args);

	options->target.request.engine = grid->nr_engines == 1 ? grid->engines[0]->name : NULL;
	return err;
}

static int take_name(const struct args *args, const char **name)
{
	*name = args->value;
	return *args->value ? 0 : error_usage("%s: its value is empty", args->name);
}

static int take_agent_arg(struct bench_options *options, const struct args *args)
{
	if (options->nr_agent_args == BENCH_MAX_AGENT_ARGS)
		return error_usage("--agent-arg: there can be at most %d", BENCH_MAX_AGENT_ARGS);
	options->agent_args[options->nr_agent_args++] = args->value;
	return 0;
}

int bench_take_agent_option(struct bench_options *options, int key, const struct args *args)
{
	if (key == BENCH_ARG_REMOTE)
		return remote_take_option(&options->remote, args);
	if (key == BENCH_ARG_AGENT_PATH)
		return take_name(args, &options->agent_path);
	return take_agent_arg(options, args);
}

static int take_node(const struct args *args, struct dpuscope_buffer_params *buffer)
{
	uint32_t node = 0;
	int err = units_parse_u32(args->name, args->value, 0, INT32_MAX, &node);

	buffer->flags |= DPUSCOPE_BUFFER_NODE;
	buffer->numa_node = node;
	return err;
}

static int take_option(struct bench_options *options, int key, const struct args *args)
{
	switch (key) {
	case 's':
		return take_list(options, GRID_SIZE_AXIS, args);
	case ARG_ENGINE:
		return take_engines(options, args);
	case ARG_ROUNDS:
		return units_parse_u32(args->name, args->value, 1, BENCH_MAX_ROUNDS,
				       &options->rounds);
	case ARG_RESUME:
		options->resume = true;
		return 0;
	case ARG_DRY_RUN:
		options->dry_run = true;
		return 0;
	case ARG_LIKE:
		return take_name(args, &options->like);
	case ARG_RUNS:
		return units_parse_u32(args->name, args->value, 1, MAX_RUNS, &options->runs);
	case ARG_WARMUP:
		return units_parse_u32(args->name, args->value, 0, MAX_RUNS, &options->warmup);
	case ARG_COUNT:
		return units_parse_u64(args->name, args->value, 1, INT64_MAX, &options->count);
	case ARG_DURATION:
		return units_parse_duration(args->name, args->value, &options->duration_ns);
	case ARG_LOAD:
		return bench_load_parse(&options->load, args->value);
	case ARG_NO_LATENCY:
		options->no_latency = true;
		return 0;
	case ARG_NO_VERIFY:
		options->params.check = false;
		return 0;
	case ARG_CPU:
		return placement_parse(args->name, args->value, &options->cpus);
	case ARG_NUMA:
		return take_node(args, &options->buffer);
	case ARG_INPUT:
		return take_name(args, &options->input);
	case 'o':
		return take_name(args, &options->output);
	case ARG_EXPECT:
		return take_name(args, &options->expect);
	case ARG_SAVE:
		return take_name(args, &options->save);
	case ARG_RECORD:
		return take_name(args, &options->record);
	case 'e':
		return sampler_add_counter(&options->sampler, "-e", args->value);
	case ARG_PERIOD:
		return sampler_parse_period(&options->sampler, args->name, args->value);
	case BENCH_ARG_REMOTE ... BENCH_ARG_AGENT_ARG:
		return bench_take_agent_option(options, key, args);
	case ARG_TAG:
		options->tag = args->value;
		return tag_check_name(args->value);
	case ARG_ADDR:
	case ARG_PORT:
		return target_take_listening(&options->buffer, key, args);
	case ARG_CSV:
		options->csv = true;
		return 0;
	case ARG_JSON:
		options->format = EMIT_JSON;
		return 0;
	default:
		return target_take(&options->target, key, args);
	}
}

static bool is_param(int key, const char *name)
{
	return key >= ARG_FIRST_PARAM &&
	       !strcmp(dpuscope_param_table[key - ARG_FIRST_PARAM].name, name);
}

static int take(struct parser *parser, int key)
{
	const struct args *args = parser->args;

	parser->options->gave_sizes |= key == 's';
	parser->options->gave_depth |= is_param(key, "depth");
	parser->options->gave_queues |= is_param(key, "queues");
	parser->not_for_like = parser->not_for_like ?: like_find_conflict(key, args);
	parser->consent |= key == ARG_ALLOW_WRITE;
	if (key == ARG_ALLOW_WRITE || key == ARG_BLOCKS ||
	    (key == ARG_WORD && parser->previous_key == ARG_ALLOW_WRITE && !parser->blocks)) {
		parser->blocks = args->value ?: parser->blocks;
		return 0;
	}
	if (key == ARG_FIRST_BLOCK)
		return take_name(args, &parser->first_block);
	if (key == ARG_WORD && parser->previous_key == ARG_RESUME && !parser->after_resume)
		return take_name(args, &parser->after_resume);
	if (key >= ARG_FIRST_PARAM && grid_has_axis(&dpuscope_param_table[key - ARG_FIRST_PARAM]))
		return take_list(parser->options, key - ARG_FIRST_PARAM, args);
	if (key >= ARG_FIRST_PARAM)
		return params_take(dpuscope_param_table, &parser->options->params, key, args);
	return take_option(parser->options, key, args);
}

int bench_parse_blocks(const char *text, uint64_t *first, uint64_t *count)
{
	size_t len = strcspn(text, ":");
	char digits[32];

	if (!text[len] || len >= sizeof(digits))
		return error_usage("--allow-write: '%s' is not FIRST:COUNT, in blocks", text);
	snprintf(digits, sizeof(digits), "%.*s", (int)len, text);
	return units_parse_u64("--allow-write's first block", digits, 0, INT64_MAX, first) ?:
	       units_parse_u64("--allow-write's count", text + len + 1, 1, INT64_MAX, count);
}

static int finish_blocks(const struct parser *parser)
{
	struct dpuscope_params *params = &parser->options->params;
	bool consent = parser->consent;
	uint64_t first = 0, allowed = 0, count = 0;
	int err = 0;

	if (consent && !parser->blocks)
		return error_set(EUSAGE,
				 "--allow-write needs the blocks that may be destroyed, as FIRST:COUNT");
	if (!consent && parser->blocks)
		return error_set(EUSAGE,
				 "--blocks is the range for --allow-write; to read, give --first-block");
	if (consent)
		err = bench_parse_blocks(parser->blocks, &allowed, &count);
	if (!err && parser->first_block)
		err = units_parse_u64("--first-block", parser->first_block, 0, INT64_MAX, &first);
	if (!err && consent && parser->first_block && first != allowed)
		return error_usage("--first-block %" PRIu64 " is not the start of --allow-write %s",
				   first, parser->blocks);
	params->first_block = consent ? allowed : first;
	params->write_blocks = count;
	return err;
}

/* The word after --resume is the device if none was named, and otherwise the file. */
static int finish_resume(const struct parser *parser)
{
	struct bench_options *options = parser->options;
	const char *word = parser->after_resume;

	if (word && !options->target.name)
		options->target.name = word;
	else if (word && options->save && strcmp(options->save, word))
		return error_usage("--resume continues the file of --save, which is %s and not %s",
				   options->save, word);
	else if (word)
		options->save = word;
	if (options->resume && !options->save)
		return error_usage("--resume needs --save FILE, which it continues");
	return 0;
}

static int check_like(const struct parser *parser)
{
	const struct bench_options *options = parser->options;

	if (options->like && parser->not_for_like)
		return error_usage("--like chooses its own jobs, so it takes no %s",
				   parser->not_for_like);
	if (options->like && (options->auto_depth || grid_check_count(&options->grid) ||
			      grid_count(&options->grid) > 1))
		return error_set(EUSAGE,
				 "--like tries other depths and engines itself, so it takes no list and no --depth auto");
	return 0;
}

static int check_files(const struct bench_options *options)
{
	const struct grid *grid = &options->grid;
	const char *file = options->input ? "--input" : options->output ? "--output" :
			   options->expect ? "--expect" : NULL;
	uint32_t direction = options->params.direction;

	if ((direction == DPUSCOPE_BOTH || grid_axis(grid, "direction")->nr > 1) &&
	    (file || options->tag))
		return error_usage("%s needs one direction, not both", file ?: "--tag");
	if (file && grid_sizes(grid)->nr > 1)
		return error_usage("%s needs one size, not several; give it with --size", file);
	if (file && grid_count(grid) > 1)
		return error_usage("%s needs one job, so no option can have a list", file);
	if (options->csv && options->format != EMIT_TEXT)
		return error_usage("give --csv or --json, not both; --save FILE keeps the JSON");
	if (file && options->resume)
		return error_usage("%s does not go with --resume", file);
	if (options->tag && !grid_is_sweep(grid))
		return error_set(EUSAGE,
				 "the files of --tag have no column but the size, so only --size can have a list; use --save");
	if (options->record && grid->nr_engines > 1)
		return error_set(EUSAGE,
				 "--record needs one engine, since a change of engine ends the trace");
	if (options->expect && direction != DPUSCOPE_TO_HOST)
		return error_usage("--expect checks what arrives on the host, so it needs to-host");
	if (options->expect && !options->params.check)
		return error_usage("--expect and --no-verify contradict each other");
	if (grid_axis(grid, "arrival")->nr && !grid_axis(grid, "rate")->nr)
		return error_usage("--arrival says when transfers are due, so it needs --rate");
	if (!options->record && (options->sampler.period_us || options->sampler.nr_counters))
		return error_usage("-e and --period are for --record");
	return 0;
}

static int finish_amounts(struct bench_options *options)
{
	bool once = options->input || options->output || options->expect || options->tag;

	if (options->count && options->duration_ns)
		return error_usage("give --count or --duration, not both");
	if (!options->count && !options->duration_ns) {
		options->count = once;
		options->duration_ns = BENCH_DEFAULT_RUN_NS;
	}
	if (grid_sizes(&options->grid)->nr || options->input || options->expect || options->like)
		return 0;
	return take_list(options, GRID_SIZE_AXIS, &(struct args){ DEFAULT_SIZES, "--size" });
}

static int check_count(const struct bench_options *options)
{
	const struct list *sizes = grid_sizes(&options->grid);

	for (size_t i = 0; i < sizes->nr; i++) {
		uint64_t bytes = sizes->values[i].number;

		if (options->count > INT64_MAX / bytes)
			return error_usage("--count: at size %s it can be at most %" PRIu64,
					   units_exact(bytes).text, INT64_MAX / bytes);
	}
	return 0;
}

void bench_options_init(struct bench_options *options)
{
	*options = (struct bench_options){
		.params = dpuscope_default_params(),
		.runs = DEFAULT_RUNS,
		.agent_path = "dpuscope-agent",
	};
}

struct bench_request bench_options_request(const struct bench_options *options)
{
	return (struct bench_request){
		.params = options->params,
		.load = *options->load.text ? &options->load : NULL,
		.runs = options->runs,
		.warmup = options->warmup,
		.count = options->count,
		.duration_ns = options->duration_ns ?: BENCH_DEFAULT_RUN_NS,
		.no_latency = options->no_latency,
		.auto_depth = options->auto_depth,
	};
}

int bench_options_parse(struct bench_options *options, struct args *args)
{
	struct parser parser = { .options = options, .args = args };
	int key, err = 0;

	bench_options_init(options);
	while (!err && (key = args_next(args)) > 0) {
		err = take(&parser, key);
		parser.previous_key = key;
	}
	return err ?: key ?: finish_blocks(&parser) ?: check_like(&parser) ?:
	       finish_resume(&parser) ?:
	       finish_amounts(options) ?: grid_check_count(&options->grid) ?:
	       check_count(options) ?: check_files(options) ?:
	       bench_load_check_rate(&options->load, options->duration_ns);
}
