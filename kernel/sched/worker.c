// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Verbs programs spin, so these threads must take the CPU from them at once. A
 * workqueue's cannot be given the short time slice that makes EEVDF do that.
 */

#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/smpboot.h>
#include <linux/time64.h>
#include <uapi/linux/sched/types.h>

#include "sched/worker.h"

#define TIME_SLICE_NS	(100 * NSEC_PER_USEC)
/* Three parts of a busy CPU in four. With more, a busy peer could starve every program. */
#define NICENESS	(-5)

struct weft_worker {
	spinlock_t lock;	/* guards the rest; taken in any context */
	struct list_head jobs;
	bool accepting;		/* false while its CPU is offline, or nearly so */
};

static DEFINE_PER_CPU(struct weft_worker, workers);
static DEFINE_PER_CPU(struct task_struct *, threads);

static bool offer(struct weft_job *job, unsigned int cpu, bool insist)
{
	struct weft_worker *worker = per_cpu_ptr(&workers, cpu);
	unsigned long flags;
	bool taken;

	spin_lock_irqsave(&worker->lock, flags);
	taken = worker->accepting || insist;
	if (taken)
		list_add_tail(&job->node, &worker->jobs);
	spin_unlock_irqrestore(&worker->lock, flags);

	if (taken)
		wake_up_process(per_cpu(threads, cpu));
	return taken;
}

/* The job must not be queued already. It runs elsewhere if @cpu is going away. */
void weft_worker_queue(struct weft_job *job, unsigned int cpu)
{
	if (offer(job, cpu, false))
		return;
	for_each_online_cpu(cpu)
		if (offer(job, cpu, false))
			return;

	/* Just after the module has loaded, no thread may have started yet. */
	offer(job, cpumask_first(cpu_online_mask), true);
}

/* A program can be put off for long while it sleeps, and so may hold up only its own work. */
static bool is_fit_for(const struct weft_job *job, const void *context)
{
	return !context || !job->may_sleep || job->context == context;
}

/* For a program's @context, or with NULL for the kernel. */
static struct weft_job *take(unsigned int cpu, const void *context)
{
	struct weft_worker *worker = per_cpu_ptr(&workers, cpu);
	struct weft_job *job;

	spin_lock_irq(&worker->lock);
	job = list_first_entry_or_null(&worker->jobs, struct weft_job, node);
	if (job && is_fit_for(job, context))
		list_del(&job->node);
	else
		job = NULL;
	spin_unlock_irq(&worker->lock);
	return job;
}

/* Runs one of this CPU's jobs: in its thread, or in a task that would otherwise just spin. */
void weft_worker_help(const void *context)
{
	struct weft_job *job;
	bool may_sleep;

	/* Nobody else would run a job that a preempted task has taken. */
	local_bh_disable();
	job = take(smp_processor_id(), context);
	may_sleep = job && job->may_sleep;
	if (job && !may_sleep)
		job->run(job);
	local_bh_enable();

	if (may_sleep)
		job->run(job);
}

static void set_accepting(unsigned int cpu, bool accepting)
{
	struct weft_worker *worker = per_cpu_ptr(&workers, cpu);

	spin_lock_irq(&worker->lock);
	worker->accepting = accepting;
	spin_unlock_irq(&worker->lock);
}

static int thread_should_run(unsigned int cpu)
{
	return !list_empty(&per_cpu_ptr(&workers, cpu)->jobs);
}

static void thread_run(unsigned int cpu)
{
	weft_worker_help(NULL);
	cond_resched();
}

static void thread_unpark(unsigned int cpu)
{
	set_accepting(cpu, true);
}

static void thread_setup(unsigned int cpu)
{
	const struct sched_attr attr = {
		.sched_policy = SCHED_NORMAL,
		.sched_nice = NICENESS,
		.sched_runtime = TIME_SLICE_NS,
	};

	WARN_ON_ONCE(sched_setattr_nocheck(current, &attr));
	thread_unpark(cpu);
}

static void thread_park(unsigned int cpu)
{
	struct weft_job *job;

	set_accepting(cpu, false);
	while ((job = take(cpu, NULL)))
		weft_worker_queue(job, cpu);
}

static struct smp_hotplug_thread worker_threads = {
	.store = &threads,
	.thread_should_run = thread_should_run,
	.thread_fn = thread_run,
	.setup = thread_setup,
	.park = thread_park,
	.unpark = thread_unpark,
	.thread_comm = "weft/%u",
};

int weft_worker_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct weft_worker *worker = per_cpu_ptr(&workers, cpu);

		spin_lock_init(&worker->lock);
		INIT_LIST_HEAD(&worker->jobs);
	}
	return smpboot_register_percpu_thread(&worker_threads);
}

/* What is still queued belongs to closed QPs, and only has a reference to drop. */
void weft_worker_exit(void)
{
	struct weft_job *job;
	unsigned int cpu;

	smpboot_unregister_percpu_thread(&worker_threads);
	for_each_possible_cpu(cpu)
		while ((job = take(cpu, NULL)))
			job->run(job);
}
