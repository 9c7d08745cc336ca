/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Fetches the page that one half of a QP waits for, while all else goes on. */
#ifndef WEFT_PAGING_FAULT_H
#define WEFT_PAGING_FAULT_H

struct weft_runner;
struct weft_visit;

int weft_fault_init(void);
void weft_fault_exit(void);

/* Under the runner's lock. */
void weft_fault_end_visit(struct weft_runner *runner, struct weft_visit *visit);
void weft_fault_forget(struct weft_runner *runner);

#endif /* WEFT_PAGING_FAULT_H */
