// SPDX-License-Identifier: GPL-2.0
/* Tests that the same calls give right text and valid JSON. */
#include <json.h>
#include <math.h>
#include <stdlib.h>

#include "base/tests/unit.h"
#include "base/text.h"
#include "output/emit.h"

#define BAD	"\xef\xbf\xbd"

static const char *rendered(enum emit_format format, void (*fill)(struct emit *e))
{
	static char text[4096];
	FILE *out = fmemopen(text, sizeof(text), "w");
	struct emit e;

	emit_begin(&e, out, format);
	fill(&e);
	assert_ok(emit_end(&e));
	fclose(out);
	return text;
}

static void fill_report(struct emit *e)
{
	emit_string(e, "name", "name", "a\033[2J");
	emit_line(e, "prose");
	emit_table(e, "rows");
	emit_object(e, NULL);
	emit_string(e, "s", "WHO", "\xc3\xa9");
	emit_size(e, "n", "SIZE", 1 << 20);
	emit_array(e, "a");
	emit_u64(e, NULL, NULL, UINT64_MAX);
	emit_close(e);
	emit_close(e);
	emit_object(e, NULL);
	emit_string(e, "s", "WHO", "longer");
	emit_rate(e, "r", "RATE", NAN);
	emit_shown(e, "RATE", "%d%%", 5);
	emit_close(e);
}

TEST(text_and_json_come_from_the_same_calls)
{
	const char *json = rendered(EMIT_JSON_LINE, fill_report);

	assert_contains(json, "{\"schema\":1,\"name\":\"a\\u001b[2J\",\"rows\":[{\"s\":");
	assert_contains(json, "1048576,\"a\":[18446744073709551615]},");
	assert_contains(json, ",{\"s\":\"longer\",\"r\":null}]}\n");
	assert_string_equal(rendered(EMIT_TEXT, fill_report),
			    "name:        a?[2J\nprose\n"
			    "WHO     SIZE  RATE\n"
			    "\xc3\xa9         1M     -\n"
			    "longer     -    5%\n");
}

static bool streams;

static void fill_arrays(struct emit *e)
{
	for (int array = 0; array < 3; array++) {
		if (array < 2)
			emit_string(e, array ? "between" : "before", NULL, "[{\n");
		emit_table(e, array == 2 ? "last" : array ? "second" : "first");
		if (streams)
			emit_stream(e);
		emit_object(e, NULL);
		emit_u64(e, "n", "N", array);
		emit_array(e, "inner");
		emit_u64(e, NULL, NULL, 7);
		emit_close(e);
		emit_close(e);
		emit_u64(e, NULL, NULL, 8);
		emit_close(e);
	}
}

TEST(a_streamed_array_is_printed_as_any_other)
{
	for (enum emit_format format = EMIT_TEXT; format <= EMIT_JSON_LINE; format++) {
		char *whole;

		streams = false;
		whole = strdup(rendered(format, fill_arrays));
		streams = true;
		assert_string_equal(rendered(format, fill_arrays), whole);
		free(whole);
	}
}

static void fill_every_byte(struct emit *e)
{
	char name[256] = "";

	for (int i = 1; i < 256; i++)
		name[i - 1] = i;
	emit_string(e, name, NULL, name);
	emit_real(e, "real", NULL, INFINITY, 1);
}

TEST(json_is_valid_whatever_a_name_holds)
{
	struct json_tokener *parser = json_tokener_new();
	const char *json = rendered(EMIT_JSON, fill_every_byte);
	struct json_object *parsed;

	/* The strict mode of json-c 0.18 takes each byte above 127 for a control character. */
	for (const char *at = json; *at; at++)
		assert_true((unsigned char)*at >= ' ' || *at == '\n');
	json_tokener_set_flags(parser, JSON_TOKENER_VALIDATE_UTF8);
	parsed = json_tokener_parse_ex(parser, json, strlen(json));
	assert_non_null(parsed);
	assert_int_equal(json_object_object_length(parsed), 3);
	json_object_put(parsed);
	json_tokener_free(parser);
}

static void assert_takes(char *got, const char *wanted)
{
	assert_string_equal(got, wanted);
	free(got);
}

TEST(only_real_characters_pass_as_utf8)
{
	assert_takes(text_to_utf8("\xe2\x82\xac\xf0\x9f\x98\x80"), "\xe2\x82\xac\xf0\x9f\x98\x80");
	assert_takes(text_to_utf8("\xc0\x80"), BAD BAD);
	assert_takes(text_to_utf8("\xed\xa0\x80"), BAD BAD BAD);
	assert_takes(text_to_utf8("\xf4\x90\x80\x80"), BAD BAD BAD BAD);
	assert_takes(text_to_utf8("x\xe2\x82"), "x" BAD BAD);
	assert_takes(text_to_printable("\t\x7f\xc2\x9b\x9b"), "???" BAD);
}

TEST(a_full_output_is_an_error)
{
	char room[4];
	FILE *out = fmemopen(room, sizeof(room), "w");
	struct emit e;

	emit_begin(&e, out, EMIT_JSON);
	assert_true(emit_end(&e) < 0);
	assert_contains(error_text(), "cannot write the results");
	fclose(out);
}

UNIT_MAIN(cmocka_unit_test(text_and_json_come_from_the_same_calls),
	  cmocka_unit_test(a_streamed_array_is_printed_as_any_other),
	  cmocka_unit_test(json_is_valid_whatever_a_name_holds),
	  cmocka_unit_test(only_real_characters_pass_as_utf8),
	  cmocka_unit_test(a_full_output_is_an_error))
