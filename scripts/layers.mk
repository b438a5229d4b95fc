# SPDX-License-Identifier: GPL-2.0
# The folders whose headers each folder may include, besides its own. All may
# include uapi/, and all but uapi/ may include common/. "make lint" fails on any
# other include. tools/Makefile links the archives in the order given here.

uses.kmod/compat	:=
uses.kmod/core		:= kmod/compat
uses.kmod/observe	:= kmod/core kmod/compat
uses.kmod/abi		:= kmod/observe kmod/core kmod/compat
uses.kmod/conversation	:= kmod/core kmod/compat
uses.kmod/engines	:= kmod/conversation kmod/core kmod/compat
uses.kmod/pmu_logger	:= kmod/observe kmod/core kmod/compat

uses.tools/base		:=
uses.tools/process	:= tools/base
uses.tools/output	:= tools/base
uses.tools/trace	:= tools/base
uses.tools/hook		:= tools/base
uses.tools/dma		:= tools/base
uses.tools/host		:= tools/output tools/process tools/base
uses.tools/client	:= tools/host tools/output tools/process tools/base
uses.tools/rdma		:= tools/client tools/host tools/output tools/process tools/base
uses.tools/results	:= tools/host tools/output tools/base
uses.tools/cli		:= tools/results tools/rdma tools/client tools/host tools/hook
uses.tools/cli		+= tools/dma tools/trace tools/output tools/process tools/base
uses.tools/agent	:= tools/dma tools/process tools/base

# The only places that may include the headers of rdma-core or of the kernel's RDMA core.
confined.infiniband	:= tools/agent/movers tools/dma tools/hook
confined.rdma		:= tools/agent/movers tools/rdma kmod/engines/rdma kmod/compat
