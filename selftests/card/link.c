// SPDX-License-Identifier: GPL-2.0
/* Who owns which link, and the memory that a list of segments names. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "card.h"
#include "layout.h"

static struct links *links;

static bool map_links(void)
{
	void *memory;
	int fd;

	if (links)
		return true;
	fd = card_open_file("links", O_RDWR);
	if (fd < 0)
		return false;
	memory = mmap(NULL, sizeof(*links), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	real_close(fd);
	links = memory == MAP_FAILED ? NULL : memory;
	return links;
}

static bool is_alive(pid_t pid)
{
	return pid && (!kill(pid, 0) || errno != ESRCH);
}

static struct link_owner *owner_of(const struct link *link)
{
	return &links->owners[link - links->each];
}

void link_open(struct qp *qp)
{
	for (int i = 0; i < NR_LINKS && map_links(); i++) {
		struct link_owner *owner = &links->owners[i];
		pid_t pid = __atomic_load_n(&owner->pid, __ATOMIC_RELAXED);

		if (is_alive(pid) ||
		    !__atomic_compare_exchange_n(&owner->pid, &pid, qp->object.context->pid, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		qp->inbound = &links->each[i];
		qp->inbound->sent = 0;
		qp->inbound->answered = 0;
		__atomic_store_n(&owner->qpn, qp->object.id, __ATOMIC_RELEASE);
		return;
	}
	refuse(qp->object.context, "to connect a QP", REASON_RESOURCES);
}

void link_stop(struct qp *qp)
{
	if (qp->inbound)
		__atomic_store_n(&owner_of(qp->inbound)->qpn, 0, __ATOMIC_RELEASE);
}

void link_close(struct qp *qp)
{
	link_stop(qp);
	if (qp->inbound)
		__atomic_store_n(&owner_of(qp->inbound)->pid, 0, __ATOMIC_RELEASE);
	qp->inbound = NULL;
}

bool link_leads_to(const struct link *link, uint32_t qpn)
{
	return link && __atomic_load_n(&owner_of(link)->qpn, __ATOMIC_ACQUIRE) == qpn;
}

bool link_is_alive(const struct link *link, uint32_t qpn)
{
	return link_leads_to(link, qpn) && is_alive(owner_of(link)->pid);
}

struct link *link_find(uint32_t qpn)
{
	for (int i = 0; qpn && i < NR_LINKS && map_links(); i++) {
		if (link_is_alive(&links->each[i], qpn)) {
			/* The responder's process will read and write this one's memory. */
			prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
			return &links->each[i];
		}
	}
	return NULL;
}

enum reason pieces_add(struct pieces *pieces, const struct object *pd, uint32_t key,
		       uint64_t address, uint64_t length, unsigned int access)
{
	struct place place;
	enum reason reason;

	if (!length)
		return REASON_NONE;
	reason = key_resolve(pd, key, address, length, access, &place);
	if (reason)
		return reason;
	if (place.key->kind == KEY_ALIAS || pieces->nr == MAX_PIECES)
		return REASON_UNSUPPORTED;
	pieces->each[pieces->nr++] =
		(struct iovec){ (void *)(place.key->address + place.offset), length };
	return REASON_NONE;
}

enum reason pieces_add_segment(struct pieces *pieces, const struct object *pd,
			       const uint8_t *segment, unsigned int access)
{
	return pieces_add(pieces, pd, field_get(segment, SEGMENT_KEY),
			  field_get(segment, SEGMENT_ADDRESS), field_get(segment, SEGMENT_LENGTH),
			  access);
}
