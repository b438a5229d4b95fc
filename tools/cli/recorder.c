// SPDX-License-Identifier: GPL-2.0
/* Runs trace-cmd and the sampler together, for record and for bench --record. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/sysfs.h"
#include "cli/recorder.h"
#include "cli/report/report.h"
#include "process/interrupt.h"

#define START_TIMEOUT_MS	(120 * 1000)

struct capture_path {
	char text[PATH_MAX];
};

/* trace-cmd makes more files beside the trace, as root, so it gets a directory of its own. */
static struct capture_path capture_path(const struct recorder *recorder)
{
	struct capture_path path;

	snprintf(path.text, sizeof(path.text), "%s/trace.dat", recorder->dir.path);
	return path;
}

/* A second recorder would stop the first one's sampler, and restore the wrong settings. */
static int lock_device(struct recorder *recorder)
{
	const struct device_info *info = recorder->info;

	recorder->lock_fd = open(sysfs_path("class/dpuscope/dpuscope%u", info->index).text,
				 O_RDONLY | O_CLOEXEC);
	if (recorder->lock_fd >= 0 && flock(recorder->lock_fd, LOCK_EX | LOCK_NB) &&
	    errno == EAGAIN)
		return error_set(EBUSY, "%s is being recorded already; wait until that ends",
				 info->bdf.text);
	return 0;
}

static int check_tracefs(void)
{
	if (!tracefs_tracing_dir() || !tracefs_dir_exists(NULL, "instances"))
		return error_set(EACCES,
				 "cannot reach tracefs; recording needs root, and /sys/kernel/tracing");
	if (!tracefs_dir_exists(NULL, "events/dpuscope"))
		return error_set(ENOENT,
				 "tracefs has no dpuscope events; a module that was loaded by force gets none");
	return 0;
}

/*
 * trace-cmd records for as long as its command runs, and starts that once all is
 * set up. So cat's echo says that it is ready, and closing cat's input ends it,
 * even if we are killed.
 */
static int start_capture(struct recorder *recorder)
{
	struct capture_path path = capture_path(recorder);
	char filter[64], formats[PATH_MAX];
	const char *const words[] = {
		"trace-cmd", "record", "-q", "--no-filter", "-o", path.text,
		"-B", recorder->instance, "-C", "mono", "-e", "dpuscope", "-f", filter, "cat", NULL,
	};
	/*
	 * trace-cmd has no option to leave out the kernel's addresses, which our events do not
	 * need. It takes seconds to copy them, and turns kptr_restrict off while it does.
	 */
	const char *const hidden[] = {
		"/proc/kallsyms", "/proc/sys/kernel/kptr_restrict", formats, NULL,
	};
	int fds[2], err;

	snprintf(formats, sizeof(formats), "%s/printk_formats", tracefs_tracing_dir());
	snprintf(filter, sizeof(filter), "dev == \"%s\"", recorder->info->bdf.text);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return error_errno(errno, "cannot start trace-cmd");
	recorder->socket_fd = fds[0];
	err = file_write_all(fds[0], "to trace-cmd", "", 1) ?:
	      subprocess_start_hiding(&recorder->trace_cmd, words, "trace-cmd", fds[1], fds[1],
				      hidden);
	close(fds[1]);
	if (!err && recorder->trace_cmd.hide_errnum)
		error_note("warning: %s will hold the kernel's symbols; cannot hide them: %s",
			   recorder->output, strerror(recorder->trace_cmd.hide_errnum));
	return err;
}

static int no_room(void)
{
	return error_set(ENOSPC,
			 "%s is full, and trace-cmd keeps the recording there; make room, or set TMPDIR to another directory",
			 temp_root());
}

/* trace-cmd exits with the errno of its failure. */
static int wait_for_trace_cmd(struct recorder *recorder)
{
	int err = subprocess_wait(&recorder->trace_cmd), status = recorder->trace_cmd.status;

	return err && (status == ENOSPC || status == EDQUOT) ? no_room() : err;
}

