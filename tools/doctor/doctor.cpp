// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "doctor.h"

#include "../admin/netns.h"
#include "../system.h"

namespace weft::doctor {
namespace {

void print(std::string_view verdict, std::string_view check, const std::string& text) {
    fmt::print("{:<5} {:<12} {}\n", verdict, check, text);
    (void)std::fflush(stdout);
}

}  // namespace

void Report::ok(std::string_view check, const std::string& finding) {
    print("ok", check, finding);
}

void Report::note(std::string_view check, const std::string& finding) {
    print("note", check, finding);
}

void Report::fail(std::string_view check, const std::string& finding, const std::string& fix) {
    failures_++;
    print("FAIL", check, finding);
    print("", "fix:", fix);
}

bool examine(const std::string& netns, const std::string& peer) {
    Report report;

    // A namespace's own /sys lacks what is mounted below the host's.
    check_kernel(report);
    admin::enter_netns(netns);

    Devices devices = admin::Device::all();
    std::erase_if(devices, [](const admin::Device& device) { return !device.is_local(); });
    check_devices(report, devices);
    check_access(report, devices);
    if (!peer.empty())
        check_peer(report, peer);
    return report.failures() == 0;
}

}  // namespace weft::doctor
