/* SPDX-License-Identifier: GPL-2.0 */
/* A user's file of text that is read whole, and the members of one that is JSON. */
#ifndef DPUSCOPE_RESULTS_JSON_FILE_H
#define DPUSCOPE_RESULTS_JSON_FILE_H

#include <stddef.h>

struct json_object;

/*
 * The rest of @fd as a string: UTF-16 is converted, a byte order mark is dropped,
 * and a file that is empty or binary is refused. The caller frees *@text, also
 * after an error.
 */
int document_read(int fd, const char *name, char **text);

/* -ENODATA if it is cut short. The caller puts *@json, also after an error. */
int document_parse_json(const char *name, const char *text, struct json_object **json);

/*
 * Members of an object that may be NULL. Absent or of another type is NULL, "",
 * NaN or 0. A number is from 0 to 2^64, and may be written as 4096.0.
 */
struct json_object *document_member(struct json_object *object, const char *key);
const char *document_string(struct json_object *object, const char *key);
double document_number(struct json_object *object, const char *key);
double document_value(struct json_object *value);
size_t document_length(struct json_object *array);

#endif
