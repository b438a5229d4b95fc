/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A subcommand is one file that defines command_NAME, which is declared here and
 * listed in main.c. Its option table drives both the parser and the help.
 */
#ifndef DPUSCOPE_CLI_COMMAND_H
#define DPUSCOPE_CLI_COMMAND_H

#include "base/args.h"

/**
 * struct command - a subcommand
 * @name: as it is typed
 * @summary: its line in the list of commands
 * @usage: what follows the name
 * @options: ends with an empty row. --help is implied
 * @details: optional: lines that end the help
 * @takes_command: what follows "--" is left in args->rest, for the command to run
 * @run: returns 0, an error (see base/error.h), or a child's exit status to pass on
 */
struct command {
	const char *name;
	const char *summary;
	const char *usage;
	const struct command_option *options;
	const char *details;
	bool takes_command;
	int (*run)(struct args *args);
};

extern const struct command command_list;
extern const struct command command_bind;
extern const struct command command_unbind;
extern const struct command command_survey;
extern const struct command command_bench;
extern const struct command command_recv;
extern const struct command command_record;
extern const struct command command_report;
extern const struct command command_model;
extern const struct command command_compare;
extern const struct command command_doctor;
extern const struct command command_profile;
extern const struct command command_top;
extern const struct command command_stat;
extern const struct command command_softroce;

#endif
