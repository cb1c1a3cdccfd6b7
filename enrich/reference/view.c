#include "enrich/reference/view.h"

#include "core/log.h"
#include "core/parallel.h"
#include "enrich/reference/rows.h"
#include "enrich/reference/store.h"

enum {
    NOT_LOADED = -1,
    /* Applying a few changes at the next start is quicker than saving a large layer now. */
    SAVED_AT_PERCENT_GROWTH = 1,
};

gs_reference_view gs_reference_view_new(const gs_reference_options *options)
{
    return (gs_reference_view){
        .options = options,
        .record = {options->fs, options->location},
        .reference_snapshot = gs_reference_snapshot_new(),
        .versions_in_store = gs_alloc(options->layer_count + 1, sizeof(size_t)),
    };
}

void gs_reference_view_free(gs_reference_view *view)
{
    for (size_t i = 0; i < view->schemas.count; i++)
        gs_batch_free(&view->schemas.items[i].schema);
    free(view->schemas.items);
    free(view->versions_in_store);
    gs_reference_snapshot_release(view->reference_snapshot);
    gs_reference_entry_free(&view->entry);
}

gs_status gs_reference_view_schema(gs_reference_view *view, const gs_reference_member *member,
                                   gs_schema *out, gs_error *err)
{
    for (size_t i = 0; i < view->schemas.count; i++) {
        *out = view->schemas.items[i].schema;
        if (strcmp(view->schemas.items[i].file.text, member->file.text) == 0)
            return GS_OK;
    }
    gs_status status = gs_reference_log_read_schema(view->record, member->file.text, out, err);
    if (status == GS_OK)
        *gs_list_add(&view->schemas) = (gs_file_schema){member->file, *out};
    return status;
}

/* ---- Changing an atlas ---- */

/* Both take the caller's reference to the member. */

static void put_layer(gs_reference_snapshot **reference_snapshot, const char *name, gs_layer *layer)
{
    gs_reference_snapshot *changed =
        gs_reference_snapshot_with_layer(*reference_snapshot, name, layer);
    gs_layer_release(layer);
    gs_reference_snapshot_release(*reference_snapshot);
    *reference_snapshot = changed;
}

static void put_cells(gs_reference_snapshot **reference_snapshot, gs_cells *cells)
{
    gs_reference_snapshot *changed = gs_reference_snapshot_with_cells(*reference_snapshot, cells);
    gs_cells_release(cells);
    gs_reference_snapshot_release(*reference_snapshot);
    *reference_snapshot = changed;
}

static bool has_member(const gs_reference_snapshot *reference_snapshot, const char *name)
{
    return strcmp(name, GS_CELLS_NAME) == 0
               ? gs_reference_snapshot_cells(reference_snapshot) != NULL
               : gs_reference_snapshot_layer(reference_snapshot, name) != NULL;
}

static gs_status apply_features(gs_reference_snapshot **reference_snapshot, const char *name,
                                const gs_batch *features, gs_error *err)
{
    gs_status status;
    if (strcmp(name, GS_CELLS_NAME) == 0) {
        gs_cells *cells;
        status =
            gs_cells_apply(gs_reference_snapshot_cells(*reference_snapshot), features, &cells, err);
        if (status == GS_OK)
            put_cells(reference_snapshot, cells);
    } else {
        gs_layer *layer;
        status = gs_layer_apply(gs_reference_snapshot_layer(*reference_snapshot, name), features,
                                &layer, err);
        if (status == GS_OK)
            put_layer(reference_snapshot, name, layer);
    }
    return status;
}

typedef struct {
    const char *name;
    gs_schema schema;
    const gs_batch *versions;
    gs_refusals refusals;
    gs_reference_snapshot **reference_snapshot;
} application;

/* An index takes a batch whole or not at all, so a refused one is halved until the culprit is
 * alone. */
static gs_status apply_rows(const application *job, const uint32_t *rows, size_t count,
                            gs_error *err)
{
    gs_batch features = gs_batch_like(&job->schema);
    gs_feature_changes_to_features(job->versions, rows, count, &features);
    gs_status status = apply_features(job->reference_snapshot, job->name, &features, err);
    gs_batch_free(&features);
    if (status != GS_BAD_INPUT)
        return status;
    if (count == 1) {
        job->refusals.refuse(job->refusals.context, job->versions, *rows, err->message);
        return GS_OK;
    }
    size_t half = count / 2;
    status = apply_rows(job, rows, half, err);
    return status == GS_OK ? apply_rows(job, rows + half, count - half, err) : status;
}

