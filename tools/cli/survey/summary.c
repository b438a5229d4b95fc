// SPDX-License-Identifier: GPL-2.0
/* What a survey adds to bench's JSON, and its summary of one screen. */
#include <math.h>

#include "base/units.h"
#include "cli/survey/survey.h"

/* The summary quotes this many of doctor's problems. */
#define MAX_PROBLEMS	3
/* It names both sides of a cliff if they differ by more than this. */
#define ROUGH_FACTOR	1.25

#define for_each_entry(entry, survey) \
	for (typeof(&(survey)->entries[0]) entry = (survey)->entries; \
	     (entry) < (survey)->entries + (survey)->nr_entries; (entry)++)

static const enum search_stage axes[] = { SEARCH_SIZE, SEARCH_WINDOW, SEARCH_ALIGN };

/* @depth is the least that reaches @peak, or 0 if that is unknown. */
static void emit_peak(struct emit *e, const char *key, const char *label,
		      const struct search_peak *peak, uint32_t depth)
{
	if (!depth) {
		emit_null(e, key, label);
		return;
	}
	emit_object(e, key);
	emit_u64(e, "size_bytes", NULL, peak->size_bytes);
	emit_u64(e, "depth", NULL, depth);
	emit_u64(e, "queues", NULL, peak->queues);
	emit_close(e);
	emit_shown(e, label, "%s %ux%u", units_size(peak->size_bytes).text, peak->queues, depth);
}

static void emit_loads(struct emit *e, const struct search_result *result)
{
	emit_array(e, "load_curve");
	for (const struct search_load *load = result->loads;
	     load < result->loads + result->nr_loads; load++) {
		emit_object(e, NULL);
		emit_u64(e, "rate_percent", NULL, load->percent);
		emit_u64(e, "rate", NULL, load->per_s);
		emit_time_if(e, "p50_ns", NULL, load->p50_ns, load->p50_ns);
		emit_time_if(e, "p99_ns", NULL, load->p99_ns, load->p99_ns);
		emit_bool(e, "rate_held", NULL, load->held);
		emit_close(e);
	}
	emit_close(e);
}

static void emit_cliffs(struct emit *e, const struct search_result *result)
{
	emit_array(e, "cliffs");
	for (const struct search_cliff *cliff = result->cliffs;
	     cliff < result->cliffs + result->nr_cliffs; cliff++) {
		emit_object(e, NULL);
		emit_string(e, "axis", NULL, search_stage_names[cliff->axis]);
		emit_u64(e, "at_bytes", NULL, cliff->at_bytes);
		emit_real(e, "ratio", NULL, cliff->ratio, 2);
		emit_u64(e, "slow_bytes", NULL, cliff->slow_bytes);
		emit_u64(e, "size_bytes", NULL, cliff->size_bytes);
		emit_close(e);
	}
	emit_close(e);
}

static void emit_extent(struct emit *e, const struct search_result *result)
{
	emit_array(e, "searched");
	for (size_t i = 0; i < ARRAY_SIZE(axes); i++) {
		if (!result->done[axes[i]] || !result->ranges[axes[i]].to_bytes)
			continue;
		emit_object(e, NULL);
		emit_string(e, "axis", NULL, search_stage_names[axes[i]]);
		emit_u64(e, "from_bytes", NULL, result->ranges[axes[i]].from_bytes);
		emit_u64(e, "to_bytes", NULL, result->ranges[axes[i]].to_bytes);
		emit_close(e);
	}
	emit_close(e);
	emit_u64_if(e, "covered_window_bytes", NULL, result->covered_bytes, result->covered_bytes);
	emit_array(e, "unfinished");
	for (size_t stage = 0; stage < SEARCH_NR_STAGES; stage++)
		if (!result->done[stage])
			emit_string(e, NULL, NULL, search_stage_names[stage]);
	emit_close(e);
}

