// SPDX-License-Identifier: GPL-2.0
#include <netdb.h>
#include <string.h>

#include "base/args.h"
#include "base/error.h"
#include "base/sampling.h"
#include "base/units.h"
#include "options.h"
#include "uapi/dpuscope_netlink.h"

#define SEE_HELP	"; see dpuscope-agent --help"

enum {
	OPT_ADDR = ARG_OWN, OPT_INPUT, OPT_OUTPUT, OPT_ANNOUNCE, OPT_RELAXED, OPT_NO_INLINE,
	OPT_HOST, OPT_HOST_PORT, OPT_PROBE, OPT_PERIOD,
};

static const struct command_option table[] = {
	{ .help = "serve obeys the host's jobs until the host lets go" },
	{ "input", OPT_INPUT, "FILE", "what to-host jobs send (default: generated data)" },
	{ "output", OPT_OUTPUT, "FILE", "where a to-dpu job's data goes, once checked" },
	{ "announce", OPT_ANNOUNCE, NULL, "print a line when ready, and end when stdin does" },
	{ .help = "send moves one file to \"dpuscope recv\", and prints how fast it went.\n"
		  "It reads descriptor.bin and buffer.json from the current directory" },
	{ "file", 'f', "FILE", "the file" },
	{ "json", ARG_JSON, NULL, "print the figures as JSON" },
	{ .help = "describe tells \"dpuscope doctor\" how this DPU would reach the host" },
	{ "host", OPT_HOST, "IP", "the host's address, whose route is looked up" },
	{ "host-port", OPT_HOST_PORT, "NAME", "the host's port of the card's switch, such as pf0" },
	{ "probe", OPT_PROBE, NULL, "add what probe prints" },
	{ .help = "sample gives \"dpuscope record\" this DPU's counters. It takes -p too" },
	{ "period", OPT_PERIOD, "TIME", "from 1ms to 60s" },
	{ .help = "For serve and send" },
	{ "device", 'p', "DEV", "use only this PCI address, netdev or RDMA device" },
	{ "addr", OPT_ADDR, "IP", "rdma: the agent's address (default: the route's)" },
	{ "relaxed-ordering", OPT_RELAXED, NULL, "register the data with PCIe relaxed ordering" },
	{ "no-inline", OPT_NO_INLINE, NULL, "rdma: never copy data into the work request" },
	{ "version", 'V', NULL, "print the release and the protocol versions" },
	{}
};

void options_help(FILE *out)
{
	fputs("Usage: dpuscope-agent serve [OPTION]... DESCRIPTOR|-\n"
	      "       dpuscope-agent send [OPTION]... -f FILE\n"
	      "       dpuscope-agent probe [DEV]\n"
	      "       dpuscope-agent describe [OPTION]...\n"
	      "       dpuscope-agent sample [-p DEV] --period TIME\n\n"
	      "The DPU's end of dpuscope's engines dma and rdma. The descriptor says which.\n\n"
	      "probe prints what this DPU has for dma, as KEY=VALUE lines.\n", out);
	args_print_options(table, out);
}

static int parse_address(const char *option, const char *text, struct sockaddr_storage *address)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;

	if (getaddrinfo(text, NULL, &hints, &found))
		return error_usage("%s \"%s\" is not an IPv4 or IPv6 address", option, text);
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

static int take_option(struct options *options, int key, const char *value)
{
	if (key == 'p')
		options->device = value;
	else if (key == 'f' || key == OPT_INPUT)
		options->input = value;
	else if (key == OPT_OUTPUT)
		options->output = value;
	else if (key == OPT_HOST_PORT)
		options->host_port = value;
	options->probe |= key == OPT_PROBE;
	options->announce |= key == OPT_ANNOUNCE;
	options->json |= key == ARG_JSON;
	options->relaxed_ordering |= key == OPT_RELAXED;
	options->no_inline |= key == OPT_NO_INLINE;
	if (key == OPT_PERIOD)
		return units_parse_duration("--period", value, &options->period_ns);
	if (key == OPT_HOST)
		return parse_address("--host", value, &options->host);
	return key == OPT_ADDR ? parse_address("--addr", value, &options->source) : 0;
}

