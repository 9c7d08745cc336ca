// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cm/channel.h"

#include "cm/command_file.h"

namespace weft::device::cm {
namespace {

// Never destroyed, since the program's threads may outlive its static objects.
constinit Manager* manager = nullptr;

}  // namespace

int open_channel(Carrier& carrier) {
    if (!manager)
        manager = new Manager(carrier);
    return EventFile::install(std::make_shared<CommandFile>(*manager));
}

void announce_removal() {
    if (manager)
        manager->announce_removal();
}

void forget() {
    manager = nullptr;
}

}  // namespace weft::device::cm
