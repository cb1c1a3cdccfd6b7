#include "sink/rollup/definition.h"

#include "core/log.h"
#include "sink/rollup/backlog.h"
#include "table/versions.h"

/* Each publication writes its ranges anew, so every snapshot that is kept holds a copy of them. */
#define KEPT_SNAPSHOTS "10"

typedef struct {
    const gs_rollup_definition *definition;
    gs_watermark watermark;
    gs_scan *scan; /* NULL unless the table is to be emptied */
} rebuild;

gs_status gs_rollup_table_open(gs_fs *fs, const gs_rollup_options *options, gs_table **out,
                               gs_error *err)
{
    gs_status status = gs_table_open_named(fs, options->location, options->table_name, out, err);
    /* Such a table may lie anywhere, so its folder does not show it to be ours. */
    if (status == GS_OK && options->table_name.placement != GS_PLACED_EXACTLY &&
        !gs_table_property(*out, GS_WATERMARK_KEY))
        status = gs_fail(err, GS_BAD_CONFIG,
                         "the metastore's %s is not a rollup; drop it, or rename the rollup \"%s\"",
                         options->table_name.text, options->name);
    return gs_hand_over(status, *out, gs_table_close, out);
}

static gs_status create(const rebuild *job, gs_fs *fs, gs_table **out, gs_error *err)
{
    const gs_rollup_definition *definition = job->definition;
    gs_table_layout layout = definition->layout;
    gs_strings_add(&layout.properties, GS_KEPT_SNAPSHOTS);
    gs_strings_add(&layout.properties, KEPT_SNAPSHOTS);
    gs_watermark_add_property(&job->watermark, &layout.properties);
    const gs_rollup_options *options = definition->options;
    gs_status status = gs_table_create_named(fs, options->location, options->table_name,
                                             definition->columns, &layout, out, err);
    gs_strings_free(&layout.properties);
    return status == GS_CONFLICT ? gs_rollup_table_open(fs, options, out, err) : status;
}

static gs_status remove_all(const rebuild *job, const gs_table *table, gs_table_change *change,
                            gs_error *err)
{
    const gs_data_files *files = gs_scan_files(job->scan);
    for (size_t i = 0; i < files->count; i++) {
        int64_t time_us = gs_file_time_span(job->scan, files->items[i]).from_us;
        if (time_us < job->definition->retained_from_us)
            return gs_fail(err, GS_BAD_CONFIG,
                           "it has changed, and its rows from %s have outlived their events; put "
                           "it back and add the new form under another name, or delete %s",
                           gs_timestamp_format(time_us).text, gs_table_location(table));
        gs_table_change_remove_file(change, files->items[i]);
    }
    return GS_OK;
}

static gs_status plan_rebuild(void *context, const gs_table *table, gs_table_change *change,
                              gs_error *err)
{
    rebuild *job = context;
    gs_scan_close(job->scan);
    job->scan = NULL;
    gs_watermark stored;
    gs_status status = gs_watermark_read(table, &stored, err);
    bool is_same = json_equal(stored.definition, job->watermark.definition);
    gs_watermark_free(&stored);
    if (status != GS_OK || is_same)
        return status;

    /* The time column keeps its id, since the table is partitioned by it. */
    gs_schema columns = gs_batch_like(job->definition->columns);
    gs_batch_find(&columns, GS_EVENT_TIME)->field_id =
        gs_batch_find(gs_table_schema(table), GS_EVENT_TIME)->field_id;
    gs_table_change_set_schema(change, &columns);
    gs_batch_free(&columns);
    gs_watermark_store(&job->watermark, change);
    status = gs_scan_open(table, GS_ALL_TIME, &job->scan, err);
    return status == GS_OK ? remove_all(job, table, change, err) : status;
}

gs_status gs_rollup_definition_open(const gs_rollup_definition *definition, gs_fs *fs,
                                    gs_table **out, gs_error *err)
{
    rebuild job = {.definition = definition, .watermark = gs_watermark_new(definition->options)};
    gs_status status = gs_rollup_table_open(fs, definition->options, out, err);
    if (status == GS_NOT_FOUND)
        status = create(&job, fs, out, err);
    if (status == GS_OK)
        status = gs_table_commit(*out, plan_rebuild, &job, err);
    if (status == GS_OK && job.scan)
        gs_log(GS_LOG_INFO, "rollup %s has changed; building it again from the events",
               definition->options->name);
    gs_scan_close(job.scan);
    gs_watermark_free(&job.watermark);
    return status;
}
