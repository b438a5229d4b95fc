// SPDX-License-Identifier: GPL-2.0
/* Prints the program's rate beside each trial's, and what the replay cannot reproduce. */
#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#include "base/units.h"
#include "cli/bench/like.h"

/* A smaller share of idle time, or a smaller gain, is not worth a sentence. */
#define NOTABLE_SHARE	0.05

static const struct {
	const char *name;
	const char *label;
} changes[] = {
	[LIKE_REPLAY] = { "replay", "replay" },
	[LIKE_DEPTH] = { "depth", "more depth" },
	[LIKE_BATCH] = { "batch", "batching" },
	[LIKE_ENGINE] = { "engine", "other engine" },
};

/* The rate from start to exit counts the receives too, which the replay may not. */
static double program_rate(const struct like *like)
{
	const struct profiled *program = &like->program;

	if (program->is_timed)
		return program->active_bytes_per_s;
	return program->elapsed_bytes_per_s * like->own_bytes / program->bytes;
}

static double rate_of(const struct like *like, double seconds)
{
	return like->bytes / seconds;
}

static void emit_mix(struct emit *e, const struct like *like)
{
	const struct engine *engine = like->trials->settings.engine;

	emit_table(e, "mix");
	for (size_t i = 0; i < like->nr_classes; i++) {
		const struct profiled_class *class = &like->mix[i];
		struct dpuscope_params params = like_params(like, class, engine);

		emit_object(e, NULL);
		emit_string(e, "operation", "OPERATION",
			    profiled_operation_names[class->operation]);
		emit_string(e, "direction", "DIRECTION",
			    dpuscope_direction_names[params.direction]);
		emit_size(e, "size_bytes", "MEAN SIZE", params.size_bytes);
		emit_u64(e, "count", "COUNT", class->count);
		emit_u64(e, "bytes", NULL, class->bytes);
		if (like->bytes)
			emit_shown(e, "OF BYTES", "%.1f%%", 100 * class->bytes / like->bytes);
		emit_close(e);
	}
	emit_close(e);
}

static void show_factor(struct emit *e, const char *label, double factor)
{
	if (isfinite(factor))
		emit_shown(e, label, "%.2fx", factor);
	else
		emit_null(e, NULL, label);
}

/* The program is the first row of the table, and a member of its own in the JSON. */
static void emit_program(struct emit *e, const struct like *like)
{
	const struct profiled *program = &like->program;
	double rate = program_rate(like);

	emit_object(e, "program");
	emit_string(e, NULL, "TRIAL", "the program");
	emit_null(e, NULL, "ENGINE");
	emit_string(e, "side", NULL, program->on_dpu ? "dpu" : "host");
	emit_real(e, "depth", "DEPTH", program->depth, 1);
	emit_real(e, "queues", "QUEUES", program->queue_pairs, 0);
	emit_real(e, "batch", "BATCH", program->batch, 1);
	emit_rate(e, "bytes_per_s", "RATE", rate);
	emit_string(e, "rate_over", NULL,
		    isnan(rate) ? NULL : program->is_timed ? "active" : "elapsed");
	emit_null(e, NULL, "95% CI");
	emit_real(e, "ops_per_s", "OPS/S", round(rate * like->own_count / like->own_bytes), 0);
	emit_time_if(e, "p50_ns", "LAT P50", !isnan(program->p50_ns), program->p50_ns);
	show_factor(e, "VS PROGRAM", rate / rate);
	show_factor(e, "VS REPLAY", rate / rate_of(like, like->trials->seconds));
	emit_close(e);
}

static void emit_trial(struct emit *e, const struct like *like, const struct like_trial *trial)
{
	double rate = rate_of(like, trial->seconds), gain = like->trials->seconds / trial->seconds;
	const struct like_settings *settings = &trial->settings;

	emit_object(e, NULL);
	emit_string(e, "change", NULL, changes[trial->change].name);
	emit_string(e, NULL, "TRIAL", changes[trial->change].label);
	emit_string(e, "engine", "ENGINE", settings->engine->name);
	emit_bool(e, "emulated", NULL, trial->emulated);
	emit_u64(e, "depth", "DEPTH", settings->depth);
	emit_u64(e, "queues", "QUEUES", settings->queues);
	emit_u64_if(e, "batch", "BATCH", settings->batch, settings->batch);
	emit_rate(e, "bytes_per_s", "RATE", rate);
	if (isnan(trial->most_seconds)) {
		emit_null(e, "ci95_bytes_per_s", "95% CI");
	} else {
		emit_array(e, "ci95_bytes_per_s");
		emit_rate(e, NULL, NULL, rate_of(like, trial->most_seconds));
		emit_rate(e, NULL, NULL, rate_of(like, trial->least_seconds));
		emit_close(e);
		emit_shown(e, "95% CI", "-%.1f%% +%.1f%%",
			   100 * (1 - trial->seconds / trial->most_seconds),
			   100 * (trial->seconds / trial->least_seconds - 1));
	}
	emit_real(e, "ops_per_s", "OPS/S", round(like->count / trial->seconds), 0);
	emit_time_if(e, "p50_ns", "LAT P50", !isnan(trial->p50_ns), trial->p50_ns);
	emit_real(e, "vs_program", NULL, rate / program_rate(like), 0);
	emit_real(e, "vs_replay", NULL, gain, 0);
	show_factor(e, "VS PROGRAM", rate / program_rate(like));
	show_factor(e, "VS REPLAY", gain);
	emit_close(e);
}

