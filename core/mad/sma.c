// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Answers the SMPs that reach a port, and builds its traps. The RDMA core does directed routing. */

#include <linux/time64.h>
#include <weft/identity.h>

#include "core/mad/sma.h"

enum {
	NOTICE			= 0x02,
	NODE_DESCRIPTION	= 0x10,
	NODE_INFO		= 0x11,
	GUID_INFO		= 0x14,
	PORT_INFO		= 0x15,
	PKEY_TABLE		= 0x16,
	SL_TO_VL_TABLE		= 0x17,
	VL_ARBITRATION_TABLE	= 0x18,
	SM_INFO			= 0x20,
};

enum {
	NODE_BASE_VERSION	= WEFT_FIELD(0, 8),
	NODE_CLASS_VERSION	= WEFT_FIELD(8, 8),
	NODE_TYPE		= WEFT_FIELD(16, 8),
	NODE_PORTS		= WEFT_FIELD(24, 8),
	NODE_SYSTEM_GUID	= WEFT_FIELD(32, 64),
	NODE_GUID		= WEFT_FIELD(96, 64),
	NODE_PORT_GUID		= WEFT_FIELD(160, 64),
	NODE_PARTITIONS		= WEFT_FIELD(224, 16),
	NODE_DEVICE_ID		= WEFT_FIELD(240, 16),
	NODE_REVISION		= WEFT_FIELD(256, 32),
	NODE_ARRIVAL_PORT	= WEFT_FIELD(288, 8),
	NODE_VENDOR_ID		= WEFT_FIELD(296, 24),

	NOTICE_IS_GENERIC	= WEFT_FIELD(0, 1),
	NOTICE_TYPE		= WEFT_FIELD(1, 7),
	NOTICE_PRODUCER		= WEFT_FIELD(8, 24),
	NOTICE_TRAP		= WEFT_FIELD(32, 16),
	NOTICE_ISSUER		= WEFT_FIELD(48, 16),
	NOTICE_LID		= WEFT_FIELD(96, 16),
	NOTICE_OTHER_CHANGES	= WEFT_FIELD(127, 1),
	NOTICE_CAPABILITIES	= WEFT_FIELD(128, 32),
	NOTICE_NEW_DESCRIPTION	= WEFT_FIELD(175, 1),
};

#define CHANNEL_ADAPTER		1
#define INFORMATIONAL		4
#define TRAP_LOCAL_CHANGE	144
#define PKEYS_PER_BLOCK		32
/*
 * From this protection level on, even a Get needs the M_Key. Below it, the key is at most
 * hidden.
 */
#define PROTECT_GETS		2

/* One request and its reply. */
struct exchange {
	const u8 *wanted;	/* NULL for a Get */
	u8 *data;
	u32 modifier;
	bool knows_mkey;
	bool is_local;		/* from a manager on this port */
};

void weft_sma_init(struct weft_sma *sma, u64 guid, u32 vendor_id, u16 device_id)
{
	*sma = (struct weft_sma) {
		.guid = guid,
		.vendor_id = vendor_id,
		.device_id = device_id,
		.pkeys = { WEFT_DEFAULT_PKEY },
	};
	weft_port_info_init(&sma->port);
}

static void read_node_info(const struct weft_sma *sma, u8 *data)
{
	weft_mad_set(data, NODE_BASE_VERSION, 1);
	weft_mad_set(data, NODE_CLASS_VERSION, 1);
	weft_mad_set(data, NODE_TYPE, CHANNEL_ADAPTER);
	weft_mad_set(data, NODE_PORTS, 1);
	weft_mad_set(data, NODE_SYSTEM_GUID, sma->guid);
	weft_mad_set(data, NODE_GUID, sma->guid);
	weft_mad_set(data, NODE_PORT_GUID, sma->guid);
	weft_mad_set(data, NODE_PARTITIONS, WEFT_SMA_PKEYS);
	weft_mad_set(data, NODE_DEVICE_ID, sma->device_id);
	weft_mad_set(data, NODE_REVISION, WEFT_HARDWARE_REVISION);
	weft_mad_set(data, NODE_ARRIVAL_PORT, 1);
	weft_mad_set(data, NODE_VENDOR_ID, sma->vendor_id);
}

/* PortInfo as it really is, with nothing hidden for the M_Key or for on_hold. */
void weft_sma_read_port(const struct weft_sma *sma, u8 *info)
{
	memcpy(info, sma->port.bytes, WEFT_SMP_DATA_SIZE);
	weft_mad_set_count(info, WEFT_PORT_PKEY_VIOLATIONS,
			   sma->bad_pkeys - sma->bad_pkeys_cleared);
	weft_mad_set_count(info, WEFT_PORT_QKEY_VIOLATIONS,
			   sma->bad_qkeys - sma->bad_qkeys_cleared);
}

/*
 * OpenSM takes its own port down if the port is up and nothing answers beyond it, which
 * would cut its host off. It can do that before the host has set on_hold.
 */
