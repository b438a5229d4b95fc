// SPDX-License-Identifier: GPL-2.0
/* A script stands in for an agent that is old, is broken, or ends early. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/tests/scratch.h"
#include "cli/tracks/dpu.h"

#define GREETING	SAMPLING_GREETING "cpus=8 date_ns=0 counters="

/* Its clock is the date. The first argument is its greeting, and the second what follows stop. */
#define SCRIPT \
	"#!/bin/bash\n" \
	"now() { echo \"${EPOCHREALTIME/[.,]}000\"; }\n" \
	"echo '%s'\n" \
	"while read -r request; do case $request in\n" \
	"clock) echo \"time $(now)\" ;;\n" \
	"start) echo \"started $(now)\" ;;\n" \
	"stop) %s ;;\n" \
	"esac; done\n"

static struct track_log the_log = { .emulated = -1, .period_ns = NSEC_PER_SEC };
static struct track_dpu dpu;

static int open_script(const char *script, bool optional)
{
	const struct track_remote remote = { "sh -c", "./agent", NULL, optional };

	signal(SIGPIPE, SIG_IGN);
	unlink("agent");
	scratch_put("agent", script);
	assert_int_equal(chmod("agent", 0700), 0);
	return track_dpu_open(&dpu, &remote, &the_log);
}

static int open_agent(const char *greeting, const char *at_stop)
{
	char script[2048];

	snprintf(script, sizeof(script), SCRIPT, greeting, at_stop);
	return open_script(script, false);
}

/* Returns the lines that a whole recording has logged. */
static const char *record(const char *at_stop)
{
	the_log.fd = open("log", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	assert_ok(open_agent(GREETING "a,b_bytes", at_stop));
	assert_ok(track_dpu_start(&dpu));
	track_dpu_stop(&dpu);
	track_dpu_close(&dpu);
	close(the_log.fd);
	return scratch_get("log");
}

TEST(unknown_and_absurd_counts_are_left_out)
{
	const char *log = record("echo \"sample $(now) - 7\"; echo motd;"
				 "printf 'last %s 5 18446744073709551615\\r\\n' $(now)");

	assert_int_equal(dpu.err, 0);
	assert_contains(log, " last=0 b_bytes=7\n");
	assert_contains(log, " last=1 a=5\n");
	assert_contains(log, " round_trips=");
}

TEST(a_bad_line_ends_the_track_and_keeps_its_samples)
{
	static const char *const cases[][2] = {
		{ "echo \"last $(now) 1\"", "lacks a number" },
		{ "echo \"last $(now) 1 x\"", "lacks a number" },
		{ "echo \"last $(now) 1 99999999999999999999\"", "lacks a number" },
		{ "echo \"last $(now) -1\"", "negative" },
		{ "echo \"last $(now) 1 2 3\"", "too many numbers" },
		{ "echo 'last 5 1 2'", "cannot be true" },
		{ "echo \"last $(($(now) + 10 ** 12)) 1 2\"", "cannot be true" },
		{ "while :; do echo \"sample $(now) 1 2\"; done", "more samples than" },
		{ "echo \"started $(now)\"", "start that does not fit" },
		{ "echo \"time $(now)\"; echo \"time $(now)\"", "not asked for" },
		{ "exec yes", "make no sense" },
		{ "exec cat /dev/zero", "too long" },
		{ "exit 3", "has ended" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char script[256];
		const char *log;

		snprintf(script, sizeof(script), "echo \"sample $(now) 3 4\"; %s", cases[i][0]);
		log = record(script);
		assert_contains(dpu.err_text.text, cases[i][1]);
		assert_contains(log, " last=0 a=3 b_bytes=4\n");
		assert_null(strstr(log, "last=1"));
	}
}

TEST(a_bad_greeting_is_refused)
{
	static const char *const greetings[] = {
		GREETING, GREETING "a,", GREETING "a,a", GREETING "a=1", GREETING "<b>",
		GREETING "a2345678901234567890", SAMPLING_GREETING "cpus=x",
		GREETING "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w",
	};

	for (size_t i = 0; i < ARRAY_SIZE(greetings); i++)
		assert_error(open_agent(greetings[i], ":"), EPROTO, "greeting is malformed");
}

TEST(a_clock_that_jumps_is_refused)
{
	assert_ok(open_script("#!/bin/sh\necho '" GREETING "a'\n"
			      "while read -r _; do echo time $((n = n + 1000000000000)); done\n",
			      false));
	assert_error(track_dpu_start(&dpu), EPROTO, "its clock has jumped");
}

TEST(an_optional_dpu_may_fail)
{
	assert_error(open_script("#!/bin/sh\nexit 9\n", false), EPIPE, "status 9");
	assert_ok(open_script("#!/bin/sh\nexit 9\n", true));
	assert_ok(track_dpu_start(&dpu));
	assert_false(dpu.has_thread);
}

UNIT_MAIN(scratch_test(unknown_and_absurd_counts_are_left_out),
	  scratch_test(a_bad_line_ends_the_track_and_keeps_its_samples),
	  scratch_test(a_bad_greeting_is_refused),
	  scratch_test(a_clock_that_jumps_is_refused),
	  scratch_test(an_optional_dpu_may_fail))
