// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "rdma_netlink.h"

#include <netlink/attr.h>
#include <rdma/rdma_netlink.h>

#include "text.h"

namespace weft::admin {
namespace {

NetlinkMessage request_for(rdma_nldev_command command, int flags) {
    return NetlinkMessage(allocated(
        nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_REQUEST | flags)));
}

std::vector<nlattr*> children_of(const nlattr* nest) {
    std::vector<nlattr*> children;
    nlattr* child = nullptr;
    int left = 0;

    children.reserve(32);
    if (nest)
        nla_for_each_nested(child, nest, left) children.push_back(child);
    return children;
}

// The list has a name before each value.
void read_details(const nlattr* list, QueuePair& qp) {
    const std::vector<nlattr*> items = children_of(list);

    for (size_t i = 0; i + 1 < items.size(); i += 2) {
        const std::string name = nla_get_string(items[i]);
        const nlattr* value = items[i + 1];

        if (name == "peer")
            qp.peer = nla_get_string(value);
        else if (name == "peer_lid")
            qp.peer = fmt::format("LID {}", nla_get_u32(value));
        else if (nla_type(value) == RDMA_NLDEV_ATTR_DRIVER_U32)
            qp.details[name] = nla_get_u32(value);
        else if (nla_type(value) == RDMA_NLDEV_ATTR_DRIVER_U64)
            qp.details[name] = nla_get_u64(value);
    }
}

QueuePair read_queue_pair(const nlattr* entry) {
    QueuePair qp;

    for (const nlattr* field : children_of(entry)) {
        switch (nla_type(field)) {
        case RDMA_NLDEV_ATTR_RES_LQPN:
            qp.number = nla_get_u32(field);
            break;
        case RDMA_NLDEV_ATTR_RES_TYPE:
            qp.type = nla_get_u8(field);
            break;
        case RDMA_NLDEV_ATTR_RES_STATE:
            qp.state = nla_get_u8(field);
            break;
        case RDMA_NLDEV_ATTR_RES_PID:
            qp.pid = nla_get_u32(field);
            break;
        case RDMA_NLDEV_ATTR_RES_KERN_NAME:
            qp.owner = fmt::format("[{}]", nla_get_string(field));
            break;
        case RDMA_NLDEV_ATTR_DRIVER:
            read_details(field, qp);
            break;
        default:
            break;
        }
    }
    return qp;
}

}  // namespace

uint64_t QueuePair::detail(const std::string& name) const {
    const auto found = details.find(name);

    return found == details.end() ? 0 : found->second;
}

RdmaNetlink::RdmaNetlink() : socket_(allocated(nl_socket_alloc())) {
    if (nl_connect(socket_.get(), NETLINK_RDMA) < 0)
        throw std::runtime_error("this kernel has no RDMA core; \"weft doctor\" says more");
    nl_socket_disable_auto_ack(socket_.get());
    // For each message of a dump, the RDMA core counts its way past all that it has sent. It makes
    // a message as long as the reader's buffer, up to this size.
    check_netlink(nl_socket_set_msg_buf_size(socket_.get(), 32 << 10));
}

void RdmaNetlink::execute(const NetlinkMessage& request, std::function<void(nlmsghdr*)> on_reply) {
    const auto replied = [](nl_msg* reply, void* handler) -> int {
        (*static_cast<decltype(on_reply)*>(handler))(nlmsg_hdr(reply));
        return NL_OK;
    };
    const auto refused = [](sockaddr_nl* /*kernel*/, nlmsgerr* refusal, void* error) -> int {
        *static_cast<int*>(error) = -refusal->error;
        return NL_STOP;
    };
    // A dump that fails says so in its last message.
    const auto finished = [](nl_msg* last, void* error) -> int {
        *static_cast<int*>(error) = -*static_cast<int*>(nlmsg_data(nlmsg_hdr(last)));
        return NL_STOP;
    };
    nl_sock* socket = socket_.get();
    int error = 0;

    check_netlink(nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, replied, &on_reply));
    check_netlink(nl_socket_modify_cb(socket, NL_CB_FINISH, NL_CB_CUSTOM, finished, &error));
    check_netlink(nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, refused, &error));
    check_netlink(nl_send_auto(socket, request.get()));

    const int result = nl_recvmsgs_default(socket);
    if (error)
        throw std::system_error(error, std::generic_category());
    check_netlink(result);
}

