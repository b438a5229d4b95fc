/* SPDX-License-Identifier: GPL-2.0 */
/* The command table, in the order of the help. Whoever includes it defines COMMAND(). */
COMMAND(list)
COMMAND(bind)
COMMAND(unbind)
COMMAND(bench)
COMMAND(recv)
