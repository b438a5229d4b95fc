// SPDX-License-Identifier: GPL-2.0
/* With no argument, list the suite's cases as SUITE.CASE. With one of those, run it. */
#include <kunit/test.h>

void kunit_fail(struct kunit *test, bool fatal, const char *file, int line, const char *fmt, ...)
{
	va_list args;

	printf("%s:%d: ", file, line);
	va_start(args, fmt);
	vprintf(fmt, args);
	va_end(args);
	putchar('\n');
	test->failed = true;
	if (fatal)
		exit(1);
}

static int run_case(const struct kunit_case *one)
{
	struct kunit test = {};

	KUNIT_ASSERT_EQ(&test, kunit_suite->init ? kunit_suite->init(&test) : 0, 0);
	one->run_case(&test);
	if (kunit_suite->exit)
		kunit_suite->exit(&test);
	return test.failed;
}

int main(int argc, char **argv)
{
	const struct kunit_case *one;
	char name[256];

	for (one = kunit_suite->test_cases; one->run_case; one++) {
		snprintf(name, sizeof(name), "%s.%s", kunit_suite->name, one->name);
		if (argc < 2)
			puts(name);
		else if (!strcmp(name, argv[1]))
			return run_case(one);
	}
	if (argc < 2)
		return 0;
	printf("there is no case %s\n", argv[1]);
	return 2;
}
