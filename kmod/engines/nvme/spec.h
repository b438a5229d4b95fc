/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the NVMe specification that this engine uses. */
#ifndef DNVME_SPEC_H
#define DNVME_SPEC_H

#include <linux/bitfield.h>
#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define DNVME_PCI_CLASS		0x010802

/* The controller's page size is always 4 KiB, whatever the host's is. */
#define DNVME_PAGE_SHIFT	12
#define DNVME_PAGE_BYTES	4096U

enum dnvme_register {
	DNVME_REG_CAP		= 0x00,
	DNVME_REG_VS		= 0x08,
	DNVME_REG_CC		= 0x14,
	DNVME_REG_CSTS		= 0x1c,
	DNVME_REG_AQA		= 0x24,
	DNVME_REG_ASQ		= 0x28,
	DNVME_REG_ACQ		= 0x30,
	DNVME_REG_CRTO		= 0x68,
	DNVME_REG_DOORBELLS	= 0x1000,
};

#define DNVME_CAP_MQES		GENMASK_ULL(15, 0)
#define DNVME_CAP_TO		GENMASK_ULL(31, 24)
#define DNVME_CAP_DSTRD		GENMASK_ULL(35, 32)
#define DNVME_CAP_CSS_NVM	BIT_ULL(37)
#define DNVME_CAP_CSS_SEVERAL	BIT_ULL(43)
#define DNVME_CAP_CSS_NO_IO	BIT_ULL(44)
#define DNVME_CAP_MPSMIN	GENMASK_ULL(51, 48)
#define DNVME_CAP_CRWMS		BIT_ULL(59)

#define DNVME_CRTO_CRWMT	GENMASK(15, 0)
/* The unit of CAP.TO and CRTO. */
#define DNVME_TIMEOUT_UNIT_MS	500

#define DNVME_VS_1_1		0x10100

#define DNVME_CC_EN		0x1U
#define DNVME_CC_CSS_ALL	0x60U
#define DNVME_CC_SHN		0xc000U
#define DNVME_CC_SHN_NORMAL	0x4000U
/* 4 KiB pages, 64-byte commands and 16-byte completions. */
#define DNVME_CC_SETTINGS	(6U << 16 | 4U << 20)

#define DNVME_CSTS_RDY		0x1U
#define DNVME_CSTS_CFS		0x2U
#define DNVME_CSTS_SHST		0xcU
#define DNVME_CSTS_SHST_DONE	0x8U

enum dnvme_admin_opcode {
	DNVME_DELETE_SQ		= 0x00,
	DNVME_CREATE_SQ		= 0x01,
	DNVME_DELETE_CQ		= 0x04,
	DNVME_CREATE_CQ		= 0x05,
	DNVME_IDENTIFY		= 0x06,
	DNVME_SET_FEATURES	= 0x09,
};

enum dnvme_io_opcode {
	DNVME_WRITE		= 0x01,
	DNVME_READ		= 0x02,
};

enum dnvme_cns {
	DNVME_CNS_NAMESPACE	= 0,
	DNVME_CNS_CONTROLLER	= 1,
	DNVME_CNS_ACTIVE_LIST	= 2,
	DNVME_CNS_DESCRIPTORS	= 3,
};

#define DNVME_FEATURE_QUEUES	0x07
#define DNVME_QUEUE_CONTIGUOUS	0x1
#define DNVME_QUEUE_INTERRUPTS	0x2
#define DNVME_QUEUE_MEDIUM	0x4
#define DNVME_DESCRIPTOR_CSI	0x04

struct dnvme_command {
	u8 opcode;
	u8 flags;
	__le16 id;
	__le32 nsid;
	__le64 reserved;
	__le64 metadata;
	__le64 prp1;
	__le64 prp2;
	__le32 dw10;
	__le32 dw11;
	__le32 dw12;
	__le32 dw13;
	__le32 dw14;
	__le32 dw15;
};

static_assert(sizeof(struct dnvme_command) == 64);

#define DNVME_STATUS_PHASE	0x0001
/* This mask covers the status code type and the status code. */
#define DNVME_STATUS_CODE	0x0ffe

struct dnvme_completion {
	__le32 result;
	__le32 reserved;
	__le16 sq_head;
	__le16 sq_id;
	__le16 id;
	__le16 status;
};

static_assert(sizeof(struct dnvme_completion) == 16);

struct dnvme_identify_controller {
	u8 reserved0[4];
	char serial[20];
	char model[40];
	u8 reserved64[13];
	u8 mdts;
	u8 reserved78[10];
	__le32 rtd3e_us;
	u8 reserved92[424];
	__le32 nr_namespaces;
};

static_assert(offsetof(struct dnvme_identify_controller, rtd3e_us) == 88);
static_assert(offsetof(struct dnvme_identify_controller, nr_namespaces) == 516);

struct dnvme_lba_format {
	__le16 metadata_bytes;
	u8 block_shift;
	u8 performance;
};

/* FLBAS holds the format's index in two fields: the low four bits and the high two. */
#define DNVME_FLBAS_LOW		0x0f
#define DNVME_FLBAS_HIGH	0x60
#define DNVME_DPS_TYPE		0x07

struct dnvme_identify_namespace {
	__le64 blocks;
	u8 reserved8[17];
	u8 last_format;
	u8 flbas;
	u8 reserved27[2];
	u8 dps;
	u8 reserved30[98];
	struct dnvme_lba_format formats[64];
};

static_assert(offsetof(struct dnvme_identify_namespace, formats) == 128);

#endif
