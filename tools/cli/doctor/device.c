// SPDX-License-Identifier: GPL-2.0
/* Checks one PCI function: its link, IOMMU, NUMA node, port and address. */
#include <ifaddrs.h>
#include <inttypes.h>
#include <net/if.h>
#include <string.h>

#include "base/sysfs.h"
#include "cli/doctor/doctor.h"
#include "host/address.h"
#include "host/pcie_link.h"

#define PORT		"class/infiniband/%s/ports/1/"
/* This is the length of RoCE's largest packet, with its headers. */
#define FULL_MTU	4200
#define ON_THE_HOST	"in a guest, run this on its host"
#define LOAD_DRIVER	"load its RDMA driver, such as mlx5_ib, and check that RoCE is enabled"

/* If the function can use the engine dma, that is a second remedy for a fault of its network. */
#define OR_DMA(has_dma, remedy) \
	((has_dma) ? remedy "; or use --engine dma, which works without an IP address" : remedy)

static void check_training(struct doctor *doctor, const struct pcie_link_path *path)
{
	const struct pcie_link_hop *slowest = &path->hops[path->narrowest];
	struct pcie_link_text now = pcie_link_name(&slowest->now);

	if (pcie_link_trained_down(path))
		doctor_say(doctor, DOCTOR_PROBLEM, "link",
			   "reseat the card, and check the slot's speed and bifurcation in the firmware",
			   "%s trained down to %s, though it could do %s", slowest->lower.text,
			   now.text, pcie_link_name(&slowest->best).text);
	else if (pcie_link_capacity(&slowest->best) < pcie_link_capacity(&slowest->offered))
		doctor_say(doctor, DOCTOR_WARNING, "link", "move the card to a faster slot",
			   "the port %s holds %s to %s, though that could do %s",
			   slowest->upper.text, slowest->lower.text, now.text,
			   pcie_link_name(&slowest->offered).text);
	else
		doctor_ok(doctor, "link", "%s at %s, the narrowest of %u on the path", now.text,
			  slowest->lower.text, path->nr_hops);
}

static void check_payload(struct doctor *doctor, const struct ceiling_link *link)
{
	if (!link->mps_bytes || !link->mrrs_bytes)
		doctor_say(doctor, DOCTOR_UNKNOWN, "payload", "run this under sudo",
			   "only root can read MPS and MRRS");
	else if (link->mps_bytes < 256)
		doctor_say(doctor, DOCTOR_WARNING, "payload",
			   "raise the maximum payload size in the firmware, if the path allows it",
			   "MPS %u, MRRS %u: headers take about a sixth of the link",
			   link->mps_bytes, link->mrrs_bytes);
	else
		doctor_ok(doctor, "payload", "MPS %u, MRRS %u", link->mps_bytes, link->mrrs_bytes);
}

/* The counts start at boot, so they do not show that the next run would suffer. */
static void check_errors(struct doctor *doctor, const struct pcie_link_path *path)
{
	struct pcie_link_errors errors;

	pcie_link_read_errors(&errors, path);
	if (!pcie_link_errors_known(&errors))
		doctor_say(doctor, DOCTOR_UNKNOWN, "aer",
			   path->passed_through ? ON_THE_HOST :
			   "see the firmware's event log, or let it hand AER to the kernel",
			   "%s", errors.blind);
	else if (errors.corrected || errors.uncorrected)
		doctor_say(doctor, DOCTOR_WARNING, "aer",
			   "see dmesg for the port; if bench finds them rising, reseat the card",
			   "%" PRIu64 " corrected and %" PRIu64
			   " uncorrected errors on the path since boot",
			   errors.corrected, errors.uncorrected);
	else
		doctor_ok(doctor, "aer", "no errors on the path");
}

