// SPDX-License-Identifier: GPL-2.0
#include <linux/nsproxy.h>
#include <linux/random.h>

#include "listener.h"
#include "peer.h"
#include "session.h"

#define BACKLOG		(DPUSCOPE_NR_DIRECTIONS * DPUSCOPE_MAX_QUEUES)

static const char *const refusal_words[] = {
	[DPUSCOPE_WIRE_BAD_TOKEN]	= "its token is wrong; give it the current descriptor",
	[DPUSCOPE_WIRE_BAD_REQUEST]	= "its request made no sense",
	[DPUSCOPE_WIRE_TOO_MANY]	= "too many agents are connected",
	[DPUSCOPE_WIRE_NOT_RECEIVING]	= "it is a sender, and nothing here receives",
	[DPUSCOPE_WIRE_NO_RESOURCES]	= "the host could not set up its connection",
};

static void note_refusal(struct dpuscope_rdma_listener *listener,
			 const struct dpuscope_rdma_call *call, u32 refusal)
{
	const struct dpuscope_rdma_caller *caller = &call->caller;
	const void *from = &call->id->route.addr.dst_addr;
	bool mismatch = refusal == DPUSCOPE_WIRE_BAD_VERSION;

	spin_lock(&listener->peers_lock);
	if (mismatch)
		dpuscope_error_set(&listener->trouble, 0,
				   "%pISc was refused: it has protocol versions %u to %u, and the host %u to %u; use the same release on both",
				   from, caller->version_min, caller->version_max,
				   DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
	else
		dpuscope_error_set(&listener->trouble, 0, "%pISc was refused: %s", from,
				   refusal_words[refusal]);
	listener->nr_mismatches += mismatch && caller->trusted;
	spin_unlock(&listener->peers_lock);
	if (mismatch && caller->trusted)
		wake_up_all(&listener->dev->wait);
}

static u32 admit(struct dpuscope_rdma_listener *listener, const struct dpuscope_rdma_call *call)
{
	u32 refusal = DPUSCOPE_WIRE_BAD_REQUEST;

	if (call->id->device != listener->ibdev)
		return refusal;
	if (call->caller.role == DPUSCOPE_WIRE_LANE) {
		mutex_lock(&listener->session_lock);
		if (listener->session)
			refusal = dpuscope_rdma_session_admit(listener->session, call);
		mutex_unlock(&listener->session_lock);
		return refusal;
	}
	if (call->caller.role == DPUSCOPE_WIRE_SENDER && !dpuscope_device_receiving(listener->dev))
		return DPUSCOPE_WIRE_NOT_RECEIVING;
	return dpuscope_rdma_peer_admit(listener, call);
}

/* Requests come one at a time. An error makes rdma_cm destroy the caller's id. */
static int listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct dpuscope_rdma_listener *listener = id->context;
	struct dpuscope_rdma_call call = {
		.id = id,
		.param = &event->param.conn,
		.limits = &listener->limits,
	};
	u32 refusal;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	refusal = dpuscope_rdma_message_request(call.param->private_data,
						call.param->private_data_len, listener->token,
						&call.caller) ?: admit(listener, &call);
	if (!refusal)
		return 0;
	note_refusal(listener, &call, refusal);
	dpuscope_rdma_link_refuse(&call, refusal);
	return -ECONNREFUSED;
}

static int start(struct dpuscope_rdma_listener *listener, struct dpuscope_error *err)
{
	const char *name = dpuscope_device_name(listener->dev);
	const char *via = listener->dev->attachment.via;
	struct sockaddr *address = &listener->address.any;
	struct rdma_cm_id *id = listener->id;
	int ret;

	ret = rdma_bind_addr(id, address);
	if (ret == -EADDRINUSE)
		goto cannot_listen;
	/* A wildcard or loopback address binds to no device, and would listen on all. */
	if (ret == -ENODEV || ret == -EADDRNOTAVAIL || (!ret && !id->device))
		return dpuscope_error_set(err, -EADDRNOTAVAIL,
					  "%s: %pISc is no address of %s, or its interface is down",
					  name, address, via);
	if (ret)
		goto cannot_listen;
	if (id->device != listener->ibdev)
		return dpuscope_error_set(err, -EADDRNOTAVAIL,
					  "%s: %pISc leads to RDMA device %s, not %s; give another address, or remove one of them",
					  name, address, dev_name(&id->device->dev), via);

	listener->address.storage = id->route.addr.src_addr;
	ret = dpuscope_rdma_adapter_query(id->device, id->port_num, &listener->limits) ?:
	      rdma_listen(id, BACKLOG);
	if (!ret)
		return 0;
cannot_listen:
	return dpuscope_error_set(err, ret, "%s: cannot listen on %pISpc: %s (%pe)", name, address,
				  ret == -EADDRINUSE ? "the port is in use" : "rdma_cm failed",
				  ERR_PTR(ret));
}

