// SPDX-License-Identifier: GPL-2.0
/* The lab's devices get no ceiling, so this gives bench a synthetic one that does. */
#include <stdlib.h>

#include "base/file.h"
#include "base/tests/scratch.h"
#include "cli/bench/bench.h"

#define BDF	"0000:5e:00.0"
#define DEV	"bus/pci/devices/" BDF "/"

static struct bench_job job;
static struct bench bench = { .jobs = &job };

/* One run of 64K transfers at 50 Gb/s over Gen3 x8, with MPS 256, while AER counts 4 errors. */
static void measure(void)
{
	static const unsigned char config[256] = {
		[0x06] = 0x10, [0x34] = 0x40, [0x40] = 0x10, [0x48] = 0x20, [0x49] = 0x20,
	};
	static struct tag_row run = { 6553600, 1048576 };

	setenv("DPUSCOPE_SYSFS", ".", 1);
	scratch_put(DEV "current_link_speed", "8.0 GT/s PCIe\n");
	scratch_put(DEV "current_link_width", "8\n");
	scratch_put(DEV "aer_dev_correctable", "BadTLP 5\nTOTAL_ERR_COR 5\n");
	assert_ok(file_write(DEV "config", config, sizeof(config), 0));
	scratch_put("class/infiniband/mlx5_0/ports/1/rate", "25 Gb/sec (1X EDR)\n");
	bench.info = (struct device_info){ .bdf = { BDF }, .via = "mlx5_0", .needs_agent = true };
	bench.environment.device_numa_node = -1;
	assert_ok(bench_explain_begin(&bench));
	job = (struct bench_job){
		.request.engine = engine_find(ENGINE_RDMA),
		.setup.params = { .size_bytes = 65536, .depth = 16, .queues = 1 },
		.setup.max_op_bytes = 65536,
		.setup.flow[0].initiator = DPUSCOPE_INITIATOR_DPU,
		.nr_runs = 1,
		.memcpy_bytes_per_s = NAN,
		.flow[0] = { &run, { .bytes = run.bytes, .ops = 100, .time_ns = run.time_ns } },
		.dpu_cpu_ns = run.time_ns,
	};
	bench.nr_jobs = 1;
	scratch_put(DEV "aer_dev_correctable", "BadTLP 9\nTOTAL_ERR_COR 9\n");
	bench_explain_end(&bench);
	bench_explain_time_memcpy(&bench);
}

static char *explain(enum emit_format format)
{
	struct emit e;
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	emit_begin(&e, out, format);
	bench_explain_emit_setting(&e, &bench);
	bench_explain_emit_result(&e, &bench, bench.jobs, DPUSCOPE_TO_HOST);
	bench_explain_emit_findings(&e, &bench);
	assert_ok(emit_end(&e));
	fclose(out);
	return text;
}

TEST(hardware_gets_a_share_that_its_port_does_not_limit)
{
	char *text;

	measure();
	text = explain(EMIT_TEXT);
	assert_contains(text, "Gen3 x8, MPS 256, MRRS 512 at " BDF);
	assert_contains(text, "25 Gb/s, which limits only a peer beyond the card");
	assert_contains(text, "85.5%");
	assert_contains(text, "0.160 ns a byte on the DPU, at 64 KiB");
	assert_contains(text, "AER counted 4 corrected and 0 uncorrected");
	assert_contains(text, "the link is the limit");
	free(text);
	text = explain(EMIT_JSON_LINE);
	assert_contains(text, "\"ceiling_bytes_per_s\":7306");
	free(text);
	bench.facts.link.limit.gen = 6;
	text = explain(EMIT_JSON_LINE);
	assert_contains(text, "\"no_ceiling\":\"there is no model");
	assert_contains(text, "\"ceiling_share\":null");
	free(text);
}

TEST(errors_that_the_kernel_does_not_hear_of_are_unknown)
{
	char *text;

	measure();
	assert_ok(bench_explain_begin(&bench));
	bench_explain_end(&bench);
	text = explain(EMIT_JSON_LINE);
	assert_contains(text, "\"aer_corrected\":null,\"aer_uncorrected\":null");
	assert_contains(text, "\"no_aer\":\"the firmware owns AER");
	free(text);
	scratch_put(DEV BDF ":pcie002/driver", "");
	assert_ok(bench_explain_begin(&bench));
	bench_explain_end(&bench);
	text = explain(EMIT_JSON_LINE);
	assert_contains(text, "\"aer_corrected\":0,\"aer_uncorrected\":0,\"no_aer\":null");
	free(text);
}

TEST(a_large_cpu_cost_has_its_unit)
{
	char *text;

	measure();
	bench.jobs[0].dpu_cpu_ns = 248000 * bench.jobs[0].flow[0].sum.bytes;
	text = explain(EMIT_TEXT);
	assert_contains(text, "248.0 us a byte on the DPU");
	free(text);
}

TEST(cpu_lists_are_read_and_checked)
{
	struct placement_cpus cpus;
	char text[64];

	assert_ok(placement_parse("--cpu", "8191,4-6,0,7,9", &cpus));
	placement_format(&cpus, text, sizeof(text));
	assert_string_equal(text, "0,4-7,9,8191");
	assert_error(placement_parse("--cpu", "3-1", &cpus), EUSAGE, "runs backwards");
	assert_error(placement_parse("--cpu", "1,", &cpus), EUSAGE, "--cpu");
	assert_ok(placement_parse("--cpu", "8190", &cpus));
	assert_error(placement_check_cpus(&cpus), ENODEV, "there is no CPU 8190");
	assert_error(placement_check_node(1023), ENODEV, "there is no NUMA node 1023");
}

UNIT_MAIN(scratch_test(hardware_gets_a_share_that_its_port_does_not_limit),
	  scratch_test(errors_that_the_kernel_does_not_hear_of_are_unknown),
	  scratch_test(a_large_cpu_cost_has_its_unit),
	  cmocka_unit_test(cpu_lists_are_read_and_checked))
