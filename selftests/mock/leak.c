// SPDX-License-Identifier: GPL-2.0
/* In LD_PRELOAD, this plants a leak in the programs that LEAK_IN names, as in ":a:b:". */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void __attribute__((constructor)) plant_leak(void)
{
	const char *names = getenv("LEAK_IN");
	char name[NAME_MAX + 3];
	void *block;

	snprintf(name, sizeof(name), ":%s:", program_invocation_short_name);
	if (!names || !strstr(names, name))
		return;
	block = malloc(4321);
	/* Or the compiler would drop the allocation. */
	asm volatile("" : : "r"(block) : "memory");
}