static bool must_keep_port_state(const struct weft_sma *sma, const struct exchange *exchange)
{
	bool is_plain_down = weft_mad_get(exchange->wanted, WEFT_PORT_STATE) == WEFT_STATE_DOWN &&
			     !weft_mad_get(exchange->wanted, WEFT_PORT_PHYSICAL_STATE);

	return exchange->is_local && (sma->on_hold || (sma->awaits_switch && is_plain_down));
}

static bool set_port_info(struct weft_sma *sma, const struct exchange *exchange)
{
	const u8 *wanted = exchange->wanted;

	if (!weft_port_info_write(&sma->port, wanted, must_keep_port_state(sma, exchange)))
		return false;

	if (!weft_mad_get(wanted, WEFT_PORT_MKEY_VIOLATIONS))
		weft_mad_set(sma->port.bytes, WEFT_PORT_MKEY_VIOLATIONS, 0);
	if (!weft_mad_get(wanted, WEFT_PORT_PKEY_VIOLATIONS))
		sma->bad_pkeys_cleared = sma->bad_pkeys;
	if (!weft_mad_get(wanted, WEFT_PORT_QKEY_VIOLATIONS))
		sma->bad_qkeys_cleared = sma->bad_qkeys;
	if (weft_mad_get(wanted, WEFT_PORT_REREGISTER))
		sma->reregister = true;
	return true;
}

/* While on hold, the port looks down to a local subnet manager, which then just waits. */
static u16 serve_port_info(struct weft_sma *sma, const struct exchange *exchange)
{
	bool valid = exchange->modifier <= 1 && (!exchange->wanted || set_port_info(sma, exchange));
	u8 *data = exchange->data;

	weft_sma_read_port(sma, data);
	if (!exchange->knows_mkey && weft_mad_get(data, WEFT_PORT_MKEY_PROTECTION))
		weft_mad_set(data, WEFT_PORT_MKEY, 0);
	if (exchange->is_local && sma->on_hold &&
	    weft_mad_get(data, WEFT_PORT_STATE) != WEFT_STATE_DOWN) {
		weft_mad_set(data, WEFT_PORT_STATE, WEFT_STATE_DOWN);
		weft_mad_set(data, WEFT_PORT_PHYSICAL_STATE, WEFT_PHYSICAL_POLLING);
	}
	return valid ? WEFT_STATUS_GOOD : WEFT_STATUS_INVALID;
}

/* The upper half of the modifier names a port, but only on a switch. */
static u16 serve_pkey_table(struct weft_sma *sma, const struct exchange *exchange)
{
	u32 first = (exchange->modifier & 0xffff) * PKEYS_PER_BLOCK, i;

	if (first >= WEFT_SMA_PKEYS)
		return WEFT_STATUS_INVALID;

	for (i = 0; i < PKEYS_PER_BLOCK; i++) {
		if (exchange->wanted)
			sma->pkeys[first + i] = get_unaligned_be16(exchange->wanted + 2 * i);
		put_unaligned_be16(sma->pkeys[first + i], exchange->data + 2 * i);
	}
	return WEFT_STATUS_GOOD;
}

static u16 serve_sma_attribute(struct weft_sma *sma, u16 attribute, const struct exchange *exchange)
{
	u16 read_only = exchange->wanted ? WEFT_STATUS_UNSUPPORTED : WEFT_STATUS_GOOD;

	switch (attribute) {
	case NODE_DESCRIPTION:
		memcpy(exchange->data, sma->description, sizeof(sma->description));
		return read_only;
	case NODE_INFO:
		read_node_info(sma, exchange->data);
		return read_only;
	case GUID_INFO:
		if (exchange->modifier)
			return WEFT_STATUS_INVALID;
		put_unaligned_be64(sma->guid, exchange->data);
		return WEFT_STATUS_GOOD;
	case PORT_INFO:
		return serve_port_info(sma, exchange);
	case PKEY_TABLE:
		return serve_pkey_table(sma, exchange);
	case SL_TO_VL_TABLE:
	case VL_ARBITRATION_TABLE:
		/* With one lane, both can only be all zeros. */
		return WEFT_STATUS_GOOD;
	default:
		return WEFT_STATUS_UNSUPPORTED;
	}
}

/* If no SMP has the right M_Key for a lease period, any manager may read the key (14.2.4.2). */
static bool check_mkey(struct weft_sma *sma, const u8 *request, u64 now_ns, bool *knows_mkey)
{
	u8 *info = sma->port.bytes;
	u64 mkey = weft_mad_get(info, WEFT_PORT_MKEY);
	u64 lease_s = weft_mad_get(info, WEFT_PORT_MKEY_LEASE);

	if (sma->lease_end_ns && now_ns >= sma->lease_end_ns) {
		weft_mad_set(info, WEFT_PORT_MKEY_PROTECTION, 0);
		sma->lease_end_ns = 0;
	}

	*knows_mkey = !mkey || mkey == weft_mad_get(request, WEFT_MAD_MKEY);
	if (*knows_mkey) {
		sma->lease_end_ns = 0;
		return true;
	}
	if (weft_mad_get(request, WEFT_MAD_METHOD) == WEFT_METHOD_GET &&
	    weft_mad_get(info, WEFT_PORT_MKEY_PROTECTION) < PROTECT_GETS)
		return true;

	weft_mad_set_count(info, WEFT_PORT_MKEY_VIOLATIONS,
			   weft_mad_get(info, WEFT_PORT_MKEY_VIOLATIONS) + 1);
	if (lease_s && !sma->lease_end_ns)
		sma->lease_end_ns = now_ns + lease_s * NSEC_PER_SEC;
	return false;
}

