// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "protection.h"

#include <algorithm>

#include "command.h"
#include "context.h"
#include "object.h"
#include "refusal.h"

namespace weft {
namespace {

constexpr uint32_t kSupportedAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                      IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
                                      IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED |
                                      IBV_ACCESS_HUGETLB | IBV_ACCESS_ON_DEMAND;

// IBV_ACCESS_FLUSH_GLOBAL and its capability, which the oldest headers lack.
constexpr uint32_t kFlushAccess = 1 << 8;
constexpr uint64_t kCanFlush = uint64_t{1} << 38;

// Drops the optional flags, such as relaxed ordering, which a device is free to ignore.
uint32_t required_part(int access) {
    return static_cast<uint32_t>(access) & ~static_cast<uint32_t>(IBV_ACCESS_OPTIONAL_RANGE);
}

// Checked here, as kernels differ in the errno that they give for a feature the device lacks.
bool is_supported(ibv_context* context, int access) {
    const uint32_t unusual = required_part(access) & ~kSupportedAccess;
    ibv_device_attr_ex device;

    if (unusual != kFlushAccess)
        return unusual == 0;
    return query_device(context, nullptr, &device, sizeof(device)) == 0 &&
           (device.device_cap_flags_ex & kCanFlush);
}

// An implicit ODP region has the length SIZE_MAX, which a 32-bit program must widen.
uint64_t kernel_length(size_t length) {
    return length == SIZE_MAX ? UINT64_MAX : length;
}

// For the methods that give a region's keys. The library fills in none of the rest.
ibv_mr* finish_region(ibv_pd* pd, Method& method, uint16_t lkey_id, uint16_t rkey_id,
                      abi::Mr::Type type) {
    Owned<abi::Mr> mr = make<abi::Mr>();
    if (!mr)
        return fail(ENOMEM);

    method.add_output(lkey_id, mr->verbs.lkey);
    method.add_output(rkey_id, mr->verbs.rkey);
    if (const int error = method.call(pd->context))
        return fail(error);
    mr->verbs.context = pd->context;
    mr->verbs.pd = pd;
    mr->type = type;
    return &mr.release()->verbs;
}

abi::Mr* region_of(ibv_mr* mr) {
    return reinterpret_cast<abi::Mr*>(mr);
}

}  // namespace

ibv_mr* reg_mr(ibv_pd* pd, void* address, size_t length, uint64_t iova, int access) {
    if (!is_supported(pd->context, access))
        return fail(EOPNOTSUPP);
    Owned<abi::Mr> mr = make<abi::Mr>();
    if (!mr)
        return fail(ENOMEM);

    const ib_uverbs_reg_mr request{
        .start = to_handle(address),
        .length = kernel_length(length),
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

// It fails, and is explained, as the older verb that it stands for.
ibv_mr* reg_mr_ex(ibv_pd* pd, abi::MrAttributes* attributes) {
    using Attributes = abi::MrAttributes;
    constexpr uint64_t kForDmabuf = Attributes::kFd | Attributes::kFdOffset | Attributes::kIova;
    const auto& [length, access, mask, iova, address, fd, fd_offset] = *attributes;

    if (mask == kForDmabuf)
        return explained<WEFT_VERB_reg_dmabuf_mr, reg_dmabuf_mr>(pd, fd_offset, length, iova, fd,
                                                                 access);
    if ((mask & ~Attributes::kIova) == Attributes::kAddress)
        return explained<WEFT_VERB_reg_mr, reg_mr>(
            pd, address, length, mask & Attributes::kIova ? iova : to_handle(address), access);

    const int error = mask & ~(kForDmabuf | Attributes::kAddress) ? EOPNOTSUPP : EINVAL;
    explain(pd->context, plain_reason({WEFT_VERB_reg_mr, error, pd->context}));
    return fail(error);
}

// Not of the ordinary MR type, or libibverbs would treat its address as the program's own memory.
ibv_mr* reg_dm_mr(ibv_pd* pd, ibv_dm* dm, uint64_t offset, size_t length, unsigned int access) {
    if (!is_supported(pd->context, static_cast<int>(access)))
        return fail(EOPNOTSUPP);

    Method method(UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG);
    const auto& handle = method.add_new_object(UVERBS_ATTR_REG_DM_MR_HANDLE);
    method.add_constant(UVERBS_ATTR_REG_DM_MR_OFFSET, offset);
    method.add_constant(UVERBS_ATTR_REG_DM_MR_LENGTH, length);
    method.add_object(UVERBS_ATTR_REG_DM_MR_PD_HANDLE, pd->handle);
    method.add_constant(UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS,
                        required_part(static_cast<int>(access)));
    method.add_object(UVERBS_ATTR_REG_DM_MR_DM_HANDLE, dm->handle);

    ibv_mr* mr = finish_region(pd, method, UVERBS_ATTR_REG_DM_MR_RESP_LKEY,
                               UVERBS_ATTR_REG_DM_MR_RESP_RKEY, abi::Mr::kImported);
    if (mr) {
        mr->handle = static_cast<uint32_t>(handle);
        mr->length = length;
    }
    return mr;
}

ibv_mr* reg_dmabuf_mr(ibv_pd* pd, uint64_t offset, size_t length, uint64_t iova, int fd,
                      int access) {
    const uint32_t rights = required_part(access);

    Method method(UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR);
    const auto& handle = method.add_new_object(UVERBS_ATTR_REG_DMABUF_MR_HANDLE);
    method.add_object(UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE, pd->handle);
    method.add_constant(UVERBS_ATTR_REG_DMABUF_MR_OFFSET, offset);
    method.add_constant(UVERBS_ATTR_REG_DMABUF_MR_LENGTH, length);
    method.add_constant(UVERBS_ATTR_REG_DMABUF_MR_IOVA, iova);
    method.add_input(UVERBS_ATTR_REG_DMABUF_MR_FD, fd);
    method.add_input(UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS, rights);

    ibv_mr* mr = finish_region(pd, method, UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY,
                               UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, abi::Mr::kDmabuf);
    if (mr)
        mr->handle = static_cast<uint32_t>(handle);
    return mr;
}

int rereg_mr(ibv_mr* mr, int changes, ibv_pd* pd, void* address, size_t length, int access) {
    const bool moves = (changes & IBV_REREG_MR_CHANGE_PD) != 0;
    if (moves && !pd)
        return refuse(EINVAL);
    if (!is_supported(mr->context, access))
        return refuse(EOPNOTSUPP);

    const ib_uverbs_rereg_mr request{
        .mr_handle = mr->handle,
        .flags = static_cast<uint32_t>(changes),
        .start = to_handle(address),
        .length = kernel_length(length),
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

// Its address stays null, as it would mean nothing in this process.
ibv_mr* import_mr(ibv_pd* pd, uint32_t handle) {
    uint64_t length = 0;

    Method method(UVERBS_OBJECT_MR, UVERBS_METHOD_QUERY_MR);
    method.add_object(UVERBS_ATTR_QUERY_MR_HANDLE, handle);
    method.add_output(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, length);

    ibv_mr* mr = finish_region(pd, method, UVERBS_ATTR_QUERY_MR_RESP_LKEY,
                               UVERBS_ATTR_QUERY_MR_RESP_RKEY, abi::Mr::kImported);
    if (mr) {
        mr->handle = handle;
        mr->length = static_cast<size_t>(length);
    }
    return mr;
}

void unimport_mr(ibv_mr* mr) {
    Delete()(region_of(mr));
}

int advise_mr(ibv_pd* pd, ibv_advise_mr_advice advice, uint32_t flags, ibv_sge* ranges,
              uint32_t count) {
    constexpr uint32_t kMostAtOnce = UINT16_MAX / sizeof(ibv_sge);

    for (uint32_t part = 0; count != 0; ranges += part, count -= part) {
        part = std::min(count, kMostAtOnce);

        Method method(UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR);
        method.add_object(UVERBS_ATTR_ADVISE_MR_PD_HANDLE, pd->handle);
        method.add_constant(UVERBS_ATTR_ADVISE_MR_ADVICE, advice);
        method.add_input(UVERBS_ATTR_ADVISE_MR_FLAGS, flags);
        method.add_input(UVERBS_ATTR_ADVISE_MR_SGE_LIST,
                         {ranges, static_cast<uint16_t>(part * sizeof(ibv_sge))});
        if (const int error = method.call(pd->context))
            return error;
    }
    return 0;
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
