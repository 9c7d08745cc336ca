/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tells the subnet manager that a port's capabilities or description have changed. */
#ifndef WEFT_SUBNET_TRAP_H
#define WEFT_SUBNET_TRAP_H

#include "subnet/subnet.h"

void weft_trap_raise(struct weft_subnet *subnet, bool new_description);
void weft_trap_work(struct work_struct *work);

#endif /* WEFT_SUBNET_TRAP_H */
