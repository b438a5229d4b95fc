// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

struct unit {
	const char *suffix;
	uint64_t factor;
};

struct option {
	const char *name;
	size_t offset;
	/* The value is one of @words, or else a number with one of @units. */
	const char *const *words;
	const struct unit *units;
	uint64_t least, most;
	const char *expected;
};

const char *const function_names[] = { "host", "dpu", NULL };

static const char *const models[] = { "bluefield", "connectx", "nic-mode", NULL };
static const char *const firmwares[] = { "current", "old", NULL };
static const char *const faults[] = { "none", "error", "stall", "drop", "flip", NULL };
static const char *const commands[] = {
	[CMD_NONE] = "none",
	[CMD_QUERY_HCA_CAP] = "QUERY_HCA_CAP",
	[CMD_CREATE_MKEY] = "CREATE_MKEY",
	[CMD_DESTROY_MKEY] = "DESTROY_MKEY",
	[CMD_ALLOW_OTHER_VHCA_ACCESS] = "ALLOW_OTHER_VHCA_ACCESS",
	[CMD_CREATE_GENERAL_OBJECT] = "CREATE_GENERAL_OBJECT",
	[CMD_INIT2INIT_QP] = "INIT2INIT_QP",
	[CMD_CREATE_UCTX] = "CREATE_UCTX",
	[CMD_ALLOC_PD] = "ALLOC_PD",
	[CMD_CREATE_UMEM] = "CREATE_UMEM",
	[CMD_REG_MR] = "REG_MR",
	[CMD_CREATE_CQ] = "CREATE_CQ",
	[CMD_CREATE_QP] = "CREATE_QP",
	[CMD_RST2INIT_QP] = "RST2INIT_QP",
	[CMD_INIT2RTR_QP] = "INIT2RTR_QP",
	[CMD_RTR2RTS_QP] = "RTR2RTS_QP",
	NULL
};

static const struct unit counts[] = { { "", 1 }, {} };
static const struct unit sizes[] = {
	{ "", 1 }, { "K", 1 << 10 }, { "M", 1 << 20 }, { "G", 1 << 30 }, {}
};

static const struct unit times[] = {
	{ "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", 1000000000 }, {}
};

#define AT(member)	offsetof(struct options, member)
#define HUGE		(1ULL << 50)
#define HOUR_NS		3600000000000ULL
#define A_SIZE		"a size such as 4096, 64K or 1.5G"
#define A_TIME		"a time of up to an hour, such as 500ns, 2us, 1.5ms or 1s"

static const struct option table[] = {
	{ "generation", AT(generation), NULL, counts, 2, 3, "2 or 3" },
	{ "longest", AT(longest), NULL, sizes, 64, 1ULL << 31, "a power of two from 64 to 2G" },
	{ "indirect", AT(indirect), NULL, counts, 0, 1, "0 or 1" },
	{ "latency", AT(latency_ns), NULL, times, 0, HOUR_NS, A_TIME },
	{ "rate", AT(rate), NULL, sizes, 1, HUGE, "bytes a second above 0, such as 20M" },
	{ "ops", AT(ops), NULL, counts, 1, HUGE, "a whole number of operations a second above 0" },
	{ "reach", AT(reach), NULL, sizes, 1, HUGE, "a size above 0, such as 64K or 1.5G" },
	{ "hold", AT(hold_ns), NULL, times, 0, HOUR_NS, A_TIME },
	{ "model", AT(model), .words = models },
	{ "firmware", AT(firmware), .words = firmwares },
	{ "card", AT(card), NULL, counts, 1, 255, "a number from 1 to 255" },
	{ "memlock", AT(memlock), NULL, sizes, 0, HUGE, A_SIZE ", or unlimited" },
	{ "fail", AT(fail), .words = commands },
	{ "status", AT(status), NULL, counts, 1, UINT8_MAX, "a number from 1 to 0xff" },
	{ "syndrome", AT(syndrome), NULL, counts, 0, UINT32_MAX, "a number of 32 bits" },
	{ "fault", AT(fault), .words = faults },
	{ "nth", AT(nth), NULL, counts, 0, HUGE, "a count, or 0 for every one" },
	{ "min", AT(min), NULL, sizes, 0, HUGE, A_SIZE },
	{ "log", AT(log), NULL, counts, 0, 1, "0 or 1" },
	{ "data", AT(data), NULL, counts, 0, 1, "0 or 1" },
	{ "counts", AT(counts), NULL, counts, 0, 1, "0 or 1" },
};

