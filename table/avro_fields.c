#include "table/avro_fields.h"

#include "io/avro/container.h"
#include "table/data_file.h"
#include "table/metadata_json.h"

#include <assert.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>

typedef enum {
    SHAPE_NULL,
    SHAPE_BOOLEAN,
    SHAPE_LONG,
    SHAPE_BYTES,
    SHAPE_FIXED,
    SHAPE_RECORD,
    SHAPE_ARRAY,
    SHAPE_UNION,
} shape;

typedef struct node node;
struct node {
    shape shape;
    int32_t id;
    size_t size; /* of a fixed */
    GS_LIST(node) children;
};

static const struct {
    const char *name;
    shape shape;
    size_t size;
} shapes[] = {
    {"null", SHAPE_NULL, 0},     {"boolean", SHAPE_BOOLEAN, 0}, {"int", SHAPE_LONG, 0},
    {"long", SHAPE_LONG, 0},     {"float", SHAPE_FIXED, 4},     {"double", SHAPE_FIXED, 8},
    {"string", SHAPE_BYTES, 0},  {"bytes", SHAPE_BYTES, 0},     {"fixed", SHAPE_FIXED, 0},
    {"record", SHAPE_RECORD, 0}, {"array", SHAPE_ARRAY, 0},
};

static void free_node(node *type)
{
    gs_list_free(&type->children, free_node);
}

static int32_t id_in(const json_t *object, const char *key)
{
    return json_object_get(object, key) ? (int32_t)gs_json_int(object, key) : -1;
}

static bool compile(const json_t *json, int32_t id, node *out)
{
    *out = (node){.shape = SHAPE_UNION, .id = id};
    bool valid = true;
    if (json_is_array(json)) {
        for (size_t i = 0; i < json_array_size(json) && valid; i++)
            valid = compile(json_array_get(json, i), id, gs_list_add(&out->children));
        return valid;
    }
    const char *name = json_is_string(json) ? json_string_value(json) : gs_json_text(json, "type");
    size_t found = 0;
    while (strcmp(shapes[found].name, name) != 0)
        if (++found == GS_COUNT(shapes))
            return false;
    out->shape = shapes[found].shape;
    out->size = shapes[found].size + (size_t)gs_json_int(json, "size");
    if (out->shape == SHAPE_ARRAY)
        return compile(json_object_get(json, "items"), id_in(json, "element-id"),
                       gs_list_add(&out->children));

    const json_t *fields = json_object_get(json, "fields");
    for (size_t i = 0; i < json_array_size(fields) && valid; i++) {
        const json_t *field = json_array_get(fields, i);
        valid = compile(json_object_get(field, "type"), id_in(field, "field-id"),
                        gs_list_add(&out->children));
    }
    return valid;
}

typedef struct {
    gs_bytes in;
    const gs_avro_visitor *visitor;
    void *context;
} walker;

static bool walk(walker *at, const node *type);

static bool walk_array(walker *at, const node *item)
{
    uint64_t count;
    while (gs_avro_read_count(&at->in, &count) && count <= at->in.size) {
        if (count == 0)
            return true;
        while (count-- > 0)
            if (!walk(at, item))
                return false;
    }
    return false;
}

static bool walk(walker *at, const node *type)
{
    gs_avro_field field = {.id = type->id, .bytes = {"", 0}};
    bool valid = true;
    switch (type->shape) {
    case SHAPE_NULL:
        return true;
    case SHAPE_RECORD:
        for (size_t i = 0; i < type->children.count && valid; i++)
            valid = walk(at, &type->children.items[i]);
        return valid;
    case SHAPE_ARRAY:
        return walk_array(at, &type->children.items[0]);
    case SHAPE_UNION:
        return gs_avro_read_long(&at->in, &field.number) &&
               (uint64_t)field.number < type->children.count &&
               walk(at, &type->children.items[field.number]);
    case SHAPE_BOOLEAN:
        valid = gs_avro_read_long(&at->in, &field.number);
        field.number = field.number != 0;
        break;
    case SHAPE_LONG:
        valid = gs_avro_read_long(&at->in, &field.number);
        break;
    case SHAPE_BYTES:
        valid = gs_avro_read_bytes(&at->in, &field.bytes);
        break;
    case SHAPE_FIXED:
        valid = gs_avro_read_fixed(&at->in, type->size, &field.bytes);
        break;
    }
    if (valid)
        at->visitor->field(at->context, &field);
    return valid;
}

