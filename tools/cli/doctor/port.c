// SPDX-License-Identifier: GPL-2.0
/* Checks the RDMA side of the host's function. The checks of a port serve for the DPU's too. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/netdev.h"
#include "cli/doctor/doctor.h"

#define OR_DMA		"; or use --engine dma, which works without an IP address"
/* These are the PCI ids of BlueField's network functions, virtual ones included. */
#define BLUEFIELD_FIRST	0xa2d2
#define BLUEFIELD_LAST	0xa2df
#define BLUEFIELD_VF	0xa2d3

#define ADD_SUBFUNCTION \
	"sudo devlink port add pci/%s flavour pcisf pfnum %d sfnum 1, and activate it with 'devlink port function set'"
#define MANAGER_ON_DPU \
	"on the DPU, since a BlueField's host cannot run it: sudo opensm -B"
#define CABLE_OR_ETHERNET \
	"cable the port to a switch or another port; or make it Ethernet with 'sudo mlxconfig -d %s set LINK_TYPE_P%d=2' and a power cycle"
#define NO_CARRIER \
	"%s has no carrier; on a BlueField its representor must be up, which 'dpuscope doctor --remote' checks"
#define ADD_ADDRESS \
	"sudo ip address add " DOCTOR_HOST_ADDRESS "/24 dev %s, or another in the DPU's subnet"
#define ENABLE_ROCE \
	"sudo devlink dev param set pci/%s name enable_roce value true cmode driverinit && sudo devlink dev reload pci/%s"
#define LOAD_DRIVER \
	"load its RDMA driver, as with 'sudo modprobe mlx5_ib'%s"

static long long read_part_id(const char *bdf)
{
	long long id = 0;

	sysfs_read_number(&id, SYSFS_PCI "%s/device", bdf);
	return id;
}

static int function_number(const char *bdf)
{
	return strchr(bdf, '.') ? atoi(strchr(bdf, '.') + 1) : 0;
}

struct doctor_text doctor_set_mtu(const struct side_port *port, uint64_t mtu)
{
	struct doctor_text own = doctor_set_netdev(&port->netdev, mtu);

	if (!port->below[0] || mtu < port->netdev.mtu)
		return own;
	return doctor_text("sudo ip link set %s mtu %" PRIu64 " && %s",
			   doctor_word(port->below).text, mtu, own.text);
}

struct doctor_text doctor_set_netdev(const struct side_netdev *netdev, uint64_t mtu)
{
	return doctor_text("sudo ip link set %s %s", doctor_word(netdev->name).text,
			   mtu ? doctor_text("mtu %" PRIu64, mtu).text : "up");
}

static struct doctor_text add_subfunction(const char *bdf)
{
	return doctor_text(ADD_SUBFUNCTION, bdf, function_number(bdf));
}

static struct doctor_text start_manager(const struct side_port *port, bool is_dpu)
{
	long long id = is_dpu ? 0 : read_part_id(port->function.text);

	if (id >= BLUEFIELD_FIRST && id <= BLUEFIELD_LAST)
		return doctor_text(MANAGER_ON_DPU);
	return doctor_text("%ssudo opensm -B%s%s", is_dpu ? DOCTOR_THERE : "",
			   port->guid[0] ? " -g " : "", doctor_word(port->guid).text);
}

static struct doctor_text activate(const struct side_port *port, bool is_dpu)
{
	const char *where = is_dpu ? DOCTOR_THERE : "";

	if (!strcmp(port->state, "INIT") || !strcmp(port->state, "ARMED"))
		return start_manager(port, is_dpu);
	if (!strcmp(port->link, "infiniband"))
		return doctor_text(CABLE_OR_ETHERNET, port->function.text,
				   function_number(port->function.text) + (int)port->number);
	if (port->netdev.name[0] && !port->netdev.up)
		return doctor_text("%s%s", where, doctor_set_netdev(&port->netdev, 0).text);
	return doctor_text(NO_CARRIER, port->netdev.name[0] ? port->netdev.name : "its netdev");
}