void options_init(struct options options[NR_FUNCTIONS])
{
	for (int i = 0; i < NR_FUNCTIONS; i++)
		options[i] = (struct options){
			.generation = 3,
			.indirect = 1,
			.hold_ns = 2000000000,
			.card = 1,
			.data = 1,
			.memlock = MEMLOCK_OF_PROCESS,
			.status = 3,
			.syndrome = 0x51ffff,
		};
}

static int find_word(const char *const *words, const char *word)
{
	for (int i = 0; words[i]; i++)
		if (!strcmp(words[i], word))
			return i;
	return -1;
}

static bool parse_number(const struct option *option, const char *text, uint64_t *value)
{
	bool hex = !strncmp(text, "0x", 2);
	double number, scale = 1;
	char *end;

	if (!isdigit(*text))
		return false;
	/* strtod() would follow the locale of the program that we are loaded into. */
	number = strtoull(text, &end, hex ? 16 : 10);
	if (*end == '.' && !hex && option->units != counts)
		while (isdigit(*++end)) {
			scale /= 10;
			number += (*end - '0') * scale;
		}
	for (const struct unit *unit = option->units; unit->suffix; unit++) {
		if (strcmp(end, unit->suffix) && (number || *end))
			continue;
		number *= unit->factor;
		if (number < option->least || number > option->most)
			return false;
		*value = number + 0.5;
		return true;
	}
	return false;
}

static bool parse_value(const struct option *option, const char *text, uint64_t *value)
{
	if (option->words) {
		*value = find_word(option->words, text);
		return *value != (uint64_t)-1;
	}
	if (option->offset == AT(memlock) && !strcmp(text, "unlimited")) {
		*value = MEMLOCK_UNLIMITED;
		return true;
	}
	if (!parse_number(option, text, value))
		return false;
	return option->offset != AT(longest) || !(*value & (*value - 1));
}

static void explain_value(const struct option *option, const char *text)
{
	fprintf(stderr, "card: %s takes %s", option->name, option->expected ?: "one of");
	for (int i = 0; option->words && option->words[i]; i++)
		fprintf(stderr, " %s", option->words[i]);
	fprintf(stderr, ", not '%s'\n", text);
}

static const struct option *find_option(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (!strcmp(table[i].name, name))
			return &table[i];

	fprintf(stderr, "card: there is no option '%s'; the options are", name);
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		fprintf(stderr, " %s", table[i].name);
	fputc('\n', stderr);
	return NULL;
}

/* @item is [FUNCTION.]NAME=VALUE. */
static bool parse_item(struct options options[NR_FUNCTIONS], char *item)
{
	char *name = strsep(&item, "=");
	const struct option *option;
	int only = -1;
	uint64_t value;

	if (strchr(name, '.')) {
		const char *prefix = strsep(&name, ".");

		only = find_word(function_names, prefix);
		if (only < 0) {
			fprintf(stderr, "card: a prefix is host or dpu, not '%s'\n", prefix);
			return false;
		}
	}
	option = find_option(name);
	if (!option)
		return false;
	if (!parse_value(option, item ?: "", &value)) {
		explain_value(option, item ?: "");
		return false;
	}
	for (int i = 0; i < NR_FUNCTIONS; i++)
		if (only < 0 || only == i)
			memcpy((char *)&options[i] + option->offset, &value, sizeof(value));
	return true;
}

bool options_parse(struct options options[NR_FUNCTIONS], const char *text)
{
	char *rest = strdupa(text);

	while (rest) {
		char *item = strsep(&rest, ",");

		if (*item && !parse_item(options, item))
			return false;
	}
	return true;
}
