// SPDX-License-Identifier: GPL-2.0
/* The page's section on profiles: operations and bytes by size bucket. */
#include <string.h>

#include "cli/report/html/page.h"
#include "hook/hooked.h"

#define NR_BUCKETS	LEDGER_NR_BUCKETS
#define MAX_GROUPS	64

enum { CALLS, BYTES, NR_MEASURES };

static const char *const measure_keys[NR_MEASURES] = { "count", "bytes" };

/* The sums of one file's rows that belong to one group. */
struct group {
	char name[384];
	double sums[NR_MEASURES][NR_BUCKETS];
};

struct groups {
	struct group items[MAX_GROUPS];
	size_t nr;
	size_t nr_inputs;
	size_t nr_emulated;
};

static int bucket_of(const struct member *row)
{
	for (int i = 0; i < NR_BUCKETS; i++)
		if (!strcmp(member_string(row, "bucket"), hooked_buckets[i]))
			return i;
	return -1;
}

int page_check_profile(const struct page_input *input)
{
	const struct member *rows = member_of(input->json, "rows");
	size_t i = 0;

	member_for_each(row, rows) {
		if (isnan(member_number(row, "count")))
			return error_set(EINVAL, "%s: rows[%zu] has no number \"count\"",
					 input->file, i);
		/* A call that has no size has no bucket. */
		if (bucket_of(row) < 0 && member_of(row, "bucket"))
			return error_set(EINVAL,
					 "%s: rows[%zu] has no \"bucket\" such as \"1K_4K\"",
					 input->file, i);
		i++;
	}
	return 0;
}

static struct group *find_group(struct groups *groups, const char *name)
{
	struct group *group = groups->items;

	for (; group < groups->items + groups->nr; group++)
		if (!strcmp(group->name, name))
			return group;
	if (groups->nr == MAX_GROUPS)
		return NULL;
	groups->nr++;
	snprintf(group->name, sizeof(group->name), "%s", name);
	return group;
}

static int add_groups(struct groups *groups, const struct page_input *input, bool marked)
{
	const struct member *rows = member_of(input->json, "rows");
	bool several = groups->nr_inputs > 1;

	member_for_each(row, rows) {
		char name[sizeof(groups->items->name)];
		int bucket = bucket_of(row);
		struct group *group;

		if (bucket < 0)
			continue;
		snprintf(name, sizeof(name), "%s%s%.64s%s", several ? input->tag : "",
			 several ? " " : "", member_string(row, "group"),
			 marked ? " (emulated)" : "");
		group = find_group(groups, name);
		if (!group)
			return error_set(E2BIG, "the profiles have more than %d groups; give fewer",
					 MAX_GROUPS);
		for (int j = 0; j < NR_MEASURES; j++)
			group->sums[j][bucket] += fmax(member_number(row, measure_keys[j]), 0);
	}
	return 0;
}

/*
 * Returns a bar's distance from its bucket's centre, in widths of a bar. Empty bars take no
 * room.
 */
static double bar_offset(const struct groups *groups, size_t index, int measure, int bucket)
{
	double offset = 0;

	for (size_t i = 0; i < groups->nr; i++)
		if (i != index && groups->items[i].sums[measure][bucket])
			offset += i < index ? 0.5 : -0.5;
	return offset;
}

static int add_chart(struct page *page, const struct groups *groups, int measure)
{
	double max = 0, width = 0.8 / groups->nr;
	struct page_scale scale;
	struct plot plot;

	for (size_t i = 0; i < groups->nr * NR_BUCKETS; i++)
		max = fmax(max, groups->items[i / NR_BUCKETS].sums[measure][i % NR_BUCKETS]);
	if (!max)
		return 0;
	scale = page_scale(max, measure == BYTES);
	plot_begin(&plot, measure == BYTES ? "Bytes by size" : "Operations by size",
		   page_note(groups->nr_emulated, groups->nr_inputs));
	plot_set(&plot, "set xrange [-0.5:%g]; set xtics (); set boxwidth %g", NR_BUCKETS - 0.5,
		 0.92 * width);
	plot_set_top(&plot, 1.08 * max / scale.unit);
	plot_set(&plot, "set xlabel 'Size (bytes, with the upper edge)'; set ylabel '%s'",
		 scale.name);
	for (int i = 0; i < NR_BUCKETS; i++)
		plot_set(&plot, "set xtics add ('%s' %d)", hooked_buckets[i], i);
	for (size_t i = 0; i < groups->nr; i++) {
		const double *sums = groups->items[i].sums[measure];

		plot_curve(&plot, groups->items[i].name,
			   "with boxes fs solid 1 noborder lc rgb '%s'", plot_color(i));
		for (int j = 0; j < NR_BUCKETS; j++)
			if (sums[j])
				plot_point(&plot, "%g %g",
					   j + bar_offset(groups, i, measure, j) * width,
					   sums[j] / scale.unit);
	}
	return page_add_chart(page, &plot, measure == BYTES ? "buckets-bytes" : "buckets-count",
			      250);
}

static void add_rows(FILE *out, const struct page_input *input)
{
	static const char *const words[] = { "group", "api", "bucket" };
	const struct member *rows = member_of(input->json, "rows");

	member_for_each(row, rows) {
		double bytes = member_number(row, "bytes");

		fputs("\n<tr>", out);
		markup_element(out, "td class=\"word\"", "%s", input->tag);
		for (size_t j = 0; j < ARRAY_SIZE(words); j++)
			markup_element(out, "td class=\"word\"", "%s",
				       member_string(row, words[j]));
		fprintf(out, "<td>%.0f<td>%s", member_number(row, "count"),
			isnan(bytes) ? "-" : units_bytes(bytes).text);
	}
}

int page_add_profiles(struct page *page)
{
	struct groups groups = { .nr_inputs = page_count(page, PAGE_PROFILE) };
	FILE *out = page->body;
	int err = 0;

	if (!groups.nr_inputs)
		return 0;
	for (struct page_input *input = NULL; page_next(page, PAGE_PROFILE, &input);)
		groups.nr_emulated += page_is_emulated(page, input, NULL);
	for (struct page_input *input = NULL; page_next(page, PAGE_PROFILE, &input);)
		err = err ?: add_groups(&groups, input, groups.nr_emulated < groups.nr_inputs &&
					page_is_emulated(page, input, NULL));
	err = err ?: page_add_programs(page);
	fputs("<section id=\"buckets\"><h2>Size buckets</h2>\n", out);
	markup_element(out, "p class=\"aside\"", "%s", !groups.nr ? "Nothing was counted." :
		       "The bytes of a mapping or a registration are not bytes moved.");
	err = err ?: add_chart(page, &groups, CALLS) ?: add_chart(page, &groups, BYTES);
	fputs("<details><summary>All figures</summary>\n", out);
	page_begin_table(page, "Profile|Group|API|Size|Count|Bytes", 4);
	for (struct page_input *input = NULL; page_next(page, PAGE_PROFILE, &input);)
		add_rows(out, input);
	page_end_table(page);
	fputs("</details></section>\n", out);
	return err;
}
