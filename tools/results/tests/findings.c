// SPDX-License-Identifier: GPL-2.0
/* Synthetic sweeps of 64 B to 8 MiB over Gen4 x16, each with a known cause. */
#include "base/tests/unit.h"
#include "results/findings.h"
#include "results/tests/noise.h"

#define RUNS	10

static const struct ceiling_link gen4_x16 = { 4, 16, 256, 512 };

/* From @step_bytes on, the rate is multiplied by @step. @drift is noise common to a size. */
static struct scene {
	double op_ns, latency_ns, link_share, noise, drift, step, latency_spread;
	uint64_t depth, step_bytes, last_bytes;
	bool chose_depth;
	struct findings_facts facts;
} scene;

static struct sweep sweep;
static struct findings findings;

static int set_scene(void **state __maybe_unused)
{
	scene = (struct scene){
		.op_ns = 100, .latency_ns = 2000, .link_share = 0.95, .noise = 0.02, .step = 1,
		.latency_spread = 1, .depth = 64, .last_bytes = 8 << 20,
		.facts.link = { .hops[0] = { .now = gen4_x16, .best = gen4_x16 }, .nr_hops = 1,
				.limit = gen4_x16 },
	};
	srand48(1);
	return 0;
}

static void add_point(uint64_t size)
{
	double ceiling = ceiling_bound_bits_per_s(&scene.facts.link.limit, size,
						  DPUSCOPE_TO_HOST) / 8;
	double wire_ns = 1e9 * size / (scene.link_share * ceiling), rates[RUNS];
	double ns = fmax(fmax(scene.op_ns, wire_ns), (scene.latency_ns + wire_ns) / scene.depth);
	double factor = noise_factor(scene.drift) * (size >= scene.step_bytes ? scene.step : 1);

	for (int i = 0; i < RUNS; i++)
		rates[i] = 1e9 * size / ns * factor * noise_factor(scene.noise);
	sweep_add(&sweep, &(struct sweep_point){
		size, stats_median(rates, RUNS), ceiling, scene.depth, scene.latency_ns + wire_ns,
		(scene.latency_ns + wire_ns) * scene.latency_spread, !scene.chose_depth,
	});
}

static const char *codes(void)
{
	static char text[512];
	char *end = text;

	sweep.nr = 0;
	findings.nr = 0;
	for (uint64_t size = scene.last_bytes; size >= 64; size /= 2)
		add_point(size);
	findings_add_facts(&findings, &scene.facts);
	findings_add_sweep(&findings, &scene.facts, &sweep, "to-host");
	for (size_t i = 0; i < findings.nr; i++)
		end += sprintf(end, "%s%s", i ? " " : "", findings.items[i].code);
	return findings.nr ? text : "";
}

static void assert_near(double value, double wanted, double share)
{
	if (!(fabs(value / wanted - 1) <= share))
		fail_msg("%g is not %g", value, wanted);
}

TEST(the_link_and_the_operation_rate)
{
	double peak = 0.95 * ceiling_bound_bits_per_s(&gen4_x16, 4096, DPUSCOPE_TO_HOST) / 8;

	assert_string_equal(codes(), "link operation-rate");
	assert_contains(findings.items[0].text, "of the ceiling of Gen4 x16");
	assert_near(sweep_fit(&sweep).fixed_ns, 100, 0.03);
	assert_near(sweep_fit(&sweep).peak_bytes_per_s, peak, 0.03);
	assert_near(sweep_fit(&sweep).half_size_bytes, 100 * peak / 1e9 / 2, 0.05);
}

TEST(too_little_depth)
{
	scene.depth = 4;
	assert_string_equal(codes(), "link depth");
	scene.depth = 1;
	assert_string_equal(codes(), "link depth");
	assert_near(sweep_fit(&sweep).fixed_ns, 2000, 0.03);
	assert_near(sweep_fit(&sweep).half_size_bytes,
		    2000 * sweep_fit(&sweep).peak_bytes_per_s / 1e9, 0.05);
}

TEST(other_traffic_is_not_blamed_on_depth)
{
	scene.depth = 1;
	scene.last_bytes = 4096;
	assert_string_equal(codes(), "depth");
	scene.latency_spread = 13;
	assert_string_equal(codes(), "unclear");
	scene.latency_spread = 1;
	scene.latency_ns = 21e6;
	assert_string_equal(codes(), "unclear");
	assert_contains(findings.items[0].text, "latency is 21.00 ms");
	scene.depth = 16;
	assert_string_equal(codes(), "unclear");
	scene.depth = 1;
	scene.latency_ns = 2000;
	scene.facts.emulated = true;
	assert_string_equal(codes(), "unclear");
}

static bool mentions(const char *part)
{
	codes();
	for (size_t i = 0; i < findings.nr; i++)
		if (strstr(findings.items[i].text, part))
			return true;
	return false;
}

TEST(no_advice_goes_against_a_choice)
{
	scene.link_share = 0.6;
	scene.facts.buffer_node = 1;
	assert_true(mentions("--queues") && mentions("larger") && mentions("--numa"));
	scene.facts.chose_queues = true;
	assert_false(mentions("--queues"));
	scene.facts.chose_sizes = true;
	assert_false(mentions("larger"));
	scene.facts.chose_placement = true;
	assert_false(mentions("--numa"));
	scene.depth = 4;
	assert_true(mentions("Raise --depth") && mentions("transfer of 64 B took"));
	scene.chose_depth = true;
	assert_false(mentions("depth"));
	assert_true(mentions("the round trip sets the rate"));
}

