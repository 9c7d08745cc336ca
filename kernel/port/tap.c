// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A tap is a ring of records, which the data path fills and a file empties. The tap lasts as
 * long as its file, so a reader that is killed leaves nothing behind. The data path never
 * waits for the reader: what finds no room is counted.
 */

#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <weft/tap.h>

#include "port/tap.h"

#define TAP_RING_SIZE	SZ_32M

struct weft_tap {
	struct weft_port *port;		/* under taps_lock; NULL once it is detached */
	struct mutex read_lock;		/* lets one reader at a time move @tail */
	wait_queue_head_t readable;
	u8 *ring;

	spinlock_t lock;		/* guards the rest, and the free part of the ring */
	u32 head;			/* counts the bytes written */
	u32 tail;			/* counts the bytes read */
	u64 lost;			/* since the last record */
	bool has_ended;
};

/* Guards each port's tap, each tap's port, and their count. */
static DEFINE_MUTEX(taps_lock);
unsigned int weft_tapped_ports __read_mostly;

/* How many of @size bytes lie before the end of the ring. */
static u32 tap_before_wrap(u32 position, u32 size)
{
	return min_t(u32, size, TAP_RING_SIZE - position % TAP_RING_SIZE);
}

static bool tap_put_payload(struct weft_tap *tap, const struct sk_buff *skb, u32 offset, u32 length)
{
	u32 position = tap->head + sizeof(struct weft_tap_record);
	u32 part = tap_before_wrap(position, length);

	lockdep_assert_held(&tap->lock);

	/* The last record must always fit. */
	return length <= U16_MAX &&
	       position + length - tap->tail <= TAP_RING_SIZE - sizeof(struct weft_tap_record) &&
	       !skb_copy_bits(skb, offset, tap->ring + position % TAP_RING_SIZE, part) &&
	       !skb_copy_bits(skb, offset + part, tap->ring, length - part);
}

/* Its payload is in place already. */
static void tap_put_record(struct weft_tap *tap, struct weft_tap_record *record)
{
	u32 part = tap_before_wrap(tap->head, sizeof(*record));

	lockdep_assert_held(&tap->lock);

	record->time_ns = ktime_get_real_ns();
	record->lost = tap->lost;
	memcpy(tap->ring + tap->head % TAP_RING_SIZE, record, part);
	memcpy(tap->ring, (u8 *)record + part, sizeof(*record) - part);
	tap->head += sizeof(*record) + record->length;
	tap->lost = 0;
}

static void tap_copy(const struct weft_port *port, const struct sk_buff *skb, u32 offset,
		     u32 length, const struct weft_headers *headers, u32 segment_size)
{
	struct weft_tap_record record = { .length = length, .segment_size = segment_size };
	struct weft_tap *tap = rcu_dereference(port->tap);

	if (!tap)
		return;

	memcpy(record.ip, &headers->ipv6, sizeof(record.ip));
	memcpy(record.udp, &headers->udp, sizeof(record.udp));

	spin_lock_bh(&tap->lock);
	if (!tap->has_ended && tap_put_payload(tap, skb, offset, length))
		tap_put_record(tap, &record);
	else
		tap->lost += segment_size ? DIV_ROUND_UP(length, segment_size) : 1;
	spin_unlock_bh(&tap->lock);
	wake_up_interruptible(&tap->readable);
}

/* Under RCU. @skb holds only a UDP payload. */
void weft_tap_sent(const struct weft_port *port, const struct sk_buff *skb,
		   const struct weft_headers *headers, u16 ip_id, u32 segment_size)
{
	struct weft_headers first = *headers;

	if (first.ipv4.version == 4)
		first.ipv4.id = htons(ip_id);
	tap_copy(port, skb, 0, skb->len, &first, segment_size);
}

/* Under RCU. @skb has come from UDP, and those of its bytes are whole packets. */
void weft_tap_received(const struct weft_port *port, const struct sk_buff *skb, u32 offset,
		       u32 length)
{
	struct weft_headers headers = { .ipv6 = {}, .udp = *udp_hdr(skb) };

	if (ip_hdr(skb)->version == 4)
		headers.ipv4 = *ip_hdr(skb);
	else
		headers.ipv6 = *ipv6_hdr(skb);
	tap_copy(port, skb, offset, length, &headers, skb_shinfo(skb)->gso_size);
}

/* It stays on its port, so that a port never has more than one ring. */
static void tap_stop(struct weft_tap *tap)
{
	struct weft_tap_record last = {};

	spin_lock_bh(&tap->lock);
	if (!tap->has_ended)
		tap_put_record(tap, &last);
	tap->has_ended = true;
	spin_unlock_bh(&tap->lock);
	wake_up_interruptible(&tap->readable);
}

