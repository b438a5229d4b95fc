// SPDX-License-Identifier: GPL-2.0
/* "dpuscope softroce" adds, checks and removes rxe and siw devices. */
#include <fcntl.h>
#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "cli/command.h"
#include "host/address.h"
#include "output/emit.h"
#include "process/interrupt.h"
#include "rdma/link.h"

/* This directory has a file for each device that "up" made. Both are gone after a reboot. */
#define RECORD_DIR	"/run/dpuscope-softroce"

enum { ARG_TYPE = ARG_OWN };

struct softroce {
	const char *netdev;
	const char *type;
	struct ifaddrs *addresses;
	struct rdma_link *links;
	size_t nr_links;
	struct emit emit;
};

#define for_each_link(link, s) \
	for ((link) = (s)->links; (link) < (s)->links + (s)->nr_links; (link)++)

/*
 * A later device may get the same name, and once ib_core is reloaded the same index too.
 * But sysfs never gives an inode number twice in one boot.
 */
static struct sysfs_path record_of(const struct rdma_link *link)
{
	struct sysfs_path path = sysfs_path("class/infiniband/%s", link->device.name);
	struct stat status = {};

	stat(path.text, &status);
	snprintf(path.text, sizeof(path.text), RECORD_DIR "/%llu-%u-%s",
		 (unsigned long long)status.st_ino, link->device.index, link->device.name);
	return path;
}

static bool made_by_up(const struct rdma_link *link)
{
	return link->type && !access(record_of(link).text, F_OK);
}

static const char *address_of(const struct softroce *s, const char *netdev,
			      char text[INET6_ADDRSTRLEN])
{
	for (const struct ifaddrs *a = s->addresses; a; a = a->ifa_next)
		if (!strcmp(a->ifa_name, netdev) && address_routable(a->ifa_addr, text))
			return text;
	return NULL;
}

static int choose_netdev(struct softroce *s)
{
	char text[INET6_ADDRSTRLEN];

	for (const struct ifaddrs *a = s->addresses; a; a = a->ifa_next) {
		if (!address_routable(a->ifa_addr, text) || !(a->ifa_flags & IFF_UP) ||
		    (a->ifa_flags & IFF_LOOPBACK))
			continue;
		if (s->netdev && strcmp(s->netdev, a->ifa_name))
			return error_usage("name a netdev: both %s and %s would do", s->netdev,
					   a->ifa_name);
		s->netdev = a->ifa_name;
	}
	return s->netdev ? 0 : error_set(ENODEV, "no netdev is up with an address; name one");
}

static bool is_meant(const struct softroce *s, const struct rdma_link *link)
{
	return link->type && (!s->netdev || !strcmp(link->netdev, s->netdev)) &&
	       (!s->type || !strcmp(link->type, s->type));
}

static void show(struct softroce *s, const struct rdma_link *link, const char *state, bool ours)
{
	char text[INET6_ADDRSTRLEN];
	struct emit *e = &s->emit;

	emit_object(e, NULL);
	emit_string(e, "name", "NAME", link->device.name);
	emit_string(e, "type", "TYPE", link->type);
	emit_string(e, "netdev", "NETDEV", link->netdev);
	emit_string(e, "addr", "ADDRESS", address_of(s, link->netdev, text));
	emit_string(e, "state", "STATE", state ?: link->active ? "active" : "down");
	emit_bool(e, "made_by_up", "OURS", ours);
	emit_close(e);
}

static int verify(struct softroce *s)
{
	char text[INET6_ADDRSTRLEN];
	struct rdma_link *link;
	bool ready = false;
	int err;

	err = error_set(ENODEV, "there is no %s device%s%s; 'sudo dpuscope softroce up' makes one",
			s->type ?: "rxe or siw", s->netdev ? " on " : "", s->netdev ?: "");
	for_each_link(link, s) {
		if (!is_meant(s, link))
			continue;
		show(s, link, NULL, made_by_up(link));
		if (!link->active)
			err = error_set(ENETDOWN, "%s is down; bring %s up", link->device.name,
					link->netdev);
		else if (!address_of(s, link->netdev, text))
			err = error_set(EADDRNOTAVAIL, "%s has no IP address", link->netdev);
		else
			ready = true;
	}
	return ready ? 0 : err;
}

static struct rdma_link *link_on_netdev(const struct softroce *s)
{
	struct rdma_link *link;

	for_each_link(link, s)
		if (!strcmp(link->netdev, s->netdev))
			return link;
	return NULL;
}

