// SPDX-License-Identifier: GPL-2.0
#include <linux/netdevice.h>
#include <linux/pci.h>

#include "adapter.h"

/*
 * This keeps an RDMA device from being removed while it is being attached, and a
 * function from getting another device while it is being detached. It nests inside
 * the core's bind lock, and outside its registry lock.
 */
static DEFINE_MUTEX(adapters_lock);
static LIST_HEAD(adapters);

bool dpuscope_rdma_adapter_owns(struct ib_device *ibdev, struct net_device *ndev)
{
	struct ib_device *found;

	/* IPoIB, and mlx5 in older kernels, do not tell the RDMA core their netdevs. */
	if (!dpuscope_rdma_adapter_is_software(ibdev) && ndev->dev.parent &&
	    ndev->dev.parent == ibdev->dev.parent)
		return true;
	found = ib_device_get_by_netdev(ndev, ibdev->ops.driver_id);
	if (found)
		ib_device_put(found);
	return found == ibdev;
}

int dpuscope_rdma_adapter_query(struct ib_device *ibdev, u32 port,
				struct dpuscope_rdma_limits *limits)
{
	const struct ib_device_attr *attrs = &ibdev->attrs;
	struct ib_port_attr port_attr;
	int ret;

	ret = ib_query_port(ibdev, port, &port_attr);
	if (ret)
		return ret;
	*limits = (struct dpuscope_rdma_limits){
		.max_op_bytes = port_attr.max_msg_sz,
		.max_mr_bytes = attrs->max_mr_size,
		.max_mr_pages = attrs->max_fast_reg_page_list_len,
		.max_mrs = attrs->max_mr,
		.max_wrs = attrs->max_qp_wr,
		.max_cqes = attrs->max_cqe,
		.reads_in = attrs->max_qp_rd_atom,
		.reads_out = attrs->max_qp_init_rd_atom,
		.page_bytes = PAGE_SIZE,
		.iwarp = rdma_protocol_iwarp(ibdev, port),
	};
	/* rxe claims every size too, but its fast registration misplaces data with large ones. */
	if (ibdev->ops.driver_id == RDMA_DRIVER_MLX5)
		limits->large_pages = lower_32_bits(attrs->page_size_cap);
	return 0;
}

/* Returns NULL if no port can make connections, as on a representor. */
static const char *path_of(struct ib_device *ibdev)
{
	unsigned int port;

	rdma_for_each_port(ibdev, port) {
		if (rdma_protocol_roce(ibdev, port))
			return "roce";
		if (rdma_protocol_ib(ibdev, port))
			return "infiniband";
		if (rdma_protocol_iwarp(ibdev, port))
			return "iwarp";
	}
	return NULL;
}

/* Notes the parent of a netdev below a VLAN or a bond, and stops the walk if they differ. */
static int note_parent(struct net_device *lower, struct netdev_nested_priv *priv)
{
	if (!lower->dev.parent)
		return 0;
	if (priv->data && priv->data != lower->dev.parent)
		return 1;
	priv->data = lower->dev.parent;
	return 0;
}

static const struct device *parent_of(struct net_device *ndev)
{
	struct netdev_nested_priv priv = {};

	if (ndev->dev.parent)
		return ndev->dev.parent;
	return netdev_walk_all_lower_dev_rcu(ndev, note_parent, &priv) ? NULL : priv.data;
}

enum dpuscope_rdma_match dpuscope_rdma_adapter_match(struct ib_device *ibdev, struct pci_dev *pdev)
{
	struct dpuscope_rdma_candidate candidate = {
		.software = dpuscope_rdma_adapter_is_software(ibdev),
		.usable = path_of(ibdev) &&
			  (ibdev->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS),
	};
	enum dpuscope_rdma_match result;
	struct net_device *ndev;

	rcu_read_lock();
	if (candidate.software) {
		for_each_netdev_rcu(read_pnet(&ibdev->coredev.rdma_net), ndev)
			if (dpuscope_rdma_adapter_owns(ibdev, ndev))
				candidate.parent = parent_of(ndev);
	} else {
		candidate.parent = ibdev->dev.parent;
		candidate.dma_dev = ibdev->dma_device;
	}
	result = dpuscope_rdma_match(&candidate, &pdev->dev);
	rcu_read_unlock();
	return result;
}

static int attach(struct dpuscope_rdma_adapter *adapter, struct pci_dev *pdev,
		  struct dpuscope_error *err)
{
	struct ib_device *ibdev = adapter->ibdev;
	struct dpuscope_attachment attachment = {
		.priv = adapter,
		.dma_dev = ibdev->dma_device,
		.emulated = dpuscope_rdma_adapter_is_software(ibdev),
	};
	int ret;

