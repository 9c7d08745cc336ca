// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collector.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <deque>
#include <optional>
#include <random>
#include <unordered_map>

#include "../run/library.h"
#include "pcap_file.h"

namespace weft::debug {
namespace {

// The kernel lowers this to net.core.wmem_max.
constexpr int kQueueBytes = 1 << 20;
// New processes get their turn after this many.
constexpr unsigned kRecordsAtOnce = 64;
constexpr size_t kRememberedMulticasts = 1 << 16;

// Each member of a group reports the packets that it gets from outside the capture.
class MulticastCopies {
public:
    bool is_copy(const Batch& batch) {
        if (!batch.record.receiver || !batch.is_multicast())
            return false;

        std::string bytes(batch.payload.begin(), batch.payload.end());
        bytes.append(std::begin(batch.record.ip), std::end(batch.record.ip));
        const auto [first, is_new] =
            receivers_.try_emplace(std::hash<std::string>()(bytes), batch.record.receiver);
        const bool is_from_another = first->second != batch.record.receiver;

        if (is_new)
            order_.push_back(first->first);
        if (order_.size() > kRememberedMulticasts) {
            receivers_.erase(order_.front());
            order_.pop_front();
        }
        return is_from_another;
    }

private:
    std::unordered_map<size_t, uint32_t> receivers_;  // the first of each packet, by its hash
    std::deque<size_t> order_;
};

class Collector {
public:
    Collector(const std::filesystem::path& folder, const std::string& capture,
              const std::string& path)
        : folder_(folder),
          launcher_(std::in_place, static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)),
                    "--pcap needs Linux 5.3 or later: pidfd_open"),
          listener_(std::in_place, run::listen_for_taps(folder, capture)),
          file_(path, LinkType::kEthernet) {
        std::array<int, 2> ends{};

        check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
              "cannot open a socket");
        setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &kQueueBytes, sizeof(kQueueBytes));
        records_.emplace(ends[0]);
        tap_.emplace(ends[1]);
    }

    void run() {
        while (launcher_ || records_) {
            std::array<pollfd, 3> files = {{{records_ ? records_->get() : -1, POLLIN, 0},
                                            {listener_ ? listener_->get() : -1, POLLIN, 0},
                                            {launcher_ ? launcher_->get() : -1, POLLIN, 0}}};

            poll(files.data(), files.size(), -1);
            if (files[0].revents)
                take_records();
            if (files[1].revents)
                run::lend_tap(folder_, listener_->get(), tap_->get());
            if (files[2].revents) {
                listener_.reset();
                launcher_.reset();
                tap_.reset();
            }
        }
        if (lost_)
            log(fmt::format("{} lacks {} packets that came too fast", file_.name(), lost_));
    }

private:
    // The kernel closes a descriptor that comes with a record, which Tap::await_collector() awaits.
    bool take_record() {
        Batch batch{};
        std::array<iovec, 2> parts = {
            {{&batch.record, sizeof(batch.record)}, {payload_.data(), payload_.size()}}};
        msghdr header{};

        header.msg_iov = parts.data();
        header.msg_iovlen = parts.size();
        const ssize_t size = recvmsg(records_->get(), &header, MSG_DONTWAIT);
        if (!size)
            records_.reset();
        if (size != static_cast<ssize_t>(sizeof(batch.record) + batch.record.length))
            return false;

        batch.payload = {payload_.data(), batch.record.length};
        lost_ += batch.record.lost;
        if (!copies_.is_copy(batch))
            file_.add(batch);
        file_.flush();
        return true;
    }

    // After a failure it still lends the socket, so that no program has to complain.
    void take_records() try {
        for (unsigned i = 0; i < kRecordsAtOnce && take_record(); i++)
            ;
    } catch (const std::exception& error) {
        log(fmt::format("{}; the capture ends here, and the program goes on", error.what()));
        records_.reset();
    }

    std::filesystem::path folder_;
    std::optional<Descriptor> launcher_;  // a pidfd, until that process ends
    std::optional<Descriptor> listener_;
    PcapFile file_;
    std::optional<Descriptor> records_;  // until its other end has no holder left
    std::optional<Descriptor> tap_;      // that other end
    std::array<uint8_t, UINT16_MAX> payload_{};
    MulticastCopies copies_;
    uint64_t lost_ = 0;
};

// A terminal's signals are for the program, whose last packets must still be written.
[[noreturn]] void become_collector(Collector& collector) {
    setsid();
    prctl(PR_SET_NAME, "weft-pcap");
    for (const int number : {SIGPIPE, SIGXFSZ})
        (void)std::signal(number, SIG_IGN);
    collector.run();
    _exit(0);
}

}  // namespace

std::string start_collector(const std::filesystem::path& folder, const std::string& path) {
    if (path == PcapFile::kStandardOutput)
        throw std::runtime_error(
            "the program has the standard output; for a pipe, use: --pcap >(tshark -r -)");

    std::random_device random;
    std::string capture = fmt::format("{:08x}{:08x}", random(), random() | 1);
    Collector collector(folder, capture, path);
    int status = 0;

    // As a grandchild, it is hidden from the program's wait().
    const pid_t child = check(fork(), "cannot start a process");
    if (!child) {
        const pid_t grandchild = fork();

        if (!grandchild)
            become_collector(collector);
        _exit(grandchild < 0);
    }
    waitpid(child, &status, 0);
    if (status)
        throw std::runtime_error("cannot start a process to write " + path);
    return capture;
}

}  // namespace weft::debug
