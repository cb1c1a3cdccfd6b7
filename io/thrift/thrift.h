/* Calls over Thrift's binary protocol, with no generated code. A value is a tree that holds all
 * that the wire did, so a struct that is read, changed and sent back keeps the fields that we do
 * not know. */
#pragma once
#include "core/buffer.h"

/* As numbered on the wire. */
typedef enum {
    GS_THRIFT_BOOL = 2,
    GS_THRIFT_BYTE = 3,
    GS_THRIFT_DOUBLE = 4,
    GS_THRIFT_I16 = 6,
    GS_THRIFT_I32 = 8,
    GS_THRIFT_I64 = 10,
    GS_THRIFT_STRING = 11,
    GS_THRIFT_STRUCT = 12,
    GS_THRIFT_MAP = 13,
    GS_THRIFT_SET = 14,
    GS_THRIFT_LIST = 15,
} gs_thrift_type;

typedef struct gs_thrift {
    gs_thrift_type type, key_type, item_type;
    int16_t id;     /* in the struct that holds it */
    int64_t number; /* or the bits of a double */
    gs_buffer text;
    GS_LIST(struct gs_thrift *) items; /* fields, elements, or keys and values in turn */
} gs_thrift;

gs_thrift *gs_thrift_new(gs_thrift_type type);
gs_thrift *gs_thrift_new_list(gs_thrift_type item_type);
gs_thrift *gs_thrift_new_text_map(void);
void gs_thrift_free(gs_thrift *value);

/* ---- Structs. One that is NULL, or lacks the field, gives NULL, "" or 0. ---- */

gs_thrift *gs_thrift_field(const gs_thrift *record, int id);
const char *gs_thrift_text(const gs_thrift *record, int id);
int64_t gs_thrift_number(const gs_thrift *record, int id);

/* Takes a field out, for the caller to free. */
gs_thrift *gs_thrift_take(gs_thrift *record, int id);

/* Adds or replaces a field. Takes `value`, and returns it. */
gs_thrift *gs_thrift_put(gs_thrift *record, int id, gs_thrift *value);
void gs_thrift_put_text(gs_thrift *record, int id, const char *text);
void gs_thrift_put_number(gs_thrift *record, int id, gs_thrift_type type, int64_t number);

/* ---- Lists, and maps from text to text ---- */

/* Adds an empty item, and returns it. */
gs_thrift *gs_thrift_append(gs_thrift *list);

/* "" if the map is NULL or lacks the key. */
const char *gs_thrift_lookup(const gs_thrift *map, const char *key);

/* A NULL `text` removes the key. */
void gs_thrift_assign(gs_thrift *map, const char *key, const char *text);

/* ---- Connections. Each belongs to one thread at a time. ---- */

typedef struct {
    const char *host;
    int port;
    const char *principal; /* the server's, for Kerberos; NULL for a plain connection */
} gs_thrift_endpoint;

typedef struct gs_thrift_connection gs_thrift_connection;

gs_status gs_thrift_connect(const gs_thrift_endpoint *endpoint, gs_thrift_connection **out,
                            gs_error *err);
void gs_thrift_close(gs_thrift_connection *connection);

/* `out` is a struct: field 0 is what the method returned, and any other an exception that it
 * declares. GS_UNAVAILABLE if no answer came. After a failure, close the connection. */
gs_status gs_thrift_call(gs_thrift_connection *connection, const char *method,
                         const gs_thrift *arguments, gs_thrift **out, gs_error *err);
