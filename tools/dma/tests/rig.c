// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dma/tests/rig.h"

/* A test that hangs is killed after this long. */
#define LIMIT_S		120
#define MAX_TESTS	64
#define NO_CARD_STATUS	4

static const struct rig_test *all_tests;

static void run_on_card(void **state)
{
	const struct rig_test *test = *state;
	char *self, index[24];
	int status;
	pid_t pid;

	/* The card is built for the machine, so it cannot serve a program of another kind. */
	if (getenv("UNIT_EMULATOR"))
		skip();
	self = realpath("/proc/self/exe", NULL);
	snprintf(index, sizeof(index), "%td", test - all_tests);
	fflush(stdout);
	pid = fork();
	if (!pid) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		execl(CARD_RUN, CARD_RUN, "--card-opts", test->options, "--", self, index, NULL);
		perror(CARD_RUN);
		_exit(127);
	}
	free(self);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	if (WIFEXITED(status) && WEXITSTATUS(status) == NO_CARD_STATUS)
		skip();
	assert_int_equal(status, 0);
}

int rig_main(int argc, char **argv, const struct rig_test *tests, size_t nr)
{
	struct CMUnitTest units[MAX_TESTS];

	if (argc > 1) {
		const struct rig_test *test = &tests[strtoul(argv[1], NULL, 10) % nr];
		void *options = (void *)test->options;

		alarm(LIMIT_S);
		test->run(&options);
		return 0;
	}
	assert_in_range(nr, 1, MAX_TESTS);
	all_tests = tests;
	for (size_t i = 0; i < nr; i++)
		units[i] = (struct CMUnitTest) {
			.name = tests[i].name,
			.test_func = run_on_card,
			.initial_state = (void *)&tests[i],
		};
	return unit_run(units, nr);
}

void *rig_pages(size_t len)
{
	void *pages = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	return pages;
}

void rig_fill(uint8_t *data, size_t len, unsigned int seed)
{
	for (size_t i = 0; i < len; i++)
		data[i] = rand_r(&seed) >> 8;
}

void rig_open(struct rig *rig, size_t len)
{
	assert_ok(dma_card_open(&rig->host, DMA_HOST, HOST_BDF, NULL));
	assert_ok(dma_caps_check(&rig->host.caps, DMA_HOST));
	rig->buffer = rig_pages(len + sysconf(_SC_PAGESIZE));
	assert_ok(dma_export_create(&rig->export, &rig->host, rig->buffer, len));
	rig->descriptor = (struct dma_descriptor) {
		.transport = DPUSCOPE_WIRE_MAILBOX,
		.simulated = true,
		.sys_image_guid = rig->host.caps.sys_image_guid,
		.buffer = rig->export.ticket,
	};
	assert_ok(dma_card_open(&rig->dpu, DMA_DPU, NULL, &rig->descriptor));
	assert_string_equal(rig->dpu.caps.bdf.text, DPU_BDF);
	assert_ok(dma_caps_check(&rig->dpu.caps, DMA_DPU));
}
