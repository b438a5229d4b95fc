// SPDX-License-Identifier: GPL-2.0
/* Tests remote commands with "sh -c", which reads its argument as ssh's remote shell does. */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/tests/unit.h"
#include "cli/remote.h"

#define PATIENCE_NS	(60 * NSEC_PER_SEC)

static void start_script(struct remote *remote, const char *script)
{
	const char *const words[] = { "exec", "sh", "-c", script, NULL };

	assert_ok(remote_start(remote, "sh -c", words));
}

static void assert_line(struct remote *remote, const char *wanted)
{
	const char *line;

	assert_ok(remote_read_line(remote, &line, monotonic_ns() + PATIENCE_NS));
	assert_string_equal(line, wanted);
}

TEST(words_cross_as_text)
{
	static const char *const words[] = {
		"printf", "%s\\n", "a  b", "it's", "\"$HOME\"", "`id`;*",
		"", "~", "a=\\", "\xff", NULL,
	};
	struct remote remote;

	assert_ok(remote_start(&remote, "sh -c", words));
	for (size_t i = 2; words[i]; i++)
		assert_line(&remote, words[i]);
	remote_stop(&remote, 0);
}

TEST(its_input_stays_open_and_ctrl_c_passes_it_by)
{
	struct remote remote;

	start_script(&remote, "echo ready; cat");
	assert_line(&remote, "ready");
	assert_int_equal(kill(remote.pid, SIGINT), 0);
	assert_ok(remote_write(&remote, "one\r\n", 5));
	assert_line(&remote, "one");
	remote_stop(&remote, PATIENCE_NS / NSEC_PER_MSEC);
	assert_true(remote.reaped);
	assert_int_equal(remote.status, 0);
}

TEST(an_early_end_is_noticed_and_explained)
{
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	struct remote remote;

	start_script(&remote, "printf '# no \\033such file' >&2; exit 3");
	assert_ok(remote_watch(&remote));
	while (!remote_is_gone(&remote) && monotonic_ns() < deadline_ns)
		poll(NULL, 0, 10);
	assert_true(remote_is_gone(&remote));
	assert_error(remote_failed(&remote), EPIPE, "status 3: # no ?such file");
}

TEST(a_stopped_program_does_not_hold_us_up)
{
	struct remote remote;
	const char *line;
	pid_t pid;

	start_script(&remote, "trap '' TERM; echo ready; kill -STOP $$");
	assert_line(&remote, "ready");
	assert_error(remote_read_line(&remote, &line, monotonic_ns() + 50 * NSEC_PER_MSEC),
		     ETIMEDOUT, "does not answer");
	pid = remote.pid;
	remote_stop(&remote, 10);
	assert_true(remote.reaped || waitpid(pid, &remote.status, 0) == pid);
	assert_int_equal(WTERMSIG(remote.status), SIGKILL);
}

UNIT_MAIN(cmocka_unit_test(words_cross_as_text),
	  cmocka_unit_test(its_input_stays_open_and_ctrl_c_passes_it_by),
	  cmocka_unit_test(an_early_end_is_noticed_and_explained),
	  cmocka_unit_test(a_stopped_program_does_not_hold_us_up))
