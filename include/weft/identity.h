/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a Weft device calls itself, where a card gives its maker, its model and its firmware. */
#ifndef WEFT_IDENTITY_H
#define WEFT_IDENTITY_H

/*
 * This is locally administered, so it is no vendor's OUI. It is neither 0 nor all ones,
 * which SPDK takes for rxe. Its first byte is not 2: GUIDs begin with it, SRP's target uses
 * a GUID as its service ID, and the connection manager refuses a service ID that begins
 * with 2.
 */
#define WEFT_VENDOR_ID		0x065746
#define WEFT_PART_ID_ROCE	1
#define WEFT_PART_ID_INFINIBAND	2
#define WEFT_PART_ID_IWARP	3

#define WEFT_HCA_TYPE		"Weft"
#define WEFT_HARDWARE_REVISION	1

/* The firmware's version is Weft's own, as in dkms.conf. */
#define WEFT_MAJOR_VERSION	0
#define WEFT_MINOR_VERSION	2
#define WEFT_PATCH_VERSION	0
#define WEFT_FIRMWARE_VERSION	(1ULL * WEFT_MAJOR_VERSION << 32 | WEFT_MINOR_VERSION << 16 | \
				 WEFT_PATCH_VERSION)

#endif /* WEFT_IDENTITY_H */
