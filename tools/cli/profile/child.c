// SPDX-License-Identifier: GPL-2.0
/* Running a command with the hook preloaded. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cli/profile/profile.h"
#include "process/child.h"

#define LIBRARY		"libdpuscope-verbs.so"

/* Beside the program's own directory, so that a checkout and any prefix are alike. */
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

/* AddressSanitizer refuses to start behind any preloaded library unless it is told. */
static int set_environment(const char *library, const struct profile_session *session)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	char *preload;
	int err = 0;

	if (asprintf(&preload, "%s%s%s", others, *others ? ":" : "", library) < 0)
		return error_errno(ENOMEM, "cannot set LD_PRELOAD");
	if (setenv("LD_PRELOAD", preload, 1) || setenv(LEDGER_SESSION_ENV, session->variable, 1) ||
	    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 0))
		err = error_errno(errno, "cannot set the command's environment");
	free(preload);
	return err;
}

static void collect(void *session)
{
	profile_session_collect(session);
}

int profile_run_child(char **words, struct profile_tally *tally, int *status)
{
	struct profile_session session;
	char library[PATH_MAX];
	int err = find_library(library) ?: profile_session_begin(&session, tally);

	if (err)
		return err;
	err = set_environment(library, &session);
	if (!err)
		*status = child_supervise(words, collect, &session);
	profile_session_end(&session);
	return err;
}
