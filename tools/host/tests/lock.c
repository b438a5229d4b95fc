// SPDX-License-Identifier: GPL-2.0
/* Tests the lock, the rosters and the reminder of a driver, against processes that are killed. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/tests/scratch.h"
#include "host/lock.h"
#include "host/takeover.h"

#define BDF	"0000:5e:00.0"

static void take_lock(void)
{
	assert_ok(lock_take(true));
}

static void become_owner(void)
{
	struct roster roster;

	take_lock();
	roster_open(&roster, BDF);
	roster_join(&roster, ROSTER_OWNS);
	roster_write(&roster, "record", sizeof("record"));
	lock_drop();
}

/* Returns a process that has called @action, and has then stopped. */
static pid_t start(void (*action)(void))
{
	pid_t pid;

	lock_directory = "locks";
	pid = fork();
	assert_true(pid >= 0);
	if (!pid) {
		action();
		raise(SIGSTOP);
		_exit(1);
	}
	assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
	return pid;
}

static void end(pid_t pid)
{
	kill(pid, SIGKILL);
	assert_int_equal(waitpid(pid, NULL, 0), pid);
}

TEST(the_wait_for_the_lock_ends_and_names_the_holder)
{
	pid_t holder = start(take_lock);
	char who[64];
	int err;

	lock_patience_ms = 50;
	err = lock_take(true);
	end(holder);
	snprintf(who, sizeof(who), "process %d (%s", holder,
		 getenv("UNIT_EMULATOR") ?: program_invocation_short_name);
	assert_error(err, EBUSY, who);
	take_lock();
	lock_drop();
}

TEST(a_record_lasts_while_the_roster_has_a_member)
{
	char record[sizeof("record")] = "", later[sizeof("record")] = "";
	pid_t owner = start(become_owner), found, sharer;
	struct roster roster;

	take_lock();
	roster_open(&roster, BDF);
	found = roster_find(&roster, ROSTER_OWNS);
	sharer = roster_find(&roster, ROSTER_SHARES);
	roster_read(&roster, record, sizeof(record));
	roster_close(&roster);
	end(owner);
	assert_int_equal(found, owner);
	assert_int_equal(sharer, 0);
	assert_string_equal(record, "record");

	roster_open(&roster, BDF);
	assert_false(roster_has_others(&roster));
	roster_read(&roster, later, sizeof(later));
	assert_string_equal(later, "");
	roster_close(&roster);
	assert_int_equal(access(roster.path.text, F_OK), -1);
	lock_drop();
}

TEST(dissolved_members_do_not_disturb_their_successors)
{
	struct roster old, new, visitor;

	lock_directory = "locks";
	take_lock();
	roster_open(&old, BDF);
	roster_join(&old, ROSTER_OWNS);
	roster_open(&visitor, BDF);
	roster_dissolve(&visitor);
	roster_close(&visitor);
	assert_true(roster_is_dissolved(&old));

	roster_open(&new, BDF);
	assert_false(roster_has_others(&new));
	roster_join(&new, ROSTER_SHARES);
	roster_close(&old);
	roster_open(&visitor, BDF);
	assert_int_equal(roster_find(&visitor, ROSTER_SHARES), getpid());
	roster_close(&visitor);
	roster_close(&new);
	lock_drop();
}

TEST(a_reminder_stays_until_the_function_has_a_driver)
{
	char driver[32];

	lock_directory = ".";
	setenv("DPUSCOPE_SYSFS", ".", 1);
	scratch_put("bus/pci/devices/" BDF "/class", "0x010802\n");
	assert_true(takeover_remember(BDF, "nvme"));
	assert_error(takeover_give_back(BDF, "nvme"), ENOENT, "has been unloaded");
	assert_true(takeover_recall(BDF, driver, sizeof(driver)));
	assert_string_equal(driver, "nvme");

	scratch_link("bus/pci/devices/" BDF "/driver", "../../drivers/vfio-pci");
	assert_false(takeover_recall(BDF, driver, sizeof(driver)));
	assert_string_equal(driver, "");
}

UNIT_MAIN(scratch_test(the_wait_for_the_lock_ends_and_names_the_holder),
	  scratch_test(a_record_lasts_while_the_roster_has_a_member),
	  scratch_test(dissolved_members_do_not_disturb_their_successors),
	  scratch_test(a_reminder_stays_until_the_function_has_a_driver))
