// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The weft command. It exits with 0, with 1 if it fails, or with 2 if it is used wrongly.

#include <weft/fabric.h>

#include <CLI/CLI.hpp>

#include "admin/changes.h"
#include "admin/netns.h"
#include "admin/persistent.h"
#include "admin/status.h"
#include "admin/top.h"
#include "debug/capture.h"
#include "debug/explain.h"
#include "debug/fault.h"
#include "doctor/doctor.h"
#include "fabric/agent.h"
#include "fabric/server.h"
#include "run/launcher.h"
#include "run/library.h"
#include "system.h"

namespace {

using namespace weft;
using namespace weft::fabric;

struct Options {
    admin::Link link;
    std::vector<std::string> assignments;
    std::string file = admin::kDeviceListFile;
    bool persist = false;
    bool only_check = false;
    bool json = false;
    admin::TopOptions top;
    std::optional<std::string> code;
    debug::ExplainOptions explain;
    bool lists_codes = false;
    int pid = 0;
    debug::FaultOptions faults;
    debug::CaptureOptions capture;
    std::string peer;
    std::optional<std::string> examined_program;
    run::Options run;
    std::span<char*> program;
    // Set by a command that has already said why.
    bool failed = false;

    std::string key_file;
    uint16_t port = kDefaultPort;
    Settings settings;
    std::string device;
    std::vector<std::string> addresses;
};

CLI::App* add_device_command(CLI::App& app, const char* name, const char* description,
                             Options& options) {
    CLI::App* command = app.add_subcommand(name, description);

    command->add_option("--netns", options.link.netns, "A network namespace's name, PID or path")
        ->type_name("NS")
        ->each([](const std::string& /*netns*/) { run::require_module("--netns"); });
    return command;
}

void add_add(CLI::App& app, Options& options) {
    CLI::App* command = add_device_command(app, "add", "Add a device, and print its name", options);

    command->add_option("INTERFACE", options.link.interface, "A network interface")->required();
    command->add_option("--mode", options.link.mode, "roce, ib or iwarp")
        ->type_name("MODE")
        ->capture_default_str();
    command->add_option("--name", options.link.name, "The default is the first free weftN")
        ->type_name("NAME");
    command->add_flag("--persist", options.persist, "Bring it back whenever the interface appears");
    command->callback([&options] {
        run::require_module("weft add");
        admin::add(options.link, options.persist);
    });
}

void add_remove(CLI::App& app, Options& options) {
    CLI::App* command = add_device_command(app, "remove", "Remove a device for good", options);

    command->add_option("NAME", options.link.name, "The device")->required();
    command->callback([&options] {
        run::require_module("weft remove");
        admin::remove(options.link.name, options.link.netns);
    });
}

void add_set(CLI::App& app, Options& options) {
    CLI::App* command = add_device_command(app, "set", "Show or change settings", options);

    command->add_option("NAME", options.link.name, "The device")->required();
    command->add_option("SETTING=VALUE", options.assignments, "With none, print the settings");
    command->footer(admin::describe_settings());
    command->add_flag("--persist", options.persist, "Keep them with a persistent device");
    command->callback([&options] {
        if (!options.assignments.empty() || options.persist)
            run::require_module("changing a setting");
        admin::set(options.link.name, options.assignments, options.link.netns, options.persist);
    });
}

void add_restore(CLI::App& app, Options& options) {
    CLI::App* command =
        app.add_subcommand("restore", "Add the persistent devices that are missing");

    command->add_option("--file", options.file, "Their list")
        ->check(CLI::ExistingFile)
        ->capture_default_str();
    command->add_flag("--check", options.only_check, "Only print the list as it is understood");
    command->callback([&options] {
        if (!options.only_check)
            run::require_module("weft restore");
        options.failed =
            !(options.only_check ? admin::check_device_list : admin::restore)(options.file);
    });
}

void add_status(CLI::App& app, Options& options) {
    CLI::App* command = add_device_command(app, "status", "Show devices and their peers", options);

    command->add_flag("--json", options.json, "For scripts");
    command->callback([&options] {
        admin::enter_netns(options.link.netns);
        admin::show_status(options.json);
    });
}

void add_top(CLI::App& app, Options& options) {
    CLI::App* command = add_device_command(app, "top", "Watch each process and QP", options);

    command->add_option("NAME", options.top.device, "Only this device");
    command->add_option("--interval", options.top.seconds, "Seconds between frames")
        ->check(CLI::Range(0.1, 3600.0))
        ->capture_default_str();
    command->add_option("--count", options.top.count, "Stop after so many frames")
        ->check(CLI::Range(1, INT_MAX));
    command->callback([&options] {
        admin::enter_netns(options.link.netns);
        admin::show_top(options.top);
    });
}

void add_doctor(CLI::App& app, Options& options) {
    CLI::App* command =
        add_device_command(app, "doctor", "Say what is wrong, and how to fix it", options);

    command->add_option("PEER", options.peer, "Also check the way to this host");
    command
        ->add_option("--program", options.examined_program,
                     "Only check that \"weft run\" can reach this program")
        ->type_name("PROGRAM")
        ->excludes("PEER", "--netns");
    command->callback([&options] {
        options.failed =
            !(options.examined_program ? doctor::examine_program(*options.examined_program)
                                       : doctor::examine(options.link.netns, options.peer));
    });
}

void add_explain(CLI::App& app, Options& options) {
    CLI::App* command =
        add_device_command(app, "explain", "Say why verbs and packets have failed", options);

    CLI::Option* follow = command->add_flag("--follow", options.explain.follows, "Wait for more");
    CLI::Option* all = command->add_flag("--all", options.explain.shows_routine,
                                         "Also show what happens to correct programs");
    CLI::Option* list =
        command->add_flag("--list", options.lists_codes, "Only list the reason codes")
            ->excludes(follow, all);
    command->add_option("CODE", options.code, "Only say what this code or vendor_err means")
        ->excludes(follow, all, list);
    command->callback([&options] {
        if (options.code)
            return debug::explain_code(*options.code);
        if (options.lists_codes)
            return debug::list_codes();
        if (run::is_preloaded())
            throw std::runtime_error(
                "under \"weft run\", explanations are printed as they happen; start it with "
                "--explain");
        admin::enter_netns(options.link.netns);
        debug::show_explanations(options.explain);
    });
}

void add_seed(CLI::App& command, Options& options) {
    command.add_option("--seed", options.faults.seed, "Strike the same packets as before")
        ->type_name("N");
}

void add_fault(CLI::App& app, Options& options) {
    CLI::App* command =
        add_device_command(app, "fault", "Make a device fail while programs run", options);

    command->add_option("NAME", options.link.name, "The device")->required();
    command->add_option("SPEC", options.faults.specs, "Faults, which begin in this order")
        ->required();
    add_seed(*command, options);
    command->add_option("--pid", options.pid, "Under \"weft run\", only for this process")
        ->check(CLI::Range(1, INT_MAX));
    command->footer(debug::kFaultForms);
    command->callback([&options] {
        admin::enter_netns(options.link.netns);
        debug::inject_faults(options.link.name, options.faults, options.pid);
    });
}

void add_capture(CLI::App& app, Options& options) {
    CLI::App* command =
        add_device_command(app, "capture", "Write a device's packets for Wireshark", options);

    command->add_option("NAME", options.capture.device, "The device")->required();
    command->add_option("-w,--write", options.capture.file, "A pcap file, or - for a pipe")
        ->type_name("FILE")
        ->required();
    command->add_option("--count", options.capture.count, "Stop after so many packets")
        ->check(CLI::Range(1, INT_MAX));
    command->callback([&options] {
        if (run::is_preloaded())
            throw std::runtime_error(
                "weft capture is for the kernel module's devices; start \"weft run\" with "
                "--pcap FILE");
        admin::enter_netns(options.link.netns);
        debug::capture(options.capture);
    });
}

void add_run(CLI::App& app, Options& options) {
    CLI::App* command =
        app.add_subcommand("run", "Run a program with a device that needs no module and no root");

    CLI::Option* interface = command
                                 ->add_option("--interface", options.run.interface,
                                              "Reach other hosts through this interface")
                                 ->type_name("NAME");
    command->add_option("--port", options.run.udp_port, "The UDP port, which all hosts must share")
        ->check(CLI::Range(1, UINT16_MAX))
        ->type_name("N")
        ->capture_default_str()
        ->needs(interface);
    command->add_flag("--explain", options.run.explains,
                      "Say why a verb or a packet fails, as it happens");
    command->add_flag("--explain-all", options.run.explains_all,
                      "The same, with what also happens to correct programs");
    command->add_flag("--strict", options.run.is_strict,
                      "Be the worst legal card, and report the program's mistakes");
    command
        ->add_option("--fault", options.faults.specs,
                     "Inject a fault; \"weft fault --help\" lists them")
        ->type_name("SPEC")
        ->allow_extra_args(false);
    add_seed(*command, options);
    command->add_option("--pcap", options.run.pcap_file, "Write every packet for Wireshark")
        ->type_name("FILE");
    command->footer(
        "After the options comes: -- PROGRAM [ARG]...\nWith no program, it runs a shell.");
    command->callback([&options] {
        options.run.faults = debug::encode_faults(options.faults);
        run::launch(options.run, options.program);
    });
}

// Takes the program of "weft run" off the end of `words`. The parser must not see its arguments.
std::span<char*> take_program(std::span<char*>& words) {
    const std::span<char*> all = words;

    if (all.size() < 2 || std::string_view(all[1]) != "run")
        return {};
    for (size_t i = 2; i < all.size(); i++) {
        const std::string_view word = all[i];

        if (word == "--" || !word.starts_with('-')) {
            words = all.first(i);
            return all.subspan(word == "--" ? i + 1 : i);
        }
        if (word == "--interface" || word == "--port" || word == "--fault" || word == "--seed" ||
            word == "--pcap")
            i++;
    }
    return {};
}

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
                     "Payload bytes in a packet. Interfaces need 130 more, or 150 for IPv6")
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
        run::require_module("weft fabric join");
        join(Key::load(options.key_file), options.device, options.addresses, options.port);
    });
}

}  // namespace

int main(int argc, char** argv) try {
    CLI::App app("RDMA over any Ethernet interface", "weft");
    std::span<char*> words(argv, argc);
    Options options;

    options.program = take_program(words);
    app.set_version_flag("--version", "weft " VERSION);
    app.require_subcommand(1);
    for (const auto add : {add_run, add_add, add_remove, add_set, add_restore, add_status, add_top,
                           add_explain, add_fault, add_capture, add_doctor})
        add(app, options);

    CLI::App* fabric = app.add_subcommand("fabric", "Run an InfiniBand subnet");
    fabric->require_subcommand(1);
    add_serve(*fabric, options);
    add_join(*fabric, options);
    try {
        app.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::ParseError& error) {
        return app.exit(error) ? 2 : 0;
    }
    check(std::fflush(stdout), "cannot write");
    return options.failed;
} catch (const std::exception& error) {
    (void)std::fprintf(stderr, "weft: %s\n", error.what());
    return dynamic_cast<const admin::UsageError*>(&error) ? 2 : 1;
}
