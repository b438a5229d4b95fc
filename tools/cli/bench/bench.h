/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A struct bench is a session: one device and one login, on which jobs run. "dpuscope bench"
 * drives one, and other commands may too:
 *
 *	bench = bench_new();			then fill in bench->options
 *	err = bench_open(bench, NULL, argv);
 *	request = bench_request_default(bench);	then change it
 *	err = err ?: bench_measure(bench, &request);	as often as needed
 *	err = bench_report(bench, bench_close(bench, err));
 *	bench_free(bench);
 */
#ifndef DPUSCOPE_CLI_BENCH_BENCH_H
#define DPUSCOPE_CLI_BENCH_BENCH_H

#include "cli/bench/grid.h"
#include "cli/bench/load.h"
#include "cli/dma/offer.h"
#include "cli/params.h"
#include "cli/recorder.h"
#include "cli/remote.h"
#include "cli/target.h"
#include "client/chardev.h"
#include "client/handover.h"
#include "host/environment.h"
#include "host/placement.h"
#include "results/findings.h"
#include "results/histogram.h"
#include "results/offered.h"
#include "results/support.h"
#include "results/tag.h"

#define BENCH_MAX_ROUNDS	1000
#define BENCH_DISK_TEXT_LEN	192
#define BENCH_MAX_AGENT_ARGS	16
#define BENCH_AGENT_MAX_WORDS	(BENCH_MAX_AGENT_ARGS + 9)
#define BENCH_DEFAULT_RUN_NS	(100 * NSEC_PER_MSEC)

/**
 * struct bench_options - the command line, with its defaults
 * @target: the device
 * @params: the parameters of every job, with the first value of each list and no size
 * @load: what runs beside every job
 * @buffer: the parameters of the buffer, except for its size
 * @cpus: the workers' CPUs. If it is empty, the module chooses
 * @grid: the lists. If it has no size, the input's length is used
 * @rounds: how often the grid is run, or 0 without --rounds
 * @resume: @save holds results to keep
 * @dry_run: only count the jobs
 * @like: the profile to replay, in place of a grid; or NULL
 * @runs: the number of timed runs in each job
 * @count: transfers a run, or 0 to calibrate it to @duration_ns
 * @duration_ns: how long a calibrated run should take
 * @warmup: runs to discard, besides those that calibrate
 * @no_latency: never make a separate pass to measure latency
 * @input: the data's source, on whichever side that is; or NULL
 * @output: where it is stored, on the other side; or NULL
 * @expect: on the host, what to-host should bring; or NULL
 * @tag: names the CSV files; or NULL
 * @save: gets the JSON; or NULL
 * @record: gets a trace of the jobs; or NULL
 * @sampler: the period and the counters for @record
 * @remote: the command that reaches the DPU; or NULL
 * @agent_path: the agent's name on the DPU
 * @agent_args: further arguments for the agent
 * @nr_agent_args: the number of @agent_args
 * @format: the format of stdout
 * @csv: stdout gets a row for each run instead
 * @gave_sizes: --size was given
 * @gave_depth: --depth was given
 * @auto_depth: its value was "auto"
 * @gave_queues: --queues was given
 */
struct bench_options {
	struct target target;
	struct dpuscope_params params;
	struct bench_load_spec load;
	struct dpuscope_buffer_params buffer;
	struct placement_cpus cpus;
	struct grid grid;
	uint32_t rounds;
	bool resume;
	bool dry_run;
	const char *like;
	uint32_t runs;
	uint64_t count;
	uint64_t duration_ns;
	uint32_t warmup;
	bool no_latency;
	const char *input;
	const char *output;
	const char *expect;
	const char *tag;
	const char *save;
	const char *record;
	struct sampler_settings sampler;
	const char *remote;
	const char *agent_path;
	const char *agent_args[BENCH_MAX_AGENT_ARGS];
	size_t nr_agent_args;
	enum emit_format format;
	bool csv;
	bool gave_sizes;
	bool gave_depth;
	bool auto_depth;
	bool gave_queues;
};

/**
 * struct bench_request - one job, as it is asked for
 * @engine: if this is not the session's, the device is bound again
 * @params: its parameters. The session sets those called fill and any_node
 * @load: the load of the session's options, or NULL for none
 * @runs: the number of timed runs
 * @warmup: runs to discard, besides those that calibrate
 * @count: transfers a run, or 0 to calibrate it to @duration_ns
 * @duration_ns: how long a calibrated run should take
 * @no_latency: never make a separate pass to measure latency
 * @auto_depth: search for the depth
 * @unloaded: also measure the latency at depth 1, unless the job has a rate
 */
