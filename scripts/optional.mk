# SPDX-License-Identifier: GPL-2.0
# The libraries that the tools can do without. For each NAME:
#
#   NAME.feature    what is left out without it
#   NAME.needs      what to install
#   NAME.packages   what pkg-config must have, with no space around ">="
#   NAME.program    or else: a header, and a declaration that compiles with it
#   NAME.libs       and how to link with it
#   NAME.sources    the files of tools/ that use it
#
# tools/FOLDER/without/NAME.c takes the place of those files. It gets LEFT_OUT, a sentence
# for the user. It is compiled in every build, so that it keeps up with their interfaces.

OPTIONAL += traceevent
traceevent.feature	:= the reading of trace.dat files
traceevent.needs	:= libtraceevent 1.1 or later
traceevent.packages	:= libtraceevent>=1.1
traceevent.sources	:= trace/dat%.c

OPTIONAL += zstd
zstd.feature		:= the reading of traces that are compressed with zstd
zstd.needs		:= libzstd
zstd.packages		:= libzstd
zstd.sources		:= trace/unzstd.c

OPTIONAL += tracefs
tracefs.feature		:= recording
tracefs.needs		:= libtracefs, and libtraceevent 1.1 or later
tracefs.packages	:= libtracefs libtraceevent>=1.1
tracefs.sources		:= cli/recorder%c

OPTIONAL += curses
curses.feature		:= the full screen of top
curses.needs		:= ncursesw
curses.packages		:= ncursesw
curses.sources		:= cli/top/screen.c

OPTIONAL += csv
csv.feature		:= the reading of CSV files
csv.needs		:= libcsv
csv.program		:= csv.h struct csv_parser parser;
csv.libs		:= -lcsv
csv.sources		:= results/results_csv.c

# The only one that the agent uses.
OPTIONAL += mlx5dv
mlx5dv.feature		:= the engine dma
mlx5dv.needs		:= rdma-core 37 or later
mlx5dv.program		:= infiniband/mlx5dv.h int flag = MLX5DV_QP_EX_WITH_MEMCPY;
mlx5dv.sources		:= dma/library.c

# lacks(NAME): NAME, if the library is absent or too old.
lacks = $(shell $(if $($(1).packages),$(has_packages),$(has_program)) 2>/dev/null || echo $(1))
has_packages = $(PKG_CONFIG) --exists '$(subst >=, >= ,$($(1).packages))'
has_program = echo '$(wordlist 2,99,$($(1).program))' | \
	$(CC) $(CPPFLAGS) $(CFLAGS) -include $(firstword $($(1).program)) -fsyntax-only -xc -
