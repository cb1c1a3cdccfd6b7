#include "io/workbook/xlsx.h"

#include "core/batch.h"
#include "core/number.h"
#include "io/workbook/xlsx_number.h"
#include "io/xml.h"

#include <archive.h>
#include <archive_entry.h>
#include <libxml/xmlreader.h>
#include <strings.h>

enum {
    MAX_ROWS = 1 << 20, /* Excel's own */
    MAX_TEXT_BYTES = 1 << 30,
    BLOCK_BYTES = 64 << 10,
};

typedef struct {
    char *id, *type, *part;
} relationship;

typedef struct {
    long id;
    unsigned shows;
} number_format;

typedef struct {
    size_t end, fields; /* in `cells` */
} row_extent;

typedef struct {
    const char *path;
    gs_sheets *sheets;
    GS_LIST(relationship) relationships;
    bool counts_from_1904;
    gs_column strings;
    GS_LIST(number_format) formats;
    GS_LIST(unsigned) styles; /* what each shows */

    /* Of the sheet being read. Its rows are padded once the widest is known. */
    gs_buffer cells, text;
    GS_LIST(row_extent) rows;
    size_t width, earlier_bytes;
} workbook;

/* Borrowed from the node, and "" if it has none. The namespace does not count. */
static const char *attribute(const xmlNode *node, const char *name)
{
    for (const xmlAttr *found = node->properties; found; found = found->next)
        if (xmlStrEqual(found->name, (const xmlChar *)name) && found->children &&
            found->children->content)
            return (const char *)found->children->content;
    return "";
}

static long number_attribute(const xmlNode *node, const char *name)
{
    return strtol(attribute(node, name), NULL, 10);
}

/* ---- Parts ---- */

typedef gs_status element_reader(workbook *book, xmlNode *element, gs_error *err);

static int supply(void *zip, char *out, int capacity)
{
    la_ssize_t size = archive_read_data(zip, out, (size_t)capacity);
    return size < 0 ? -1 : (int)size;
}

static bool find_part(struct archive *zip, const char *path, const char *part)
{
    archive_read_support_format_zip_seekable(zip);
    struct archive_entry *entry;
    bool is_open = archive_read_open_filename(zip, path, BLOCK_BYTES) == ARCHIVE_OK;
    while (is_open && archive_read_next_header(zip, &entry) == ARCHIVE_OK)
        if (strcasecmp(archive_entry_pathname(entry), part) == 0)
            return true;
    return false;
}

/* Gives `read` each element of that name, with its contents, and holds no more than that. */
static gs_status read_part(workbook *book, const char *part, const char *name, element_reader *read,
                           gs_error *err)
{
    struct archive *zip = archive_read_new();
    xmlTextReader *xml =
        find_part(zip, book->path, part)
            ? xmlReaderForIO(supply, NULL, zip, NULL, NULL,
                             XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING)
            : NULL;
    gs_status status = GS_OK;
    int more = xml ? xmlTextReaderRead(xml) : -1;
    while (status == GS_OK && more == 1) {
        int type = xmlTextReaderNodeType(xml);
        if (type == XML_READER_TYPE_ELEMENT &&
            xmlStrEqual(xmlTextReaderConstLocalName(xml), (const xmlChar *)name)) {
            xmlNode *element = xmlTextReaderExpand(xml);
            status = element ? read(book, element, err) : GS_OK;
            more = element ? xmlTextReaderNext(xml) : -1;
        } else {
            more = type == XML_READER_TYPE_DOCUMENT_TYPE ? -1 : xmlTextReaderRead(xml);
        }
    }
    xmlFreeTextReader(xml);
    archive_read_free(zip);
    return status == GS_OK && more < 0 ? gs_fail(err, GS_BAD_INPUT, GS_WORKBOOK_DAMAGED) : status;
}

static gs_status read_relationship(workbook *book, xmlNode *element, gs_error *err)
{
    (void)err;
    const char *target = attribute(element, "Target");
    *gs_list_add(&book->relationships) = (relationship){
        gs_strdup(attribute(element, "Id")), gs_strdup(basename(attribute(element, "Type"))),
        *target == '/' ? gs_strdup(target + 1) : gs_format("xl/%s", target)};
    return GS_OK;
}

