/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Fails kernel users' connection attempts when their device is about to be removed. */
#ifndef WEFT_LINK_IWARP_REMOVAL_H
#define WEFT_LINK_IWARP_REMOVAL_H

struct weft_port;

int weft_removal_init(void);
void weft_removal_exit(void);
void weft_removal_note_failed_connect(struct weft_port *port);

#endif /* WEFT_LINK_IWARP_REMOVAL_H */
