# SPDX-License-Identifier: GPL-2.0
# Read after tools/Makefile, which builds the tools' archives: see "run".

FUZZ := ../selftests/fuzz
FUZZ_TARGETS := $(basename $(notdir $(wildcard $(FUZZ)/seeds/*.txt)))
MODULE_OBJS := $(call objects,kmod/core/error.c kmod/core/parse.c kmod/engines/rdma/message.c)
# shim.h stands in for these.
EMPTY_HEADERS := $(patsubst %,$(O)/include/linux/%.h,compiler ctype export mm sizes slab time64)

vpath kmod/%.c ..
vpath fuzz/%.c ../selftests

.PHONY: fuzzers
fuzzers: $(addprefix $(O)/bin/,$(FUZZ_TARGETS))

$(EMPTY_HEADERS):
	@mkdir -p $(@D) && touch $@

$(OBJ)/fuzz/%.o $(OBJ)/kmod/%.o: PKG_CPPFLAGS = $(CLI_CPPFLAGS) -I$(O)/include -I../kmod \
	-include $(FUZZ)/shim.h '-DEXPORT_SYMBOL_GPL(symbol)=' \
	'-DFIXTURES="$(abspath ../selftests/fixtures)"'
$(MODULE_OBJS) $(call objects,fuzz/fuzz.c $(FUZZ_TARGETS:%=fuzz/%.c)): | $(EMPTY_HEADERS)

$(OBJ)/module.a: $(MODULE_OBJS)

$(addprefix $(O)/bin/,$(FUZZ_TARGETS)): $(O)/bin/%: $(OBJ)/fuzz/%.o $(OBJ)/fuzz/fuzz.o \
		$(OBJ)/module.a $(OBJ)/agent.a $(call archives,cli)
	$(call link,-fsanitize=fuzzer $(CLI_LIBS) $(AGENT_LIBS))
