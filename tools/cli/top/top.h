/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of "dpuscope top". Each sample lists the devices anew, and each source
 * adds its rows to them. Functions return 0 or an error, unless they say otherwise.
 */
#ifndef DPUSCOPE_CLI_TOP_TOP_H
#define DPUSCOPE_CLI_TOP_TOP_H

#include <sys/types.h>

#include "base/traffic.h"
#include "client/netlink.h"
#include "output/emit.h"

#define TOP_NAME_LEN	64
#define TOP_LINE_LEN	512

/* The totals that a source keeps. The first two are in the order of enum dpuscope_direction. */
enum top_figure {
	TOP_BYTES_TO_HOST,
	TOP_BYTES_TO_DPU,
	TOP_OPS,
	/* This counts the operations whose bytes are known. */
	TOP_SIZED_OPS,
	TOP_ERRORS,
	TOP_BUSY_NS,
	TOP_MAPPED_BYTES,
	TOP_NR_FIGURES
};

struct top_figures {
	uint64_t of[TOP_NR_FIGURES];
};

/* These say which figures a row knows. The others are shown as a dash, never as 0. */
#define TOP_HAS(figure)	(1U << (figure))
#define TOP_HAS_BYTES	(TOP_HAS(TOP_BYTES_TO_HOST) | TOP_HAS(TOP_BYTES_TO_DPU))
#define TOP_HAS_OPS	TOP_HAS(TOP_OPS)
#define TOP_HAS_BUSY	TOP_HAS(TOP_BUSY_NS)
#define TOP_HAS_MAPPED	TOP_HAS(TOP_MAPPED_BYTES)

/* What one process did on one device in one interval, or a total if it has a @label. */
struct top_row {
	const char *label;
	/* This is 0 if the kernel does not tell it. @comm may hold any bytes. */
	pid_t pid;
	uid_t uid;
	char comm[TOP_NAME_LEN];
	/* This is "engine" or "hook" for a row with bytes, and else "observer" or "unhooked". */
	const char *source;
	bool exited;
	unsigned int has;
	struct top_figures change;
	/* This is the interval of the row's device. */
	uint64_t interval_ns;
	/* This counts from the start of the process. The two after it are 0 if unknown. */
	uint64_t busy_ns;
	uint64_t p99_ns;
	/* This is 0 if the module is too old to say. */
	uint64_t p99_samples;
	unsigned int nr_queue_pairs;
};

/* A hardware counter of one process that has changed in this interval. */
struct top_counter {
	pid_t pid;
	char name[TOP_NAME_LEN];
	uint64_t change;
};

/* A device's own counters are those of enum traffic_source, and its engine's. */
#define TOP_SOURCE_ENGINE	TRAFFIC_NR_SOURCES
#define TOP_NR_SOURCES		(TOP_SOURCE_ENGINE + 1)

/* What one of those counted in this interval. @sees is 0 if the device does not have it. */
struct top_source {
	const char *name;
	unsigned int sees;
	unsigned int has;
	uint64_t bytes[DPUSCOPE_NR_DIRECTIONS];
};

/* A PCI function named by its BDF, or an RDMA device that has no function. */
struct top_device {
	char name[TOP_NAME_LEN];
	/* This is its first RDMA device, or empty. @info is valid only if it is @bound. */
	char rdma[TOP_NAME_LEN];
	bool bound;
	bool emulated;
	struct device_info info;
	struct top_row *rows;
	size_t nr_rows;
	struct top_counter *counters;
	size_t nr_counters;
	/* The module read its rows at @sampled_ns. Without such rows, this is the sample's time. */
	uint64_t sampled_ns;
	uint64_t interval_ns;
	/* @unexplained is what @sources have counted, less the rows' @sum. */
	struct top_source sources[TOP_NR_SOURCES];
	char source_names[TOP_NAME_LEN];
	struct top_row sum;
	struct top_row unexplained;
	/* It carries traffic that none of @sources can see. */
	bool is_blind;
	/* This says why @unexplained is unknown, or is empty. */
	char unknown[TOP_LINE_LEN];
};

struct top_rdma {
	char name[TOP_NAME_LEN];
	size_t device;
};

struct top_totals {
	struct top_total *items;
	size_t nr;
};

/* The latest sample, and what the next one needs. The first sample is only a baseline. */
struct top {
	/* All devices are shown if none is wanted. */
	char (*wanted)[TOP_NAME_LEN];
	size_t nr_wanted;
	bool observe;
	bool on_dpu;

	uint64_t nr_samples;
	time_t date;
	uint64_t sampled_ns;
	uint64_t interval_ns;
	struct traffic_map map;
	struct top_device *devices;
	size_t nr_devices;
	struct top_rdma *rdmas;
	size_t nr_rdmas;
	/* This says why the sample lacks something, or is empty. */
	char warning[TOP_LINE_LEN];

