/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source is written for current kernels, and this supplies what older ones
 * lack. Each DPUSCOPE_HAVE_NAME says that probes/name.c compiled.
 */
#ifndef DPUSCOPE_COMPAT_H
#define DPUSCOPE_COMPAT_H

#include <linux/device.h>
#include <linux/mm.h>

#include "kmod/compat/probed.h"

/* Older kernels' class_create() also takes the owning module. */
#ifndef DPUSCOPE_HAVE_CLASS_CREATE_NAME
static inline struct class *dpuscope_class_create(const char *name)
{
	return class_create(THIS_MODULE, name);
}

#undef class_create
#define class_create dpuscope_class_create
#endif

/* Kernels without per-VMA locks have no vm_flags_set(), and write the field directly. */
#ifndef DPUSCOPE_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags |= flags;
}
#endif

/* Older kernels mark a charged page in its map count, so user space cannot map such a page. */
#if defined(DPUSCOPE_HAVE_PAGE_TYPE_KMEMCG) && defined(CONFIG_MEMCG_KMEM)
#define DPUSCOPE_CHARGED_PAGES_MAP	false
#else
#define DPUSCOPE_CHARGED_PAGES_MAP	true
#endif

#endif
