// SPDX-License-Identifier: GPL-2.0
/* What a hooked program moved, on which devices, and what those could have carried. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/traffic.h"
#include "cli/profile/profile.h"
#include "host/pcie_link.h"

/* A completed receive is the only operation that is counted in the group "cq read". */
static const struct {
	const char *name;
	const char *group;
	bool incoming;
} operations[] = {
	{ "write", "write" }, { "send", "send" }, { "read", "read", true },
	{ "atomic", "atomic", true }, { "recv", "cq read", true },
};

static void add_cells(struct ledger_cell *sum, const struct ledger_cell *cells, size_t nr)
{
	while (nr--) {
		sum->count += cells[nr].count;
		sum->bytes += cells[nr].bytes;
	}
}

struct profile_traffic profile_traffic_of(const struct ledger_counts *counts)
{
	struct profile_traffic traffic = {};

	for (int i = HOOK_NONE + 1; i < HOOK_NR_APIS; i++) {
		const struct hooked_api *api = &hooked_apis[i];
		struct ledger_cell sum = {};

		add_cells(&sum, counts->cells[i], LEDGER_NR_BUCKETS);
		if (i == HOOK_REG_MR || i == HOOK_REG_DMABUF_MR)
			add_cells(&traffic.registered, &sum, 1);
		if (!api->flow)
			continue;
		add_cells(&traffic.all, &sum, 1);
		traffic.nr_unsized += api->sized ? 0 : sum.count;
		if (!strcmp(api->group, "cq read"))
			continue;
		add_cells(&traffic.posted, &sum, 1);
		add_cells(api->flow == HOOKED_TO_HOST ? &traffic.fetched : &traffic.pushed,
			  &sum, 1);
		traffic.nr_atomic += strcmp(api->group, "atomic") ? 0 : sum.count;
	}
	return traffic;
}

static bool is_software(const struct profile_device *device)
{
	return !device->port.simulated &&
	       (strchr(device->name, '/') || device_rdma_is_software(device->name));
}

bool profile_uses_software(const struct profile_tally *tally)
{
	for (size_t i = 0; i < tally->nr_devices; i++)
		if (is_software(&tally->devices[i]))
			return true;
	return false;
}

bool profile_is_emulated(const struct profile_tally *tally)
{
	for (size_t i = 0; i < tally->nr_devices; i++)
		if (tally->devices[i].port.simulated)
			return true;
	return profile_uses_software(tally);
}

static double pcie_bits_per_s(const struct profile_device *device, uint64_t size_bytes,
			      bool incoming)
{
	struct pcie_link_path path;
	struct bdf bdf;

	if (device->port.simulated || traffic_on_dpu() || !device_of_rdma(device->name, &bdf))
		return NAN;
	pcie_link_read(&path, bdf.text);
	/* Only root can read the payload sizes that the tighter bound needs. */
	return fmin(ceiling_raw_bits_per_s(&path.limit),
		    ceiling_bound_bits_per_s(&path.limit, size_bytes ?: 1,
					     incoming ? DPUSCOPE_TO_HOST : DPUSCOPE_TO_DPU));
}

struct profile_ceilings profile_ceilings_of(const struct profile_tally *tally, uint64_t size_bytes,
					    bool incoming)
{
	struct profile_ceilings sum = {};

	for (const struct profile_device *device = tally->devices;
	     device < tally->devices + tally->nr_devices; device++) {
		double port = strtod(device->port.rate, NULL) * 1e9 / 8;

		if (!device->posted)
			continue;
		if (is_software(device))
			return (struct profile_ceilings){ NAN, NAN };
		sum.port += port > 0 ? port : NAN;
		sum.pcie += pcie_bits_per_s(device, size_bytes, incoming) / 8;
	}
	return sum.port == 0 ? (struct profile_ceilings){ NAN, NAN } : sum;
}

static void emit_mix(struct emit *e, const struct ledger_counts *counts, bool on_dpu)
{
	emit_array(e, "mix");
	for (size_t op = 0; op < ARRAY_SIZE(operations); op++) {
		for (int bucket = 0; bucket < LEDGER_NR_BUCKETS; bucket++) {
			struct ledger_cell sum = {};

			for (int i = HOOK_NONE + 1; i < HOOK_NR_APIS; i++)
				if (hooked_apis[i].sized &&
				    !strcmp(hooked_apis[i].group, operations[op].group))
					add_cells(&sum, &counts->cells[i][bucket], 1);
			if (!sum.count)
				continue;
			emit_object(e, NULL);
			emit_string(e, "operation", NULL, operations[op].name);
			emit_string(e, "direction", NULL,
				    operations[op].incoming != on_dpu ? "to-host" : "to-dpu");
			emit_string(e, "bucket", NULL, hooked_buckets[bucket]);
			emit_u64(e, "size_bytes", NULL, (sum.bytes + sum.count / 2) / sum.count);
			emit_u64(e, "count", NULL, sum.count);
			emit_u64(e, "bytes", NULL, sum.bytes);
			emit_close(e);
		}
	}
	emit_close(e);
}

void profile_emit_traffic(struct emit *e, const struct profile_tally *tally)
{
	struct profile_traffic traffic = profile_traffic_of(&tally->counts);
	double per_s = tally->elapsed_ns && tally->nr_devices ? 1e9 / tally->elapsed_ns : NAN;
	double bytes_per_s = traffic.nr_unsized ? NAN : traffic.all.bytes * per_s;
	bool on_dpu = traffic_on_dpu();

	emit_time_if(e, "elapsed_ns", NULL, tally->elapsed_ns, tally->elapsed_ns);
	emit_real(e, "ops_per_s", NULL, traffic.all.count * per_s, 0);
	emit_rate(e, "bytes_per_s", NULL, bytes_per_s);
	if (!isnan(per_s)) {
		emit_gap(e);
		emit_shown(e, "elapsed", "%s with set-up, at %s operations a second%s%s",
			   units_time(tally->elapsed_ns).text,
			   profile_format(PROFILE_MEAN, traffic.all.count * per_s).text,
			   isnan(bytes_per_s) ? "" : " and ",
			   isnan(bytes_per_s) ? "" : units_rate(bytes_per_s).text);
	}
	emit_string(e, "side", NULL, on_dpu ? "dpu" : "host");
	emit_array(e, "rdma_devices");
	for (size_t i = 0; i < tally->nr_devices; i++)
		emit_string(e, NULL, NULL, tally->devices[i].name);
	emit_close(e);
	emit_mix(e, &tally->counts, on_dpu);
}
