/* A table's snapshot log and metadata log, and their expiry. Their length is constant, unless the
 * table asks for snapshots to be kept by their age. */
#pragma once
#include "core/status.h"
#include "table/metadata_json.h"

#include <stddef.h>

/* Dates `metadata`, a copy of the version at `previous_path`, and logs that version in it. */
void gs_history_begin_version(json_t *metadata, const char *previous_path, int64_t now_us);

/* If a writer with a fast clock has dated the history well past `now_us`, moves those dates back to
 * it. Otherwise every later snapshot would get the same date, and none would age. */
void gs_history_correct_dates(json_t *metadata, int64_t now_us);

/* Makes `snapshot` current. */
void gs_history_add_snapshot(json_t *metadata, json_t *snapshot);

typedef struct {
    int64_t now_us;
    int64_t since_us; /* a snapshot that has not been current since then may go */
    bool is_forced;   /* only the heads of refs stay, whatever the table's properties say */
} gs_expiry;

/* Forgets old versions, the snapshots that are too many or too old, and what only those used. A
 * snapshot that is younger than the table's or its branch's max-snapshot-age-ms stays. Deletes no
 * file. */
void gs_history_expire(json_t *metadata, gs_expiry expiry);
size_t gs_history_count_expired(const json_t *metadata, gs_expiry expiry);

/* Fails if the table's max-snapshot-age-ms is not a number. Expiry then keeps every snapshot. */
gs_status gs_history_check_max_age(const json_t *metadata, gs_error *err);
