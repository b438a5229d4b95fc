// SPDX-License-Identifier: GPL-2.0
/*
 * A channel belongs to its file. Once it has ended it refers to nothing else, and so
 * it may outlive the buffer, the binding and the engine's module.
 */
#include <linux/anon_inodes.h>
#include <linux/fs.h>
#include <linux/kfifo.h>
#include <linux/kref.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "channel.h"

/* It holds the longest request, and the END and the BYE that may overtake it. */
#define QUEUE_BYTES	(2 * DPUSCOPE_WIRE_MAX_MESSAGE)

/**
 * struct channel - one open file
 * @entry: in the list of channels that have not ended. channels_lock guards this and @conv
 * @agents: those of its buffer, or NULL once it has ended. It changes under both locks
 * @conv: its conversation, from the agent's admission until the file or the conversation ends
 * @lock: guards @queue. It nests inside the agents' lock
 * @queue: the messages that wait to be read
 * @wait: woken when @queue gains a message, and when the channel ends
 * @ref: the file has one reference, and the conversation has another
 */
struct channel {
	struct list_head entry;
	struct dpuscope_agents *agents;
	struct dpuscope_conversation *conv;
	spinlock_t lock;	/* see above */
	struct kfifo_rec_ptr_2 queue;
	wait_queue_head_t wait;
	struct kref ref;
};

/* This nests inside the device's map_lock, so user memory is never touched under it. */
static DEFINE_MUTEX(channels_lock);
static LIST_HEAD(channels);

static void free_channel(struct kref *ref)
{
	struct channel *channel = container_of(ref, struct channel, ref);

	kfifo_free(&channel->queue);
	kfree(channel);
}

static void end(struct channel *channel)
{
	lockdep_assert_held(&channels_lock);
	list_del_init(&channel->entry);
	channel->conv = NULL;
	spin_lock(&channel->lock);
	channel->agents = NULL;
	spin_unlock(&channel->lock);
	wake_up_all(&channel->wait);
}

static int enqueue(struct channel *channel, const void *message, size_t len)
{
	bool fits;

	spin_lock(&channel->lock);
	fits = kfifo_in(&channel->queue, message, len);
	spin_unlock(&channel->lock);
	wake_up_all(&channel->wait);
	return fits ? 0 : -ENOBUFS;
}

static void answer(struct channel *channel, const struct dpuscope_caller *caller, u32 refusal)
{
	struct dpuscope_wire_answer answer = dpuscope_message_answer(caller, refusal);

	/* This is the first message, so there is room. */
	enqueue(channel, &answer, sizeof(answer));
}

static int transport_open(struct dpuscope_conversation *conv, void *request)
{
	struct channel *channel = request;

	kref_get(&channel->ref);
	conv->priv = channel;
	channel->conv = conv;
	answer(channel, &conv->caller, DPUSCOPE_WIRE_ACCEPTED);
	return 0;
}

static int transport_send(struct dpuscope_conversation *conv,
			  const struct dpuscope_wire_header *message)
{
	return enqueue(conv->priv, message, le16_to_cpu(message->len));
}

/* BYE needs no time to arrive, since what is queued can be read after the end. */
static void transport_close(struct dpuscope_conversation *conv)
{
	struct channel *channel = conv->priv;

	mutex_lock(&channels_lock);
	end(channel);
	mutex_unlock(&channels_lock);
	kref_put(&channel->ref, free_channel);
}

static const struct dpuscope_transport transport = {
	.open = transport_open,
	.send = transport_send,
	.close = transport_close,
};

/* No secret is asked for. The owner has checked the agent, which needs its access key. */
static void take_request(struct channel *channel, const void *request, size_t len)
{
	struct dpuscope_caller caller;
	u32 refusal = dpuscope_message_request(request, len, NULL, &caller);

	strscpy(caller.origin, "the DPU", sizeof(caller.origin));
	if (!refusal && (caller.role == DPUSCOPE_WIRE_LANE || len > DPUSCOPE_WIRE_MAX_MESSAGE))
		refusal = DPUSCOPE_WIRE_BAD_REQUEST;
	refusal = refusal ?: dpuscope_agents_admit(channel->agents, &caller, &transport, channel);
	if (!refusal)
		return;
	dpuscope_agents_note_refusal(channel->agents, &caller, refusal);
	answer(channel, &caller, refusal);
	end(channel);
}

static ssize_t channel_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	/* A message that is too long is refused for its length alone. */
	void *message = memdup_user(from, min_t(size_t, len, DPUSCOPE_WIRE_MAX_MESSAGE));
	struct channel *channel = file->private_data;
	ssize_t ret = len;

	if (IS_ERR(message))
		return PTR_ERR(message);
	mutex_lock(&channels_lock);
	if (channel->conv)
		dpuscope_conversation_receive(channel->conv, message, len);
	else if (channel->agents)
		take_request(channel, message, len);
	else
		ret = -EPIPE;
	mutex_unlock(&channels_lock);
	kfree(message);
	return ret;
}