static int await_capture(struct recorder *recorder)
{
	struct pollfd fd = { .fd = recorder->socket_fd, .events = POLLIN };
	char byte;

	do {
		int ready = interrupt_poll(&fd, 1, START_TIMEOUT_MS);

		if (ready < 0)
			return ready;
		if (!ready) {
			kill(-recorder->trace_cmd.pid, SIGKILL);
			return error_set(ETIMEDOUT, "trace-cmd does not start to record");
		}
		if (read(fd.fd, &byte, 1) != 1)
			return wait_for_trace_cmd(recorder) ?:
			       error_set(EIO, "trace-cmd ended before it recorded");
	} while (byte);
	return 0;
}

static bool looks_emulated(const char *bdf)
{
	char rdma[NAME_MAX + 1];

	return device_is_emulated(bdf) ||
	       (device_find_rdma(bdf, rdma, sizeof(rdma)) && device_rdma_is_software(rdma));
}

/* libtracefs 1.0 cannot open an instance that exists, so its files are named from the top. */
static int write_to_instance(const struct recorder *recorder, const char *file, const char *text)
{
	char name[NAME_MAX];

	snprintf(name, sizeof(name), "instances/%s/%s", recorder->instance, file);
	return tracefs_instance_file_write(NULL, name, text);
}

static int open_marker(struct recorder *recorder)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/instances/%s/trace_marker", tracefs_tracing_dir(),
		 recorder->instance);
	recorder->log.fd = open(path, O_WRONLY | O_CLOEXEC);
	return recorder->log.fd < 0 ? error_errno(errno, "cannot open %s", path) : 0;
}

static int mark_origin(struct recorder *recorder)
{
	const struct device_info *info = recorder->info;
	bool watched = engine_find(info->engine)->only_watches;

	/* Without an engine, we can tell that a device is emulated but not that it is real. */
	if (watched && !looks_emulated(info->bdf.text))
		return 0;
	recorder->log.emulated = watched || info->emulated;
	if (dprintf(recorder->log.fd, TRACE_ORIGIN_MARK " dev=%s emulated=%d path=%s\n",
		    info->bdf.text, recorder->log.emulated, info->path) < 0)
		return error_errno(errno, "cannot write to the trace instance %s",
				   recorder->instance);
	return 0;
}

/* The login comes before the recording, since it may wait for a password. */
static int prepare_tracks(struct recorder *recorder, const struct sampler_settings *settings,
			  const struct track_remote *remote)
{
	struct sampler_settings current = {};
	bool is_running;
	int err = settings->period_us ? 0 :
		  sampler_get_defaults(recorder->info->bdf.text, &current, &is_running);

	recorder->log.period_ns = MAX((settings->period_us ?: current.period_us) * NSEC_PER_USEC,
				      SAMPLING_MIN_PERIOD_NS);
	if (err || !remote->command)
		return err;
	return track_dpu_open(&recorder->dpu, remote, &recorder->log);
}

/* The tracks start after the sampler and stop before it, so that its samples cover theirs. */
static int start_tracks(struct recorder *recorder)
{
	recorder->processes = track_processes_start(recorder->info->bdf.text, &recorder->log);
	return track_dpu_start(&recorder->dpu);
}

static int stop_capture(struct recorder *recorder)
{
	char instance[PATH_MAX];
	int err = 0;

	if (recorder->socket_fd < 0)
		return 0;
	/* close() would break the socket before trace-cmd has written its last messages. */
	shutdown(recorder->socket_fd, SHUT_WR);
	if (recorder->trace_cmd.pid)
		err = wait_for_trace_cmd(recorder);
	close(recorder->socket_fd);
	/* If trace-cmd fails, it leaves its trace instance behind. */
	snprintf(instance, sizeof(instance), "%s/instances/%s", tracefs_tracing_dir(),
		 recorder->instance);
	if (rmdir(instance) && errno != ENOENT)
		error_note("the trace instance %s is in use, and stays", recorder->instance);
	return err;
}

