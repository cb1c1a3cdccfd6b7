/* A feature change adds, replaces or retires one feature from a given time on. The reference log
 * keeps the changes of all datasets in one kind of batch, with ids as text and properties as JSON,
 * so that they stay readable when a layer's columns change. */
#pragma once
#include "enrich/reference/log.h"
#include "index/feature_order.h"

#include <jansson.h>

/* The columns of a batch of changes; the bulky ones come last. */
enum {
    GS_CHANGES_ENTRY,
    GS_CHANGES_AFFECTS_FROM,
    GS_CHANGES_LAYER,
    GS_CHANGES_PUSHED,
    GS_CHANGES_ID,
    GS_CHANGES_VALID_FROM,
    GS_CHANGES_SHAPE,
    GS_CHANGES_PROPERTIES,
};

/* Borrows its bytes. */
typedef struct {
    int64_t entry;           /* the version of the log entry that added it */
    int64_t affects_from_us; /* later than valid_from_us if it repeats what was known */
    gs_bytes layer;
    bool pushed; /* or else it came from a changed file */
    gs_bytes id;
    int64_t valid_from_us;
    gs_bytes shape; /* empty retires the feature */
    gs_bytes properties;
} gs_feature_change;

typedef GS_LIST(uint32_t) gs_row_list;

gs_batch gs_feature_changes_new(void);
void gs_feature_changes_add(gs_batch *changes, gs_feature_change change);
gs_feature_change gs_feature_changes_at(const gs_batch *changes, size_t row);

/* The rows of `dataset` that came after the entry `since` and still count: a new baseline
 * supersedes the changes that came from earlier files. The caller frees the items. */
gs_row_list gs_feature_changes_of(const gs_batch *changes, const gs_reference_dataset *dataset,
                                  int64_t since);

/* Appends `value` in the column's type. One that the type cannot hold exactly is appended as a
 * null, and gives false. */
bool gs_column_add_json(gs_column *column, const json_t *value);

/* Appends the listed changes to `features`. What its columns cannot hold becomes null. */
void gs_feature_changes_to_features(const gs_batch *changes, const uint32_t *rows, size_t count,
                                    gs_batch *features);

/* Gives `features` the columns of `schema`, likewise. Returns how many values did not fit. */
size_t gs_features_conform(gs_batch *features, const gs_schema *schema);
