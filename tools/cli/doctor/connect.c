// SPDX-License-Identifier: GPL-2.0
/* Proves a path by running bench on it, with transfers that need packets of the full size. */
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sysfs.h"
#include "base/temp.h"
#include "base/text.h"
#include "cli/doctor/doctor.h"
#include "process/interrupt.h"
#include "results/member.h"

#define SIZE		"1M"
#define COUNT		"4"
#define TRANSFERS_NS	(60 * NSEC_PER_SEC)
#define MAX_OUTPUT	(1 << 20)
#define POLL_MS		20

/*
 * bench shares our terminal, so that ssh can ask for a password. It is asked to stop and
 * never killed, since it has a device to put back. Returns its wait status, or an error.
 */
static int run_bench(const char *const *words, int out_fd)
{
	uint64_t deadline_ns = monotonic_ns() + REMOTE_LOGIN_NS + TRANSFERS_NS;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	int errnum, status = 0;
	bool stopped = false;
	sigset_t none;
	pid_t pid;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&none);
	posix_spawnattr_init(&attr);
	posix_spawn_file_actions_init(&actions);
	errnum = posix_spawnattr_setsigmask(&attr, &none) ?:
		 posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK) ?:
		 posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO) ?:
		 posix_spawn(&pid, "/proc/self/exe", &actions, &attr, (char *const *)words,
			     environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attr);
	if (errnum)
		return error_errno(errnum, "cannot start bench");
	while (!waitpid(pid, &status, WNOHANG)) {
		if (!stopped && (interrupt_pending() || monotonic_ns() > deadline_ns))
			stopped = !kill(pid, SIGTERM);
		poll(NULL, 0, POLL_MS);
	}
	if (stopped && !interrupt_pending())
		return error_set(ETIMEDOUT, "the transfers did not end in time");
	return status;
}

static int read_verdict(int fd, int status)
{
	const struct member *document = NULL, *results;
	char *text = NULL;
	size_t len;
	int err = 0;

	lseek(fd, 0, SEEK_SET);
	if (file_read_all(fd, "bench's output", MAX_OUTPUT, &text, &len) ||
	    member_parse(&text, "bench's output", &document))
		document = NULL;
	results = member_of(document, "results");
	if (*member_string(document, "error"))
		err = error_set(EIO, "%s", member_string(document, "error"));
	else if (status || !member_length(results))
		err = error_set(EIO, "bench failed, for the reason that it printed");
	member_for_each(result, results)
		if (!err && !member_is_true(result, "verified"))
			err = error_set(EIO, "the data was not checked");
	free(text);
	return err;
}

static void try_engine(struct doctor *doctor, const struct doctor_request *request,
		       const char *name, const struct engine *engine)
{
	/* The words of the agent are left out for an engine that has none. */
	const char *const *words = (const char *[]){
		"dpuscope", "bench", "--json", "-p", name, "--engine", engine->name, "--size", SIZE,
		"--count", COUNT, "--runs", "1",
		"--direction", engine->is_disk ? "to-host" : "both",
		engine->has_agent ? "--remote" : NULL, request->remote,
		"--agent-path", request->agent_path, NULL,
	};
	char *line;
	int fd, ret;

	fflush(stdout);
	fd = temp_file();
	ret = fd < 0 ? fd : run_bench(words, fd);
	if (ret >= 0)
		ret = read_verdict(fd, ret);
	if (fd >= 0)
		close(fd);
	if (!ret) {
		doctor_ok(doctor, "connect",
			  "%s: " COUNT " transfers of " SIZE " %s arrived intact",
			  engine->name, engine->is_disk ? "to the host" : "in each direction");
		return;
	}
	line = text_shell_words(words);
	doctor_say(doctor, DOCTOR_PROBLEM, "connect",
		   doctor_text("%s: sudo %s", geteuid() ? "it needs root" :
			       "mend that, and try again with", line ?: "dpuscope bench").text,
		   "%s: %s", engine->name, error_text());
	free(line);
}

bool doctor_finds_ready(const struct doctor *doctor, const struct engine *engine, const char *bdf)
{
	if (engine->exports_key)
		return doctor->nr_hosts && doctor->hosts[0].usable && doctor->dpu.usable;
	if (engine->listens)
		return doctor->end.port.address[0];
	return engine->fits && engine->fits(bdf);
}

void doctor_connect(struct doctor *doctor, const struct doctor_request *request, const char *name,
		    const char *bdf)
{
	char driver[NAME_MAX + 1];
	bool any = false;

	interrupt_catch();
	doctor_subject(doctor, bdf, ", with transfers");
	sysfs_link_name(driver, sizeof(driver), SYSFS_PCI "%s/driver", bdf);
	for (const struct engine *engine = engine_table; engine->name && !interrupt_pending();
	     engine++) {
		if (request->engine ? engine != request->engine :
				      !doctor_finds_ready(doctor, engine, bdf))
			continue;
		any = true;
		if (engine->has_agent && !request->remote)
			doctor_say(doctor, DOCTOR_PROBLEM, "connect",
				   "add --remote, as in 'ssh dpu'",
				   "%s: it needs the agent", engine->name);
		else if (engine->is_driver && *driver &&
			 strncmp(driver, "dpuscope", strlen("dpuscope")))
			doctor_say(doctor, DOCTOR_PROBLEM, "connect",
				   doctor_text("sudo dpuscope bench -p %s --force", bdf).text,
				   "%s: doctor does not take a function from its driver, %s",
				   engine->name, driver);
		else
			try_engine(doctor, request, name, engine);
	}
	if (!any)
		doctor_say(doctor, DOCTOR_PROBLEM, "connect",
			   request->remote ? "mend what the other checks found" :
					     "add --remote, and mend what the other checks found",
			   "no engine is ready to move data, so nothing was proved");
}
