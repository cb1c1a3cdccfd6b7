#include "catalog/store/journal.h"

#include <inttypes.h>
#include <xxhash.h>

#define FORMAT_KEY "geosluice.catalog.format"
#define FORMAT "1"
#define REVISION_KEY "geosluice.catalog.revision"

static const struct {
    const char *name;
    gs_kind kind, element;
} columns[GS_JOURNAL_COLUMNS] = {
    [GS_JOURNAL_KIND] = {"kind", GS_STRING, GS_NULL},
    [GS_JOURNAL_COLLECTION] = {"collection", GS_STRING, GS_NULL},
    [GS_JOURNAL_ID] = {"id", GS_STRING, GS_NULL},
    [GS_JOURNAL_REVISION] = {"revision", GS_INT64, GS_NULL},
    [GS_JOURNAL_STORED_AT] = {"stored_at", GS_TIMESTAMP_UTC, GS_NULL},
    [GS_JOURNAL_DELETED] = {"deleted", GS_BOOL, GS_NULL},
    [GS_JOURNAL_DOCUMENT] = {"document", GS_STRING, GS_NULL},
    [GS_JOURNAL_CHECKSUM] = {"checksum", GS_INT64, GS_NULL},
    [GS_JOURNAL_REVISED_AT] = {"revised_at", GS_TIMESTAMP_UTC, GS_NULL},
    [GS_JOURNAL_PROVIDER] = {"provider", GS_STRING, GS_NULL},
    [GS_JOURNAL_FORMAT] = {"format", GS_STRING, GS_NULL},
    [GS_JOURNAL_DATETIME] = {"datetime", GS_TIMESTAMP_UTC, GS_NULL},
    [GS_JOURNAL_START] = {"start_datetime", GS_TIMESTAMP_UTC, GS_NULL},
    [GS_JOURNAL_END] = {"end_datetime", GS_TIMESTAMP_UTC, GS_NULL},
    [GS_JOURNAL_PLATFORM] = {"platform", GS_STRING, GS_NULL},
    [GS_JOURNAL_CLOUD_COVER] = {"cloud_cover", GS_FLOAT64, GS_NULL},
    [GS_JOURNAL_TITLE] = {"title", GS_STRING, GS_NULL},
    [GS_JOURNAL_DESCRIPTION] = {"description", GS_STRING, GS_NULL},
    [GS_JOURNAL_KEYWORDS] = {"keywords", GS_ARRAY, GS_STRING},
    [GS_JOURNAL_INSTRUMENTS] = {"instruments", GS_ARRAY, GS_STRING},
    [GS_JOURNAL_THEMES] = {"themes", GS_ARRAY, GS_STRING},
    [GS_JOURNAL_GEOMETRY] = {"geometry", GS_BINARY, GS_NULL},
    [GS_JOURNAL_GEOID_LEVEL] = {"geoid_level", GS_INT64, GS_NULL},
    [GS_JOURNAL_GEOIDS] = {"geoids", GS_ARRAY, GS_INT64},
    [GS_JOURNAL_REGIONS] = {"regions", GS_ARRAY, GS_STRING},
    [GS_JOURNAL_ORIGINAL] = {"original", GS_BINARY, GS_NULL},
};

static gs_table_layout layout(void)
{
    static char *revision[] = {"revision"}, *properties[] = {FORMAT_KEY, FORMAT};
    static const gs_strings sorted_by = {revision, GS_COUNT(revision), 0};
    return (gs_table_layout){.time_column = columns[GS_JOURNAL_STORED_AT].name,
                             .partitioning = GS_BY_DAY,
                             .parquet.sorted_by = &sorted_by,
                             .properties = {properties, GS_COUNT(properties), 0}};
}

