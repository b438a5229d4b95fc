// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "agent.h"
#include "base/error.h"
#include "report.h"
#include "uapi/dpuscope_wire.h"

static int run(const struct options *options)
{
	switch (options->command) {
	case COMMAND_HELP:
		options_help(stdout);
		return 0;
	case COMMAND_VERSION:
		printf("dpuscope-agent %s (protocol %d to %d)\n", DPUSCOPE_VERSION,
		       DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
		return 0;
	default:
		return agent_run(options);
	}
}

int main(int argc, char **argv)
{
	struct options options;
	int ret;

	/* A write that fails is reported, and its temporary file removed. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	ret = options_parse(&options, argc, argv) ?: run(&options);
	if (!ret && (fflush(stdout) || ferror(stdout)))
		ret = error_errno(errno, "cannot write standard output");
	if (options.command == COMMAND_SEND)
		report_scrub_error();
	return error_exit_status(ret);
}
