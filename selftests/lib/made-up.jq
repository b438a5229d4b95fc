# SPDX-License-Identifier: GPL-2.0
# Result files of any size and shape for the tests of "dpuscope report", which no lab could
# measure in the time. The figures follow a queue with a fixed cost and a peak rate.

# {depth: [1, 2], queues: [1, 4]} | grid gives the four jobs.
def grid:
	to_entries | map([{(.key): .value[]}]) | combinations | add;

def doubling($from; $to):
	[$from | while(. <= $to; . * 2)];

# Operations a second. The rate halves beyond a window of 4 MiB.
def peak:
	[.depth * .queues / (2e-6 + .size_bytes / 12e9), 5e6 * .queues,
	 (if .direction == "to-dpu" then 9e9 else 12e9 end) / .size_bytes] | min;

def histogram($p50; $samples):
	[range(0; 48) | [($p50 * (0.86 + . * . / 400 + . / 50) | round),
			 ($samples * 0.25 * pow(0.75; .) | floor)] | select(.[1] > 0)];

def percentile($share):
	(map(.[1]) | add * $share) as $wanted |
	first(foreach .[] as $bin (0; . + $bin[1]; select(. >= $wanted) | $bin[0]));

def result($runs):
	{engine: "rdma", size_bytes: 4096, direction: "to-host", initiator: "dpu", op: "rma",
	 depth: 16, queues: 1, completion: "poll", window_bytes: 0, pattern: "seq",
	 offset_bytes: 0, rate: null, rate_percent: null, duplex: false, count: 100000} + . |
	(peak * (if .window_bytes > 4194304 then 0.5 else 1 end) *
	 (if .offset_bytes % 64 > 0 then 0.8 else 1 end) *
	 (if .engine == "dma" then 0.7 else 1 end)) as $peak |
	(if .rate_percent then .rate = ($peak * .rate_percent / 100 | round) else . end) |
	([.rate // $peak, $peak] | min) as $ops |
	(2000 + .size_bytes / 12) as $alone |
	histogram(if .rate then $alone / (1.02 - $ops / $peak) else 1e9 * .depth * .queues / $ops end;
		  1e6) as $histogram |
	(.count * .size_bytes) as $bytes | (1e9 * .count / $ops | round) as $time_ns |
	($ops * .size_bytes | round) as $median |
	. + {bytes: ($runs * $bytes), ops: ($runs * .count), errors: 0,
	     median_bytes_per_s: $median, ci95_bytes_per_s: [$median * (0.98, 1.03) | round],
	     latency_ns: ($histogram | {min: .[0][0], p50: percentile(0.5), p99: percentile(0.99),
					p999: percentile(0.999), max: .[-1][0]}),
	     latency_samples: ($histogram | map(.[1]) | add), latency_histogram: $histogram,
	     rate_held: (if .rate then .rate <= $peak else null end), verified: true, complete: true,
	     runs: [range($runs) | {$bytes, $time_ns}]};

def document(jobs):
	{schema: 1, device: "0000:5e:00.0", engine: "rdma", path: "roce", emulated: true, tag: null,
	 results: [jobs | result(6)], findings: []};

def grid_of_200:
	document({direction: ["to-host", "to-dpu"], queues: [1, 4], depth: [1, 4, 16, 64, 256],
		  size_bytes: doubling(64; 32768)} | grid);

# Series around a base job, with sizes that a bisection adds. The knee differs between the paths.
def survey:
	[{engine: ["dma", "rdma"], direction: ["to-host", "to-dpu"]} | grid |
	 .depth = (if .engine == "dma" then 8 elif .direction == "to-dpu" then 16 else 32 end)] as $paths |
	document($paths[] + (
		{size_bytes: (doubling(64; 4194304) + [3072, 3584] | .[])},
		{size_bytes: (64, 1048576), depth: doubling(1; 128)[]},
		{size_bytes: 64, queues: (2, 4)},
		{window_bytes: (doubling(65536; 268435456) + [6291456, 5242880, 4718592] | .[])},
		{offset_bytes: doubling(1; 2048)[]},
		{rate_percent: (10, 30, 50, 70, 90, 95, 110)})) |
	.survey = ($paths | map({engine, direction, latency_ns: 2005, peak_bytes_per_s: 12e9,
				 peak_ops_per_s: 5e6, knee_depth: .depth,
				 cliffs: [select(.engine == "rdma") |
					  {axis: "window", at_bytes: 4194304, ratio: 2}]}));
