#include "ingest/transform/kafka_column.h"

#include "core/text.h"

#include <strings.h>

static void add_bytes_or_null(gs_column *column, const void *data, size_t size)
{
    if (data)
        gs_column_add_bytes(column, (gs_bytes){data, size});
    else
        gs_column_add_nulls(column, 1);
}

static void fill_keys(gs_column *keys, const gs_message *const *messages, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_bytes_or_null(keys, messages[i]->polled->key, messages[i]->polled->key_len);
}

static void fill_timestamps(gs_column *times, const gs_message *const *messages, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t time_us;
        if (gs_message_time_us(messages[i], &time_us))
            gs_column_add_int64(times, time_us);
        else
            gs_column_add_nulls(times, 1);
    }
}

static bool is_repeated_later(const rd_kafka_headers_t *headers, size_t index, const char *name)
{
    const char *later;
    const void *value;
    size_t size;
    while (!rd_kafka_header_get_all(headers, ++index, &later, &value, &size))
        if (strcmp(later, name) == 0)
            return true;
    return false;
}

/* A map's keys differ, so the last header of a name counts, as it does for Kafka's own clients. */
static void add_headers(gs_column *map, const rd_kafka_message_t *message)
{
    rd_kafka_headers_t *headers;
    const char *name;
    const void *value;
    size_t size;
    bool has_any = !rd_kafka_message_headers(message, &headers);
    for (size_t i = 0; has_any && !rd_kafka_header_get_all(headers, i, &name, &value, &size); i++) {
        if (!gs_text_is_utf8(gs_bytes_of(name)) || is_repeated_later(headers, i, name))
            continue;
        gs_column_add_bytes(&map->children.items[0], gs_bytes_of(name));
        add_bytes_or_null(&map->children.items[1], value, size);
    }
    gs_column_end_row(map);
}

static void fill_headers(gs_column *map, const gs_message *const *messages, size_t count)
{
    gs_columns_add(&map->children, gs_column_new("key", gs_type_of(GS_STRING)));
    gs_columns_add(&map->children, gs_column_new("value", gs_type_of(GS_BINARY)));
    for (size_t i = 0; i < count; i++)
        add_headers(map, messages[i]->polled);
}

static const struct {
    gs_kafka_member member;
    const char *name;
    gs_kind kind;
    void (*fill)(gs_column *column, const gs_message *const *messages, size_t count);
} layout[] = {
    {GS_KAFKA_KEY, "key", GS_BINARY, fill_keys},
    {GS_KAFKA_TIMESTAMP, "timestamp", GS_TIMESTAMP_UTC, fill_timestamps},
    {GS_KAFKA_HEADERS, "headers", GS_MAP, fill_headers},
};

unsigned gs_kafka_member_named(const char *name)
{
    for (size_t i = 0; i < GS_COUNT(layout); i++)
        if (strcasecmp(name, layout[i].name) == 0)
            return layout[i].member;
    return 0;
}

gs_column gs_kafka_column(unsigned members, const gs_message *const *messages, size_t count)
{
    gs_column kafka = gs_column_new(GS_KAFKA_COLUMN, gs_type_of(GS_STRUCT));
    for (size_t i = 0; i < GS_COUNT(layout); i++) {
        if (!(members & layout[i].member))
            continue;
        gs_column member = gs_column_new(layout[i].name, gs_type_of(layout[i].kind));
        layout[i].fill(gs_columns_add(&kafka.children, member), messages, count);
    }
    kafka.rows = count;
    return kafka;
}
