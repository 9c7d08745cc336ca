/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The netlink family of <weft/debug.h>. */
#ifndef WEFT_VERBS_DEBUG_H
#define WEFT_VERBS_DEBUG_H

int weft_debug_init(void);
void weft_debug_exit(void);

#endif /* WEFT_VERBS_DEBUG_H */
