// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "parse.h"
#include "tested.h"

const char *const dpuscope_direction_names[] = { "to-host", "to-dpu", "both", NULL };
EXPORT_SYMBOL_GPL(dpuscope_direction_names);
const char *const dpuscope_initiator_names[] = { "default", "dpu", "host", NULL };
const char *const dpuscope_op_names[] = { "rma", "send", "write-imm", NULL };
EXPORT_SYMBOL_GPL(dpuscope_op_names);
const char *const dpuscope_pattern_names[] = { "seq", "random", NULL };
const char *const dpuscope_completion_names[] = { "poll", "irq", NULL };

/* Moves *@text past the digits. */
static int take_decimal(const char **text, u64 *value)
{
	u32 digit;

	if (!isdigit(**text))
		return -EINVAL;
	for (*value = 0; isdigit(**text); ++*text) {
		digit = **text - '0';
		if (*value > (U64_MAX - digit) / 10)
			return -ERANGE;
		*value = *value * 10 + digit;
	}
	return 0;
}

int dpuscope_parse_u64(const char *what, const char *text, u64 low, u64 high, u64 *value,
		       struct dpuscope_error *err)
{
	const char *rest = text;
	u64 number = 0;
	int ret;

	ret = take_decimal(&rest, &number);
	if (ret == -EINVAL || (!ret && *rest))
		return dpuscope_error_set(err, -EINVAL, "%s \"%.64s\" is not a whole number", what,
					  text);
	if (ret || number < low || number > high)
		return dpuscope_error_set(err, -ERANGE,
					  "%s %.64s is out of range: it may be %llu to %llu", what,
					  text, low, high);
	*value = number;
	return 0;
}

/* The power of two that @suffix stands for, or -EINVAL. */
static int unit_shift(const char *suffix)
{
	static const char units[] = "kmgt";
	const char *unit;

	if (!*suffix || !strcmp(suffix, "B"))
		return 0;
	unit = strchr(units, tolower(*suffix));
	if (!unit || (suffix[1] && strcasecmp(suffix + 1, "ib")))
		return -EINVAL;
	return 10 * (unit - units + 1);
}

int dpuscope_parse_size(const char *what, const char *text, u64 *bytes, struct dpuscope_error *err)
{
	const char *rest = text;
	u64 number = 0;
	int shift;

	shift = take_decimal(&rest, &number) ?: unit_shift(rest);
	if (shift == -EINVAL)
		return dpuscope_error_set(err, -EINVAL,
					  "%s \"%.64s\" is not a size: give digits, then K, M, G or T for powers of 1024",
					  what, text);
	if (shift < 0 || number > U64_MAX >> shift)
		return dpuscope_error_set(err, -ERANGE, "%s %.64s does not fit in 64 bits", what,
					  text);
	*bytes = number << shift;
	return 0;
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_parse_size);

/* Up to @max_digits of them and then @end, all of which *@text moves past. */
static bool take_hex(const char **text, int max_digits, char end, u32 *value)
{
	const char *c = *text;

	for (*value = 0; isxdigit(*c) && c - *text < max_digits; c++)
		*value = *value << 4 | (isdigit(*c) ? *c - '0' : tolower(*c) - 'a' + 10);
	if (c == *text || *c != end)
		return false;
	*text = c + 1;
	return true;
}

int dpuscope_parse_bdf(const char *text, struct dpuscope_bdf *bdf, struct dpuscope_error *err)
{
	bool has_domain = strchr(text, ':') != strrchr(text, ':');
	u32 domain = 0, bus, slot, function;
	const char *rest = text;

	if ((has_domain && !take_hex(&rest, 8, ':', &domain)) || !take_hex(&rest, 2, ':', &bus) ||
	    !take_hex(&rest, 2, '.', &slot) || !take_hex(&rest, 1, '\0', &function) ||
	    domain > INT_MAX || slot > 0x1f || function > 7)
		return dpuscope_error_set(err, -EINVAL,
					  "\"%.64s\" is not a PCI address such as 0000:5e:00.0",
					  text);
	*bdf = (struct dpuscope_bdf){ domain, bus, slot, function };
	return 0;
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_parse_bdf);

