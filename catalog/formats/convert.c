/* Finds the records in a document, and the format of each. */
#include "catalog/formats/conversion.h"
#include "catalog/formats/format.h"
#include "catalog/formats/stac.h"
#include "core/text.h"

#include <ctype.h>
#include <strings.h>

enum {
    MAX_FAULTS = 10000
};

static const char unknown_format[] =
    "it is in no format that is known: STAC, UMM-G, ECHO10, ISO 19115-2, Landsat MTL, Sentinel-1 "
    "or -2, .hdf.xml, or one of the config's catalog.mappings";

typedef struct {
    const gs_conversion *conversion;
    gs_converted_list *out;
    size_t faults;
} reader;

gs_conversion *gs_conversion_read(gs_node *section)
{
    gs_conversion *conversion = gs_alloc(1, sizeof *conversion);
    conversion->mappings = gs_mappings_read(gs_node_get(section, "mappings"));
    conversion->themes = gs_themes_read(gs_node_get(section, "themes"));
    return conversion;
}

void gs_conversion_free(gs_conversion *conversion)
{
    if (!conversion)
        return;
    gs_mappings_free(&conversion->mappings);
    gs_themes_free(&conversion->themes);
    free(conversion);
}

bool gs_conversion_has_format(const gs_conversion *conversion, const char *name)
{
    for (size_t i = 0; conversion && i < conversion->mappings.count; i++)
        if (strcmp(conversion->mappings.items[i].name, name) == 0)
            return true;
    return gs_is_built_in_format(name);
}

gs_status gs_convert_stac(const gs_conversion *conversion, json_t *stac, gs_error *err)
{
    gs_status status = gs_stac_normalise(stac, err);
    if (status == GS_OK)
        gs_themes_assign(conversion ? &conversion->themes : NULL, stac);
    return status;
}

/* The original is `text`, or if there is none, `value` written out. */
static gs_converted *add_record(reader *from, const char *format, gs_bytes text,
                                const json_t *value)
{
    gs_converted *record = gs_list_add(from->out);
    *record = (gs_converted){.format = format};
    gs_buffer_append(&record->original, text.data, text.size);
    if (!text.data && value)
        gs_json_append(&record->original, value);
    return record;
}

static void reject(reader *from, gs_converted *record, const char *reason)
{
    gs_buffer fault = {0};
    gs_text_append_printable(&fault, gs_bytes_of(reason));
    if (++from->faults == MAX_FAULTS)
        gs_buffer_printf(&fault, "; after %d bad records, the rest were not read", MAX_FAULTS);
    record->fault = gs_buffer_text(&fault);
}

static void choose_collection(json_t *item)
{
    const json_t *given = json_object_get(item, "collection");
    if (json_object_get(item, "extent") || (given && !json_is_null(given)))
        return;
    const char *name = gs_json_text(gs_stac_fields(item), "constellation");
    gs_json_set_text(item, "collection", *name ? name : "uncategorized");
}

/* Takes `stac`. */
static void complete(reader *from, gs_converted *record, json_t *stac)
{
    gs_error err;
    choose_collection(stac);
    if (gs_convert_stac(from->conversion, stac, &err) == GS_OK) {
        record->stac = stac;
        json_t *cover = json_object_get(gs_stac_fields(stac), "eo:cloud_cover");
        if (json_is_string(cover))
            json_object_set_new(gs_stac_fields(stac), "eo:cloud_cover",
                                json_real(gs_json_number(cover)));
        record->revised_us = gs_stac_updated_us(stac);
        return;
    }
    if (*gs_json_text(stac, "id"))
        gs_error_prefix(&err, "%.200s", gs_json_text(stac, "id"));
    reject(from, record, err.message);
    json_decref(stac);
}

/* False if the tree is not in this format. */
static bool read_in_format(reader *from, const gs_metadata_format *format, gs_dom *dom,
                           gs_bytes text)
{
    gs_dom_begin_record(dom);
    if (format->when && !gs_dom_test(dom, dom->root, format->when))
        return false;
    gs_elements found = gs_dom_select(dom, dom->root, format->records);
    for (size_t i = 0; i < found.count && from->faults < MAX_FAULTS; i++) {
        xmlNode *element = found.items[i];
        gs_converted *record =
            found.count == 1
                ? add_record(from, format->name, text, gs_element_json(dom->root))
                : add_record(from, format->name, (gs_bytes){0}, gs_element_json(element));
        if (record->original.size == 0)
            gs_element_dump(element, &record->original);
        json_t *stac;
        gs_error err;
        if (gs_metadata_format_apply(format, dom, element, &stac, &err) == GS_OK)
            complete(from, record, stac);
        else
            reject(from, record, err.message);
    }
    if (format->when && found.count == 0)
        reject(from, add_record(from, format->name, text, gs_element_json(dom->root)),
               "a mapping's \"when\" fits it, and its \"records\" finds nothing");
    free(found.items);
    return format->when || found.count > 0;
}

static bool read_mapped(reader *from, gs_dom *dom, gs_bytes text)
{
    for (size_t i = 0; from->conversion && i < from->conversion->mappings.count; i++)
        if (read_in_format(from, &from->conversion->mappings.items[i], dom, text))
            return true;
    return false;
}

static bool read_built_in(reader *from, gs_dom *dom, gs_bytes text)
{
    for (size_t i = 0; gs_built_in_formats[i]; i++)
        if (read_in_format(from, gs_built_in_formats[i], dom, text))
            return true;
    return false;
}

/* ---- JSON ---- */

