// SPDX-License-Identifier: GPL-2.0
#include <time.h>

#include "client.h"

static const char usage[] =
	"usage: card-client describe host|dpu       what a function says of itself\n"
	"       card-client edit COMMAND EDIT...    export and import, with a command changed\n"
	"       card-client case NAME [ARG]...      a case of cases.c, on both functions\n"
	"       card-client rdma WORD...            the request of rdma.c that the words describe\n"
	"       card-client serve SIZE CMD...       export, and run CMD with the descriptor\n"
	"       card-client exchange DESCRIPTOR     check the host's bytes and replace them\n"
	"       card-client flood DESCRIPTOR        write until a copy fails\n"
	"       card-client time SIZE COUNT DEPTH poll|sleep DESCRIPTOR\n";

void must(bool ok, const char *what)
{
	if (ok)
		return;
	printf("%s: %s\n", what, strerrorname_np(errno));
	exit(1);
}

void must_succeed(int err, const char *what)
{
	errno = err;
	must(!err, what);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void run_describe(char **args)
{
	struct device device;

	device_open(&device, strcmp(args[0], "host") ? DPU_ADDRESS : HOST_ADDRESS);
	device_describe(&device);
}

static void run_edit(char **args)
{
	edit_command(args[0], args + 1);
	run_case((char *[]){ "write", NULL });
}

static const struct {
	const char *name;
	int nr_args;
	void (*run)(char **args);
} modes[] = {
	{ "describe", 1, run_describe },
	{ "edit", 1, run_edit },
	{ "case", 1, run_case },
	{ "rdma", 1, run_rdma },
	{ "serve", 2, run_serve },
	{ "exchange", 1, run_exchange },
	{ "flood", 1, run_flood },
	{ "time", 5, run_time },
};

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		if (argc >= 2 + modes[i].nr_args && !strcmp(argv[1], modes[i].name)) {
			modes[i].run(argv + 2);
			return 0;
		}
	}
	fputs(usage, stderr);
	return 2;
}
