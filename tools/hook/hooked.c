// SPDX-License-Identifier: GPL-2.0
/* Names the hook's rows, and reads its ledgers for profile and top. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "hook/hooked.h"

#define IN(group, name)		{ group, name, HOOKED_TO_HOST, true }
#define OUT(group, name)	{ group, name, HOOKED_TO_DPU, true }
#define BARE(group, name)	{ group, name, HOOKED_NO_FLOW, false }

const struct hooked_api hooked_apis[HOOK_NR_APIS] = {
	[HOOK_POST_RECV]	 = BARE("recv", "ibv_post_recv"),
	[HOOK_POST_SRQ_RECV]	 = BARE("recv", "ibv_post_srq_recv"),
	[HOOK_POST_SEND]	 = OUT("send", "ibv_post_send(send)"),
	[HOOK_POST_SEND_IMM]	 = OUT("send", "ibv_post_send(send_imm)"),
	[HOOK_POST_SEND_INV]	 = OUT("send", "ibv_post_send(send_inv)"),
	[HOOK_POST_TSO]		 = OUT("send", "ibv_post_send(tso)"),
	[HOOK_WR_SEND]		 = OUT("send", "ibv_wr_send"),
	[HOOK_WR_SEND_IMM]	 = OUT("send", "ibv_wr_send_imm"),
	[HOOK_WR_SEND_INV]	 = OUT("send", "ibv_wr_send_inv"),
	[HOOK_WR_TSO]		 = OUT("send", "ibv_wr_send_tso"),
	[HOOK_POST_READ]	 = IN("read", "ibv_post_send(read)"),
	[HOOK_WR_READ]		 = IN("read", "ibv_wr_rdma_read"),
	[HOOK_POST_WRITE]	 = OUT("write", "ibv_post_send(write)"),
	[HOOK_POST_WRITE_IMM]	 = OUT("write", "ibv_post_send(write_imm)"),
	[HOOK_POST_ATOMIC_WRITE] = OUT("write", "ibv_post_send(atomic_write)"),
	[HOOK_WR_WRITE]		 = OUT("write", "ibv_wr_rdma_write"),
	[HOOK_WR_WRITE_IMM]	 = OUT("write", "ibv_wr_rdma_write_imm"),
	[HOOK_WR_ATOMIC_WRITE]	 = OUT("write", "ibv_wr_atomic_write"),
	[HOOK_POST_CMP_SWP]	 = IN("atomic", "ibv_post_send(cmp_swp)"),
	[HOOK_POST_FETCH_ADD]	 = IN("atomic", "ibv_post_send(fetch_add)"),
	[HOOK_WR_CMP_SWP]	 = IN("atomic", "ibv_wr_atomic_cmp_swp"),
	[HOOK_WR_FETCH_ADD]	 = IN("atomic", "ibv_wr_atomic_fetch_add"),
	[HOOK_POST_OTHER]	 = BARE("other", "ibv_post_send(other)"),
	[HOOK_WR_LOCAL_INV]	 = BARE("other", "ibv_wr_local_inv"),
	[HOOK_WR_BIND_MW]	 = BARE("other", "ibv_wr_bind_mw"),
	[HOOK_POLL_TX]		 = BARE("cq read", "ibv_poll_cq(tx)"),
	[HOOK_POLL_RX]		 = IN("cq read", "ibv_poll_cq(rx)"),
	[HOOK_POLL_FAILED]	 = BARE("cq read", "ibv_poll_cq(failed)"),
	[HOOK_POLL_FLUSHED]	 = BARE("cq read", "ibv_poll_cq(flushed)"),
	[HOOK_CQ_EX_TX]		 = BARE("cq read", "ibv_cq_ex(tx)"),
	[HOOK_CQ_EX_RX]		 = IN("cq read", "ibv_cq_ex(rx)"),
	[HOOK_CQ_EX_RX_UNSIZED]	 = { "cq read", "ibv_cq_ex(rx_unsized)", HOOKED_TO_HOST, false },
	[HOOK_CQ_EX_FAILED]	 = BARE("cq read", "ibv_cq_ex(failed)"),
	[HOOK_CQ_EX_FLUSHED]	 = BARE("cq read", "ibv_cq_ex(flushed)"),
	[HOOK_REG_MR]		 = { "mr reg", "ibv_reg_mr", HOOKED_NO_FLOW, true },
	[HOOK_REG_DMABUF_MR]	 = { "mr reg", "ibv_reg_dmabuf_mr", HOOKED_NO_FLOW, true },
};

const char *const hooked_buckets[LEDGER_NR_BUCKETS] = {
	"0_64", "64_512", "512_1K", "1K_4K", "4K_64K", "64K_256K", "256K_1M", "1M_4M", "4M_UP",
};

int hooked_open_directory(void)
{
	int fd = open(ledger_directory(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(errno, "cannot open %s, where the hook keeps its counts",
				   ledger_directory());
	return fd;
}

int hooked_list(int dir_fd, size_t limit, void (*visit)(const struct ledger_name *name, void *arg),
		void *arg)
{
	int fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), err = 0;
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	struct ledger_name name;
	struct dirent *entry;

	if (!dir) {
		err = error_errno(errno, "cannot read %s", ledger_directory());
		if (fd >= 0)
			close(fd);
		return err;
	}
	for (size_t nr = 0; !err && (entry = readdir(dir)); nr++) {
		if (nr == limit)
			err = error_set(E2BIG, "%s has more than %zu files", ledger_directory(),
					limit);
		else if (ledger_parse_name(entry->d_name, &name))
			visit(&name, arg);
	}
	closedir(dir);
	return err;
}

bool hooked_read_header(int fd, struct ledger_header *header)
{
	if (pread(fd, header, sizeof(*header), 0) != sizeof(*header))
		return false;
	header->comm[sizeof(header->comm) - 1] = '\0';
	return !memcmp(header->magic, LEDGER_MAGIC, sizeof(LEDGER_MAGIC)) &&
	       header->nr_sheets <= LEDGER_MAX_SHEETS;
}

bool hooked_read_sheet(int fd, unsigned int index, struct ledger_sheet *sheet)
{
	off_t offset = sizeof(struct ledger_header) + (off_t)index * sizeof(*sheet);

	if (pread(fd, sheet, sizeof(*sheet), offset) != sizeof(*sheet))
		return false;
	sheet->device[sizeof(sheet->device) - 1] = '\0';
	sheet->port.rate[sizeof(sheet->port.rate) - 1] = '\0';
	return true;
}

bool hooked_read_timing(int fd, const struct ledger_header *header, struct ledger_timing *timing)
{
	off_t offset = offsetof(struct ledger_file, timing);

	if (!header->timed || pread(fd, timing, sizeof(*timing), offset) != sizeof(*timing))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(timing->devices); i++)
		timing->devices[i].name[LEDGER_DEVICE_LEN - 1] = '\0';
	return timing->nr_qps <= LEDGER_MAX_QPS;
}

bool hooked_read_qp(int fd, unsigned int index, struct ledger_qp *qp)
{
	off_t offset = offsetof(struct ledger_file, qps) + (off_t)index * sizeof(*qp);

	return pread(fd, qp, sizeof(*qp), offset) == sizeof(*qp) &&
	       qp->device < LEDGER_MAX_TIMED_DEVICES && qp->cq <= LEDGER_MAX_CQS;
}

uint64_t hooked_nr_samples(const uint64_t latencies[LEDGER_NR_LATENCIES])
{
	uint64_t nr = 0;

	for (int i = 0; i < LEDGER_NR_LATENCIES; i++)
		nr += latencies[i];
	return nr;
}

uint64_t hooked_percentile(const uint64_t latencies[LEDGER_NR_LATENCIES], double share)
{
	double rank = share * hooked_nr_samples(latencies);
	uint64_t seen = 0;

	for (int i = 0; i < LEDGER_NR_LATENCIES; i++) {
		seen += latencies[i];
		if (seen && seen >= rank)
			return dpuscope_histogram_middle(i);
	}
	return 0;
}
