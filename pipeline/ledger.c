#include "pipeline/ledger.h"

#include "core/log.h"
#include "core/parallel.h"
#include "ingest/files_stream.h"
#include "io/fs_find.h"
#include "table/tree.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

typedef struct {
    const char *name;
    const json_t *entry;
    int64_t size;
} candidate;

typedef GS_LIST(candidate) candidates;

typedef struct {
    gs_fs *cluster;
    char *cluster_name; /* NULL if no file at hand lies on it */
    const char *folder;
    json_t *ledger, *changes;
    json_t *listed;     /* the names of the files at hand */
    json_t *recognised; /* of those, the ones that an entry describes */
    json_t *claimed;    /* the names of the entries that describe a file at hand */
} plan;

void gs_ledger_note(json_t *changes, const gs_input_file *file)
{
    json_object_set_new(changes, file->name,
                        json_pack("{sssssIsIsb}", "stamp", file->stamp.text, "xxh128",
                                  file->hash.text, "size", (json_int_t)file->size, "records",
                                  (json_int_t)file->records, "done", file->is_done));
}

static gs_status stamp_remote_file(gs_input_file *file, gs_error *err)
{
    gs_file_info info;
    gs_status status = gs_fs_stat(file->cluster, file->path, &info, err);
    snprintf(file->stamp.text, sizeof file->stamp.text, "%" PRId64 ":%" PRId64, info.size,
             info.modified_us);
    return status == GS_NOT_FOUND ? GS_FAILED : status;
}

