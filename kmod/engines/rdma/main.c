// SPDX-License-Identifier: GPL-2.0
/* The rdma engine: kernel verbs on the host, and the agent on the DPU. */
#include <linux/module.h>

#include "job.h"

struct dpuscope_engine dpuscope_rdma_engine = {
	.name		= "rdma",
	.ops_mask	= BIT(DPUSCOPE_OP_RMA) | BIT(DPUSCOPE_OP_SEND) | BIT(DPUSCOPE_OP_WRITE_IMM),
	.flags		= DPUSCOPE_ENGINE_AGENT | DPUSCOPE_ENGINE_LANES | DPUSCOPE_ENGINE_LISTENS |
			  DPUSCOPE_ENGINE_USES_PORT,

	.claim		= dpuscope_rdma_adapter_claim,
	.detach		= dpuscope_rdma_adapter_detach,

	.publish	= dpuscope_rdma_publish,
	.unpublish	= dpuscope_rdma_unpublish,
	.descriptor	= dpuscope_rdma_descriptor,
	.info		= dpuscope_rdma_info,
	.peer_wait	= dpuscope_agents_peer_wait,

	.job_pick	= dpuscope_rdma_job_pick,
	.job_setup	= dpuscope_rdma_job_setup,
	.lanes_setup	= dpuscope_rdma_lanes_setup,
	.job_teardown	= dpuscope_rdma_job_teardown,
	.digest		= dpuscope_conversation_digest,
	.run_prepare	= dpuscope_conversation_run_prepare,
	.run_start	= dpuscope_conversation_run_start,
	.run_finish	= dpuscope_conversation_run_finish,
	.stall_hint	= dpuscope_rdma_stall_hint,
	.retransmissions = dpuscope_rdma_retransmissions,

	.lane_begin	= dpuscope_rdma_lane_begin,
	.submit		= dpuscope_rdma_lane_submit,
	.commit		= dpuscope_rdma_lane_commit,
	.reap		= dpuscope_rdma_lane_reap,
	.flush		= dpuscope_rdma_lane_flush,
	.arm		= dpuscope_rdma_lane_arm,
};

static int __init dpuscope_rdma_init(void)
{
	int ret = dpuscope_rdma_adapters_init();

	if (ret)
		return ret;
	ret = dpuscope_rdma_counters_init();
	if (ret)
		goto err_adapters;
	ret = dpuscope_engine_register(&dpuscope_rdma_engine);
	if (ret)
		goto err_counters;
	return 0;

err_counters:
	dpuscope_rdma_counters_exit();
err_adapters:
	dpuscope_rdma_adapters_exit();
	return ret;
}
module_init(dpuscope_rdma_init);

static void __exit dpuscope_rdma_exit(void)
{
	dpuscope_engine_unregister(&dpuscope_rdma_engine);
	dpuscope_rdma_counters_exit();
	dpuscope_rdma_adapters_exit();
}
module_exit(dpuscope_rdma_exit);

MODULE_DESCRIPTION("dpuscope's rdma engine");
MODULE_LICENSE("GPL");
MODULE_VERSION(DPUSCOPE_VERSION);
