/* Why a record became neither an event nor a reject. Such records are only counted. Tables store
 * the names, so a name never changes. */
#pragma once
#include <stdint.h>

typedef enum {
    GS_SKIP_FILTERED, /* by the transform's `where` */
    GS_SKIP_DELETE,   /* this and the next are of a change log */
    GS_SKIP_TOMBSTONE,
    GS_SKIP_ERASED, /* it came after its subscriber was erased */
    GS_SKIP_KINDS,
} gs_skip_kind;

extern const char *const gs_skip_kind_names[GS_SKIP_KINDS];

typedef struct {
    int64_t of_kind[GS_SKIP_KINDS];
} gs_skip_counts;

void gs_skip_counts_add(gs_skip_counts *counts, gs_skip_counts more);
int64_t gs_skip_counts_total(gs_skip_counts counts);