	struct top_totals before;
	struct top_totals now;
	struct top_hook *hook;
	struct top_owner *owners;
	size_t nr_owners;
	uint64_t list_owners_after_ns;
	/* The module's rows could not all be read last time. */
	bool kernel_missed;
	/* Each socket keeps one device's observer on. */
	struct nl_sock **observers;
	size_t nr_observers;
};

/* sample.c */

int top_sample(struct top *top);
void top_free(struct top *top);

/* Makes the recorded error the sample's warning, unless it has one. */
void top_warn(struct top *top);

/* Keeps figures under a name for the next sample, in which top_recall() finds them or NULL. */
int top_keep(struct top *top, const struct top_figures *figures, const char *fmt, ...)
	__printf(3, 4);
const struct top_figures *top_recall(const struct top *top, const char *fmt, ...) __printf(2, 3);

/*
 * Turns totals into their change since the previous sample's totals of the same name, and
 * returns 1. If there were none, it leaves them as they are and returns 0. A total that has gone
 * down has changed by 0.
 */
int top_subtract(struct top *top, struct top_figures *figures, const char *fmt, ...) __printf(3, 4);

/* A user can write any figure into a ledger, so sums saturate instead of wrapping. */
static inline void top_add(uint64_t *sum, uint64_t value)
{
	if (__builtin_add_overflow(*sum, value, sum))
		*sum = UINT64_MAX;
}

int top_add_row(struct top_device *device, const struct top_row *row);

/* devices.c. The two finders return NULL for a device that is not shown. */

int top_want_device(struct top *top, const char *name);
int top_list_devices(struct top *top);
struct top_device *top_find_device(const struct top *top, const char *name);
struct top_device *top_find_rdma(const struct top *top, const char *rdma);

/* other.c. Read a device's own counters after the module's rows, and find OTHER last. */

int top_read_own_counters(struct top *top, struct top_device *device);
int top_find_other(struct top *top, struct top_device *device);

/* Returns the figure for what a device on this machine receives, or for what it sends. */
enum top_figure top_direction(const struct top *top, bool incoming);

/* The sources: kernel.c, hook.c and owners.c */

int top_kernel_sample(struct top *top, struct top_device *device);
int top_kernel_observe(struct top *top);
void top_kernel_free(struct top *top);

int top_hook_sample(struct top *top);
void top_hook_free(struct top *top);

/* When this descriptor is readable, top_hook_notice() opens new ledgers. It may be -1. */
int top_hook_fd(const struct top *top);
bool top_hook_notice(struct top *top);

/* Fills in the pid, uid and comm of the process that a thread belongs to, unless it has gone. */
bool top_identify(pid_t tid, struct top_row *row);

int top_owners_sample(struct top *top);

/* hook_timing.c */

/* What is kept of a timed process between samples. Its owner frees @latencies. */
struct top_timing {
	struct top_latencies *latencies;
	size_t nr;
};

/* A ledger to read, with the most bytes that may be read or kept for its timing. */
struct top_ledger {
	int fd;
	const struct ledger_header *header;
	bool live;
	size_t budget;
};

/*
 * Adds the times to @rows, which has a row for each device, and returns the bytes that this takes.
 * If those exceed the budget, it adds nothing.
 */
size_t top_timing_read(struct top *top, struct top_timing *kept, const struct top_ledger *ledger,
		       struct top_row *rows);

/* report.c */

enum top_line {
	TOP_LINE_TITLE,
	TOP_LINE_HEADINGS,
	TOP_LINE_DEVICE,
	TOP_LINE_ROW,
	TOP_LINE_TOTAL,
};

/* How a sample becomes text. */
struct top_view {
	/* The least useful columns are left out to fit this, unless it is 0. */
	int width;
	/* This is the number of a column from 1, or 0 to put the busiest row first. */
	int sort;
	bool reverse;
	/* This gets each line, which is printable ASCII, and its device or NULL. */
	void (*put)(enum top_line kind, const char *text, const struct top_device *device,
		    void *arg);
	void *arg;
};

extern const int top_nr_columns;

/* Returns the figure's change in a second, or NaN if it is unknown. */
double top_rate(const struct top_row *row, enum top_figure figure);

const char *top_sort_name(int sort);
void top_render(struct top *top, const struct top_view *view);
int top_print(struct top *top, enum emit_format format);

/* screen.c */

#define TOP_SCREEN_NR_FDS	2

struct pollfd;
struct top_screen;

/* Returns NULL unless the standard output is a terminal that can move its cursor. */
struct top_screen *top_screen_open(void);
void top_screen_close(struct top_screen *screen);

/* Shows a new sample. */
void top_screen_update(struct top_screen *screen, struct top *top);

/* Call top_screen_react() when one of these is ready. It returns false if the user quits. */
void top_screen_fds(const struct top_screen *screen, struct pollfd *fds);
bool top_screen_react(struct top_screen *screen, struct top *top, const struct pollfd *fds);

#endif