	lockdep_assert_held(&adapters_lock);
	if (READ_ONCE(adapter->attached))
		return dpuscope_error_set(err, -EBUSY, "%s: %s is bound already, for %s",
					  pci_name(pdev), dev_name(&ibdev->dev),
					  pci_name(adapter->pdev));
	strscpy(attachment.path, path_of(ibdev), sizeof(attachment.path));
	strscpy(attachment.via, dev_name(&ibdev->dev), sizeof(attachment.via));
	pci_dev_put(adapter->pdev);
	adapter->pdev = pci_dev_get(pdev);
	WRITE_ONCE(adapter->attached, true);
	ret = dpuscope_device_attach(pdev, &dpuscope_rdma_engine, &attachment, err);
	if (ret)
		WRITE_ONCE(adapter->attached, false);
	return ret;
}

int dpuscope_rdma_adapter_claim(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
				struct dpuscope_error *err)
{
	enum dpuscope_rdma_match best_match = DPUSCOPE_RDMA_MATCH_NONE;
	struct dpuscope_rdma_adapter *adapter, *best = NULL;
	int ret;

	if (params->dma_bits)
		return dpuscope_error_set(err, -EINVAL,
					  "%s: with the rdma engine, the function's own driver sets the DMA width",
					  pci_name(pdev));
	mutex_lock(&adapters_lock);
	list_for_each_entry(adapter, &adapters, entry) {
		enum dpuscope_rdma_match result = dpuscope_rdma_adapter_match(adapter->ibdev, pdev);
		const char *name = dev_name(&adapter->ibdev->dev);

		if (params->via[0] && strcmp(params->via, name))
			continue;
		if (dpuscope_rdma_is_better(result, name, best_match,
					    best ? dev_name(&best->ibdev->dev) : NULL)) {
			best_match = result;
			best = adapter;
		}
	}
	if (!best && params->via[0])
		ret = dpuscope_error_set(err, -ENODEV, "%s has no RDMA device called %s",
					 pci_name(pdev), params->via);
	else if (!best)
		ret = dpuscope_error_set(err, -ENODEV,
					 "%s has no RDMA device; in a bond, bind the first function; else load its RDMA driver, or add a software one with 'dpuscope softroce up'",
					 pci_name(pdev));
	else if (best_match == DPUSCOPE_RDMA_MATCH_UNUSABLE)
		ret = dpuscope_error_set(err, -ENODEV,
					 "%s: its RDMA device %s has no connections or no fast registration; enable RoCE, or in switchdev mode add a subfunction",
					 pci_name(pdev), dev_name(&best->ibdev->dev));
	else
		ret = attach(best, pdev, err);
	mutex_unlock(&adapters_lock);
	return ret;
}

void dpuscope_rdma_adapter_detach(struct dpuscope_device *dev)
{
	struct dpuscope_rdma_adapter *adapter = dev->attachment.priv;

	/* Pairs with adapter_remove(), which may free the adapter at once. */
	smp_store_release(&adapter->attached, false);
}

static struct ib_client client;

static int adapter_add(struct ib_device *ibdev)
{
	struct dpuscope_rdma_adapter *adapter = kzalloc(sizeof(*adapter), GFP_KERNEL);

	if (!adapter)
		return -ENOMEM;
	adapter->ibdev = ibdev;
	ib_set_client_data(ibdev, &client, adapter);
	mutex_lock(&adapters_lock);
	list_add_tail(&adapter->entry, &adapters);
	mutex_unlock(&adapters_lock);
	return 0;
}

/* The newest client is told first, so our ids are gone before rdma_cm learns of the removal. */
static void adapter_remove(struct ib_device *ibdev, void *data)
{
	struct dpuscope_rdma_adapter *adapter = data;

	mutex_lock(&adapters_lock);
	list_del(&adapter->entry);
	/* Pairs with dpuscope_rdma_adapter_detach(). */
	if (smp_load_acquire(&adapter->attached))
		dpuscope_device_detach(adapter->pdev, &dpuscope_rdma_engine,
				       "its RDMA device was removed");
	mutex_unlock(&adapters_lock);
	pci_dev_put(adapter->pdev);
	kfree(adapter);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = adapter_add,
	.remove = adapter_remove,
};

int dpuscope_rdma_adapters_init(void)
{
	return ib_register_client(&client);
}

void dpuscope_rdma_adapters_exit(void)
{
	ib_unregister_client(&client);
}