struct bench_request {
	const struct engine *engine;
	struct dpuscope_params params;
	const struct bench_load_spec *load;
	uint32_t runs;
	uint32_t warmup;
	uint64_t count;
	uint64_t duration_ns;
	bool no_latency;
	bool auto_depth;
	bool unloaded;
};

/**
 * struct bench_flow - one direction of a job
 * @runs: the runs that finished
 * @sum: the totals of those runs. Its errors include those of a failed run
 * @warmup_bytes: moved by warm-up and calibration
 * @latency_bytes: moved by separate passes for latency
 * @unfinished_bytes: moved by a run that failed or was interrupted
 * @latency: unknown if it has no samples
 * @histogram: those samples. It stays empty if the module is too old to give them
 * @unloaded_latency_ns: the median latency at depth 1, or 0 if that is unknown
 * @held: whether the job's rate was held
 */
struct bench_flow {
	struct tag_row *runs;
	struct dpuscope_flow_figures sum;
	uint64_t warmup_bytes;
	uint64_t latency_bytes;
	uint64_t unfinished_bytes;
	struct dpuscope_percentiles latency;
	struct histogram histogram;
	uint64_t unloaded_latency_ns;
	enum offered_verdict held;
};

/* One direction of one round. A latency that is unknown is 0. */
struct bench_round_flow {
	uint64_t ops;
	uint64_t p50_ns;
	uint64_t p99_ns;
	uint64_t unloaded_ns;
};

/* What the sums of a job do not tell about one of its rounds. */
struct bench_round {
	uint64_t count;
	uint64_t rate;
	struct bench_round_flow flow[DPUSCOPE_NR_DIRECTIONS];
};

/**
 * struct bench_job - the runs with one set of parameters
 * @request: what was asked for
 * @index: its index in the grid, if there is one
 * @rounds: the rounds that have finished, in a grid. The runs of each follow those of the last
 * @nr_rounds: the number of @rounds
 * @setup: as the kernel set it up. A direction that it lacks has no initiator
 * @count: transfers a run, in the round with the fewest; 0 if calibration did not finish
 * @nr_runs: the number of timed runs that finished
 * @flow: the figures of each direction
 * @host_cpu_ns: the CPU time of the host's workers, in those runs and both directions
 * @dpu_cpu_ns: the same for the agent's
 * @sync_ns: the time that those runs spent in DMA syncs
 * @retransmissions: those of both sides during the runs, if @retransmissions_known
 * @retransmissions_known: both sides could count them
 * @load: what the load of @request did
 * @foreign: the traffic of others during the runs
 * @memcpy_bytes_per_s: the baseline at this size, or NaN
 * @peak_transfers_per_s: what a percentage for the rate refers to, or 0
 * @failed: something other than Ctrl-C ended it
 */
struct bench_job {
	struct bench_request request;
	size_t index;
	struct bench_round *rounds;
	size_t nr_rounds;
	struct dpuscope_setup setup;
	uint64_t count;
	uint32_t nr_runs;
	struct bench_flow flow[DPUSCOPE_NR_DIRECTIONS];
	uint64_t host_cpu_ns;
	uint64_t dpu_cpu_ns;
	uint64_t sync_ns;
	uint64_t retransmissions;
	bool retransmissions_known;
	struct bench_load load;
	struct foreign foreign;
	double memcpy_bytes_per_s;
	double peak_transfers_per_s;
	bool failed;
};

/* The last peak that was measured on a connection, and the job that had it. 0 is none. */
struct bench_peak {
	struct dpuscope_params params;
	double transfers_per_s;
};

/* An input file on the host. @fd is valid if there is a @name. */
struct bench_file {
	const char *name;
	int fd;
	uint64_t bytes;
};

/**
 * struct bench_agent - an agent that we started
 * @input_bytes: the length of its input, or -1
 * @is_starting: the caller has started it in bench->remote, and has not read its announcement
 * @ready: it has announced itself, and waits for a descriptor
 * @stays: it will take another descriptor after this one's connection
 */
struct bench_agent {
	int64_t input_bytes;
	bool is_starting;
	bool ready;
	bool stays;
};

/* A job of the grid that its engine cannot do. */
struct bench_skip {
	size_t index;
	char *reason;
};

/* What a resumed file says of the commands before this one. @errors are those that ended them. */
struct bench_resumed {
	char date[32];
	char agent_machine[DPUSCOPE_NAME_LEN];
	char agent_device[DPUSCOPE_NAME_LEN];
	char **errors;
	size_t nr_errors;
};

