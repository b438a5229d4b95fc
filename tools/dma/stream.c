// SPDX-License-Identifier: GPL-2.0
/* Either end of a conversation over the remote command's standard input and output. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/byteorder.h"
#include "dma/checksum.h"
#include "dma/transport.h"

#define NOT_CLEAN	"the remote command is not 8-bit clean"
#define REMEDY		"; it must pass every byte unchanged and add none, so give it no terminal (ssh -T, not -t) and no filter"

enum { FD_STOP, FD_IN, FD_OUT, FD_CHANNEL, NR_FDS };

struct framed {
	struct dpuscope_wire_frame frame;
	uint8_t message[DPUSCOPE_WIRE_MAX_MESSAGE];
};

/**
 * struct stream - one end
 * @tested: how much of the other end's test has arrived
 * @in_len: how much of @in has arrived
 * @out_len: how much of @out is to be written
 * @written: and how much of that has been
 */
struct stream {
	struct dma_relay relay;
	int channel;
	int in_fd;
	int out_fd;
	size_t tested;
	struct framed in;
	size_t in_len;
	struct framed out;
	size_t out_len;
	size_t written;
};

static __le32 checksum(const struct framed *framed, size_t len)
{
	return cpu_to_le32(dma_checksum(framed->message, len, 0));
}

/* Returns how many bytes came, which may be none, or an error. */
static int read_some(struct stream *stream, void *data, size_t room)
{
	ssize_t got = read(stream->in_fd, data, room);

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	return got > 0 ? got : error_set(EPIPE, "the remote command's stream ended");
}

static int read_test(struct stream *stream)
{
	uint8_t bytes[DPUSCOPE_WIRE_STREAM_TEST_LEN];
	int got = read_some(stream, bytes, sizeof(bytes) - stream->tested);

	for (int i = 0; i < got; i++, stream->tested++)
		if (bytes[i] != stream->tested)
			return error_set(EILSEQ,
					 NOT_CLEAN ": 0x%02x came where 0x%02zx was sent" REMEDY,
					 bytes[i], stream->tested);
	return got < 0 ? got : 0;
}

static int read_frame(struct stream *stream)
{
	const struct dpuscope_wire_frame *frame = &stream->in.frame;
	size_t len = stream->in_len < sizeof(*frame) ? 0 : le16_to_cpu(frame->len);
	int ret = read_some(stream, (char *)&stream->in + stream->in_len,
			    sizeof(*frame) + len - stream->in_len);

	if (ret <= 0)
		return ret;
	stream->in_len += ret;
	if (stream->in_len < sizeof(*frame))
		return 0;

	len = le16_to_cpu(frame->len);
	if (!len || len > DPUSCOPE_WIRE_MAX_MESSAGE ||
	    (len ^ le16_to_cpu(frame->len_inverted)) != UINT16_MAX)
		return error_set(EILSEQ, NOT_CLEAN ": bytes came that are no message" REMEDY);
	if (stream->in_len < sizeof(*frame) + len)
		return 0;
	if (frame->checksum != checksum(&stream->in, len))
		return error_set(EILSEQ, NOT_CLEAN ": a message has the wrong checksum" REMEDY);

	stream->in_len = 0;
	ret = relay_give(stream->channel, stream->in.message, len);
	/* The channel may still hold last words for the other end. */
	return ret == -EPIPE ? 0 : ret;
}

/* What cannot be written is dropped, so that the other end's last words are still read. */
static void write_some(struct stream *stream)
{
	ssize_t put = write(stream->out_fd, (char *)&stream->out + stream->written,
			    stream->out_len - stream->written);

	if (put >= 0)
		stream->written += put;
	else if (errno != EAGAIN && errno != EINTR)
		stream->written = stream->out_len;
}

/* Returns false at the channel's end. */
static bool take_message(struct stream *stream)
{
	int len = relay_take(stream->channel, stream->out.message);

	if (len <= 0)
		return !len;
	stream->out.frame = (struct dpuscope_wire_frame) {
		.len = cpu_to_le16(len),
		.len_inverted = cpu_to_le16(len ^ UINT16_MAX),
		.checksum = checksum(&stream->out, len),
	};
	stream->out_len = sizeof(stream->out.frame) + len;
	stream->written = 0;
	write_some(stream);
	return true;
}

static int run(struct dma_relay *relay)
{
	struct stream *stream = (struct stream *)relay;
	int err = 0;

	while (!err) {
		bool writing = stream->written < stream->out_len;
		struct pollfd fds[NR_FDS] = {
			[FD_IN]		= { stream->in_fd, POLLIN, 0 },
			[FD_OUT]	= { writing ? stream->out_fd : -1, POLLOUT, 0 },
			[FD_CHANNEL]	= { writing ? -1 : stream->channel, POLLIN, 0 },
		};

		if (!relay_wait(relay, fds, NR_FDS, RELAY_FOREVER))
			break;
		if (fds[FD_OUT].revents)
			write_some(stream);
		if (fds[FD_CHANNEL].revents && !take_message(stream))
			break;
		if (fds[FD_IN].revents)
			err = stream->tested < DPUSCOPE_WIRE_STREAM_TEST_LEN ? read_test(stream) :
									       read_frame(stream);
	}
	return err;
}

static void finish(struct dma_relay *relay)
{
	close(((struct stream *)relay)->channel);
}

int dma_relay_stream(struct dma_relay **relay, int channel, int in_fd, int out_fd)
{
	struct stream *stream = malloc(sizeof(*stream));

	if (!stream) {
		close(channel);
		return error_errno(ENOMEM, "cannot start the relay");
	}
	*stream = (struct stream) {
		.relay = { .run = run, .finish = finish },
		.channel = channel,
		.in_fd = in_fd,
		.out_fd = out_fd,
		.out_len = DPUSCOPE_WIRE_STREAM_TEST_LEN,
	};
	for (size_t i = 0; i < stream->out_len; i++)
		((uint8_t *)&stream->out)[i] = i;
	relay_set_nonblocking(channel);
	relay_set_nonblocking(in_fd);
	relay_set_nonblocking(out_fd);
	return relay_start(&stream->relay, relay);
}