static int remember(const struct rdma_link *link)
{
	struct error_saved saved;
	int fd, err;

	mkdir(RECORD_DIR, 0755);
	fd = open(record_of(link).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	if (fd >= 0)
		return close(fd);
	err = error_errno(errno, "cannot record %s in " RECORD_DIR, link->device.name);
	error_save(&saved);
	rdma_link_delete(link);
	error_restore(&saved);
	return err;
}

static int add(struct softroce *s)
{
	struct rdma_link *link;
	unsigned int n = 0;
	char name[16];
	int err;

	do
		snprintf(name, sizeof(name), "%s%u", s->type, n++);
	while (sysfs_exists("class/infiniband/%s", name));
	err = rdma_link_add(name, s->type, s->netdev);
	if (err)
		return err;

	free(s->links);
	err = rdma_link_list(&s->links, &s->nr_links);
	if (err)
		return err;
	link = link_on_netdev(s);
	return link ? remember(link) : error_set(ENODEV, "%s went as soon as it was made", name);
}

static int up(struct softroce *s)
{
	int err = s->netdev ? 0 : choose_netdev(s);
	struct rdma_link *link;

	if (err)
		return err;
	s->type = s->type ?: "rxe";
	link = link_on_netdev(s);
	if (link && !is_meant(s, link))
		return error_set(EEXIST, "%s has the %s device %s already", s->netdev,
				 link->type ?: "hardware", link->device.name);
	err = link ? 0 : add(s);
	if (err)
		return err;
	link = link_on_netdev(s);
	show(s, link, NULL, made_by_up(link));
	return 0;
}

static int down(struct softroce *s)
{
	struct sysfs_path record;
	struct rdma_link *link;
	int err;

	for_each_link(link, s) {
		if (!is_meant(s, link))
			continue;
		if (!made_by_up(link)) {
			error_note("%s stays: 'dpuscope softroce up' did not make it",
				   link->device.name);
			continue;
		}
		record = record_of(link);
		err = rdma_link_delete(link);
		if (err)
			return err;
		unlink(record.text);
		show(s, link, "removed", true);
	}
	return 0;
}

static const char *const verbs[] = { "up", "verify", "down" };
static int (*const actions[])(struct softroce *s) = { up, verify, down };

static int find_verb(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(verbs[i], word))
			return i;
	return error_usage("'%s' is not up, verify or down", word);
}

/* Returns the verb's index. */
static int parse(struct args *args, struct softroce *s, enum emit_format *format)
{
	static const char *const types[] = { "rxe", "siw" };
	int key, type, verb = -1;

	while ((key = args_next(args)) > 0) {
		if (key == ARG_JSON) {
			*format = EMIT_JSON;
		} else if (key == ARG_TYPE) {
			type = args_choice(args, types, ARRAY_SIZE(types));
			if (type < 0)
				return type;
			s->type = types[type];
		} else if (verb < 0) {
			verb = find_verb(args->value);
			if (verb < 0)
				return verb;
		} else if (!s->netdev) {
			s->netdev = args->value;
		} else {
			return args_unexpected(args);
		}
	}
	return key ?: verb < 0 ? error_usage("say up, verify or down") : verb;
}

static int softroce_run(struct args *args)
{
	enum emit_format format = EMIT_TEXT;
	struct softroce s = {};
	int verb, err;

	verb = parse(args, &s, &format);
	if (verb < 0)
		return verb;
	if (s.netdev && !if_nametoindex(s.netdev))
		return error_set(ENODEV, "there is no netdev '%s'; 'ip link' lists them", s.netdev);
	if (getifaddrs(&s.addresses))
		return error_errno(errno, "cannot list the IP addresses");

	/* Ctrl-C must not come between making a device and recording it. */
	interrupt_catch();
	emit_begin(&s.emit, stdout, format);
	emit_table(&s.emit, "links");
	err = rdma_link_list(&s.links, &s.nr_links) ?: actions[verb](&s);
	if (err == -EPERM)
		error_set(EPERM, "%s; use sudo", error_text());
	emit_close(&s.emit);
	free(s.links);
	freeifaddrs(s.addresses);
	return emit_end(&s.emit) ?: err;
}

static const struct command_option softroce_options[] = {
	{ "type", ARG_TYPE, "TYPE", "rxe (the default for up) or siw" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_softroce = {
	.name = "softroce",
	.summary = "give an ordinary netdev a software RDMA device",
	.usage = "up|verify|down [NETDEV] [--type rxe|siw]",
	.options = softroce_options,
	.details = "verify changes nothing, and down removes only what up made.\n",
	.run = softroce_run,
};
