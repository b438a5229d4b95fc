// SPDX-License-Identifier: GPL-2.0
/* Keeps this process's ledger, and hands its sheets to the threads. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hook/timed.h"

/* A process leaves at most one file, so this many for each keeps them few. */
#define SWEEP_LIMIT	32

/* The file is never read back, so whoever overwrites it spoils only the counts. */
struct store {
	bool tried;
	struct ledger_file *file;
	struct ledger_name name;
	struct stat identity;
	int fd;
	unsigned int nr_sheets;
	unsigned int nr_qps;
	/* If a sheet's thread has ended, this holds its device's index plus 1. */
	uint16_t spare[LEDGER_MAX_SHEETS];
};

struct hook_object hook_no_object;
bool hook_timing;

__thread struct hook_thread hook_thread __static_tls = {
	.context.object = &hook_no_object, .cq.object = &hook_no_object,
	.qp.object = &hook_no_object,
};

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t setup_once = PTHREAD_ONCE_INIT;
static pthread_key_t thread_key;
static bool has_thread_key;
static int saved_cancel_state;
static struct store store;
static uint64_t started_ns;

static struct {
	char name[LEDGER_DEVICE_LEN];
	struct ledger_port port;
} devices[HOOK_MAX_DEVICES];

/* Calls for which no sheet can be had are counted here, and never read. */
static struct ledger_sheet discarded;

/* These keep the environment as it was at exec, since programs clear and overwrite theirs. */
static char directory[PATH_MAX];
static uint64_t profile_id, profile_secret;

/* open() and close() are cancellation points, which the calls that we wrap are not. */
static void lock_store(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_mutex_lock(&store_lock);
	saved_cancel_state = state;
}

void hook_unlock(void)
{
	int state = saved_cancel_state;

	pthread_mutex_unlock(&store_lock);
	pthread_setcancelstate(state, NULL);
}

/* The program may have closed the descriptor, and opened a file of its own in that place. */
static bool fd_is_ours(void)
{
	struct stat now;

	return store.file && !fstat(store.fd, &now) && now.st_dev == store.identity.st_dev &&
	       now.st_ino == store.identity.st_ino;
}

static void forget_sheets(void)
{
	hook_thread.context.object = &hook_no_object;
	hook_thread.cq.object = &hook_no_object;
	hook_thread.qp.object = &hook_no_object;
	free(hook_thread.sheets);
	free(hook_thread.staged);
	hook_thread.sheets = NULL;
	hook_thread.staged = NULL;
	hook_thread.nr_staged = 0;
	hook_thread.room = 0;
	hook_thread.open_row = 0;
}

static void thread_ended(void *arg __maybe_unused)
{
	lock_store();
	for (unsigned int i = 0; hook_thread.sheets && i < HOOK_MAX_DEVICES; i++) {
		struct ledger_counts *counts = hook_thread.sheets[i];

		if (counts && counts != &discarded.counts)
			store.spare[hook_sheet_of(counts) - store.file->sheets] = i + 1;
	}
	hook_unlock();
	forget_sheets();
}

/* The child makes a ledger of its own, if it ever has something to count. */
static void forked(void)
{
	int errnum = errno;

	if (fd_is_ours())
		close(store.fd);
	if (store.file)
		munmap(store.file, sizeof(*store.file));
	if (store.tried)
		memset(&store, 0, sizeof(store));
	forget_sheets();
	timed_forget();
	started_ns = monotonic_ns();
	hook_unlock();
	errno = errnum;
}

static void read_environment(void)
{
	const char *value = secure_getenv(LEDGER_PROFILE_ENV);

	started_ns = monotonic_ns();
	hook_timing = !strcmp(secure_getenv(LEDGER_TIMING_ENV) ?: "", "1");
	snprintf(directory, sizeof(directory), "%s", ledger_directory());
	if (!value || sscanf(value, "%" SCNx64 ":%" SCNx64, &profile_id, &profile_secret) != 2)
		profile_id = 0;
}

static __attribute__((__constructor__)) void process_starts(void)
{
	int errnum = errno;

	if (!*directory)
		read_environment();
	errno = errnum;
}

