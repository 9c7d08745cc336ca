// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The subnet management agent of a switch (IBA volume 1, chapter 14).
#include "switch.h"

#include <weft/fabric.h>
#include <weft/identity.h>

#include <functional>

#include "packet.h"

namespace weft::fabric {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kVendorId = WEFT_VENDOR_ID, kDeviceId = 3;
constexpr size_t kEntriesPerBlock = 32, kLidsPerBlock = 64, kPortsPerMask = 16;
// From this level on, even a Get needs the M_Key. At level 1, a Get without it reads the key as 0.
constexpr uint32_t kProtectGets = 2;

constexpr uint32_t kUrgent = 1, kTrapLinkChange = 128;
// OpenSM stops listening after ten traps with no pause of five seconds between them.
constexpr Duration kFirstTrapGap = 250ms, kTrapPause = 6s;

}  // namespace

Switch::Switch(uint64_t guid, std::string description, size_t port_count)
    : ports(port_count + 1, Port(false)), guid_(guid), description_(std::move(description)) {
    ports[0] = Port(true);
    pkeys_[0].set_entry(0, 0xffff);
    info_.set(IB_SW_LINEAR_FDB_CAP_F, kFirstMlid);
    info_.set(IB_SW_MCAST_FDB_CAP_F, WEFT_MAX_MLIDS);
    // This also makes a manager that knew an earlier switch write every table again.
    info_.set(IB_SW_STATE_CHANGE_F, 1);
}

uint8_t Switch::port_for(uint16_t lid) const {
    return lid <= highest_lid() && lid < unicast_.size() ? unicast_[lid] : kNoPort;
}

void Switch::assume_route(uint16_t lid, uint8_t port) {
    unicast_.resize(std::max<size_t>(unicast_.size(), lid + 1), kNoPort);
    unicast_[lid] = port;
    info_.set(IB_SW_LINEAR_FDB_TOP_F, std::max(highest_lid(), lid));
    tables_changed = true;
}

void Switch::read_node(Exchange& exchange) const {
    Attribute& node = exchange.data;

    node.set(IB_NODE_BASE_VERS_F, 1);
    node.set(IB_NODE_CLASS_VERS_F, 1);
    node.set(IB_NODE_TYPE_F, IB_NODE_SWITCH);
    node.set(IB_NODE_NPORTS_F, ports.size() - 1);
    for (const MAD_FIELDS field : {IB_NODE_SYSTEM_GUID_F, IB_NODE_GUID_F, IB_NODE_PORT_GUID_F})
        node.set64(field, guid_);
    node.set(IB_NODE_PARTITION_CAP_F, pkeys_.size() * kEntriesPerBlock);
    node.set(IB_NODE_DEVID_F, kDeviceId);
    node.set(IB_NODE_LOCAL_PORT_F, exchange.arrival);
    node.set(IB_NODE_VENDORID_F, kVendorId);
}

MadStatus Switch::serve_switch(Exchange& exchange) {
    const Attribute wanted = exchange.request.data();
    const bool valid = wanted.get(IB_SW_LINEAR_FDB_TOP_F) < kFirstMlid;

    if (exchange.request.is_set() && valid) {
        info_.set(IB_SW_LINEAR_FDB_TOP_F, wanted.get(IB_SW_LINEAR_FDB_TOP_F));
        info_.set(IB_SW_LIFE_TIME_F, wanted.get(IB_SW_LIFE_TIME_F));
        tables_changed = true;
        // OpenSM clears the bit after it has read the ports, and so would miss a change between.
        if (wanted.get(IB_SW_STATE_CHANGE_F) &&
            std::none_of(ports.begin(), ports.end(), std::mem_fn(&Port::is_unread))) {
            info_.set(IB_SW_STATE_CHANGE_F, 0);
            trap_is_open_ = false;
        }
    }
    exchange.data = info_;
    return valid || !exchange.request.is_set() ? kGood : kInvalid;
}

