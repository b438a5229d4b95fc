// SPDX-License-Identifier: GPL-2.0
/* "dpuscope survey": chooses the engines, and shares the budget among their directions. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/file_stream.h"
#include "base/memory.h"
#include "base/temp.h"
#include "cli/report/html/page.h"
#include "cli/survey/survey.h"
#include "process/interrupt.h"

#define USUAL_RESULTS		200
#define DEFAULT_WINDOW_BYTES	(256 << 20)
/* By default, the buffer takes at most this part of the spare memory. */
#define MEMORY_DIVISOR		4
/* This much of the budget and this part of it are kept to give the device back, and to report. */
#define CLOSING_NS		NSEC_PER_SEC
#define CLOSING_DIVISOR		25

static const struct engine *named_engine(const struct survey *survey)
{
	const char *name = survey->bench->options.target.request.engine;

	return name ? engine_find(name) : NULL;
}

static int check_agent(const struct bench_options *options, const struct engine *engine)
{
	if (engine->has_agent && !options->remote)
		return error_usage("the engine %s needs the agent; give --remote, as in 'ssh dpu'",
				   engine->name);
	return 0;
}

/* Results replace each other in a survey, so it writes the whole file each time. */
static int check_space(struct bench *bench)
{
	int err = bench_save_begin(bench, USUAL_RESULTS);

	bench_save_end(bench);
	return err;
}

/* This runs before anything is asked of the DPU or the device. */
static int check_request(struct survey *survey)
{
	struct bench_options *options = &survey->bench->options;
	const struct engine *engine = named_engine(survey);
	struct dpuscope_params params = options->params;
	int err = target_resolve_path(&options->target) ?: bench_explain_place(options);
	const char *bdf = options->target.request.bdf.text;

	if (err)
		return err;
	survey->bench->info.bdf = options->target.request.bdf;
	if (!engine && engine_fitting(bdf))
		engine = engine_find(engine_fitting(bdf));
	params.size_bytes = 1;
	if (survey->direction != DPUSCOPE_BOTH)
		params.direction = survey->direction;
	if (engine)
		err = bench_check_engine(engine) ?: check_agent(options, engine) ?:
		      bench_check_job(engine, &params);
	if (!err && options->save)
		err = file_check_writable(options->save) ?: check_space(survey->bench);
	if (!err && survey->html)
		err = file_check_writable(survey->html) ?: plot_check();
	return err;
}

/* The agent that describes the DPU then stays for the jobs, so that there is one login. */
static int see_doctor(struct survey *survey)
{
	struct bench *bench = survey->bench;
	const struct bench_options *options = &bench->options;
	const char *serve[BENCH_AGENT_MAX_WORDS];
	struct doctor_request request = {
		.device = options->target.name,
		.engine = named_engine(survey),
		.remote = options->remote,
		.agent_path = options->agent_path,
		.then = serve,
		.login = &bench->remote,
	};
	int err;

	bench_agent_words(options, serve);
	err = doctor_consult(&request, &survey->verdict);
	survey->has_verdict = !err;
	bench->agent.is_starting = bench->remote.pid;
	for (size_t i = 0; i < survey->verdict.nr_faults && !err; i++)
		if (!strcmp(survey->verdict.faults[i].code, "remote"))
			err = error_set(EHOSTUNREACH, "%s", survey->verdict.faults[i].text);
	return err;
}

static void add_engine(struct survey *survey, const struct engine *engine, bool is_ready)
{
	for (uint32_t direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++) {
		struct survey_entry *entry = &survey->entries[survey->nr_entries];

		if (survey->direction != DPUSCOPE_BOTH && survey->direction != direction)
			continue;
		*entry = (struct survey_entry){ engine, direction };
		if (engine->is_disk && direction == DPUSCOPE_TO_DPU &&
		    !survey->bench->options.params.write_blocks)
			snprintf(entry->left_out, ERROR_TEXT_LEN,
				 "it would write to the disk; consent with --allow-write FIRST:COUNT");
		if (!is_ready)
			snprintf(entry->left_out, ERROR_TEXT_LEN,
				 "'dpuscope doctor --engine %s --remote CMD' says why",
				 engine->name);
		survey->nr_entries++;
	}
}

/* The user is told of an engine that the function has, but that cannot be used. */
static void add_unready(struct survey *survey)
{
	const char *bdf = survey->bench->info.bdf.text;

	for (size_t i = 0; engine_table[i].name; i++) {
		const struct engine *engine = &engine_table[i];

		if (!survey->verdict.fits[i] &&
		    (engine->exports_key ? dma_card_fits(bdf) : engine->fits && engine->fits(bdf)))
			add_engine(survey, engine, false);
	}
}

/* The card's own engine comes first, since it needs no network that could fail. */
static int choose_engines(struct survey *survey)
{
	if (named_engine(survey)) {
		add_engine(survey, named_engine(survey), true);
		return 0;
	}
	for (int own = 1; own >= 0; own--)
		for (size_t i = 0; engine_table[i].name; i++)
			if (survey->verdict.fits[i] && engine_table[i].exports_key == own)
				add_engine(survey, &engine_table[i], true);
	if (survey->nr_entries) {
		add_unready(survey);
		return 0;
	}
	return error_set(ENODEV, "no engine is ready on %s; 'dpuscope doctor%s' says why",
			 survey->bench->info.bdf.text,
			 survey->bench->options.remote ? " --remote CMD" : "");
}