gs_status gs_reference_view_apply(gs_reference_view *view, const gs_reference_member *member,
                                  const gs_batch *versions, int64_t since, gs_refusals refusals,
                                  gs_reference_snapshot **reference_snapshot, gs_error *err)
{
    if (!has_member(*reference_snapshot, member->name))
        return GS_OK;
    gs_row_list rows = gs_feature_changes_of(versions, member, since);
    if (rows.count == 0)
        return GS_OK;
    application job = {member->name, {0}, versions, refusals, reference_snapshot};
    gs_status status = gs_reference_view_schema(view, member, &job.schema, err);
    if (status == GS_OK)
        status = apply_rows(&job, rows.items, rows.count, err);
    free(rows.items);
    return status;
}

/* ---- Reading the record ---- */

/* The baseline takes the columns of the latest file, which the config may name. */
static gs_status read_baseline(gs_reference_view *view, const gs_reference_member *member,
                               gs_batch *features, gs_error *err)
{
    gs_schema schema;
    gs_status status = gs_reference_view_schema(view, member, &schema, err);
    if (status == GS_OK)
        status = gs_reference_log_read_rows(view->record, member->baseline.text, features, err);
    if (status == GS_OK)
        gs_features_conform(features, &schema);
    return status;
}

typedef struct {
    gs_reference_view *view;
    const char *name;
    gs_batch *features;
} history_query;

static gs_status read_history(gs_reference_log record, const gs_reference_entry *entry,
                              void *context, gs_error *err)
{
    const history_query *query = context;
    const gs_reference_member *member = gs_reference_entry_member(entry, query->name);
    if (!member)
        return gs_fail(err, GS_NOT_FOUND, "no run has recorded \"%s\" for the table %s yet",
                       query->name, record.location);
    gs_batch_free(query->features);
    gs_status status = read_baseline(query->view, member, query->features, err);
    for (size_t i = 0; status == GS_OK && i < entry->versions.count; i++) {
        gs_batch versions = gs_feature_changes_new();
        status =
            gs_reference_log_read_rows(record, entry->versions.items[i].name.text, &versions, err);
        gs_row_list rows = gs_feature_changes_of(&versions, member, 0);
        gs_feature_changes_to_features(&versions, rows.items, rows.count, query->features);
        free(rows.items);
        gs_batch_free(&versions);
    }
    return status;
}

gs_status gs_reference_view_history(gs_reference_view *view, const char *name, gs_batch *features,
                                    gs_error *err)
{
    *features = (gs_batch){0};
    return gs_reference_log_read_last(view->record, &view->entry, read_history,
                                      &(history_query){view, name, features}, err);
}

/* ---- Catching up ---- */

static gs_status build(gs_reference_view *view, size_t number, const gs_reference_member *member,
                       gs_reference_snapshot **reference_snapshot, gs_error *err)
{
    gs_batch features = {0};
    gs_status status = member
                           ? read_baseline(view, member, &features, err)
                           : gs_reference_dataset_load(view->options, number, NULL, &features, err);
    size_t threads = view->options->threads ? view->options->threads : gs_processor_count();
    if (status == GS_OK && number < view->options->layer_count) {
        gs_layer *layer;
        status = gs_layer_build(&features, threads, &layer, err);
        if (status == GS_OK)
            put_layer(reference_snapshot, gs_reference_dataset_name(view->options, number), layer);
    } else if (status == GS_OK) {
        gs_cells *cells;
        status = gs_cells_build(view->options->cells, &features, threads, &cells, err);
        if (status == GS_OK)
            put_cells(reference_snapshot, cells);
    }
    gs_batch_free(&features);
    return status;
}

static bool same_files(const gs_reference_member *a, const gs_reference_member *b)
{
    if (!a || !b)
        return a == b;
    return a->baseline_version == b->baseline_version && strcmp(a->file.text, b->file.text) == 0;
}

/* Puts into `*atlas` the nearest thing to the member at `entry`, and says which entry that is at.
 */
static gs_status load(gs_reference_view *view, const gs_reference_entry *entry, size_t number,
                      gs_reference_snapshot **reference_snapshot, int64_t *since, gs_error *err)
{
    const char *name = gs_reference_dataset_name(view->options, number);
    const gs_reference_member *member = gs_reference_entry_member(entry, name);
    gs_layer *layer = member && number < view->options->layer_count
                          ? gs_reference_store_restore(view->options, entry, member, since)
                          : NULL;
    view->versions_in_store[number] = layer ? gs_layer_version_count(layer) : 0;
    if (layer) {
        put_layer(reference_snapshot, name, layer);
        return GS_OK;
    }
    *since = 0;
    gs_status status = build(view, number, member, reference_snapshot, err);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "\"%s\"", name);
}

/* Another config, or other columns, accepted it. */
static void warn_of_refusal(void *context, const gs_batch *versions, uint32_t row,
                            const char *reason)
{
    (void)context;
    gs_feature_change version = gs_feature_changes_at(versions, row);
    gs_log(GS_LOG_WARNING, "leaving out a version of \"%.*s\" in \"%.*s\": %s",
           (int)version.id.size, version.id.data, (int)version.layer.size, version.layer.data,
           reason);
}

