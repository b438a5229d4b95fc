// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "common/number.h"
#include "parse.h"
#include "tested.h"

int dpuscope_parse_u64(const char *what, const char *text, u64 low, u64 high, u64 *value,
		       struct dpuscope_error *err)
{
	u64 number;
	int ret = dpuscope_read_number(text, &number);

	if (ret == -EINVAL)
		return dpuscope_error_set(err, ret, "%s \"%.64s\" is not a whole number", what,
					  text);
	if (ret || number < low || number > high)
		return dpuscope_error_set(err, -ERANGE,
					  "%s %.64s is out of range: it may be %llu to %llu", what,
					  text, low, high);
	*value = number;
	return 0;
}

int dpuscope_parse_size(const char *what, const char *text, u64 *bytes, struct dpuscope_error *err)
{
	int ret = dpuscope_read_size(text, bytes);

	if (ret == -EINVAL)
		return dpuscope_error_set(err, ret,
					  "%s \"%.64s\" is not a size: give digits, then K, M, G or T for powers of 1024",
					  what, text);
	if (ret)
		return dpuscope_error_set(err, ret, "%s %.64s does not fit in 64 bits", what, text);
	return 0;
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_parse_size);

/* Reads up to @max_digits hexadecimal digits and then @end, and moves *@text past them. */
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
	u32 domain = 0, bus, device, function;
	const char *rest = text;

	if ((has_domain && !take_hex(&rest, 8, ':', &domain)) || !take_hex(&rest, 2, ':', &bus) ||
	    !take_hex(&rest, 2, '.', &device) || !take_hex(&rest, 1, '\0', &function) ||
	    domain > INT_MAX || device > 0x1f || function > 7)
		return dpuscope_error_set(err, -EINVAL,
					  "\"%.64s\" is not a PCI address such as 0000:5e:00.0",
					  text);
	*bdf = (struct dpuscope_bdf){ domain, bus, device, function };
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

int dpuscope_check_param(const struct dpuscope_field *field, u64 value, struct dpuscope_error *err)
{
	if (dpuscope_field_allows(field, value))
		return 0;
	return dpuscope_error_set(err, -EINVAL, "%s %llu is out of range: it may be %llu to %llu",
				  field->key, value, field->min, dpuscope_field_max(field));
}

static int parse_choice(const struct dpuscope_field *field, const char *text, u64 *value,
			struct dpuscope_error *err)
{
	char known[128] = "";
	size_t len = 0;

	for (*value = 0; field->words[*value]; ++*value) {
		if (!strcmp(field->words[*value], text))
			return 0;
		len += scnprintf(known + len, sizeof(known) - len, "%s%s", len ? ", " : "",
				 field->words[*value]);
	}
	return dpuscope_error_set(err, -EINVAL, "%s \"%.64s\" is not one of %s", field->key, text,
				  known);
}

static int parse_bytes(const struct dpuscope_field *field, const char *text, u64 *bytes,
		       struct dpuscope_error *err)
{
	int ret = dpuscope_parse_size(field->key, text, bytes, err);

	if (!ret && !*bytes && field->min)
		return dpuscope_error_set(err, -ERANGE, "%s must be at least 1 byte", field->key);
	return ret ?: dpuscope_check_param(field, *bytes, err);
}

static int set_param(const struct dpuscope_field *field, void *object, const char *text,
		     struct dpuscope_error *err)
{
	u64 value = 0;
	int ret;

	if (field->type == DPUSCOPE_FIELD_CHOICE)
		ret = parse_choice(field, text, &value, err);
	else if (field->type == DPUSCOPE_FIELD_SIZE)
		ret = parse_bytes(field, text, &value, err);
	else
		ret = dpuscope_parse_u64(field->key, text, field->min, dpuscope_field_max(field),
					 &value, err);
	dpuscope_field_set(field, object, value);
	return ret;
}

static const struct dpuscope_field *find_key(const struct dpuscope_field *table, const char *key)
{
	const struct dpuscope_field *field;

	dpuscope_for_each_field(field, table)
		if (!(field->flags & DPUSCOPE_FIELD_NO_KEY) && !strcmp(field->key, key))
			return field;
	return NULL;
}

