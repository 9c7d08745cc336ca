// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sysfs/attributes.h"

#include <sys/stat.h>
#include <weft/commands.h>
#include <weft/identity.h>
#include <weft/settings.h>

#include <cstdio>
#include <span>

#include "base/system.h"
#include "daemon/client.h"
#include "debug/strict.h"
#include "port/port.h"

extern "C" {
#include "core/counter_names.h"
#include "core/port_counters.h"
}

namespace weft::device::sysfs {
namespace {

std::string hexadecimal(unsigned value, int digits) {
    std::array<char, 16> text{};

    (void)std::snprintf(text.data(), text.size(), "%0*x", digits, value);
    return text.data();
}

std::string in_groups(std::span<const uint8_t> bytes) {
    std::string text;

    for (size_t i = 0; i < bytes.size(); i += 2)
        text += (i ? ":" : "") + hexadecimal(bytes[i] << 8 | bytes[i + 1], 4);
    return text;
}

bool is_used(unsigned gid_index) {
    return gid_index < Port::get().gids.size();
}

unsigned cpu_count() {
    return std::max(sysconf(_SC_NPROCESSORS_CONF), 1L);
}

uint64_t sum_of(std::span<const uint8_t> counters) {
    uint64_t sum = 0;

    // Reading the element of a node that does not exist would give memory to its page.
    read_roster([&](const Roster& roster) {
        for (NodeId node = 0; node < kEndNode; node++)
            for (const uint8_t counter : counters)
                if (counter < WEFT_ROCE_COUNTERS && (node < kFirstNode || roster.pids[node]))
                    sum += roster.counters[node][counter].load(std::memory_order_relaxed);
    });
    return sum;
}

}  // namespace

std::string decimal(unsigned index) {
    return std::to_string(index);
}

std::string interface_name(unsigned /*index*/) {
    return Port::get().interface;
}

std::string interface_path(unsigned /*index*/) {
    return "/sys/class/net/" + Port::get().interface;
}

std::string netns_inode(unsigned /*index*/) {
    struct stat status {};

    stat("/proc/self/ns/net", &status);
    return std::to_string(status.st_ino);
}

std::string provider_abi(unsigned /*index*/) {
    return decimal(WEFT_ABI_VERSION);
}

std::string read_depth(unsigned /*index*/) {
    return decimal(WEFT_MAX_RD_ATOMIC);
}

std::string strictness(unsigned /*index*/) {
    return decimal(runs_strictly());
}

std::string firmware_version(unsigned /*index*/) {
    return decimal(WEFT_MAJOR_VERSION) + '.' + decimal(WEFT_MINOR_VERSION) + '.' +
           decimal(WEFT_PATCH_VERSION);
}

std::string hardware_revision(unsigned /*index*/) {
    return hexadecimal(WEFT_HARDWARE_REVISION, 1);
}

std::string guid(unsigned /*index*/) {
    return in_groups({reinterpret_cast<const uint8_t*>(&Port::get().guid), sizeof(Port::guid)});
}

// Words of 32 bits, the highest first.
std::string cpu_mask(unsigned /*index*/) {
    const unsigned count = cpu_count();
    const unsigned in_first_word = (count - 1) % 32 + 1;
    std::string text =
        hexadecimal(UINT32_MAX >> (32 - in_first_word), static_cast<int>(in_first_word + 3) / 4);

    for (unsigned left = count - in_first_word; left; left -= 32)
        text += ",ffffffff";
    return text;
}

std::string cpu_list(unsigned /*index*/) {
    const unsigned last = cpu_count() - 1;

    return last ? "0-" + decimal(last) : "0";
}

std::string gid(unsigned index) {
    return in_groups(is_used(index) ? Port::get().gids[index] : Gid{});
}

std::string gid_end(unsigned /*index*/) {
    return decimal(Port::get().gids.size());
}

std::string gid_type(unsigned index) {
    return is_used(index) ? "RoCE v2" : "";
}

std::string gid_interface(unsigned index) {
    return is_used(index) ? Port::get().interface : "";
}

std::string port_state(unsigned /*index*/) {
    return Port::condition == Port::Condition::kUp ? "4: ACTIVE" : "1: DOWN";
}

std::string physical_state(unsigned /*index*/) {
    return Port::condition == Port::Condition::kUp ? "5: LinkUp" : "3: Disabled";
}

std::string counter_name(unsigned index) {
    return weft_counter_names[index].name;
}

std::string counter_value(unsigned index) {
    return std::to_string(sum_of(std::array{static_cast<uint8_t>(index)}));
}

std::string port_counter_name(unsigned index) {
    return weft_port_counters[index].name;
}

std::string port_counter_value(unsigned index) {
    const weft_port_counter& counter = weft_port_counters[index];

    return std::to_string(sum_of({counter.parts, counter.count}) >> counter.shift);
}

}  // namespace weft::device::sysfs
