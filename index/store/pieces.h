/* A stream of bytes kept as numbered pieces of about a megabyte, which suits a key-value store.
 * Each piece carries the format's version and a checksum that covers the pieces before it too. */
#pragma once
#include "core/batch.h"

/* Called with the numbers 0, 1, 2... in order. `piece` lasts until the call returns. */
typedef gs_status gs_piece_put(void *context, size_t number, gs_bytes piece, gs_error *err);

/* Called likewise. `*piece` must last until the stream's next call, or the end of the reading. */
typedef gs_status gs_piece_get(void *context, size_t number, gs_bytes *piece, gs_error *err);

/* Both keep their first failure, after which writing does nothing and reading gives zeros. */
typedef struct {
    gs_piece_put *put;
    void *context;
    uint32_t format; /* the version of what is written */
    gs_error *err;

    gs_status status;
    size_t number;
    uint64_t checksum;
    gs_buffer piece;
} gs_piece_writer;

typedef struct {
    gs_piece_get *get;
    void *context;
    uint32_t format; /* the only version that is understood */
    gs_error *err;

    gs_status status;
    size_t number;
    uint64_t checksum;
    gs_bytes unread;
} gs_piece_reader;

void gs_pieces_write(gs_piece_writer *writer, const void *data, size_t size);
void gs_pieces_write_size(gs_piece_writer *writer, size_t size);
void gs_pieces_write_batch(gs_piece_writer *writer, const gs_batch *batch);

/* Writes the last piece and frees the writer's memory. */
gs_status gs_pieces_finish(gs_piece_writer *writer);

void gs_pieces_read(gs_piece_reader *reader, void *out, size_t size);
size_t gs_pieces_read_size(gs_piece_reader *reader);

/* The caller frees the batch. After a failure it is good for nothing else. */
gs_batch gs_pieces_read_batch(gs_piece_reader *reader);