static gs_status walk_blocks(gs_avro_reader *reader, const node *record, walker at, gs_error *err)
{
    for (;;) {
        gs_avro_block block;
        gs_status status = gs_avro_reader_next(reader, &block, err);
        if (status != GS_OK || block.records == 0)
            return status;
        at.in = block.data;
        for (size_t i = 0; i < block.records; i++)
            if (!walk(&at, record) || !at.visitor->end_record(at.context))
                return gs_fail(err, GS_BAD_INPUT, "a record is damaged, or is not Iceberg v2");
    }
}

static gs_status walk_file(gs_bytes contents, walker at, gs_error *err)
{
    gs_avro_reader *reader;
    gs_status status = gs_avro_reader_open_bytes(contents, &reader, err);
    if (status != GS_OK)
        return status;
    json_t *schema = json_loads(gs_avro_reader_metadata(reader, "avro.schema"), 0, NULL);
    node record;
    if (compile(schema, -1, &record))
        status = walk_blocks(reader, &record, at, err);
    else
        status = gs_fail(err, GS_BAD_INPUT, "its Avro schema is not one of Iceberg's");
    free_node(&record);
    json_decref(schema);
    gs_avro_reader_close(reader);
    return status;
}

/* ---- Checksums ---- */

/* In hexadecimal: the start of the file's sync marker, and the CRC-32 of all the file but this. A
 * tool that copies the header's entries to a new file draws a new marker, which voids the CRC. */
typedef struct {
    char marker[8], crc[8];
} checksum;

/* NULL if the file has none. The header's end and its sync marker follow it. */
static checksum *find_checksum(const gs_buffer *file)
{
    static const char key[] = GS_AVRO_CHECKSUM_KEY; /* its NUL counts for the value's length */
    size_t size = sizeof key + sizeof(checksum) + 1 + GS_AVRO_MARKER_BYTES;
    for (size_t at = 0; at + size <= file->size; at++) {
        char *found = memmem(file->data + at, file->size - at, key, sizeof key - 1);
        if (!found)
            break;
        at = (size_t)(found - file->data);
        /* A column may have the key's name, but no NUL follows that in the header's JSON. */
        if (at + size <= file->size && found[sizeof key + sizeof(checksum)] == '\0')
            return (checksum *)(found + sizeof key);
    }
    return NULL;
}

static checksum compute_checksum(const gs_buffer *file, const checksum *stored)
{
    const char *rest = (const char *)(stored + 1);
    uint32_t marker, crc = libdeflate_crc32(0, file->data, (size_t)(stored->marker - file->data));
    crc = libdeflate_crc32(crc, rest, (size_t)(file->data + file->size - rest));
    memcpy(&marker, rest + 1, sizeof marker);
    char text[sizeof(checksum) + 1];
    snprintf(text, sizeof text, "%08" PRIx32 "%08" PRIx32, marker, crc);
    checksum computed;
    memcpy(&computed, text, sizeof computed);
    return computed;
}

static gs_status verify_checksum(const gs_buffer *file, gs_error *err)
{
    const checksum *stored = find_checksum(file);
    if (!stored)
        return GS_OK;
    checksum computed = compute_checksum(file, stored);
    if (memcmp(stored->marker, computed.marker, sizeof computed.marker) == 0 &&
        memcmp(stored->crc, computed.crc, sizeof computed.crc) != 0)
        return gs_fail(err, GS_BAD_INPUT, "it is damaged: it fails its checksum");
    return GS_OK;
}

gs_status gs_avro_store_file(gs_fs *fs, const char *path, gs_buffer *contents, gs_error *err)
{
    checksum *blank = find_checksum(contents);
    assert(blank);
    *blank = compute_checksum(contents, blank);
    return gs_fs_write(fs, path, gs_buffer_bytes(contents), err);
}

gs_status gs_avro_visit_file(gs_fs *fs, const char *path, const gs_avro_visitor *visitor,
                             void *context, gs_error *err)
{
    gs_buffer contents = {0};
    gs_status status = gs_fs_read(fs, path, &contents, err);
    if (status == GS_OK) {
        status = verify_checksum(&contents, err);
        if (status == GS_OK)
            status = walk_file(gs_buffer_bytes(&contents),
                               (walker){.visitor = visitor, .context = context}, err);
        if (status != GS_OK)
            gs_error_prefix(err, "%s", path);
    }
    gs_buffer_free(&contents);
    return gs_advise_check(status, err);
}
