# SPDX-License-Identifier: GPL-2.0
# kbuild writes its output beside the sources. So each kernel gets a tree of
# links to them, which keeps the checkout clean and the kernels apart.

KDIR ?= /lib/modules/$(shell uname -r)/build
override KDIR := $(abspath $(patsubst ~/%,$(HOME)/%,$(KDIR)))

# Debian's kernel.release holds the upstream version; this is what uname prints.
RELEASE := $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null)

TOO_OLD := $(shell sh kmod/compat/too-old $(KDIR))

MODULE_SOURCES := $(sort $(shell find Kbuild common kmod uapi -type f))
MODULE_LINKS := $(BUILD)/kbuild/$(RELEASE)
MODULE_OUTPUT := $(BUILD)/modules/$(RELEASE)

# Where to install changes no module, and "sudo make install" should build nothing.
MODULE_SETTINGS = $(filter-out KDIR=% DESTDIR=% PREFIX=% RST2MAN=%,$(subst \ ,,$(MAKEOVERRIDES)))

# Nothing reads the modules' BTF, and making it would need pahole.
KBUILD_ARGS := -C $(KDIR) M=$(MODULE_LINKS) CONFIG_DEBUG_INFO_BTF_MODULES=
KBUILD_ARGS += $(if $(filter 1,$(COVERAGE)),GCOV_PROFILE=y)

.PHONY: modules FORCE

ifeq ($(RELEASE),)
modules:
	@echo 'There are no kernel headers in $(KDIR).' >&2
	@echo 'Install them (linux-headers-$$(uname -r), or kernel-devel with dnf), or' >&2
	@echo 'name others with KDIR=. The targets tools, install-tools, deb and demo need none.' >&2
	@exit 1
else ifneq ($(TOO_OLD),)
modules:
	$(error $(TOO_OLD))
else
modules: $(MODULE_LINKS)/.built

# Changes when a file comes or goes, or the flags or OFED do. With it, make can tell
# that there is nothing to do in far less time than kbuild takes.
$(MODULE_LINKS)/.inputs: FORCE
	@mkdir -p $(@D)
	@echo '$(CURDIR) $(KDIR) $(MODULE_SETTINGS) $(KCFLAGS) $(MODULE_SOURCES)' >$@.new
	@kmod/compat/ofed $(KDIR) '$(DPUSCOPE_OFED)' '$(DPUSCOPE_OFED_SOURCES)' \
		'$(DPUSCOPE_OFED_ROOT)' >>$@.new 2>&1 || :
	@if cmp -s $@.new $@ && test -d $(MODULE_OUTPUT); then rm $@.new; else mv $@.new $@; fi

$(MODULE_LINKS)/.built: $(MODULE_LINKS)/.inputs $(MODULE_SOURCES) \
			$(wildcard $(KDIR)/Module.symvers)
	@find $(@D) -type l -delete
	@mkdir -p $(MODULE_OUTPUT)
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild common kmod uapi) $(@D)
	@$(MAKE) $(KBUILD_ARGS) modules
	@rm -f $(MODULE_OUTPUT)/*.ko
	@cd $(@D) && sed 's/\.o$$/.ko/' modules.order | xargs cp -t $(MODULE_OUTPUT)
	@touch $@
endif
