#include "core/background.h"
#include "core/backoff.h"
#include "core/log.h"
#include "core/parallel.h"
#include "ingest/source/files/partition.h"
#include "io/parquet/parquet.h"
#include "pipeline/batch/mirror.h"
#include "sink/parallel_sort.h"

enum {
    GROUP_ROWS = 128 << 10,
    GROUP_BYTES = 32 << 20,
    RETRY_TIMEOUT_MS = 5 * 60 * 1000, /* outlasts a NameNode's failover */
};

static gs_status encode_sorted(const gs_batch *rows, gs_buffer *out, gs_error *err)
{
    gs_strings keys = {(char *[]){GS_GEOID}, 1, 1};
    uint32_t *order = gs_parallel_sorted_order(rows, &keys, gs_processor_count());

    gs_parquet_options options = {
        .encoding = GS_PARQUET_PORTABLE, .sorted_by = &keys, .threads = gs_processor_count()};
    size_t groups = GS_MAX(rows->rows / GROUP_ROWS, gs_batch_size(rows) / GROUP_BYTES) + 1;
    gs_status status = gs_parquet_encode(rows, order, rows->rows / groups + 1, &options, out, err);
    free(order);
    return status;
}

/* The files that mirror one input file. */
typedef struct {
    gs_mirror *mirror;
    const char *stem;
    size_t sort_bytes, count;
    gs_batch held; /* the rows of the next file */

    gs_background storing; /* while it runs, the mirror and the members below are its own */
    gs_buffer contents;
    size_t number;
} parts;

static gs_status store_part(void *context, gs_error *err)
{
    parts *to = context;
    gs_status status =
        gs_mirror_add(to->mirror, to->stem, to->number, gs_buffer_bytes(&to->contents), err);
    gs_buffer_free(&to->contents);
    return status;
}

static gs_status write_part(parts *to, size_t number, gs_error *err)
{
    gs_status status = gs_background_wait(&to->storing, err);
    to->number = number;
    if (status == GS_OK)
        status = encode_sorted(&to->held, &to->contents, err);
    if (status == GS_OK)
        gs_background_start(&to->storing, store_part, to);
    gs_batch_truncate(&to->held, 0);
    return status;
}

static gs_status hold_rows(void *context, const gs_batch *rows, gs_buffer *text, gs_error *err)
{
    (void)text;
    parts *to = context;
    bool is_full =
        to->held.rows > 0 && gs_batch_size(&to->held) + gs_batch_size(rows) > to->sort_bytes;
    gs_status status = is_full ? write_part(to, ++to->count, err) : GS_OK;
    gs_batch_append(&to->held, rows, 0, rows->rows);
    return status;
}

/* Hive keeps a partition's value in the name of its folder alone. */
static gs_status drop_mirrored_columns(gs_enrich_run *run, const char *path, const char *stem,
                                       gs_error *err)
{
    gs_columns read, written = {0};
    gs_status status = gs_folder_columns(path, &read, err);
    if (status == GS_OK)
        status = gs_folder_columns(stem, &written, err);
    for (size_t i = 0; i < written.count; i++) {
        const gs_column *to = &written.items[i], *from = gs_columns_find(&read, to->name);
        gs_column *column = gs_batch_find(&run->inputs, to->name);
        if (from && column && !gs_input_reader_declares(run->reader, to->name) &&
            gs_bytes_equal(gs_column_bytes(from, 0), gs_column_bytes(to, 0))) {
            gs_column dropped = gs_columns_remove(&run->inputs.columns, column);
            gs_column_free(&dropped);
        }
    }
    gs_columns_free(&read);
    gs_columns_free(&written);
    return status;
}

static gs_status start_file(gs_enrich_run *run, const char *path, const char *stem, gs_error *err)
{
    gs_batch_free(&run->inputs);
    gs_status status = gs_enrich_start_file(run, path, err);
    if (status == GS_OK && gs_input_reader_is_pipe(run->reader))
        return gs_fail(err, GS_BAD_USAGE, "a folder mirrors files, and %s is a pipe",
                       run->input_name);
    if (status == GS_OK)
        status = gs_enrich_learn_columns(run, err);
    if (status == GS_OK)
        status = drop_mirrored_columns(run, path, stem, err);
    gs_enrich_lay_out(run, false);
    return status;
}

static gs_status mirror_file(gs_enrich_run *run, gs_mirror *mirror, size_t index, gs_error *err)
{
    const char *stem = mirror->entries.items[index].stem;
    gs_status status = start_file(run, run->files.items[index].name, stem, err);
    parts to = {mirror, stem, run->job->sort_bytes, .held = gs_batch_like(&run->layout)};
    if (status == GS_OK)
        status = gs_enrich_file(run, (gs_enrich_output){.write = hold_rows, .context = &to}, err);
    if (status == GS_OK)
        status = write_part(&to, 0, err);
    gs_status stored = gs_background_wait(&to.storing, err);
    gs_buffer_free(&to.contents);
    gs_batch_free(&to.held);
    return stored == GS_OK ? status : stored;
}

static gs_status mirror_share(gs_enrich_run *run, gs_mirror *mirror, gs_error *err)
{
    size_t written = 0, found = 0;
    gs_status status = GS_OK;
    for (size_t i = run->job->shard - 1; status == GS_OK && i < run->files.count;
         i += run->job->shards) {
        bool is_done = mirror->entries.items[i].is_done;
        if (!is_done)
            status = mirror_file(run, mirror, i, err);
        found += is_done;
        written += !is_done;
    }
    if (status == GS_OK) {
        gs_log(GS_LOG_INFO, "files enriched: %zu; done before: %zu", written, found);
        gs_enrich_log_totals(run);
    }
    return status;
}

/* Every shard looks again after its last write, so the one that ends last sees the whole. */
static gs_status conclude(gs_enrich_run *run, gs_mirror *mirror, gs_error *err)
{
    gs_status status = gs_enrich_list_files(run, err);
    if (status == GS_OK)
        status = gs_mirror_compare(mirror, run, err);
    if (status != GS_OK)
        return status;
    if (mirror->missing == 0)
        return gs_mirror_declare(mirror, err);
    if (run->job->shards == 1)
        return gs_fail(err, GS_FAILED, "%s has gained files meanwhile; run again", run->input);
    gs_log(GS_LOG_INFO, "no _SUCCESS yet: %zu of %zu files are left to other shards",
           mirror->missing, run->files.count);
    return GS_OK;
}

gs_status gs_enrich_to_folder(const gs_enrich_job *job, gs_error *err)
{
    gs_enrich_run run;
    gs_mirror mirror = {0};
    gs_status status = gs_enrich_open(job, &run, err);
    if (status == GS_OK)
        status = gs_enrich_load_references(&run, err);
    if (status == GS_OK)
        status = gs_mirror_open(&run, &mirror, err);
    if (status == GS_OK)
        status = gs_mirror_compare(&mirror, &run, err);
    if (status == GS_OK && mirror.missing > 0)
        status = gs_mirror_declare(&mirror, err);
    /* Only now, so that a wrong address is reported soon. */
    gs_backoff_set_timeout_ms(RETRY_TIMEOUT_MS);
    if (status == GS_OK)
        status = mirror_share(&run, &mirror, err);
    if (status == GS_OK)
        status = conclude(&run, &mirror, err);
    gs_mirror_close(&mirror);
    gs_enrich_close(&run);
    return status;
}
