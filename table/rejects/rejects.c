#include "table/rejects/rejects.h"

#include "core/clock.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>

/* Holds the name that the last commit's file will have: "<sequence number>-<uuid>.parquet". Until
 * then it is "_<uuid>.parquet", which Spark and Hive pass over. */
#define LAST_FILE_KEY "geosluice.rejects"
/* Holds {"version": 1, "files": {"<name>": true, ...}}, the files that the last commit replaced. */
#define REPLACED_KEY "geosluice.rejects-replaced"
#define FOLDER "%s/" GS_REJECTS_FOLDER
#define UNCOMMITTED_FILE FOLDER "/_%s.parquet"

static char *hidden_path(const char *location, const char *name)
{
    const char *dash = strchr(name, '-');
    return gs_format(FOLDER "/_%s", location, dash ? dash + 1 : name);
}

/* A UUID of version 7, which begins with the millisecond: the commit needs the file's age. */
static gs_uuid dated_id(void)
{
    gs_uuid id, random = gs_uuid_new();
    uint64_t now_ms = (uint64_t)gs_now_us() / 1000;
    snprintf(id.text, sizeof id.text, "%08" PRIx32 "-%04" PRIx16 "-7%.21s",
             (uint32_t)(now_ms >> 16), (uint16_t)now_ms, random.text + strlen("00000000-0000-7"));
    return id;
}

static int64_t date_us(const gs_uuid *id)
{
    char *rest;
    uint64_t high = strtoull(id->text, &rest, 16);
    return (int64_t)(high << 16 | strtoull(rest + 1, NULL, 16)) * 1000;
}

gs_status gs_rejects_write(gs_fs *fs, const char *location, const gs_batch *rejects, gs_uuid *out,
                           gs_error *err)
{
    *out = dated_id();
    char *path = gs_format(UNCOMMITTED_FILE, location, out->text);
    gs_buffer file = {0};
    gs_status status = gs_parquet_encode(rejects, NULL, rejects->rows, NULL, &file, err);
    if (status == GS_OK)
        status = gs_fs_write(fs, path, gs_buffer_bytes(&file), err);
    gs_buffer_free(&file);
    free(path);
    return status;
}

void gs_rejects_discard(gs_fs *fs, const char *location, const gs_uuid *id)
{
    char *path = gs_format(UNCOMMITTED_FILE, location, id->text);
    (void)gs_fs_remove(fs, path, &(gs_error){0});
    free(path);
}

static gs_status delete_replaced(const gs_table *table, gs_error *err)
{
    json_t *replaced = gs_table_json_property(table, REPLACED_KEY),
           *files = json_object_get(replaced, "files");
    gs_status status = GS_OK;
    for (void *at = json_object_iter(files); at && status == GS_OK;
         at = json_object_iter_next(files, at)) {
        char *path =
            gs_format(FOLDER "/%s", gs_table_location(table), basename(json_object_iter_key(at)));
        status = gs_fs_remove(gs_table_fs(table), path, err);
        free(path);
    }
    json_decref(replaced);
    return status;
}

static gs_status rename_last(const gs_table *table, gs_error *err)
{
    const char *name = gs_table_property(table, LAST_FILE_KEY),
               *location = gs_table_location(table);
    if (!name)
        return GS_OK;
    char *from = hidden_path(location, name), *to = gs_format(FOLDER "/%s", location, name);
    gs_status status = gs_fs_rename(gs_table_fs(table), from, to, err);
    free(from);
    free(to);
    /* Users may delete rejects that they have dealt with. */
    return status == GS_NOT_FOUND ? GS_OK : status;
}

gs_status gs_rejects_reveal(const gs_table *table, gs_error *err)
{
    gs_status status = delete_replaced(table, err);
    return status == GS_OK ? rename_last(table, err) : status;
}

static gs_status name_file(const gs_table *table, const gs_uuid *id, int64_t sequence_number,
                           gs_table_change *change, gs_error *err)
{
    char *name = id ? gs_format("%012" PRId64 "-%s.parquet", sequence_number, id->text) : NULL;
    gs_table_change_set_property(change, LAST_FILE_KEY, name);
    free(name);
    gs_status status = id ? gs_table_check_fence(table, date_us(id), err) : GS_OK;
    return status == GS_OK ? gs_rejects_reveal(table, err) : status;
}

