# SPDX-License-Identifier: GPL-2.0
# Read after tools/Makefile, which builds the tools' archives: see "run".

FUZZ := ../selftests/fuzz
FUZZ_TARGETS := $(basename $(notdir $(wildcard $(FUZZ)/seeds/*.txt)))
MODULE_OBJS := $(call objects,kmod/core/error.c kmod/core/parse.c kmod/conversation/message.c)

ROOT := ..
include ../selftests/native/shim.mk

vpath kmod/%.c ..
vpath fuzz/%.c ../selftests

.PHONY: fuzzers
fuzzers: $(addprefix $(O)/bin/,$(FUZZ_TARGETS))

$(OBJ)/fuzz/%.o $(OBJ)/kmod/%.o: PKG_CPPFLAGS = $(CLI_CPPFLAGS) $(SHIM_CPPFLAGS) \
	'-DFIXTURES="$(abspath ../selftests/fixtures)"'
$(MODULE_OBJS) $(call objects,fuzz/fuzz.c $(FUZZ_TARGETS:%=fuzz/%.c)): | $(SHIM_HEADERS)

$(OBJ)/module.a: $(MODULE_OBJS)

$(addprefix $(O)/bin/,$(FUZZ_TARGETS)): $(O)/bin/%: $(OBJ)/fuzz/%.o $(OBJ)/fuzz/fuzz.o \
		$(OBJ)/module.a $(OBJ)/agent.a $(call archives,cli)
	$(call link,-fsanitize=fuzzer $(CLI_LIBS) $(AGENT_LIBS))