static void tap_detach(struct weft_tap *tap)
{
	lockdep_assert_held(&taps_lock);
	if (!tap->port)
		return;

	RCU_INIT_POINTER(tap->port->tap, NULL);
	WRITE_ONCE(weft_tapped_ports, weft_tapped_ports - 1);
	tap->port = NULL;
	tap_stop(tap);
}

/* Ends the file of the port's tap, if it has one. */
void weft_tap_remove(struct weft_port *port)
{
	struct weft_tap *tap;

	mutex_lock(&taps_lock);
	tap = rcu_dereference_protected(port->tap, lockdep_is_held(&taps_lock));
	if (tap)
		tap_detach(tap);
	mutex_unlock(&taps_lock);
}

/* Returns false if a reader must wait. */
static bool tap_count_unread(struct weft_tap *tap, u32 *unread)
{
	bool has_ended;

	spin_lock_bh(&tap->lock);
	*unread = tap->head - tap->tail;
	has_ended = tap->has_ended;
	spin_unlock_bh(&tap->lock);
	return *unread || has_ended;
}

static ssize_t tap_take(struct weft_tap *tap, char __user *buffer, size_t size)
{
	u32 unread;

	lockdep_assert_held(&tap->read_lock);
	if (wait_event_interruptible(tap->readable, tap_count_unread(tap, &unread)))
		return -ERESTARTSYS;

	size = tap_before_wrap(tap->tail, min_t(size_t, size, unread));
	if (copy_to_user(buffer, tap->ring + tap->tail % TAP_RING_SIZE, size))
		return -EFAULT;

	spin_lock_bh(&tap->lock);
	tap->tail += size;
	spin_unlock_bh(&tap->lock);
	return size;
}

static ssize_t tap_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct weft_tap *tap = file->private_data;
	ssize_t result;

	if (mutex_lock_interruptible(&tap->read_lock))
		return -ERESTARTSYS;
	result = tap_take(tap, buffer, size);
	mutex_unlock(&tap->read_lock);
	return result;
}

static long tap_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	if (command != WEFT_TAP_STOP)
		return -ENOTTY;

	tap_stop(file->private_data);
	return 0;
}

static void tap_free(struct weft_tap *tap)
{
	mutex_destroy(&tap->read_lock);
	vfree(tap->ring);
	kfree(tap);
}

static int tap_release(struct inode *inode, struct file *file)
{
	mutex_lock(&taps_lock);
	tap_detach(file->private_data);
	mutex_unlock(&taps_lock);
	synchronize_net();
	tap_free(file->private_data);
	return 0;
}

static const struct file_operations tap_operations = {
	.owner = THIS_MODULE,
	.read = tap_read,
	.unlocked_ioctl = tap_ioctl,
	.compat_ioctl = tap_ioctl,
	.release = tap_release,
};

static struct file *tap_create_file(void)
{
	struct weft_tap *tap = kzalloc(sizeof(*tap), GFP_KERNEL_ACCOUNT);
	struct file *file = ERR_PTR(-ENOMEM);

	if (!tap)
		return file;

	mutex_init(&tap->read_lock);
	init_waitqueue_head(&tap->readable);
	spin_lock_init(&tap->lock);
	tap->ring = __vmalloc(TAP_RING_SIZE, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (tap->ring)
		file = anon_inode_getfile("[weft-tap]", &tap_operations, tap, O_RDONLY);
	if (IS_ERR(file))
		tap_free(tap);
	return file;
}

static bool tap_attach(struct weft_tap *tap, struct weft_port *port)
{
	mutex_lock(&taps_lock);
	if (!weft_port_is_tapped(port)) {
		tap->port = port;
		rcu_assign_pointer(port->tap, tap);
		WRITE_ONCE(weft_tapped_ports, weft_tapped_ports + 1);
	}
	mutex_unlock(&taps_lock);
	return tap->port;
}

/* A port has at most one tap. Its device must stay registered during the call. */
struct file *weft_tap_open(struct weft_port *port)
{
	struct file *file;

	if (port->link->is_stream)
		return ERR_PTR(-EOPNOTSUPP);

	file = tap_create_file();
	if (IS_ERR(file))
		return file;
	if (!tap_attach(file->private_data, port)) {
		fput(file);
		return ERR_PTR(-EBUSY);
	}

	/* Visits that began earlier may still be taking the shortcut. */
	synchronize_net();
	return file;
}