/**
 * struct bench - a session
 * @options: the command line
 * @quiet: the caller may set this, so that jobs show no progress and print no notes
 * @label: the caller may set this to what the progress line says of the next job
 * @one_connection: the caller may set this if it will not renew the connection
 * @own_text: the caller may set this, so that bench_report() prints only @emit_extra's text
 * @emit_extra: optional: adds members and text to the end of each report
 * @extra: its argument
 * @engine: the engine in use
 * @binding: the hold on the device, if @bound
 * @bound: the device is bound with @engine
 * @connected: the device is open, with a buffer and its agent
 * @began: the workers are placed, and @facts is valid
 * @info: the device as it is bound; only the address if it never was
 * @infos: the same for each row of engine_table that has been used
 * @environment: where it ran
 * @map: the machine's netdevs and RDMA devices, once a job has needed them
 * @dev: the open device
 * @buffer_bytes: the least size of the next buffer
 * @peak: jobs that differ only in their percentage of it share this
 * @offer: the key and the relay, with the engine dma
 * @source: what to-dpu sends
 * @reference: what to-host should bring
 * @remote: the agent, if we started it
 * @agent: what is known of that agent
 * @handover: the files for an agent that we did not start
 * @jobs: one for each job that was set up. They move when one is added
 * @nr_jobs: the number of @jobs
 * @refusal: the error for which bench_measure() last returned -EDOM
 * @announced_disk: the disk that was last named as being overwritten
 * @granted: the last shortfall that was noted
 * @measured: this session has set up a job, and not only read some from a file
 * @skips: the jobs of the grid that are skipped
 * @nr_skips: the number of @skips
 * @save: the file of --save, while a grid runs
 * @resumed: all zero, unless a file has been resumed
 * @facts: what the findings are based on. This and the rest are valid if there is a job
 * @cpus: the CPUs that the workers ran on
 * @port_bits_per_s: the rate of the RDMA port, or NaN
 */
struct bench {
	struct bench_options options;
	bool quiet;
	char label[128];
	bool one_connection;
	bool own_text;
	void (*emit_extra)(struct emit *e, const struct bench *bench, void *extra);
	void *extra;

	const struct engine *engine;
	struct binding binding;
	bool bound;
	bool connected;
	bool began;
	struct device_info info;
	struct device_info infos[ENGINE_MAX];
	struct environment environment;
	struct traffic_map map;
	struct chardev dev;
	uint64_t buffer_bytes;
	struct bench_peak peak;
	struct offer offer;
	struct bench_file source;
	struct bench_file reference;
	struct remote remote;
	struct bench_agent agent;
	struct handover handover;
	struct bench_job *jobs;
	size_t nr_jobs;
	int refusal;
	char announced_disk[BENCH_DISK_TEXT_LEN];
	struct dpuscope_params granted;
	bool measured;
	struct bench_skip *skips;
	size_t nr_skips;
	struct bench_save *save;
	struct bench_resumed resumed;
	struct findings_facts facts;
	struct placement_cpus cpus;
	double port_bits_per_s;
};

/* Returns a session with the default options, or NULL with an error. */
struct bench *bench_new(void);
void bench_free(struct bench *bench);

/*
 * Finds the device and sets bench->engine: to @engine, or else to the one that the options name
 * or that fits. It changes nothing on the machine. bench_open() calls it, if nobody has.
 */
int bench_choose(struct bench *bench, const struct engine *engine);

/* Binds the device. Call interrupt_catch() first. @argv must outlive the session. */
int bench_open(struct bench *bench, const struct engine *engine, char **argv);

/* Binds the device with another engine. bench_measure() calls it if need be. */
int bench_change_engine(struct bench *bench, const struct engine *engine);

/* Gives the device back and ends the login. Call it after a failure too. Returns @err. */
int bench_close(struct bench *bench, int err);

/* Returns a request with the session's engine and options. Its size is for the caller to set. */
struct bench_request bench_request_default(const struct bench *bench);

/* Makes the next buffer large enough for a job with @params too. */
void bench_reserve(struct bench *bench, const struct dpuscope_params *params);

/* Logs in, allocates and connects, as far as @request needs. bench_measure() calls it. */
int bench_connect(struct bench *bench, const struct bench_request *request);

/*
 * Adds a job and runs it. If the engine cannot do it, this adds none and returns -EDOM with the
 * reason. After any other error, only bench_renew() and bench_close() may follow.
 */
