/* SPDX-License-Identifier: GPL-2.0 */
/* Tests on the simulated card. It reads its options once, so each test is a process. */
#ifndef DPUSCOPE_DMA_TESTS_RIG_H
#define DPUSCOPE_DMA_TESTS_RIG_H

#include "base/tests/unit.h"
#include "dma/key.h"

#define HOST_BDF	"0000:5e:00.0"
#define DPU_BDF		"0000:03:00.0"
#define PATIENCE_MS	30000

/* @run gets @options, which are the card's, as its state. */
struct rig_test {
	const char *name;
	void (*run)(void **state);
	const char *options;
};

#define RIG_TEST(name, options)	{ #name " [" options "]", name, options }

int rig_main(int argc, char **argv, const struct rig_test *tests, size_t nr);

/* Both functions, and an exported buffer that is followed by a page that is not. */
struct rig {
	struct dma_card host;
	struct dma_card dpu;
	uint8_t *buffer;
	struct dma_export export;
	struct dma_descriptor descriptor;
};

void rig_open(struct rig *rig, size_t len);

/* Zeroed pages, which are never freed. */
void *rig_pages(size_t len);

/* Bytes that differ from place to place and from one @seed to another. */
void rig_fill(uint8_t *data, size_t len, unsigned int seed);

#endif
