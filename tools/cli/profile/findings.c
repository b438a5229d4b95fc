// SPDX-License-Identifier: GPL-2.0
/*
 * Finds what limits a hooked program. An unknown figure is NaN, and each test is written so that
 * it then fails. Documentation/profiling.rst lists the thresholds.
 */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "cli/profile/profile.h"
#include "results/findings.h"

#define LINK_SHARE		0.85
/* A card can pass traffic between its own functions faster than its port would. */
#define PORT_TOLERANCE		1.02
#define SMALL_BYTES		1024
#define INLINE_BYTES		64
/* Above this, a round trip is little beside the time that the bytes take. */
#define DEPTH_MAX_BYTES		(1 << 20)
#define SHALLOW			32
/* A request that waits behind others takes at least this many times the least latency. */
#define QUEUED_FACTOR		2
#define IDLE_SHARE		0.5
#define OCCUPIED_SHARE		0.9
/* A program that waits for the device polls in vain, and one that lags behind it does not. */
#define WAITING_EMPTY_SHARE	0.5
#define LAGGING_EMPTY_SHARE	0.05
#define LAGGING_NS		5000
#define PROMPT_SHARE		0.125
#define MIN_REGISTRATIONS	10
#define REGISTRATION_SHARE	0.05

struct analysis {
	struct emit *e;
	const struct profile_tally *tally;
	struct profile_traffic traffic;
	struct profile_figures figures;
	double size_bytes;
	/* The time from first post to last event, summed over processes and devices. */
	double span_ns;
	bool waits;
};

/* The names are those of ibv_wc_status_str(), by the values of enum ibv_wc_status. */
static const struct {
	const char *name;
	const char *advice;
} failures[] = {
	[1] = { "local length error", "Make each receive as long as the longest message." },
	[2] = { "local QP operation error", "Check each request against the queue's limits." },
	[4] = { "local protection error", "Check the lkey, the range and the region's access." },
	[9] = { "remote invalid request error",
		"Check the peer's qp_access_flags, and the length of its receives." },
	[10] = { "remote access error", "Check the rkey, the range and the peer's access flags." },
	[11] = { "remote operation error", "See what the peer's own completions say." },
	[12] = { "transport retry counter exceeded",
		 "The peer did not answer: check that it is ready, and the GID and MTU." },
	[13] = { "RNR retry counter exceeded", "Have the peer post its receives sooner." },
};

