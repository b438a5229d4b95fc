// SPDX-License-Identifier: GPL-2.0
/* Parses, checks and prints the specification of one counter to sample. */
#include <linux/errno.h>
#include <linux/kernel.h>

#include "core/parse.h"
#include "counter_spec.h"

static const char *const config_keys[] = { "config", "config1", "config2" };

static int set_text(char *to, size_t size, const char *what, const char *text,
		    struct dpuscope_error *err)
{
	if (strscpy_pad(to, text, size) < 0)
		return dpuscope_error_set(err, -EINVAL,
					  "%s \"%.32s...\" is longer than %zu characters",
					  what, text, size - 1);
	return 0;
}

int dpuscope_spec_set_name(struct dpuscope_counter_spec *spec, const char *name,
			   struct dpuscope_error *err)
{
	return set_text(spec->name, sizeof(spec->name), "counter", name, err);
}

int dpuscope_spec_set_cpus(struct dpuscope_counter_spec *spec, const char *cpus,
			   struct dpuscope_error *err)
{
	return set_text(spec->perf_cpus, sizeof(spec->perf_cpus), "CPU list", cpus, err);
}

int dpuscope_spec_check_label(const struct dpuscope_counter_spec *spec, struct dpuscope_error *err)
{
	static const char *const taken[] = {
		"dev", "seq", "interval_ns", "cycles", "cycles_hz", "first", "last", "none",
	};
	const char *c = spec->name;

	while (*c && dpuscope_label_may_have(*c))
		c++;
	if (*c || !spec->name[0])
		return dpuscope_error_set(err, -EINVAL,
					  "\"%s\" is no label for a perf event: use letters, digits and _-.:/",
					  spec->name);
	if (match_string(taken, ARRAY_SIZE(taken), spec->name) >= 0)
		return dpuscope_error_set(err, -EINVAL,
					  "the label \"%s\" is reserved: choose another",
					  spec->name);
	return 0;
}

static int parse_option(char *value, struct dpuscope_counter_spec *spec, struct dpuscope_error *err)
{
	const char *key = strsep(&value, "=");
	int config = match_string(config_keys, ARRAY_SIZE(config_keys), key);
	int ret;

	if (value && !strcmp(key, "cpus"))
		return dpuscope_spec_set_cpus(spec, value, err);
	if (value && !strcmp(key, "type")) {
		spec->perf = true;
		ret = kstrtou32(value, 0, &spec->perf_type);
	} else if (value && config >= 0) {
		ret = kstrtou64(value, 0, &spec->perf_config[config]);
	} else {
		return dpuscope_error_set(err, -EINVAL,
					  "unexpected \"%s\": give one counter, or a perf event as LABEL type=N config=N",
					  key);
	}
	return ret ? dpuscope_error_set(err, ret, "%s \"%s\" is not a number", key, value) : 0;
}

int dpuscope_spec_parse(char *line, struct dpuscope_counter_spec *spec, struct dpuscope_error *err)
{
	char *word = dpuscope_parse_word(&line);
	bool options = false;
	int ret;

	memset(spec, 0, sizeof(*spec));
	if (!word)
		return 0;
	ret = strcmp(word, "none") ? dpuscope_spec_set_name(spec, word, err) : 0;
	while (!ret && (word = dpuscope_parse_word(&line))) {
		ret = parse_option(word, spec, err);
		options = true;
	}
	if (!ret && options && !spec->perf)
		return dpuscope_error_set(err, -EINVAL,
					  "perf event %s needs type=N, from /sys/bus/event_source/devices",
					  spec->name);
	return ret;
}

void dpuscope_spec_print(const struct dpuscope_counter_spec *spec, struct dpuscope_text *out)
{
	size_t i;

	dpuscope_text_printf(out, "%s", spec->name[0] ? spec->name : "none");
	if (!spec->perf)
		return;
	dpuscope_text_printf(out, " type=%u", spec->perf_type);
	for (i = 0; i < ARRAY_SIZE(config_keys); i++)
		if (!i || spec->perf_config[i])
			dpuscope_text_printf(out, " %s=%#llx", config_keys[i],
					     spec->perf_config[i]);
	if (spec->perf_cpus[0])
		dpuscope_text_printf(out, " cpus=%s", spec->perf_cpus);
}
