// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "pair.h"

static struct weft_packet write_of(u8 opcode, u32 length, u32 dma_length)
{
	struct weft_packet packet = packet_of(opcode, PSN, length);

	packet.dma_length = dma_length;
	return packet;
}

static void begin_write(u32 dma_length)
{
	start(WEFT_SERVICE_RC);
	inject(&b, write_of(WEFT_OP_WRITE_FIRST, MTU, dma_length));
	expect_state(&b, IB_QPS_RTS);
}

static void expect_out_of_place(u8 opcode, u32 psn)
{
	expect_rejected(packet_of(opcode, psn, MTU), WEFT_NAK_INVALID, IB_EVENT_QP_REQ_ERR);
}

static void expect_bad_length(struct weft_packet packet)
{
	expect_rejected(packet, WEFT_NAK_INVALID, IB_EVENT_QP_ACCESS_ERR);
	expect_count(&b, RX_BAD_LENGTH, 1);
}

TEST(message_receive__send_of_each_length_around_the_mtu)
{
	static const u32 lengths[] = { 0, 1, MTU - 1, MTU, MTU + 1, 2 * MTU, 3 * MTU + 2 };
	u32 i;

	start(WEFT_SERVICE_RC);
	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		post_recv(&b, 4 * MTU);
		post_flags(IB_WR_SEND, lengths[i], 0);
		settle();
		assert_int_equal(expect_completion(&b, i, IB_WC_SUCCESS).cqe.byte_len, lengths[i]);
		assert_true(holds_copy(&b, 0, 0, lengths[i]) && is_untouched(&b, lengths[i], MTU));
	}
}

TEST(message_receive__middle_without_first)
{
	start(WEFT_SERVICE_RC);
	expect_out_of_place(WEFT_OP_SEND_MIDDLE, PSN);
}

TEST(message_receive__first_in_mid_message)
{
	begin_write(3 * MTU);
	expect_out_of_place(WEFT_OP_WRITE_ONLY, PSN + 1);
}

TEST(message_receive__send_continues_a_write)
{
	begin_write(2 * MTU);
	expect_out_of_place(WEFT_OP_SEND_LAST, PSN + 1);
}

TEST(message_receive__write_not_enabled)
{
	b.attr.qp_access_flags &= ~IB_ACCESS_REMOTE_WRITE;
	start(WEFT_SERVICE_RC);
	expect_out_of_place(WEFT_OP_WRITE_ONLY, PSN);
}

TEST(message_receive__first_shorter_than_the_mtu)
{
	start(WEFT_SERVICE_RC);
	expect_bad_length(write_of(WEFT_OP_WRITE_FIRST, MTU - 4, 2 * MTU));
}

TEST(message_receive__only_longer_than_the_mtu)
{
	start(WEFT_SERVICE_RC);
	expect_bad_length(packet_of(WEFT_OP_WRITE_ONLY, PSN, MTU + 1));
}

TEST(message_receive__empty_last)
{
	start(WEFT_SERVICE_RC);
	post_recv(&b, 2 * MTU);
	inject(&b, packet_of(WEFT_OP_SEND_FIRST, PSN, MTU));
	expect_bad_length(packet_of(WEFT_OP_SEND_LAST, PSN + 1, 0));
	expect_completion(&b, 0, IB_WC_WR_FLUSH_ERR);
}

TEST(message_receive__write_longer_than_it_said)
{
	start(WEFT_SERVICE_RC);
	expect_bad_length(write_of(WEFT_OP_WRITE_ONLY, 9, 8));
}

TEST(message_receive__write_shorter_than_it_said)
{
	begin_write(2 * MTU);
	expect_bad_length(packet_of(WEFT_OP_WRITE_LAST, PSN + 1, MTU - 1));
}

TEST(message_receive__write_goes_on_past_its_end)
{
	begin_write(2 * MTU);
	expect_bad_length(packet_of(WEFT_OP_WRITE_MIDDLE, PSN + 1, MTU));
}

TEST(message_receive__write_longer_than_any_message)
{
	start(WEFT_SERVICE_RC);
	expect_bad_length(write_of(WEFT_OP_WRITE_FIRST, MTU, WEFT_MAX_MESSAGE + 1));
}

TEST(message_receive__write_that_would_leave_its_region_writes_nothing)
{
	start(WEFT_SERVICE_RC);
	expect_rejected(write_of(WEFT_OP_WRITE_FIRST, MTU, MEMORY_SIZE + 1), WEFT_NAK_ACCESS,
			IB_EVENT_QP_ACCESS_ERR);
}

TEST(message_receive__region_gone_in_mid_write)
{
	begin_write(2 * MTU);
	host_node_deregister(&b.node, b.region->key);
	expect_rejected(packet_of(WEFT_OP_WRITE_LAST, PSN + 1, MTU), WEFT_NAK_ACCESS,
			IB_EVENT_QP_ACCESS_ERR);
}

TEST(message_receive__bad_key_does_not_hide_behind_rnr)
{
	start(WEFT_SERVICE_RC);
	b.region->access = 0;
	expect_rejected(packet_of(WEFT_OP_WRITE_ONLY_IMMEDIATE, PSN, 8), WEFT_NAK_ACCESS,
			IB_EVENT_QP_ACCESS_ERR);
}

TEST(message_receive__write_with_immediate_resumes_after_rnr)
{
	struct weft_cqe cqe;

	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE_WITH_IMM, 2 * MTU + 8);
	settle();
	assert_true(is_untouched(&b, 2 * MTU, 8));

	post_recv_sge(&b, (struct weft_sge) {});
	await_timer();
	settle();
	cqe = expect_completion(&b, 0, IB_WC_SUCCESS).cqe;
	assert_int_equal(cqe.opcode, IB_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(cqe.byte_len, 2 * MTU + 8);
	assert_true(holds_copy(&b, 0, 0, 2 * MTU + 8));
	expect_successes(&a, 0, 1);
	expect_count(&a, TX_RETRANSMITTED, 1);
}

TEST(message_receive__invalidates_the_key_of_its_own_buffer)
{
	struct weft_cqe cqe;

	start(WEFT_SERVICE_RC);
	post_recv(&b, 8);
	inject(&b, packet_of(WEFT_OP_SEND_ONLY_INVALIDATE, PSN, 8));
	cqe = expect_completion(&b, 0, IB_WC_SUCCESS).cqe;
	assert_int_equal(cqe.flags, WEFT_CQE_INVALIDATED);
	assert_int_equal(cqe.invalidated_key, b.region->key);
	assert_false(host_node_has_key(&b.node, b.region->key));
}

TEST(message_receive__invalidation_of_an_unknown_key)
{
	struct weft_packet packet = packet_of(WEFT_OP_SEND_ONLY_INVALIDATE, PSN, 0);

	start(WEFT_SERVICE_RC);
	post_recv(&b, 8);
	packet.rkey ^= 1;
	inject(&b, packet);
	expect_ack(PSN, WEFT_NAK_ACCESS);
	expect_completion(&b, 0, IB_WC_MW_BIND_ERR);
	expect_state(&b, IB_QPS_ERR);
}
