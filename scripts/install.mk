# SPDX-License-Identifier: GPL-2.0
# The tools go under PREFIX. The modules go where modprobe looks, whatever PREFIX is.

PREFIX ?= /usr/local

TOOL_FILES := bin/dpuscope bin/dpuscope-agent
HOOK_DIR = $(DESTDIR)$(PREFIX)/lib/dpuscope
MODULE_DIR = $(DESTDIR)/lib/modules/$(or $(RELEASE),$(shell uname -r))/extra/dpuscope

# Whoever gives DESTDIR is making a package, which runs depmod when it is installed.
depmod = $(if $(DESTDIR),,depmod $(RELEASE))

.PHONY: install install-tools install-modules uninstall

install: install-tools install-modules

install-tools: tools
	install -D -t '$(DESTDIR)$(PREFIX)/bin' $(addprefix $(BUILD)/,$(TOOL_FILES))
	install -D -m 644 -t '$(HOOK_DIR)' $(BUILD)/lib/libdpuscope-verbs.so

install-modules: modules
	install -D -m 644 -t '$(MODULE_DIR)' \
		$$(find $(MODULE_OUTPUT) -name '*.ko' ! -name '*-kunit.ko')
	$(depmod)

uninstall:
	rm -f $(foreach file,$(TOOL_FILES),'$(DESTDIR)$(PREFIX)/$(file)')
	rm -rf '$(HOOK_DIR)'
	if [ -d '$(MODULE_DIR)' ]; then rm -r '$(MODULE_DIR)'; $(or $(depmod),:); fi
