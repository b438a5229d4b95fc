// SPDX-License-Identifier: GPL-2.0
/* Switches to the user who ran sudo. */
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "base/error.h"
#include "base/user.h"
#include "common/number.h"

static bool id_from_environment(const char *name, unsigned int *id)
{
	const char *text = getenv(name);
	__u64 value;

	if (!text || dpuscope_read_number(text, &value) || value >= UINT32_MAX)
		return false;
	*id = value;
	return true;
}

bool user_invoking(uid_t *uid, gid_t *gid)
{
	return !geteuid() && id_from_environment("SUDO_UID", uid) &&
	       id_from_environment("SUDO_GID", gid) && *uid;
}

bool user_files_begin(void)
{
	int saved = errno;
	bool found;
	uid_t uid;
	gid_t gid;

	found = user_invoking(&uid, &gid);
	if (found) {
		setfsgid(gid);
		setfsuid(uid);
	}
	errno = saved;
	return found;
}

void user_files_end(void)
{
	int saved = errno;

	setfsuid(geteuid());
	setfsgid(getegid());
	errno = saved;
}

int user_become(void)
{
	const struct passwd *entry;
	uid_t uid;
	gid_t gid;

	if (!user_invoking(&uid, &gid))
		return 0;
	entry = getpwuid(uid);
	if ((entry ? initgroups(entry->pw_name, gid) : setgroups(0, NULL)) ||
	    setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		return error_errno(errno, "cannot become user %u, who ran sudo", uid);
	if (entry && (setenv("HOME", entry->pw_dir, 1) || setenv("USER", entry->pw_name, 1) ||
		      setenv("LOGNAME", entry->pw_name, 1)))
		return error_errno(errno, "cannot set the environment of user %u", uid);
	return 0;
}
