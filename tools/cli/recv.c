// SPDX-License-Identifier: GPL-2.0
/* "dpuscope recv" offers a buffer, waits for the data and stores it. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "cli/dma/offer.h"
#include "cli/target.h"
#include "client/handover.h"
#include "process/interrupt.h"
#include "results/reference.h"

#define SENDER_POLL_MS	100

enum {
	ARG_EXPECT = ARG_AFTER_TARGET,
};

struct receiver {
	struct target target;
	struct dpuscope_buffer_params buffer;
	const char *output;
	const char *expect;
	enum emit_format format;

	int expect_fd;
	uint64_t expect_bytes;
	const struct engine *engine;
	struct device_info info;
	struct chardev dev;
	struct offer offer;
	struct dpuscope_received received;
};

static int take(struct receiver *r, int key, const struct args *args)
{
	uint64_t bytes = 0;
	int err;

	switch (key) {
	case 's':
		err = target_parse_size(args->name, args->value, &bytes);
		r->buffer.size_bytes = bytes;
		return err;
	case 'o':
		r->output = args->value;
		return 0;
	case ARG_EXPECT:
		r->expect = args->value;
		return 0;
	case ARG_ADDR:
	case ARG_PORT:
		return target_take_listening(&r->buffer, key, args);
	case ARG_JSON:
		r->format = EMIT_JSON;
		return 0;
	default:
		return target_take(&r->target, key, args);
	}
}

static int parse(struct receiver *r, struct args *args)
{
	int key, err = 0;

	while (!err && (key = args_next(args)) > 0)
		err = take(r, key, args);
	if (err || key)
		return err ?: key;
	if (!r->buffer.size_bytes)
		return error_usage("recv needs the buffer's size, as in -s 256M");
	if (!r->output && !r->expect)
		return error_usage("recv needs a file for the data, as in -o FILE");
	return target_resolve_path(&r->target);
}

static bool can_receive(const struct engine *engine)
{
	return engine->has_agent || engine->self_driven;
}

static int check_engine(const struct receiver *r)
{
	const struct engine *engine = r->engine;
	const char *names[ENGINE_MAX];

	if (!can_receive(engine))
		return error_set(EOPNOTSUPP,
				 "nothing can send to recv with the engine %s; use %s, or 'dpuscope bench --output'",
				 engine->name,
				 args_list(names, engine_names(names, can_receive)).text);
	if (engine->has_agent && !engine->listens && (r->buffer.addr[0] || r->buffer.port))
		return error_usage("the engine %s uses no network, so it takes no --addr or --port",
				   engine->name);
	if (engine->self_driven && r->expect && r->expect_bytes < r->buffer.size_bytes)
		return error_set(ENODATA,
				 "%s has %" PRIu64
				 " bytes, which is shorter than the size, %" PRIu64,
				 r->expect, r->expect_bytes, (uint64_t)r->buffer.size_bytes);
	return 0;
}

static int open_files(struct receiver *r)
{
	if (r->expect) {
		r->expect_fd = file_open_input(r->expect, &r->expect_bytes);
		if (r->expect_fd < 0)
			return r->expect_fd;
	}
	return r->output ? file_check_writable(r->output) : 0;
}

/* Returns 1 at a newline, 0 at the end of the file, or an error. It reads no further. */
static int read_newline(int fd)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	char byte = '\0';

	while (byte != '\n') {
		int err = interrupt_poll(&readable, 1, -1);
		ssize_t got;

		if (err < 0)
			return err;
		got = read(fd, &byte, 1);
		if (!got || (got < 0 && errno != EINTR && errno != EAGAIN))
			return 0;
	}
	return 1;
}

/* A named FIFO can get another writer. Opening it for writing too prevents an end of file. */
static int reopen_fifo(void)
{
	struct statfs fs;
	struct stat st;

	if (fstat(STDIN_FILENO, &st) || !S_ISFIFO(st.st_mode) || fstatfs(STDIN_FILENO, &fs) ||
	    fs.f_type == PIPEFS_MAGIC)
		return -1;
	return open("/proc/self/fd/0", O_RDWR | O_CLOEXEC);
}

/* This is also true if the device has gone, so that the next call reports that. */
static bool sender_has_come(const struct receiver *r)
{
	struct device_info now;

	return netlink_get(r->info.bdf.text, &now) || !now.buffer_bytes ||
	       now.bytes[DPUSCOPE_TO_HOST] != r->info.bytes[DPUSCOPE_TO_HOST] ||
	       now.errors != r->info.errors;
}

static int wait_for_sender(const struct receiver *r)
{
	int err = 0;

	if (r->info.self_driven)
		return error_set(ENODATA,
				 "standard input ended with no newline, and with the engine %s only a newline says that the data is there",
				 r->info.engine);
	error_note("standard input has ended, so the first transfer will end the wait");
	while (!err && !sender_has_come(r))
		err = interrupt_poll(NULL, 0, SENDER_POLL_MS);
	return err;
}

/*
 * Scripts open the FIFO once to let us start, and again later for the newline.
 * So the end of the file ends the wait only after a sender has come.
 */
static int wait_for_newline(const struct receiver *r)
{
	int result = read_newline(STDIN_FILENO), fd;

	if (result || (!r->info.self_driven && sender_has_come(r)))
		return result;
	fd = reopen_fifo();
	if (fd < 0)
		return wait_for_sender(r);
	result = read_newline(fd);
	close(fd);
	return result;
}

