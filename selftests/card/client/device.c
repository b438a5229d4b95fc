// SPDX-License-Identifier: GPL-2.0
/* Opening a function, and the DEVX commands that export and import a key. */
#include <limits.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "client.h"

#define CAP_BYTES	4096
#define ACCESS_KEY_BYTE	32

struct command {
	const char *name;
	uint8_t in[512], out[16 + CAP_BYTES];
	size_t in_len, out_len;
};

static const char *edited_name = "";
static char **edits;

static uint64_t get(const uint8_t *data, int offset, int width)
{
	uint64_t value = 0;

	while (width--) {
		value = value << 1 | (data[offset / 8] << offset % 8 & 0x80) >> 7;
		offset++;
	}
	return value;
}

static void set(uint8_t *data, int offset, int width, uint64_t value)
{
	while (width--) {
		if (get(data, offset, 1) != (value >> width & 1))
			data[offset / 8] ^= 0x80 >> offset % 8;
		offset++;
	}
}

void edit_command(const char *name, char **list)
{
	edited_name = name;
	edits = list;
}

static void apply_edit(struct command *command, const char *edit)
{
	int offset, width;
	long long value;
	char mark;

	if (!strncmp(edit, "in=", 3))
		command->in_len = atoi(edit + 3);
	else if (!strncmp(edit, "out=", 4))
		command->out_len = atoi(edit + 4);
	else if (sscanf(edit, "%i/%i=%lli", &offset, &width, &value) == 3)
		set(command->in, offset, width, value);
	else if (sscanf(edit, "%i%c", &offset, &mark) == 2 && mark == '^')
		set(command->in, offset, 1, !get(command->in, offset, 1));
	else
		errx(2, "'%s' is no edit", edit);
}

static void begin(struct command *command, const char *name, int opcode, int in_len, int out_len)
{
	*command = (struct command){ .name = name, .in_len = in_len, .out_len = out_len };
	set(command->in, 0, 16, opcode);
}

static struct mlx5dv_devx_obj *send_command(const struct device *device, struct command *command,
					    bool creates)
{
	struct mlx5dv_devx_obj *object = NULL;
	bool ok;

	for (int i = 0; !strcmp(command->name, edited_name) && edits[i]; i++)
		apply_edit(command, edits[i]);
	if (creates) {
		object = mlx5dv_devx_obj_create(device->verbs, command->in, command->in_len,
						command->out, command->out_len);
		ok = object;
	} else {
		ok = !mlx5dv_devx_general_cmd(device->verbs, command->in, command->in_len,
					      command->out, command->out_len);
	}
	if (!ok && errno == EREMOTEIO) {
		printf("%s: status %#x, syndrome %#lx\n", command->name, command->out[0],
		       get(command->out, 0x20, 32));
		exit(1);
	}
	must(ok, command->name);
	return object;
}

static const uint8_t *query_caps(const struct device *device, int op_mod, struct command *command)
{
	begin(command, "QUERY_HCA_CAP", 0x100, 16, 16 + CAP_BYTES);
	set(command->in, 0x30, 16, op_mod);
	send_command(device, command, false);
	return command->out + 16;
}

static bool has_address(struct ibv_device *device, const char *address)
{
	char link[PATH_MAX], path[PATH_MAX];

	snprintf(link, sizeof(link), "%s/device", device->ibdev_path);
	return mlx5dv_is_supported(device) && realpath(link, path) &&
	       !strcmp(basename(path), address);
}

void device_new_pd(struct device *device)
{
	struct mlx5dv_pd pd = {};
	struct mlx5dv_obj object = { .pd.out = &pd };

	device->pd = ibv_alloc_pd(device->verbs);
	must(device->pd, "ibv_alloc_pd");
	object.pd.in = device->pd;
	must_succeed(mlx5dv_init_obj(&object, MLX5DV_OBJ_PD), "mlx5dv_init_obj");
	device->pdn = pd.pdn;
}

void device_open(struct device *device, const char *address)
{
	struct mlx5dv_context_attr attr = { .flags = MLX5DV_CONTEXT_FLAGS_DEVX };
	struct ibv_device **list = ibv_get_device_list(NULL), **found = list;

	must(list, "ibv_get_device_list");
	while (*found && !has_address(*found, address))
		found++;
	must_succeed(*found ? 0 : ENODEV, address);
	device->verbs = mlx5dv_open_device(*found, &attr);
	must(device->verbs, "mlx5dv_open_device");
	ibv_free_device_list(list);
	device_new_pd(device);
}

