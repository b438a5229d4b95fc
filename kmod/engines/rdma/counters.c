// SPDX-License-Identifier: GPL-2.0
/*
 * The counters of the first port of the function's RDMA device, which sysfs shows in
 * counters/ and hw_counters/. A reader's cookie is the device's index, so that it holds
 * no reference that would keep the device from being removed, or this module loaded.
 */
#include <linux/rwsem.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>

#include "adapter.h"
#include "common/retransmission.h"
#include "compat/rdma_stats.h"
#include "core/source.h"

/* A reading costs a firmware command. On mlx5, reading hw_counters/ costs three. */
#define PORT_PERIOD_US		1000
#define DRIVER_PERIOD_US	10000

struct known_device {
	struct list_head entry;
	struct ib_device *ibdev;
	struct mutex stats_lock;	/* guards the rest, and serialises get_hw_stats */
	bool port_known;
	bool port_is_wide;
	u64 port_retry_ns;
};

/* adapters_lock cannot guard this list, since unbinding stops the sampler while it is held. */
static DECLARE_RWSEM(devices_lock);
static LIST_HEAD(devices);
static struct ib_client client;

static int on_device(struct dpuscope_reader *reader,
		     int (*call)(struct dpuscope_reader *reader, struct ib_device *ibdev))
{
	struct known_device *known;
	int ret = -ENODEV;

	down_read(&devices_lock);
	list_for_each_entry(known, &devices, entry)
		if (known->ibdev->index == reader->cookie)
			ret = call(reader, known->ibdev);
	up_read(&devices_lock);
	return ret;
}

/* Takes the device that the function is bound through, or else the one that it would be. */
static bool choose_device(struct dpuscope_reader *reader)
{
	enum dpuscope_rdma_match best = DPUSCOPE_RDMA_MATCH_NONE, match;
	const char *name, *best_name = NULL;
	struct known_device *known;
	bool is_bound;

	down_read(&devices_lock);
	list_for_each_entry(known, &devices, entry) {
		match = dpuscope_rdma_adapter_match(known->ibdev, reader->dev->pdev);
		name = dev_name(&known->ibdev->dev);
		is_bound = match && !strcmp(name, reader->dev->attachment.via);
		if (is_bound || dpuscope_rdma_is_better(match, name, best, best_name)) {
			best = match;
			best_name = name;
			reader->cookie = known->ibdev->index;
		}
		if (is_bound)
			break;
	}
	up_read(&devices_lock);
	return best > DPUSCOPE_RDMA_MATCH_UNUSABLE;
}

/* Asks the port's own performance agent. Returns its answer for kfree(), or NULL. */
static struct ib_pma_mad *ask_port(struct ib_device *ibdev, __be16 attribute)
{
	const int answered = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	struct ib_pma_mad *answer, *question;
	u32 port = rdma_start_port(ibdev);
	size_t size = sizeof(struct ib_mad);
	u16 pkey_index = 0;
	int result;

	BUILD_BUG_ON(sizeof(*answer) != sizeof(struct ib_mad));
	answer = ibdev->ops.process_mad ? kcalloc(2, sizeof(*answer), GFP_KERNEL) : NULL;
	if (!answer)
		return NULL;
	question = answer + 1;
	question->mad_hdr = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_PERF_MGMT,
		.class_version = 1,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = attribute,
	};
	if (attribute == IB_PMA_PORT_COUNTERS_EXT)
		((struct ib_pma_portcounters_ext *)question->data)->port_select = port;

	result = ibdev->ops.process_mad(ibdev, IB_MAD_IGNORE_MKEY, port, NULL, NULL,
					(struct ib_mad *)question, (struct ib_mad *)answer, &size,
					&pkey_index);
	if ((result & answered) == answered && !answer->mad_hdr.status)
		return answer;
	kfree(answer);
	return NULL;
}

