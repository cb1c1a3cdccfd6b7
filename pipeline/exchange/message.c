#include "pipeline/exchange/message.h"

#include <assert.h>
#include <xxhash.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
              "workers pass each other buffers as they lie in memory");

#define MAGIC "GSX"

enum {
    /* Version 2 is read alike. Its rejects have no kind, and its columns no `is_json_key`. */
    FORMAT_VERSION = 3,
    GUESSED_BIT = 1,
    JSON_KEY_BIT = 2,
    COLUMN_OVERHEAD = 128, /* only a guess, to save growing the message */
};

typedef struct {
    char magic[sizeof MAGIC];
    uint16_t version;
    uint8_t content, partition_id;
    uint64_t checksum; /* of all that follows the header, which is then trusted */
    int64_t reference_version;
} header;

/* The name, with its terminator, and the children follow. */
typedef struct {
    int32_t length, scale, children;
    uint8_t kind, required, inference, surveyed;
} column_header;

static void describe_columns(const gs_columns *columns, gs_buffer *out)
{
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        column_header head = {column->type.length,
                              column->type.scale,
                              (int32_t)column->children.count,
                              (uint8_t)column->type.kind,
                              column->required,
                              (column->guessed ? GUESSED_BIT : 0) |
                                  (column->is_json_key ? JSON_KEY_BIT : 0),
                              column->surveyed};
        gs_buffer_append(out, &head, sizeof head);
        gs_buffer_append(out, column->name, strlen(column->name) + 1);
        describe_columns(&column->children, out);
    }
}

void gs_exchange_describe(const gs_schema *columns, gs_buffer *out)
{
    gs_buffer_append(out, &(int32_t){(int32_t)columns->columns.count}, sizeof(int32_t));
    describe_columns(&columns->columns, out);
}

gs_buffer gs_exchange_pack(gs_exchange_label label, const gs_batch *rows)
{
    gs_buffer message = {0};
    gs_buffer_reserve(&message, gs_batch_size(rows) + COLUMN_OVERHEAD * (rows->columns.count + 1));
    gs_buffer_extend(&message, sizeof(header));
    gs_exchange_describe(rows, &message);
    gs_batch_encode(rows, &message);
    header head = {MAGIC,
                   FORMAT_VERSION,
                   (uint8_t)label.content,
                   label.partition_id,
                   XXH3_64bits(message.data + sizeof head, message.size - sizeof head),
                   label.reference_version};
    memcpy(message.data, &head, sizeof head);
    return message;
}

static const char *read_columns(const char *at, int32_t count, gs_columns *out)
{
    for (int32_t i = 0; i < count; i++) {
        column_header head;
        memcpy(&head, at, sizeof head);
        const char *name = at + sizeof head;
        gs_column column = gs_column_new(name, (gs_type){head.kind, head.length, head.scale});
        column.required = head.required;
        column.guessed = head.inference & GUESSED_BIT;
        column.is_json_key = head.inference & JSON_KEY_BIT;
        column.surveyed = head.surveyed;
        at = read_columns(name + strlen(name) + 1, head.children, &column.children);
        gs_columns_add(out, column);
    }
    return at;
}

gs_status gs_exchange_unpack(gs_bytes message, gs_exchange_label *label, gs_batch *rows,
                             gs_error *err)
{
    *rows = (gs_batch){0};
    header head;
    int32_t count;
    if (message.size < sizeof head + sizeof count || memcmp(message.data, MAGIC, sizeof MAGIC) != 0)
        return gs_fail(err, GS_BAD_INPUT, "not written to the exchange by geosluice");
    memcpy(&head, message.data, sizeof head);
    if (head.version > FORMAT_VERSION)
        return gs_fail(err, GS_FAILED, "it was written by a newer geosluice; upgrade this one");
    const char *at = message.data + sizeof head, *end = message.data + message.size;
    if (XXH3_64bits(at, (size_t)(end - at)) != head.checksum)
        return gs_fail(err, GS_FAILED, "it is damaged");

    *label = (gs_exchange_label){head.content, head.partition_id, head.reference_version};
    memcpy(&count, at, sizeof count);
    at = read_columns(at + sizeof count, count, &rows->columns);
    gs_batch_decode((gs_bytes){at, (size_t)(end - at)}, rows);
    return GS_OK;
}
