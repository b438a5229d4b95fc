// SPDX-License-Identifier: GPL-2.0
/* Checks BlueField's DMA engine on both sides, and shows what each side's function can do. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/sysfs.h"
#include "base/units.h"
#include "cli/doctor/doctor.h"
#include "dma/key.h"

#define VENDOR_MELLANOX	0x15b3
#define SEND_REPORT	"run 'make hardware-check', and send its report to the maintainers"

enum cap_type { CAP_TEXT, CAP_SWITCH, CAP_NUMBER, CAP_HEX };

#define CAP(member, type) \
	{ #member, offsetof(struct dma_caps, member), sizeof(((struct dma_caps *)0)->member), type }

/* "dpuscope-agent probe" and our JSON both call a capability by its member's name. */
static const struct cap {
	const char *name;
	size_t offset;
	size_t width;
	enum cap_type type;
} caps[] = {
	CAP(device, CAP_TEXT), CAP(bdf, CAP_TEXT), CAP(firmware, CAP_TEXT),
	CAP(subfunction, CAP_SWITCH), CAP(simulated, CAP_SWITCH), CAP(part_id, CAP_HEX),
	CAP(generation, CAP_NUMBER), CAP(sys_image_guid, CAP_HEX), CAP(vhca_id, CAP_NUMBER),
	CAP(engine_on_sq, CAP_SWITCH), CAP(engine_on_qp, CAP_SWITCH), CAP(can_export, CAP_SWITCH),
	CAP(can_alias, CAP_SWITCH), CAP(library_can_copy, CAP_SWITCH),
	CAP(max_copy_bytes, CAP_NUMBER), CAP(max_depth, CAP_NUMBER), CAP(ethernet, CAP_SWITCH),
	CAP(has_address, CAP_SWITCH),
};

static uint64_t get_cap(const struct cap *cap, const void *member)
{
	return cap->width == 8 ? *(const uint64_t *)member :
	       cap->width == 4 ? *(const uint32_t *)member :
	       cap->width == 2 ? *(const uint16_t *)member : *(const bool *)member;
}

static void set_cap(const struct cap *cap, void *member, const char *text)
{
	uint64_t value = strtoull(text, NULL, cap->type == CAP_HEX ? 16 : 10);

	if (cap->type == CAP_TEXT)
		snprintf(member, cap->width, "%s", text);
	else if (cap->width == 8)
		*(uint64_t *)member = value;
	else if (cap->width == 4)
		*(uint32_t *)member = value;
	else if (cap->width == 2)
		*(uint16_t *)member = value;
	else
		*(bool *)member = value;
}

void doctor_dma_take_probe(struct doctor_side *dpu, const char *line)
{
	char key[32], value[REMOTE_LINE_LEN] = "";

	if (sscanf(line, "%31[a-z_]=%1023[^\n]", key, value) < 1)
		return;
	if (!strcmp(key, "usable")) {
		dpu->answered = true;
		dpu->usable = !strcmp(value, "1");
	} else if (!strcmp(key, "problem")) {
		snprintf(dpu->fault, sizeof(dpu->fault), "%s", value);
	} else if (!strcmp(key, "memlock_bytes")) {
		dpu->memlock_bytes = strtod(value, NULL);
		dpu->memlock_is_limited = strcmp(value, "unlimited");
	} else if (!strcmp(key, "memlock_binds")) {
		dpu->memlock_binds_root = !strcmp(value, "1");
	}
	for (const struct cap *cap = caps; cap < caps + ARRAY_SIZE(caps); cap++)
		if (!strcmp(key, cap->name))
			set_cap(cap, (char *)&dpu->caps + cap->offset, value);
}

/*
 * Makes a key on memory of our own and withdraws it, as a run would. bench runs as root,
 * so the memlock limit of another user says nothing about it, and that user pins one page.
 */
static int try_export(struct dma_card *card)
{
	size_t len = geteuid() ? sysconf(_SC_PAGESIZE) : DOCTOR_LEAST_MEMLOCK;
	void *data = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct dma_export export;
	int err;

	if (data == MAP_FAILED)
		return error_errno(errno, "cannot allocate memory to export");
	err = dma_export_create(&export, card, data, len) ?: dma_export_withdraw(&export);
	munmap(data, len);
	return err;
}

