/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Chooses the CRC routine when the module is loaded. */
#ifndef WEFT_CRC_CHOICE_H
#define WEFT_CRC_CHOICE_H

int weft_crc_choose(void);

#endif /* WEFT_CRC_CHOICE_H */
