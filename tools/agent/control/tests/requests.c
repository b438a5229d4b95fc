// SPDX-License-Identifier: GPL-2.0
/* What a broken host might ask for. */
#include "agent/control/conversation.h"
#include "agent/tests/support.h"

static union message request, reply;
static struct job job;

static int check(unsigned int type, size_t said_bytes, size_t received_bytes)
{
	request.header.type = cpu_to_le16(type);
	message_set_len(&request, said_bytes);
	return message_check(&request, received_bytes, DPUSCOPE_WIRE_FEATURE_PARAMS);
}

TEST(lengths_must_agree)
{
	size_t len = sizeof(request.job), keys = sizeof(request.keys);

	assert_int_equal(check(DPUSCOPE_WIRE_JOB, len, len), 0);
	assert_refused(check(DPUSCOPE_WIRE_JOB, len, len - 1), "false length");
	assert_refused(check(DPUSCOPE_WIRE_GO, 4, 4), "false length");
	assert_refused(check(DPUSCOPE_WIRE_JOB, len - 1, len - 1), "where it takes");
	assert_refused(check(DPUSCOPE_WIRE_JOB, len + 1, len + 1), "where it takes");
	assert_refused(check(DPUSCOPE_WIRE_PULSE, 8, 8), "unknown type");
	assert_refused(check(0xffff, 8, 8), "unknown type");
	assert_refused(check(DPUSCOPE_WIRE_GO | DPUSCOPE_WIRE_FOR_LOAD, 8, 8), "unknown type");
	assert_refused(check(DPUSCOPE_WIRE_OVERLAP, 8, 8), "unknown type");

	request.keys.nr = cpu_to_le32(2);
	assert_int_equal(check(DPUSCOPE_WIRE_PUT_KEYS, keys + 32, keys + 32), 0);
	/* In 32 bits, this many keys would take the same room. */
	request.keys.nr = cpu_to_le32((1 << 28) + 2);
	assert_refused(check(DPUSCOPE_WIRE_PUT_KEYS, keys + 32, keys + 32), "where it takes");
}

static struct dpuscope_wire_job good_job(void)
{
	return (struct dpuscope_wire_job) {
		.size_bytes = cpu_to_le64(10000),
		.depth = cpu_to_le32(16),
		.queues = cpu_to_le16(1),
		.direction = DPUSCOPE_BOTH,
		.initiator = { DPUSCOPE_INITIATOR_DPU, DPUSCOPE_INITIATOR_HOST },
	};
}

#define assert_job_refused(field, value, words) do { \
	request.job = good_job(); \
	request.job.field = value; \
	assert_refused(message_parse_job(&job, &request), words); \
} while (0)

TEST(jobs_are_checked_field_by_field)
{
	assert_job_refused(size_bytes, 0, "size 0");
	assert_job_refused(size_bytes, cpu_to_le64(DPUSCOPE_MAX_SIZE + 1), "size");
	assert_job_refused(window_bytes, cpu_to_le64(UINT64_MAX), "window");
	assert_job_refused(offset_bytes, cpu_to_le64(UINT64_MAX), "offset");
	assert_job_refused(depth, 0, "depth");
	assert_job_refused(queues, cpu_to_le16(DPUSCOPE_MAX_QUEUES + 1), "queues");
	assert_job_refused(direction, 3, "direction 3");
	assert_job_refused(direction, DPUSCOPE_TO_HOST, "absent direction");
	assert_job_refused(op, 3, "op 3");
	assert_job_refused(pattern, 2, "pattern");
	assert_job_refused(completion, 2, "completion");
	assert_job_refused(initiator[1], 0, "initiator 0");

	request.job = good_job();
	request.job.op = DPUSCOPE_OP_SEND;
	assert_int_equal(message_parse_job(&job, &request), 0);
	assert_int_equal(job.flows[DPUSCOPE_TO_DPU].role, ROLE_RECEIVER);
	request.job.initiator[DPUSCOPE_TO_DPU] = DPUSCOPE_INITIATOR_DPU;
	assert_refused(message_parse_job(&job, &request), "initiator 1");
}

