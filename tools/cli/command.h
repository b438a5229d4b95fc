/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A subcommand is one file that defines command_NAME, which is declared here and
 * listed in main.c. Its option table drives both the parser and the help.
 */
#ifndef DPUSCOPE_CLI_COMMAND_H
#define DPUSCOPE_CLI_COMMAND_H

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>

#define COMMAND_MAX_OPTIONS	64

enum {
	/* A word that is no option. */
	ARG_WORD = 1,
	ARG_HELP = 'h',
	/* Keys below this are letters, and short options too. */
	ARG_JSON = 256,
	/* The first key for a command's own options that have no letter. */
	ARG_OWN,
};

/*
 * @value names the option's argument, or is NULL. In brackets it is optional,
 * and must follow an equals sign. A row with only @help is a heading.
 */
struct command_option {
	const char *name;
	int key;
	const char *value;
	const char *help;
};

#define COMMAND_OPTION_JSON	{ "json", ARG_JSON, NULL, "print JSON" }

/**
 * struct args - a command line, being read
 * @value: the argument of the option that args_next() returned, or the word
 * @name: that option, as "--name", for error texts
 * @rest: once args_next() has returned 0: what follows "--", up to a NULL
 * @argv: the whole of it, from the program's name on
 */
struct args {
	const char *value;
	char name[32];
	char **rest;
	char **argv;

	/* private: */
	const struct command *command;
	int argc;
	struct option longs[COMMAND_MAX_OPTIONS + 2];
	char shorts[2 * COMMAND_MAX_OPTIONS + 4];
};

/**
 * struct command - a subcommand
 * @name: as it is typed
 * @summary: for the list of commands
 * @usage: what follows the name
 * @options: ends with an empty row. --help is implied
 * @details: optional: lines that end the help
 * @takes_command: what follows "--" is left in args->rest, and is not words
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

void command_print_help(const struct command *command, FILE *out);

/* argv[1] is the command's name. Only one line can be read at a time. */
void args_init(struct args *args, const struct command *command, int argc, char **argv);

/* Returns an option's key, ARG_WORD, 0 at the end, or -EUSAGE. Names cannot be shortened. */
int args_next(struct args *args);

/* Returns -EUSAGE for the word in args->value. */
int args_unexpected(const struct args *args);

/* Returns the index of args->value in @names, where NULL is a gap, or -EUSAGE. */
int args_choice(const struct args *args, const char *const *names, size_t nr);

#endif
