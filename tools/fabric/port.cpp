// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A port claims 4X QDR and an MTU of 4096, as the members do.
#include "port.h"

#include "packet.h"

namespace weft::fabric {
namespace {

constexpr uint32_t kPolling = 2, kDisabled = 3, kLinkUp = 5;
constexpr uint32_t kWidth4x = 2, kWidthsUpTo4x = 3, kAllWidths = 0xff;
constexpr uint32_t kSpeedQdr = 4, kSpeedsUpToQdr = 7, kAllSpeeds = 0xf;
constexpr uint32_t kMtu4096 = 5, kVl0Only = 1;
constexpr uint32_t kHasTraps = 0x8, kHasSystemGuid = 0x800;
// 4.096 microseconds times two to this power: a quarter of a second.
constexpr uint32_t kResponseTime = 16;

// A move to the present state is allowed, so that a repeated Set is harmless.
bool is_legal_move(uint32_t from, uint32_t to, uint32_t physical) {
    if (physical)
        return to <= kDown && (physical == kPolling || physical == kDisabled);
    return to <= kDown || (to >= kArmed && to <= kActive && (to == from || to == from + 1));
}

bool is_legal_choice(uint32_t choice, uint32_t all, uint32_t supported, uint32_t active) {
    return !choice || choice == all || (choice & active && !(choice & ~supported));
}

}  // namespace

Port::Port(bool is_management) : is_management_(is_management) {
    info.set(IB_PORT_LINK_WIDTH_ENABLED_F, kWidthsUpTo4x);
    info.set(IB_PORT_LINK_WIDTH_SUPPORTED_F, kWidthsUpTo4x);
    info.set(IB_PORT_LINK_WIDTH_ACTIVE_F, kWidth4x);
    info.set(IB_PORT_LINK_SPEED_ENABLED_F, kSpeedsUpToQdr);
    info.set(IB_PORT_LINK_SPEED_SUPPORTED_F, kSpeedsUpToQdr);
    info.set(IB_PORT_LINK_SPEED_ACTIVE_F, kSpeedQdr);
    info.set(IB_PORT_STATE_F, is_management ? kActive : kDown);
    info.set(IB_PORT_PHYS_STATE_F, is_management ? kLinkUp : kPolling);
    info.set(IB_PORT_LINK_DOWN_DEF_F, kPolling);
    info.set(IB_PORT_NEIGHBOR_MTU_F, kMtu4096);
    info.set(IB_PORT_MTU_CAP_F, kMtu4096);
    info.set(IB_PORT_VL_CAP_F, kVl0Only);
    info.set(IB_PORT_OPER_VLS_F, kVl0Only);
    if (is_management) {
        info.set64(IB_PORT_GID_PREFIX_F, IB_DEFAULT_SUBN_PREFIX);
        info.set(IB_PORT_CAPMASK_F, kHasTraps | kHasSystemGuid);
        info.set(IB_PORT_GUID_CAP_F, 1);
        info.set(IB_PORT_RESP_TIME_VAL_F, kResponseTime);
    }
}

bool Port::is_disabled() const {
    return info.get(IB_PORT_PHYS_STATE_F) == kDisabled;
}

void Port::retrain(bool disabled) {
    const bool up = has_link_ && !disabled;

    downs += is_up();
    if (up || is_up())
        has_changed = is_unread = true;
    info.set(IB_PORT_STATE_F, up ? kInit : kDown);
    info.set(IB_PORT_PHYS_STATE_F, up ? kLinkUp : disabled ? kDisabled : kPolling);
}

void Port::set_link(bool has_link) {
    if (has_link_ != has_link) {
        has_link_ = has_link;
        retrain();
    }
}

void Port::adopt(PortState state) {
    if (is_up() && state > kInit && state <= kActive)
        info.set(IB_PORT_STATE_F, state);
}

bool Port::write(const Attribute& wanted) {
    return is_management_ ? write_address(wanted) : write_link(wanted);
}

bool Port::write_address(const Attribute& wanted) {
    if (wanted.get(IB_PORT_LID_F) >= kFirstMlid || wanted.get(IB_PORT_SMLID_F) >= kFirstMlid)
        return false;

    for (const MAD_FIELDS field : {IB_PORT_MKEY_F, IB_PORT_GID_PREFIX_F})
        info.set64(field, wanted.get64(field));
    for (const MAD_FIELDS field :
         {IB_PORT_LID_F, IB_PORT_SMLID_F, IB_PORT_SMSL_F, IB_PORT_MKEY_LEASE_F,
          IB_PORT_MKEY_PROT_BITS_F, IB_PORT_SUBN_TIMEOUT_F})
        info.set(field, wanted.get(field));
    if (!wanted.get(IB_PORT_MKEY_VIOL_F))
        info.set(IB_PORT_MKEY_VIOL_F, 0);
    return true;
}

bool Port::write_link(const Attribute& wanted) {
    const uint32_t next = wanted.get(IB_PORT_STATE_F);
    const uint32_t physical = wanted.get(IB_PORT_PHYS_STATE_F);
    const uint32_t widths = wanted.get(IB_PORT_LINK_WIDTH_ENABLED_F);
    const uint32_t speeds = wanted.get(IB_PORT_LINK_SPEED_ENABLED_F);
    const uint32_t down_default = wanted.get(IB_PORT_LINK_DOWN_DEF_F);
    // Zero means no change.
    const auto choose = [this](MAD_FIELDS field, uint32_t value) {
        if (value)
            info.set(field, value);
    };

    if (!is_legal_move(state(), next, physical) ||
        !is_legal_choice(widths, kAllWidths, kWidthsUpTo4x, kWidth4x) ||
        !is_legal_choice(speeds, kAllSpeeds, kSpeedsUpToQdr, kSpeedQdr) ||
        (down_default && down_default != kPolling) ||
        wanted.get(IB_PORT_NEIGHBOR_MTU_F) > kMtu4096 || wanted.get(IB_PORT_OPER_VLS_F) > kVl0Only)
        return false;

    for (const MAD_FIELDS field :
         {IB_PORT_VL_HIGH_LIMIT_F, IB_PORT_VL_STALL_COUNT_F, IB_PORT_HOQ_LIFE_F,
          IB_PORT_LOCAL_PHYS_ERR_F, IB_PORT_OVERRUN_ERR_F})
        info.set(field, wanted.get(field));
    choose(IB_PORT_LINK_WIDTH_ENABLED_F, widths & kWidthsUpTo4x);
    choose(IB_PORT_LINK_SPEED_ENABLED_F, speeds & kSpeedsUpToQdr);
    choose(IB_PORT_NEIGHBOR_MTU_F, wanted.get(IB_PORT_NEIGHBOR_MTU_F));

    if (physical || next == kDown) {
        retrain(physical ? physical == kDisabled : is_disabled());
        must_tell_far_end = true;
    } else {
        choose(IB_PORT_STATE_F, next);
    }
    return true;
}

}  // namespace weft::fabric
