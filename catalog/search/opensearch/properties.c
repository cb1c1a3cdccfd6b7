#include "catalog/search/opensearch/properties.h"

#include "catalog/search/functions.h"
#include "catalog/search/words.h"
#include "core/number.h"
#include "core/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <xxhash.h>

#define ALL_OPAQUE "?" /* the term of a record that has more values than are indexed */
#define SIGN_BIT (UINT64_C(1) << 63)

enum {
    MAX_ITEMS = 100,
    MAX_TERMS = 20000,
    ORDER_FIELDS = 16, /* a script reads all of a field's terms to find one, so they are spread */

    /* In a term of "order", the name is followed by one of the first two, and one of the next two.
     * The last two stand for a record that has no value, which comes last in either direction. */
    HOLDS_LINK = 'L',
    HOLDS_NO_LINK = 'P',
    SORTS_AS_NUMBER = '1',
    SORTS_AS_TEXT = '2',
    LOWEST = '0',
    HIGHEST = '3',
};

static uint64_t hash_of(const char *property)
{
    return XXH3_64bits(property, strlen(property));
}

static void append_hex(gs_buffer *out, uint64_t number)
{
    char *digits = gs_buffer_extend(out, 16);
    for (int i = 16; i-- > 0; number /= 16)
        digits[i] = "0123456789abcdef"[number % 16];
}

static gs_buffer begin_term(const char *property, int mark)
{
    gs_buffer term = {0};
    append_hex(&term, hash_of(property));
    gs_buffer_append(&term, &(char){(char)mark}, 1);
    return term;
}

/* Takes `term`. */
static json_t *end_term(gs_buffer term)
{
    json_t *text = json_stringn_nocheck(term.data, term.size);
    gs_buffer_free(&term);
    return text;
}

