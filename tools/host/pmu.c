// SPDX-License-Identifier: GPL-2.0
/* Resolves the name of a perf event through sysfs. */
#include <ctype.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "host/pmu.h"

#define SYSFS_PMU	"bus/event_source/devices/"
#define IIO_PREFIX	"uncore_iio"
#define TERMS_LEN	512
#define MAX_OPEN_FIELDS	8

#define HARDWARE(name, id)	{ name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id }
#define SOFTWARE(name, id)	{ name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id }

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	SOFTWARE("cpu-clock", CPU_CLOCK),
	SOFTWARE("task-clock", TASK_CLOCK),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("page-faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
};

/* @required has the bits that a named event leaves to the user, and @given those that were set. */
struct parser {
	const char *pmu;
	struct pmu_event *event;
	uint64_t given[PMU_NR_CONFIGS];
	struct required {
		char name[64];
		int word;
		uint64_t mask;
	} required[MAX_OPEN_FIELDS];
	size_t nr_required;
};

static int config_word(const char *name)
{
	static const char *const names[PMU_NR_CONFIGS] = { "config", "config1", "config2" };

	for (int i = 0; i < PMU_NR_CONFIGS; i++)
		if (!strcmp(name, names[i]))
			return i;
	return -1;
}

/* Converts a list such as "0-7,21" to a mask. Returns 0 if it is malformed. */
static uint64_t parse_bits(char *text)
{
	uint64_t mask = 0;

	while (text) {
		char *range = strsep(&text, ",");
		unsigned long first = strtoul(range, &range, 10);
		unsigned long last = *range == '-' ? strtoul(range + 1, &range, 10) : first;

		if (*range || first > last || last > 63)
			return 0;
		mask |= (~0ULL >> (63 - last)) & (~0ULL << first);
	}
	return mask;
}

static int find_field(const char *pmu, const char *name, int *word, uint64_t *mask)
{
	char format[128], *bits = format;

	*word = config_word(name);
	*mask = ~0ULL;
	if (*word >= 0)
		return 0;
	if (!sysfs_read(format, sizeof(format), SYSFS_PMU "%s/format/%s", pmu, name))
		return error_set(ENOENT, "%s has no event or field '%s'; see %s", pmu, name,
				 sysfs_path(SYSFS_PMU "%s", pmu).text);
	*word = config_word(strsep(&bits, ":"));
	*mask = parse_bits(bits);
	if (*word < 0 || !*mask)
		return error_set(EOPNOTSUPP, "the field '%s' does not lie in config to config2",
				 name);
	return 0;
}

/* Spreads @value's low bits over the bits of @mask. Returns false if it does not fit. */
static bool deposit(uint64_t *config, uint64_t mask, uint64_t value)
{
	*config &= ~mask;
	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			*config |= mask & -mask;
	return !value;
}

static int set_field(struct parser *parser, const char *name, const char *text)
{
	uint64_t mask, value;
	int word, err;
	char *end;

	err = find_field(parser->pmu, name, &word, &mask);
	if (err)
		return err;
	if (!strcmp(text, "?") && parser->nr_required < MAX_OPEN_FIELDS) {
		struct required *required = &parser->required[parser->nr_required++];

		*required = (struct required){ .word = word, .mask = mask };
		snprintf(required->name, sizeof(required->name), "%s", name);
		return 0;
	}
	errno = 0;
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno)
		return error_usage("%s: '%s' is not a 64-bit number", name, text);
	if (!deposit(&parser->event->config[word], mask, value))
		return error_usage("%s: %s does not fit in its %d bits", name, text,
				   __builtin_popcountll(mask));
	parser->given[word] |= mask;
	return 0;
}

static bool read_named(const char *pmu, const char *term, char *terms)
{
	return !strpbrk(term, "=.") &&
	       sysfs_read(terms, TERMS_LEN, SYSFS_PMU "%s/events/%s", pmu, term);
}

/* The module checks that the CPUs are online. */
static int set_cpus(struct pmu_event *event, const char *text)
{
	size_t len = event->cpus_given ? strlen(event->cpus) : 0;

	if (!isdigit((unsigned char)*text) || text[strspn(text, "0123456789-")])
		return error_usage("cpu: '%s' is not a CPU's number, or a range such as 0-3", text);
	if (snprintf(event->cpus + len, sizeof(event->cpus) - len, "%s%s", len ? "," : "", text) >=
	    (int)(sizeof(event->cpus) - len))
		return error_usage("cpu: the list is too long");
	event->cpus_given = true;
	return 0;
}

static int set_term(struct parser *parser, char *term)
{
	const char *name = strsep(&term, "=");

	if (!*name)
		return error_usage("a term is empty; write PMU/EVENT/ or PMU/FIELD=VALUE/");
	if (!strcmp(name, "cpu") && !sysfs_exists(SYSFS_PMU "%s/format/cpu", parser->pmu))
		return set_cpus(parser->event, term ?: "");
	if (strcmp(name, "name") || !term)
		return set_field(parser, name, term ?: "1");
	snprintf(parser->event->label, sizeof(parser->event->label), "%s", term);
	return 0;
}

