#include "ingest/source/files/ledger_copies.h"

#include "core/json.h"
#include "core/parallel.h"

void gs_copy_index_add(gs_copy_index *index, const char *hash, const char *name, size_t value)
{
    if (!json_object_get(index, hash))
        json_object_set_new(index, hash, json_object());
    json_t *partitions = json_object_get(index, hash);
    char *partition = gs_partition_of(name);
    if (!json_object_get(partitions, partition))
        gs_json_set_int(partitions, partition, (json_int_t)value);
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

/* Calls `visit` for each file and each shorter unread one that begins it, shortest first. */
static void visit_copies(const search *job, size_t count,
                         void (*visit)(gs_input_file *file, gs_input_file *copy,
                                       bool is_between_lines))
{
    for (gs_planned_file *planned = job->files; planned < job->files + count; planned++) {
        gs_input_file *file = &planned->file;
        for (size_t i = 0; i < planned->matches.count; i++) {
            gs_prefix_match match = planned->matches.items[i];
            for (size_t at = match.first; at < match.end; at++) {
                gs_input_file *copy = job->unread.items[at].owner;
                if (copy->contents.size < file->contents.size && may_be_copies(copy, file))
                    visit(file, copy, match.is_between_lines);
            }
        }
    }
}

/* A file that is partly read goes first, since the table has its start already. */
static bool is_read_before(const gs_input_file *one, const gs_input_file *other)
{
    return one->records != other->records ? one->records > other->records : one < other;
}

static void mark_copy(gs_input_file *file, gs_input_file *copy, bool is_between_lines)
{
    copy->original = file;
    copy->length.is_truncated = true;
    copy->length.ends_with_line = is_between_lines;
}

static void prefer_first_read(gs_input_file *file, gs_input_file *copy, bool is_between_lines)
{
    if (!file->original && (copy->original->original || is_read_before(file, copy->original)))
        mark_copy(file, copy, is_between_lines);
}

static void mark_prefix(gs_input_file *file, gs_input_file *copy, bool is_between_lines)
{
    if (file->original || copy->original == file || !may_be_copies(file, copy->original))
        return;
    file->prefix = copy;
    file->continues_prefix_line = !is_between_lines;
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
    if (status == GS_OK) {
        visit_copies(&job, count, mark_copy);
        visit_copies(&job, count, prefer_first_read);
        visit_copies(&job, count, mark_prefix);
    }
    free(job.unread.items);
    return status;
}

/* The file that gives the table this one's rows. */
static const gs_input_file *root_of(const gs_input_file *file)
{
    while (file->original)
        file = file->original;
    return file;
}

static int by_turn(const void *a, const void *b)
{
    const gs_input_file *left = *(gs_input_file *const *)a, *right = *(gs_input_file *const *)b;
    if (gs_input_file_equals_original(left) != gs_input_file_equals_original(right))
        return gs_input_file_equals_original(left) ? 1 : -1;
    if (root_of(left) != root_of(right))
        return is_read_before(root_of(left), root_of(right)) ? -1 : 1;
    if (left->contents.size != right->contents.size)
        return left->contents.size > right->contents.size ? -1 : 1;
    return GS_COMPARE(left, right);
}

void gs_sort_for_reading(gs_input_file **files, size_t count)
{
    gs_sort(files, count, sizeof *files, by_turn);
}
