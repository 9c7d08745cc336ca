// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Sends RoCE v2 packets to other hosts, in batches. A packet that the host will not send is
// counted, and is then as good as lost.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "base/core.h"
#include "base/descriptors.h"
#include "net/tap.h"
#include "port/attachment.h"
#include "port/path.h"

namespace weft::device {

using Count = std::function<void(weft_counter counter, uint64_t amount)>;

enum class HelloForm { kBare, kMad };

class Sender {
public:
    explicit Sender(Count count) : count_(std::move(count)) {}

    // As the weft_host_ calls of these names. `has_fixed_id` is the peer's feature of that name.
    uint8_t* reserve(const Attachment& from, const Path& path, uint32_t length, bool has_fixed_id);
    void fill(uint8_t* to, const uint8_t* from, uint32_t length) {
        weft_batch_fill(&batch_, &pseudo_, to, from, length);
    }
    void commit() { weft_batch_add(&batch_, &pseudo_); }
    // Sends the packets that have been committed.
    void flush();

    void send_mad(const Attachment& from, const Path& path, std::span<const std::byte> mad);
    void send_hello(const Attachment& from, const Path& path, const weft_hello& hello,
                    HelloForm form);

    Tap* tap = Tap::own();

private:
    // Peers are spread over several sockets, since a dead one's packets fill its socket's buffer
    // while the host asks for its Ethernet address.
    static constexpr size_t kDataSockets = 8;

    struct Socket {
        bool open(int family);
        bool has_room();

        PrivateFd file;
        uint16_t port = 0;
        int buffer_size = 0;
        long room = 0;  // at least this much of the buffer is free
    };

    Socket& socket_for(const Path& path, bool is_data);
    uint8_t* reserve(Socket& socket, const Attachment& from, const Path& path, uint32_t length,
                     bool has_fixed_id = false);
    long transmit(std::span<uint8_t> bytes, uint16_t segment_size);
    long transmit_in_fragments(std::span<uint8_t> packet);
    void copy_to_tap(std::span<const uint8_t> bytes, uint16_t segment_size) const;
    void send_packet(std::span<uint8_t> packet);
    void send_singly();
    void send_batch();
    void count_failure(long error, unsigned packets);

    Count count_;
    // For each IP version. The last is for MADs and hellos, so that GRO never merges them with
    // data.
    std::array<std::array<Socket, kDataSockets + 1>, 2> sockets_;

    // The batch, and where it goes.
    Socket* socket_ = nullptr;
    Attachment from_{};
    Path path_{};
    bool has_fixed_id_ = false;
    weft_pseudo_header pseudo_{};
    weft_batch batch_{};
    std::array<uint8_t, WEFT_BATCH_MAX_BYTES> bytes_;
};

}  // namespace weft::device
