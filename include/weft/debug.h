/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The generic netlink family by which the weft command looks into a device. */
#ifndef WEFT_DEBUG_H
#define WEFT_DEBUG_H

#define WEFT_DEBUG_NAME		"weft_debug"
#define WEFT_DEBUG_VERSION	1

/* Each command has WEFT_DEBUG_ATTR_NAME, for a device of the socket's namespace. */
enum weft_debug_command {
	/* For anyone. The reply has a WEFT_DEBUG_ATTR_EXPLANATION for each that it may see. */
	WEFT_DEBUG_EXPLAIN = 1,
	/*
	 * Needs CAP_NET_ADMIN, and WEFT_DEBUG_ATTR_INJECTION. An event is for one QP, and fails
	 * with ENOENT if that cannot have it.
	 */
	WEFT_DEBUG_INJECT,
	/* Needs CAP_NET_RAW. The reply has WEFT_DEBUG_ATTR_TAP. */
	WEFT_DEBUG_TAP,
};

enum weft_debug_attribute {
	WEFT_DEBUG_ATTR_NAME = 1,
	WEFT_DEBUG_ATTR_EXPLANATION,	/* struct weft_explanation, which may grow at its end */
	WEFT_DEBUG_ATTR_INJECTION,	/* struct weft_injection */
	WEFT_DEBUG_ATTR_TAP,		/* u32: the caller's new descriptor of <weft/tap.h> */
	WEFT_DEBUG_ATTRS
};

#endif /* WEFT_DEBUG_H */
