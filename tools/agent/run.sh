#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Sends INPUT to "dpuscope recv" on the host, whose descriptor.bin and
# buffer.json are in the current directory. The agent's output is printed, and
# added to LOG_PREFIX.log. The exit status is the agent's.

if [ $# -ne 3 ]; then
	echo "usage: run.sh LOG_PREFIX BDF INPUT" >&2
	exit 2
fi

agent=$(dirname -- "$0")/dpuscope-agent
if ! [ -x "$agent" ] && ! agent=$(command -v dpuscope-agent); then
	echo "run.sh: dpuscope-agent is neither beside this script nor on PATH" >&2
	exit 1
fi

output=$("$agent" send -p "$2" -f "$3" 2>&1)
status=$?

# The shell's own complaint would quote the name, where a scraper may see a label.
if ! { printf '%s\n' "$output" >>"$1.log"; } 2>/dev/null; then
	echo "run.sh: cannot write the log; check LOG_PREFIX and the disk" >&2
fi
printf '%s\n' "$output"
exit $status