static void set_up(void)
{
	/* Another library's constructor can come before ours. */
	process_starts();
	has_thread_key = !pthread_key_create(&thread_key, thread_ended);
	pthread_atfork(lock_store, hook_unlock, forked);
}

void hook_lock(void)
{
	pthread_once(&setup_once, set_up);
	lock_store();
}

/* Other threads may still count, so the mapping stays. A reader that has it open loses nothing. */
static __attribute__((__destructor__)) void process_ends(void)
{
	char path[sizeof(directory) + sizeof(struct ledger_name_text)];
	int errnum = errno;

	if (!store.file || store.name.pid != (uint32_t)getpid())
		return;
	store.file->header.ended_ns = monotonic_ns();
	if (!profile_id) {
		snprintf(path, sizeof(path), "%s/%s", directory,
			 ledger_format_name(&store.name).text);
		unlink(path);
	}
	errno = errnum;
}

/* Touching a hole in a full tmpfs raises SIGBUS, and passing the size limit SIGXFSZ. */
static bool allocate(size_t offset, size_t bytes)
{
	struct rlimit limit;
	int errnum;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < offset + bytes)
		return false;
	do {
		errnum = posix_fallocate(store.fd, offset, bytes);
	} while (errnum == EINTR);
	return !errnum;
}

/* Only the parts in use are accessible, or else mlockall() would fill the holes between them. */
static bool reserve(struct ledger_file *file, void *part, size_t bytes)
{
	size_t offset = (char *)part - (char *)file, before = offset % getpagesize();

	return allocate(offset, bytes) &&
	       !mprotect((char *)part - before, before + bytes, PROT_READ | PROT_WRITE);
}

/* Makes a part of the mapped file safe to write. */
#define RESERVE(part)	(fd_is_ours() && reserve(store.file, &(part), sizeof(part)))

static bool map_ledger(void)
{
	struct ledger_file *file;

	if (fstat(store.fd, &store.identity))
		return false;
	file = mmap(NULL, sizeof(*file), PROT_NONE, MAP_SHARED, store.fd, 0);
	if (file == MAP_FAILED)
		return false;
	if (!reserve(file, &file->header, sizeof(file->header))) {
		munmap(file, sizeof(*file));
		return false;
	}
	file->header.secret = profile_secret;
	file->header.started_ns = started_ns;
	prctl(PR_GET_NAME, file->header.comm);
	memcpy(file->header.magic, LEDGER_MAGIC, sizeof(LEDGER_MAGIC));
	__atomic_store_n(&store.file, file, __ATOMIC_RELEASE);
	return true;
}

/* The ledger must not take the number of a closed standard stream, or it would get its text. */
static int open_directory(int *placeholders)
{
	int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && fd <= STDERR_FILENO) {
		*placeholders |= 1 << fd;
		fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	}
	return fd;
}

/* A ledger that cannot be filled stays empty, so that profile sees that counts are missing. */
static void open_ledger(void)
{
	int dir_fd, placeholders = 0;

	store.tried = true;
	store.name = (struct ledger_name){
		.uid = geteuid(), .pid = getpid(), .profile_id = profile_id, .tag = ledger_random(),
	};
	dir_fd = open_directory(&placeholders);
	if (dir_fd >= 0) {
		ledger_sweep(dir_fd, SWEEP_LIMIT);
		store.fd = ledger_create(dir_fd, &store.name);
		if (store.fd >= 0 && !map_ledger())
			close(store.fd);
		close(dir_fd);
	}
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (placeholders & 1 << fd)
			close(fd);
}

void hook_note_loss(void)
{
	struct ledger_file *file = __atomic_load_n(&store.file, __ATOMIC_ACQUIRE);

	if (file)
		__atomic_store_n(&file->header.incomplete, 1, __ATOMIC_RELAXED);
}

static struct ledger_counts *claim_sheet(unsigned int device)
{
	struct ledger_sheet *sheet;

	if (!store.tried)
		open_ledger();
	for (unsigned int i = 0; i < store.nr_sheets; i++) {
		if (store.spare[i] == device + 1) {
			store.spare[i] = 0;
			return &store.file->sheets[i].counts;
		}
	}
	if (store.nr_sheets == LEDGER_MAX_SHEETS || !RESERVE(store.file->sheets[store.nr_sheets])) {
		hook_note_loss();
		return &discarded.counts;
	}
	sheet = &store.file->sheets[store.nr_sheets++];
	memcpy(sheet->device, devices[device].name, sizeof(sheet->device));
	sheet->port = devices[device].port;
	__atomic_store_n(&store.file->header.nr_sheets, store.nr_sheets, __ATOMIC_RELEASE);
	return &sheet->counts;
}

