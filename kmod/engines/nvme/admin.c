// SPDX-License-Identifier: GPL-2.0
/* The NVMe admin commands that the engine needs. None of them changes stored data. */
#include <linux/ctype.h>
#include <linux/device.h>
#include <linux/ktime.h>
#include <linux/string.h>

#include "controller.h"

#define MIN_SHUTDOWN_MS		5000U
#define MAX_SHUTDOWN_MS		60000U
#define MIN_BLOCK_SHIFT		9
/* An error lists this many namespaces at most. */
#define MAX_LISTED		6
/* Without a list of namespaces, this many ids are tried at most. */
#define MAX_SCANNED		1024

static int admin_wait(struct dnvme_controller *ctrl, const char *what, struct dnvme_outcome *out,
		      struct dpuscope_error *err)
{
	u64 since_ns = ktime_get_ns();
	int ret;

	do {
		ret = dnvme_controller_poll(ctrl, &ctrl->admin, since_ns, ctrl->admin_timeout_ms,
					    out);
		if (!ret && dnvme_controller_interrupted(ctrl, since_ns))
			return dnvme_error(ctrl, err, -EINTR, "interrupted");
	} while (!ret);

	if (ret == -EPROTO)
		return dnvme_error(ctrl, err, ret,
				   "the controller answered %s with command id %u, which was not in flight",
				   what, out->tag);
	if (ret == -ETIMEDOUT)
		return dnvme_error(ctrl, err, ret, "the controller did not answer %s within %u ms",
				   what, ctrl->admin_timeout_ms);
	if (ret < 0)
		return dnvme_error(ctrl, err, ret, "%s failed: the controller %s", what,
				   dnvme_controller_fault(ctrl) ?: "had a fault");
	return 0;
}

static int admin_run(struct dnvme_controller *ctrl, const struct dnvme_command *cmd,
		     const char *what, u32 *result, struct dpuscope_error *err)
{
	struct dnvme_outcome out;
	int ret;

	if (!ctrl->running)
		return dnvme_error(ctrl, err, -EIO, "%s needs a running controller", what);
	/* The admin queue has a depth of 1, so the tag is always 0, like the id in @cmd. */
	*dnvme_queue_push(&ctrl->admin, 0) = *cmd;
	dnvme_queue_commit(&ctrl->admin);
	ret = admin_wait(ctrl, what, &out, err);
	if (ret) {
		ctrl->running = false;
		return ret;
	}
	/* The admin queue always interrupts, and keeps doing so until its head is moved. */
	dnvme_queue_acknowledge(&ctrl->admin);
	if (out.status)
		return dnvme_error(ctrl, err, -EIO, "the controller refused %s: %s (status %#x)",
				   what, dnvme_status_name(out.status), out.status);
	if (result)
		*result = out.result;
	return 0;
}

static int identify(struct dnvme_controller *ctrl, enum dnvme_cns cns, u32 nsid,
		    struct dpuscope_error *err)
{
	struct dnvme_command cmd = {
		.opcode = DNVME_IDENTIFY,
		.nsid = cpu_to_le32(nsid),
		.prp1 = cpu_to_le64(ctrl->page_addr),
		.dw10 = cpu_to_le32(cns),
	};

	memset(ctrl->page, 0, DNVME_PAGE_BYTES);
	return admin_run(ctrl, &cmd, "Identify", NULL, err);
}

/* @field is padded with spaces, and @text has room for a NUL after as many characters. */
static void copy_text(char *text, const char *field, size_t len)
{
	size_t i;

	for (i = 0; i < len; i++) {
		char c = READ_ONCE(field[i]);

		text[i] = isascii(c) && isprint(c) ? c : ' ';
	}
	while (i && text[i - 1] == ' ')
		i--;
	text[i] = '\0';
}

static int ask_for_queues(struct dnvme_controller *ctrl, struct dpuscope_error *err)
{
	u32 last = ctrl->max_queues - 1, granted = 0;
	struct dnvme_command cmd = {
		.opcode = DNVME_SET_FEATURES,
		.dw10 = cpu_to_le32(DNVME_FEATURE_QUEUES),
		.dw11 = cpu_to_le32(last << 16 | last),
	};
	int ret = admin_run(ctrl, &cmd, "Set Features (Number of Queues)", &granted, err);

	if (!ret)
		ctrl->max_queues = min3(last, granted & 0xffff, granted >> 16) + 1;
	return ret;
}

