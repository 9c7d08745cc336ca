// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// RDS datagrams and RDMA between sockets on the IPv4 addresses $CLIENT_ADDRESS and
// $SERVER_ADDRESS. Debian 12 has no program that checks RDS data.
#include <arpa/inet.h>
#include <linux/rds.h>
#include <sys/socket.h>
#include <unistd.h>

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <span>
#include <system_error>
#include <vector>

namespace {

using Bytes = std::vector<uint8_t>;

// Just under half the default send buffer, which is the most that RDS takes.
constexpr size_t kLargestDatagram = 100'000;
constexpr uint16_t kPort = 4000;

size_t checked(ssize_t result, const char* call) {
    if (result < 0)
        throw std::system_error(errno, std::generic_category(), call);
    return result;
}

Bytes random_bytes(size_t size) {
    static std::minstd_rand generator;
    Bytes bytes(size);

    std::ranges::generate(bytes, std::ref(generator));
    return bytes;
}

rds_iovec vector_of(std::span<uint8_t> bytes) {
    return {reinterpret_cast<uintptr_t>(bytes.data()), bytes.size()};
}

// A cmsghdr, which cannot be a member, and its data.
template <typename Payload>
struct Control {
    size_t length;
    int level;
    int type;
    Payload payload;
};

class Socket {
public:
    explicit Socket(const char* variable)
        : fd_(static_cast<int>(checked(socket(AF_RDS, SOCK_SEQPACKET, 0), "socket"))) {
        const char* address = std::getenv(variable);

        if (!address || inet_pton(AF_INET, address, &address_.sin_addr) != 1)
            throw std::runtime_error(std::string(variable) + " holds no IPv4 address");
        checked(bind(fd_, reinterpret_cast<sockaddr*>(&address_), sizeof(address_)), "bind");
        set(SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = 20, .tv_usec = 0});
    }
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;
    ~Socket() { close(fd_); }

    template <typename Value>
    void set(int level, int option, const Value& value) const {
        checked(setsockopt(fd_, level, option, &value, sizeof(value)), "setsockopt");
    }

    void send(Socket& to, Bytes data, void* control = nullptr, size_t control_size = 0) const {
        iovec vector{data.data(), data.size()};
        const msghdr message{&to.address_, sizeof(to.address_), &vector, 1,
                             control,      control_size,        0};

        EXPECT_EQ(checked(sendmsg(fd_, &message, 0), "sendmsg"), data.size());
    }

    template <typename Payload>
    void send_control(Socket& to, int type, const Payload& payload) const {
        Control<Payload> control{CMSG_LEN(sizeof(payload)), SOL_RDS, type, payload};

        send(to, {1}, &control, sizeof(control));
    }

    Bytes receive(void* control = nullptr, size_t control_size = 0) const {
        static Bytes data(kLargestDatagram + 1);
        iovec vector{data.data(), data.size()};
        msghdr message{nullptr, 0, &vector, 1, control, control_size, 0};

        return {data.data(), data.data() + checked(recvmsg(fd_, &message, 0), "recvmsg")};
    }

    template <typename Payload>
    Payload receive_control(int type) const {
        Control<Payload> control{};

        receive(&control, sizeof(control));
        EXPECT_EQ(control.type, type);
        return control.payload;
    }

    // What the kernel calls the transport that the socket was bound to.
    int transport() const {
        int transport = RDS_TRANS_NONE;
        socklen_t size = sizeof(transport);

        checked(getsockopt(fd_, SOL_RDS, SO_RDS_TRANSPORT, &transport, &size), "getsockopt");
        return transport;
    }

private:
    int fd_;
    sockaddr_in address_{AF_INET, htons(kPort), {}, {}};
};

class Rds : public testing::Test {
protected:
    // Memory can be registered only once a connection is up.
    void SetUp() override {
        ASSERT_EQ(client.transport(), RDS_TRANS_IB);
        ASSERT_EQ(server.transport(), RDS_TRANS_IB);
        echo(1);
    }

    void echo(size_t size) {
        const Bytes data = random_bytes(size);

        client.send(server, data);
        server.send(client, server.receive());
        EXPECT_TRUE(client.receive() == data) << size << " bytes";
    }

    // The client lends its memory, and the server reads or writes all of it.
    void transfer(std::span<uint8_t> lent, std::span<uint8_t> local, uint64_t direction) {
        const rds_iovec vector = vector_of(local);

        client.send_control(server, RDS_CMSG_RDMA_MAP, rds_get_mr_args{vector_of(lent), 0, 0});
        const auto cookie = server.receive_control<rds_rdma_cookie_t>(RDS_CMSG_RDMA_DEST);

        server.send_control(client, RDS_CMSG_RDMA_ARGS,
                            rds_rdma_args{.cookie = cookie,
                                          .remote_vec = {0, lent.size()},
                                          .local_vec_addr = reinterpret_cast<uintptr_t>(&vector),
                                          .nr_local = 1,
                                          .flags = direction | RDS_RDMA_FENCE | RDS_RDMA_NOTIFY_ME,
                                          .user_token = 0});
        EXPECT_EQ(server.receive_control<rds_rdma_notify>(RDS_CMSG_RDMA_STATUS).status,
                  RDS_RDMA_SUCCESS);
        client.receive();
        client.set(SOL_RDS, RDS_FREE_MR, rds_free_mr_args{cookie, RDS_RDMA_INVALIDATE});
    }

    Socket client{"CLIENT_ADDRESS"};
    Socket server{"SERVER_ADDRESS"};
};

// RDS cuts datagrams into fragments of 4 KiB.
TEST_F(Rds, EchoesDatagrams) {
    for (const size_t size : std::array<size_t, 6>{0, 4095, 4096, 4097, 65536, kLargestDatagram})
        echo(size);
}

// More than fit in its ring of 256 sends, or its 1024 receives.
TEST_F(Rds, KeepsBurstsInOrder) {
    for (int burst = 0; burst < 4; burst++) {
        std::vector<Bytes> sent;

        for (size_t size = 0; size < 400; size++)
            client.send(server, sent.emplace_back(random_bytes(size)));
        for (const Bytes& data : sent)
            ASSERT_EQ(server.receive(), data);
    }
}

TEST_F(Rds, ReadsAndWritesLentMemory) {
    for (const size_t size : {1, 4096, 8193, 100'000, 1'000'000}) {
        const Bytes first = random_bytes(size);
        const Bytes second = random_bytes(size);
        Bytes lent = first;
        Bytes local(size);

        transfer(lent, local, 0);
        EXPECT_TRUE(local == first) << "a read of " << size << " bytes";
        local = second;
        transfer(lent, local, RDS_RDMA_READWRITE);
        EXPECT_TRUE(lent == second) << "a write of " << size << " bytes";
    }
}

}  // namespace
