// SPDX-License-Identifier: GPL-2.0
/* Who owns queue pairs, hooked or not, and their hardware counters. */
#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/top/top.h"
#include "rdma/owner.h"

/* Listing costs a firmware command for each queue pair, so a slow list is asked for seldom. */
#define SLOW_LIST_NS	(100 * NSEC_PER_MSEC)
#define REST_FACTOR	10

struct owner {
	char rdma[TOP_NAME_LEN];
	uint32_t tid;
	char module[TOP_NAME_LEN];
	unsigned int nr_queue_pairs;
};

struct top_owners {
	struct owner *items;
	size_t nr;
	uint64_t rest_until_ns;
};

/* Not cmdline: reading that waits for the process's memory, for as long as its user likes. */
static bool read_proc(pid_t tid, const char *file, char *text, size_t size)
{
	char path[48];
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, file);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	len = read(fd, text, size - 1);
	close(fd);
	if (len <= 0)
		return false;
	text[len - 1] = '\0';
	return true;
}

static bool find_field(const char *status, const char *label, unsigned long *value)
{
	const char *line = strstr(status, label);

	if (line)
		*value = strtoul(line + strlen(label), NULL, 10);
	return line;
}

/* In status the kernel escapes a newline in the name, so no name can pass for a field. */
bool top_identify(pid_t tid, struct top_row *row)
{
	unsigned long pid, uid;
	char status[512];

	if (!read_proc(tid, "status", status, sizeof(status)) ||
	    !find_field(status, "\nTgid:", &pid) || !find_field(status, "\nUid:", &uid))
		return false;
	row->pid = pid;
	row->uid = uid;
	return read_proc(pid, "comm", row->comm, sizeof(row->comm));
}

/* The RDMA core tells anyone about everyone, so here the choice is ours. */
static bool identify_if_visible(pid_t tid, struct top_row *row)
{
	return top_identify(tid, row) && (!geteuid() || row->uid == getuid());
}

static int note_queue_pair(const struct rdma_entry *entry, void *arg)
{
	struct top_owners *owners = arg;
	struct owner *owner = array_append(&owners->items, &owners->nr, sizeof(*owner));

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
	const struct owner *a = left, *b = right;

	return (a->tid > b->tid) - (a->tid < b->tid) ?: strcmp(a->rdma, b->rdma) ?:
	       strcmp(a->module, b->module);
}

static int list_owners(struct top_owners *owners)
{
	uint64_t start_ns = monotonic_ns(), took_ns;
	size_t last = 0;
	int err;

	if (start_ns < owners->rest_until_ns)
		return 0;
	owners->nr = 0;
	err = rdma_list_queue_pairs(&(struct rdma_visitor){ note_queue_pair, owners });
	took_ns = monotonic_ns() - start_ns;
	if (took_ns > SLOW_LIST_NS)
		owners->rest_until_ns = start_ns + REST_FACTOR * took_ns;
	if (!owners->nr)
		return err;
	qsort(owners->items, owners->nr, sizeof(*owners->items), compare_owners);
	for (size_t i = 1; i < owners->nr; i++) {
		if (compare_owners(&owners->items[last], &owners->items[i]))
			owners->items[++last] = owners->items[i];
		else
			owners->items[last].nr_queue_pairs++;
	}
	owners->nr = last + 1;
	return err;
}

static int add_owner(struct top *top, const struct owner *owner)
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
	top->owners = top->owners ?: calloc(1, sizeof(*top->owners));
	if (!top->owners)
		return error_errno(ENOMEM, "cannot list queue pairs");
	if (rdma_list_counters(&(struct rdma_visitor){ add_counter, top }))
		top_warn(top);
	if (list_owners(top->owners))
		top_warn(top);
	for (size_t i = 0; !err && i < top->owners->nr; i++)
		err = add_owner(top, &top->owners->items[i]);
	return err;
}

void top_owners_free(struct top *top)
{
	if (top->owners)
		free(top->owners->items);
	free(top->owners);
}
