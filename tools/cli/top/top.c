// SPDX-License-Identifier: GPL-2.0
/* "dpuscope top": reads its options, and takes and shows a sample at each interval. */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/top/top.h"
#include "process/interrupt.h"

enum {
	ARG_OBSERVE = ARG_OWN,
	ARG_SIDE,
};

struct monitor {
	struct top top;
	uint64_t delay_ns;
	uint64_t nr_intervals;
	enum emit_format format;
	bool batch;
	struct top_screen *screen;
	char last_warning[TOP_LINE_LEN];
};

static int take_side(struct top *top, const struct args *args)
{
	static const char *const sides[] = { "host", "dpu" };
	int side = args_choice(args, sides, ARRAY_SIZE(sides));

	top->on_dpu = side == 1;
	return side < 0 ? side : 0;
}

static int take_option(struct monitor *m, int key, const struct args *args)
{
	if (key == 'd')
		return units_parse_duration(args->name, args->value, &m->delay_ns);
	if (key == 'n')
		return top_want_device(&m->top, args->value);
	if (key == ARG_SIDE)
		return take_side(&m->top, args);
	if (key == ARG_WORD && !m->nr_intervals)
		return units_parse_u64("INTERVALS", args->value, 1, INT64_MAX, &m->nr_intervals);
	if (key == 'b')
		m->batch = true;
	else if (key == ARG_OBSERVE)
		m->top.observe = true;
	else if (key == ARG_JSON)
		m->format = EMIT_JSON_LINE;
	else
		return args_unexpected(args);
	return 0;
}

static int check_devices(const struct top *top)
{
	for (size_t i = 0; i < top->nr_wanted; i++)
		if (!top_find_device(top, top->wanted[i]))
			return error_set(ENODEV,
					 "%s has no RDMA device or netdev, and is not bound; 'sudo dpuscope bind %s' watches it",
					 top->wanted[i], top->wanted[i]);
	if (!top->nr_devices)
		return error_set(ENODEV,
				 "there is no RDMA device, and none is bound; -n NETDEV shows a NIC, 'sudo dpuscope bind DEV' binds a PCI function, and 'sudo dpuscope softroce up' makes an RDMA device in software");
	return 0;
}

/* Returns 0 at the deadline, and -EINTR if the user quits. */
static int wait_until(struct monitor *m, uint64_t deadline_ns)
{
	while (monotonic_ns() < deadline_ns) {
		struct pollfd fds[1 + TOP_SCREEN_NR_FDS] = { { top_hook_fd(&m->top), POLLIN, 0 } };
		int ready;

		if (m->screen)
			top_screen_fds(m->screen, fds + 1);
		ready = interrupt_poll(fds, m->screen ? ARRAY_SIZE(fds) : 1,
				       clock_ms_until(deadline_ns));
		if (ready < 0)
			return ready;
		if (fds[0].revents)
			top_hook_notice(&m->top);
		if (ready > !!fds[0].revents && !top_screen_react(m->screen, &m->top, fds + 1))
			return -EINTR;
	}
	return interrupt_check();
}

static int show(struct monitor *m)
{
	if (m->screen) {
		top_screen_update(m->screen, &m->top);
		return 0;
	}
	if (*m->top.warning && strcmp(m->top.warning, m->last_warning))
		error_note("%s", m->top.warning);
	memcpy(m->last_warning, m->top.warning, sizeof(m->last_warning));
	return m->top.nr_samples > 1 ? top_print(&m->top, m->format) : 0;
}

static int repeat(struct monitor *m)
{
	uint64_t deadline_ns = m->top.sampled_ns;
	int err = show(m);

	for (uint64_t i = 0; !err && (!m->nr_intervals || i < m->nr_intervals); i++) {
		/* After a stall, a burst of short intervals would tell nothing. */
		if (deadline_ns + m->delay_ns / 2 < m->top.sampled_ns)
			deadline_ns = m->top.sampled_ns;
		top_add(&deadline_ns, m->delay_ns);
		err = wait_until(m, deadline_ns) ?: top_sample(&m->top) ?: show(m);
	}
	return err;
}

static int monitor(struct monitor *m)
{
	int err;

	interrupt_catch();
	err = top_sample(&m->top) ?: check_devices(&m->top);
	if (err)
		return err;
	if (m->format == EMIT_TEXT && !m->batch)
		m->screen = top_screen_open();
	err = repeat(m);
	if (m->screen) {
		top_screen_close(m->screen);
		/* Closing the screen has erased the last sample, so it is printed again. */
		err = err ?: top_print(&m->top, EMIT_TEXT);
	}
	/* A reader such as head may close the pipe, which is not an error. */
	if (err == -EPIPE)
		clearerr(stdout);
	return err == -EINTR || err == -EPIPE ? 0 : err;
}

static int top_run(struct args *args)
{
	struct monitor m = { .delay_ns = 2 * NSEC_PER_SEC, .format = EMIT_TEXT };
	int key, err = 0;

	m.top.on_dpu = traffic_on_dpu();
	while (!err && (key = args_next(args)))
		err = key < 0 ? key : take_option(&m, key, args);
	if (!err)
		err = monitor(&m);
	top_free(&m.top);
	return err;
}

static const struct command_option options[] = {
	{ "delay", 'd', "SECONDS", "the length of an interval (2)" },
	{ "node", 'n', "DEV", "show this device; may be repeated (all)" },
	{ "batch", 'b', NULL, "plain text even on a terminal" },
	{ "observe", ARG_OBSERVE, NULL, "count DMA mappings on every bound device" },
	{ "side", ARG_SIDE, "host|dpu", "which of the two this machine is (dpu on a BlueField)" },
	{ "json", ARG_JSON, NULL, "print a line of JSON for each interval" },
	{}
};

const struct command command_top = {
	.name = "top",
	.summary = "show what each process moves",
	.usage = "[-d SECONDS] [-n DEV]... [OPTION]... [INTERVALS]",
	.options = options,
	.details = "Without INTERVALS it runs until Ctrl-C. A verbs program has figures\n"
		   "under 'dpuscope profile --'. Users other than root see only their own.\n",
	.run = top_run,
};
