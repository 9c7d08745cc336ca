// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "key.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <vector>

#include "../system.h"

namespace weft::fabric {
namespace {

constexpr size_t kMaxFileSize = 4096;
constexpr size_t kMinKeySize = 16;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr const char* kAdvice =
    "make one with: (umask 077; head -c 32 /dev/urandom | base64 >FILE)";

const uint8_t* bytes_of(std::string_view text) {
    return reinterpret_cast<const uint8_t*>(text.data());
}

std::string without_comments(std::string_view text) {
    std::string kept;
    bool is_comment = false;

    for (const char letter : text) {
        is_comment = letter == '#' || (is_comment && letter != '\n' && letter != '\r');
        if (!is_comment)
            kept += letter;
    }
    return kept;
}

std::vector<uint8_t> decode_base64(std::string_view text) {
    const Owned<EVP_ENCODE_CTX, EVP_ENCODE_CTX_free> decoder(allocated(EVP_ENCODE_CTX_new()));
    std::vector<uint8_t> bytes(text.size() + 1);
    int size = 0;
    int rest = 0;

    // OpenSSL would take a hyphen for the end, and use only what stands before it.
    EVP_DecodeInit(decoder.get());
    if (text.find('-') != std::string_view::npos ||
        EVP_DecodeUpdate(decoder.get(), bytes.data(), &size, bytes_of(text),
                         static_cast<int>(text.size())) < 0 ||
        EVP_DecodeFinal(decoder.get(), &bytes[size], &rest) < 0)
        throw std::runtime_error(fmt::format("the key is not base64; {}", kAdvice));
    bytes.resize(size + rest);
    return bytes;
}

std::array<uint8_t, 32> derive(const std::vector<uint8_t>& secret, std::string_view purpose) {
    std::array<uint8_t, 32> derived{};

    allocated(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), bytes_of(purpose),
                   purpose.size(), derived.data(), nullptr));
    return derived;
}

template <typename Number>
Number first_bytes(const std::array<uint8_t, 32>& derived) {
    Number number = 0;

    for (size_t i = 0; i < sizeof(number); i++)
        number = number << 8 | derived.at(i);
    return number;
}

}  // namespace

Key Key::parse(std::string_view text) {
    if (text.size() > kMaxFileSize)
        throw std::runtime_error(fmt::format("a key file has at most {} bytes", kMaxFileSize));
    if (text.starts_with(kByteOrderMark))
        text.remove_prefix(kByteOrderMark.size());
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        throw std::runtime_error("this is UTF-16 text; save the file as UTF-8");

    const std::vector<uint8_t> secret = decode_base64(without_comments(text));
    if (secret.size() < kMinKeySize)
        throw std::runtime_error(fmt::format("the key has {} bytes, and needs {} or more; {}",
                                             secret.size(), kMinKeySize, kAdvice));

    return {.control = derive(secret, "weft fabric control"),
            .fabric_id = first_bytes<uint32_t>(derive(secret, "weft fabric id")),
            .token = first_bytes<uint64_t>(derive(secret, "weft fabric token"))};
}

Key Key::load(const std::string& path) try {
    const Owned<FILE, std::fclose> file(std::fopen(path.c_str(), "re"));
    std::string text(kMaxFileSize + 1, '\0');

    check(file ? 0 : -1, "cannot open it");
    text.resize(std::fread(text.data(), 1, text.size(), file.get()));
    check(std::ferror(file.get()) ? -1 : 0, "cannot read it");
    return parse(text);
} catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
}

}  // namespace weft::fabric
