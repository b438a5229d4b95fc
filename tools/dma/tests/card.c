// SPDX-License-Identifier: GPL-2.0
/* Finding a function, and the cause that is named when it cannot be used. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dma/tests/rig.h"

static struct dma_caps caps_of(enum dma_side side, const char *name)
{
	struct dma_card card;
	struct dma_caps caps;

	assert_ok(dma_card_open(&card, side, name, NULL));
	caps = card.caps;
	dma_card_close(&card);
	return caps;
}

static void assert_both_refused(const char *cause)
{
	struct dma_caps host = caps_of(DMA_HOST, HOST_BDF), dpu = caps_of(DMA_DPU, DPU_BDF);

	assert_error(dma_caps_check(&host, DMA_HOST), EOPNOTSUPP, cause);
	assert_error(dma_caps_check(&dpu, DMA_DPU), EOPNOTSUPP, cause);
	assert_false(dma_card_fits(HOST_BDF));
}

TEST(a_bluefield_3_is_described)
{
	struct dma_caps host = caps_of(DMA_HOST, "5e:00.0"), dpu = caps_of(DMA_DPU, "mlx5_1");

	assert_string_equal(host.device, "mlx5_0");
	assert_string_equal(dpu.bdf.text, DPU_BDF);
	assert_string_equal(dma_caps_model(&dpu).text, "BlueField-3");
	assert_true(dpu.simulated && dpu.engine_on_qp && dpu.ethernet && !dpu.subfunction);
	assert_int_equal(dpu.max_copy_bytes, 2 << 20);
	assert_int_equal(host.sys_image_guid, dpu.sys_image_guid);
	assert_int_not_equal(host.vhca_id, dpu.vhca_id);
	assert_true(dma_card_fits(HOST_BDF));
}

TEST(a_bluefield_2_is_described)
{
	struct dma_caps caps = caps_of(DMA_DPU, DPU_BDF);

	assert_string_equal(dma_caps_model(&caps).text, "BlueField-2");
	assert_true(caps.engine_on_sq && !caps.engine_on_qp);
	assert_int_equal(caps.max_copy_bytes, 16 << 20);
	assert_ok(dma_caps_check(&caps, DMA_DPU));
}

/* As on a DPU, the function's own device is of no use, and another one is under it. */
TEST(a_subfunction_is_found_under_its_function)
{
	char function[PATH_MAX], link[PATH_MAX], node[PATH_MAX + 32];
	struct dma_caps caps;

	snprintf(link, sizeof(link), "%s/class/infiniband/mlx5_0/device", getenv("SYSFS_PATH"));
	assert_non_null(realpath(link, function));
	snprintf(node, sizeof(node), "%s/mlx5_core.sf.2", function);
	snprintf(link, sizeof(link), "%s/class/infiniband/mlx5_1/device", getenv("SYSFS_PATH"));
	assert_ok(mkdir(node, 0755) || unlink(link) || symlink(node, link));
	strcat(node, "/modalias");
	assert_ok(symlink("../modalias", node));

	caps = caps_of(DMA_DPU, HOST_BDF);
	assert_string_equal(caps.device, "mlx5_1");
	assert_string_equal(caps.bdf.text, HOST_BDF);
	assert_true(caps.subfunction);
}

TEST(another_function_is_named)
{
	struct dma_card card;

	assert_error(dma_card_open(&card, DMA_HOST, "ffff:01:00.0", NULL), ENODEV,
		     "ffff:01:00.0 has no mlx5 verbs device");
	assert_error(dma_card_open(&card, DMA_DPU, "mlx5_9", NULL), ENODEV, "mlx5_9");
	error_set(EIO, "an earlier error");
	assert_false(dma_card_fits("ffff:01:00.0"));
	assert_string_equal(error_text(), "an earlier error");
}

TEST(a_connectx_is_named)
{
	assert_both_refused("plain ConnectX (part 0x101d)");
}

TEST(nic_mode_is_named)
{
	assert_both_refused("NIC mode");
}

TEST(old_firmware_is_named)
{
	assert_both_refused("firmware (0.0.0000) is probably too old");
}

TEST(what_only_the_dpu_needs_is_named)
{
	struct dma_caps caps = caps_of(DMA_DPU, DPU_BDF);

	caps.has_address = false;
	assert_error(dma_caps_check(&caps, DMA_DPU), EOPNOTSUPP, "use a subfunction");
	caps.library_can_copy = false;
	assert_error(dma_caps_check(&caps, DMA_DPU), EOPNOTSUPP, "libmlx5 is too old");
	caps.max_copy_bytes = 0;
	assert_ok(dma_caps_check(&caps, DMA_HOST));
}

int main(int argc, char **argv)
{
	static const struct rig_test tests[] = {
		RIG_TEST(a_bluefield_3_is_described, "generation=3"),
		RIG_TEST(a_bluefield_2_is_described, "generation=2"),
		RIG_TEST(a_subfunction_is_found_under_its_function, "host.model=nic-mode"),
		RIG_TEST(another_function_is_named, ""),
		RIG_TEST(a_connectx_is_named, "model=connectx"),
		RIG_TEST(nic_mode_is_named, "model=nic-mode"),
		RIG_TEST(old_firmware_is_named, "firmware=old"),
		RIG_TEST(what_only_the_dpu_needs_is_named, ""),
	};

	return rig_main(argc, argv, tests, ARRAY_SIZE(tests));
}