static gs_status stamp_file(gs_input_file *file, gs_error *err)
{
    if (file->cluster)
        return stamp_remote_file(file, err);
    struct stat info;
    if (stat(file->path, &info) != 0)
        return gs_fail(err, GS_FAILED, "cannot read %s: %s", file->path, strerror(errno));
    /* The time of the last change of status, unlike that of modification, cannot be set back. */
    snprintf(file->stamp.text, sizeof file->stamp.text, "%" PRId64 ":%ld.%09ld",
             (int64_t)info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
    return GS_OK;
}

gs_status gs_ledger_check_untouched(const gs_input_file *file, gs_error *err)
{
    gs_input_file now = *file;
    gs_status status = stamp_file(&now, err);
    if (status == GS_OK && strcmp(now.stamp.text, file->stamp.text) != 0)
        return gs_fail(err, GS_FAILED,
                       "%s changed while it was being read; run again when it is complete",
                       file->name);
    return status;
}

typedef struct {
    gs_stream stream;
    XXH3_state_t *state;
    int64_t size;
    char last;
} hasher;

/* Leaves the byte that follows unread, if there is one. */
static gs_status hash_up_to(hasher *reader, int64_t size, gs_file_mark *out, gs_error *err)
{
    const gs_bytes *unread = &reader->stream.unread;
    gs_status status;
    while ((status = gs_stream_want(&reader->stream, 1, err)) == GS_OK && unread->size > 0 &&
           reader->size < size) {
        size_t taken = GS_MIN((size_t)(size - reader->size), unread->size);
        XXH3_128bits_update(reader->state, unread->data, taken);
        reader->size += (int64_t)taken;
        reader->last = unread->data[taken - 1];
        gs_stream_consume(&reader->stream, taken);
    }
    XXH128_hash_t digest = XXH3_128bits_digest(reader->state);
    snprintf(out->text, sizeof out->text, "%016" PRIx64 "%016" PRIx64, digest.high64, digest.low64);
    return status;
}

static bool is_between_lines(const hasher *reader)
{
    gs_bytes following = reader->stream.unread;
    return reader->last == '\n' || following.size == 0 || *following.data == '\n' ||
           *following.data == '\r';
}

/* Whether the file of an entry may have taken another name, and not merely been copied. */
static gs_status has_departed(const plan *work, const char *name, bool *out, gs_error *err)
{
    *out = json_object_get(work->listed, name);
    if (*out)
        return GS_OK;
    if (!gs_fs_is_remote(name)) {
        char *path = *name == '/' ? gs_strdup(name) : gs_format("%s/%s", work->folder, name);
        *out = stat(path, &(struct stat){0}) != 0;
        free(path);
        return GS_OK;
    }
    /* A cluster that is no longer named may be this one, spelled otherwise. */
    char *cluster = gs_fs_cluster_of(name);
    gs_status status = work->cluster_name && strcmp(cluster, work->cluster_name) == 0
                           ? gs_fs_stat(work->cluster, name, &(gs_file_info){0}, err)
                           : GS_NOT_FOUND;
    free(cluster);
    *out = status == GS_NOT_FOUND;
    return *out ? GS_OK : status;
}

/* Measures and hashes the file, unpacked, and, on the way, finds the longest of `known` that it
 * equals or continues by whole lines. They are in order of size. */
static gs_status identify(const plan *work, gs_input_file *file, const candidate *known,
                          size_t count, const candidate **match, gs_error *err)
{
    hasher reader = {.state = XXH3_createState()};
    XXH3_128bits_reset(reader.state);
    gs_status status = gs_stream_open(file->cluster, file->path, &reader.stream, err);
    *match = NULL;
    for (size_t i = 0; status == GS_OK && i < count; i++) {
        bool is_match = false;
        status = hash_up_to(&reader, known[i].size, &file->hash, err);
        if (reader.size < known[i].size)
            break;
        if (status == GS_OK &&
            strcmp(file->hash.text, gs_json_text(known[i].entry, "xxh128")) == 0 &&
            is_between_lines(&reader) && !json_object_get(work->claimed, known[i].name))
            status = has_departed(work, known[i].name, &is_match, err);
        if (is_match)
            *match = &known[i];
    }
    if (status == GS_OK)
        status = hash_up_to(&reader, INT64_MAX, &file->hash, err);
    file->size = reader.size;
    XXH3_freeState(reader.state);
    gs_stream_close(&reader.stream);
    if (status == GS_OK)
        return GS_OK;
    return gs_fail_in(err, status == GS_NOT_FOUND ? GS_FAILED : status, "%s", file->path);
}

static void claim(plan *work, gs_input_file *file, const candidate *match)
{
    file->records = gs_tree_int(match->entry, "records");
    file->is_done =
        json_is_true(json_object_get(match->entry, "done")) && file->size == match->size;
    json_object_set_new(work->recognised, file->name, json_true());
    json_object_set_new(work->claimed, match->name, json_true());
}

static gs_status match_by_name(plan *work, gs_input_file *file, gs_error *err)
{
    if (json_object_set_new(work->listed, file->name, json_true()) != 0)
        return gs_fail(err, GS_BAD_INPUT, "the name of %s is not UTF-8; rename the file",
                       file->path);
    const json_t *entry = json_object_get(work->ledger, file->name);
    const candidate own = {file->name, entry, gs_tree_int(entry, "size")}, *match = &own;
    gs_status status = stamp_file(file, err);
    if (status != GS_OK || !entry)
        return status;

    bool is_untouched = strcmp(file->stamp.text, gs_json_text(entry, "stamp")) == 0;
    if (is_untouched) {
        file->size = own.size;
        snprintf(file->hash.text, sizeof file->hash.text, "%s", gs_json_text(entry, "xxh128"));
    } else {
        status = identify(work, file, &own, 1, &match, err);
    }
    if (status == GS_OK && match)
        claim(work, file, match);
    if (status == GS_OK && match && !is_untouched)
        gs_ledger_note(work->changes, file);
    return status;
}

static int by_size(const void *a, const void *b)
{
    int64_t left = ((const candidate *)a)->size, right = ((const candidate *)b)->size;
    return (left > right) - (left < right);
}

static candidates find_unclaimed(const plan *work)
{
    candidates unclaimed = {0};
    const char *name;
    json_t *entry;
    json_object_foreach(work->ledger, name, entry)
    {
        if (!json_object_get(work->claimed, name) && gs_tree_int(entry, "records") > 0)
            *gs_list_add(&unclaimed) = (candidate){name, entry, gs_tree_int(entry, "size")};
    }
    if (unclaimed.count > 0)
        qsort(unclaimed.items, unclaimed.count, sizeof *unclaimed.items, by_size);
    return unclaimed;
}

/* Finds a file that the table knows under another name, as after a log's rotation. */
static gs_status match_by_contents(plan *work, gs_input_file *file, const candidates *unclaimed,
                                   gs_error *err)
{
    const candidate *match = NULL;
    gs_status status = identify(work, file, unclaimed->items, unclaimed->count, &match, err);
    if (status != GS_OK || !match)
        return status;
    gs_log(GS_LOG_INFO, "%s was read before as %s", file->name, match->name);
    claim(work, file, match);
    if (!json_object_get(work->changes, match->name))
        json_object_set_new(work->changes, match->name, json_null());
    gs_ledger_note(work->changes, file);
    return GS_OK;
}

typedef struct {
    plan *work;
    gs_input_file *files;
    const candidates *unclaimed;
} search;

static gs_status match_if_new(void *context, size_t index, gs_error *err)
{
    const search *job = context;
    gs_input_file *file = &job->files[index];
    return json_object_get(job->work->recognised, file->name)
               ? GS_OK
               : match_by_contents(job->work, file, job->unclaimed, err);
}

static gs_status refuse_if_changed(const plan *work, gs_input_file *file, bool skip, gs_error *err)
{
    int64_t taken = gs_tree_int(json_object_get(work->ledger, file->name), "records");
    if (taken == 0 || json_object_get(work->claimed, file->name))
        return GS_OK;
    gs_error_set(err, "%s has changed since the table took %" PRId64 " records from it", file->name,
                 taken);
    if (!skip)
        return gs_fail(err, GS_FAILED,
                       "%s. Rename it to add all its records as new ones, or run with "
                       "--skip-changed-files to leave it out",
                       err->message);
    gs_log(GS_LOG_WARNING, "%s; leaving it out", err->message);
    file->is_done = true;
    return GS_OK;
}

/* A copy may be meant, as in two partitions, so it is read. */
static void warn_of_copies(const plan *work, const gs_input_file *files, size_t count)
{
    json_t *names = json_object(); /* by hash */
    for (size_t i = 0; i < count; i++)
        if (json_object_get(work->recognised, files[i].name))
            json_object_set_new(names, files[i].hash.text, json_string(files[i].name));
    for (size_t i = 0; i < count; i++) {
        if (files[i].is_done || files[i].size == 0 ||
            json_object_get(work->recognised, files[i].name))
            continue;
        const char *twin = gs_json_text(names, files[i].hash.text);
        if (*twin)
            gs_log(GS_LOG_WARNING,
                   "%s has the same contents as %s; the table gets the rows of both", files[i].name,
                   twin);
        json_object_set_new(names, files[i].hash.text, json_string(files[i].name));
    }
    json_decref(names);
}

static const char *name_within(const char *folder, const char *path)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : path;
}

