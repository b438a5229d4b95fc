// SPDX-License-Identifier: GPL-2.0
/* Follows ledgers that a child writes by hand, and reads the lines back as report does. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/tests/scratch.h"
#include "cli/tracks/processes.h"
#include "hook/hooked.h"
#include "trace/timeline.h"

#define BDF	"0000:5e:00.0"

static struct track_log the_log = { .emulated = 1, .period_ns = NSEC_PER_MSEC };

/* The child writes its ledger again for each number that comes through @fd, and then echoes it. */
struct child {
	pid_t pid;
	int fd;
};

static void be_child(int fd, const char *device, enum hook_api api)
{
	struct ledger_name name = { .uid = geteuid(), .pid = getpid(), .tag = 1 };
	struct ledger_header header = { .magic = LEDGER_MAGIC, .nr_sheets = 1, .comm = "a b:\033" };
	int file = ledger_create(hooked_open_directory(), &name);
	struct ledger_sheet sheet = {};
	uint64_t count;

	snprintf(sheet.device, sizeof(sheet.device), "%s", device);
	while (read(fd, &count, sizeof(count)) > 0 && count) {
		sheet.counts.cells[api][0] =
			(struct ledger_cell){ count, hooked_apis[api].sized ? 64 * count : 0 };
		if (pwrite(file, &sheet, sizeof(sheet), sizeof(header)) < 0 ||
		    pwrite(file, &header, sizeof(header), 0) < 0 ||
		    write(fd, &count, sizeof(count)) < 0)
			break;
	}
	_exit(0);
}

/* A count of 0 ends the child. */
static void count_to(const struct child *child, uint64_t count)
{
	assert_int_equal(write(child->fd, &count, sizeof(count)), sizeof(count));
	if (count)
		assert_int_equal(read(child->fd, &count, sizeof(count)), sizeof(count));
	else
		assert_int_equal(waitpid(child->pid, NULL, 0), child->pid);
}

static struct child start_child(const char *device, enum hook_api api, uint64_t count)
{
	struct child child;
	int fds[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	child = (struct child){ fork(), fds[0] };
	if (!child.pid)
		be_child(fds[1], device, api);
	close(fds[1]);
	count_to(&child, count);
	return child;
}

static void assert_track(const struct timeline *timeline, const struct child *child, uint64_t count)
{
	char name[TRACE_DEVICE_LEN];

	snprintf(name, sizeof(name), "pid-%d", child->pid);
	for (unsigned int i = 0; i < timeline->nr_devices; i++) {
		const struct timeline_device *device = timeline->devices[i];

		if (strcmp(device->name, name))
			continue;
		assert_string_equal(device->track.title, "a_b__");
		assert_string_equal(device->counters[1].name, "bytes_to_dpu");
		assert_int_equal(device->counters[1].total, 64 * count);
		assert_int_equal(device->counters[3].total, count);
		assert_false(device->lacks_end);
		return;
	}
	fail_msg("there is no %s", name);
}

static void make_machine(void)
{
	scratch_put("sys/bus/pci/devices/" BDF "/vendor", "0x15b3\n");
	scratch_link("sys/class/infiniband/ours/device", "../../../bus/pci/devices/" BDF);
	setenv("DPUSCOPE_SYSFS", "sys", 1);
	setenv("DPUSCOPE_SHM_DIR", ".", 1);
	the_log.fd = open("log", O_WRONLY | O_CREAT, 0600);
}

TEST(a_track_has_what_its_process_did_on_the_device_meanwhile)
{
	struct child ended, earlier, brief, elsewhere;
	struct track_processes *processes;
	struct timeline timeline = {};

	make_machine();
	ended = start_child("ours", HOOK_POST_WRITE, 1);
	count_to(&ended, 0);
	earlier = start_child("ours", HOOK_POST_WRITE, 1000);

	processes = track_processes_start(BDF, &the_log);
	count_to(&earlier, 1007);
	elsewhere = start_child("other", HOOK_POST_WRITE, 3);
	brief = start_child("ours", HOOK_POST_WRITE, 5);
	count_to(&brief, 0);
	track_processes_stop(processes);
	track_processes_free(processes);
	count_to(&earlier, 0);
	count_to(&elsewhere, 0);

	assert_ok(trace_open(&timeline.trace, "log") ?: timeline_scan(&timeline));
	assert_int_equal(timeline.nr_devices, 2);
	assert_track(&timeline, &earlier, 7);
	assert_track(&timeline, &brief, 5);
	timeline_free(&timeline);
}

TEST(receives_without_lengths_are_not_0_bytes)
{
	struct track_processes *processes;
	struct timeline timeline = {};
	struct child child;

	make_machine();
	/* The only sample is then the last. */
	the_log.period_ns = 3600 * NSEC_PER_SEC;
	processes = track_processes_start(BDF, &the_log);
	child = start_child("ours", HOOK_CQ_EX_RX_UNSIZED, 5);
	track_processes_stop(processes);
	track_processes_free(processes);
	count_to(&child, 0);

	assert_ok(trace_open(&timeline.trace, "log") ?: timeline_scan(&timeline));
	assert_int_equal(timeline.devices[0]->nr_counters, 4);
	assert_string_equal(timeline.devices[0]->counters[0].name, "bytes_to_dpu");
	assert_string_equal(timeline.devices[0]->counters[1].name, "ops_to_host");
	assert_int_equal(timeline.devices[0]->counters[1].total, 5);
	timeline_free(&timeline);
}

UNIT_MAIN(scratch_test(a_track_has_what_its_process_did_on_the_device_meanwhile),
	  scratch_test(receives_without_lengths_are_not_0_bytes))
