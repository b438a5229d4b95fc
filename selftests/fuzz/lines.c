// SPDX-License-Identifier: GPL-2.0
/* What debugfs's bind, buffer/size and transfer files take. */
#include "fuzz.h"
#include "kmod/core/parse.h"

static void check_bind(char *line)
{
	struct dpuscope_bind_line bind;
	struct dpuscope_error err;

	if (dpuscope_parse_bind(line, &bind, &err)) {
		fuzz_check_text(err.text, sizeof(err.text));
		return;
	}
	assert(bind.bdf && bind.dma_bits <= 64);
	if (bind.engine)
		fuzz_check_text(bind.engine, DPUSCOPE_NAME_LEN);
}

static void check_buffer(char *line)
{
	struct dpuscope_buffer_params params;
	struct dpuscope_error err;

	if (dpuscope_parse_buffer(line, &params, &err))
		fuzz_check_text(err.text, sizeof(err.text));
	else
		assert(memchr(params.addr, 0, sizeof(params.addr)) && params.port <= U16_MAX);
}

static void check_transfer(char *line)
{
	bool consents = strstr(line, "allow_write=");
	struct dpuscope_params params;
	struct dpuscope_error err;
	struct dpuscope_run_figures run;

	if (dpuscope_parse_transfer(line, &params, &run, &err)) {
		fuzz_check_text(err.text, sizeof(err.text));
		return;
	}
	assert(params.direction <= DPUSCOPE_BOTH && params.op <= DPUSCOPE_OP_WRITE_IMM);
	assert(params.depth <= DPUSCOPE_MAX_DEPTH && params.queues <= DPUSCOPE_MAX_QUEUES);
	assert(run.count);
	assert(consents == !!params.write_blocks);
}

void fuzz(char *text, size_t len)
{
	char *copy = fuzz_block(text, len, len + 1);

	check_bind(copy);
	check_buffer(memcpy(copy, text, len));
	check_transfer(text);
	free(copy);
}
