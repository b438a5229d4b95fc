// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/error.h"
#include "cli/top/top.h"

/* With no screen, top prints plain text. */
struct top_screen *top_screen_open(void)
{
	if (isatty(STDOUT_FILENO))
		error_note(LEFT_OUT);
	return NULL;
}

void top_screen_close(struct top_screen *screen __maybe_unused)
{
}

void top_screen_update(struct top_screen *screen __maybe_unused, struct top *top __maybe_unused)
{
}

void top_screen_fds(const struct top_screen *screen __maybe_unused,
		    struct pollfd *fds __maybe_unused)
{
}

bool top_screen_react(struct top_screen *screen __maybe_unused, struct top *top __maybe_unused,
		      const struct pollfd *fds __maybe_unused)
{
	return false;
}
