#include "ingest/privacy/erased_rows.h"

#include "core/number.h"
#include "core/text.h"
#include "core/value_text.h"
#include "ingest/privacy/field_paths.h"
#include "ingest/privacy/pseudonyms.h"

#include <ctype.h>

enum {
    /* Nearly any byte is a shorter one. */
    LEAST_VARINT_BYTES = 3,
    MOST_VARINT_BYTES = 10,
};

static bool continues_word(gs_bytes text, size_t at)
{
    return at < text.size && isalnum((uint8_t)text.data[at]);
}

/* In a binary record, the bytes around a string may look like more of it. */
static bool holds_as_text(const gs_erased_ids *ids, gs_bytes record, bool is_text)
{
    for (size_t at = 0; at < record.size; at++) {
        if (is_text && at > 0 && continues_word(record, at - 1))
            continue;
        for (size_t i = 0; i < ids->sizes.count; i++) {
            size_t size = ids->sizes.items[i];
            if (size <= record.size - at && !(is_text && continues_word(record, at + size)) &&
                gs_erased_ids_have(ids, (gs_bytes){record.data + at, size}))
                return true;
        }
    }
    return false;
}

/* ---- Rows ---- */

typedef struct {
    const gs_erased_ids *ids;
    bool *is_erased; /* for each row */
    gs_buffer scratch;
} search;

static bool is_erased_value(search *job, const json_t *value)
{
    job->scratch.size = 0;
    if (!json_is_string(value))
        gs_json_append(&job->scratch, value);
    gs_bytes text = json_is_string(value) ? gs_json_bytes(value) : gs_buffer_bytes(&job->scratch);
    return gs_erased_ids_have(job->ids, gs_id_plain(text));
}

/* With no `paths`, the field has been reached, and every value within it counts. */
static bool json_holds(search *job, json_t *json, const gs_field_paths *paths)
{
    bool holds = !paths && is_erased_value(job, json);
    for (size_t i = 0; !holds && i < json_array_size(json); i++)
        holds = json_holds(job, json_array_get(json, i), paths);
    for (void *at = json_object_iter(json); at && !holds; at = json_object_iter_next(json, at)) {
        gs_field_paths inner = {0};
        bool is_reached =
            !paths || gs_field_paths_follow(paths, json_object_iter_key(at), true, &inner);
        holds = (is_reached || inner.count > 0) &&
                json_holds(job, json_object_iter_value(at), is_reached ? NULL : &inner);
        free(inner.items);
    }
    return holds;
}

static bool row_holds(search *job, const gs_column *column, size_t row, const gs_field_paths *paths)
{
    if (!paths && gs_erased_ids_have(job->ids, gs_id_at(column, row, &job->scratch)))
        return true;
    if (column->type.kind != GS_STRING && !gs_type_is_nested(column->type))
        return false;
    gs_bytes text = gs_text_trim(gs_value_text(column, row, &job->scratch));
    if (!gs_json_starts_object_or_array(text))
        return false;
    /* Where the members cannot be told apart, any of them may be the field. */
    json_t *json = gs_json_parse_any_integers(text);
    bool holds = json ? json_holds(job, json, paths) : holds_as_text(job->ids, text, true);
    json_decref(json);
    return holds;
}

static void search_field(search *job, const gs_column *column, const gs_field_paths *paths,
                         bool is_member);

static void search_within(search *job, const gs_column *column, const gs_field_paths *paths)
{
    if (column->type.kind == GS_STRUCT && paths) {
        for (size_t i = 0; i < column->children.count; i++)
            search_field(job, &column->children.items[i], paths, true);
        return;
    }
    for (size_t row = gs_column_next_value(column, 0); row < column->rows;
         row = gs_column_next_value(column, row + 1))
        job->is_erased[row] = job->is_erased[row] || row_holds(job, column, row, paths);
}

/* A stored struct no longer says whether it is a union, whose branches a path may leave out. */
static void search_field(search *job, const gs_column *column, const gs_field_paths *paths,
                         bool is_member)
{
    bool is_transparent =
        is_member ? column->type.kind == GS_STRUCT : strcmp(column->name, GS_OTHER_FIELDS) == 0;
    gs_field_paths inner = {0};
    for (size_t i = 0; is_transparent && i < paths->count; i++)
        *gs_list_add(&inner) = paths->items[i];
    if (gs_field_paths_follow(paths, column->name, column->is_numbered, &inner))
        search_within(job, column, NULL);
    else if (inner.count > 0)
        search_within(job, column, &inner);
    free(inner.items);
}

