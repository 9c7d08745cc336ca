/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where the header stood before Linux 6.12. */
#include <asm/unaligned.h>
