// SPDX-License-Identifier: GPL-2.0
/* "dpuscope model" prints what a PCIe link can carry. */
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/target.h"
#include "common/params.h"
#include "host/pcie_link.h"

#define DEFAULT_MPS_BYTES	256
#define DEFAULT_MRRS_BYTES	512
#define DEFAULT_SIZE_BYTES	(1 << 20)

enum {
	ARG_GEN = ARG_OWN,
	ARG_LANES,
	ARG_MPS,
	ARG_MRRS,
};

struct model {
	struct ceiling_link link;
	const char *device;
	uint64_t size_bytes;
	enum emit_format format;
};

static int take_lanes(const struct args *args, uint32_t *lanes)
{
	int err = units_parse_u32(args->name, args->value + (*args->value == 'x'), 1, 32, lanes);

	if (!err && *lanes != 12 && (*lanes & (*lanes - 1)))
		return error_usage("--lanes: a link has 1, 2, 4, 8, 12, 16 or 32, not %u", *lanes);
	return err;
}

static int take_payload(const struct args *args, uint32_t *payload_bytes)
{
	uint64_t bytes = 0;
	int err = units_parse_size(args->name, args->value, &bytes);

	if (!err && (bytes < 128 || bytes > 4096 || (bytes & (bytes - 1))))
		return error_usage("%s: '%s' is not a power of two from 128 to 4096", args->name,
				   args->value);
	*payload_bytes = bytes;
	return err;
}

static int take(struct model *model, int key, const struct args *args)
{
	switch (key) {
	case ARG_GEN:
		return units_parse_u32(args->name, args->value, 1, 99, &model->link.gen);
	case ARG_LANES:
		return take_lanes(args, &model->link.lanes);
	case ARG_MPS:
		return take_payload(args, &model->link.mps_bytes);
	case ARG_MRRS:
		return take_payload(args, &model->link.mrrs_bytes);
	case 's':
		return target_parse_size(args->name, args->value, &model->size_bytes);
	case 'p':
		model->device = args->value;
		return 0;
	case ARG_JSON:
		model->format = EMIT_JSON;
		return 0;
	default:
		return args_unexpected(args);
	}
}

/* Takes from the device what the command line leaves out. Nothing is guessed. */
static int fill_from_device(struct ceiling_link *link, const char *device)
{
	struct pcie_link_path path;
	struct bdf bdf;
	int err;

	err = device_resolve(device, &bdf);
	if (err)
		return err;
	if (device_is_emulated(bdf.text))
		return error_set(ENODATA, "%s is emulated, so its link limits nothing", bdf.text);
	pcie_link_read(&path, bdf.text);
	if (path.passed_through && (!link->mps_bytes || !link->mrrs_bytes))
		return error_set(ENODATA,
				 "in a virtual machine, the MPS and MRRS of %s are not the real ones; read them on its host, and give --mps and --mrrs",
				 bdf.text);
	link->gen = link->gen ?: path.limit.gen;
	link->lanes = link->lanes ?: path.limit.lanes;
	link->mps_bytes = link->mps_bytes ?: path.limit.mps_bytes;
	link->mrrs_bytes = link->mrrs_bytes ?: path.limit.mrrs_bytes;
	if (!link->gen || !link->lanes)
		return error_set(ENODATA, "%s shows no PCIe link; give --gen and --lanes",
				 bdf.text);
	if (!link->mps_bytes || !link->mrrs_bytes)
		return error_set(EACCES,
				 "only root can read the MPS and MRRS of %s; use sudo, or give --mps and --mrrs",
				 bdf.text);
	return 0;
}

static int fill_defaults(struct ceiling_link *link)
{
	if (!link->gen || !link->lanes)
		return error_usage("give --gen and --lanes, or a device with -p");
	link->mps_bytes = link->mps_bytes ?: DEFAULT_MPS_BYTES;
	/* An MRRS below the MPS would keep every completion shorter than the MPS. */
	link->mrrs_bytes = link->mrrs_bytes ?: fmax(DEFAULT_MRRS_BYTES, link->mps_bytes);
	return 0;
}

