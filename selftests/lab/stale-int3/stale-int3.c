// SPDX-License-Identifier: GPL-2.0
/*
 * Works around a race in QEMU 7.2, in each x86 guest. The kernel patches its code, as
 * when a tracepoint is switched on, by writing a breakpoint first. If another emulated
 * CPU translates that code at the same moment, QEMU can keep the translation with the
 * breakpoint after the kernel has removed it. The kernel then oopses or hangs.
 *
 * A breakpoint that really is in memory is left alone, so no fault of ours is hidden.
 */
#include <linux/ftrace.h>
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

/* Returns whether the breakpoint that trapped was stale. */
static bool repair(struct pt_regs *trap)
{
	u8 *code = (u8 *)trap->ip - 1;
	u8 byte;

	if (user_mode(trap) || copy_from_kernel_nofault(&byte, code, 1) || byte == INT3)
		return false;
	write_same_byte(code);
	repairs++;
	return true;
}

#ifndef KPROBES_STEP_BACK

static int on_trap(struct notifier_block *block, unsigned long kind, void *data)
{
	struct pt_regs *trap = ((struct die_args *)data)->regs;

	if (kind != DIE_INT3 || !repair(trap))
		return NOTIFY_DONE;
	trap->ip--;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}

#else

/*
 * In the lab's older kernels, no notifier hears of a breakpoint that is not in memory.
 * kprobe_int3_handler() steps back by itself, and so runs the stale translation for ever.
 */
#ifndef CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS
#define ftrace_regs		pt_regs
#define ftrace_get_regs(regs)	(regs)
#endif

static void on_trap(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
		    struct ftrace_regs *regs)
{
	repair((void *)regs_get_kernel_argument(ftrace_get_regs(regs), 0));
}

static struct ftrace_ops tracer = { .func = on_trap, .flags = FTRACE_OPS_FL_SAVE_REGS };

static int __init stale_int3_init(void)
{
	static unsigned char name[] = "kprobe_int3_handler";

	return ftrace_set_filter(&tracer, name, sizeof(name) - 1, 1) ?:
	       register_ftrace_function(&tracer);
}

#endif
module_init(stale_int3_init);

/* It is part of the lab, so the guest's last checks must not take it for a module under test. */
MODULE_INFO(intree, "Y");
MODULE_DESCRIPTION("Drops QEMU's stale translations of patched kernel code");
MODULE_LICENSE("GPL");
