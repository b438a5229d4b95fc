// SPDX-License-Identifier: GPL-2.0
/* Checks the way from the DPU's port to the host's: the route, each MTU and the card's switch. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "cli/doctor/doctor.h"

#define THERE(command)	doctor_text(DOCTOR_THERE "%s", (command).text).text
/* A port of the switch gets this much more than the host's MTU, as 9216 is to 9000. */
#define SWITCH_MTU_MARGIN	216

#define MOVE_ADDRESS \
	"delete the address that 'ip address show %s' lists in that subnet; then %s"
#define ASK_AS_ROOT DOCTOR_THERE \
	"sudo ovs-vsctl show; or add sudo to --remote, as in 'ssh dpu sudo'"
#define JOIN_SAME_BRIDGE \
	"sudo ovs-vsctl add-port \"$(sudo ovs-vsctl port-to-br %s)\" %s"
#define TURN_OFFLOAD_ON DOCTOR_THERE \
	"sudo ovs-vsctl set Open_vSwitch . other_config:hw-offload=true, and restart Open vSwitch"
#define SEE_OFFLOAD \
	"after some traffic, 'bridge fdb show br %s' should say offload"

/* Proposes the address beside the host's for the DPU's netdev. */
static struct doctor_text add_address(const struct doctor_end *end, const struct side_port *dpu)
{
	const char *host = end->is_routed ? end->port.address : DOCTOR_HOST_ADDRESS;
	int family = strchr(host, ':') ? AF_INET6 : AF_INET;
	unsigned char ip[sizeof(struct in6_addr)] = {}, *last = &ip[family == AF_INET ? 3 : 15];
	char text[INET6_ADDRSTRLEN];

	if (!dpu->netdev.name[0])
		return doctor_text("%s, and give it an address in the subnet of %s",
				   strcmp(dpu->link, "infiniband") ? "bring up an RDMA netdev" :
				   "sudo modprobe ib_ipoib to get a netdev", host);
	if (!dpu->netdev.up && dpu->address[0])
		return doctor_set_netdev(&dpu->netdev, 0);
	inet_pton(family, host, ip);
	*last += !*last || (*last % 2 && *last != UINT8_MAX) ? 1 : -1;
	inet_ntop(family, ip, text, sizeof(text));
	return doctor_text("sudo ip address add %s/%d dev %s", text, family == AF_INET ? 24 : 64,
			   doctor_word(dpu->netdev.name).text);
}

static void check_route(struct doctor *doctor, const struct side *dpu)
{
	const struct side_port *host = &doctor->end.port;
	struct doctor_text add = add_address(&doctor->end, &dpu->port);
	const char *netdev = dpu->route_netdev.name;

	if (!dpu->route[0] && dpu->port.rdma[0] && !dpu->port.address[0])
		doctor_say(doctor, DOCTOR_PROBLEM, "address", THERE(add), "%s has no IP address",
			   dpu->port.rdma);
	else if (!doctor->end.is_routed)
		doctor_say(doctor, DOCTOR_UNKNOWN, "route",
			   "name one function that has an address, or try the path with --connect",
			   "it was not looked up");
	else if (!dpu->route[0])
		doctor_say(doctor, DOCTOR_UNKNOWN, "route",
			   THERE(doctor_text("ip route get %s", host->address)),
			   "the DPU's sysfs does not show the netdevs that its routes take");
	else if (!strcmp(dpu->route, "none"))
		doctor_say(doctor, DOCTOR_PROBLEM, "route", THERE(add), "there is no route to %s",
			   host->address);
	else if (!strcmp(dpu->route, "local"))
		doctor_say(doctor, DOCTOR_PROBLEM, "route",
			   "give each side its own address, and check that --remote leads to the DPU",
			   "%s is the DPU's own address too", host->address);
	else if (!strcmp(dpu->route, "representor"))
		doctor_say(doctor, DOCTOR_PROBLEM, "route",
			   THERE(doctor_text(MOVE_ADDRESS, doctor_word(netdev).text, add.text)),
			   "the route to %s takes %s, which is a port of the card's switch and makes no RDMA connections",
			   host->address, netdev);
	else if (strcmp(dpu->route, "rdma"))
		doctor_say(doctor, DOCTOR_PROBLEM, "route", THERE(add),
			   "the route to %s is not over an RDMA port: its netdev is %s",
			   host->address, netdev);
	else if (!dpu->port.address[0])
		doctor_say(doctor, DOCTOR_PROBLEM, "route", THERE(add),
			   "the route to %s takes %s, which has no address of its own",
			   host->address, netdev);
	else
		doctor_ok(doctor, "route", "%s is reached through %s", host->address, netdev);
}

