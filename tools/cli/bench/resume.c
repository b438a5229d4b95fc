// SPDX-License-Identifier: GPL-2.0
/* Opens the file of an earlier command for --resume, and checks that it belongs to this one. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/memory.h"
#include "cli/bench/bench.h"

#define MAX_FILE_BYTES	(3ULL << 30)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

/* A JSON document, which lies in @text. */
struct document {
	char *text;
	const struct member *root;
};

/* What must be the same for the figures of two commands to be of one machine. */
static const char *const machine_keys[] = {
	"hostname", "machine", "cpu", "cpus", "kernel", "pci_id", "iommu", "tool_version",
};

static int read_document(struct document *document, int fd, const char *name)
{
	struct stat st;
	size_t len;
	int err;

	if (fstat(fd, &st) || !st.st_size)
		return 0;
	if (st.st_size >= MEMORY_SMALL_BYTES && memory_check(st.st_size, "reading %s", name))
		return -ENOMEM;
	err = file_read_all(fd, name, MAX_FILE_BYTES, &document->text, &len);
	if (err)
		return err;
	if (!strncmp(document->text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		memset(document->text, ' ', strlen(BYTE_ORDER_MARK));
	return member_parse(&document->text, name, &document->root);
}

/* Makes what this command would save of its grid and its machine. */
static int describe_command(struct document *document, const struct bench *bench, char **argv)
{
	struct environment environment;
	struct emit e;
	size_t len;
	FILE *out = open_memstream(&document->text, &len);
	int err;

	if (!out)
		return error_errno(ENOMEM, "--resume");
	environment_read(&environment, bench->info.bdf.text, argv);
	emit_begin(&e, out, EMIT_JSON_LINE);
	emit_string(&e, "device", NULL, bench->info.bdf.text);
	grid_emit(&e, &bench->options);
	emit_object(&e, "environment");
	environment_emit(&e, &environment);
	err = emit_end(&e);
	fclose(out);
	return err ?: member_parse(&document->text, "the grid", &document->root);
}

/* These are numbers, texts or arrays of them. An absent value equals null. */
static bool is_same(const struct member *a, const struct member *b)
{
	struct member_buffer unused[2];

	if (member_is_array(a) && member_is_array(b)) {
		for (a = member_first(a), b = member_first(b); a && b && is_same(a, b);) {
			a = member_next(a);
			b = member_next(b);
		}
		return !a && !b;
	}
	return member_value(a) == member_value(b) ||
	       !strcmp(member_text(a, &unused[0]) ?: "", member_text(b, &unused[1]) ?: "");
}

static int check_member(const char *name, const char *other, const struct member *saved,
			const struct member *own, const char *key)
{
	const struct member *was = member_of(saved, key), *is = member_of(own, key);
	struct member_buffer texts[2];

	if (is_same(was, is))
		return 0;
	return error_set(EINVAL,
			 "%s is of another %s, so it cannot be resumed: its %s is %s, not %s",
			 name, other, key, member_text(was, &texts[0]) ?: "none",
			 member_text(is, &texts[1]) ?: "none");
}

static int check_belongs(const char *name, const struct member *saved, const struct member *own)
{
	const struct member *grid = member_of(saved, "grid"), *own_grid = member_of(own, "grid");
	struct member_buffer unused;
	int err = 0;

	if (!member_is_object(grid) || !member_is_array(member_of(saved, "results")))
		return error_set(EINVAL,
				 "%s records no grid, so it cannot be resumed; it is not from this release's bench",
				 name);
	member_for_each_key(key, own_grid)
		err = err ?: check_member(name, "grid", grid, own_grid, member_text(key, &unused));
	for (size_t i = 0; i < ARRAY_SIZE(machine_keys) && !err; i++)
		err = check_member(name, "machine", member_of(saved, "environment"),
				   member_of(own, "environment"), machine_keys[i]);
	return err ?: check_member(name, "machine", saved, own, "device");
}

static int keep_error(struct bench_resumed *resumed, const struct member *error)
{
	struct member_buffer buffer;
	char **text = array_append(&resumed->errors, &resumed->nr_errors, sizeof(*text));

	if (text)
		*text = strdup(member_text(error, &buffer));
	return text && *text ? 0 : error_errno(ENOMEM, "--resume");
}

static int keep_history(struct bench_resumed *resumed, const struct member *saved)
{
	const struct member *agent = member_at(saved, "environment/agent");
	int err = 0;

	snprintf(resumed->date, sizeof(resumed->date), "%s",
		 member_string(member_of(saved, "environment"), "date"));
	snprintf(resumed->agent_machine, sizeof(resumed->agent_machine), "%s",
		 member_string(agent, "machine"));
	snprintf(resumed->agent_device, sizeof(resumed->agent_device), "%s",
		 member_string(agent, "device"));
	member_for_each(error, member_of(saved, "resumed_after"))
		err = err ?: member_is_null(error) ? 0 : keep_error(resumed, error);
	if (!err && member_of(saved, "error"))
		err = keep_error(resumed, member_of(saved, "error"));
	return err;
}

int bench_resume(struct bench *bench, char **argv)
{
	const char *name = bench->options.save;
	struct document saved = {}, own = {};
	int fd, err;

	if (!file_is_replaced(name))
		return error_usage("--resume needs a regular file, which %s is not", name);
	fd = file_open(name, O_RDONLY, 0);
	err = fd == -ENOENT ? 0 : fd < 0 ? fd : read_document(&saved, fd, name);
	if (fd >= 0)
		close(fd);
	if (!err && !saved.root)
		error_note("%s has no results yet, so every job is missing", name);
	else if (!err)
		err = describe_command(&own, bench, argv) ?:
		      check_belongs(name, saved.root, own.root) ?:
		      keep_history(&bench->resumed, saved.root) ?:
		      bench_restore(bench, member_of(saved.root, "results"));
	free(saved.text);
	free(own.text);
	return err;
}

/* With several engines, the file names the agent's device for only one of them. */
int bench_resume_check_agent(const struct bench *bench)
{
	const struct dpuscope_peer *agent = &bench->environment.agent;
	const struct bench_resumed *was = &bench->resumed;

	if (!was->agent_machine[0] || !agent->protocol ||
	    (!strcmp(was->agent_machine, agent->machine) &&
	     (bench->options.grid.nr_engines > 1 || !strcmp(was->agent_device, agent->device))))
		return 0;
	return error_set(EINVAL,
			 "%s is of another machine, so it cannot be resumed: its DPU is %s with %s, not %s with %s",
			 bench->options.save, was->agent_machine, was->agent_device, agent->machine,
			 agent->device);
}
