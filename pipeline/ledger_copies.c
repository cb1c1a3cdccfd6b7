#include "pipeline/ledger_copies.h"

#include "core/parallel.h"

void gs_copy_index_add(gs_copy_index *index, const char *hash, const char *name, size_t value)
{
    if (!json_object_get(index, hash))
        json_object_set_new(index, hash, json_object());
    json_t *partitions = json_object_get(index, hash);
    char *partition = gs_partition_of(name);
    if (!json_object_get(partitions, partition))
        json_object_set_new(partitions, partition, json_integer((json_int_t)value));
    free(partition);
}

bool gs_copy_index_find(const gs_copy_index *index, const char *hash, const char *name,
                        size_t *value)
{
    json_t *partitions = json_object_get(index, hash);
    char *partition = gs_partition_of(name);
    const json_t *found = json_object_get(partitions, partition);
    if (!found)
        found = *partition ? json_object_get(partitions, "")
                           : json_object_iter_value(json_object_iter(partitions));
    free(partition);
    *value = (size_t)json_integer_value(found);
    return found;
}

static bool may_be_copies(const gs_input_file *one, const gs_input_file *other)
{
    char *left = gs_partition_of(one->name), *right = gs_partition_of(other->name);
    bool are_alike = !*left || !*right || strcmp(left, right) == 0;
    free(left);
    free(right);
    return are_alike;
}

enum {
    RANKS = 4
};

/* Among equal files, the rows come from the first of the lowest rank. */
static int rank_of(const gs_planned_file *planned)
{
    if (planned->is_changed)
        return RANKS - 1;
    char *partition = gs_partition_of(planned->file.name);
    int rank = !*partition + (*planned->file.link.text != '\0');
    free(partition);
    return rank;
}

static void find_equal_originals(gs_planned_file *files, size_t count)
{
    gs_copy_index *index = json_object();
    for (int rank = 0; rank < RANKS; rank++) {
        for (size_t i = 0, twin; i < count; i++) {
            gs_input_file *file = &files[i].file;
            if (file->is_done || file->contents.size == 0 || rank_of(&files[i]) != rank)
                continue;
            if (gs_copy_index_find(index, file->contents.hash, file->name, &twin))
                file->original = &files[twin].file;
            else if (!files[i].is_changed)
                gs_copy_index_add(index, file->contents.hash, file->name, i);
        }
    }
    json_decref(index);
}

typedef struct {
    gs_planned_file *files;
    gs_prefixes unread;
    const atomic_bool *stop;
} search;

static gs_status match_start(void *context, size_t index, gs_error *err)
{
    const search *job = context;
    gs_planned_file *planned = &job->files[index];
    planned->matches.count = 0;
    if (planned->is_changed || planned->file.original ||
        !gs_prefixes_may_begin(&job->unread, &planned->file.contents))
        return GS_OK;
    gs_fingerprint_request request = gs_input_file_request(&planned->file, job->stop);
    request.prefixes = &job->unread;
    request.stops_early = true;
    return gs_fingerprint_file(&request, &(gs_fingerprint){0}, &planned->matches, err);
}

static void adopt_copies(const gs_input_file *original, const gs_prefixes *unread,
                         gs_prefix_match match)
{
    for (size_t i = match.first; i < match.end; i++) {
        gs_input_file *copy = unread->items[i].owner;
        if (!copy->original && copy->contents.size < original->contents.size &&
            may_be_copies(copy, original))
            copy->original = original;
    }
}

gs_status gs_find_originals(gs_planned_file *files, size_t count, const atomic_bool *stop,
                            gs_error *err)
{
    find_equal_originals(files, count);
    search job = {files, .stop = stop};
    for (size_t i = 0; i < count; i++) {
        gs_input_file *file = &files[i].file;
        if (!file->is_done && !file->original && *file->contents.heads)
            gs_prefixes_add(&job.unread, file->contents.size, file->contents.hash,
                            file->contents.heads, file);
    }
    gs_prefixes_sort(&job.unread);
    gs_status status = gs_parallel_for(count, gs_processor_count(), match_start, &job, err);
    for (size_t i = 0; status == GS_OK && i < count; i++)
        for (size_t j = 0; j < files[i].matches.count; j++)
            adopt_copies(&files[i].file, &job.unread, files[i].matches.items[j]);
    free(job.unread.items);
    return status;
}
