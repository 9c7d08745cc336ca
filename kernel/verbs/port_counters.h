/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The folder ports/1/counters, for a port that has no PMA. */
#ifndef WEFT_VERBS_PORT_COUNTERS_H
#define WEFT_VERBS_PORT_COUNTERS_H

#include <linux/sysfs.h>

extern const struct attribute_group *weft_port_counter_groups[];

int weft_port_counters_init(void);

#endif /* WEFT_VERBS_PORT_COUNTERS_H */
