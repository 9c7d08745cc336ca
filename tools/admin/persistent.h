// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The file of persistent devices. Its format is stable: see weft-devices.conf(5).
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "link.h"

namespace weft::admin {

constexpr const char* kDeviceListFile = "/etc/weft/devices.conf";

// Changes leave every other line as it was written, the bad ones too.
class DeviceList {
public:
    static constexpr size_t kMaxBytes = size_t{256} << 10;

    // A file that does not exist is empty.
    explicit DeviceList(std::filesystem::path path = kDeviceListFile);

    std::vector<Link> links() const;
    // One for each bad line, beginning with FILE:LINE.
    std::vector<std::string> errors() const;
    std::optional<Link> find(const std::string& name) const;
    // The RoCE or iWARP device that is listed for the same interface, which can have only one.
    std::optional<Link> conflict_with(const Link& link) const;
    // The first that differs only in its name and settings.
    std::optional<Link> find_like(const Link& link) const;
    // Whether any line has that name, a bad one too.
    bool names(const std::string& name) const;

    // Adds the link, or replaces the one of that name.
    void put(const Link& link);
    void erase(const std::string& name);
    // Replaces the file atomically.
    void save() const;

private:
    struct Line {
        std::string text;
        std::optional<Link> link;
        std::string error;
    };

    std::filesystem::path path_;
    std::vector<Line> lines_;
};

}  // namespace weft::admin
