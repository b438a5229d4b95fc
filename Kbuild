# SPDX-License-Identifier: GPL-2.0

dpuscope-too-old := $(shell $(CONFIG_SHELL) $(src)/kmod/compat/too-old $(objtree))
$(if $(dpuscope-too-old),$(error $(dpuscope-too-old)))

ccflags-y += -I$(src) -I$(src)/kmod -I$(obj) -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

obj-m += dpuscope.o
dpuscope-y := kmod/main.o
dpuscope-y += $(addprefix common/, calls.o field.o number.o pace.o params.o)
dpuscope-y += $(addprefix common/, percentiles.o released.o)
dpuscope-y += $(addprefix kmod/core/, bind.o buffer.o buffer_dma.o check.o contents.o)
dpuscope-y += $(addprefix kmod/core/, device.o error.o job.o latency.o load.o loop.o owner.o)
dpuscope-y += $(addprefix kmod/core/, params.o parse.o receive.o registry.o run.o text.o worker.o)
dpuscope-y += $(addprefix kmod/core/, driver.o memory.o orphan.o source.o stall.o)
dpuscope-y += $(addprefix kmod/conversation/, agents.o channel.o conversation.o job.o message.o)
dpuscope-y += $(addprefix kmod/abi/, chardev.o chardev_job.o class.o netlink.o sysfs.o)
dpuscope-y += $(addprefix kmod/abi/, debugfs.o debugfs_buffer.o debugfs_file.o debugfs_transfer.o)
dpuscope-y += $(addprefix kmod/abi/, debugfs_watch.o netlink_dump.o netlink_observe.o)
dpuscope-y += $(addprefix kmod/abi/, netlink_sampler.o sysfs_sampler.o)
dpuscope-$(CONFIG_PERF_EVENTS) += kmod/abi/pmu.o
dpuscope-y += $(addprefix kmod/observe/, counter.o observer.o probes.o process.o profile.o sampler.o)
dpuscope-y += $(addprefix kmod/observe/, settings.o settings_text.o counter_spec.o source_engine.o)
dpuscope-y += $(addprefix kmod/observe/, source_netdev.o source_perf.o trace.o watch.o)

ifdef CONFIG_KUNIT
obj-m += dpuscope-observe-kunit.o
dpuscope-observe-kunit-y := kmod/observe/tests/arith_test.o
obj-m += dpuscope-conversation-kunit.o
dpuscope-conversation-kunit-y := kmod/conversation/tests/message_test.o
endif

ifdef CONFIG_TRACING
obj-m += pmu_logger.o
pmu_logger-y := kmod/pmu_logger/main.o
endif

# OFED's tree and a checksum, "unavailable", or nothing. kbuild reads this file several times,
# and so the script gets to speak only if the engine is not built, or from the probes' recipe.
dpuscope-find-ofed = $(CONFIG_SHELL) $(src)/kmod/compat/ofed $(objtree) \
		     '$(DPUSCOPE_OFED)' '$(DPUSCOPE_OFED_SOURCES)' '$(DPUSCOPE_OFED_ROOT)' \
		     '$(DPUSCOPE_OFED_PENDING)'
dpuscope-ofed := $(shell $(dpuscope-find-ofed) 2>/dev/null || echo failed)
ifeq ($(dpuscope-ofed),failed)
$(error $(shell $(dpuscope-find-ofed) 2>&1))
endif

ifeq ($(dpuscope-ofed),unavailable)
$(info $(shell $(dpuscope-find-ofed) 2>&1 >/dev/null))
dpuscope-ofed :=
else ifneq ($(CONFIG_INFINIBAND_ADDR_TRANS)$(dpuscope-ofed),)
obj-m += dpuscope-rdma.o
dpuscope-rdma-y := $(addprefix kmod/engines/rdma/, adapter.o address.o connection.o control.o)
dpuscope-rdma-y += $(addprefix kmod/engines/rdma/, counters.o job.o keys.o lane.o limits.o)
dpuscope-rdma-y += $(addprefix kmod/engines/rdma/, listener.o main.o match.o queue.o region.o)
ifdef CONFIG_KUNIT
obj-m += dpuscope-rdma-kunit.o
dpuscope-rdma-kunit-y := $(addprefix kmod/engines/rdma/tests/, limits_test.o match_test.o)
endif
else
$(info dpuscope: leaving out the rdma engine: this kernel lacks CONFIG_INFINIBAND_ADDR_TRANS)
endif