gs_status gs_ledger_plan(json_t *ledger, gs_fs *cluster, const gs_strings *paths,
                         const char *folder, bool skip_changed, gs_input_files *out,
                         json_t *changes, gs_error *err)
{
    plan work = {cluster, NULL,          folder,        ledger,
                 changes, json_object(), json_object(), json_object()};
    gs_input_file *files = gs_alloc(paths->count, sizeof *files);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < paths->count; i++) {
        const char *path = paths->items[i];
        files[i] = (gs_input_file){.cluster = gs_fs_is_remote(path) ? cluster : NULL,
                                   .path = path,
                                   .name = name_within(folder, path)};
        if (files[i].cluster && !work.cluster_name)
            work.cluster_name = gs_fs_cluster_of(path);
        status = match_by_name(&work, &files[i], err);
    }
    candidates unclaimed = find_unclaimed(&work);
    /* With no entry to compete for, the files are only hashed, and none depends on another. */
    if (status == GS_OK)
        status = gs_parallel_for(paths->count, unclaimed.count > 0 ? 1 : gs_processor_count(),
                                 match_if_new, &(search){&work, files, &unclaimed}, err);
    for (size_t i = 0; status == GS_OK && i < paths->count; i++) {
        if (!json_object_get(work.recognised, files[i].name))
            status = refuse_if_changed(&work, &files[i], skip_changed, err);
        if (!files[i].is_done)
            *gs_list_add(out) = files[i];
    }
    if (status == GS_OK)
        warn_of_copies(&work, files, paths->count);
    free(unclaimed.items);
    free(files);
    free(work.cluster_name);
    json_decref(work.listed);
    json_decref(work.recognised);
    json_decref(work.claimed);
    return status;
}
