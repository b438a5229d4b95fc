// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "named_device.h"

#define LOWER		"lower_"
/* The kernel's own limit on stacked netdevs. */
#define MAX_NESTING	8

static bool exists(const char *class, const char *name)
{
	return *name && *name != '.' && !strchr(name, '/') &&
	       sysfs_exists("class/%s/%s", class, name);
}

/*
 * Returns whether @netdev is the named device, is on it, or is stacked on such a netdev, as
 * a VLAN or a bond is. @bdf gets the last function that was seen.
 */
static bool netdev_matches(const struct named_device *named, const char *netdev, struct bdf *bdf,
			   int nesting)
{
	struct sysfs_list list;
	bool found = false;

	if (!strcmp(named->name, netdev))
		return true;
	if (device_of_class("net", netdev, bdf))
		return !strcmp(bdf->text, named->function.text);
	if (nesting == MAX_NESTING)
		return false;

	sysfs_list(&list, "class/net/%s", netdev);
	for (int i = 0; i < list.nr && !found; i++) {
		const char *name = list.entries[i]->d_name;

		found = !strncmp(name, LOWER, strlen(LOWER)) &&
			netdev_matches(named, name + strlen(LOWER), bdf, nesting + 1);
	}
	sysfs_list_free(&list);
	return found;
}

int named_device_resolve(struct named_device *named, const char *name)
{
	*named = (struct named_device){ .name = name };
	if (device_parse_bdf(name, &named->function)) {
		if (sysfs_exists(SYSFS_PCI "%s", named->function.text))
			return 0;
		return error_set(ENODEV,
				 "there is no PCI function %s here; -p takes the DPU's own address for it, not the host's",
				 named->function.text);
	}
	if (exists("infiniband", name))
		device_of_class("infiniband", name, &named->function);
	else if (exists("net", name))
		device_of_class("net", name, &named->function);
	else
		return error_set(ENODEV,
				 "\"%s\" is not a PCI address such as 03:00.0, a netdev or an RDMA device",
				 name);
	return 0;
}

int named_device_check(const struct named_device *named, const char *rdma, const char *netdev)
{
	struct bdf bdf = { "no PCI function" };

	if (!strcmp(named->name, rdma) ||
	    (device_of_class("infiniband", rdma, &bdf) &&
	     !strcmp(bdf.text, named->function.text)) ||
	    (*netdev && netdev_matches(named, netdev, &bdf, 0)))
		return 0;
	return error_set(ENODEV,
			 "the route to the host takes %s, which is on %s and not on %s; change -p, or give an address of %s with --addr",
			 rdma, bdf.text, named->name, named->name);
}
