// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Sends messages back and forth over libfabric, checks them, and then times them.
// PingPong.java is the same loop in Java, and either can be the other's peer.
#include <chrono>
#include <cstdio>
#include <string>
#include <utility>

#include "fabric.hpp"

namespace {

using namespace example;
using Context = ScalableEndpoint::Context;

constexpr size_t kSmall = 64;
constexpr size_t kLarge = 1 << 20;
constexpr int kSmallPerLarge = 100;
constexpr int kContexts = 2;

// One thread's way to its peer. Each end posts its next receive before it answers.
class Lane {
public:
    Lane(Domain& domain, Context transmitter, Context receiver, fi_addr_t peer, int number,
         bool is_server)
        : transmitter_(transmitter),
          receiver_(receiver),
          peer_(peer),
          out_(domain.allocate(kLarge)),
          in_(domain.allocate(kLarge)),
          serial_(static_cast<uint64_t>(number) << 56),
          is_server_(is_server) {}

    // Returns the seconds that a message takes one way. The checked rounds also warm up.
    double measure(size_t bytes, int rounds) {
        play(bytes, rounds, true);
        const auto start = std::chrono::steady_clock::now();
        play(bytes, rounds, false);
        const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        return time.count() / rounds / 2;
    }

private:
    void play(size_t bytes, int rounds, bool is_checked) {
        post_receive();
        for (int round = 1; round <= rounds; round++) {
            if (!is_server_)
                send(bytes, is_checked);
            receive(bytes, is_checked);
            if (round < rounds)
                post_receive();
            if (is_server_)
                send(bytes, is_checked);
        }
        while (is_sending_)
            progress(transmitter_);
    }

    void post_receive() {
        check(fi_recv(receiver_.endpoint, in_.words.data(), kLarge, in_.descriptor, FI_ADDR_UNSPEC,
                      in_.scratch),
              "fi_recv");
    }

    void send(size_t bytes, bool is_checked) {
        ssize_t result = 0;

        while (is_sending_)
            progress(transmitter_);
        for (size_t i = 0; is_checked && i < bytes / sizeof(uint64_t); i++)
            out_.words[i] = ++serial_;
        while ((result = fi_send(transmitter_.endpoint, out_.words.data(), bytes, out_.descriptor,
                                 peer_, out_.scratch)) == -FI_EAGAIN)
            progress(transmitter_);
        check(result, "fi_send");
        is_sending_ = true;
    }

    void receive(size_t bytes, bool is_checked) {
        while (!received_bytes_)
            progress(receiver_);
        if (std::exchange(received_bytes_, 0) != bytes)
            fail("a message", "its length is wrong");
        for (size_t i = 0; is_checked && i < bytes / sizeof(uint64_t); i++) {
            if (in_.words[i] != ++serial_)
                fail("a message", "its data is wrong");
        }
    }

    void progress(const Context& context) {
        fi_cq_msg_entry completion{};

        if (!poll(context.cq, completion))
            return;
        if (completion.flags & FI_RECV)
            received_bytes_ = completion.len;
        else
            is_sending_ = false;
    }

    Context transmitter_;
    Context receiver_;
    fi_addr_t peer_;
    Domain::Buffer out_;
    Domain::Buffer in_;
    // Both ends count the words, so no two words of a run are alike.
    uint64_t serial_;
    bool is_server_;
    bool is_sending_ = false;
    size_t received_bytes_ = 0;
};

void run(Lane& lane, const std::string& name, int rounds) {
    const double small = lane.measure(kSmall, rounds * kSmallPerLarge);
    const double large = lane.measure(kLarge, rounds);

    std::printf("C++   %-10s %10.2f us at 64 B %10.1f MB/s at 1 MiB\n", name.c_str(), small * 1e6,
                kLarge / large / 1e6);
}

void run_connected(Connection& connection, bool is_server, int rounds) {
    const Context both{connection.endpoint, connection.cq};
    Lane lane(connection, both, both, 0, 0, is_server);

    run(lane, "connected", rounds);
    connection.swap();
}

void run_scalable(Connection& connection, bool is_server, int rounds) {
    ScalableEndpoint endpoint(connection, kContexts);
    std::vector<std::jthread> threads;

    for (int i = 0; i < kContexts; i++) {
        Lane lane(endpoint, endpoint.transmitters[i], endpoint.receivers[i],
                  endpoint.peers_receiver(i), i, is_server);
        threads.emplace_back([=]() mutable { run(lane, "context " + std::to_string(i), rounds); });
    }
    threads.clear();
    connection.swap();
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string_view> words(argv + 1, argv + argc);
    const int rounds = argc == 5 ? std::atoi(argv[4]) : 1000;

    if (argc < 4 || argc > 5 || (words[0] != "server" && words[0] != "client") ||
        (words[1] != "connected" && words[1] != "scalable") || rounds < 1 || rounds > 999'999) {
        std::cerr << "Usage: ping_pong server|client connected|scalable SERVER_ADDRESS [ROUNDS]\n";
        return 2;
    }
    const bool is_server = words[0] == "server";
    Connection connection(is_server, argv[3]);
    (words[1] == "connected" ? run_connected : run_scalable)(connection, is_server, rounds);
}
