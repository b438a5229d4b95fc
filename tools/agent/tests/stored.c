// SPDX-License-Identifier: GPL-2.0
/* The descriptor.bin and buffer.json of each release, from selftests/fixtures/stored/record. */
#include <arpa/inet.h>
#include <glob.h>
#include <stdio.h>

#include "agent/descriptor.h"
#include "support.h"

/* From the top of the checkout, where "make check" runs this. */
#define RELEASES	"selftests/fixtures/stored/*/"
#define TOKEN_OFFSET	32

static void assert_token(const struct descriptor *descriptor, const char *name)
{
	uint8_t bytes[TOKEN_OFFSET + sizeof(descriptor->token)];
	FILE *file = fopen(name, "re");

	assert_non_null(file);
	assert_int_equal(fread(bytes, sizeof(bytes), 1, file), 1);
	fclose(file);
	assert_memory_equal(descriptor->token, bytes + TOKEN_OFFSET, sizeof(descriptor->token));
}

static void open_release(const char *dir)
{
	struct descriptor descriptor;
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
	assert_token(&descriptor, name);

	snprintf(name, sizeof(name), "%sbuffer.json", dir);
	assert_int_equal(descriptor_check_info(&descriptor, name), 0);
	descriptor.size_bytes++;
	assert_refused(descriptor_check_info(&descriptor, name), "1048576 bytes");
}

static void every_release_opens(void **state __maybe_unused)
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
		cmocka_unit_test(every_release_opens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
