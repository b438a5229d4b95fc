// SPDX-License-Identifier: GPL-2.0
/* Tests perf event names on a synthetic sysfs, since the lab has no uncore PMU. */
#include <linux/perf_event.h>
#include <stdlib.h>

#include "base/tests/scratch.h"
#include "host/pmu.h"

#define IIO	"bus/event_source/devices/uncore_iio_0/"

static struct pmu_event resolve(const char *text, int expected)
{
	struct pmu_event event;

	setenv("DPUSCOPE_SYSFS", ".", 1);
	scratch_put(IIO "type", "27\n");
	scratch_put(IIO "cpumask", "0,28\n");
	scratch_put(IIO "format/event", "config:0-7\n");
	scratch_put(IIO "format/umask", "config:8-15,32-35\n");
	scratch_put(IIO "format/edge", "config:18\n");
	scratch_put(IIO "format/port", "config1:0-63\n");
	scratch_put(IIO "format/far", "config3:0-7\n");
	scratch_put(IIO "events/bw_in", "event=0xff,umask=0x20\n");
	scratch_put(IIO "events/by_port", "event=0x1,port=?\n");
	assert_int_equal(pmu_resolve(text, &event), expected);
	return event;
}

TEST(generic_names_count_on_every_cpu)
{
	struct pmu_event event = resolve("cs", 1);

	assert_int_equal(event.type, PERF_TYPE_SOFTWARE);
	assert_int_equal(event.config[0], PERF_COUNT_SW_CONTEXT_SWITCHES);
	assert_string_equal(event.cpus, "");
	assert_string_equal(resolve("cycles", 1).label, "cpu-cycles");
	resolve("bytes_to_host", 0);
}

TEST(a_named_event_counts_where_its_pmu_says)
{
	struct pmu_event event = resolve("uncore_iio_0/bw_in/", 1);

	assert_int_equal(event.type, 27);
	assert_int_equal(event.config[0], 0x20ff);
	assert_string_equal(event.cpus, "0,28");
	assert_string_equal(event.label, "uncore_iio_0/bw_in/");
}

TEST(fields_go_to_their_bits)
{
	struct pmu_event event = resolve("uncore_iio_0/event=010,umask=0xabc,edge,config2=5/", 1);

	assert_int_equal(event.config[0], 0xa0004bc0aULL);
	assert_int_equal(event.config[2], 5);
	assert_string_equal(event.label, "uncore_iio_0/event:010.umask:0xabc.edge.config2:5/");
	assert_int_equal(resolve("uncore_iio_0/umask=1,bw_in/", 1).config[0], 0x1ff);
	event = resolve("uncore_iio_0/by_port,port=0xffffffffffffffff,name=in/", 1);
	assert_int_equal(event.config[1], UINT64_MAX);
	assert_string_equal(event.label, "in");
}

TEST(an_iio_event_counts_on_one_socket)
{
	struct pmu_event event = resolve("uncore_iio_0/bw_in/", 1);

	assert_int_equal(pmu_aim(&event, "0000:d8:00.0"), -EUSAGE);
	assert_contains(error_text(), "add cpu=N, with one of 0,28");
	scratch_put("bus/pci/devices/0000:d8:00.0/numa_node", "3\n");
	scratch_put("bus/pci/devices/0000:d8:00.0/local_cpulist", "42-55,98-111\n");
	assert_int_equal(pmu_aim(&event, "0000:d8:00.0"), 0);
	assert_string_equal(event.cpus, "42");

	event = resolve("uncore_iio_0/bw_in,cpu=0,cpu=28-29/", 1);
	assert_int_equal(pmu_aim(&event, "0000:d8:00.0"), 0);
	assert_string_equal(event.cpus, "0,28-29");

	/* A memory controller serves every device, so its sockets are added up. */
	scratch_put("bus/event_source/devices/uncore_imc_0/type", "12\n");
	scratch_put("bus/event_source/devices/uncore_imc_0/cpumask", "0,28\n");
	event = resolve("uncore_imc_0/config=4/", 1);
	assert_int_equal(pmu_aim(&event, "0000:d8:00.0"), 0);
	assert_string_equal(event.cpus, "0,28");
}

TEST(a_refusal_names_its_cause)
{
	static const struct {
		const char *text;
		int errnum;
		const char *cause;
	} cases[] = {
		{ "uncore_iio_9/bw_in/", ENOENT, "no PMU 'uncore_iio_9'" },
		{ "uncore_iio_0/bw_up/", ENOENT, "no event or field 'bw_up'" },
		{ "uncore_iio_0/event=256/", EUSAGE, "does not fit in its 8 bits" },
		{ "uncore_iio_0/event=-1/", EUSAGE, "not a 64-bit number" },
		{ "uncore_iio_0/by_port/", EUSAGE, "needs port=VALUE" },
		{ "uncore_iio_0/far=1/", EOPNOTSUPP, "config to config2" },
		{ "uncore_iio_0/bw_in", EUSAGE, "PMU/TERMS/" },
		{ "uncore_iio_0/bw_in/u", EUSAGE, "nothing after it" },
		{ "uncore_iio_0/bw_in,cpu=first/", EUSAGE, "not a CPU's number" },
		{ "uncore_iio_0//", EUSAGE, "is empty" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		resolve(cases[i].text, -cases[i].errnum);
		assert_contains(error_text(), cases[i].cause);
	}
}

UNIT_MAIN(scratch_test(generic_names_count_on_every_cpu),
	  scratch_test(a_named_event_counts_where_its_pmu_says),
	  scratch_test(fields_go_to_their_bits),
	  scratch_test(an_iio_event_counts_on_one_socket),
	  scratch_test(a_refusal_names_its_cause))