static gs_status create_table(gs_fs *fs, const char *location, gs_table **out, gs_error *err)
{
    gs_schema schema = {0};
    for (size_t i = 0; i < GS_JOURNAL_COLUMNS; i++) {
        gs_column *column = gs_batch_add(&schema, columns[i].name, columns[i].kind);
        if (columns[i].kind == GS_ARRAY)
            gs_columns_add(&column->children,
                           gs_column_new("element", gs_type_of(columns[i].element)));
    }
    gs_table_layout stored = layout();
    gs_status status = gs_table_create(fs, location, &schema, &stored, out, err);
    gs_batch_free(&schema);
    return status == GS_CONFLICT ? gs_table_open(fs, location, out, err) : status;
}

static gs_status check_format(const gs_table *table, gs_error *err)
{
    const char *format = gs_table_property(table, FORMAT_KEY), *location = gs_table_location(table);
    if (!format)
        return gs_fail(err, GS_BAD_CONFIG, "the table at %s is not a catalog", location);
    if (strcmp(format, FORMAT) != 0)
        return gs_fail(err, GS_FAILED, "the catalog at %s has format %s; upgrade geosluice",
                       location, format);
    for (size_t i = 0; i < GS_JOURNAL_COLUMNS; i++)
        if (!gs_batch_find(gs_table_schema(table), columns[i].name))
            return gs_fail(err, GS_FAILED, "the catalog at %s has lost its column \"%s\"", location,
                           columns[i].name);
    return GS_OK;
}

gs_status gs_journal_open(gs_fs *fs, const char *location, bool create, gs_table **out,
                          gs_error *err)
{
    gs_table *table = NULL;
    gs_status status = gs_table_open(fs, location, &table, err);
    if (status == GS_NOT_FOUND && create)
        status = create_table(fs, location, &table, err);
    else if (status == GS_NOT_FOUND)
        gs_error_set(err, "there is no catalog at %s yet; \"geosluice catalog add\" makes it",
                     location);
    if (status == GS_OK)
        status = check_format(table, err);
    return gs_hand_over(status, table, gs_table_close, out);
}

int64_t gs_journal_revision(const gs_table *table)
{
    const char *text = gs_table_property(table, REVISION_KEY);
    return text ? strtoll(text, NULL, 10) : 0;
}

void gs_journal_set_revision(gs_table_change *change, int64_t revision)
{
    char *text = gs_format("%" PRId64, revision);
    gs_table_change_set_property(change, REVISION_KEY, text);
    free(text);
}

static gs_batch first_columns(const gs_table *table, size_t count)
{
    gs_batch rows = {0};
    for (size_t i = 0; i < count; i++) {
        const gs_column *stored = gs_batch_find(gs_table_schema(table), columns[i].name);
        gs_columns_add(&rows.columns, stored ? gs_column_like(stored)
                                             : gs_column_new(columns[i].name, gs_type_of(GS_NULL)));
    }
    return rows;
}

gs_batch gs_journal_rows(const gs_table *table)
{
    return first_columns(table, GS_JOURNAL_COLUMNS);
}

gs_status gs_journal_write(gs_fs *fs, const gs_table *table, const gs_batch *rows,
                           const uint32_t *order, size_t count, gs_data_file **out, gs_error *err)
{
    gs_table_layout stored = layout();
    return gs_data_file_write(fs, gs_table_location(table), &stored, rows, order, count, out, err);
}

/* ---- Reading ---- */

static void keep_range(gs_batch *rows, gs_journal_range range)
{
    uint32_t *kept = gs_alloc(rows->rows, sizeof *kept);
    size_t count = 0;
    for (uint32_t row = 0; row < rows->rows; row++) {
        int64_t revision = gs_journal_long(rows, GS_JOURNAL_REVISION, row);
        if (revision > range.after && revision <= range.last)
            kept[count++] = row;
    }
    if (count < rows->rows)
        gs_batch_keep(rows, kept, count);
    free(kept);
}

