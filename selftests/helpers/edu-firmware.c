// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in for a device's firmware, and the example of the export engine's
 * far side. It reads descriptor.bin, and has QEMU's edu device do the DMA.
 *
 *	edu-firmware BDF DESCRIPTOR load	the buffer's start, to the device's memory
 *	edu-firmware BDF DESCRIPTOR fill	that memory, again and again, over the buffer
 *
 * The device has less than a page of memory, which only DMA can reach.
 */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "uapi/dpuscope_export.h"

#define EDU_ID			0x00
#define EDU_ID_LOW_BYTE		0xed
#define EDU_DMA_SOURCE		0x80
#define EDU_DMA_DESTINATION	0x88
#define EDU_DMA_BYTES		0x90
#define EDU_DMA_COMMAND		0x98
#define EDU_DMA_RUN		0x1
#define EDU_DMA_TO_HOST		0x2
#define EDU_MEMORY		0x40000
#define EDU_MEMORY_BYTES	4000

#define DMA_TIMEOUT_MS		30000

static char *map_registers(const char *bdf)
{
	char path[128], *regs;
	uint32_t id;
	int fd;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/resource0", bdf);
	fd = open(path, O_RDWR | O_SYNC);
	if (fd < 0)
		err(1, "%s", path);
	regs = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (regs == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	id = le32toh(__atomic_load_n((uint32_t *)(regs + EDU_ID), __ATOMIC_ACQUIRE));
	if ((id & 0xff) != EDU_ID_LOW_BYTE)
		errx(1, "%s is not QEMU's edu device", bdf);
	return regs;
}

static void put(char *regs, int offset, uint64_t value)
{
	__atomic_store_n((uint64_t *)(regs + offset), htole64(value), __ATOMIC_RELEASE);
}

static uint64_t get(char *regs, int offset)
{
	return le64toh(__atomic_load_n((uint64_t *)(regs + offset), __ATOMIC_ACQUIRE));
}

static void dma(char *regs, bool to_host, uint64_t bus_address, uint64_t memory, uint64_t bytes)
{
	put(regs, EDU_DMA_SOURCE, to_host ? memory : bus_address);
	put(regs, EDU_DMA_DESTINATION, to_host ? bus_address : memory);
	put(regs, EDU_DMA_BYTES, bytes);
	put(regs, EDU_DMA_COMMAND, EDU_DMA_RUN | (to_host ? EDU_DMA_TO_HOST : 0));
	for (int ms = 0; get(regs, EDU_DMA_COMMAND) & EDU_DMA_RUN; ms++) {
		if (ms == DMA_TIMEOUT_MS)
			errx(1, "the DMA did not finish");
		usleep(1000);
	}
}

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* One DMA ends where a segment does, or where the device's memory does. */
static void move(char *regs, FILE *descriptor, bool to_host, uint64_t bytes)
{
	uint64_t bus_address = 0, left = 0, len;

	for (uint64_t at = 0; at < bytes; at += len, bus_address += len, left -= len) {
		struct dpuscope_export_segment segment;

		while (!left) {
			if (fread(&segment, sizeof(segment), 1, descriptor) != 1)
				errx(1, "the descriptor's segments end early");
			bus_address = le64toh(segment.bus_address);
			left = le64toh(segment.size_bytes);
		}
		len = least(least(left, bytes - at), EDU_MEMORY_BYTES - at % EDU_MEMORY_BYTES);
		dma(regs, to_host, bus_address, EDU_MEMORY + at % EDU_MEMORY_BYTES, len);
	}
}

int main(int argc, char **argv)
{
	struct dpuscope_export_header header;
	FILE *descriptor;
	uint64_t bytes;
	bool to_host;

	if (argc != 4 || (strcmp(argv[3], "load") && strcmp(argv[3], "fill")))
		errx(2, "usage: edu-firmware BDF DESCRIPTOR load|fill");
	to_host = !strcmp(argv[3], "fill");
	descriptor = fopen(argv[2], "rb");
	if (!descriptor)
		err(1, "%s", argv[2]);
	if (fread(&header, sizeof(header), 1, descriptor) != 1 ||
	    le32toh(header.magic) != DPUSCOPE_EXPORT_MAGIC ||
	    le32toh(header.version) != DPUSCOPE_EXPORT_VERSION)
		errx(1, "%s is not a descriptor of the export engine", argv[2]);
	bytes = le64toh(header.size_bytes);

	move(map_registers(argv[1]), descriptor, to_host,
	     to_host ? bytes : least(bytes, EDU_MEMORY_BYTES));
	fclose(descriptor);
	return 0;
}