MadStatus Switch::serve_port(Exchange& exchange) {
    // The top bit says that the manager knows of extended speeds.
    const uint32_t number = exchange.request.get(IB_MAD_ATTRMOD_F) & 0x7fffffff;
    if (number >= ports.size())
        return kInvalid;

    Port& port = ports[number];
    const bool valid = !exchange.request.is_set() || port.write(exchange.request.data());
    port.is_unread = port.is_unread && exchange.request.is_set();
    exchange.data = port.info;
    exchange.data.set(IB_PORT_LOCAL_PORT_F, exchange.arrival);
    if (!exchange.knows_mkey && port.info.get(IB_PORT_MKEY_PROT_BITS_F))
        exchange.data.set64(IB_PORT_MKEY_F, 0);
    return valid ? kGood : kInvalid;
}

// Only port 0 has a table, since the members enforce partitions.
MadStatus Switch::serve_pkeys(Exchange& exchange) {
    const uint32_t block = exchange.request.get(IB_MAD_ATTRMOD_F);
    if (block >= pkeys_.size())
        return kInvalid;

    if (exchange.request.is_set())
        pkeys_.at(block) = exchange.request.data();
    exchange.data = pkeys_.at(block);
    return kGood;
}

MadStatus Switch::serve_unicast(Exchange& exchange) {
    const size_t first = exchange.request.get(IB_MAD_ATTRMOD_F) * kLidsPerBlock;
    if (first >= kFirstMlid)
        return kInvalid;

    unicast_.resize(std::max(unicast_.size(), first + kLidsPerBlock), kNoPort);
    if (exchange.request.is_set()) {
        std::copy_n(exchange.request.data().bytes.begin(), kLidsPerBlock, &unicast_[first]);
        tables_changed = true;
    }
    std::copy_n(&unicast_[first], kLidsPerBlock, exchange.data.bytes.begin());
    return kGood;
}

// A block has a mask of 16 ports for each of 32 LIDs.
MadStatus Switch::serve_multicast(Exchange& exchange) {
    const uint32_t modifier = exchange.request.get(IB_MAD_ATTRMOD_F);
    const size_t first_lid = kFirstMlid + (modifier & 0x1ff) * kEntriesPerBlock;
    const size_t first_port = (modifier >> 28) * kPortsPerMask;
    const PortSet mask = PortSet(0xffff) << first_port;
    const Attribute wanted = exchange.request.data();

    if (first_lid >= kFirstMlid + WEFT_MAX_MLIDS || first_port >= ports.size())
        return kInvalid;

    for (size_t i = 0; i < kEntriesPerBlock; i++) {
        PortSet& group = groups[first_lid + i];

        if (exchange.request.is_set())
            group = (group & ~mask) | PortSet(wanted.entry(i)) << first_port;
        exchange.data.set_entry(i, ((group & mask) >> first_port).to_ulong());
        if (group.none())
            groups.erase(first_lid + i);
    }
    tables_changed = tables_changed || exchange.request.is_set();
    return kGood;
}

MadStatus Switch::serve(Exchange& exchange) {
    const MadStatus read_only = exchange.request.is_set() ? kUnsupported : kGood;

    switch (exchange.request.get(IB_MAD_ATTRID_F)) {
    case IB_ATTR_NODE_DESC:
        std::copy_n(description_.begin(), std::min<size_t>(description_.size(), IB_SMP_DATA_SIZE),
                    exchange.data.bytes.begin());
        return read_only;
    case IB_ATTR_NODE_INFO:
        read_node(exchange);
        return read_only;
    case IB_ATTR_GUID_INFO:
        exchange.data.set64(IB_GI_GUID0_F, guid_);
        return exchange.request.get(IB_MAD_ATTRMOD_F) ? kInvalid : kGood;
    case IB_ATTR_SWITCH_INFO:
        return serve_switch(exchange);
    case IB_ATTR_PORT_INFO:
        return serve_port(exchange);
    case IB_ATTR_PKEY_TBL:
        return serve_pkeys(exchange);
    case IB_ATTR_LINEARFORWTBL:
        return serve_unicast(exchange);
    case IB_ATTR_MULTICASTFORWTBL:
        return serve_multicast(exchange);
    case IB_ATTR_SLVL_TABLE:
    case IB_ATTR_VL_ARBITRATION:
        // With one virtual lane, both tables can only be all zeros.
        return kGood;
    default:
        return kUnsupported;
    }
}