static int refuse_option(const struct args *args)
{
	if (args->meant)
		return error_usage("unknown option %s; is it --%s?", args->unknown, args->meant);
	if (args->unknown)
		return error_usage("unknown option %s" SEE_HELP, args->unknown);
	return error_usage("%s" SEE_HELP, error_text());
}

static int finish_serve(struct options *options, int nr, const char *word)
{
	if (options->json)
		return error_usage("--json is for send; serve prints no results");
	if (nr != 1)
		return error_usage("serve needs one descriptor: a file, or - for standard input");
	options->descriptor = word;
	return 0;
}

static int finish_send(struct options *options, int nr, const char *word)
{
	if (options->output || options->announce)
		return error_usage("%s is for serve", options->output ? "--output" : "--announce");
	if (nr)
		return error_usage("unexpected argument \"%s\"; give the file with -f", word);
	if (!options->input)
		return error_usage("send needs a file, given with -f");
	options->descriptor = "descriptor.bin";
	return 0;
}

static bool has_job_options(const struct options *options)
{
	return options->input || options->output || options->announce || options->json ||
	       options->source.ss_family || options->relaxed_ordering || options->no_inline;
}

static int finish_describe(const struct options *options, int nr)
{
	if (has_job_options(options) || options->device || nr)
		return error_usage("describe takes only --host, --host-port and --probe");
	if (options->host_port && strncmp(options->host_port, "pf", 2))
		return error_usage("--host-port \"%s\" is not a name such as pf0 or pf0vf3",
				   options->host_port);
	return 0;
}

static int finish_sample(const struct options *options, int nr)
{
	if (has_job_options(options) || nr)
		return error_usage("sample takes only --period and -p");
	if (options->period_ns < SAMPLING_MIN_PERIOD_NS ||
	    options->period_ns > DPUSCOPE_MAX_PERIOD_US * NSEC_PER_USEC)
		return error_usage("sample needs a --period from 1ms to 60s");
	return 0;
}

static int finish_probe(struct options *options, int nr, const char *word)
{
	if (has_job_options(options) || nr + !!options->device > 1)
		return error_usage("probe takes one device at most, and nothing else");
	options->device = options->device ?: word;
	return 0;
}

int options_parse(struct options *options, int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "-", *word = NULL;
	int key, nr_words = 0;
	struct args args;

	*options = (struct options){};
	if (!strcmp(command, "help"))
		return 0;
	if (!strcmp(command, "serve"))
		options->command = COMMAND_SERVE;
	else if (!strcmp(command, "send"))
		options->command = COMMAND_SEND;
	else if (!strcmp(command, "probe"))
		options->command = COMMAND_PROBE;
	else if (!strcmp(command, "describe"))
		options->command = COMMAND_DESCRIBE;
	else if (!strcmp(command, "sample"))
		options->command = COMMAND_SAMPLE;
	else if (*command != '-')
		return error_usage("unknown command \"%s\"" SEE_HELP, command);

	args_init(&args, table, argc, argv, 1);
	while ((key = args_next(&args)) > 0) {
		if (key == ARG_HELP || key == 'V') {
			options->command = key == ARG_HELP ? COMMAND_HELP : COMMAND_VERSION;
			return 0;
		}
		/* The first word is the command. */
		if (key == ARG_WORD && nr_words++ == 1)
			word = args.value;
		if (take_option(options, key, args.value))
			return -EUSAGE;
	}
	if (key)
		return refuse_option(&args);
	if (options->period_ns && options->command != COMMAND_SAMPLE)
		return error_usage("--period is for sample");
	if (options->command == COMMAND_DESCRIBE)
		return finish_describe(options, nr_words - 1);
	if (options->host.ss_family || options->host_port || options->probe)
		return error_usage("--host, --host-port and --probe are for describe");
	if (options->command == COMMAND_SERVE)
		return finish_serve(options, nr_words - 1, word);
	if (options->command == COMMAND_SEND)
		return finish_send(options, nr_words - 1, word);
	if (options->command == COMMAND_SAMPLE)
		return finish_sample(options, nr_words - 1);
	if (options->command == COMMAND_PROBE)
		return finish_probe(options, nr_words - 1, word);
	return error_usage("give a command first: describe, probe, sample, serve or send" SEE_HELP);
}
