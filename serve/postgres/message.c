#include "serve/postgres/message.h"

gs_bytes gs_pg_take_bytes(gs_pg_reader *reader, size_t size)
{
    reader->is_short |= size > reader->rest.size;
    if (reader->is_short || size == 0)
        return (gs_bytes){"", 0};
    gs_bytes taken = {reader->rest.data, size};
    reader->rest = (gs_bytes){taken.data + size, reader->rest.size - size};
    return taken;
}

int64_t gs_pg_take_integer(gs_pg_reader *reader, size_t size)
{
    gs_bytes bytes = gs_pg_take_bytes(reader, size);
    uint64_t value = bytes.size > 0 && (uint8_t)bytes.data[0] >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8U | (uint8_t)bytes.data[i];
    return (int64_t)value;
}

const char *gs_pg_take_text(gs_pg_reader *reader)
{
    size_t size = reader->rest.size > 0 ? strnlen(reader->rest.data, reader->rest.size) : 0;
    return gs_pg_take_bytes(reader, size + 1).data;
}

gs_bytes gs_pg_take_value(gs_pg_reader *reader)
{
    int64_t size = gs_pg_take_integer(reader, 4);
    return size == -1 ? (gs_bytes){0} : gs_pg_take_bytes(reader, (size_t)size);
}

gs_bytes gs_pg_take_message(gs_pg_reader *reader)
{
    gs_pg_reader head = *reader;
    gs_pg_take_bytes(&head, 1);
    return gs_pg_take_bytes(reader, 1 + (size_t)gs_pg_take_integer(&head, 4));
}

static size_t take_count(gs_pg_reader *reader)
{
    return (uint16_t)gs_pg_take_integer(reader, 2);
}

static bool take_formats(gs_pg_reader *reader, gs_pg_formats *out)
{
    for (size_t left = take_count(reader); left > 0 && !reader->is_short; left--) {
        size_t code = take_count(reader);
        if (code > 1)
            return false;
        *gs_list_add(out) = code == 1;
    }
    return true;
}

static bool take_parse(gs_pg_reader *reader, gs_pg_message *out)
{
    out->statement = gs_pg_take_text(reader);
    out->sql = gs_pg_take_text(reader);
    for (size_t left = take_count(reader); left > 0 && !reader->is_short; left--)
        *gs_list_add(&out->parameter_types) = (uint32_t)gs_pg_take_integer(reader, 4);
    return true;
}

static bool take_bind(gs_pg_reader *reader, gs_pg_message *out)
{
    out->portal = gs_pg_take_text(reader);
    out->statement = gs_pg_take_text(reader);
    if (!take_formats(reader, &out->parameter_formats))
        return false;
    for (size_t left = take_count(reader); left > 0 && !reader->is_short; left--)
        *gs_list_add(&out->parameters) = gs_pg_take_value(reader);
    size_t formats = out->parameter_formats.count;
    return (formats <= 1 || formats == out->parameters.count) &&
           take_formats(reader, &out->result_formats);
}

static bool take_target(gs_pg_reader *reader, gs_pg_message *out)
{
    int64_t kind = gs_pg_take_integer(reader, 1);
    *(kind == 'S' ? &out->statement : &out->portal) = gs_pg_take_text(reader);
    return kind == 'S' || kind == 'P';
}

static bool take_execute(gs_pg_reader *reader, gs_pg_message *out)
{
    out->portal = gs_pg_take_text(reader);
    int64_t max_rows = gs_pg_take_integer(reader, 4);
    out->max_rows = max_rows > 0 ? (uint64_t)max_rows : UINT64_MAX;
    return true;
}

static bool take_body(gs_pg_reader *reader, gs_pg_message *out)
{
    switch (out->type) {
    case 'Q':
        out->sql = gs_pg_take_text(reader);
        return true;
    case 'P':
        return take_parse(reader, out);
    case 'B':
        return take_bind(reader, out);
    case 'D':
    case 'C':
        return take_target(reader, out);
    case 'E':
        return take_execute(reader, out);
    default:
        return out->type == 'S' || out->type == 'H' || out->type == 'X';
    }
}

bool gs_pg_message_parse(char type, gs_bytes body, gs_pg_message *out)
{
    gs_pg_reader reader = {.rest = body};
    *out = (gs_pg_message){.type = type};
    return take_body(&reader, out) && !reader.is_short && reader.rest.size == 0;
}

void gs_pg_message_free(gs_pg_message *message)
{
    free(message->parameter_types.items);
    free(message->parameter_formats.items);
    free(message->result_formats.items);
    free(message->parameters.items);
}

void gs_pg_put_message(gs_buffer *out, char type, gs_bytes body)
{
    size_t start = gs_pg_begin_message(out, type);
    gs_buffer_append(out, body.data, body.size);
    gs_pg_end_message(out, start);
}
