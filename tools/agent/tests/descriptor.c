// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/descriptor.h"
#include "base/file.h"
#include "support.h"

/* The files of each release, named from the top of the checkout, where "make check" runs this. */
#define RELEASES	"selftests/fixtures/stored/*/"
#define SECRET_OFFSET	32

/* Spelled out in bytes, so that it also pins the layout and the byte order. */
static const uint8_t sample[56] = {
	'D', 'P', 'U', 'S', 1, 0, 1, 0,
	4, 0, 0x34, 0x12, 0, 0, 0, 0,
	192, 0, 2, 1, [32] = 0xaa, [47] = 0xbb,
	1, 0, 0, 0, 1, 0, 0, 0,
};

static struct descriptor descriptor;

static int parse_with(size_t at, uint8_t value)
{
	uint8_t bytes[sizeof(sample) + 8] = {};

	memcpy(bytes, sample, sizeof(sample));
	bytes[at] = value;
	return descriptor_parse(&descriptor, "d", bytes, sizeof(bytes));
}

TEST(fields_are_little_endian)
{
	const struct sockaddr_in *host = (struct sockaddr_in *)&descriptor.host;

	assert_int_equal(descriptor_parse(&descriptor, "d", sample, sizeof(sample)), 0);
	assert_int_equal(ntohs(host->sin_port), 0x1234);
	assert_int_equal(ntohl(host->sin_addr.s_addr), 0xc0000201);
	assert_int_equal(descriptor.secret[15], 0xbb);
	assert_int_equal(descriptor.size_bytes, (1ULL << 32) + 1);
	assert_int_equal(parse_with(8, 6), 0);
	assert_int_equal(descriptor.host.ss_family, AF_INET6);
}

TEST(damage_is_named)
{
	assert_refused(descriptor_parse(&descriptor, "d", sample, 0), "d is empty");
	for (size_t len = 1; len < sizeof(sample); len++)
		assert_refused(descriptor_parse(&descriptor, "d", sample, len), "cut short");
	assert_refused(parse_with(0, '{'), "not a descriptor");
	assert_refused(parse_with(8, 5), "no valid address");
	assert_refused(parse_with(55, 1), "no valid address, port or size");
}

TEST(a_dma_descriptor_is_read_to_its_end_and_no_further)
{
	struct dma_descriptor host = { .transport = DPUSCOPE_WIRE_STREAM, .buffer.len = 5000 };
	struct dpuscope_wire_dma_descriptor wire;
	char next;
	int ends[2];

	dma_descriptor_build(&wire, &host);
	for (size_t len = 1; len < sizeof(wire); len++)
		assert_refused(descriptor_parse(&descriptor, "d", &wire, len), "cut short");
	assert_ok(pipe(ends) ?: dup2(ends[0], STDIN_FILENO));
	assert_ok(file_write_all(ends[1], "pipe", &wire, sizeof(wire)));
	assert_ok(file_write_all(ends[1], "pipe", "x", 1));
	assert_ok(descriptor_read(&descriptor, "-"));
	assert_true(descriptor_has_stream(&descriptor));
	assert_int_equal(descriptor.size_bytes, 5000);
	assert_int_equal(read(STDIN_FILENO, &next, 1), 1);
	assert_int_equal(next, 'x');

	assert_ok(file_write("d", &wire, sizeof(wire), 0));
	assert_refused(descriptor_read(&descriptor, "d"), "only on its standard input");
}

TEST(versions_need_only_overlap)
{
	assert_int_equal(parse_with(4, 7), 0);
	assert_int_equal(descriptor_check_versions(DPUSCOPE_WIRE_VERSION_MAX, 900), 0);
	assert_refused(descriptor_check_versions(700, 900), "700 to 900, and this agent 1 to");
	assert_refused(descriptor_check_versions(0, 0), "no protocol version in common");
}

TEST(info_must_be_whole_and_of_the_same_buffer)
{
	static const char *const damaged[] = {
		"", "\n", "{}", "{\"size_bytes\": 4096", "{\"size_bytes\": null}", "\"size_bytes\"",
	};
	const struct descriptor small = { .size_bytes = 4096 };

	assert_int_equal(descriptor_match_info(&small, "i", "{\n \"size_bytes\": 4096\n}\r\n"), 0);
	assert_refused(descriptor_match_info(&small, "i", "{\"size_bytes\":409}"), "409 bytes");
	for (size_t i = 0; i < ARRAY_SIZE(damaged); i++)
		assert_refused(descriptor_match_info(&small, "i", damaged[i]), "cut short");
}

static void assert_secret(const char *name)
{
	uint8_t bytes[SECRET_OFFSET + sizeof(descriptor.secret)];
	FILE *file = fopen(name, "re");

	assert_non_null(file);
	assert_int_equal(fread(bytes, sizeof(bytes), 1, file), 1);
	fclose(file);
	assert_memory_equal(descriptor.secret, bytes + SECRET_OFFSET, sizeof(descriptor.secret));
}

static void open_release(const char *dir)
{
	const struct sockaddr_in *host = (struct sockaddr_in *)&descriptor.host;
	char name[4096];

	snprintf(name, sizeof(name), "%sdescriptor.bin", dir);
	assert_int_equal(descriptor_read(&descriptor, name), 0);
	assert_int_equal(descriptor_check_versions(descriptor.version_min, descriptor.version_max),
			 0);
	assert_int_equal(host->sin_family, AF_INET);
	assert_string_equal(inet_ntoa(host->sin_addr), "192.0.2.1");
	assert_int_equal(ntohs(host->sin_port), 18601);
	assert_int_equal(descriptor.size_bytes, 1 << 20);
	assert_secret(name);

	snprintf(name, sizeof(name), "%sbuffer.json", dir);
	assert_int_equal(descriptor_check_info(&descriptor, name), 0);
	descriptor.size_bytes++;
	assert_refused(descriptor_check_info(&descriptor, name), "1048576 bytes");
}

TEST(every_release_opens)
{
	glob_t releases;

	assert_int_equal(glob(RELEASES, 0, NULL, &releases), 0);
	for (size_t i = 0; i < releases.gl_pathc; i++)
		open_release(releases.gl_pathv[i]);
	globfree(&releases);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_little_endian),
		cmocka_unit_test(damage_is_named),
		cmocka_unit_test(versions_need_only_overlap),
		cmocka_unit_test(info_must_be_whole_and_of_the_same_buffer),
		cmocka_unit_test(every_release_opens),
		/* This one comes last, because it leaves the top of the checkout. */
		scratch_test(a_dma_descriptor_is_read_to_its_end_and_no_further),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
