// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/netdev.h"

#define DIGITS	"0123456789"

static bool is_on(const char *upper, const char *lower, int levels)
{
	if (!strcmp(upper, lower))
		return true;
	if (!levels || !*upper)
		return false;
	sysfs_for_each(entry, "class/net/%s", upper)
		if (netdev_lower(entry.name) && is_on(netdev_lower(entry.name), lower, levels - 1))
			return true;
	return false;
}

bool netdev_is_on(const char *upper, const char *lower)
{
	return is_on(upper, lower, NETDEV_MAX_NESTING);
}

bool netdev_is_up(const char *netdev)
{
	long long flags = IFF_UP;

	sysfs_read_number(&flags, "class/net/%s/flags", netdev);
	return flags & IFF_UP;
}

unsigned int netdev_mtu(const char *netdev)
{
	long long mtu = 0;

	sysfs_read_number(&mtu, "class/net/%s/mtu", netdev);
	return mtu;
}

/* Returns what follows @word and a number at the start of @text, or else @text itself. */
static const char *skip_numbered(const char *text, const char *word)
{
	size_t len = strlen(word);

	if (strncmp(text, word, len) || !strspn(text + len, DIGITS))
		return text;
	return text + len + strspn(text + len, DIGITS);
}

static bool is_function_port(const char *port)
{
	const char *function = skip_numbered(port, "c"), *rest = skip_numbered(function, "pf");

	return rest != function && (!*skip_numbered(rest, "vf") || !*skip_numbered(rest, "sf"));
}

/* Without the kernel's name for the port, a BlueField's netdev has it in its own name. */
bool netdev_switch_port(const char *netdev, char *port, size_t size)
{
	char *suffix;

	if (!sysfs_read(port, size, "class/net/%s/phys_port_name", netdev))
		snprintf(port, size, "%s", strstr(netdev, "pf") ?: netdev);
	suffix = strstr(port, "hpf");
	if (suffix)
		*suffix = '\0';
	if (!is_function_port(port) && *skip_numbered(port, "p"))
		*port = '\0';
	return *port;
}

bool netdev_is_representor(const char *netdev)
{
	char port[IF_NAMESIZE];

	return netdev_switch_port(netdev, port, sizeof(port)) && is_function_port(port);
}
