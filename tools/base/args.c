// SPDX-License-Identifier: GPL-2.0
/* Reads options with getopt_long(), and prints their help. */
#include <string.h>

#include "base/args.h"
#include "base/error.h"

#define HELP_COLUMN	29

static const struct command_option help_option = { "help", ARG_HELP, NULL, "show this help" };

static void print_option(const struct command_option *option, FILE *out)
{
	int len;

	if (!option->name) {
		fprintf(out, "\n%s:\n", option->help);
		return;
	}
	if (option->key < ARG_JSON)
		len = fprintf(out, "  -%c, ", option->key);
	else
		len = fprintf(out, "      ");
	len += fprintf(out, "--%s %s", option->name, option->value ?: "");
	if (len >= HELP_COLUMN) {
		fputc('\n', out);
		len = 0;
	}
	fprintf(out, "%*s%s\n", HELP_COLUMN - len, "", option->help);
}

void args_print_options(const struct command_option *options, FILE *out)
{
	for (; options->help; options++)
		print_option(options, out);
	print_option(&help_option, out);
}

static void add_option(struct args *args, size_t i, const struct command_option *option)
{
	char *end = strchr(args->shorts, '\0');

	args->longs[i] = (struct option){ option->name, no_argument, NULL, option->key };
	if (option->value)
		args->longs[i].has_arg = *option->value == '[' ? optional_argument :
								required_argument;
	if (option->key < ARG_JSON) {
		end[0] = option->key;
		end[1] = option->value ? ':' : '\0';
	}
}

void args_init(struct args *args, const struct command_option *options, int argc, char **argv,
	       int first)
{
	size_t nr = 0;

	/* With "-", getopt returns words in order. With ":", it reports a missing argument. */
	*args = (struct args){ .argv = argv, .shorts = "-:" };
	args->words = argv + first - 1;
	args->nr_words = argc - first + 1;
	for (; options->help && nr < ARGS_MAX_OPTIONS; options++)
		if (options->name)
			add_option(args, nr++, options);
	add_option(args, nr, &help_option);
	optind = 0;
}

/* getopt accepts abbreviations. We refuse them, since a new option could make one ambiguous. */
static bool names_in_full(const struct args *args, const char *word)
{
	size_t len = strcspn(word + 2, "=");

	for (const struct option *option = args->longs; option->name; option++)
		if (strlen(option->name) == len && !strncmp(option->name, word + 2, len))
			return true;
	return false;
}

static int next_after_options(struct args *args)
{
	if (args->keep_rest || !*args->rest)
		return 0;
	args->value = *args->rest++;
	return ARG_WORD;
}

int args_next(struct args *args)
{
	const char *word;
	bool is_long;
	int matched = -1, key;

	if (args->rest)
		return next_after_options(args);
	word = args->words[optind ?: 1];
	key = getopt_long(args->nr_words, args->words, args->shorts, args->longs, &matched);
	if (key < 0) {
		args->rest = args->words + optind;
		return next_after_options(args);
	}
	is_long = !strncmp(word, "--", 2);
	if (is_long ? !names_in_full(args, word) : key == '?') {
		args->unknown = word;
		args->meant = matched < 0 ? NULL : args->longs[matched].name;
		return error_usage("%s has no option '%s'", args->words[0], word);
	}
	if (key == ':' || key == '?')
		return error_usage("%s %s", word, key == ':' ? "needs a value" : "takes no value");
	args->value = optarg;
	for (const struct option *option = args->longs; option->name; option++)
		if (option->val == key)
			snprintf(args->name, sizeof(args->name), "--%s", option->name);
	return key;
}

int args_unexpected(const struct args *args)
{
	return error_usage("%s does not expect '%s'", args->words[0], args->value);
}

struct args_list args_list(const char *const *names, size_t nr)
{
	struct args_list all = {};

	for (size_t i = 0, len = 0; i < nr && len < sizeof(all.text); i++)
		len += snprintf(all.text + len, sizeof(all.text) - len, "%s%s",
				!i ? "" : i + 1 < nr ? ", " : " or ", names[i]);
	return all;
}

int args_choice(const struct args *args, const char *const *names, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		if (!strcmp(args->value, names[i]))
			return i;
	return error_usage("%s: '%s' is not %s", args->name, args->value,
			   args_list(names, nr).text);
}
