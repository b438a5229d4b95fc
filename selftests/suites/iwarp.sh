#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
# The rdma suite again, with siw in place of the lab's rxe.
RDMA_TYPE=siw exec "$(dirname "$0")/rdma.sh"
