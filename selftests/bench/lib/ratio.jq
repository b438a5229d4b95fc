# SPDX-License-Identifier: GPL-2.0
# Adds the ratio, its interval and the verdict to {ours, peer, goal, target}.

def mean: add / length;
def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

# Student's t for a two-sided 95%. The series is within 0.1% from 4 degrees of freedom on.
def t95: 1.959964 + 2.372272 / . + 2.822499 / pow(.; 2) + 2.555850 / pow(.; 3) +
	1.589534 / pow(.; 4);

# Logarithms make a ratio and its inverse equally far from 1.
[[.ours, .peer] | transpose[] | .[0] / .[1] | log] as $logs
| ($logs | length) as $n
| ($logs | mean) as $mean
| (($n - 1 | t95) * ($logs | map(pow(. - $mean; 2)) | add / ($n - 1) / $n | sqrt)) as $margin
| .ours_median = (.ours | median)
| .peer_median = (.peer | median)
| .ratio = ($mean | exp)
| .ci95 = [($mean - $margin | exp), ($mean + $margin | exp)]
| .verdict = (
	if .goal == "at-least" then (if .ci95[1] < .target then "missed" else "met" end)
	elif .goal == "at-most" then (if .ci95[0] > .target then "missed" else "met" end)
	else "none" end)
