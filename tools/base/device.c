// SPDX-License-Identifier: GPL-2.0
/* Finds PCI functions, netdevs and RDMA devices in sysfs. */
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/device.h"
#include "base/error.h"
#include "base/netdev.h"
#include "base/topology.h"

#define PCI_CLASS_NVME	0x010802
#define VENDOR_QEMU	0x1b36
#define SUBVENDOR_QEMU	0x1af4

/* Takes 1 to @max_digits hexadecimal digits and the @end that follows them. */
static bool take_field(const char **text, size_t max_digits, char end, unsigned long *value)
{
	size_t len = strspn(*text, "0123456789abcdefABCDEF");

	if (!len || len > max_digits || (*text)[len] != end)
		return false;
	*value = strtoul(*text, NULL, 16);
	*text += len + 1;
	return true;
}

bool device_parse_bdf(const char *text, struct bdf *bdf)
{
	unsigned long domain = 0, bus, device, function;

	if (strchr(text, ':') != strrchr(text, ':') && !take_field(&text, 8, ':', &domain))
		return false;
	if (!take_field(&text, 2, ':', &bus) || !take_field(&text, 2, '.', &device) ||
	    !take_field(&text, 1, '\0', &function) || device > 0x1f || function > 7)
		return false;
	snprintf(bdf->text, sizeof(bdf->text), "%04x:%02x:%02x.%x", (uint32_t)domain,
		 (uint8_t)bus, (uint8_t)device, (uint8_t)function);
	return true;
}

/*
 * virtio and subfunctions put one more device between a class device and its function.
 * Looking further up would mistake a USB adapter for its host controller.
 */
bool device_of_class(const char *class, const char *name, struct bdf *bdf)
{
	char path[PATH_MAX];

	if (!realpath(sysfs_path("class/%s/%s/device", class, name).text, path))
		return false;
	if (device_parse_bdf(basename(path), bdf))
		return true;
	*strrchr(path, '/') = '\0';
	return device_parse_bdf(basename(path), bdf);
}

/* A VLAN or a bond belongs to a function if all the netdevs below it do. */
static bool function_of_stack(const char *netdev, int levels, struct bdf *bdf)
{
	bool found = false;

	if (device_of_class("net", netdev, bdf))
		return true;
	if (!levels)
		return false;
	sysfs_for_each(entry, "class/net/%s", netdev) {
		struct bdf lower;

		if (!netdev_lower(entry.name))
			continue;
		if (!function_of_stack(netdev_lower(entry.name), levels - 1, &lower) ||
		    (found && strcmp(lower.text, bdf->text)))
			return false;
		*bdf = lower;
		found = true;
	}
	return found;
}

bool device_of_netdev(const char *netdev, struct bdf *bdf)
{
	struct topology_device device;
	unsigned int port;
	struct bdf found;

	if (function_of_stack(netdev, NETDEV_MAX_NESTING, &found))
		device.function = found;
	else
		topology_device_of_netdev(netdev, &device, &port);
	*bdf = device.function;
	return bdf->text[0];
}

bool device_of_rdma(const char *rdma, struct bdf *bdf)
{
	char netdev[IF_NAMESIZE + 1];

	if (device_of_class("infiniband", rdma, bdf))
		return true;
	/* A software device has no parent, only a netdev. */
	if (!sysfs_read(netdev, sizeof(netdev), "class/infiniband/%s/ports/1/gid_attrs/ndevs/0",
			rdma) &&
	    !sysfs_read(netdev, sizeof(netdev), "class/infiniband/%s/parent", rdma))
		return false;
	return function_of_stack(netdev, NETDEV_MAX_NESTING, bdf);
}

static int resolve_address(const char *name, struct bdf *bdf)
{
	if (!device_parse_bdf(name, bdf))
		return error_set(EUSAGE,
				 "'%s' is not a PCI address; write it as lspci -D does, as in 0000:5e:00.0",
				 name);
	if (!sysfs_exists(SYSFS_PCI "%s", bdf->text))
		return error_set(ENODEV,
				 "there is no PCI function %s; 'dpuscope list --all' shows those that an engine fits",
				 bdf->text);
	return 0;
}

/* Returns the digits of "N" or "dpuscopeN", or NULL. */
static const char *index_in(const char *name)
{
	if (!strncmp(name, "dpuscope", strlen("dpuscope")))
		name += strlen("dpuscope");
	return *name && !name[strspn(name, "0123456789")] ? name : NULL;
}

static int resolve_index(const char *digits, struct bdf *bdf)
{
	char name[NAME_MAX + 1];

	snprintf(name, sizeof(name), "dpuscope%s", digits);
	if (!device_of_class("dpuscope", name, bdf))
		return error_set(ENODEV,
				 "there is no device %s; 'dpuscope list' shows those that are bound",
				 name);
	return 0;
}

int device_resolve(const char *name, struct bdf *bdf)
{
	/* No netdev has a colon in its name. */
	if (strchr(name, ':'))
		return resolve_address(name, bdf);
	if (!*name || *name == '.' || strchr(name, '/'))
		return error_set(EUSAGE,
				 "'%s' is not a device; give a PCI address, a netdev, an RDMA device or an index",
				 name);
	if (index_in(name))
		return resolve_index(index_in(name), bdf);
	if (device_of_netdev(name, bdf) || device_of_rdma(name, bdf))
		return 0;
	if (sysfs_exists("class/net/%s", name) || sysfs_exists("class/infiniband/%s", name))
		return error_set(ENODEV,
				 "%s does not belong to one PCI function; name the function, as in 0000:5e:00.0",
				 name);
	return error_set(ENODEV,
			 "there is no PCI function, netdev or RDMA device called '%s'; 'dpuscope list --all' shows what there is",
			 name);
}

bool device_find_netdev(const char *bdf, char *name, size_t size)
{
	struct topology_device device;
	char netdev[IF_NAMESIZE] = "";
	struct bdf found;

	if (topology_choose_device(bdf, &device) && !device.software)
		topology_port_netdev(&device, 1, netdev);
	sysfs_for_each(entry, "class/net")
		if (!*netdev && device_of_class("net", entry.name, &found) &&
		    !strcmp(found.text, bdf) && !netdev_is_representor(entry.name))
			snprintf(netdev, sizeof(netdev), "%s", entry.name);
	snprintf(name, size, "%s", netdev);
	return *name;
}

bool device_find_rdma(const char *bdf, char *name, size_t size)
{
	struct topology_device device;

	topology_choose_device(bdf, &device);
	snprintf(name, size, "%s", device.name);
	return *name;
}

bool device_has_rdma(const char *bdf)
{
	char rdma[NAME_MAX + 1];

	return device_find_rdma(bdf, rdma, sizeof(rdma));
}

bool device_is_nvme(const char *bdf)
{
	long long class = 0;

	sysfs_read_number(&class, SYSFS_PCI "%s/class", bdf);
	return class == PCI_CLASS_NVME;
}

bool device_is_emulated(const char *bdf)
{
	long long vendor = 0, subvendor = 0;

	sysfs_read_number(&vendor, SYSFS_PCI "%s/vendor", bdf);
	sysfs_read_number(&subvendor, SYSFS_PCI "%s/subsystem_vendor", bdf);
	return vendor == VENDOR_QEMU || subvendor == SUBVENDOR_QEMU;
}

/* Only rxe names a parent netdev. Hardware always has a device above it. */
bool device_rdma_is_software(const char *rdma)
{
	return sysfs_exists("class/infiniband/%s/parent", rdma) ||
	       !sysfs_exists("class/infiniband/%s/device", rdma);
}
