#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# The main job with the modules on arm64, and the agent on x86-64.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/arm64.sh"

move_to_arm64 "$(dirname "$0")/job.sh"
