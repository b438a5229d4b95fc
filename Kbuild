# SPDX-License-Identifier: GPL-2.0

ccflags-y += -I$(src) -I$(src)/kmod -I$(obj) -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

obj-m += dpuscope.o
dpuscope-y := kmod/main.o
dpuscope-y += $(addprefix kmod/core/, bind.o buffer.o buffer_dma.o check.o contents.o)
dpuscope-y += $(addprefix kmod/core/, device.o error.o job.o latency.o loop.o owner.o)
dpuscope-y += $(addprefix kmod/core/, params.o parse.o receive.o registry.o run.o text.o worker.o)
dpuscope-y += kmod/core/driver.o
dpuscope-y += $(addprefix kmod/abi/, chardev.o class.o netlink.o sysfs.o)
dpuscope-y += $(addprefix kmod/abi/, debugfs.o debugfs_buffer.o debugfs_file.o debugfs_transfer.o)
dpuscope-y += $(addprefix kmod/abi/, debugfs_watch.o netlink_dump.o netlink_observe.o)
dpuscope-y += $(addprefix kmod/abi/, netlink_sampler.o sysfs_sampler.o)
dpuscope-$(CONFIG_PERF_EVENTS) += kmod/abi/pmu.o
dpuscope-y += $(addprefix kmod/observe/, counter.o observer.o probes.o process.o profile.o sampler.o)
dpuscope-y += $(addprefix kmod/observe/, settings.o settings_text.o slot.o source_engine.o)
dpuscope-y += $(addprefix kmod/observe/, source_netdev.o source_perf.o trace.o watch.o)

ifdef CONFIG_KUNIT
obj-m += dpuscope-observe-kunit.o
dpuscope-observe-kunit-y := kmod/observe/tests/arith_test.o
endif

ifdef CONFIG_TRACING
obj-m += pmu_logger.o
pmu_logger-y := kmod/pmu_logger/main.o
endif

ifdef CONFIG_INFINIBAND_ADDR_TRANS
obj-m += dpuscope-rdma.o
dpuscope-rdma-y := $(addprefix kmod/engines/rdma/, adapter.o address.o keys.o lane.o limits.o)
dpuscope-rdma-y += $(addprefix kmod/engines/rdma/, link.o listener.o mailbox.o main.o match.o)
dpuscope-rdma-y += $(addprefix kmod/engines/rdma/, message.o peer.o pick.o queue.o region.o)
dpuscope-rdma-y += $(addprefix kmod/engines/rdma/, counters.o run.o session.o)
ifdef CONFIG_KUNIT
obj-m += dpuscope-rdma-kunit.o
dpuscope-rdma-kunit-y := $(addprefix kmod/engines/rdma/tests/, limits_test.o match_test.o message_test.o)
endif
else
$(info dpuscope: leaving out the rdma engine: this kernel lacks CONFIG_INFINIBAND_ADDR_TRANS)
endif

obj-m += dpuscope-nvme.o
dpuscope-nvme-y := $(addprefix kmod/engines/nvme/, admin.o controller.o function.o job.o lane.o)
dpuscope-nvme-y += $(addprefix kmod/engines/nvme/, main.o pass.o prp.o queue.o)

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

# Every object waits for the compile probes.
dpuscope-probes := $(wildcard $(src)/kmod/compat/probes/*.c)
dpuscope-objects := $(foreach m,$(obj-m),$($(m:.o=-y)))

quiet_cmd_probe = PROBE   $@
      cmd_probe = mkdir -p $(@D) && $(CONFIG_SHELL) $< $(src)/kmod/compat/probes $(CC) \
		  $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -DMODULE >$@

$(obj)/kmod/compat/probed.h: $(src)/kmod/compat/probe $(dpuscope-probes) FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/,$(dpuscope-objects)): | $(obj)/kmod/compat/probed.h

targets += kmod/compat/probed.h
