// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Files of one line, as sysfs has them, and the names that come from there or from users.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

#include "../system.h"

namespace weft::admin {

// Empty if the file cannot be read, since a device can go at any time.
inline std::string read_line(const std::filesystem::path& path) {
    std::ifstream file(path);
    std::string line;

    std::getline(file, line);
    return line;
}

// A process chooses its own name, and must not be able to send escape codes to the terminal.
inline std::string command_of(uint32_t pid) {
    std::string name = read_line(fmt::format("/proc/{}/comm", pid));

    for (char& letter : name)
        if (letter <= ' ' || letter > '~')
            letter = '?';
    return name;
}

// As one word of a command that a user may paste into a shell.
inline std::string shell_quoted(const std::string& text) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) ||
               std::string_view("_-+.,:/=@").find(static_cast<char>(letter)) !=
                   std::string_view::npos;
    };
    std::string word = "'";

    if (!text.empty() && std::ranges::all_of(text, is_plain))
        return text;
    for (const char letter : text)
        word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return word + "'";
}

inline std::string in_lower_case(std::string text) {
    std::ranges::transform(text, text.begin(),
                           [](unsigned char letter) { return std::tolower(letter); });
    return text;
}

inline void write_line(const std::filesystem::path& path, const std::string& line) {
    std::ofstream file(path);

    file << line << std::endl;
    check(file ? 0 : -1, "cannot write " + path.string());
}

}  // namespace weft::admin
