// SPDX-License-Identifier: GPL-2.0
/* Finds the subcommand and runs it, or prints the help. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/standard.h"
#include "cli/command.h"
#include "uapi/dpuscope.h"

static const struct command *const commands[] = {
	&command_list,
	&command_bind,
	&command_unbind,
	&command_survey,
	&command_bench,
	&command_recv,
	&command_record,
	&command_report,
	&command_model,
	&command_compare,
	&command_doctor,
	&command_profile,
	&command_top,
	&command_stat,
	&command_softroce,
};

static void print_help(FILE *out)
{
	fputs("usage: dpuscope COMMAND [OPTION]...\n\n"
	      "Measure and explain DMA between a host and a DPU.\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\nDEV is a PCI address, a netdev, an RDMA device or a dpuscope index.\n"
	      "'dpuscope help COMMAND' lists its options; 'dpuscope --version' the release.\n",
	      out);
}

static void print_command_help(const struct command *command)
{
	printf("usage: dpuscope %s %s\n\n", command->name, command->usage);
	printf("dpuscope %s: %s\n", command->name, command->summary);
	if (command->options->name)
		putchar('\n');
	args_print_options(command->options, stdout);
	if (command->details)
		printf("\n%s", command->details);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	return NULL;
}

static int unknown_command(const char *name)
{
	return error_usage("there is no command '%s'; 'dpuscope help' lists them", name);
}

static int help(const char *topic)
{
	const struct command *command = topic ? find_command(topic) : NULL;

	if (topic && !command)
		return unknown_command(topic);
	if (command)
		print_command_help(command);
	else
		print_help(stdout);
	return 0;
}

/* A first pass finds --help, so that it needs no valid values and no command handles it. */
static int run(const struct command *command, int argc, char **argv)
{
	struct args args;
	int result;

	args_init(&args, command->options, argc, argv, 2);
	while ((result = args_next(&args)) > 0)
		if (result == ARG_HELP)
			return help(command->name);
	if (!result) {
		args_init(&args, command->options, argc, argv, 2);
		args.keep_rest = command->takes_command;
		result = command->run(&args);
	}
	if (result == -EUSAGE)
		error_usage("%s\nTry 'dpuscope help %s'.", error_text(), command->name);
	return result;
}

static int dispatch(int argc, char **argv)
{
	const struct command *command;

	if (argc < 2) {
		print_help(stderr);
		return -EUSAGE;
	}
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		return help(argv[2]);
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("dpuscope " DPUSCOPE_VERSION);
		return 0;
	}
	command = find_command(argv[1]);
	return command ? run(command, argc, argv) : unknown_command(argv[1]);
}

/* If a standard stream were closed, the next file opened would take its place and its text. */
static int occupy_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return error_errno(errno, "cannot open /dev/null");
	return 0;
}

int main(int argc, char **argv)
{
	int result;

	standard_streams_guard();
	result = occupy_standard_streams() ?: dispatch(argc, argv);
	if (!result && (fflush(stdout) || ferror(stdout)))
		result = error_errno(errno ?: EIO, "cannot write to standard output");
	return result > 0 ? result : error_exit_status(result);
}
