// SPDX-License-Identifier: GPL-2.0
/* Finds the representors, the uplink and the bridge between a subfunction and the host. */
#include <fcntl.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/netdev.h"
#include "base/temp.h"
#include "describe.h"
#include "process/subprocess.h"

/* The ports of all of Open vSwitch's bridges have this master, if they have one. */
#define OVS_MASTER	"ovs-system"
#define OVS_VSCTL	"ovs-vsctl", "--timeout=3"

/* Gives the first line that the command prints. Returns -ENOENT if it is not installed. */
static int ask_ovs(const char *const *words, char *answer, size_t size)
{
	int in = open("/dev/null", O_RDONLY | O_CLOEXEC), out = temp_file();
	struct subprocess process;
	ssize_t len = 0;
	int ret;

	ret = in < 0 || out < 0 ? -EIO :
	      subprocess_start(&process, words, "openvswitch-switch", in, out) ?:
	      subprocess_wait(&process);
	if (!ret)
		len = pread(out, answer, size - 1, 0);
	answer[len < 0 ? 0 : len] = '\0';
	answer[strcspn(answer, "\n")] = '\0';
	if (in >= 0)
		close(in);
	if (out >= 0)
		close(out);
	return ret;
}

/* With the userspace datapath a port has no master, so only the database knows its bridge. */
static void find_ovs_bridge(struct side_netdev *netdev)
{
	if (netdev->name[0] && (!netdev->bridge[0] || !strcmp(netdev->bridge, OVS_MASTER)))
		ask_ovs((const char *[]){ OVS_VSCTL, "--", "port-to-br", netdev->name, NULL },
			netdev->bridge, sizeof(netdev->bridge));
}

static void describe_bridge(struct side *side)
{
	static const char *const get_offload[] = {
		OVS_VSCTL, "--if-exists", "get", "Open_vSwitch", ".", "other_config:hw-offload",
		NULL,
	};
	const char *master = side->own_representor.bridge;
	char answer[16];
	int ret;

	if (*master && strcmp(master, OVS_MASTER))
		ret = -ENOENT;
	else
		ret = ask_ovs(get_offload, answer, sizeof(answer));
	snprintf(side->ovs, sizeof(side->ovs), "%s",
		 ret == -ENOENT && strcmp(master, OVS_MASTER) ? "absent" : ret ? "silent" :
		 strcasestr(answer, "true") ? "offloads" : "forwards");
	if (ret)
		return;
	find_ovs_bridge(&side->own_representor);
	find_ovs_bridge(&side->host_representor);
}

/*
 * Newer kernels put a controller's number before the name of a host's function. Without one,
 * a subfunction is the DPU's own.
 */
static bool stands_for_host(const char *port, const char *host_port)
{
	if (*port == 'c')
		return !strcmp(strchr(port, 'p'), host_port);
	return !strcmp(port, host_port) && !strstr(port, "sf");
}

void describe_switch(const struct topology_device *device, const char *host_port,
		     struct side *side)
{
	bool has_controller = false;
	long long sfnum = -1;

	side->switched = true;
	sysfs_read_number(&sfnum, "class/infiniband/%s/device/sfnum", device->name);
	sysfs_for_each(entry, "class/net") {
		char port[IF_NAMESIZE];
		struct bdf function;
		const char *sf;

		if (!netdev_switch_port(entry.name, port, sizeof(port)) ||
		    !device_of_class("net", entry.name, &function))
			continue;
		if (host_port && !has_controller && stands_for_host(port, host_port)) {
			side_read_netdev(entry.name, &side->host_representor);
			has_controller = *port == 'c';
		}
		if (strcmp(function.text, device->function.text))
			continue;
		sf = strstr(port, "sf");
		if (!netdev_is_representor(entry.name))
			side_read_netdev(entry.name, &side->uplink);
		else if (*port != 'c' && sf && atoll(sf + 2) == sfnum)
			side_read_netdev(entry.name, &side->own_representor);
	}
	describe_bridge(side);
}
