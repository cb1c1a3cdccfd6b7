#include "ingest/mapping/json.h"

#include "core/cast.h"
#include "ingest/json/decoder.h"
#include "ingest/mapping/names.h"

/* By `path`, or else by `names`. */
typedef struct {
    const char *path;
    const char *const *names;
    const gs_column *outer; /* if set, rows with a value here need no member */
} wanted_member;

static bool is_object(const gs_column *column, size_t row)
{
    gs_bytes text = gs_column_bytes(column, row);
    return !gs_column_is_null(column, row) && text.size > 0 && text.data[0] == '{';
}

static bool has_objects(const gs_column *column)
{
    for (size_t row = 0; column->guessed && column->type.kind == GS_STRING && row < column->rows;
         row++)
        if (is_object(column, row))
            return true;
    return false;
}

static void take_member(gs_json_decoder *decoder, const gs_column *objects, wanted_member wanted,
                        gs_column *out)
{
    gs_batch members = gs_json_decoder_take(decoder);
    gs_field tie;
    gs_json_expose_path(&members, wanted.path);
    const gs_column *member =
        wanted.path ? gs_batch_find(&members, wanted.path)
                    : gs_field_find_usual(&members.columns, wanted.names, &tie).column;
    if (member && !wanted.path) {
        free(out->name);
        out->name =
            gs_format("%s%c%s.%s", wanted.names[0], GS_FOUND_AT, objects->name, member->name);
    }
    if (member) {
        gs_column no_misfits = gs_column_like(out);
        gs_cast_append(out, member, &no_misfits);
        gs_column_free(&no_misfits);
    } else {
        gs_column_add_nulls(out, members.rows);
    }
    gs_batch_free(&members);
}

static void expose(gs_columns *out, const gs_column *objects, wanted_member wanted,
                   const char *name)
{
    gs_column member = gs_column_new(name, gs_type_of(GS_STRING));
    member.guessed = true;
    gs_json_decoder *decoder = gs_json_decoder_new();
    for (size_t row = 0; row < objects->rows; row++) {
        gs_error ignored;
        if ((wanted.outer && !gs_column_is_null(wanted.outer, row)) || !is_object(objects, row) ||
            gs_json_decode(decoder, gs_column_bytes(objects, row), &ignored) != GS_OK)
            gs_json_decode(decoder, gs_bytes_of("{}"), &ignored);
        if (gs_json_decoder_is_full(decoder) || row + 1 == objects->rows)
            take_member(decoder, objects, wanted, &member);
    }
    gs_json_decoder_free(decoder);
    if (member.null_count < member.rows)
        gs_columns_add(out, member);
    else
        gs_column_free(&member);
}

void gs_json_expose_path(gs_batch *rows, const char *path)
{
    const char *dot = path ? strchr(path, '.') : NULL;
    if (!dot || gs_field_find(&rows->columns, path).column)
        return;
    char *name = gs_strndup(path, (size_t)(dot - path));
    const gs_column *objects = gs_batch_find(rows, name);
    free(name);
    if (objects && has_objects(objects))
        expose(&rows->columns, objects, (wanted_member){.path = dot + 1}, path);
}

void gs_json_expose_usual(gs_batch *rows, const char *const *names)
{
    gs_field tie;
    const gs_column *outer = gs_field_find_usual(&rows->columns, names, &tie).column;
    if (outer && (!outer->guessed || outer->null_count == 0))
        return;
    gs_columns members = {0};
    for (size_t i = 0; i < rows->columns.count; i++)
        if (has_objects(&rows->columns.items[i]))
            expose(&members, &rows->columns.items[i], (wanted_member){NULL, names, outer},
                   names[0]);
    for (size_t i = 0; i < members.count; i++)
        gs_columns_add(&rows->columns, members.items[i]);
    free(members.items);
}
