// SPDX-License-Identifier: GPL-2.0
/* Checks one PCI function: its link, IOMMU and NUMA node. port.c checks its network. */
#include <inttypes.h>
#include <string.h>

#include "base/sysfs.h"
#include "cli/doctor/doctor.h"
#include "host/pcie_link.h"

#define ON_THE_HOST	"in a guest, run this on its host"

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

int doctor_check_device(struct doctor *doctor, const char *name, struct bdf *function)
{
	const char *bdf = function->text;
	struct doctor_text remark = {};
	struct topology_path path;
	bool software, has_dma;
	int err;

	err = topology_find(name, bdf, &path);
	if (err)
		return err;
	if (path.device.function.text[0] && strcmp(path.device.function.text, bdf)) {
		remark = doctor_text(", whose %s carries the traffic of %s", path.device.name,
				     name);
		*function = path.device.function;
	}
	software = path.device.software && !doctor->needs_dma;
	has_dma = doctor_dma_try_function(doctor, bdf);
	doctor_subject(doctor, bdf, remark.text);
	if (software)
		doctor_say(doctor, DOCTOR_WARNING, "link", "take figures from real hardware",
			   "%s is emulated, so results measure software", path.device.name);
	else
		check_link(doctor, bdf);
	check_iommu(doctor, bdf);
	check_bouncing(doctor, bdf, !software);
	check_node(doctor, bdf);
	if (!doctor->skips_network)
		doctor_check_network(doctor, name, bdf, &path, has_dma);
	return 0;
}
