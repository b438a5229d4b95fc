/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the DMA API's mapping functions drivers really call into. */
#ifndef DPUSCOPE_COMPAT_DMA_H
#define DPUSCOPE_COMPAT_DMA_H

#include "kmod/compat/probed.h"

/* Nothing else checks the types of what a tracepoint or a kprobe hands to the observer. */
#ifdef DPUSCOPE_HAVE_DMA_KNOWN_ARGUMENTS
#define DPUSCOPE_DMA_ARGUMENTS_KNOWN	true
#else
#define DPUSCOPE_DMA_ARGUMENTS_KNOWN	false
#endif

/* It began as an inline wrapper of dma_map_sg_attrs(). */
#ifdef DPUSCOPE_HAVE_DMA_MAP_SGTABLE_EXTERN
#define DPUSCOPE_DMA_SGTABLE_CALLED	true
#else
#define DPUSCOPE_DMA_SGTABLE_CALLED	false
#endif

#if defined(DPUSCOPE_HAVE_DMA_IOVA_LINK) && defined(CONFIG_IOMMU_DMA)
#define DPUSCOPE_DMA_IOVA_CALLED	true
#else
#define DPUSCOPE_DMA_IOVA_CALLED	false
#endif

/* The older functions wrap it, perhaps inlined, so kprobes would count twice or not at all. */
#ifdef DPUSCOPE_HAVE_DMA_MAP_PHYS
#define DPUSCOPE_DMA_PHYS_CALLED	true
#else
#define DPUSCOPE_DMA_PHYS_CALLED	false
#endif

#endif
