// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: chardev-client /dev/dpuscopeN STEP...
 * Uses the char device as a program of someone else's would. Each step prints a
 * line: its name, then "ok" or the errno's name and the module's words.
 */
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "errno-name.h"
#include "uapi/dpuscope_ioctl.h"

static struct dpuscope_buffer_params buffer;
static unsigned char *data;
static int fd;

static int map(size_t len, int flags)
{
	void *mapped = mmap(NULL, len, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (mapped == MAP_FAILED)
		return -1;
	data = mapped;
	return 0;
}

/* One byte of each page, and the last. */
static int visit(int expected, int next)
{
	size_t at = 0, last = buffer.size_bytes - 1;

	for (;; at = at + 4096 < last ? at + 4096 : last) {
		if (data[at] != expected) {
			errno = EILSEQ;
			return -1;
		}
		data[at] = next;
		if (at == last)
			return 0;
	}
}

/* As a program built against a shorter or a longer structure would. */
static int alloc_resized(size_t size, char tail)
{
	unsigned int cmd = (DPUSCOPE_IOC_BUFFER_ALLOC & ~IOCSIZE_MASK) | size << IOCSIZE_SHIFT;
	struct {
		struct dpuscope_buffer_params known;
		char unknown[8];
	} arg = { { .size_bytes = 4096 }, { tail } };

	return ioctl(fd, cmd, &arg);
}

/* Passes the parameters in @list, as in "size_bytes:64,depth:4", and prints the answer. */
static int call_with_attrs(unsigned long request, const char *list, __u32 room)
{
	struct dpuscope_job_attr attrs[64] = {}, *attr = attrs;
	struct dpuscope_job_attrs arg = { .data = (unsigned long)attrs, .room = room };
	int len;

	for (; sscanf(list, " %31[^:]:%llu%n", attr->name, &attr->number, &len) == 2; attr++)
		list += len + (list[len] == ',');
	arg.nr = attr - attrs;
	if (ioctl(fd, request, &arg))
		return -1;
	printf("nr=%u\n", arg.nr);
	for (attr = attrs; attr->name[0]; attr++) {
		if (!strcmp(attr->name, "flow_check"))
			printf("%s[%u]=%s\n", attr->name, attr->index, attr->text);
		else
			printf("%s[%u]=%llu\n", attr->name, attr->index, attr->number);
	}
	return 0;
}

static int step(const char *name)
{
	struct dpuscope_buffer_freed freed;
	struct dpuscope_run run = { .count = 1 };

	if (!strncmp(name, "alloc=", 6)) {
		memset(&buffer, 0, sizeof(buffer));
		buffer.size_bytes = strtoull(name + 6, NULL, 0);
		return ioctl(fd, DPUSCOPE_IOC_BUFFER_ALLOC, &buffer);
	}
	if (!strcmp(name, "alloc-older"))
		return alloc_resized(offsetof(struct dpuscope_buffer_params, flags), 0);
	if (!strcmp(name, "alloc-newer"))
		return alloc_resized(sizeof(buffer) + 8, 0);
	if (!strcmp(name, "alloc-unknown"))
		return alloc_resized(sizeof(buffer) + 8, 1);
	if (!strcmp(name, "alloc-null"))
		return ioctl(fd, DPUSCOPE_IOC_BUFFER_ALLOC, NULL);
	if (!strcmp(name, "free"))
		return ioctl(fd, DPUSCOPE_IOC_BUFFER_FREE, &freed);
	if (!strcmp(name, "run"))
		return ioctl(fd, DPUSCOPE_IOC_JOB_RUN, &run);
	if (!strncmp(name, "start-attrs=", 12))
		return call_with_attrs(DPUSCOPE_IOC_JOB_START_ATTRS, name + 12, 63);
	if (!strncmp(name, "run-attrs=", 10))
		return call_with_attrs(DPUSCOPE_IOC_JOB_RUN_ATTRS, name + 10, 63);
	if (!strncmp(name, "run-short=", 10))
		return call_with_attrs(DPUSCOPE_IOC_JOB_RUN_ATTRS, name + 10, 2);
	if (!strncmp(name, "latency-attrs=", 14))
		return call_with_attrs(DPUSCOPE_IOC_JOB_LATENCY_ATTRS, name + 14, 63);
	if (!strcmp(name, "unknown"))
		return ioctl(fd, _IO(DPUSCOPE_IOC_MAGIC, 200));
	if (!strcmp(name, "map"))
		return map(buffer.size_bytes, MAP_SHARED);
	if (!strcmp(name, "map-private"))
		return map(buffer.size_bytes, MAP_PRIVATE);
	if (!strcmp(name, "map-beyond"))
		return map(buffer.size_bytes + getpagesize(), MAP_SHARED);
	if (!strcmp(name, "zero-then-mark"))
		return visit(0, 1);
	if (!strcmp(name, "still-marked"))
		return visit(1, 1);
	if (!strncmp(name, "sh=", 3)) {
		errno = ECHILD;
		return system(name + 3) ? -1 : 0;
	}
	errno = ENOEXEC;
	return -1;
}

int main(int argc, char **argv)
{
	struct dpuscope_error_text why;
	const char *code;
	int i;

	fd = argc > 1 ? open(argv[1], O_RDWR | O_CLOEXEC) : -1;
	if (fd < 0) {
		perror("open");
		return 1;
	}
	setlinebuf(stdout);
	for (i = 2; i < argc; i++) {
		code = step(argv[i]) ? strerrorname_np(errno) : NULL;
		if (ioctl(fd, DPUSCOPE_IOC_ERROR, &why))
			return 1;
		printf("%.*s %s %s\n", (int)strcspn(argv[i], "="), argv[i], code ?: "ok",
		       code ? why.text : "");
	}
	return 0;
}