gs_status gs_rejects_commit(const gs_table *table, const gs_uuid *id, gs_table_change *change,
                            gs_error *err)
{
    if (gs_table_property(table, REPLACED_KEY))
        gs_table_change_set_property(change, REPLACED_KEY, NULL);
    return name_file(table, id, gs_table_change_sequence_number(change), change, err);
}

gs_status gs_rejects_replace(const gs_table *table, const gs_strings *replaced, const gs_uuid *id,
                             gs_table_change *change, gs_error *err)
{
    /* With the oldest one's number, a rollback forgets none whose records are not read again. */
    gs_status status =
        name_file(table, id, gs_rejects_sequence_number(table, replaced->items[0]), change, err);
    gs_strings listed = {0};
    if (status == GS_OK)
        status = gs_rejects_list(table, gs_table_location(table), &listed, err);
    json_t *files = json_object(), *document = json_pack("{siso}", "version", 1, "files", files);
    for (size_t i = 0; status == GS_OK && i < replaced->count; i++) {
        json_object_set_new(files, basename(replaced->items[i]), json_true());
        if (!gs_strings_contain(&listed, replaced->items[i]))
            status = gs_fail(err, GS_CONFLICT, "%s was retried or deleted meanwhile",
                             replaced->items[i]);
    }
    gs_table_change_set_json(change, REPLACED_KEY, document);
    json_decref(document);
    gs_strings_free(&listed);
    return status;
}

gs_status gs_rejects_list(const gs_table *table, const char *location, gs_strings *out,
                          gs_error *err)
{
    const char *last = gs_table_property(table, LAST_FILE_KEY);
    char *folder = gs_format(FOLDER, location),
         *unrevealed = last ? hidden_path(location, last) : NULL;
    gs_listing listing = {0};
    gs_status status = gs_fs_list(gs_table_fs(table), folder, &listing, err);
    /* An object store shows both names for a moment, and digits are listed before "_". */
    bool is_revealed = false;
    json_t *replaced = gs_table_json_property(table, REPLACED_KEY);
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.items[i].name;
        is_revealed |= last && strcmp(name, last) == 0;
        if (json_object_get(json_object_get(replaced, "files"), name))
            continue;
        char *path = gs_format("%s/%s", folder, name);
        if (gs_is_digit(*name) || (unrevealed && !is_revealed && strcmp(path, unrevealed) == 0))
            gs_strings_add(out, path);
        free(path);
    }
    json_decref(replaced);
    gs_listing_free(&listing);
    free(unrevealed);
    free(folder);
    return status;
}

int64_t gs_rejects_sequence_number(const gs_table *table, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    if (!gs_is_digit(*name))
        name = gs_table_property(table, LAST_FILE_KEY);
    return name ? strtoll(name, NULL, 10) : 0;
}

/* Passes over the first `*visited` batches, and counts on from there. */
static gs_status visit_rest(gs_fs *fs, const char *path, size_t *visited, gs_rejects_visitor *visit,
                            void *context, gs_error *err)
{
    gs_parquet_reader *reader = NULL;
    gs_status status = gs_parquet_open(fs, path, -1, &reader, err);
    size_t read = 0;
    for (gs_batch rejects = {0}; gs_parquet_next(reader, &rejects, &status, err);) {
        if (++read > *visited) {
            visit(context, &rejects);
            *visited = read;
        }
    }
    gs_parquet_close(reader);
    return status;
}

gs_status gs_rejects_visit_file(const gs_table *table, const char *path, gs_rejects_visitor *visit,
                                void *context, gs_error *err)
{
    const char *name = strrchr(path, '/') + 1, *last = gs_table_property(table, LAST_FILE_KEY);
    size_t visited = 0;
    gs_status status = visit_rest(gs_table_fs(table), path, &visited, visit, context, err);
    /* A worker may reveal the last commit's file at any moment after it was listed. */
    if (status == GS_NOT_FOUND && !gs_is_digit(*name) && last) {
        char *revealed = gs_format("%.*s%s", (int)(name - path), path, last);
        status = visit_rest(gs_table_fs(table), revealed, &visited, visit, context, err);
        free(revealed);
    }
    return gs_advise_check(status, err);
}

gs_status gs_rejects_visit(const gs_table *table, gs_rejects_visitor *visit, void *context,
                           gs_error *err)
{
    gs_strings paths = {0};
    gs_status status = gs_rejects_list(table, gs_table_location(table), &paths, err);
    for (size_t i = 0; status == GS_OK && i < paths.count; i++)
        status = gs_rejects_visit_file(table, paths.items[i], visit, context, err);
    gs_strings_free(&paths);
    return status;
}
