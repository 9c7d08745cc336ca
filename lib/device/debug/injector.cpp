// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "debug/injector.h"

#include <fcntl.h>

#include "base/shared_memory.h"
#include "base/system.h"

namespace weft::device {

int Injector::apply(const weft_injection& injection) {
    const int error = -weft_injector_apply(this, &injection);

    publish_status();
    return error;
}

int Injector::next_call(unsigned long verb, weft_why& why) {
    const int error = weft_injector_next_call(this, verb, &why);

    if (error)
        publish_status();
    return error;
}

long Injector::open_status() {
    if (!status_) {
        status_ = create_shared_memory("weft-status", sizeof(weft_device_status));
        if (!status_)
            return -status_.error();
        publish_status();
    }
    return sys(SYS_fcntl, status_.get(), F_DUPFD_CLOEXEC, 0);
}

void Injector::publish_status() const {
    const weft_device_status status = {weft_injector_has(this, WEFT_INJECT_VERB)};

    if (status_)
        sys(SYS_pwrite64, status_.get(), &status, sizeof(status), 0L);
}

}  // namespace weft::device