void device_describe(const struct device *device)
{
	struct mlx5dv_context dv = { .comp_mask = MLX5DV_CONTEXT_MASK_WR_MEMCPY_LENGTH };
	struct command first, second;
	const uint8_t *caps = query_caps(device, 1, &first);
	const uint8_t *caps_2 = query_caps(device, 0x41, &second);
	struct ibv_device_attr attr;

	must_succeed(ibv_query_device(device->verbs, &attr), "ibv_query_device");
	must_succeed(mlx5dv_query_device(device->verbs, &dv), "mlx5dv_query_device");
	printf("{\"part\": \"%#x\", \"firmware\": \"%s\", \"card\": \"%lx\", \"vhca\": %lu, ",
	       attr.vendor_part_id, attr.fw_ver, be64toh(attr.sys_image_guid), get(caps, 0x30, 16));
	printf("\"longest\": %zu, \"mmo_sq\": %lu, \"mmo_qp\": %lu, \"cross_vhca\": %d}\n",
	       dv.max_wr_memcpy_length, get(caps, 0x153, 1), get(caps, 0x748, 1),
	       get(caps_2, 0xe0, 32) & 0x100 && get(caps_2, 0x100, 64) & 4);
}

uint8_t *allocate(size_t length)
{
	void *data = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(data != MAP_FAILED, "mmap");
	return data;
}

struct region region_new(const struct device *device, size_t length, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(device->pd, allocate(length), length, access);

	must(mr, "ibv_reg_mr");
	return (struct region){ mr->addr, mr->lkey };
}

void export_allow(const struct device *device, const struct descriptor *descriptor)
{
	struct command command;

	begin(&command, "ALLOW_OTHER_VHCA_ACCESS", 0xb16, 64, 16);
	set(command.in, 0x90, 16, 0xff01);
	set(command.in, 0xa0, 32, descriptor->index);
	memcpy(command.in + ACCESS_KEY_BYTE, descriptor->access_key, ACCESS_KEY_LEN);
	send_command(device, &command, false);
}

void export_new(struct export *export, const struct device *device, size_t length)
{
	struct descriptor *descriptor = &export->descriptor;
	/* The memory starts within a page, so that a page list must be read with care. */
	const size_t offset = 192;
	struct command command;

	export->data = allocate(offset + length) + offset;
	export->umem = mlx5dv_devx_umem_reg(device->verbs, export->data, length,
					    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
					    IBV_ACCESS_REMOTE_WRITE);
	must(export->umem, "mlx5dv_devx_umem_reg");
	descriptor->vhca = get(query_caps(device, 1, &command), 0x30, 16);
	descriptor->address = (uintptr_t)export->data;
	descriptor->length = length;
	must(getrandom(descriptor->access_key, ACCESS_KEY_LEN, 0) == ACCESS_KEY_LEN, "getrandom");

	begin(&command, "CREATE_MKEY", 0x200, 272, 16);
	set(command.in, 0x91, 5, 0x1f);
	set(command.in, 0x96, 2, 1);
	set(command.in, 0xa0, 24, 0xffffff);
	set(command.in, 0xe8, 24, device->pdn);
	set(command.in, 0x100, 64, descriptor->address);
	set(command.in, 0x140, 64, length);
	set(command.in, 0x220, 32, 1);
	set(command.in, 0x300, 32, 1);
	set(command.in, 0x320, 32, export->umem->umem_id);
	export->key = send_command(device, &command, true);
	descriptor->index = get(command.out, 0x48, 24);
	export_allow(device, descriptor);
}

struct region alias_new(const struct device *device, const struct descriptor *descriptor)
{
	struct command command;

	begin(&command, "CREATE_GENERAL_OBJECT", 0xa00, 80, 80);
	set(command.in, 0x30, 16, 0xff01);
	set(command.in, 0x60, 1, 1);
	set(command.in, 0x80, 16, descriptor->vhca);
	set(command.in, 0xa0, 32, descriptor->index);
	memcpy(command.in + ACCESS_KEY_BYTE, descriptor->access_key, ACCESS_KEY_LEN);
	set(command.in, 0x200, 32, device->pdn);
	send_command(device, &command, true);
	must_succeed(get(command.out, 0x9d, 3) ? EIO : 0, "the alias's status");
	return (struct region){ (uint8_t *)descriptor->address, get(command.out, 0x40, 32) << 8 };
}
