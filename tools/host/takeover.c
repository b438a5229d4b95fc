// SPDX-License-Identifier: GPL-2.0
/* Unbinds and rebinds a function's driver through sysfs. */
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "host/in_use.h"
#include "host/lock.h"
#include "host/takeover.h"

#define OUR_DRIVERS	"dpuscope-"

bool takeover_find_driver(const char *bdf, char *driver, size_t size)
{
	return sysfs_link_name(driver, size, SYSFS_PCI "%s/driver", bdf) &&
	       strncmp(driver, OUR_DRIVERS, strlen(OUR_DRIVERS));
}

/* The reminder is a symbolic link, because that is made whole or not at all. */
bool takeover_remember(const char *bdf, const char *driver)
{
	if (!driver[0])
		return true;
	takeover_forget(bdf);
	return !symlink(driver, lock_path(bdf, "driver").text);
}

void takeover_forget(const char *bdf)
{
	unlink(lock_path(bdf, "driver").text);
}

bool takeover_recall(const char *bdf, char *driver, size_t size)
{
	/* Someone has given the function a driver since. */
	if (takeover_find_driver(bdf, driver, size))
		takeover_forget(bdf);
	return path_link_name(lock_path(bdf, "driver").text, driver, size);
}

int takeover_take(const char *bdf, const char *driver)
{
	struct in_use use;
	int err = in_use_reserve(&use, bdf, driver);

	if (err)
		return error_prefix(err, "%s %s, so it stays with the %s driver", bdf,
				    err == -EBUSY ? "is in use" : "may be in use", driver);
	if (takeover_remember(bdf, driver))
		err = sysfs_write(bdf, "bus/pci/drivers/%s/unbind", driver);
	else
		err = error_errno(errno, "%s stays with the %s driver, since %s cannot be written",
				  bdf, driver, lock_directory);
	if (err)
		takeover_forget(bdf);
	in_use_release(&use);
	return err;
}

static int bind_driver(const char *bdf, const char *driver)
{
	int err;

	if (!driver[0] || !sysfs_exists(SYSFS_PCI "%s", bdf) ||
	    sysfs_exists(SYSFS_PCI "%s/driver", bdf))
		return 0;
	if (!sysfs_exists("bus/pci/drivers/%s", driver))
		return error_set(ENOENT,
				 "%s cannot go back to the %s driver, which has been unloaded; load it again",
				 bdf, driver);
	err = sysfs_write(bdf, "bus/pci/drivers/%s/bind", driver);
	if (err)
		return error_prefix(err, "the %s driver did not take %s back", driver, bdf);
	return 0;
}

int takeover_give_back(const char *bdf, const char *driver)
{
	int err = bind_driver(bdf, driver);

	if (!err && driver[0])
		takeover_forget(bdf);
	return err;
}