void doctor_judge_port(struct doctor *doctor, const struct side_port *port, bool is_dpu)
{
	struct doctor_text name = port->number < 2 ? doctor_text("%s", port->rdma) :
				  doctor_text("port %" PRIu64 " of %s", port->number, port->rdma);

	if (strcmp(port->state, "ACTIVE"))
		doctor_say(doctor, DOCTOR_PROBLEM, "port", activate(port, is_dpu).text,
			   "%s is not active: its state is %s%s%s", name.text,
			   port->state[0] ? port->state : "unknown",
			   port->physical_state[0] ? ", and its link is " : "",
			   port->physical_state);
	else
		doctor_ok(doctor, "port", "%s is active, at %s", name.text, port->rate);
	if (strcmp(port->link, "infiniband") || !strcmp(port->state, "DOWN"))
		return;
	if (strcmp(port->state, "ACTIVE"))
		doctor_say(doctor, DOCTOR_PROBLEM, "subnet", start_manager(port, is_dpu).text,
			   "no subnet manager has set up %s", name.text);
	else if (!strtoul(port->manager_lid, NULL, 0))
		doctor_say(doctor, DOCTOR_UNKNOWN, "subnet", start_manager(port, is_dpu).text,
			   "%s shows no subnet manager, which a connection has to ask", name.text);
	else
		doctor_ok(doctor, "subnet", "its manager is at LID %s", port->manager_lid);
}

/* Looks among the function's other devices, and those of its virtual functions. */
static bool find_addressed_sibling(const struct side_port *port, struct topology_path *path)
{
	struct topology_device device;
	char parent[sizeof(struct bdf)];

	sysfs_for_each(entry, "class/infiniband") {
		topology_read_device(entry.name, &device);
		sysfs_link_name(parent, sizeof(parent), SYSFS_PCI "%s/physfn",
				device.function.text);
		if (device.link != TOPOLOGY_RAW &&
		    (!strcmp(device.function.text, port->function.text) ||
		     !strcmp(parent, port->function.text)) &&
		    !topology_find(entry.name, device.function.text, path) &&
		    path->address.is_up && path->address.kind != DPUSCOPE_ADDRESS_LINK_LOCAL)
			return true;
	}
	return false;
}

static struct doctor_text or_sibling(const struct side_port *port)
{
	struct topology_path path;

	if (!find_addressed_sibling(port, &path))
		return doctor_text("%s", "");
	return doctor_text("; or name %s, which has %s", path.netdev, path.address.text);
}

static void check_address(struct doctor *doctor, const struct topology_address *address,
			  const struct side_port *port, const char *or_dma)
{
	struct doctor_text add;

	if (port->netdev.name[0])
		add = doctor_text(ADD_ADDRESS, doctor_word(port->netdev.name).text);
	else if (!strcmp(port->link, "infiniband"))
		add = doctor_text("sudo modprobe ib_ipoib, and give the new netdev an address");
	else
		add = doctor_text("it has no netdev here, so run this in its netdev's namespace");
	add = doctor_text("%s%s%s", add.text, or_sibling(port).text, or_dma);

	if (!address->text[0])
		doctor_say(doctor, DOCTOR_PROBLEM, "address", add.text, "%s%s%s has no IP address",
			   port->netdev.name, port->netdev.name[0] ? " of " : "", port->rdma);
	else if (!address->is_up)
		doctor_say(doctor, DOCTOR_PROBLEM, "address",
			   doctor_set_netdev(&port->netdev, 0).text,
			   "%s is on %s, which is down", address->text, address->netdev);
	else if (address->kind == DPUSCOPE_ADDRESS_LINK_LOCAL)
		doctor_say(doctor, DOCTOR_WARNING, "address", add.text,
			   "%s on %s is link-local, so the agent has to try each of its links",
			   address->text, address->netdev);
	else
		doctor_ok(doctor, "address", "%s on %s", address->text, address->netdev);
}

/* On InfiniBand the subnet manager sets the size of RDMA's packets, whatever IPoIB's MTU is. */
static void check_mtu(struct doctor *doctor, const struct side_port *port)
{
	const struct side_netdev *netdev = &port->netdev;
	unsigned int packet = topology_roce_mtu(netdev->mtu);

	if (!netdev->mtu || !strcmp(port->link, "infiniband"))
		return;
	if (!strcmp(port->link, "roce") && packet < topology_roce_mtu(DOCTOR_GOOD_MTU))
		doctor_say(doctor, DOCTOR_WARNING, "mtu",
			   doctor_text("%s, and then check the DPU's side with --remote",
				       doctor_set_mtu(port, DOCTOR_GOOD_MTU).text).text,
			   "%" PRIu64 " on %s limits RoCE's packets to %u bytes, of 4096",
			   netdev->mtu, netdev->name, packet);
	else
		doctor_ok(doctor, "mtu", "%" PRIu64 " on %s", netdev->mtu, netdev->name);
}

