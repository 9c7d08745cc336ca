// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The doorbell file. A uverbs command costs several copies, lookups and reference counts,
 * whereas an ioctl on this file costs one RCU lookup. The file is a uverbs object, so the
 * RDMA core disarms it when its context is closed or its device is removed.
 */

#include <rdma/uverbs_types.h>
#include <weft/commands.h>

#define UVERBS_MODULE_NAME weft
#include <rdma/uverbs_named_ioctl.h>

#include "port/inject.h"
#include "sched/endpoint.h"
#include "sched/pool.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/doorbell.h"

struct weft_doorbell {
	struct ib_uobject object;
	struct weft_port __rcu *port;		/* NULL once disarmed */
	const struct ib_ucontext *context;	/* only ever compared */
	struct weft_account *account;		/* under RCU, while it is armed */
};

static struct weft_endpoint *doorbell_find_endpoint(const struct weft_doorbell *doorbell,
						    unsigned long qpn)
{
	const struct weft_port *port = rcu_dereference(doorbell->port);
	struct weft_endpoint *endpoint;

	if (!port)
		return ERR_PTR(-EIO);

	endpoint = qpn <= WEFT_QPN_MASK ? weft_endpoint_find(port->net, qpn) : NULL;
	return endpoint && endpoint->context == doorbell->context ? endpoint : ERR_PTR(-EINVAL);
}

/* TCP may sleep, so a stream is visited outside RCU. */
static long doorbell_ring(const struct weft_doorbell *doorbell, bool sends, unsigned long qpn)
{
	struct weft_endpoint *endpoint;
	struct weft_task *task;
	bool is_stream;

	rcu_read_lock();
	endpoint = doorbell_find_endpoint(doorbell, qpn);
	if (IS_ERR(endpoint)) {
		rcu_read_unlock();
		return PTR_ERR(endpoint);
	}

	weft_account_inherit(doorbell->account);
	task = sends ? &endpoint->requester : &endpoint->responder;
	if (sends)
		weft_endpoint_note_poster(endpoint);
	is_stream = weft_endpoint_is_streaming(endpoint) && weft_endpoint_try_get(endpoint);
	if (!is_stream)
		weft_task_ring(task);
	rcu_read_unlock();

	if (is_stream) {
		weft_task_ring_stream(task);
		weft_endpoint_put(endpoint);
	}
	return 0;
}

static void doorbell_run_job(const struct weft_doorbell *doorbell)
{
	struct weft_job *job = NULL;

	rcu_read_lock();
	if (rcu_dereference(doorbell->port))
		job = weft_worker_help(weft_pool_worker(weft_account_pool(doorbell->account),
							raw_smp_processor_id()),
				       doorbell->context);
	rcu_read_unlock();

	if (job)
		job->run(job);
}

/* A program can add only to its own explanations. */
static long doorbell_explain(const struct weft_doorbell *doorbell, const void __user *argument)
{
	const struct weft_port *port;
	struct weft_why why;

	if (copy_from_user(&why, argument, sizeof(why)))
		return -EFAULT;
	if (!weft_reason_is_refusal(why.reason) || why.flags & ~WEFT_WHY_ROUTINE)
		return -EINVAL;

	rcu_read_lock();
	port = rcu_dereference(doorbell->port);
	if (port)
		weft_port_explain(port, &why, weft_account_owner(doorbell->account), 1);
	rcu_read_unlock();
	return port ? 0 : -EIO;
}

static long doorbell_note_call(const struct weft_doorbell *doorbell, unsigned long verb)
{
	struct weft_port *port;
	long result = -EIO;

	rcu_read_lock();
	port = rcu_dereference(doorbell->port);
	if (port)
		result = weft_port_inject_into_call(port, verb,
						    weft_account_owner(doorbell->account));
	rcu_read_unlock();
	return result;
}

static long doorbell_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct weft_doorbell *doorbell =
		container_of(file->private_data, struct weft_doorbell, object);

	if (!_IOC_SIZE(command))
		command &= ~IOC_IN;

	if (command == WEFT_DOORBELL_PROGRESS) {
		doorbell_run_job(doorbell);
		return 0;
	}
	if (command == WEFT_DOORBELL_EXPLAIN)
		return doorbell_explain(doorbell, (const void __user *)argument);
	if (command == WEFT_DOORBELL_CALL)
		return doorbell_note_call(doorbell, argument);
	if (command != WEFT_DOORBELL_SEND && command != WEFT_DOORBELL_RECV)
		return -ENOTTY;

	return doorbell_ring(doorbell, command == WEFT_DOORBELL_SEND, argument);
}

/* The file is open only for reading, so a shared mapping can never be made writable. */
static int doorbell_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct weft_doorbell *doorbell =
		container_of(file->private_data, struct weft_doorbell, object);
	struct page *status = NULL;
	struct weft_port *port;
	int err;

	if (vma->vm_flags & VM_MAYWRITE || vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;

	rcu_read_lock();
	port = rcu_dereference(doorbell->port);
	if (port) {
		status = port->injector->status;
		get_page(status);
	}
	rcu_read_unlock();
	if (!status)
		return -EIO;

	err = vm_insert_page(vma, vma->vm_start, status);
	put_page(status);
	return err;
}

static const struct file_operations doorbell_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = doorbell_ioctl,
	.compat_ioctl = doorbell_ioctl,
	.mmap = doorbell_mmap,
	.release = uverbs_uobject_fd_release,
};

static int UVERBS_HANDLER(WEFT_METHOD_DOORBELL_OPEN)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *object = uverbs_attr_get_uobject(attrs, WEFT_ATTR_DOORBELL_OPEN_FD);
	struct weft_doorbell *doorbell = container_of(object, struct weft_doorbell, object);

	doorbell->context = attrs->context;
	doorbell->account = weft_context_of(attrs->context)->account;
	RCU_INIT_POINTER(doorbell->port, &weft_device_of(attrs->context->device)->port);
	return 0;
}

/* The port and the account last for a grace period after their context. */
static void doorbell_disarm(struct ib_uobject *object, enum rdma_remove_reason reason)
{
	RCU_INIT_POINTER(container_of(object, struct weft_doorbell, object)->port, NULL);
}

DECLARE_UVERBS_NAMED_METHOD(WEFT_METHOD_DOORBELL_OPEN,
			    UVERBS_ATTR_FD(WEFT_ATTR_DOORBELL_OPEN_FD, WEFT_OBJECT_DOORBELL,
					   UVERBS_ACCESS_NEW, UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(WEFT_OBJECT_DOORBELL,
			    UVERBS_TYPE_ALLOC_FD(sizeof(struct weft_doorbell), doorbell_disarm,
						 &doorbell_operations, "[weft-doorbell]", O_RDONLY),
			    &UVERBS_METHOD(WEFT_METHOD_DOORBELL_OPEN));

const struct uapi_definition weft_doorbell_definitions[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(WEFT_OBJECT_DOORBELL),
	{}
};
