#include "enrich/reference/view.h"

#include "core/log.h"
#include "enrich/reference/log_rows.h"

enum {
    NOT_LOADED = -1,
    /* Applying a few changes at the next start is quicker than saving a large layer now. */
    SAVED_AT_PERCENT_GROWTH = 1,
};

gs_reference_view gs_reference_view_new(const gs_reference_options *options)
{
    return (gs_reference_view){
        .options = options,
        .log = {options->fs, options->location},
        .snapshot = gs_reference_snapshot_new(),
        .versions_in_store = gs_alloc(options->layer_count + 1, sizeof(size_t)),
        .indexed_files = gs_alloc(options->layer_count + 1, sizeof(gs_layer *)),
    };
}

void gs_reference_view_free(gs_reference_view *view)
{
    for (size_t i = 0; i < view->schemas.count; i++)
        gs_batch_free(&view->schemas.items[i].schema);
    free(view->schemas.items);
    free(view->versions_in_store);
    for (size_t i = 0; i < view->options->layer_count; i++)
        gs_layer_release(view->indexed_files[i]);
    free(view->indexed_files);
    gs_reference_snapshot_release(view->snapshot);
    gs_reference_entry_free(&view->entry);
}

gs_status gs_reference_view_schema(gs_reference_view *view, const gs_reference_dataset *dataset,
                                   gs_schema *out, gs_error *err)
{
    for (size_t i = 0; i < view->schemas.count; i++) {
        *out = view->schemas.items[i].schema;
        if (strcmp(view->schemas.items[i].file.text, dataset->file.text) == 0)
            return GS_OK;
    }
    gs_status status = gs_reference_log_read_schema(view->log, dataset->file.text, out, err);
    if (status == GS_OK)
        *gs_list_add(&view->schemas) = (gs_file_schema){dataset->file, *out};
    return status;
}

/* ---- Changing a snapshot ---- */

/* Both take over the caller's reference to the layer or the cells. */

static void put_layer(gs_reference_snapshot **snapshot, const char *name, gs_layer *layer)
{
    gs_reference_snapshot *changed = gs_reference_snapshot_with_layer(*snapshot, name, layer);
    gs_layer_release(layer);
    gs_reference_snapshot_release(*snapshot);
    *snapshot = changed;
}

static void put_cells(gs_reference_snapshot **snapshot, gs_cells *cells)
{
    gs_reference_snapshot *changed = gs_reference_snapshot_with_cells(*snapshot, cells);
    gs_cells_release(cells);
    gs_reference_snapshot_release(*snapshot);
    *snapshot = changed;
}

static bool has_dataset(const gs_reference_snapshot *snapshot, const char *name)
{
    return strcmp(name, GS_CELLS_NAME) == 0 ? gs_reference_snapshot_cells(snapshot) != NULL
                                            : gs_reference_snapshot_layer(snapshot, name) != NULL;
}

static gs_status apply_features(gs_reference_snapshot **snapshot, const char *name,
                                const gs_batch *features, gs_error *err)
{
    gs_status status;
    if (strcmp(name, GS_CELLS_NAME) == 0) {
        gs_cells *cells;
        status = gs_cells_apply(gs_reference_snapshot_cells(*snapshot), features, &cells, err);
        if (status == GS_OK)
            put_cells(snapshot, cells);
    } else {
        gs_layer *layer;
        status =
            gs_layer_apply(gs_reference_snapshot_layer(*snapshot, name), features, &layer, err);
        if (status == GS_OK)
            put_layer(snapshot, name, layer);
    }
    return status;
}

typedef struct {
    const char *name;
    gs_schema schema;
    const gs_batch *changes;
    gs_refusal_handler refusals;
    gs_reference_snapshot **snapshot;
} apply_job;

/* An index takes a batch whole or not at all, so a refused one is halved until the culprit is
 * alone. */
