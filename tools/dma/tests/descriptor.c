// SPDX-License-Identifier: GPL-2.0
#include "base/tests/unit.h"
#include "dma/descriptor.h"

static const struct dma_descriptor good = {
	.transport = DPUSCOPE_WIRE_MAILBOX,
	.simulated = true,
	.sys_image_guid = 0x0102030405060708,
	.buffer = { 0x7f0000001000, 4097, 0xabcdef, 7, { 1, 2, [31] = 3 } },
	.mailbox = { 0x7f0000100000, sizeof(struct dpuscope_wire_mailbox), 5, 7, { 4, [31] = 5 } },
};

static int reparse(const struct dma_descriptor *descriptor)
{
	struct dpuscope_wire_dma_descriptor wire;
	struct dma_descriptor parsed;

	dma_descriptor_build(&wire, descriptor);
	return dma_descriptor_parse(&parsed, "d", &wire, sizeof(wire));
}

TEST(every_field_crosses)
{
	struct dpuscope_wire_dma_descriptor wire, again;
	struct dma_descriptor parsed;

	dma_descriptor_build(&wire, &good);
	assert_int_equal(sizeof(wire), 144);
	assert_memory_equal(&wire, "DPUS\2\0\2\0\2\1", 10);
	assert_ok(dma_descriptor_parse(&parsed, "d", &wire, sizeof(wire)));
	assert_int_equal(parsed.buffer.addr, good.buffer.addr);
	assert_int_equal(parsed.buffer.key_index, good.buffer.key_index);
	assert_memory_equal(parsed.mailbox.access_key, good.mailbox.access_key, 32);
	dma_descriptor_build(&again, &parsed);
	assert_memory_equal(&wire, &again, sizeof(wire));
}

TEST(every_changed_or_missing_byte_is_refused)
{
	struct dpuscope_wire_dma_descriptor wire;
	struct dma_descriptor parsed;

	for (size_t i = 0; i < sizeof(wire); i++) {
		dma_descriptor_build(&wire, &good);
		assert_error(dma_descriptor_parse(&parsed, "d", &wire, i), i < 8 ? EINVAL : ENODATA,
			     i < 8 ? "not a descriptor" : "cut short");
		((uint8_t *)&wire)[i] ^= 0x80;
		assert_error(dma_descriptor_parse(&parsed, "d", &wire, sizeof(wire)),
			     i < 6 ? EINVAL : EILSEQ, i < 6 ? "not a descriptor" : "8-bit clean");
	}
}

TEST(impossible_values_are_refused)
{
	struct dma_descriptor bad = good;

	bad.buffer.len = 0;
	assert_error(reparse(&bad), EINVAL, "no valid buffer");
	bad.buffer.len = DPUSCOPE_MAX_SIZE + 1;
	assert_error(reparse(&bad), EINVAL, "no valid buffer");
	bad = good;
	bad.buffer.addr = UINT64_MAX - 4096;
	assert_error(reparse(&bad), EINVAL, "no valid buffer");
	bad = good;
	bad.mailbox.len--;
	assert_error(reparse(&bad), EINVAL, "no valid mailbox");
	bad.transport = DPUSCOPE_WIRE_STREAM;
	assert_ok(reparse(&bad));
	bad.transport = 3;
	assert_error(reparse(&bad), EPROTONOSUPPORT, "transport 3");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_crosses),
		cmocka_unit_test(every_changed_or_missing_byte_is_refused),
		cmocka_unit_test(impossible_values_are_refused),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