/* The DPU makes each connection, so its MTU alone sets the size of both sides' packets. */
void doctor_judge_mtus(struct doctor *doctor, const struct side_port *dpu)
{
	const struct side_port *host = &doctor->end.port;
	unsigned int ours = topology_roce_mtu(host->netdev.mtu);
	unsigned int theirs = topology_roce_mtu(dpu->netdev.mtu);

	if (!dpu->netdev.mtu || !host->netdev.mtu || strcmp(host->link, "roce"))
		return;
	if (theirs > ours)
		doctor_say(doctor, DOCTOR_PROBLEM, "mtu",
			   doctor_text("on the host: %s; or " DOCTOR_THERE "%s",
				       doctor_set_mtu(host, dpu->netdev.mtu).text,
				       doctor_set_mtu(dpu, host->netdev.mtu).text).text,
			   "%" PRIu64 " on %s makes packets of %u bytes, but %" PRIu64
			   " on the host takes only %u",
			   dpu->netdev.mtu, dpu->netdev.name, theirs, host->netdev.mtu, ours);
	else if (theirs < ours)
		doctor_say(doctor, DOCTOR_WARNING, "mtu",
			   THERE(doctor_set_mtu(dpu, host->netdev.mtu)),
			   "%" PRIu64 " on %s, but %" PRIu64
			   " on the host, so packets have %u bytes and not %u",
			   dpu->netdev.mtu, dpu->netdev.name, host->netdev.mtu, theirs, ours);
	else
		doctor_ok(doctor, "mtu", "%" PRIu64 " on %s, for packets of %u bytes",
			  dpu->netdev.mtu, dpu->netdev.name, theirs);
}

/* NVIDIA's manual wants the uplink and the host's representor above the host's own MTU. */
static void check_switch_mtu(struct doctor *doctor, const struct side *dpu,
			     const struct side_netdev *port, const char *role, uint64_t least)
{
	uint64_t ends = MAX(dpu->port.netdev.mtu, doctor->end.port.netdev.mtu);
	struct doctor_text raise = doctor_set_netdev(port, ends + SWITCH_MTU_MARGIN);
	unsigned int packet = topology_roce_mtu(dpu->port.netdev.mtu);

	if (!port->mtu)
		return;
	if (topology_roce_mtu(port->mtu) < packet)
		doctor_say(doctor, DOCTOR_PROBLEM, "mtu", THERE(raise),
			   "%" PRIu64 " on %s, %s, is too small for packets of %u bytes", port->mtu,
			   port->name, role, packet);
	else if (port->mtu < least)
		doctor_say(doctor, DOCTOR_WARNING, "mtu", THERE(raise),
			   "%" PRIu64 " on %s, %s, should be at least %" PRIu64, port->mtu,
			   port->name, role, least);
	else
		doctor_ok(doctor, "mtu", "%" PRIu64 " on %s, %s", port->mtu, port->name, role);
}

static void check_representor(struct doctor *doctor, const struct side *dpu,
			      const struct side_netdev *port, const char *of, uint64_t least_mtu)
{
	if (!port->name[0])
		doctor_say(doctor, DOCTOR_UNKNOWN, "representor",
			   DOCTOR_THERE "devlink port show; or try the path with --connect",
			   "that of %s was not found", of);
	else if (!port->up)
		doctor_say(doctor, DOCTOR_PROBLEM, "representor", THERE(doctor_set_netdev(port, 0)),
			   "%s, for %s, is down", port->name, of);
	else
		doctor_ok(doctor, "representor", "%s, for %s, is up", port->name, of);
	check_switch_mtu(doctor, dpu, port, doctor_text("the representor of %s", of).text,
			 least_mtu);
}

static struct doctor_text join(const struct side *dpu, const struct side_netdev *port,
			       const char *bridge)
{
	struct doctor_text name = doctor_word(port->name);

	if (!strcmp(dpu->ovs, "absent"))
		return doctor_text("sudo ip link set %s master %s", name.text,
				   doctor_word(bridge).text);
	return doctor_text("sudo ovs-vsctl --if-exists del-port %s -- add-port %s %s", name.text,
			   doctor_word(bridge).text, name.text);
}

