/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DPUSCOPE_TESTED_H
#define DPUSCOPE_TESTED_H

#include <linux/export.h>

/* For the KUnit modules. Older kernels lack EXPORT_SYMBOL_IF_KUNIT. */
#if IS_ENABLED(CONFIG_KUNIT)
#define EXPORT_SYMBOL_IF_TESTED		EXPORT_SYMBOL_GPL
#else
#define EXPORT_SYMBOL_IF_TESTED(...)
#endif

#endif
