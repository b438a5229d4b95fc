// SPDX-License-Identifier: GPL-2.0
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <rdma/ib_cm.h>

#include "job.h"

#define BACKLOG		(DPUSCOPE_NR_DIRECTIONS * DPUSCOPE_MAX_QUEUES)

static u32 admit(struct dpuscope_rdma_listener *listener, struct dpuscope_rdma_request *request)
{
	u32 refusal = DPUSCOPE_WIRE_BAD_REQUEST;

	if (request->id->device != listener->ibdev)
		return refusal;
	if (request->caller.role != DPUSCOPE_WIRE_LANE)
		return dpuscope_agents_admit(listener->dev->agents, &request->caller,
					     &dpuscope_rdma_transport, request);
	mutex_lock(&listener->admit_lock);
	if (listener->admitting)
		refusal = dpuscope_rdma_job_admit(listener->admitting, request);
	mutex_unlock(&listener->admit_lock);
	return refusal;
}

/* rdma_cm passes on one request at a time, and destroys its id if this returns an error. */
static int listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct dpuscope_rdma_listener *listener = id->context;
	struct dpuscope_rdma_request request = { id, &event->param.conn, &listener->limits };
	struct dpuscope_caller *caller = &request.caller;
	struct dpuscope_wire_answer answer;
	u32 refusal;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	refusal = dpuscope_message_request(request.param->private_data,
					   request.param->private_data_len, listener->secret,
					   caller);
	snprintf(caller->origin, sizeof(caller->origin), "%pISc", &id->route.addr.dst_addr);
	refusal = refusal ?: admit(listener, &request);
	if (!refusal)
		return 0;
	dpuscope_agents_note_refusal(listener->dev->agents, caller, refusal);
	answer = dpuscope_message_answer(caller, refusal);
	rdma_reject(id, &answer, sizeof(answer), IB_CM_REJ_CONSUMER_DEFINED);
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
	snprintf(listener->dev->agents->place, DPUSCOPE_ADDR_LEN, "%pISpc", address);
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
	dpuscope_agents_destroy(listener->dev, why);
	mutex_destroy(&listener->admit_lock);
	kfree_sensitive(listener);
}

int dpuscope_rdma_publish(struct dpuscope_device *dev, const struct dpuscope_buffer_params *params,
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
	get_random_bytes(listener->secret, sizeof(listener->secret));
	mutex_init(&listener->admit_lock);
	listener->id = rdma_create_id(net, listener_event, listener, RDMA_PS_TCP, IB_QPT_RC);
	if (!IS_ERR(listener->id) && !dpuscope_agents_create(dev))
		ret = dpuscope_rdma_address_choose(dev, adapter->ibdev, net, params,
						   &listener->address, err) ?: start(listener, err);
	if (ret)
		destroy(listener, NULL);
	else
		adapter->listener = listener;
	return ret;
}

/* Only a job's QPs can reach the buffer, and its teardown has reported whether they stopped. */
bool dpuscope_rdma_unpublish(struct dpuscope_device *dev, const char *why)
{
	struct dpuscope_rdma_adapter *adapter = dev->attachment.priv;

	destroy(adapter->listener, why);
	adapter->listener = NULL;
	return true;
}

void dpuscope_rdma_descriptor(struct dpuscope_device *dev, struct dpuscope_text *out)
{
	struct dpuscope_rdma_listener *listener = dpuscope_rdma_listener_of(dev);
	const union dpuscope_rdma_address *address = &listener->address;
	struct dpuscope_wire_descriptor descriptor = {
		.prefix = DPUSCOPE_HOST_PREFIX,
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
	memcpy(descriptor.token, listener->secret, sizeof(descriptor.token));
	dpuscope_text_append(out, &descriptor, sizeof(descriptor));
}

void dpuscope_rdma_info(struct dpuscope_device *dev, struct dpuscope_text *out)
{
	struct dpuscope_rdma_listener *listener = dpuscope_rdma_listener_of(dev);

	dpuscope_text_printf(out, ",\n  \"addr\": \"%pISc\",\n  \"port\": %u,\n  \"rdma_device\": ",
			     &listener->address.any,
			     dpuscope_rdma_address_port(&listener->address));
	dpuscope_text_quote(out, dev->attachment.via);
	dpuscope_agents_info(dev, out);
}
