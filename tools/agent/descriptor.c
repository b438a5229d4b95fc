// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/byteorder.h"
#include "base/error.h"
#include "base/file.h"
#include "common/announcement.h"
#include "descriptor.h"

#define INFO_MAX_BYTES	8192
#define COPY_AGAIN	"; copy it from the host again"

static int parse_address(struct sockaddr_storage *host, const struct dpuscope_wire_descriptor *wire)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)host;
	struct sockaddr_in *in = (struct sockaddr_in *)host;
	uint16_t port = le16_to_cpu(wire->port);

	if (wire->family == DPUSCOPE_WIRE_IPV4) {
		*in = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
		memcpy(&in->sin_addr, wire->addr, sizeof(in->sin_addr));
		return port && in->sin_addr.s_addr ? 0 : -1;
	}
	if (wire->family == DPUSCOPE_WIRE_IPV6) {
		*in6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		memcpy(&in6->sin6_addr, wire->addr, sizeof(in6->sin6_addr));
		return port && !IN6_IS_ADDR_UNSPECIFIED(&in6->sin6_addr) ? 0 : -1;
	}
	return -1;
}

static int parse_dma(struct descriptor *descriptor, const char *name, const void *data, size_t len)
{
	int ret;

	*descriptor = (struct descriptor){ .is_dma = true };
	ret = dma_descriptor_parse(&descriptor->dma, name, data, len);
	descriptor->size_bytes = descriptor->dma.buffer.len;
	return ret;
}

int descriptor_parse(struct descriptor *descriptor, const char *name, const void *data, size_t len)
{
	struct dpuscope_wire_descriptor wire = {};

	if (!len)
		return error_set(ENODATA, "%s is empty, where a descriptor was expected", name);
	if (dma_descriptor_begins(data, len))
		return parse_dma(descriptor, name, data, len);
	memcpy(&wire, data, len < sizeof(wire) ? len : sizeof(wire));
	if (len >= sizeof(wire.prefix.magic) &&
	    le32_to_cpu(wire.prefix.magic) != DPUSCOPE_WIRE_MAGIC)
		return error_set(EINVAL, "%s is not a descriptor of dpuscope's", name);
	if (len < sizeof(wire))
		return error_set(ENODATA, "%s is cut short, at %zu of %zu bytes" COPY_AGAIN,
				 name, len, sizeof(wire));

	*descriptor = (struct descriptor) {
		.version_min = le16_to_cpu(wire.prefix.version_min),
		.version_max = le16_to_cpu(wire.prefix.version_max),
		.size_bytes = le64_to_cpu(wire.size_bytes),
	};
	memcpy(descriptor->secret, wire.token, sizeof(wire.token));
	if (!parse_address(&descriptor->host, &wire) && descriptor->size_bytes &&
	    descriptor->size_bytes <= DPUSCOPE_MAX_SIZE)
		return 0;
	return descriptor_check_versions(descriptor->version_min, descriptor->version_max) ?:
	       error_set(EINVAL, "%s has no valid address, port or size" COPY_AGAIN, name);
}

/* Returns how much was read before the end of the file, or an error. */
static int read_up_to(int fd, const char *name, void *data, size_t room)
{
	size_t len = 0;

	while (len < room) {
		ssize_t got = file_read_some(fd, name, (char *)data + len, room - len);

		if (got <= 0)
			return got ?: (int)len;
		len += got;
	}
	return len;
}

/* The first bytes tell the engine, and so how many more there are. */
static int read_from(struct descriptor *descriptor, int fd, const char *name)
{
	char wire[sizeof(struct dpuscope_wire_dma_descriptor)];
	const size_t shortest = sizeof(struct dpuscope_wire_descriptor);
	bool stay = false;
	int len, more = 0, ret;

	while ((len = read_up_to(fd, name, wire, 1)) == 1 && fd == STDIN_FILENO &&
	       wire[0] == DPUSCOPE_STAY_BYTE)
		stay = true;
	if (len == 1) {
		len = read_up_to(fd, name, wire + 1, shortest - 1);
		len += len >= 0;
	}
	if (len == (int)shortest && dma_descriptor_begins(wire, len))
		more = read_up_to(fd, name, wire + len, sizeof(wire) - len);
	if (len < 0 || more < 0)
		return len < 0 ? len : more;
	ret = descriptor_parse(descriptor, name, wire, len + more);
	descriptor->stay = stay;
	return ret;
}

int descriptor_read(struct descriptor *descriptor, const char *name)
{
	int fd, ret;

	if (!strcmp(name, "-"))
		return read_from(descriptor, STDIN_FILENO, "standard input");
	fd = file_open(name, O_RDONLY, 0);
	if (fd < 0)
		return fd;
	ret = read_from(descriptor, fd, name);
	close(fd);
	if (!ret && descriptor_has_stream(descriptor))
		return error_set(EINVAL,
				 "%s is for an agent that \"dpuscope bench --remote\" starts, and works only on its standard input",
				 name);
	return ret;
}

/* Only one number is needed, and the module wrote it, so the agent needs no JSON library. */
int descriptor_match_info(const struct descriptor *descriptor, const char *name, const char *text)
{
	static const char key[] = "\"size_bytes\"";
	const char *value = strstr(text, key);
	size_t len = strlen(text);
	uint64_t size_bytes;

	while (len && isspace((unsigned char)text[len - 1]))
		len--;
	if (value)
		value += strlen(key) + strspn(value + strlen(key), ": \t\r\n");
	if (!value || !isdigit((unsigned char)*value) || text[len - 1] != '}')
		return error_set(EINVAL, "%s is cut short or is not dpuscope's" COPY_AGAIN, name);

	size_bytes = strtoull(value, NULL, 10);
	if (size_bytes != descriptor->size_bytes)
		return error_set(ESTALE,
				 "%s is for a buffer of %ju bytes, and the descriptor for one of %ju; copy both from the host again",
				 name, size_bytes, descriptor->size_bytes);
	return 0;
}

int descriptor_check_info(const struct descriptor *descriptor, const char *name)
{
	char text[INFO_MAX_BYTES + 1];
	int fd = file_open(name, O_RDONLY, 0), len;

	if (fd < 0)
		return fd;
	len = read_up_to(fd, name, text, INFO_MAX_BYTES);
	close(fd);
	if (len < 0)
		return len;
	text[len] = '\0';
	return descriptor_match_info(descriptor, name, text);
}

int descriptor_check_versions(unsigned int host_min, unsigned int host_max)
{
	if (host_min <= host_max && host_min <= DPUSCOPE_WIRE_VERSION_MAX &&
	    host_max >= DPUSCOPE_WIRE_VERSION_MIN)
		return 0;
	return error_set(EPROTONOSUPPORT,
			 "no protocol version in common: the host speaks %u to %u, and this agent %u to %u; install the same release on both",
			 host_min, host_max, DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
}
