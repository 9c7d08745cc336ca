// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fault_spec.h"

#include <fmt/format.h>

#include <CLI/StringTools.hpp>
#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <span>

#include "../../lib/reasons/names.h"
#include "../admin/link.h"
#include "../ip.h"
#include "../system.h"

namespace weft::debug {

const char* const kFaultForms = R"(A SPEC is one of these:
  lose=1%                         drop that share of arriving packets
  damage=1%                       the same, by failing their CRC
  corrupt=1%                      flip a bit of their data, unnoticed
  duplicate=1%                    deliver them twice
  reorder=1%                      let others overtake them, for 1 ms
  delay=10ms                      delay every arriving packet, by up to 10 s
  cut[=ADDRESS]                   pass nothing to or from that peer, or any
  restore[=ADDRESS]               undo that
  request=N,status=STATUS         fail a QP's Nth request
  verb=VERB,errno=ERRNO[,call=N]  fail the next call of a verb, or the Nth
  port=down, port=up              take the port down, or bring it back
  remove                          remove the device
  event=EVENT                     raise it on each QP, or on its CQs or SRQ
  clear                           end all faults
Add ",qp=NUMBER" for only one QP, or ",times=N" to fail more QPs or calls than one.
With "weft run", add ",after=TIME" to wait so long from when a process opens the device.)";

namespace {

using admin::UsageError;

constexpr double kLongestWaitUs = 24 * 3600e6;

// The parts of a SPEC that have not yet been understood, in lower case.
class Fields {
public:
    explicit Fields(const std::string& spec) {
        using namespace CLI::detail;

        for (const std::string& part : split(to_lower(spec), ',')) {
            const size_t equals = std::min(part.find('='), part.size());
            const std::string key = trim_copy(part.substr(0, equals));

            if (!values_.emplace(key, trim_copy(part.substr(std::min(equals + 1, part.size()))))
                     .second)
                throw UsageError(fmt::format("it has '{}' twice", key));
        }
        values_.erase("");
    }

    std::optional<std::string> take(const std::string& key) {
        auto node = values_.extract(key);

        return node ? std::optional(node.mapped()) : std::nullopt;
    }

