/* SPDX-License-Identifier: GPL-2.0 */
/* The part of KUnit that our tests use, for a program that runs one case and ends. */
#ifndef DPUSCOPE_NATIVE_KUNIT_TEST_H
#define DPUSCOPE_NATIVE_KUNIT_TEST_H

struct kunit {
	void *priv;
	bool failed;
};

struct kunit_case {
	void (*run_case)(struct kunit *test);
	const char *name;
};

struct kunit_suite {
	const char *name;
	int (*init)(struct kunit *test);
	void (*exit)(struct kunit *test);
	struct kunit_case *test_cases;
};

/* A test's source file has one suite. */
extern struct kunit_suite *const kunit_suite;
#define kunit_test_suite(suite)	struct kunit_suite *const kunit_suite = &(suite)
#define KUNIT_CASE(function)	{ function, #function }

#define kunit_kzalloc(test, bytes, ...)		((void)(test), calloc(1, bytes))
#define kunit_kcalloc(test, nr, bytes, ...)	((void)(test), calloc(nr, bytes))

/* Notes a failure, and ends the program if it is @fatal. */
void kunit_fail(struct kunit *test, bool fatal, const char *file, int line, const char *fmt, ...);

#define KUNIT_CHECK(test, fatal, condition, fmt, ...) \
	((condition) ? (void)0 : kunit_fail(test, fatal, __FILE__, __LINE__, fmt, ##__VA_ARGS__))

#define KUNIT_TRUE(test, fatal, condition, fmt, ...) \
	KUNIT_CHECK(test, fatal, condition, "expected %s. " fmt, #condition, ##__VA_ARGS__)

/* Each side is evaluated once. */
#define KUNIT_COMPARE(test, fatal, left, op, right, fmt, ...) ({ \
	__auto_type left_ = (left) + 0; \
	__auto_type right_ = (right) + 0; \
	KUNIT_CHECK(test, fatal, left_ op right_, "expected %s %s %s, with %lld and %lld. " fmt, \
		    #left, #op, #right, (long long)left_, (long long)right_, ##__VA_ARGS__); \
})

#define KUNIT_EXPECT_STREQ(test, left, right) ({ \
	const char *left_ = (left), *right_ = (right); \
	KUNIT_CHECK(test, false, !strcmp(left_, right_), "\"%s\" is not \"%s\"", left_, right_); \
})

#define KUNIT_FAIL(t, ...)			KUNIT_CHECK(t, false, false, __VA_ARGS__)

#define KUNIT_EXPECT_TRUE(t, a)			KUNIT_TRUE(t, false, a, "")
#define KUNIT_EXPECT_FALSE(t, a)		KUNIT_TRUE(t, false, !(a), "")
#define KUNIT_EXPECT_NULL(t, a)			KUNIT_TRUE(t, false, !(a), "")
#define KUNIT_EXPECT_NOT_NULL(t, a)		KUNIT_TRUE(t, false, a, "")
#define KUNIT_EXPECT_EQ(t, a, b)		KUNIT_COMPARE(t, false, a, ==, b, "")
#define KUNIT_EXPECT_NE(t, a, b)		KUNIT_COMPARE(t, false, a, !=, b, "")
#define KUNIT_EXPECT_LT(t, a, b)		KUNIT_COMPARE(t, false, a, <, b, "")
#define KUNIT_EXPECT_LE(t, a, b)		KUNIT_COMPARE(t, false, a, <=, b, "")
#define KUNIT_EXPECT_GT(t, a, b)		KUNIT_COMPARE(t, false, a, >, b, "")
#define KUNIT_EXPECT_GE(t, a, b)		KUNIT_COMPARE(t, false, a, >=, b, "")
#define KUNIT_EXPECT_TRUE_MSG(t, a, ...)	KUNIT_TRUE(t, false, a, __VA_ARGS__)
#define KUNIT_EXPECT_NOT_NULL_MSG(t, a, ...)	KUNIT_TRUE(t, false, a, __VA_ARGS__)
#define KUNIT_EXPECT_EQ_MSG(t, a, b, ...)	KUNIT_COMPARE(t, false, a, ==, b, __VA_ARGS__)
#define KUNIT_EXPECT_LE_MSG(t, a, b, ...)	KUNIT_COMPARE(t, false, a, <=, b, __VA_ARGS__)

#define KUNIT_ASSERT_TRUE(t, a)			KUNIT_TRUE(t, true, a, "")
#define KUNIT_ASSERT_FALSE(t, a)		KUNIT_TRUE(t, true, !(a), "")
#define KUNIT_ASSERT_NULL(t, a)			KUNIT_TRUE(t, true, !(a), "")
#define KUNIT_ASSERT_NOT_NULL(t, a)		KUNIT_TRUE(t, true, a, "")
#define KUNIT_ASSERT_NOT_ERR_OR_NULL(t, a)	KUNIT_TRUE(t, true, a, "")
#define KUNIT_ASSERT_EQ(t, a, b)		KUNIT_COMPARE(t, true, a, ==, b, "")
#define KUNIT_ASSERT_NE(t, a, b)		KUNIT_COMPARE(t, true, a, !=, b, "")
#define KUNIT_ASSERT_LT(t, a, b)		KUNIT_COMPARE(t, true, a, <, b, "")
#define KUNIT_ASSERT_LE(t, a, b)		KUNIT_COMPARE(t, true, a, <=, b, "")
#define KUNIT_ASSERT_GT(t, a, b)		KUNIT_COMPARE(t, true, a, >, b, "")
#define KUNIT_ASSERT_GE(t, a, b)		KUNIT_COMPARE(t, true, a, >=, b, "")
#define KUNIT_ASSERT_TRUE_MSG(t, a, ...)	KUNIT_TRUE(t, true, a, __VA_ARGS__)
#define KUNIT_ASSERT_NOT_NULL_MSG(t, a, ...)	KUNIT_TRUE(t, true, a, __VA_ARGS__)
#define KUNIT_ASSERT_EQ_MSG(t, a, b, ...)	KUNIT_COMPARE(t, true, a, ==, b, __VA_ARGS__)
#define KUNIT_ASSERT_LE_MSG(t, a, b, ...)	KUNIT_COMPARE(t, true, a, <=, b, __VA_ARGS__)

#endif