static void emit_bits(struct emit *e, const char *key, const char *label, double bits_per_s)
{
	emit_u64(e, key, NULL, llround(bits_per_s));
	emit_shown(e, label, "%.2f Gb/s (%s)", bits_per_s / 1e9, units_rate(bits_per_s / 8).text);
}

static int print_model(const struct model *model)
{
	const struct ceiling_link *link = &model->link;
	struct emit e;

	if (link->gen > CEILING_MAX_GEN)
		return error_set(EOPNOTSUPP,
				 "there is no model for Gen%u, whose flits cost something else; Gen1 to Gen%d have one",
				 link->gen, CEILING_MAX_GEN);
	emit_begin(&e, stdout, model->format);
	emit_shown(&e, "link", "%s", pcie_link_describe(link).text);
	emit_u64(&e, "gen", NULL, link->gen);
	emit_u64(&e, "lanes", NULL, link->lanes);
	emit_u64(&e, "mps_bytes", NULL, link->mps_bytes);
	emit_u64(&e, "mrrs_bytes", NULL, link->mrrs_bytes);
	emit_size(&e, "size_bytes", "size", model->size_bytes);
	emit_bits(&e, "raw_bits_per_s", "raw", ceiling_raw_bits_per_s(link));
	emit_bits(&e, "tlp_bits_per_s", "TLP layer", ceiling_tlp_bits_per_s(link));
	emit_bits(&e, "to_host_bits_per_s", dpuscope_direction_names[DPUSCOPE_TO_HOST],
		  ceiling_estimate_bits_per_s(link, model->size_bytes, DPUSCOPE_TO_HOST));
	emit_bits(&e, "to_dpu_bits_per_s", dpuscope_direction_names[DPUSCOPE_TO_DPU],
		  ceiling_estimate_bits_per_s(link, model->size_bytes, DPUSCOPE_TO_DPU));
	emit_gap(&e);
	emit_line(&e, "Those are estimates, which a device can exceed. It cannot exceed these:");
	emit_bits(&e, "to_host_bound_bits_per_s", "to-host bound",
		  ceiling_bound_bits_per_s(link, model->size_bytes, DPUSCOPE_TO_HOST));
	emit_bits(&e, "to_dpu_bound_bits_per_s", "to-dpu bound",
		  ceiling_bound_bits_per_s(link, model->size_bytes, DPUSCOPE_TO_DPU));
	return emit_end(&e);
}

static int model_run(struct args *args)
{
	struct model model = { .size_bytes = DEFAULT_SIZE_BYTES };
	int key, err = 0;

	while (!err && (key = args_next(args)) > 0)
		err = take(&model, key, args);
	if (err || key)
		return err ?: key;
	if (model.device)
		err = fill_from_device(&model.link, model.device);
	else if (model.link.gen <= CEILING_MAX_GEN)
		err = fill_defaults(&model.link);
	return err ?: print_model(&model);
}

static const struct command_option options[] = {
	{ "gen", ARG_GEN, "N", "the PCIe generation, from 1 to 5" },
	{ "lanes", ARG_LANES, "N", "the link's width" },
	{ "mps", ARG_MPS, "BYTES", "the maximum payload size (256)" },
	{ "mrrs", ARG_MRRS, "BYTES", "the maximum read request size (512, or a larger MPS)" },
	{ "size", 's', "SIZE", "of a transfer (1M)" },
	{ "device", 'p', "DEV", "take what is not given from this device's path" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_model = {
	.name = "model",
	.summary = "estimate the payload that a PCIe link can carry",
	.usage = "--gen N --lanes N | -p DEV [OPTION]...",
	.options = options,
	.details = "  dpuscope model --gen 4 --lanes 16 --mps 256 --size 64K\n",
	.run = model_run,
};
