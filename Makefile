# SPDX-License-Identifier: GPL-2.0
# Everything is built under build/. "make help" lists the targets.

ifneq ($(words $(CURDIR)),1)
$(error make and kbuild cannot work in a path with a space: move "$(CURDIR)")
endif

BUILD := $(CURDIR)/build
MAKEFLAGS += --no-print-directory

.PHONY: loops
.PHONY: all tools agent unit selftests demo quick check soak matrix lint docs fuzz coverage bench
.PHONY: clean help promises hardware-check arm64 check-arm64 check-manual check-packages

all: tools modules

include scripts/modules.mk
include scripts/install.mk

tools:
	@$(MAKE) -C tools O=$(BUILD)

agent:
	@$(MAKE) -C tools O=$(BUILD) agent

unit: tools
	@$(MAKE) -C tools O=$(BUILD) unit

selftests:
	@$(MAKE) -C selftests O=$(BUILD)

loops: agent
	@$(MAKE) -C selftests O=$(BUILD) loops

# The scripts read INPUT, TOPOLOGY, ONLY and CASES from the environment, where make puts them.
# A dollar sign in a file's name is no make variable.
override INPUT := $(value INPUT)
export INPUT

demo:
	@selftests/lab/demo

quick:
	@ONLY="machine $$ONLY" CHECK_LOGS=build/quick selftests/check

check:
	@selftests/check

matrix:
	@PLAN=selftests/matrix/plan CHECK_LOGS=build/matrix selftests/check

check-manual:
	@SOAK=1 PLAN=selftests/manual.plan CHECK_LOGS=build/check-manual selftests/check

check-packages:
	@selftests/packages/run

lint:
	@scripts/lint

docs:
	@scripts/deps docs
	@sphinx-build -q -E -W --keep-going Documentation $(BUILD)/html

arm64:
	@scripts/cross

check-arm64:
	@PLAN=selftests/arm64/plan CHECK_LOGS=build/check-arm64 selftests/check

FUZZ_SECONDS ?= 300

fuzz:
	@scripts/deps build fuzz
	@selftests/fuzz/run build
	@selftests/fuzz/run all -max_total_time=$(FUZZ_SECONDS)

soak:
	@selftests/soak

coverage:
	@selftests/coverage/run

bench:
	@scripts/deps build lab bench
	@selftests/bench/run

promises:
	@scripts/deps build lab promises
	@$(MAKE) tools selftests
	@selftests/promises/add

# REMOTE is for a shell to read, not for make.
override REMOTE := $(value REMOTE)
export REMOTE

hardware-check:
	@exec selftests/hardware/check $${DEVICE:+--device "$$DEVICE"} \
		$${REMOTE:+--remote "$$REMOTE"} $(OPTIONS)

clean:
	rm -rf $(BUILD)

help:
	@echo 'make [KDIR=DIR]          tools and modules, for the running kernel or DIR'
	@echo 'make tools               build/bin/dpuscope and dpuscope-agent'
	@echo 'make modules [KDIR=DIR]  build/modules/RELEASE/*.ko'
	@echo 'make install, uninstall  with PREFIX, DESTDIR and KDIR; or just install-tools'
	@echo 'make install-agent       on a DPU: the agent alone, which "make agent" builds'
	@echo 'make deb, deb-agent      Debian packages in build/deb/: all three, or the agent'
	@echo 'make rpm, rpm-agent      the same as RPM packages, in build/rpm/'
	@echo 'make demo [INPUT=FILE]   move a file between two QEMU guests, and time it'
	@echo 'make demo TOPOLOGY=pair  the same with rdma alone, and not with dma too'
	@echo 'make demo TOPOLOGY=nvme  the same from an emulated NVMe function'
	@echo 'make quick [ONLY=SUITES] the tests that boot nothing, in about 3 minutes'
	@echo 'make check [ONLY=WORDS]  all tests, or some: ONLY=unit, ONLY="6.12 lab"'
	@echo 'make matrix [ONLY=WORDS] build for four kernels and boot two; test on Debian 11 and 13'
	@echo 'make check-packages      install, use and remove dpuscope in clean guests'
	@echo 'make check-manual        run the examples of the manual in the lab'
	@echo 'make lint [ONLY=WORDS]   checkpatch, shellcheck, modules, tools, or some files'
	@echo 'make docs                the manual, in build/html/'
	@echo 'make arm64               cross-build the agent, tools and modules in build/arm64/'
	@echo 'make check-arm64         test between an x86-64 and an arm64 guest'
	@echo 'make fuzz                fuzz each parser for FUZZ_SECONDS, or 300'
	@echo 'make soak                provoke faults for SOAK_MINUTES, or 30'
	@echo 'make coverage            count the lines that the tests reach'
	@echo 'make bench               compare with peer benchmarks in the lab'
	@echo 'make loops               the two job loops as programs, for profiling'
	@echo 'make promises            record new options, fields and files as interface'
	@echo 'make hardware-check DEVICE=DEV [REMOTE="ssh dpu"] [OPTIONS=--force]'
	@echo '                         as root: test a real function, and write a report'
	@echo 'make clean               remove build/'
	@echo
	@echo 'deb, rpm, demo, quick, check, matrix, lint, fuzz and bench install the packages that they lack.'
	@echo 'For a plain build, "scripts/deps build" does.'
