# SPDX-License-Identifier: GPL-2.0
# make [all|agent|unit] [O=DIR] [CROSS_COMPILE=PREFIX] [CC=COMPILER]
#      [WERROR=1] [CHECK=sparse] [COVERAGE=1] [V=1]
#
# Sources are found by wildcard. Programs link against archives, so each gets
# only the objects that it uses: that keeps the agent to libc and rdma-core.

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
ALL_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-Wstrict-prototypes $(if $(filter 1,$(WERROR)),-Werror) $(CFLAGS)
ifeq ($(COVERAGE),1)
ALL_CFLAGS += --coverage -fprofile-update=prefer-atomic
endif
ALL_LDFLAGS = -pthread -Wl,--as-needed $(LDFLAGS)
# glibc's PTHREAD_MUTEX_INITIALIZER writes its null pointers as 0.
CHECKFLAGS := -Wsparse-error -D__CHECK_ENDIAN__ -Wno-non-pointer-null

# One a line, so that additions merge.
PACKAGES += json-c
PACKAGES += libkmod
PACKAGES += libnl-genl-3.0
PACKAGES += libpci
PACKAGES += libtracecmd
PACKAGES += libtraceevent
PACKAGES += libtracefs
PACKAGES += libzstd
PACKAGES += numa
PACKAGES += ncursesw

# need(HEADERS, PACKAGES): stop, and name all that is missing.
need = $(call refuse,$(strip $(shell \
	for program in $(firstword $(CC)) $(if $(2),$(firstword $(PKG_CONFIG))); do \
		command -v $$program >/dev/null || { echo $$program; exit; }; done; \
	for header in $(1); do \
		$(CC) $(CPPFLAGS) $(CFLAGS) -E -include $$header -xc /dev/null >/dev/null 2>&1 || \
			echo $$header; done; \
	$(foreach name,$(2),$(PKG_CONFIG) --exists $(name) || echo $(name);))))
refuse = $(if $(1),$(error cannot build without: $(1). Documentation/install.rst lists the \
	packages, which on Debian "scripts/deps build" installs))
NEED_RDMA = $(eval NEED_RDMA := $(call need,infiniband/verbs.h rdma/rdma_cma.h xxhash.h))

pkg = $(shell $(PKG_CONFIG) $(1) $(PACKAGES))
# Evaluated on first use, which "make agent" never reaches.
CLI_CPPFLAGS = $(eval CLI_CPPFLAGS := $(call need,csv.h,$(PACKAGES)) \
	$(patsubst -I%,-isystem %,$(call pkg,--cflags)))$(CLI_CPPFLAGS)
CLI_LIBS = $(call pkg,--libs) -lcsv -lm
AGENT_LIBS := -lrdmacm -libverbs

ifeq ($(V),1)
say = @:
else
Q := @
say = @printf '  %-7s %s\n' $(1) $(patsubst $(O)/%,%,$(2))
endif

objects = $(patsubst %.c,$(OBJ)/%.o,$(1))

# The part of lib/ that needs only libc, and that the agent may use.
BASE_OBJS := $(call objects,$(addprefix lib/,device.c error.c file.c sysfs.c units.c user.c))
LIB_OBJS := $(filter-out $(BASE_OBJS),$(call objects,$(wildcard lib/*.c)))
CLI_OBJS := $(call objects,$(wildcard cli/*.c))
AGENT_OBJS := $(call objects,$(wildcard agent/*.c))
HOOK_OBJS := $(call objects,$(wildcard verbs-hook/*.c))
HOOK := $(O)/lib/libdpuscope-verbs.so

# DIR/tests/NAME.c becomes unit/DIR-NAME. A file with a header beside it is no
# test but a helper, which all of that directory's tests may use.
HELPERS := $(wildcard $(patsubst %.h,%.c,$(wildcard */tests/*.h)))
TESTS := $(filter-out $(HELPERS),$(wildcard */tests/*.c))
unit_name = $(O)/unit/$(subst /tests/,-,$(1:.c=))

.PHONY: all agent unit
.DELETE_ON_ERROR:
.SECONDARY:

all: $(if $(CLI_OBJS),$(O)/bin/dpuscope) $(if $(AGENT_OBJS),agent) $(HOOK)
	@:

agent: $(O)/bin/dpuscope-agent
	@:

unit: $(foreach test,$(TESTS),$(call unit_name,$(test)))
	@:

$(LIB_OBJS) $(CLI_OBJS) $(call objects,$(TESTS) $(HELPERS)): PKG_CPPFLAGS = $(CLI_CPPFLAGS)

# Two additions to memory are fewer instructions than one of vectors.
$(HOOK_OBJS): ALL_CFLAGS += -fPIC -fno-tree-vectorize
$(OBJ)/cli/profile_child.o: ALL_CPPFLAGS += -DMULTIARCH='"$(shell $(CC) -print-multiarch)"'

$(OBJ)/%.o: %.c Makefile
	$(call say,CC,$@)$(NEED_RDMA)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
ifneq ($(CHECK),)
	$(Q)$(CHECK) $(CHECKFLAGS) $(ALL_CPPFLAGS) -std=gnu11 $<
endif

$(OBJ)/base.a: $(BASE_OBJS)
$(OBJ)/lib.a: $(LIB_OBJS) $(OBJ)/verbs-hook/ledger.o
$(OBJ)/cli.a: $(filter-out %/main.o,$(CLI_OBJS))
$(OBJ)/agent.a: $(filter-out %/main.o,$(AGENT_OBJS))

$(OBJ)/%.a:
	$(call say,AR,$@)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

define link
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(1) $(LDLIBS)
endef

$(O)/bin/dpuscope: $(CLI_OBJS) $(OBJ)/lib.a $(OBJ)/base.a
	$(call link,$(CLI_LIBS))

$(O)/bin/dpuscope-agent: $(AGENT_OBJS) $(OBJ)/base.a
	$(call link,$(AGENT_LIBS))

# It must not need libibverbs: it is loaded into every program that a script starts.
HOOK_LDFLAGS := -shared -Wl,-z,defs,-z,nodelete,--version-script=verbs-hook/exports.map -ldl

$(HOOK): $(HOOK_OBJS)
	$(call link,$(HOOK_LDFLAGS))

$(OBJ)/verbs-hook/entry.o: verbs-hook/exports.map

# unit_rule(SOURCE, DIR)
define unit_rule
$(call unit_name,$(1)): $(call objects,$(1) $(filter $(2)/%,$(HELPERS))) \
		$(patsubst %,$(OBJ)/%.a,$(filter cli agent,$(2)) $(if $(filter agent,$(2)),,lib) base)
	$$(call link,-lcmocka $(if $(filter agent,$(2)),$$(AGENT_LIBS),$$(CLI_LIBS)))
endef
$(foreach test,$(TESTS),$(eval $(call unit_rule,$(test),$(firstword $(subst /, ,$(test))))))

-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/tests/*.d)
