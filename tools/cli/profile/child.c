// SPDX-License-Identifier: GPL-2.0
/* Runs a command with the hook preloaded, and collects its ledgers and those of its children. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/profile/profile.h"
#include "process/child.h"

#define LIBRARY		"libdpuscope-verbs.so"

/* One profile run. @name is that of the file which it holds while it lasts. */
struct collector {
	struct ledger_name name;
	uint64_t secret;
	int dir_fd;
	bool ending;
	struct profile_tally *tally;
};

/* These are relative to the parent of the program's directory, so any prefix works. */
static const char *const library_directories[] = {
	"lib/dpuscope", "lib", "lib64/dpuscope", "lib64",
	"lib/" MULTIARCH "/dpuscope", "lib/" MULTIARCH,
};

static int find_library(char *path)
{
	char program[PATH_MAX], guess[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", program))
		return error_errno(errno, "cannot find %s through /proc/self/exe", LIBRARY);
	*strrchr(program, '/') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(library_directories); i++) {
		snprintf(guess, sizeof(guess), "%s/../%s/%s", program, library_directories[i],
			 LIBRARY);
		if (!realpath(guess, path))
			continue;
		if (strpbrk(path, " :"))
			return error_set(EINVAL,
					 "%s: LD_PRELOAD cannot hold a space or a colon; install dpuscope elsewhere",
					 path);
		return 0;
	}
	return error_set(ENOENT, "there is no %s in %s/../lib; build or install it with dpuscope",
			 LIBRARY, program);
}

/* Adds @item to a variable that is a list with colons, and keeps what the user has put there. */
static int extend_variable(const char *name, const char *item)
{
	const char *others = getenv(name) ?: "";
	char *list;
	int err = 0;

	if (asprintf(&list, "%s%s%s", others, *others ? ":" : "", item) < 0)
		return error_errno(ENOMEM, "cannot set %s", name);
	if (setenv(name, list, 1))
		err = error_errno(errno, "cannot set %s", name);
	free(list);
	return err;
}

/* AddressSanitizer refuses to start behind any preloaded library unless it is told. */
static int set_environment(const char *library, const struct collector *c, bool timed)
{
	char run[40];

	snprintf(run, sizeof(run), "%" PRIx64 ":%" PRIx64, c->name.profile_id, c->secret);
	if (setenv(LEDGER_PROFILE_ENV, run, 1))
		return error_errno(errno, "cannot set %s", LEDGER_PROFILE_ENV);
	if (timed && setenv(LEDGER_TIMING_ENV, "1", 1))
		return error_errno(errno, "cannot set %s", LEDGER_TIMING_ENV);
	return extend_variable("LD_PRELOAD", library) ?:
	       extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

/* The lock is tested first, so that the counts of a process that has ended are final. */
static void collect_ledger(const struct ledger_name *name, void *arg)
{
	struct collector *c = arg;
	struct ledger_header header;
	bool live, valid, ours;
	pid_t pid;
	int fd;

	if (name->profile_id != c->name.profile_id || !name->pid)
		return;
	fd = ledger_open(c->dir_fd, name);
	if (fd < 0)
		return;
	live = ledger_is_live(fd, &pid);
	valid = hooked_read_header(fd, &header);
	ours = valid ? header.secret == c->secret : name->uid == c->name.uid;
	/* Whatever stays in the directory is counted at the end, and so only once. */
	if (ours &&
	    ((!live && !unlinkat(c->dir_fd, ledger_format_name(name).text, 0)) || c->ending))
		profile_add_ledger(c->tally, fd, valid ? &header : NULL,
				   live ? pid : (pid_t)name->pid, live);
	close(fd);
}

/* Adds up and removes the ledgers of the processes that have ended. At the end it adds all. */
static void collect(void *arg)
{
	struct collector *c = arg;

	if (hooked_list(c->dir_fd, SIZE_MAX, collect_ledger, c) && c->ending) {
		error_print();
		c->tally->nr_incomplete++;
	}
}

int profile_run_child(char **words, bool timed, struct profile_tally *tally, int *status)
{
	struct collector c = {
		.name = { .uid = geteuid(), .profile_id = ledger_random() },
		.secret = ledger_random(),
		.tally = tally,
	};
	char library[PATH_MAX];
	int fd, err = find_library(library) ?: set_environment(library, &c, timed);

	c.dir_fd = err ?: hooked_open_directory();
	if (c.dir_fd < 0)
		return c.dir_fd;
	ledger_sweep(c.dir_fd, UINT_MAX);
	fd = ledger_create(c.dir_fd, &c.name);
	if (fd < 0) {
		err = error_errno(errno, "cannot keep counts in %s (or in $DPUSCOPE_SHM_DIR)",
				  ledger_directory());
	} else {
		uint64_t start_ns = monotonic_ns();

		*status = child_supervise(words, collect, &c);
		tally->elapsed_ns = monotonic_ns() - start_ns;
		c.ending = true;
		collect(&c);
		unlinkat(c.dir_fd, ledger_format_name(&c.name).text, 0);
		close(fd);
	}
	close(c.dir_fd);
	return err;
}
