# SPDX-License-Identifier: GPL-2.0
# make [all|agent|unit] [O=DIR] [CROSS_COMPILE=PREFIX] [CC=COMPILER]
#      [WERROR=1] [CHECK=sparse] [COVERAGE=1] [V=1]
#
# Each folder that ../scripts/layers.mk names becomes an archive of all its sources.
# A program gets only the objects that it uses, which keeps the agent to libc and rdma-core.

ifneq ($(words $(CURDIR) $(or $(O),.)),2)
$(error make cannot work in a path with a space: "$(CURDIR)"$(if $(O), or "$(O)"))
endif

O ?= $(abspath ../build)
override O := $(abspath $(O))
OBJ := $(O)/tools

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config

CFLAGS ?= -O2 -g
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -I.. $(PKG_CPPFLAGS) $(CPPFLAGS)
# gcc 10 takes some designated initialisers for incomplete positional ones.
ALL_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-Wstrict-prototypes -Wno-missing-field-initializers $(if $(filter 1,$(WERROR)),-Werror) $(CFLAGS)
ifeq ($(COVERAGE),1)
ALL_CFLAGS += --coverage -fprofile-update=prefer-atomic
endif
ALL_LDFLAGS = -pthread -Wl,--as-needed $(LDFLAGS)
# glibc's PTHREAD_MUTEX_INITIALIZER writes its null pointers as 0.
CHECKFLAGS := -Wsparse-error -D__CHECK_ENDIAN__ -Wno-non-pointer-null

# What the command cannot do without. One a line, so that additions merge.
PACKAGES += json-c
PACKAGES += libkmod
PACKAGES += libnl-genl-3.0
PACKAGES += libpci
PACKAGES += zlib

include ../scripts/optional.mk
LACKING := $(strip $(foreach name,$(if $(filter-out agent,$(or $(MAKECMDGOALS),all)),\
	$(OPTIONAL),mlx5dv),$(call lacks,$(name))))
FOUND := $(filter-out $(LACKING),$(OPTIONAL))
FOUND_PACKAGES := $(subst >=, >= ,$(foreach name,$(FOUND),$($(name).packages)))
left_out = $($(1).feature), which needs $($(1).needs)

# need(HEADERS, PACKAGES): stop, and name all that is missing.
need = $(call refuse,$(strip $(shell \
	for program in $(firstword $(CC)) $(if $(2),$(firstword $(PKG_CONFIG))); do \
		command -v $$program >/dev/null || { echo $$program; exit; }; done; \
	for header in $(1); do \
		$(CC) $(CPPFLAGS) $(CFLAGS) -E -include $$header -xc /dev/null >/dev/null 2>&1 || \
			echo $$header; done; \
	$(foreach name,$(2),$(PKG_CONFIG) --exists $(name) || echo $(name);))))
refuse = $(if $(1),$(error cannot build without: $(1). Documentation/install.rst lists the \
	packages, which "scripts/deps build" installs))
NEED_RDMA = $(eval NEED_RDMA := $(call need,infiniband/verbs.h rdma/rdma_cma.h xxhash.h))

pkg = $(shell $(PKG_CONFIG) $(1) '$(PACKAGES) $(FOUND_PACKAGES)')
# Evaluated on first use, which "make agent" never reaches.
CLI_CPPFLAGS = $(eval CLI_CPPFLAGS := $(call need,numa.h,$(PACKAGES)) \
	$(patsubst -I%,-isystem %,$(call pkg,--cflags)))$(CLI_CPPFLAGS)
CLI_LIBS = $(call pkg,--libs) $(foreach name,$(FOUND),$($(name).libs)) -lnuma -lm -ldl
AGENT_LIBS := -lrdmacm -libverbs -ldl

ifeq ($(V),1)
say = @:
else
Q := @
say = @printf '  %-7s %s\n' $(1) $(patsubst $(O)/%,%,$(2))
endif

objects = $(patsubst %.c,$(OBJ)/%.o,$(1))

include ../scripts/layers.mk
FOLDERS := $(patsubst uses.tools/%,%,$(filter uses.tools/%,$(.VARIABLES)))
# These need only libc and rdma-core, so that the agent may use them.
AGENT_FOLDERS := agent $(patsubst tools/%,%,$(uses.tools/agent))

