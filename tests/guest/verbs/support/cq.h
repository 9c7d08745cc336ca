// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A completion queue, polled through either API.
#pragma once

#include "host.h"

#include <optional>

namespace verbs {

// ibv_post_send and ibv_poll_cq, or ibv_wr_* and ibv_start_poll.
enum class Api { classic, extended };

void PrintTo(Api api, std::ostream* out);

class Cq {
public:
    Cq(const Host& host, int entries, Api api = Api::classic, ibv_comp_channel* channel = nullptr);
    // An extended one, with more than the usual attributes.
    Cq(const Host& host, int entries, ibv_cq_init_attr_ex attr);

    ibv_cq* get() const { return cq_.get(); }
    ibv_cq_ex* extended() const { return extended_; }

    std::optional<ibv_wc> poll() const;
    ibv_wc next() const;
    // The next completion must be this one. Throws if not, since all later ones would be off.
    ibv_wc expect(uint64_t id, ibv_wc_status status = IBV_WC_SUCCESS) const;
    void expect_empty() const;

private:
    void create_extended(const Host& host, int entries, ibv_cq_init_attr_ex attr);

    Owned<ibv_cq> cq_;
    ibv_cq_ex* extended_ = nullptr;
};

}  // namespace verbs
