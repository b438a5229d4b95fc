# SPDX-License-Identifier: GPL-2.0
# The tools go under PREFIX. The modules go where modprobe looks, and their source where
# DKMS does, whatever PREFIX is. After "make", installing leaves root no files in build/.

PREFIX ?= /usr/local
RST2MAN ?= rst2man

VERSION := $(shell sed -n 's/.*define DPUSCOPE_VERSION\s*"\(.*\)"/\1/p' uapi/dpuscope.h)

BIN_DIR = $(DESTDIR)$(PREFIX)/bin
HOOK_DIR = $(DESTDIR)$(PREFIX)/lib/dpuscope
UDEV_DIR = $(DESTDIR)$(PREFIX)/lib/udev/rules.d
INCLUDE_DIR = $(DESTDIR)$(PREFIX)/include/dpuscope
PKGCONFIG_DIR = $(DESTDIR)$(PREFIX)/share/pkgconfig
MAN_DIR = $(DESTDIR)$(PREFIX)/share/man/man1
COMPLETION_DIR = $(DESTDIR)$(PREFIX)/share/bash-completion/completions
MODULE_DIR = $(DESTDIR)/lib/modules/$(RELEASE)/extra/dpuscope
DKMS_DIR = $(DESTDIR)/usr/src/dpuscope-$(VERSION)

PAGES := $(basename $(notdir $(wildcard Documentation/man/dpuscope*.rst)))

# Whoever gives DESTDIR is making a package, which runs depmod when it is installed.
depmod = $(if $(DESTDIR),:,PATH="$$PATH:/usr/sbin:/sbin" depmod)

# install_program(NAME, PAGES)
define install_program
	install -D -t '$(BIN_DIR)' $(BUILD)/bin/$(1)
	install -D -m 644 tools/completion.bash '$(COMPLETION_DIR)/$(1)'
	@if command -v $(RST2MAN) >/dev/null; then \
		umask 022 && mkdir -p '$(MAN_DIR)' && printf '%s\n' $(2) | xargs -P 4 -I % \
		$(RST2MAN) --halt=warning Documentation/man/%.rst '$(MAN_DIR)'/%.1; \
	else \
		echo 'Leaving out the man pages of $(1): there is no $(RST2MAN).' \
			'It is in the package python3-docutils.' >&2; \
	fi
endef

.PHONY: install install-tools install-cli install-headers install-agent install-modules
.PHONY: install-dkms uninstall

install: install-tools install-modules

install-tools: install-cli install-agent

install-cli: tools install-headers
	$(call install_program,dpuscope,$(filter-out dpuscope-agent,$(PAGES)))
	install -D -m 644 -t '$(HOOK_DIR)' $(BUILD)/lib/libdpuscope-verbs.so
	install -D -m 644 -t '$(UDEV_DIR)' tools/60-dpuscope.rules

install-headers:
	install -D -m 644 -t '$(INCLUDE_DIR)' uapi/*.h
	sed 's/@VERSION@/$(VERSION)/' scripts/dpuscope.pc | \
		install -D -m 644 /dev/stdin '$(PKGCONFIG_DIR)/dpuscope.pc'

# Two makes at once in tools/ would write the same files.
install-agent: $(if $(filter-out install-agent,$(MAKECMDGOALS)),tools,agent)
	$(call install_program,dpuscope-agent,dpuscope-agent)

install-modules: modules
	rm -rf '$(MODULE_DIR)'
	install -D -m 644 -t '$(MODULE_DIR)' \
		$$(find $(MODULE_OUTPUT) -name '*.ko' ! -name '*-kunit.ko')
	@$(depmod) $(RELEASE)

install-dkms:
	install -d '$(DKMS_DIR)'
	cp -r $(sort $(foreach file,$(MODULE_SOURCES),$(firstword $(subst /, ,$(file))))) '$(DKMS_DIR)'
	sed 's/@VERSION@/$(VERSION)/' scripts/dkms.conf >'$(DKMS_DIR)/dkms.conf'
	chmod -R u=rwX,go=rX '$(DKMS_DIR)'

.PHONY: deb deb-agent rpm rpm-agent

deb deb-agent:
	@scripts/deb $(BUILD)/deb $(if $(filter deb-agent,$@),agent)

rpm rpm-agent:
	@scripts/rpm $(BUILD)/rpm $(VERSION) $(if $(filter rpm-agent,$@),agent)

# From every kernel: the one that was running at "make install" may no longer be.
uninstall:
	rm -f $(foreach name,dpuscope dpuscope-agent,'$(BIN_DIR)/$(name)' '$(COMPLETION_DIR)/$(name)')
	@rm -f $(foreach page,$(PAGES),'$(MAN_DIR)/$(page).1')
	rm -rf '$(HOOK_DIR)' '$(UDEV_DIR)/60-dpuscope.rules'
	rm -rf '$(INCLUDE_DIR)' '$(PKGCONFIG_DIR)/dpuscope.pc'
	@for dir in '$(DESTDIR)'/lib/modules/*/extra/dpuscope; do \
		[ -d "$$dir" ] || continue; \
		echo "rm -r $$dir" && rm -r "$$dir" || exit; \
		rmdir --ignore-fail-on-non-empty "$${dir%/*}"; \
		kernel=$${dir%/extra/dpuscope}; \
		rmdir "$$kernel" 2>/dev/null || $(depmod) "$${kernel##*/}" || exit; \
	done
