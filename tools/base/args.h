/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a command line and prints its help, both from one table of options. */
#ifndef DPUSCOPE_BASE_ARGS_H
#define DPUSCOPE_BASE_ARGS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>

#define ARGS_MAX_OPTIONS	128

enum {
	/* A word that is not an option. */
	ARG_WORD = 1,
	ARG_HELP = 'h',
	/* A key below this one is a letter, which is also the option's short form. */
	ARG_JSON = 256,
	/* The first key for a command's own options that have no letter. */
	ARG_OWN,
};

/*
 * One row of a table of options, which ends with an empty row. Every table also has --help.
 * @value names the option's argument, or is NULL. If it is in brackets, the argument is
 * optional and must follow an equals sign. A row with only @help is a heading.
 */
struct command_option {
	const char *name;
	int key;
	const char *value;
	const char *help;
};

#define COMMAND_OPTION_JSON	{ "json", ARG_JSON, NULL, "print JSON" }

/**
 * struct args - a command line that is being read
 * @value: the argument of the option that args_next() returned, or the word
 * @name: that option, as "--name", for error texts
 * @rest: the words after "--", up to a NULL. It is set when args_next() has returned 0
 * @unknown: the word for which args_next() failed, if the table has no such option
 * @meant: the name of the only option that @unknown abbreviates, or NULL
 * @keep_rest: the caller may set this, so that args_next() does not return the words of @rest
 * @argv: the whole line, from the program's name on
 */
struct args {
	const char *value;
	char name[48];
	char **rest;
	const char *unknown;
	const char *meant;
	bool keep_rest;
	char **argv;

	/* private: */
	char **words;
	int nr_words;
	struct option longs[ARGS_MAX_OPTIONS + 2];
	char shorts[2 * ARGS_MAX_OPTIONS + 5];
};

/*
 * Starts to read at argv[@first]. Errors call the command by the word before that one.
 * Only one line can be read at a time.
 */
void args_init(struct args *args, const struct command_option *options, int argc, char **argv,
	       int first);

/* Returns an option's key, ARG_WORD, 0 at the end, or -EUSAGE. Names cannot be shortened. */
int args_next(struct args *args);

/* Returns -EUSAGE for the word in args->value. */
int args_unexpected(const struct args *args);

struct args_list {
	char text[256];
};

/* Joins @names as in "a, b or c". */
struct args_list args_list(const char *const *names, size_t nr);

/* Returns the index of args->value in @names, or -EUSAGE. */
int args_choice(const struct args *args, const char *const *names, size_t nr);

/* Prints a line for each row of @options, and one for --help. */
void args_print_options(const struct command_option *options, FILE *out);

#endif