int bench_measure(struct bench *bench, const struct bench_request *request);

/* Forgets a job that should not be among the results. */
void bench_drop_last_job(struct bench *bench);
void bench_job_free(struct bench_job *job);

/* Frees the buffer, so that the next job gets a new one, with new threads and a new connection. */
void bench_renew(struct bench *bench);

/* Does the same and ends the login, but keeps the device bound. bench_close() calls it. */
void bench_hang_up(struct bench *bench, bool failed);

/* These fail if @engine cannot be timed, and with -EUSAGE if it cannot do a job with @params. */
int bench_check_engine(const struct engine *engine);
int bench_check_job(const struct engine *engine, const struct dpuscope_params *params);

/* Also returns -EDOM for a job that the module is sure to refuse. */
int bench_check_possible(const struct engine *engine, const struct dpuscope_params *params);

static inline struct bench_job *bench_last_job(const struct bench *bench)
{
	return &bench->jobs[bench->nr_jobs - 1];
}

/* Returns the device as it was bound for @job. */
static inline const struct device_info *bench_job_info(const struct bench *bench,
						       const struct bench_job *job)
{
	return &bench->infos[job->request.engine - engine_table];
}

static inline bool bench_job_has(const struct bench_job *job, unsigned int direction)
{
	return job->setup.flow[direction].initiator;
}

/* A job with a rate keeps only what is due in flight, and need not fill its depth. */
static inline uint64_t bench_depth_count(const struct bench_job *job)
{
	if (job->setup.params.rate)
		return 1;
	return support_depth_count(&job->setup.params, job->setup.max_op_bytes);
}

/* Declares @direction, and sets it to each direction that @job has. */
#define bench_for_each_flow(direction, job) \
	for (unsigned int direction = !bench_job_has(job, DPUSCOPE_TO_HOST); \
	     (direction) < DPUSCOPE_NR_DIRECTIONS && bench_job_has(job, direction); (direction)++)

extern struct command_option bench_option_table[];

void bench_options_init(struct bench_options *options);

/* Returns a request with what the options say of every job. It has no engine. */
struct bench_request bench_options_request(const struct bench_options *options);

static inline uint32_t bench_nr_rounds(const struct bench_options *options)
{
	return options->rounds ?: 1;
}

/* Returns 0 or -EUSAGE. It checks only the words, and not the machine. */
int bench_options_parse(struct bench_options *options, struct args *args);

/* The options for the agent, which each command that drives a session has. */
enum {
	BENCH_ARG_REMOTE = ARG_AFTER_TARGET,
	BENCH_ARG_AGENT_PATH,
	BENCH_ARG_AGENT_ARG,
	BENCH_ARG_AFTER_AGENT,
};

#define BENCH_OPTION_REMOTE \
	{ "remote", BENCH_ARG_REMOTE, "CMD", "start it through CMD, such as 'ssh dpu'" }
#define BENCH_OPTION_AGENT_PATH \
	{ "agent-path", BENCH_ARG_AGENT_PATH, "PATH", "its name on the DPU (dpuscope-agent)" }
#define BENCH_OPTION_AGENT_ARG \
	{ "agent-arg", BENCH_ARG_AGENT_ARG, "ARG", "pass ARG to it; may be repeated" }

/* These parse what other commands take as bench does. @text is that of --allow-write. */
int bench_take_agent_option(struct bench_options *options, int key, const struct args *args);
int bench_parse_blocks(const char *text, uint64_t *first, uint64_t *count);

/* Fills @words with the agent's command line. It ends with NULL. */
void bench_agent_words(const struct bench_options *options, const char **words);

/* With --remote, makes an agent ready for a descriptor. It logs in only if none has stayed. */
int bench_agent_start(struct bench *bench);

/* Hands over the descriptor of the allocated buffer, and waits for the agent to connect. */
int bench_agent_connect(struct bench *bench);

/* Returns @err from the kernel, or the real cause if that was Ctrl-C or the agent's exit. */
int bench_agent_find_cause(struct bench *bench, int err);

/* Call these once the buffer has been freed. The first keeps an agent that can stay. */
void bench_agent_release(struct bench *bench);
void bench_agent_stop(struct bench *bench, bool failed);

/* Runs a job on a session that is connected. If it is refused or not set up, none is added. */
int bench_job_run(struct bench *bench, const struct bench_request *request);

/* Returns the name of the check that @direction of @job gets, or NULL. */
const char *bench_job_check(const struct bench *bench, const struct bench_job *job,
			    unsigned int direction);

