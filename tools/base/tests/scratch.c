// SPDX-License-Identifier: GPL-2.0
/* Gives a test a temporary directory, and files in it. */
#include <dirent.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/tests/scratch.h"

static char directory[PATH_MAX];
static struct rlimit file_limit;

int scratch_enter(void **state __maybe_unused)
{
	snprintf(directory, sizeof(directory), "%s/dpuscope-unit.XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	/* Under "sudo make check", files would go to someone else. */
	unsetenv("SUDO_UID");
	return getrlimit(RLIMIT_FSIZE, &file_limit) || !mkdtemp(directory) || chdir(directory);
}

static int remove_entry(const char *path, const struct stat *st __maybe_unused,
			int type __maybe_unused, struct FTW *where __maybe_unused)
{
	return remove(path);
}

int scratch_leave(void **state __maybe_unused)
{
	return setrlimit(RLIMIT_FSIZE, &file_limit) || chdir("/") ||
	       nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_parents(const char *name)
{
	char path[PATH_MAX];

	for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(path, sizeof(path), "%.*s", (int)(slash - name), name);
		mkdir(path, 0777);
	}
}

void scratch_put(const char *name, const char *text)
{
	FILE *file;

	make_parents(name);
	file = fopen(name, "w");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

void scratch_link(const char *name, const char *target)
{
	make_parents(name);
	assert_int_equal(symlink(target, name), 0);
}

const char *scratch_get(const char *name)
{
	static char text[1 << 16];
	FILE *file = fopen(name, "r");

	assert_non_null(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

int scratch_count(void)
{
	DIR *dir = opendir(".");
	int nr = 0;

	assert_non_null(dir);
	while (readdir(dir))
		nr++;
	closedir(dir);
	return nr - 2;
}

void scratch_limit_files(size_t bytes)
{
	struct rlimit limit = { bytes, file_limit.rlim_max };

	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}