    void check_all_taken() const {
        if (!values_.empty())
            throw UsageError(
                fmt::format("'{}' does not belong in it. {}", values_.begin()->first, kFaultForms));
    }

private:
    std::map<std::string, std::string> values_;
};

uint32_t parse_count(const std::string& text, const char* key, uint32_t most = UINT32_MAX) {
    char* end = nullptr;
    const uint64_t number = std::strtoull(text.c_str(), &end, text.starts_with("0x") ? 16 : 10);

    if (*end || !number || number > most)
        throw UsageError(fmt::format("{} must be a whole number from 1 to {}", key, most));
    return number;
}

// A number with one of those units, or 0. One that would be rounded to 0 is refused.
std::optional<double> parse_quantity(const std::string& text,
                                     const std::map<std::string, double>& units, double most) {
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    const auto unit = units.find(CLI::detail::trim_copy(end));

    if (text == "0")
        return 0;
    if (end == text.c_str() || unit == units.end())
        return std::nullopt;

    const double amount = std::round(number * unit->second);
    return number == 0 || (amount >= 1 && amount <= most) ? std::optional(amount) : std::nullopt;
}

uint32_t parse_share(const std::string& text) {
    if (const auto share =
            parse_quantity(text, {{"%", WEFT_EVERY_PACKET / 100}}, WEFT_EVERY_PACKET))
        return static_cast<uint32_t>(*share);
    throw UsageError("a share is 0, or from 0.0001% to 100%");
}

uint64_t parse_microseconds(const std::string& text, double most) {
    if (const auto time = parse_quantity(text, {{"us", 1}, {"ms", 1e3}, {"s", 1e6}}, most))
        return static_cast<uint64_t>(*time);
    throw UsageError(fmt::format("a time ends in us, ms or s, and is at most {} s", most / 1e6));
}

uint16_t parse_name(const std::string& text, const std::string& prefix,
                    std::span<const char* const> names, const char* key) {
    std::vector<std::string> choices;

    for (size_t value = 0; value < names.size(); value++) {
        if (!*names[value])
            continue;
        choices.push_back(CLI::detail::to_lower(names[value]));
        if (text == choices.back() || text == prefix + choices.back())
            return value;
    }
    throw UsageError(fmt::format("{} must be one of {}", key, fmt::join(choices, ", ")));
}

uint32_t parse_errno(const std::string& text) {
    static const std::map<std::string, int> names = {
        {"eacces", EACCES},
        {"eagain", EAGAIN},
        {"ebusy", EBUSY},
        {"efault", EFAULT},
        {"ehostunreach", EHOSTUNREACH},
        {"eintr", EINTR},
        {"einval", EINVAL},
        {"eio", EIO},
        {"emfile", EMFILE},
        {"enetunreach", ENETUNREACH},
        {"enodev", ENODEV},
        {"enoent", ENOENT},
        {"enomem", ENOMEM},
        {"enospc", ENOSPC},
        {"enosys", ENOSYS},
        {"eopnotsupp", EOPNOTSUPP},
        {"eperm", EPERM},
        {"etimedout", ETIMEDOUT},
    };
    std::string choices;

    if (names.contains(text))
        return names.at(text);
    if (std::isdigit(static_cast<unsigned char>(text[0])))
        return parse_count(text, "errno", WEFT_MAX_ERRNO);
    for (const auto& [name, number] : names)
        choices += ", " + name;
    throw UsageError("errno must be a number, or one of" + choices.substr(1));
}

void parse_address(const std::string& text, weft_injection& fault) {
    const auto address = text.empty() ? Ip{} : Ip::parse(text);

    if (!address)
        throw UsageError(fmt::format("'{}' is not an IP address", text));
    std::ranges::copy(address->bytes, fault.address);
}

// `value` is that of the field which names the fault.
void parse_details(const std::string& value, Fields& fields, weft_injection& fault) {
    switch (fault.kind) {
    case WEFT_INJECT_DELAY:
        fault.amount = parse_microseconds(value, WEFT_MAX_DELAY_US);
        break;
    case WEFT_INJECT_CUT:
    case WEFT_INJECT_RESTORE:
        parse_address(value, fault);
        break;
    case WEFT_INJECT_PORT_DOWN:
        if (parse_name(value, "", std::array{"down", "up"}, "port"))
            fault.kind = WEFT_INJECT_PORT_UP;
        return;
    case WEFT_INJECT_REQUEST:
        fault.nth = parse_count(value, "request");
        fault.subject = parse_name(fields.take("status").value_or(""), "ibv_wc_",
                                   reasons::kStatusNames, "status");
        fault.times = parse_count(fields.take("times").value_or("1"), "times");
        break;
    case WEFT_INJECT_VERB:
        fault.subject = parse_name(value, "ibv_", reasons::kVerbNames, "verb");
        fault.amount = parse_errno(fields.take("errno").value_or(""));
        fault.nth = parse_count(fields.take("call").value_or("1"), "call");
        fault.times = parse_count(fields.take("times").value_or("1"), "times");
        return;
    case WEFT_INJECT_EVENT:
        fault.subject = parse_name(value, "ibv_event_", reasons::kEventNames, "event");
        break;
    case WEFT_INJECT_CLEAR:
    case WEFT_INJECT_REMOVE:
        if (!value.empty())
            throw UsageError("it takes no value");
        return;
    default:
        fault.amount = parse_share(value);
    }

    if (const auto qp = fields.take("qp"))
        fault.qpn = parse_count(*qp, "qp", (1 << 24) - 1);
}

weft_injection parse_fault(const std::string& spec, uint64_t seed) {
    static const std::map<std::string, uint16_t> kinds = {
        {"lose", WEFT_INJECT_LOSE},       {"damage", WEFT_INJECT_DAMAGE},
        {"corrupt", WEFT_INJECT_CORRUPT}, {"duplicate", WEFT_INJECT_DUPLICATE},
        {"reorder", WEFT_INJECT_REORDER}, {"delay", WEFT_INJECT_DELAY},
        {"cut", WEFT_INJECT_CUT},         {"restore", WEFT_INJECT_RESTORE},
        {"request", WEFT_INJECT_REQUEST}, {"verb", WEFT_INJECT_VERB},
        {"port", WEFT_INJECT_PORT_DOWN},  {"remove", WEFT_INJECT_REMOVE},
        {"event", WEFT_INJECT_EVENT},     {"clear", WEFT_INJECT_CLEAR},
    };
    Fields fields(spec);

    for (const auto& [name, kind] : kinds) {
        const auto value = fields.take(name);
        weft_injection fault{};

        if (!value)
            continue;
        fault.kind = kind;
        fault.seed = seed;
        parse_details(*value, fields, fault);
        fault.after_ms =
            (parse_microseconds(fields.take("after").value_or("0"), kLongestWaitUs) + 999) / 1000;
        fields.check_all_taken();
        return fault;
    }
    throw UsageError(fmt::format("it names no fault. {}", kFaultForms));
}

}  // namespace

std::vector<weft_injection> parse_faults(const FaultOptions& options) {
    const uint64_t seed = options.seed.value_or(std::random_device()());
    std::vector<weft_injection> faults;

    for (const std::string& spec : options.specs) {
        try {
            faults.push_back(parse_fault(spec, seed));
        } catch (const UsageError& error) {
            throw UsageError(fmt::format("bad fault '{}': {}", spec, error.what()));
        }
    }
    return faults;
}

}  // namespace weft::debug
