// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "named_device.h"

static bool exists(const char *class, const char *name)
{
	return *name && *name != '.' && !strchr(name, '/') &&
	       sysfs_exists("class/%s/%s", class, name);
}

int named_device_resolve(struct named_device *named, const char *name)
{
	struct topology_path path;
	int ret;

	*named = (struct named_device){ .name = name };
	if (device_parse_bdf(name, &named->function)) {
		if (!sysfs_exists(SYSFS_PCI "%s", named->function.text))
			return error_set(ENODEV,
					 "there is no PCI function %s here; -p takes the DPU's own address for it, not the host's",
					 named->function.text);
	} else if (exists("net", name)) {
		device_of_netdev(name, &named->function);
	} else if (exists("infiniband", name)) {
		device_of_rdma(name, &named->function);
	} else {
		return error_set(ENODEV,
				 "\"%s\" is not a PCI address such as 03:00.0, a netdev or an RDMA device",
				 name);
	}
	ret = topology_find(name, named->function.text, &path);
	if (ret || !path.device.name[0])
		return ret;
	named->function = path.device.function;
	if (!strchr(name, ':') && !path.passed_over && path.device.link != TOPOLOGY_RAW)
		named->device = path.device;
	return 0;
}

bool named_device_covers(const struct named_device *named, const struct topology_device *device)
{
	if (named->device.name[0])
		return !strcmp(named->device.name, device->name);
	return device->function.text[0] && !strcmp(named->function.text, device->function.text);
}

int named_device_check(const struct named_device *named, const char *rdma)
{
	struct topology_device device;

	topology_read_device(rdma, &device);
	if (named_device_covers(named, &device))
		return 0;
	return error_set(ENODEV,
			 "the route to the host takes %s, which is on %s and not on %s; change -p, or give an address of %s with --addr",
			 rdma, !device.function.text[0] ? "no PCI function" :
			 !strcmp(device.function.text, named->function.text) ?
			 "another part of that function" : device.function.text,
			 named->name, named->name);
}
