/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A device's settings. Each is a file in /sys/class/infiniband/NAME/weft. The
 * module builds those files from this list, and the weft command builds its
 * checks, its help and its completions from it.
 */
#ifndef WEFT_SETTINGS_H
#define WEFT_SETTINGS_H

/* The modes in which a device has a setting. */
#define WEFT_MODE_ROCE		0x1
#define WEFT_MODE_IB		0x2
#define WEFT_MODE_IWARP		0x4
#define WEFT_MODE_ANY		(WEFT_MODE_ROCE | WEFT_MODE_IB | WEFT_MODE_IWARP)

#define WEFT_MAX_RD_ATOMIC	128
#define WEFT_MAX_MPA_REVISION	2

/*
 * An array's initializer, with an element for each setting and then any further
 * arguments. WEFT_SETTINGS(X) makes the elements with two macros of the caller's:
 * X_SWITCH(name, modes) for a setting that is 0 or 1, and X_NUMBER(name, modes, max)
 * for one that goes from 1 to max.
 */
#define WEFT_SETTINGS(as, ...) { \
	as##_SWITCH(any_interface, WEFT_MODE_ANY), \
	as##_SWITCH(any_namespace, WEFT_MODE_ANY), \
	as##_SWITCH(dmabuf, WEFT_MODE_ANY), \
	as##_SWITCH(force_batching, WEFT_MODE_ROCE | WEFT_MODE_IB), \
	as##_NUMBER(max_rd_atomic, WEFT_MODE_ANY, WEFT_MAX_RD_ATOMIC), \
	as##_SWITCH(mpa_crc, WEFT_MODE_IWARP), \
	as##_SWITCH(mpa_peer_to_peer, WEFT_MODE_IWARP), \
	as##_NUMBER(mpa_revision, WEFT_MODE_IWARP, WEFT_MAX_MPA_REVISION), \
	as##_SWITCH(shortcut, WEFT_MODE_ROCE | WEFT_MODE_IB), \
	as##_SWITCH(strict, WEFT_MODE_ROCE | WEFT_MODE_IB), \
	__VA_ARGS__ \
}

#endif /* WEFT_SETTINGS_H */
