/* The section "transform" of a config. */
#pragma once
#include "core/memory.h"

enum {
    GS_MAX_ASSIGNMENTS = 200
};

typedef struct {
    const char *field, *sql;
} gs_assignment;

/* Borrows what it points to. Zeroed, it changes nothing. */
typedef struct {
    GS_LIST(gs_assignment) set;
    const char *where;
    gs_strings drop, keep; /* at most one has items: names, or names joined by dots */
    bool has_kafka;        /* `kafka` is the message, and not a field */
} gs_transform_options;

static inline bool gs_transform_drops_fields(const gs_transform_options *options)
{
    return options->drop.count + options->keep.count > 0;
}
