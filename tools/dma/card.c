// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/byteorder.h"
#include "base/error.h"
#include "base/sysfs.h"
#include "dma/failure.h"
#include "dma/firmware.h"
#include "dma/library.h"
#include "dma/port.h"

#define VENDOR_MELLANOX	0x15b3

static bool is_simulated(const struct ibv_device *device)
{
	char path[PATH_MAX], board[16] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s/board_id", device->ibdev_path);
	file = fopen(path, "re");
	if (!file)
		return false;
	if (fgets(board, sizeof(board), file))
		board[strcspn(board, "\n")] = '\0';
	fclose(file);
	return !strcmp(board, "simulated");
}

/* A subfunction's node, such as mlx5_core.sf.2, is one level below its PCI function. */
static void locate(struct dma_card *card, const struct ibv_device *device)
{
	struct dma_caps *caps = &card->caps;
	char link[PATH_MAX], path[PATH_MAX];

	snprintf(caps->device, sizeof(caps->device), "%s", device->name);
	snprintf(link, sizeof(link), "%s/device", device->ibdev_path);
	if (!realpath(link, path))
		return;
	snprintf(card->node, sizeof(card->node), "%s", basename(path));
	if (device_parse_bdf(card->node, &caps->bdf))
		return;
	*strrchr(path, '/') = '\0';
	caps->subfunction = device_parse_bdf(basename(path), &caps->bdf);
}

static int read_caps(struct dma_card *card)
{
	struct dma_caps *caps = &card->caps;
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	union ibv_gid gid;
	int err = dma_library.query_device(card->verbs, &device);

	if (err)
		return error_errno(err, "cannot query %s", caps->device);
	snprintf(caps->firmware, sizeof(caps->firmware), "%.63s", device.fw_ver);
	caps->part_id = device.vendor_part_id;
	caps->generation = dma_part_generation(caps->part_id);
	caps->sys_image_guid = be64toh((__force uint64_t)device.sys_image_guid);
	caps->max_depth = device.max_qp_wr;
	caps->simulated = is_simulated(card->verbs->device);
	caps->library_can_copy = dma_library.can_copy(card->verbs);

	err = dma_port_query(card, &port);
	if (err)
		return err;
	caps->ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET;
	caps->has_address = dma_port_next_gid(card, &port, 0, &gid) >= 0;
	return dma_firmware_query(card);
}

static int explain_open(const struct dma_card *card, int errnum)
{
	if (errnum == EACCES || errnum == ENOENT)
		return error_errno(errnum, "cannot open the node of %s in /dev/infiniband",
				   card->caps.device);
	dma_fail_errno(card, "CREATE_UCTX", errnum);
	return error_prefix(-(errnum ?: EIO),
			    "cannot open %s with DEVX, which old firmware lacks and a virtual function may be denied",
			    card->caps.device);
}

static int open_device(struct dma_card *card, struct ibv_device *device)
{
	int errnum;

	card->verbs = dma_library.open_devx(device);
	if (!card->verbs)
		return explain_open(card, errno);
	card->pd = dma_library.alloc_pd(card->verbs);
	errnum = card->pd ? dma_library.pd_number(card->pd, &card->pd_number) : errno ?: EIO;
	return errnum ? dma_fail_errno(card, "ALLOC_PD", errnum) : read_caps(card);
}

void dma_card_close(struct dma_card *card)
{
	if (card->pd)
		dma_library.dealloc_pd(card->pd);
	if (card->verbs)
		dma_library.close_device(card->verbs);
	*card = (struct dma_card){};
}

/* A higher rank is a better choice. Each condition counts for more than all that follow it. */
static int rank(const struct dma_caps *caps, enum dma_side side, const struct dma_descriptor *host)
{
	bool same_card = host && caps->sys_image_guid == host->sys_image_guid;
	bool exporter = same_card && caps->vhca_id == host->buffer.vhca_id;

	return (exporter ? 0 : 8) + (dma_caps_check(caps, side) ? 0 : 4) + (same_card ? 2 : 0) +
	       (caps->subfunction ? 0 : 1);
}

/* What the user named: one verbs device, or those of one PCI function, or neither for any. */
struct wanted {
	const char *device;
	struct bdf bdf;
};