static void emit_entry(struct emit *e, const struct bench *bench, const struct survey_entry *entry)
{
	const struct search_result *result = &entry->result;
	uint64_t delay_ns = search_delay_ns(result);

	emit_object(e, NULL);
	emit_string(e, "engine", "ENGINE", entry->engine->name);
	emit_string(e, "direction", "DIRECTION", dpuscope_direction_names[entry->direction]);
	emit_bool(e, "emulated", NULL, bench->infos[entry->engine - engine_table].emulated);
	emit_time_if(e, "unloaded_latency_ns", "UNLOADED", result->unloaded_ns,
		     result->unloaded_ns);
	emit_time_if(e, "latency_ns", "FIXED", delay_ns, delay_ns);
	emit_real(e, "peak_ops_per_s", "PEAK OPS/S", round(search_peak_ops(result)), 0);
	emit_peak(e, "peak_ops_at", "OPS AT", &result->ops, result->knee_depth);
	emit_u64_if(e, "knee_depth", NULL, result->knee_depth, result->knee_depth);
	emit_rate(e, "peak_bytes_per_s", "PEAK RATE", search_peak_bytes(result));
	emit_peak(e, "peak_bytes_at", "RATE AT", &result->bytes, result->bytes_depth);
	emit_loads(e, result);
	emit_cliffs(e, result);
	emit_extent(e, result);
	emit_string(e, "error", NULL, entry->left_out);
	emit_close(e);
}

static struct units_text name_of(const struct survey_entry *entry)
{
	struct units_text name;

	snprintf(name.text, sizeof(name.text), "%s %s", entry->engine->name,
		 dpuscope_direction_names[entry->direction]);
	return name;
}

static void show_loads(struct emit *e, const struct survey *survey)
{
	bool any = false, missed = false;

	for_each_entry(entry, survey)
		any |= entry->result.nr_loads;
	if (!any)
		return;
	emit_gap(e);
	emit_table(e, NULL);
	for_each_entry(entry, survey) {
		const struct search_result *result = &entry->result;

		if (!result->nr_loads)
			continue;
		emit_object(e, NULL);
		emit_string(e, NULL, "P50 AT A LOAD OF", name_of(entry).text);
		for (size_t i = 0, next = 0; i < SEARCH_MAX_LOADS; i++) {
			const struct search_load *load = &result->loads[next];
			char label[8];

			snprintf(label, sizeof(label), "%u%%", search_load_percents[i]);
			if (next == result->nr_loads || load->percent != search_load_percents[i]) {
				emit_shown(e, label, "-");
				continue;
			}
			emit_shown(e, label, "%s%s", load->held ? "" : "*",
				   load->p50_ns ? units_time(load->p50_ns).text : "-");
			missed |= !load->held;
			next++;
		}
		emit_close(e);
	}
	emit_close(e);
	if (missed)
		emit_line(e, "* This share of the peak ops/s was offered, but not held.");
}

static void show_cliff(struct emit *e, const struct survey_entry *entry,
		       const struct search_cliff *cliff)
{
	char rough[80] = "";

	if (cliff->slow_bytes > ROUGH_FACTOR * cliff->at_bytes)
		snprintf(rough, sizeof(rough), " (the next one tried was %s)",
			 units_exact(cliff->slow_bytes).text);
	if (cliff->axis == SEARCH_SIZE)
		emit_line(e, "%s: CLIFF: %.1f times slower above a size of %s%s",
			  name_of(entry).text, cliff->ratio, units_exact(cliff->at_bytes).text,
			  rough);
	else
		emit_line(e, "%s: CLIFF: %.1f times slower %s of %s%s, at the size %s",
			  name_of(entry).text, cliff->ratio,
			  cliff->axis == SEARCH_WINDOW ? "above a window" : "below an alignment",
			  units_exact(cliff->at_bytes).text, rough,
			  units_exact(cliff->size_bytes).text);
}