static void check_link(struct doctor *doctor, const char *bdf)
{
	struct pcie_link_path path;

	pcie_link_read(&path, bdf);
	if (device_is_emulated(bdf)) {
		doctor_say(doctor, DOCTOR_WARNING, "link", "take figures from real hardware",
			   "the function is emulated, so results measure software");
	} else if (!path.limit.gen) {
		doctor_say(doctor, DOCTOR_UNKNOWN, "link", ON_THE_HOST,
			   "the function shows no PCIe link, so results get no ceiling");
	} else if (path.passed_through) {
		doctor_say(doctor, DOCTOR_UNKNOWN, "link", ON_THE_HOST,
			   "%s at the function, but a virtual machine cannot see the links above it",
			   pcie_link_name(&path.limit).text);
		doctor_say(doctor, DOCTOR_UNKNOWN, "payload", ON_THE_HOST,
			   "a virtual machine does not see the real MPS and MRRS, so results get no ceiling");
	} else {
		check_training(doctor, &path);
		check_payload(doctor, &path.limit);
	}
	check_errors(doctor, &path);
}

static void check_iommu(struct doctor *doctor, const char *bdf)
{
	char type[32];

	sysfs_read(type, sizeof(type), SYSFS_PCI "%s/iommu_group/type", bdf);
	if (!sysfs_exists(SYSFS_PCI "%s/iommu_group", bdf))
		doctor_ok(doctor, "iommu", "none");
	else if (!strcmp(type, "identity"))
		doctor_ok(doctor, "iommu", "passes addresses through");
	else if (!strncmp(type, "DMA", strlen("DMA")))
		doctor_say(doctor, DOCTOR_WARNING, "iommu",
			   "to see what that costs, compare with a boot with iommu=pt",
			   "it translates (%s), which can slow DMA over a large window", type);
	else
		doctor_say(doctor, DOCTOR_UNKNOWN, "iommu", "see dmesg for the default domain type",
			   "its mode is %s", type[0] ? type : "not shown");
}

/* Looks for swiotlb=force or swiotlb=65536,force. The last such parameter counts. */
static bool bouncing_is_forced(void)
{
	char line[4096], *rest = line, *word;
	bool forced = false;

	sysfs_read(line, sizeof(line), DOCTOR_PROC "cmdline");
	while ((word = strsep(&rest, " ")) && strcmp(word, "--"))
		if (!strncmp(word, "swiotlb=", strlen("swiotlb=")) && strstr(word, "force"))
			forced = !strstr(word, "noforce");
	return forced;
}

static void check_bouncing(struct doctor *doctor, const char *bdf, bool does_dma)
{
	char type[32];

	sysfs_read(type, sizeof(type), SYSFS_PCI "%s/iommu_group/type", bdf);
	if (!bouncing_is_forced())
		doctor_ok(doctor, "swiotlb", "the command line does not force bounce buffers");
	else if (!does_dma || !strncmp(type, "DMA", strlen("DMA")))
		doctor_ok(doctor, "swiotlb", "forced, but %s",
			  does_dma ? "the IOMMU maps in its place" : "the device does no DMA");
	else
		doctor_say(doctor, DOCTOR_PROBLEM, "swiotlb", "boot without swiotlb=force",
			   "forced, so the CPU copies all DMA through bounce buffers");
}

static void check_node(struct doctor *doctor, const char *bdf)
{
	long long node = -1;
	char cpus[256];

	sysfs_read_number(&node, SYSFS_PCI "%s/numa_node", bdf);
	sysfs_read(cpus, sizeof(cpus), "devices/system/node/node%lld/cpulist", node);
	if (!sysfs_exists("devices/system/node/node1") && node <= 0)
		doctor_ok(doctor, "numa", "the machine has one node");
	else if (cpus[0])
		doctor_ok(doctor, "numa", "node %lld, with CPUs %s", node, cpus);
	else
		doctor_say(doctor, DOCTOR_WARNING, "numa", "try each node with 'bench --numa N'",
			   "%s, so a run may land on a far one",
			   node < 0 ? "the firmware gives it no node" : "its node has no CPU");
}

/* RoCE's table of GIDs also has the addresses of VLANs and bonds. */
static bool find_in_gids(const char *rdma, char *address, char *netdev, size_t size)
{
	struct sockaddr_in6 ip = { .sin6_family = AF_INET6 };
	char gid[64];

	for (int i = 0; sysfs_read(gid, sizeof(gid), PORT "gids/%d", rdma, i); i++)
		if (inet_pton(AF_INET6, gid, &ip.sin6_addr) > 0 &&
		    address_routable((struct sockaddr *)&ip, address)) {
			sysfs_read(netdev, size, PORT "gid_attrs/ndevs/%d", rdma, i);
			return true;
		}
	return false;
}

