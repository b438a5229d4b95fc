// SPDX-License-Identifier: GPL-2.0
/*
 * One request to the dpuscope family, with none of the command line's own checks.
 *
 * Usage: netlink-client COMMAND [KEY=VALUE]...
 *
 * COMMAND is a name in the table below, and "repeat=N" makes the request N times.
 * Each reply is a line of KEY=VALUE. "slot=NAME" adds a slot, and
 * "slot=LABEL,TYPE,CONFIG" a perf event. After "observe", it waits to be killed.
 */
#include <err.h>
#include <linux/genetlink.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "uapi/dpuscope_netlink.h"

enum kind { TEXT, FLAG, U8, U32, U64 };

static const struct {
	const char *key;
	enum kind kind;
} attributes[DPUSCOPE_A_MAX + 1] = {
	[DPUSCOPE_A_BDF] = { "bdf", TEXT },
	[DPUSCOPE_A_ENGINE] = { "engine", TEXT },
	[DPUSCOPE_A_BYTES_TO_HOST] = { "bytes_to_host", U64 },
	[DPUSCOPE_A_OPS_TO_HOST] = { "ops_to_host", U64 },
	[DPUSCOPE_A_BUSY_NS] = { "busy_ns", U64 },
	[DPUSCOPE_A_PERIOD_US] = { "period_us", U64 },
	[DPUSCOPE_A_CONTROL] = { "control", U8 },
	[DPUSCOPE_A_ENABLE_OBSERVER] = { "enable_observer", U8 },
	[DPUSCOPE_A_DEFAULT_SLOTS] = { "default_slots", FLAG },
	[DPUSCOPE_A_NAME] = { "name", TEXT },
	[DPUSCOPE_A_SOURCE] = { "source", TEXT },
	[DPUSCOPE_A_TOTAL] = { "total", U64 },
	[DPUSCOPE_A_GROUP] = { "group", TEXT },
	[DPUSCOPE_A_BUCKET] = { "bucket", U32 },
	[DPUSCOPE_A_COUNT] = { "count", U64 },
	[DPUSCOPE_A_BYTES] = { "bytes", U64 },
	[DPUSCOPE_A_PID] = { "pid", U32 },
	[DPUSCOPE_A_UID] = { "uid", U32 },
	[DPUSCOPE_A_COMM] = { "comm", TEXT },
	[DPUSCOPE_A_EXITED] = { "exited", FLAG },
	[DPUSCOPE_A_P99_NS] = { "p99_ns", U64 },
	[DPUSCOPE_A_P99_SAMPLES] = { "p99_samples", U64 },
	[DPUSCOPE_A_MAPPED_TO_HOST] = { "mapped_to_host", U64 },
	[DPUSCOPE_A_MAPS] = { "maps", U64 },
};

static const struct command {
	const char *name;
	uint8_t cmd;
	uint16_t flags;
} commands[] = {
	{ "device", DPUSCOPE_CMD_GET, NLM_F_ACK },
	{ "bind", DPUSCOPE_CMD_BIND, NLM_F_ACK },
	{ "unbind", DPUSCOPE_CMD_UNBIND, NLM_F_ACK },
	{ "get", DPUSCOPE_CMD_SAMPLER_GET, NLM_F_ACK },
	{ "set", DPUSCOPE_CMD_SAMPLER_SET, NLM_F_ACK },
	{ "observe", DPUSCOPE_CMD_OBSERVE, NLM_F_ACK },
	{ "reset", DPUSCOPE_CMD_PROFILE_RESET, NLM_F_ACK },
	{ "counters", DPUSCOPE_CMD_COUNTER_GET, NLM_F_DUMP },
	{ "profile", DPUSCOPE_CMD_PROFILE_GET, NLM_F_DUMP },
	{ "processes", DPUSCOPE_CMD_PROCESS_GET, NLM_F_DUMP },
	{}
};

static union {
	struct nlmsghdr header;
	char bytes[32768];
} request, answer;

static uint16_t family;
static int repeat = 1;

#define for_each_attribute(attr, first, end) \
	for ((attr) = (void *)(first); (char *)(attr) < (end); \
	     (attr) = (void *)((char *)(attr) + NLA_ALIGN((attr)->nla_len)))

static void begin(uint16_t type, uint8_t cmd, uint16_t flags)
{
	request.header = (struct nlmsghdr){
		.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN),
		.nlmsg_type = type,
		.nlmsg_flags = NLM_F_REQUEST | flags,
	};
	*(struct genlmsghdr *)(request.bytes + NLMSG_HDRLEN) = (struct genlmsghdr){ cmd, 1, 0 };
}

static struct nlattr *put(uint16_t type, const void *data, size_t len)
{
	struct nlattr *attr = (void *)(request.bytes + request.header.nlmsg_len);

	if (request.header.nlmsg_len + NLA_HDRLEN + len > sizeof(request))
		errx(2, "the request is too long");
	*attr = (struct nlattr){ NLA_HDRLEN + len, type };
	memcpy((char *)attr + NLA_HDRLEN, data, len);
	request.header.nlmsg_len += NLA_ALIGN(attr->nla_len);
	return attr;
}

