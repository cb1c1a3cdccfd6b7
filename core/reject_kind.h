/* Why a record became a reject, in a few words that suit a metric's label. Tables store the names,
 * so a name never changes. */
#pragma once
#include "core/buffer.h"

#define GS_REJECT_KIND_COLUMN "kind"

typedef enum {
    GS_REJECT_MALFORMED, /* the record cannot be decoded, or passes a limit */
    GS_REJECT_TOMBSTONE,
    GS_REJECT_SCHEMA, /* the registry lacks the record's schema, or no table can store it */
    GS_REJECT_TRANSFORM,
    GS_REJECT_TIME,
    GS_REJECT_POSITION,
    GS_REJECT_UNKNOWN, /* rejected by version 0.1, which had no kinds */
    GS_REJECT_KINDS,
} gs_reject_kind;

const char *gs_reject_kind_name(gs_reject_kind kind);

/* GS_REJECT_UNKNOWN if no kind has that name. */
gs_reject_kind gs_reject_kind_named(gs_bytes name);