char *dpuscope_parse_word(char **line)
{
	char *word = *line;

	while (isspace(*word))
		word++;
	for (*line = word; **line && !isspace(**line); ++*line)
		;
	if (**line)
		*(*line)++ = '\0';
	return *word ? word : NULL;
}

static bool is_engine_name(const char *word)
{
	size_t len = strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789");

	return !word[len] && len < DPUSCOPE_NAME_LEN;
}

int dpuscope_parse_bind(char *line, struct dpuscope_bind_line *bind, struct dpuscope_error *err)
{
	static const char bits_key[] = "dma_bits=";
	u64 bits = 0;
	char *word;
	int ret;

	memset(bind, 0, sizeof(*bind));
	bind->bdf = dpuscope_parse_word(&line) ?: "";
	while ((word = dpuscope_parse_word(&line))) {
		if (!bits && !strncmp(word, bits_key, strlen(bits_key))) {
			ret = dpuscope_parse_u64("dma_bits", word + strlen(bits_key), 1, 64, &bits,
						 err);
			if (ret)
				return ret;
		} else if (!bind->engine && is_engine_name(word)) {
			bind->engine = word;
		} else {
			return dpuscope_error_set(err, -EINVAL,
						  "\"%.64s\" is out of place: write BDF [ENGINE] [dma_bits=N]",
						  word);
		}
	}
	bind->dma_bits = bits;
	return 0;
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_parse_bind);

static int parse_listening(char *word, struct dpuscope_buffer_params *params,
			   struct dpuscope_error *err)
{
	const char *key = strsep(&word, "=");
	u64 port = 0;
	int ret;

	if (word && !strcmp(key, "addr") &&
	    strscpy_pad(params->addr, word, sizeof(params->addr)) > 0)
		return 0;
	if (!word || strcmp(key, "port"))
		return dpuscope_error_set(err, -EINVAL, "write SIZE [addr=IP] [port=N]");
	ret = dpuscope_parse_u64(key, word, 0, U16_MAX, &port, err);
	params->port = port;
	return ret;
}

int dpuscope_parse_buffer(char *line, struct dpuscope_buffer_params *params,
			  struct dpuscope_error *err)
{
	char *word = dpuscope_parse_word(&line);
	int ret;

	memset(params, 0, sizeof(*params));
	ret = dpuscope_parse_size("size", word ?: "", &params->size_bytes, err);
	while (!ret && (word = dpuscope_parse_word(&line)))
		ret = parse_listening(word, params, err);
	return ret;
}

/* One KEY=VALUE. */
struct setting {
	const char *key;
	char *text;
	struct dpuscope_error *err;
};

static int set_choice(const struct setting *s, const char *const *names, u32 *value)
{
	char known[64] = "";
	size_t len = 0;
	u32 i;

	for (i = 0; names[i]; i++) {
		if (!strcmp(names[i], s->text)) {
			*value = i;
			return 0;
		}
		len += snprintf(known + len, sizeof(known) - len, "%s%s", i ? ", " : "", names[i]);
	}
	return dpuscope_error_set(s->err, -EINVAL, "%s \"%.64s\" is not one of %s", s->key, s->text,
				  known);
}

static int set_u32(const struct setting *s, u32 low, u32 high, u32 *value)
{
	u64 wide = 0;
	int ret = dpuscope_parse_u64(s->key, s->text, low, high, &wide, s->err);

	*value = wide;
	return ret;
}

/* @flag is set if the value is @when, and cleared if it is the other of 0 and 1. */
static int set_flag(const struct setting *s, u32 *flags, u32 flag, u32 when)
{
	u32 value;
	int ret = set_u32(s, 0, 1, &value);

	*flags = value == when ? *flags | flag : *flags & ~flag;
	return ret;
}

static int set_size(const struct setting *s, u64 *bytes)
{
	int ret = dpuscope_parse_size(s->key, s->text, bytes, s->err);

	if (!ret && !*bytes)
		return dpuscope_error_set(s->err, -ERANGE, "%s must be at least 1 byte", s->key);
	return ret;
}