bool doctor_dma_try_function(struct doctor *doctor, const char *bdf)
{
	struct dma_card card = {};
	struct doctor_side *host;
	long long vendor = 0;
	int err;

	sysfs_read_number(&vendor, SYSFS_PCI "%s/vendor", bdf);
	if (doctor->skips_dma ||
	    !(doctor->needs_dma || vendor == VENDOR_MELLANOX || dma_card_fits(bdf)))
		return false;
	host = array_append(&doctor->hosts, &doctor->nr_hosts, sizeof(*host));
	if (!host)
		return false;
	snprintf(host->subject, sizeof(host->subject), "%s", bdf);
	err = dma_card_open(&card, DMA_HOST, bdf, NULL) ?: dma_caps_check(&card.caps, DMA_HOST) ?:
	      try_export(&card);
	host->usable = !err;
	if (err)
		snprintf(host->fault, sizeof(host->fault), "%s%s", error_text(),
			 err == -ENODEV && !strchr(error_text(), ';') ?
			 "; use another engine" : "");
	host->caps = card.caps;
	dma_card_close(&card);
	return host->usable;
}

/* A diagnosis has the form "CAUSE; REMEDY", except that of a failed firmware command. */
static void say_fault(struct doctor *doctor, const char *fault)
{
	const char *end = strstr(fault, "syndrome") ? NULL : strstr(fault, "; ");

	doctor_say(doctor, DOCTOR_PROBLEM, "dma-engine", end ? end + 2 : SEND_REPORT, "%.*s",
		   (int)(end ? (size_t)(end - fault) : strlen(fault)), fault);
}

/* The text has the raw capabilities too, so that a pasted report is complete. */
static void show_caps(struct emit *e, const struct dma_caps *values)
{
	char line[256] = "";
	int len = 0;

	for (const struct cap *cap = caps; cap < caps + ARRAY_SIZE(caps); cap++) {
		const char *member = (const char *)values + cap->offset;

		if (cap->type == CAP_TEXT)
			len += snprintf(line + len, sizeof(line) - len, " %s=%s", cap->name,
					member);
		else
			len += snprintf(line + len, sizeof(line) - len,
					cap->type == CAP_HEX ? " %s=%#" PRIx64 : " %s=%" PRIu64,
					cap->name, get_cap(cap, member));
		if (len > 50 || cap + 1 == caps + ARRAY_SIZE(caps)) {
			emit_line(e, "%23s%s", "", line);
			len = 0;
		}
	}
}

static void check_side(struct doctor *doctor, const struct doctor_side *side, bool is_dpu)
{
	const struct dma_caps *own = &side->caps;
	char ability[64] = "it can open memory to the DPU";

	if (is_dpu)
		snprintf(ability, sizeof(ability), "it copies up to %s at once",
			 units_size(own->max_copy_bytes).text);
	if (side->usable)
		doctor_ok(doctor, "dma-engine", "%s is a %s%s with firmware %s; %s", own->device,
			  own->simulated ? "simulated " : "", dma_caps_model(own).text,
			  own->firmware, ability);
	else
		say_fault(doctor, side->fault);
	if (own->device[0])
		show_caps(&doctor->e, own);
	if (own->simulated)
		doctor_say(doctor, DOCTOR_WARNING, "dma-card", "take figures from real hardware",
			   "the card is emulated, so results measure software");
}

static bool check_same_card(struct doctor *doctor)
{
	const struct dma_caps *dpu = &doctor->dpu.caps, *other = NULL;

	for (struct doctor_side *host = doctor->hosts; host < doctor->hosts + doctor->nr_hosts;
	     host++) {
		if (host->usable && host->caps.sys_image_guid == dpu->sys_image_guid) {
			doctor_ok(doctor, "dma-pair", "%s and the host's %s are on one card",
				  dpu->device, host->subject);
			return true;
		}
		other = host->usable ? &host->caps : other;
	}
	if (other)
		doctor_say(doctor, DOCTOR_PROBLEM, "dma-pair",
			   "name a function of the DPU's own card, or give --remote for this card's DPU",
			   "%s and the host's %s are on two different cards (sys_image_guid %016"
			   PRIx64 " and %016" PRIx64 ")", dpu->device, other->bdf.text,
			   dpu->sys_image_guid, other->sys_image_guid);
	return false;
}

