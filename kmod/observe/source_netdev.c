// SPDX-License-Identifier: GPL-2.0
/* The counter source for the statistics of the function's first netdev, in any namespace. */
#include <linux/netdevice.h>
#include <linux/pci.h>

#include "counter.h"

/* Reading a hardware driver's statistics may set off a firmware command. */
#define HARDWARE_PERIOD_US	1000

static int match_child(struct device *dev, void *found)
{
	if (!dev->class || strcmp(dev->class->name, "net") ||
	    to_net_dev(dev)->reg_state != NETREG_REGISTERED)
		return 0;
	*(struct net_device **)found = to_net_dev(get_device(dev));
	return 1;
}

/* A virtio or auxiliary device may be the function's child, and the netdev's parent. */
static int match_grandchild(struct device *dev, void *found)
{
	return !dev_is_pci(dev) && device_for_each_child(dev, found, match_child);
}

/* This references the struct device and not the netdev, so it never delays unregistering. */
static struct net_device *find_netdev(struct dpuscope_device *dev)
{
	struct net_device *ndev = NULL;

	if (!device_for_each_child(&dev->pdev->dev, &ndev, match_child))
		device_for_each_child(&dev->pdev->dev, &ndev, match_grandchild);
	return ndev;
}

static void stats_open(struct dpuscope_reader *reader)
{
	reader->priv = find_netdev(reader->dev);
	if (!reader->priv)
		return;
	if (reader->dev->pdev->vendor != PCI_VENDOR_ID_REDHAT_QUMRANET)
		reader->min_period_us = HARDWARE_PERIOD_US;
	dpuscope_reader_add_traffic(reader, "rx_bytes", "tx_bytes", "rx_packets", "tx_packets");
	dpuscope_reader_add(reader, "rx_errors", DPUSCOPE_UNIT_COUNT, 0);
	dpuscope_reader_add(reader, "tx_errors", DPUSCOPE_UNIT_COUNT, 0);
	dpuscope_reader_add(reader, "rx_dropped", DPUSCOPE_UNIT_COUNT, 0);
	dpuscope_reader_add(reader, "tx_dropped", DPUSCOPE_UNIT_COUNT, 0);
}

static void stats_close(struct dpuscope_reader *reader)
{
	struct net_device *ndev = reader->priv;

	if (ndev)
		put_device(&ndev->dev);
	reader->priv = NULL;
}

static void keep(struct dpuscope_reader *reader, const struct rtnl_link_stats64 *stats)
{
	const u64 values[] = {
		stats->rx_bytes, stats->tx_bytes, stats->rx_packets, stats->tx_packets,
		stats->rx_errors, stats->tx_errors, stats->rx_dropped, stats->tx_dropped,
	};

	memcpy(reader->values, values, sizeof(values));
}

static int stats_read(struct dpuscope_reader *reader)
{
	struct net_device *ndev = reader->priv ?: find_netdev(reader->dev);
	struct rtnl_link_stats64 stats;
	bool registered, present;

	reader->priv = ndev;
	if (!ndev)
		return -ENODEV;

	/* Unregistering changes the state, and then waits for readers before it frees anything. */
	rcu_read_lock();
	registered = ndev->reg_state == NETREG_REGISTERED;
	present = registered && netif_device_present(ndev);
	if (present)
		keep(reader, dev_get_stats(ndev, &stats));
	rcu_read_unlock();

	if (!registered)
		stats_close(reader);
	return present ? 0 : -ENODEV;
}

const struct dpuscope_source dpuscope_netdev_source = {
	.open = stats_open,
	.read = stats_read,
	.close = stats_close,
};