int dnvme_admin_configure(struct dnvme_controller *ctrl, struct dpuscope_error *err)
{
	const struct dnvme_identify_controller *id = ctrl->page;
	int ret = identify(ctrl, DNVME_CNS_CONTROLLER, 0, err);
	u32 mdts;

	if (ret)
		return ret;
	mdts = READ_ONCE(id->mdts);
	if (!mdts || mdts > ilog2(DNVME_MAX_OP_PAGES))
		mdts = ilog2(DNVME_MAX_OP_PAGES);
	ctrl->max_op_bytes = DNVME_PAGE_BYTES << mdts;
	ctrl->shutdown_ms = clamp_t(u32, le32_to_cpu(id->rtd3e_us) / USEC_PER_MSEC,
				    MIN_SHUTDOWN_MS, MAX_SHUTDOWN_MS);
	ctrl->nr_namespaces = le32_to_cpu(id->nr_namespaces);
	copy_text(ctrl->model, id->model, sizeof(id->model));
	copy_text(ctrl->serial, id->serial, sizeof(id->serial));
	ctrl->quirks = dnvme_quirks_of(ctrl->vendor, ctrl->device, ctrl->model);
	return ask_for_queues(ctrl, err);
}

/* The ids of some active namespaces in rising order, and one more if there are more. */
struct id_list {
	u32 nr;
	u32 ids[MAX_LISTED + 1];
	bool partial;	/* the search gave up before the highest id */
	char text[MAX_LISTED * sizeof("4294967294, ") + sizeof("...")];
};

/* Returns whether the list has room for more. */
static bool add_id(struct id_list *list, u32 id)
{
	size_t len = list->nr ? strlen(list->text) : 0;

	if (list->nr == MAX_LISTED)
		strscpy(list->text + len, ", ...", sizeof(list->text) - len);
	else
		snprintf(list->text + len, sizeof(list->text) - len, "%s%u", len ? ", " : "", id);
	list->ids[list->nr++] = id;
	return list->nr < ARRAY_SIZE(list->ids);
}

/* Asks about each id in turn. An inactive namespace has no blocks, or the question is refused. */
static int scan_ids(struct dnvme_controller *ctrl, u32 after, struct id_list *list,
		    struct dpuscope_error *err)
{
	const struct dnvme_identify_namespace *ns = ctrl->page;
	u32 id = after, last = min(ctrl->nr_namespaces, U32_MAX - 1);
	int ret;

	while (id < last && id - after < MAX_SCANNED) {
		ret = identify(ctrl, DNVME_CNS_NAMESPACE, ++id, err);
		if (!ctrl->running)
			return ret;
		if (!ret && ns->blocks && !add_id(list, id))
			break;
	}
	list->partial = id < last;
	return 0;
}

/* Lists the namespaces whose ids are above @after. */
static int list_active(struct dnvme_controller *ctrl, u32 after, struct id_list *list,
		       struct dpuscope_error *err)
{
	const __le32 *page = ctrl->page;
	int ret;
	u32 id;

	*list = (struct id_list){ .text = "none" };
	if (readl(ctrl->regs + DNVME_REG_VS) < DNVME_VS_1_1 || (ctrl->quirks & DNVME_QUIRK_NO_LIST))
		return scan_ids(ctrl, after, list, err);
	ret = identify(ctrl, DNVME_CNS_ACTIVE_LIST, after, err);
	/* Some controllers refuse the list, although their version promises it. */
	if (ret)
		return ctrl->running ? scan_ids(ctrl, after, list, err) : ret;
	do
		id = le32_to_cpu(READ_ONCE(page[list->nr]));
	while (id && id != U32_MAX && add_id(list, id));
	return 0;
}

static int check_active(struct dnvme_controller *ctrl, u32 id, struct dnvme_namespace *ns,
			struct dpuscope_error *err)
{
	struct id_list list;
	int ret = list_active(ctrl, id - 1, &list, err);

	ns->id = id;
	if (ret || list.ids[0] == id)
		return ret;
	return list_active(ctrl, 0, &list, err) ?:
	       dnvme_error(ctrl, err, -ENXIO,
			   "there is no active namespace %u; the controller has %s", id, list.text);
}

static int choose_namespace(struct dnvme_controller *ctrl, bool writes, struct dnvme_namespace *ns,
			    struct dpuscope_error *err)
{
	struct id_list list;
	int ret = list_active(ctrl, 0, &list, err);

	if (ret)
		return ret;
	if (list.partial && (!list.nr || (writes && list.nr == 1)))
		return dnvme_error(ctrl, err, -EINVAL,
				   "the controller does not list its namespaces, and may have some above %u; name one with --namespace N",
				   MAX_SCANNED);
	if (!list.nr)
		return dnvme_error(ctrl, err, -ENXIO,
				   "the controller has no active namespace; attach one on the DPU");
	if (writes && list.nr > 1)
		return dnvme_error(ctrl, err, -EINVAL,
				   "the controller has several namespaces (%s); name the one to overwrite with --namespace N",
				   list.text);
	ns->id = list.ids[0];
	return 0;
}

