// SPDX-License-Identifier: GPL-2.0
/* What the host makes of an agent's messages, true and false. */
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/sizes.h>

/* These copies are private to the test, since dpuscope.ko exports the same names. */
#undef EXPORT_SYMBOL_GPL
#define EXPORT_SYMBOL_GPL(...)
#include "../message.c"
#include "common/field.c"

/* InfiniBand pads a request's private data to this. */
#define PADDED_BYTES	56

static const u8 secret[DPUSCOPE_WIRE_TOKEN_LEN] = "0123456789abcde";
static const struct dpuscope_expected run = { .size = 100, .count = 10, .wall_ns = 1 << 30 };

static struct dpuscope_wire_request request_of(u16 version_min, u16 version_max, u8 role)
{
	struct dpuscope_wire_request request = {
		.prefix = { cpu_to_le32(DPUSCOPE_WIRE_MAGIC), cpu_to_le16(version_min),
			    cpu_to_le16(version_max) },
		.role = role,
	};

	memcpy(request.token, secret, sizeof(secret));
	return request;
}

static u32 check(const struct dpuscope_wire_request *request, size_t len,
		 struct dpuscope_caller *caller)
{
	u8 padded[PADDED_BYTES + 1] = {};

	memcpy(padded + 1, request, sizeof(*request));
	return dpuscope_message_request(padded + 1, len, secret, caller);
}

static void requests_need_the_whole_secret(struct kunit *test)
{
	struct dpuscope_wire_request request = request_of(1, U16_MAX, DPUSCOPE_WIRE_SERVE);
	struct dpuscope_caller caller;
	int i;

	KUNIT_EXPECT_EQ(test, check(&request, PADDED_BYTES, &caller), DPUSCOPE_WIRE_ACCEPTED);
	KUNIT_EXPECT_EQ(test, caller.version, DPUSCOPE_WIRE_VERSION_MAX);
	for (i = 0; i < sizeof(request); i++)
		KUNIT_EXPECT_EQ(test, check(&request, i, &caller), DPUSCOPE_WIRE_BAD_REQUEST);
	for (i = 0; i < sizeof(secret); i++) {
		request.token[i] ^= 0x80;
		KUNIT_EXPECT_EQ(test, check(&request, PADDED_BYTES, &caller),
				DPUSCOPE_WIRE_BAD_TOKEN);
		request.token[i] ^= 0x80;
	}
	KUNIT_EXPECT_EQ(test, dpuscope_message_request(NULL, PADDED_BYTES, secret, &caller),
			DPUSCOPE_WIRE_BAD_REQUEST);
}

static void the_version_is_checked_before_the_secret(struct kunit *test)
{
	struct dpuscope_wire_request request = request_of(900, 901, DPUSCOPE_WIRE_SERVE);
	struct dpuscope_caller caller;

	KUNIT_EXPECT_EQ(test, check(&request, PADDED_BYTES, &caller), DPUSCOPE_WIRE_BAD_VERSION);
	KUNIT_EXPECT_TRUE(test, caller.trusted);
	KUNIT_EXPECT_EQ(test, caller.version_max, 901);
	request.token[0]++;
	KUNIT_EXPECT_EQ(test, check(&request, PADDED_BYTES, &caller), DPUSCOPE_WIRE_BAD_VERSION);
	KUNIT_EXPECT_FALSE(test, caller.trusted);
	request = request_of(0, 0, DPUSCOPE_WIRE_SERVE);
	KUNIT_EXPECT_EQ(test, check(&request, PADDED_BYTES, &caller), DPUSCOPE_WIRE_BAD_VERSION);
}

static void roles_and_directions_are_bounded(struct kunit *test)
{
	struct dpuscope_wire_request request = request_of(1, 1, DPUSCOPE_WIRE_LANE + 1);
	struct dpuscope_caller caller;

	KUNIT_EXPECT_EQ(test, check(&request, PADDED_BYTES, &caller), DPUSCOPE_WIRE_BAD_REQUEST);
	request.role = DPUSCOPE_WIRE_LANE;
	KUNIT_EXPECT_EQ(test, check(&request, PADDED_BYTES, &caller), DPUSCOPE_WIRE_ACCEPTED);
	request.direction = DPUSCOPE_BOTH;
	KUNIT_EXPECT_EQ(test, check(&request, PADDED_BYTES, &caller), DPUSCOPE_WIRE_BAD_REQUEST);
}

