// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

static __maybe_unused bool probe(struct page *page)
{
	return PageType(page, PG_kmemcg);
}
