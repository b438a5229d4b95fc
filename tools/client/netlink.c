// SPDX-License-Identifier: GPL-2.0
/* Sends commands to the module over generic netlink. */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/error.h"
#include "base/sysfs.h"
#include "client/netlink.h"
#include "uapi/dpuscope_netlink.h"

struct exchange {
	const struct netlink_request *request;
	bool done;
	int err;
};

static int on_reply(struct nl_msg *msg, void *arg)
{
	struct nlattr *attrs[DPUSCOPE_A_MAX + 1];
	struct exchange *x = arg;

	if (x->err || !x->request->reply)
		return NL_SKIP;
	if (genlmsg_parse(nlmsg_hdr(msg), 0, attrs, DPUSCOPE_A_MAX, NULL))
		x->err = error_set(EPROTO, "the module's netlink reply is malformed");
	else
		x->err = x->request->reply(attrs, x->request->arg);
	return NL_OK;
}

static int on_done(struct nl_msg *msg __maybe_unused, void *arg)
{
	struct exchange *x = arg;

	x->done = true;
	return NL_STOP;
}

/* libnl hands over only the payload, whose header has the length and the flags. */
static const struct nlattr *find_extack_text(const struct nlmsgerr *refusal)
{
	const struct nlmsghdr *header = (const void *)((const char *)refusal - NLMSG_HDRLEN);
	size_t skip = NLMSG_HDRLEN + sizeof(*refusal);

	if (!(header->nlmsg_flags & NLM_F_ACK_TLVS))
		return NULL;
	if (!(header->nlmsg_flags & NLM_F_CAPPED))
		skip += NLMSG_ALIGN(refusal->msg.nlmsg_len) - NLMSG_HDRLEN;
	if (skip >= header->nlmsg_len)
		return NULL;
	return nla_find((const void *)((const char *)header + skip), header->nlmsg_len - skip,
			NLMSGERR_ATTR_MSG);
}

static int on_refusal(struct sockaddr_nl *from __maybe_unused, struct nlmsgerr *refusal, void *arg)
{
	const struct nlattr *text = find_extack_text(refusal);
	struct exchange *x = arg;
	const char *object = x->request->bdf ?: "the module";
	int errnum = -refusal->error;

	if (text)
		x->err = error_set(errnum, "%.*s", nla_len(text), (const char *)nla_data(text));
	else if (errnum == EPERM)
		x->err = error_set(errnum, "%s: this needs CAP_SYS_ADMIN; use sudo", object);
	else
		x->err = error_errno(errnum, "%s", object);
	x->done = true;
	return NL_STOP;
}

static int send_request(struct nl_sock *sock, int family, const struct netlink_request *request)
{
	struct nl_msg *msg = nlmsg_alloc();
	int err = 0;

	if (!msg || !genlmsg_put(msg, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0,
				 request->dump ? NLM_F_DUMP : 0, request->cmd,
				 DPUSCOPE_GENL_VERSION) ||
	    (request->bdf && nla_put_string(msg, DPUSCOPE_A_BDF, request->bdf)) ||
	    (request->fill && request->fill(msg, request->arg)))
		err = error_set(ENOMEM, "cannot build a netlink request");
	else if (nl_send_auto(sock, msg) < 0)
		err = error_errno(errno, "cannot send a netlink request");
	nlmsg_free(msg);
	return err;
}

static int receive_replies(struct nl_sock *sock, const struct netlink_request *request)
{
	struct exchange x = { .request = request };

	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &x);
	nl_socket_modify_cb(sock, NL_CB_ACK, NL_CB_CUSTOM, on_done, &x);
	nl_socket_modify_cb(sock, NL_CB_FINISH, NL_CB_CUSTOM, on_done, &x);
	nl_socket_modify_err_cb(sock, NL_CB_CUSTOM, on_refusal, &x);
	while (!x.done) {
		int err = nl_recvmsgs_default(sock);

		if (err < 0 && !x.err)
			return error_set(EIO, "cannot read the module's netlink reply: %s",
					 nl_geterror(err));
		if (err < 0)
			break;
	}
	return x.err;
}

static int call_on(struct nl_sock *sock, const struct netlink_request *request)
{
	int family, err, on = 1;

	err = genl_connect(sock);
	if (err)
		return error_set(EIO, "cannot open a netlink socket: %s", nl_geterror(err));
	if (setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)))
		return error_errno(errno, "cannot ask netlink for error texts");
	family = genl_ctrl_resolve(sock, DPUSCOPE_GENL_NAME);
	if (family < 0)
		return error_set(EIO, "cannot reach the module's netlink family from here: %s",
				 nl_geterror(family));
	return send_request(sock, family, request) ?: receive_replies(sock, request);
}

int netlink_hold(const struct netlink_request *request, struct nl_sock **held)
{
	struct nl_sock *sock;
	int err;

	*held = NULL;
	/* Asking the kernel for a missing family could make it load the module. */
	if (!sysfs_exists("module/dpuscope"))
		return error_set(ENOPKG,
				 "the dpuscope module is not loaded; 'dpuscope bind' loads it");
	sock = nl_socket_alloc();
	if (!sock)
		return error_errno(ENOMEM, "cannot open a netlink socket");
	err = call_on(sock, request);
	if (err)
		nl_socket_free(sock);
	else
		*held = sock;
	return err;
}

void netlink_release(struct nl_sock *held)
{
	nl_socket_free(held);
}

