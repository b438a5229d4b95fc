/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the members of JSON that a user may have edited. An object may be NULL.
 * A member that is absent or has another type gives NULL, "", NaN or 0.
 */
#ifndef DPUSCOPE_RESULTS_MEMBER_H
#define DPUSCOPE_RESULTS_MEMBER_H

#include <json.h>
#include <math.h>
#include <stdbool.h>

static inline struct json_object *member_of(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline const char *member_string(struct json_object *object, const char *key)
{
	struct json_object *value = member_of(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

/* A number lies from 0 to 2^64, and may be written as 4096.0. */
static inline double member_value(struct json_object *value)
{
	double number = json_object_get_double(value);

	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_double))
		return NAN;
	return number >= 0 && number < 0x1p64 ? number : NAN;
}

static inline double member_number(struct json_object *object, const char *key)
{
	return member_value(member_of(object, key));
}

/* An absent member is not false. */
static inline bool member_is_false(struct json_object *object, const char *key)
{
	return member_of(object, key) && !json_object_get_boolean(member_of(object, key));
}

static inline size_t member_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#endif
