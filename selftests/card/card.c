// SPDX-License-Identifier: GPL-2.0
/* What belongs to the whole process: the card's files, its options and its faults. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "card.h"

#define OPTIONS_LEN	4096

struct card_shared *shared;

static struct options options[NR_FUNCTIONS];
static struct timing timings[NR_FUNCTIONS];

static const char *const reasons[] = {
	[REASON_UNSUPPORTED] = "this card does not support it",
	[REASON_LENGTH] = "a length is wrong",
	[REASON_RESERVED] = "a reserved bit is set",
	[REASON_FIELD] = "a field has a wrong value",
	[REASON_STATE] = "the QP is in the wrong state",
	[REASON_PD] = "the protection domain is wrong",
	[REASON_UMEM] = "there is no such umem",
	[REASON_KEY] = "there is no such key",
	[REASON_ACCESS] = "the memory does not allow that access",
	[REASON_RANGE] = "the range is outside the memory",
	[REASON_NOT_EXPORTABLE] = "this kind of key cannot be exported",
	[REASON_VHCA] = "this card has no such vhca",
	[REASON_ACCESS_KEY] = "the access key is wrong",
	[REASON_WITHDRAWN] = "the exported key is gone",
	[REASON_OVERRUN] = "a queue was overrun",
	[REASON_QUEUE] = "there is no such queue",
	[REASON_RESOURCES] = "the card is out of resources",
	[REASON_INJECTED] = "the options ask for this fault",
};

const char *card_dir(void)
{
	return getenv("CARD_DIR") ?: "/run/card";
}

int card_open_file(const char *name, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", card_dir(), name);
	return openat(AT_FDCWD, path, flags | O_CLOEXEC);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static int load_options(void)
{
	int fd = card_open_file("options", O_RDONLY);
	char text[OPTIONS_LEN] = "";
	ssize_t length;

	if (fd < 0)
		return -errno;
	length = read(fd, text, sizeof(text) - 1);
	real_close(fd);
	if (length < 0)
		return -EIO;
	text[strcspn(text, "\n")] = '\0';
	options_init(options);
	if (!options_parse(options, text) || !options_parse(options, getenv("CARD_OPTS") ?: ""))
		return -EINVAL;
	for (int i = 0; i < NR_FUNCTIONS; i++)
		timings[i] = timing_for(options[i].latency_ns, options[i].rate, options[i].ops);
	return 0;
}

static int map_shared(void)
{
	int fd = card_open_file("shared", O_RDWR);
	void *memory;

	if (fd < 0)
		return -errno;
	memory = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	real_close(fd);
	if (memory == MAP_FAILED)
		return -ENOMEM;
	shared = memory;
	return 0;
}

/* A program that explains a failed registration reads the limit, so make it true. */
static void lower_memlock(uint64_t bytes)
{
	struct rlimit limit;

	if (bytes >= MEMLOCK_OF_PROCESS || getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	limit.rlim_max = MIN(bytes, limit.rlim_max);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

struct context *context_open(enum function function)
{
	struct context *context;

	errno = shared ? 0 : -(load_options() ?: map_shared());
	if (errno)
		return NULL;
	context = calloc(1, sizeof(*context));
	if (!context)
		return NULL;
	context->function = function;
	context->options = &options[function];
	context->timing = &timings[function];
	context->pid = getpid();
	lower_memlock(context->options->memlock);
	return context;
}

void context_close(struct context *context)
{
	while (!LIST_EMPTY(&context->objects))
		if (object_destroy(LIST_FIRST(&context->objects)))
			abort();
	free(context);
}

enum reason refuse(const struct context *context, const char *what, enum reason reason)
{
	if (reason && context->options->log)
		fprintf(stderr, "card: %s: refused %s: %s\n", function_names[context->function],
			what, reasons[reason]);
	return reason;
}

static bool is_target(const struct context *context, uint64_t *count)
{
	return ++*count == context->options->nth || !context->options->nth;
}

bool command_fails(const struct context *context, enum command command)
{
	static uint64_t counts[NR_FUNCTIONS];

	return command != CMD_NONE && context->options->fail == command &&
	       is_target(context, &counts[context->function]);
}

int command_errno(const struct context *context, enum command command)
{
	if (!command_fails(context, command))
		return 0;
	refuse(context, "a verb", REASON_INJECTED);
	switch (context->options->status) {
	case STATUS_BAD_OP:
	case STATUS_BAD_PARAM:
	case STATUS_BAD_RESOURCE:
	case STATUS_BAD_QP_STATE:
		return -EINVAL;
	case STATUS_BUSY:
		return -EBUSY;
	case STATUS_LIMIT:
		return -ENOMEM;
	default:
		return -EIO;
	}
}

enum fault fault_of_copy(const struct context *context, uint64_t length)
{
	static uint64_t counts[NR_FUNCTIONS];

	if (length < context->options->min || !is_target(context, &counts[context->function]))
		return FAULT_NONE;
	return context->options->fault;
}
