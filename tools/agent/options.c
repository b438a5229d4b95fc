// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <netdb.h>
#include <string.h>

#include "base/error.h"
#include "options.h"

#define SEE_HELP	"; see dpuscope-agent --help"

enum {
	OPT_ADDR = 256,
	OPT_INPUT,
	OPT_OUTPUT,
	OPT_ANNOUNCE,
	OPT_JSON,
	OPT_RELAXED_ORDERING,
	OPT_NO_INLINE,
};

static const struct option long_options[] = {
	{ "device",		required_argument,	NULL, 'p' },
	{ "file",		required_argument,	NULL, 'f' },
	{ "addr",		required_argument,	NULL, OPT_ADDR },
	{ "input",		required_argument,	NULL, OPT_INPUT },
	{ "output",		required_argument,	NULL, OPT_OUTPUT },
	{ "announce",		no_argument,		NULL, OPT_ANNOUNCE },
	{ "json",		no_argument,		NULL, OPT_JSON },
	{ "relaxed-ordering",	no_argument,		NULL, OPT_RELAXED_ORDERING },
	{ "no-inline",		no_argument,		NULL, OPT_NO_INLINE },
	{ "help",		no_argument,		NULL, 'h' },
	{ "version",		no_argument,		NULL, 'V' },
	{}
};

static const char help[] =
"Usage: dpuscope-agent serve [OPTION]... DESCRIPTOR|-\n"
"       dpuscope-agent send [OPTION]... -f FILE\n"
"\n"
"The DPU's end of dpuscope's rdma engine.\n"
"\n"
"serve obeys the host's jobs until the host lets go.\n"
"  --input FILE        what to-host jobs send (default: generated data)\n"
"  --output FILE       where a to-dpu job's data goes, once it is checked\n"
"  --announce          print a line when ready, and end when standard input does\n"
"\n"
"send moves one file to \"dpuscope recv\", and prints its length, time and rate.\n"
"It reads descriptor.bin and buffer.json from the current directory.\n"
"  -f, --file FILE     the file\n"
"  --json              print the figures as JSON\n"
"\n"
"For both:\n"
"  -p, --device DEV    use only this PCI function and its subfunctions; DEV is a\n"
"                      PCI address, a netdev or an RDMA device\n"
"  --addr IP           the agent's own address (default: the route's)\n"
"  --relaxed-ordering  register the data with PCIe relaxed ordering\n"
"  --no-inline         never copy small data into the work request\n"
"  -h, --help          print this\n"
"  -V, --version       print the release and the protocol versions\n";

void options_help(FILE *out)
{
	fputs(help, out);
}

static int parse_source(struct sockaddr_storage *source, const char *text)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;

	if (getaddrinfo(text, NULL, &hints, &found))
		return error_usage("--addr \"%s\" is not an IPv4 or IPv6 address", text);
	memcpy(source, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

static int take_option(struct options *options, int option, const char *word)
{
	switch (option) {
	case 'p':
		options->device = optarg;
		return 0;
	case 'f':
	case OPT_INPUT:
		options->input = optarg;
		return 0;
	case OPT_OUTPUT:
		options->output = optarg;
		return 0;
	case OPT_ADDR:
		return parse_source(&options->source, optarg);
	case OPT_ANNOUNCE:
		options->announce = true;
		return 0;
	case OPT_JSON:
		options->json = true;
		return 0;
	case OPT_RELAXED_ORDERING:
		options->relaxed_ordering = true;
		return 0;
	case OPT_NO_INLINE:
		options->no_inline = true;
		return 0;
	case ':':
		return error_usage("%s needs a value" SEE_HELP, word);
	default:
		if (optopt > 0 && optopt < OPT_ADDR)
			return error_usage("unknown option -%c" SEE_HELP, optopt);
		return error_usage("unknown option %s" SEE_HELP, word);
	}
}

static int finish_serve(struct options *options, int nr, char **words)
{
	if (options->json)
		return error_usage("--json is for send; serve prints no results");
	if (nr != 1)
		return error_usage("serve needs one descriptor: a file, or - for standard input");
	options->descriptor = words[0];
	return 0;
}

static int finish_send(struct options *options, int nr, char **words)
{
	if (options->output || options->announce)
		return error_usage("%s is for serve", options->output ? "--output" : "--announce");
	if (nr)
		return error_usage("unexpected argument \"%s\"; give the file with -f", words[0]);
	if (!options->input)
		return error_usage("send needs a file, given with -f");
	options->descriptor = "descriptor.bin";
	return 0;
}

/* Each prefix that getopt takes would become an interface. Call it after a long option. */
static int refuse_prefix(const struct option *matched, char **argv)
{
	const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];

	if (strcspn(word + 2, "=") == strlen(matched->name))
		return 0;
	return error_usage("unknown option %s; is it --%s?", word, matched->name);
}

int options_parse(struct options *options, int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "-";
	int option, matched = -1, ret;

	*options = (struct options){};
	if (!strcmp(command, "help"))
		return 0;
	if (!strcmp(command, "serve"))
		options->command = COMMAND_SERVE;
	else if (!strcmp(command, "send"))
		options->command = COMMAND_SEND;
	else if (*command != '-')
		return error_usage("unknown command \"%s\"" SEE_HELP, command);

	optind = 0;
	while ((option = getopt_long(argc, argv, ":p:f:hV", long_options, &matched)) != -1) {
		ret = matched < 0 ? 0 : refuse_prefix(&long_options[matched], argv);
		if (ret)
			return ret;
		matched = -1;
		if (option == 'h' || option == 'V') {
			options->command = option == 'h' ? COMMAND_HELP : COMMAND_VERSION;
			return 0;
		}
		ret = take_option(options, option, argv[optind - 1]);
		if (ret)
			return ret;
	}
	/* The command is the first of the words that getopt has moved to the end. */
	if (options->command == COMMAND_SERVE)
		return finish_serve(options, argc - optind - 1, argv + optind + 1);
	if (options->command == COMMAND_SEND)
		return finish_send(options, argc - optind - 1, argv + optind + 1);
	return error_usage("give a command first, serve or send" SEE_HELP);
}
