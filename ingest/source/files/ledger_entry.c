/* The stored form of an entry:
 *
 *     {"stamp": "...", "size": 1234, "xxh128": "...", "records": 20, "done": true,
 *      "heads": "...", "unterminated": false, "ends-lines": true, "copied": 10, "link": "..."}
 *
 * The members of the second line are optional, and ledgers of the first release have none of them.
 */
#include "ingest/source/files/ledger_entry.h"

#include "core/clock.h"
#include "table/metadata_json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

static gs_status stamp_remote_file(gs_input_file *file, gs_error *err)
{
    gs_file_info info;
    gs_status status = gs_fs_stat(file->cluster, file->path, &info, err);
    file->length.bytes = info.size;
    snprintf(file->stamp.text, sizeof file->stamp.text, "%" PRId64 ":%" PRId64, info.size,
             info.modified_us);
    return status == GS_NOT_FOUND ? GS_FAILED : status;
}

static gs_status stamp_local_file(gs_input_file *file, gs_error *err)
{
    struct stat info;
    if (stat(file->path, &info) != 0)
        return gs_fail(err, GS_FAILED, "cannot read %s: %s", file->path, strerror(errno));
    file->length.bytes = S_ISREG(info.st_mode) ? info.st_size : INT64_MAX;
    /* The time of the last change of status, unlike that of modification, cannot be set back. */
    snprintf(file->stamp.text, sizeof file->stamp.text, "%" PRId64 ":%ld.%09ld",
             (int64_t)info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);

    bool is_link = lstat(file->path, &info) == 0 && S_ISLNK(info.st_mode);
    char *target = is_link ? realpath(file->path, NULL) : NULL;
    if (target)
        snprintf(file->link.text, sizeof file->link.text, "%016" PRIx64,
                 XXH3_64bits(target, strlen(target)));
    free(target);
    return GS_OK;
}

gs_status gs_input_file_stamp(gs_input_file *file, gs_error *err)
{
    file->length.measured_ms = gs_monotonic_ms();
    return file->cluster ? stamp_remote_file(file, err) : stamp_local_file(file, err);
}

gs_fingerprint_request gs_input_file_request(const gs_input_file *file, const atomic_bool *stop)
{
    return (gs_fingerprint_request){file->cluster, file->path, file->length, .stop = stop};
}

gs_status gs_input_file_complete_hash(gs_input_file *file, const atomic_bool *stop, gs_error *err)
{
    if (gs_fingerprint_is_whole(&file->contents))
        return GS_OK;
    gs_fingerprint_request request = gs_input_file_request(file, stop);
    gs_fingerprint whole;
    gs_status status = gs_fingerprint_file(&request, &whole, NULL, err);
    /* The heads stay those that the plan went by, for gs_input_file_check. */
    file->contents.size = whole.size;
    memcpy(file->contents.hash, whole.hash, sizeof whole.hash);
    return status;
}

bool gs_input_file_equals_original(const gs_input_file *file)
{
    return file->original && !file->length.is_truncated;
}

void gs_input_file_skip_copied(gs_input_file *file, int64_t records)
{
    if (records <= file->records)
        return;
    if (file->copied == file->records)
        file->copied = records;
    file->records = records;
}

char *gs_partition_of(const char *name)
{
    gs_buffer folders = {0};
    for (const char *end; (end = strchr(name, '/')); name = end + 1)
        if (memchr(name, '=', (size_t)(end - name)))
            gs_buffer_append(&folders, name, (size_t)(end - name) + 1);
    return gs_buffer_text(&folders);
}

void gs_ledger_recall(const json_t *entry, gs_input_file *file)
{
    gs_fingerprint *contents = &file->contents;
    contents->size = gs_json_int(entry, "size");
    snprintf(contents->hash, sizeof contents->hash, "%s", gs_json_text(entry, "xxh128"));
    snprintf(contents->heads, sizeof contents->heads, "%s", gs_json_text(entry, "heads"));
    file->records = gs_json_int(entry, "records");
    file->copied = gs_json_int(entry, "copied");
    file->is_done = json_is_true(json_object_get(entry, "done"));
    file->is_unterminated = !json_is_false(json_object_get(entry, "unterminated"));
    file->length.ends_its_lines = json_is_true(json_object_get(entry, "ends-lines"));
}

void gs_ledger_note(json_t *changes, const gs_input_file *file)
{
    json_t *entry = json_pack("{ss sI ss sI sb ss sb}", "stamp", file->stamp.text, "size",
                              (json_int_t)file->contents.size, "xxh128", file->contents.hash,
                              "records", (json_int_t)file->records, "done", file->is_done, "heads",
                              file->contents.heads, "unterminated", file->is_unterminated);
    if (file->copied > 0)
        gs_json_set_int(entry, "copied", file->copied);
    if (file->length.ends_its_lines)
        json_object_set_new(entry, "ends-lines", json_true());
    if (*file->link.text)
        gs_json_set_text(entry, "link", file->link.text);
    json_object_set_new(changes, file->name, entry);
}

static gs_status compare_contents(const gs_input_file *file, gs_error *err)
{
    gs_fingerprint_request request = gs_input_file_request(file, NULL);
    gs_fingerprint now;
    gs_status status = gs_fingerprint_file(&request, &now, NULL, err);
    if (status == GS_UNAVAILABLE ||
        (status == GS_OK && strcmp(now.hash, file->contents.hash) == 0 &&
         strcmp(now.heads, file->contents.heads) == 0))
        return status;
    return gs_fail(err, GS_FAILED,
                   "%s changed while it was being read; run again when it is complete", file->name);
}

gs_status gs_input_file_check(const gs_input_file *file, gs_file_watch *watch, bool is_at_end,
                              gs_error *err)
{
    gs_input_file now = *file;
    gs_status status = gs_input_file_stamp(&now, err);
    if (status != GS_OK)
        return status;
    bool is_first = !*watch->stamp.text;
    bool is_touched = strcmp(now.stamp.text, (is_first ? &file->stamp : &watch->stamp)->text) != 0;
    /* Hashing a busy log again for every batch would take quadratic time. */
    bool has_grown = !is_first && now.length.bytes > watch->bytes;
    bool is_unchecked = watch->has_grown_unchecked || is_touched;
    bool is_due = is_unchecked && (is_at_end || (is_touched && !has_grown));
    *watch = (gs_file_watch){now.stamp, now.length.bytes, is_unchecked && !is_due};
    return is_due ? compare_contents(file, err) : GS_OK;
}
