// SPDX-License-Identifier: GPL-2.0
/*
 * The part of the simulated card that needs the host guest's kernel. It pins an
 * exported key's pages and lists them for the DPU guest, which writes to them
 * directly. When the file is closed, also by the death of its process, it marks the
 * list dead, and keeps the pages until no copy uses them.
 */
#include <linux/bitmap.h>
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "shared.h"

#define IVSHMEM_DEVICE	0x1110
#define IVSHMEM_BAR	2
/* card_shared.frames is handed out in blocks of this many entries. */
#define BLOCK_FRAMES	256
#define NR_BLOCKS	(CARD_FRAMES / BLOCK_FRAMES)
/* A copier that was killed stays busy for good. One that was only stopped gets this long. */
#define PATIENCE	(120 * HZ)

struct pin {
	/* The slot is free if this is NULL. */
	struct page **pages;
	unsigned long nr_pages;
	unsigned long first_block;
	bool closed;
	unsigned long deadline;
};

static void reap(struct work_struct *work);

static struct card_shared __iomem *shared;
static DEFINE_MUTEX(lock);
static DECLARE_DELAYED_WORK(reaper, reap);
static DECLARE_BITMAP(blocks, NR_BLOCKS);
static struct pin pins[CARD_PINS];
static u32 last_serial;

static struct card_gate __iomem *gate_of(const struct pin *pin)
{
	return &shared->pins[pin - pins].gate;
}

static bool is_busy(const struct pin *pin)
{
	return readl(&gate_of(pin)->busy);
}

static void unpin(struct pin *pin)
{
	if (is_busy(pin) && time_after(jiffies, pin->deadline))
		writel(0, &gate_of(pin)->busy);
	bitmap_clear(blocks, pin->first_block, DIV_ROUND_UP(pin->nr_pages, BLOCK_FRAMES));
	unpin_user_pages(pin->pages, pin->nr_pages);
	kvfree(pin->pages);
	*pin = (struct pin){};
}

static void reap(struct work_struct *work)
{
	struct pin *pin;

	mutex_lock(&lock);
	for (pin = pins; pin < pins + CARD_PINS; pin++) {
		if (!pin->closed)
			continue;
		if (!is_busy(pin) || time_after(jiffies, pin->deadline))
			unpin(pin);
		else
			schedule_delayed_work(&reaper, HZ);
	}
	mutex_unlock(&lock);
}

static int pin_pages(struct pin *pin, const struct card_pin_request *request)
{
	unsigned int flags = FOLL_LONGTERM | (request->writable ? FOLL_WRITE : 0);
	unsigned long start = request->address & PAGE_MASK, done = 0;

	pin->pages = kvmalloc_array(pin->nr_pages, sizeof(*pin->pages), GFP_KERNEL);
	if (!pin->pages)
		return -ENOMEM;
	while (done < pin->nr_pages) {
		int nr = pin_user_pages_fast(start + done * PAGE_SIZE, pin->nr_pages - done, flags,
					     pin->pages + done);

		if (nr <= 0) {
			unpin_user_pages(pin->pages, done);
			kvfree(pin->pages);
			pin->pages = NULL;
			return nr ?: -EFAULT;
		}
		done += nr;
	}
	return 0;
}

static int publish(struct file *file, struct card_pin_request *request)
{
	unsigned long nr_blocks, first, i;
	struct pin *pin = pins;
	int err;

	if (file->private_data || !request->length ||
	    request->length > (u64)CARD_FRAMES * PAGE_SIZE)
		return -EINVAL;
	while (pin->pages)
		if (++pin == pins + CARD_PINS)
			return -ENOSPC;
	pin->nr_pages = DIV_ROUND_UP(offset_in_page(request->address) + request->length, PAGE_SIZE);
	nr_blocks = DIV_ROUND_UP(pin->nr_pages, BLOCK_FRAMES);
	pin->first_block = bitmap_find_next_zero_area(blocks, NR_BLOCKS, 0, nr_blocks, 0);
	if (pin->first_block >= NR_BLOCKS)
		return -ENOSPC;
	err = pin_pages(pin, request);
	if (err)
		return err;

	bitmap_set(blocks, pin->first_block, nr_blocks);
	first = pin->first_block * BLOCK_FRAMES;
	for (i = 0; i < pin->nr_pages; i++)
		writel(page_to_pfn(pin->pages[i]), &shared->frames[first + i]);
	request->pin = pin - pins;
	request->serial = ++last_serial;
	writel(first, &shared->pins[request->pin].first);
	writel(request->serial, &gate_of(pin)->serial);
	file->private_data = pin;
	return 0;
}

static long pin_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct card_pin_request request;
	int err;

	if (command != CARD_PIN)
		return -ENOTTY;
	if (copy_from_user(&request, (void __user *)arg, sizeof(request)))
		return -EFAULT;
	mutex_lock(&lock);
	err = publish(file, &request);
	mutex_unlock(&lock);
	if (!err && copy_to_user((void __user *)arg, &request, sizeof(request)))
		return -EFAULT;
	return err;
}

static int pin_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static int pin_release(struct inode *inode, struct file *file)
{
	unsigned long drained = jiffies + msecs_to_jiffies(CARD_DRAIN_MS);
	struct pin *pin = file->private_data;

	if (!pin)
		return 0;
	writel(0, &gate_of(pin)->serial);
	/* Pairs with gate_enter(): either it sees the serial gone, or we see it busy. */
	mb();
	while (is_busy(pin) && time_before(jiffies, drained))
		usleep_range(500, 1000);

	mutex_lock(&lock);
	pin->closed = true;
	pin->deadline = jiffies + PATIENCE;
	mutex_unlock(&lock);
	reap(NULL);
	return 0;
}

static const struct file_operations pin_operations = {
	.owner = THIS_MODULE,
	.open = pin_open,
	.unlocked_ioctl = pin_ioctl,
	.release = pin_release,
};

static struct miscdevice pin_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "card-pin",
	.fops = &pin_operations,
	.mode = 0666,
};

static int __init pin_init(void)
{
	struct pci_dev *pdev = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET, IVSHMEM_DEVICE, NULL);
	int err;

	if (!pdev)
		return -ENODEV;
	/* The region is not requested, since programs map it through sysfs too. */
	shared = pci_ioremap_bar(pdev, IVSHMEM_BAR);
	pci_dev_put(pdev);
	if (!shared)
		return -ENOMEM;
	err = misc_register(&pin_device);
	if (err)
		iounmap(shared);
	return err;
}
module_init(pin_init);

static void __exit pin_exit(void)
{
	struct pin *pin;

	misc_deregister(&pin_device);
	cancel_delayed_work_sync(&reaper);
	for (pin = pins; pin < pins + CARD_PINS; pin++)
		if (pin->pages)
			unpin(pin);
	iounmap(shared);
}
module_exit(pin_exit);

MODULE_DESCRIPTION("Pins the host's memory for the lab's simulated card");
MODULE_LICENSE("GPL");
