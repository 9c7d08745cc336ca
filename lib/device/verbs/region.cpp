// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs/region.h"

#include <infiniband/verbs.h>

#include <bit>

#include "base/lock.h"
#include "debug/strict.h"
#include "memory/probe.h"
#include "verbs/qp.h"
#include "verbs/query.h"

namespace weft::device {
namespace {

constexpr uint32_t kKnownAccess = IB_UVERBS_ACCESS_LOCAL_WRITE | WEFT_REMOTE_ACCESS |
                                  IB_UVERBS_ACCESS_MW_BIND | IB_UVERBS_ACCESS_ZERO_BASED |
                                  IB_UVERBS_ACCESS_ON_DEMAND | IB_UVERBS_ACCESS_HUGETLB |
                                  WEFT_ACCESS_FLUSH | IB_UVERBS_ACCESS_OPTIONAL_RANGE;

bool is_writable(uint32_t access) {
    return (access & (IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_MW_BIND)) != 0;
}

// Faults in every page, as pinning would. That can take seconds, so it releases the lock.
int check_range(uint64_t start, uint64_t length, uint64_t iova, uint32_t access) {
    const bool is_on_demand = (access & IB_UVERBS_ACCESS_ON_DEMAND) != 0;

    if (is_on_demand && !start && !iova && length == UINT64_MAX)
        return 0;
    if (!length)
        return (start - iova) % page_size() ? EINVAL : 0;
    if (length > kMaxRegionSize || start + length < start || iova + length - 1 < iova ||
        (start - iova) % page_size())
        return EINVAL;

    const Unlocked unlocked;
    return is_on_demand || probe_range(start, length, is_writable(access)) ? 0 : EFAULT;
}

// A card takes so long to deregister that a request which was posted before has completed, and
// another thread has handled that completion. Programs such as gloo depend on it.
void await_last_send(const Device& device, const Region& region) {
    constexpr uint64_t kLongestWait = 20 * kMillisecond;
    constexpr uint64_t kPause = 50 * kMicrosecond;
    const uint32_t qpn = region.extent ? region.extent->last_qpn : 0;
    const uint32_t index = region.extent ? region.extent->last_index : 0;
    const auto is_pending = [&] {
        const Qp* qp = static_cast<Qp*>(device.scheduler.endpoints.find(qpn));
        return qp && qp->will_report(index);
    };

    for (const uint64_t limit = now_ns() + kLongestWait; is_pending() && now_ns() < limit;) {
        const Unlocked unlocked;
        pause_for(kPause);
    }
}

void audit_deregistration(const Device& device, uint32_t key) {
    device.scheduler.endpoints.for_each([key](const Endpoint& endpoint) {
        if (endpoint.audit)
            endpoint.audit->check_unused(key);
    });
    Audit::note_deregistered(key);
}

int check_advice(const Context& context, const Pd* pd, const ibv_sge& range, bool writing) {
    const Key* key = find_key(context.device, range.lkey);

    if (!key || !weft_key_matches(key, range.lkey) || key->region.pd != pd)
        return ENOENT;
    if (key->region.is_window || !(key->region.access & IB_UVERBS_ACCESS_ON_DEMAND))
        return EINVAL;
    if (writing && !(key->region.access & IB_UVERBS_ACCESS_LOCAL_WRITE))
        return EPERM;
    return weft_region_covers(&key->region, range.addr, range.length) ? 0 : EFAULT;
}

}  // namespace

int check_access(uint32_t access) {
    const bool peer_writes = (access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)) != 0;

    return access & ~kKnownAccess || (peer_writes && !(access & IB_ACCESS_LOCAL_WRITE)) ? EINVAL
                                                                                        : 0;
}

int Region::cover(uint64_t start, uint64_t length, uint64_t iova, uint32_t access) {
    catch_probes_in_program();
    withdraw();
    extent =
        std::make_unique<Extent>(start, length, !length || access & IB_UVERBS_ACCESS_ON_DEMAND);
    asked_iova = iova;
    region.iova = access & IB_ZERO_BASED ? 0 : iova;
    region.length = length;
    region.access = access;
    region.page_shift = std::countr_zero(page_size());
    region.offset = start;
    region.odp = extent.get();
    return publish();
}