/* This returns only the capture's failure, since a removed device still leaves a trace. */
static int put_back(struct recorder *recorder)
{
	bool gone = false;
	int err;

	track_processes_stop(recorder->processes);
	track_dpu_stop(&recorder->dpu);
	if (recorder->log.fd >= 0)
		close(recorder->log.fd);
	if (recorder->sampler.saved && sampler_control(&recorder->sampler, false)) {
		error_note("the recording ended early: %s", error_text());
		gone = true;
	}
	/* The sampler may restart with its old settings, and those samples must not be captured. */
	if (recorder->trace_cmd.pid)
		write_to_instance(recorder, "tracing_on", "0");
	if (sampler_give_back(&recorder->sampler) && !gone)
		error_print();
	track_dpu_close(&recorder->dpu);
	err = stop_capture(recorder);
	track_processes_free(recorder->processes);
	if (recorder->lock_fd >= 0)
		close(recorder->lock_fd);
	return err;
}

int recorder_start(struct recorder *recorder, const struct device_info *info,
		   const struct sampler_settings *settings, const char *output,
		   const struct track_remote *remote)
{
	int err;

	*recorder = (struct recorder){
		.info = info, .output = output, .lock_fd = -1, .socket_fd = -1,
		.log = { .fd = -1, .emulated = -1 },
	};
	snprintf(recorder->instance, sizeof(recorder->instance), "dpuscope-%d", getpid());
	err = check_tracefs() ?: lock_device(recorder) ?: temp_dir_create(&recorder->dir) ?:
	      sampler_borrow(&recorder->sampler, info->bdf.text, settings) ?:
	      prepare_tracks(recorder, settings, remote) ?:
	      start_capture(recorder) ?: await_capture(recorder) ?: open_marker(recorder) ?:
	      mark_origin(recorder) ?: sampler_control(&recorder->sampler, true) ?:
	      start_tracks(recorder);
	if (err)
		recorder_cancel(recorder);
	else if (recorder->sampler.was_running)
		error_note("the sampler of %s was running; it starts again after this recording",
			   info->bdf.text);
	return err;
}

void recorder_stop(struct recorder *recorder)
{
	struct error_saved saved;

	if (recorder->stopped)
		return;
	recorder->stopped = true;
	error_save(&saved);
	recorder->stop_err = put_back(recorder);
	error_save(&recorder->stop_text);
	error_restore(&saved);
}

void recorder_cancel(struct recorder *recorder)
{
	struct error_saved saved;

	error_save(&saved);
	recorder_stop(recorder);
	temp_dir_remove(&recorder->dir);
	error_restore(&saved);
}

static int deliver(const char *path, const char *output)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err;
	struct file_out out;

	if (fd < 0)
		return error_errno(errno, "cannot read %s", path);
	err = file_out_open(&out, output, 0) ?: temp_copy_to(fd, path, out.fd, output) ?:
	      file_out_commit(&out);
	file_out_abort(&out);
	close(fd);
	return err;
}

static void describe_tracks(const struct timeline *timeline)
{
	unsigned int nr_processes = 0;

	for (unsigned int i = timeline->nr_main; i < timeline->nr_devices; i++) {
		const struct timeline_device *device = timeline->devices[i];
		struct report_text clock = report_clock(device);

		if (*clock.text)
			error_note("and %" PRIu64 " of the DPU, %s", device->span.samples,
				   clock.text);
		else
			nr_processes++;
	}
	if (nr_processes)
		error_note("and those of %u hooked process%s", nr_processes,
			   nr_processes > 1 ? "es" : "");
}

static int describe(const char *path, const char *output)
{
	struct timeline timeline = {};
	int err = trace_open(&timeline.trace, path);

	timeline.trace.name = output;
	err = err ?: timeline_scan(&timeline);
	if (!err) {
		uint64_t samples = timeline.samples;

		for (unsigned int i = 0; i < timeline.nr_warnings; i++)
			report_warn(timeline.warnings[i]);
		error_note("recorded %" PRIu64 " sample%s in %s", samples, samples > 1 ? "s" : "",
			   output);
		describe_tracks(&timeline);
	}
	timeline_free(&timeline);
	return err;
}

int recorder_finish(struct recorder *recorder)
{
	struct capture_path path = capture_path(recorder);
	int err;

	recorder_stop(recorder);
	err = recorder->stop_err;
	error_restore(&recorder->stop_text);
	if (!err && deliver(path.text, recorder->output))
		return error_set(EIO, "%s; the trace is kept as %s", error_text(), path.text);
	err = err ?: describe(path.text, recorder->output);
	temp_dir_remove(&recorder->dir);
	return err;
}
