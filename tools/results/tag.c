// SPDX-License-Identifier: GPL-2.0
/* Appends to the two CSV files of --tag, and undoes both if one fails. */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/wait.h"
#include "results/tag.h"

#define MAX_TAG_LEN	(NAME_MAX - strlen("times_.csv"))

static const struct kind {
	const char *prefix;
	const char *header;
	bool is_time;
} kinds[] = {
	{ "times", "bytes,time_usec", true },
	{ "bw", "bytes,bw_KiBps", false },
};

/* One of the two files. @fd is negative while it is not open. */
struct sheet {
	const struct kind *kind;
	char name[NAME_MAX + 1];
	int fd;
	bool created;
	off_t old_bytes;
	bool line_open;
	const char *newline;
};

int tag_check_name(const char *tag)
{
	if (strchr(tag, '/'))
		return error_set(EUSAGE,
				 "--tag: '%s' has a slash, but a tag is part of a file name in the current directory",
				 tag);
	if (!*tag || strlen(tag) > MAX_TAG_LEN)
		return error_usage("--tag: a tag has 1 to %zu bytes", MAX_TAG_LEN);
	return 0;
}

/* Accepts the header, perhaps as a spreadsheet saved it, or a row of a file that has none. */
static bool is_first_line(const struct kind *kind, const char *text)
{
	char line[128];
	size_t len = 0;

	text = text_skip_bom(text);
	for (; *text && *text != '\n' && len < sizeof(line) - 1; text++)
		if (!strchr("\" \r", *text))
			line[len++] = *text;
	line[len] = '\0';
	return !strcasecmp(line, kind->header) ||
	       (isdigit((unsigned char)line[0]) && line[strspn(line, "0123456789")] == ',');
}

/* Learns how the file ends and how its lines do, so that our rows fit in. */
static int sheet_inspect(struct sheet *sheet)
{
	char start[128] = "", last;
	struct stat st;
	size_t len;
	int err;

	if (fstat(sheet->fd, &st))
		return error_errno(errno, "cannot read %s", sheet->name);
	sheet->old_bytes = st.st_size;
	if (!st.st_size)
		return 0;
	len = st.st_size < (off_t)sizeof(start) ? (size_t)st.st_size : sizeof(start) - 1;
	err = file_read_at(sheet->fd, sheet->name, start, len, 0) ?:
	      file_read_at(sheet->fd, sheet->name, &last, 1, st.st_size - 1);
	if (err)
		return err;
	if (!is_first_line(sheet->kind, start))
		return error_set(EINVAL,
				 "%s does not start with '%s', so new rows would not fit it; move it away, or use another --tag",
				 sheet->name, sheet->kind->header);
	sheet->line_open = last != '\n';
	if (strstr(start, "\r\n"))
		sheet->newline = "\r\n";
	return 0;
}

static int sheet_open(struct sheet *sheet, const struct kind *kind, const char *tag, bool create)
{
	struct wait wait = wait_begin();

	*sheet = (struct sheet){ .kind = kind, .newline = "\n" };
	snprintf(sheet->name, sizeof(sheet->name), "%s_%s.csv", kind->prefix, tag);
	sheet->fd = file_open(sheet->name, O_RDWR | O_APPEND, 0);
	if (sheet->fd == -ENOENT && create) {
		sheet->fd = file_open(sheet->name, O_RDWR | O_APPEND | O_CREAT, 0666);
		sheet->created = sheet->fd >= 0;
	}
	if (sheet->fd < 0)
		return sheet->fd;
	/* Another bench may have the same tag. Without locks, O_APPEND still keeps rows whole. */
	while (create && flock(sheet->fd, LOCK_EX | LOCK_NB) && errno == EAGAIN &&
	       !wait_retry(&wait))
		;
	return sheet_inspect(sheet);
}

int tag_check_files(const char *tag)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !err; i++) {
		struct sheet sheet;

		err = sheet_open(&sheet, &kinds[i], tag, false);
		if (err == -ENOENT)
			err = file_check_writable(sheet.name);
		if (sheet.fd >= 0)
			close(sheet.fd);
	}
	return err;
}

static void print_rows(const struct sheet *sheet, const struct tag_row *rows, size_t nr, FILE *out)
{
	if (!sheet->old_bytes || sheet->line_open)
		fprintf(out, "%s%s", sheet->old_bytes ? "" : sheet->kind->header, sheet->newline);
	for (size_t i = 0; i < nr; i++) {
		double kibps = rows[i].bytes / 1024.0 * 1e9 / rows[i].time_ns;

		fprintf(out, "%" PRIu64 ",%.3f%s", rows[i].bytes,
			sheet->kind->is_time ? rows[i].time_ns / 1e3 : kibps, sheet->newline);
	}
}

static int sheet_append(const struct sheet *sheet, const struct tag_row *rows, size_t nr)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);
	int err;

	if (out)
		print_rows(sheet, rows, nr, out);
	if (!out || (ferror(out) | fclose(out)))
		err = error_errno(ENOMEM, "cannot write %s", sheet->name);
	else
		err = file_write_all(sheet->fd, sheet->name, text, len);
	/* Some file systems only now find that they are full. */
	if (!err && fsync(sheet->fd) && errno != EINVAL)
		err = error_errno(errno, "cannot write %s", sheet->name);
	free(text);
	return err;
}

static void sheet_undo(const struct sheet *sheet)
{
	struct error_saved saved;

	error_save(&saved);
	if (ftruncate(sheet->fd, sheet->old_bytes) && errno != EINVAL)
		error_note("%s may end in part of a row: %s", sheet->name, strerror(errno));
	if (sheet->created && !sheet->old_bytes && file_remove(sheet->name))
		error_print();
	error_restore(&saved);
}

int tag_append(const char *tag, const struct tag_row *rows, size_t nr)
{
	struct sheet sheets[ARRAY_SIZE(kinds)];
	size_t opened = 0, written = 0;
	int err = 0;

	if (!nr)
		return 0;
	for (; opened < ARRAY_SIZE(kinds) && !err; opened++)
		err = sheet_open(&sheets[opened], &kinds[opened], tag, true);
	for (; written < opened && !err; written++)
		err = sheet_append(&sheets[written], rows, nr);
	while (opened--) {
		if (sheets[opened].fd < 0)
			continue;
		if (err && (opened < written || sheets[opened].created))
			sheet_undo(&sheets[opened]);
		close(sheets[opened].fd);
	}
	return err;
}
