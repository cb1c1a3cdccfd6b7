/* The messages of version 3.0 of PostgreSQL's protocol: parsing a client's, and writing ours. */
#pragma once
#include "core/buffer.h"

#include <endian.h>

/* ---- Reading ---- */

/* Past the end, each gs_pg_take function gives zero or nothing, and sets `is_short`. */
typedef struct {
    gs_bytes rest;
    bool is_short;
} gs_pg_reader;

gs_bytes gs_pg_take_bytes(gs_pg_reader *reader, size_t size);

/* A signed integer of 1 to 8 bytes. */
int64_t gs_pg_take_integer(gs_pg_reader *reader, size_t size);

/* Up to a zero byte. */
const char *gs_pg_take_text(gs_pg_reader *reader);

/* After its length. For SQL's null, `data` is NULL. */
gs_bytes gs_pg_take_value(gs_pg_reader *reader);

/* A whole message, with its type and length. */
gs_bytes gs_pg_take_message(gs_pg_reader *reader);

typedef GS_LIST(uint32_t) gs_pg_oids;

/* Whether values are binary: with no flag none is, and one flag stands for all. */
typedef GS_LIST(bool) gs_pg_formats;

static inline bool gs_pg_is_binary(const gs_pg_formats *formats, size_t number)
{
    size_t place = formats->count == 1 ? 0 : number;
    return place < formats->count && formats->items[place];
}

/* What a client may send once it has logged in. It borrows the body. */
typedef struct {
    char type;
    const char *sql;                /* of Query and Parse */
    const char *statement, *portal; /* Describe and Close have one of them */
    gs_pg_oids parameter_types;     /* of Parse */
    gs_pg_formats parameter_formats, result_formats;
    GS_LIST(gs_bytes) parameters; /* of Bind, as gs_pg_take_value gives them */
    uint64_t max_rows;            /* of Execute */
} gs_pg_message;

/* False if it is malformed, or of an unknown type. The caller frees `out` whatever the result. */
bool gs_pg_message_parse(char type, gs_bytes body, gs_pg_message *out);
void gs_pg_message_free(gs_pg_message *message);

/* ---- Writing ---- */

static inline void gs_pg_put_int16(gs_buffer *out, int64_t value)
{
    gs_buffer_append(out, &(uint16_t){htobe16((uint16_t)value)}, 2);
}

static inline void gs_pg_put_int32(gs_buffer *out, int64_t value)
{
    gs_buffer_append(out, &(uint32_t){htobe32((uint32_t)value)}, 4);
}

static inline void gs_pg_put_int64(gs_buffer *out, int64_t value)
{
    gs_buffer_append(out, &(uint64_t){htobe64((uint64_t)value)}, 8);
}

static inline void gs_pg_put_text(gs_buffer *out, const char *text)
{
    gs_buffer_append(out, text, strlen(text) + 1);
}

/* Each gs_pg_begin function leaves room for a length, and returns its place for gs_pg_end. */
static inline size_t gs_pg_begin_value(gs_buffer *out)
{
    gs_buffer_extend(out, 4);
    return out->size - 4;
}

static inline size_t gs_pg_begin_message(gs_buffer *out, char type)
{
    gs_buffer_append(out, &type, 1);
    return gs_pg_begin_value(out);
}

static inline void gs_pg_end_value(gs_buffer *out, size_t start)
{
    memcpy(out->data + start, &(uint32_t){htobe32((uint32_t)(out->size - start - 4))}, 4);
}

/* A message's length counts itself. */
static inline void gs_pg_end_message(gs_buffer *out, size_t start)
{
    memcpy(out->data + start, &(uint32_t){htobe32((uint32_t)(out->size - start))}, 4);
}

void gs_pg_put_message(gs_buffer *out, char type, gs_bytes body);
