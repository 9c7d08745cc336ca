// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Parent and thread domains.
#include "fixture.h"

namespace weft::test {
namespace {

using Domains = Provider;

TEST_F(Domains, InUseCannotBeDestroyed) {
    ibv_td_init_attr none{};
    ibv_td* td = keep(ibv_alloc_td(context, &none), ibv_dealloc_td);
    ibv_parent_domain_init_attr parts = {.pd = pd, .td = td};
    ibv_pd* parent = keep(ibv_alloc_parent_domain(context, &parts), ibv_dealloc_pd);
    ibv_srq_init_attr queue = {.attr = {.max_wr = 1}};
    keep(ibv_create_srq(parent, &queue), ibv_destroy_srq);

    EXPECT_EQ(ibv_dealloc_td(td), EBUSY);
    EXPECT_EQ(ibv_dealloc_pd(pd), EBUSY);
    EXPECT_EQ(ibv_dealloc_pd(parent), EBUSY);
}

// With a lock, each inner call would wait for ever.
TEST_F(Domains, QueuesOfAThreadDomainTakeNoLock) {
    ibv_td_init_attr none{};
    ibv_parent_domain_init_attr parts = {.pd = pd,
                                         .td = keep(ibv_alloc_td(context, &none), ibv_dealloc_td)};
    ibv_pd* parent = keep(ibv_alloc_parent_domain(context, &parts), ibv_dealloc_pd);
    ibv_cq_init_attr_ex wanted = {
        .cqe = 4, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD, .parent_domain = parent};
    ibv_cq_ex* extended = ibv_create_cq_ex(context, &wanted);
    ibv_cq* queue = keep(ibv_cq_ex_to_cq(extended), ibv_destroy_cq);
    ibv_qp_init_attr_ex attributes = qp_attributes();
    attributes.pd = parent;
    attributes.send_cq = queue;
    ibv_qp* qp = keep(loose_qp(attributes), ibv_destroy_qp);

    ibv_wr_start(ibv_qp_to_qp_ex(qp));
    EXPECT_EQ(send(qp), 0);
    ibv_wr_abort(ibv_qp_to_qp_ex(qp));

    ibv_poll_cq_attr options{};
    kernel.complete(qp, {.wr_id = 1});
    kernel.complete(qp, {.wr_id = 2});
    ASSERT_EQ(ibv_start_poll(extended, &options), 0);
    EXPECT_EQ(drain(queue), Ids{2});
    ibv_end_poll(extended);
}

TEST_F(Domains, RefusalOfTheAllocatorLeavesNothingInTheKernel) {
    ibv_parent_domain_init_attr parts = {
        .pd = pd,
        .comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS,
        .alloc = [](ibv_pd*, void*, size_t, size_t, uint64_t) -> void* { return nullptr; },
        .free = [](ibv_pd*, void*, void*, uint64_t) { ADD_FAILURE() << "nothing was allocated"; },
    };
    ibv_qp_init_attr_ex attributes = qp_attributes();
    attributes.pd = keep(ibv_alloc_parent_domain(context, &parts), ibv_dealloc_pd);
    const std::set<uint32_t> before = kernel.handles;

    EXPECT_EQ(refusal(ibv_create_qp_ex(context, &attributes)), ENOMEM);
    EXPECT_EQ(kernel.handles, before);
}

TEST_F(Domains, BadArguments) {
    ibv_parent_domain_init_attr no_pd{};
    ibv_parent_domain_init_attr no_functions = {
        .pd = pd, .comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS};
    ibv_cq_init_attr_ex plain_pd = {
        .cqe = 1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD, .parent_domain = pd};

    EXPECT_EQ(refusal(ibv_alloc_parent_domain(context, &no_pd)), EINVAL);
    EXPECT_EQ(refusal(ibv_alloc_parent_domain(context, &no_functions)), EINVAL);
    EXPECT_EQ(refusal(ibv_create_cq_ex(context, &plain_pd)), EINVAL);
}

}  // namespace
}  // namespace weft::test
