# SPDX-License-Identifier: GPL-2.0
# Adds the ratio, its interval and the verdict to {ours, peer, again, goal, target}.
# "again" has further readings of ours, and their ratio to the first is the control.

def mean: add / length;
def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

# Student's t for a two-sided 95%. The series is within 0.1% from 4 degrees of freedom on.
def t95: 1.959964 + 2.372272 / . + 2.822499 / pow(.; 2) + 2.555850 / pow(.; 3) +
	1.589534 / pow(.; 4);

# Logarithms make a ratio and its inverse equally far from 1.
def ratio(a; b):
	[[a, b] | transpose[] | .[0] / .[1] | log]
	| length as $n
	| mean as $mean
	| (($n - 1 | t95) * (map(pow(. - $mean; 2)) | add / ($n - 1) / $n | sqrt)) as $margin
	| {ratio: ($mean | exp), ci95: [($mean - $margin | exp), ($mean + $margin | exp)]};

def verdict(met; missed): if met then "met" elif missed then "missed" else "undecided" end;

. + ratio(.ours; .peer)
| .control = ratio(.ours; .again)
| .ours_median = (.ours | median)
| .peer_median = (.peer | median)
| .verdict = (
	if .goal == "at-least" then verdict(.ci95[0] >= .target; .ci95[1] < .target)
	elif .goal == "at-most" then verdict(.ci95[1] <= .target; .ci95[0] > .target)
	else "none" end)
