// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sched/hello.h"

#include "base/system.h"
#include "sched/scheduler.h"

namespace weft::device {

void Hello::meet(Endpoint& endpoint, uint32_t features) {
    weft_qp_set_sack(&endpoint,
                     endpoint.service == WEFT_SERVICE_RC && features & WEFT_FEATURE_SACK);
    peer_has_fixed_id_ = features & WEFT_FEATURE_FIXED_ID;
    if (!std::exchange(peer_is_weft_, true))
        endpoint.scheduler.count(WEFT_COUNT_HELLO_PEERS);
}

void Hello::restart(Endpoint& endpoint) {
    *this = {};
    weft_qp_set_sack(&endpoint, false);
    offer(endpoint);
}

void Hello::offer(Endpoint& endpoint) {
    if (peer_is_weft_ || offers_ == WEFT_MAX_OFFERS || !endpoint.uses_network() ||
        now_ns() < next_offer_ns_)
        return;

    const weft_hello offer = weft_hello_offer_to(endpoint.qpn, endpoint.dest_qpn);
    Network& network = *endpoint.scheduler.network;
    const bool has_bare_form = network.attachment.udp_port == kRocePort;

    // A card's QP 1 must have room for the connection manager's MADs. So an offer is a MAD only
    // once the bare form has gone unanswered, and only at a limited rate.
    if (offers_ || !has_bare_form || weft_hello_is_query(&offer)) {
        if (!network.offer_rate.admits())
            return;
        network.sender.send_hello(network.attachment, *endpoint.path, offer, HelloForm::kMad);
    }
    if (has_bare_form)
        network.sender.send_hello(network.attachment, *endpoint.path, offer, HelloForm::kBare);
    next_offer_ns_ = now_ns() + (WEFT_FIRST_OFFER_MS * kMillisecond << 2 * offers_++);
}

// The first end's offer usually comes before this QP has a path. This end offers later.
void Hello::receive(Endpoint& endpoint, const Path& path, const weft_hello& hello, HelloForm form) {
    if (!endpoint.uses_network())
        return;
    if (!endpoint.path->is_reverse_of(path) || endpoint.dest_qpn != hello.source_qpn)
        return endpoint.scheduler.drop(WEFT_COUNT_RX_BAD_HELLO);

    Network& network = *endpoint.scheduler.network;
    meet(endpoint, hello.features);
    if (hello.type == WEFT_HELLO_OFFER)
        network.sender.send_hello(network.attachment, *endpoint.path, weft_hello_answer(&hello),
                                  form);
}

}  // namespace weft::device
