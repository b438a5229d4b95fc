// SPDX-License-Identifier: GPL-2.0
/* The names and the contents of the hook's files, which any user can write. */
#include <unistd.h>

#include "fuzz.h"
#include "hook/hooked.h"

void fuzz(char *text, size_t len)
{
	struct ledger_header header;
	struct ledger_sheet sheet;
	struct ledger_timing timing;
	struct ledger_name name;
	struct ledger_qp qp;
	int fd = fuzz_file(text, len);

	if (ledger_parse_name(text, &name))
		assert(!strchr(text, '/') && !strcmp(text, ledger_format_name(&name).text));
	/* Room for one sheet, and for all but a byte of the next. */
	if (ftruncate(fd, sizeof(header) + 2 * sizeof(sheet) - 1))
		abort();
	if (!hooked_read_header(fd, &header))
		return;
	assert(header.nr_sheets <= LEDGER_MAX_SHEETS && strlen(header.comm) < sizeof(header.comm));
	assert(hooked_read_sheet(fd, 0, &sheet) && strlen(sheet.device) < sizeof(sheet.device));
	assert(!hooked_read_sheet(fd, header.nr_sheets ?: 1, &sheet));
	assert(!hooked_read_timing(fd, &header, &timing) && !hooked_read_qp(fd, 0, &qp));
}
