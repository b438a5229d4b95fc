// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: race-files BDF ENGINE SECONDS DIRECTORY...
 *
 * Threads read and write whatever files they find below the directories, while
 * one more makes netlink requests and another binds and unbinds. It ends once the
 * time is up and every file has been visited, and prints its counts. It fails if
 * a call does not return, or if netlink refuses one without saying why.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <linux/genetlink.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "uapi/dpuscope_netlink.h"

#define NR_WRITERS	3
#define NR_RACERS	(NR_WRITERS + 2)
#define MAX_FILES	256
#define MAX_WORDS	6
#define DEADLINE_S	60
#define OVERTIME_S	20
#define PICK(array)	((array)[random() % (sizeof(array) / sizeof(*(array)))])

struct racer {
	pthread_t thread;
	const char *doing;
	atomic_long since_s;
	atomic_bool ended;
};

struct file {
	char *path;
	bool readable, writable;
	atomic_uint visits;
};

struct message {
	struct nlmsghdr header;
	char bytes[32768];
};

static char bdf[32], bind_line[64];
static const char *engine;
static struct file files[MAX_FILES];
static unsigned int nr_files;
static uint16_t family;
static atomic_uint operations, writes_taken, requests_taken, unbinds;
static atomic_bool late, over;

/* What is likely to get past a file's parser. Any other file gets the last line's. */
static const struct {
	const char *pattern;
	const char *words[MAX_WORDS];
} vocabulary[] = {
	{ "*/dpuscope/bind", { bind_line, bind_line, bdf } },
	{ "*/*bind", { bdf } },
	{ "*/size", { "64K", "64K", "3M", "4097", "0" } },
	{ "*/sync", { "cpu", "device" } },
	{ "*/transfer", { "to-host size=4K", "to-host size=4K count=50 queues=2 completion=irq",
			  "to-host size=4K count=1000000000", "to-dpu" } },
	{ "*/period_*", { "5000", "1", "100000" } },
	{ "*/counter?", { "default", "none", "0x1", "maps_both", "clock type=1" } },
	{ "*", { "1", "0", "1", "0", "nonsense" } },
};

static time_t now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static void begin(struct racer *racer, const char *what)
{
	racer->since_s = now_s();
	__atomic_store_n(&racer->doing, what, __ATOMIC_RELAXED);
	operations++;
}

/* The driver core adds uevent and power/ to every directory, and they run none of our code. */
static void find_files(char **directories)
{
	FTS *tree = fts_open(directories, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	FTSENT *entry;

	while (tree && (entry = fts_read(tree))) {
		if (entry->fts_errno)
			errx(1, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
		if (!strcmp(entry->fts_name, "power"))
			fts_set(tree, entry, FTS_SKIP);
		if (entry->fts_info != FTS_F || !strcmp(entry->fts_name, "uevent"))
			continue;
		if (nr_files == MAX_FILES)
			errx(1, "there are more than %d files", MAX_FILES);
		files[nr_files].path = strdup(entry->fts_path);
		files[nr_files].readable = entry->fts_statp->st_mode & 0400;
		files[nr_files++].writable = entry->fts_statp->st_mode & 0200;
	}
	if (!nr_files)
		errx(1, "there are no files");
	fts_close(tree);
}

static const char *word_for(const char *path)
{
	const char *word = NULL;
	size_t i = 0;

	while (fnmatch(vocabulary[i].pattern, path, 0))
		i++;
	while (!word)
		word = PICK(vocabulary[i].words);
	return word;
}

static void visit(struct file *file)
{
	int fd = open(file->path, !file->writable ? O_RDONLY : file->readable ? O_RDWR : O_WRONLY);
	const char *word = word_for(file->path);
	char text[4096];

	if (fd < 0) {
		usleep(10000);
		return;
	}
	file->visits++;
	if (file->writable && write(fd, word, strlen(word)) > 0)
		writes_taken++;
	if (file->readable && pread(fd, text, sizeof(text), 0) < 0 && errno == EFAULT)
		err(1, "%s", file->path);
	close(fd);
}

static struct file *unvisited(void)
{
	for (unsigned int i = 0; i < nr_files; i++)
		if (!files[i].visits)
			return &files[i];
	return NULL;
}

/*
 * Half of the visits go round in order. A file can still be missed for long, if its turns come
 * while the device is unbound. So once it is late, the files that were missed come first.
 */
static void *write_files(void *arg)
{
	static atomic_uint turn;
	struct racer *racer = arg;

	while (!over) {
		struct file *file = late ? unvisited() : NULL;

		if (!file)
			file = &files[(random() % 2 ? turn++ : random()) % nr_files];
		begin(racer, file->path);
		visit(file);
	}
	racer->ended = true;
	return NULL;
}

static void start_message(struct message *message, uint16_t type, uint8_t cmd, uint16_t flags)
{
	message->header = (struct nlmsghdr){
		.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN),
		.nlmsg_type = type,
		.nlmsg_flags = NLM_F_REQUEST | flags,
	};
	*(struct genlmsghdr *)message->bytes = (struct genlmsghdr){ cmd, 1, 0 };
}

static void put(struct message *message, uint16_t type, const void *data, size_t len)
{
	struct nlattr *attr = (void *)((char *)message + message->header.nlmsg_len);

	*attr = (struct nlattr){ NLA_HDRLEN + len, type };
	memcpy(attr + 1, data, len);
	message->header.nlmsg_len += NLA_ALIGN(attr->nla_len);
}

static void take_family(struct nlmsghdr *header)
{
	char *at = (char *)NLMSG_DATA(header) + GENL_HDRLEN;

	while (((struct nlattr *)at)->nla_type != CTRL_ATTR_FAMILY_ID)
		at += NLA_ALIGN(((struct nlattr *)at)->nla_len);
	family = *(uint16_t *)(at + NLA_HDRLEN);
}

/* Each call has a socket of its own, whose end releases the observer. Returns -errno. */
static int call(struct message *message)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC), on = 1, error;
	bool is_dump = message->header.nlmsg_flags & NLM_F_DUMP;
	struct nlmsghdr *header = NULL;
	ssize_t len = 0;

	if (fd < 0 || setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    send(fd, message, message->header.nlmsg_len, 0) < 0)
		err(1, "netlink");
	for (;; header = NLMSG_NEXT(header, len)) {
		if (!NLMSG_OK(header, len)) {
			header = &message->header;
			len = recv(fd, message, sizeof(*message), 0);
			if (len <= 0)
				err(1, "netlink");
		}
		if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE)
			break;
		if (header->nlmsg_type == GENL_ID_CTRL)
			take_family(header);
	}
	close(fd);
	error = *(int *)NLMSG_DATA(header);
	if (error && !is_dump && !(header->nlmsg_flags & NLM_F_ACK_TLVS))
		errx(1, "netlink gave no reason for: %s", strerror(-error));
	return error;
}

