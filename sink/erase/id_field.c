#include "sink/erase/id_field.h"

#include "ingest/mapping/names.h"
#include "ingest/privacy/erased_rows.h"
#include "table/scan.h"

typedef struct {
    const char *field;
    bool is_found;
} field_search;

static gs_status look_for_field(void *context, gs_batch *rows, gs_error *err)
{
    (void)err;
    field_search *search = context;
    search->is_found = search->is_found || gs_rows_have_field(rows, search->field);
    return GS_OK;
}

/* The members of JSON text are in no schema, so files are read until one has the field. */
static gs_status find_field(const gs_table *events, field_search *search, gs_error *err)
{
    const gs_columns *columns = &gs_table_schema(events)->columns;
    gs_schema wanted = {0};
    for (size_t i = 0; i < columns->count; i++)
        if (gs_column_may_hold_field(&columns->items[i], search->field))
            gs_columns_add(&wanted.columns, gs_column_like(&columns->items[i]));
    gs_scan *scan = NULL;
    gs_status status = look_for_field(search, &wanted, err);
    if (!search->is_found && wanted.columns.count > 0)
        status = gs_scan_open(events, GS_ALL_TIME, &scan, err);
    for (size_t i = 0;
         status == GS_OK && scan && !search->is_found && i < gs_scan_files(scan)->count; i++)
        status = gs_scan_visit_file(scan, gs_scan_files(scan)->items[i], &wanted, look_for_field,
                                    search, err);
    gs_scan_close(scan);
    gs_batch_free(&wanted);
    return status;
}

static gs_status fail_no_field(const gs_table *events, const char *field, gs_error *err)
{
    gs_buffer names = {0};
    gs_names_append(&names, &gs_table_schema(events)->columns);
    gs_error_set(err,
                 "the events have no field \"%s\" that could hold a subscriber's id; they have %s",
                 field, gs_buffer_text(&names));
    gs_buffer_free(&names);
    return GS_BAD_USAGE;
}

/* An interrupted erasure may have removed the last rows that had the field. */
static bool was_erased_from(const gs_erasure_list *erased, const char *field)
{
    for (size_t i = 0; i < erased->fields.count; i++)
        if (strcmp(erased->fields.items[i].field, field) == 0)
            return true;
    return false;
}

gs_status gs_id_field_resolve(const gs_table *events, const gs_privacy_options *privacy,
                              const gs_erasure_list *erased, const char **field, gs_error *err)
{
    const char *hashed = gs_privacy_find_field(privacy, *field, GS_PATH_ENDS_THERE);
    const char *member = gs_privacy_find_field(privacy, *field, GS_PATH_LEADS_INTO);
    if (member && !hashed)
        return gs_fail(err, GS_BAD_USAGE, "\"%s\" holds the hashed field \"%s\"; name that instead",
                       *field, member);
    bool is_within_hashed = hashed && gs_field_path_match(*field, hashed) == GS_PATH_LEADS_INTO;
    if (hashed && !is_within_hashed) {
        *field = hashed;
        return GS_OK;
    }
    field_search search = {*field, was_erased_from(erased, *field)};
    gs_status status = find_field(events, &search, err);
    if (status != GS_OK || search.is_found)
        return status;
    return is_within_hashed
               ? gs_fail(err, GS_BAD_USAGE,
                         "\"%s\" is hashed whole, so \"%s\" cannot be found in it", hashed, *field)
               : fail_no_field(events, *field, err);
}