static bool find_on_netdevs(const char *bdf, char *address, char *netdev, size_t size)
{
	struct ifaddrs *all;
	bool found = false;
	struct bdf owner;

	if (getifaddrs(&all))
		return false;
	for (struct ifaddrs *at = all; at && !found; at = at->ifa_next) {
		found = address_routable(at->ifa_addr, address) &&
			device_of_netdev(at->ifa_name, &owner) && !strcmp(owner.text, bdf);
		snprintf(netdev, size, "%s", at->ifa_name);
	}
	freeifaddrs(all);
	return found;
}

static void check_addressing(struct doctor *doctor, const char *bdf, const char *rdma, bool has_dma)
{
	char address[INET6_ADDRSTRLEN], netdev[IF_NAMESIZE + 1], layer[32], kind[32];
	long long mtu = 0;
	bool roce;

	sysfs_read(layer, sizeof(layer), PORT "link_layer", rdma);
	sysfs_read(kind, sizeof(kind), "class/infiniband/%s/node_type", rdma);
	roce = !strcmp(layer, "Ethernet") && !strstr(kind, "RNIC");
	if (!(roce ? find_in_gids(rdma, address, netdev, sizeof(netdev)) :
		     find_on_netdevs(bdf, address, netdev, sizeof(netdev)))) {
		doctor_say(doctor, DOCTOR_PROBLEM, "address",
			   OR_DMA(has_dma,
				  "give its netdev one in the DPU's subnet, with 'ip address add'"),
			   "%s has no IP address beyond a link-local one", rdma);
		return;
	}
	doctor_ok(doctor, "address", "%s on %s", address, netdev);
	sysfs_read_number(&mtu, "class/net/%s/mtu", netdev);
	if (roce && mtu && mtu < FULL_MTU)
		doctor_say(doctor, DOCTOR_WARNING, "mtu",
			   "set 4200 or more on both sides, and on the DPU's representors",
			   "%lld on %s keeps RoCE's packets below 4096 bytes", mtu, netdev);
	else if (mtu)
		doctor_ok(doctor, "mtu", "%lld on %s", mtu, netdev);
	if (!doctor->address[0]) {
		memcpy(doctor->address, address, sizeof(address));
		doctor->mtu = mtu;
	}
}

static void check_port(struct doctor *doctor, const char *rdma)
{
	char state[32], rate[64];

	sysfs_read(state, sizeof(state), PORT "state", rdma);
	sysfs_read(rate, sizeof(rate), PORT "rate", rdma);
	if (!strcmp(state, "4: ACTIVE"))
		doctor_ok(doctor, "port", "%s is active, at %s", rdma, rate);
	else
		doctor_say(doctor, DOCTOR_PROBLEM, "port",
			   "bring its netdev up, and on a BlueField the representors on the Arm side",
			   "%s is not active: its state is %s", rdma, state[0] ? state : "unknown");
}

void doctor_check_device(struct doctor *doctor, const char *bdf)
{
	char rdma[NAME_MAX + 1], netdev[NAME_MAX + 1];
	bool has_rdma = device_find_rdma(bdf, rdma, sizeof(rdma));
	bool software = has_rdma && device_rdma_is_software(rdma) && !doctor->needs_dma;
	bool has_dma = doctor_dma_try_function(doctor, bdf);

	doctor_subject(doctor, bdf, "");
	if (software)
		doctor_say(doctor, DOCTOR_WARNING, "link", "take figures from real hardware",
			   "%s is emulated, so results measure software", rdma);
	else
		check_link(doctor, bdf);
	check_iommu(doctor, bdf);
	check_bouncing(doctor, bdf, !software);
	check_node(doctor, bdf);
	if (doctor->skips_network)
		return;
	if (has_rdma) {
		doctor_check_rdma_stack(doctor);
		check_port(doctor, rdma);
		check_addressing(doctor, bdf, rdma, has_dma);
	} else if (device_find_netdev(bdf, netdev, sizeof(netdev))) {
		doctor_say(doctor, DOCTOR_PROBLEM, "port",
			   OR_DMA(has_dma, LOAD_DRIVER),
			   "%s has no RDMA device", netdev);
	}
}
