#include "sink/rollup/member.h"

#include "core/column_number.h"
#include "core/text.h"

static void split_at_dots(const char *name, gs_strings *out)
{
    for (const char *dot; *(dot = strchrnul(name, '.')); name = dot + 1)
        *gs_list_add(out) = gs_strndup(name, (size_t)(dot - name));
    gs_strings_add(out, name);
}

/* The column whose name is the longest start of `name` that ends at a dot, or is all of it. */
static const gs_column *find_start(const gs_columns *columns, const char *name)
{
    char *start = gs_strdup(name);
    const gs_column *found;
    while (!(found = gs_columns_find(columns, start)) && strchr(start, '.'))
        *strrchr(start, '.') = '\0';
    free(start);
    return found;
}

gs_member gs_member_find(const gs_schema *events, const char *name)
{
    gs_member member = {0};
    for (const gs_column *at = find_start(&events->columns, name); at;) {
        gs_strings_add(&member.path, at->name);
        member.type = at->type;
        name += strlen(at->name);
        if (!*name++)
            return member;
        if (at->type.kind == GS_STRING) {
            split_at_dots(name, &member.in_json);
            return member;
        }
        at = at->type.kind == GS_STRUCT ? find_start(&at->children, name) : NULL;
    }
    gs_member_free(&member);
    return member;
}

void gs_member_free(gs_member *member)
{
    gs_strings_free(&member->path);
    gs_strings_free(&member->in_json);
    *member = (gs_member){0};
}

/* The column at the end of the path. A member of a null struct may hold anything, so a nested one
 * is made null there, in `copy`, which the caller frees. */
static const gs_column *follow_path(const gs_member *member, const gs_batch *events,
                                    gs_column *copy)
{
    const gs_column *top = gs_batch_find(events, member->path.items[0]), *leaf = top;
    for (size_t i = 1; i < member->path.count; i++)
        leaf = gs_columns_find(&leaf->children, member->path.items[i]);
    *copy = gs_column_like(leaf);
    if (leaf == top)
        return top;
    gs_column_append(copy, leaf, 0, leaf->rows);
    for (size_t i = 1; top != leaf; top = gs_columns_find(&top->children, member->path.items[i++]))
        for (size_t row = 0; top->null_count > 0 && row < top->rows; row++)
            if (gs_column_is_null(top, row) && !gs_column_is_null(copy, row))
                gs_column_set_null(copy, row);
    return copy;
}

static const gs_json_member *find_in_object(gs_json_parser *parser, gs_bytes text, const char *name)
{
    const gs_json_member *members;
    size_t count;
    gs_error ignored;
    if (gs_json_parse_members(parser, text.data, text.size, &members, &count, &ignored) != GS_OK)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (gs_text_is_word((gs_bytes){members[i].key, members[i].key_size}, name))
            return &members[i];
    return NULL;
}

/* `padded` holds each text while it is parsed. */
static const gs_json_member *find_in_json(const gs_member *member, const gs_column *texts,
                                          size_t row, gs_json_parser *parser, gs_buffer *padded)
{
    if (gs_column_is_null(texts, row))
        return NULL;
    gs_bytes text = gs_column_bytes(texts, row);
    padded->size = 0;
    gs_buffer_reserve(padded, text.size + GS_JSON_PADDING);
    const gs_json_member *found = NULL;
    for (size_t i = 0; i < member->in_json.count; i++) {
        memmove(padded->data, text.data, text.size);
        found =
            find_in_object(parser, (gs_bytes){padded->data, text.size}, member->in_json.items[i]);
        if (!found)
            break;
        text = (gs_bytes){found->text, found->text_size};
    }
    return found;
}

bool gs_member_read(const gs_member *member, const gs_batch *events, gs_json_parser *parser,
                    gs_column *out)
{
    gs_column copy;
    const gs_column *column = follow_path(member, events, &copy);
    bool is_found = member->in_json.count == 0;
    if (is_found)
        gs_column_append(out, column, 0, column->rows);
    gs_buffer padded = {0};
    for (size_t row = out->rows; row < column->rows; row++) {
        const gs_json_member *value = find_in_json(member, column, row, parser, &padded);
        is_found |= value != NULL;
        if (value && value->kind != GS_JSON_NULL)
            gs_column_add_bytes(out, (gs_bytes){value->text, value->text_size});
        else
            gs_column_add_nulls(out, 1);
    }
    gs_buffer_free(&padded);
    gs_column_free(&copy);
    return is_found;
}

static double number_of(const gs_json_member *value)
{
    if (!value || value->kind == GS_JSON_NULL || value->kind == GS_JSON_TEXT)
        return NAN;
    return value->kind == GS_JSON_REAL ? value->real : (double)value->integer;
}

bool gs_member_read_numbers(const gs_member *member, const gs_batch *events, gs_json_parser *parser,
                            double *out)
{
    gs_column copy;
    const gs_column *column = follow_path(member, events, &copy);
    bool is_found = member->in_json.count == 0;
    if (is_found && column->type.kind == GS_FLOAT64 && column->null_count == 0)
        memcpy(out, column->values.data, column->rows * sizeof *out);
    else if (is_found)
        for (size_t row = 0; row < column->rows; row++)
            out[row] = gs_column_number(column, row);
    gs_buffer padded = {0};
    for (size_t row = 0; member->in_json.count > 0 && row < column->rows; row++) {
        const gs_json_member *value = find_in_json(member, column, row, parser, &padded);
        is_found |= value && value->kind != GS_JSON_TEXT;
        out[row] = number_of(value);
    }
    gs_buffer_free(&padded);
    gs_column_free(&copy);
    return is_found;
}
