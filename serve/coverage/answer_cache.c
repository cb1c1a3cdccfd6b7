#include "serve/coverage/answer_cache.h"

#include "serve/metrics.h"

#include <pthread.h>

enum {
    MOST_BYTES = 64 << 20,
    MOST_ANSWERS = 1024,
};

typedef struct {
    char *sql;
    int64_t version;
    bool is_ready;
    gs_batch rows;
} answer;

struct gs_answer_cache {
    gs_sql_pool *pool;
    pthread_mutex_t lock;
    pthread_cond_t query_ended;
    GS_LIST(answer) answers; /* oldest first */
    uint64_t hits;
};

gs_answer_cache *gs_answer_cache_new(gs_sql_pool *pool)
{
    return gs_new(gs_answer_cache, pool, PTHREAD_MUTEX_INITIALIZER,
                  .query_ended = PTHREAD_COND_INITIALIZER);
}

static void free_answer(answer *old)
{
    free(old->sql);
    gs_batch_free(&old->rows);
}

void gs_answer_cache_free(gs_answer_cache *cache)
{
    if (cache)
        gs_list_free(&cache->answers, free_answer);
    free(cache);
}

static gs_batch copy_of(const gs_batch *rows)
{
    gs_batch copy = gs_batch_like(rows);
    gs_batch_append(&copy, rows, 0, rows->rows);
    return copy;
}

/* One of a later version is as good. */
static answer *find(const gs_answer_cache *cache, const char *sql, int64_t version)
{
    for (size_t i = 0; i < cache->answers.count; i++)
        if (cache->answers.items[i].version >= version &&
            strcmp(cache->answers.items[i].sql, sql) == 0)
            return &cache->answers.items[i];
    return NULL;
}

static void drop(gs_answer_cache *cache, answer *old)
{
    free_answer(old);
    memmove(old, old + 1,
            (size_t)(cache->answers.items + --cache->answers.count - old) * sizeof *old);
}

/* Keeps the newest that fit, and every one that is being computed. */
static void evict(gs_answer_cache *cache, int64_t version)
{
    size_t bytes = 0, kept = 0;
    for (size_t i = cache->answers.count; i-- > 0;) {
        answer *at = &cache->answers.items[i];
        bytes += strlen(at->sql) + gs_batch_size(&at->rows);
        if (at->is_ready && (at->version < version || bytes > MOST_BYTES || ++kept > MOST_ANSWERS))
            drop(cache, at);
    }
}

/* False if the caller is to compute it. If the first to ask hangs up or fails, the next one does.
 */
static bool await_answer(gs_answer_cache *cache, const char *sql, int64_t version, gs_batch *out)
{
    pthread_mutex_lock(&cache->lock);
    const answer *found = find(cache, sql, version);
    while (found && !found->is_ready) {
        pthread_cond_wait(&cache->query_ended, &cache->lock);
        found = find(cache, sql, version);
    }
    if (found) {
        *out = copy_of(&found->rows);
        cache->hits++;
    } else {
        evict(cache, version);
        *gs_list_add(&cache->answers) = (answer){gs_strdup(sql), .version = version};
    }
    pthread_mutex_unlock(&cache->lock);
    return found != NULL;
}

gs_status gs_answer_cache_run(gs_answer_cache *cache, const gs_request *request, const char *sql,
                              int64_t version, gs_batch *out, gs_error *err)
{
    if (await_answer(cache, sql, version, out))
        return GS_OK;
    gs_status status = gs_sql_pool_run(cache->pool, request, sql, out, err);
    pthread_mutex_lock(&cache->lock);
    /* No equal query of this version or a later one was there before ours, so ours comes first. */
    answer *ours = find(cache, sql, version);
    if (status == GS_OK)
        *ours = (answer){ours->sql, version, true, copy_of(out)};
    else
        drop(cache, ours);
    pthread_cond_broadcast(&cache->query_ended);
    pthread_mutex_unlock(&cache->lock);
    return status;
}

void gs_answer_cache_append_metrics(gs_answer_cache *cache, gs_buffer *out)
{
    pthread_mutex_lock(&cache->lock);
    gs_metric_append(out, "gs_queries_shared_total", "Views that were given another's answer.",
                     (double)cache->hits);
    pthread_mutex_unlock(&cache->lock);
}
