// SPDX-License-Identifier: GPL-2.0
/* Reads the speed, payload sizes and error counts of PCIe links. */
#include <inttypes.h>
#include <math.h>
#include <pci/pci.h>
#include <stdlib.h>
#include <string.h>

#include "base/sysfs.h"
#include "host/pcie_link.h"

#define MAX_LANES		32
#define SMALLEST_PAYLOAD_BYTES	128
#define LARGEST_PAYLOAD_CODE	5

static double transfers_per_ns(uint32_t gen)
{
	return gen <= 2 ? 2.5 * gen : ldexp(1, gen);
}

double pcie_link_capacity(const struct ceiling_link *link)
{
	return transfers_per_ns(link->gen) * link->lanes * (link->gen <= 2 ? 0.8 : 1);
}

/* @which is "current" or "max". A port that is down or absent shows a width of 0, 63 or 255. */
static struct ceiling_link read_speed(const char *bdf, const char *which)
{
	struct ceiling_link link = {};
	long long lanes = 0;
	char text[32];

	sysfs_read(text, sizeof(text), SYSFS_PCI "%s/%s_link_speed", bdf, which);
	sysfs_read_number(&lanes, SYSFS_PCI "%s/%s_link_width", bdf, which);
	for (uint32_t gen = 1; gen < 16 && lanes > 0 && lanes <= MAX_LANES; gen++)
		if (strtod(text, NULL) == transfers_per_ns(gen))
			link = (struct ceiling_link){ .gen = gen, .lanes = lanes };
	return link;
}

static uint32_t payload_bytes(unsigned int code)
{
	return code <= LARGEST_PAYLOAD_CODE ? SMALLEST_PAYLOAD_BYTES << code : 0;
}

/* libpci returns all ones for what it may not read, and that is not a valid size. */
#define UNREADABLE	0xffff

static unsigned int read_control(struct pci_access *pci, const char *bdf)
{
	unsigned int domain, bus, device, function, control = UNREADABLE;
	struct pci_cap *express;
	struct pci_dev *dev;

	if (sscanf(bdf, "%x:%x:%x.%x", &domain, &bus, &device, &function) == 4) {
		dev = pci_get_dev(pci, domain, bus, device, function);
		express = pci_find_cap(dev, PCI_CAP_ID_EXP, PCI_CAP_NORMAL);
		if (express)
			control = pci_read_word(dev, express->addr + PCI_EXP_DEVCTL);
		pci_free_dev(dev);
	}
	return control;
}

static enum pcie_link_ordering read_ordering(struct pci_access *pci, const char *bdf)
{
	unsigned int control = read_control(pci, bdf);

	if (control == UNREADABLE)
		return PCIE_LINK_ORDERING_UNKNOWN;
	return control & PCI_EXP_DEVCTL_RELAXED ? PCIE_LINK_ORDERING_RELAXED :
						  PCIE_LINK_ORDERING_STRICT;
}

static struct ceiling_link read_payloads(struct pci_access *pci, const char *bdf)
{
	unsigned int control = read_control(pci, bdf);

	return (struct ceiling_link){
		.mps_bytes = payload_bytes((control & PCI_EXP_DEVCTL_PAYLOAD) >> 5),
		.mrrs_bytes = payload_bytes((control & PCI_EXP_DEVCTL_READRQ) >> 12),
	};
}

static uint32_t least_known(uint32_t a, uint32_t b)
{
	return !a || (b && b < a) ? b : a;
}

static void read_hop(struct pci_access *pci, struct pcie_link_hop *hop)
{
	struct ceiling_link own = read_payloads(pci, hop->lower.text), port;

	hop->now = read_speed(hop->lower.text, "current");
	hop->now.mps_bytes = own.mps_bytes;
	hop->now.mrrs_bytes = own.mrrs_bytes;
	hop->offered = read_speed(hop->lower.text, "max");
	hop->best = hop->offered;
	if (!hop->upper.text[0])
		return;
	port = read_speed(hop->upper.text, "max");
	hop->best.gen = least_known(hop->best.gen, port.gen);
	hop->best.lanes = least_known(hop->best.lanes, port.lanes);
	port = read_payloads(pci, hop->upper.text);
	hop->now.mps_bytes = least_known(own.mps_bytes, port.mps_bytes);
}

