#include "table/row_filter.h"

#include "io/avro/binary.h"
#include "table/entry.h"

typedef struct {
    size_t start, size;
} span;

/* The rows that equality deletes on one choice of columns remove. */
typedef struct {
    const gs_field_ids *ids;
    gs_buffer bytes;
    GS_LIST(span) keys; /* sorted, once all are loaded */
} key_set;

struct gs_row_filter {
    const gs_data_file *file;
    uint8_t *deleted; /* a bit a row */
    GS_LIST(key_set) sets;
    gs_buffer key;
};

/* ---- Keys ---- */

static bool contains_id(const gs_column *column, int32_t id)
{
    bool found = column->field_id == id;
    for (size_t i = 0; i < column->children.count && !found; i++)
        found = contains_id(&column->children.items[i], id);
    return found;
}

/* The column with this id, which may be in a struct; NULL if it is absent, or null in this row. */
static const gs_column *find_value(const gs_columns *columns, int32_t id, size_t row)
{
    const gs_column *found = NULL;
    for (size_t i = 0; i < columns->count && !found; i++) {
        const gs_column *column = &columns->items[i];
        if (column->field_id == id)
            return gs_column_is_null(column, row) ? NULL : column;
        if (column->type.kind == GS_STRUCT && !gs_column_is_null(column, row))
            found = find_value(&column->children, id, row);
    }
    return found;
}

/* Numbers are widened, since a column may have been promoted between the row and its delete. */
static void append_value(gs_buffer *key, const gs_column *column, size_t row)
{
    size_t width = gs_type_width(column->type);
    if (column->type.kind == GS_INT32)
        gs_buffer_append(key, &(int64_t){gs_column_values(column, int32_t)[row]}, sizeof(int64_t));
    else if (column->type.kind == GS_FLOAT32)
        gs_buffer_append(key, &(double){gs_column_values(column, float)[row]}, sizeof(double));
    else if (gs_type_is_bytes(column->type))
        gs_avro_write_bytes(key, gs_column_bytes(column, row));
    else
        gs_buffer_append(key, column->values.data + row * width, width);
}

static void append_key(gs_buffer *key, const gs_field_ids *ids, const gs_batch *rows, size_t row)
{
    for (size_t i = 0; i < ids->count; i++) {
        const gs_column *column = find_value(&rows->columns, ids->items[i], row);
        gs_buffer_append(key, &(bool){column != NULL}, 1);
        if (column)
            append_value(key, column, row);
    }
}

static gs_bytes key_at(const key_set *set, const span *key)
{
    return (gs_bytes){set->bytes.data + key->start, key->size};
}

static int compare_keys(const void *a, const void *b, void *set)
{
    return gs_bytes_compare(key_at(set, a), key_at(set, b));
}