static void put_value(uint16_t type, enum kind kind, const char *text)
{
	uint64_t wide = strtoull(text, NULL, 0);
	uint32_t word = wide;
	uint8_t byte = wide;

	if (kind == TEXT)
		put(type, text, strlen(text) + 1);
	else if (kind == U64)
		put(type, &wide, sizeof(wide));
	else if (kind == U32)
		put(type, &word, sizeof(word));
	else
		put(type, &byte, kind == U8);
}

static void end_nest(struct nlattr *nest)
{
	nest->nla_len = request.bytes + request.header.nlmsg_len - (char *)nest;
}

/* Slots come last, so that the nest of them all is still open. */
static void put_slot(char *text)
{
	static struct nlattr *all;
	struct nlattr *one;

	if (!all)
		all = put(DPUSCOPE_A_SLOTS | NLA_F_NESTED, "", 0);
	one = put(DPUSCOPE_A_SLOT | NLA_F_NESTED, "", 0);
	put_value(DPUSCOPE_SLOT_A_NAME, TEXT, strsep(&text, ","));
	if (text)
		put_value(DPUSCOPE_SLOT_A_PERF_TYPE, U32, strsep(&text, ","));
	if (text)
		put_value(DPUSCOPE_SLOT_A_PERF_CONFIG, U64, text);
	end_nest(one);
	end_nest(all);
}

static void put_word(char *value)
{
	const char *key = strsep(&value, "=");
	int type;

	if (value && !strcmp(key, "slot")) {
		put_slot(value);
		return;
	}
	if (value && !strcmp(key, "repeat")) {
		repeat = atoi(value);
		return;
	}
	for (type = 0; value && type <= DPUSCOPE_A_MAX; type++) {
		if (attributes[type].key && !strcmp(attributes[type].key, key)) {
			put_value(type, attributes[type].kind, value);
			return;
		}
	}
	errx(2, "cannot send %s", key);
}

static void print_slots(const struct nlattr *all)
{
	const struct nlattr *one;

	for_each_attribute(one, all + 1, (char *)all + all->nla_len)
		printf("slot=%s ", one->nla_len > NLA_HDRLEN ? (char *)(one + 2) : "");
}

static void print(const struct nlattr *attr)
{
	int type = attr->nla_type & NLA_TYPE_MASK;
	unsigned long long wide;

	if (type == DPUSCOPE_A_SLOTS)
		print_slots(attr);
	if (type > DPUSCOPE_A_MAX || !attributes[type].key)
		return;
	if (attributes[type].kind == TEXT) {
		printf("%s=%s ", attributes[type].key, (char *)(attr + 1));
		return;
	}
	if (attributes[type].kind == U64)
		memcpy(&wide, attr + 1, sizeof(wide));
	else if (attributes[type].kind == U32)
		wide = *(uint32_t *)(attr + 1);
	else
		wide = attributes[type].kind == FLAG ? 1 : *(uint8_t *)(attr + 1);
	printf("%s=%llu ", attributes[type].key, wide);
}

static void take_reply(const struct nlmsghdr *header)
{
	const char *start = (const char *)header;
	const struct nlattr *attr;

	for_each_attribute(attr, start + NLMSG_LENGTH(GENL_HDRLEN), start + header->nlmsg_len) {
		if (header->nlmsg_type != GENL_ID_CTRL)
			print(attr);
		else if (attr->nla_type == CTRL_ATTR_FAMILY_ID)
			family = *(uint16_t *)(attr + 1);
	}
	if (header->nlmsg_type != GENL_ID_CTRL)
		putchar('\n');
}

static void take_verdict(const struct nlmsghdr *header)
{
	const struct nlmsgerr *verdict = NLMSG_DATA(header);
	const struct nlattr *first = (const void *)(verdict + 1);
	bool explained = header->nlmsg_type == NLMSG_ERROR && header->nlmsg_flags & NLM_F_ACK_TLVS;

	if (verdict->error)
		errx(1, "%s: %s", strerror(-verdict->error), explained ? (char *)(first + 1) : "");
}

static void call(int fd)
{
	struct nlmsghdr *header;
	ssize_t len;

	if (send(fd, &request, request.header.nlmsg_len, 0) < 0)
		err(1, "send");
	while ((len = recv(fd, &answer, sizeof(answer), 0)) > 0) {
		for (header = &answer.header; NLMSG_OK(header, len);
		     header = NLMSG_NEXT(header, len)) {
			if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE) {
				take_verdict(header);
				return;
			}
			take_reply(header);
		}
	}
	err(1, "recv");
}

int main(int argc, char **argv)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC), on = 1, i;
	const struct command *command = commands;

	while (argc > 1 && command->name && strcmp(command->name, argv[1]))
		command++;
	if (argc < 2 || !command->name)
		errx(2, "no such command");
	if (fd < 0 || setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		err(1, "socket");

	begin(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	put_value(CTRL_ATTR_FAMILY_NAME, TEXT, DPUSCOPE_GENL_NAME);
	call(fd);

	begin(family, command->cmd, command->flags);
	for (i = 2; i < argc; i++)
		put_word(argv[i]);
	while (repeat-- > 0)
		call(fd);
	if (command->cmd == DPUSCOPE_CMD_OBSERVE)
		pause();
	return 0;
}
