/* Reads chosen records of a table's source again, and decodes and hashes them as a run does. */
#pragma once
#include "ingest/decoded_batch.h"
#include "ingest/privacy/privacy.h"
#include "ingest/source/options.h"
#include "ingest/source/origin_bitmap.h"

#include <stdatomic.h>

/* Borrows what it points to. */
typedef struct {
    const gs_source_options *source;
    const gs_mapping_options *fields;
    const gs_privacy_options *privacy; /* NULL if no id is hashed */
} gs_source_reader_options;

typedef struct gs_source_reader gs_source_reader;

/* Borrows `table` and `stop`. */
gs_status gs_source_reader_open(gs_source_reader_options options, gs_table *table,
                                const atomic_bool *stop, gs_source_reader **out, gs_error *err);
void gs_source_reader_close(gs_source_reader *reader);

/* Asks what the topics hold now. Call it before the two below. */
gs_status gs_source_reader_refresh(gs_source_reader *reader, gs_error *err);

/* Whether the offset lies between the ends of one of the topics' partitions. */
bool gs_source_reader_has(const gs_source_reader *reader, gs_row_origin origin);

typedef struct {
    /* The offsets to read. A file is the partition 0. */
    gs_offset_span (*span)(void *context, gs_bytes source, int32_t partition);
    gs_origin_test *wants;
    gs_status (*visit)(void *context, gs_decoded_batch *records, gs_error *err);
    void *context;
} gs_source_request;

/* Passes over what the source no longer holds, and logs an input file that is gone or changed. */
gs_status gs_source_reader_read(gs_source_reader *reader, const gs_source_request *request,
                                gs_error *err);

/* How a rejected record can be read again. If both ways are open, the source's is the better. */
typedef struct {
    bool from_source, from_bytes;
} gs_reread_ways;

/* `record` is NULL if its bytes were not kept. */
gs_reread_ways gs_source_reader_ways(const gs_source_reader *reader, gs_bytes source,
                                     const gs_bytes *record);

/* Gives `request->visit` the records that it has the bytes of, as if they had been read. */
gs_status gs_source_reader_decode(const gs_source_reader *reader, const gs_source_request *request,
                                  const gs_message *messages, size_t count, gs_error *err);
