// SPDX-License-Identifier: GPL-2.0
/* Parses the options that name a device, and prints a device. */
#include <arpa/inet.h>
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "base/units.h"
#include "cli/target.h"

char target_engine_help[sizeof(struct args_list) + 32];

static __constructor void list_engines(void)
{
	const char *names[ENGINE_MAX];

	snprintf(target_engine_help, sizeof(target_engine_help), "%s (the one that fits)",
		 args_list(names, engine_names(names, NULL)).text);
}

int target_take_listening(struct dpuscope_buffer_params *buffer, int key, const struct args *args)
{
	struct in6_addr binary;

	if (key == ARG_PORT)
		return units_parse_u32(args->name, args->value, 0, UINT16_MAX, &buffer->port);
	/* An IPv6 address may end in a scope, which is for the kernel to judge. */
	snprintf(buffer->addr, sizeof(buffer->addr), "%.*s", (int)strcspn(args->value, "%"),
		 args->value);
	if (strlen(args->value) >= sizeof(buffer->addr) ||
	    (!inet_pton(AF_INET, args->value, &binary) &&
	     !inet_pton(AF_INET6, buffer->addr, &binary)))
		return error_usage("--addr: '%s' is not an IPv4 or IPv6 address", args->value);
	snprintf(buffer->addr, sizeof(buffer->addr), "%s", args->value);
	return 0;
}

int target_parse_size(const char *what, const char *text, uint64_t *bytes)
{
	int err = units_parse_size(what, text, bytes);

	if (!err && !*bytes)
		return error_usage("%s: a size of 0 moves nothing; give at least 1 byte", what);
	if (!err && *bytes > DPUSCOPE_MAX_SIZE)
		return error_usage("%s: '%s' is more memory than a buffer can have, which is %s",
				   what, text, units_size(DPUSCOPE_MAX_SIZE).text);
	return err;
}

static int take_engine(struct binding_request *request, const struct args *args)
{
	const char *names[ENGINE_MAX];
	int index = args_choice(args, names, engine_names(names, NULL));

	request->engine = args->value;
	return index < 0 ? index : 0;
}

int target_take(struct target *target, int key, const struct args *args)
{
	switch (key) {
	case ARG_ENGINE:
		return take_engine(&target->request, args);
	case ARG_DMA_BITS:
		return units_parse_u32(args->name, args->value, 1, 64, &target->request.dma_bits);
	case ARG_FORCE:
		target->request.force = true;
		return 0;
	case 'p':
	case ARG_WORD:
		if (target->name)
			return error_usage("'%s' would be a second device, after '%s'", args->value,
					   target->name);
		target->name = args->value;
		return 0;
	default:
		return args_unexpected(args);
	}
}

int target_resolve(struct target *target)
{
	if (!target->name)
		return error_usage("no device was named; see 'dpuscope list --all'");
	return device_resolve(target->name, &target->request.bdf);
}

int target_resolve_path(struct target *target)
{
	struct binding_request *request = &target->request;
	const struct topology_device *device = &target->path.device;
	const struct engine *engine = request->engine ? engine_find(request->engine) : NULL;
	int err = target_resolve(target);

	if (err || (engine && !engine->has_agent))
		return err;
	err = topology_find(target->name, request->bdf.text, &target->path);
	if (err || !device->function.text[0])
		return err;
	if (strcmp(device->function.text, request->bdf.text))
		error_note("the traffic of %s takes %s, so the device is %s", target->name,
			   device->name, device->function.text);
	request->bdf = device->function;
	if (engine && !engine->listens)
		return 0;
	if (target->path.passed_over)
		error_note("%s cannot make RDMA connections, so %s is used", target->name,
			   device->name);
	else if (sysfs_exists("class/net/%s", target->name) || !strcmp(target->name, device->name))
		request->via = device->name;
	return 0;
}

