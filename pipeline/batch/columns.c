/* Which columns the output has. */
#include "ingest/mapping/names.h"
#include "ingest/source/files/survey.h"
#include "pipeline/batch/run.h"

/* Adds the chunk's columns to `fields`, and those that the transform leaves to `out`. */
static void survey_chunk(gs_enrich_run *run, gs_file_chunk *chunk, gs_schema *fields,
                         gs_schema *out)
{
    gs_records records = gs_file_chunk_records(chunk);
    gs_faults faults = {.rows = records.rows.rows};
    uint32_t *passed = gs_alloc(faults.rows, sizeof *passed);
    gs_survey_add(&fields->columns, &records.rows.columns, false);
    gs_transform_compute(gs_mapping_transform(run->reading.mapping), &records, &faults, passed);
    gs_survey_add(&out->columns, &records.rows.columns, true);
    gs_mapping_expose(run->reading.mapping, &records.rows);
    gs_survey_add(&fields->columns, &records.rows.columns, false);
    gs_batch_free(&records.rows);
    gs_faults_free(&faults);
    free(passed);
}

/* JSON names its columns row by row, and a header needs them all. */
static gs_status survey_columns(gs_enrich_run *run, gs_schema *out, gs_error *err)
{
    gs_file_chunk chunk = {.next.source = ""};
    gs_schema fields = {0};
    gs_status status;
    while ((status = gs_input_reader_read(run->reader, &chunk, err)) == GS_OK &&
           chunk.records > 0) {
        gs_survey_add(&run->fields_read.columns, &chunk.rows.columns, false);
        survey_chunk(run, &chunk, &fields, out);
        if (chunk.rejects.rows > 0)
            status = gs_enrich_fail_on_reject(&chunk.rejects, 0, err);
        else if (out->columns.count > GS_MAX_COLUMNS)
            status =
                gs_fail(err, GS_BAD_INPUT, "more than the limit of %d columns", GS_MAX_COLUMNS);
        if (status != GS_OK)
            break;
    }
    gs_file_chunk_free(&chunk);
    if (status == GS_OK && out->columns.count == 0)
        status = gs_fail(err, GS_BAD_INPUT, "it is empty: there is not even a header");
    if (status == GS_OK)
        status = gs_mapping_check(run->reading.mapping, &fields, err);
    gs_batch_free(&fields);
    return status == GS_OK ? gs_input_reader_rewind(run->reader, err) : status;
}

/* What is computed from CSV is written as text, like the rest of it. */
static gs_status read_header(gs_enrich_run *run, const gs_schema *declared, gs_schema *out,
                             gs_error *err)
{
    gs_survey_add(&run->fields_read.columns, &declared->columns, false);
    gs_status status =
        gs_transform_schema(gs_mapping_transform(run->reading.mapping), declared, out, err);
    for (size_t i = 0; i < out->columns.count; i++) {
        gs_column *column = &out->columns.items[i];
        if (column->guessed && column->type.kind == GS_NULL) {
            gs_column text = gs_column_new(column->name, gs_type_of(GS_STRING));
            gs_column_free(column);
            *column = text;
        }
    }
    return status == GS_OK ? gs_mapping_check(run->reading.mapping, declared, err) : status;
}

/* One file may lack a column of another, or have nulls where that could not. */
static void allow_nulls(gs_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        columns->items[i].required = false;
        columns->items[i].field_id = 0;
        allow_nulls(&columns->items[i].children);
    }
}

/* Where types differ, only text is sure to hold every value. */
static void merge(gs_columns *known, const gs_columns *more)
{
    for (size_t i = 0; i < more->count; i++) {
        const gs_column *column = &more->items[i];
        gs_column *entry = gs_columns_find(known, column->name);
        if (!entry) {
            gs_columns_add(known, gs_column_like(column));
        } else if (gs_type_equal(entry->type, column->type)) {
            merge(&entry->children, &column->children);
        } else if (column->type.kind != GS_NULL) {
            gs_column wider = entry->type.kind == GS_NULL
                                  ? gs_column_like(column)
                                  : gs_column_new(entry->name, gs_type_of(GS_STRING));
            gs_column_free(entry);
            *entry = wider;
        }
    }
}

gs_status gs_enrich_learn_columns(gs_enrich_run *run, gs_error *err)
{
    const gs_schema *declared = gs_input_reader_schema(run->reader);
    gs_schema own = {0};
    gs_status status =
        declared ? read_header(run, declared, &own, err) : survey_columns(run, &own, err);
    if (status == GS_OK)
        status = gs_transform_check_names(gs_mapping_transform(run->reading.mapping),
                                          &run->fields_read, err);
    if (run->inputs.columns.count == 0) {
        run->inputs = gs_batch_move(&own);
    } else {
        if (!gs_batch_same_columns(&run->inputs, &own))
            merge(&run->inputs.columns, &own.columns);
        allow_nulls(&run->inputs.columns);
    }
    gs_batch_free(&own);
    return gs_enrich_blame_file(run, status, err);
}

void gs_enrich_lay_out(gs_enrich_run *run, bool is_csv)
{
    gs_batch_free(&run->layout);
    run->layout = gs_batch_like(&run->inputs);
    gs_names_separate(&run->layout.columns, 0, &run->fields.reserved);
    /* CSV can repeat a name or leave one out, so there only ours push the input's aside. */
    for (size_t i = 0; is_csv && i < run->inputs.columns.count; i++)
        if (!gs_enrich_adds(run, run->inputs.columns.items[i].name))
            gs_column_rename(&run->layout.columns.items[i], run->inputs.columns.items[i].name);
    for (size_t i = 0; i < run->ids.columns.count; i++)
        gs_columns_add(&run->layout.columns, gs_column_like(&run->ids.columns.items[i]));
}
