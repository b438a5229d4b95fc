/* SPDX-License-Identifier: GPL-2.0 */
/* The serve and send commands, from the user's files to the host's last word. */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include "options.h"

int agent_run(const struct options *options);

#endif