int target_choose_address(const struct target *target, const struct engine *engine,
			  struct dpuscope_buffer_params *buffer)
{
	const struct topology_address *address = &target->path.address;

	if (!engine->listens || buffer->addr[0] || !target->request.via ||
	    !sysfs_exists("class/net/%s", target->name))
		return 0;
	if (!address->text[0] || !address->is_up)
		return error_set(EADDRNOTAVAIL,
				 "%s has no IP address, or is down; 'dpuscope doctor %s' says what to do",
				 target->name, target->name);
	snprintf(buffer->addr, sizeof(buffer->addr), "%s%s%s", address->text,
		 address->kind == DPUSCOPE_ADDRESS_LINK_LOCAL ? "%" : "",
		 address->kind == DPUSCOPE_ADDRESS_LINK_LOCAL ? address->netdev : "");
	return 0;
}

void target_show_path(struct emit *e, const struct device_info *info)
{
	emit_shown(e, "path", "%s%s%s, with the engine %s", info->path, info->via[0] ? " via " : "",
		   info->via, info->engine);
}

void target_emit_path(struct emit *e, const struct device_info *info, bool shown)
{
	emit_string(e, "device", shown ? "device" : NULL, info->bdf.text);
	emit_string(e, "engine", NULL, info->engine);
	emit_string(e, "path", NULL, info->path);
	emit_string(e, "via", NULL, info->via);
	if (info->engine[0])
		emit_bool(e, "emulated", NULL, info->emulated);
	else
		emit_null(e, "emulated", NULL);
	if (!shown)
		return;
	target_show_path(e, info);
	if (info->emulated)
		emit_shown(e, "emulated", "yes: these figures measure software, not hardware");
}

static void emit_function(struct emit *e, const struct device_info *info)
{
	const char *bdf = info->bdf.text;
	struct topology_device device;
	char name[NAME_MAX + 1];

	sysfs_link_name(name, sizeof(name), SYSFS_PCI "%s/driver", bdf);
	emit_string(e, "driver", "DRIVER", name);
	if (!engine_find(info->engine)->listens || !topology_read_device(info->via, &device))
		topology_choose_device(bdf, &device);
	if (!device.subfunction || !topology_port_netdev(&device, 1, name))
		device_find_netdev(bdf, name, sizeof(name));
	emit_string(e, "netdev", "NETDEV", name);
	emit_string(e, "rdma_device", "RDMA", device.name);
}

void target_emit(struct emit *e, const struct device_info *info)
{
	bool bound = info->state[0];

	emit_string(e, "device", "DEVICE", info->bdf.text);
	emit_bool(e, "bound", NULL, bound);
	emit_u64_if(e, "index", "INDEX", bound, info->index);
	emit_string(e, "engine", "ENGINE", info->engine);
	emit_string(e, "state", "STATE", bound ? info->state : "unbound");
	emit_function(e, info);
	if (!bound)
		return;
	emit_string(e, "path", NULL, info->path);
	emit_shown(e, "PATH", "%s%s", info->path[0] ? info->path : "-",
		   info->emulated ? " (emulated)" : "");
	emit_string(e, "via", NULL, info->via);
	emit_bool(e, "emulated", NULL, info->emulated);
	emit_string(e, "previous_driver", NULL, info->previous_driver);
	emit_u64(e, "buffer_bytes", NULL, info->buffer_bytes);
	emit_u64(e, "bytes_to_host", NULL, info->bytes[DPUSCOPE_TO_HOST]);
	emit_u64(e, "bytes_to_dpu", NULL, info->bytes[DPUSCOPE_TO_DPU]);
	emit_u64(e, "ops_to_host", NULL, info->ops[DPUSCOPE_TO_HOST]);
	emit_u64(e, "ops_to_dpu", NULL, info->ops[DPUSCOPE_TO_DPU]);
	emit_u64(e, "errors", NULL, info->errors);
	emit_u64(e, "busy_ns", NULL, info->busy_ns);
}
