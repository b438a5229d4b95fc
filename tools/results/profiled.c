// SPDX-License-Identifier: GPL-2.0
/* Reads a program's mix from the rows of its profile, which every version of profile writes. */
#include <string.h>

#include "results/profiled.h"

/* But for the last, these are also the groups of the rows. */
const char *const profiled_operation_names[] = {
	[PROFILED_WRITE] = "write", [PROFILED_READ] = "read", [PROFILED_SEND] = "send",
	[PROFILED_ATOMIC] = "atomic", [PROFILED_RECEIVE] = "receive",
};

/* Returns -1 for a row that is not the hook's, or counts something that moves no bytes. */
static int operation_of(const struct member *row)
{
	if (strcmp(member_string(row, "source"), "hook"))
		return -1;
	if (!strcmp(member_string(row, "group"), "cq read"))
		return strstr(member_string(row, "api"), "(rx)") ? PROFILED_RECEIVE : -1;
	for (int operation = 0; operation < PROFILED_RECEIVE; operation++)
		if (!strcmp(member_string(row, "group"), profiled_operation_names[operation]))
			return operation;
	return -1;
}

static void add_row(struct profiled *program, const struct member *row)
{
	struct profiled_class *class = program->classes, *end = class + program->nr_classes;
	double count = member_number(row, "count"), bytes = fmax(member_number(row, "bytes"), 0);
	const char *bucket = member_string(row, "bucket");
	int operation = operation_of(row);

	if (operation < 0 || !(count >= 1))
		return;
	program->count += count;
	program->bytes += bytes;
	while (class < end && ((int)class->operation != operation || strcmp(class->bucket, bucket)))
		class++;
	if (class == program->classes + PROFILED_MAX_CLASSES)
		return;
	if (class == end)
		program->nr_classes++;
	class->operation = operation;
	class->bucket = bucket;
	class->count += count;
	class->bytes += bytes;
}

void profiled_read(struct profiled *program, const struct member *document)
{
	const struct member *timing = member_of(document, "timing");

	*program = (struct profiled){
		.on_dpu = !strcmp(member_string(document, "side"), "dpu"),
		.elapsed_bytes_per_s = member_number(document, "bytes_per_s"),
		.is_timed = member_is_object(timing),
		.active_bytes_per_s = member_number(timing, "bytes_per_s"),
		.p50_ns = member_number(timing, "p50_ns"),
		.p99_ns = member_number(timing, "p99_ns"),
		.depth = member_number(timing, "depth"),
		.queue_pairs = member_number(timing, "queue_pairs"),
		.batch = member_number(timing, "requests_per_doorbell"),
		.idle_share = member_number(timing, "idle_share"),
		.registrations = member_number(timing, "registrations"),
	};
	member_for_each(row, member_of(document, "rows"))
		add_row(program, row);
}

bool profiled_only_receives(const struct profiled *program)
{
	for (size_t i = 0; i < program->nr_classes; i++)
		if (program->classes[i].operation != PROFILED_RECEIVE)
			return false;
	return true;
}

const char *profiled_lack(const struct profiled *program)
{
	if (!program->count)
		return "has no operation of a program, and so no rate, latency or depth";
	if (!program->is_timed && isnan(program->elapsed_bytes_per_s))
		return "has no time, and so no rate, latency or depth; profile again with --timing";
	if (!program->is_timed && profiled_only_receives(program))
		return "has only receives, and so no latency or depth; profile the sender";
	if (!program->is_timed)
		return "was made without --timing, so it has no latency or depth";
	if (isnan(program->p50_ns))
		return "has no latency, because no completion was timed";
	if (isnan(program->p99_ns))
		return "has too few timed completions for a p99";
	return NULL;
}
