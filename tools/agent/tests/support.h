/* SPDX-License-Identifier: GPL-2.0 */
/* What the agent's unit tests share. */
#ifndef AGENT_TESTS_SUPPORT_H
#define AGENT_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "agent/caps.h"
#include "base/error.h"

/* @call fails, and its error has @words in it. */
#define assert_refused(call, words)	support_refused(call, words, __FILE__, __LINE__)
void support_refused(int ret, const char *words, const char *file, int line);

/* What a ConnectX card reports. */
extern const struct ibv_device_attr support_mlx5;
extern const struct ibv_port_attr support_mlx5_port;
struct caps support_mlx5_caps(void);

/* Fixtures whose state is the name of a temporary directory, in which support_shell() runs. */
int support_make_root(void **state);
int support_remove_root(void **state);
void support_shell(const char *root, const char *script);

#endif