void profile_emit_remark(struct emit *e, const char *label, const char *code, const char *fmt, ...)
{
	char text[FINDING_TEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	emit_object(e, NULL);
	emit_string(e, "code", NULL, code);
	emit_string(e, "text", NULL, text);
	emit_shown(e, label, "[%s] %s", code, text);
	emit_close(e);
}

#define add(a, ...)	profile_emit_remark((a)->e, "finding", __VA_ARGS__)

/* Receives are flushed whenever a connection ends, so flushes alone are no fault. */
static void find_errors(const struct analysis *a)
{
	const uint64_t *errors = a->tally->counts.errors;
	uint64_t failed = errors[HOOK_POLL_FAILED] + errors[HOOK_CQ_EX_FAILED], refused = 0;
	uint64_t unregistered = errors[HOOK_REG_MR] + errors[HOOK_REG_DMABUF_MR];
	uint32_t status = a->tally->failure;
	bool named = status < ARRAY_SIZE(failures) && failures[status].name;
	char first[80] = "";

	for (int i = HOOK_NONE + 1; i < HOOK_POLL_TX; i++)
		refused += errors[i];
	if (status)
		snprintf(first, sizeof(first), " The first had status %" PRIu32 "%s%s.", status,
			 named ? ", " : "", named ? failures[status].name : "");
	if (failed)
		add(a, "errors",
		    "%" PRIu64 " completion(s) failed, and %" PRIu64
		    " more were flushed. A failure stops its queue pair.%s %s", failed,
		    errors[HOOK_POLL_FLUSHED] + errors[HOOK_CQ_EX_FLUSHED], first,
		    named ? failures[status].advice : "Print each with ibv_wc_status_str().");
	if (refused)
		add(a, "errors",
		    "The provider refused %" PRIu64
		    " request(s), as it does when a queue is full. Poll before you post more, or raise max_send_wr and max_recv_wr.",
		    refused);
	if (unregistered)
		add(a, "errors",
		    "%" PRIu64
		    " registration(s) of memory failed. Check ulimit -l, and the access flags.",
		    unregistered);
}

static void find_registration(const struct analysis *a)
{
	static const char advice[] = "Register the buffers once and use them again.";
	const struct ledger_cell *all = &a->traffic.registered;
	const double *of = a->figures.of;
	double share = of[PROFILE_REGISTRATION_NS] / a->span_ns;

	if (of[PROFILE_REGISTRATIONS] >= MIN_REGISTRATIONS && share >= REGISTRATION_SHARE)
		add(a, "registration",
		    "Memory is registered in the data path. %.0f registrations came between the first post and the last, and with their releases took %s, or %.0f%% of that time. %s",
		    of[PROFILE_REGISTRATIONS], units_time(of[PROFILE_REGISTRATION_NS]).text,
		    100 * share, advice);
	else if (isnan(share) && all->count >= PROFILE_MIN_REQUESTS &&
		 all->count >= a->traffic.posted.count / 2)
		add(a, "registration",
		    "Memory seems to be registered in the data path: %" PRIu64
		    " times, for %" PRIu64 " requests. %s --timing shows what it costs.",
		    all->count, a->traffic.posted.count, advice);
}

static bool fills(const struct analysis *a, double rate, double ceiling, const char *what)
{
	if (!(rate >= LINK_SHARE * ceiling && rate <= PORT_TOLERANCE * ceiling))
		return false;
	add(a, "link",
	    "The link is the limit. %s is %.0f%% of the %s that %s carries. Only fewer bytes or a faster link would help.",
	    units_rate(rate).text, 100 * rate / ceiling, units_rate(ceiling).text, what);
	return true;
}

/* A rate over the elapsed time is less than the true one, so it too can show a full link. */
static bool find_full_link(const struct analysis *a)
{
	const struct profile_traffic *traffic = &a->traffic;
	bool incoming = traffic->fetched.bytes > traffic->pushed.bytes;
	struct profile_ceilings ceilings = profile_ceilings_of(a->tally, a->size_bytes, incoming);
	double rate = a->figures.of[PROFILE_BYTES_PER_S];

	if (isnan(rate))
		rate = 1e9 * traffic->posted.bytes / a->tally->elapsed_ns;
	rate *= (double)(incoming ? traffic->fetched : traffic->pushed).bytes /
		traffic->posted.bytes;
	return fills(a, rate, ceilings.pcie, "PCIe") || fills(a, rate, ceilings.port, "the port");
}

static double signalled_in_flight(const double *of)
{
	return of[PROFILE_IN_FLIGHT] * of[PROFILE_SIGNALLED_SHARE];
}

/* With one signalled request at a time, a spread of latencies is only the path's own. */
static bool is_queued(const double *of)
{
	return of[PROFILE_P50_NS] >= QUEUED_FACTOR * of[PROFILE_MIN_NS] &&
	       signalled_in_flight(of) >= QUEUED_FACTOR;
}

/* A program that polls late has long latencies too, but it then finds many completions at once. */
static bool polls_promptly(const double *of)
{
	double at_once = of[PROFILE_SAMPLES] / (of[PROFILE_POLLS] - of[PROFILE_EMPTY_POLLS]);

	return at_once <= fmax(2, PROMPT_SHARE * signalled_in_flight(of));
}

static bool find_queueing(const struct analysis *a)
{
	const double *of = a->figures.of;

	if (!a->waits || !is_queued(of) || !(1 - of[PROFILE_IDLE_SHARE] >= OCCUPIED_SHARE) ||
	    a->size_bytes <= SMALL_BYTES || !polls_promptly(of))
		return false;
	add(a, "link",
	    "The link, a device or the peer is the limit, at %s. The program keeps %.1f requests in flight and they queue: the median takes %s and the fastest %s. More depth would only add latency.",
	    units_rate(of[PROFILE_BYTES_PER_S]).text, of[PROFILE_IN_FLIGHT],
	    units_time(of[PROFILE_P50_NS]).text, units_time(of[PROFILE_MIN_NS]).text);
	return true;
}

static bool find_idleness(const struct analysis *a)
{
	const double *of = a->figures.of;
	double between_ns = (a->span_ns - of[PROFILE_REGISTRATION_NS]) / of[PROFILE_REQUESTS];
	bool receives = a->traffic.all.count > a->traffic.posted.count;
	const char *peer = receives ? ", or a peer whose messages it waits for," : "";

	if ((of[PROFILE_IDLE_NS] - of[PROFILE_REGISTRATION_NS]) / a->span_ns >= IDLE_SHARE) {
		add(a, "idle",
		    "The program%s is the limit. Nothing was in flight for %s, which is %.0f%% of the time from its first post on. Post the next request before you work on the last, or find what the program does meanwhile with perf.",
		    peer, units_time(of[PROFILE_IDLE_NS]).text, 100 * of[PROFILE_IDLE_SHARE]);
		return true;
	}
	/* A completion that comes this soon shows that the unsignalled requests were done too. */
	if ((of[PROFILE_IDLE_NS] + of[PROFILE_UNSIGNALLED_NS] - of[PROFILE_REGISTRATION_NS]) /
	    a->span_ns >= IDLE_SHARE && of[PROFILE_P50_NS] <= (1 - IDLE_SHARE) * between_ns) {
		add(a, "idle",
		    "The program%s is the limit. It posts a request every %s, and a signalled one completes in %s, with all those before it. Find what the program does between posts with perf.",
		    peer, units_time(between_ns).text, units_time(of[PROFILE_P50_NS]).text);
		return true;
	}
	/* Software RDMA does its work inside the post, so its completions are always ready. */
	if (of[PROFILE_EMPTY_SHARE] < LAGGING_EMPTY_SHARE && !a->waits &&
	    between_ns >= LAGGING_NS && of[PROFILE_REGISTRATION_NS] < IDLE_SHARE * a->span_ns &&
	    !profile_uses_software(a->tally)) {
		add(a, "idle",
		    "The program is the limit. Only %.0f of its %.0f polls found nothing, so the device had finished before the program looked, and the latencies include that wait. Find what the program does between polls with perf.",
		    of[PROFILE_EMPTY_POLLS], of[PROFILE_POLLS]);
		return true;
	}
	return false;
}

static void find_depth(const struct analysis *a)
{
	const double *of = a->figures.of;
	const struct profile_sums *sums = &a->tally->timing.sums;
	/* A rare signal makes even the fastest latency that of a long queue. */
	bool well_sampled = of[PROFILE_DEPTH] * of[PROFILE_SIGNALLED_SHARE] >= 4;
	bool may_queue = of[PROFILE_SIGNALLED_SHARE] <= 0.5 && !well_sampled;

	/* A program can wait for a completion only while a signalled request is in flight. */
	if (!(of[PROFILE_BUSY_NS] / a->span_ns > 1 - IDLE_SHARE) ||
	    a->size_bytes >= DEPTH_MAX_BYTES || is_queued(of))
		return;
	if (of[PROFILE_IN_FLIGHT] < 2 ||
	    (a->waits && (of[PROFILE_DEPTH] < SHALLOW || well_sampled)))
		add(a, "depth",
		    "Too little is in flight. With %.1f request(s) at a time, each for %s on average, the round trip holds the rate at %s a second. Post more before you wait, unless each request needs the answer to the last.%s",
		    of[PROFILE_IN_FLIGHT], units_time(sums->request_ns / sums->posted.count).text,
		    profile_format(PROFILE_MEAN, of[PROFILE_OPS_PER_S]).text,
		    may_queue ? " With so few signalled, a full link would look the same." : "");
}

static void find_small(const struct analysis *a)
{
	const struct profile_traffic *traffic = &a->traffic;
	const double *of = a->figures.of;
	bool may_inline = a->size_bytes <= INLINE_BYTES && !traffic->fetched.count &&
			  of[PROFILE_INLINE_SHARE] < 0.5;

	if (a->size_bytes > SMALL_BYTES)
		return;
	/* An atomic operation has no other size. */
	if (traffic->nr_atomic < traffic->posted.count / 2)
		add(a, "small-operations",
		    "The operations are small: %" PRIu64
		    " of them carried %.0f bytes on average. Each has a fixed cost, so gather the data into requests of 4 KiB or more.%s",
		    traffic->posted.count, a->size_bytes,
		    may_inline ? " If you cannot, send them inline." : "");
	if (of[PROFILE_PER_DOORBELL] < 2)
		add(a, "unbatched",
		    "Small requests are posted singly: %.0f requests took %.0f doorbells. Chain 16 or more in each ibv_post_send(), or before each ibv_wr_complete()%s.",
		    of[PROFILE_REQUESTS], of[PROFILE_DOORBELLS],
		    of[PROFILE_SIGNALLED_SHARE] > 0.5 ? ", and signal only the last" : "");
}

static void find_limits(const struct analysis *a)
{
	if (find_full_link(a))
		return;
	find_registration(a);
	if (!find_idleness(a) && !find_queueing(a))
		find_depth(a);
	find_small(a);
}

void profile_emit_findings(struct emit *e, const struct profile_tally *tally)
{
	struct analysis a = {
		.e = e, .tally = tally, .traffic = profile_traffic_of(&tally->counts),
		.figures = profile_figures_of(&tally->timing.sums),
	};
	const double *of = a.figures.of;

	a.span_ns = of[PROFILE_IDLE_NS] + of[PROFILE_UNSIGNALLED_NS] + of[PROFILE_BUSY_NS];
	/* A program that sleeps until a completion asks for an event more than once. */
	a.waits = of[PROFILE_EMPTY_SHARE] >= WAITING_EMPTY_SHARE ||
		  of[PROFILE_ARMINGS] > tally->timing.nr_cqs;
	emit_array(e, "findings");
	find_errors(&a);
	if (a.traffic.posted.count >= PROFILE_MIN_REQUESTS) {
		a.size_bytes = (double)a.traffic.posted.bytes / a.traffic.posted.count;
		find_limits(&a);
	}
	emit_close(e);
}
