#include "pipeline/batch/run.h"

#include "core/clock.h"
#include "core/parallel.h"
#include "core/text.h"
#include "io/fs/find.h"
#include "pipeline/batch/rows.h"

static gs_status make_mapping(gs_enrich_run *run, gs_error *err)
{
    gs_mapping_options *fields = &run->fields;
    *fields = run->job->fields;
    fields->reserved = (gs_strings){0};
    fields->has_cell_sites = run->job->enrich.cells;
    /* The output repeats the input's coordinates, so 0,0 gives way only to a cell's site. */
    fields->keeps_zero_position = !fields->has_cell_sites || fields->cell.count == 0;
    /* With no table, a wrong clock does no harm. */
    static const gs_time_range any_time = {GS_EARLIEST_TIME_US, GS_LATEST_TIME_US};
    fields->times.range = &any_time;
    if (!fields->time && fields->times.formats.count == 0 && !fields->times.zone &&
        !fields->times.date && !fields->constant_time) {
        run->now = gs_timestamp_format(gs_now_us());
        fields->constant_time = run->now.text;
    }
    gs_status status = gs_enrich_names(&run->job->enrich, &fields->reserved, err);
    if (status == GS_OK)
        status = gs_mapping_new(fields, &run->reading.mapping, err);
    return status == GS_OK ? gs_mapping_new(fields, &run->mapping, err) : status;
}

static gs_status open_table(gs_enrich_run *run, gs_table_address address, gs_error *err)
{
    gs_status status = gs_table_files_open(address, &run->job->fs, &run->table, err);
    if (status != GS_OK)
        return status;
    if (run->job->file.format)
        return gs_fail(err, GS_BAD_USAGE, "%s is an Iceberg table, and takes no --format",
                       run->job->input);
    run->reading.table = run->table;
    run->input = gs_fs_resolve(gs_table_files_location(run->table));
    gs_table_files_list(run->table, &run->files);
    return run->files.count > 0
               ? GS_OK
               : gs_fail(err, GS_BAD_INPUT, "the table %s is empty", run->job->input);
}

static gs_status open_named_table(gs_enrich_run *run, gs_error *err)
{
    const gs_enrich_job *job = run->job;
    gs_status status =
        open_table(run, (gs_table_address){.name = {job->metastore, job->input}}, err);
    return status == GS_OK ? gs_fs_open(run->input, &job->fs, &run->reading.cluster, err) : status;
}

/* A folder may be a table's. */
static gs_status open_path(gs_enrich_run *run, gs_error *err)
{
    const char *input = run->job->input;
    gs_file_info info;
    gs_status status = gs_fs_open(input, &run->job->fs, &run->reading.cluster, err);
    if (status != GS_OK || strcmp(input, "-") == 0 ||
        gs_fs_stat(run->reading.cluster, input, &info, err) != GS_OK || !info.is_folder)
        return status;
    char *folder = gs_fs_resolve(input), *metadata = gs_format("%s/metadata", folder);
    status = gs_fs_stat(run->reading.cluster, metadata, &info, err);
    if (status == GS_OK)
        status = open_table(run, (gs_table_address){.location = folder}, err);
    free(metadata);
    free(folder);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

gs_status gs_enrich_open(const gs_enrich_job *job, gs_enrich_run *run, gs_error *err)
{
    *run = (gs_enrich_run){.job = job,
                           .reading = {.file = job->file, .as_written = true, .rewinds = true}};
    gs_enrich_add_workers(run, gs_processor_count());
    gs_status status = make_mapping(run, err);
    if (status == GS_OK)
        status = job->metastore ? open_named_table(run, err) : open_path(run, err);
    return status == GS_OK ? gs_enrich_list_files(run, err) : status;
}

void gs_enrich_close(gs_enrich_run *run)
{
    gs_enrich_free_workers(run);
    gs_batch_free(&run->layout);
    gs_batch_free(&run->ids);
    gs_batch_free(&run->inputs);
    gs_batch_free(&run->fields_read);
    gs_input_reader_close(run->reader);
    gs_reference_snapshot_release(run->reference_snapshot);
    gs_fs_close(run->reading.cluster);
    gs_mapping_free(run->mapping);
    gs_mapping_free(run->reading.mapping);
    gs_strings_free(&run->fields.reserved);
    gs_listing_free(&run->files);
    gs_table_files_close(run->table);
    free(run->input);
}

gs_status gs_enrich_list_files(gs_enrich_run *run, gs_error *err)
{
    if (run->table)
        return GS_OK;
    const char *input = run->job->input;
    gs_fs *fs = run->reading.cluster;
    gs_listing_free(&run->files);
    gs_file_info info = {0};
    gs_status status = strcmp(input, "-") == 0 ? GS_OK : gs_fs_stat(fs, input, &info, err);
    if (status != GS_OK)
        return status;
    free(run->input);
    run->input = info.is_folder
                     ? gs_fs_resolve(input)
                     : gs_strdup(gs_fs_is_remote(input) ? input : gs_fs_plain_path(input));
    if (info.is_folder) {
        status = gs_fs_walk(fs, run->input, &run->files, NULL, err);
        gs_fs_drop_links(&run->files);
    } else {
        info.name = gs_strdup(run->input);
        *gs_list_add(&run->files) = info;
    }
    if (status == GS_OK && run->files.count == 0)
        return gs_fail(err, GS_BAD_INPUT, "%s holds no files, or only empty and hidden ones",
                       input);
    if (status == GS_OK && strcmp(input, "-") != 0)
        status = gs_fs_check_outside_tables(fs, &run->files, err);
    return status;
}

gs_status gs_enrich_blame_file(const gs_enrich_run *run, gs_status status, gs_error *err)
{
    return status == GS_OK ? status : gs_fail_in(err, status, "%s", run->input_name);
}

gs_status gs_enrich_start_file(gs_enrich_run *run, const char *path, gs_error *err)
{
    gs_input_reader_close(run->reader);
    run->reader = NULL;
    run->input_name = gs_input_name(path);
    return gs_enrich_blame_file(run, gs_input_reader_open(path, &run->reading, &run->reader, err),
                                err);
}

bool gs_enrich_adds(const gs_enrich_run *run, const char *name)
{
    return gs_strings_contain_any_case(&run->fields.reserved, name);
}

gs_status gs_enrich_load_references(gs_enrich_run *run, gs_error *err)
{
    const gs_enrich_options *options = &run->job->enrich;
    gs_schema events = {0};
    gs_enricher **enricher = &run->workers[0].enricher;
    gs_status status = gs_enricher_new(options, enricher, err);
    if (status == GS_OK)
        status =
            gs_reference_snapshot_load(options->layers, options->layer_count, options->cells, NULL,
                                       gs_processor_count(), &run->reference_snapshot, err);
    if (status == GS_OK)
        status = gs_enricher_schema(*enricher, run->reference_snapshot, &events, err);
    for (size_t i = 0; i < events.columns.count; i++) {
        const gs_column *column = &events.columns.items[i];
        /* The input's own cell ids can be anything. */
        bool is_free_text = run->fields.cell.count > 0 && strcmp(column->name, GS_CELL_ID) == 0;
        gs_type type = is_free_text ? gs_type_of(GS_STRING) : column->type;
        if (gs_enrich_adds(run, column->name))
            gs_columns_add(&run->ids.columns, gs_column_new(column->name, type));
    }
    gs_batch_free(&events);
    return status;
}
