// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/wait.h"
#include "control.h"

/* This is longer than the host waits for us, so that the host reports a slow link. */
#define DELIVERY_MS	(DPUSCOPE_WIRE_SILENCE_MS + 2000)
/* The news that the host has gone may arrive before its last message does. */
#define LINGER_MS	250

enum { FD_SIGNAL = TRANSPORT_FDS, FD_INPUT, FD_CALLER, NR_FDS };

static bool is_over(const struct control *control)
{
	return control->transport->lost || control->signal;
}

static uint64_t undelivered(const struct control *control)
{
	return control->sent - control->transport->delivered;
}

static bool has_request(const struct control *control)
{
	return control->transport->received != control->taken;
}

static void send_now(struct control *control, const void *message, size_t len)
{
	if (!undelivered(control))
		control->delivery_deadline_ns = clock_after_ms(DELIVERY_MS);
	control->sent++;
	control->transport->send(control->transport, message, len);
}

/* A run has the faster pulse, unless that would slow the run down. */
static uint64_t next_pulse_ns(const struct control *control)
{
	bool fast = control->running && !control->transport->shares_device;

	return clock_after_ms(fast ? DPUSCOPE_WIRE_PULSE_RUN_MS : DPUSCOPE_WIRE_PULSE_IDLE_MS);
}

static void pulse(struct control *control)
{
	struct dpuscope_wire_pulse message = {
		.header.type = cpu_to_le16(DPUSCOPE_WIRE_PULSE),
		.header.len = cpu_to_le16(sizeof(message)),
		.run_seq = cpu_to_le32(control->run_seq),
	};

	control->pulse_due_ns = next_pulse_ns(control);
	if (undelivered(control) >= TRANSPORT_SENDS / 2)
		return;
	if (control->running)
		run_progress(control->running, message.flow);
	send_now(control, &message, sizeof(message));
}

static void take_signal(struct control *control)
{
	struct signalfd_siginfo info;

	if (read(control->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	control->signal = info.ssi_signo;
	wait_note_stop();
}

/* A later version's descriptor may be longer, and its rest is dropped here. */
static void take_input(struct control *control)
{
	char rest[256];
	ssize_t len = read(control->input_fd, rest, sizeof(rest));

	if (!len || (len < 0 && errno != EAGAIN && errno != EINTR))
		transport_lose(control->transport, "standard input ended");
}

/* Sleeps until something happens, and deals with it. Returns whether @fd is readable. */
static bool wait_once(struct control *control, int fd, uint64_t deadline_ns)
{
	struct transport *transport = control->transport;
	uint64_t delivered = transport->delivered;
	struct pollfd fds[NR_FDS] = {
		[FD_SIGNAL]	= { control->signal_fd, POLLIN, 0 },
		[FD_INPUT]	= { is_over(control) ? -1 : control->input_fd, POLLIN, 0 },
		[FD_CALLER]	= { fd, POLLIN, 0 },
	};

	memcpy(fds, transport->fds, sizeof(transport->fds));
	poll(fds, NR_FDS, clock_ms_until(MIN(deadline_ns, control->pulse_due_ns)));
	memcpy(transport->fds, fds, sizeof(transport->fds));
	transport->service(transport);
	if (fds[FD_SIGNAL].revents)
		take_signal(control);
	if (fds[FD_INPUT].revents)
		take_input(control);

	if (transport->delivered != delivered)
		control->delivery_deadline_ns = clock_after_ms(DELIVERY_MS);
	if (undelivered(control) && !clock_ms_until(control->delivery_deadline_ns))
		transport_lose(transport, "it has stopped answering");
	if (is_over(control))
		control->pulse_due_ns = clock_after_ms(DPUSCOPE_WIRE_PULSE_IDLE_MS);
	else if (!clock_ms_until(control->pulse_due_ns))
		pulse(control);
	return fds[FD_CALLER].revents;
}

bool control_overtaken(const struct control *control)
{
	return has_request(control) || is_over(control);
}

bool control_wait(struct control *control, int fd, bool yielding)
{
	while (!yielding || !control_overtaken(control))
		if (wait_once(control, fd, DPUSCOPE_NEVER))
			return true;
	return false;
}

int control_receive(struct control *control, union message *request)
{
	struct transport *transport = control->transport;
	uint64_t deadline_ns;

	control_wait(control, -1, true);
	if (control->signal)
		return error_set(EINTR, "stopped by a signal (%s)", strsignal(control->signal));
	deadline_ns = clock_after_ms(LINGER_MS);
	while (!has_request(control) && clock_ms_until(deadline_ns))
		wait_once(control, -1, deadline_ns);
	if (!has_request(control))
		return error_set(ECONNRESET, "lost the host: %s", transport->lost);

	control->taken++;
	return message_check(request, transport->take(transport, request), transport->features);
}

void control_send(struct control *control, const union message *message)
{
	while (!is_over(control) && undelivered(control) == TRANSPORT_SENDS)
		wait_once(control, -1, DPUSCOPE_NEVER);
	if (!is_over(control))
		send_now(control, message, le16_to_cpu(message->header.len));
}

void control_set_run(struct control *control, uint32_t seq, struct job *running)
{
	control->run_seq = seq;
	control->running = running;
	if (running)
		control->pulse_due_ns = MIN(control->pulse_due_ns, next_pulse_ns(control));
}

void control_start(struct control *control, const union message *hello)
{
	control->pulse_due_ns = next_pulse_ns(control);
	control_send(control, hello);
}

void control_finish(struct control *control)
{
	uint64_t deadline_ns = clock_after_ms(DELIVERY_MS);

	control->pulse_due_ns = DPUSCOPE_NEVER;
	while (undelivered(control) && !is_over(control) && clock_ms_until(deadline_ns))
		wait_once(control, -1, deadline_ns);
}
