// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// The provider's only entry point. libibverbs loads the file, and it registers itself.
#include "abi/provider.h"

#include "address.h"
#include "context.h"
#include "cq.h"
#include "device_memory.h"
#include "domain.h"
#include "poll_cq.h"
#include "post.h"
#include "protection.h"
#include "qp.h"
#include "refusal.h"
#include "srq.h"

namespace weft {
namespace {

[[gnu::constructor]] void load() {
    abi::register_provider({
        .open = open_context,
        .import = import_context,
        .close = close_context,
        .query_device = explained<WEFT_VERB_query_device, query_device>,
        .query_port = explained<WEFT_VERB_query_port, query_port>,
        .query_clock = explained<WEFT_VERB_query_rt_values_ex, query_clock>,
        .alloc_pd = explained<WEFT_VERB_alloc_pd, alloc_pd>,
        .alloc_parent_domain = explained<WEFT_VERB_alloc_parent_domain, alloc_parent_domain>,
        .dealloc_pd = explained<WEFT_VERB_dealloc_pd, dealloc_pd>,
        .import_pd = explained<WEFT_VERB_import_pd, import_pd>,
        .unimport_pd = unimport_pd,
        .alloc_td = explained<WEFT_VERB_alloc_td, alloc_td>,
        .dealloc_td = explained<WEFT_VERB_dealloc_td, dealloc_td>,
        .open_xrcd = explained<WEFT_VERB_open_xrcd, open_xrcd>,
        .close_xrcd = explained<WEFT_VERB_close_xrcd, close_xrcd>,
        .alloc_dm = explained<WEFT_VERB_alloc_dm, alloc_dm>,
        .free_dm = explained<WEFT_VERB_free_dm, free_dm>,
        .import_dm = explained<WEFT_VERB_import_dm, import_dm>,
        .unimport_dm = unimport_dm,
        .reg_mr = explained<WEFT_VERB_reg_mr, reg_mr>,
        .reg_mr_ex = reg_mr_ex,
        .reg_dm_mr = explained<WEFT_VERB_reg_dm_mr, reg_dm_mr>,
        .reg_dmabuf_mr = explained<WEFT_VERB_reg_dmabuf_mr, reg_dmabuf_mr>,
        .rereg_mr = explained<WEFT_VERB_rereg_mr, rereg_mr>,
        .dereg_mr = explained<WEFT_VERB_dereg_mr, dereg_mr>,
        .import_mr = explained<WEFT_VERB_import_mr, import_mr>,
        .unimport_mr = unimport_mr,
        .advise_mr = explained<WEFT_VERB_advise_mr, advise_mr>,
        .alloc_mw = explained<WEFT_VERB_alloc_mw, alloc_mw>,
        .dealloc_mw = explained<WEFT_VERB_dealloc_mw, dealloc_mw>,
        .create_cq = explained<WEFT_VERB_create_cq, create_cq>,
        .create_cq_ex = explained<WEFT_VERB_create_cq_ex, create_cq_ex>,
        .resize_cq = explained<WEFT_VERB_resize_cq, resize_cq>,
        .modify_cq = explained<WEFT_VERB_modify_cq, modify_cq>,
        .destroy_cq = explained<WEFT_VERB_destroy_cq, destroy_cq>,
        .poll_cq = poll_cq,
        .req_notify_cq = req_notify_cq,
        .create_srq = explained<WEFT_VERB_create_srq, create_srq>,
        .create_srq_ex = explained<WEFT_VERB_create_srq_ex, create_srq_ex>,
        .get_srq_num = explained<WEFT_VERB_get_srq_num, get_srq_num>,
        .modify_srq = explained<WEFT_VERB_modify_srq, modify_srq>,
        .query_srq = explained<WEFT_VERB_query_srq, query_srq>,
        .destroy_srq = explained<WEFT_VERB_destroy_srq, destroy_srq>,
        .post_srq_recv = post_srq_recv,
        .create_qp = explained<WEFT_VERB_create_qp, create_qp>,
        .create_qp_ex = explained<WEFT_VERB_create_qp_ex, create_qp_ex>,
        .open_qp = explained<WEFT_VERB_open_qp, open_qp>,
        .modify_qp = explained<WEFT_VERB_modify_qp, modify_qp>,
        .query_qp = explained<WEFT_VERB_query_qp, query_qp>,
        .destroy_qp = explained<WEFT_VERB_destroy_qp, destroy_qp>,
        .post_send = post_send,
        .post_recv = post_recv,
        .bind_mw = bind_mw,
        .create_ah = explained<WEFT_VERB_create_ah, create_ah>,
        .destroy_ah = explained<WEFT_VERB_destroy_ah, destroy_ah>,
        .attach_mcast = explained<WEFT_VERB_attach_mcast, attach_mcast>,
        .detach_mcast = explained<WEFT_VERB_detach_mcast, detach_mcast>,
    });
}

}  // namespace
}  // namespace weft