/* Named events come first, so that a field beside one overrides it wherever it stands. */
static int set_terms(struct parser *parser, const char *text, bool named)
{
	char copy[TERMS_LEN], expansion[TERMS_LEN], *rest = copy;
	int err = 0;

	snprintf(copy, sizeof(copy), "%s", text);
	while (!err && rest) {
		char *term = strsep(&rest, ","), *terms = expansion;

		if (read_named(parser->pmu, term, expansion) != named)
			continue;
		if (!named)
			err = set_term(parser, term);
		while (named && !err && terms)
			err = set_term(parser, strsep(&terms, ","));
	}
	return err;
}

static int check_required(const struct parser *parser)
{
	for (size_t i = 0; i < parser->nr_required; i++) {
		const struct required *required = &parser->required[i];

		if (required->mask & ~parser->given[required->word])
			return error_usage("this event needs %s=VALUE too", required->name);
	}
	return 0;
}

static int resolve_terms(char *text, struct pmu_event *event)
{
	struct parser parser = { .pmu = strsep(&text, "/"), .event = event };
	const char *terms = strsep(&text, "/");
	long long type;

	if (!*parser.pmu || !text || *text)
		return error_usage("write a perf event as PMU/TERMS/, with nothing after it");
	if (!sysfs_read_number(&type, SYSFS_PMU "%s/type", parser.pmu))
		return error_set(ENOENT, "there is no PMU '%s'; %s lists them", parser.pmu,
				 sysfs_path(SYSFS_PMU).text);
	event->type = type;
	snprintf(event->pmu, sizeof(event->pmu), "%s", parser.pmu);
	/* A PMU that CPUs share must be read on only one of them, or it would count twice. */
	if (!sysfs_read(event->cpus, sizeof(event->cpus), SYSFS_PMU "%s/cpumask", parser.pmu))
		sysfs_read(event->cpus, sizeof(event->cpus), SYSFS_PMU "%s/cpus", parser.pmu);
	return set_terms(&parser, terms, true) ?: set_terms(&parser, terms, false) ?:
	       check_required(&parser);
}

/* A sample is printed as KEY=VALUE words, and already has a key called "cycles". */
static void make_label(const char *text, struct pmu_event *event)
{
	snprintf(event->label, sizeof(event->label), "%s",
		 strcmp(text, "cycles") ? text : "cpu-cycles");
	for (char *c = event->label; (c = strpbrk(c, "=,")); c++)
		*c = *c == '=' ? ':' : '.';
}

int pmu_resolve(const char *text, struct pmu_event *event)
{
	char copy[TERMS_LEN];
	int err;

	*event = (struct pmu_event){};
	make_label(text, event);
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (strcmp(text, generic_events[i].name))
			continue;
		event->type = generic_events[i].type;
		event->config[0] = generic_events[i].config;
		return 1;
	}
	if (!strchr(text, '/'))
		return 0;
	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return error_usage("the event '%.40s...' is too long", text);
	err = resolve_terms(copy, event);
	return err ? error_prefix(err, "%s", text) : 1;
}

/* Each file dieN of an IIO PMU names a root bus, as in "0000:5d". Not every PMU has them. */
static bool lists_bus(const char *pmu, const char *bus, bool *lists_any)
{
	char text[32];

	*lists_any = false;
	for (int die = 0; sysfs_read(text, sizeof(text), SYSFS_PMU "%s/die%d", pmu, die); die++) {
		*lists_any = true;
		if (!strcmp(text, bus))
			return true;
	}
	return false;
}

static void check_root_bus(const char *pmu, const char *bdf)
{
	char path[PATH_MAX], *bus;
	bool lists_any;

	bus = realpath(sysfs_path(SYSFS_PCI "%s", bdf).text, path) ? strstr(path, "/devices/pci") :
								     NULL;
	if (!bus)
		return;
	bus += strlen("/devices/pci");
	bus[strcspn(bus, "/")] = '\0';
	if (lists_bus(pmu, bus, &lists_any) || !lists_any)
		return;
	sysfs_for_each(other, SYSFS_PMU) {
		if (strncmp(other.name, IIO_PREFIX, strlen(IIO_PREFIX)) ||
		    !lists_bus(other.name, bus, &lists_any))
			continue;
		error_note("warning: %s cannot see %s, whose root bus %s belongs to %s", pmu, bdf,
			   bus, other.name);
		return;
	}
	error_note("warning: %s cannot see %s, whose root bus is %s", pmu, bdf, bus);
}

/* The kernel counts an uncore event on the socket of the CPU that is named, whichever that is. */
int pmu_aim(struct pmu_event *event, const char *bdf)
{
	char local[sizeof(event->cpus)];
	long long node = -1;

	if (event->cpus_given || strncmp(event->pmu, IIO_PREFIX, strlen(IIO_PREFIX)))
		return 0;
	check_root_bus(event->pmu, bdf);
	if (!strpbrk(event->cpus, ",-"))
		return 0;
	sysfs_read_number(&node, SYSFS_PCI "%s/numa_node", bdf);
	sysfs_read(local, sizeof(local), SYSFS_PCI "%s/local_cpulist", bdf);
	if (node < 0 || !isdigit((unsigned char)*local))
		return error_set(EUSAGE,
				 "%s counts another root bus on each socket, and the socket of %s is unknown; add cpu=N, with one of %s",
				 event->pmu, bdf, event->cpus);
	snprintf(event->cpus, sizeof(event->cpus), "%lu", strtoul(local, NULL, 10));
	return 0;
}
