# SPDX-License-Identifier: GPL-2.0
# The simulated card, for selftests/Makefile. See Documentation/card.rst.

CARD_SOURCES := $(filter-out card/setup.c,$(wildcard card/*.c))
CARD_CLIENT_SOURCES := $(wildcard card/client/*.c)
card_objects = $(patsubst %.c,$(OUT)/.objects/%.o,$(1))

.PHONY: card
all: $(if $(NO_CARD),,card $(OUT)/card-client)
card: $(OUT)/libcard.so $(OUT)/card-setup

$(OUT)/.objects/card/%.o: card/%.c card/card.mk
	@mkdir -p $(@D)
	$(CC) $(HELPER_CFLAGS) -Wno-unused-parameter $(CPPFLAGS) $(CFLAGS) -fPIC \
		-fvisibility=hidden -MMD -MP -c -o $@ $<

$(OUT)/libcard.so: $(call card_objects,$(CARD_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs -o $@ $^

$(OUT)/card-setup: $(call card_objects,card/setup.c card/options.c)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(OUT)/card-client: $(call card_objects,$(CARD_CLIENT_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lmlx5 -libverbs

-include $(wildcard $(OUT)/.objects/card/*.d $(OUT)/.objects/card/*/*.d)
