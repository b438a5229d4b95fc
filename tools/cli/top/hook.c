// SPDX-License-Identifier: GPL-2.0
/*
 * Adds the rows of hooked processes. A ledger is opened as soon as it appears and kept open, so
 * a process's last interval can be read after its file has gone.
 *
 * The kernel tells the file's owner and the lock's holder, so neither can be forged. Each user
 * gets a fixed share of our descriptors and our time, and cannot hide another's rows.
 */
#include <search.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/top/top.h"
#include "hook/hooked.h"

#define MAX_NAMES		262144
#define MAX_FILES		65536
#define SPARE_FILES		512
#define MAX_FILES_A_USER	8192
#define MAX_SHEETS_A_USER	32768
#define MAX_TIMED_BYTES_A_USER	(128 << 20)
#define MAX_EVENT_READS		64

struct user {
	struct user *next;
	uid_t uid;
	unsigned int nr_files;
	unsigned int nr_sheets;
	size_t timed_bytes;
};

/* A ledger that we follow. @name comes first, since it is the key of the tree. */
struct ledger {
	struct ledger_name name;
	struct ledger *next;
	struct user *user;
	/* This is -1 once its last counts have been shown. */
	int fd;
	/* Its file was in the directory at this sample. */
	bool listed;
	bool sampled;
	/* We have watched it without a break, so all that it added belongs to this interval. */
	bool continuous;
	struct top_row who;
	struct top_timing timing;
};

struct top_hook {
	int dir_fd;
	int watch_fd;
	void *tree;
	struct ledger *ledgers;
	struct user *users;
	unsigned int nr_files;
	unsigned int max_files;
	unsigned int max_files_a_user;
};

static int compare_names(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct ledger_name));
}