obj-m += dpuscope-dma.o
dpuscope-dma-y := kmod/engines/dma/main.o

obj-m += dpuscope-nvme.o
dpuscope-nvme-y := $(addprefix kmod/engines/nvme/, admin.o controller.o function.o job.o lane.o)
dpuscope-nvme-y += $(addprefix kmod/engines/nvme/, main.o pass.o prp.o queue.o quirks.o)

obj-m += dpuscope-export.o
dpuscope-export-y := kmod/engines/export/main.o

# Its fake controller takes bus addresses for physical ones, which x86 allows.
ifeq ($(CONFIG_KUNIT)$(CONFIG_X86),yy)
obj-m += dpuscope-nvme-kunit.o
dpuscope-nvme-kunit-y := $(addprefix kmod/engines/nvme/tests/, controller_test.o fake.o)
dpuscope-nvme-kunit-y += $(addprefix kmod/engines/nvme/tests/, prp_test.o subject.o)
endif

ifdef CONFIG_KUNIT
obj-m += dpuscope-kunit.o
dpuscope-kunit-y := $(addprefix kmod/core/tests/, fake_engine.o job_test.o latency_test.o)
dpuscope-kunit-y += kmod/core/tests/parse_test.o
endif

# The rdma engine has probes of its own, since it may be built with other headers.
dpuscope-objects := $(addprefix $(obj)/,$(foreach m,$(obj-m),$($(m:.o=-y))))
dpuscope-rdma-objects := $(filter $(obj)/kmod/engines/rdma/%,$(dpuscope-objects))
dpuscope-probes := $(src)/kmod/compat/probes
dpuscope-probed := $(obj)/kmod/compat/probed.h
dpuscope-probed-rdma := $(obj)/kmod/compat/probed_rdma.h

quiet_cmd_probe = PROBE   $@
      cmd_probe = mkdir -p $(@D) && $(CONFIG_SHELL) $< $(1) $(CC) $(NOSTDINC_FLAGS) \
		  $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h \
		  $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(ccflags-y) -DMODULE >$@

quiet_cmd_probe_kernel = $(quiet_cmd_probe)
      cmd_probe_kernel = $(call cmd_probe,$(dpuscope-probes))

quiet_cmd_probe_rdma = $(quiet_cmd_probe)$(if $(dpuscope-ofed), with $(dpuscope-ofed-tree))
      cmd_probe_rdma = $(dpuscope-find-ofed) >/dev/null && $(call cmd_probe,$(dpuscope-probes)/rdma)

$(dpuscope-probed): $(src)/kmod/compat/probe $(wildcard $(dpuscope-probes)/*.[ch]) FORCE
	$(call if_changed,probe_kernel)

$(dpuscope-probed-rdma): $(src)/kmod/compat/probe $(wildcard $(dpuscope-probes)/rdma/*.c) FORCE
	$(call if_changed,probe_rdma)

$(filter-out $(dpuscope-rdma-objects),$(dpuscope-objects)): | $(dpuscope-probed)
$(dpuscope-rdma-objects): | $(dpuscope-probed-rdma)

targets += kmod/compat/probed.h kmod/compat/probed_rdma.h

# OFED changes the layout of the RDMA structures, so its symbol versions must never meet
# the kernel's headers. Only NOSTDINC_FLAGS comes before the kernel's own -I options. OFED
# shadows other headers too, which the other modules must not see. The checksum in the
# flags rebuilds the engine after an upgrade, whose files may look older than our objects.
ifneq ($(dpuscope-ofed),)
dpuscope-ofed-tree := $(word 1,$(dpuscope-ofed))
KBUILD_EXTRA_SYMBOLS += $(dpuscope-ofed-tree)/Module.symvers

$(dpuscope-rdma-objects) $(dpuscope-probed-rdma): private NOSTDINC_FLAGS += \
	-I$(dpuscope-ofed-tree)/include -I$(dpuscope-ofed-tree)/include/uapi
$(dpuscope-rdma-objects) $(dpuscope-probed-rdma): private ccflags-y += \
	-include $(dpuscope-ofed-tree)/include/linux/compat-2.6.h \
	-DDPUSCOPE_OFED_CHECKSUM=$(word 2,$(dpuscope-ofed))
endif