/* Any user can list counters, so the answer is kept, and a failed query is retried rarely. */
static bool port_is_wide(struct ib_device *ibdev)
{
	const __be16 wide = IB_PMA_CLASS_CAP_EXT_WIDTH | IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
	struct known_device *known = ib_get_client_data(ibdev, &client);
	struct ib_pma_mad *answer;
	bool is_wide;

	mutex_lock(&known->stats_lock);
	if (!known->port_known && ktime_get_ns() >= known->port_retry_ns) {
		answer = ask_port(ibdev, IB_PMA_CLASS_PORT_INFO);
		known->port_known = answer;
		known->port_is_wide = answer &&
			(((struct ib_class_port_info *)answer->data)->capability_mask & wide);
		known->port_retry_ns = ktime_get_ns() + DPUSCOPE_SHARED_READING_NS;
		kfree(answer);
	}
	is_wide = known->port_is_wide;
	mutex_unlock(&known->stats_lock);
	return is_wide;
}

/* The narrow counters stick at their maximum within seconds, so only the wide ones are offered. */
static int port_list(struct dpuscope_reader *reader, struct ib_device *ibdev)
{
	if (port_is_wide(ibdev))
		dpuscope_reader_add_traffic(reader, "port_rcv_bytes", "port_xmit_bytes",
					    "port_rcv_packets", "port_xmit_packets");
	reader->min_period_us = PORT_PERIOD_US;
	return 0;
}

static int port_fetch(struct dpuscope_reader *reader, struct ib_device *ibdev)
{
	struct ib_pma_mad *answer = ask_port(ibdev, IB_PMA_PORT_COUNTERS_EXT);
	const struct ib_pma_portcounters_ext *counters;
	int i;

	if (!answer)
		return -EIO;
	counters = (void *)answer->data;
	reader->values[0] = be64_to_cpu(counters->port_rcv_data);
	reader->values[1] = be64_to_cpu(counters->port_xmit_data);
	reader->values[2] = be64_to_cpu(counters->port_rcv_packets);
	reader->values[3] = be64_to_cpu(counters->port_xmit_packets);
	kfree(answer);
	for (i = 0; i < reader->nr; i++)
		if (reader->values[i] == U64_MAX)
			return -EOVERFLOW;
	/* A port counts its data in words of four bytes. */
	reader->values[0] *= 4;
	reader->values[1] *= 4;
	return 0;
}

static void port_open(struct dpuscope_reader *reader)
{
	if (choose_device(reader))
		on_device(reader, port_list);
}

static int port_read(struct dpuscope_reader *reader)
{
	return on_device(reader, port_fetch);
}

/* These are the names that rxe and bnxt_re use. */
static u8 meaning_of(const char *name)
{
	static const char *const names[][3] = {
		[DPUSCOPE_MEANS_BYTES_TO_HOST] = { "rcvd_bytes", "rx_bytes" },
		[DPUSCOPE_MEANS_BYTES_TO_DPU] = { "sent_bytes", "tx_bytes" },
		[DPUSCOPE_MEANS_OPS_TO_HOST] = { "rcvd_pkts", "rx_pkts" },
		[DPUSCOPE_MEANS_OPS_TO_DPU] = { "sent_pkts", "tx_pkts" },
	};
	u8 meaning;

	for (meaning = 1; meaning < ARRAY_SIZE(names); meaning++)
		if (match_string(names[meaning], -1, name) >= 0)
			return meaning;
	return 0;
}

static int driver_list(struct dpuscope_reader *reader, struct ib_device *ibdev)
{
	struct rdma_hw_stats *stats = dpuscope_rdma_stats_alloc(ibdev, rdma_start_port(ibdev));
	enum dpuscope_unit unit;
	const char *name;
	int i;

	if (!stats)
		return -EOPNOTSUPP;
	/* The optional counters come last, and stay at zero until someone enables them. */
	for (i = 0; i < stats->num_counters && !dpuscope_rdma_stat_optional(stats, i); i++) {
		name = dpuscope_rdma_stat_name(stats, i);
		unit = strstr(name, "_bytes") ? DPUSCOPE_UNIT_BYTES : DPUSCOPE_UNIT_COUNT;
		dpuscope_reader_add(reader, name, unit, meaning_of(name));
	}
	if (!dpuscope_rdma_adapter_is_software(ibdev))
		reader->min_period_us = DRIVER_PERIOD_US;
	dpuscope_rdma_stats_free(stats);
	return 0;
}

/*
 * A queue pair that is bound to a counter set no longer counts in its port's own counters. The
 * RDMA core keeps the sums of the sets that have ended, but lets no module read a set in use.
 */
