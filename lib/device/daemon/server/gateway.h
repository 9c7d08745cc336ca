// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The daemon's part in one UDP port. It lends the sockets, passes each MAD and hello to its node,
// and speaks to other hosts for programs that do not exist or have ended.
#pragma once

#include <map>

#include "cm/mad.h"
#include "daemon/binding.h"
#include "daemon/server/socket_group.h"
#include "net/datagram.h"
#include "net/hello_rate.h"
#include "net/mailbox.h"
#include "net/sender.h"

namespace weft::device {

class Gateway {
public:
    using ClientId = uint64_t;
    // Returns 0 if nobody listens.
    using FindListener = std::function<NodeId(const Service&)>;

    Gateway(Loop& loop, Roster& roster, uint16_t port, FindListener find_listener);

    int error() const { return sockets_.error(); }
    bool is_needed() const { return !members_.empty(); }

    // Keeps the port open for a client that has no node.
    void hold(ClientId id, unsigned ifindex) { members_[id].ifindex = ifindex; }
    // Returns the node's socket, or a negative errno.
    int attach(ClientId id, unsigned ifindex, NodeId node, PrivateFd mailbox, PrivateFd tap);
    // Sends the client's last words, if it is a member.
    void remove(ClientId id);

private:
    struct Member {
        unsigned ifindex = 0;
        NodeId node = 0;
        std::optional<Mailbox> mailbox;
        std::map<uint32_t, Letter> last_words;
        std::unique_ptr<Tap> tap;
    };

    // A packet as it came, for a tap.
    struct Original {
        Envelope envelope;
        std::vector<uint8_t> bytes;
    };

    struct Arrival {
        cm::Mad mad;
        Path path;
        unsigned ifindex;
        uint64_t time_ns;
        Original original;
    };

    void count(weft_counter counter, uint64_t amount = 1) {
        roster_.counters[0][counter] += amount;
    }
    void read(const PrivateFd& socket, uint16_t port, void (Gateway::*take_segment)());
    void take_packet();
    void take_bare_hello();
    void take_hello(const weft_hello& hello, Letter::Kind kind);
    void answer_query(const weft_hello& query);
    void take_mad(const Arrival& arrival);
    void retake_early_requests();
    NodeId find_node(const Arrival& arrival) const;
    NodeId find_answerer(const Arrival& arrival) const;
    bool pass_on(NodeId node, unsigned ifindex, const Letter& letter, const Original& original);
    Original copy_segment() const;

    Loop& loop_;
    Roster& roster_;
    uint16_t port_;
    FindListener find_listener_;
    SocketGroup sockets_;
    PrivateFd hello_socket_;
    std::optional<Watch> packet_watch_;
    std::optional<Watch> hello_watch_;
    Datagram datagram_;
    Sender sender_;
    HelloRate query_rate_;
    std::vector<Arrival> early_requests_;
    Timer early_timer_;
    std::map<ClientId, Member> members_;
    std::array<Member*, kEndNode> by_node_{};
};

}  // namespace weft::device
