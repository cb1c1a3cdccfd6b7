/* What a source yields. Each record that it read is a row of `events` or of `rejects`, or is
 * counted in `skipped`. */
#pragma once
#include "core/batch.h"
#include "core/reject_kind.h"
#include "core/skip_kind.h"

typedef struct {
    const char *source; /* a topic or a file */
    int32_t partition;  /* 0 for a file */
    int64_t offset;     /* for a file, the record's number, from 0 */
} gs_origin;

/* Empty when zeroed. */
typedef struct {
    gs_batches events; /* several where the records' schemas differ */
    gs_batch
        rejects; /* source, source_partition, source_offset, rejected_at, reason, bytes, kind */
    gs_skip_counts skipped;
} gs_decoded_batch;

void gs_rejects_add_as(gs_batch *rejects, gs_reject_kind kind, gs_origin origin, gs_bytes record,
                       const char *reason);

/* Adds a record that could not be decoded. */
void gs_rejects_add(gs_batch *rejects, gs_origin origin, gs_bytes record, const char *reason);

/* For a batch of rejected pushes, which are not events and have no column `kind`. */
void gs_rejects_add_without_kind(gs_batch *rejects, gs_origin origin, gs_bytes record,
                                 const char *reason);

/* These add the rows of `from` to `rejects`, and the second frees it. Rows that have no kind get
 * GS_REJECT_UNKNOWN. */
void gs_rejects_append(gs_batch *rejects, const gs_batch *from);
void gs_rejects_take(gs_batch *rejects, gs_batch *from);

/* A reject's origin and reason, in one line. */
void gs_rejects_describe(const gs_batch *rejects, size_t row, gs_error *out);

/* The rows of all its events, and the bytes of those and of its rejects. */
size_t gs_decoded_batch_events(const gs_decoded_batch *decoded);
size_t gs_decoded_batch_bytes(const gs_decoded_batch *decoded);

void gs_decoded_batch_free(gs_decoded_batch *decoded);
