/* SPDX-License-Identifier: GPL-2.0 */
/* The card's functions and their options. Documentation/card.rst describes them. */
#ifndef CARD_OPTIONS_H
#define CARD_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#endif

enum function { HOST, DPU, NR_FUNCTIONS };
enum model { MODEL_BLUEFIELD, MODEL_CONNECTX, MODEL_NIC_MODE };
enum firmware { FIRMWARE_CURRENT, FIRMWARE_OLD };
enum fault { FAULT_NONE, FAULT_ERROR, FAULT_STALL, FAULT_DROP, FAULT_FLIP };

/* The commands that the option "fail" can name. */
enum command {
	CMD_NONE,
	CMD_QUERY_HCA_CAP,
	CMD_CREATE_MKEY,
	CMD_DESTROY_MKEY,
	CMD_ALLOW_OTHER_VHCA_ACCESS,
	CMD_CREATE_GENERAL_OBJECT,
	CMD_INIT2INIT_QP,
	CMD_CREATE_UCTX,
	CMD_ALLOC_PD,
	CMD_CREATE_UMEM,
	CMD_REG_MR,
	CMD_CREATE_CQ,
	CMD_CREATE_QP,
	CMD_RST2INIT_QP,
	CMD_INIT2RTR_QP,
	CMD_RTR2RTS_QP,
};

#define MEMLOCK_UNLIMITED	UINT64_MAX
#define MEMLOCK_OF_PROCESS	(UINT64_MAX - 1)

/* Every member has one type, so that one table can parse them. 0 is no limit. */
struct options {
	uint64_t generation;
	uint64_t longest;
	uint64_t indirect;
	uint64_t latency_ns;
	uint64_t rate;
	uint64_t ops;
	uint64_t reach;
	uint64_t hold_ns;
	uint64_t model;
	uint64_t firmware;
	uint64_t card;
	uint64_t memlock;
	uint64_t fail;
	uint64_t status;
	uint64_t syndrome;
	uint64_t fault;
	uint64_t nth;
	uint64_t min;
	uint64_t log;
	uint64_t data;
	uint64_t counts;
};

extern const char *const function_names[];

void options_init(struct options options[NR_FUNCTIONS]);
/* Applies @text on top of @options. If it is wrong, says why on stderr and returns false. */
bool options_parse(struct options options[NR_FUNCTIONS], const char *text);

#endif
