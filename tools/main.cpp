// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The weft command. It exits with 0, with 1 if it fails, or with 2 if it is used wrongly.

#include <weft/fabric.h>

#include <CLI/CLI.hpp>

#include "fabric/agent.h"
#include "fabric/server.h"

namespace {

using namespace weft::fabric;

struct Options {
    std::string key_file;
    uint16_t port = kDefaultPort;
    Settings settings;
    std::string device;
    std::vector<std::string> addresses;
};

CLI::App* add_fabric_command(CLI::App& fabric, const char* name, const char* description,
                             Options& options) {
    CLI::App* command = fabric.add_subcommand(name, description);

    command->add_option("--key-file", options.key_file, "The fabric's secret: one line of base64")
        ->type_name("FILE")
        ->required();
    command->add_option("--port", options.port, "The switch's port, for both TCP and UDP")
        ->check(CLI::Range(1, UINT16_MAX))
        ->capture_default_str();
    return command;
}

void add_serve(CLI::App& fabric, Options& options) {
    CLI::App* command = add_fabric_command(fabric, "serve", "Be the switch of a subnet", options);

    command->add_option("--listen", options.addresses, "Listen only on these addresses")
        ->type_name("ADDRESS")
        ->delimiter(',');
    command->add_option("--ports", options.settings.ports, "How many devices can join")
        ->check(CLI::Range(1, WEFT_MAX_NEIGHBOURS))
        ->capture_default_str();
    command
        ->add_option("--mtu", options.settings.wire_mtu,
                     "Payload bytes in a packet. Interfaces need 122 more, or 142 for IPv6")
        ->check(CLI::IsMember({256, 512, 1024, 2048, 4096}))
        ->capture_default_str();
    command->callback([&options] {
        serve(Key::load(options.key_file), options.settings, options.addresses, options.port);
    });
}

void add_join(CLI::App& fabric, Options& options) {
    CLI::App* command = add_fabric_command(fabric, "join", "Plug a device into a switch", options);

    command->add_option("DEVICE", options.device, "An RDMA device of the type weft_ib")->required();
    command->add_option("SWITCH", options.addresses, "The switch's address, then any backups'")
        ->delimiter(',')
        ->required();
    command->callback([&options] {
        join(Key::load(options.key_file), options.device, options.addresses, options.port);
    });
}

}  // namespace

int main(int argc, char** argv) try {
    CLI::App app("RDMA over any Ethernet interface", "weft");
    CLI::App* fabric = app.add_subcommand("fabric", "Run an InfiniBand subnet");
    Options options;

    app.require_subcommand(1);
    fabric->require_subcommand(1);
    add_serve(*fabric, options);
    add_join(*fabric, options);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) ? 2 : 0;
    }
    return 0;
} catch (const std::exception& error) {
    (void)std::fprintf(stderr, "weft: %s\n", error.what());
    return 1;
}
