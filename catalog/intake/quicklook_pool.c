#include "catalog/intake/quicklook_pool.h"

#include "core/clock.h"
#include "core/thread.h"

enum {
    MAX_DOWNLOADS = 64,
    MAX_DOWNLOADS_PER_ORIGIN = 8,
    WAIT_MS = 2000,
    POLL_MS = 5,
    REMEMBER_MS = 30 * 1000, /* a download's result, and so whether its host is slow */
};

typedef struct {
    const gs_catalog_intake *intake;
    json_t *item; /* NULL while the slot is free */
    gs_strings urls;
    char *origin; /* of the first URL */
    gs_thread thread;
    int64_t started_ms;
    bool is_delivered;

    /* The download's thread owns the result until it sets `finished_ms`. */
    _Atomic int64_t finished_ms;
    gs_status status;
    gs_error err;
    gs_buffer image;
} download;

struct gs_quicklook_pool {
    const gs_catalog_intake *intake;
    pthread_mutex_t lock;
    download downloads[MAX_DOWNLOADS];
};

typedef struct {
    const json_t *item;
    gs_strings urls;
    char *origin;
    int64_t started_ms;
} request;

gs_quicklook_pool *gs_quicklook_pool_new(const gs_catalog_intake *intake)
{
    return gs_new(gs_quicklook_pool, .intake = intake, .lock = PTHREAD_MUTEX_INITIALIZER);
}

static void release(download *slot)
{
    gs_thread_join(&slot->thread);
    json_decref(slot->item);
    gs_strings_free(&slot->urls);
    free(slot->origin);
    gs_buffer_free(&slot->image);
    *slot = (download){0};
}

void gs_quicklook_pool_free(gs_quicklook_pool *pool)
{
    for (size_t i = 0; pool && i < MAX_DOWNLOADS; i++)
        release(&pool->downloads[i]);
    free(pool);
}

static void *run_download(void *context)
{
    download *self = context;
    self->status =
        gs_quicklook_fetch(self->intake, self->item, &self->urls, &self->image, &self->err);
    self->finished_ms = gs_monotonic_ms();
    return NULL;
}

/* ---- These are called with the pool's lock held. ---- */

static void release_old(gs_quicklook_pool *pool, int64_t now_ms)
{
    for (download *each = pool->downloads; each < pool->downloads + MAX_DOWNLOADS; each++)
        if (each->finished_ms && now_ms - each->finished_ms > REMEMBER_MS)
            release(each);
}

/* A result serves the requests that waited for it. If there were none it serves the next, since a
 * picture may be too large for the cache. */
static download *find(gs_quicklook_pool *pool, const request *asked)
{
    for (download *each = pool->downloads; each < pool->downloads + MAX_DOWNLOADS; each++)
        if (each->item && (!each->is_delivered || each->finished_ms > asked->started_ms) &&
            json_equal(each->item, asked->item))
            return each;
    return NULL;
}

/* A free slot, or else the one that finished first. NULL if too many downloads are running. */
static download *choose_slot(gs_quicklook_pool *pool, const char *origin)
{
    download *chosen = NULL;
    size_t running = 0;
    for (download *each = pool->downloads; each < pool->downloads + MAX_DOWNLOADS; each++)
        if (each->item && !each->finished_ms)
            running += strcmp(each->origin, origin) == 0;
        else if (!chosen || each->finished_ms < chosen->finished_ms)
            chosen = each;
    return running < MAX_DOWNLOADS_PER_ORIGIN ? chosen : NULL;
}

static void start(gs_quicklook_pool *pool, const request *asked, int64_t now_ms)
{
    download *slot = choose_slot(pool, asked->origin);
    if (!slot)
        return;
    release(slot);
    slot->intake = pool->intake;
    slot->item = json_deep_copy(asked->item);
    slot->origin = gs_strdup(asked->origin);
    slot->started_ms = now_ms;
    for (size_t i = 0; i < asked->urls.count; i++)
        gs_strings_add(&slot->urls, asked->urls.items[i]);
    gs_error err;
    if (gs_thread_start(&slot->thread, run_download, slot, &err) != GS_OK) {
        slot->status = gs_fail(&slot->err, GS_UNAVAILABLE, "%s", err.message);
        slot->finished_ms = now_ms;
    }
}

/* Judges by the origin's latest download that has either finished or outlasted the wait. */
static bool is_slow(const gs_quicklook_pool *pool, const char *origin, int64_t now_ms)
{
    int64_t latest_ms = 0;
    bool was_slow = false;
    for (const download *each = pool->downloads; each < pool->downloads + MAX_DOWNLOADS; each++) {
        int64_t finished_ms = each->finished_ms;
        bool is_overdue = (finished_ms ? finished_ms : now_ms) - each->started_ms >= WAIT_MS;
        if (each->item && (finished_ms || is_overdue) && each->started_ms > latest_ms &&
            strcmp(each->origin, origin) == 0) {
            latest_ms = each->started_ms;
            was_slow = is_overdue;
        }
    }
    return was_slow;
}

/* False while the request should go on waiting. */
static bool try_to_answer(gs_quicklook_pool *pool, const request *asked, gs_buffer *image,
                          gs_status *status, gs_error *err)
{
    int64_t now_ms = gs_monotonic_ms();
    release_old(pool, now_ms);
    download *found = find(pool, asked);
    if (found && found->finished_ms) {
        found->is_delivered = true;
        gs_buffer_append(image, found->image.data, found->image.size);
        *status = found->status;
        *err = found->err;
        return true;
    }
    if (!found)
        start(pool, asked, now_ms);
    if (now_ms - asked->started_ms < WAIT_MS && !is_slow(pool, asked->origin, now_ms))
        return false;
    *status = gs_fail(err, GS_UNAVAILABLE, "the quick-look's host is slow to answer; ask again");
    return true;
}

/* ---- Requests ---- */

static gs_status await_download(gs_quicklook_pool *pool, const request *asked, gs_buffer *image,
                                gs_error *err)
{
    for (gs_status status;; gs_sleep_ms(POLL_MS)) {
        pthread_mutex_lock(&pool->lock);
        bool is_answered = try_to_answer(pool, asked, image, &status, err);
        pthread_mutex_unlock(&pool->lock);
        if (is_answered)
            return status;
    }
}

gs_status gs_quicklook_pool_get(gs_quicklook_pool *pool, const json_t *item, gs_buffer *image,
                                gs_error *err)
{
    request asked = {.item = item, .started_ms = gs_monotonic_ms()};
    gs_status status = gs_quicklook_read(pool->intake, item, image, err);
    if (status != GS_NOT_FOUND)
        return status;
    status = gs_quicklook_urls(pool->intake, item, &asked.urls, err);
    if (status == GS_OK)
        status = gs_http_origin(asked.urls.items[0], &asked.origin, err);
    if (status == GS_OK)
        status = await_download(pool, &asked, image, err);
    free(asked.origin);
    gs_strings_free(&asked.urls);
    return status;
}