static bool is_switchdev(const struct side_port *port)
{
	struct bdf function;

	sysfs_for_each(entry, "class/net")
		if (device_of_class("net", entry.name, &function) &&
		    !strcmp(function.text, port->function.text) &&
		    netdev_is_representor(entry.name))
			return true;
	return sysfs_exists(TOPOLOGY_PORT, port->rdma, 2);
}

static void say_raw(struct doctor *doctor, const struct side_port *port, const char *or_dma)
{
	const char *bdf = port->function.text;
	bool switchdev = is_switchdev(port);
	struct doctor_text remedy = switchdev ? add_subfunction(bdf) :
		doctor_text(ENABLE_ROCE, bdf, bdf);

	doctor_say(doctor, DOCTOR_PROBLEM, "port",
		   doctor_text("%s%s%s", remedy.text, or_sibling(port).text, or_dma).text,
		   "%s has no GIDs, so it makes no connections: %s", port->rdma,
		   switchdev ? "the function is in switchdev mode, and has no subfunction" :
			       "RoCE is turned off");
}

/* Names the host's function as the card's switch does. In a guest, a VF's number is unknown. */
static void name_switch_port(const struct topology_device *device, char *name, size_t size)
{
	const char *bdf = device->function.text;
	char parent[sizeof(struct bdf)], child[sizeof(struct bdf)];
	long long sfnum;

	*name = '\0';
	if (sysfs_link_name(parent, sizeof(parent), SYSFS_PCI "%s/physfn", bdf)) {
		for (int i = 0; sysfs_link_name(child, sizeof(child), SYSFS_PCI "%s/virtfn%d",
						parent, i); i++)
			if (!strcmp(child, bdf))
				snprintf(name, size, "pf%dvf%d", function_number(parent), i);
	} else if (sysfs_read_number(&sfnum, "class/infiniband/%s/device/sfnum", device->name)) {
		snprintf(name, size, "pf%dsf%lld", function_number(bdf), sfnum);
	} else if (read_part_id(bdf) != BLUEFIELD_VF) {
		snprintf(name, size, "pf%d", function_number(bdf));
	}
}

/* Of several functions, the DPU is checked against the only one that has a routed address. */
static void remember(struct doctor *doctor, const struct topology_path *path,
		     const struct side_port *port)
{
	bool routed = path->address.text[0] && path->address.kind != DPUSCOPE_ADDRESS_LINK_LOCAL;

	if (doctor->optional && !routed)
		return;
	if (doctor->nr_ends++) {
		doctor->end = (struct doctor_end){};
		return;
	}
	doctor->end = (struct doctor_end){ .port = *port, .is_routed = routed };
	name_switch_port(&path->device, doctor->end.switch_port, sizeof(doctor->end.switch_port));
}

void doctor_check_network(struct doctor *doctor, const char *name, const char *bdf,
			  const struct topology_path *path, bool has_dma)
{
	const char *or_dma = has_dma ? OR_DMA : "";
	struct side_port port;
	char netdev[IF_NAMESIZE];

	if (!path->device.name[0]) {
		if (device_find_netdev(bdf, netdev, sizeof(netdev)))
			doctor_say(doctor, DOCTOR_PROBLEM, "port",
				   doctor_text(LOAD_DRIVER, or_dma).text, "%s has no RDMA device",
				   netdev);
		return;
	}
	doctor_check_rdma_stack(doctor);
	side_read_port(path, &port);
	if (path->device.link == TOPOLOGY_RAW) {
		say_raw(doctor, &port, or_dma);
		return;
	}
	if (path->passed_over)
		doctor_say(doctor, DOCTOR_PROBLEM, "port",
			   doctor_text("name %s, which is checked below",
				       port.netdev.name[0] ? port.netdev.name : port.rdma).text,
			   "%s makes no connections: %s", name,
			   netdev_is_representor(name) ? "it is a representor" :
							 "it has no GIDs, as in switchdev mode");
	doctor_judge_port(doctor, &port, false);
	check_address(doctor, &path->address, &port, or_dma);
	if (port.address[0])
		check_mtu(doctor, &port);
	remember(doctor, path, &port);
}