/* Returns the length of the next message, 0 after the last one, or -errno. */
static ssize_t dequeue(struct channel *channel, void *to, size_t room)
{
	ssize_t ret;

	spin_lock(&channel->lock);
	if (kfifo_is_empty(&channel->queue))
		ret = channel->agents ? -EAGAIN : 0;
	else if (kfifo_peek_len(&channel->queue) > room)
		ret = -EMSGSIZE;
	else
		ret = kfifo_out(&channel->queue, to, room);
	spin_unlock(&channel->lock);
	return ret;
}

static __poll_t events_of(struct channel *channel)
{
	__poll_t events;

	spin_lock(&channel->lock);
	events = channel->agents ? EPOLLOUT | EPOLLWRNORM : EPOLLHUP;
	if (!channel->agents || !kfifo_is_empty(&channel->queue))
		events |= EPOLLIN | EPOLLRDNORM;
	spin_unlock(&channel->lock);
	return events;
}

static ssize_t channel_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	size_t room = min_t(size_t, len, DPUSCOPE_WIRE_MAX_MESSAGE);
	struct channel *channel = file->private_data;
	bool blocking = !(file->f_flags & O_NONBLOCK);
	void *message = kmalloc(room, GFP_KERNEL);
	ssize_t ret;

	if (!message)
		return -ENOMEM;
	while ((ret = dequeue(channel, message, room)) == -EAGAIN && blocking) {
		ret = wait_event_interruptible(channel->wait, events_of(channel) & EPOLLIN);
		if (ret)
			break;
	}
	if (ret > 0 && copy_to_user(to, message, ret))
		ret = -EFAULT;
	kfree(message);
	return ret;
}

static __poll_t channel_poll(struct file *file, poll_table *table)
{
	struct channel *channel = file->private_data;

	poll_wait(file, &channel->wait, table);
	return events_of(channel);
}

static int channel_release(struct inode *inode, struct file *file)
{
	struct channel *channel = file->private_data;

	mutex_lock(&channels_lock);
	if (channel->conv)
		dpuscope_conversation_lost(channel->conv, NULL);
	end(channel);
	mutex_unlock(&channels_lock);
	kref_put(&channel->ref, free_channel);
	return 0;
}

static const struct file_operations channel_fops = {
	.owner = THIS_MODULE,
	.read = channel_read,
	.write = channel_write,
	.poll = channel_poll,
	.release = channel_release,
};

/* Another thread may write or close the new file at once, and then waits for channels_lock. */
static int add(struct channel *channel)
{
	struct channel *other;
	int nr = 0, fd;

	lockdep_assert_held(&channels_lock);
	list_for_each_entry(other, &channels, entry)
		nr += other->agents == channel->agents;
	if (nr >= DPUSCOPE_MAX_CHANNELS)
		return -EMFILE;
	fd = anon_inode_getfd("dpuscope-channel", &channel_fops, channel, O_RDWR | O_CLOEXEC);
	if (fd >= 0)
		list_add(&channel->entry, &channels);
	return fd;
}

int dpuscope_channel_open(struct dpuscope_device *dev, struct dpuscope_error *err)
{
	struct channel *channel = kzalloc(sizeof(*channel), GFP_KERNEL_ACCOUNT);
	int ret = -ENOMEM;

	if (channel && !kfifo_alloc(&channel->queue, QUEUE_BYTES, GFP_KERNEL_ACCOUNT)) {
		channel->agents = dev->agents;
		spin_lock_init(&channel->lock);
		init_waitqueue_head(&channel->wait);
		kref_init(&channel->ref);
		mutex_lock(&channels_lock);
		ret = add(channel);
		mutex_unlock(&channels_lock);
	}
	if (ret >= 0)
		return ret;
	if (channel)
		free_channel(&channel->ref);
	if (ret == -ENOMEM)
		return dpuscope_error_set(err, ret, "not enough memory for a channel");
	return dpuscope_error_set(err, ret,
				  "%s: cannot open a channel (%pe): a buffer may have %d, and each is an open file",
				  dpuscope_device_name(dev), ERR_PTR(ret), DPUSCOPE_MAX_CHANNELS);
}
EXPORT_SYMBOL_GPL(dpuscope_channel_open);

void dpuscope_channels_shut(struct dpuscope_device *dev)
{
	struct channel *channel, *next;

	mutex_lock(&channels_lock);
	list_for_each_entry_safe(channel, next, &channels, entry)
		if (channel->agents == dev->agents && !channel->conv)
			end(channel);
	mutex_unlock(&channels_lock);
}
EXPORT_SYMBOL_GPL(dpuscope_channels_shut);
