/* A run of a file's records, decoded and not yet mapped. */
#pragma once
#include "ingest/mapping/mapping.h"

typedef struct {
    int64_t line;        /* from 1; 0 where the format has no lines */
    uint32_t start, end; /* in the chunk's `bytes` */
} gs_record_place;

/* Set `next.source` and zero the rest; then use it for the whole of one file. */
typedef struct {
    gs_batch rows;
    gs_batch rejects; /* records that could not be decoded */
    size_t records;   /* of both kinds */
    gs_origin next;

    GS_LIST(gs_origin) origins; /* these two have an item for each row */
    GS_LIST(gs_record_place) places;
    gs_buffer bytes;
    bool holds_text; /* the records are being read from `bytes`, and so need no copy */
    gs_batch copy;   /* of `rows`, where records have no bytes of their own */
} gs_file_chunk;

/* A reader calls one of these for each record. */
void gs_file_chunk_accept(gs_file_chunk *chunk, gs_bytes record, int64_t line);
void gs_file_chunk_reject(gs_file_chunk *chunk, gs_bytes record, int64_t line, const char *reason);

/* In their place, for all of `rows` at once, where records have no bytes of their own. */
void gs_file_chunk_accept_rows(gs_file_chunk *chunk);

bool gs_file_chunk_is_full(const gs_file_chunk *chunk);

/* Makes room in a new chunk for so many records. */
void gs_file_chunk_reserve(gs_file_chunk *chunk, size_t records);

/* Moves into the empty `chunk` the records of `from`, which were numbered from 0. */
void gs_file_chunk_take(gs_file_chunk *chunk, gs_file_chunk *from);

/* Moves the rows into a form for gs_mapping_apply, which borrows the chunk. */
gs_records gs_file_chunk_records(gs_file_chunk *chunk);

/* Makes it ready for the next records. */
void gs_file_chunk_clear(gs_file_chunk *chunk);
void gs_file_chunk_free(gs_file_chunk *chunk);