static gs_status apply_rows(const apply_job *job, const uint32_t *rows, size_t count, gs_error *err)
{
    gs_batch features = gs_batch_like(&job->schema);
    gs_feature_changes_to_features(job->changes, rows, count, &features);
    gs_status status = apply_features(job->snapshot, job->name, &features, err);
    gs_batch_free(&features);
    if (status != GS_BAD_INPUT)
        return status;
    if (count == 1) {
        job->refusals.refuse(job->refusals.context, job->changes, *rows, err->message);
        return GS_OK;
    }
    size_t half = count / 2;
    status = apply_rows(job, rows, half, err);
    return status == GS_OK ? apply_rows(job, rows + half, count - half, err) : status;
}

gs_status gs_reference_view_apply(gs_reference_view *view, const gs_reference_dataset *dataset,
                                  const gs_batch *changes, int64_t since,
                                  gs_refusal_handler refusals, gs_reference_snapshot **snapshot,
                                  gs_error *err)
{
    if (!has_dataset(*snapshot, dataset->name))
        return GS_OK;
    gs_row_list rows = gs_feature_changes_of(changes, dataset, since);
    if (rows.count == 0)
        return GS_OK;
    apply_job job = {dataset->name, {0}, changes, refusals, snapshot};
    gs_status status = gs_reference_view_schema(view, dataset, &job.schema, err);
    if (status == GS_OK)
        status = apply_rows(&job, rows.items, rows.count, err);
    free(rows.items);
    return status;
}

/* ---- Reading the log ---- */

/* The baseline takes the columns of the latest file, which the config may name. */
static gs_status read_baseline(gs_reference_view *view, const gs_reference_dataset *dataset,
                               gs_batch *features, gs_error *err)
{
    gs_schema schema;
    gs_status status = gs_reference_view_schema(view, dataset, &schema, err);
    if (status == GS_OK)
        status = gs_reference_log_read_rows(view->log, dataset->baseline.text, features, err);
    if (status == GS_OK)
        gs_features_conform(features, &schema);
    return status;
}

typedef struct {
    gs_reference_view *view;
    const char *name;
    gs_batch *features;
} history_query;

static gs_status read_history(gs_reference_log log, const gs_reference_entry *entry, void *context,
                              gs_error *err)
{
    const history_query *query = context;
    const gs_reference_dataset *dataset = gs_reference_entry_dataset(entry, query->name);
    if (!dataset)
        return gs_fail(err, GS_NOT_FOUND, "no run has recorded \"%s\" for the table %s yet",
                       query->name, log.location);
    gs_batch_free(query->features);
    gs_status status = read_baseline(query->view, dataset, query->features, err);
    for (size_t i = 0; status == GS_OK && i < entry->changes.count; i++) {
        gs_batch changes = gs_feature_changes_new();
        status = gs_reference_log_read_rows(log, entry->changes.items[i].name.text, &changes, err);
        gs_row_list rows = gs_feature_changes_of(&changes, dataset, 0);
        gs_feature_changes_to_features(&changes, rows.items, rows.count, query->features);
        free(rows.items);
        gs_batch_free(&changes);
    }
    return status;
}

gs_status gs_reference_view_history(gs_reference_view *view, const char *name, gs_batch *features,
                                    gs_error *err)
{
    *features = (gs_batch){0};
    return gs_reference_log_read_last(view->log, &view->entry, read_history,
                                      &(history_query){view, name, features}, err);
}

/* ---- Catching up ---- */

static bool is_built_from(const gs_layer *layer, const gs_batch *features)
{
    const gs_batch *baseline = gs_layer_baseline(layer);
    bool same = baseline->rows == features->rows && gs_batch_same_columns(baseline, features);
    for (size_t row = 0; same && row < features->rows; row++)
        same = gs_features_rows_equal(baseline, row, features, row, 0);
    return same;
}

static void drop_indexed_file(gs_reference_view *view, size_t number)
{
    gs_layer_release(view->indexed_files[number]);
    view->indexed_files[number] = NULL;
}

