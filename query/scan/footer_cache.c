#include "query/scan/footer_cache.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>

enum {
    MAX_KEPT_BYTES = 256 << 20
};

struct gs_footer {
    char *path;
    atomic_size_t references;
    pthread_mutex_t opening;
    gs_parquet_file *file;
};

struct gs_footer_cache {
    gs_fs *fs;
    pthread_mutex_t lock;
    void *tree;
    atomic_size_t size;
};

gs_footer_cache *gs_footer_cache_new(gs_fs *fs)
{
    gs_footer_cache *footers = gs_alloc(1, sizeof *footers);
    footers->fs = fs;
    pthread_mutex_init(&footers->lock, NULL);
    return footers;
}

void gs_footer_release(gs_footer *footer)
{
    if (!footer || --footer->references > 0)
        return;
    gs_parquet_file_close(footer->file);
    pthread_mutex_destroy(&footer->opening);
    free(footer->path);
    free(footer);
}

static void release(void *footer)
{
    gs_footer_release(footer);
}

static void forget_all(gs_footer_cache *footers)
{
    tdestroy(footers->tree, release);
    footers->tree = NULL;
    footers->size = 0;
}

void gs_footer_cache_free(gs_footer_cache *footers)
{
    if (!footers)
        return;
    forget_all(footers);
    pthread_mutex_destroy(&footers->lock);
    free(footers);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const gs_footer *)a)->path, ((const gs_footer *)b)->path);
}

static gs_footer *find_or_add(gs_footer_cache *footers, const char *path)
{
    pthread_mutex_lock(&footers->lock);
    if (footers->size > MAX_KEPT_BYTES)
        forget_all(footers);
    gs_footer **found = tfind(&(gs_footer){.path = (char *)path}, &footers->tree, compare_paths);
    gs_footer *footer = found ? *found : gs_alloc(1, sizeof *footer);
    if (!found) {
        footer->path = gs_strdup(path);
        pthread_mutex_init(&footer->opening, NULL);
        footer->references = tsearch(footer, &footers->tree, compare_paths) != NULL;
    }
    footer->references++;
    pthread_mutex_unlock(&footers->lock);
    return footer;
}

gs_status gs_footer_cache_get(gs_footer_cache *footers, const gs_data_file *file, gs_footer **out,
                              uint64_t *fetched, gs_error *err)
{
    gs_footer *footer = *out = find_or_add(footers, gs_data_file_path(file));
    gs_status status = GS_OK;
    pthread_mutex_lock(&footer->opening);
    if (!footer->file) {
        status = gs_parquet_file_open(footers->fs, footer->path, gs_data_file_size(file),
                                      &footer->file, fetched, err);
        footers->size += status == GS_OK ? gs_parquet_file_size(footer->file) : 0;
    }
    pthread_mutex_unlock(&footer->opening);
    return status;
}

gs_parquet_file *gs_footer_file(const gs_footer *footer)
{
    return footer->file;
}
