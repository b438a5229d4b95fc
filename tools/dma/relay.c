// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "dma/transport.h"

static void *run_thread(void *arg)
{
	struct dma_relay *relay = arg;
	int err = relay->run(relay);

	if (err) {
		error_save(&relay->failure);
		__atomic_store_n(&relay->err, err, __ATOMIC_RELEASE);
	}
	relay->finish(relay);
	return NULL;
}

/* With SIGPIPE blocked too, a write to a pipe that has closed only fails. */
static int create_thread(struct dma_relay *relay)
{
	sigset_t all, old;
	int errnum;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	errnum = pthread_create(&relay->thread, NULL, run_thread, relay);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return errnum;
}

int relay_start(struct dma_relay *relay, struct dma_relay **started)
{
	int errnum;

	relay->stop_fd = eventfd(0, EFD_CLOEXEC);
	errnum = relay->stop_fd < 0 ? errno : create_thread(relay);
	if (!errnum) {
		*started = relay;
		return 0;
	}
	if (relay->stop_fd >= 0)
		close(relay->stop_fd);
	relay->finish(relay);
	free(relay);
	return error_errno(errnum, "cannot start the relay's thread");
}

bool relay_is_stopping(const struct dma_relay *relay)
{
	return __atomic_load_n(&relay->deadline_ns, __ATOMIC_RELAXED);
}

bool relay_wait(struct dma_relay *relay, struct pollfd *fds, nfds_t nr, uint64_t timeout_ns)
{
	uint64_t deadline_ns = __atomic_load_n(&relay->deadline_ns, __ATOMIC_RELAXED);
	uint64_t now_ns = monotonic_ns();
	struct timespec timeout;

	if (deadline_ns && now_ns >= deadline_ns)
		return false;
	if (deadline_ns)
		timeout_ns = MIN(timeout_ns, deadline_ns - now_ns);
	timeout = (struct timespec){ timeout_ns / NSEC_PER_SEC, timeout_ns % NSEC_PER_SEC };
	fds[0] = (struct pollfd){ .fd = deadline_ns ? -1 : relay->stop_fd, .events = POLLIN };
	ppoll(fds, nr, timeout_ns == RELAY_FOREVER ? NULL : &timeout, NULL);
	return true;
}

int relay_take(int channel, uint8_t message[DPUSCOPE_WIRE_MAX_MESSAGE])
{
	ssize_t len = read(channel, message, DPUSCOPE_WIRE_MAX_MESSAGE);

	/* A socket that was closed with messages unread says so once, before what it had sent. */
	if (len < 0 && errno == ECONNRESET)
		len = read(channel, message, DPUSCOPE_WIRE_MAX_MESSAGE);
	if (len < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	return len > 0 ? len : -1;
}

int relay_give(int channel, const void *message, size_t len)
{
	if (write(channel, message, len) >= 0)
		return 0;
	if (errno == EPIPE || errno == ECONNRESET)
		return -EPIPE;
	if (errno == EAGAIN)
		return error_set(ENOBUFS, "it sent more messages than the protocol allows");
	return error_errno(errno, "cannot pass a message on");
}

void relay_set_nonblocking(int fd)
{
	fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

int dma_relay_connect(struct dma_relay **relay, struct dma_card *card,
		      const struct dma_descriptor *host)
{
	int ends[2], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_errno(errno, "cannot make a channel");
	if (host->transport == DPUSCOPE_WIRE_STREAM)
		err = dma_relay_stream(relay, ends[1], STDIN_FILENO, STDOUT_FILENO);
	else
		err = relay_agent_mailbox(relay, ends[1], card, host);
	if (err)
		close(ends[0]);
	return err ?: ends[0];
}

int dma_relay_failure(struct dma_relay *relay)
{
	int err = __atomic_load_n(&relay->err, __ATOMIC_ACQUIRE);

	if (err)
		error_restore(&relay->failure);
	return err;
}

void dma_relay_stop(struct dma_relay *relay, unsigned int linger_ms)
{
	if (!relay)
		return;
	__atomic_store_n(&relay->deadline_ns, clock_after_ms(linger_ms), __ATOMIC_RELAXED);
	eventfd_write(relay->stop_fd, 1);
	pthread_join(relay->thread, NULL);
	close(relay->stop_fd);
	free(relay);
}
