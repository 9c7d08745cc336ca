// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "explain.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <map>
#include <thread>

#include "../../lib/reasons/reasons.h"
#include "../admin/device.h"
#include "channel.h"

namespace weft::debug {
namespace {

using namespace std::chrono_literals;

constexpr auto kFollowPeriod = 200ms;
// While following, a reason that goes on is shown again whenever its count has grown so much.
constexpr uint64_t kFoldFactor = 10;

struct Line {
    std::string device;
    weft_explanation explanation;
};

// A program chooses its own name, and root may be reading it.
std::string describe_owner(const weft_explanation& explanation) {
    const weft_owner& owner = explanation.owner;
    std::string name(owner.name, strnlen(owner.name, sizeof(owner.name)));

    if (owner.uid == WEFT_KERNEL_UID)
        return explanation.why.flags & WEFT_WHY_PUBLIC ? "" : " kernel";
    std::ranges::replace_if(
        name, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    return owner.pid ? fmt::format(" {}[{}]", name, owner.pid) : ' ' + name;
}

std::string describe_time(uint64_t ns) {
    const auto time =
        std::chrono::duration_cast<std::chrono::seconds>(std::chrono::nanoseconds(ns));

    return fmt::format("{:%F %T}", fmt::localtime(time.count()));
}

void print_line(const Line& line) {
    const weft_explanation& explanation = line.explanation;
    const std::string repeats =
        fmt::format(", {} times since {}", explanation.count, describe_time(explanation.first_ns));

    fmt::print("{} {}{}: {} (reason {}{})\n", describe_time(explanation.last_ns), line.device,
               describe_owner(explanation), reasons::sentence(explanation.why),
               explanation.why.reason, explanation.count > 1 ? repeats : "");
}

std::vector<Line> read_lines(Channel& channel, bool shows_routine) {
    std::vector<Line> lines;

    for (const admin::Device& device : admin::Device::all())
        if (device.is_local())
            for (const weft_explanation& explanation : channel.explanations(device.name()))
                if (shows_routine || reasons::matters(explanation.why))
                    lines.push_back({device.name(), explanation});
    std::ranges::sort(lines, {}, [](const Line& line) { return line.explanation.last_ns; });
    return lines;
}

}  // namespace

void explain_code(const std::string& code) {
    const bool is_hex = code.starts_with("0x") || code.starts_with("0X");
    char* end = nullptr;
    const unsigned long number = std::strtoul(code.c_str(), &end, is_hex ? 16 : 10);
    const reasons::Words words = reasons::words_for(std::min<unsigned long>(number, WEFT_REASONS));

    if (*end || !words.meaning)
        throw std::runtime_error(fmt::format(
            "there is no reason '{}'; \"weft explain --list\" lists them. If a program has "
            "printed it in hexadecimal, put 0x before it",
            code));
    fmt::print("Reason {0} ({0:#x}): {1}\n{2}\n", number, words.meaning, words.advice);
}

void list_codes() {
    for (unsigned int code = 0; code < WEFT_REASONS; code++)
        if (const char* meaning = reasons::words_for(code).meaning)
            fmt::print("{} {}\n", code, meaning);
}

void show_explanations(const ExplainOptions& options) {
    // A device may be replaced by one of the same name, whose ids begin again.
    using Key = std::tuple<std::string, uint64_t, uint64_t>;
    std::map<Key, uint64_t> shown;
    Channel channel;

    do {
        std::map<Key, uint64_t> counts;

        for (const Line& line : read_lines(channel, options.shows_routine)) {
            const weft_explanation& explanation = line.explanation;
            const Key key = {line.device, explanation.id, explanation.first_ns};
            const bool is_news = explanation.count >= kFoldFactor * shown[key];

            if (is_news)
                print_line(line);
            counts[key] = is_news ? explanation.count : shown[key];
        }
        shown = std::move(counts);
        check(std::fflush(stdout), "cannot write");
        if (options.follows)
            std::this_thread::sleep_for(kFollowPeriod);
    } while (options.follows);
}

}  // namespace weft::debug
