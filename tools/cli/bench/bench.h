/* SPDX-License-Identifier: GPL-2.0 */
/* "dpuscope bench" works in stages, one to a file, that each fill in a part of struct bench. */
#ifndef DPUSCOPE_CLI_BENCH_BENCH_H
#define DPUSCOPE_CLI_BENCH_BENCH_H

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
#include "results/support.h"
#include "results/tag.h"

#define BENCH_MAX_SIZES		256
#define BENCH_MAX_AGENT_ARGS	16

/* A size from a range is skipped if the engine cannot do it. */
struct bench_size {
	uint64_t bytes;
	bool from_range;
};

/**
 * struct bench_options - the command line, with its defaults
 * @target: the device
 * @params: the parameters of every job, except for the size
 * @buffer: the parameters of the buffer, except for its size
 * @cpus: the workers' CPUs. If it is empty, the module chooses
 * @sizes: the sizes to measure. With none, the input's length is used
 * @nr_sizes: the number of @sizes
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
 * @gave_sizes: --size was given
 * @gave_depth: --depth was given
 * @auto_depth: its value was "auto"
 * @gave_queues: --queues was given
 */
struct bench_options {
	struct target target;
	struct dpuscope_params params;
	struct dpuscope_buffer_params buffer;
	struct placement_cpus cpus;
	struct bench_size sizes[BENCH_MAX_SIZES];
	size_t nr_sizes;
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
	bool gave_sizes;
	bool gave_depth;
	bool auto_depth;
	bool gave_queues;
};

/**
 * struct bench_flow - one direction of a job
 * @runs: the runs that finished
 * @sum: the totals of those runs. Its errors include those of a failed run
 * @warmup_bytes: moved by warm-up and calibration
 * @latency_bytes: moved by a separate latency pass
 * @unfinished_bytes: moved by a run that failed or was interrupted
 * @latency: unknown if it has no samples
 */
struct bench_flow {
	struct tag_row *runs;
	struct dpuscope_flow_figures sum;
	uint64_t warmup_bytes;
	uint64_t latency_bytes;
	uint64_t unfinished_bytes;
	struct dpuscope_percentiles latency;
};

/**
 * struct bench_job - the runs of one size
 * @setup: as the kernel set it up. A direction that it lacks has no initiator
 * @count: transfers a run; 0 if calibration did not finish
 * @nr_runs: the number of timed runs that finished
 * @flow: the figures of each direction
 * @host_cpu_ns: the CPU time of the host's workers, in those runs and both directions
 * @dpu_cpu_ns: the same for the agent's
 * @sync_ns: the time that those runs spent in DMA syncs
 * @retransmissions: those of both sides during the runs, if @retransmissions_known
 * @retransmissions_known: both sides could count them
 * @memcpy_bytes_per_s: the baseline at this size, or NaN
 * @failed: something other than Ctrl-C ended it
 */
struct bench_job {
	struct dpuscope_setup setup;
	uint64_t count;
	uint32_t nr_runs;
	struct bench_flow flow[DPUSCOPE_NR_DIRECTIONS];
	uint64_t host_cpu_ns;
	uint64_t dpu_cpu_ns;
	uint64_t sync_ns;
	uint64_t retransmissions;
	bool retransmissions_known;
	double memcpy_bytes_per_s;
	bool failed;
};

/* An input file on the host. @fd is valid if there is a @name. */
struct bench_file {
	const char *name;
	int fd;
	uint64_t bytes;
};

/**
 * struct bench - the whole command
 * @options: its command line
 * @engine: the engine that it uses
 * @info: the device as it was bound; only the address if it never was
 * @environment: where it ran
 * @dev: the open device
 * @offer: the key and the relay, with the engine dma
 * @source: what to-dpu sends
 * @reference: what to-host should bring
 * @remote: the agent, if we started it
 * @handover: the files for an agent that we did not start
 * @jobs: one for each size that was set up
 * @nr_jobs: the number of @jobs
 * @skipped: sizes that the engine cannot do
 * @nr_skipped: the number of @skipped
 * @facts: what the findings are based on. This and the rest are valid if there is a job
 * @cpus: the CPUs that the workers ran on
 * @port_bits_per_s: the rate of the RDMA port, or NaN
 */
struct bench {
	struct bench_options options;
	const struct engine *engine;
	struct device_info info;
	struct environment environment;
	struct chardev dev;
	struct offer offer;
	struct bench_file source;
	struct bench_file reference;
	struct remote remote;
	struct handover handover;
	struct bench_job jobs[BENCH_MAX_SIZES];
	size_t nr_jobs;
	uint64_t skipped[BENCH_MAX_SIZES];
	size_t nr_skipped;
	struct findings_facts facts;
	struct placement_cpus cpus;
	double port_bits_per_s;
};

static inline bool bench_job_has(const struct bench_job *job, unsigned int direction)
{
	return job->setup.flow[direction].initiator;
}

static inline uint64_t bench_depth_count(const struct bench_job *job)
{
	return support_depth_count(&job->setup.params, job->setup.max_op_bytes);
}

/* Declares @direction, and sets it to each direction that @job has. */
#define bench_for_each_flow(direction, job) \
	for (unsigned int direction = !bench_job_has(job, DPUSCOPE_TO_HOST); \
	     (direction) < DPUSCOPE_NR_DIRECTIONS && bench_job_has(job, direction); (direction)++)

extern struct command_option bench_option_table[];

/* Returns 0 or -EUSAGE. It checks only the words, and not the machine. */
int bench_options_parse(struct bench_options *options, struct args *args);

/* Starts the agent if there is --remote. *@input_bytes gets the length of its input, or -1. */
int bench_agent_start(struct bench *bench, int64_t *input_bytes);

/* Hands over the descriptor of the allocated buffer, and waits for the agent to connect. */
int bench_agent_connect(struct bench *bench);

/* Returns @err from the kernel, or the real cause if that was Ctrl-C or the agent's exit. */
int bench_agent_find_cause(struct bench *bench, int err);

/* Stops the agent once the buffer has been freed. Keeps the recorded error. */
void bench_agent_stop(struct bench *bench, bool failed);

/* Adds a job and runs it. If the engine cannot do the size, it adds none and returns -EDOM. */
int bench_job_run(struct bench *bench, uint64_t size_bytes);

/* Returns the name of the check that @direction of @job gets, or NULL. */
const char *bench_job_check(const struct bench *bench, const struct bench_job *job,
			    unsigned int direction);

/* Says on stderr where the jobs will write. Call it when @job is set up, before its first run. */
void bench_disk_announce(const struct bench *bench, const struct bench_job *job);

/* These name the disk and its bytes: in the text for all jobs, and in the JSON of one result. */
void bench_disk_show(struct emit *e, const struct bench *bench);
void bench_disk_emit(struct emit *e, const struct bench *bench, const struct bench_job *job,
		     unsigned int direction);

/* These refuse what memory cannot hold: before binding, and once the buffer is allocated. */
int bench_memory_check_results(const struct bench_options *options);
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

/* Saves what is known so far, if bench_report() can replace that file. Keeps the recorded error. */
void bench_report_save_early(const struct bench *bench, int err);

/* Prints the results of a command that ended with @err. Returns @err, or its own failure. */
int bench_report(const struct bench *bench, int err);

#endif
