// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fault.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "../admin/changes.h"
#include "../admin/device.h"
#include "../run/library.h"
#include "channel.h"

namespace weft::debug {
namespace {

// These two return 0 or an errno.
int raise_on_each_qp(Channel& channel, const std::string& device, weft_injection event) {
    admin::RdmaNetlink rdma;
    int outcome = ENOENT;

    for (const admin::QueuePair& qp : rdma.queue_pairs(rdma.devices().at(device))) {
        event.qpn = qp.number;
        if (const int error = channel.inject(device, event); outcome == ENOENT)
            outcome = error;
    }
    return outcome;
}

int inject_into_module(const std::string& device, const weft_injection& fault) {
    Channel channel;

    if (fault.kind == WEFT_INJECT_EVENT && !fault.qpn)
        return raise_on_each_qp(channel, device, fault);
    if (fault.kind != WEFT_INJECT_REMOVE)
        return channel.inject(device, fault);

    admin::delete_device(device);
    return 0;
}

std::string describe_failure(int error) {
    switch (error) {
    case EPERM:
        return "that needs root";
    case ENOENT:
        return "no QP, CQ or SRQ can have that event now";
    case ENOSPC:
        return fmt::format("{} faults are in force, which is the limit; \"clear\" ends them",
                           WEFT_MAX_INJECTIONS);
    case EOPNOTSUPP:
        return "an iWARP device's packets and port are TCP's; use netem, or \"ip link\"";
    case ESRCH:
        return "no such program has the device open; to start one with it, use: weft run --fault";
    case ETIMEDOUT:
        return "a program has not answered";
    default:
        return std::strerror(error);
    }
}

}  // namespace

void inject_faults(const std::string& device, const FaultOptions& options, int pid) {
    const std::vector<weft_injection> faults = parse_faults(options);

    if (std::ranges::any_of(faults, &weft_injection::after_ms))
        throw admin::UsageError("'after' is only for \"weft run --fault\"");
    if (!run::is_preloaded() && pid)
        throw admin::UsageError("--pid is only for use under \"weft run\"");
    if (!run::is_preloaded() && !admin::Device::find(device))
        throw std::runtime_error(
            fmt::format("the module has no device named {}. For programs under \"weft run\", put "
                        "\"weft run\" before this command too",
                        device));
    if (!admin::Device::named(device).is_local())
        throw std::runtime_error(device + " is in another network namespace; give --netns");

    for (size_t i = 0; i < faults.size(); i++)
        if (const int error = run::is_preloaded() ? run::inject(faults[i], pid)
                                                  : inject_into_module(device, faults[i]))
            throw std::runtime_error(
                fmt::format("cannot inject '{}': {}", options.specs[i], describe_failure(error)));
}

std::string encode_faults(const FaultOptions& options) {
    const std::vector<weft_injection> faults = parse_faults(options);

    for (const weft_injection& fault : faults)
        if (fault.kind == WEFT_INJECT_EVENT && !fault.after_ms)
            throw admin::UsageError(
                "a program has no QP at its start, so add \",after=TIME\" to an event");

    const auto* bytes = reinterpret_cast<const uint8_t*>(faults.data());
    return fmt::format("{:02x}", fmt::join(bytes, bytes + std::span(faults).size_bytes(), ""));
}

}  // namespace weft::debug
