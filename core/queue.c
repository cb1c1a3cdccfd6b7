#include "core/queue.h"

#include "core/clock.h"
#include "core/memory.h"

#include <pthread.h>

typedef struct {
    void *item;
    size_t bytes;
} slot;

struct gs_queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t capacity, first, count;
    size_t max_bytes, bytes;
    slot slots[];
};

gs_queue *gs_queue_new(size_t capacity)
{
    return gs_queue_new_sized(capacity, SIZE_MAX);
}

gs_queue *gs_queue_new_sized(size_t capacity, size_t max_bytes)
{
    gs_queue *queue = gs_alloc(1, sizeof *queue + capacity * sizeof(slot));
    queue->capacity = capacity;
    queue->max_bytes = max_bytes;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&queue->lock, NULL);
    return queue;
}

void gs_queue_free(gs_queue *queue)
{
    if (!queue)
        return;
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static bool has_room(const gs_queue *queue)
{
    return queue->count < queue->capacity && queue->bytes < queue->max_bytes;
}

static bool has_item(const gs_queue *queue)
{
    return queue->count > 0;
}

/* Called with the lock held. */
static bool wait_until(gs_queue *queue, bool (*holds)(const gs_queue *), int64_t timeout_ms)
{
    int64_t until_ms = gs_monotonic_ms() + timeout_ms;
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    while (!holds(queue) && gs_monotonic_ms() < until_ms)
        if (timeout_ms == GS_FOREVER_MS)
            pthread_cond_wait(&queue->changed, &queue->lock);
        else
            pthread_cond_timedwait(&queue->changed, &queue->lock, &until);
    return holds(queue);
}

bool gs_queue_push(gs_queue *queue, void *item, int64_t timeout_ms)
{
    return gs_queue_push_sized(queue, item, 0, timeout_ms);
}

bool gs_queue_push_sized(gs_queue *queue, void *item, size_t bytes, int64_t timeout_ms)
{
    pthread_mutex_lock(&queue->lock);
    bool is_pushed = wait_until(queue, has_room, timeout_ms);
    if (is_pushed) {
        queue->slots[(queue->first + queue->count++) % queue->capacity] = (slot){item, bytes};
        queue->bytes += bytes;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return is_pushed;
}

bool gs_queue_pop(gs_queue *queue, void **item, int64_t timeout_ms)
{
    pthread_mutex_lock(&queue->lock);
    bool is_popped = wait_until(queue, has_item, timeout_ms);
    if (is_popped) {
        *item = queue->slots[queue->first].item;
        queue->bytes -= queue->slots[queue->first].bytes;
        queue->first = (queue->first + 1) % queue->capacity;
        queue->count--;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return is_popped;
}
