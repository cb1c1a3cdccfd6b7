#include "core/parallel.h"

#include "core/backoff.h"
#include "core/memory.h"
#include "core/thread.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

typedef struct {
    gs_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    _Atomic gs_status status;
    gs_error *err;
    bool frees_space; /* as the caller does (core/backoff.h) */
} shared_work;

static double cgroup_processors, cgroup_memory_bytes;
static pthread_once_t cgroup_once = PTHREAD_ONCE_INIT;

static void read_cgroup(void)
{
    cgroup_processors = ceil(gs_cgroup_processors(""));
    cgroup_memory_bytes = gs_cgroup_memory_bytes("");
}

size_t gs_processor_count(void)
{
    pthread_once(&cgroup_once, read_cgroup);
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return (size_t)fmin(count, cgroup_processors);
}

size_t gs_memory_limit_bytes(void)
{
    pthread_once(&cgroup_once, read_cgroup);
    return (size_t)fmin((double)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                        cgroup_memory_bytes);
}

static void *take_tasks(void *argument)
{
    shared_work *work = argument;
    gs_backoff_set_frees_space(work->frees_space);
    for (size_t i = work->next++; i < work->count && work->status == GS_OK; i = work->next++) {
        gs_error err;
        gs_status status = work->task(work->context, i, &err), none_yet = GS_OK;
        if (status != GS_OK && atomic_compare_exchange_strong(&work->status, &none_yet, status))
            *work->err = err;
    }
    return NULL;
}

gs_status gs_parallel_for(size_t count, size_t threads, gs_task *task, void *context, gs_error *err)
{
    shared_work work = {.task = task,
                        .context = context,
                        .count = count,
                        .err = err,
                        .frees_space = gs_backoff_frees_space()};
    size_t wanted = GS_MIN(count, threads);
    gs_thread *others = gs_alloc(wanted, sizeof *others);
    /* The tasks of a thread that cannot start fall to the rest. */
    for (size_t i = 1; i < wanted; i++)
        if (gs_thread_start(&others[i], take_tasks, &work, &(gs_error){0}) != GS_OK)
            break;
    take_tasks(&work);
    for (size_t i = 1; i < wanted; i++)
        gs_thread_join(&others[i]);
    free(others);
    return work.status;
}
