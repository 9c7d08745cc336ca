// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "persistent.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "../system.h"

namespace weft::admin {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

std::string read_whole(const fs::path& path) {
    std::string text(DeviceList::kMaxBytes + 1, '\0');
    std::ifstream file(path);

    // A folder that holds a fabric's key may be closed to all but root.
    if (!file && (errno == ENOENT || (errno == EACCES && access(path.c_str(), F_OK) < 0)))
        return {};
    file.read(text.data(), static_cast<std::streamsize>(text.size()));
    check(file.is_open() && !file.bad() ? 0 : -1, "cannot read " + path.string());
    text.resize(file.gcount());
    if (text.size() > DeviceList::kMaxBytes)
        throw std::runtime_error(fmt::format("{} is over the limit of {} KiB", path.string(),
                                             DeviceList::kMaxBytes >> 10));
    // A lone CR ends a line too, or a comment would swallow the rest of the file.
    for (size_t i = 0; i < text.size(); i++)
        if (text[i] == '\r' && text[i + 1] != '\n')
            text[i] = '\n';
    return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

std::string without_comment(const std::string& line) {
    return line.substr(0, line.find('#'));
}

std::string first_word(const std::string& line) {
    std::string word;

    std::istringstream(without_comment(line)) >> word;
    return word;
}

// It takes the mode and the owner of the file that it is to replace, if there is one.
void write_draft(const fs::path& draft, const std::string& text, const fs::path& target) {
    const std::string failure = "cannot write " + target.string();
    const Owned<FILE, fclose> file(fopen(draft.c_str(), "we"));
    struct stat old {};

    check(file ? 0 : -1, failure);
    const int fd = fileno(file.get());
    if (stat(target.c_str(), &old) < 0)
        old.st_mode = 0644;
    else
        check(fchown(fd, old.st_uid, old.st_gid), failure);
    check(fchmod(fd, old.st_mode & ALLPERMS), failure);

    const bool written =
        fwrite(text.data(), 1, text.size(), file.get()) == text.size() && fflush(file.get()) == 0;
    check(written ? fsync(fd) : -1, failure);
}

}  // namespace

DeviceList::DeviceList(fs::path path) : path_(std::move(path)) {
    std::istringstream file(read_whole(path_));
    bool has_met_nul = false;

    for (std::string text; std::getline(file, text);) {
        Line& line = lines_.emplace_back();

        line.text = text;
        if (first_word(text).empty())
            continue;
        // Every line of a UTF-16 file has one, and one message says it all.
        if (without_comment(text).find('\0') != std::string::npos) {
            if (!std::exchange(has_met_nul, true))
                line.error = fmt::format("{}:{}: this is not UTF-8 text; save the file as that",
                                         path_.string(), lines_.size());
            continue;
        }
        try {
            const Link link = Link::parse(without_comment(text));

            if (find(link.name))
                throw UsageError(link.name + " is named on an earlier line");
            if (const auto conflict = conflict_with(link))
                throw UsageError(fmt::format("{} already has the {} device {}", link.interface,
                                             mode_named(conflict->mode).title, conflict->name));
            line.link = link;
        } catch (const UsageError& error) {
            line.error = fmt::format("{}:{}: {}", path_.string(), lines_.size(), error.what());
        }
    }
}

std::vector<Link> DeviceList::links() const {
    std::vector<Link> links;

    for (const Line& line : lines_)
        if (line.link)
            links.push_back(*line.link);
    return links;
}

std::vector<std::string> DeviceList::errors() const {
    std::vector<std::string> errors;

    for (const Line& line : lines_)
        if (!line.error.empty())
            errors.push_back(line.error);
    return errors;
}

std::optional<Link> DeviceList::find(const std::string& name) const {
    for (const Line& line : lines_)
        if (line.link && line.link->name == name)
            return line.link;
    return std::nullopt;
}

std::optional<Link> DeviceList::conflict_with(const Link& link) const {
    for (const Line& line : lines_)
        if (line.link && line.link->interface == link.interface && line.link->netns == link.netns &&
            is_exclusive(line.link->mode) && is_exclusive(link.mode))
            return line.link;
    return std::nullopt;
}

std::optional<Link> DeviceList::find_like(const Link& link) const {
    for (const Line& line : lines_)
        if (line.link && line.link->interface == link.interface && line.link->netns == link.netns &&
            line.link->mode == link.mode)
            return line.link;
    return std::nullopt;
}

bool DeviceList::names(const std::string& name) const {
    return std::any_of(lines_.begin(), lines_.end(), [&](const Line& line) {
        return !name.empty() && first_word(line.text) == name;
    });
}

void DeviceList::put(const Link& link) {
    for (Line& line : lines_) {
        if (line.link && line.link->name == link.name) {
            const size_t comment = line.text.find('#');

            line.text =
                link.line() + (comment == std::string::npos ? "" : " " + line.text.substr(comment));
            line.link = link;
            return;
        }
    }
    lines_.push_back({link.line(), link, {}});
}

// Duplicates go too, or the next of them would become the valid line.
void DeviceList::erase(const std::string& name) {
    std::erase_if(lines_, [&](const Line& line) { return first_word(line.text) == name; });
}

void DeviceList::save() const {
    const fs::path target = fs::weakly_canonical(path_);
    const std::string draft = target.string() + ".new";
    const std::string failure = "cannot write " + target.string();
    std::string text;

    for (const Line& line : lines_)
        text += line.text + '\n';
    if (text.size() > kMaxBytes)
        throw std::runtime_error(fmt::format("{}: it would pass {} KiB", failure, kMaxBytes >> 10));

    // Any user's "weft status" reads it, whatever root's umask.
    if (fs::create_directories(target.parent_path()))
        check(chmod(target.parent_path().c_str(), 0755), failure);
    try {
        write_draft(draft, text, target);
        fs::rename(draft, target);
    } catch (const std::exception&) {
        unlink(draft.c_str());
        throw;
    }

    const Descriptor folder(open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC), failure);
    check(fsync(folder.get()), failure);
}

}  // namespace weft::admin
