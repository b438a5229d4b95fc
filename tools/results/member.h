/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads JSON that a user may have edited. json-c needs over ten times a file's size for its
 * tree, and cannot report that memory ran out. So the text is packed where it lies, and searched.
 *
 * Any value may be NULL. One that is absent or has another type gives NULL, "", NaN or 0.
 */
#ifndef DPUSCOPE_RESULTS_MEMBER_H
#define DPUSCOPE_RESULTS_MEMBER_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* A JSON value within the packed text. member_packed.h gives its layout. */
struct member;

/*
 * Packs the JSON in *@text, which is from malloc() and may move, and sets *@root. The caller frees
 * *@text, also after an error. @name is for messages. If the text is cut short, the error is
 * -ENODATA, and *@root may still be set, to those of the document's members that are whole.
 */
int member_parse(char **text, const char *name, const struct member **root);

bool member_is_array(const struct member *value);
bool member_is_object(const struct member *value);
bool member_is_null(const struct member *value);

/* These return NULL at the end. An object's items are its keys and their values, in turn. */
const struct member *member_first(const struct member *container);
const struct member *member_next(const struct member *item);
size_t member_length(const struct member *array);

/* Each declares its first argument. */
#define member_for_each(item, array) \
	for (const struct member *(item) = member_first_of_array(array); item; \
	     (item) = member_next(item))
#define member_for_each_key(key, object) \
	for (const struct member *(key) = member_first_of_object(object); key; \
	     (key) = member_next(member_next(key)))

static inline const struct member *member_first_of_array(const struct member *value)
{
	return member_is_array(value) ? member_first(value) : NULL;
}

static inline const struct member *member_first_of_object(const struct member *value)
{
	return member_is_object(value) ? member_first(value) : NULL;
}

/* member_find() tells null from an absent member. The others return NULL for both. */
const struct member *member_find(const struct member *object, const char *key);
const struct member *member_of(const struct member *object, const char *key);
/* @path has keys with slashes between them. */
const struct member *member_at(const struct member *object, const char *path);

/* Does member_of() for each of @keys, in one pass over @object. */
void member_pick(const struct member *object, const char *const *keys, size_t nr,
		 const struct member **values);

const char *member_string(const struct member *object, const char *key);

/* A number is 0 or lies from 2^-64 to 2^64, so ratios are finite. It may be written as 4096.0. */
double member_value(const struct member *value);
double member_number(const struct member *object, const char *key);

/* A member that is absent or null is neither. */
bool member_is_true(const struct member *object, const char *key);
bool member_is_false(const struct member *object, const char *key);

struct member_buffer {
	char text[256];
};

/* Returns any value as text, or NULL for null. Only an array or an object needs @buffer. */
const char *member_text(const struct member *value, struct member_buffer *buffer);

#endif
