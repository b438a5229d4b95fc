// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"
#include "lib/error.h"

#define LOWER		"lower_"
/* The kernel's own limit on stacked netdevs. */
#define MAX_NESTING	8

static bool parse_bdf(const char *text, char bdf[DEVICE_BDF_LEN])
{
	unsigned int domain, bus, slot, function;
	int end = 0;

	if (text[strspn(text, "0123456789abcdefABCDEF:.")])
		return false;
	if (sscanf(text, "%8x:%2x:%2x.%1x%n", &domain, &bus, &slot, &function, &end) != 4) {
		domain = 0;
		if (sscanf(text, "%2x:%2x.%1x%n", &bus, &slot, &function, &end) != 3)
			return false;
	}
	if (text[end] || slot > 31 || function > 7)
		return false;
	snprintf(bdf, DEVICE_BDF_LEN, "%04x:%02x:%02x.%x", domain, bus & 0xff, slot, function);
	return true;
}

static bool exists(const char *sysfs, const char *directory, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", sysfs, directory, name);
	return *name && *name != '.' && !strchr(name, '/') && !access(path, F_OK);
}

/* The nearest PCI function above a class device; virtio and subfunctions add a level. */
static bool find_function(const char *sysfs, const char *class, const char *name,
			  char bdf[DEVICE_BDF_LEN])
{
	char link[PATH_MAX], path[PATH_MAX], *slash;

	snprintf(link, sizeof(link), "%s/class/%s/%s/device", sysfs, class, name);
	if (!realpath(link, path))
		return false;
	while ((slash = strrchr(path, '/'))) {
		if (parse_bdf(slash + 1, bdf))
			return true;
		*slash = '\0';
	}
	return false;
}

/*
 * Is @netdev the choice, or on it, or stacked on one that is, as a VLAN or a
 * bond is? @bdf gets the last function that was seen.
 */
static bool netdev_matches(const struct device_choice *choice, const char *sysfs,
			   const char *netdev, char bdf[DEVICE_BDF_LEN], int nesting)
{
	char path[PATH_MAX];
	struct dirent *entry;
	bool found = false;
	DIR *dir;

	if (!strcmp(choice->name, netdev))
		return true;
	if (find_function(sysfs, "net", netdev, bdf))
		return !strcmp(bdf, choice->function);

	snprintf(path, sizeof(path), "%s/class/net/%s", sysfs, netdev);
	dir = nesting < MAX_NESTING ? opendir(path) : NULL;
	if (!dir)
		return false;
	while (!found && (entry = readdir(dir)))
		found = !strncmp(entry->d_name, LOWER, strlen(LOWER)) &&
			netdev_matches(choice, sysfs, entry->d_name + strlen(LOWER), bdf,
				       nesting + 1);
	closedir(dir);
	return found;
}

int device_choose(struct device_choice *choice, const char *sysfs, const char *name)
{
	*choice = (struct device_choice){ .name = name };
	if (parse_bdf(name, choice->function)) {
		if (exists(sysfs, "bus/pci/devices", choice->function))
			return 0;
		return error_set(ENODEV,
				 "there is no PCI function %s here; -p takes the DPU's own address for it, not the host's",
				 choice->function);
	}
	if (exists(sysfs, "class/infiniband", name))
		find_function(sysfs, "infiniband", name, choice->function);
	else if (exists(sysfs, "class/net", name))
		find_function(sysfs, "net", name, choice->function);
	else
		return error_set(ENODEV,
				 "\"%s\" is not a PCI address such as 03:00.0, a netdev or an RDMA device",
				 name);
	return 0;
}

int device_check(const struct device_choice *choice, const char *sysfs, const char *rdma,
		 const char *netdev)
{
	char bdf[DEVICE_BDF_LEN] = "no PCI function";

	if (!strcmp(choice->name, rdma) ||
	    (find_function(sysfs, "infiniband", rdma, bdf) && !strcmp(bdf, choice->function)) ||
	    (*netdev && netdev_matches(choice, sysfs, netdev, bdf, 0)))
		return 0;
	return error_set(ENODEV,
			 "the route to the host takes %s, which is on %s and not on %s; change -p, or give an address of %s with --addr",
			 rdma, bdf, choice->name, choice->name);
}
