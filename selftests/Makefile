# SPDX-License-Identifier: GPL-2.0
# Builds each helpers/NAME.c into $(O)/selftests/NAME.

ROOT := $(abspath ..)
O ?= $(ROOT)/build
OUT := $(O)/selftests

CFLAGS ?= -O2 -g
HELPER_CFLAGS := -std=gnu11 -D_GNU_SOURCE -I$(ROOT) -pthread -Wall -Wextra \
	$(if $(WERROR),-Werror)
HELPER_LIBS := -Wl,--as-needed -lrdmacm -libverbs

HELPERS := $(patsubst helpers/%.c,$(OUT)/%,$(wildcard helpers/*.c))

# The simulated card, and what runs on it, need the headers that the engine dma does.
include ../scripts/optional.mk
NO_CARD := $(if $(filter card,$(MAKECMDGOALS)),,$(call lacks,mlx5dv))
ifneq ($(NO_CARD),)
HELPERS := $(filter-out %/hostile-host-dma,$(HELPERS))
endif

.PHONY: all
all: $(HELPERS) $(OUT)/mock-verbs $(OUT)/mock-verbs-loader $(OUT)/mock/connectx.so
	@mkdir -p $(OUT)
	@$(if $(NO_CARD),echo 'the simulated card needs $(mlx5dv.needs)' >,rm -f) $(OUT)/no-card

$(OUT)/%: helpers/%.c Makefile
	@mkdir -p $(OUT)/.deps
	$(CC) $(HELPER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MF $(OUT)/.deps/$*.d \
		$(LDFLAGS) -o $@ $< $(HELPER_LIBS) $(LDLIBS)

all: $(OUT)/example-histogram

$(OUT)/example-%: $(ROOT)/examples/%.c $(wildcard $(ROOT)/uapi/*.h) Makefile
	@mkdir -p $(@D)
	$(CC) -Wall -Wextra $(if $(WERROR),-Werror) -I$(ROOT)/uapi $(CPPFLAGS) $(CFLAGS) \
		$(LDFLAGS) -o $@ $<

# This host uses the tools' own code for the card. It compiles that itself, so that it does
# not write to the tools' archives while a parallel make builds them.
DMA_FOLDERS := $(ROOT)/tools/dma $(ROOT)/tools/base $(ROOT)/common
DMA_SOURCES := $(wildcard $(DMA_FOLDERS:=/*.c))

$(OUT)/hostile-host-dma: helpers/hostile-host-dma.c helpers/hostile-wire.h Makefile \
		$(DMA_SOURCES) $(wildcard $(DMA_FOLDERS:=/*.h) $(ROOT)/uapi/*.h)
	@mkdir -p $(@D)
	$(CC) $(HELPER_CFLAGS) -I$(ROOT)/tools $(CPPFLAGS) $(CFLAGS) -O0 \
		$(LDFLAGS) -o $@ $< $(DMA_SOURCES) -ldl $(LDLIBS)

# A provider that needs no device, and a program for it, also as a plugin.
MOCK_CC = $(CC) $(HELPER_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<
MOCK_LIB := $(OUT)/mock/libibverbs.so.1

$(MOCK_LIB): mock/provider.c mock/provider.h mock/provider.map Makefile
	@mkdir -p $(@D)
	$(MOCK_CC) -fPIC -shared -Wl,-soname,$(@F),--version-script=mock/provider.map

$(OUT)/mock-verbs: mock/program.c $(MOCK_LIB)
	$(MOCK_CC) $(MOCK_LIB) -ldl -Wl,-rpath,'$$ORIGIN/mock'

$(OUT)/mock/program.so: mock/program.c $(MOCK_LIB)
	$(MOCK_CC) -fPIC -shared $(MOCK_LIB) -ldl -Wl,-rpath,'$$ORIGIN'

$(OUT)/mock-verbs-loader: mock/loader.c $(OUT)/mock/program.so
	$(MOCK_CC) -ldl

all: $(OUT)/mock/leak.so

$(OUT)/mock/connectx.so $(OUT)/mock/leak.so: $(OUT)/mock/%.so: mock/%.c Makefile
	@mkdir -p $(@D)
	$(MOCK_CC) -fPIC -shared -ldl

include card/card.mk
include loops/loops.mk

-include $(wildcard $(OUT)/.deps/*.d)
