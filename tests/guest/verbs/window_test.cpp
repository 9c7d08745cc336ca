// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Memory windows. They belong to `far`, and `near` reaches through them.
#include "support/fixtures.h"

namespace verbs {
namespace {

constexpr unsigned bindable = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;

struct Kind {
    ibv_mw_type type;
    Api api;
};

void PrintTo(const Kind& kind, std::ostream* out) {
    *out << "Type" << kind.type << testing::PrintToString(kind.api);
}

struct Window : With<Connected, Kind> {
    static constexpr ptrdiff_t start = 1000;
    static constexpr size_t length = 6000;

    Window() : With({.api = GetParam().api, .windows = true}) {}

    // Posts a bind. `key` is then the one to use, if the bind succeeds.
    void post_bind(const Slice& range, unsigned access) {
        const ibv_mw_bind_info binding{range.region->mr.get(), range.address, range.bytes.size(),
                                       access};

        if (window->type == IBV_MW_TYPE_1) {
            ibv_mw_bind bind{0, IBV_SEND_SIGNALED, binding};
            check(ibv_bind_mw(far.qp.get(), window.get(), &bind), "ibv_bind_mw");
            key = window->rkey;
        } else {
            key = ibv_inc_rkey(key);
            far.post({{.opcode = IBV_WR_BIND_MW,
                       .key = key,
                       .window = window.get(),
                       .binding = binding}});
        }
    }

    void bind(const Slice& range, unsigned access = remote_access) {
        post_bind(range, access);
        EXPECT_EQ(far.sent->expect(0).opcode, IBV_WC_BIND_MW);
    }

    void bind() { bind(region.at(start, length)); }

    void unbind() {
        if (window->type == IBV_MW_TYPE_1)
            bind(region.at(0, 0), 0);
        else
            transfer(far, near, {{.opcode = IBV_WR_LOCAL_INV, .key = key}});
    }

    void expect_bind_fails(const Slice& range, unsigned access = remote_access) {
        post_bind(range, access);
        far.sent->expect(0, IBV_WC_MW_BIND_ERR);
        EXPECT_EQ(far.state(), IBV_QPS_ERR);
    }

    Request through(ibv_wr_opcode opcode, ptrdiff_t offset = start, size_t size = length) const {
        return {.opcode = opcode,
                .local = {near.at(0, size)},
                .remote = {region.at(offset, size).with_key(key)}};
    }

    void expect_denied(const Request& access) const {
        expect_failure(access, IBV_WC_REM_ACCESS_ERR);
    }