static void show_findings(struct emit *e, const struct survey_entry *entry)
{
	const struct search_result *result = &entry->result;
	const char *undone[SEARCH_NR_STAGES];
	size_t nr = 0;

	for (size_t i = 0; i < result->nr_cliffs; i++)
		show_cliff(e, entry, &result->cliffs[i]);
	if (result->done[SEARCH_SIZE] && result->done[SEARCH_WINDOW] &&
	    result->done[SEARCH_ALIGN] && !result->nr_cliffs)
		emit_line(e, "%s: no cliff in sizes to %s, windows to %s%s or alignment",
			  name_of(entry).text,
			  units_exact(result->ranges[SEARCH_SIZE].to_bytes).text,
			  units_exact(result->ranges[SEARCH_WINDOW].to_bytes).text,
			  result->covered_bytes < result->ranges[SEARCH_WINDOW].to_bytes ?
			  " (sampled)" : "");
	for (size_t stage = 0; stage < SEARCH_NR_STAGES; stage++) {
		if (!result->done[stage] && !result->refused[stage])
			undone[nr++] = search_stage_names[stage];
		else if (result->refused[stage] && !entry->left_out[0])
			emit_line(e, "%s: the stage %s was refused: %s", name_of(entry).text,
				  search_stage_names[stage], entry->refusals[stage]);
	}
	if (entry->left_out[0])
		emit_line(e, "%s: %s: %s", name_of(entry).text,
			  result->unloaded_ns ? "unfinished" : "not measured", entry->left_out);
	else if (nr == SEARCH_NR_STAGES)
		emit_line(e, "%s: not measured: raise --budget", name_of(entry).text);
	else if (nr)
		emit_line(e, "%s: no time for %s; raise --budget", name_of(entry).text,
			  args_list(undone, nr).text);
}

static void emit_doctor(struct emit *e, const struct doctor_verdict *verdict)
{
	unsigned int shown = 0;

	emit_shown(e, "doctor", "problems %u, warnings %u%s", verdict->problems, verdict->warnings,
		   verdict->problems + verdict->warnings ? "; see 'dpuscope doctor'" : "");
	emit_array(e, "doctor");
	for (const struct doctor_fault *fault = verdict->faults;
	     fault < verdict->faults + verdict->nr_faults; fault++) {
		doctor_emit_fault(e, fault);
		if (fault->status == DOCTOR_PROBLEM && shown++ < MAX_PROBLEMS)
			emit_line(e, "  %s: %s: %s", fault->subject, fault->code, fault->text);
	}
	emit_close(e);
}

void survey_emit(struct emit *e, const struct bench *bench, void *context)
{
	const struct survey *survey = context;
	uint64_t elapsed_ns = (survey->end_ns ?: monotonic_ns()) - survey->start_ns;

	if (!survey->has_verdict) {
		emit_array(e, "survey");
		emit_close(e);
		return;
	}
	emit_shown(e, "device", "%s", bench->info.bdf.text);
	if (bench->facts.emulated)
		emit_shown(e, "emulated", "yes: these figures measure software, not hardware");
	emit_u64(e, "budget_ns", NULL, survey->budget_ns);
	emit_u64(e, "elapsed_ns", NULL, elapsed_ns);
	emit_shown(e, "time", "%.0f s of a budget of %g s", elapsed_ns / 1e9,
		   survey->budget_ns / 1e9);
	emit_doctor(e, &survey->verdict);
	if (bench->nr_jobs)
		emit_gap(e);
	emit_table(e, "survey");
	for_each_entry(entry, survey)
		if (entry->result.done[SEARCH_LATENCY])
			emit_entry(e, bench, entry);
	emit_close(e);
	if (bench->nr_jobs)
		emit_line(e,
			  "FIXED is the least latency less one service. AT gives size and queues x depth.");
	show_loads(e, survey);
	emit_array(e, "survey_skipped");
	for_each_entry(entry, survey) {
		if (entry->result.done[SEARCH_LATENCY])
			continue;
		emit_object(e, NULL);
		emit_string(e, "engine", NULL, entry->engine->name);
		emit_string(e, "direction", NULL, dpuscope_direction_names[entry->direction]);
		emit_string(e, "reason", NULL, *entry->left_out ? entry->left_out : "no time");
		emit_close(e);
	}
	emit_close(e);
	if (survey->nr_entries)
		emit_gap(e);
	for_each_entry(entry, survey)
		show_findings(e, entry);
}
