// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes the weft command's requests for a device's explanations, for faults and for a tap. */

#include <linux/file.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <net/genetlink.h>
#include <weft/debug.h>

#include "port/namespace.h"
#include "port/tap.h"
#include "verbs/debug.h"
#include "verbs/device.h"
#include "verbs/inject.h"

static struct genl_family debug_family;

/* Returns it with a reference, or NULL. */
static struct weft_device *debug_get_device(const struct net *net, const struct nlattr *name)
{
	struct weft_device *found = NULL;
	enum weft_link_layer layer;
	struct weft_port *port;

	rcu_read_lock();
	for (layer = 0; layer < WEFT_LINK_LAYERS; layer++) {
		list_for_each_entry_rcu(port, weft_namespace_ports(net, layer), node) {
			struct weft_device *device = container_of(port, struct weft_device, port);

			if (!found && !nla_strcmp(name, device->ib.name) &&
			    ib_device_try_get(&device->ib))
				found = device;
		}
	}
	rcu_read_unlock();
	return found;
}

/*
 * Explanations hold addresses and keys.
 * The root of a container sees only the users that it maps, and never the kernel's own QPs.
 */
static bool debug_may_see(const struct sk_buff *request, const struct weft_explanation *explanation)
{
	struct user_namespace *user_ns = sock_net(request->sk)->user_ns;
	kuid_t owner = KUIDT_INIT(explanation->owner.uid);

	if (explanation->why.flags & WEFT_WHY_PUBLIC)
		return true;
	/* A setuid program can be made to write to another user's socket. */
	if (uid_eq(owner, current_euid()) && uid_eq(owner, NETLINK_CB(request).sk->sk_uid))
		return true;
	if (!uid_valid(owner) || !kuid_has_mapping(user_ns, owner))
		user_ns = &init_user_ns;
	return netlink_ns_capable(request, user_ns, CAP_SYS_ADMIN);
}

static int debug_put_explanation(struct sk_buff *reply, struct weft_explanation *explanation)
{
	struct weft_owner *owner = &explanation->owner;

	if (owner->uid != WEFT_KERNEL_UID)
		owner->uid = from_kuid_munged(current_user_ns(), KUIDT_INIT(owner->uid));
	if (task_active_pid_ns(current) != &init_pid_ns)
		owner->pid = 0;
	return nla_put(reply, WEFT_DEBUG_ATTR_EXPLANATION, sizeof(*explanation), explanation);
}

static int debug_explain(struct weft_device *device, const struct sk_buff *request,
			 struct genl_info *info)
{
	size_t size = WEFT_JOURNAL_ENTRIES * nla_total_size(sizeof(struct weft_explanation));
	struct sk_buff *reply = genlmsg_new(size, GFP_KERNEL);
	void *header;
	u32 index;
	int err;

	if (!reply)
		return -ENOMEM;

	header = genlmsg_put_reply(reply, info, &debug_family, 0, WEFT_DEBUG_EXPLAIN);
	err = header ? 0 : -EMSGSIZE;
	for (index = 0; index < WEFT_JOURNAL_ENTRIES && !err; index++) {
		struct weft_explanation explanation = weft_port_explanation(&device->port, index);

		if (explanation.id && debug_may_see(request, &explanation))
			err = debug_put_explanation(reply, &explanation);
	}
	if (err) {
		nlmsg_free(reply);
		return err;
	}

	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int debug_inject(struct weft_device *device, struct genl_info *info)
{
	struct weft_injection injection;

	if (GENL_REQ_ATTR_CHECK(info, WEFT_DEBUG_ATTR_INJECTION))
		return -EINVAL;

	nla_memcpy(&injection, info->attrs[WEFT_DEBUG_ATTR_INJECTION], sizeof(injection));
	return weft_device_inject(device, &injection);
}

static int debug_reply_with_tap(struct genl_info *info, int fd)
{
	struct sk_buff *reply = genlmsg_new(nla_total_size(sizeof(u32)), GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;

	header = genlmsg_put_reply(reply, info, &debug_family, 0, WEFT_DEBUG_TAP);
	if (!header || nla_put_u32(reply, WEFT_DEBUG_ATTR_TAP, fd)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

/* For those who could run tcpdump on the device's interface. */
static int debug_tap(struct weft_device *device, const struct sk_buff *request,
		     struct genl_info *info)
{
	struct file *file;
	int fd, err;

	if (!netlink_net_capable(request, CAP_NET_RAW))
		return -EPERM;

	file = weft_tap_open(&device->port);
	if (IS_ERR(file))
		return PTR_ERR(file);

	fd = get_unused_fd_flags(O_CLOEXEC);
	err = fd < 0 ? fd : debug_reply_with_tap(info, fd);
	if (!err) {
		fd_install(fd, file);
		return 0;
	}

	if (fd >= 0)
		put_unused_fd(fd);
	fput(file);
	return err;
}

static int debug_doit(struct sk_buff *request, struct genl_info *info)
{
	struct weft_device *device;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, WEFT_DEBUG_ATTR_NAME))
		return -EINVAL;

	device = debug_get_device(genl_info_net(info), info->attrs[WEFT_DEBUG_ATTR_NAME]);
	if (!device)
		return -ENODEV;

	if (info->genlhdr->cmd == WEFT_DEBUG_TAP)
		err = debug_tap(device, request, info);
	else if (info->genlhdr->cmd == WEFT_DEBUG_INJECT)
		err = debug_inject(device, info);
	else
		err = debug_explain(device, request, info);
	ib_device_put(&device->ib);
	return err;
}

static const struct nla_policy debug_policy[WEFT_DEBUG_ATTRS] = {
	[WEFT_DEBUG_ATTR_NAME] = { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[WEFT_DEBUG_ATTR_INJECTION] = NLA_POLICY_EXACT_LEN(sizeof(struct weft_injection)),
};

static const struct genl_small_ops debug_commands[] = {
	{ .cmd = WEFT_DEBUG_EXPLAIN, .doit = debug_doit },
	{ .cmd = WEFT_DEBUG_INJECT, .doit = debug_doit, .flags = GENL_ADMIN_PERM },
	{ .cmd = WEFT_DEBUG_TAP, .doit = debug_doit },
};

static struct genl_family debug_family __ro_after_init = {
	.name = WEFT_DEBUG_NAME,
	.version = WEFT_DEBUG_VERSION,
	.maxattr = WEFT_DEBUG_ATTRS - 1,
	.policy = debug_policy,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.small_ops = debug_commands,
	.n_small_ops = ARRAY_SIZE(debug_commands),
};

int weft_debug_init(void)
{
	return genl_register_family(&debug_family);
}

void weft_debug_exit(void)
{
	genl_unregister_family(&debug_family);
}
