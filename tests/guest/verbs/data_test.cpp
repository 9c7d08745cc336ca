// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Messages of every size and shape, on each transport and through both APIs.
#include "support/fixtures.h"

namespace verbs {
namespace {

struct Flavour {
    ibv_qp_type type;
    Api api;
};

void PrintTo(const Flavour& flavour, std::ostream* out) {
    *out << testing::PrintToString(flavour.type) << testing::PrintToString(flavour.api);
}

std::string describe(ibv_wr_opcode opcode, size_t length) {
    return testing::PrintToString(opcode) + " of " + std::to_string(length);
}

// `count` slices with gaps between them, in falling address order. Every third is empty.
Slices scattered(const End& end, size_t count, size_t total) {
    Slices slices;
    size_t offset = end.memory.size;

    for (size_t i = 0; i < count; i++) {
        const size_t share = i % 3 == 1 ? 0 : total / (count - i) + i % 5;
        const size_t length = i + 1 == count ? total : std::min(total, share);
        offset -= length + 3;
        total -= length;
        slices.push_back(end.at(offset, length));
    }
    return slices;
}

struct Data : With<Connected, Flavour> {
    Data()
        : With({.type = GetParam().type,
                .api = GetParam().api,
                .sges = 32,
                .inline_size = 512,
                .memory = 32 * KiB}) {}

    // Shortens a message to what the transport can carry.
    size_t fit(size_t length) const {
        return type == IBV_QPT_UD ? std::min(length, mtu()) : length;
    }

