#include "ingest/source/iceberg/source.h"

#include "core/log.h"
#include "ingest/source/files/chunk.h"
#include "ingest/source/iceberg/progress.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    gs_source base;
    const gs_source_options *options;
    const gs_table *written;
    gs_mapping *mapping;
    gs_source_flags flags;

    gs_fs *fs;
    gs_table *table; /* as it was at the last seek */
    gs_iceberg_progress reported, progress;
    gs_increment *increment; /* NULL once the current snapshot has been read */
} iceberg_source;

static const char *name_of(const iceberg_source *source)
{
    return gs_table_address_text(source->options->iceberg);
}

static void close_table(iceberg_source *source)
{
    gs_increment_close(source->increment);
    gs_table_close(source->table);
    gs_fs_close(source->fs);
    source->increment = NULL;
    source->table = NULL;
    source->fs = NULL;
}

static gs_status check_columns(gs_mapping *mapping, const gs_schema *columns, gs_error *err)
{
    gs_schema payloads;
    gs_status status = gs_mapping_payload_schema(mapping, columns, &payloads, err);
    if (status == GS_OK)
        status = gs_mapping_check(mapping, &payloads, err);
    if (status == GS_OK)
        status = gs_mapping_check_rules(mapping, &payloads, err);
    gs_batch_free(&payloads);
    return status;
}

static gs_status open_table(iceberg_source *source, gs_error *err)
{
    const gs_source_options *options = source->options;
    gs_status status =
        gs_table_open_at(options->iceberg, &options->fs, &source->fs, &source->table, err);
    if (status != GS_OK)
        return status == GS_NOT_FOUND ? GS_BAD_CONFIG : status;
    if (source->written &&
        strcmp(gs_table_uuid(source->table), gs_table_uuid(source->written)) == 0)
        return gs_fail(err, GS_BAD_CONFIG, "the table would be fed its own rows");
    return check_columns(source->mapping, gs_table_schema(source->table), err);
}

/* Takes the description of a gap in `err`, and either fails with the way on or logs the skip. */
static gs_status report_gap(const iceberg_source *source, const char *way_on, gs_error *err)
{
    if (!source->flags.skip_gaps)
        return gs_fail(err, GS_FAILED, "%s. Run once with --skip-gap to go on %s", err->message,
                       way_on);
    gs_log(GS_LOG_WARNING, "%s: %s. Going on %s", name_of(source), err->message, way_on);
    return GS_OK;
}

static gs_status check_is_same_table(iceberg_source *source, gs_error *err)
{
    gs_iceberg_progress fresh = {.records = source->progress.records};
    snprintf(fresh.table_id, sizeof fresh.table_id, "%.*s", (int)sizeof fresh.table_id - 1,
             gs_table_uuid(source->table));
    if (strcmp(source->progress.table_id, fresh.table_id) == 0)
        return GS_OK;
    bool is_first = !*source->progress.table_id;
    source->progress = fresh;
    if (is_first)
        return GS_OK;
    gs_error_set(err,
                 "this is not the table that was read before, or it was dropped and made again");
    return report_gap(source, "with all of its rows", err);
}

static void arrive(iceberg_source *source)
{
    source->progress.base = gs_increment_target(source->increment);
    source->progress.target_id = 0;
    source->progress.position = (gs_increment_position){0};
    gs_increment_close(source->increment);
    source->increment = NULL;
}

static gs_status cross_gap(iceberg_source *source, const gs_snapshot *current, gs_error *err)
{
    gs_error_set(err,
                 "%s, so the new rows of %" PRId64 " commits cannot be told from the old. Keep the "
                 "source's snapshots for longer than runs are apart",
                 err->message,
                 gs_snapshot_sequence_number(current) - source->progress.base.sequence_number);
    gs_status status = report_gap(source, "from its current snapshot, without them", err);
    if (status == GS_OK)
        status = gs_increment_open(source->table, (gs_snapshot_mark){0}, current,
                                   (gs_increment_position){0}, &source->increment, err);
    if (status == GS_OK)
        arrive(source);
    return status;
}

