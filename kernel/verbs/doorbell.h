/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The file through which a program tells the kernel that it has posted. */
#ifndef WEFT_VERBS_DOORBELL_H
#define WEFT_VERBS_DOORBELL_H

#include <rdma/uverbs_ioctl.h>

extern const struct uapi_definition weft_doorbell_definitions[];

#endif /* WEFT_VERBS_DOORBELL_H */
