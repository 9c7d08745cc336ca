// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "daemon/server/gateway.h"

#include "cm/address.h"
#include "cm/answers.h"
#include "net/mad_packet.h"
#include "net/sockets.h"
#include "port/port.h"

namespace weft::device {
namespace {

// The daemon's clients get their turn after this many datagrams.
constexpr unsigned kDatagramsAtOnce = 64;
// Letters for a node that does not read them are dropped beyond this.
constexpr size_t kMostUnreadLetters = 16384;
constexpr size_t kMostEarlyRequests = 256;
constexpr uint64_t kListenerInterval = 4 * kMillisecond;

Path way_back(const Path& path) {
    return {.source = path.dest, .dest = path.source};
}

}  // namespace

// Without the port for hellos, connections still work.
Gateway::Gateway(Loop& loop, Roster& roster, uint16_t port, FindListener find_listener)
    : loop_(loop),
      roster_(roster),
      port_(port),
      find_listener_(std::move(find_listener)),
      sockets_(port),
      sender_([this](weft_counter counter, uint64_t amount) { count(counter, amount); }),
      early_timer_(loop, [this] { retake_early_requests(); }) {
    if (error())
        return;
    packet_watch_.emplace(loop, sockets_.daemons().get(),
                          [this] { read(sockets_.daemons(), port_, &Gateway::take_packet); });
    if (port == kRocePort)
        hello_socket_ = open_for_receiving(WEFT_HELLO_UDP_PORT, Sharing::kAlone);
    if (hello_socket_)
        hello_watch_.emplace(loop, hello_socket_.get(), [this] {
            read(hello_socket_, WEFT_HELLO_UDP_PORT, &Gateway::take_bare_hello);
        });
}

int Gateway::attach(ClientId id, unsigned ifindex, NodeId node, PrivateFd mailbox, PrivateFd tap) {
    // A node that asks again has given up on the last answer.
    remove(id);

    const int socket = sockets_.lend(node);
    if (socket < 0)
        return socket;

    Member& member = members_[id];
    const auto receive = [&words = member.last_words](const Letter& letter) {
        if (letter.kind == Letter::Kind::kLastWords)
            words[letter.key] = letter;
        else
            words.erase(letter.key);
    };
    member.ifindex = ifindex;
    member.node = node;
    member.mailbox.emplace(loop_, std::move(mailbox), Mailbox::Handlers{receive, [] {}});
    if (tap)
        member.tap = std::make_unique<Tap>(std::move(tap));
    by_node_[node] = &member;
    roster_.attachments[node] = {ifindex, port_};
    return socket;
}

void Gateway::remove(ClientId id) {
    const auto entry = members_.extract(id);

    if (!entry || !entry.mapped().mailbox)
        return;

    Member& member = entry.mapped();
    member.mailbox->collect();
    sender_.tap = member.tap.get();
    for (const auto& [key, letter] : member.last_words)
        sender_.send_mad({member.ifindex, port_}, letter.path, letter.bytes);
    sender_.tap = nullptr;
    roster_.attachments[member.node] = Attachment{};
    by_node_[member.node] = nullptr;
    sockets_.take_back(member.node);
}

void Gateway::read(const PrivateFd& socket, uint16_t port, void (Gateway::*take_segment)()) {
    for (unsigned i = 0; i < kDatagramsAtOnce && datagram_.receive(socket, port); i++) {
        const bool is_welcome = std::ranges::any_of(members_, [this](const auto& entry) {
            return entry.second.ifindex == datagram_.ifindex();
        });

        // The nodes get their own copies of a group's packets.
        for (; datagram_.has_segment(); datagram_.pop_segment())
            if (!is_welcome)
                count(WEFT_COUNT_RX_WRONG_INTERFACE);
            else if (!datagram_.path().dest.is_multicast())
                (this->*take_segment)();
    }
}

Gateway::Original Gateway::copy_segment() const {
    return {datagram_.envelope(), {datagram_.segment().begin(), datagram_.segment().end()}};
}

// Returns false if there is no such node on that interface.
bool Gateway::pass_on(NodeId node, unsigned ifindex, const Letter& letter,
                      const Original& original) {
    Member* member = node < kEndNode ? by_node_[node] : nullptr;

    if (!member || !member->mailbox || member->ifindex != ifindex)
        return false;
    if (member->tap)
        member->tap->received(original.envelope, original.bytes);
    if (member->mailbox->backlog() < kMostUnreadLetters)
        member->mailbox->post(letter);
    else
        count(WEFT_COUNT_RX_OVERRUN);
    return true;
}

void Gateway::take_hello(const weft_hello& hello, Letter::Kind kind) {
    std::array<uint8_t, WEFT_HELLO_SIZE> bytes;

    if (hello.dest_qpn > WEFT_QPN_MASK)
        return count(WEFT_COUNT_RX_BAD_HELLO);
    weft_hello_build(&hello, bytes.data());
    pass_on(node_of(hello.dest_qpn), datagram_.ifindex(),
            {kind, datagram_.path(), std::as_bytes(std::span(bytes))}, copy_segment());
}

void Gateway::take_bare_hello() {
    weft_hello hello;

    if (weft_hello_parse(&hello, datagram_.segment().data(), datagram_.segment().size()))
        take_hello(hello, Letter::Kind::kHello);
    else
        count(WEFT_COUNT_RX_BAD_HELLO);
}

// A query that names no QP comes from a plain socket, perhaps behind a NAT. Its answer swaps the
// ports, which lets it back through.
void Gateway::answer_query(const weft_hello& query) {
    const Path back = way_back(datagram_.path());

    if (back.source.is_ipv4() != back.dest.is_ipv4() || Port::get().is_own(back.dest))
        return count(WEFT_COUNT_RX_WRONG_ADDRESS);
    if (!query_rate_.admits())
        return count(WEFT_COUNT_RX_OVERRUN);

    const uint16_t dest_port = query.source_qpn ? port_ : datagram_.source_port();
    weft_pseudo_header pseudo = pseudo_header(back, port_, dest_port);
    weft_hello answer = weft_hello_answer(&query);
    std::array<uint8_t, WEFT_MAD_PACKET_SIZE + WEFT_ICRC_SIZE> packet;

    std::ranges::copy(back.dest, answer.echo.source);
    std::ranges::copy(back.source, answer.echo.dest);
    answer.echo.source_port = datagram_.source_port();
    weft_hello_build_mad(&answer, packet.data());
    put_unaligned_le32(weft_icrc(&pseudo, 0, packet.data(), WEFT_MAD_PACKET_SIZE),
                       &packet[WEFT_MAD_PACKET_SIZE]);
    send_datagram(sockets_.daemons(), {datagram_.ifindex(), dest_port}, back, packet);
}

void Gateway::take_packet() {
    std::array<uint8_t, WEFT_MAX_SEGMENT> packet;
    const size_t size = datagram_.segment().size();
    weft_counter reason = WEFT_COUNT_RX_MALFORMED;

    if (!datagram_.segment_could_be_packet())
        return count(reason);
    if (weft_wire_dest_qpn(datagram_.segment().data()) != WEFT_GSI_QPN)
        return count(WEFT_COUNT_RX_UNKNOWN_QP);
    if (weft_hello hello;
        weft_hello_parse_mad(&hello, datagram_.segment().data(), size - WEFT_ICRC_SIZE))
        return weft_hello_is_query(&hello) ? answer_query(hello)
                                           : take_hello(hello, Letter::Kind::kHelloMad);
    if (!datagram_.copy_packet(packet.data()))
        return count(WEFT_COUNT_RX_BAD_ICRC);

    const auto mad = cm::Mad::parse(mad_in({packet.data(), size - WEFT_ICRC_SIZE}, reason));
    if (!mad)
        return count(reason);
    count(WEFT_COUNT_RX_PACKETS);
    count(WEFT_COUNT_RX_BYTES, size);
    take_mad({*mad, datagram_.path(), datagram_.ifindex(), now_ns(), copy_segment()});
}

// The node that has taken the request with this sender's ID. Its last words name that ID.
NodeId Gateway::find_answerer(const Arrival& arrival) const {
    const auto names_sender = [&arrival](const auto& entry) {
        const Letter& letter = entry.second;
        const auto words =
            letter.path.dest == arrival.path.source ? cm::Mad::parse(letter.bytes) : std::nullopt;

        return words && words->get(cm::kReceiverId) == arrival.mad.get(cm::kSenderId);
    };

    for (const auto& [id, member] : members_)
        if (std::ranges::any_of(member.last_words, names_sender))
            return member.node;
    return 0;
}

// Returns 0 if there is none.
NodeId Gateway::find_node(const Arrival& arrival) const {
    if (!cm::lacks_receiver(arrival.mad))
        return cm::node_of_id(cm::receiver_of(arrival.mad));
    if (!cm::is_request(arrival.mad))
        return find_answerer(arrival);

    const auto ends = cm::RequestEnds::parse(arrival.mad);
    return ends ? find_listener_(ends->destination.to_service(ends->space)) : 0;
}

void Gateway::take_mad(const Arrival& arrival) {
    const Letter letter(Letter::Kind::kMad, arrival.path, arrival.mad.bytes());

    if (pass_on(find_node(arrival), arrival.ifindex, letter, arrival.original))
        return;

    if (arrival.mad.kind() == cm::Kind::kReq) {
        if (now_ns() < arrival.time_ns + cm::kTimeForListener &&
            early_requests_.size() < kMostEarlyRequests) {
            early_requests_.push_back(arrival);
            if (!early_timer_.deadline())
                early_timer_.set(now_ns() + kListenerInterval);
            return;
        }
        // The listener may have closed since it took a request that is now repeated.
        if (pass_on(find_answerer(arrival), arrival.ifindex, letter, arrival.original))
            return;
    }
    if (const auto answer = cm::answer_for_nobody(arrival.mad))
        sender_.send_mad({arrival.ifindex, port_}, way_back(arrival.path), answer->bytes());
}

void Gateway::retake_early_requests() {
    for (const Arrival& arrival : std::exchange(early_requests_, {}))
        take_mad(arrival);
}

}  // namespace weft::device