static bool ask(struct racer *racer, uint8_t cmd)
{
	bool is_dump = cmd == DPUSCOPE_CMD_COUNTER_GET || cmd == DPUSCOPE_CMD_PROFILE_GET ||
		       cmd == DPUSCOPE_CMD_PROCESS_GET;
	static const uint16_t switches[] = {
		DPUSCOPE_A_CONTROL, DPUSCOPE_A_ENABLE_OBSERVER, DPUSCOPE_A_ENABLE_OPS,
	};
	uint8_t on = random() % 2;
	struct message message;

	begin(racer, "netlink");
	start_message(&message, family, cmd, is_dump ? NLM_F_DUMP : NLM_F_ACK);
	put(&message, DPUSCOPE_A_BDF, bdf, strlen(bdf) + 1);
	if (cmd == DPUSCOPE_CMD_BIND)
		put(&message, DPUSCOPE_A_ENGINE, engine, strlen(engine) + 1);
	if (cmd == DPUSCOPE_CMD_SAMPLER_SET)
		put(&message, PICK(switches), &on, sizeof(on));
	if (call(&message))
		return false;
	requests_taken++;
	return true;
}

static void *make_requests(void *arg)
{
	struct racer *racer = arg;

	while (!over) {
		uint8_t cmd = 1 + random() % (__DPUSCOPE_CMD_MAX - 1);

		if (cmd != DPUSCOPE_CMD_UNBIND && !ask(racer, cmd))
			usleep(10000);
	}
	racer->ended = true;
	return NULL;
}

/* A writer may be in an endless run, so this goes on until the others have ended. */
static void *rebind(void *arg)
{
	struct racer *racer = arg;

	for (;;) {
		ask(racer, DPUSCOPE_CMD_BIND);
		usleep(random() % 1500000);
		unbinds += ask(racer, DPUSCOPE_CMD_UNBIND);
		if (racer->ended)
			return NULL;
	}
}

static void supervise(struct racer *racers, time_t end_s)
{
	const struct file *missed;
	unsigned int running;

	do {
		usleep(200000);
		missed = unvisited();
		late = now_s() >= end_s + OVERTIME_S;
		if (now_s() >= end_s && !missed && unbinds)
			over = true;
		if (!over && now_s() > end_s + 2 * DEADLINE_S)
			errx(1, "%s never succeeded", missed ? missed->path : "an unbind");
		running = 0;
		for (unsigned int i = 0; i < NR_RACERS; i++) {
			if (racers[i].ended)
				continue;
			running++;
			if (now_s() > racers[i].since_s + DEADLINE_S)
				errx(1, "%s did not return in %d s",
				     __atomic_load_n(&racers[i].doing, __ATOMIC_RELAXED),
				     DEADLINE_S);
		}
	} while (running > 1);
	racers[NR_RACERS - 1].ended = true;
}

int main(int argc, char **argv)
{
	static struct racer racers[NR_RACERS];
	static struct message message;

	if (argc < 5)
		errx(2, "usage: race-files BDF ENGINE SECONDS DIRECTORY...");
	engine = argv[2];
	snprintf(bdf, sizeof(bdf), "%s", argv[1]);
	snprintf(bind_line, sizeof(bind_line), "%s %s", bdf, engine);
	srandom(now_s());
	find_files(argv + 4);
	start_message(&message, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	put(&message, CTRL_ATTR_FAMILY_NAME, DPUSCOPE_GENL_NAME, sizeof(DPUSCOPE_GENL_NAME));
	call(&message);
	printf("files=%u ", nr_files);
	fflush(stdout);

	for (unsigned int i = 0; i < NR_RACERS; i++) {
		racers[i].since_s = now_s();
		if (pthread_create(&racers[i].thread, NULL, i < NR_WRITERS ? write_files :
				   i == NR_WRITERS ? make_requests : rebind, &racers[i]))
			errx(1, "cannot start a thread");
	}
	supervise(racers, now_s() + atoi(argv[3]));
	for (unsigned int i = 0; i < NR_RACERS; i++)
		pthread_join(racers[i].thread, NULL);
	printf("operations=%u writes_taken=%u requests_taken=%u unbinds=%u\n", operations,
	       writes_taken, requests_taken, unbinds);
	return 0;
}