static bool read_json_dom(reader *from, json_t *value, gs_bytes text,
                          bool (*read)(reader *, gs_dom *, gs_bytes))
{
    if (!json_is_object(value))
        return false;
    gs_dom dom = gs_dom_from_json(value);
    bool was_read = read(from, &dom, text);
    gs_dom_free(&dom);
    return was_read;
}

/* The records of a list, or of a page from a STAC API or CMR. */
static json_t *listed_records(json_t *value)
{
    static const char *const keys[] = {"features", "collections", "items"};
    for (size_t i = 0; i < GS_COUNT(keys) && !json_object_get(value, "extent"); i++)
        if (json_is_array(json_object_get(value, keys[i])))
            return json_object_get(value, keys[i]);
    return json_is_array(value) ? value : NULL;
}

static void read_value(reader *from, json_t *value, gs_bytes text)
{
    bool is_stac = json_object_get(value, "stac_version");
    if (!is_stac && from->conversion && from->conversion->mappings.count > 0 &&
        read_json_dom(from, value, text, read_mapped))
        return;
    json_t *list = listed_records(value);
    if (list) {
        for (size_t i = 0; i < json_array_size(list) && from->faults < MAX_FAULTS; i++)
            read_value(from, json_array_get(list, i), (gs_bytes){0});
    } else if (is_stac || gs_stac_is_collection(value) ||
               strcmp(gs_json_text(value, "type"), "Feature") == 0) {
        complete(from, add_record(from, "stac", text, value), json_incref(value));
    } else if (!read_json_dom(from, value, text, read_built_in)) {
        reject(from, add_record(from, NULL, text, value), unknown_format);
    }
}

static gs_bytes skip(gs_bytes text, size_t size)
{
    while (size < text.size && (isspace((unsigned char)text.data[size]) || text.data[size] == 0x1e))
        size++;
    return (gs_bytes){text.data + size, text.size - size};
}

/* One value or many. After a malformed one, reading goes on at the next line that opens one. */
static void read_json(reader *from, gs_bytes document, gs_bytes rest)
{
    for (bool is_first = true; rest.size > 0 && from->faults < MAX_FAULTS; is_first = false) {
        json_error_t error;
        json_t *value = json_loadb(rest.data, rest.size, JSON_DISABLE_EOF_CHECK, &error);
        gs_bytes text = {rest.data, (size_t)error.position};
        if (!value) {
            size_t passed = text.size - GS_MIN(text.size, 2);
            const char *next = memmem(rest.data + passed, rest.size - passed, "\n{", 2);
            text.size = next ? (size_t)(next - rest.data) : rest.size;
        }
        rest = skip(rest, text.size);
        if (is_first && rest.size == 0)
            text = document;
        if (value) {
            read_value(from, value, text);
        } else {
            gs_error err;
            gs_error_set(&err, "malformed JSON at its line %d: %s", error.line, error.text);
            reject(from, add_record(from, NULL, text, NULL), err.message);
        }
        json_decref(value);
    }
}

/* ---- Documents ---- */

static bool starts_with(gs_bytes text, const char *start)
{
    return text.size >= strlen(start) && strncasecmp(text.data, start, strlen(start)) == 0;
}

static gs_status read_document(reader *from, gs_bytes document, gs_error *err)
{
    if (document.size > GS_MAX_DOCUMENT_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "it is larger than %d MB; split it",
                       GS_MAX_DOCUMENT_BYTES >> 20);
    gs_bytes text = skip(document, starts_with(document, "\xef\xbb\xbf") ? 3 : 0);
    if (text.size == 0)
        return gs_fail(err, GS_BAD_INPUT, "it is empty");
    if (starts_with(text, "{") || starts_with(text, "[")) {
        read_json(from, document, text);
        return GS_OK;
    }

    gs_dom dom = {0};
    gs_status status;
    bool is_utf16 = starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff");
    if (is_utf16 && !memchr(text.data, '<', GS_MIN(text.size, 4)))
        status = gs_fail(err, GS_BAD_INPUT, "it is in UTF-16; save it as UTF-8");
    else if (is_utf16 || starts_with(text, "<"))
        status = gs_dom_from_xml(text, &dom, err);
    else if (starts_with(text, "\x1f\x8b") || starts_with(text, "PK\3\4"))
        status = gs_fail(err, GS_BAD_INPUT, "it is compressed; unpack it first");
    else if (starts_with(text, "GROUP") && gs_text_is_utf8(text))
        status = gs_dom_from_odl(text, &dom, err);
    else
        status = gs_fail(err, GS_BAD_INPUT, "%s", unknown_format);
    if (status == GS_OK && !read_mapped(from, &dom, document) &&
        !read_built_in(from, &dom, document))
        status = gs_fail(err, GS_BAD_INPUT, "%s", unknown_format);
    gs_dom_free(&dom);
    return status;
}

void gs_convert(const gs_conversion *conversion, gs_bytes document, gs_converted_list *out)
{
    reader from = {conversion, out, 0};
    gs_error err;
    if (read_document(&from, document, &err) != GS_OK) {
        document.size = GS_MIN(document.size, GS_MAX_DOCUMENT_BYTES);
        reject(&from, add_record(&from, NULL, document, NULL), err.message);
    }
}

void gs_converted_list_free(gs_converted_list *records)
{
    for (size_t i = 0; i < records->count; i++) {
        json_decref(records->items[i].stac);
        free(records->items[i].fault);
        gs_buffer_free(&records->items[i].original);
    }
    free(records->items);
    *records = (gs_converted_list){0};
}
