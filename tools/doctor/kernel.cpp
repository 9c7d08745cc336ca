// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Whether this kernel can load Weft.

#include <fmt/format.h>
#include <libkmod.h>

#include "../admin/text.h"
#include "doctor.h"

namespace weft::doctor {
namespace {

using admin::read_line;

struct Module {
    bool exists() const { return is_running || !path.empty(); }

    // Loaded or built in.
    bool is_running = false;
    // Of the file that modprobe would load.
    std::string path;
    // What modinfo says of that file.
    std::map<std::string, std::string> fields;
};

Module find_module(const char* name) {
    const char* no_configuration = nullptr;
    const Owned<kmod_ctx, kmod_unref> context(allocated(kmod_new(nullptr, &no_configuration)));
    kmod_module* found = nullptr;
    kmod_list* fields = nullptr;
    kmod_list* field = nullptr;
    Module module;

    kmod_set_log_priority(context.get(), 0);
    if (kmod_module_new_from_name(context.get(), name, &found) < 0)
        throw std::bad_alloc();

    const Owned<kmod_module, kmod_module_unref> owned(found);
    module.is_running = kmod_module_get_initstate(found) >= 0;
    // One that is built in has no file.
    const char* path = kmod_module_get_path(found);
    if (!path || kmod_module_get_info(found, &fields) < 0)
        return module;

    module.path = path;
    kmod_list_foreach(field, fields) {
        module.fields[kmod_module_info_get_key(field)] = kmod_module_info_get_value(field);
    }
    kmod_module_info_free_list(fields);
    return module;
}

void check_rdma_core(Report& report) {
    std::vector<std::string> missing;

    for (const char* name : {"ib_core", "ib_uverbs", "rdma_ucm"})
        if (!find_module(name).exists())
            missing.emplace_back(name);
    if (missing.empty())
        report.ok("rdma-core", "the kernel has the RDMA core");
    else
        report.fail("rdma-core", fmt::format("this kernel lacks {}", fmt::join(missing, ", ")),
                    "install the rest of its modules (Ubuntu: linux-modules-extra-$(uname -r)), "
                    "or boot a kernel with CONFIG_INFINIBAND_USER_ACCESS");
}

// Its structures differ from those in the kernel's headers, against which Weft is built.
void check_vendor_core(Report& report) {
    Module core = find_module("ib_core");
    const bool is_loaded = read_line("/sys/module/ib_core/taint").find('O') != std::string::npos;

    if (is_loaded || (!core.path.empty() && core.fields["intree"] != "Y"))
        report.fail("vendor-core",
                    fmt::format("a vendor's RDMA core replaces the kernel's: {}",
                                is_loaded ? "it is loaded" : core.path),
                    "remove the vendor's stack (MLNX_OFED or DOCA: ofed_uninstall.sh), and reboot");
    else
        report.ok("vendor-core", "no vendor's RDMA core replaces it");
}

void check_module(Report& report, Module& weft) {
    const std::string release = read_line("/proc/sys/kernel/osrelease");
    const std::string magic = weft.fields["vermagic"];
    const std::string built_for = magic.substr(0, magic.find(' '));

    if (weft.is_running)
        report.ok("module", "weft is loaded");
    else if (built_for == release)
        report.ok("module", weft.path + " will load when a device is added");
    else
        report.fail("module",
                    weft.exists() ? fmt::format("{} is built for Linux {}, not {}", weft.path,
                                                built_for, release)
                                  : "weft is not built for Linux " + release,
                    fmt::format("install this kernel's headers (Debian: linux-headers-{}), and "
                                "run: sudo dkms autoinstall",
                                release));
}

// Secure Boot acts through lockdown, whose file has its level in brackets.
bool signatures_are_enforced() {
    const std::string lockdown = read_line("/sys/kernel/security/lockdown");

    return read_line("/sys/module/module/parameters/sig_enforce") == "Y" ||
           (!lockdown.empty() && lockdown.find("[none]") == std::string::npos);
}

bool kernel_has_key(const std::string& signer) {
    std::ifstream keys("/proc/keys");

    for (std::string line; std::getline(keys, line);)
        if (line.find("asymmetri") != std::string::npos && line.find(signer) != std::string::npos)
            return true;
    return false;
}

void check_secure_boot(Report& report, Module& weft) {
    const std::string signer = weft.fields["signer"];
    const std::string enrol =
        "run: sudo mokutil --import /var/lib/dkms/mok.pub (Ubuntu: "
        "/var/lib/shim-signed/mok/MOK.der), then reboot and confirm";

    if (!signatures_are_enforced())
        report.ok("secure-boot", "the kernel does not ask for signed modules");
    else if (weft.is_running || (!signer.empty() && kernel_has_key(signer)))
        report.ok("secure-boot", "the kernel asks for signed modules, and trusts this one");
    else if (signer.empty())
        report.fail("secure-boot", "the kernel asks for signed modules, and weft is not signed",
                    "install it with DKMS, which signs it, and " + enrol);
    else if (geteuid() != 0)
        report.note("secure-boot", "only root can see whether the kernel trusts " + signer);
    else
        report.fail("secure-boot", "the kernel does not trust the module's signer, " + signer,
                    enrol);
}

}  // namespace

void check_kernel(Report& report) {
    Module weft = find_module("weft");

    check_rdma_core(report);
    check_vendor_core(report);
    check_module(report, weft);
    check_secure_boot(report, weft);
}

}  // namespace weft::doctor