static void emit_trials(struct emit *e, const struct like *like)
{
	if (e->format != EMIT_TEXT)
		emit_program(e, like);
	emit_table(e, "trials");
	if (e->format == EMIT_TEXT)
		emit_program(e, like);
	for (size_t i = 0; i < like->nr_trials; i++)
		if (!like->trials[i].skipped[0])
			emit_trial(e, like, &like->trials[i]);
	emit_close(e);
}

static void emit_skipped(struct emit *e, const struct like *like)
{
	emit_array(e, "skipped");
	for (size_t i = 0; i < like->nr_trials; i++) {
		const struct like_trial *trial = &like->trials[i];

		if (!trial->skipped[0])
			continue;
		emit_object(e, NULL);
		emit_string(e, "change", NULL, changes[trial->change].name);
		emit_string(e, "engine", NULL, trial->settings.engine->name);
		emit_string(e, "reason", NULL, trial->skipped);
		emit_close(e);
		emit_line(e, "Not tried: %s (%s): %s.", changes[trial->change].label,
			  trial->settings.engine->name, trial->skipped);
	}
	emit_close(e);
}

/* Without intervals there is nothing to tell a gain from noise by. */
static void show_best(struct emit *e, const struct like *like)
{
	const struct like_trial *replay = like->trials, *best = replay;

	if (like->nr_trials < 2 || isnan(replay->least_seconds))
		return;
	for (const struct like_trial *trial = replay; trial < replay + like->nr_trials; trial++)
		if (trial->most_seconds < replay->least_seconds &&
		    trial->seconds * (1 + NOTABLE_SHARE) < best->seconds)
			best = trial;
	if (best == replay)
		emit_line(e, "No change was clearly faster than the replay.");
	else
		emit_line(e,
			  "The engine %s at depth %u and batch %u gave %.3g times the replay's rate.",
			  best->settings.engine->name, best->settings.depth, best->settings.batch,
			  replay->seconds / best->seconds);
}

static __printf(2, 3) void say(struct emit *e, const char *fmt, ...)
{
	char text[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	emit_string(e, NULL, NULL, text);
	emit_line(e, "  - %s", text);
}

static void emit_limits_of_mix(struct emit *e, const struct like *like)
{
	bool atomics = false;

	for (size_t i = 0; i < like->nr_classes; i++)
		atomics |= like->mix[i].operation == PROFILED_ATOMIC;
	if (like->nr_classes > 1)
		say(e,
		    "The order of the mix: each class runs alone at its mean size, and their times are added.");
	if (atomics)
		say(e, "Atomics, which are replayed as reads.");
	if (like->own_count < like->program.count)
		say(e, "The program's %.0f receives, and any wait for them: its peer posted those.",
		    like->program.count - like->own_count);
	if (like->count < like->own_count)
		say(e,
		    "%.0f operations of rare classes, each under 1%% of the count and the bytes.",
		    like->own_count - like->count);
}

static void emit_limit_of_count(struct emit *e, const struct bench *bench)
{
	uint64_t needed = 0;

	for (const struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++)
		if (job->nr_runs && job->count < bench_depth_count(job))
			needed = MAX(needed, bench_depth_count(job));
	if (needed)
		say(e, "Every depth: to fill them all, --count must be at least %" PRIu64 ".",
		    needed);
}

static void emit_limits(struct emit *e, const struct like *like)
{
	const struct profiled *program = &like->program;
	const struct engine *one_sided = NULL;

	emit_line(e, "A replay cannot reproduce:");
	emit_array(e, "cannot_reproduce");
	say(e, "The program's own work, and operations that must wait for earlier ones.");
	say(e, "Its memory, threads, signalling and inline data, its peer, and its verbs library.");
	if (program->idle_share >= NOTABLE_SHARE)
		say(e, "Its pauses: it had nothing in flight for %.0f%% of its time.",
		    100 * program->idle_share);
	if (program->registrations > 0)
		say(e, "Its %.0f registrations of memory between posts.", program->registrations);
	if (!program->is_timed && !isnan(program_rate(like)))
		say(e, "Its start-up, which is part of its rate in a profile without --timing.");
	if (!program->is_timed)
		say(e,
		    "Its depth, queues and batch, which the profile lacks. Each is 1 unless you give it.");
	if (like->cannot_batch)
		say(e, "Its batch: the agent or the module is too old to set one.");
	emit_limit_of_count(e, like->bench);
	emit_limits_of_mix(e, like);
	for (size_t i = 0; i < like->nr_trials; i++)
		if (!like->trials[i].skipped[0] && !like->trials[i].settings.engine->uses_network)
			one_sided = like->trials[i].settings.engine;
	if (one_sided)
		say(e,
		    "Verbs, with the engine %s: the %s starts a plain copy in the same direction.",
		    one_sided->name, one_sided->has_agent ? "DPU" : "host");
	emit_close(e);
}

void like_emit(struct emit *e, const struct bench *bench, void *extra)
{
	const struct like *like = extra;
	bool emulated = false;

	if (!like->nr_trials || like->trials->skipped[0]) {
		emit_null(e, "like", NULL);
		return;
	}
	for (size_t i = 0; i < like->nr_trials; i++)
		emulated |= like->trials[i].emulated;
	emit_object(e, "like");
	emit_shown(e, "device", "%s", bench->info.bdf.text);
	if (emulated)
		emit_shown(e, "emulated", "yes: these figures measure software, not hardware");
	emit_string(e, "profile", "profile", like->file.name);
	emit_gap(e);
	emit_mix(e, like);
	emit_gap(e);
	emit_trials(e, like);
	emit_gap(e);
	emit_skipped(e, like);
	show_best(e, like);
	emit_limits(e, like);
	emit_close(e);
}
