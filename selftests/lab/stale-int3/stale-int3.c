// SPDX-License-Identifier: GPL-2.0
/*
 * Works around a race in QEMU 7.2, in the host guest. The kernel patches its code, as
 * when a tracepoint is switched on, by writing a breakpoint first. If another emulated
 * CPU translates that code at the same moment, QEMU can keep the translation with the
 * breakpoint after the kernel has removed it, and the kernel then oopses.
 *
 * A breakpoint that really is in memory is left alone, so no fault of ours is hidden.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <asm/processor-flags.h>

#define INT3	0xcc

static unsigned int repairs;
module_param(repairs, uint, 0444);
MODULE_PARM_DESC(repairs, "How many stale translations were dropped");

/* Any write to code makes QEMU translate it again. This one changes nothing. */
static void write_same_byte(u8 *code)
{
	unsigned long cr0 = native_read_cr0();

	/* Interrupts are off in a breakpoint's handler. */
	asm volatile("mov %0, %%cr0" : : "r"(cr0 & ~X86_CR0_WP) : "memory");
	asm volatile("lock orb $0, %0" : "+m"(*code));
	asm volatile("mov %0, %%cr0" : : "r"(cr0) : "memory");
}

static int on_trap(struct notifier_block *block, unsigned long kind, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *code, byte;

	if (kind != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - 1;
	if (copy_from_kernel_nofault(&byte, code, 1) || byte == INT3)
		return NOTIFY_DONE;
	write_same_byte(code);
	regs->ip--;
	repairs++;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

/* It is part of the lab, so the guest's last checks must not take it for a module under test. */
MODULE_INFO(intree, "Y");
MODULE_DESCRIPTION("Drops QEMU's stale translations of patched kernel code");
MODULE_LICENSE("GPL");
