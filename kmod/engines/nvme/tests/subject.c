// SPDX-License-Identifier: GPL-2.0
/* The code under test. kbuild cannot link one object into two modules. */
#include <linux/module.h>

#include "../admin.c"
#include "../controller.c"
#include "../lane.c"
#include "../prp.c"
#include "../queue.c"
#include "../quirks.c"

MODULE_DESCRIPTION("KUnit tests of dpuscope's nvme engine");
MODULE_LICENSE("GPL");