static void check_bridge(struct doctor *doctor, const struct side *dpu)
{
	const struct side_netdev *own = &dpu->own_representor, *host = &dpu->host_representor;
	const struct side_netdev *inside = host->bridge[0] ? host : own;
	const struct side_netdev *outside = host->bridge[0] ? own : host;
	bool silent = !strcmp(dpu->ovs, "silent"), has_ovs = strcmp(dpu->ovs, "absent");

	if (silent && !strcmp(own->bridge, host->bridge))
		doctor_say(doctor, DOCTOR_UNKNOWN, "bridge",
			   ASK_AS_ROOT,
			   "Open vSwitch does not answer this user, so it may not join %s and %s",
			   host->name, own->name);
	else if (!inside->bridge[0])
		doctor_say(doctor, DOCTOR_PROBLEM, "bridge",
			   THERE(doctor_text("%s && %s && %s",
					     has_ovs ? "sudo ovs-vsctl --may-exist add-br ovsbr1" :
						       "sudo ip link add br0 up type bridge",
					     join(dpu, host, has_ovs ? "ovsbr1" : "br0").text,
					     join(dpu, own, has_ovs ? "ovsbr1" : "br0").text)),
			   "neither %s nor %s is in a bridge. If tc rules or a program of yours join them, try that path with --connect",
			   host->name, own->name);
	else if (silent)
		doctor_say(doctor, DOCTOR_PROBLEM, "bridge",
			   THERE(doctor_text(JOIN_SAME_BRIDGE,
					     doctor_word(inside->name).text,
					     doctor_word(outside->name).text)),
			   "%s is not in the bridge that %s is in", outside->name, inside->name);
	else if (strcmp(own->bridge, host->bridge))
		doctor_say(doctor, DOCTOR_PROBLEM, "bridge",
			   THERE(join(dpu, outside, inside->bridge)),
			   "%s is in %s, but %s is in %s", inside->name, inside->bridge,
			   outside->name, outside->bridge[0] ? outside->bridge : "no bridge");
	else
		doctor_ok(doctor, "bridge", "%s joins %s and %s", own->bridge, host->name,
			  own->name);
}

static void check_offload(struct doctor *doctor, const struct side *dpu)
{
	const char *bridge = dpu->own_representor.bridge;

	if (!strcmp(dpu->ovs, "offloads"))
		doctor_ok(doctor, "offload", "Open vSwitch is set to offload to the card");
	else if (!strcmp(dpu->ovs, "forwards"))
		doctor_say(doctor, DOCTOR_PROBLEM, "offload",
			   TURN_OFFLOAD_ON,
			   "it is off, so each packet crosses the Arm cores and a run measures them");
	else if (!strcmp(dpu->ovs, "silent"))
		doctor_say(doctor, DOCTOR_UNKNOWN, "offload",
			   DOCTOR_THERE "sudo ovs-vsctl get Open_vSwitch . other_config:hw-offload",
			   "Open vSwitch does not answer this user");
	else if (*bridge)
		doctor_say(doctor, DOCTOR_UNKNOWN, "offload",
			   THERE(doctor_text(SEE_OFFLOAD, doctor_word(bridge).text)),
			   "%s is a Linux bridge, which mlx5 offloads from Linux 5.14 on", bridge);
}

/* A host on another card is reached over the wire, and has no representor here. */
static void check_switch(struct doctor *doctor, const struct side *dpu)
{
	const struct side_port *host = &doctor->end.port;
	bool same_card = host->rdma[0] &&
			 (!host->card[0] || !dpu->port.card[0] ||
			  !strcmp(host->card, dpu->port.card));

	check_representor(doctor, dpu, &dpu->own_representor, dpu->port.netdev.name,
			  dpu->port.netdev.mtu);
	if (same_card)
		check_representor(doctor, dpu, &dpu->host_representor, "the host's function",
				  host->netdev.mtu + 1);
	check_switch_mtu(doctor, dpu, &dpu->uplink, "the uplink",
			 same_card ? host->netdev.mtu + 1 : 0);
	if (same_card && dpu->own_representor.name[0] && dpu->host_representor.name[0])
		check_bridge(doctor, dpu);
	else if (host->rdma[0] && !same_card)
		doctor_say(doctor, DOCTOR_WARNING, "bridge",
			   "name a function of the DPU's own card, or give --remote for this card's DPU",
			   "%s and the host's %s are on two different cards, so a run would measure the network",
			   dpu->port.rdma, host->rdma);
	check_offload(doctor, dpu);
}

void doctor_check_path(struct doctor *doctor, const struct side *dpu)
{
	const struct side_port *host = &doctor->end.port, *port = &dpu->port;

	if (port->rdma[0])
		doctor_judge_port(doctor, port, true);
	else if (dpu->switch_function.text[0])
		doctor_say(doctor, DOCTOR_PROBLEM, "port",
			   THERE(doctor_text("sudo mlnx-sf --action create --device %s --sfnum 0",
					     doctor_word(dpu->switch_function.text).text)),
			   "no RDMA device there has GIDs: in switchdev mode only a subfunction does");
	else
		doctor_say(doctor, DOCTOR_PROBLEM, "port", DOCTOR_THERE "sudo modprobe mlx5_ib",
			   "there is no RDMA device");
	check_route(doctor, dpu);
	if (port->rdma[0] && host->rdma[0] && strcmp(port->link, host->link))
		doctor_say(doctor, DOCTOR_PROBLEM, "port",
			   "name the host's function for that port, or move the DPU's address",
			   "%s speaks %s, but the host's %s speaks %s", port->rdma, port->link,
			   host->rdma, host->link);
	else
		doctor_judge_mtus(doctor, port);
	if (dpu->switched)
		check_switch(doctor, dpu);
}
