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
    std::string_view title;
};

enum class Use { kAlways, kOnlyIwarp, kUnlessIwarp };

// Each is a file of the device, with its values in [least, most]. A switch goes from 0 to 1.
struct Setting {
    bool is_for(std::string_view mode) const {
        return use != (mode == "iwarp" ? Use::kUnlessIwarp : Use::kOnlyIwarp);
    }

    std::string_view name;
    unsigned int least;
    unsigned int most;
    Use use = Use::kAlways;
};

constexpr std::array<Mode, 3> kModes = {
    {{"roce", "weft", "RoCE"}, {"ib", "weft_ib", "InfiniBand"}, {"iwarp", "weft_iw", "iWARP"}}};
constexpr std::array<Setting, 7> kSettings = {{{"dmabuf", 0, 1},
                                               {"force_batching", 0, 1, Use::kUnlessIwarp},
                                               {"max_rd_atomic", 1, 128},
                                               {"mpa_crc", 0, 1, Use::kOnlyIwarp},
                                               {"mpa_peer_to_peer", 0, 1, Use::kOnlyIwarp},
                                               {"mpa_revision", 1, 2, Use::kOnlyIwarp},
                                               {"shortcut", 0, 1, Use::kUnlessIwarp}}};

using Settings = std::map<std::string, unsigned int>;

// These throw BadWord.
const Mode& mode_named(std::string_view name);
void check_device_name(const std::string& name);
void check_interface_name(const std::string& name);
// Takes "NAME=VALUE".
Settings::value_type parse_setting(const std::string& word);
void check_settings(const Settings& settings, std::string_view mode);

// An interface can have any number of InfiniBand devices, but only one of the other two kinds.
inline bool is_exclusive(std::string_view mode) {
    return mode != "ib";
}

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
