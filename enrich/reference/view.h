/* A view is one thread's position in the reference log: an entry, and the snapshot of the
 * configured datasets as of that entry. */
#pragma once
#include "enrich/reference/feature_change.h"
#include "index/store/store.h"

typedef struct {
    gs_file_digest file;
    gs_schema schema;
} gs_file_schema;

typedef struct {
    const gs_reference_options *options;
    gs_reference_log log;
    gs_reference_entry entry;
    gs_reference_snapshot *snapshot;
    GS_LIST(gs_file_schema) schemas;
    size_t *versions_in_store; /* for each of the options' layers */
    gs_layer **indexed_files;  /* likewise: a new layer's file, from its check to its load */
} gs_reference_view;

/* At the entry before the first. `options` must outlast the view. */
gs_reference_view gs_reference_view_new(const gs_reference_options *options);
void gs_reference_view_free(gs_reference_view *view);

/* Moves to the log's last entry. A dataset that is not in the log yet is read from its file. */
gs_status gs_reference_view_catch_up(gs_reference_view *view, gs_error *err);

/* Saves to the local store each layer that has grown by more than 1% since it was last saved. */
void gs_reference_view_save(gs_reference_view *view);

/* Takes `entry`, leaving it zeroed, and a reference of its own to `snapshot`. */
void gs_reference_view_move_to(gs_reference_view *view, gs_reference_entry *entry,
                               gs_reference_snapshot *snapshot);

/* The columns of a dataset's features. `out` borrows from the view. */
gs_status gs_reference_view_schema(gs_reference_view *view, const gs_reference_dataset *dataset,
                                   gs_schema *out, gs_error *err);

/* A dataset's baseline and then every change in the order of arrival, as the log has them now. The
 * view does not move. The caller frees `features` whatever the result. */
gs_status gs_reference_view_history(gs_reference_view *view, const char *name, gs_batch *features,
                                    gs_error *err);

typedef struct {
    void (*refuse)(void *context, const gs_batch *changes, uint32_t row, const char *reason);
    void *context;
} gs_refusal_handler;

/* Replaces `*snapshot` with one that has the dataset's changes after the entry `since`. Any that
 * the index refuses are left out and passed to `refusals`. */
gs_status gs_reference_view_apply(gs_reference_view *view, const gs_reference_dataset *dataset,
                                  const gs_batch *changes, int64_t since,
                                  gs_refusal_handler refusals, gs_reference_snapshot **snapshot,
                                  gs_error *err);

/* Checks a worker's layer and cell files against those in the reference log. Adds one log entry for
 * the files that are new, and for changed ones if the options say what the change means. Any other
 * change is GS_BAD_CONFIG and leaves the log as it was. The view does not move. */
gs_status gs_reference_view_check_files(gs_reference_view *view, gs_error *err);

/* Built layers in the local store (index/store/store.h), so that the next start need not build them
 * again. */
gs_store *gs_reference_store_open(const gs_reference_options *options);

/* The layer as it was at `*version`, which is `entry`'s or an earlier one. NULL if the store has no
 * usable copy. */
gs_layer *gs_reference_store_restore(const gs_reference_options *options,
                                     const gs_reference_entry *entry,
                                     const gs_reference_dataset *dataset, int64_t *version);

/* `layer` is the dataset as it is at `entry`. */
void gs_reference_store_save(const gs_reference_options *options, const gs_reference_entry *entry,
                             const gs_reference_dataset *dataset, const gs_layer *layer);
