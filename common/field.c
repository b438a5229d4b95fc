// SPDX-License-Identifier: GPL-2.0
#include "field.h"

const struct dpuscope_field *dpuscope_field_find(const struct dpuscope_field *table,
						 const char *name)
{
	const struct dpuscope_field *field;

	dpuscope_for_each_field(field, table)
		if (!strncmp(field->name, name, DPUSCOPE_NAME_LEN))
			return field;
	return NULL;
}

__u64 dpuscope_field_get(const struct dpuscope_field *field, const void *object)
{
	const void *member = object + field->offset;

	return field->width == sizeof(__u64) ? *(const __u64 *)member : *(const __u32 *)member;
}

void dpuscope_field_set(const struct dpuscope_field *field, void *object, __u64 value)
{
	void *member = object + field->offset;

	if (field->width == sizeof(__u64))
		*(__u64 *)member = value;
	else
		*(__u32 *)member = value;
}

__u64 dpuscope_field_max(const struct dpuscope_field *field)
{
	__u64 last = 0;

	if (field->type != DPUSCOPE_FIELD_CHOICE)
		return field->type == DPUSCOPE_FIELD_SWITCH ? 1 : field->max;
	while (field->words[last + 1])
		last++;
	return last;
}

bool dpuscope_field_allows(const struct dpuscope_field *field, __u64 value)
{
	if (!value && (field->flags & DPUSCOPE_FIELD_OR_ZERO))
		return true;
	return value >= field->min && value <= dpuscope_field_max(field);
}

void dpuscope_fields_reset(const struct dpuscope_field *table, void *object)
{
	const struct dpuscope_field *field;

	dpuscope_for_each_field(field, table)
		dpuscope_field_set(field, object, field->fallback);
}
EXPORT_SYMBOL_GPL(dpuscope_fields_reset);

static void fill_attr(struct dpuscope_job_attr *attr, const struct dpuscope_field *field,
		      const void *object, __u32 index)
{
	memset(attr, 0, sizeof(*attr));
	memcpy(attr->name, field->name, strnlen(field->name, sizeof(attr->name) - 1));
	attr->index = index;
	object += index * field->stride;
	if (field->type == DPUSCOPE_FIELD_TEXT)
		memcpy(attr->text, object + field->offset, sizeof(attr->text) - 1);
	else
		attr->number = dpuscope_field_get(field, object);
}

static __u32 nr_members(const struct dpuscope_field *field)
{
	return field->stride ? DPUSCOPE_NR_DIRECTIONS : 1;
}

__u32 dpuscope_fields_to_attrs(const struct dpuscope_field *table, const void *object,
			       struct dpuscope_job_attr *attrs, __u32 nr, __u32 room)
{
	const struct dpuscope_field *field;
	__u32 index;

	dpuscope_for_each_field(field, table)
		for (index = 0; index < nr_members(field); index++, nr++)
			if (nr < room)
				fill_attr(&attrs[nr], field, object, index);
	return nr;
}

void dpuscope_fields_take_attr(const struct dpuscope_field *table, void *object,
			       const struct dpuscope_job_attr *attr)
{
	const struct dpuscope_field *field = dpuscope_field_find(table, attr->name);

	if (!field || attr->index >= nr_members(field))
		return;
	object += attr->index * field->stride;
	if (field->type == DPUSCOPE_FIELD_TEXT)
		memcpy(object + field->offset, attr->text, sizeof(attr->text) - 1);
	else
		dpuscope_field_set(field, object, attr->number);
}
