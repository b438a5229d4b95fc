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

/* It took the owning module too. */
#ifndef DPUSCOPE_HAVE_CLASS_CREATE_NAME
static inline struct class *dpuscope_class_create(const char *name)
{
	return class_create(THIS_MODULE, name);
}

#undef class_create
#define class_create dpuscope_class_create
#endif

/* The flags were a plain field before VMAs had locks of their own. */
#ifndef DPUSCOPE_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags |= flags;
}
#endif

/* A cgroup's charge was once recorded where the page's count of user mappings goes. */
#if defined(DPUSCOPE_HAVE_PAGE_TYPE_KMEMCG) && defined(CONFIG_MEMCG_KMEM)
#define DPUSCOPE_CHARGED_PAGES_MAP	false
#else
#define DPUSCOPE_CHARGED_PAGES_MAP	true
#endif

#endif