static void the_answer_has_the_features_of_both_sides(struct kunit *test)
{
	struct dpuscope_wire_request request = request_of(1, 1, DPUSCOPE_WIRE_SERVE);
	struct dpuscope_caller caller;

	check(&request, PADDED_BYTES, &caller);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(dpuscope_message_answer(&caller, 0).features), 0);
	request.features = cpu_to_le32(U32_MAX);
	check(&request, PADDED_BYTES, &caller);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(dpuscope_message_answer(&caller, 0).features),
			DPUSCOPE_WIRE_FEATURE_PARAMS | DPUSCOPE_WIRE_FEATURE_COUNTERS |
			DPUSCOPE_WIRE_FEATURE_LOAD);
}

static void a_new_parameter_is_sent_by_name_or_refused(struct kunit *test)
{
	struct params { u32 depth, check; u64 extra; } params = { 8, 1, 5 };
	static const struct dpuscope_field table[] = {
		{ DPUSCOPE_FIELD(params, depth), .flags = DPUSCOPE_FIELD_IN_WIRE_JOB },
		{ DPUSCOPE_FIELD(params, check), .flags = DPUSCOPE_FIELD_HOST_ONLY },
		{ DPUSCOPE_FIELD(params, extra), .fallback = 5 },
		{}
	};
	struct dpuscope_job_message *job = kunit_kzalloc(test, sizeof(*job), GFP_KERNEL);
	const u32 by_name = DPUSCOPE_WIRE_FEATURE_PARAMS;
	size_t len;

	KUNIT_ASSERT_NOT_NULL(test, job);
	KUNIT_EXPECT_NULL(test, dpuscope_message_add_params(job, &len, table, &params, 0));
	KUNIT_EXPECT_EQ(test, len, sizeof(job->job));
	KUNIT_EXPECT_NULL(test, dpuscope_message_add_params(job, &len, table, &params, by_name));
	KUNIT_EXPECT_EQ(test, len, sizeof(job->job) + sizeof(*job->params));

	params.extra = SZ_4G;
	KUNIT_EXPECT_TRUE(test,
			  dpuscope_message_add_params(job, &len, table, &params, 0) == &table[2]);
	KUNIT_EXPECT_NULL(test, dpuscope_message_add_params(job, &len, table, &params, by_name));
	KUNIT_EXPECT_EQ(test, len, sizeof(job->job) + 2 * sizeof(*job->params));
	KUNIT_EXPECT_STREQ(test, job->params[0].name, "depth");
	KUNIT_EXPECT_STREQ(test, job->params[1].name, "extra");
	KUNIT_EXPECT_EQ(test, le64_to_cpu(job->params[1].value), SZ_4G);
}

/* Whether a message of zeros passes. It has exactly @len bytes, so KASAN sees any overrun. */
static bool passes(struct kunit *test, struct dpuscope_turn *turn, u16 type, u32 seq,
		   size_t len)
{
	struct dpuscope_wire_header header = { cpu_to_le16(type), cpu_to_le16(len),
					       cpu_to_le32(seq) };
	void *message = kunit_kzalloc(test, len, GFP_KERNEL);
	struct dpuscope_pending answered;

	KUNIT_ASSERT_NOT_NULL(test, message);
	memcpy(message, &header, min(len, sizeof(header)));
	return !dpuscope_turn_check(turn, message, len, &answered);
}

