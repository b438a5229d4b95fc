/* SPDX-License-Identifier: GPL-2.0 */
/* Acts as the invoking user, who is the person that typed "sudo dpuscope". */
#ifndef DPUSCOPE_BASE_USER_H
#define DPUSCOPE_BASE_USER_H

#include <stdbool.h>
#include <sys/types.h>

/* If we are root on behalf of another user, this stores that user's ids and returns true. */
bool user_invoking(uid_t *uid, gid_t *gid);

/*
 * Between these the calling thread reaches files as the invoking user. The
 * first returns false, and changes nothing, if there is none. Both keep errno.
 */
bool user_files_begin(void);
void user_files_end(void);

/*
 * For a child, before exec: takes the invoking user's ids, groups, HOME, USER
 * and LOGNAME for good. Does nothing if there is none. Returns 0 or an error.
 */
int user_become(void);

#endif