TEST(a_finding_is_given_once)
{
	size_t nr;

	scene.link_share = 0.6;
	scene.facts.buffer_node = 1;
	codes();
	sweep.points[12].rate = (struct stats_median){ 5e9, 5e9, 5e9 };
	findings.nr = 0;
	findings_add_sweep(&findings, &scene.facts, &sweep, "to-host");
	nr = findings.nr;
	assert_string_equal(findings.items[0].code, "far-numa-node");
	assert_string_not_equal(findings.items[nr - 2].code, "step");
	assert_contains(findings.items[nr - 1].text, "below the trend. From");
	findings_add_sweep(&findings, &scene.facts, &sweep, "to-dpu");
	assert_int_equal(findings.nr, 2 * nr - 1);
}

TEST(a_fit_leaves_out_what_the_sweep_does_not_reach)
{
	scene.op_ns = 1e6;
	assert_string_equal(codes(), "operation-rate");
	assert_true(isnan(sweep_fit(&sweep).peak_bytes_per_s));
	scene.op_ns = 0;
	scene.latency_ns = 0;
	assert_string_equal(codes(), "link");
	assert_true(isnan(sweep_fit(&sweep).fixed_ns));
}

TEST(a_link_that_trained_down_and_errors)
{
	scene.facts.link.limit.lanes = 4;
	scene.facts.link.hops[0].now.lanes = 4;
	scene.facts.errors.corrected = 3;
	assert_string_equal(codes(), "link-trained-down aer-errors link operation-rate");
}

TEST(retransmissions_are_found_once)
{
	scene.facts.retransmissions = 5;
	scene.facts.nr_retransmitting = 2;
	assert_string_equal(codes(), "retransmissions link operation-rate");
}

TEST(a_far_node_is_blamed_only_below_the_ceiling)
{
	scene.facts.buffer_node = 1;
	assert_string_equal(codes(), "link operation-rate");
	scene.link_share = 0.6;
	assert_string_equal(codes(), "far-numa-node operation-rate unclear");
	scene.facts.device_node = -1;
	assert_string_equal(codes(), "operation-rate unclear");
}

TEST(the_iommu_needs_evidence)
{
	scene.facts.translated = true;
	scene.link_share = 0.6;
	assert_string_equal(codes(), "operation-rate unclear");
	scene.facts.window_bytes = 64 << 20;
	assert_false(mentions("iommu"));
	scene.facts.window_bytes = 1 << 30;
	assert_string_equal(codes(), "operation-rate unclear");
	assert_true(mentions("iommu=pt would show"));
	scene.facts.window_bytes = 0;
	scene.last_bytes = 1 << 30;
	scene.step_bytes = 1 << 20;
	scene.step = 0.75;
	assert_false(mentions("IOMMU"));
	scene.step_bytes = 256 << 20;
	assert_string_equal(codes(), "iommu operation-rate step");
}

TEST(bounce_buffers)
{
	scene.facts.bounced = true;
	scene.link_share = 0.6;
	assert_string_equal(codes(), "bounce-buffers operation-rate");
}

TEST(a_step_is_found_where_the_rate_still_rises)
{
	scene.step_bytes = 256;
	scene.step = 0.7;
	assert_string_equal(codes(), "operation-rate unclear step");
	assert_contains(findings.items[2].text, "at 256 B, which is");
}

TEST(pure_noise_shows_nothing)
{
	static const double levels[][2] = { { 0.01, 0 }, { 0.1, 0 }, { 0.3, 0 }, { 0.02, 0.02 } };

	scene.op_ns = 0;
	scene.latency_ns = 0;
	scene.link_share = 0.3;
	for (int trial = 0; trial < 1000; trial++) {
		scene.noise = levels[trial % ARRAY_SIZE(levels)][0];
		scene.drift = levels[trial % ARRAY_SIZE(levels)][1];
		assert_string_equal(codes(), "unclear");
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_link_and_the_operation_rate, set_scene),
		cmocka_unit_test_setup(too_little_depth, set_scene),
		cmocka_unit_test_setup(other_traffic_is_not_blamed_on_depth, set_scene),
		cmocka_unit_test_setup(no_advice_goes_against_a_choice, set_scene),
		cmocka_unit_test_setup(a_finding_is_given_once, set_scene),
		cmocka_unit_test_setup(a_fit_leaves_out_what_the_sweep_does_not_reach, set_scene),
		cmocka_unit_test_setup(a_link_that_trained_down_and_errors, set_scene),
		cmocka_unit_test_setup(retransmissions_are_found_once, set_scene),
		cmocka_unit_test_setup(a_far_node_is_blamed_only_below_the_ceiling, set_scene),
		cmocka_unit_test_setup(the_iommu_needs_evidence, set_scene),
		cmocka_unit_test_setup(bounce_buffers, set_scene),
		cmocka_unit_test_setup(a_step_is_found_where_the_rate_still_rises, set_scene),
		cmocka_unit_test_setup(pure_noise_shows_nothing, set_scene),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