void RdmaNetlink::add_link(const std::string& name, std::string_view type,
                           const std::string& interface) {
    const NetlinkMessage request = request_for(RDMA_NLDEV_CMD_NEWLINK, NLM_F_ACK);

    check_netlink(nla_put_string(request.get(), RDMA_NLDEV_ATTR_DEV_NAME, name.c_str()));
    check_netlink(
        nla_put_string(request.get(), RDMA_NLDEV_ATTR_LINK_TYPE, std::string(type).c_str()));
    check_netlink(nla_put_string(request.get(), RDMA_NLDEV_ATTR_NDEV_NAME, interface.c_str()));
    execute(request);
}

void RdmaNetlink::delete_link(uint32_t index) {
    const NetlinkMessage request = request_for(RDMA_NLDEV_CMD_DELLINK, NLM_F_ACK);

    check_netlink(nla_put_u32(request.get(), RDMA_NLDEV_ATTR_DEV_INDEX, index));
    execute(request);
}

std::map<std::string, uint32_t> RdmaNetlink::devices() {
    std::map<std::string, uint32_t> devices;

    execute(request_for(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), [&](nlmsghdr* reply) {
        const nlattr* name = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_NAME);
        const nlattr* index = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_INDEX);

        if (name && index)
            devices[nla_get_string(name)] = nla_get_u32(index);
    });
    return devices;
}

std::map<uint32_t, std::string> RdmaNetlink::interfaces(uint32_t index) {
    const NetlinkMessage request = request_for(RDMA_NLDEV_CMD_PORT_GET, NLM_F_DUMP);
    std::map<uint32_t, std::string> interfaces;

    check_netlink(nla_put_u32(request.get(), RDMA_NLDEV_ATTR_DEV_INDEX, index));
    execute(request, [&](nlmsghdr* reply) {
        const nlattr* port = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_PORT_INDEX);
        const nlattr* name = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_NDEV_NAME);

        if (port && name)
            interfaces[nla_get_u32(port)] = nla_get_string(name);
    });
    return interfaces;
}

std::map<std::string, uint64_t> RdmaNetlink::counters(uint32_t index) {
    const NetlinkMessage request = request_for(RDMA_NLDEV_CMD_STAT_GET, 0);
    std::map<std::string, uint64_t> counters;

    check_netlink(nla_put_u32(request.get(), RDMA_NLDEV_ATTR_DEV_INDEX, index));
    check_netlink(nla_put_u32(request.get(), RDMA_NLDEV_ATTR_PORT_INDEX, 1));
    execute(request, [&](nlmsghdr* reply) {
        for (const nlattr* entry :
             children_of(nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS))) {
            const auto field = [entry](int type) {
                return nla_find(static_cast<nlattr*>(nla_data(entry)), nla_len(entry), type);
            };
            const nlattr* name = field(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
            const nlattr* value = field(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE);

            if (name && value)
                counters[nla_get_string(name)] = nla_get_u64(value);
        }
    });
    return counters;
}

std::vector<QueuePair> RdmaNetlink::queue_pairs(uint32_t index) {
    const NetlinkMessage request = request_for(RDMA_NLDEV_CMD_RES_QP_GET, NLM_F_DUMP);
    std::map<uint32_t, std::string> commands;
    std::vector<QueuePair> list;

    check_netlink(nla_put_u32(request.get(), RDMA_NLDEV_ATTR_DEV_INDEX, index));
    try {
        execute(request, [&](nlmsghdr* reply) {
            for (nlattr* entry : children_of(nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_RES_QP)))
                list.push_back(read_queue_pair(entry));
        });
    } catch (const std::system_error& error) {
        // The RDMA core gives this error for a device that has been removed.
        if (error.code() != std::errc::invalid_argument)
            throw;
    }
    for (QueuePair& qp : list) {
        if (!qp.pid)
            continue;
        if (!commands.contains(qp.pid))
            commands[qp.pid] = command_of(qp.pid);
        qp.owner = commands[qp.pid];
    }
    return list;
}

}  // namespace weft::admin
