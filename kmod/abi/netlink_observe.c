// SPDX-License-Identifier: GPL-2.0
/* Lets a netlink socket keep an observer on. The hold ends when the socket is closed. */
#include <linux/slab.h>
#include <net/sock.h>

#include "netlink.h"
#include "observe/observer.h"

/* A hold references @sk and @dev. It cannot use the port id, which a new socket may reuse. */
struct hold {
	struct list_head entry;
	struct sock *sk;
	struct dpuscope_device *dev;
};

static DEFINE_MUTEX(holds_lock);
static LIST_HEAD(holds);

static int add_hold(struct sock *sk, struct dpuscope_device *dev, struct dpuscope_error *err)
{
	struct hold *hold = kzalloc(sizeof(*hold), GFP_KERNEL);
	int ret;

	if (!hold)
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for the observer");
	ret = dpuscope_observer_hold(dev, err);
	if (ret) {
		kfree(hold);
		return ret;
	}
	sock_hold(sk);
	dpuscope_device_get(dev);
	hold->sk = sk;
	hold->dev = dev;
	list_add(&hold->entry, &holds);
	return 0;
}

static void drop_hold(struct hold *hold)
{
	list_del(&hold->entry);
	dpuscope_observer_release(hold->dev);
	dpuscope_device_put(hold->dev);
	sock_put(hold->sk);
	kfree(hold);
}

static struct hold *find_hold(const struct sock *sk, const struct dpuscope_device *dev)
{
	struct hold *hold;

	list_for_each_entry(hold, &holds, entry)
		if (hold->sk == sk && hold->dev == dev)
			return hold;
	return NULL;
}

static int set_hold(struct sock *sk, struct genl_info *info, struct dpuscope_error *err)
{
	struct dpuscope_device *dev = dpuscope_netlink_device(info, err);
	struct nlattr *control = info->attrs[DPUSCOPE_A_CONTROL];
	bool wanted = !control || nla_get_u8(control);
	struct hold *hold;
	int ret = 0;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	mutex_lock(&holds_lock);
	hold = find_hold(sk, dev);
	if (wanted && !hold)
		ret = add_hold(sk, dev, err);
	else if (!wanted && hold)
		drop_hold(hold);
	mutex_unlock(&holds_lock);
	dpuscope_device_put(dev);
	return ret;
}

int dpuscope_netlink_observe(struct sk_buff *skb, struct genl_info *info)
{
	struct dpuscope_error err;
	int ret;

	ret = dpuscope_netlink_check_admin(skb, &err) ?: set_hold(NETLINK_CB(skb).sk, info, &err);
	return dpuscope_netlink_finish(skb, info, ret, &err);
}

static void drop_holds(bool all)
{
	struct hold *hold, *next;

	mutex_lock(&holds_lock);
	list_for_each_entry_safe(hold, next, &holds, entry)
		if (all || sock_flag(hold->sk, SOCK_DEAD))
			drop_hold(hold);
	mutex_unlock(&holds_lock);
}

static int socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *notify = data;

	if (event == NETLINK_URELEASE && notify->protocol == NETLINK_GENERIC && !list_empty(&holds))
		drop_holds(false);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_event };

int __init dpuscope_netlink_holds_init(void)
{
	return netlink_register_notifier(&socket_notifier);
}

void dpuscope_netlink_holds_exit(void)
{
	netlink_unregister_notifier(&socket_notifier);
	drop_holds(true);
}
