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

.PHONY: all
all: $(HELPERS)
	@mkdir -p $(OUT)

$(OUT)/%: helpers/%.c Makefile
	@mkdir -p $(OUT)/.deps
	$(CC) $(HELPER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MF $(OUT)/.deps/$*.d \
		$(LDFLAGS) -o $@ $< $(HELPER_LIBS) $(LDLIBS)

-include $(wildcard $(OUT)/.deps/*.d)