/* Removes the last component of @place and stores it in @bdf, if it is a PCI address. */
static bool climb(char *place, struct bdf *bdf)
{
	char *slash = strrchr(place, '/');

	if (!slash || !device_parse_bdf(slash + 1, bdf))
		return false;
	*slash = '\0';
	return true;
}

/* Each link joins a pair of functions. There is no link between a switch's own two ports. */
static void find_hops(struct pcie_link_path *path, const char *bdf)
{
	char place[PATH_MAX];

	if (!realpath(sysfs_path(SYSFS_PCI "%s/physfn", bdf).text, place) &&
	    !realpath(sysfs_path(SYSFS_PCI "%s", bdf).text, place))
		return;
	while (path->nr_hops < PCIE_LINK_MAX_HOPS && climb(place, &path->hops[path->nr_hops].lower))
		climb(place, &path->hops[path->nr_hops++].upper);
}

static void find_limit(struct pcie_link_path *path)
{
	uint32_t mps_bytes = 0;

	for (unsigned int i = 0; i < path->nr_hops; i++) {
		struct ceiling_link *now = &path->hops[i].now;

		now->mrrs_bytes = path->hops[0].now.mrrs_bytes;
		mps_bytes = least_known(mps_bytes, now->mps_bytes);
		/* Of equal links take the upper: a card's inner links only copy its outer one. */
		if (now->gen && (!path->limit.gen ||
				 pcie_link_capacity(now) <= pcie_link_capacity(&path->limit))) {
			path->limit = *now;
			path->narrowest = i;
		}
	}
	/* In a guest, the ports above a function that shows no link are made up. */
	if (!path->hops[0].now.gen)
		path->limit = (struct ceiling_link){};
	else
		path->limit.mps_bytes = mps_bytes;
}

/* Only x86 has this flag. */
static bool cpu_shows_hypervisor(void)
{
	FILE *file = fopen(sysfs_path("../proc/cpuinfo").text, "re");
	bool found = false;
	char *line = NULL;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0 && *line != '\n')
		found |= !strncmp(line, "flags", strlen("flags")) && strstr(line, " hypervisor");
	free(line);
	if (file)
		fclose(file);
	return found;
}

static bool is_passed_through(const struct pcie_link_path *path)
{
	if (!path->nr_hops || device_is_emulated(path->hops[0].lower.text))
		return false;
	return device_is_emulated(path->hops[0].upper.text) || cpu_shows_hypervisor();
}

static void stay_quiet(char *format __maybe_unused, ...)
{
}

void pcie_link_read(struct pcie_link_path *path, const char *bdf)
{
	struct sysfs_path bus = sysfs_path("bus/pci");
	struct pci_access *pci = pci_alloc();

	*path = (struct pcie_link_path){};
	pci->method = PCI_ACCESS_SYS_BUS_PCI;
	pci->warning = stay_quiet;
	pci_set_param(pci, "sysfs.path", bus.text);
	pci_init(pci);
	find_hops(path, bdf);
	for (unsigned int i = 0; i < path->nr_hops; i++)
		read_hop(pci, &path->hops[i]);
	if (path->nr_hops)
		path->ordering = read_ordering(pci, path->hops[0].lower.text);
	pci_cleanup(pci);
	path->passed_through = is_passed_through(path);
	if (path->passed_through) {
		path->limit.gen = path->hops[0].now.gen;
		path->limit.lanes = path->hops[0].now.lanes;
	} else {
		find_limit(path);
	}
}

static bool add_total(uint64_t *sum, const char *bdf, const char *kind)
{
	FILE *file = fopen(sysfs_path(SYSFS_PCI "%s/aer_dev_%s", bdf, kind).text, "re");
	char line[128];
	uint64_t count;

	if (!file)
		return false;
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "TOTAL_ERR_%*s %" SCNu64, &count) == 1)
			*sum += count;
	fclose(file);
	return true;
}