/* The index of the layer's file serves only if the log holds exactly its features: a racing worker
 * may have recorded another file. */
static gs_status index_layer(gs_reference_view *view, size_t number, gs_batch *features,
                             gs_layer **out, gs_error *err)
{
    gs_layer *of_file = view->indexed_files[number];
    *out = of_file && is_built_from(of_file, features) ? gs_layer_retain(of_file) : NULL;
    drop_indexed_file(view, number);
    return *out ? GS_OK : gs_layer_build(features, gs_reference_threads(view->options), out, err);
}

static gs_status build(gs_reference_view *view, size_t number, const gs_reference_dataset *dataset,
                       gs_reference_snapshot **snapshot, gs_error *err)
{
    gs_batch features = {0};
    gs_status status = dataset
                           ? read_baseline(view, dataset, &features, err)
                           : gs_reference_dataset_load(view->options, number, NULL, &features, err);
    if (status == GS_OK && number < view->options->layer_count) {
        gs_layer *layer;
        status = index_layer(view, number, &features, &layer, err);
        if (status == GS_OK)
            put_layer(snapshot, gs_reference_dataset_name(view->options, number), layer);
    } else if (status == GS_OK) {
        gs_cells *cells;
        status = gs_cells_build(view->options->cells, &features,
                                gs_reference_threads(view->options), &cells, err);
        if (status == GS_OK)
            put_cells(snapshot, cells);
    }
    gs_batch_free(&features);
    return status;
}

static bool same_files(const gs_reference_dataset *a, const gs_reference_dataset *b)
{
    if (!a || !b)
        return a == b;
    return a->baseline_version == b->baseline_version && strcmp(a->file.text, b->file.text) == 0;
}

/* Puts the dataset into `*snapshot`, from the local store or else from its baseline. `*since` is
 * the last entry whose changes it then has. */
static gs_status load(gs_reference_view *view, const gs_reference_entry *entry, size_t number,
                      gs_reference_snapshot **snapshot, int64_t *since, gs_error *err)
{
    const char *name = gs_reference_dataset_name(view->options, number);
    const gs_reference_dataset *dataset = gs_reference_entry_dataset(entry, name);
    gs_layer *layer = dataset && number < view->options->layer_count
                          ? gs_reference_store_restore(view->options, entry, dataset, since)
                          : NULL;
    view->versions_in_store[number] = layer ? gs_layer_version_count(layer) : 0;
    if (layer) {
        drop_indexed_file(view, number);
        put_layer(snapshot, name, layer);
        return GS_OK;
    }
    *since = 0;
    gs_status status = build(view, number, dataset, snapshot, err);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "\"%s\"", name);
}

/* A worker with another config, or a layer with other columns, accepted this change. */
static void warn_of_refusal(void *context, const gs_batch *changes, uint32_t row,
                            const char *reason)
{
    (void)context;
    gs_feature_change change = gs_feature_changes_at(changes, row);
    gs_log(GS_LOG_WARNING, "leaving out a version of \"%.*s\" in \"%.*s\": %s", (int)change.id.size,
           change.id.data, (int)change.layer.size, change.layer.data, reason);
}

static gs_status apply_segment(gs_reference_view *view, const gs_reference_entry *entry,
                               const gs_reference_segment *segment, int64_t *since,
                               gs_reference_snapshot **snapshot, gs_error *err)
{
    gs_status status = GS_OK;
    gs_batch changes = gs_feature_changes_new();
    for (size_t i = 0; status == GS_OK && i < gs_reference_dataset_count(view->options); i++) {
        const gs_reference_dataset *dataset =
            gs_reference_entry_dataset(entry, gs_reference_dataset_name(view->options, i));
        if (!dataset || segment->last_version <= since[i])
            continue;
        if (changes.rows == 0)
            status = gs_reference_log_read_rows(view->log, segment->name.text, &changes, err);
        if (status == GS_OK)
            status =
                gs_reference_view_apply(view, dataset, &changes, since[i],
                                        (gs_refusal_handler){warn_of_refusal, NULL}, snapshot, err);
        if (status == GS_OK)
            since[i] = segment->last_version;
    }
    gs_batch_free(&changes);
    return status;
}