static int add_counter_sets(struct dpuscope_reader *reader, struct rdma_port_counter *sets)
{
	int ret = 0, i;

	if (!sets->hstats)
		return 0;
	mutex_lock(&sets->lock);
	if (sets->num_counters)
		ret = -EUSERS;
	for (i = 0; i < min_t(int, reader->nr, sets->hstats->num_counters); i++)
		reader->values[i] += sets->hstats->value[i];
	mutex_unlock(&sets->lock);
	return ret;
}

static int driver_fetch(struct dpuscope_reader *reader, struct ib_device *ibdev)
{
	struct known_device *known = ib_get_client_data(ibdev, &client);
	u32 port = rdma_start_port(ibdev);
	struct rdma_hw_stats *stats = dpuscope_rdma_stats_alloc(ibdev, port);
	bool whole;

	if (!stats)
		return -ENOMEM;
	mutex_lock(&known->stats_lock);
	/* A driver that fills in all its counters returns how many they are. */
	whole = stats->num_counters >= reader->nr &&
		ibdev->ops.get_hw_stats(ibdev, stats, port, 0) >= (int)reader->nr;
	mutex_unlock(&known->stats_lock);
	if (whole)
		memcpy(reader->values, stats->value, reader->nr * sizeof(*reader->values));
	dpuscope_rdma_stats_free(stats);
	return whole ? add_counter_sets(reader, &ibdev->port_data[port].port_counter) : -EIO;
}

static void driver_open(struct dpuscope_reader *reader)
{
	if (choose_device(reader))
		on_device(reader, driver_list);
}

static int driver_read(struct dpuscope_reader *reader)
{
	return on_device(reader, driver_fetch);
}

bool dpuscope_rdma_counters_retransmissions(struct ib_device *ibdev, u32 port, u64 *total)
{
	static const char *const names[] = { DPUSCOPE_RETRANSMISSION_COUNTERS };
	struct rdma_hw_stats *stats = dpuscope_rdma_stats_alloc(ibdev, port);
	struct known_device *known;
	bool found = false;
	int nr = 0, i;

	if (!stats)
		return false;
	down_read(&devices_lock);
	list_for_each_entry(known, &devices, entry) {
		if (known->ibdev != ibdev)
			continue;
		mutex_lock(&known->stats_lock);
		nr = min(ibdev->ops.get_hw_stats(ibdev, stats, port, 0), stats->num_counters);
		mutex_unlock(&known->stats_lock);
	}
	up_read(&devices_lock);
	*total = 0;
	for (i = 0; i < nr; i++) {
		if (match_string(names, ARRAY_SIZE(names), dpuscope_rdma_stat_name(stats, i)) < 0)
			continue;
		*total += stats->value[i];
		found = true;
	}
	dpuscope_rdma_stats_free(stats);
	return found;
}

static const struct dpuscope_source port_source = { .open = port_open, .read = port_read };
static const struct dpuscope_source driver_source = { .open = driver_open, .read = driver_read };

static int device_added(struct ib_device *ibdev)
{
	struct known_device *known = kzalloc(sizeof(*known), GFP_KERNEL);

	if (!known)
		return -ENOMEM;
	known->ibdev = ibdev;
	mutex_init(&known->stats_lock);
	ib_set_client_data(ibdev, &client, known);
	down_write(&devices_lock);
	list_add_tail(&known->entry, &devices);
	up_write(&devices_lock);
	return 0;
}

static void device_removed(struct ib_device *ibdev, void *data)
{
	struct known_device *known = data;

	down_write(&devices_lock);
	list_del(&known->entry);
	up_write(&devices_lock);
	kfree(known);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME "_counters",
	.add = device_added,
	.remove = device_removed,
};

int dpuscope_rdma_counters_init(void)
{
	int ret = ib_register_client(&client);

	if (ret)
		return ret;
	dpuscope_source_register(DPUSCOPE_SOURCE_RDMA_PORT, &port_source);
	dpuscope_source_register(DPUSCOPE_SOURCE_RDMA_DRIVER, &driver_source);
	return 0;
}

void dpuscope_rdma_counters_exit(void)
{
	dpuscope_source_register(DPUSCOPE_SOURCE_RDMA_DRIVER, NULL);
	dpuscope_source_register(DPUSCOPE_SOURCE_RDMA_PORT, NULL);
	ib_unregister_client(&client);
}
