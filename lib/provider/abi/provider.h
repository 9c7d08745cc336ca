// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// What the rest of the provider may know of libibverbs' private ABI: the verbs it supplies,
// and the room that the library expects in its objects.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace weft::abi {

// struct ibv_mr_init_attr, which older headers lack. Later releases add to its end.
struct MrAttributes {
    enum : uint64_t { kIova = 1, kAddress = 2, kFd = 4, kFdOffset = 8 };

    size_t length;
    int access;
    uint64_t mask;
    uint64_t iova;
    void* address;
    int fd;
    uint64_t fd_offset;
};

// A verb that is missing here keeps the library's stub, which gives EOPNOTSUPP.
struct Operations {
    // One of these runs on a new context. If it returns an errno, close does not run.
    int (*open)(ibv_context*);
    int (*import)(ibv_context*);
    void (*close)(ibv_context*);
    int (*query_device)(ibv_context*, const ibv_query_device_ex_input*, ibv_device_attr_ex*,
                        size_t);
    int (*query_port)(ibv_context*, uint8_t, ibv_port_attr*);
    int (*query_clock)(ibv_context*, ibv_values_ex*);

    ibv_pd* (*alloc_pd)(ibv_context*);
    ibv_pd* (*alloc_parent_domain)(ibv_context*, ibv_parent_domain_init_attr*);
    int (*dealloc_pd)(ibv_pd*);
    ibv_pd* (*import_pd)(ibv_context*, uint32_t);
    void (*unimport_pd)(ibv_pd*);
    ibv_td* (*alloc_td)(ibv_context*, ibv_td_init_attr*);
    int (*dealloc_td)(ibv_td*);
    ibv_xrcd* (*open_xrcd)(ibv_context*, ibv_xrcd_init_attr*);
    int (*close_xrcd)(ibv_xrcd*);

    ibv_dm* (*alloc_dm)(ibv_context*, ibv_alloc_dm_attr*);
    int (*free_dm)(ibv_dm*);
    ibv_dm* (*import_dm)(ibv_context*, uint32_t);
    void (*unimport_dm)(ibv_dm*);

    ibv_mr* (*reg_mr)(ibv_pd*, void*, size_t, uint64_t, int);
    ibv_mr* (*reg_mr_ex)(ibv_pd*, MrAttributes*);
    ibv_mr* (*reg_dm_mr)(ibv_pd*, ibv_dm*, uint64_t, size_t, unsigned int);
    ibv_mr* (*reg_dmabuf_mr)(ibv_pd*, uint64_t, size_t, uint64_t, int, int);
    int (*rereg_mr)(ibv_mr*, int, ibv_pd*, void*, size_t, int);
    int (*dereg_mr)(ibv_mr*);
    ibv_mr* (*import_mr)(ibv_pd*, uint32_t);
    void (*unimport_mr)(ibv_mr*);
    int (*advise_mr)(ibv_pd*, ibv_advise_mr_advice, uint32_t, ibv_sge*, uint32_t);
    ibv_mw* (*alloc_mw)(ibv_pd*, ibv_mw_type);
    int (*dealloc_mw)(ibv_mw*);

    ibv_cq* (*create_cq)(ibv_context*, int, ibv_comp_channel*, int);
    ibv_cq_ex* (*create_cq_ex)(ibv_context*, ibv_cq_init_attr_ex*);
    int (*resize_cq)(ibv_cq*, int);
    int (*modify_cq)(ibv_cq*, ibv_modify_cq_attr*);
    int (*destroy_cq)(ibv_cq*);
    int (*poll_cq)(ibv_cq*, int, ibv_wc*);
    int (*req_notify_cq)(ibv_cq*, int);

    ibv_srq* (*create_srq)(ibv_pd*, ibv_srq_init_attr*);
    ibv_srq* (*create_srq_ex)(ibv_context*, ibv_srq_init_attr_ex*);
    int (*get_srq_num)(ibv_srq*, uint32_t*);
    int (*modify_srq)(ibv_srq*, ibv_srq_attr*, int);
    int (*query_srq)(ibv_srq*, ibv_srq_attr*);
    int (*destroy_srq)(ibv_srq*);
    int (*post_srq_recv)(ibv_srq*, ibv_recv_wr*, ibv_recv_wr**);

    ibv_qp* (*create_qp)(ibv_pd*, ibv_qp_init_attr*);
    ibv_qp* (*create_qp_ex)(ibv_context*, ibv_qp_init_attr_ex*);
    ibv_qp* (*open_qp)(ibv_context*, ibv_qp_open_attr*);
    int (*modify_qp)(ibv_qp*, ibv_qp_attr*, int);
    int (*query_qp)(ibv_qp*, ibv_qp_attr*, int, ibv_qp_init_attr*);
    int (*destroy_qp)(ibv_qp*);
    int (*post_send)(ibv_qp*, ibv_send_wr*, ibv_send_wr**);
    int (*post_recv)(ibv_qp*, ibv_recv_wr*, ibv_recv_wr**);
    int (*bind_mw)(ibv_qp*, ibv_mw*, ibv_mw_bind*);

    ibv_ah* (*create_ah)(ibv_pd*, ibv_ah_attr*);
    int (*destroy_ah)(ibv_ah*);
    int (*attach_mcast)(ibv_qp*, const ibv_gid*, uint16_t);
    int (*detach_mcast)(ibv_qp*, const ibv_gid*, uint16_t);
};

// Offers the verbs to the loaded libibverbs, or says on stderr why it cannot.
void register_provider(const Operations& operations);

// Each context is followed by this many bytes that are the provider's own.
inline constexpr size_t kContextDataSize = 256;

inline void* context_data(ibv_context* context) noexcept {
    return context + 1;
}

// Whether the user asked that destroying an object succeed once its device is gone.
bool destroy_forgives_removal();

// The library reads past the public part of a region.
struct Mr {
    enum Type : int { kOrdinary, kImported = 2, kDmabuf };

    ibv_mr verbs;
    Type type;
    int access;
};

using Function = void (*)();

// The members of ibv_qp_ex after wr_abort, in their order.
enum class Builder : uint8_t { kAtomicWrite, kFlush };

bool has_builder(Builder builder);

// The library reads a flag somewhere past the end of its own, older or newer, ibv_qp_ex. Members
// after wr_abort may lie on that flag, so they are never set by name.
struct Qp : ibv_qp_ex {
    std::array<std::byte, 128> room;

    // Makes ibv_qp_to_qp_ex() accept this QP.
    void mark_extended();
    // Does nothing if the library lacks it.
    void set_builder(Builder builder, Function function);
};

}  // namespace weft::abi