/* Returns whether a run between the two sides should work. */
static bool check_dpu(struct doctor *doctor)
{
	const struct doctor_side *dpu = &doctor->dpu;
	bool usable;

	doctor_subject(doctor, "dpu", ", for the engine dma");
	/* An agent that does not know the command "describe" reports a usage error. */
	if (!dpu->answered && dpu->probe_status == 2)
		doctor_say(doctor, DOCTOR_PROBLEM, "dma-agent",
			   "build this release's agent, and copy it to the DPU",
			   "the agent there is an older one that lacks the engine dma");
	else if (!dpu->answered)
		doctor_say(doctor, DOCTOR_PROBLEM, "dma-agent", DOCTOR_THERE "dpuscope-agent probe",
			   "the agent ended with status %d, and said nothing of the engine",
			   dpu->probe_status);
	if (!dpu->answered)
		return false;
	check_side(doctor, dpu, true);
	usable = doctor_judge_memlock(doctor, "dma-memlock", dpu->memlock_is_limited,
				      dpu->memlock_bytes);
	return dpu->usable && check_same_card(doctor) && usable;
}

static void emit_side(struct emit *e, const struct doctor_side *side)
{
	emit_object(e, NULL);
	emit_string(e, "subject", NULL, side->subject);
	emit_bool(e, "usable", NULL, side->usable);
	emit_string(e, "model", NULL,
		    side->caps.device[0] ? dma_caps_model(&side->caps).text : NULL);
	for (const struct cap *cap = caps; cap < caps + ARRAY_SIZE(caps); cap++) {
		const char *member = (const char *)&side->caps + cap->offset;
		char hex[24];

		if (!side->caps.device[0]) {
			emit_null(e, cap->name, NULL);
		} else if (cap->type == CAP_TEXT) {
			emit_string(e, cap->name, NULL, member);
		} else if (cap->type == CAP_HEX) {
			snprintf(hex, sizeof(hex), "%#" PRIx64, get_cap(cap, member));
			emit_string(e, cap->name, NULL, hex);
		} else if (cap->type == CAP_SWITCH) {
			emit_bool(e, cap->name, NULL, get_cap(cap, member));
		} else {
			emit_u64(e, cap->name, NULL, get_cap(cap, member));
		}
	}
	emit_close(e);
}

void doctor_check_dma(struct doctor *doctor)
{
	struct emit *e = &doctor->e;
	bool usable = false;

	if (!doctor->nr_hosts) {
		emit_null(e, "dma", NULL);
		return;
	}
	emit_object(e, "dma");
	emit_array(e, "checks");
	doctor->only_notes = !doctor->needs_dma;
	doctor->optional = doctor->nr_hosts > 1;
	for (size_t i = 0; i < doctor->nr_hosts; i++) {
		doctor_subject(doctor, doctor->hosts[i].subject, ", for the engine dma");
		check_side(doctor, &doctor->hosts[i], false);
		usable |= doctor->hosts[i].usable;
	}
	doctor->optional = false;
	if (doctor->dpu.subject[0])
		usable &= check_dpu(doctor);
	emit_close(e);
	/* Without the DPU's answer, only a failure is certain. */
	if (usable && !doctor->dpu.subject[0])
		emit_null(e, "usable", NULL);
	else
		emit_bool(e, "usable", NULL, usable);
	emit_array(e, "functions");
	for (size_t i = 0; i < doctor->nr_hosts; i++)
		emit_side(e, &doctor->hosts[i]);
	if (doctor->dpu.subject[0])
		emit_side(e, &doctor->dpu);
	emit_close(e);
	emit_close(e);
}