/* Turns to the snapshot that an earlier run left half read, or else to the current one. */
static gs_status open_increment(iceberg_source *source, gs_error *err)
{
    gs_iceberg_progress *progress = &source->progress;
    const gs_snapshot *current = gs_table_current_snapshot(source->table), *target = current;
    if (progress->position.passed > 0)
        target = gs_table_find_snapshot(source->table, progress->target_id);
    if (!current || (target && gs_snapshot_id(target) == progress->base.id))
        return GS_OK;
    gs_status status =
        target ? gs_increment_open(source->table, progress->base, target, progress->position,
                                   &source->increment, err)
               : gs_fail(err, GS_NOT_FOUND, "the snapshot that was half read has expired");
    if (status == GS_OK)
        progress->target_id = gs_snapshot_id(target);
    return status == GS_NOT_FOUND ? cross_gap(source, current, err) : status;
}

static gs_status blame_source(const iceberg_source *source, gs_status status, gs_error *err)
{
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "the source %s", name_of(source));
}

static gs_status seek(gs_source *base, const gs_checkpoint *checkpoint, gs_error *err)
{
    iceberg_source *source = (iceberg_source *)base;
    close_table(source);
    source->reported = source->progress = gs_iceberg_progress_read(checkpoint);
    gs_status status = open_table(source, err);
    if (status == GS_OK)
        status = check_is_same_table(source, err);
    if (status == GS_OK)
        status = open_increment(source, err);
    return blame_source(source, status, err);
}

static gs_status read_increment(iceberg_source *source, gs_decoded_batch *out, gs_error *err)
{
    gs_file_chunk chunk = {.next = {name_of(source), .offset = source->progress.records}};
    gs_status status = gs_increment_next(source->increment, &chunk.rows, err);
    if (status == GS_OK && chunk.rows.rows > 0) {
        gs_file_chunk_accept_rows(&chunk);
        gs_records records = gs_file_chunk_records(&chunk);
        gs_mapping_apply(source->mapping, &records, out);
    }
    source->progress.records = chunk.next.offset;
    source->progress.position = gs_increment_position_of(source->increment);
    gs_file_chunk_free(&chunk);
    if (status != GS_OK || !gs_increment_is_done(source->increment))
        return status;
    arrive(source);
    return open_increment(source, err);
}

static gs_status read_records(gs_source *base, gs_source_batch *out, gs_error *err)
{
    iceberg_source *source = (iceberg_source *)base;
    gs_status status = source->increment ? read_increment(source, &out->decoded, err) : GS_OK;
    if (status != GS_OK)
        return blame_source(source, status, err);
    gs_iceberg_progress_report(source->reported, source->progress, &out->progress);
    source->reported = source->progress;
    out->state = source->increment ? GS_SOURCE_READING : GS_SOURCE_CAUGHT_UP;
    out->backlog = source->progress.position.total - source->progress.position.passed;
    out->is_behind = source->increment;
    return GS_OK;
}

static bool is_finished(gs_source *base, const gs_checkpoint *checkpoint)
{
    (void)checkpoint;
    return !((iceberg_source *)base)->increment;
}

static void close_source(gs_source *base)
{
    close_table((iceberg_source *)base);
    free(base);
}

gs_source *gs_iceberg_source_new(const gs_source_options *options, const gs_table *table,
                                 gs_mapping *mapping, gs_source_flags flags)
{
    iceberg_source *source = gs_alloc(1, sizeof *source);
    *source = (iceberg_source){
        .base = {.seek = seek,
                 .read = read_records,
                 .is_finished = is_finished,
                 .close = close_source},
        .options = options,
        .written = table,
        .mapping = mapping,
        .flags = flags,
    };
    return &source->base;
}

gs_status gs_iceberg_source_check(const gs_source_options *options, gs_mapping *mapping,
                                  gs_error *err)
{
    iceberg_source source = {.options = options, .mapping = mapping};
    gs_status status = open_table(&source, err);
    close_table(&source);
    return status;
}
