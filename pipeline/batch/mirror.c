#include "pipeline/batch/mirror.h"

#include "core/text.h"
#include "ingest/source/files/partition.h"
#include "io/fs/find.h"

#include <inttypes.h>
#include <jansson.h>
#include <xxhash.h>

#define EXTENSION ".parquet"

/* One cluster has many spellings, so two remote folders are compared by their paths alone. */
static bool lies_within(const char *inner, const char *outer)
{
    const char *path = gs_fs_plain_path(inner), *start = gs_fs_plain_path(outer);
    size_t size = strlen(start);
    return gs_fs_is_remote(inner) == gs_fs_is_remote(outer) && strncmp(path, start, size) == 0 &&
           (path[size] == '/' || size == 1);
}

static gs_status check_places(const gs_enrich_run *run, const char *folder, gs_error *err)
{
    if (strcmp(folder, run->input) == 0)
        return gs_fail(err, GS_BAD_USAGE, "%s is also the input; write somewhere else", folder);
    if (lies_within(folder, run->input))
        return gs_fail(err, GS_BAD_USAGE, "%s lies inside the input; write somewhere else", folder);
    char *from = gs_fs_cluster_of(run->input), *to = gs_fs_cluster_of(folder);
    bool are_two = *from && *to && strcmp(from, to) != 0;
    free(from);
    free(to);
    if (are_two && run->job->fs.webhdfs.count > 0)
        return gs_fail(err, GS_BAD_USAGE,
                       "--webhdfs reaches one cluster, and the input and the output name two; "
                       "spell them alike, or use HADOOP_CONF_DIR");
    return GS_OK;
}

gs_status gs_mirror_open(const gs_enrich_run *run, gs_mirror *out, gs_error *err)
{
    *out =
        (gs_mirror){.folder = gs_fs_resolve(run->job->output), .job_hash = gs_enrich_job_hash(run)};
    gs_status status = gs_fs_open(run->job->output, &run->job->fs, &out->fs, err);
    return status == GS_OK ? check_places(run, out->folder, err) : status;
}

static void forget(gs_mirror *mirror)
{
    for (size_t i = 0; i < mirror->entries.count; i++)
        free(mirror->entries.items[i].stem);
    mirror->entries.count = 0;
    gs_strings_free(&mirror->drafts);
}

void gs_mirror_close(gs_mirror *mirror)
{
    forget(mirror);
    free(mirror->entries.items);
    free(mirror->folder);
    gs_fs_close(mirror->fs);
}

/* A table's files go side by side, since its partitions' folders are not Hive's. */
static char *stem_for(const gs_mirror *mirror, const gs_enrich_run *run, const gs_file_info *file)
{
    const char *input = run->input;
    const char *name = basename(file->name);
    const char *below =
        run->table || strcmp(file->name, input) == 0 ? name : file->name + strlen(input);
    below += *below == '/';
    char *identity = gs_format("%s %" PRId64 " %" PRId64, run->table ? file->name : below,
                               file->size, file->modified_us);
    uint64_t hash = XXH3_64bits_withSeed(identity, strlen(identity), mirror->job_hash);
    free(identity);
    /* A file that was named outright can have a name that would hide its output. */
    const char *title = strchr("._", *name) ? "part" : name;
    return gs_format("%s/%.*s%.*s.%016" PRIx64, mirror->folder, (int)(name - below), below,
                     (int)strcspn(title, "."), title, hash);
}

/* Readers would take the folder's value for ours. */
static gs_status check_partitions(const gs_enrich_run *run, const char *stem, gs_error *err)
{
    gs_columns partitions;
    gs_status status = gs_folder_columns(stem, &partitions, err);
    for (size_t i = 0; status == GS_OK && i < partitions.count; i++)
        if (gs_enrich_adds(run, partitions.items[i].name))
            status = gs_fail(err, GS_BAD_USAGE,
                             "\"%s\" would be both a partition and an added column; if it is a "
                             "layer's, give the layer another name",
                             partitions.items[i].name);
    gs_columns_free(&partitions);
    return status;
}

/* `numbers` leads from a stem to its entry. */
static gs_status account_for(gs_mirror *mirror, const json_t *numbers, const char *path,
                             gs_error *err)
{
    const char *hash = strchr(basename(path), '.'), *ending = hash ? strchr(hash + 1, '.') : NULL;
    const json_t *number = ending ? json_object_getn(numbers, path, (size_t)(ending - path)) : NULL;
    if (!number || !gs_text_ends_in(ending, EXTENSION))
        return gs_fail(err, GS_FAILED,
                       "%s was not made from the input as it is now, with these options and "
                       "layers; remove what is out of date, or write to another folder",
                       path);
    if (strcmp(ending, EXTENSION) == 0) {
        mirror->entries.items[json_integer_value(number)].is_done = true;
        mirror->missing--;
    }
    return GS_OK;
}

gs_status gs_mirror_compare(gs_mirror *mirror, const gs_enrich_run *run, gs_error *err)
{
    forget(mirror);
    mirror->missing = run->files.count;
    json_t *numbers = json_object();
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < run->files.count; i++) {
        char *stem = stem_for(mirror, run, &run->files.items[i]);
        *gs_list_add(&mirror->entries) = (gs_mirror_entry){.stem = stem};
        json_object_set_new_nocheck(numbers, stem, json_integer((json_int_t)i));
        status = check_partitions(run, stem, err);
    }
    gs_listing found = {0};
    if (status == GS_OK)
        status = gs_fs_walk(mirror->fs, mirror->folder, &found, &mirror->drafts, err);
    for (size_t i = 0; status == GS_OK && i < found.count; i++)
        status = account_for(mirror, numbers, found.items[i].name, err);
    gs_listing_free(&found);
    json_decref(numbers);
    return status;
}

/* Frees `path`. Whoever got there first wrote the same rows. */
static gs_status publish(gs_mirror *mirror, char *path, gs_bytes contents, gs_error *err)
{
    gs_status status = gs_fs_publish(mirror->fs, path, contents, err);
    free(path);
    return status == GS_CONFLICT ? GS_OK : status;
}

gs_status gs_mirror_add(gs_mirror *mirror, const char *stem, size_t number, gs_bytes contents,
                        gs_error *err)
{
    char *path =
        number > 0 ? gs_format("%s.%zu" EXTENSION, stem, number) : gs_format("%s" EXTENSION, stem);
    return publish(mirror, path, contents, err);
}

gs_status gs_mirror_declare(gs_mirror *mirror, gs_error *err)
{
    char *path = gs_format("%s/_SUCCESS", mirror->folder);
    if (mirror->missing > 0) {
        gs_status status = gs_fs_remove(mirror->fs, path, err);
        free(path);
        return status;
    }
    gs_error ignored; /* readers pass over a draft that stays */
    for (size_t i = 0; i < mirror->drafts.count; i++)
        gs_fs_remove(mirror->fs, mirror->drafts.items[i], &ignored);
    return publish(mirror, path, gs_bytes_of(""), err);
}
