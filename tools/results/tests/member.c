// SPDX-License-Identifier: GPL-2.0
/* Holds our reader of JSON against json-c. */
#include <json.h>
#include <stdio.h>

#include "base/tests/unit.h"
#include "results/member.h"

static void assert_same(const struct member *ours, struct json_object *theirs)
{
	struct member_buffer buffer;
	size_t nr = 0;

	if (json_object_is_type(theirs, json_type_array)) {
		assert_true(member_is_array(ours));
		member_for_each(item, ours)
			assert_same(item, json_object_array_get_idx(theirs, nr++));
		assert_int_equal(nr, json_object_array_length(theirs));
	} else if (json_object_is_type(theirs, json_type_object)) {
		struct json_object_iter each;

		assert_true(member_is_object(ours));
		json_object_object_foreachC(theirs, each)
			assert_same(member_of(ours, each.key), each.val);
	} else {
		assert_string_equal(member_text(ours, &buffer) ?: "null",
				    json_object_get_string(theirs) ?: "null");
	}
}

static void assert_agrees(const char *json)
{
	enum json_tokener_error status;
	struct json_object *theirs = json_tokener_parse_verbose(json, &status);
	const struct member *ours;
	char *text = strdup(json);
	int err = member_parse(&text, "file", &ours);

	if (!err != !status)
		fail_msg("%s: %s", json, err ? error_text() : json_tokener_error_desc(status));
	if (!err)
		assert_same(ours, theirs);
	json_object_put(theirs);
	free(text);
}

TEST(both_accept_and_refuse_the_same)
{
	static const char *const samples[] = {
		"{}", "[[],{},[[1]]]", "{\"a\":1,\"a\":[2],\"\":null,\"ab\":3}",
		"[1.5e3,-2,TRUE,Null,NaN,-Infinity,]", "{'a' /* ] */ : 'b\"', // }\n}",
		"[\"\\u00e9\\u20ac\\ud83d\\ude00\\ud83dx\\ude00\\n\\/\\\\\\\"]}\1\"]",
		"[1 2]", "{\"a\" 1}", "{a:1}", "{\"a\":}", "[,]", "[1}", "[tru]", "[-]",
		"[\"\\x\"]", "[\"\\u12\"]", "[1.2.3]", "[/]",
	};

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		assert_agrees(samples[i]);
}

TEST(every_start_of_a_document_is_cut_short)
{
	static const char whole[] = "{\"a\\u00e9\\n\": [-1.5e+3, true, null /* x */, {}]}";
	const struct member *root;

	for (size_t len = 1; len < strlen(whole); len++) {
		char *text = strndup(whole, len);

		assert_error(member_parse(&text, "file", &root), ENODATA, "file is cut short");
		free(text);
	}
}

/* Long containers at every level, with no spaces, make the packed form longest. */
TEST(packing_does_not_overtake_the_text)
{
	for (int width = 3900; width < 4200; width += 7) {
		char *json;
		size_t len;
		FILE *out = open_memstream(&json, &len);

		for (int i = 0; i < 20; i++)
			fprintf(out, "%s%.30s\"%*d\"%.30s", i ? "," : "[",
				"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", width, i,
				"]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]");
		fputs("]", out);
		fclose(out);
		assert_agrees(json);
		free(json);
	}
}

TEST(an_error_names_its_line)
{
	char *text = strdup("{\n\"a\": [\n1 2]}");
	const struct member *root;

	assert_error(member_parse(&text, "file", &root), EINVAL, "file, line 3: this is not valid");
	free(text);
}

UNIT_MAIN(cmocka_unit_test(both_accept_and_refuse_the_same),
	  cmocka_unit_test(every_start_of_a_document_is_cut_short),
	  cmocka_unit_test(packing_does_not_overtake_the_text),
	  cmocka_unit_test(an_error_names_its_line))