static int collect_from_device(struct receiver *r)
{
	struct dpuscope_sync sync = { .target = DPUSCOPE_SYNC_FOR_CPU };
	int err = wait_for_newline(r);

	if (err < 0)
		return err;
	r->received.bytes = r->buffer.size_bytes;
	return chardev_call(&r->dev, DPUSCOPE_IOC_SYNC, &sync);
}

static int collect_from_sender(struct receiver *r)
{
	struct dpuscope_received *received = &r->received;
	int err = wait_for_newline(r);

	/* A signal only ends the wait: what has arrived whole is still stored. */
	if (err >= 0 || err == -EINTR)
		err = chardev_call(&r->dev, DPUSCOPE_IOC_RECEIVED, received);
	if (err || received->bytes)
		return err;
	return error_set(ENODATA,
			 "no complete transfer arrived: %.*s", (int)sizeof(received->error),
			 received->error[0] ? received->error : "no sender connected");
}

static int compare(const struct receiver *r)
{
	uint64_t bytes = r->expect_bytes < r->buffer.size_bytes ? r->expect_bytes :
			 r->buffer.size_bytes;

	if (!r->expect)
		return 0;
	if (r->received.bytes != bytes)
		return error_set(EILSEQ,
				 "%" PRIu64 " bytes arrived, and %s leads to expect %" PRIu64,
				 (uint64_t)r->received.bytes, r->expect, bytes);
	return reference_compare(r->expect_fd, r->expect, r->dev.data, bytes);
}

static void say_ready(const struct receiver *r)
{
	if (r->info.self_driven)
		error_note("%s has the bus addresses; press Enter once the data is there",
			   HANDOVER_INFO);
	else
		error_note("copy %s and %s to the DPU, run '%s' there, then press Enter",
			   HANDOVER_DESCRIPTOR, HANDOVER_INFO, "dpuscope-agent send -f FILE");
}

static int use_device(struct receiver *r)
{
	bool self_driven = r->info.self_driven;
	struct handover handover = {};
	int err;

	if (!self_driven)
		r->buffer.flags |= DPUSCOPE_BUFFER_RECEIVE;
	offer_mark_buffer(&r->offer, &r->buffer);
	err = chardev_open(&r->dev, &r->info) ?: chardev_alloc(&r->dev, &r->buffer) ?:
	      netlink_get(r->target.request.bdf.text, &r->info) ?:
	      offer_export(&r->offer, &r->dev, DPUSCOPE_WIRE_MAILBOX) ?:
	      handover_publish(&handover, &r->dev);
	if (!err) {
		say_ready(r);
		err = self_driven ? collect_from_device(r) : collect_from_sender(r);
	}
	handover_withdraw(&handover);
	err = err ?: offer_seal(&r->offer);
	offer_withdraw(&r->offer);
	err = err ?: compare(r);
	if (!err && r->output)
		err = file_write(r->output, r->dev.data, r->received.bytes, 0);
	chardev_close(&r->dev);
	return err;
}

/* The labels differ from the sender's, since scripts may search both logs together. */
static int report(const struct receiver *r)
{
	const char *check = r->expect ? REFERENCE_CHECK : r->info.self_driven ? NULL : "xxh64";
	uint64_t time_ns = r->received.time_ns;
	struct emit e;

	emit_begin(&e, stdout, r->format);
	target_emit_path(&e, &r->info, true);
	emit_u64(&e, "bytes", "received", r->received.bytes);
	if (time_ns) {
		emit_time(&e, "time_ns", "took", time_ns);
		emit_rate(&e, "bytes_per_s", "rate", 1e9 * r->received.bytes / time_ns);
	} else {
		emit_null(&e, "time_ns", NULL);
		emit_null(&e, "bytes_per_s", NULL);
	}
	emit_bool(&e, "verified", "verified", check);
	emit_string(&e, "check", "check", check);
	emit_string(&e, "output", "output", r->output);
	return emit_end(&e);
}

static int receive(struct receiver *r)
{
	const struct binding_request *request = &r->target.request;
	struct binding binding;
	int err;

	err = binding_choose_engine(request, &r->engine) ?: handover_clear_stale() ?:
	      open_files(r) ?: check_engine(r) ?:
	      target_choose_address(&r->target, r->engine, &r->buffer) ?:
	      offer_open(&r->offer, request, r->engine) ?:
	      binding_own(&binding, request, r->engine);
	if (err)
		return err;
	r->info = binding.info;
	err = use_device(r);
	binding_release(&binding);
	return err ?: report(r);
}

static int recv_run(struct args *args)
{
	struct receiver r = { .expect_fd = -1 };
	int err;

	interrupt_catch();
	err = parse(&r, args) ?: receive(&r);
	offer_close(&r.offer);
	if (r.expect_fd >= 0)
		close(r.expect_fd);
	return err;
}

static const struct command_option options[] = {
	TARGET_OPTION_DEVICE,
	{ "output", 'o', "FILE", "where to store what arrives" },
	{ "size", 's', "SIZE", "the buffer's size, as in 256M" },
	{ "expect", ARG_EXPECT, "FILE", "what must arrive" },
	TARGET_OPTION_ENGINE,
	TARGET_OPTION_DMA_BITS,
	TARGET_OPTION_FORCE,
	TARGET_OPTION_ADDR,
	TARGET_OPTION_PORT,
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_recv = {
	.name = "recv",
	.summary = "offer a buffer to the DPU, and store what arrives",
	.usage = "-p DEV -o FILE -s SIZE [--expect FILE]",
	.options = options,
	.details = "It writes descriptor.bin and buffer.json in the current directory, for\n"
		   "'dpuscope-agent send', and then waits for a newline on standard input.\n",
	.run = recv_run,
};
