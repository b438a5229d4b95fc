// SPDX-License-Identifier: GPL-2.0
/* Unbinds and rebinds a function's driver through sysfs. */
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "host/in_use.h"
#include "host/takeover.h"

#define OUR_DRIVERS	"dpuscope-"

bool takeover_find_driver(const char *bdf, char *driver, size_t size)
{
	return sysfs_link_name(driver, size, SYSFS_PCI "%s/driver", bdf) &&
	       strncmp(driver, OUR_DRIVERS, strlen(OUR_DRIVERS));
}

int takeover_take(const char *bdf, const char *driver)
{
	struct in_use use;
	int err = in_use_reserve(&use, bdf, driver);

	if (err)
		return error_prefix(err, "%s %s, so it stays with the %s driver", bdf,
				    err == -EBUSY ? "is in use" : "may be in use", driver);
	err = sysfs_write(bdf, "bus/pci/drivers/%s/unbind", driver);
	in_use_release(&use);
	return err;
}

int takeover_give_back(const char *bdf, const char *driver)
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