/* The part of that type, with that id unless it is NULL; or NULL. */
static const char *related_part(const workbook *book, const char *type, const char *id)
{
    for (size_t i = 0; i < book->relationships.count; i++) {
        const relationship *link = &book->relationships.items[i];
        if (strcmp(link->type, type) == 0 && (!id || strcmp(link->id, id) == 0))
            return link->part;
    }
    return NULL;
}

/* ---- What the sheets share ---- */

static gs_status check_size(size_t bytes, gs_error *err)
{
    return bytes <= MAX_TEXT_BYTES
               ? GS_OK
               : gs_fail(err, GS_BAD_INPUT, "the workbook holds more than %d MB; save it as CSV",
                         MAX_TEXT_BYTES >> 20);
}

/* A value, or text in runs of different fonts, without formulas and guides to pronunciation. */
static void append_contents(gs_buffer *out, const xmlNode *parent)
{
    bool holds_text = gs_xml_is_named(parent, "t") || gs_xml_is_named(parent, "v");
    for (const xmlNode *child = parent->children; child; child = child->next)
        if (child->type == XML_ELEMENT_NODE && !gs_xml_is_named(child, "rPh"))
            append_contents(out, child);
        else if (holds_text && child->type != XML_ELEMENT_NODE && child->content)
            gs_buffer_printf(out, "%s", (const char *)child->content);
}

static gs_status read_string(workbook *book, xmlNode *element, gs_error *err)
{
    append_contents(&book->strings.values, element);
    gs_buffer_append(&book->strings.values, "", 1);
    gs_column_end_row(&book->strings);
    return check_size(gs_column_size(&book->strings), err);
}

static gs_status read_format(workbook *book, xmlNode *element, gs_error *err)
{
    (void)err;
    *gs_list_add(&book->formats) =
        (number_format){number_attribute(element, "numFmtId"),
                        gs_xlsx_custom_format(attribute(element, "formatCode"))};
    return GS_OK;
}

static gs_status read_styles(workbook *book, xmlNode *element, gs_error *err)
{
    (void)err;
    for (xmlNode *style = xmlFirstElementChild(element); style;
         style = xmlNextElementSibling(style)) {
        long id = number_attribute(style, "numFmtId");
        size_t i = 0;
        while (i < book->formats.count && book->formats.items[i].id != id)
            i++;
        *gs_list_add(&book->styles) =
            i < book->formats.count ? book->formats.items[i].shows : gs_xlsx_builtin_format(id);
    }
    return GS_OK;
}

static gs_status read_properties(workbook *book, xmlNode *element, gs_error *err)
{
    (void)err;
    const char *flag = attribute(element, "date1904");
    book->counts_from_1904 |= strcmp(flag, "1") == 0 || strcmp(flag, "true") == 0;
    return GS_OK;
}

/* ---- Sheets ---- */

/* False if the cell, whose contents are in `book->text`, names a string that there is not. */
static bool append_cell(workbook *book, const xmlNode *cell)
{
    const char *type = attribute(cell, "t"), *text = gs_buffer_text(&book->text);
    gs_number number;
    if (strcmp(type, "s") == 0) {
        size_t index = strtoul(text, NULL, 10);
        if (index >= book->strings.rows)
            return false;
        gs_sheet_append_text(&book->cells, gs_column_bytes(&book->strings, index).data);
    } else if (strcmp(type, "b") == 0) {
        gs_buffer_printf(&book->cells, "%s", *text == '0' ? "false" : "true");
    } else if ((!*type || strcmp(type, "n") == 0) && gs_number_scan(gs_bytes_of(text), &number) &&
               !(number.is_integer && !gs_number_to_double(&number, &(double){0}))) {
        size_t style = (size_t)number_attribute(cell, "s");
        gs_xlsx_append_number(&book->cells, gs_number_nearest(&number),
                              style < book->styles.count ? book->styles.items[style] : 0,
                              book->counts_from_1904);
    } else {
        gs_sheet_append_text(&book->cells, text);
    }
    return true;
}

/* From 1, by the letters of a reference such as "AB7". */
static size_t column_of(const xmlNode *cell, size_t previous)
{
    size_t column = 0;
    for (const char *at = attribute(cell, "r"); *at >= 'A' && *at <= 'Z' && column < MAX_ROWS; at++)
        column = column * 26 + (size_t)(*at - 'A' + 1);
    return column > 0 ? column : previous + 1;
}