static int set_consent(const struct setting *s, struct dpuscope_job_params *p)
{
	char *count = strchr(s->text, ':');

	if (!count)
		return dpuscope_error_set(s->err, -EINVAL, "%s needs the blocks, as FIRST:COUNT",
					  s->key);
	*count++ = '\0';
	p->flags |= DPUSCOPE_JOB_ALLOW_WRITE;
	return dpuscope_parse_u64("first block", s->text, 0, U64_MAX, &p->first_block, s->err) ?:
	       dpuscope_parse_u64("block count", count, 1, U64_MAX, &p->write_blocks, s->err);
}

static int apply(const struct setting *s, struct dpuscope_job_params *p, struct dpuscope_run *run)
{
	if (!strcmp(s->key, "size"))
		return set_size(s, &p->size_bytes);
	if (!strcmp(s->key, "window"))
		return set_size(s, &p->window_bytes);
	if (!strcmp(s->key, "offset"))
		return dpuscope_parse_size(s->key, s->text, &p->offset_bytes, s->err);
	if (!strcmp(s->key, "count"))
		return dpuscope_parse_u64(s->key, s->text, 1, U64_MAX, &run->count, s->err);
	if (!strcmp(s->key, "depth"))
		return set_u32(s, 1, DPUSCOPE_MAX_DEPTH, &p->depth);
	if (!strcmp(s->key, "queues"))
		return set_u32(s, 1, DPUSCOPE_MAX_QUEUES, &p->queues);
	if (!strcmp(s->key, "initiator"))
		return set_choice(s, dpuscope_initiator_names, &p->initiator);
	if (!strcmp(s->key, "op"))
		return set_choice(s, dpuscope_op_names, &p->op);
	if (!strcmp(s->key, "pattern"))
		return set_choice(s, dpuscope_pattern_names, &p->pattern);
	if (!strcmp(s->key, "completion"))
		return set_choice(s, dpuscope_completion_names, &p->completion);
	if (!strcmp(s->key, "latency"))
		return set_flag(s, &run->flags, DPUSCOPE_RUN_LATENCY, 1);
	if (!strcmp(s->key, "check"))
		return set_flag(s, &p->flags, DPUSCOPE_JOB_NO_CHECK, 0);
	if (!strcmp(s->key, "fill"))
		return set_flag(s, &p->flags, DPUSCOPE_JOB_FILL, 1);
	if (!strcmp(s->key, "first_block"))
		return dpuscope_parse_u64(s->key, s->text, 0, U64_MAX, &p->first_block, s->err);
	if (!strcmp(s->key, "allow_write"))
		return set_consent(s, p);
	return dpuscope_error_set(s->err, -EINVAL, "there is no key \"%.64s\"", s->key);
}

int dpuscope_parse_transfer(char *line, struct dpuscope_job_params *params,
			    struct dpuscope_run *run, struct dpuscope_error *err)
{
	struct setting s = { "direction", dpuscope_parse_word(&line) ?: line, err };
	u32 starts = 0;
	char *word;
	int ret;

	memset(params, 0, sizeof(*params));
	*run = (struct dpuscope_run){ .count = 1, .flags = DPUSCOPE_RUN_LATENCY };

	ret = set_choice(&s, dpuscope_direction_names, &params->direction);
	while (!ret && (word = dpuscope_parse_word(&line))) {
		s.key = word;
		s.text = strchr(word, '=');
		if (!s.text)
			return dpuscope_error_set(err, -EINVAL, "\"%.64s\" is not KEY=VALUE", word);
		*s.text++ = '\0';
		/* A second start would move the blocks that the user agreed to lose. */
		starts += !strcmp(word, "first_block") || !strcmp(word, "allow_write");
		if (starts > 1)
			return dpuscope_error_set(err, -EINVAL,
						  "give only one first_block or allow_write");
		ret = apply(&s, params, run);
	}
	return ret;
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_parse_transfer);