/* Returns whether the command line leaves it to bench to add the unloaded latency. */
bool bench_wants_unloaded(const struct bench_options *options);

/* These emit a result's offered rate and its latency, and the lines that explain them. */
void bench_latency_emit_offer(struct emit *e, const struct bench_job *job, unsigned int direction);
void bench_latency_emit(struct emit *e, const struct bench_job *job, unsigned int direction);
void bench_latency_show_notes(struct emit *e, const struct bench *bench);

/* Says on stderr where the jobs will write. Call it when @job is set up, before its first run. */
void bench_disk_announce(struct bench *bench, const struct bench_job *job);

/* These name the disk and its bytes: in the text for all jobs, and in the JSON of one result. */
void bench_disk_show(struct emit *e, const struct bench *bench);
void bench_disk_emit(struct emit *e, const struct bench *bench, const struct bench_job *job,
		     unsigned int direction);

/* These refuse what memory cannot hold: before binding, and once the buffer is allocated. */
int bench_memory_check_results(const struct bench_options *options, size_t nr_results);
int bench_memory_check_jobs(const struct bench_options *options);

/* Checks --cpu and --numa against the machine. Without --cpu, it uses the node's CPUs. */
int bench_explain_place(struct bench_options *options);

/* Call these around the jobs. A child started after the first inherits the workers' CPUs. */
int bench_explain_begin(struct bench *bench);
void bench_explain_end(struct bench *bench);

/* Measures the baseline, where memory allows. Call it once the results and the device are safe. */
void bench_explain_time_memcpy(struct bench *bench);

/* These emit what comes before the results, inside each of them, and after them. */
void bench_explain_emit_setting(struct emit *e, const struct bench *bench);
void bench_explain_emit_result(struct emit *e, const struct bench *bench,
			       const struct bench_job *job, unsigned int direction);
void bench_explain_emit_findings(struct emit *e, const struct bench *bench);

struct stats_median bench_median_rate(const struct tag_row *runs, size_t nr);

/* Returns the median of a job's rates, with its interval: over the rounds, if there are several. */
struct stats_median bench_job_median(const struct bench *bench, const struct bench_job *job,
				     unsigned int direction);

/* Makes the runs of a job that has just finished its one round. */
int bench_round_finish(struct bench_job *job);

/* Adds that round to @to. Of one that did not finish, the second adds only costs and errors. */
int bench_round_add(struct bench_job *to, const struct bench_job *from);
void bench_round_abandon(struct bench_job *to, const struct bench_job *from);

void bench_rounds_emit(struct emit *e, const struct bench_job *job, unsigned int direction);

int bench_skip_add(struct bench *bench, size_t index, const char *reason);
void bench_skips_sort(struct bench *bench);
void bench_skips_emit(struct emit *e, const struct bench *bench);

/* The first refuses a disk that cannot hold the results. Call the second after each job. */
int bench_save_begin(struct bench *bench, size_t nr_results);
int bench_save_job(struct bench *bench, const struct bench_job *job);
void bench_save_end(struct bench *bench);

/* Takes the finished jobs from the file of --save, unless it is of another grid or machine. */
int bench_resume(struct bench *bench, char **argv);
int bench_resume_check_agent(const struct bench *bench);

/* Adds a job for each one in the array @results that has a finished round. */
int bench_restore(struct bench *bench, const struct member *results);

/* The words of a result's "path_flags". The table ends with an empty row. */
struct bench_path_flag {
	uint32_t flag;
	const char *name;
};

extern const struct bench_path_flag bench_path_flags[];

/* Emits the start of the JSON of a command that still runs, and opens "results" as a stream. */
void bench_report_emit_unfinished(struct emit *e, struct bench *bench);

/* Emits a job's results. The table gets a column for each of the @varied parameters of series.h. */
void bench_report_emit_job(struct emit *e, const struct bench *bench, const struct bench_job *job,
			   uint64_t varied);

/* Saves what is known so far, if bench_report() can replace that file. Keeps the recorded error. */
void bench_report_save_early(const struct bench *bench, int err);

/* Writes the JSON of a command that ended with @err. Returns 0 or its own failure. */
int bench_write_json(const struct bench *bench, int err, FILE *out);

/* Prints the table of runs, and on stderr the jobs that were skipped. */
int bench_csv_print(const struct bench *bench);

/* Prints the results of a command that ended with @err. Returns @err, or its own failure. */
int bench_report(const struct bench *bench, int err);

#endif
