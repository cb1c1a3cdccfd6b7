/* Recursive descent. After a fault the readers give NULL, which jansson passes on. */
#include "catalog/search/cql.h"

#include "core/number.h"
#include "core/text.h"

#include <ctype.h>

typedef struct {
    const char *at;
    int depth;
    bool has_failed;
    gs_error *err;
} parser;

static json_t *fail(parser *self, const char *expected)
{
    gs_buffer place = {0};
    gs_text_append_printable(&place, (gs_bytes){self->at, strnlen(self->at, 20)});
    if (!self->has_failed)
        gs_error_set(self->err, *self->at ? "expected %s at \"%s\"" : "expected %s at its end%s",
                     expected, gs_buffer_text(&place));
    gs_buffer_free(&place);
    self->has_failed = true;
    self->at = "";
    return NULL;
}

static bool is_in_word(uint8_t c)
{
    return c >= 0x80 || isalnum(c) || c == '_' || c == ':' || c == '.';
}

static gs_bytes next_word(parser *self)
{
    self->at += strspn(self->at, " \t\r\n");
    size_t size = 0;
    while (is_in_word((uint8_t)self->at[size]))
        size++;
    return (gs_bytes){self->at, size};
}

static bool accept(parser *self, const char *token)
{
    gs_bytes word = next_word(self);
    bool found = isalpha((uint8_t)*token) ? gs_text_is_word(word, token)
                                          : gs_text_starts_with(self->at, token);
    self->at += found ? strlen(token) : 0;
    return found;
}

static void expect(parser *self, const char *token)
{
    if (!accept(self, token))
        fail(self, token);
}

/* The quote itself is written twice, or after a backslash. */
static json_t *read_quoted(parser *self, char quote)
{
    gs_buffer text = {0};
    for (; *self->at && (*self->at != quote || self->at[1] == quote); self->at++) {
        self->at += (*self->at == quote || *self->at == '\\') && self->at[1] == quote;
        gs_buffer_append(&text, self->at, 1);
    }
    expect(self, (char[]){quote, '\0'});
    json_t *value = json_string(gs_buffer_text(&text));
    gs_buffer_free(&text);
    return value;
}

static json_t *read_number(parser *self)
{
    gs_number number;
    int64_t whole;
    size_t size = strspn(self->at, "+-.0123456789eE");
    if (!gs_number_scan((gs_bytes){self->at, size}, &number))
        return fail(self, "a number");
    self->at += size;
    json_t *value = gs_number_to_int64(&number, &whole) ? json_integer(whole)
                                                        : json_real(gs_number_nearest(&number));
    return value ? value : fail(self, "a smaller number");
}

static bool names_geometry(gs_bytes word)
{
    static const char *const types[] = {
        "point",           "linestring",   "polygon",           "multipoint",
        "multilinestring", "multipolygon", "geometrycollection"};
    for (size_t i = 0; i < GS_COUNT(types); i++)
        if (gs_text_is_word(word, types[i]))
            return true;
    return false;
}

/* From just after its first bracket. */
static json_t *read_wkt(parser *self, const char *start)
{
    int open = 1;
    for (; *self->at && open > 0 && open <= GS_CQL_MAX_DEPTH; self->at++)
        open += (*self->at == '(') - (*self->at == ')');
    return open > 0 ? fail(self, ")")
                    : json_pack("{s:s%}", "wkt", start, (size_t)(self->at - start));
}

static json_t *read_disjunction(parser *self);

/* From just after its first bracket. */
static json_t *read_list(parser *self)
{
    json_t *list = json_array();
    do
        json_array_append_new(list, read_disjunction(self));
    while (accept(self, ","));
    expect(self, ")");
    return list;
}

static json_t *read_call(parser *self, gs_bytes name)
{
    json_t *arguments = read_list(self), *call;
    char *op = gs_strndup(name.data, name.size);
    for (char *c = op; *c; c++)
        *c = (char)tolower((uint8_t)*c);
    if (strcmp(op, "timestamp") == 0 || strcmp(op, "date") == 0)
        call = json_pack("{s:O}", op, json_array_get(arguments, 0));
    else if (strcmp(op, "bbox") == 0)
        call = json_pack("{s:O}", op, arguments);
    else
        call = json_pack("{s:s, s:O}", "op", op, "args", arguments);
    free(op);
    json_decref(arguments);
    return call;
}

