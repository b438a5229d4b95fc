// SPDX-License-Identifier: GPL-2.0
/* Rows that the tools have never seen must reach the help, the JSON and the module. */
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/tests/unit.h"
#include "cli/params.h"
#include "client/chardev.h"

static struct grown {
	struct dpuscope_setup setup;
	__u64 gap_bytes;
	__u32 burst;
	__u32 shape;
} job;

#define ROW(member)	DPUSCOPE_FIELD(grown, member)

static const char *const shapes[] = { "flat", "saw", NULL };
static const struct dpuscope_field table[] = {
	{ DPUSCOPE_FIELD(dpuscope_params, depth), .key = "depth", .max = 64, .fallback = 16,
	  .help = "a released row" },
	{ ROW(gap_bytes), .key = "gap_size", .type = DPUSCOPE_FIELD_SIZE, .min = 512,
	  .max = 1 << 20, .fallback = 4096, .argument = "SIZE", .help = "the gap" },
	{ ROW(shape), .key = "shape", .type = DPUSCOPE_FIELD_CHOICE, .words = shapes,
	  .argument = "S", .help = "the shape" },
	{ ROW(burst), .key = "burst", .type = DPUSCOPE_FIELD_SWITCH, .help = "in bursts" },
	{}
};

static struct command_option options[8];
static struct dpuscope_job_attr sent[8];
static bool module_is_released;

/* This stands in for a module that grants half the depth, and whose new calls then fail. */
int ioctl(int fd __maybe_unused, unsigned long request, ...)
{
	struct dpuscope_job_attrs *arg;
	va_list args;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);
	if (request == DPUSCOPE_IOC_JOB_START) {
		((struct dpuscope_job_start *)arg)->params.depth /= 2;
		return 0;
	}
	errno = module_is_released ? ENOTTY : EIO;
	if (request == DPUSCOPE_IOC_JOB_START_ATTRS && !module_is_released) {
		struct dpuscope_job_attr *attrs = (void *)(uintptr_t)arg->data;

		memcpy(sent, attrs, arg->nr * sizeof(*attrs));
		attrs[arg->nr++] = (struct dpuscope_job_attr){ .name = "depth", .number = 8 };
		attrs[arg->nr++] = (struct dpuscope_job_attr){ .name = "unheard_of", .number = 1 };
		attrs[arg->nr++] = (struct dpuscope_job_attr){ .name = "workers", .number = 3 };
	}
	return -1;
}

static int parse(char *word)
{
	struct args args;

	job = (struct grown){};
	dpuscope_fields_reset(table, &job);
	params_add_options(options, options + ARRAY_SIZE(options) - 1, table);
	args_init(&args, options, 2, (char *[]){ "bench", word, NULL }, 1);
	return params_take(table, &job, args_next(&args), &args);
}

TEST(new_rows_are_parsed_described_and_recorded)
{
	char text[1024] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	struct emit e;

	assert_error(parse("--gap-size=2M"), EUSAGE, "--gap-size: '2M' is more than 1M");
	assert_error(parse("--gap-size=511"), EUSAGE, "is less than 512");
	assert_error(parse("--shape=round"), EUSAGE, "is not flat or saw");
	assert_ok(parse("--burst"));
	assert_true(job.burst);
	assert_ok(parse("--shape=saw"));
	args_print_options(options, out);
	emit_begin(&e, out, EMIT_JSON_LINE);
	params_emit(&e, table, &job);
	assert_ok(emit_end(&e));
	fclose(out);
	assert_contains(text, "--gap-size SIZE        the gap (4K)\n");
	assert_contains(text, "--shape S              the shape: flat or saw (flat)\n");
	assert_contains(text, "\"gap_bytes\":4096,\"shape\":\"saw\",\"burst\":false");
}

TEST(only_what_was_asked_is_sent_and_a_failed_call_has_results)
{
	struct dpuscope_call call = dpuscope_call_setup;

	call.params = table;
	assert_ok(parse("--gap-size=8K"));
	assert_int_equal(chardev_job_call(&(struct chardev){}, &call, &job), -EIO);
	assert_string_equal(sent[0].name, "gap_bytes");
	assert_int_equal(sent[0].number, 8192);
	assert_string_equal(sent[1].name, "");
	assert_int_equal(job.setup.params.depth, 8);
	assert_int_equal(job.setup.workers, 3);
}

/* The released structure carries a depth of 0 as the default, as it would a new parameter. */
TEST(a_released_module_gets_the_old_call_or_a_refusal_by_name)
{
	struct dpuscope_setup setup = { .params = dpuscope_default_params() };
	struct chardev dev = {};

	module_is_released = true;
	assert_ok(chardev_job_call(&dev, &dpuscope_call_setup, &setup));
	assert_int_equal(setup.params.depth, 8);
	setup.params.depth = 0;
	assert_error(chardev_job_call(&dev, &dpuscope_call_setup, &setup), EOPNOTSUPP,
		     "too old for the parameter depth");
}

UNIT_MAIN(cmocka_unit_test(new_rows_are_parsed_described_and_recorded),
	  cmocka_unit_test(only_what_was_asked_is_sent_and_a_failed_call_has_results),
	  cmocka_unit_test(a_released_module_gets_the_old_call_or_a_refusal_by_name))
