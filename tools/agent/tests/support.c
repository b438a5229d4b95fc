// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

const struct ibv_device_attr support_mlx5 = {
	.max_mr_size = UINT64_MAX,
	.max_qp_wr = 32768,
	.max_cqe = 4194303,
	.max_qp_rd_atom = 16,
	.max_qp_init_rd_atom = 16,
};

const struct ibv_port_attr support_mlx5_port = { .max_msg_sz = 1U << 30 };

struct caps support_mlx5_caps(void)
{
	struct caps caps;

	assert_true(caps_init(&caps, &support_mlx5, &support_mlx5_port, false));
	return caps;
}

void support_refused(int ret, const char *words, const char *file, int line)
{
	if (ret < 0 && strstr(error_text(), words))
		return;
	print_error("got %d, \"%s\"; expected \"%s\"\n", ret, ret ? error_text() : "", words);
	_fail(file, line);
}

int support_make_root(void **state)
{
	char *root;

	if (asprintf(&root, "%s/dpuscope-agent.XXXXXX", getenv("TMPDIR") ?: "/tmp") < 0)
		return -1;
	*state = root;
	return mkdtemp(root) ? 0 : -1;
}

int support_remove_root(void **state)
{
	support_shell(*state, "rm -r \"$ROOT\"");
	free(*state);
	return 0;
}

void support_shell(const char *root, const char *script)
{
	char *command;

	setenv("ROOT", root, 1);
	assert_true(asprintf(&command, "set -e; cd \"$ROOT\"; %s", script) > 0);
	assert_int_equal(system(command), 0);
	free(command);
}