/* Returns whether the function has the counters. */
static bool add_errors(struct pcie_link_errors *errors, const char *bdf)
{
	add_total(&errors->uncorrected, bdf, "nonfatal");
	add_total(&errors->uncorrected, bdf, "fatal");
	return add_total(&errors->corrected, bdf, "correctable");
}

/*
 * The counters exist whoever owns AER. If the kernel does, its AER driver is bound to a service
 * of the root port.
 */
static bool kernel_owns_aer(const struct pcie_link_path *path)
{
	const struct pcie_link_hop *top = &path->hops[path->nr_hops - 1];
	const char *root = top->upper.text[0] ? top->upper.text : top->lower.text;

	return sysfs_exists(SYSFS_PCI "%s/%s:pcie002/driver", root, root);
}

void pcie_link_read_errors(struct pcie_link_errors *errors, const struct pcie_link_path *path)
{
	bool has_counters = false;

	*errors = (struct pcie_link_errors){};
	for (unsigned int i = 0; i < path->nr_hops; i++) {
		has_counters |= add_errors(errors, path->hops[i].lower.text);
		has_counters |= add_errors(errors, path->hops[i].upper.text);
	}
	if (path->passed_through)
		errors->blind = "in a virtual machine, errors are reported to its host";
	else if (!has_counters)
		errors->blind = "no port on the path counts errors";
	else if (!kernel_owns_aer(path))
		errors->blind = "the firmware owns AER or it is off, so errors may go uncounted";
}

const struct pcie_link_hop *pcie_link_trained_down(const struct pcie_link_path *path)
{
	double now = pcie_link_capacity(&path->limit), best = INFINITY;
	const struct pcie_link_hop *slowest = &path->hops[path->narrowest];

	if (path->passed_through)
		return NULL;
	for (unsigned int i = 0; i < path->nr_hops; i++)
		if (path->hops[i].best.gen)
			best = fmin(best, pcie_link_capacity(&path->hops[i].best));
	return now && now < best && now < pcie_link_capacity(&slowest->best) ? slowest : NULL;
}

struct pcie_link_text pcie_link_name(const struct ceiling_link *link)
{
	struct pcie_link_text name = { "unknown" };

	if (link->gen)
		snprintf(name.text, sizeof(name.text), "Gen%u x%u", link->gen, link->lanes);
	return name;
}

struct pcie_link_text pcie_link_describe(const struct ceiling_link *link)
{
	struct pcie_link_text name = pcie_link_name(link);
	size_t len = strlen(name.text);

	if (link->mps_bytes && link->mrrs_bytes)
		snprintf(name.text + len, sizeof(name.text) - len, ", MPS %u, MRRS %u",
			 link->mps_bytes, link->mrrs_bytes);
	return name;
}

static void emit_known(struct emit *e, const char *key, uint32_t value)
{
	emit_u64_if(e, key, NULL, value, value);
}

static void emit_shape(struct emit *e, const struct ceiling_link *link)
{
	emit_known(e, "gen", link->gen);
	emit_known(e, "lanes", link->lanes);
	emit_known(e, "mps_bytes", link->mps_bytes);
	emit_known(e, "mrrs_bytes", link->mrrs_bytes);
}

void pcie_link_emit(struct emit *e, const struct pcie_link_path *path)
{
	emit_shape(e, &path->limit);
	emit_array(e, "hops");
	for (const struct pcie_link_hop *hop = path->hops; hop - path->hops < path->nr_hops;
	     hop++) {
		emit_object(e, NULL);
		emit_string(e, "device", NULL, hop->lower.text);
		emit_string(e, "port", NULL, hop->upper.text);
		emit_shape(e, &hop->now);
		emit_known(e, "max_gen", hop->best.gen);
		emit_known(e, "max_lanes", hop->best.lanes);
		emit_close(e);
	}
	emit_close(e);
}

double pcie_link_port_bits_per_s(const char *rdma, unsigned int port)
{
	char text[64];

	sysfs_read(text, sizeof(text), "class/infiniband/%s/ports/%u/rate", rdma, port);
	return strtod(text, NULL) > 0 ? 1e9 * strtod(text, NULL) : NAN;
}
