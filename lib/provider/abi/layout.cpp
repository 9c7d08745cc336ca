// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "layout.h"

#include <dlfcn.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace weft::abi {
namespace {

constexpr size_t kNoSlot = std::tuple_size_v<Table>;

// Only used while the provider is being loaded, which one thread does.
size_t last_called;

// A dummy verb, which records the slot through which it was called.
template <size_t Slot>
int marker() {
    last_called = Slot;
    return EOPNOTSUPP;
}

template <size_t... Slots>
Table make_markers(std::index_sequence<Slots...> /*slots*/) {
    return {reinterpret_cast<Function>(marker<Slots>)...};
}

// Gives a scratch context a table of markers, and sees where they turn up.
class Probe {
public:
    Probe(const Library& library, ibv_context* scratch) : scratch_(scratch) {
        library.set_operations(block_of(scratch), &markers_);
    }

    // The library copies most slots into public fields.
    template <typename T>
    [[nodiscard]] size_t mirrored_in(T* field) const {
        return std::find(markers_.begin(), markers_.end(), reinterpret_cast<Function>(field)) -
               markers_.begin();
    }

    template <typename Call>
    [[nodiscard]] size_t reached_by(Call call) const {
        last_called = kNoSlot;
        call(scratch_);
        return last_called;
    }

private:
    ibv_context* scratch_;
    Table markers_ = make_markers(std::make_index_sequence<kNoSlot>());
};

std::optional<Table> arrange_on(const Library& library, ibv_context* scratch,
                                const Operations& operations) {
    const Probe probe(library, scratch);
    const ibv_context_ops& core = scratch->ops;
    const verbs_context* extended = verbs_get_ctx(scratch);
    if (!extended)
        return std::nullopt;

    Table table{};
    bool sound = true;
    const auto put = [&](auto* verb, size_t slot) {
        sound = sound && slot < kNoSlot && !table[slot];
        if (sound)
            table[slot] = reinterpret_cast<Function>(verb);
    };
    const auto mirror = [&](auto* verb, auto* field) { put(verb, probe.mirrored_in(field)); };

    mirror(operations.query_device, extended->query_device_ex);
    mirror(operations.query_clock, extended->query_rt_values);
    mirror(operations.alloc_pd, core._compat_alloc_pd);
    mirror(operations.dealloc_pd, core._compat_dealloc_pd);
    mirror(operations.alloc_parent_domain, extended->alloc_parent_domain);
    mirror(operations.alloc_td, extended->alloc_td);
    mirror(operations.dealloc_td, extended->dealloc_td);
    mirror(operations.open_xrcd, extended->open_xrcd);
    mirror(operations.close_xrcd, extended->close_xrcd);
    mirror(operations.alloc_dm, extended->alloc_dm);
    mirror(operations.free_dm, extended->free_dm);
    mirror(operations.reg_dm_mr, extended->reg_dm_mr);
    mirror(operations.advise_mr, extended->advise_mr);
    mirror(operations.reg_mr, core._compat_reg_mr);
    mirror(operations.rereg_mr, core._compat_rereg_mr);
    mirror(operations.dereg_mr, core._compat_dereg_mr);
    mirror(operations.alloc_mw, core.alloc_mw);
    mirror(operations.dealloc_mw, core.dealloc_mw);
    mirror(operations.create_cq, core._compat_create_cq);
    mirror(operations.resize_cq, core._compat_resize_cq);
    mirror(operations.modify_cq, extended->modify_cq);
    mirror(operations.destroy_cq, core._compat_destroy_cq);
    mirror(operations.poll_cq, core.poll_cq);
    mirror(operations.req_notify_cq, core.req_notify_cq);
    mirror(operations.create_srq, core._compat_create_srq);
    mirror(operations.create_srq_ex, extended->create_srq_ex);
    mirror(operations.get_srq_num, extended->get_srq_num);
    mirror(operations.modify_srq, core._compat_modify_srq);
    mirror(operations.query_srq, core._compat_query_srq);
    mirror(operations.destroy_srq, core._compat_destroy_srq);
    mirror(operations.post_srq_recv, core.post_srq_recv);
    mirror(operations.create_qp, core._compat_create_qp);
    mirror(operations.create_qp_ex, extended->create_qp_ex);
    mirror(operations.open_qp, extended->open_qp);
    mirror(operations.modify_qp, core._compat_modify_qp);
    mirror(operations.query_qp, core._compat_query_qp);
    mirror(operations.destroy_qp, core._compat_destroy_qp);
    mirror(operations.post_send, core.post_send);
    mirror(operations.post_recv, core.post_recv);
    mirror(operations.bind_mw, core.bind_mw);
    mirror(operations.create_ah, core._compat_create_ah);
    mirror(operations.destroy_ah, core._compat_destroy_ah);
    mirror(operations.attach_mcast, core._compat_attach_mcast);
    mirror(operations.detach_mcast, core._compat_detach_mcast);

    // These have no public field. The table is sorted by name, so each lies between two that do.
    const auto between = [&](auto* verb, auto* before, auto* after) {
        const size_t slot = probe.mirrored_in(before) + 1;
        put(verb, probe.mirrored_in(after) == slot + 1 ? slot : kNoSlot);
    };
    between(operations.create_cq_ex, core._compat_create_cq, extended->ibv_create_flow);
    between(operations.reg_dmabuf_mr, extended->reg_dm_mr, core._compat_reg_mr);
    if (dlvsym(RTLD_DEFAULT, "ibv_reg_mr_ex", "IBVERBS_1.15"))
        between(operations.reg_mr_ex, core._compat_reg_mr, core.req_notify_cq);
    if (!sound)
        return std::nullopt;

    // Only now that the markers are known to be in place is it safe to call through them.
    put(operations.close, probe.reached_by(ibv_close_device));
    put(operations.query_port, probe.reached_by([](ibv_context* context) {
        ibv_port_attr attributes;
        ibv_query_port(context, 1, &attributes);
    }));

    ibv_pd pd = {.context = scratch};
    ibv_mr mr = {.context = scratch};
    ibv_dm dm = {.context = scratch};
    put(operations.import_pd, probe.reached_by([&](auto*) { ibv_import_pd(scratch, 0); }));
    put(operations.import_mr, probe.reached_by([&](auto*) { ibv_import_mr(&pd, 0); }));
    put(operations.import_dm, probe.reached_by([&](auto*) { ibv_import_dm(scratch, 0); }));
    put(operations.unimport_pd, probe.reached_by([&](auto*) { ibv_unimport_pd(&pd); }));
    put(operations.unimport_mr, probe.reached_by([&](auto*) { ibv_unimport_mr(&mr); }));
    put(operations.unimport_dm, probe.reached_by([&](auto*) { ibv_unimport_dm(&dm); }));
    return sound ? std::optional(table) : std::nullopt;
}

}  // namespace

