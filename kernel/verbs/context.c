// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Contexts, PDs and XRC domains. The udata helpers accept NULL, which a kernel user passes. */

#include <linux/uaccess.h>
#include <rdma/uverbs_ioctl.h>

#include "verbs/context.h"
#include "verbs/device.h"

/* A shorter command is from an older provider. A longer one must have zeros in its new fields. */
int weft_udata_read(struct ib_udata *udata, void *command, size_t size)
{
	if (!udata)
		return 0;
	if (udata->inlen > size && !ib_is_udata_cleared(udata, size, udata->inlen - size))
		return -EOPNOTSUPP;
	if (!size)
		return 0;

	memset(command, 0, size);
	return ib_copy_from_udata(command, udata, min(size, udata->inlen));
}

int weft_udata_write(struct ib_udata *udata, const void *response, size_t size)
{
	if (!udata)
		return 0;
	if (udata->outlen < size)
		return -EINVAL;
	if (udata->outlen > size && clear_user(udata->outbuf + size, udata->outlen - size))
		return -EFAULT;
	return size ? ib_copy_to_udata(udata, (void *)response, size) : 0;
}

/* For a command that takes no private data. */
int weft_udata_exchange(struct ib_udata *udata, const void *response, size_t size)
{
	return weft_udata_read(udata, NULL, 0) ?: weft_udata_write(udata, response, size);
}

struct ib_ucontext *weft_udata_context(struct ib_udata *udata)
{
	return udata ? &rdma_udata_to_drv_context(udata, struct weft_context, ib)->ib : NULL;
}

static int context_open_account(struct weft_account **account)
{
	*account = weft_account_open();
	return PTR_ERR_OR_ZERO(*account);
}

int weft_context_alloc(struct ib_ucontext *ib, struct ib_udata *udata)
{
	struct weft_context *context = weft_context_of(ib);

	weft_arenas_init(&context->arenas);
	return weft_device_check_opener(ib->device) ?: weft_udata_exchange(udata, NULL, 0) ?:
	       context_open_account(&context->account);
}

/*
 * The RDMA core removes a device that programs have open only if this exists. Their
 * mappings are ordinary pages, and need no revoking.
 */
void weft_context_disassociate(struct ib_ucontext *ib)
{
}

void weft_context_release(struct ib_ucontext *ib)
{
	weft_account_close(weft_context_of(ib)->account);
}

/* Lets another process import a context. Weft has nothing of its own to tell it. */
int weft_context_query(struct ib_ucontext *ib, struct uverbs_attr_bundle *attrs)
{
	return 0;
}

/* Only programs have XRC. */
int weft_xrcd_alloc(struct ib_xrcd *ib, struct ib_udata *udata)
{
	int err;

	if (!udata)
		return -EOPNOTSUPP;

	err = weft_udata_exchange(udata, NULL, 0) ?:
	      weft_device_charge(ib->device, WEFT_OBJECT_XRCD);
	if (err)
		return err;

	err = context_open_account(&weft_xrcd_of(ib)->account);
	if (err)
		weft_device_uncharge(ib->device, WEFT_OBJECT_XRCD);
	return err;
}

int weft_xrcd_dealloc(struct ib_xrcd *ib, struct ib_udata *udata)
{
	weft_account_close(weft_xrcd_of(ib)->account);
	weft_device_uncharge(ib->device, WEFT_OBJECT_XRCD);
	return 0;
}

int weft_pd_alloc(struct ib_pd *ib, struct ib_udata *udata)
{
	int err = weft_udata_exchange(udata, NULL, 0) ?:
		  weft_device_charge(ib->device, WEFT_OBJECT_PD);

	if (!err && !ib->uobject)
		atomic_inc(&weft_device_of(ib->device)->kernel_pds);
	return err;
}

int weft_pd_dealloc(struct ib_pd *ib, struct ib_udata *udata)
{
	weft_device_uncharge(ib->device, WEFT_OBJECT_PD);
	/* Last, since a removal that waits for this goes on once it is zero. */
	if (!ib->uobject)
		atomic_dec(&weft_device_of(ib->device)->kernel_pds);
	return 0;
}
