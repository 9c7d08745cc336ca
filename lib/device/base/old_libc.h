// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What glibc 2.28 lacks. "make dist" builds for that release.
#pragma once

#include <netinet/udp.h>
#include <sys/mman.h>

#ifndef UDP_GRO
#define UDP_SEGMENT 103
#define UDP_GRO 104
#endif

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

namespace weft::device {

// Does what closefrom() does. It does not allocate, so it may follow a fork().
void close_from(int first);

}  // namespace weft::device