/* A @trusted request is the kernel's own, and needs no M_Key. */
enum weft_mad_outcome weft_sma_process(struct weft_sma *sma, const u8 *request, u8 *reply,
				       u64 now_ns, bool trusted)
{
	u16 attribute = weft_mad_get(request, WEFT_MAD_ATTRIBUTE);
	u8 method = weft_mad_get(request, WEFT_MAD_METHOD);
	struct exchange exchange = {
		.wanted = method == WEFT_METHOD_SET ? request + WEFT_MAD_DATA : NULL,
		.data = reply + WEFT_MAD_DATA,
		.modifier = weft_mad_get(request, WEFT_MAD_MODIFIER),
		.knows_mkey = true,
		.is_local = !weft_mad_get(request, WEFT_MAD_HOP_COUNT) &&
			    weft_mad_get(request, WEFT_MAD_CLASS) == WEFT_CLASS_DIRECTED,
	};

	if (!weft_mad_is_request(request) && method != WEFT_METHOD_REPRESS)
		return WEFT_MAD_NOT_OURS;
	if (!trusted && !check_mkey(sma, request, now_ns, &exchange.knows_mkey))
		return WEFT_MAD_DENIED;

	if (method == WEFT_METHOD_REPRESS) {
		if (weft_mad_get(request, WEFT_MAD_TRANSACTION) == sma->trap_id)
			sma->trap_is_open = false;
		return WEFT_MAD_CONSUMED;
	}
	if (attribute == SM_INFO &&
	    weft_port_info_get(&sma->port, WEFT_PORT_CAPABILITIES) & WEFT_CAPABILITY_IS_SM)
		return WEFT_MAD_NOT_OURS;

	if (weft_mad_begin_reply(reply, request))
		weft_mad_set(reply, WEFT_MAD_STATUS,
			     serve_sma_attribute(sma, attribute, &exchange));
	return WEFT_MAD_ANSWERED;
}

/* For a change of the capabilities or the description. It replaces any trap not yet repressed. */
void weft_sma_open_trap(struct weft_sma *sma, bool new_description)
{
	sma->trap_tells_description = new_description ||
				      (sma->trap_is_open && sma->trap_tells_description);
	sma->trap_is_open = true;
	sma->trap_id++;
}

/*
 * Returns false if no trap is open or no manager is known. A port that is not active sends
 * none, since a manager reads the port before it activates it.
 */
bool weft_sma_build_trap(const struct weft_sma *sma, u8 *mad)
{
	const struct weft_port_info *port = &sma->port;
	u8 *notice = mad + WEFT_MAD_DATA;

	if (!sma->trap_is_open || weft_port_info_get(port, WEFT_PORT_STATE) != WEFT_STATE_ACTIVE ||
	    !weft_port_info_get(port, WEFT_PORT_SM_LID))
		return false;

	memset(mad, 0, WEFT_MAD_SIZE);
	weft_mad_set(mad, WEFT_MAD_BASE_VERSION, 1);
	weft_mad_set(mad, WEFT_MAD_CLASS, WEFT_CLASS_SUBNET);
	weft_mad_set(mad, WEFT_MAD_CLASS_VERSION, 1);
	weft_mad_set(mad, WEFT_MAD_METHOD, WEFT_METHOD_TRAP);
	weft_mad_set(mad, WEFT_MAD_TRANSACTION, sma->trap_id);
	weft_mad_set(mad, WEFT_MAD_ATTRIBUTE, NOTICE);

	weft_mad_set(notice, NOTICE_IS_GENERIC, true);
	weft_mad_set(notice, NOTICE_TYPE, INFORMATIONAL);
	weft_mad_set(notice, NOTICE_PRODUCER, CHANNEL_ADAPTER);
	weft_mad_set(notice, NOTICE_TRAP, TRAP_LOCAL_CHANGE);
	weft_mad_set(notice, NOTICE_ISSUER, weft_port_info_get(port, WEFT_PORT_LID));
	weft_mad_set(notice, NOTICE_LID, weft_port_info_get(port, WEFT_PORT_LID));
	weft_mad_set(notice, NOTICE_OTHER_CHANGES, sma->trap_tells_description);
	weft_mad_set(notice, NOTICE_CAPABILITIES, weft_port_info_get(port, WEFT_PORT_CAPABILITIES));
	weft_mad_set(notice, NOTICE_NEW_DESCRIPTION, sma->trap_tells_description);
	return true;
}
