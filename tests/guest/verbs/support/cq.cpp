// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cq.h"

namespace verbs {
namespace {

ibv_wc read_current(ibv_cq_ex* cq) {
    ibv_wc wc{};
    wc.wr_id = cq->wr_id;
    wc.status = cq->status;
    wc.vendor_err = ibv_wc_read_vendor_err(cq);
    wc.qp_num = ibv_wc_read_qp_num(cq);
    if (wc.status != IBV_WC_SUCCESS)
        return wc;

    wc.opcode = ibv_wc_read_opcode(cq);
    wc.byte_len = ibv_wc_read_byte_len(cq);
    wc.src_qp = ibv_wc_read_src_qp(cq);
    wc.wc_flags = ibv_wc_read_wc_flags(cq);
    if (wc.wc_flags & IBV_WC_WITH_IMM)
        wc.imm_data = ibv_wc_read_imm_data(cq);
    if (wc.wc_flags & IBV_WC_WITH_INV)
        wc.invalidated_rkey = ibv_wc_read_invalidated_rkey(cq);
    return wc;
}

std::string describe(uint64_t id, ibv_wc_status status) {
    return "request " + std::to_string(id) + " with \"" + ibv_wc_status_str(status) + '"';
}

}  // namespace

void PrintTo(Api api, std::ostream* out) {
    *out << (api == Api::classic ? "Classic" : "Extended");
}

Cq::Cq(const Host& host, int entries, Api api, ibv_comp_channel* channel) {
    if (api == Api::classic) {
        cq_ = own(ibv_create_cq(host.context.get(), entries, this, channel, 0), "ibv_create_cq");
        return;
    }

    ibv_cq_init_attr_ex attr{};
    attr.channel = channel;
    create_extended(host, entries, attr);
}

Cq::Cq(const Host& host, int entries, ibv_cq_init_attr_ex attr) {
    create_extended(host, entries, attr);
}

void Cq::create_extended(const Host& host, int entries, ibv_cq_init_attr_ex attr) {
    attr.cqe = entries;
    attr.cq_context = this;
    attr.wc_flags |= IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM | IBV_WC_EX_WITH_QP_NUM |
                     IBV_WC_EX_WITH_SRC_QP;
    extended_ = ibv_create_cq_ex(host.context.get(), &attr);
    cq_ = own(ibv_cq_ex_to_cq(extended_), "ibv_create_cq_ex");
}

std::optional<ibv_wc> Cq::poll() const {
    ibv_wc wc{};

    if (!extended_) {
        const int count = ibv_poll_cq(get(), 1, &wc);
        if (count < 0)
            throw std::runtime_error("ibv_poll_cq failed");
        return count ? std::optional(wc) : std::nullopt;
    }

    ibv_poll_cq_attr attr{};
    const int error = ibv_start_poll(extended_, &attr);
    if (error == ENOENT)
        return std::nullopt;
    check(error, "ibv_start_poll");
    wc = read_current(extended_);
    ibv_end_poll(extended_);
    return wc;
}

ibv_wc Cq::next() const {
    std::optional<ibv_wc> wc;
    wait_until([&] { return (wc = poll()).has_value(); }, "a completion");
    return wc.value();
}

ibv_wc Cq::expect(uint64_t id, ibv_wc_status status) const {
    const ibv_wc wc = next();
    if (wc.wr_id != id || wc.status != status)
        throw std::runtime_error("expected " + describe(id, status) + ", not " +
                                 describe(wc.wr_id, wc.status));
    return wc;
}

void Cq::expect_empty() const {
    if (const auto wc = poll())
        ADD_FAILURE() << "unexpected completion of " << describe(wc->wr_id, wc->status);
}

}  // namespace verbs
