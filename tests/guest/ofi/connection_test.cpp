// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// How message endpoints connect, refuse, part and share receives.
#include <rdma/fi_errno.h>

#include <deque>

#include "buffer.h"

namespace ofi {
namespace {

struct Connection : testing::TestWithParam<Kind>, Node {
    Connection() : Node(GetParam(), FI_MSG) {}

    void TearDown() override { barrier(); }

    size_t private_data_limit() const {
        size_t limit = 0, size = sizeof(limit);

        if (listener)
            check(fi_getopt(&listener->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &limit, &size),
                  "fi_getopt");
        return limit + exchange(limit);
    }

    Owned<fid_ep> request(const Bytes& private_data) const {
        auto endpoint = new_endpoint(*route_to(server));

        check(fi_connect(endpoint.get(), server.data(), private_data.data(), private_data.size()),
              "fi_connect");
        return endpoint;
    }

    void expect_to_carry_data(fid_ep& endpoint) const {
        Buffer out(*this, ours(2000)), in(*this, 2000);

        post_receive(*this, endpoint, in);
        post_send(*this, endpoint, out);
        sent();
        received();
        EXPECT_TRUE(same(in.bytes, theirs(2000)));
        barrier();
    }

    Owned<fid_pep> listener = listen();
    const Name server = server_name(*this, listener.get());
};

TEST_P(Connection, AcceptCarriesPrivateDataBothWays) {
    const size_t size = private_data_limit();
    Owned<fid_ep> endpoint;

    ASSERT_GT(size, 0);
    if (side.is_server) {
        const Event event = expect_event(FI_CONNREQ);
        EXPECT_TRUE(same(event.private_data, theirs(size)));
        endpoint = new_endpoint(*event.request);
        check(fi_accept(endpoint.get(), ours(size).data(), size), "fi_accept");
        expect_event(FI_CONNECTED);
    } else {
        endpoint = request(ours(size));
        EXPECT_TRUE(same(expect_event(FI_CONNECTED).private_data, theirs(size)));
    }
    expect_to_carry_data(*endpoint);
}

TEST_P(Connection, RejectCarriesPrivateDataAndLeavesTheListener) {
    const size_t size = private_data_limit();

    if (side.is_server) {
        const Event event = expect_event(FI_CONNREQ);
        check(fi_reject(listener.get(), event.request->handle, ours(size).data(), size),
              "fi_reject");
    } else {
        const auto endpoint = request({});
        const Event event = next_event();
        EXPECT_EQ(event.error, FI_ECONNREFUSED);
        EXPECT_TRUE(same(event.private_data, theirs(size)));
    }
    expect_to_carry_data(*connect(*this, listener.get()));
}

TEST_P(Connection, RefusedWithoutAListener) {
    listener.reset();
    barrier();
    if (!side.is_server) {
        const auto endpoint = request({});
        EXPECT_EQ(next_event().error, FI_ECONNREFUSED);
    }
}

TEST_P(Connection, ShutdownTellsThePeerAndCancelsReceives) {
    Buffer unused(*this, 100);
    const auto endpoint = connect(*this, listener.get());

    post_receive(*this, *endpoint, unused);
    barrier();
    if (side.is_server) {
        EXPECT_EQ(expect_event(FI_SHUTDOWN).source, &endpoint->fid);
    }
    check(fi_shutdown(endpoint.get(), 0), "fi_shutdown");
    const fi_cq_err_entry entry = next_completion(*receives);
    EXPECT_EQ(entry.err, FI_ECANCELED);
    EXPECT_EQ(entry.op_context, &unused);
    barrier();
}

TEST_P(Connection, SharedReceivesFeedEveryEndpoint) {
    constexpr size_t connections = 3, messages = 4 * connections, size = 3000;
    std::deque<Buffer> inboxes;
    fid_ep* opened = nullptr;

    check(fi_srx_context(domain.get(), info->rx_attr, &opened, nullptr), "fi_srx_context");
    const Owned<fid_ep> shared(opened);
    std::array<Owned<fid_ep>, connections> endpoints;
    for (auto& endpoint : endpoints)
        endpoint = connect(*this, listener.get(), shared.get());
    for (size_t i = 0; i < messages; i++)
        post_receive(*this, *shared, inboxes.emplace_back(*this, size));

    for (size_t i = 0; i < messages; i++) {
        Buffer out(*this, ours(size, i));

        post_send(*this, *endpoints[i % connections], out);
        sent();
        EXPECT_EQ(received().op_context, &inboxes[i]);
        EXPECT_TRUE(same(inboxes[i].bytes, theirs(size, i)));
    }
    barrier();
}

INSTANTIATE_TEST_SUITE_P(, Connection, testing::Values(Kind::Msg),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ofi
