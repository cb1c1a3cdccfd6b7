#include "ingest/privacy/pseudonyms.h"

#include "core/batch.h"
#include "core/hex.h"
#include "core/json.h"
#include "core/number.h"
#include "core/text.h"
#include "core/value_text.h"
#include "ingest/privacy/field_paths.h"
#include "ingest/privacy/hmac.h"

#include <ctype.h>
#include <math.h>

enum {
    BLOCK_ROWS = 256,
    PSEUDONYM_CHARS = sizeof(gs_pseudonym) - 1,
};

struct gs_pseudonyms {
    gs_hmac *hmac;
    gs_buffer scratch;
    gs_buffer ids; /* those of one block of rows, one after another */
};

gs_pseudonyms *gs_pseudonyms_new(const char *key)
{
    return gs_new(gs_pseudonyms, .hmac = gs_hmac_new(gs_bytes_of(key)));
}

void gs_pseudonyms_free(gs_pseudonyms *pseudonyms)
{
    if (!pseudonyms)
        return;
    gs_hmac_free(pseudonyms->hmac);
    gs_buffer_free(&pseudonyms->scratch);
    gs_buffer_free(&pseudonyms->ids);
    free(pseudonyms);
}

static void write_pseudonym(const gs_hmac_digest *digest, char out[PSEUDONYM_CHARS])
{
    for (size_t i = 0; i < PSEUDONYM_CHARS / 8; i++)
        gs_hex_write32(digest->words[i], out + 8 * i);
}

gs_pseudonym gs_pseudonym_of(gs_pseudonyms *pseudonyms, gs_bytes id)
{
    gs_hmac_digest digest;
    gs_hmac_digest_all(pseudonyms->hmac, &id, 1, &digest);
    gs_pseudonym name = {0};
    write_pseudonym(&digest, name.text);
    return name;
}

/* Tools that keep a column with gaps as floating point write 123 as 123.0. */
gs_bytes gs_id_plain(gs_bytes text)
{
    text = gs_text_trim(text);
    size_t digits = 0;
    while (digits < text.size && isdigit((unsigned char)text.data[digits]))
        digits++;
    if (digits > 0 && gs_text_is_word((gs_bytes){text.data + digits, text.size - digits}, ".0"))
        text.size = digits;
    return text;
}

/* ---- A whole column ---- */

gs_bytes gs_id_at(const gs_column *column, size_t row, gs_buffer *scratch)
{
    double real = column->type.kind == GS_FLOAT64 ? gs_column_values(column, double)[row] : NAN;
    if (real != trunc(real) || fabs(real) > (double)GS_EXACT_IN_DOUBLE)
        return gs_id_plain(gs_value_text(column, row, scratch));
    scratch->size = 0;
    gs_number_append_int64(scratch, (int64_t)real);
    return gs_buffer_bytes(scratch);
}

/* Appends gs_id_at's text, or nothing for a null. A long is in its plain form as it is written. */
static void append_id(gs_pseudonyms *pseudonyms, const gs_column *column, size_t row)
{
    gs_buffer *ids = &pseudonyms->ids;
    if (gs_column_is_null(column, row))
        return;
    if (column->type.kind == GS_INT64) {
        gs_number_append_int64(ids, gs_column_values(column, int64_t)[row]);
    } else {
        gs_bytes id = gs_id_at(column, row, &pseudonyms->scratch);
        gs_buffer_append(ids, id.data, id.size);
    }
}

static void hash_block(gs_pseudonyms *pseudonyms, const gs_column *column, size_t count,
                       gs_column *hashes)
{
    size_t starts[BLOCK_ROWS + 1] = {0};
    pseudonyms->ids.size = 0;
    for (size_t i = 0; i < count; i++) {
        append_id(pseudonyms, column, hashes->rows + i);
        starts[i + 1] = pseudonyms->ids.size;
    }
    gs_bytes ids[BLOCK_ROWS] = {0};
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (starts[i + 1] > starts[i])
            ids[found++] = (gs_bytes){pseudonyms->ids.data + starts[i], starts[i + 1] - starts[i]};
    gs_hmac_digest digests[BLOCK_ROWS];
    gs_hmac_digest_all(pseudonyms->hmac, ids, found, digests);
    for (size_t i = 0, next = 0; i < count; i++) {
        if (starts[i + 1] > starts[i]) {
            write_pseudonym(&digests[next++], gs_buffer_extend(&hashes->values, PSEUDONYM_CHARS));
            gs_column_end_row(hashes);
        } else {
            gs_column_add_nulls(hashes, 1);
        }
    }
}

static void replace_column(gs_pseudonyms *pseudonyms, gs_column *column)
{
    gs_column hashes = gs_column_new(column->name, gs_type_of(GS_STRING));
    hashes.is_json_key = column->is_json_key;
    gs_buffer_reserve(&hashes.values, gs_column_value_count(column) * PSEUDONYM_CHARS);
    while (hashes.rows < column->rows)
        hash_block(pseudonyms, column, GS_MIN(column->rows - hashes.rows, BLOCK_ROWS), &hashes);
    gs_column_free(column);
    *column = hashes;
}

/* ---- Members of JSON text, which is how a JSON record's nested objects are stored ---- */