static gs_status apply_segment(gs_reference_view *view, const gs_reference_entry *entry,
                               const gs_reference_segment *segment, int64_t *since,
                               gs_reference_snapshot **reference_snapshot, gs_error *err)
{
    gs_status status = GS_OK;
    gs_batch versions = gs_feature_changes_new();
    for (size_t i = 0; status == GS_OK && i < gs_reference_dataset_count(view->options); i++) {
        const gs_reference_member *member =
            gs_reference_entry_member(entry, gs_reference_dataset_name(view->options, i));
        if (!member || segment->last_version <= since[i])
            continue;
        if (versions.rows == 0)
            status = gs_reference_log_read_rows(view->record, segment->name.text, &versions, err);
        if (status == GS_OK)
            status = gs_reference_view_apply(view, member, &versions, since[i],
                                             (gs_refusals){warn_of_refusal, NULL},
                                             reference_snapshot, err);
        if (status == GS_OK)
            since[i] = segment->last_version;
    }
    gs_batch_free(&versions);
    return status;
}

/* Kept from one attempt to the next: a large layer takes longer to build than a busy log takes to
 * merge a segment away. */
typedef struct {
    gs_reference_view *view;
    gs_reference_snapshot *reference_snapshot;
    gs_reference_entry reached; /* the entry whose files `reference_snapshot` was built from */
    int64_t *since;             /* for each member, the entry whose versions it has */
} advance;

static gs_status advance_to(gs_reference_log record, const gs_reference_entry *entry, void *context,
                            gs_error *err)
{
    (void)record;
    advance *progress = context;
    gs_reference_view *view = progress->view;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < gs_reference_dataset_count(view->options); i++) {
        const char *name = gs_reference_dataset_name(view->options, i);
        if (progress->since[i] == NOT_LOADED ||
            !same_files(gs_reference_entry_member(entry, name),
                        gs_reference_entry_member(&progress->reached, name)))
            status = load(view, entry, i, &progress->reference_snapshot, &progress->since[i], err);
    }
    if (status != GS_OK) {
        for (size_t i = 0; i < gs_reference_dataset_count(view->options); i++)
            progress->since[i] = NOT_LOADED;
        return status;
    }
    gs_reference_entry_free(&progress->reached);
    progress->reached = gs_reference_entry_copy(entry);
    for (size_t i = 0; status == GS_OK && i < entry->versions.count; i++)
        status = apply_segment(view, entry, &entry->versions.items[i], progress->since,
                               &progress->reference_snapshot, err);
    return status;
}

gs_status gs_reference_view_catch_up(gs_reference_view *view, gs_error *err)
{
    size_t count = gs_reference_dataset_count(view->options);
    advance progress = {view, gs_reference_snapshot_retain(view->reference_snapshot),
                        gs_reference_entry_copy(&view->entry),
                        gs_alloc(count + 1, sizeof(int64_t))};
    for (size_t i = 0; i < count; i++)
        progress.since[i] =
            has_member(view->reference_snapshot, gs_reference_dataset_name(view->options, i))
                ? view->entry.version
                : NOT_LOADED;
    gs_status status =
        gs_reference_log_read_last(view->record, &view->entry, advance_to, &progress, err);
    if (status == GS_OK)
        gs_reference_view_move_to(view, &progress.reached, progress.reference_snapshot);
    gs_reference_entry_free(&progress.reached);
    gs_reference_snapshot_release(progress.reference_snapshot);
    free(progress.since);
    return status;
}

void gs_reference_view_move_to(gs_reference_view *view, gs_reference_entry *entry,
                               gs_reference_snapshot *reference_snapshot)
{
    gs_reference_snapshot_retain(reference_snapshot);
    gs_reference_snapshot_release(view->reference_snapshot);
    view->reference_snapshot = reference_snapshot;
    gs_reference_entry_free(&view->entry);
    view->entry = *entry;
    *entry = (gs_reference_entry){0};
}

void gs_reference_view_save(gs_reference_view *view)
{
    for (size_t i = 0; i < view->options->layer_count; i++) {
        const gs_reference_member *member =
            gs_reference_entry_member(&view->entry, view->options->layers[i].name);
        if (!member)
            continue;
        const gs_layer *layer = gs_reference_snapshot_layer(view->reference_snapshot, member->name);
        size_t count = gs_layer_version_count(layer);
        if (count * 100 > view->versions_in_store[i] * (100 + SAVED_AT_PERCENT_GROWTH)) {
            gs_reference_store_save(view->options, &view->entry, member, layer);
            view->versions_in_store[i] = count;
        }
    }
}