/* Of a number or a boolean. */
static void append_number(gs_buffer *out, const json_t *value)
{
    double number = json_number_value(value) + json_is_true(value);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    append_hex(out, bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
}

static void append_time(gs_buffer *out, int64_t time_us)
{
    append_hex(out, (uint64_t)time_us ^ SIGN_BIT);
}

static bool read_time(const json_t *value, int64_t *time_us)
{
    return json_is_string(value) && gs_timestamp_parse(gs_json_bytes(value), time_us);
}

/* ---- "values" ---- */

bool gs_value_is_plain(const json_t *value)
{
    if (json_is_integer(value))
        return json_integer_value(value) >= -GS_EXACT_IN_DOUBLE &&
               json_integer_value(value) <= GS_EXACT_IN_DOUBLE;
    return json_is_real(value) || json_is_boolean(value) ||
           (json_is_string(value) && json_string_length(value) <= GS_MAX_VALUE_BYTES);
}

json_t *gs_value_term(const char *property, gs_value_form form, const json_t *value)
{
    gs_buffer term = begin_term(property, (int)form);
    if (json_is_string(value))
        gs_buffer_append(&term, json_string_value(value), json_string_length(value));
    else if (value && form == GS_AS_TIME)
        append_time(&term, json_integer_value(value));
    else if (value)
        append_number(&term, value);
    return end_term(term);
}

json_t *gs_value_terms_end(const char *property, gs_value_form form)
{
    return end_term(begin_term(property, (int)form + 1));
}

json_t *gs_has_form_term(const char *property, gs_value_form form)
{
    return end_term(
        begin_term(property, toupper(form == GS_AS_FOLDED_TEXT ? GS_AS_TEXT : (int)form)));
}

static json_t *opaque_term(const char *property)
{
    return end_term(begin_term(property, *ALL_OPAQUE));
}

json_t *gs_opaque_terms(const char *property)
{
    return json_pack("[os]", opaque_term(property), ALL_OPAQUE);
}

static void add_item(const char *property, const json_t *item, json_t *terms)
{
    gs_value_form form = json_is_string(item) ? GS_AS_TEXT : GS_AS_NUMBER;
    json_array_append_new(terms, gs_has_form_term(property, form));
    json_array_append_new(terms, gs_value_term(property, form, item));
    if (form == GS_AS_TEXT) {
        gs_buffer term = begin_term(property, GS_AS_FOLDED_TEXT);
        gs_words_fold(gs_json_bytes(item), &term);
        json_array_append_new(terms, end_term(term));
    }
    int64_t time_us;
    if (read_time(item, &time_us)) {
        gs_buffer term = begin_term(property, GS_AS_TIME);
        append_time(&term, time_us);
        json_array_append_new(terms, end_term(term));
        json_array_append_new(terms, gs_has_form_term(property, GS_AS_TIME));
    }
}

/* A value that holds a link is opaque, because what a filter sees of it depends on the viewer. */
static void add_values(const char *property, const json_t *value, json_t *terms)
{
    bool is_list = json_is_array(value);
    size_t count = is_list ? json_array_size(value) : 1;
    bool is_plain = count > 0 && count <= MAX_ITEMS;
    for (size_t i = 0; is_plain && i < count; i++) {
        const json_t *item = is_list ? json_array_get(value, i) : value;
        is_plain = gs_value_is_plain(item) && !gs_holds_link(gs_json_bytes(item));
    }
    if (!is_plain)
        json_array_append_new(terms, opaque_term(property));
    for (size_t i = 0; is_plain && i < count; i++)
        add_item(property, is_list ? json_array_get(value, i) : value, terms);
}

/* ---- "order" ---- */

typedef struct {
    char text[4];
} field_name;

static field_name order_field(uint64_t hash)
{
    field_name name;
    snprintf(name.text, sizeof name.text, "%u", (unsigned)(hash % ORDER_FIELDS));
    return name;
}

json_t *gs_properties_order_mapping(void)
{
    json_t *fields = json_object();
    for (uint64_t i = 0; i < ORDER_FIELDS; i++)
        json_object_set_new(fields, order_field(i).text,
                            json_pack("{s:s, s:b}", "type", "keyword", "index", false));
    return json_pack("{s:o}", "properties", fields);
}

/* A list or an object sorts as its JSON text. */
static json_t *text_order_term(const char *property, const json_t *value)
{
    gs_buffer json = {0};
    if (!json_is_string(value))
        gs_json_append_sorted(&json, value);
    gs_bytes text = json_is_string(value) ? gs_json_bytes(value) : gs_buffer_bytes(&json),
             start = gs_utf8_start(text, GS_SORTED_BYTES);
    gs_buffer term = begin_term(property, gs_holds_link(text) ? HOLDS_LINK : HOLDS_NO_LINK);
    gs_buffer_append(&term, &(char){SORTS_AS_TEXT}, 1);
    gs_buffer_append(&term, start.data, start.size);
    gs_buffer_free(&json);
    return end_term(term);
}

/* NULL if the record sorts as one that lacks the property. */
static json_t *order_term(const char *property, const json_t *value)
{
    int64_t time_us = 0;
    bool is_time = gs_cql_names_time(property);
    if (is_time && !read_time(value, &time_us))
        return NULL;
    if (!is_time && !json_is_number(value) && !json_is_boolean(value))
        return text_order_term(property, value);
    gs_buffer term = begin_term(property, HOLDS_NO_LINK);
    gs_buffer_append(&term, &(char){SORTS_AS_NUMBER}, 1);
    if (is_time)
        append_time(&term, time_us);
    else
        append_number(&term, value);
    return end_term(term);
}

json_t *gs_property_sort(const char *property, bool is_descending, const char *owner,
                         json_t *hidden)
{
    static const char script[] =
        "for (String term : doc[params.field]) {"
        "  if (term.startsWith(params.plain) || term.startsWith(params.linked)"
        "      && !params.hidden.containsKey(doc[params.owner].value)) {"
        "    return term.substring(params.plain.length());"
        "  }"
        "}"
        "return params.absent;";
    json_t *parameters = json_pack(
        "{s:s+, s:o, s:o, s:O, s:s, s:s#}", "field", "order.", order_field(hash_of(property)).text,
        "plain", end_term(begin_term(property, HOLDS_NO_LINK)), "linked",
        end_term(begin_term(property, HOLDS_LINK)), "hidden", hidden, "owner", owner, "absent",
        &(char){is_descending ? LOWEST : HIGHEST}, 1);
    return json_pack("{s:{s:s, s:s, s:{s:s, s:o}}}", "_script", "type", "string", "order",
                     is_descending ? "desc" : "asc", "script", "source", script, "params",
                     parameters);
}

void gs_properties_index(json_t *properties, json_t *document)
{
    json_t *terms = gs_json_ensure(document, "values", json_array),
           *order = gs_json_ensure(document, "order", json_object), *value;
    const char *name;
    json_object_foreach(properties, name, value)
    {
        if (json_array_size(terms) > MAX_TERMS) {
            json_array_append_new(terms, json_string(ALL_OPAQUE));
            break;
        }
        if (json_is_null(value))
            continue;
        add_values(name, value, terms);
        json_array_append_new(gs_json_ensure(order, order_field(hash_of(name)).text, json_array),
                              order_term(name, value));
    }
}