struct ledger_file *hook_timed_ledger(void)
{
	if (!store.tried)
		open_ledger();
	if (!RESERVE(store.file->timing))
		return NULL;
	hook_set_clock();
	store.file->timing.clock = hook_clock;
	__atomic_store_n(&store.file->header.timed, 1, __ATOMIC_RELEASE);
	return store.file;
}

struct ledger_qp *hook_add_qp_record(void)
{
	if (store.nr_qps == LEDGER_MAX_QPS || !RESERVE(store.file->qps[store.nr_qps]))
		return NULL;
	__atomic_store_n(&store.file->timing.nr_qps, store.nr_qps + 1, __ATOMIC_RELEASE);
	return &store.file->qps[store.nr_qps++];
}

static noinline struct ledger_counts *first_sheet(unsigned int device)
{
	struct ledger_counts *counts = &discarded.counts;
	int errnum = errno;

	hook_lock();
	if (!hook_thread.sheets)
		hook_thread.sheets = calloc(HOOK_MAX_DEVICES, sizeof(*hook_thread.sheets));
	if (hook_thread.sheets) {
		counts = claim_sheet(device);
		hook_thread.sheets[device] = counts;
		if (has_thread_key)
			pthread_setspecific(thread_key, &hook_thread);
	} else {
		hook_note_loss();
	}
	hook_unlock();
	errno = errnum;
	return counts;
}

struct ledger_counts *hook_sheet(unsigned int device)
{
	if (likely(hook_thread.sheets && hook_thread.sheets[device]))
		return hook_thread.sheets[device];
	return first_sheet(device);
}

void hook_read_line(const char *path, char *line, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? 0 : read(fd, line, size - 1);

	line[len > 0 ? len : 0] = '\0';
	line[strcspn(line, "\n")] = '\0';
	if (fd >= 0)
		close(fd);
}

static void describe_port(struct ledger_port *port, const struct ibv_device *device)
{
	char path[sizeof(device->ibdev_path) + 16], board[16];

	snprintf(path, sizeof(path), "%s/board_id", device->ibdev_path);
	hook_read_line(path, board, sizeof(board));
	port->simulated = !strcmp(board, "simulated");
	snprintf(path, sizeof(path), "%s/ports/2", device->ibdev_path);
	if (!access(path, F_OK))
		return;
	snprintf(path, sizeof(path), "%s/ports/1/rate", device->ibdev_path);
	hook_read_line(path, port->rate, sizeof(port->rate));
}

unsigned int hook_device(const struct ibv_context *context)
{
	const char *name = hook_device_name(context);
	unsigned int i = 0;

	while (i < HOOK_MAX_DEVICES && *devices[i].name &&
	       strncmp(devices[i].name, name, LEDGER_DEVICE_LEN - 1))
		i++;
	if (i == HOOK_MAX_DEVICES || *devices[i].name)
		return i;
	snprintf(devices[i].name, sizeof(devices[i].name), "%s", name);
	if (context->device && *context->device->ibdev_path)
		describe_port(&devices[i].port, context->device);
	return i;
}

static noinline bool grow_stage(void)
{
	size_t room = 2 * hook_thread.room + 256;
	struct hook_request *staged;
	int errnum = errno;

	staged = reallocarray(hook_thread.staged, room, sizeof(*staged));
	errno = errnum;
	if (!staged) {
		hook_note_loss();
		return false;
	}
	hook_thread.staged = staged;
	hook_thread.room = room;
	return true;
}

struct hook_request *hook_stage(const void *key, enum hook_api api, uint64_t bytes)
{
	struct hook_request *request;

	if (unlikely(hook_thread.nr_staged == hook_thread.room) && !grow_stage())
		return NULL;
	request = &hook_thread.staged[hook_thread.nr_staged++];
	request->key = key;
	request->api = api;
	request->bytes = bytes;
	return request;
}