# find(FOLDER, PATTERN): the files that match, at any depth.
find = $(wildcard $(1)/$(2)) $(foreach sub,$(wildcard $(1)/*/),$(call find,$(sub:/=),$(2)))
sources = $(foreach file,$(call find,$(1),*.c),$(if $(findstring /tests/,$(file)),,$(file)))
test_files = $(filter-out $(call sources,$(1)),$(call find,$(1),*.c))
REPLACEMENTS := $(wildcard */without/*.c)
UNUSED := %/main.c $(foreach name,$(LACKING),$($(name).sources)) \
	$(foreach name,$(FOUND),%/without/$(name).c)
archives = $(patsubst %,$(OBJ)/%.a,$(1) $(patsubst tools/%,%,$(uses.tools/$(1))) common)
libraries = $(if $(filter $(1),$(AGENT_FOLDERS)),$(AGENT_LIBS),$(CLI_LIBS))

vpath common/%.c ..
COMMON_OBJS := $(call objects,$(patsubst ../%,%,$(wildcard ../common/*.c)))
# hooked.c reads what the hook writes, and is no part of the hook.
HOOK_OBJS := $(call objects,$(filter-out hook/hooked.c,$(call sources,hook)))
HOOK := $(O)/lib/libdpuscope-verbs.so

# FOLDER/tests/NAME.c becomes unit/FOLDER-NAME. A file with a header beside it is no
# test but a helper, which the tests of that folder and of the folders above it may use.
TEST_FILES := $(foreach folder,$(FOLDERS),$(call test_files,$(folder)))
HELPERS := $(foreach file,$(TEST_FILES),$(if $(wildcard $(file:.c=.h)),$(file)))
TESTS := $(filter-out $(HELPERS),$(TEST_FILES))
unit_name = $(O)/unit/$(subst /,-,$(subst /tests/,/,$(1:.c=)))
top_folder = $(firstword $(subst /, ,$(1)))

.PHONY: all agent unit FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(O)/bin/dpuscope agent $(HOOK) $(call objects,$(REPLACEMENTS))
	@:

agent: $(O)/bin/dpuscope-agent
	@$(foreach name,$(LACKING),echo 'dpuscope: leaving out $(call left_out,$(name))' >&2;) :

unit: $(foreach test,$(TESTS),$(call unit_name,$(test)))
	@:

$(patsubst %,$(OBJ)/%/%.o,$(filter-out $(AGENT_FOLDERS),$(FOLDERS))): PKG_CPPFLAGS = $(CLI_CPPFLAGS)

# Two additions to memory are fewer instructions than one of vectors.
$(HOOK_OBJS): ALL_CFLAGS += -fPIC -fno-tree-vectorize
$(call objects,$(REPLACEMENTS)): ../scripts/optional.mk
$(call objects,$(REPLACEMENTS)): ALL_CPPFLAGS += -DLEFT_OUT='"this build leaves out \
	$(call left_out,$(basename $(@F))); install that with its headers, and build again"'
$(OBJ)/trace/dat_index.o: ALL_CPPFLAGS += \
	$(shell $(PKG_CONFIG) --atleast-version=1.3 libtraceevent && echo -DHAVE_TRACEEVENT_1_3)
$(OBJ)/dma/tests/rig.o: ALL_CPPFLAGS += -DCARD_RUN='"$(abspath ../selftests/card/run)"'
$(OBJ)/cli/profile/child.o: ALL_CPPFLAGS += -DMULTIARCH='"$(shell $(CC) -print-multiarch)"'

$(OBJ)/%.o: %.c Makefile
	$(call say,CC,$@)$(NEED_RDMA)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
ifneq ($(CHECK),)
	$(Q)$(CHECK) $(CHECKFLAGS) $(ALL_CPPFLAGS) -std=gnu11 $<
endif

members_of = $(filter-out $(UNUSED),$(call sources,$(1)))
$(foreach folder,$(filter-out hook,$(FOLDERS)),$(eval $(OBJ)/$(folder).a: \
	$(call objects,$(call members_of,$(folder))) $(OBJ)/$(folder).members))
# The rest of the hook would replace libibverbs' functions in a program that linked it.
$(OBJ)/hook.a: $(call objects,hook/hooked.c hook/ledger.c)
$(OBJ)/common.a: $(COMMON_OBJS)

$(OBJ)/%.a:
	$(call say,AR,$@)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)

# This changes when a file or a library comes or goes, and the folder's archive is then made again.
differ = $(filter-out $(1),$(2))$(filter-out $(2),$(1))
$(foreach folder,$(FOLDERS),$(if $(call differ,$(call members_of,$(folder)),\
	$(file <$(OBJ)/$(folder).members)),$(eval $(OBJ)/$(folder).members: FORCE)))

$(OBJ)/%.members:
	@mkdir -p $(@D)
	@printf '%s\n' '$(call members_of,$*)' >$@

define link
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(1) $(LDLIBS)
endef

$(O)/bin/dpuscope: $(OBJ)/cli/main.o $(call archives,cli)
	$(call link,$(CLI_LIBS))

$(O)/bin/dpuscope-agent: $(OBJ)/agent/main.o $(call archives,agent)
	$(call link,$(AGENT_LIBS))

# It must not need libibverbs: it is loaded into every program that a script starts.
HOOK_LDFLAGS := -shared -Wl,-z,defs,-z,nodelete,--version-script=hook/exports.map -ldl

$(HOOK): $(HOOK_OBJS)
	$(call link,$(HOOK_LDFLAGS))

$(OBJ)/hook/entry.o: hook/exports.map

# unit_rule(SOURCE, FOLDER). A test gets only the archives that its folder may use.
define unit_rule
$(call unit_name,$(1)): $(call objects,$(1)) $(OBJ)/test-helpers.a $(call archives,$(2))
	$$(call link,-lcmocka $$(call libraries,$(2)))
endef
$(foreach test,$(TESTS),$(eval $(call unit_rule,$(test),$(call top_folder,$(test)))))
$(OBJ)/test-helpers.a: $(call objects,$(HELPERS))

-include $(call find,$(OBJ),*.d)
