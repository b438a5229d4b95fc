# SPDX-License-Identifier: GPL-2.0
# How to compile the modules' sources against shim.h. Set ROOT and O first.

# Each kernel header that the modules include is an empty file, unless the C library has it.
SHIM_HEADERS := $(addprefix $(O)/include/,$(sort $(shell \
	grep -rhoP '^\Sinclude <\K[^>]+' $(ROOT)/kmod --include='*.[ch]')))
SHIM_CPPFLAGS := -I$(ROOT) -I$(ROOT)/tools -I$(ROOT)/kmod -idirafter $(O)/include \
	-include $(ROOT)/selftests/native/shim.h '-DEXPORT_SYMBOL_GPL(...)='

$(SHIM_HEADERS):
	@mkdir -p $(@D) && touch $@
