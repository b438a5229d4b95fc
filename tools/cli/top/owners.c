// SPDX-License-Identifier: GPL-2.0
/* Adds a row for each process that owns queue pairs, hooked or not, and its hardware counters. */
#include <unistd.h>

#include "base/array.h"
#include "cli/top/top.h"
#include "rdma/owner.h"

/* Listing costs a firmware command for each queue pair, so a slow list is asked for seldom. */
#define SLOW_LIST_NS	(100 * NSEC_PER_MSEC)
#define PAUSE_FACTOR	10

struct top_owner {
	char rdma[TOP_NAME_LEN];
	uint32_t tid;
	char module[TOP_NAME_LEN];
	unsigned int nr_queue_pairs;
};

/* Never use this for cmdline: that read waits on the process's memory, for as long as it likes. */
static bool read_proc(pid_t tid, const char *file, char *text, size_t size)
{
	char path[48];
	FILE *in;
	size_t len;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, file);
	in = fopen(path, "re");
	if (!in)
		return false;
	len = fread(text, 1, size - 1, in);
	fclose(in);
	if (len)
		text[len - 1] = '\0';
	return len;
}

/* In status the kernel escapes a newline in the name, so no name can pass for a field. */
bool top_identify(pid_t tid, struct top_row *row)
{
	char status[512];

	return read_proc(tid, "status", status, sizeof(status)) &&
	       sscanf(strstr(status, "\nTgid:") ?: "", " Tgid: %d", &row->pid) == 1 &&
	       sscanf(strstr(status, "\nUid:") ?: "", " Uid: %u", &row->uid) == 1 &&
	       read_proc(row->pid, "comm", row->comm, sizeof(row->comm));
}

/* The RDMA core shows every process to every user, so we hide other users' processes ourselves. */
static bool identify_if_visible(pid_t tid, struct top_row *row)
{
	return top_identify(tid, row) && (!geteuid() || row->uid == getuid());
}

static int note_queue_pair(const struct rdma_entry *entry, void *arg)
{
	struct top *top = arg;
	struct top_owner *owner = array_append(&top->owners, &top->nr_owners, sizeof(*owner));

	if (!owner)
		return -ENOMEM;
	snprintf(owner->rdma, sizeof(owner->rdma), "%s", entry->device);
	snprintf(owner->module, sizeof(owner->module), "%s", entry->name);
	owner->tid = entry->tid;
	owner->nr_queue_pairs = 1;
	return 0;
}

static int compare_owners(const void *left, const void *right)
{
	const struct top_owner *a = left, *b = right;

	return (a->tid > b->tid) - (a->tid < b->tid) ?: strcmp(a->rdma, b->rdma) ?:
	       strcmp(a->module, b->module);
}

static int list_owners(struct top *top)
{
	uint64_t start_ns = monotonic_ns(), took_ns;
	size_t last = 0;
	int err;

	if (start_ns < top->list_owners_after_ns)
		return 0;
	top->nr_owners = 0;
	err = rdma_list_queue_pairs(&(struct rdma_visitor){ note_queue_pair, top });
	took_ns = monotonic_ns() - start_ns;
	if (took_ns > SLOW_LIST_NS)
		top->list_owners_after_ns = start_ns + PAUSE_FACTOR * took_ns;
	if (!top->nr_owners)
		return err;
	qsort(top->owners, top->nr_owners, sizeof(*top->owners), compare_owners);
	for (size_t i = 1; i < top->nr_owners; i++) {
		if (compare_owners(&top->owners[last], &top->owners[i]))
			top->owners[++last] = top->owners[i];
		else
			top->owners[last].nr_queue_pairs++;
	}
	top->nr_owners = last + 1;
	return err;
}

static int add_owner(struct top *top, const struct top_owner *owner)
{
	struct top_row row = { .source = "unhooked", .nr_queue_pairs = owner->nr_queue_pairs };
	struct top_device *device = top_find_rdma(top, owner->rdma);

	if (!device)
		return 0;
	if (owner->tid)
		return identify_if_visible(owner->tid, &row) ? top_add_row(device, &row) : 0;
	/* Our own engine's queue pairs belong to the process that runs the job. */
	if (geteuid() || !strncmp(owner->module, "dpuscope", strlen("dpuscope")))
		return 0;
	snprintf(row.comm, sizeof(row.comm), "[%.*s]", TOP_NAME_LEN - 3, owner->module);
	return top_add_row(device, &row);
}

static int add_counter(const struct rdma_entry *entry, void *arg)
{
	struct top_device *device = top_find_rdma(arg, entry->device);
	struct top_figures figures = { .of[TOP_OPS] = entry->value };
	struct top_counter *counter;
	struct top_row row;
	int known;

	if (!device)
		return 0;
	known = top_subtract(arg, &figures, "counter %s %u %u %s", entry->device, entry->set,
			     entry->tid, entry->name);
	if (known <= 0 || !figures.of[TOP_OPS] || !identify_if_visible(entry->tid, &row))
		return known < 0 ? known : 0;
	counter = array_append(&device->counters, &device->nr_counters, sizeof(*counter));
	if (!counter)
		return -ENOMEM;
	*counter = (struct top_counter){ .pid = row.pid, .change = figures.of[TOP_OPS] };
	snprintf(counter->name, sizeof(counter->name), "%s", entry->name);
	return 0;
}

int top_owners_sample(struct top *top)
{
	int err = 0;

	if (!top->nr_rdmas)
		return 0;
	if (rdma_list_counters(&(struct rdma_visitor){ add_counter, top }))
		top_warn(top);
	if (list_owners(top))
		top_warn(top);
	for (size_t i = 0; !err && i < top->nr_owners; i++)
		err = add_owner(top, &top->owners[i]);
	return err;
}
