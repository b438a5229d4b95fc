/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of "dpuscope top". Each sample lists the devices anew, and each source
 * adds its rows to them. Functions return 0 or an error, unless they say otherwise.
 */
#ifndef DPUSCOPE_CLI_TOP_TOP_H
#define DPUSCOPE_CLI_TOP_TOP_H

#include <sys/types.h>

#include "client/netlink.h"
#include "output/emit.h"

#define TOP_NAME_LEN	64
#define TOP_LINE_LEN	512

/* What grows. The first two are in the order of enum dpuscope_direction. */
enum top_figure {
	TOP_BYTES_TO_HOST,
	TOP_BYTES_TO_DPU,
	TOP_OPS,
	/* The operations whose bytes are known. */
	TOP_SIZED_OPS,
	TOP_ERRORS,
	TOP_BUSY_NS,
	TOP_MAPPED_BYTES,
	TOP_NR_FIGURES
};

struct top_figures {
	uint64_t of[TOP_NR_FIGURES];
};

/* What a row knows. The rest is shown as a dash, never as 0. */
#define TOP_HAS_BYTES	0x1
#define TOP_HAS_OPS	0x2
#define TOP_HAS_BUSY	0x4
#define TOP_HAS_MAPPED	0x8

/**
 * struct top_row - a process's interval on one device, or a total
 * @label: for a total, what stands in place of a pid
 * @pid: 0 if the kernel does not vouch for one
 * @uid: its user
 * @comm: any bytes
 * @source: "engine" or "hook" for a row with bytes; else "observer" or "unhooked"
 * @exited: this is its last interval
 * @has: TOP_HAS_*
 * @change: over the interval
 * @busy_ns: since it began
 * @p99_ns: or 0
 * @nr_queue_pairs: that it owns, if it is known to own any
 */
struct top_row {
	const char *label;
	pid_t pid;
	uid_t uid;
	char comm[TOP_NAME_LEN];
	const char *source;
	bool exited;
	unsigned int has;
	struct top_figures change;
	uint64_t busy_ns;
	uint64_t p99_ns;
	unsigned int nr_queue_pairs;
};

/* A hardware counter of one process that has moved. */
struct top_counter {
	pid_t pid;
	char name[TOP_NAME_LEN];
	uint64_t change;
};

/**
 * struct top_device - a function, or an RDMA device that belongs to none
 * @name: the BDF, or else the RDMA device's name
 * @rdma: its first RDMA device, or empty
 * @bound: @info is valid
 * @emulated: it is software, or QEMU's
 * @info: what the module says
 * @rows: its processes
 * @nr_rows: how many
 * @counters: its processes' hardware counters
 * @nr_counters: how many
 * @own: what its own counters show; @own.source names them
 * @sum: of @rows, without mapped bytes
 * @unexplained: @own less @sum
 */
struct top_device {
	char name[TOP_NAME_LEN];
	char rdma[TOP_NAME_LEN];
	bool bound;
	bool emulated;
	struct device_info info;
	struct top_row *rows;
	size_t nr_rows;
	struct top_counter *counters;
	size_t nr_counters;
	struct top_row own;
	struct top_row sum;
	struct top_row unexplained;
};

struct top_rdma {
	char name[TOP_NAME_LEN];
	size_t device;
};

struct top_totals {
	struct top_total *items;
	size_t nr;
};

/**
 * struct top - the latest sample, and what the next one needs
 * @wanted: the names of the devices to show; all if there are none
 * @nr_wanted: how many
 * @observe: turn the observer on for every bound device
 * @nr_samples: before this one. The first is only a baseline
 * @date: only ever shown
 * @sampled_ns: on the monotonic clock
 * @interval_ns: since the sample before
 * @devices: those that are shown
 * @nr_devices: how many
 * @rdmas: their RDMA devices
 * @nr_rdmas: how many
 * @warning: why the sample lacks something, or empty
 * @before: the totals of the sample before
 * @now: those of this one
 * @hook: top_hook.c's
 * @owners: top_owners.c's
 * @kernel_missed: the module's rows could not all be read last time
 * @observers: what keeps the observers on
 * @nr_observers: how many
 */
