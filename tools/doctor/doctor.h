// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// "weft doctor": checks of what keeps programs from seeing or using a device. None changes
// anything.
#pragma once

#include <string>
#include <vector>

#include "../admin/device.h"

namespace weft::doctor {

constexpr uint16_t kRocePort = 4791;

using Devices = std::vector<admin::Device>;

// Prints each finding as it comes. Scripts rely on the names of checks, so those never change.
class Report {
public:
    void ok(std::string_view check, const std::string& finding);
    // Worth knowing, but no failure.
    void note(std::string_view check, const std::string& finding);
    void advise(std::string_view check, const std::string& finding, const std::string& fix);
    void fail(std::string_view check, const std::string& finding, const std::string& fix);

    unsigned int failures() const { return failures_; }

private:
    unsigned int failures_ = 0;
};

// For a failure that an injected fault could have caused. A device does not tell whether one is
// still in force, so on a device that has had any, this puts clearing them before the fix.
std::string or_clear_faults(const admin::Device& device, const std::string& fix);

void check_kernel(Report& report);
void check_devices(Report& report, const Devices& devices);
void check_port(Report& report, const admin::Device& device);
void check_user_device(Report& report, const Devices& devices);
void check_conda(Report& report, const Devices& devices);
void check_access(Report& report, const Devices& devices);
void check_rdma_limits(Report& report);
void check_roce_cards(Report& report, const admin::Device& device);
void check_libfabric(Report& report);
void check_peer(Report& report, const std::string& name);

// Says whether every check passed. Either argument may be empty.
bool examine(const std::string& netns, const std::string& peer);
// Says whether "weft run" can reach that program.
bool examine_program(const std::string& name);

}  // namespace weft::doctor
