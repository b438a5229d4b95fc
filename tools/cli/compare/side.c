// SPDX-License-Identifier: GPL-2.0
/* Loads one side of a comparison from a file or a directory, and lists its jobs. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/compare/compare.h"

#define MAX_FILES	10000

/* The first that matches any file is used, since --save and --tag write the same runs. */
static const char *const patterns[] = { "*.json", "times_*.csv", "*.csv", "*" };

int compare_fail(const char *why)
{
	char *printable = text_to_printable(why);
	int err = error_set(ERANGE, "%s", printable ?: "the comparison failed");

	free(printable);
	return err;
}

/* Takes over @path. */
static int add_path(struct compare_side *side, char *path)
{
	char **last = path ? array_append(&side->paths, &side->nr_paths, sizeof(*last)) : NULL;

	if (!last) {
		free(path);
		return error_errno(ENOMEM, "cannot read %s", side->name);
	}
	*last = path;
	return 0;
}

/* A link to nothing is added, so that loading it says what is wrong. */
static int add_matches(struct compare_side *side, DIR *dir, const char *pattern)
{
	const char *slash = side->name[strlen(side->name) - 1] == '/' ? "" : "/";
	struct dirent *entry;
	int err = 0;

	rewinddir(dir);
	while (!err && (entry = readdir(dir))) {
		struct stat st;
		char *path;

		if (fnmatch(pattern, entry->d_name, FNM_PERIOD | FNM_CASEFOLD) ||
		    (!fstatat(dirfd(dir), entry->d_name, &st, 0) && !S_ISREG(st.st_mode)))
			continue;
		if (side->nr_paths == MAX_FILES)
			return error_set(EFBIG, "%s has more than %d files", side->name, MAX_FILES);
		if (asprintf(&path, "%s%s%s", side->name, slash, entry->d_name) < 0)
			path = NULL;
		err = add_path(side, path);
	}
	return err;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Closes @fd. */
static int list_directory(struct compare_side *side, int fd)
{
	DIR *dir = fdopendir(fd);
	int err = 0;

	if (!dir) {
		err = error_errno(errno, "cannot read %s", side->name);
		close(fd);
		return err;
	}
	for (size_t i = 0; i < ARRAY_SIZE(patterns) && !side->nr_paths && !err; i++)
		err = add_matches(side, dir, patterns[i]);
	closedir(dir);
	if (err || !side->nr_paths)
		return err ?:
		       error_set(ENODATA, "the directory %s has no file of results", side->name);
	qsort(side->paths, side->nr_paths, sizeof(*side->paths), by_name);
	return 0;
}

static int check_runs(const struct results *file)
{
	char failure[COMPARE_TEXT_LEN];

	if (file->without_runs)
		return error_set(EINVAL, "%s, result %zu: it needs an array of runs", file->name,
				 file->without_runs);
	if (file->nr || file->is_profile)
		return 0;
	if (results_find_failure(file, failure, sizeof(failure)))
		return error_prefix(compare_fail(failure), "%s has no runs", file->name);
	return error_set(ENODATA, "%s has no runs", file->name);
}

/* Closes @fd. */
static int add_file(struct compare_side *side, int fd, const char *name)
{
	struct results file, *last = NULL;
	int err = results_load(&file, fd, name) ?: check_runs(&file);

	close(fd);
	if (!err)
		last = array_append(&side->files, &side->nr_files, sizeof(*last));
	if (!last) {
		results_free(&file);
		return err ?: -ENOMEM;
	}
	*last = file;
	return 0;
}

static int check_one_kind(const struct compare_side *side)
{
	for (const struct results *file = side->files; file < side->files + side->nr_files; file++)
		if (file->is_profile != compare_is_profile(side) ||
		    !file->json != compare_is_csv(side))
			return error_set(EINVAL,
					 "%s and %s are not of one kind; keep bench's JSON, CSV files and profiles in separate directories",
					 side->files->name, file->name);
	return 0;
}

/* One bad repeat does not waste the others. It counts as a command that failed. */
static int add_files(struct compare_side *side)
{
	size_t nr_unread = 0, len;

	for (size_t i = 0; i < side->nr_paths; i++) {
		int fd = file_open(side->paths[i], O_RDONLY, 0);
		int err = fd < 0 ? fd : add_file(side, fd, side->paths[i]);

		if (err == -ENOMEM || err == -EINTR)
			return err;
		if (err && !nr_unread++)
			snprintf(side->unread, sizeof(side->unread), "%s", error_text());
	}
	if (!side->nr_files)
		return compare_fail(side->unread);
	len = strlen(side->unread);
	if (nr_unread)
		snprintf(side->unread + len, sizeof(side->unread) - len,
			 " (%zu of the %zu files in %s could not be used)", nr_unread,
			 side->nr_paths, side->name);
	return check_one_kind(side);
}

static int by_place(const struct compare_source *a, const struct compare_source *b)
{
	return (a->file > b->file) - (a->file < b->file) ?:
	       (a->group > b->group) - (a->group < b->group);
}

static uint64_t key_of(const struct compare_source *source)
{
	return source->group ? source->group->key : 0;
}

static int by_key(const void *a, const void *b)
{
	return (key_of(a) > key_of(b)) - (key_of(a) < key_of(b)) ?: by_place(a, b);
}

static int by_first_source(const void *a, const void *b)
{
	return by_place(((const struct compare_job *)a)->sources,
			((const struct compare_job *)b)->sources);
}

static int list_jobs(struct compare_side *side)
{
	struct compare_source *end;
	size_t nr = 0;

	for (size_t i = 0; i < side->nr_files; i++)
		nr += side->files[i].nr ?: 1;
	side->sources = calloc(nr, sizeof(*side->sources));
	side->jobs = calloc(nr, sizeof(*side->jobs));
	if (!side->sources || !side->jobs)
		return error_errno(ENOMEM, "cannot list the jobs of %s", side->name);
	end = side->sources;
	for (const struct results *file = side->files; file < side->files + side->nr_files; file++)
		for (size_t i = 0; i < (file->nr ?: 1); i++)
			*end++ = (struct compare_source){
				file, file->nr ? &file->groups[i] : NULL,
			};
	qsort(side->sources, nr, sizeof(*side->sources), by_key);
	for (const struct compare_source *source = side->sources; source < end; source++) {
		if (source == side->sources || key_of(source) != key_of(source - 1))
			side->jobs[side->nr_jobs++].sources = source;
		side->jobs[side->nr_jobs - 1].nr_sources++;
	}
	qsort(side->jobs, side->nr_jobs, sizeof(*side->jobs), by_first_source);
	return 0;
}

int compare_side_load(struct compare_side *side, const char *name)
{
	int fd = file_open(name, O_RDONLY, 0);
	struct stat st;

	side->name = name;
	if (fd < 0)
		return fd;
	if (!fstat(fd, &st) && S_ISDIR(st.st_mode))
		return list_directory(side, fd) ?: add_files(side) ?: list_jobs(side);
	return add_file(side, fd, name) ?: list_jobs(side);
}

bool compare_side_find_failure(const struct compare_side *side, char *why, size_t size)
{
	if (side->unread[0])
		return snprintf(why, size, "%s", side->unread);
	for (size_t i = 0; i < side->nr_files; i++)
		if (results_find_failure(&side->files[i], why, size))
			return true;
	return false;
}

void compare_side_free(struct compare_side *side)
{
	for (size_t i = 0; i < side->nr_files; i++)
		results_free(&side->files[i]);
	for (size_t i = 0; i < side->nr_paths; i++)
		free(side->paths[i]);
	free(side->files);
	free(side->paths);
	free(side->sources);
	free(side->jobs);
}