struct top {
	char (*wanted)[TOP_NAME_LEN];
	size_t nr_wanted;
	bool observe;

	uint64_t nr_samples;
	time_t date;
	uint64_t sampled_ns;
	uint64_t interval_ns;
	struct top_device *devices;
	size_t nr_devices;
	struct top_rdma *rdmas;
	size_t nr_rdmas;
	char warning[TOP_LINE_LEN];

	struct top_totals before;
	struct top_totals now;
	struct top_hook *hook;
	struct top_owners *owners;
	bool kernel_missed;
	struct nl_sock **observers;
	size_t nr_observers;
};

/* top_sample.c */

int top_sample(struct top *top);
void top_free(struct top *top);

/* Makes the recorded error the sample's warning, unless it has one. */
void top_warn(struct top *top);

/*
 * Turns totals into their change since the sample before, where they had the same
 * name. Returns 1; or 0 if there were none, and they stay as they are; or an error.
 * A total that has gone down has changed by 0.
 */
int top_subtract(struct top *top, struct top_figures *figures, const char *fmt, ...) __printf(3, 4);

/* A user can claim any figure, so sums stop at the largest. */
static inline void top_add(uint64_t *sum, uint64_t value)
{
	if (__builtin_add_overflow(*sum, value, sum))
		*sum = UINT64_MAX;
}

int top_add_row(struct top_device *device, const struct top_row *row);

/* top_devices.c. The two finders return NULL for a device that is not shown. */

int top_want_device(struct top *top, const char *name);
int top_list_devices(struct top *top);
struct top_device *top_find_device(const struct top *top, const char *name);
struct top_device *top_find_rdma(const struct top *top, const char *rdma);
int top_read_own_counters(struct top *top, struct top_device *device);

/* The sources: top_kernel.c, top_hook.c and top_owners.c */

int top_kernel_sample(struct top *top);
void top_kernel_free(struct top *top);

int top_hook_sample(struct top *top);
void top_hook_free(struct top *top);

/* Between samples, call top_hook_notice() when this is readable. It may be -1. */
int top_hook_fd(const struct top *top);
void top_hook_notice(struct top *top);

/* Fills in the pid, uid and comm of the process that a thread belongs to, unless it has gone. */
bool top_identify(pid_t tid, struct top_row *row);

int top_owners_sample(struct top *top);
void top_owners_free(struct top *top);

/* top_report.c */

enum top_line {
	TOP_LINE_TITLE,
	TOP_LINE_HEADINGS,
	TOP_LINE_DEVICE,
	TOP_LINE_ROW,
	TOP_LINE_TOTAL,
};

/**
 * struct top_view - how a sample becomes text
 * @width: columns are left out to fit it, the least telling first; 0 for no limit
 * @sort: 0 for the busiest first, or the number of a column from 1
 * @reverse: the order
 * @put: gets each line, which is printable ASCII, and its device or NULL
 * @arg: for @put
 */
struct top_view {
	int width;
	int sort;
	bool reverse;
	void (*put)(enum top_line kind, const char *text, const struct top_device *device,
		    void *arg);
	void *arg;
};

extern const int top_nr_columns;

const char *top_sort_name(int sort);
void top_render(struct top *top, const struct top_view *view);
int top_print(struct top *top, enum emit_format format);

/* top_screen.c */

#define TOP_SCREEN_NR_FDS	2

struct pollfd;
struct top_screen;

/* NULL if the standard output is no terminal, or one that cannot do it. */
struct top_screen *top_screen_open(void);
void top_screen_close(struct top_screen *screen);

/* Shows a new sample. */
void top_screen_update(struct top_screen *screen, struct top *top);

/* What to wait for, and what to call when one is ready. That returns false to quit. */
void top_screen_fds(const struct top_screen *screen, struct pollfd *fds);
bool top_screen_react(struct top_screen *screen, struct top *top, const struct pollfd *fds);

#endif