static int parse_param(const char *name, uint64_t value)
{
	struct dpuscope_wire_param *param = (void *)(request.bytes + sizeof(request.job));
	size_t len = sizeof(request.job) + sizeof(*param);

	request.job = good_job();
	*param = (struct dpuscope_wire_param){ .value = cpu_to_le64(value) };
	memcpy(param->name, name, strnlen(name, sizeof(param->name)));
	assert_ok(check(DPUSCOPE_WIRE_JOB, len, len));
	assert_refused(message_check(&request, len, 0), "where it takes");
	return message_parse_job(&job, &request);
}

TEST(further_parameters_are_obeyed_or_refused_by_name)
{
	assert_ok(parse_param("offset_bytes", 7));
	assert_int_equal(job.layout.offset, 7);
	assert_refused(parse_param("depth", (1ULL << 32) + 1), "depth 4294967297");
	assert_refused(parse_param("size_bytes", 0), "size_bytes 0");
	assert_refused(parse_param("first_block", 1), "lacks the parameter first_block;");
	assert_refused(parse_param("\033of_a_later_release_and_far_too_long", 1), "?of_a_later");
}

static int parse_connect(uint64_t max_op_bytes, uint64_t span_bytes, uint32_t depth, uint32_t ring)
{
	job.params.op = DPUSCOPE_OP_SEND;
	job.limits = (struct limits){ .max_op_bytes = 1 << 30, .max_depth = 32760 };
	request.connect.max_op_bytes = cpu_to_le64(max_op_bytes);
	request.connect.host_span_bytes = cpu_to_le64(span_bytes);
	request.connect.depth = cpu_to_le32(depth);
	request.connect.ring = cpu_to_le32(ring);
	return message_parse_connect(&job, &request.connect);
}

TEST(connect_stays_within_the_limits)
{
	assert_int_equal(parse_connect(1 << 30, 1 << 28, 16, 32), 0);
	assert_refused(parse_connect(0, 4096, 16, 32), "operation length");
	assert_refused(parse_connect((1 << 30) + 1, 4096, 16, 32), "operation length");
	assert_refused(parse_connect(4096, 4097, 16, 32), "power of two");
	assert_refused(parse_connect(4096, 4096, 0, 32), "depth 0");
	assert_refused(parse_connect(4096, 4096, 32768, 32), "depth 32768");
	assert_refused(parse_connect(4096, 4096, 16, 0), "ring 0");
	assert_refused(parse_connect(4096, 4096, 16, 30), "ring 30");
}

static int set_up_job(void **state __maybe_unused)
{
	request.job = good_job();
	assert_ok(message_parse_job(&job, &request));
	memset(&request, 0, sizeof(request));
	return region_map(&job.flows[0].region, 10000) ?: region_map(&job.flows[1].region, 10000);
}

static int ask(unsigned int type)
{
	request.header.type = cpu_to_le16(type);
	return request_answer(&job, &request, &reply);
}

static int digest(uint64_t offset, uint64_t len)
{
	request.digest.offset = cpu_to_le64(offset);
	request.digest.len = cpu_to_le64(len);
	return ask(DPUSCOPE_WIRE_DIGEST);
}

TEST(a_digest_stays_inside_the_data)
{
	memcpy(job.flows[DPUSCOPE_TO_HOST].region.data + 9997, "abc", 3);
	assert_int_equal(digest(9997, 3), 0);
	assert_int_equal(le64_to_cpu(reply.digested.hash), 0x44bc2cf5ad770999);
	assert_int_equal(reply.digested.first_byte, 'a');
	assert_refused(digest(9997, 4), "outside the data");
	assert_refused(digest(10000, 0), "outside the data");
	assert_refused(digest(1, UINT64_MAX), "outside the data");
}

TEST(guards_show_one_byte_too_many)
{
	struct region *region = &job.flows[DPUSCOPE_TO_DPU].region;

	assert_int_equal(region_poison(region, 0x5a), 0);
	memset(region->data, 0, 10000);
	assert_true(region_guards_hold(region, 0x5a));
	region->data[10000] = 0;
	assert_false(region_guards_hold(region, 0x5a));
	region->data[10000] = 0x5a;
	region->data[-1] = 0;
	assert_false(region_guards_hold(region, 0x5a));
}