    const ibv_qp_type type = GetParam().type;
    const std::vector<ibv_wr_opcode> opcodes = data_opcodes(type);
};

TEST_P(Data, SizesAroundPaddingAndPacketBoundaries) {
    const size_t m = mtu();

    for (const ibv_wr_opcode opcode : opcodes) {
        for (const size_t length : std::initializer_list<size_t>{
                 0, 1, 2, 3, 4, 5, 255, m - 1, m, m + 1, 2 * m - 1, 2 * m, 2 * m + 1, 7 * m + 3}) {
            if (fit(length) != length)
                continue;
            SCOPED_TRACE(describe(opcode, length));
            run({request(opcode, length)});
        }
    }
}

TEST_P(Data, EmptyMessagesNeedNoSgeAndNoKey) {
    for (const ibv_wr_opcode opcode : opcodes) {
        SCOPED_TRACE(describe(opcode, 0));
        run({{.opcode = opcode}});
    }
}

TEST_P(Data, BothDirections) {
    for (const ibv_wr_opcode opcode : opcodes) {
        run({request(opcode, fit(5000))});
        transfer(far, near, {between(far, near, opcode, fit(5000))});
    }
}

TEST_P(Data, ShortMessageLeavesTheRestOfItsBuffersAlone) {
    run({{.local = {near.at(0, 101)},
          .remote = {far.at(0, 99), far.at(200, 50), far.at(300, 50)}}});
}

TEST_P(Data, UnalignedAcrossPages) {
    for (const ibv_wr_opcode opcode : opcodes) {
        for (const size_t before : {1, 7, 130}) {
            const size_t length = fit(2 * page_size + before);
            SCOPED_TRACE(describe(opcode, length));
            run({{.opcode = opcode,
                  .local = {near.at(page_size - before, length)},
                  .remote = {far.at(2 * page_size - 3 * before, length)}}});
        }
    }
}

TEST_P(Data, GathersAndScattersThirtyTwoSges) {
    // A datagram's GRH takes one entry.
    const size_t receive_sges = type == IBV_QPT_UD ? 31 : 32;

    for (const ibv_wr_opcode opcode : opcodes) {
        for (const size_t length : {size_t{40}, fit(20011)}) {
            SCOPED_TRACE(describe(opcode, length));
            Request many = request(opcode, length);
            many.local = scattered(near, 32, length);
            if (many.is_send())
                many.remote = scattered(far, receive_sges, length + 9);
            run({many});
        }
    }
}

TEST_P(Data, SgesFromSeveralRegions) {
    const Region source(a.pd, {.size = 100, .page_offset = 4050});
    const Region sink(b.pd, {.size = 77, .page_offset = 4090});

    run({{.local = {near.at(0, 50), source.all(), near.at(500, 50)},
          .remote = {sink.all(), far.at(0, 123)}}});
}

TEST_P(Data, WholeRegionsAddressedByIova) {
    const size_t size = fit(9001);
    // The kernel wants an iova to have the same offset in its page as the memory.
    const Region local(a.pd, {.size = size, .page_offset = 3333, .iova = (1ULL << 62) + 3333});
    const Region remote(b.pd, {.size = size, .iova = 0});

    for (const ibv_wr_opcode opcode : opcodes) {
        run({{.opcode = opcode, .local = {local.all()}, .remote = {remote.all()}}});
        run({{.opcode = opcode, .local = {local.at(5, 200)}, .remote = {remote.at(31, 200)}}});
    }
}

TEST_P(Data, InlineDataIsCopiedWhenPostedAndNeedsNoKey) {
    for (const ibv_wr_opcode opcode : opcodes) {
        if (opcode == IBV_WR_RDMA_READ)
            continue;
        for (const size_t length : {0, 1, 63, 512}) {
            SCOPED_TRACE(describe(opcode, length));
            Request message = request(opcode, length).with_flags(IBV_SEND_INLINE);
            message.local = {near.at(0, length).with_key(0)};

            const Transfer inlined(near, far, {message});
            near.post(inlined.requests());
            near.at(0, length).scramble();
            inlined.finish();
        }
    }
}

TEST_P(Data, InlineDataIsGathered) {
    run({{.local = scattered(near, 7, 512),
          .remote = {far.at(0, 512)},
          .flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE}});
}

TEST_P(Data, UnsignalledRequestsCompleteSilently) {
    // More rounds than the queue is deep: the signalled request frees the slots before it.
    for (uint32_t posted = 0; posted < 2 * near.cap.max_send_wr; posted += 8) {
        Requests requests;
        for (size_t i = 0; i < 7; i++)
            requests.push_back(request(opcodes[i % opcodes.size()], 200, 256 * i).unsignalled());
        requests.push_back(request(IBV_WR_SEND, 200, 4096));
        run(requests);
    }
}

TEST_P(Data, SequenceNumbersWrap) {
    for (const ibv_wr_opcode opcode : opcodes) {
        End from(a, {.type = type, .api = near.api, .memory = 32 * KiB});
        End to(b, {.type = type, .api = near.api, .memory = 32 * KiB});
        const size_t length = fit(4 * mtu());

        connect(from, to, {.psn = 0xfffffe});
        transfer(from, to,
                 {between(from, to, opcode, length), between(from, to, opcode, 9, length),
                  between(from, to, opcode, 9, length + 9)});
    }
}

TEST_P(Data, EveryPathMtu) {
    for (const ibv_mtu path_mtu :
         {IBV_MTU_256, IBV_MTU_512, IBV_MTU_1024, IBV_MTU_2048, IBV_MTU_4096}) {
        const size_t packet = mtu_bytes(path_mtu);
        if (packet > mtu())
            break;
        reconnect({.mtu = path_mtu});
        for (const ibv_wr_opcode opcode : opcodes) {
            SCOPED_TRACE(describe(opcode, packet));
            run({request(opcode, packet), request(opcode, fit(5 * packet + 1), packet)});
        }
    }
}

INSTANTIATE_TEST_SUITE_P(
    , Data,
    testing::Values(Flavour{IBV_QPT_RC, Api::classic}, Flavour{IBV_QPT_RC, Api::extended},
                    Flavour{IBV_QPT_UC, Api::classic}, Flavour{IBV_QPT_UC, Api::extended},
                    Flavour{IBV_QPT_UD, Api::classic}, Flavour{IBV_QPT_UD, Api::extended}),
    by_name);

using LongMessage = TwoHosts;

TEST_F(LongMessage, RcCarriesSeveralMebibytes) {
    const size_t length = 3 * MiB + 13;
    End near(a, {.memory = length + 1});
    End far(b, {.memory = length + 1});

    connect(near, far);
    for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ})
        transfer(near, far, {between(near, far, opcode, length, 1)});
}

// Nothing paces an unreliable sender, so this stays within what a veth pair queues.
TEST_F(LongMessage, UcCarriesSeveralBatches) {
    const size_t length = 200 * KiB + 13;
    End near(a, {.type = IBV_QPT_UC, .memory = length});
    End far(b, {.type = IBV_QPT_UC, .memory = length});

    connect(near, far);
    for (const ibv_wr_opcode opcode : data_opcodes(IBV_QPT_UC))
        transfer(near, far, {between(near, far, opcode, length)});
}

}  // namespace
}  // namespace verbs
