// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Fills in a reason's values. Each kind of value has a name, by which a sentence asks for it.

#include <arpa/inet.h>
#include <endian.h>

#include <array>
#include <charconv>
#include <cstring>
#include <span>
#include <string_view>

#include "names.h"
#include "reasons.h"

namespace weft::reasons {
namespace {

using Names = std::span<const char* const>;

std::string hex(uint64_t value) {
    std::array<char, 16> digits{};

    return "0x" +
           std::string(digits.begin(), std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
}

std::string name_of(uint64_t value, Names names, const char* other) {
    if (value < names.size() && *names[value])
        return names[value];
    return other + (' ' + std::to_string(value));
}

std::string flags_of(uint64_t mask, const char* prefix, Names names) {
    std::string text;

    for (size_t bit = 0; bit < names.size(); bit++) {
        if (!(mask >> bit & 1) || !*names[bit])
            continue;
        mask ^= uint64_t{1} << bit;
        text.append(text.empty() ? "" : " | ").append(prefix).append(names[bit]);
    }
    if (text.empty())
        return hex(mask);
    return mask ? text + " | " + hex(mask) : text;
}

std::string request_name(uint64_t opcode) {
    if (opcode == WEFT_WHY_RECEIVE || opcode == WEFT_WHY_ATOMIC)
        return opcode == WEFT_WHY_RECEIVE ? "receive" : "atomic";
    return name_of(opcode,
                   std::array{"WRITE", "WRITE with immediate", "SEND", "SEND with immediate",
                              "READ", "compare-and-swap", "fetch-and-add", "local invalidation",
                              "window bind", "SEND with invalidate", "", "READ with invalidate", "",
                              "", "flush", "atomic write"},
                   "opcode");
}

std::string attribute_names(uint64_t mask) {
    return flags_of(mask, "IBV_QP_",
                    std::array{"STATE",
                               "CUR_STATE",
                               "EN_SQD_ASYNC_NOTIFY",
                               "ACCESS_FLAGS",
                               "PKEY_INDEX",
                               "PORT",
                               "QKEY",
                               "AV",
                               "PATH_MTU",
                               "TIMEOUT",
                               "RETRY_CNT",
                               "RNR_RETRY",
                               "RQ_PSN",
                               "MAX_QP_RD_ATOMIC",
                               "ALT_PATH",
                               "MIN_RNR_TIMER",
                               "SQ_PSN",
                               "MAX_DEST_RD_ATOMIC",
                               "PATH_MIG_STATE",
                               "CAP",
                               "DEST_QPN"});
}

std::string access_names(uint64_t mask) {
    return flags_of(mask, "IBV_ACCESS_",
                    std::array{"LOCAL_WRITE", "REMOTE_WRITE", "REMOTE_READ", "REMOTE_ATOMIC",
                               "MW_BIND", "ZERO_BASED", "ON_DEMAND", "HUGETLB", "FLUSH_GLOBAL"});
}

// It takes two values, the high half first.
std::string address_text(const __u64* halves) {
    const std::array<uint64_t, 2> bytes = {htobe64(halves[0]), htobe64(halves[1])};
    const bool is_ipv4 = !halves[0] && halves[1] >> 32 == 0xffff;
    std::array<char, INET6_ADDRSTRLEN> text{};

    return inet_ntop(is_ipv4 ? AF_INET : AF_INET6,
                     reinterpret_cast<const char*>(bytes.data()) + (is_ipv4 ? 12 : 0), text.data(),
                     text.size());
}

std::string show(std::string_view kind, const __u64* values) {
    constexpr uint64_t kMillisecond = 1'000'000;
    const uint64_t value = *values;

    if (kind == "hex")
        return hex(value);
    if (kind == "signed")
        return std::to_string(static_cast<int64_t>(value));
    if (kind == "bytes")
        return std::to_string(value) + (value == 1 ? " byte" : " bytes");
    if (kind == "ms")
        return std::to_string((value + kMillisecond / 2) / kMillisecond) + " ms";
    if (kind == "errno")
        return std::strerror(static_cast<int>(value));
    if (kind == "verb")
        return "ibv_" + name_of(value, kVerbNames, "verb");
    if (kind == "status")
        return "IBV_WC_" + name_of(value, kStatusNames, "status");
    if (kind == "event")
        return "IBV_EVENT_" + name_of(value, kEventNames, "event");
    if (kind == "us")
        return value % 1000 ? std::to_string(value) + " us" : std::to_string(value / 1000) + " ms";
    if (kind == "field")
        return name_of(value, std::array WEFT_FIELDS(WEFT_QUOTED), "field");
    if (kind == "state")
        return name_of(value, std::array{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"},
                       "state");
    if (kind == "type")
        return name_of(value, std::array{"", "", "RC", "UC", "UD", "", "", "", "", "XRC", "XRC"},
                       "type");
    if (kind == "service")
        return name_of(value >> 5, std::array{"RC", "UC", "RD", "UD", "CNP", "XRC"}, "service");
    if (kind == "queue")
        return value == WEFT_WHY_RECEIVE ? "receive" : "send";
    if (kind == "request")
        return request_name(value);
    if (kind == "attributes")
        return attribute_names(value);
    if (kind == "access")
        return access_names(value);
    return kind == "address" ? address_text(values) : std::to_string(value);
}

}  // namespace

std::string sentence(const weft_why& why) {
    const char* pattern = words_for(why.reason).sentence;
    std::string text = why.qpn ? "QP " + hex(why.qpn) + ": " : "";

    if (!pattern)
        return text + "this reason is newer than the weft command";

    for (const char* open = nullptr; (open = std::strchr(pattern, '{'));) {
        const std::string_view field(open + 1, std::strchr(open, '}'));

        text.append(pattern, open);
        text += show(field.substr(std::min<size_t>(2, field.size())), &why.values[field[0] - '0']);
        pattern = field.end() + 1;
    }
    return text + pattern;
}

}  // namespace weft::reasons
