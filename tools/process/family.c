// SPDX-License-Identifier: GPL-2.0
/* Finds a child's descendants in /proc, and signals them. */
#include <signal.h>
#include <stdio.h>

#include "process/family.h"

static void add_children(struct family *family, pid_t parent)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", parent, parent);
	file = fopen(path, "re");
	if (!file)
		return;
	while (family->nr < FAMILY_MAX && fscanf(file, "%d", &family->pids[family->nr]) == 1)
		family->nr++;
	fclose(file);
}

void family_find(struct family *family, pid_t child)
{
	family->pids[0] = child;
	family->nr = 1;
	for (size_t i = 0; i < family->nr; i++)
		add_children(family, family->pids[i]);
}

/* One that has ended is dropped from the list, since another process may get its number. */
bool family_signal(struct family *family, int number)
{
	size_t left = 0;

	for (size_t i = 0; i < family->nr; i++)
		if (!kill(family->pids[i], number))
			family->pids[left++] = family->pids[i];
	family->nr = left;
	return left;
}
