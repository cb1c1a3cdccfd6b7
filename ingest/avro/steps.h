/* An Avro type as a tree of steps, in the shape of the column that they fill. */
#pragma once
#include "core/batch.h"

#include <jansson.h>

typedef enum {
    GS_AVRO_NULL,
    GS_AVRO_EMPTY_RECORD, /* stored as true */
    GS_AVRO_BOOLEAN,
    GS_AVRO_INT,
    GS_AVRO_LONG,
    GS_AVRO_FLOAT,
    GS_AVRO_DOUBLE,
    GS_AVRO_STRING,
    GS_AVRO_BYTES,
    GS_AVRO_FIXED,
    GS_AVRO_ENUM,
    GS_AVRO_TIME, /* or timestamp; `factor` makes microseconds of it */
    GS_AVRO_DECIMAL,
    GS_AVRO_BIG_DECIMAL, /* each value has its own scale */
    GS_AVRO_UUID_TEXT,
    GS_AVRO_DURATION,
    GS_AVRO_RECORD,
    GS_AVRO_ITEMS,        /* an array or a map */
    GS_AVRO_UNION,        /* a struct with a member for each branch */
    GS_AVRO_NUMBER_UNION, /* the children are the branches, which share the column */
} gs_avro_operation;

typedef struct gs_avro_step gs_avro_step;
typedef GS_LIST(gs_avro_step) gs_avro_steps;

struct gs_avro_step {
    gs_avro_operation operation;
    size_t branch_count; /* not 0 if a union's index comes first */
    int64_t null_branch; /* of a union; -1 if it has none */
    int64_t size;        /* of a fixed; -1 for anything else */
    int64_t factor;
    int32_t scale;
    size_t position;   /* of its column among its siblings */
    size_t weight;     /* the most that a value stores beyond its own bytes and its items */
    gs_bytes *symbols; /* of an enum, borrowed from the schema */
    size_t symbol_count;
    gs_avro_steps children;
};

/* `names` is from gs_avro_names_parse. The caller frees `step` and `column` whatever the status. */
gs_status gs_avro_step_compile(const json_t *schema, const json_t *names, gs_avro_step *step,
                               gs_column *column, gs_error *err);
void gs_avro_step_free(gs_avro_step *step);
