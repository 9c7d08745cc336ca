// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "capture.h"

#include <sys/ioctl.h>

#include <csignal>
#include <cstring>

#include "../admin/device.h"
#include "../admin/netns.h"
#include "channel.h"
#include "pcap_file.h"

namespace weft::debug {
namespace {

// Several records of the largest size.
constexpr size_t kReadSize = 256 << 10;

volatile sig_atomic_t tap_to_stop = -1;
volatile sig_atomic_t has_been_stopped = false;

void require_packets(const admin::Device& device) {
    if (!device.is_roce() && !device.is_infiniband())
        throw std::runtime_error(
            fmt::format("{} is an iWARP device, which speaks ordinary TCP; use: tcpdump -i {} tcp",
                        device.name(), device.interface()));
    if (!device.is_local())
        throw std::runtime_error(fmt::format("{} is in the network namespace {}; add --netns",
                                             device.name(), admin::describe_netns(device.netns())));
}

// The tap then ends after what it still holds. A second signal ends the command at once.
void stop_on_signals(const Descriptor& tap) {
    struct sigaction action = {};

    tap_to_stop = tap.get();
    action.sa_flags = SA_RESTART | SA_RESETHAND;
    action.sa_handler = [](int /*signal*/) {
        const int saved = errno;

        has_been_stopped = true;
        ioctl(tap_to_stop, WEFT_TAP_STOP);
        errno = saved;
    };
    for (const int number : {SIGINT, SIGTERM})
        sigaction(number, &action, nullptr);
}

// Returns how many packets were lost.
uint64_t copy_packets(const Descriptor& tap, PcapFile& file, uint64_t count) {
    std::vector<uint8_t> buffer(kReadSize);
    uint64_t lost = 0;

    for (size_t held = 0; file.count() < count; file.flush()) {
        const int size = check(static_cast<int>(read(tap.get(), &buffer[held], kReadSize - held)),
                               "cannot read packets");
        std::span<const uint8_t> rest(buffer.data(), held + size);

        if (!size)
            break;
        for (weft_tap_record record; rest.size() >= sizeof(record) && file.count() < count;) {
            std::memcpy(&record, rest.data(), sizeof(record));
            if (rest.size() < sizeof(record) + record.length)
                break;
            file.add({record, rest.subspan(sizeof(record), record.length)}, count - file.count());
            lost += record.lost;
            rest = rest.subspan(sizeof(record) + record.length);
        }
        held = rest.size();
        std::memmove(buffer.data(), rest.data(), held);
    }
    return lost;
}

}  // namespace

void capture(const CaptureOptions& options) {
    const admin::Device device = admin::Device::named(options.device);

    require_packets(device);
    for (const int number : {SIGPIPE, SIGXFSZ})
        (void)std::signal(number, SIG_IGN);

    const Descriptor tap(Channel().open_tap(device.name()));
    PcapFile file(options.file,
                  device.is_infiniband() ? LinkType::kInfiniBandInErf : LinkType::kEthernet);
    stop_on_signals(tap);
    log(fmt::format("capturing on {}", device.name()));

    const uint64_t lost = copy_packets(tap, file, options.count);
    if (!has_been_stopped && file.count() < options.count)
        log(fmt::format("{} has been removed", device.name()));
    log(fmt::format("{} packets captured, {} lost", file.count(), lost));
}

}  // namespace weft::debug
