/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the command and an agent that it starts say to each other outside a connection.
 * Documentation/agent.rst describes it.
 */
#ifndef DPUSCOPE_COMMON_ANNOUNCEMENT_H
#define DPUSCOPE_COMMON_ANNOUNCEMENT_H

/* The parts of the line that the agent prints when it is ready for a descriptor. */
#define DPUSCOPE_ANNOUNCE		"dpuscope-agent: ready input_bytes="
#define DPUSCOPE_ANNOUNCE_ENGINES	" engines="
#define DPUSCOPE_ANNOUNCE_STAYS		" connections=many"

/*
 * Before a descriptor, this byte asks the agent to stay after that connection. After the
 * connection, it asks for the next announcement. No descriptor begins with it.
 */
#define DPUSCOPE_STAY_BYTE		'+'

#endif
