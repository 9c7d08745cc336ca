// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "protection.h"

#include "command.h"
#include "object.h"

namespace weft {
namespace {

constexpr uint32_t kSupportedAccess =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
    IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB;

// Optional flags, such as relaxed ordering, permit what Weft has no need to do.
uint32_t required_part(int access) {
    return static_cast<uint32_t>(access) & ~static_cast<uint32_t>(IBV_ACCESS_OPTIONAL_RANGE);
}

// Checked here, as kernels differ in the errno that they give for a feature the device lacks.
bool is_supported(int access) {
    return (required_part(access) & ~kSupportedAccess) == 0;
}

abi::Mr* region_of(ibv_mr* mr) {
    return reinterpret_cast<abi::Mr*>(mr);
}

}  // namespace

ibv_pd* alloc_pd(ibv_context* context) {
    Owned<ibv_pd> pd = make<ibv_pd>();
    if (!pd)
        return fail(ENOMEM);

    const ib_uverbs_alloc_pd request{};
    ib_uverbs_alloc_pd_resp response{};
    if (const int error = execute(context, {IB_USER_VERBS_CMD_ALLOC_PD, request, response}))
        return fail(error);
    pd->handle = response.pd_handle;
    return pd.release();
}

int dealloc_pd(ibv_pd* pd) {
    const ib_uverbs_dealloc_pd request{.pd_handle = pd->handle};

    return finish_destroy(pd, execute(pd->context, {IB_USER_VERBS_CMD_DEALLOC_PD, request}));
}

ibv_mr* reg_mr(ibv_pd* pd, void* address, size_t length, uint64_t iova, int access) {
    if (!is_supported(access))
        return fail(EOPNOTSUPP);
    Owned<abi::Mr> mr = make<abi::Mr>();
    if (!mr)
        return fail(ENOMEM);

    const ib_uverbs_reg_mr request{
        .start = to_handle(address),
        .length = length,
        .hca_va = iova,
        .pd_handle = pd->handle,
        .access_flags = required_part(access),
    };
    ib_uverbs_reg_mr_resp response{};
    if (const int error = execute(pd->context, {IB_USER_VERBS_CMD_REG_MR, request, response}))
        return fail(error);

    mr->verbs.handle = response.mr_handle;
    mr->verbs.lkey = response.lkey;
    mr->verbs.rkey = response.rkey;
    mr->access = access;
    return &mr.release()->verbs;
}

int rereg_mr(ibv_mr* mr, int changes, ibv_pd* pd, void* address, size_t length, int access) {
    const bool moves = (changes & IBV_REREG_MR_CHANGE_PD) != 0;
    if (moves && !pd)
        return refuse(EINVAL);
    if (!is_supported(access))
        return refuse(EOPNOTSUPP);

    const ib_uverbs_rereg_mr request{
        .mr_handle = mr->handle,
        .flags = static_cast<uint32_t>(changes),
        .start = to_handle(address),
        .length = length,
        .hca_va = to_handle(address),
        .pd_handle = moves ? pd->handle : 0,
        .access_flags = required_part(access),
    };
    ib_uverbs_rereg_mr_resp response{};
    if (const int error = execute(mr->context, {IB_USER_VERBS_CMD_REREG_MR, request, response}))
        return error;

    mr->lkey = response.lkey;
    mr->rkey = response.rkey;
    if (changes & IBV_REREG_MR_CHANGE_ACCESS)
        region_of(mr)->access = access;
    return 0;
}

int dereg_mr(ibv_mr* mr) {
    const ib_uverbs_dereg_mr request{.mr_handle = mr->handle};

    return finish_destroy(region_of(mr),
                          execute(mr->context, {IB_USER_VERBS_CMD_DEREG_MR, request}));
}

ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type) {
    if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
        return fail(EINVAL);
    Owned<ibv_mw> mw = make<ibv_mw>();
    if (!mw)
        return fail(ENOMEM);

    const ib_uverbs_alloc_mw request{.pd_handle = pd->handle,
                                     .mw_type = static_cast<uint8_t>(type)};
    ib_uverbs_alloc_mw_resp response{};
    if (const int error = execute(pd->context, {IB_USER_VERBS_CMD_ALLOC_MW, request, response}))
        return fail(error);

    *mw = {
        .context = pd->context,
        .pd = pd,
        .rkey = response.rkey,
        .handle = response.mw_handle,
        .type = type,
    };
    return mw.release();
}

int dealloc_mw(ibv_mw* mw) {
    const ib_uverbs_dealloc_mw request{.mw_handle = mw->handle};

    return finish_destroy(mw, execute(mw->context, {IB_USER_VERBS_CMD_DEALLOC_MW, request}));
}

}  // namespace weft
