/* SPDX-License-Identifier: GPL-2.0 */
/* strerrorname_np() for a glibc before 2.32, with the names that the suites look for. */
#ifndef ERRNO_NAME_H
#define ERRNO_NAME_H

#include <errno.h>
#include <string.h>

#if !__GLIBC_PREREQ(2, 32)
#define NAMED(errnum) { errnum, #errnum }

static inline const char *strerrorname_np(int errnum)
{
	static const struct {
		int errnum;
		const char *name;
	} names[] = {
		NAMED(EACCES), NAMED(EAGAIN), NAMED(EBUSY), NAMED(ECHILD), NAMED(ENOBUFS),
		NAMED(ECANCELED), NAMED(EFAULT), NAMED(EINTR), NAMED(EINVAL), NAMED(EIO),
		NAMED(EMFILE), NAMED(ENODATA), NAMED(ENODEV), NAMED(ENOENT), NAMED(ENOMEM),
		NAMED(ENOTTY), NAMED(EOPNOTSUPP), NAMED(EPERM), NAMED(ESRCH), NAMED(ETIMEDOUT),
		NAMED(E2BIG),
	};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (names[i].errnum == errnum)
			return names[i].name;
	return strerror(errnum);
}
#endif

#endif
