// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "doctor.h"

#include <set>

#include "../admin/netns.h"
#include "../run/library.h"
#include "../system.h"

namespace weft::doctor {
namespace {

void print(std::string_view verdict, std::string_view check, const std::string& text) {
    fmt::print("{:<5} {:<12} {}\n", verdict, check, text);
    (void)std::fflush(stdout);
}

// The devices of other namespaces are visible only in the RDMA core's shared netns mode.
void check_netns_mode(Report& report, const Devices& visible) {
    constexpr size_t kManyNamespaces = 16;
    std::set<ino_t> namespaces;

    for (const admin::Device& device : visible)
        namespaces.insert(device.netns());
    if (namespaces.size() >= kManyNamespaces)
        report.note("netns-mode",
                    fmt::format("{} namespaces have devices, and each holds a copy of them all; to "
                                "save that memory, run this at boot, before any namespace is made: "
                                "sudo rdma system set netns exclusive",
                                namespaces.size()));
}

void check_kernel_devices(Report& report, const std::string& netns) {
#ifdef WITHOUT_KMOD
    report.advise("module", "this build is for \"weft run\", and cannot check the module",
                  "to check that device instead, run: weft run -- weft doctor");
#else
    // A namespace's own /sys lacks what is mounted below the host's.
    check_kernel(report);
#endif
    if (report.failures())
        report.note("run", "programs of this host can do without the module: weft run -- PROGRAM");
    check_rdma_limits(report);
    admin::enter_netns(netns);

    Devices devices = admin::Device::all();
    check_netns_mode(report, devices);
    std::erase_if(devices, [](const admin::Device& device) { return !device.is_local(); });
    check_devices(report, devices);
    check_access(report, devices);
}

}  // namespace

void Report::ok(std::string_view check, const std::string& finding) {
    print("ok", check, finding);
}

void Report::note(std::string_view check, const std::string& finding) {
    print("note", check, finding);
}

void Report::advise(std::string_view check, const std::string& finding, const std::string& fix) {
    note(check, finding);
    print("", "fix:", fix);
}

void Report::fail(std::string_view check, const std::string& finding, const std::string& fix) {
    failures_++;
    print("FAIL", check, finding);
    print("", "fix:", fix);
}

bool examine(const std::string& netns, const std::string& peer) {
    Report report;

    if (run::is_preloaded())
        check_user_device(report, admin::Device::all());
    else
        check_kernel_devices(report, netns);
    check_libfabric(report);
    if (!peer.empty())
        check_peer(report, peer);
    return report.failures() == 0;
}

}  // namespace weft::doctor
