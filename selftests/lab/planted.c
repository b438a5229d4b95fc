// SPDX-License-Identifier: GPL-2.0
/* A module that misbehaves on request, to show that the lab notices. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#define PLANTED_LEAKS 16

static bool warn;
module_param(warn, bool, 0444);
MODULE_PARM_DESC(warn, "log a warning");

static bool leak;
module_param(leak, bool, 0444);
MODULE_PARM_DESC(leak, "lose some memory");

static bool invert;
module_param(invert, bool, 0444);
MODULE_PARM_DESC(invert, "take two locks in both orders");

static bool stale;
module_param(stale, bool, 0444);
MODULE_PARM_DESC(stale, "trap at a breakpoint that is not in memory");

static DEFINE_MUTEX(first_lock);
static DEFINE_MUTEX(second_lock);
static void *last_allocation;

static void take_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static int __init planted_init(void)
{
	int i;

	WARN(warn, "planted warning\n");
	/* A stale pointer on some stack can hide one object, but not many. */
	for (i = 0; leak && i < PLANTED_LEAKS; i++)
		WRITE_ONCE(last_allocation, kzalloc(1000, GFP_KERNEL));
	/* This is the long form of "int $3". From one byte back, it reads "add %eax, %eax". */
	if (stale)
		asm volatile(".byte 0xcd, 0x03, 0xc0" : : : "eax", "cc");
	if (invert) {
		take_both(&first_lock, &second_lock);
		take_both(&second_lock, &first_lock);
	}
	return 0;
}

static void __exit planted_exit(void)
{
}

module_init(planted_init);
module_exit(planted_exit);
MODULE_DESCRIPTION("Planted faults for the dpuscope lab's self-test");
MODULE_LICENSE("GPL");