static json_t *hash_json(gs_pseudonyms *pseudonyms, const json_t *value)
{
    char *text = json_is_string(value) ? gs_strdup(json_string_value(value))
                                       : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    gs_bytes id = gs_id_plain(gs_bytes_of(text));
    json_t *hash = json_is_null(value) || id.size == 0
                       ? json_null()
                       : json_string(gs_pseudonym_of(pseudonyms, id).text);
    free(text);
    return hash;
}

static void replace_members(gs_pseudonyms *pseudonyms, json_t *json, const gs_field_paths *paths,
                            bool is_numbered)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        replace_members(pseudonyms, json_array_get(json, i), paths, is_numbered);
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        gs_field_paths inner = {0};
        json_t *value = json_object_iter_value(at);
        if (gs_field_paths_follow(paths, json_object_iter_key(at), is_numbered, &inner))
            json_object_iter_set_new(json, at, hash_json(pseudonyms, value));
        else if (inner.count > 0)
            replace_members(pseudonyms, value, &inner, is_numbered);
        free(inner.items);
    }
}

/* Text that cannot be searched might hold an id, so it is dropped. */
static void replace_in_json(gs_pseudonyms *pseudonyms, gs_column *column,
                            const gs_field_paths *paths)
{
    gs_column clean = gs_column_like(column);
    clean.required = false;
    for (size_t row = 0; row < column->rows; row++) {
        gs_bytes text = gs_column_bytes(column, row);
        json_t *json = gs_column_is_null(column, row) ? NULL : gs_json_parse_any_integers(text);
        if (json) {
            replace_members(pseudonyms, json, paths, column->is_numbered);
            char *rewritten = json_dumps(json, JSON_COMPACT);
            gs_column_add_bytes(&clean, gs_bytes_of(rewritten));
            free(rewritten);
        } else {
            gs_column_add_nulls(&clean, 1);
        }
        json_decref(json);
    }
    gs_column_free(column);
    *column = clean;
}

/* ---- Following paths ---- */

static gs_status replace_field(gs_pseudonyms *pseudonyms, gs_column *column,
                               const gs_field_paths *paths, bool is_branch, gs_error *err);

static gs_status replace_within(gs_pseudonyms *pseudonyms, gs_column *column,
                                const gs_field_paths *paths, gs_error *err)
{
    gs_status status = GS_OK;
    switch (column->type.kind) {
    case GS_STRUCT:
        for (size_t i = 0; i < column->children.count && status == GS_OK; i++)
            status =
                replace_field(pseudonyms, &column->children.items[i], paths, column->is_union, err);
        return status;
    case GS_ARRAY:
        return replace_within(pseudonyms, &column->children.items[0], paths, err);
    case GS_STRING:
        replace_in_json(pseudonyms, column, paths);
        return GS_OK;
    case GS_MAP:
        return gs_fail(err, GS_BAD_CONFIG, "privacy: \"%s\" is a map, which is hashed only whole",
                       column->name);
    default:
        return GS_OK;
    }
}

/* A path may name the branch of a union, as the table does, or leave it out, as the record does. */
static gs_status replace_field(gs_pseudonyms *pseudonyms, gs_column *column,
                               const gs_field_paths *paths, bool is_branch, gs_error *err)
{
    gs_field_paths inner = {0};
    for (size_t i = 0; is_branch && i < paths->count; i++)
        *gs_list_add(&inner) = paths->items[i];
    gs_status status = GS_OK;
    if (gs_field_paths_follow(paths, column->name, column->is_numbered, &inner))
        replace_column(pseudonyms, column);
    else if (inner.count > 0)
        status = replace_within(pseudonyms, column, &inner, err);
    free(inner.items);
    return status;
}

bool gs_pseudonyms_skip(const gs_column *column)
{
    static const char *const ours[] = {GS_EVENT_TIME,       GS_LONGITUDE,    GS_LATITUDE,
                                       GS_CELL_ID,          GS_HEIGHT,       GS_SOURCE,
                                       GS_SOURCE_PARTITION, GS_SOURCE_OFFSET};
    return gs_text_is_among(column->name, ours);
}

bool gs_pseudonyms_reach(const gs_column *column, const char *field)
{
    return gs_field_path_match(field, column->name) != GS_PATH_LEADS_ELSEWHERE &&
           !gs_pseudonyms_skip(column);
}

gs_status gs_pseudonyms_replace(gs_pseudonyms *pseudonyms, gs_columns *columns,
                                const gs_strings *fields, bool *found, gs_error *err)
{
    gs_strings folded = {0};
    gs_field_paths paths = {0};
    for (size_t i = 0; i < fields->count; i++) {
        *gs_list_add(&folded) = gs_field_path_fold(gs_bytes_of(fields->items[i]));
        gs_field_path *path = gs_list_add(&paths);
        path->rest = folded.items[i];
        path->found = &found[i];
    }
    gs_status status = GS_OK;
    for (size_t i = 0; i < columns->count && status == GS_OK; i++)
        if (!gs_pseudonyms_skip(&columns->items[i]))
            status = replace_field(pseudonyms, &columns->items[i], &paths, false, err);
    free(paths.items);
    gs_strings_free(&folded);
    return status;
}
