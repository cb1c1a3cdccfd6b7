/* The processors and memory that the process may use, and a parallel for loop. */
#pragma once
#include "core/status.h"

#include <stddef.h>

/* The processors that this process may run on, or its cgroup's quota, rounded up, if that is less.
 */
size_t gs_processor_count(void);

/* The machine's memory, or the cgroup's limit if that is less. */
size_t gs_memory_limit_bytes(void);

typedef gs_status gs_task(void *context, size_t index, gs_error *err);

/* Runs `task` for each index below `count` on up to `threads` threads, the caller's among them.
 * After a failure no more are begun, and the first failure is returned. */
gs_status gs_parallel_for(size_t count, size_t threads, gs_task *task, void *context,
                          gs_error *err);

/* The limits that Linux's control groups, of either version, put on this process, as in a container
 * or a systemd unit. Each is the tightest of its own group's and its ancestors'. */

/* `root` is "" except in tests. Both give INFINITY where there is no limit. */
double gs_cgroup_processors(const char *root);
double gs_cgroup_memory_bytes(const char *root);