static int parse_name(struct wanted *wanted, struct ibv_device **list, const char *name)
{
	*wanted = (struct wanted){};
	if (!name || device_parse_bdf(name, &wanted->bdf))
		return 0;
	for (; *list; list++)
		if (!strcmp((*list)->name, name) && dma_library.is_supported(*list))
			wanted->device = name;
	return wanted->device ? 0 : device_resolve(name, &wanted->bdf);
}

static bool is_wanted(const struct wanted *wanted, const struct dma_caps *caps)
{
	if (wanted->device)
		return !strcmp(wanted->device, caps->device);
	return !wanted->bdf.text[0] || !strcmp(wanted->bdf.text, caps->bdf.text);
}

static int explain_none(const struct wanted *wanted)
{
	const char *bdf = wanted->bdf.text;
	long long vendor = VENDOR_MELLANOX;

	if (*bdf)
		sysfs_read_number(&vendor, SYSFS_PCI "%s/vendor", bdf);
	if (vendor != VENDOR_MELLANOX)
		return error_set(ENODEV,
				 "%s is not a BlueField (its vendor is %#llx), and the engine dma needs one",
				 bdf, vendor);
	return error_set(ENODEV,
			 "%s has no mlx5 verbs device; the engine dma needs a BlueField, with mlx5_ib and ib_uverbs loaded",
			 *bdf ? bdf : "this machine");
}

/* A device that does not open matters only if no other one can be used. */
static int open_best(struct dma_card *best, struct ibv_device **list, const struct wanted *wanted,
		     enum dma_side side, const struct dma_descriptor *host)
{
	struct error_saved first_failure;
	int best_rank = -1, first_err = 0;

	for (; *list; list++) {
		struct dma_card card = {};
		int err;

		locate(&card, *list);
		if (!is_wanted(wanted, &card.caps) || !dma_library.is_supported(*list))
			continue;
		err = open_device(&card, *list);
		if (err && !first_err) {
			first_err = err;
			error_save(&first_failure);
		}
		if (err || rank(&card.caps, side, host) <= best_rank) {
			dma_card_close(&card);
			continue;
		}
		dma_card_close(best);
		*best = card;
		best_rank = rank(&card.caps, side, host);
	}
	if (!first_err)
		return best->verbs ? 0 : explain_none(wanted);
	if (best->verbs && !dma_caps_check(&best->caps, side))
		return 0;
	dma_card_close(best);
	error_restore(&first_failure);
	return first_err;
}

int dma_card_open(struct dma_card *card, enum dma_side side, const char *name,
		  const struct dma_descriptor *host)
{
	struct ibv_device **list, *none = NULL;
	struct error_saved before;
	struct wanted wanted;
	int err;

	*card = (struct dma_card){};
	error_save(&before);
	err = dma_library_load();
	if (err)
		return err;
	/* There is no list on a kernel without ib_uverbs. */
	list = dma_library.get_device_list(NULL);
	err = parse_name(&wanted, list ?: &none, name) ?:
	      open_best(card, list ?: &none, &wanted, side, host);
	if (list)
		dma_library.free_device_list(list);
	if (!err)
		error_restore(&before);
	return err;
}

/* With SYSFS_PATH, libibverbs finds its devices somewhere other than where we look. */
static bool may_be_bluefield(const char *bdf)
{
	long long vendor = 0, part_id = 0;

	sysfs_read_number(&vendor, SYSFS_PCI "%s/vendor", bdf);
	sysfs_read_number(&part_id, SYSFS_PCI "%s/device", bdf);
	return getenv("SYSFS_PATH") ||
	       (vendor == VENDOR_MELLANOX && dma_part_generation(part_id) >= 2);
}

/* libibverbs prints warnings of its own as it starts. */
static bool open_silently(struct dma_card *card, const char *bdf)
{
	int saved = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	bool opened = false;

	if (saved >= 0 && null >= 0) {
		dup2(null, STDERR_FILENO);
		opened = !dma_card_open(card, DMA_HOST, bdf, NULL);
		dup2(saved, STDERR_FILENO);
	}
	if (saved >= 0)
		close(saved);
	if (null >= 0)
		close(null);
	return opened;
}

bool dma_card_fits(const char *bdf)
{
	struct dma_card card = {};
	struct error_saved before;
	bool fits;

	error_save(&before);
	fits = may_be_bluefield(bdf) && open_silently(&card, bdf) && card.caps.generation >= 2 &&
	       card.caps.can_export;
	dma_card_close(&card);
	error_restore(&before);
	return fits;
}