#define PASSES(type, seq, layout) \
	passes(test, &turn, DPUSCOPE_WIRE_##type, seq, sizeof(struct dpuscope_wire_##layout))

static void messages_keep_their_turn(struct kunit *test)
{
	struct dpuscope_turn turn = {};
	u32 seq;

	KUNIT_EXPECT_FALSE(test, PASSES(PULSE, 0, pulse));
	KUNIT_EXPECT_FALSE(test, PASSES(HELLO, 1, hello));
	KUNIT_EXPECT_TRUE(test, PASSES(HELLO, 0, hello));
	KUNIT_EXPECT_FALSE(test, PASSES(HELLO, 0, hello));
	KUNIT_EXPECT_TRUE(test, PASSES(PULSE, 0, pulse));
	KUNIT_EXPECT_FALSE(test, PASSES(FAILED, 0, failed));

	seq = dpuscope_turn_ask(&turn, DPUSCOPE_WIRE_JOB);
	KUNIT_EXPECT_FALSE(test, PASSES(JOB, seq + 1, limits));
	KUNIT_EXPECT_FALSE(test, PASSES(GO, seq, done));
	KUNIT_EXPECT_TRUE(test, PASSES(JOB, seq, limits));
	KUNIT_EXPECT_FALSE(test, PASSES(JOB, seq, limits));
}

static void an_overtaken_request_may_be_answered_once(struct kunit *test)
{
	struct dpuscope_turn turn = { .greeted = true, .seq = U32_MAX };
	u32 go = dpuscope_turn_ask(&turn, DPUSCOPE_WIRE_GO);
	u32 end = dpuscope_turn_ask(&turn, DPUSCOPE_WIRE_END);

	KUNIT_EXPECT_NE(test, go, 0);
	KUNIT_EXPECT_TRUE(test, PASSES(FAILED, go, failed));
	KUNIT_EXPECT_FALSE(test, PASSES(GO, go, done));
	KUNIT_EXPECT_TRUE(test, PASSES(END, end, header));

	go = dpuscope_turn_ask(&turn, DPUSCOPE_WIRE_GO);
	end = dpuscope_turn_ask(&turn, DPUSCOPE_WIRE_END);
	KUNIT_EXPECT_TRUE(test, PASSES(END, end, header));
	KUNIT_EXPECT_FALSE(test, PASSES(GO, go, done));
}

static void each_reply_has_one_length(struct kunit *test)
{
	struct dpuscope_wire_header liar = { cpu_to_le16(DPUSCOPE_WIRE_END), cpu_to_le16(9),
					     cpu_to_le32(1) };
	struct dpuscope_turn turn = { .greeted = true };
	struct dpuscope_pending answered;
	u32 type, len, passed;

	dpuscope_turn_ask(&turn, DPUSCOPE_WIRE_END);
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_turn_check(&turn, &liar, sizeof(liar), &answered));
	for (type = DPUSCOPE_WIRE_JOB; type <= DPUSCOPE_WIRE_END; type++) {
		for (len = 1, passed = 0; len < 128; len++)
			passed += passes(test, &turn, type, dpuscope_turn_ask(&turn, type),
					 len);
		KUNIT_EXPECT_EQ_MSG(test, passed, 1, "type %u", type);
	}
}

static void text_is_ended_and_cleaned(struct kunit *test)
{
	char text[6];

	dpuscope_message_text(text, "a\033b\ncd", sizeof(text));
	KUNIT_EXPECT_STREQ(test, text, "a?b?c");
}

static void greetings_and_limits_are_checked(struct kunit *test)
{
	struct dpuscope_wire_hello hello = { .page_bytes = cpu_to_le64(65536) };
	struct dpuscope_wire_connected connected = { .inline_bytes[0] = cpu_to_le32(956) };
	struct dpuscope_wire_limits limits = {
		.max_op_bytes = cpu_to_le64(1),
		.span_bytes = cpu_to_le64(4096),
		.max_depth = cpu_to_le32(1),
	};

	KUNIT_EXPECT_NULL(test, dpuscope_message_hello(&hello, DPUSCOPE_WIRE_SERVE));
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_hello(&hello, DPUSCOPE_WIRE_SENDER));
	hello.page_bytes = 0;
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_hello(&hello, DPUSCOPE_WIRE_SERVE));

	KUNIT_EXPECT_NULL(test, dpuscope_message_connected(&connected));
	connected.inline_bytes[1] = cpu_to_le32(SZ_1M);
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_connected(&connected));

	KUNIT_EXPECT_NULL(test, dpuscope_message_limits(&limits));
	limits.span_bytes = cpu_to_le64(2048);
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_limits(&limits));
	limits.span_bytes = cpu_to_le64(3 * 4096);
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_limits(&limits));
	limits.span_bytes = cpu_to_le64(4096);
	limits.max_op_bytes = 0;
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_limits(&limits));
}

static void keys_stay_within_their_table(struct kunit *test)
{
	struct dpuscope_wire_keys *keys;

	keys = kunit_kzalloc(test, struct_size(keys, keys, 2), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, keys);
	keys->first = cpu_to_le64(3);
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_keys(keys, 0, 3, 5, 4096));
	keys->nr = cpu_to_le32(2);
	KUNIT_EXPECT_NULL(test, dpuscope_message_keys(keys, 0, 3, 5, 4096));
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_keys(keys, 0, 3, 4, 4096));
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_keys(keys, 0, 2, 5, 4096));
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_keys(keys, 1, 3, 5, 4096));
	keys->keys[1].addr = cpu_to_le64(U64_MAX - 4094);
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_keys(keys, 0, 3, 5, 4096));
}

static bool done_passes(u64 bytes, u64 ops, u64 errors, u64 time_ns)
{
	struct dpuscope_wire_done done = {
		.flow[1] = { cpu_to_le64(bytes), cpu_to_le64(ops), cpu_to_le64(errors) },
		.time_ns[1] = cpu_to_le64(time_ns),
	};

	return !dpuscope_message_done(&done, 1, &run);
}

