// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Fuzzes the user-space device's uverbs commands, with requests, stray packets and datagrams from
// other hosts between them. The sanitizers are the oracle, and nothing may outlast its context.

#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>

#include <deque>

#include "base/lock.h"
#include "net/ingress.h"
#include "net/mad_packet.h"
#include "port/port.h"
#include "verbs/commands.h"
#include "verbs/qp.h"
#include "verbs/region.h"

namespace {

using namespace weft::device;

// Every address in a command lies here, since a program's own pointers are trusted.
constexpr size_t kArenaSize = 64 << 10;
constexpr uint32_t kHandles = 12;
constexpr Gid kOtherHost = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 99};
constexpr uint16_t kSourcePort = 50000;

// What the next read of the UDP socket brings.
struct Waiting {
    Path path;
    std::vector<uint8_t> bytes;
    size_t segment_size;
};
std::optional<Waiting> waiting;

struct Host {
    // No packet may be passed on to another process.
    Host() {
        scheduler.set_roster(*roster);
        for (NodeId node = 0; node < kEndNode; node++)
            if (node != links.id())
                roster->attachments[node] = Attachment{0, kRocePort};
    }

    Loop loop;
    Links links{loop, [](const PrivateFd&, const weft_injection&) {}};
    Roster* roster = static_cast<Roster*>(std::calloc(1, sizeof(Roster)));
    Scheduler scheduler{loop,
                        links,
                        {[](NodeId, const Packet&) {}, [](NodeId) {},
                         [this](uint32_t qpn) { return device.xrc_targets.find(qpn).get(); }}};
    Device device{scheduler};
    Ingress ingress{links, [](weft_counter, uint64_t) {}};
    uintptr_t arena = reinterpret_cast<uintptr_t>(
        mmap(nullptr, kArenaSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

class Program : FuzzedDataProvider {
public:
    Program(Host& host, const uint8_t* data, size_t size)
        : FuzzedDataProvider(data, size),
          host_(host),
          context_(Context::find(host.device, Context::open(host.device))) {}

    void run() {
        begin_well();
        while (remaining_bytes()) {
            (this->*PickValueInArray({&Program::call_method, &Program::write_command,
                                      &Program::register_memory, &Program::connect, &Program::post,
                                      &Program::send_stray, &Program::send_datagram}))();
            host_.scheduler.run(ConsumeBool() ? Runner::kThread : Runner::kProgram);
        }
    }

private:
    struct Ioctl {
        alignas(ib_uverbs_ioctl_hdr) std::array<std::byte, sizeof(ib_uverbs_ioctl_hdr)> header;
        std::array<ib_uverbs_attr, 20> attributes;
    };

    uint32_t up_to(uint32_t most) { return ConsumeIntegralInRange<uint32_t>(0, most); }
    bool rarely() { return up_to(31) == 21; }
    // Mostly small, and so a handle, a type or a size.
    uint32_t word() { return rarely() ? ConsumeIntegral<uint32_t>() : up_to(kHandles); }

    // Exactly as long as it says, so that AddressSanitizer sees an overrun.
    void add_buffer(uint16_t id, std::vector<std::byte> bytes) {
        const auto& kept = buffers_.emplace_back(std::move(bytes));

        attributes_.push_back({.attr_id = id,
                               .len = static_cast<uint16_t>(kept.size()),
                               .data = reinterpret_cast<uintptr_t>(kept.data())});
    }

    void add_value(uint16_t id, uint64_t value) {
        attributes_.push_back({.attr_id = id, .len = sizeof(value), .data = value});
    }

    template <typename T>
    void add_input(uint16_t id, const T& object, size_t size = sizeof(T)) {
        const auto* bytes = reinterpret_cast<const std::byte*>(&object);

        add_buffer(id, {bytes, bytes + size});
        if (size <= sizeof(uint64_t))
            std::memcpy(&attributes_.back().data, bytes, size);
    }

    void call(uint16_t object, uint16_t method) {
        Ioctl ioctl{};
        auto* header = new (ioctl.header.data()) ib_uverbs_ioctl_hdr{
            .length = static_cast<uint16_t>(sizeof(ib_uverbs_ioctl_hdr) +
                                            attributes_.size() * sizeof(ib_uverbs_attr) + rarely()),
            .object_id = object,
            .method_id = method,
            .num_attrs = static_cast<uint16_t>(attributes_.size())};

        std::copy(attributes_.begin(), attributes_.end(), ioctl.attributes.begin());
        execute(*context_, *header);
        attributes_.clear();
        buffers_.clear();
    }

    template <typename T>
    void invoke(uint32_t command, const T& request, size_t size = sizeof(T)) {
        add_value(UVERBS_ATTR_WRITE_CMD, command);
        add_input(UVERBS_ATTR_CORE_IN, request, size);
        add_buffer(UVERBS_ATTR_CORE_OUT, std::vector<std::byte>(up_to(400)));
        add_buffer(UVERBS_ATTR_UHW_OUT, std::vector<std::byte>(up_to(80)));
        call(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE);
    }

    // A PD, a CQ and two QPs, which random commands would take long to arrive at.
    void begin_well() {
        call(UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC);
        invoke(IB_USER_VERBS_CMD_ALLOC_PD, ib_uverbs_alloc_pd{});
        add_value(UVERBS_ATTR_CREATE_CQ_CQE, 8);
        call(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE);
        for (int i = 0; i < 2; i++) {
            add_value(UVERBS_ATTR_CREATE_QP_TYPE, IB_QPT_RC + up_to(2));
            add_value(UVERBS_ATTR_CREATE_QP_PD_HANDLE, 0);
            add_value(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, 1);
            add_value(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, 1);
            add_input(UVERBS_ATTR_CREATE_QP_CAP, ib_qp_cap{4, 4, 1, 1, 0});
            call(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE);
        }
    }

    void call_method() {
        // Outputs are the program's pointers, and so must be real.
        struct Method {
            uint16_t object, id;
            std::vector<uint16_t> outputs;
        };
        static const Method methods[] = {
            {UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, {UVERBS_ATTR_CREATE_CQ_RESP_CQE}},
            {UVERBS_OBJECT_SRQ,
             UVERBS_METHOD_SRQ_CREATE,
             {UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE,
              UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM}},
            {UVERBS_OBJECT_QP,
             UVERBS_METHOD_QP_CREATE,
             {UVERBS_ATTR_CREATE_QP_RESP_CAP, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM}},
            {UVERBS_OBJECT_MR,
             UVERBS_METHOD_QUERY_MR,
             {UVERBS_ATTR_QUERY_MR_RESP_LKEY, UVERBS_ATTR_QUERY_MR_RESP_RKEY,
              UVERBS_ATTR_QUERY_MR_RESP_LENGTH, UVERBS_ATTR_QUERY_MR_RESP_IOVA}},
            {UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR, {}},
            {UVERBS_OBJECT_MR,
             UVERBS_METHOD_DM_MR_REG,
             {UVERBS_ATTR_REG_DM_MR_RESP_LKEY, UVERBS_ATTR_REG_DM_MR_RESP_RKEY}},
            {UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, {}},
            {UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE, {}},
        };
        const Method& method = methods[up_to(std::size(methods) - 1)];

        for (uint16_t id = 0; id < 16; id++) {
            const std::array<uint32_t, 8> words = {word(), 0, word(), word(), word()};

            if (std::count(method.outputs.begin(), method.outputs.end(), id))
                add_buffer(id, std::vector<std::byte>(up_to(24)));
            else if (ConsumeBool())
                add_input(id, words, rarely() ? up_to(sizeof(words)) : sizeof(uint64_t));
        }
        add_buffer(UVERBS_ATTR_UHW_OUT, std::vector<std::byte>(up_to(100)));
        call(method.object, method.id);
    }

    void write_command() {
        const uint32_t command =
            up_to(IB_USER_VERBS_CMD_OPEN_QP) | (rarely() ? IB_USER_VERBS_CMD_FLAG_EXTENDED : 0);
        std::array<uint32_t, 32> words{};

        for (uint32_t i = up_to(words.size()); i--;)
            words[i] = word();
        if (command == IB_USER_VERBS_CMD_OPEN_XRCD)
            words[2] = UINT32_MAX;
        if (command != IB_USER_VERBS_CMD_REG_MR && command != IB_USER_VERBS_CMD_REREG_MR)
            invoke(command, words, rarely() ? up_to(sizeof(words)) : sizeof(words));
    }

    void register_memory() {
        const uint64_t start = host_.arena + up_to(kArenaSize / 2), length = up_to(kArenaSize / 2);

        if (ConsumeBool())
            invoke(IB_USER_VERBS_CMD_REG_MR,
                   ib_uverbs_reg_mr{0, start, length, start, word(), up_to(511)});
        else
            invoke(
                IB_USER_VERBS_CMD_REREG_MR,
                ib_uverbs_rereg_mr{0, word(), up_to(8), start, length, start, word(), up_to(511)});
    }

    uint32_t some_qpn() {
        const Qp* qp = find_qp(*context_, word());
        return qp ? qp->qpn : 0;
    }

    void connect() {
        constexpr uint32_t kPeer = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
        ib_uverbs_modify_qp request = {
            .dest = {.is_global = 1, .port_num = 1},
            .qp_handle = word(),
            .dest_qp_num = some_qpn(),
            .qp_access_flags = up_to(15),
            .path_mtu = IB_MTU_1024,
            .max_rd_atomic = 2,
            .max_dest_rd_atomic = 2,
            .port_num = 1,
        };
        const std::array<uint32_t, 3> masks = {
            IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
            kPeer | (rarely() ? 0 : IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER),
            IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
                IB_QP_MAX_QP_RD_ATOMIC};

        std::ranges::copy(ConsumeBool() ? kOtherHost : Port::get().gids[0], request.dest.dgid);
        for (const uint32_t mask : masks) {
            request.qp_state++;
            request.attr_mask = IB_QP_STATE | mask;
            invoke(IB_USER_VERBS_CMD_MODIFY_QP, request);
        }
    }

    weft_sge some_buffer() {
        const auto key = context_->get<Key>(word());
        return key ? weft_sge{key->region.iova + up_to(8), up_to(9000), key->region.key}
                   : weft_sge{};
    }

    void post() {
        Qp* qp = find_qp(*context_, word());
        const bool sends = ConsumeBool();
        const weft_sge local = some_buffer(), remote = some_buffer();
        weft_ring* ring = !qp ? nullptr : sends ? &qp->requester.sq.ring : &qp->responder.rq;

        if (!ring || ring->control->tail - ring->head >= ring->entries)
            return;

        void* slot = weft_ring_slot(ring, ring->control->tail++);
        if (sends)
            slot = new (slot) weft_send_wqe{.opcode = static_cast<uint8_t>(up_to(15)),
                                            .flags = static_cast<uint8_t>(up_to(7)),
                                            .num_sge = 1,
                                            .rdma = {remote.addr, remote.lkey}} +
                   1;
        else
            slot = new (slot) weft_recv_wqe{.num_sge = 1} + 1;
        new (slot) weft_sge(local);
        host_.scheduler.ring(sends ? qp->requester_half : qp->responder_half);
    }

    void send_stray() {
        const uint32_t length = WEFT_BTH_SIZE + up_to(80);
        const Gid own = Port::get().gids[0];

        host_.links.connect(host_.links.id());
        RingWriter& ring = host_.links.find(host_.links.id())->out;
        if (Record* record = ring.reserve(length)) {
            std::memset(record->packet(), 0, length);
            ConsumeData(record->packet(), length);
            put_unaligned_be32(some_qpn(), record->packet() + 4);
            record->path = {own, own};
            record->handover = {up_to(1), word()};
            ring.commit(length, 0);
        }
    }

    // Mostly a batch of packets for these QPs, with the right ICRCs.
    void send_datagram() {
        const Path path = {kOtherHost, rarely() ? kOtherHost : Port::get().gids[0]};
        const size_t size = rarely() ? 1 + up_to(2 * WEFT_MAX_SEGMENT) : 4 * (4 + up_to(70));
        std::vector<uint8_t> bytes(size * up_to(4) + (rarely() ? up_to(size) : 0));
        weft_pseudo_header pseudo = pseudo_header(path, kSourcePort, Port::get().udp_port);
        weft_counter reason{};

        for (size_t at = 0; size >= WEFT_MIN_SEGMENT && at + size <= bytes.size(); at += size) {
            const uint32_t length = size - WEFT_ICRC_SIZE;

            ConsumeData(&bytes[at], std::min<size_t>(length, WEFT_MAX_HEADERS));
            if (!rarely())
                put_unaligned_be32(some_qpn(), &bytes[at + 4]);
            if (!rarely())
                put_unaligned_le32(weft_icrc(&pseudo, word(), &bytes[at], length),
                                   &bytes[at + length]);
            mad_in({&bytes[at], length}, reason);
        }
        waiting = {path, bytes, size};
        while (waiting || host_.ingress.is_behind()) {
            host_.ingress.receive({}, *host_.roster, 1 + up_to(2 * size));
            host_.scheduler.run(Runner::kThread);
        }
    }

    Host& host_;
    std::shared_ptr<Context> context_;
    std::vector<ib_uverbs_attr> attributes_;
    std::deque<std::vector<std::byte>> buffers_;
};

}  // namespace

// In place of the socket.
bool Datagram::receive(const PrivateFd& /*socket*/, uint16_t port) {
    const std::optional<Waiting> next = std::exchange(waiting, std::nullopt);

    if (!next)
        return false;
    std::ranges::copy(next->bytes, bytes_.begin());
    path_ = next->path;
    pseudo_ = pseudo_header(path_, kSourcePort, port);
    offset_ = 0;
    size_ = next->bytes.size();
    segment_size_ = next->segment_size;
    return is_at_start_ = true;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const Guard guard;
    static Host& host = *new Host;

    Program(host, data, size).run();
    for (int fd = next_with_role(0); fd >= 0; fd = next_with_role(fd + 1)) {
        if (role_of(fd) == Role::kFile) {
            remove_file(fd);
            close(fd);
        }
    }
    while (host.scheduler.run(Runner::kThread))
        ;

    host.scheduler.endpoints.for_each([](Endpoint& /*left*/) { std::abort(); });
    if (!host.device.contexts.empty() || !host.device.xrc_domains.empty() ||
        host.scheduler.inbox_bytes)
        std::abort();
    return 0;
}
