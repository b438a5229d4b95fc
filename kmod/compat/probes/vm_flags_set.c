// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

static __maybe_unused void probe(struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_DONTEXPAND);
}