static void results_must_fit_the_run(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, done_passes(1000, 10, 0, run.wall_ns));
	KUNIT_EXPECT_FALSE(test, done_passes(999, 10, 0, 1));
	KUNIT_EXPECT_FALSE(test, done_passes(1001, 10, 0, 1));
	KUNIT_EXPECT_FALSE(test, done_passes(1000, 9, 0, 1));
	KUNIT_EXPECT_FALSE(test, done_passes(1000, 1001, 0, 1));
	KUNIT_EXPECT_FALSE(test, done_passes(1000, 10, 1, 1));
	KUNIT_EXPECT_FALSE(test, done_passes(1000, 10, 0, 0));
	KUNIT_EXPECT_FALSE(test, done_passes(1000, 10, 0, 2 * run.wall_ns));
}

/* Two buckets, in a reply each. Below 128 ns, a bucket's number is its value. */
static bool histogram_passes(struct kunit *test, u64 min_ns, u64 max_ns, u32 low, u64 nr_low,
			     u32 high, u64 nr_high)
{
	struct dpuscope_histogram *sum = kunit_kzalloc(test, sizeof(*sum), GFP_KERNEL);
	struct dpuscope_wire_histogram *part;
	u32 next = 0;

	part = kunit_kzalloc(test, struct_size(part, buckets, 1), GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, sum && part);
	part->min_ns = cpu_to_le64(min_ns);
	part->max_ns = cpu_to_le64(max_ns);
	part->nr = cpu_to_le32(1);
	part->next = cpu_to_le32(low + 1);
	part->buckets[0] = (struct dpuscope_wire_bucket){ cpu_to_le64(nr_low), cpu_to_le32(low) };
	if (dpuscope_message_histogram(part, 0, &run, &next, sum))
		return false;
	part->next = cpu_to_le32(DPUSCOPE_HISTOGRAM_BUCKETS);
	part->buckets[0] = (struct dpuscope_wire_bucket){ cpu_to_le64(nr_high), cpu_to_le32(high) };
	return !dpuscope_message_histogram(part, 0, &run, &next, sum);
}

static void a_part_of_a_load_must_fit_the_whole(struct kunit *test)
{
	const struct dpuscope_wire_progress whole = { cpu_to_le64(1000), cpu_to_le64(10) };
	struct dpuscope_wire_overlap part = {
		.bytes = whole.bytes, .ops = whole.ops, .time_ns = cpu_to_le64(run.wall_ns),
	};

	KUNIT_EXPECT_NULL(test, dpuscope_message_overlap(&part, &whole, &run));
	part.bytes = cpu_to_le64(1001);
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_overlap(&part, &whole, &run));
	part.bytes = whole.bytes;
	part.time_ns = cpu_to_le64(2 * run.wall_ns);
	KUNIT_EXPECT_NOT_NULL(test, dpuscope_message_overlap(&part, &whole, &run));
}

static void latencies_must_add_up(struct kunit *test)
{
	const u64 late_ns = 2 * run.wall_ns;

	KUNIT_EXPECT_TRUE(test, histogram_passes(test, 5, 9, 5, 4, 9, 6));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 5, 9, 5, 4, 9, 5));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 5, 9, 5, 4, 9, 7));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 5, 9, 5, U64_MAX, 9, 11));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 5, 9, 9, 4, 5, 6));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 5, 5, 5, 4, 5, 6));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 4, 9, 5, 4, 9, 6));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 5, 8, 5, 4, 9, 6));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 9, 5, 5, 4, 9, 6));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 5, 9, 5, 4, U32_MAX, 6));
	KUNIT_EXPECT_FALSE(test, histogram_passes(test, 5, late_ns, 5, 4,
						  dpuscope_histogram_bucket(late_ns), 6));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(requests_need_the_whole_secret),
	KUNIT_CASE(the_version_is_checked_before_the_secret),
	KUNIT_CASE(roles_and_directions_are_bounded),
	KUNIT_CASE(the_answer_has_the_features_of_both_sides),
	KUNIT_CASE(a_new_parameter_is_sent_by_name_or_refused),
	KUNIT_CASE(messages_keep_their_turn),
	KUNIT_CASE(an_overtaken_request_may_be_answered_once),
	KUNIT_CASE(each_reply_has_one_length),
	KUNIT_CASE(text_is_ended_and_cleaned),
	KUNIT_CASE(greetings_and_limits_are_checked),
	KUNIT_CASE(keys_stay_within_their_table),
	KUNIT_CASE(results_must_fit_the_run),
	KUNIT_CASE(a_part_of_a_load_must_fit_the_whole),
	KUNIT_CASE(latencies_must_add_up),
	{}
};

static struct kunit_suite suite = { .name = "dpuscope-message", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of dpuscope's checks on messages");
MODULE_LICENSE("GPL");
