# SPDX-License-Identifier: GPL-2.0
# The two job loops as programs of their own, for selftests/Makefile. card-agent links the
# agent's very objects, so use "make loops" at the top, which builds the agent first.

include native/shim.mk

LOOPS := $(OUT)/.objects/loops
AGENT_ARCHIVES := $(patsubst %,$(O)/tools/%.a,agent dma process base common)
KERNEL_OBJECTS := $(patsubst %,$(LOOPS)/native/%.o,kmod/core/loop kmod/engines/rdma/lane \
	kmod/engines/rdma/limits selftests/loops/kernel selftests/loops/driver)
LOOPS_LDFLAGS := $(if $(filter 1,$(COVERAGE)),--coverage)

.PHONY: loops
loops: card $(OUT)/card-agent $(OUT)/card-kernel

$(LOOPS)/%.o: loops/%.c loops/loops.mk
	@mkdir -p $(@D)
	$(CC) $(HELPER_CFLAGS) -Wno-unused-parameter -D_FILE_OFFSET_BITS=64 -I$(ROOT)/tools \
		$(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Like the kernel's build, this leaves out vector instructions and strict aliasing.
$(LOOPS)/native/%.o: $(ROOT)/%.c loops/loops.mk | $(SHIM_HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(SHIM_CPPFLAGS) -include loops/kernel.h $(CFLAGS) \
		-fno-tree-vectorize -fno-strict-aliasing -ffunction-sections \
		-Werror=implicit-function-declaration -MMD -MP -c -o $@ $<

$(OUT)/card-agent: $(addprefix $(LOOPS)/,agent.o cm.o model.o settings.o) $(AGENT_ARCHIVES)
	$(CC) $(CFLAGS) $(LDFLAGS) $(LOOPS_LDFLAGS) -pthread -o $@ $^ -lrdmacm -libverbs -ldl

$(OUT)/card-kernel: $(KERNEL_OBJECTS) $(addprefix $(LOOPS)/,model.o settings.o) \
		$(call card_objects,card/options.c) $(O)/tools/common.a
	$(CC) $(CFLAGS) $(LDFLAGS) $(LOOPS_LDFLAGS) -Wl,--gc-sections -o $@ $^ -ldl

-include $(wildcard $(LOOPS)/*.d $(KERNEL_OBJECTS:.o=.d))