int netlink_call(const struct netlink_request *request)
{
	struct nl_sock *sock;
	int err = netlink_hold(request, &sock);

	netlink_release(sock);
	return err;
}

void netlink_text(char *text, size_t size, const struct nlattr *attr)
{
	text[0] = '\0';
	if (attr && nla_len(attr))
		nla_strlcpy(text, attr, size);
}

uint64_t netlink_u64(const struct nlattr *attr)
{
	return attr ? nla_get_u64(attr) : 0;
}

uint32_t netlink_u32(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

static int read_device(struct nlattr **attrs, void *arg)
{
	struct device_info *info = arg;

	if (!attrs[DPUSCOPE_A_BDF] || !attrs[DPUSCOPE_A_INDEX])
		return error_set(EPROTO, "the module's netlink reply names no device");
	netlink_text(info->bdf.text, sizeof(info->bdf.text), attrs[DPUSCOPE_A_BDF]);
	info->index = nla_get_u32(attrs[DPUSCOPE_A_INDEX]);
	netlink_text(info->engine, sizeof(info->engine), attrs[DPUSCOPE_A_ENGINE]);
	netlink_text(info->previous_driver, sizeof(info->previous_driver),
		     attrs[DPUSCOPE_A_PREVIOUS_DRIVER]);
	netlink_text(info->state, sizeof(info->state), attrs[DPUSCOPE_A_STATE]);
	netlink_text(info->path, sizeof(info->path), attrs[DPUSCOPE_A_PATH]);
	netlink_text(info->via, sizeof(info->via), attrs[DPUSCOPE_A_VIA]);
	info->emulated = attrs[DPUSCOPE_A_EMULATED];
	info->needs_agent = attrs[DPUSCOPE_A_NEEDS_AGENT];
	info->self_driven = attrs[DPUSCOPE_A_SELF_DRIVEN];
	info->buffer_bytes = netlink_u64(attrs[DPUSCOPE_A_BUFFER_BYTES]);
	info->bytes[DPUSCOPE_TO_HOST] = netlink_u64(attrs[DPUSCOPE_A_BYTES_TO_HOST]);
	info->bytes[DPUSCOPE_TO_DPU] = netlink_u64(attrs[DPUSCOPE_A_BYTES_TO_DPU]);
	info->ops[DPUSCOPE_TO_HOST] = netlink_u64(attrs[DPUSCOPE_A_OPS_TO_HOST]);
	info->ops[DPUSCOPE_TO_DPU] = netlink_u64(attrs[DPUSCOPE_A_OPS_TO_DPU]);
	info->errors = netlink_u64(attrs[DPUSCOPE_A_ERRORS]);
	info->busy_ns = netlink_u64(attrs[DPUSCOPE_A_BUSY_NS]);
	return 0;
}

int netlink_get(const char *bdf, struct device_info *info)
{
	struct netlink_request request = {
		.cmd = DPUSCOPE_CMD_GET, .bdf = bdf, .reply = read_device, .arg = info,
	};
	int err = netlink_call(&request);

	if (err == -ENOPKG || err == -ENODEV || err == -ENOENT)
		return error_set(ENODEV, "%s is not bound; 'dpuscope list' shows what is", bdf);
	return err;
}

struct device_list {
	struct device_info *infos;
	size_t nr;
};

static int append_device(struct nlattr **attrs, void *arg)
{
	struct device_list *list = arg;
	struct device_info *info = array_append(&list->infos, &list->nr, sizeof(*info));

	return info ? read_device(attrs, info) : -ENOMEM;
}

int netlink_list(struct device_info **infos, size_t *nr)
{
	struct device_list list = {};
	struct netlink_request request = {
		.cmd = DPUSCOPE_CMD_GET, .dump = true, .reply = append_device, .arg = &list,
	};
	int err = netlink_call(&request);

	if (err) {
		free(list.infos);
		list = (struct device_list){};
	}
	*infos = list.infos;
	*nr = list.nr;
	return err == -ENOPKG ? 0 : err;
}

struct bind_call {
	const char *engine;
	uint32_t dma_bits;
	const char *via;
	const char *previous_driver;
	struct device_info *info;
};

static int fill_bind(struct nl_msg *msg, void *arg)
{
	const struct bind_call *call = arg;

	return nla_put_string(msg, DPUSCOPE_A_ENGINE, call->engine) ||
	       (call->dma_bits && nla_put_u32(msg, DPUSCOPE_A_DMA_BITS, call->dma_bits)) ||
	       (call->via && nla_put_string(msg, DPUSCOPE_A_VIA, call->via)) ||
	       (call->previous_driver && *call->previous_driver &&
		nla_put_string(msg, DPUSCOPE_A_PREVIOUS_DRIVER, call->previous_driver));
}

static int read_bound(struct nlattr **attrs, void *arg)
{
	const struct bind_call *call = arg;

	return read_device(attrs, call->info);
}

int netlink_bind(const char *bdf, const char *engine, uint32_t dma_bits, const char *via,
		 const char *previous_driver, struct device_info *info)
{
	struct bind_call call = { engine, dma_bits, via, previous_driver, info };
	struct netlink_request request = {
		.cmd = DPUSCOPE_CMD_BIND, .bdf = bdf,
		.fill = fill_bind, .reply = read_bound, .arg = &call,
	};

	return netlink_call(&request);
}

int netlink_unbind(const char *bdf)
{
	struct netlink_request request = { .cmd = DPUSCOPE_CMD_UNBIND, .bdf = bdf };

	return netlink_call(&request);
}
