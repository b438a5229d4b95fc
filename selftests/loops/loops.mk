# SPDX-License-Identifier: GPL-2.0
# The product's loops as programs of their own, for selftests/Makefile. They link the
# very objects of the agent, so build them with "make loops", which makes the agent first.

AGENT_ARCHIVES := $(patsubst %,$(O)/tools/%.a,agent dma base common)

.PHONY: loops
loops: card $(OUT)/card-agent

$(OUT)/.objects/loops/%.o: loops/%.c loops/loops.mk
	@mkdir -p $(@D)
	$(CC) $(HELPER_CFLAGS) -Wno-unused-parameter -D_FILE_OFFSET_BITS=64 -I$(ROOT)/tools \
		$(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(OUT)/card-agent: $(call card_objects,loops/agent.c loops/cm.c) $(AGENT_ARCHIVES)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ -lrdmacm -libverbs -ldl

-include $(wildcard $(OUT)/.objects/loops/*.d)
