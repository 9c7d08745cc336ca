// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "library.h"

#include <dlfcn.h>

#include "../admin/text.h"
#include "../ip.h"
#include "../system.h"

namespace weft::run {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHoldDaemon = "weft_run_hold_daemon";

template <typename Function>
Function* preloaded(const char* name) {
    void* function = dlsym(RTLD_DEFAULT, name);

    if (!function)
        throw std::runtime_error(preloaded_library().string() + " is of another release");
    return reinterpret_cast<Function*>(function);
}

template <typename Function>
Function* loaded(const fs::path& folder, const char* name) {
    void* library = dlopen((folder / device::kLibraryName).c_str(), RTLD_NOW | RTLD_LOCAL);
    void* function = library ? dlsym(library, name) : nullptr;

    if (!function)
        throw std::runtime_error(fmt::format("cannot load {}", dlerror()));
    return reinterpret_cast<Function*>(function);
}

admin::QueuePair describe(int pid, const device::QpSummary& summary) {
    admin::QueuePair qp = {
        .number = summary.number,
        .type = summary.type,
        .state = summary.state,
        .pid = static_cast<uint32_t>(pid),
        .owner = admin::command_of(pid),
        .peer = summary.is_connected ? Ip{summary.peer}.text() : "",
        .details = {{"tx_bytes", summary.bytes_sent},
                    {"rx_bytes", summary.bytes_received},
                    {"selective", summary.has_sack}},
    };

    if (summary.is_reliable)
        qp.details.insert({{"rtt_ns", summary.rtt_ns},
                           {"window", summary.window},
                           {"in_flight", summary.in_flight},
                           {"retransmitted", summary.retransmitted}});
    return qp;
}

}  // namespace

// An installed tree has bin/weft and lib/weft/. The build has tools/weft and lib/.
fs::path find_library_folder() {
    const fs::path top = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    std::error_code ignored;

    for (const char* folder : {"lib/weft", "lib"})
        if (fs::exists(top / folder / device::kLibraryName, ignored))
            return top / folder;
    throw std::runtime_error(fmt::format(
        "{} is missing; move the whole of an installed tree, or run: make install-device",
        (top / "lib/weft" / device::kLibraryName).string()));
}

bool is_preloaded() {
    return dlsym(RTLD_DEFAULT, kHoldDaemon) != nullptr;
}

fs::path preloaded_library() {
    Dl_info library{};

    dladdr(dlsym(RTLD_DEFAULT, kHoldDaemon), &library);
    return library.dli_fname;
}

std::vector<admin::QueuePair> list_queue_pairs() {
    const auto list = preloaded<decltype(device::weft_run_list_qps)>("weft_run_list_qps");
    std::vector<admin::QueuePair> qps;

    list(&qps, [](void* all, int pid, const device::QpSummary* summary) {
        static_cast<decltype(qps)*>(all)->push_back(describe(pid, *summary));
    });
    return qps;
}

unsigned int count_listeners() {
    return preloaded<decltype(device::weft_run_count_listeners)>("weft_run_count_listeners")();
}

int inject(const weft_injection& fault, int pid) {
    return preloaded<decltype(device::weft_run_inject)>("weft_run_inject")(&fault, pid);
}

void require_module(std::string_view what) {
    if (is_preloaded())
        throw std::runtime_error(fmt::format(
            "{} is for the kernel module's devices, which \"weft run\" hides; use it outside",
            what));
}

int hold_daemon(const fs::path& folder) {
    return loaded<decltype(device::weft_run_hold_daemon)>(folder, kHoldDaemon)(folder.c_str());
}

int listen_for_taps(const fs::path& folder, const std::string& capture) {
    const int listener = loaded<decltype(device::weft_run_listen_for_taps)>(
        folder, "weft_run_listen_for_taps")(capture.c_str());

    if (listener < 0)
        throw std::system_error(-listener, std::generic_category(), "cannot open a socket");
    return listener;
}

void lend_tap(const fs::path& folder, int listener, int tap) {
    loaded<decltype(device::weft_run_lend_tap)>(folder, "weft_run_lend_tap")(listener, tap);
}

}  // namespace weft::run
