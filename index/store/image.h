/* An image is a file of items that are used where they lie, once the file is mapped into memory.
 * Copying a 300 MB index out of a key-value store took 0.4 s, most of it to clear and fill pages
 * that the page cache already held. Processes that map one image also share its memory.
 * An image on a network file system is copied instead.
 *
 * An image must never be changed in place, only removed. Each item starts on a cache line, and
 * GS_BUFFER_SLACK bytes past its end may be read. */
#pragma once
#include "core/batch.h"

/* What a reader must know of an image for it to be accepted. */
typedef struct {
    uint32_t format;  /* the version of the items' layout */
    const char *note; /* any text that says what the items are */
} gs_image_label;

/* ---- Writing ---- */

typedef struct {
    int file;
    gs_image_label label;

    int failure; /* the first errno, after which writing does nothing */
    size_t blocks;
    uint64_t checksum;
    gs_buffer block;
} gs_image_writer;

void gs_image_write(gs_image_writer *writer, const void *item, size_t size);
void gs_image_write_size(gs_image_writer *writer, size_t size);
void gs_image_write_batch(gs_image_writer *writer, const gs_batch *batch);

/* Ends the image and frees the writer's memory. The file stays open. */
gs_status gs_image_finish(gs_image_writer *writer, gs_error *err);

/* ---- Reading ---- */

/* Empty when zeroed. */
typedef struct {
    gs_bytes mapping;
    size_t offset; /* of the next item */
} gs_image;

/* Checks every byte: GS_BAD_INPUT if the file is damaged or has another label. The file may be
 * closed or removed afterwards. */
gs_status gs_image_map(int file, gs_image_label label, gs_image *out, gs_error *err);
void gs_image_unmap(gs_image *image);

/* The next item, which is read-only and lasts as long as the mapping. */
const void *gs_image_read(gs_image *image, size_t size);
size_t gs_image_read_size(gs_image *image);

/* The batch's buffers lie in the image, so it is freed with gs_image_batch_free. */
gs_batch gs_image_read_batch(gs_image *image);
void gs_image_batch_free(gs_batch *batch);