static void destroy(struct dpuscope_rdma_listener *listener, const char *why)
{
	if (!IS_ERR_OR_NULL(listener->id))
		rdma_destroy_id(listener->id);
	if (listener->workqueue) {
		dpuscope_rdma_peers_dismiss(listener, why);
		destroy_workqueue(listener->workqueue);
	}
	mutex_destroy(&listener->session_lock);
	kfree_sensitive(listener);
}

int dpuscope_rdma_listener_publish(struct dpuscope_device *dev,
				   const struct dpuscope_buffer_params *params,
				   struct dpuscope_error *err)
{
	struct dpuscope_rdma_adapter *adapter = dev->attachment.priv;
	struct net *net = current->nsproxy->net_ns;
	struct dpuscope_rdma_listener *listener;
	int ret = -ENOMEM;

	dpuscope_error_set(err, ret, "%s: not enough memory to listen", dpuscope_device_name(dev));
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return ret;
	listener->dev = dev;
	listener->ibdev = adapter->ibdev;
	get_random_bytes(listener->token, sizeof(listener->token));
	mutex_init(&listener->session_lock);
	spin_lock_init(&listener->peers_lock);
	INIT_LIST_HEAD(&listener->peers);
	INIT_WORK(&listener->reap_work, dpuscope_rdma_peers_reap);

	/* Pulses must be heard while every CPU polls a lane. */
	listener->workqueue = alloc_workqueue("dpuscope%u-rdma", WQ_UNBOUND | WQ_HIGHPRI, 0,
					      dev->index);
	listener->id = rdma_create_id(net, listener_event, listener, RDMA_PS_TCP, IB_QPT_RC);
	if (listener->workqueue && !IS_ERR(listener->id))
		ret = dpuscope_rdma_address_choose(dev, adapter->ibdev, net, params,
						   &listener->address, err) ?: start(listener, err);
	if (ret)
		destroy(listener, NULL);
	else
		adapter->listener = listener;
	return ret;
}

/* Only a job's QPs can reach the buffer, and its teardown has answered for those. */
bool dpuscope_rdma_listener_unpublish(struct dpuscope_device *dev, const char *why)
{
	struct dpuscope_rdma_adapter *adapter = dev->attachment.priv;

	destroy(adapter->listener, why);
	adapter->listener = NULL;
	return true;
}

void dpuscope_rdma_listener_descriptor(struct dpuscope_device *dev, struct dpuscope_text *out)
{
	struct dpuscope_rdma_listener *listener = dpuscope_rdma_listener_of(dev);
	const union dpuscope_rdma_address *address = &listener->address;
	struct dpuscope_wire_descriptor descriptor = {
		.prefix = dpuscope_rdma_prefix(),
		.port = cpu_to_le16(dpuscope_rdma_address_port(address)),
		.size_bytes = cpu_to_le64(dev->buffer->size),
	};

	if (address->any.sa_family == AF_INET) {
		descriptor.family = DPUSCOPE_WIRE_IPV4;
		memcpy(descriptor.addr, &address->v4.sin_addr, sizeof(address->v4.sin_addr));
	} else {
		descriptor.family = DPUSCOPE_WIRE_IPV6;
		memcpy(descriptor.addr, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
	}
	memcpy(descriptor.token, listener->token, sizeof(descriptor.token));
	dpuscope_text_append(out, &descriptor, sizeof(descriptor));
}

void dpuscope_rdma_listener_info(struct dpuscope_device *dev, struct dpuscope_text *out)
{
	struct dpuscope_rdma_listener *listener = dpuscope_rdma_listener_of(dev);

	dpuscope_text_printf(out, ",\n  \"addr\": \"%pISc\",\n  \"port\": %u,\n  \"rdma_device\": ",
			     &listener->address.any,
			     dpuscope_rdma_address_port(&listener->address));
	dpuscope_text_quote(out, dev->attachment.via);
	dpuscope_text_printf(out, ",\n  \"protocol_min\": %u,\n  \"protocol_max\": %u",
			     DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
}
