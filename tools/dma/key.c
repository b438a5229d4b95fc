// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "dma/failure.h"
#include "dma/firmware.h"
#include "dma/library.h"

/* Firmware may keep a key while it has an alias, and an agent that is leaving drops its own. */
#define WITHDRAW_MS		1000
#define WITHDRAW_RETRY_US	20000

static int open_to_card(struct dma_export *export, void *data)
{
	struct dma_ticket *ticket = &export->ticket;
	struct dma_card *card = export->card;
	uint32_t umem_id;

	if (getrandom(ticket->access_key, sizeof(ticket->access_key), 0) !=
	    sizeof(ticket->access_key))
		return error_errno(errno, "cannot make a random access key");
	export->umem = dma_library.register_umem(card->verbs, data,
						 roundup(ticket->len, sysconf(_SC_PAGESIZE)),
						 &umem_id);
	if (!export->umem)
		return dma_fail_pin(card, "CREATE_UMEM", errno, ticket->len);
	dma_count_pinned(ticket->len);
	return dma_firmware_create_mkey(card, umem_id, ticket, &export->mkey) ?:
	       dma_firmware_allow(card, ticket);
}

int dma_export_create(struct dma_export *export, struct dma_card *card, void *data, size_t len)
{
	struct error_saved failure;
	int err;

	*export = (struct dma_export) {
		.ticket = { .addr = (uintptr_t)data, .len = len, .vhca_id = card->caps.vhca_id },
		.card = card,
	};
	err = open_to_card(export, data);
	if (err) {
		error_save(&failure);
		dma_export_withdraw(export);
		error_restore(&failure);
	}
	return err;
}

static int destroy_mkey(struct dma_export *export)
{
	uint64_t deadline_ns = clock_after_ms(WITHDRAW_MS);

	for (;;) {
		int errnum = dma_library.devx_obj_destroy(export->mkey);

		if (!errnum)
			return 0;
		if (monotonic_ns() >= deadline_ns)
			return dma_fail_errno(export->card, "DESTROY_MKEY", errnum);
		usleep(WITHDRAW_RETRY_US);
	}
}

static int destroy_umem(struct dma_export *export)
{
	int errnum = dma_library.devx_umem_dereg(export->umem);

	if (errnum)
		return dma_fail_errno(export->card, "DESTROY_UMEM", errnum);
	dma_count_unpinned(export->ticket.len);
	return 0;
}

int dma_export_withdraw(struct dma_export *export)
{
	int err = export->mkey ? destroy_mkey(export) : 0;

	if (!err && export->umem)
		err = destroy_umem(export);
	explicit_bzero(export, sizeof(*export));
	return err;
}

/*
 * Firmware decides. The GUIDs only explain a refusal, so that a card whose two sides
 * report different ones still works.
 */
int dma_alias_create(struct dma_alias *alias, struct dma_card *card,
		     const struct dma_descriptor *host, const struct dma_ticket *ticket)
{
	int err;

	*alias = (struct dma_alias){ .addr = ticket->addr, .len = ticket->len };
	/* The host marks its results as emulated by its own card alone. */
	if (card->caps.simulated && !host->simulated)
		return error_set(EXDEV,
				 "%s is simulated and the host's function is not, so they are on two different cards",
				 card->caps.device);
	err = dma_firmware_create_alias(card, ticket, alias);
	if (!err)
		return 0;
	if (card->caps.sys_image_guid != host->sys_image_guid)
		return error_prefix(-EXDEV,
				    "the host's function and %s are on two different cards (sys_image_guid %016jx and %016jx); check -p on both sides",
				    card->caps.device, (uintmax_t)host->sys_image_guid,
				    (uintmax_t)card->caps.sys_image_guid);
	/* A stream's descriptor comes from a command that is still running. */
	if (host->transport == DPUSCOPE_WIRE_STREAM)
		return error_prefix(err, "cannot reach the host's memory");
	return error_prefix(err,
			    "cannot reach the host's memory, so the descriptor is probably stale; copy the current one");
}

void dma_alias_drop(struct dma_alias *alias)
{
	if (alias->object)
		dma_library.devx_obj_destroy(alias->object);
	*alias = (struct dma_alias){};
}

int dma_local_register(struct dma_local *local, struct dma_card *card, void *data, size_t len)
{
	*local = (struct dma_local){};
	local->mr = dma_library.reg_mr(card->pd, data, len, IBV_ACCESS_LOCAL_WRITE);
	if (!local->mr)
		return dma_fail_pin(card, "REG_MR", errno, len);
	local->lkey = local->mr->lkey;
	dma_count_pinned(local->mr->length);
	return 0;
}

void dma_local_release(struct dma_local *local)
{
	if (local->mr) {
		dma_count_unpinned(local->mr->length);
		dma_library.dereg_mr(local->mr);
	}
	*local = (struct dma_local){};
}