int reg_mr(Context& context, const Call& call) {
    const auto request = call.request<ib_uverbs_reg_mr>();

    if (const int error = check_access(request.access_flags))
        return error;
    if (const int error =
            check_range(request.start, request.length, request.hca_va, request.access_flags))
        return error;

    const auto pd = context.get<Pd>(request.pd_handle);
    if (!pd)
        return EINVAL;

    const auto region = std::make_shared<Region>(context.device, pd);
    if (const int error =
            region->cover(request.start, request.length, request.hca_va, request.access_flags))
        return error;
    call.respond(
        ib_uverbs_reg_mr_resp{context.add(region), region->region.key, region->region.key});
    return 0;
}

// A new range, or a change in how the pages are addressed, makes a new key.
int rereg_mr(Context& context, const Call& call) {
    auto request = call.request<ib_uverbs_rereg_mr>();
    const auto region = context.get<Region>(request.mr_handle);
    const bool moves = (request.flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0;

    if (!region || !request.flags)
        return EINVAL;
    if (!region->extent || request.flags & ~uint32_t{IBV_REREG_MR_FLAGS_SUPPORTED})
        return EOPNOTSUPP;

    const auto pd =
        request.flags & IBV_REREG_MR_CHANGE_PD ? context.get<Pd>(request.pd_handle) : region->pd();
    const uint32_t old_access = region->region.access;
    const uint32_t access =
        request.flags & IBV_REREG_MR_CHANGE_ACCESS ? request.access_flags : old_access;
    if (!pd || check_access(access))
        return EINVAL;
    if (!moves) {
        request.start = region->extent->start();
        request.length = region->region.length;
        request.hca_va = region->asked_iova;
    }

    const bool is_new =
        moves || (is_writable(access) && !is_writable(old_access)) ||
        (access ^ old_access) & (IB_UVERBS_ACCESS_ZERO_BASED | IB_UVERBS_ACCESS_ON_DEMAND);
    if (const int error =
            is_new ? check_range(request.start, request.length, request.hca_va, access) : 0)
        return error;
    if (region->is_busy())
        return EBUSY;

    region->revoke_leases();
    region->move_to(pd);
    region->region.access = access;
    if (const int error =
            is_new ? region->cover(request.start, request.length, request.hca_va, access) : 0)
        return error;
    call.respond(ib_uverbs_rereg_mr_resp{region->region.key, region->region.key});
    return 0;
}

int dereg_mr(Context& context, const Call& call) {
    const uint32_t handle = call.request<ib_uverbs_dereg_mr>().mr_handle;

    if (runs_strictly())
        return context.destroy<Region>(handle, [&](const Region& region) {
            audit_deregistration(context.device, region.region.key);
        });
    if (const Region* region = context.get<Region>(handle).get())
        await_last_send(context.device, *region);
    return context.destroy<Region>(handle);
}

int query_mr(Context& context, const Call& call) {
    const auto region = context.get<Region>(call.handle(UVERBS_ATTR_QUERY_MR_HANDLE));

    if (!region)
        return EINVAL;
    call.put(UVERBS_ATTR_QUERY_MR_RESP_LKEY, region->region.key);
    call.put(UVERBS_ATTR_QUERY_MR_RESP_RKEY, region->region.key);
    call.put(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, region->region.length);
    call.put(UVERBS_ATTR_QUERY_MR_RESP_IOVA, region->asked_iova);
    return 0;
}

int advise_mr(Context& context, const Call& call) {
    const auto pd = context.get<Pd>(call.handle(UVERBS_ATTR_ADVISE_MR_PD_HANDLE));
    const auto advice = call.get<uint64_t>(UVERBS_ATTR_ADVISE_MR_ADVICE);
    const auto flags = call.get<uint32_t>(UVERBS_ATTR_ADVISE_MR_FLAGS);
    const bool writing = advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE;
    std::span<const std::byte> ranges = call.input(UVERBS_ATTR_ADVISE_MR_SGE_LIST);

    if (!pd || flags & ~IB_UVERBS_ADVISE_MR_FLAG_FLUSH || ranges.size() % sizeof(ibv_sge))
        return EINVAL;
    if (advice > IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
        return EOPNOTSUPP;

    for (ibv_sge range{}; !ranges.empty(); ranges = ranges.subspan(sizeof(range))) {
        std::memcpy(&range, ranges.data(), sizeof(range));
        if (const int error = check_advice(context, pd.get(), range, writing))
            return error;

        const weft_region& region = find_key(context.device, range.lkey)->region;
        const uint64_t start = range.addr - region.iova + region.offset;
        const Unlocked unlocked;
        // Without the flag it is only a hint.
        if (advice != IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT &&
            !probe_range(start, range.length, writing) && flags)
            return EFAULT;
    }
    return 0;
}

}  // namespace weft::device
