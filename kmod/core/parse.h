/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What users type. These depend on nothing but their arguments, and return 0,
 * or -EINVAL or -ERANGE with @err filled in. All digits are decimal: 010K is
 * ten K. Only a BDF is hexadecimal.
 */
#ifndef DPUSCOPE_PARSE_H
#define DPUSCOPE_PARSE_H

#include "common/calls.h"
#include "error.h"

/* The longest line that a debugfs file takes. */
#define DPUSCOPE_MAX_LINE	511

struct dpuscope_bdf {
	u32 domain;
	u8 bus;
	u8 device;
	u8 function;
};

/* The words point into the line. */
struct dpuscope_bind_line {
	const char *bdf;
	const char *engine;
	u32 dma_bits;
};

/* @what names the value in an error. */
int dpuscope_parse_u64(const char *what, const char *text, u64 low, u64 high, u64 *value,
		       struct dpuscope_error *err);

/* K, M, G and T, in either case and with or without "iB", are powers of 1024. */
int dpuscope_parse_size(const char *what, const char *text, u64 *bytes, struct dpuscope_error *err);

/* [DOMAIN:]BUS:DEVICE.FUNCTION */
int dpuscope_parse_bdf(const char *text, struct dpuscope_bdf *bdf, struct dpuscope_error *err);

/* Cuts the next word out of *@line, or returns NULL. */
char *dpuscope_parse_word(char **line);

/* BDF [ENGINE] [dma_bits=N]. The engine is NULL if there is none. */
int dpuscope_parse_bind(char *line, struct dpuscope_bind_line *bind, struct dpuscope_error *err);

/* SIZE [addr=IP] [port=N]. The address is left as text. */
int dpuscope_parse_buffer(char *line, struct dpuscope_buffer_params *params,
			  struct dpuscope_error *err);

/* Returns -EINVAL, and names the range, if parameter @field cannot have @value. */
int dpuscope_check_param(const struct dpuscope_field *field, u64 value, struct dpuscope_error *err);

/* DIRECTION [KEY=VALUE]... A size that is not given is left 0. */
int dpuscope_parse_transfer(char *line, struct dpuscope_params *params,
			    struct dpuscope_run_figures *run, struct dpuscope_error *err);

#endif