std::optional<Table> arrange(const Library& library, const Operations& operations) {
    // A context only counts a reference on its device. Wherever that count lies, it is far from
    // zero here, so the library never tries to free this one.
    alignas(std::max_align_t) std::array<std::byte, kDeviceSize> device;
    device.fill(std::byte{1});

    ibv_context* scratch = library.new_context(reinterpret_cast<ibv_device*>(device.data()), -1);
    if (!scratch)
        return std::nullopt;
    const std::optional<Table> table = arrange_on(library, scratch, operations);
    library.delete_context(scratch);
    return table;
}

std::optional<size_t> find_extended_flag_offset() {
    // Larger than a QP, so that a flag beyond the room of one is read here without harm.
    alignas(Qp) std::array<std::byte, 4 * sizeof(Qp)> scratch{};
    auto* qp = reinterpret_cast<ibv_qp*>(scratch.data());
    if (ibv_qp_to_qp_ex(qp))
        return std::nullopt;

    for (size_t offset = kEndOfBuilders; offset < sizeof(Qp); offset += sizeof(kExtendedFlag)) {
        std::memcpy(&scratch[offset], &kExtendedFlag, sizeof(kExtendedFlag));
        if (ibv_qp_to_qp_ex(qp))
            return offset;
    }
    return std::nullopt;
}

}  // namespace weft::abi