TEST(a_run_has_a_count_whose_bytes_fit)
{
	assert_refused(ask(DPUSCOPE_WIRE_ARM), "0 transfers");
	request.arm.count = cpu_to_le64(UINT64_MAX / 10000 + 1);
	assert_refused(ask(DPUSCOPE_WIRE_ARM), "transfers");
}

TEST(a_full_histogram_comes_in_parts)
{
	uint64_t samples = 0;

	for (uint32_t i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS; i++)
		dpuscope_histogram_add(&job.flows[0].latency, dpuscope_histogram_middle(i));
	while (le32_to_cpu(request.histogram.next) != DPUSCOPE_HISTOGRAM_BUCKETS) {
		assert_int_equal(ask(DPUSCOPE_WIRE_HISTOGRAM), 0);
		assert_in_range(le16_to_cpu(reply.header.len), 0, DPUSCOPE_WIRE_MAX_MESSAGE);
		for (uint32_t i = 0; i < le32_to_cpu(reply.histogram.nr); i++)
			assert_int_equal(le32_to_cpu(reply.histogram.buckets[i].bucket), samples++);
		request.histogram.next = reply.histogram.next;
	}
	assert_int_equal(samples, DPUSCOPE_HISTOGRAM_BUCKETS);
	request.histogram.next = cpu_to_le32(UINT32_MAX);
	assert_refused(ask(DPUSCOPE_WIRE_HISTOGRAM), "bucket");
}

TEST(the_hosts_text_is_terminated_and_inert)
{
	memset(request.verdict.text, 'x', sizeof(request.verdict.text));
	memcpy(request.verdict.text, "\033[2J\n\x9b", 6);
	assert_refused(message_verdict_error(&request.verdict, "a"), "a: ?[2J??x");
	assert_int_equal(strlen(error_text()), 3 + DPUSCOPE_TEXT_LEN - 1);
}

#define check_answer(data, len)	message_check_answer(data, len, &features)

TEST(refusals_are_explained)
{
	struct dpuscope_wire_answer answer = {
		.prefix = { cpu_to_le32(DPUSCOPE_WIRE_MAGIC), cpu_to_le16(1), cpu_to_le16(9) },
		.version = cpu_to_le16(1),
		.features = cpu_to_le32(5),
	};
	uint32_t features;

	assert_int_equal(check_answer(&answer, sizeof(answer)), 0);
	assert_int_equal(features, 5);
	assert_refused(check_answer(&answer, sizeof(answer) - 1), "stale");
	assert_refused(check_answer(NULL, 148), "stale");
	answer.version = cpu_to_le16(9);
	assert_refused(check_answer(&answer, sizeof(answer)), "protocol version 9");
	answer.refusal = cpu_to_le16(DPUSCOPE_WIRE_BAD_TOKEN);
	assert_refused(check_answer(&answer, sizeof(answer)), "token is wrong");
	answer.refusal = cpu_to_le16(999);
	assert_refused(check_answer(&answer, sizeof(answer)), "reason 999");
	answer.prefix.version_min = cpu_to_le16(8);
	assert_refused(check_answer(&answer, sizeof(answer)), "8 to 9, and this agent 1");
}

#define job_test(test)	cmocka_unit_test_setup(test, set_up_job)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lengths_must_agree),
		cmocka_unit_test(jobs_are_checked_field_by_field),
		cmocka_unit_test(further_parameters_are_obeyed_or_refused_by_name),
		cmocka_unit_test(connect_stays_within_the_limits),
		job_test(a_digest_stays_inside_the_data),
		job_test(guards_show_one_byte_too_many),
		job_test(a_run_has_a_count_whose_bytes_fit),
		job_test(a_full_histogram_comes_in_parts),
		cmocka_unit_test(the_hosts_text_is_terminated_and_inert),
		cmocka_unit_test(refusals_are_explained),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