// If the manager that has the key stays away for the lease, another may read it (14.2.4.2).
bool Switch::check_mkey(const Mad& mad, Duration now, bool& knows_mkey) {
    Attribute& own = ports[0].info;

    if (lease_end_ && now >= *lease_end_) {
        own.set(IB_PORT_MKEY_PROT_BITS_F, 0);
        lease_end_.reset();
    }

    knows_mkey =
        !own.get64(IB_PORT_MKEY_F) || own.get64(IB_PORT_MKEY_F) == mad.get64(IB_MAD_MKEY_F);
    if (knows_mkey) {
        lease_end_.reset();
        return true;
    }
    if (mad.get(IB_MAD_METHOD_F) == IB_MAD_METHOD_GET &&
        own.get(IB_PORT_MKEY_PROT_BITS_F) < kProtectGets)
        return true;

    own.set(IB_PORT_MKEY_VIOL_F, std::min<uint32_t>(own.get(IB_PORT_MKEY_VIOL_F) + 1, 0xffff));
    if (own.get(IB_PORT_MKEY_LEASE_F) && !lease_end_)
        lease_end_ = now + std::chrono::seconds(own.get(IB_PORT_MKEY_LEASE_F));
    return false;
}

bool Switch::manage(Mad& mad, uint8_t arrival, Duration now) {
    const bool is_repress = mad.get(IB_MAD_METHOD_F) == IB_MAD_METHOD_TRAP_REPRESS;
    Exchange exchange{.request = mad, .arrival = arrival, .knows_mkey = false, .data = {}};

    if ((!mad.is_request() && !is_repress) || !check_mkey(mad, now, exchange.knows_mkey))
        return false;
    if (is_repress) {
        trap_is_open_ = trap_is_open_ && mad.get64(IB_MAD_TRID_F) != trap_id_;
        return false;
    }

    const MadStatus status = mad.has_known_version() ? serve(exchange) : kBadVersion;
    if (!programmed_at && mad.is_set() && mad.get(IB_MAD_ATTRID_F) == IB_ATTR_LINEARFORWTBL)
        programmed_at = now;
    mad.set_data(exchange.data);
    mad.answer(status);
    return true;
}

void Switch::note_change() {
    info_.set(IB_SW_STATE_CHANGE_F, 1);
    tables_changed = true;
    trap_is_open_ = true;
    trap_id_++;
}

// One trap covers all the changes since the last. The gap between traps doubles up to kTrapPause.
std::optional<Mad> Switch::next_trap(Duration now) {
    if (!trap_is_open_ || !lid() || !ports[0].info.get(IB_PORT_SMLID_F) ||
        now < last_trap_ + trap_gap_)
        return std::nullopt;

    trap_gap_ = now >= last_trap_ + kTrapPause
                    ? kFirstTrapGap
                    : std::clamp(2 * trap_gap_, kFirstTrapGap, kTrapPause);
    last_trap_ = now;

    Attribute notice;
    notice.set(IB_NOTICE_IS_GENERIC_F, 1);
    notice.set(IB_NOTICE_TYPE_F, kUrgent);
    notice.set(IB_NOTICE_PRODUCER_F, IB_NODE_SWITCH);
    notice.set(IB_NOTICE_TRAP_NUMBER_F, kTrapLinkChange);
    notice.set(IB_NOTICE_ISSUER_LID_F, lid());
    notice.set(IB_NOTICE_DATA_LID_F, lid());

    Mad trap;
    trap.set(IB_MAD_BASEVER_F, 1);
    trap.set(IB_MAD_MGMTCLASS_F, IB_SMI_CLASS);
    trap.set(IB_MAD_CLASSVER_F, 1);
    trap.set(IB_MAD_METHOD_F, IB_MAD_METHOD_TRAP);
    trap.set64(IB_MAD_TRID_F, trap_id_);
    trap.set(IB_MAD_ATTRID_F, NOTICE);
    trap.set_data(notice);
    return trap;
}

}  // namespace weft::fabric
