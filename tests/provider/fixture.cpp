// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fixture.h"

namespace weft::test {

void Provider::SetUp() {
    context = keep(ibv_open_device(&device.verbs), ibv_close_device);
    pd = keep(ibv_alloc_pd(context), ibv_dealloc_pd);
    cq = keep(ibv_create_cq(context, 8, nullptr, nullptr, 0), ibv_destroy_cq);
}

void Provider::TearDown() {
    for (; !cleanups_.empty(); cleanups_.pop_back())
        EXPECT_EQ(cleanups_.back()(), 0);
    EXPECT_EQ(kernel.handles, std::set<uint32_t>());
    EXPECT_EQ(device.references, 1);
}

ibv_cq_ex* Provider::extended_cq(uint32_t entries, uint32_t flags) {
    ibv_cq_init_attr_ex attributes = {.cqe = entries,
                                      .wc_flags = IBV_WC_STANDARD_FLAGS,
                                      .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
                                      .flags = flags};
    ibv_cq_ex* extended = ibv_create_cq_ex(context, &attributes);

    cq = keep(ibv_cq_ex_to_cq(extended), ibv_destroy_cq);
    return extended;
}

ibv_qp_init_attr_ex Provider::qp_attributes(ibv_qp_type type) const {
    return {
        .send_cq = cq,
        .recv_cq = cq,
        .cap = kLimits,
        .qp_type = type,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = pd,
        .send_ops_flags = IBV_QP_EX_WITH_SEND,
    };
}

ibv_qp* Provider::loose_qp(ibv_qp_init_attr_ex attributes) {
    ibv_qp* qp = ibv_create_qp_ex(context, &attributes);

    if (!qp)
        throw std::system_error(errno, std::generic_category());
    move(qp, IBV_QPS_RTS);
    return qp;
}

ibv_qp* Provider::ready_qp(ibv_qp_type type) {
    return keep(loose_qp(qp_attributes(type)), ibv_destroy_qp);
}

ibv_ah* Provider::address() {
    ibv_ah_attr attributes{};

    return keep(ibv_create_ah(pd, &attributes), ibv_destroy_ah);
}

void Provider::move(ibv_qp* qp, ibv_qp_state state) {
    ibv_qp_attr attributes = {.qp_state = state};

    EXPECT_EQ(ibv_modify_qp(qp, &attributes, IBV_QP_STATE), 0);
}

int Provider::post(ibv_qp* qp, ibv_send_wr request) {
    ibv_send_wr* bad = nullptr;
    const int error = ibv_post_send(qp, &request, &bad);

    EXPECT_EQ(bad, error ? &request : nullptr);
    return error;
}

int Provider::send(ibv_qp* qp, uint64_t id) {
    return post(qp, {.wr_id = id, .opcode = IBV_WR_SEND});
}

int Provider::receive(ibv_qp* qp, uint64_t id) {
    ibv_recv_wr request = {.wr_id = id};
    ibv_recv_wr* bad = nullptr;
    const int error = ibv_post_recv(qp, &request, &bad);

    EXPECT_EQ(bad, error ? &request : nullptr);
    return error;
}

Ids Provider::drain(ibv_cq* queue) {
    Ids ids;

    for (ibv_wc completion; ibv_poll_cq(queue, 1, &completion) == 1;)
        ids.push_back(completion.wr_id);
    return ids;
}

}  // namespace weft::test
