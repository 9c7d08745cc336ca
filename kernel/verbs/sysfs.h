/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The folder "weft" of each device: what it is made of, and its settings. */
#ifndef WEFT_VERBS_SYSFS_H
#define WEFT_VERBS_SYSFS_H

#include <linux/sysfs.h>

extern const struct attribute_group weft_sysfs_card_group;
extern const struct attribute_group weft_sysfs_group;

#endif /* WEFT_VERBS_SYSFS_H */