/* allow_write=FIRST:COUNT sets two parameters, so that consent always names its blocks. */
static int set_consent(char *text, struct dpuscope_params *p, struct dpuscope_error *err)
{
	const char *first = strsep(&text, ":");

	if (!text)
		return dpuscope_error_set(err, -EINVAL,
					  "allow_write needs the blocks, as FIRST:COUNT");
	return dpuscope_parse_u64("first block", first, 0, U64_MAX, &p->first_block, err) ?:
	       dpuscope_parse_u64("block count", text, 1, U64_MAX, &p->write_blocks, err);
}

static int set_duration(const char *text, struct dpuscope_run_figures *run,
			struct dpuscope_error *err)
{
	int ret = dpuscope_read_duration(text, &run->duration_ns);

	if (ret == -EINVAL)
		return dpuscope_error_set(err, ret,
					  "duration \"%.64s\" is not a time: write one as in 500us, 10ms, 1.5s or 2m",
					  text);
	if (ret || !run->duration_ns)
		return dpuscope_error_set(err, -ERANGE, "duration %.64s is too %s", text,
					  ret ? "long" : "short");
	return 0;
}

static void list_keys(const struct dpuscope_field *table, char *list, size_t size)
{
	const struct dpuscope_field *field;
	size_t len = strlen(list);

	dpuscope_for_each_field(field, table)
		if (!(field->flags & DPUSCOPE_FIELD_NO_KEY) && len < size)
			len += scnprintf(list + len, size - len, "%s ", field->key);
}

static int no_key(const char *key, struct dpuscope_error *err)
{
	char known[DPUSCOPE_TEXT_LEN] = "";

	list_keys(dpuscope_call_setup.params, known, sizeof(known));
	list_keys(dpuscope_call_run.params, known, sizeof(known));
	return dpuscope_error_set(err, -EINVAL,
				  "there is no key \"%.32s\"; the keys are: %sduration allow_write",
				  key, known);
}

static int set_key(const char *key, char *text, struct dpuscope_params *params,
		   struct dpuscope_run_figures *run, struct dpuscope_error *err)
{
	const struct dpuscope_field *of_job = find_key(dpuscope_call_setup.params, key);
	const struct dpuscope_field *of_run = find_key(dpuscope_call_run.params, key);

	if (of_job)
		return set_param(of_job, params, text, err);
	if (of_run)
		return set_param(of_run, run, text, err);
	if (!strcmp(key, "allow_write"))
		return set_consent(text, params, err);
	if (!strcmp(key, "duration"))
		return set_duration(text, run, err);
	return no_key(key, err);
}

int dpuscope_parse_transfer(char *line, struct dpuscope_params *params,
			    struct dpuscope_run_figures *run, struct dpuscope_error *err)
{
	char *text = dpuscope_parse_word(&line);
	bool counted = false;
	const char *key;
	u32 starts = 0;
	int ret;

	*params = dpuscope_default_params();
	memset(run, 0, sizeof(*run));
	dpuscope_fields_reset(dpuscope_call_run.params, run);
	/* There is no later call that could ask for the latency, so the run measures it. */
	run->latency = 1;

	ret = set_param(dpuscope_field_find(dpuscope_param_table, "direction"), params, text ?: "",
			err);
	while (!ret && (text = dpuscope_parse_word(&line))) {
		key = strsep(&text, "=");
		if (!text)
			return dpuscope_error_set(err, -EINVAL, "\"%.64s\" is not KEY=VALUE", key);
		/* A second start would move the blocks that the user agreed to lose. */
		starts += !strcmp(key, "first_block") || !strcmp(key, "allow_write");
		if (starts > 1)
			return dpuscope_error_set(err, -EINVAL,
						  "give only one first_block or allow_write");
		counted |= !strcmp(key, "count");
		ret = set_key(key, text, params, run, err);
	}
	if (!ret && counted && run->duration_ns)
		return dpuscope_error_set(err, -EINVAL, "give count or duration, but not both");
	return ret;
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_parse_transfer);