/* Kept from one attempt to the next: a large layer takes longer to build than a busy log takes to
 * merge a segment away. */
typedef struct {
    gs_reference_view *view;
    gs_reference_snapshot *snapshot;
    gs_reference_entry reached; /* the entry whose files `snapshot` was built from */
    int64_t *since;             /* for each dataset, the last entry whose changes it has */
} catch_up_progress;

static gs_status advance_to(gs_reference_log log, const gs_reference_entry *entry, void *context,
                            gs_error *err)
{
    (void)log;
    catch_up_progress *progress = context;
    gs_reference_view *view = progress->view;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < gs_reference_dataset_count(view->options); i++) {
        const char *name = gs_reference_dataset_name(view->options, i);
        if (progress->since[i] == NOT_LOADED ||
            !same_files(gs_reference_entry_dataset(entry, name),
                        gs_reference_entry_dataset(&progress->reached, name)))
            status = load(view, entry, i, &progress->snapshot, &progress->since[i], err);
    }
    if (status != GS_OK) {
        for (size_t i = 0; i < gs_reference_dataset_count(view->options); i++)
            progress->since[i] = NOT_LOADED;
        return status;
    }
    gs_reference_entry_free(&progress->reached);
    progress->reached = gs_reference_entry_copy(entry);
    for (size_t i = 0; status == GS_OK && i < entry->changes.count; i++)
        status = apply_segment(view, entry, &entry->changes.items[i], progress->since,
                               &progress->snapshot, err);
    return status;
}

gs_status gs_reference_view_catch_up(gs_reference_view *view, gs_error *err)
{
    size_t count = gs_reference_dataset_count(view->options);
    catch_up_progress progress = {view, gs_reference_snapshot_retain(view->snapshot),
                                  gs_reference_entry_copy(&view->entry),
                                  gs_alloc(count + 1, sizeof(int64_t))};
    for (size_t i = 0; i < count; i++)
        progress.since[i] = has_dataset(view->snapshot, gs_reference_dataset_name(view->options, i))
                                ? view->entry.version
                                : NOT_LOADED;
    gs_status status =
        gs_reference_log_read_last(view->log, &view->entry, advance_to, &progress, err);
    if (status == GS_OK)
        gs_reference_view_move_to(view, &progress.reached, progress.snapshot);
    gs_reference_entry_free(&progress.reached);
    gs_reference_snapshot_release(progress.snapshot);
    free(progress.since);
    return status;
}

void gs_reference_view_move_to(gs_reference_view *view, gs_reference_entry *entry,
                               gs_reference_snapshot *snapshot)
{
    gs_reference_snapshot_retain(snapshot);
    gs_reference_snapshot_release(view->snapshot);
    view->snapshot = snapshot;
    gs_reference_entry_free(&view->entry);
    view->entry = *entry;
    *entry = (gs_reference_entry){0};
}

void gs_reference_view_save(gs_reference_view *view)
{
    for (size_t i = 0; i < view->options->layer_count; i++) {
        const gs_reference_dataset *dataset =
            gs_reference_entry_dataset(&view->entry, view->options->layers[i].name);
        if (!dataset)
            continue;
        const gs_layer *layer = gs_reference_snapshot_layer(view->snapshot, dataset->name);
        size_t count = gs_layer_version_count(layer);
        if (count * 100 > view->versions_in_store[i] * (100 + SAVED_AT_PERCENT_GROWTH)) {
            gs_reference_store_save(view->options, &view->entry, dataset, layer);
            view->versions_in_store[i] = count;
        }
    }
}
