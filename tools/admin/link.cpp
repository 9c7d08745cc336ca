// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "link.h"

#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <iterator>
#include <set>
#include <sstream>
#include <vector>

#include "text.h"

namespace weft::admin {
namespace {

constexpr size_t kMaxDeviceName = 63;

template <typename Entry, size_t Size>
const Entry& find_named(const std::array<Entry, Size>& table, std::string_view name,
                        std::string_view kind) {
    std::vector<std::string_view> known;

    for (const Entry& entry : table) {
        if (entry.name == in_lower_case(std::string(name)))
            return entry;
        known.push_back(entry.name);
    }
    throw UsageError(
        fmt::format("'{}' is not a {}; choose from {}", name, kind, fmt::join(known, ", ")));
}

// Refuses what the kernel would, and also the characters that devices.conf could not hold.
void check_name(const std::string& name, std::string_view kind, size_t longest) {
    const auto is_allowed = [](char letter) {
        return letter > ' ' && letter <= '~' &&
               std::string_view("/:=#%\"'").find(letter) == std::string_view::npos;
    };

    if (name.empty() || name.size() > longest || name == "." || name == ".." ||
        !std::all_of(name.begin(), name.end(), is_allowed))
        throw UsageError(
            fmt::format("'{}' cannot name {}: use 1 to {} ASCII letters, digits and "
                        "signs, with no space, quote or any of / : = # %",
                        name, kind, longest));
}

// "mode = ib" counts as one word.
std::vector<std::string> words_of(const std::string& line) {
    std::istringstream stream(line);
    std::vector<std::string> words;

    for (std::string word; stream >> word;) {
        if (!words.empty() && (word.starts_with('=') || words.back().ends_with('=')))
            words.back() += word;
        else
            words.push_back(word);
    }
    return words;
}

std::pair<std::string, std::string> split_assignment(const std::string& word) {
    const size_t sign = word.find('=');

    if (sign == std::string::npos)
        throw UsageError(fmt::format("'{}' is not of the form SETTING=VALUE", word));
    return {in_lower_case(word.substr(0, sign)), word.substr(sign + 1)};
}

// These would pass as odd names, and are far more likely to be another format's habits.
void refuse_other_formats(const std::vector<std::string>& words) {
    constexpr std::string_view kSeparators = ",;|";
    const std::set<std::string> names = {"name", "device", "dev"};
    const std::set<std::string> interfaces = {"interface", "iface", "netdev", "nic"};

    if (words[0].starts_with(';') || words[0].starts_with("//"))
        throw UsageError("a comment must begin with #");
    for (const std::string& word : words) {
        const size_t at = word.find_last_of(kSeparators);

        if (at != std::string::npos &&
            (words.size() == 1 || kSeparators.find(word[0]) != std::string::npos ||
             at == word.size() - 1))
            throw UsageError(
                fmt::format("separate the words by spaces, and not by '{}'", word[at]));
    }
    if (words.size() > 1 && names.contains(in_lower_case(words[0])) &&
        interfaces.contains(in_lower_case(words[1])))
        throw UsageError("this looks like a heading; put # before it");
}

}  // namespace

const Mode& mode_named(std::string_view name) {
    return find_named(kModes, name, "mode");
}

void check_device_name(const std::string& name) {
    check_name(name, "a device", kMaxDeviceName);
}

void check_interface_name(const std::string& name) {
    check_name(name, "an interface", IFNAMSIZ - 1);
}

Settings::value_type parse_setting(const std::string& word) {
    const auto [name, text] = split_assignment(word);
    const Setting& setting = find_named(kSettings, name, "setting");
    const bool is_switch = setting.is_switch();
    const char* end = text.data() + text.size();
    unsigned int value = 0;

    if (const std::string state = in_lower_case(text);
        is_switch && (state == "on" || state == "off"))
        return {name, state == "on"};

    const auto parsed = std::from_chars(text.data(), end, value);
    if (parsed.ec == std::errc() && parsed.ptr == end && value >= setting.least &&
        value <= setting.most)
        return {name, value};
    throw UsageError(is_switch ? fmt::format("{} is on, off, 1 or 0, not '{}'", name, text)
                               : fmt::format("{} is a number from {} to {}, not '{}'", name,
                                             setting.least, setting.most, text));
}

void check_settings(const Settings& settings, std::string_view mode) {
    for (const auto& [name, value] : settings)
        if (!find_named(kSettings, name, "setting").is_for(mode_named(mode)))
            throw UsageError(fmt::format("{} devices have no {}", mode_named(mode).title, name));
}

std::string describe_settings() {
    std::string text = "Settings, and the modes that have them (weft(8) explains each):";

    for (const Setting& setting : kSettings) {
        const std::string values =
            setting.is_switch() ? "on|off" : fmt::format("{}..{}", setting.least, setting.most);
        std::vector<std::string_view> modes;

        for (const Mode& mode : kModes)
            if (setting.is_for(mode))
                modes.push_back(mode.name);
        text += fmt::format("\n  {:<28}{}", fmt::format("{}={}", setting.name, values),
                            fmt::join(modes, ", "));
    }
    return text;
}

Link Link::parse(const std::string& line) {
    const std::vector<std::string> words = words_of(line);
    std::set<std::string> given;
    Link link;

    if (!words.empty())
        refuse_other_formats(words);
    if (words.size() < 2)
        throw UsageError("a line needs a device's name and then its interface");
    check_device_name(link.name = words[0]);
    check_interface_name(link.interface = words[1]);
    for (auto word = std::next(words.begin(), 2); word != words.end(); ++word) {
        const auto [key, value] = split_assignment(*word);

        if (!given.insert(key).second)
            throw UsageError(key + " is given twice");
        if (key == "mode")
            link.mode = mode_named(value).name;
        else if (key == "netns")
            check_name(link.netns = value, "a persistent namespace", NAME_MAX);
        else
            link.settings.insert(parse_setting(*word));
    }
    check_settings(link.settings, link.mode);
    return link;
}

std::string Link::line() const {
    std::string line = fmt::format("{} {} mode={}", name, interface, mode);

    if (!netns.empty())
        line += " netns=" + netns;
    for (const auto& [setting, value] : settings)
        line += fmt::format(" {}={}", setting, value);
    return line;
}

}  // namespace weft::admin
