#include "catalog/store/handle.h"

#include "catalog/cover.h"
#include "catalog/record.h"
#include "catalog/store/journal.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <math.h>

enum {
    MAX_FOOTPRINT_CELLS = 12,
    MAX_BATCH_BYTES = 1 << 30, /* a column's offsets have 31 bits */
};

/* These leave the column as it is, to be filled with a null, if there is no value. */

static void add_text(gs_column *column, const char *text)
{
    if (text)
        gs_column_add_bytes(column, gs_bytes_of(text));
}

static void add_texts(gs_column *column, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        add_text(column->children.items, json_string_value(json_array_get(list, i)));
    gs_column_end_row(column);
}

static void add_number(gs_column *column, const json_t *value)
{
    double number = gs_json_number(value);
    if (!isnan(number))
        gs_column_add_double(column, number);
}

static void add_time(gs_column *column, int64_t time_us)
{
    if (time_us != GS_START_OF_TIME && time_us != GS_END_OF_TIME)
        gs_column_add_int64(column, time_us);
}

static void add_place(gs_column *columns, const GEOSGeometry *footprint, int64_t time_us,
                      gs_regions *regions)
{
    gs_geos_write(footprint, &columns[GS_JOURNAL_GEOMETRY].values);
    gs_column_end_row(&columns[GS_JOURNAL_GEOMETRY]);

    gs_cover cover = gs_cover_of(footprint, MAX_FOOTPRINT_CELLS);
    gs_column_add_int64(&columns[GS_JOURNAL_GEOID_LEVEL], cover.level);
    for (size_t i = 0; i < cover.count; i++)
        gs_column_add_int64(columns[GS_JOURNAL_GEOIDS].children.items, (int64_t)cover.cells[i]);
    gs_column_end_row(&columns[GS_JOURNAL_GEOIDS]);

    if (regions)
        gs_regions_touched(regions, footprint, time_us, columns[GS_JOURNAL_REGIONS].children.items);
    gs_column_end_row(&columns[GS_JOURNAL_REGIONS]);
}

static gs_status add_record(gs_column *columns, const gs_catalog_edit *edit, gs_regions *regions,
                            gs_error *err)
{
    const json_t *properties = gs_stac_fields(edit->document);
    gs_span span;
    if (!gs_record_span(edit->document, &span))
        return gs_fail(err, GS_BAD_INPUT, "it has no time");
    add_time(&columns[GS_JOURNAL_DATETIME], span.time_us);
    add_time(&columns[GS_JOURNAL_START], span.start_us);
    add_time(&columns[GS_JOURNAL_END], span.end_us);
    char *platform = gs_platform_name(gs_json_text_or_null(properties, "platform"));
    add_text(&columns[GS_JOURNAL_PLATFORM], platform);
    free(platform);
    add_text(&columns[GS_JOURNAL_TITLE], gs_json_text_or_null(properties, "title"));
    add_text(&columns[GS_JOURNAL_DESCRIPTION], gs_json_text_or_null(properties, "description"));
    add_texts(&columns[GS_JOURNAL_KEYWORDS], json_object_get(properties, "keywords"));
    add_texts(&columns[GS_JOURNAL_INSTRUMENTS], json_object_get(properties, "instruments"));
    add_texts(&columns[GS_JOURNAL_THEMES], json_object_get(properties, GS_THEMES));
    add_number(&columns[GS_JOURNAL_CLOUD_COVER], json_object_get(properties, "eo:cloud_cover"));

    GEOSGeometry *footprint;
    gs_status status = gs_record_footprint(edit->document, &footprint, err);
    if (footprint)
        add_place(columns, footprint, span.time_us, regions);
    gs_geos_free(footprint);
    return status;
}

gs_status gs_journal_add_edit(gs_batch *rows, const gs_catalog_edit *edit, gs_regions *regions,
                              gs_error *err)
{
    gs_column *columns = rows->columns.items;
    gs_catalog_key key = edit->key;
    if (!key.id || (strcmp(key.kind, GS_ITEM) == 0 && !key.collection))
        return gs_fail(err, GS_BAD_INPUT, "a record needs an id, and an Item a collection");
    if (!gs_text_is_utf8(gs_bytes_of(key.id)))
        return gs_fail(err, GS_BAD_INPUT, "an id must be UTF-8");
    if (columns[GS_JOURNAL_DOCUMENT].values.size + columns[GS_JOURNAL_ORIGINAL].values.size >
        MAX_BATCH_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "one commit holds at most 1 GB of records");
    add_text(&columns[GS_JOURNAL_KIND], key.kind);
    add_text(&columns[GS_JOURNAL_COLLECTION], key.collection);
    add_text(&columns[GS_JOURNAL_ID], key.id);
    gs_column_add_int64(&columns[GS_JOURNAL_REVISION], 0);
    gs_column_add_int64(&columns[GS_JOURNAL_STORED_AT], 0);
    gs_column_add_value(&columns[GS_JOURNAL_DELETED], &(bool){!edit->document}, sizeof(bool));
    add_text(&columns[GS_JOURNAL_PROVIDER], edit->provider);
    add_text(&columns[GS_JOURNAL_FORMAT], edit->format);
    if (edit->original.size > 0)
        gs_column_add_bytes(&columns[GS_JOURNAL_ORIGINAL], edit->original);

    gs_status status = GS_OK;
    gs_bytes document = {0};
    if (edit->document) {
        gs_json_append_sorted(&columns[GS_JOURNAL_DOCUMENT].values, edit->document);
        gs_column_end_row(&columns[GS_JOURNAL_DOCUMENT]);
        document = gs_column_bytes(&columns[GS_JOURNAL_DOCUMENT], rows->rows);
        if (gs_kind_is_record(key.kind))
            status = add_record(columns, edit, regions, err);
    }
    gs_column_add_int64(&columns[GS_JOURNAL_CHECKSUM],
                        gs_journal_checksum(document, edit->original));

    rows->rows++;
    for (size_t i = 0; i < GS_JOURNAL_COLUMNS; i++)
        if (columns[i].rows < rows->rows)
            gs_column_add_nulls(&columns[i], 1);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "%s", key.id);
}