static bool set_contains(const key_set *set, gs_bytes key)
{
    for (size_t first = 0, end = set->keys.count; first < end;) {
        size_t middle = (first + end) / 2;
        int order = gs_bytes_compare(key_at(set, &set->keys.items[middle]), key);
        if (order == 0)
            return true;
        if (order < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return false;
}

/* ---- Loading ---- */

static key_set *set_for(gs_row_filter *filter, const gs_field_ids *ids)
{
    for (size_t i = 0; i < filter->sets.count; i++) {
        const gs_field_ids *known = filter->sets.items[i].ids;
        if (known->count == ids->count &&
            memcmp(known->items, ids->items, ids->count * sizeof *ids->items) == 0)
            return &filter->sets.items[i];
    }
    key_set *set = gs_list_add(&filter->sets);
    *set = (key_set){.ids = ids};
    return set;
}

/* Both are false if the rows lack a column that they should have. */

static bool take_keys(gs_row_filter *filter, const gs_field_ids *ids, const gs_batch *rows)
{
    gs_column whole = {.children = rows->columns};
    bool complete = ids->count > 0;
    for (size_t i = 0; i < ids->count; i++)
        complete = complete && contains_id(&whole, ids->items[i]);
    if (!complete)
        return false;
    key_set *set = set_for(filter, ids);
    for (size_t row = 0; row < rows->rows; row++) {
        size_t start = set->bytes.size;
        append_key(&set->bytes, ids, rows, row);
        *gs_list_add(&set->keys) = (span){start, set->bytes.size - start};
    }
    return true;
}

static bool take_positions(gs_row_filter *filter, const gs_batch *rows)
{
    const gs_column *paths = gs_columns_find_id(&rows->columns, GS_DELETED_PATH_ID);
    const gs_column *positions = gs_columns_find_id(&rows->columns, GS_DELETED_POSITION_ID);
    if (!paths || !positions || !gs_type_is_bytes(paths->type) || positions->type.kind != GS_INT64)
        return false;
    gs_bytes path = gs_bytes_of(filter->file->path);
    for (size_t row = 0; row < rows->rows; row++) {
        int64_t position = gs_column_values(positions, int64_t)[row];
        if (position >= 0 && position < filter->file->rows &&
            gs_bytes_equal(gs_column_bytes(paths, row), path))
            filter->deleted[position / 8] |= (uint8_t)(1U << position % 8);
    }
    return true;
}

static gs_status load_file(gs_row_filter *filter, gs_fs *fs, const gs_data_file *deletes,
                           gs_error *err)
{
    gs_parquet_reader *reader;
    gs_status status = gs_data_file_open(fs, deletes, &reader, err);
    for (bool more = status == GS_OK; more;) {
        gs_batch rows = {0};
        status = gs_advise_check(gs_parquet_read(reader, &rows, err), err);
        if (status == GS_OK && rows.rows > 0 &&
            !(deletes->content == GS_CONTENT_POSITION_DELETES
                  ? take_positions(filter, &rows)
                  : take_keys(filter, &deletes->equality_ids, &rows)))
            status = gs_fail(err, GS_BAD_INPUT,
                             "%s lacks the columns that say which rows to delete", deletes->path);
        more = status == GS_OK && rows.rows > 0;
        gs_batch_free(&rows);
    }
    gs_parquet_close(reader);
    return status;
}

gs_status gs_row_filter_load(gs_fs *fs, const gs_data_file *file, gs_row_filter **out,
                             gs_error *err)
{
    gs_row_filter *filter = gs_alloc(1, sizeof *filter);
    filter->file = file;
    filter->deleted = gs_alloc((size_t)file->rows / 8 + 1, 1);
    gs_status status = GS_OK;
    for (size_t i = 0; i < file->deletes.count && status == GS_OK; i++)
        status = load_file(filter, fs, file->deletes.items[i], err);
    for (size_t i = 0; i < filter->sets.count; i++) {
        key_set *set = &filter->sets.items[i];
        qsort_r(set->keys.items, set->keys.count, sizeof(span), compare_keys, set);
    }
    return gs_hand_over(status, filter, gs_row_filter_free, out);
}

void gs_row_filter_free(gs_row_filter *filter)
{
    if (!filter)
        return;
    for (size_t i = 0; i < filter->sets.count; i++) {
        gs_buffer_free(&filter->sets.items[i].bytes);
        free(filter->sets.items[i].keys.items);
    }
    free(filter->sets.items);
    free(filter->deleted);
    gs_buffer_free(&filter->key);
    free(filter);
}

/* ---- Filtering ---- */

bool gs_row_filter_needs(const gs_row_filter *filter, const gs_column *column)
{
    for (size_t i = 0; i < filter->sets.count; i++)
        for (size_t j = 0; j < filter->sets.items[i].ids->count; j++)
            if (contains_id(column, filter->sets.items[i].ids->items[j]))
                return true;
    return false;
}

static bool is_deleted_at(const gs_row_filter *filter, int64_t position)
{
    return filter->deleted[position / 8] >> position % 8 & 1U;
}

bool gs_row_filter_may_drop(const gs_row_filter *filter, int64_t first, int64_t count)
{
    bool may_drop = filter->sets.count > 0;
    for (int64_t position = first; position < first + count && !may_drop; position++)
        may_drop = is_deleted_at(filter, position);
    return may_drop;
}

bool gs_row_filter_keeps(gs_row_filter *filter, const gs_batch *rows, size_t row, int64_t position)
{
    bool deleted = is_deleted_at(filter, position);
    for (size_t i = 0; i < filter->sets.count && !deleted; i++) {
        const key_set *set = &filter->sets.items[i];
        filter->key.size = 0;
        append_key(&filter->key, set->ids, rows, row);
        deleted = set_contains(set, gs_buffer_bytes(&filter->key));
    }
    return !deleted;
}
