#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab: --topology nvme --iommu
# timeout: 600
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../lib/fio.sh"

compare_with_fio ', IOMMU'
