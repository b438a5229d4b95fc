# SPDX-License-Identifier: GPL-2.0
# Builds each KUnit test that needs no kernel as a program in $(O)/bin, with ASan and UBSan.
#
# Those are all DIR/tests/NAME_test.c but the ones that include a header fake*.h. A program
# gets DIR/NAME.c if there is one, and common/. The linker drops what no case calls, so the
# rest of such a file may call the kernel.

ROOT := $(abspath ../..)
O ?= $(ROOT)/build/native

.PHONY: all
.SECONDARY:
all:

include shim.mk

TESTS := $(shell cd $(ROOT) && find kmod common -name '*_test.c' | xargs grep -L 'include "fake')
SUBJECTS := $(wildcard $(addprefix $(ROOT)/,$(subst /tests/,/,$(TESTS:_test.c=.c)) \
	kmod/core/error.c common/*.c))
OBJECTS := $(SUBJECTS:$(ROOT)/%.c=$(O)/%.o)
PROGRAMS := $(addprefix $(O)/bin/,$(TESTS:_test.c=))

FLAGS := -std=gnu11 -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-strict-aliasing -ffunction-sections -Werror=implicit-function-declaration

all: $(PROGRAMS)
	@printf '%s\n' $(PROGRAMS) >$(O)/programs

$(O)/%.o: $(ROOT)/%.c Makefile | $(SHIM_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -D_GNU_SOURCE -I. $(SHIM_CPPFLAGS) -MMD -MP -c -o $@ $<

# A test that includes its subject's source takes nothing of it from here.
$(O)/subjects.a: $(OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(O)/bin/%: $(O)/%_test.o $(O)/selftests/native/main.o $(O)/subjects.a
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -Wl,--gc-sections -o $@ $^

-include $(shell find $(O) -name '*.d' 2>/dev/null)
