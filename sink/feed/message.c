#include "sink/feed/message.h"

#include "core/value_text.h"
#include "io/avro/encoder.h"

void gs_feed_encoder_free(gs_feed_encoder *encoder)
{
    gs_batch_free(&encoder->registered);
    gs_buffer_free(&encoder->prefix);
    gs_column_free(&encoder->json_keys);
}

static bool is_avro(const gs_feed_encoder *encoder)
{
    return encoder->options->format == GS_MESSAGES_AVRO;
}

gs_status gs_feed_encoder_prepare(gs_feed_encoder *encoder, const gs_batch *rows, gs_error *err)
{
    if (!is_avro(encoder)) {
        gs_column_free(&encoder->json_keys);
        encoder->json_keys = gs_json_keys_of(&rows->columns);
        return GS_OK;
    }
    if (gs_batch_same_columns(&encoder->registered, rows))
        return GS_OK;
    gs_batch_free(&encoder->registered);
    encoder->prefix.size = 0;
    gs_status status = gs_feed_register_schema(encoder->options, rows, &encoder->prefix, err);
    if (status == GS_OK)
        encoder->registered = gs_batch_like(rows);
    return status;
}

void gs_feed_encode(const gs_feed_encoder *encoder, const gs_batch *rows, size_t row,
                    gs_buffer *out)
{
    if (is_avro(encoder)) {
        gs_buffer_append(out, encoder->prefix.data, encoder->prefix.size);
        gs_avro_encode(out, rows, row);
    } else {
        gs_row_append_json_with_keys(out, &rows->columns, &encoder->json_keys, row);
    }
}

/* ---- Messages that are too large ---- */

/* Sets `out` to the one row of a batch that may have only some of the prepared columns. */
static void encode_alone(const gs_feed_encoder *encoder, const gs_batch *row, gs_buffer *out)
{
    out->size = 0;
    if (is_avro(encoder))
        gs_feed_encode(encoder, row, 0, out);
    else
        gs_row_append_json(out, &row->columns, 0);
}

/* Copies the row, and appends an empty GS_FEED_OMITTED column. A table that reads another table's
 * feed has a column of that name already, which is renamed. */
static gs_batch copy_with_marker(const gs_batch *rows, size_t row)
{
    gs_batch copy = gs_batch_like(rows);
    gs_batch_append(&copy, rows, row, 1);
    gs_column *clash = gs_batch_find(&copy, GS_FEED_OMITTED);
    if (clash)
        gs_column_rename(clash, GS_FEED_OMITTED "_input");
    gs_column *marker = gs_batch_add(&copy, GS_FEED_OMITTED, GS_ARRAY);
    gs_columns_add(&marker->children, gs_column_new("element", gs_type_of(GS_STRING)))->required =
        true;
    gs_column_end_row(marker);
    return copy;
}

typedef struct {
    gs_column *column;
    size_t size; /* encoded */
} sized_value;

typedef GS_LIST(sized_value) sized_values;

static int largest_first(const void *a, const void *b)
{
    const sized_value *left = a, *right = b;
    if (left->size != right->size)
        return left->size > right->size ? -1 : 1;
    return left->column < right->column ? 1 : -1;
}

static sized_values list_omittable(const gs_feed_encoder *encoder, const gs_batch *row,
                                   gs_buffer *scratch)
{
    sized_values values = {0};
    for (size_t i = 0; i + 1 < row->columns.count; i++) {
        gs_column *column = &row->columns.items[i];
        if (column->required || gs_column_is_null(column, 0))
            continue;
        encode_alone(encoder, &(gs_batch){1, {column, 1, 0}}, scratch);
        *gs_list_add(&values) = (sized_value){column, scratch->size};
    }
    gs_list_sort(&values, largest_first);
    return values;
}

/* Encodes the row without the first `count` of `values`. */
static void encode_without(const gs_feed_encoder *encoder, gs_batch *row,
                           const sized_values *values, size_t count, gs_buffer *out)
{
    gs_column *marker = &row->columns.items[row->columns.count - 1];
    gs_column_truncate(marker, 0);
    for (size_t i = 0; i < values->count; i++) {
        gs_column *column = values->items[i].column;
        if (i < count) {
            gs_column_set_null(column, 0);
            gs_column_add_bytes(&marker->children.items[0], gs_bytes_of(column->name));
        } else if (gs_column_is_null(column, 0)) {
            gs_column_set_valid(column, 0);
        }
    }
    gs_column_end_row(marker);
    encode_alone(encoder, row, out);
}

/* If even the omitted names do not fit, "*" stands for every column that is not required. */
static void encode_required(const gs_feed_encoder *encoder, gs_batch *row, gs_buffer *out)
{
    gs_column *marker = &row->columns.items[row->columns.count - 1];
    gs_column_truncate(marker, 0);
    gs_column_add_bytes(&marker->children.items[0], gs_bytes_of("*"));
    gs_column_end_row(marker);
    gs_batch kept = {.rows = 1}; /* borrows the columns */
    for (gs_column *column = row->columns.items; column <= marker; column++) {
        if (!column->required && column != marker && !gs_column_is_null(column, 0))
            gs_column_set_null(column, 0);
        if (column->required || column == marker || is_avro(encoder))
            *gs_list_add(&kept.columns) = *column;
    }
    encode_alone(encoder, &kept, out);
    free(kept.columns.items);
}

static void encode_within(const gs_feed_encoder *encoder, gs_batch *row, size_t room,
                          gs_buffer *out)
{
    sized_values values = list_omittable(encoder, row, out);
    /* Doubling and then halving the count keeps a very wide row from being encoded very often. */
    size_t too_few = 0, enough = SIZE_MAX;
    for (size_t count = 1; too_few < values.count && too_few + 1 < enough;) {
        encode_without(encoder, row, &values, count, out);
        *(out->size <= room ? &enough : &too_few) = count;
        count = enough == SIZE_MAX ? GS_MIN(2 * count, values.count) : (too_few + enough) / 2;
    }
    if (enough == SIZE_MAX)
        encode_required(encoder, row, out);
    else
        encode_without(encoder, row, &values, enough, out);
    free(values.items);
}

gs_status gs_feed_encode_shortened(gs_feed_encoder *encoder, const gs_batch *rows, size_t row,
                                   size_t room, gs_buffer *out, gs_error *err)
{
    gs_batch copy = copy_with_marker(rows, row);
    gs_status status = gs_feed_encoder_prepare(encoder, &copy, err);
    if (status == GS_OK)
        encode_within(encoder, &copy, room, out);
    gs_batch_free(&copy);
    return status;
}
