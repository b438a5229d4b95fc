/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the observer which DMA mapping functions this kernel has out of line. */
#ifndef DPUSCOPE_COMPAT_DMA_H
#define DPUSCOPE_COMPAT_DMA_H

#include "kmod/compat/probed.h"

/* The compiler cannot check what tracepoints and kprobes pass, so a compile probe does. */
#ifdef DPUSCOPE_HAVE_DMA_KNOWN_ARGUMENTS
#define DPUSCOPE_DMA_ARGUMENTS_KNOWN	true
#else
#define DPUSCOPE_DMA_ARGUMENTS_KNOWN	false
#endif

/* In older kernels, dma_map_sgtable() is an inline wrapper of dma_map_sg_attrs(). */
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

/* Other functions wrap dma_map_phys(), perhaps inline, so kprobes would miscount mappings. */
#ifdef DPUSCOPE_HAVE_DMA_MAP_PHYS
#define DPUSCOPE_DMA_PHYS_CALLED	true
#else
#define DPUSCOPE_DMA_PHYS_CALLED	false
#endif

#endif
