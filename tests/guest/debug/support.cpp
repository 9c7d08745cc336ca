// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

namespace verbs {
namespace {

std::string output_of(const std::string& command) {
    // NOLINTNEXTLINE(cert-env33-c): the command is what is being tested
    FILE* pipe = popen((command + " 2>&1").c_str(), "r");
    std::string output;

    check(error_of(pipe), "popen");
    for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;)
        output += static_cast<char>(letter);
    if (pclose(pipe))
        throw std::runtime_error(command + " failed: " + output);
    return output;
}

std::string netns_option(const Host& host) {
    return " --netns " + setting("VERBS_NAMESPACE_" + host.side);
}

}  // namespace

bool is_under_run() {
    return !setting("WEFT_EXPLAIN", "").empty();
}

Explanations::Explanations() {
    if (is_under_run()) {
        file_ = memfd_create("explanations", MFD_CLOEXEC);
        saved_ = dup(STDERR_FILENO);
        dup2(file_, STDERR_FILENO);
    }
}

Explanations::~Explanations() {
    if (is_under_run()) {
        dup2(saved_, STDERR_FILENO);
        close(saved_);
        close(file_);
    }
}

std::string Explanations::of(const Host& host) const {
    if (!is_under_run())
        return output_of("weft explain" + netns_option(host));
    return joined(std::ifstream(joined("/proc/self/fd/", file_)).rdbuf());
}

void Explanations::expect(const Host& host, const std::string& sentence, weft_reason reason) const {
    const std::string line = joined(": ", sentence, " (reason ", reason);
    std::string seen;

    try {
        wait_until([&] { return (seen = of(host)).find(line) != std::string::npos; }, "a line");
    } catch (const std::runtime_error& error) {
        ADD_FAILURE() << error.what() << "\nwanted" << line << "\nin: " << seen;
    }
}

void Explanations::expect(const End& end, const std::string& sentence, weft_reason reason) const {
    expect(end.host, joined("QP ", hex(end.number()), ": ", sentence), reason);
}

void inject(const Host& host, const std::string& words) {
    output_of(joined("weft fault ", host.context->device->name, ' ', words,
                     is_under_run() ? joined(" --pid ", getpid()) : netns_option(host)));
}

uint64_t counter_of(const Host& host, const std::string& name) {
    uint64_t value = 0;

    if (!(std::ifstream(joined(host.context->device->ibdev_path, "/ports/1/hw_counters/", name)) >>
          value))
        throw std::runtime_error("cannot read " + name);
    return value;
}

std::string hex(uint64_t value) {
    return joined("0x", std::hex, value);
}

}  // namespace verbs
