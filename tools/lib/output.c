// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/error.h"
#include "lib/file.h"
#include "lib/interrupt.h"
#include "lib/output.h"

int output_save(const char *name, int (*print)(FILE *out, const void *arg), const void *arg)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);
	int err;

	if (!out)
		return error_errno(errno, "cannot write %s", name);
	err = print(out, arg);
	if ((ferror(out) | fclose(out)) && !err)
		err = error_errno(ENOMEM, "cannot write %s", name);
	/* Or a signal would leave the temporary file behind. */
	interrupt_catch();
	if (!err)
		err = file_write(name, text, len, 0);
	free(text);
	return err;
}
