/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The generic netlink family by which the weft command looks into a device. */
#ifndef WEFT_DEBUG_H
#define WEFT_DEBUG_H

#define WEFT_DEBUG_NAME		"weft_debug"
#define WEFT_DEBUG_VERSION	1

/* Each command has WEFT_DEBUG_ATTR_NAME, for a device of the socket's namespace. */
enum weft_debug_command {
	/* For anyone. The reply has a WEFT_DEBUG_ATTR_EXPLANATION for each that the caller may see. */
	WEFT_DEBUG_EXPLAIN = 1,
};

enum weft_debug_attribute {
	WEFT_DEBUG_ATTR_NAME = 1,
	WEFT_DEBUG_ATTR_EXPLANATION,	/* struct weft_explanation, which may grow at its end */
	WEFT_DEBUG_ATTRS
};

#endif /* WEFT_DEBUG_H */
