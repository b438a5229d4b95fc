// SPDX-License-Identifier: GPL-2.0
/* Tests remote commands with "sh -c", which reads its argument as ssh's remote shell does. */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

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

TEST(the_command_is_shell_syntax)
{
	static const char *const rows[][2] = {
		{ "FOO=1 sh -c", "1" },
		{ "cd / && FOO=$PWD sh -c", "/" },
		{ "export FOO='a;b'; exec sh -c", "a;b" },
		{ "false || env FOO=or sh -c", "or" },
		{ "f() { FOO=f sh -c \"$1\"; }\nf", "f" },
		{ "exec env FOO=e sh -c", "e" },
		{ " env FOO=\\; sh -c\n ", ";" },
	};
	static const char *const words[] = { "printenv", "FOO", NULL };
	struct remote remote;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_ok(remote_start(&remote, rows[i][0], words));
		assert_line(&remote, rows[i][1]);
		remote_stop(&remote, 0);
	}
}

TEST(what_a_compound_command_started_is_stopped_too)
{
	static const char *const words[] = {
		"eval", "trap '' TERM; echo ready; exec sleep 60", NULL,
	};
	struct pollfd held = { .events = POLLIN };
	struct remote remote;
	int fds[2];

	/* The pipe ends when the last process that has inherited it does. */
	assert_int_equal(pipe(fds), 0);
	assert_ok(remote_start(&remote, "f() { sh -c \"$1\"; :; }; f", words));
	close(fds[1]);
	assert_line(&remote, "ready");
	remote_stop(&remote, 0);
	held.fd = fds[0];
	assert_int_equal(poll(&held, 1, 30000), 1);
	close(fds[0]);
}

TEST(noise_of_any_length_hides_no_mark)
{
	struct remote remote;
	const char *rest;

	start_script(&remote,
		     "for n in $(seq 1000 1040) $(seq 1510 1550) 70000; do printf \"%${n}s\\0mark=$n\\r\\n\"; done");
	for (int n = 1000; n <= 70000; n = n == 1040 ? 1510 : n == 1550 ? 70000 : n + 1) {
		assert_ok(remote_find_line(&remote, "mark=", &rest, monotonic_ns() + PATIENCE_NS));
		assert_int_equal(atoi(rest), n);
		assert_true(remote.out.has_return);
	}
	remote_stop(&remote, 0);
}

UNIT_MAIN(cmocka_unit_test(words_cross_as_text),
	  cmocka_unit_test(the_command_is_shell_syntax),
	  cmocka_unit_test(what_a_compound_command_started_is_stopped_too),
	  cmocka_unit_test(noise_of_any_length_hides_no_mark),
	  cmocka_unit_test(its_input_stays_open_and_ctrl_c_passes_it_by),
	  cmocka_unit_test(an_early_end_is_noticed_and_explained),
	  cmocka_unit_test(a_stopped_program_does_not_hold_us_up))
