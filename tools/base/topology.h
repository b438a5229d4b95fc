/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RDMA side of a PCI function: which RDMA device, port, netdev and address belong to it.
 * The command and the agent both ask here, and the choices follow common/rdma_choice.h, as
 * the module's do. This reads sysfs and the netdevs' addresses, and needs no root.
 */
#ifndef DPUSCOPE_BASE_TOPOLOGY_H
#define DPUSCOPE_BASE_TOPOLOGY_H

#include <net/if.h>
#include <netinet/in.h>

#include "base/device.h"
#include "common/rdma_choice.h"

/* This is the kernel's limit on an RDMA device's name. */
#define TOPOLOGY_NAME_LEN	64
/* An RDMA device's name and a port's number fill this in, for sysfs_read() and the like. */
#define TOPOLOGY_PORT		"class/infiniband/%s/ports/%u/"

enum topology_link {
	/*
	 * The device has no GIDs, and so no connections. Its function is in switchdev mode,
	 * where it has a port for each representor, or has RoCE turned off.
	 */
	TOPOLOGY_RAW,
	TOPOLOGY_ROCE,
	TOPOLOGY_INFINIBAND,
	TOPOLOGY_IWARP,
};

/**
 * struct topology_device - an RDMA device
 * @name: its name, or empty if there is no such device
 * @function: the function that it is on. It is empty for a software device on a veth
 * @link: what its ports speak
 * @software: it is rxe or siw
 * @subfunction: it is on a subfunction of @function
 */
struct topology_device {
	char name[TOPOLOGY_NAME_LEN];
	struct bdf function;
	enum topology_link link;
	bool software;
	bool subfunction;
};

/**
 * struct topology_address - an IP address at which an RDMA device can be reached
 * @text: the address, with no scope
 * @kind: its family and scope
 * @netdev: the netdev that has it, which may be a VLAN or a bond
 * @port: the port below that netdev
 * @is_up: that netdev is up
 * @ifindex: that netdev's index
 * @position: its place among the addresses of the machine
 */
struct topology_address {
	char text[INET6_ADDRSTRLEN];
	enum dpuscope_address_kind kind;
	char netdev[IF_NAMESIZE];
	unsigned int port;
	bool is_up;
	long long ifindex;
	size_t position;
};

/**
 * struct topology_path - what a run uses for the name that the user gave
 * @device: the RDMA device. For a bond's second function, it is on the first
 * @port: the port of @device, or 0 if it has none
 * @netdev: the netdev that has @address. Without one, it is the netdev that should get one
 * @address: the address to listen on. Its text is empty if there is none
 * @passed_over: the user named a netdev or an RDMA device that cannot make connections,
 *	so the rest is what its function uses
 */
struct topology_path {
	struct topology_device device;
	unsigned int port;
	char netdev[IF_NAMESIZE];
	struct topology_address address;
	bool passed_over;
};

/* Each of these returns whether there is such a device, and records no error. */
bool topology_read_device(const char *name, struct topology_device *device);
/* Finds the device that the module binds for a function, unless it is told another. */
bool topology_choose_device(const char *bdf, struct topology_device *device);
/* Finds the device and port that a netdev's traffic takes, through any VLANs and bonds. */
bool topology_device_of_netdev(const char *netdev, struct topology_device *device,
			       unsigned int *port);

/* Says whether @netdev is on that port. A representor is on none. */
bool topology_port_carries(const struct topology_device *device, unsigned int port,
			   const char *netdev);

/* Finds the netdev that the port's own function or subfunction has for it. */
bool topology_port_netdev(const struct topology_device *device, unsigned int port,
			  char netdev[IF_NAMESIZE]);

bool topology_port_is_active(const struct topology_device *device, unsigned int port);

/* Lists a device's addresses, the module's choice first. The caller frees *@addresses. */
int topology_list_addresses(const struct topology_device *device,
			    struct topology_address **addresses, size_t *nr);

/*
 * Finds the path for @name, which device_resolve() turned into the function @bdf. A netdev
 * or an RDMA device narrows the choice to itself. Returns 0, even with no device, or -ENOMEM.
 */
int topology_find(const char *name, const char *bdf, struct topology_path *path);

/* Returns the most data that a RoCE packet carries on a netdev with this MTU, or 0. */
unsigned int topology_roce_mtu(unsigned int netdev_mtu);

#endif
