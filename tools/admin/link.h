// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What an administrator says about a device, on the command line or in the file of lasting ones.
#pragma once

#include <array>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weft::admin {

// A word that is wrong whatever the state of the machine.
struct BadWord : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Mode {
    std::string_view name;
    std::string_view link_type;
};

// Each is a file of the device, with its values in [least, most]. A switch goes from 0 to 1.
struct Setting {
    std::string_view name;
    unsigned int least;
    unsigned int most;
};

constexpr std::array<Mode, 2> kModes = {{{"roce", "weft"}, {"ib", "weft_ib"}}};
constexpr std::array<Setting, 4> kSettings = {
    {{"dmabuf", 0, 1}, {"force_batching", 0, 1}, {"max_rd_atomic", 1, 128}, {"shortcut", 0, 1}}};

using Settings = std::map<std::string, unsigned int>;

// These throw BadWord.
const Mode& mode_named(std::string_view name);
void check_device_name(const std::string& name);
void check_interface_name(const std::string& name);
// Takes "NAME=VALUE".
Settings::value_type parse_setting(const std::string& word);

struct Link {
    // Takes a line with no comment, and throws BadWord.
    static Link parse(const std::string& line);

    std::string line() const;
    bool operator==(const Link&) const = default;

    std::string name;
    std::string interface;
    std::string mode{kModes[0].name};
    // Empty for the machine's own.
    std::string netns;
    Settings settings;
};

}  // namespace weft::admin
