// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Control messages and key files. The literal values here are promises to other versions.
#include <gtest/gtest.h>

#include "fabric/key.h"
#include "fabric/routes.h"

namespace weft::fabric {
namespace {

constexpr std::string_view kKey = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

TEST(Messages, EachHasItsSpelling) {
    const Ip address = *Ip::parse("192.0.2.1");
    const Heartbeat status{kActive, true, {1, 2, 3}, {4, 5, 6}};
    const std::string fields =
        R"("disabled":true,"received":{"multicast":6,"packets":4,"words":5},)"
        R"("sent":{"multicast":3,"packets":1,"words":2},"state":4)";
    const std::vector<std::pair<Message, std::string>> spellings = {
        {status, "{" + fields + R"(,"type":"heartbeat"})"},
        {Join{UINT64_MAX, address, 1, 1500, status, 2, 1024, 3, 4},
         R"({"address":"192.0.2.1","guid":18446744073709551615,"interface_mtu":1500,"lid":3,)"
         R"("lmc":4,"port":2,"slot":1,"status":{)" +
             fields + R"(},"type":"join","version":2,"wire_mtu":1024})"},
        {Leave{}, R"({"type":"leave"})"},
        {Yield{}, R"({"type":"yield"})"},
        {Echo{}, R"({"type":"echo"})"},
        {Welcome{7, 4096}, R"({"port":7,"type":"welcome","version":2,"wire_mtu":4096})"},
        {Refusal{"a\nb"}, R"({"reason":"a\nb","type":"refusal"})"},
        {Link{true}, R"({"type":"link","up":true})"},
        {Routes{{}, {{5, *Ip::parse("fd00::1"), 2}}},
         R"({"added":[{"address":"fd00::1","lid":5,"slot":2}],"removed":[],"type":"routes"})"},
        {Settled{}, R"({"type":"settled"})"},
    };

    for (const auto& [message, line] : spellings) {
        EXPECT_EQ(encode(message), line);
        EXPECT_TRUE(decode(line) == message) << line;
    }
}

TEST(Messages, LaterTypesAndFieldsAreIgnored) {
    EXPECT_TRUE(decode(R"({"type":"later","more":1})") == Message{Unknown{}});
    EXPECT_TRUE(decode(R"({"type":"link","up":true,"more":[]})") == Message{Link{true}});
}

TEST(Messages, WithNoVersionAreOfTheFirst) {
    EXPECT_TRUE(decode(R"({"port":7,"type":"welcome","wire_mtu":4096})") ==
                Message(Welcome{7, 4096, 1}));
}

TEST(Messages, MalformedOnesThrow) {
    for (const char* line :
         {"", "[]", "{}", R"({"type":1})", R"({"type":"link"})", R"({"type":"link","up":1})",
          R"({"type":"welcome","port":-1,"wire_mtu":1})",
          R"({"type":"welcome","port":65536,"wire_mtu":1})",
          R"({"type":"welcome","port":1.5,"wire_mtu":1})",
          R"({"type":"routes","added":{},"removed":[]})"})
        EXPECT_THROW(decode(line), Malformed) << line;
}

TEST(Messages, TheLongestListOfRoutesFits) {
    const Route longest{0xffff, *Ip::parse("1111:2222:3333:4444:5555:6666:7777:8888"), 0xffff};

    EXPECT_LE(encode(Routes{{}, std::vector(kMaxRoutesInMessage, longest)}).size(),
              kMaxMessageSize);
}

TEST(RouteTables, RefuseWhatTheKernelWould) {
    const Ip own = *Ip::parse("10.0.0.1");

    EXPECT_THROW(RouteTable().apply({{}, {{1, own, 1}, {1, own, 2}}}, own), Malformed);
    EXPECT_THROW(RouteTable().apply({{}, {{0xd000, own, 1}}}, own), Malformed);
    EXPECT_THROW(RouteTable().apply({{}, {{1, *Ip::parse("fd00::1"), 1}}}, own), Malformed);
}

TEST(Keys, DeriveTheirIdAndTheirControlKey) {
    const Key key = Key::parse(kKey);

    EXPECT_EQ(key.fabric_id, 0xfa832f4cU);
    EXPECT_EQ(key.token, 0x0bb51e1be9e8b294U);
    EXPECT_EQ(key.control[0] << 8 | key.control[31], 0x11fc);
}

TEST(Keys, ReadTheSameHoweverTheyWereSaved) {
    const std::string line(kKey);

    for (const std::string& text :
         {line + "\n", line + "\r\n", "\xef\xbb\xbf" + line, "\n " + line + "\t \n\n",
          line.substr(0, 20) + "\n" + line.substr(20),
          "# the lab's key - keep it\r" + line + " # 2026\n#"})
        EXPECT_EQ(Key::parse(text).control, Key::parse(kKey).control) << text;
}

TEST(Keys, AnythingElseIsRefused) {
    const std::string line(kKey);

    for (const std::string& text :
         {std::string(), std::string("c2hvcnQ=\n"), line + line, line.substr(0, 42),
          line.substr(0, 40) + "-abc", line.substr(0, 40) + "!!!!", std::string(5000, 'A')})
        EXPECT_THROW(Key::parse(text), std::runtime_error) << text;
    EXPECT_THROW(Key::load("/"), std::runtime_error);
}

}  // namespace
}  // namespace weft::fabric
