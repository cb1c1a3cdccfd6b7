/* Iceberg's Avro files, in which a value is known by its field id rather than by its name. */
#pragma once
#include "io/avro/binary.h"
#include "io/fs/fs.h"

/* A value that is not null. Booleans and integers are in `number`, all else in `bytes`. */
typedef struct {
    int32_t id;
    int64_t number;
    gs_bytes bytes;
} gs_avro_field;

typedef struct {
    void (*field)(void *context, const gs_avro_field *field);
    /* False if the record lacks something. */
    bool (*end_record)(void *context);
} gs_avro_visitor;

/* Shows the visitor every value of every record, at any depth, in the file's order. */
gs_status gs_avro_visit_file(gs_fs *fs, const char *path, const gs_avro_visitor *visitor,
                             void *context, gs_error *err);

/* Avro's deflate has no checksum, so our files hold a CRC-32 in their header, which the visit
 * verifies. This is the header's last entry, to be filled in by gs_avro_store_file. */
#define GS_AVRO_CHECKSUM_KEY "geosluice.crc32-v1"
#define GS_AVRO_BLANK_CHECKSUM "0000000000000000"

gs_status gs_avro_store_file(gs_fs *fs, const char *path, gs_buffer *contents, gs_error *err);

/* Pieces of a schema's JSON. An optional value is written after gs_avro_write_presence. */
#define GS_AVSC_FIELD(id, name, type) \
    "{\"name\":\"" name "\",\"type\":" type ",\"field-id\":" #id "}"
#define GS_AVSC_OPTIONAL(id, name, type) \
    "{\"name\":\"" name "\",\"type\":[\"null\"," type "],\"default\":null,\"field-id\":" #id "}"
#define GS_AVSC_RECORD(name, fields) \
    "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define GS_AVSC_LIST(id, type) "{\"type\":\"array\",\"items\":" type ",\"element-id\":" #id "}"
#define GS_AVSC_BOOLEAN "\"boolean\""
#define GS_AVSC_INT "\"int\""
#define GS_AVSC_LONG "\"long\""
#define GS_AVSC_STRING "\"string\""
#define GS_AVSC_BYTES "\"bytes\""

/* Writes which side of a union with null follows, and returns `present`. */
static inline bool gs_avro_write_presence(gs_buffer *out, bool present)
{
    gs_avro_write_long(out, present);
    return present;
}