static json_t *read_value(parser *self)
{
    if (accept(self, "(")) {
        json_t *inner = read_disjunction(self);
        expect(self, ")");
        return inner;
    }
    if (accept(self, "'"))
        return read_quoted(self, '\'');
    if (accept(self, "\""))
        return json_pack("{s:o}", "property", read_quoted(self, '"'));
    if (*self->at && strchr("+-.0123456789", *self->at))
        return read_number(self);
    gs_bytes word = next_word(self);
    self->at += word.size;
    if (word.size == 0)
        return fail(self, "a value");
    if (gs_text_is_word(word, "true") || gs_text_is_word(word, "false"))
        return json_boolean(gs_text_is_word(word, "true"));
    if (names_geometry(word))
        accept(self, "Z");
    if (!accept(self, "("))
        return json_pack("{s:s%}", "property", word.data, word.size);
    return names_geometry(word) ? read_wkt(self, word.data) : read_call(self, word);
}

static json_t *negated(json_t *predicate, bool is_negated)
{
    return is_negated ? json_pack("{s:s, s:[o]}", "op", "not", "args", predicate) : predicate;
}

static json_t *read_predicate(parser *self)
{
    static const char *const comparisons[] = {"<>", "<=", ">=", "=", "<", ">"};
    json_t *left = read_value(self), *arguments;
    for (size_t i = 0; i < GS_COUNT(comparisons); i++)
        if (accept(self, comparisons[i]))
            return json_pack("{s:s, s:[oo]}", "op", comparisons[i], "args", left, read_value(self));

    bool is_null_test = accept(self, "IS"), is_negated = accept(self, "NOT");
    const char *op;
    if (is_null_test) {
        expect(self, "NULL");
        op = "isNull";
        arguments = json_pack("[o]", left);
    } else if (accept(self, "LIKE")) {
        op = "like";
        arguments = json_pack("[oo]", left, read_value(self));
    } else if (accept(self, "IN")) {
        op = "in";
        expect(self, "(");
        arguments = json_pack("[oo]", left, read_list(self));
    } else if (accept(self, "BETWEEN")) {
        op = "between";
        json_t *lowest = read_value(self);
        expect(self, "AND");
        arguments = json_pack("[ooo]", left, lowest, read_value(self));
    } else {
        if (is_negated)
            fail(self, "LIKE, IN or BETWEEN");
        return left;
    }
    return negated(json_pack("{s:s, s:o}", "op", op, "args", arguments), is_negated);
}

static json_t *read_factor(parser *self)
{
    bool is_negated = false;
    while (accept(self, "NOT"))
        is_negated = !is_negated;
    return negated(read_predicate(self), is_negated);
}

static json_t *read_chain(parser *self, const char *op, json_t *(*read)(parser *))
{
    json_t *first = read(self);
    if (!accept(self, op))
        return first;
    json_t *arguments = json_pack("[o]", first);
    do
        json_array_append_new(arguments, read(self));
    while (accept(self, op));
    return json_pack("{s:s, s:o}", "op", op, "args", arguments);
}

static json_t *read_conjunction(parser *self)
{
    return read_chain(self, "and", read_factor);
}

static json_t *read_disjunction(parser *self)
{
    json_t *tree = ++self->depth > GS_CQL_MAX_DEPTH ? fail(self, "fewer brackets")
                                                    : read_chain(self, "or", read_conjunction);
    self->depth--;
    return tree;
}

gs_status gs_cql_from_text(const char *text, json_t **out, gs_error *err)
{
    parser self = {.at = text, .err = err};
    *out = read_disjunction(&self);
    next_word(&self);
    if (*self.at)
        fail(&self, "AND or OR");
    if (!self.has_failed)
        return GS_OK;
    json_decref(*out);
    *out = NULL;
    return GS_BAD_INPUT;
}
