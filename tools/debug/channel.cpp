// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "channel.h"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <weft/debug.h>

namespace weft::debug {
namespace {

int take_explanations(nl_msg* reply, void* list) {
    auto& explanations = *static_cast<std::vector<weft_explanation>*>(list);
    const nlattr* attribute = nullptr;
    int left = 0;

    nlmsg_for_each_attr(attribute, nlmsg_hdr(reply), GENL_HDRLEN, left) {
        if (nla_type(attribute) == WEFT_DEBUG_ATTR_EXPLANATION)
            nla_memcpy(&explanations.emplace_back(), attribute, sizeof(weft_explanation));
    }
    return NL_OK;
}

int take_tap(nl_msg* reply, void* tap) {
    if (const nlattr* number = nlmsg_find_attr(nlmsg_hdr(reply), GENL_HDRLEN, WEFT_DEBUG_ATTR_TAP))
        *static_cast<int*>(tap) = static_cast<int>(nla_get_u32(number));
    return NL_OK;
}

}  // namespace

Channel::Channel() : socket_(allocated(nl_socket_alloc())) {
    check_netlink(genl_connect(socket_.get()));
    family_ = genl_ctrl_resolve(socket_.get(), WEFT_DEBUG_NAME);
    if (family_ < 0)
        throw std::runtime_error(
            "the weft module is not loaded, or is older than this command. Under \"weft run\", "
            "use its option --explain");

    nl_socket_disable_auto_ack(socket_.get());
    nl_socket_enable_msg_peek(socket_.get());
    check_netlink(nl_socket_modify_cb(socket_.get(), NL_CB_VALID, NL_CB_CUSTOM, take_explanations,
                                      &received_));
}

NetlinkMessage Channel::make_request(uint8_t command, const std::string& device) const {
    NetlinkMessage request(allocated(nlmsg_alloc()));

    allocated(genlmsg_put(request.get(), NL_AUTO_PORT, NL_AUTO_SEQ, family_, 0, 0, command,
                          WEFT_DEBUG_VERSION));
    check_netlink(nla_put_string(request.get(), WEFT_DEBUG_ATTR_NAME, device.c_str()));
    return request;
}

// libnl would turn the errno into a code of its own, which says less.
int Channel::inject(const std::string& device, const weft_injection& fault) {
    const NetlinkMessage request = make_request(WEFT_DEBUG_INJECT, device);
    const Owned<nl_cb, nl_cb_put> callbacks(allocated(nl_cb_alloc(NL_CB_DEFAULT)));
    const auto note_error = [](sockaddr_nl* /*sender*/, nlmsgerr* reply, void* error) -> int {
        *static_cast<int*>(error) = -reply->error;
        return NL_SKIP;
    };
    int error = 0;

    nlmsg_hdr(request.get())->nlmsg_flags |= NLM_F_ACK;
    check_netlink(nla_put(request.get(), WEFT_DEBUG_ATTR_INJECTION, sizeof(fault), &fault));
    check_netlink(nl_cb_err(callbacks.get(), NL_CB_CUSTOM, note_error, &error));
    check_netlink(nl_send_auto(socket_.get(), request.get()));
    check_netlink(nl_recvmsgs(socket_.get(), callbacks.get()));
    return error;
}

std::vector<weft_explanation> Channel::explanations(const std::string& device) {
    const NetlinkMessage request = make_request(WEFT_DEBUG_EXPLAIN, device);

    check_netlink(nl_send_auto(socket_.get(), request.get()));
    if (const int result = nl_recvmsgs_default(socket_.get()); result != -NLE_NODEV)
        check_netlink(result);
    return std::exchange(received_, {});
}

int Channel::open_tap(const std::string& device) {
    const NetlinkMessage request = make_request(WEFT_DEBUG_TAP, device);
    const Owned<nl_cb, nl_cb_put> callbacks(allocated(nl_cb_alloc(NL_CB_DEFAULT)));
    int tap = -1;

    check_netlink(nl_cb_set(callbacks.get(), NL_CB_VALID, NL_CB_CUSTOM, take_tap, &tap));
    check_netlink(nl_send_auto(socket_.get(), request.get()));

    const int result = nl_recvmsgs(socket_.get(), callbacks.get());
    if (result == -NLE_PERM)
        throw std::runtime_error("capturing needs root, or CAP_NET_RAW");
    if (result == -NLE_BUSY)
        throw std::runtime_error("another capture is running on " + device);
    check_netlink(result);
    return tap;
}

}  // namespace weft::debug
