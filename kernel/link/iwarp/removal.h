/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Fails kernel users' connection attempts when their device is about to be removed. */
#ifndef WEFT_LINK_IWARP_REMOVAL_H
#define WEFT_LINK_IWARP_REMOVAL_H

int weft_removal_init(void);
void weft_removal_exit(void);

#endif /* WEFT_LINK_IWARP_REMOVAL_H */