/* Each descriptor is a type, a length, two reserved bytes and its value. */
static int check_command_set(struct dnvme_controller *ctrl, u32 nsid, struct dpuscope_error *err)
{
	const u8 *list = ctrl->page;
	size_t at;
	int ret;

	if (!(ctrl->cap & DNVME_CAP_CSS_SEVERAL))
		return 0;
	ret = identify(ctrl, DNVME_CNS_DESCRIPTORS, nsid, err);
	if (ret)
		return ret;
	for (at = 0; at + 4 < DNVME_PAGE_BYTES && list[at]; at += 4 + list[at + 1])
		if (list[at] == DNVME_DESCRIPTOR_CSI && list[at + 4])
			return dnvme_error(ctrl, err, -EOPNOTSUPP,
					   "namespace %u is zoned or key-value (command set %u); the nvme engine needs plain blocks",
					   nsid, list[at + 4]);
	return 0;
}

static int read_format(struct dnvme_controller *ctrl, struct dnvme_namespace *ns,
		       struct dpuscope_error *err)
{
	const struct dnvme_identify_namespace *id = ctrl->page;
	u8 flbas = READ_ONCE(id->flbas);
	u32 index = FIELD_GET(DNVME_FLBAS_LOW, flbas);
	struct dnvme_lba_format format;

	if (id->last_format > DNVME_FLBAS_LOW)
		index |= FIELD_GET(DNVME_FLBAS_HIGH, flbas) << 4;
	format = id->formats[index];
	ns->blocks = le64_to_cpu(id->blocks);
	ns->block_shift = format.block_shift;

	if (!ns->blocks)
		return dnvme_error(ctrl, err, -ENXIO, "namespace %u has no blocks", ns->id);
	/* The controller would also transfer the metadata: after the data, or to address 0. */
	if (format.metadata_bytes || (id->dps & DNVME_DPS_TYPE))
		return dnvme_error(ctrl, err, -EOPNOTSUPP,
				   "namespace %u has %u bytes of metadata a block; the nvme engine needs a format with none",
				   ns->id, le16_to_cpu(format.metadata_bytes));
	if (ns->block_shift < MIN_BLOCK_SHIFT || ns->block_shift > ilog2(ctrl->max_op_bytes) - 1)
		return dnvme_error(ctrl, err, -EOPNOTSUPP,
				   "namespace %u has blocks of 2^%u bytes; the nvme engine needs 512 to %u",
				   ns->id, ns->block_shift, ctrl->max_op_bytes / 2);
	return 0;
}

int dnvme_admin_find_namespace(struct dnvme_controller *ctrl, u32 id, bool writes,
			       struct dnvme_namespace *ns, struct dpuscope_error *err)
{
	return (id ? check_active(ctrl, id, ns, err) : choose_namespace(ctrl, writes, ns, err)) ?:
	       check_command_set(ctrl, ns->id, err) ?:
	       identify(ctrl, DNVME_CNS_NAMESPACE, ns->id, err) ?:
	       read_format(ctrl, ns, err);
}

int dnvme_admin_create_queue(struct dnvme_controller *ctrl, struct dnvme_queue *q, int vector,
			     struct dpuscope_error *err)
{
	u32 interrupts = vector == DNVME_POLLED ? 0 : vector << 16 | DNVME_QUEUE_INTERRUPTS;
	u32 priority = ctrl->quirks & DNVME_QUIRK_MEDIUM_PRIORITY ? DNVME_QUEUE_MEDIUM : 0;
	struct dnvme_command cq = {
		.opcode = DNVME_CREATE_CQ,
		.prp1 = cpu_to_le64(q->cq_addr),
		.dw10 = cpu_to_le32((q->entries - 1) << 16 | q->id),
		.dw11 = cpu_to_le32(interrupts | DNVME_QUEUE_CONTIGUOUS),
	};
	struct dnvme_command sq = {
		.opcode = DNVME_CREATE_SQ,
		.prp1 = cpu_to_le64(q->sq_addr),
		.dw10 = cq.dw10,
		.dw11 = cpu_to_le32(q->id << 16 | priority | DNVME_QUEUE_CONTIGUOUS),
	};

	return admin_run(ctrl, &cq, "Create I/O Completion Queue", NULL, err) ?:
	       admin_run(ctrl, &sq, "Create I/O Submission Queue", NULL, err);
}

int dnvme_admin_delete_queue(struct dnvme_controller *ctrl, struct dnvme_queue *q,
			     struct dpuscope_error *err)
{
	struct dnvme_command sq = { .opcode = DNVME_DELETE_SQ, .dw10 = cpu_to_le32(q->id) };
	struct dnvme_command cq = { .opcode = DNVME_DELETE_CQ, .dw10 = cpu_to_le32(q->id) };

	dnvme_queue_acknowledge(q);
	return admin_run(ctrl, &sq, "Delete I/O Submission Queue", NULL, err) ?:
	       admin_run(ctrl, &cq, "Delete I/O Completion Queue", NULL, err);
}
