// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "choice.h"

#define LOWER		"lower_"
/* The kernel's own limit on stacked netdevs. */
#define MAX_NESTING	8

static bool exists(const char *class, const char *name)
{
	return *name && *name != '.' && !strchr(name, '/') &&
	       sysfs_exists("class/%s/%s", class, name);
}

/*
 * Is @netdev the choice, or on it, or stacked on one that is, as a VLAN or a
 * bond is? @bdf gets the last function that was seen.
 */
static bool netdev_matches(const struct choice *choice, const char *netdev, struct bdf *bdf,
			   int nesting)
{
	struct sysfs_list list;
	bool found = false;

	if (!strcmp(choice->name, netdev))
		return true;
	if (device_of_class("net", netdev, bdf))
		return !strcmp(bdf->text, choice->function.text);
	if (nesting == MAX_NESTING)
		return false;

	sysfs_list(&list, "class/net/%s", netdev);
	for (int i = 0; i < list.nr && !found; i++) {
		const char *name = list.entries[i]->d_name;

		found = !strncmp(name, LOWER, strlen(LOWER)) &&
			netdev_matches(choice, name + strlen(LOWER), bdf, nesting + 1);
	}
	sysfs_list_free(&list);
	return found;
}

int choice_resolve(struct choice *choice, const char *name)
{
	*choice = (struct choice){ .name = name };
	if (device_parse_bdf(name, &choice->function)) {
		if (sysfs_exists(SYSFS_PCI "%s", choice->function.text))
			return 0;
		return error_set(ENODEV,
				 "there is no PCI function %s here; -p takes the DPU's own address for it, not the host's",
				 choice->function.text);
	}
	if (exists("infiniband", name))
		device_of_class("infiniband", name, &choice->function);
	else if (exists("net", name))
		device_of_class("net", name, &choice->function);
	else
		return error_set(ENODEV,
				 "\"%s\" is not a PCI address such as 03:00.0, a netdev or an RDMA device",
				 name);
	return 0;
}

int choice_check(const struct choice *choice, const char *rdma, const char *netdev)
{
	struct bdf bdf = { "no PCI function" };

	if (!strcmp(choice->name, rdma) ||
	    (device_of_class("infiniband", rdma, &bdf) &&
	     !strcmp(bdf.text, choice->function.text)) ||
	    (*netdev && netdev_matches(choice, netdev, &bdf, 0)))
		return 0;
	return error_set(ENODEV,
			 "the route to the host takes %s, which is on %s and not on %s; change -p, or give an address of %s with --addr",
			 rdma, bdf.text, choice->name, choice->name);
}