static void choose_window(struct survey *survey)
{
	uint64_t most = memory_spare("").bytes / MEMORY_DIVISOR;

	if (survey->max_window_bytes)
		return;
	survey->max_window_bytes = DEFAULT_WINDOW_BYTES;
	while (survey->max_window_bytes > MAX(most, SEARCH_MAX_SIZE))
		survey->max_window_bytes /= 2;
}

static uint64_t last_moment_ns(const struct survey *survey)
{
	uint64_t closing_ns = CLOSING_NS + survey->budget_ns / CLOSING_DIVISOR;

	return survey->start_ns + survey->budget_ns - MIN(closing_ns, survey->budget_ns);
}

/* Each entry gets an equal share of the time that is left, so what one saves the others have. */
static uint64_t deadline_of(const struct survey *survey)
{
	uint64_t now_ns = monotonic_ns(), last_ns = MAX(last_moment_ns(survey), now_ns);
	unsigned int nr = 0;

	for (size_t i = survey->current - survey->entries; i < survey->nr_entries; i++)
		nr += !survey->entries[i].left_out[0];
	return now_ns + (last_ns - now_ns) / nr;
}

static int search_entry(struct survey *survey, char **argv)
{
	struct bench *bench = survey->bench;
	int err = 0;

	if (!bench->environment.argv) {
		bench->engine = survey->current->engine;
		err = bench_open(bench, bench->engine, argv);
	}
	return err ?: survey_connect(survey) ?: survey_search(survey, deadline_of(survey));
}

/* An engine that fails is given up, and the others go on. The first failure is the command's. */
static int search_entries(struct survey *survey, char **argv)
{
	struct survey_entry *end = survey->entries + survey->nr_entries;
	struct error_saved first;
	int failure = 0;

	for (struct survey_entry *entry = survey->entries; entry < end; entry++) {
		int err;

		if (entry->left_out[0] || monotonic_ns() >= last_moment_ns(survey))
			continue;
		survey->current = entry;
		err = search_entry(survey, argv);
		if (!err)
			continue;
		for (struct survey_entry *rest = entry; rest < end; rest++)
			if (!rest->left_out[0] && (err == -EINTR || rest->engine == entry->engine))
				snprintf(rest->left_out, ERROR_TEXT_LEN, "%s", error_text());
		if (err == -EINTR)
			return err;
		if (!failure)
			error_save(&first);
		failure = failure ?: err;
		bench_renew(survey->bench);
	}
	if (failure)
		error_restore(&first);
	else if (!survey->bench->nr_jobs)
		return error_set(ETIME,
				 "the budget was used up before the first job; raise --budget");
	return failure;
}

static int run_survey(struct survey *survey, char **argv)
{
	int err = see_doctor(survey) ?: choose_engines(survey);

	choose_window(survey);
	err = bench_close(survey->bench, err ?: search_entries(survey, argv));
	survey->end_ns = monotonic_ns();
	return err;
}

static int write_json(const struct bench *bench, int err, const char *name)
{
	struct file_stream file;

	return file_stream_open(&file, name) ?:
	       file_stream_close(&file, bench_write_json(bench, err, file.stream));
}

/* The page is drawn from the JSON of a command that ended with @err. */
static int write_page(const struct survey *survey, int err)
{
	struct temp_dir dir = {};
	char name[PATH_MAX];
	int own = temp_dir_create(&dir);

	snprintf(name, sizeof(name), "%s/survey.json", dir.path);
	own = own ?: write_json(survey->bench, err, name) ?: page_write_results(survey->html, name);
	temp_dir_remove(&dir);
	return own;
}

/* Returns @err, or else its own first failure. Later failures are printed at once. */
static int report(const struct survey *survey, int err)
{
	struct error_saved saved;
	int own;

	err = bench_report(survey->bench, err);
	if (!survey->html || !survey->bench->nr_jobs)
		return err;
	error_save(&saved);
	own = write_page(survey, err);
	if (!err)
		return own;
	if (own)
		error_print();
	error_restore(&saved);
	return err;
}

static int survey_run(struct args *args)
{
	static struct survey survey;
	struct bench *bench = bench_new();
	int err;

	if (!bench)
		return -ENOMEM;
	survey.bench = bench;
	survey.start_ns = monotonic_ns();
	bench->quiet = true;
	bench->own_text = true;
	bench->emit_extra = survey_emit;
	bench->extra = &survey;
	interrupt_catch();
	err = survey_options_parse(&survey, args) ?: check_request(&survey) ?:
	      run_survey(&survey, args->argv);
	if (err != -EUSAGE)
		err = report(&survey, err);
	bench_free(bench);
	return err;
}

const struct command command_survey = {
	.name = "survey",
	.summary = "find a new machine's latency, peaks and cliffs",
	.usage = "-p DEV --remote 'ssh dpu' [--engine E] [--budget 5m] [OPTION]...",
	.options = survey_option_table,
	.details = "It runs doctor, and then searches each engine that fits, in each direction.\n"
		   "report and compare read its JSON. Defaults are in parentheses.\n\n"
		   "  dpuscope survey -p 5e:00.0 --remote 'ssh dpu' --html survey.html\n",
	.run = survey_run,
};
