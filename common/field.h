/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tables that describe the members of a structure. Parsers, range checks, JSON and
 * the ioctls walk such a table, so none of them lists the members for itself.
 */
#ifndef DPUSCOPE_COMMON_FIELD_H
#define DPUSCOPE_COMMON_FIELD_H

#include "common.h"
#include "uapi/dpuscope_ioctl.h"

enum dpuscope_field_type {
	DPUSCOPE_FIELD_NUMBER,
	/* A number of bytes, which users may type with a unit. */
	DPUSCOPE_FIELD_SIZE,
	/* The index of one of the row's words. */
	DPUSCOPE_FIELD_CHOICE,
	/* 0 or 1. */
	DPUSCOPE_FIELD_SWITCH,
	/* A string of DPUSCOPE_NAME_LEN bytes. Only a result can be one. */
	DPUSCOPE_FIELD_TEXT,
};

/* A parameter with no flags is offered, recorded, compared and sent to the agent. */
enum dpuscope_field_flag {
	/* It is no KEY=VALUE of the debugfs file "transfer". */
	DPUSCOPE_FIELD_NO_KEY		= 0x01,
	/* bench sets it through an option with rules of its own, or not at all. */
	DPUSCOPE_FIELD_NO_OPTION	= 0x02,
	/* Results do not record it, and so compare does not look at it. */
	DPUSCOPE_FIELD_NO_JSON		= 0x04,
	/* The agent does not need to know it. */
	DPUSCOPE_FIELD_HOST_ONLY	= 0x08,
	/* It has a place in struct dpuscope_wire_job, so every agent knows it. */
	DPUSCOPE_FIELD_IN_WIRE_JOB	= 0x10,
	/* Besides the values in its range it may be 0, which stands for none. */
	DPUSCOPE_FIELD_OR_ZERO		= 0x20,
	/* Results record its 0 as null. */
	DPUSCOPE_FIELD_ZERO_IS_NULL	= 0x40,
};

/**
 * struct dpuscope_field - one row of a table, which ends with an empty row
 * @name: its name in JSON, in an ioctl's attributes and on the wire
 * @offset: where its member lies in the structure
 * @width: the size of that member: 4 or 8 bytes, unless it is text
 * @stride: for a result that each direction has: the distance between the two members
 * @type: how users write it
 * @flags: enum dpuscope_field_flag. This and the rest are for parameters only
 * @key: its name in the file "transfer". With hyphens for underscores, it is bench's option
 * @min: the lowest value. A choice and a switch need no range
 * @max: the highest value
 * @fallback: the default
 * @words: a choice's words, ended by NULL
 * @argument: what the help calls the option's value
 * @help: the help's description. The help adds the words of a choice, and the default
 */
struct dpuscope_field {
	const char *name;
	__u16 offset;
	__u16 width;
	__u16 stride;
	enum dpuscope_field_type type;
	__u32 flags;
	const char *key;
	__u64 min;
	__u64 max;
	__u64 fallback;
	const char *const *words;
	const char *argument;
	const char *help;
};

/* The start of the row for member @member of struct @owner. */
#define DPUSCOPE_FIELD(owner, member) \
	.name = #member, .offset = offsetof(struct owner, member), \
	.width = sizeof(((struct owner *)0)->member)

#define dpuscope_for_each_field(field, table) \
	for ((field) = (table); (field)->name; (field)++)

/* Returns the row called @name, or NULL. @name needs no NUL after DPUSCOPE_NAME_LEN bytes. */
const struct dpuscope_field *dpuscope_field_find(const struct dpuscope_field *table,
						 const char *name);

__u64 dpuscope_field_get(const struct dpuscope_field *field, const void *object);
void dpuscope_field_set(const struct dpuscope_field *field, void *object, __u64 value);

/* Returns the highest value of a parameter of any type. */
__u64 dpuscope_field_max(const struct dpuscope_field *field);
bool dpuscope_field_allows(const struct dpuscope_field *field, __u64 value);

/* Sets each member that @table describes to its default. */
void dpuscope_fields_reset(const struct dpuscope_field *table, void *object);

/*
 * Appends an attribute for each member that @table describes to the @nr that @attrs
 * holds. Returns their new number, which counts those that did not fit in @room.
 */
__u32 dpuscope_fields_to_attrs(const struct dpuscope_field *table, const void *object,
			       struct dpuscope_job_attr *attrs, __u32 nr, __u32 room);

/* Stores a result's attribute in its member. One that @table does not describe is left out. */
void dpuscope_fields_take_attr(const struct dpuscope_field *table, void *object,
			       const struct dpuscope_job_attr *attr);

#endif