static gs_status read_row(workbook *book, xmlNode *row, gs_error *err)
{
    size_t number = GS_MAX((size_t)number_attribute(row, "r"), book->rows.count + 1);
    if (number > MAX_ROWS)
        return gs_fail(err, GS_BAD_INPUT, GS_WORKBOOK_DAMAGED);
    while (book->rows.count + 1 < number)
        *gs_list_add(&book->rows) = (row_extent){book->cells.size, 0};
    size_t fields = 0, column = 0;
    for (xmlNode *cell = xmlFirstElementChild(row); cell; cell = xmlNextElementSibling(cell)) {
        column = column_of(cell, column);
        book->text.size = 0;
        append_contents(&book->text, cell);
        if (book->text.size == 0)
            continue;
        if (column > GS_MAX_COLUMNS)
            return gs_fail(err, GS_BAD_INPUT, "row %zu: more than the limit of %d columns", number,
                           GS_MAX_COLUMNS);
        bool is_in_order = column > fields;
        for (fields = GS_MAX(fields, (size_t)1); fields < column; fields++)
            gs_buffer_append(&book->cells, ",", 1);
        if (!is_in_order || !append_cell(book, cell))
            return gs_fail(err, GS_BAD_INPUT, GS_WORKBOOK_DAMAGED);
    }
    *gs_list_add(&book->rows) = (row_extent){book->cells.size, fields};
    book->width = GS_MAX(book->width, fields);
    return check_size(book->earlier_bytes + book->cells.size + book->rows.count * book->width, err);
}

static void pad_rows(const workbook *book, gs_buffer *csv)
{
    for (size_t i = 0, start = 0; i < book->rows.count; start = book->rows.items[i++].end) {
        row_extent row = book->rows.items[i];
        if (row.fields > 0) {
            gs_buffer_append(csv, book->cells.data + start, row.end - start);
            memset(gs_buffer_extend(csv, book->width - row.fields), ',', book->width - row.fields);
        }
        gs_buffer_append(csv, "\n", 1);
    }
}

static gs_status read_sheet(workbook *book, xmlNode *element, gs_error *err)
{
    /* A chart is a sheet of another type. */
    const char *part = related_part(book, "worksheet", attribute(element, "id"));
    if (!part)
        return GS_OK;
    book->cells.size = book->rows.count = book->width = 0;
    gs_status status = read_part(book, part, "row", read_row, err);
    gs_buffer *csv = gs_sheets_add(book->sheets, attribute(element, "name"));
    if (status == GS_OK)
        pad_rows(book, csv);
    book->earlier_bytes += csv->size;
    return status;
}

static gs_status read_workbook(workbook *book, gs_error *err)
{
    gs_status status =
        read_part(book, "xl/_rels/workbook.xml.rels", "Relationship", read_relationship, err);
    const struct {
        const char *part, *element;
        element_reader *read;
    } steps[] = {
        {related_part(book, "sharedStrings", NULL), "si", read_string},
        {related_part(book, "styles", NULL), "numFmt", read_format},
        {related_part(book, "styles", NULL), "cellXfs", read_styles},
        {"xl/workbook.xml", "workbookPr", read_properties},
        {"xl/workbook.xml", "sheet", read_sheet},
    };
    for (size_t i = 0; status == GS_OK && i < GS_COUNT(steps); i++)
        if (steps[i].part)
            status = read_part(book, steps[i].part, steps[i].element, steps[i].read, err);
    return status;
}

gs_status gs_xlsx_read(const char *path, gs_sheets *out, gs_error *err)
{
    workbook book = {
        .path = path, .sheets = out, .strings = gs_column_new("", gs_type_of(GS_BINARY))};
    gs_status status = read_workbook(&book, err);
    for (size_t i = 0; i < book.relationships.count; i++) {
        free(book.relationships.items[i].id);
        free(book.relationships.items[i].type);
        free(book.relationships.items[i].part);
    }
    free(book.relationships.items);
    gs_column_free(&book.strings);
    free(book.formats.items);
    free(book.styles.items);
    gs_buffer_free(&book.cells);
    gs_buffer_free(&book.text);
    free(book.rows.items);
    return status;
}
