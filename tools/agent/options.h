/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef AGENT_OPTIONS_H
#define AGENT_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>

enum command {
	COMMAND_HELP,
	COMMAND_VERSION,
	COMMAND_SERVE,
	COMMAND_SEND,
	COMMAND_PROBE,
	COMMAND_DESCRIBE,
	COMMAND_SAMPLE,
};

/* The strings are argv's, or NULL. An address has no family unless its option was given. */
struct options {
	enum command command;
	const char *device;
	struct sockaddr_storage source;
	struct sockaddr_storage host;
	const char *host_port;
	bool probe;
	uint64_t period_ns;
	const char *input;
	const char *output;
	const char *descriptor;
	bool announce;
	bool json;
	bool relaxed_ordering;
	bool no_inline;
};

/* Returns 0 or -EUSAGE. The command is set as soon as it is known. */
int options_parse(struct options *options, int argc, char **argv);

void options_help(FILE *out);

#endif