/* Compaction makes large files, of which a refresh or a look-up wants one row group. */
static void select_row_groups(gs_data_file_reader *reader, gs_journal_range range)
{
    const gs_parquet_reader *parquet = gs_data_file_reader_parquet(reader);
    const gs_schema *schema = gs_parquet_schema(parquet);
    const gs_column *revision = gs_batch_find(schema, columns[GS_JOURNAL_REVISION].name);
    if (!revision)
        return;
    size_t count = gs_parquet_row_group_count(parquet);
    bool *wanted = gs_alloc(count, sizeof *wanted);
    for (size_t i = 0; i < count; i++) {
        gs_column bounds =
            gs_parquet_statistics_of(parquet, i, (size_t)(revision - schema->columns.items)).range;
        const int64_t *values = gs_column_values(&bounds, int64_t);
        wanted[i] = bounds.rows < 2 || (values[1] > range.after && values[0] <= range.last);
        gs_column_free(&bounds);
    }
    gs_data_file_reader_select(reader, wanted);
    free(wanted);
}

static gs_status read_file(gs_data_file_reader *reader, gs_journal_range range,
                           gs_journal_visitor *visit, void *context, gs_error *err)
{
    gs_status status = GS_OK;
    select_row_groups(reader, range);
    for (bool more = true; status == GS_OK && more;) {
        gs_batch rows = {0};
        status = gs_data_file_reader_next(reader, &rows, err);
        more = rows.rows > 0;
        keep_range(&rows, range);
        if (rows.rows > 0)
            status = visit(context, &rows, err);
        gs_batch_free(&rows);
    }
    return status;
}

gs_status gs_journal_read(const gs_table *table, gs_journal_range range, gs_journal_visitor *visit,
                          void *context, gs_error *err)
{
    gs_scan *scan = NULL;
    gs_schema wanted =
        first_columns(table, range.with_originals ? GS_JOURNAL_COLUMNS : GS_JOURNAL_ORIGINAL);
    gs_status status = check_format(table, err);
    if (status == GS_OK)
        status = gs_scan_open(table, (gs_period){range.stored_from_us, GS_END_OF_TIME}, &scan, err);
    for (size_t i = 0; status == GS_OK && i < gs_scan_files(scan)->count; i++) {
        const gs_data_file *file = gs_scan_files(scan)->items[i];
        int64_t bounds[2];
        if (gs_data_file_integer_bounds(file, wanted.columns.items[GS_JOURNAL_REVISION].field_id,
                                        bounds) &&
            (bounds[1] <= range.after || bounds[0] > range.last))
            continue;
        gs_data_file_reader *reader = NULL;
        status = gs_data_file_reader_open(scan, file, &wanted, &reader, err);
        if (status == GS_OK)
            status = read_file(reader, range, visit, context, err);
        gs_data_file_reader_close(reader);
    }
    gs_scan_close(scan);
    gs_batch_free(&wanted);
    return status;
}

/* ---- Values ---- */

gs_bytes gs_journal_bytes(const gs_batch *rows, gs_journal_column column, size_t row)
{
    const gs_column *values = &rows->columns.items[column];
    if (gs_column_is_null(values, row))
        return (gs_bytes){0};
    return values->values.data ? gs_column_bytes(values, row) : gs_bytes_of("");
}

int64_t gs_journal_long(const gs_batch *rows, gs_journal_column column, size_t row)
{
    const gs_column *values = &rows->columns.items[column];
    return gs_column_is_null(values, row) ? 0 : gs_column_values(values, int64_t)[row];
}

bool gs_journal_is_deleted(const gs_batch *rows, size_t row)
{
    return gs_column_values(&rows->columns.items[GS_JOURNAL_DELETED], bool)[row];
}

gs_journal_list gs_journal_items(const gs_batch *rows, gs_journal_column column, size_t row)
{
    const gs_column *lists = &rows->columns.items[column];
    const int32_t *offsets = gs_column_offsets(lists);
    return (gs_journal_list){lists->children.items, (size_t)offsets[row], (size_t)offsets[row + 1]};
}

int64_t gs_journal_checksum(gs_bytes document, gs_bytes original)
{
    return (int64_t)XXH3_64bits_withSeed(original.data, original.size,
                                         XXH3_64bits(document.data, document.size));
}