/* Returns whether the rows have the field at all. */
static bool search_rows(const gs_erased_ids *ids, const gs_batch *rows, bool *is_erased)
{
    bool has_field = false;
    char *folded = gs_field_path_fold(gs_bytes_of(ids->field));
    gs_field_paths paths = {.items = &(gs_field_path){folded, &has_field}, .count = 1};
    search job = {ids, .is_erased = is_erased};
    for (size_t i = 0; i < rows->columns.count; i++)
        if (!gs_pseudonyms_skip(&rows->columns.items[i]))
            search_field(&job, &rows->columns.items[i], &paths, false);
    gs_buffer_free(&job.scratch);
    free(folded);
    return has_field;
}

bool gs_rows_have_field(const gs_batch *rows, const char *field)
{
    gs_erased_ids none = {.field = gs_strdup(field)};
    bool *is_erased = gs_alloc(rows->rows, sizeof *is_erased);
    bool has_field = search_rows(&none, rows, is_erased);
    free(is_erased);
    free(none.field);
    return has_field;
}

bool gs_column_may_hold_field(const gs_column *column, const char *field)
{
    return gs_pseudonyms_reach(column, field) || strcmp(column->name, GS_OTHER_FIELDS) == 0;
}

bool gs_erased_rows_need(const gs_erasure_list *list, const gs_column *column)
{
    for (size_t i = 0; i < list->fields.count; i++)
        if (gs_column_may_hold_field(column, list->fields.items[i].field))
            return true;
    return false;
}

size_t gs_erased_rows_drop(const gs_erasure_list *list, gs_batch *rows, uint8_t *labels)
{
    bool *is_erased = gs_alloc(rows->rows, sizeof *is_erased);
    for (size_t i = 0; i < list->fields.count; i++)
        search_rows(&list->fields.items[i], rows, is_erased);
    uint32_t *kept = gs_resize(NULL, rows->rows, sizeof *kept);
    size_t count = 0;
    for (uint32_t row = 0; row < rows->rows; row++)
        if (!is_erased[row])
            kept[count++] = row;
    size_t dropped = rows->rows - count;
    for (size_t i = 0; dropped > 0 && labels && i < count; i++)
        labels[i] = labels[kept[i]];
    if (dropped > 0)
        gs_batch_keep(rows, kept, count);
    free(kept);
    free(is_erased);
    return dropped;
}

/* ---- Raw records ---- */

static bool is_plain_text(gs_bytes record)
{
    for (size_t i = 0; i < record.size; i++)
        if (iscntrl((uint8_t)record.data[i]) && !isspace((uint8_t)record.data[i]))
            return false;
    return gs_text_is_utf8(record);
}

static bool is_erased_number(const gs_erased_ids *ids, uint64_t number, gs_buffer *scratch)
{
    scratch->size = 0;
    gs_number_append_int64(scratch, (int64_t)number);
    return gs_erased_ids_have(ids, gs_buffer_bytes(scratch));
}

/* Avro doubles a number that is not negative before it writes the varint, and Protobuf may not. */
static bool holds_as_varint(const gs_erased_ids *ids, gs_bytes record)
{
    gs_buffer scratch = {0};
    bool holds = false;
    for (size_t at = 0; !holds && at < record.size; at++) {
        uint64_t number = 0;
        size_t size = 0;
        for (uint8_t byte = 0x80;
             byte >= 0x80 && size < GS_MIN(record.size - at, MOST_VARINT_BYTES); size++) {
            byte = (uint8_t)record.data[at + size];
            number |= (uint64_t)(byte & 0x7fU) << 7 * size;
        }
        holds = size >= LEAST_VARINT_BYTES && (is_erased_number(ids, number, &scratch) ||
                                               is_erased_number(ids, number / 2, &scratch));
    }
    gs_buffer_free(&scratch);
    return holds;
}

static bool record_holds(const void *context, gs_bytes record)
{
    const gs_erasure_list *list = context;
    bool is_text = is_plain_text(record), holds = false;
    for (size_t i = 0; !holds && i < list->fields.count; i++)
        holds = holds_as_text(&list->fields.items[i], record, is_text) ||
                (!is_text && holds_as_varint(&list->fields.items[i], record));
    return holds;
}

gs_reject_search gs_erased_records_search(const gs_erasure_list *list)
{
    return (gs_reject_search){record_holds, list};
}

void gs_erasure_apply(const gs_erasure_list *list, gs_decoded_batch *decoded, uint8_t *labels)
{
    if (list->fields.count == 0)
        return;
    for (size_t i = 0, read = 0, written = 0; i < decoded->events.count; i++) {
        gs_batch *rows = &decoded->events.items[i];
        size_t dropped = gs_erased_rows_drop(list, rows, labels ? labels + read : NULL);
        if (labels)
            memmove(labels + written, labels + read, rows->rows);
        read += rows->rows + dropped;
        written += rows->rows;
        decoded->skipped.of_kind[GS_SKIP_ERASED] += (int64_t)dropped;
    }
    gs_reject_search erased = gs_erased_records_search(list);
    gs_rejects_redact_found(&decoded->rejects, &erased);
}
