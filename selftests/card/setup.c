// SPDX-License-Identifier: GPL-2.0
/*
 * card-setup check OPTS             fail if OPTS is wrong
 * card-setup create DIR SIDE OPTS   fill DIR for the function host or dpu, or for both
 * card-setup memory BYTES           hold the guests' shared memory until killed
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "identity.h"
#include "link.h"
#include "shared.h"

static const char *const addresses[] = { [HOST] = "0000:5e:00.0", [DPU] = "0000:03:00.0" };

/* The result is never freed, since this program is short-lived. */
static __attribute__((format(printf, 1, 2))) char *text(const char *format, ...)
{
	va_list args;
	char *result;

	va_start(args, format);
	if (vasprintf(&result, format, args) < 0)
		err(1, "cannot format a string");
	va_end(args);
	return result;
}

/* Returns DIR/NAME, having made the directories that lead to it. */
static char *prepare(const char *dir, const char *name)
{
	char *path = text("%s/%s", dir, name);

	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0755) && errno != EEXIST)
			err(1, "cannot make %s", path);
		*slash = '/';
	}
	return path;
}

static void put(const char *dir, const char *name, const char *line)
{
	const char *path = prepare(dir, name);
	FILE *file = fopen(path, "w");

	if (!file || fprintf(file, "%s\n", line) < 0 || fclose(file))
		err(1, "cannot write %s", path);
}

static void put_link(const char *dir, const char *name, const char *target)
{
	if (symlink(target, prepare(dir, name)))
		err(1, "cannot make the link %s/%s", dir, name);
}

static char *guid_text(uint64_t guid)
{
	return text("%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48), (uint16_t)(guid >> 32),
		    (uint16_t)(guid >> 16), (uint16_t)guid);
}

static void create_port(const char *port, enum function function, uint64_t bytes_per_s)
{
	for (int i = 0; i < GID_TABLE_LEN; i++) {
		uint64_t gid[2] = {};

		if (i < NR_GIDS) {
			function_gid(function, (uint8_t *)gid);
			put(port, text("gid_attrs/types/%d", i), i ? "RoCE v2" : "IB/RoCE v1");
		}
		put(port, text("gids/%d", i),
		    text("%s:%s", guid_text(be64toh(gid[0])), guid_text(be64toh(gid[1]))));
	}
	put(port, "pkeys/0", "0xffff");
	put(port, "link_layer", "Ethernet");
	put(port, "state", "4: ACTIVE");
	put(port, "phys_state", "5: LinkUp");
	put(port, "rate", text("%.9g Gb/sec (4X EDR)", bytes_per_s ? bytes_per_s * 8 / 1e9 : 100));
}

static void create_function(enum function function, const struct options *options)
{
	const char *address = addresses[function];
	const char *place = text("devices/pci%.7s/%s", address, address);
	const char *pci = text("sys/%s", place);
	const char *name = text("mlx5_%d", function);
	const char *ibdev = text("%s/infiniband/%s", pci, name);
	const char *node = text("sys/class/infiniband_verbs/" NODE_PREFIX "%d", function);

	put(pci, "vendor", "0x15b3");
	put(pci, "device", text("0x%04x", part_id(options)));
	put(pci, "class", "0x020000");
	put(pci, "numa_node", "-1");
	put(pci, "modalias",
	    text("pci:v000015B3d%08Xsv000015B3sd00000000bc02sc00i00", part_id(options)));
	put_link("sys/bus/pci/devices", address, text("../../../%s", place));

	put(ibdev, "board_id", "simulated");
	put(ibdev, "fw_ver", "0.0.0000");
	put(ibdev, "node_type", "1: CA");
	put(ibdev, "node_guid", guid_text(node_guid(function)));
	put(ibdev, "sys_image_guid", guid_text(sys_image_guid(options)));
	put_link(ibdev, "device", text("../../../%s", address));
	create_port(text("%s/ports/1", ibdev), function, options->rate);
	put_link("sys/class/infiniband", name, text("../../%s/infiniband/%s", place, name));

	put(node, "ibdev", name);
	put(node, "abi_version", "1");
	/* The node is /dev/zero, whose shared mappings serve as doorbell pages. */
	put(node, "dev", "1:5");
}

static void put_zeros(const char *dir, const char *name, size_t size)
{
	put(".", name, "");
	if (truncate(name, 0) || truncate(name, size) || chmod(name, 0666))
		err(1, "cannot make %s/%s", dir, name);
}

static void create(const char *dir, const char *side, const char *options_text,
		   const struct options *options)
{
	bool both = !strcmp(side, "both");

	umask(022);
	if (chdir(prepare(dir, ".")))
		err(1, "cannot enter %s", dir);
	put(".", "options", options_text);
	put("sys/class/infiniband_verbs", "abi_version", "6");
	for (int function = 0; function < NR_FUNCTIONS; function++)
		if (both || !strcmp(side, function_names[function]))
			create_function(function, &options[function]);

	/* Any user may open the card, and adds the kernel's devices to these classes. */
	put(".", "locks", "");
	if (chmod("locks", 0666) || chmod("sys/class/infiniband", 0777) ||
	    chmod("sys/class/infiniband_verbs", 0777))
		err(1, "cannot open %s to all users", dir);
	put_zeros(dir, "links", sizeof(struct links));
	if (both)
		put_zeros(dir, "shared", CARD_SHARED_SIZE);
}

static void print_memory(size_t size)
{
	int fd = memfd_create("card", 0);

	if (fd < 0 || ftruncate(fd, size))
		err(1, "cannot make %zu bytes of shared memory", size);
	printf("/proc/%d/fd/%d %zu ", getpid(), fd, size);
}

/* Prints "PATH SIZE" for the card's state and then for the host guest's RAM. */
static void hold_memory(size_t ram_size)
{
	size_t bar_size = 1;

	while (bar_size < ram_size)
		bar_size *= 2;
	print_memory(CARD_SHARED_SIZE);
	print_memory(bar_size);
	putchar('\n');
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	struct options options[NR_FUNCTIONS];

	options_init(options);
	if (argc == 3 && !strcmp(argv[1], "check"))
		return options_parse(options, argv[2]) ? 0 : 2;
	if (argc == 3 && !strcmp(argv[1], "memory")) {
		hold_memory(strtoull(argv[2], NULL, 10));
		return 0;
	}
	if (argc != 5 || strcmp(argv[1], "create"))
		errx(2, "takes 'check OPTS', 'create DIR host|dpu|both OPTS' or 'memory BYTES'");
	if (!options_parse(options, argv[4]))
		return 2;
	create(argv[2], argv[3], argv[4], options);
	return 0;
}