static void raise_file_limit(struct top_hook *hook)
{
	struct rlimit limit = { MAX_FILES, MAX_FILES };

	if (setrlimit(RLIMIT_NOFILE, &limit) && !getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	hook->max_files = limit.rlim_cur > 2 * SPARE_FILES ? limit.rlim_cur - SPARE_FILES :
							     limit.rlim_cur / 2;
	hook->max_files_a_user = geteuid() ? hook->max_files : hook->max_files / 2;
	if (hook->max_files_a_user > MAX_FILES_A_USER)
		hook->max_files_a_user = MAX_FILES_A_USER;
}

static int start(struct top *top)
{
	struct top_hook *hook = calloc(1, sizeof(*hook));

	if (!hook)
		return error_errno(ENOMEM, "cannot follow hooked processes");
	top->hook = hook;
	raise_file_limit(hook);
	hook->dir_fd = -1;
	hook->watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (hook->watch_fd >= 0 &&
	    inotify_add_watch(hook->watch_fd, ledger_directory(), IN_CREATE) < 0) {
		close(hook->watch_fd);
		hook->watch_fd = -1;
	}
	return 0;
}

static struct user *find_user(struct top_hook *hook, uid_t uid)
{
	struct user *user = hook->users;

	while (user && user->uid != uid)
		user = user->next;
	return user;
}

static struct user *add_user(struct top_hook *hook, uid_t uid)
{
	struct user *user = calloc(1, sizeof(*user));

	if (user) {
		*user = (struct user){ .next = hook->users, .uid = uid };
		hook->users = user;
	}
	return user;
}

static void warn_of_excess(struct top *top, uid_t uid)
{
	error_set(E2BIG, "user %u has more hooked processes or threads than can be shown", uid);
	top_warn(top);
}

static bool look_at_process(struct ledger *ledger)
{
	pid_t pid;

	if (!ledger_is_live(ledger->fd, &pid))
		return false;
	ledger->who.pid = pid;
	if (pid)
		top_identify(pid, &ledger->who);
	return true;
}

/* A user is added only after the file has opened, which proves the uid in its name. */
static struct ledger *add_ledger(struct top *top, const struct ledger_name *name)
{
	struct top_hook *hook = top->hook;
	struct user *user = find_user(hook, name->uid);
	struct ledger *ledger;
	int fd;

	if (hook->nr_files >= hook->max_files ||
	    (user && user->nr_files >= hook->max_files_a_user)) {
		warn_of_excess(top, name->uid);
		return NULL;
	}
	fd = ledger_open(hook->dir_fd, name);
	if (fd < 0)
		return NULL;
	user = user ?: add_user(hook, name->uid);
	ledger = user ? malloc(sizeof(*ledger)) : NULL;
	if (ledger)
		*ledger = (struct ledger){ .name = *name, .next = hook->ledgers, .user = user,
					   .fd = fd };
	if (!ledger || !tsearch(ledger, &hook->tree, compare_names)) {
		free(ledger);
		close(fd);
		return NULL;
	}
	hook->ledgers = ledger;
	hook->nr_files++;
	user->nr_files++;
	return ledger;
}

static struct ledger *follow(struct top *top, const struct ledger_name *name)
{
	struct ledger **found;

	if (!name->pid || (geteuid() && name->uid != geteuid()))
		return NULL;
	found = tfind(name, &top->hook->tree, compare_names);
	return found ? *found : add_ledger(top, name);
}

static void on_created(struct top *top, const char *file)
{
	struct ledger_name name;
	struct ledger *ledger = ledger_parse_name(file, &name) ? follow(top, &name) : NULL;

	if (!ledger || ledger->sampled)
		return;
	ledger->continuous = true;
	look_at_process(ledger);
}

bool top_hook_notice(struct top *top)
{
	union {
		struct inotify_event first;
		char bytes[8192];
	} buffer;
	ssize_t len = read(top->hook->watch_fd, &buffer, sizeof(buffer));

	for (ssize_t at = 0; at < len;) {
		const struct inotify_event *event = (const void *)(buffer.bytes + at);

		if (event->len)
			on_created(top, event->name);
		at += sizeof(*event) + event->len;
	}
	return len > 0;
}

int top_hook_fd(const struct top *top)
{
	return top->hook->watch_fd;
}

/* A ledger whose creation we did not see may be old, so its first totals are not shown. */
static void on_listed(const struct ledger_name *name, void *arg)
{
	struct top *top = arg;
	struct ledger *ledger = follow(top, name);

	if (!name->pid)
		ledger_reap(top->hook->dir_fd, name);
	if (!ledger)
		return;
	ledger->listed = true;
	if (!ledger->sampled && top->hook->watch_fd < 0)
		ledger->continuous = true;
}

static void add_sheet(const struct top *top, struct top_row *row,
		      const struct ledger_counts *counts)
{
	uint64_t *of = row->change.of;

	row->has = TOP_HAS_BYTES | TOP_HAS_OPS;
	for (int i = HOOK_NONE + 1; i < HOOK_NR_APIS; i++) {
		const struct hooked_api *api = &hooked_apis[i];

		top_add(&of[TOP_ERRORS], counts->errors[i]);
		for (int bucket = 0; api->flow && bucket < LEDGER_NR_BUCKETS; bucket++) {
			const struct ledger_cell *cell = &counts->cells[i][bucket];

			top_add(&of[TOP_OPS], cell->count);
			top_add(&of[TOP_SIZED_OPS], api->sized ? cell->count : 0);
			top_add(&of[top_direction(top, api->flow == HOOKED_TO_HOST)], cell->bytes);
		}
	}
}

static void add_timing(struct top *top, struct ledger *ledger, const struct ledger_header *header,
		       bool live, struct top_row *rows)
{
	const struct top_ledger source = {
		ledger->fd, header, live, MAX_TIMED_BYTES_A_USER - ledger->user->timed_bytes,
	};
	size_t cost = top_timing_read(top, &ledger->timing, &source, rows);

	if (cost <= source.budget) {
		ledger->user->timed_bytes += cost;
		return;
	}
	ledger->user->timed_bytes = MAX_TIMED_BYTES_A_USER;
	error_set(E2BIG, "user %u has too many timed queue pairs for all to have BUSY and P99",
		  ledger->name.uid);
	top_warn(top);
}

/* Fills in a row for each device. Returns false if the ledger could not be read whole. */
static bool read_rows(struct top *top, struct ledger *ledger, bool live, struct top_row *rows)
{
	struct ledger_header header;
	struct ledger_sheet sheet;

	if (!hooked_read_header(ledger->fd, &header))
		return false;
	if (ledger->user->nr_sheets + header.nr_sheets > MAX_SHEETS_A_USER) {
		warn_of_excess(top, ledger->name.uid);
		return false;
	}
	ledger->user->nr_sheets += header.nr_sheets;
	if (header.incomplete) {
		error_set(ENOSPC, "process %d has run out of room, and not all its calls count",
			  ledger->who.pid);
		top_warn(top);
	}
	if (!*ledger->who.comm)
		memcpy(ledger->who.comm, header.comm, sizeof(header.comm));
	for (unsigned int i = 0; i < header.nr_sheets; i++) {
		const struct top_device *device;

		if (!hooked_read_sheet(ledger->fd, i, &sheet))
			return false;
		device = top_find_rdma(top, sheet.device);
		if (device)
			add_sheet(top, &rows[device - top->devices], &sheet.counts);
	}
	add_timing(top, ledger, &header, live, rows);
	return true;
}

static int add_row(struct top *top, struct top_device *device, const struct ledger *ledger,
		   struct top_row *row)
{
	int known = top_subtract(top, &row->change, "%s %s", ledger_format_name(&ledger->name).text,
				 device->name);

	if (known < 0)
		return known;
	if (!known && !ledger->continuous)
		row->change = (struct top_figures){};
	if (row->change.of[TOP_SIZED_OPS] < row->change.of[TOP_OPS]) {
		error_set(ENODATA, "process %d has receives without lengths, which its bytes lack",
			  ledger->who.pid);
		top_warn(top);
	}
	/* The ledger is read a moment after the interval has ended. */
	if (row->change.of[TOP_BUSY_NS] > top->interval_ns)
		row->change.of[TOP_BUSY_NS] = top->interval_ns;
	row->pid = ledger->who.pid;
	row->uid = ledger->name.uid;
	row->source = "hook";
	memcpy(row->comm, ledger->who.comm, sizeof(row->comm));
	return top_add_row(device, row);
}

/* The lock is tested first, so that the counts of a process that has ended are final. */
static int sample_ledger(struct top *top, struct ledger *ledger, struct top_row *rows)
{
	bool live = look_at_process(ledger), whole;
	int err = 0;

	memset(rows, 0, top->nr_devices * sizeof(*rows));
	whole = read_rows(top, ledger, live, rows);
	for (size_t i = 0; whole && !err && i < top->nr_devices; i++) {
		rows[i].exited = !live;
		if (rows[i].has)
			err = add_row(top, &top->devices[i], ledger, &rows[i]);
	}
	/* A ledger that has only just been made may have no header yet. */
	ledger->continuous = whole || (ledger->continuous && !ledger->sampled);
	ledger->sampled = true;
	if (!live) {
		close(ledger->fd);
		ledger->fd = -1;
	}
	return err;
}

static void drop_ledger(struct top_hook *hook, struct ledger **link)
{
	struct ledger *ledger = *link;

	*link = ledger->next;
	tdelete(ledger, &hook->tree, compare_names);
	hook->nr_files--;
	ledger->user->nr_files--;
	if (ledger->fd >= 0)
		close(ledger->fd);
	free(ledger->timing.latencies);
	free(ledger);
}

/* A finished ledger is remembered while its file lasts, so that it is not shown twice. */
static void tidy_up(struct top_hook *hook)
{
	for (struct ledger **link = &hook->ledgers; *link;) {
		struct ledger *ledger = *link;

		if (ledger->fd < 0)
			ledger_reap(hook->dir_fd, &ledger->name);
		if (ledger->fd < 0 && !ledger->listed) {
			drop_ledger(hook, link);
			continue;
		}
		ledger->listed = false;
		link = &ledger->next;
	}
	for (struct user *user = hook->users; user; user = user->next) {
		user->nr_sheets = 0;
		user->timed_bytes = 0;
	}
}

static void discover(struct top *top)
{
	struct top_hook *hook = top->hook;

	if (hook->dir_fd < 0)
		hook->dir_fd = hooked_open_directory();
	if (hook->dir_fd < 0 || hooked_list(hook->dir_fd, MAX_NAMES, on_listed, top))
		top_warn(top);
	for (int i = 0; i < MAX_EVENT_READS && hook->watch_fd >= 0; i++)
		if (!top_hook_notice(top))
			break;
}

int top_hook_sample(struct top *top)
{
	struct top_row *rows;
	int err = top->hook ? 0 : start(top);

	if (err)
		return err;
	rows = calloc(top->nr_devices + 1, sizeof(*rows));
	if (!rows)
		return error_errno(ENOMEM, "cannot follow hooked processes");
	discover(top);
	for (struct ledger *ledger = top->hook->ledgers; ledger && !err; ledger = ledger->next)
		if (ledger->fd >= 0)
			err = sample_ledger(top, ledger, rows);
	tidy_up(top->hook);
	free(rows);
	return err;
}

void top_hook_free(struct top *top)
{
	struct top_hook *hook = top->hook;

	if (!hook)
		return;
	while (hook->ledgers)
		drop_ledger(hook, &hook->ledgers);
	while (hook->users) {
		struct user *user = hook->users;

		hook->users = user->next;
		free(user);
	}
	if (hook->watch_fd >= 0)
		close(hook->watch_fd);
	if (hook->dir_fd >= 0)
		close(hook->dir_fd);
	free(hook);
}