    // The region itself grants no remote access.
    Region region{b.pd, {.access = bindable}};
    Owned<ibv_mw> window = own(ibv_alloc_mw(b.pd.get(), GetParam().type), "ibv_alloc_mw");
    uint32_t key = window->rkey;
};

TEST_P(Window, GrantsAccessToItsRange) {
    bind();
    run({through(IBV_WR_RDMA_WRITE)});
    run({through(IBV_WR_RDMA_READ)});
    run({through(IBV_WR_ATOMIC_FETCH_AND_ADD, start + length - 8, 8)});
}

TEST_P(Window, GrantsNothingUntilBound) {
    expect_denied(through(IBV_WR_RDMA_WRITE));
}

TEST_P(Window, GrantsNothingBeforeItsStart) {
    bind();
    expect_denied(through(IBV_WR_RDMA_WRITE, start - 1));
}

TEST_P(Window, GrantsNothingPastItsEnd) {
    bind();
    expect_denied(through(IBV_WR_RDMA_WRITE, start + 1));
}

TEST_P(Window, GrantsOnlyItsOwnPermissions) {
    bind(region.all(), IBV_ACCESS_REMOTE_READ);
    run({through(IBV_WR_RDMA_READ)});
    expect_denied(through(IBV_WR_RDMA_WRITE));
}

TEST_P(Window, GrantsNothingOnceUnbound) {
    bind();
    const Request write = through(IBV_WR_RDMA_WRITE);
    run({write});
    unbind();
    near.memory.all().scramble();
    expect_denied(write);
}

TEST_P(Window, GrantsNothingOnceDeallocated) {
    bind();
    window.reset();
    expect_denied(through(IBV_WR_RDMA_WRITE));
}

TEST_P(Window, NewBindingRevokesTheOldKey) {
    bind();
    const Request old = through(IBV_WR_RDMA_READ);
    if (window->type == IBV_MW_TYPE_2)
        unbind();
    bind(region.all());
    run({through(IBV_WR_RDMA_WRITE, 0, region.size)});
    near.memory.all().scramble();
    expect_denied(old);
}

TEST_P(Window, IsBoundBeforeTheNextSendArrives) {
    near.receive(1);
    post_bind(region.all(), remote_access);
    far.post({{.id = 1}});
    near.received->expect(1);
    run({through(IBV_WR_RDMA_WRITE)});
}

TEST_P(Window, KeyIsNoLocalKey) {
    bind();
    far.post({{.opcode = IBV_WR_RDMA_WRITE,
               .local = {region.at(start, 100).with_key(key)},
               .remote = {near.at(0, 100)}}});
    far.sent->expect(0, IBV_WC_LOC_PROT_ERR);
}

TEST_P(Window, HoldsItsRegionWhileBound) {
    bind();
    ASSERT_EQ(ibv_dereg_mr(region.mr.get()), EBUSY);
    run({through(IBV_WR_RDMA_WRITE)});
    unbind();
    region.mr.reset();
}

TEST_P(Window, CannotReachPastItsRegion) {
    expect_bind_fails(region.at(1, region.size));
}

TEST_P(Window, NeedsARegionThatAllowsBinding) {
    expect_bind_fails(far.memory.all());
}

TEST_P(Window, CannotMakeAReadOnlyRegionWritable) {
    const Region read_only(b.pd, {.access = IBV_ACCESS_MW_BIND});
    expect_bind_fails(read_only.all(), IBV_ACCESS_REMOTE_WRITE);
    window.reset();
}

TEST_P(Window, CannotBindToAnotherDomain) {
    const auto pd = b.new_pd();
    const Region foreign(pd, {.access = bindable});
    const ibv_mw_bind_info binding{foreign.mr.get(), foreign.all().address, 100, remote_access};

    // For type 1, libibverbs compares the domains itself.
    if (window->type == IBV_MW_TYPE_1) {
        ibv_mw_bind bind{0, IBV_SEND_SIGNALED, binding};
        EXPECT_EQ(ibv_bind_mw(far.qp.get(), window.get(), &bind), EPERM);
    } else {
        expect_bind_fails(foreign.all());
    }
    window.reset();
}

using Type1Window = Window;

TEST_P(Type1Window, ServesEveryQpOfItsDomain) {
    End from(a);
    End to(b);

    connect(from, to);
    bind();
    transfer(from, to, {through(IBV_WR_RDMA_WRITE)});
}

TEST_P(Type1Window, CannotBeInvalidated) {
    End from(a);
    End to(b);

    connect(from, to);
    bind();
    far.post({{.opcode = IBV_WR_LOCAL_INV, .key = key}});
    EXPECT_NE(far.sent->next().status, IBV_WC_SUCCESS);
    transfer(from, to, {through(IBV_WR_RDMA_WRITE)});
}

using Type2Window = Window;

TEST_P(Type2Window, ServesOnlyTheQpThatBoundIt) {
    End from(a);
    End to(b);

    connect(from, to);
    bind();
    from.post({through(IBV_WR_RDMA_WRITE)});
    from.sent->expect(0, IBV_WC_REM_ACCESS_ERR);
    region.verify();
}

TEST_P(Type2Window, OnlyTheQpThatBoundItCanInvalidateIt) {
    End from(a);
    End to(b);

    connect(from, to);
    bind();
    to.post({{.opcode = IBV_WR_LOCAL_INV, .key = key}});
    to.sent->expect(0, IBV_WC_MW_BIND_ERR);
    run({through(IBV_WR_RDMA_WRITE)});
}

TEST_P(Type2Window, CannotBeBoundTwice) {
    bind();
    expect_bind_fails(region.all());
}

TEST_P(Type2Window, MayBeAddressedFromZero) {
    bind(region.at(start, length), remote_access | IBV_ACCESS_ZERO_BASED);
    Request write = through(IBV_WR_RDMA_WRITE, start + 16, length - 16);
    write.remote[0].address = 16;
    run({write});

    write.remote[0].address = 17;
    expect_denied(write);
}

TEST_P(Type2Window, SendWithInvalidateRevokesIt) {
    for (const size_t size : {0, 5000}) {
        bind();
        Request send = request(IBV_WR_SEND_WITH_INV, size);
        send.key = key;
        run({through(IBV_WR_RDMA_WRITE), send});
    }
    near.memory.all().scramble();
    expect_denied(through(IBV_WR_RDMA_WRITE));
}

TEST_P(Type2Window, SendWithInvalidateNeedsTheRightKey) {
    bind();
    far.receive(1);
    near.post({{.opcode = IBV_WR_SEND_WITH_INV, .key = ibv_inc_rkey(key)}});
    EXPECT_NE(far.received->next().status, IBV_WC_SUCCESS);
    far.await_state(IBV_QPS_ERR);
}

TEST_P(Type2Window, OrdinaryRegionCannotBeInvalidated) {
    End from(a);
    End to(b);

    connect(from, to);
    far.post({{.opcode = IBV_WR_LOCAL_INV, .key = to.memory.mr->rkey}});
    EXPECT_NE(far.sent->next().status, IBV_WC_SUCCESS);
    transfer(from, to, {between(from, to, IBV_WR_RDMA_WRITE, 100)});
}

constexpr Kind type1{IBV_MW_TYPE_1, Api::classic};
constexpr Kind type2{IBV_MW_TYPE_2, Api::classic};
constexpr Kind type2_extended{IBV_MW_TYPE_2, Api::extended};

INSTANTIATE_TEST_SUITE_P(, Window, testing::Values(type1, type2, type2_extended), by_name);
INSTANTIATE_TEST_SUITE_P(, Type1Window, testing::Values(type1), by_name);
INSTANTIATE_TEST_SUITE_P(, Type2Window, testing::Values(type2, type2_extended), by_name);

}  // namespace
}  // namespace verbs
