#include "index/reference_snapshot.h"

#include "index/store/layer_file.h"

#include <stdatomic.h>
#include <strings.h>

typedef struct {
    char *name;
    gs_layer *layer;
} named_layer;

struct gs_reference_snapshot {
    atomic_size_t references;
    GS_LIST(named_layer) layers;
    gs_cells *cells;
};

gs_reference_snapshot *gs_reference_snapshot_new(void)
{
    gs_reference_snapshot *snapshot = gs_alloc(1, sizeof *snapshot);
    atomic_init(&snapshot->references, 1);
    return snapshot;
}

static named_layer *find_layer(const gs_reference_snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->layers.count; i++)
        if (strcasecmp(snapshot->layers.items[i].name, name) == 0)
            return &snapshot->layers.items[i];
    return NULL;
}

/* Takes the caller's reference to `layer`. */
static void put_layer(gs_reference_snapshot *snapshot, const char *name, gs_layer *layer)
{
    named_layer *member = find_layer(snapshot, name);
    if (member) {
        gs_layer_release(member->layer);
        member->layer = layer;
    } else {
        *gs_list_add(&snapshot->layers) = (named_layer){gs_strdup(name), layer};
    }
}

static gs_status load_layer(gs_reference_snapshot *snapshot, const gs_layer_options *options,
                            const char *store, size_t threads, gs_error *err)
{
    gs_layer *layer;
    gs_status status = gs_layer_file_index(options, store, threads, &layer, err);
    if (status == GS_OK)
        put_layer(snapshot, options->name, layer);
    return status;
}

static gs_status load_cells(gs_reference_snapshot *snapshot, const gs_cell_options *options,
                            size_t threads, gs_error *err)
{
    gs_batch features;
    gs_status status = gs_cell_file_load(options, &features, err);
    return status == GS_OK ? gs_cells_build(options, &features, threads, &snapshot->cells, err)
                           : status;
}

gs_status gs_reference_snapshot_load(const gs_layer_options *layers, size_t layer_count,
                                     const gs_cell_options *cells, const char *store,
                                     size_t threads, gs_reference_snapshot **out, gs_error *err)
{
    gs_reference_snapshot *snapshot = gs_reference_snapshot_new();
    gs_status status = cells ? load_cells(snapshot, cells, threads, err) : GS_OK;
    for (size_t i = 0; i < layer_count && status == GS_OK; i++)
        status = load_layer(snapshot, &layers[i], store, threads, err);
    return gs_hand_over(status, snapshot, gs_reference_snapshot_release, out);
}

gs_reference_snapshot *gs_reference_snapshot_with_cells(const gs_reference_snapshot *snapshot,
                                                        gs_cells *cells)
{
    gs_reference_snapshot *copy = gs_reference_snapshot_new();
    for (size_t i = 0; i < snapshot->layers.count; i++) {
        const named_layer *member = &snapshot->layers.items[i];
        put_layer(copy, member->name, gs_layer_retain(member->layer));
    }
    copy->cells = cells ? gs_cells_retain(cells) : NULL;
    return copy;
}

gs_reference_snapshot *gs_reference_snapshot_with_layer(const gs_reference_snapshot *snapshot,
                                                        const char *name, gs_layer *layer)
{
    gs_reference_snapshot *copy = gs_reference_snapshot_with_cells(snapshot, snapshot->cells);
    put_layer(copy, name, gs_layer_retain(layer));
    return copy;
}

gs_reference_snapshot *gs_reference_snapshot_retain(gs_reference_snapshot *snapshot)
{
    atomic_fetch_add(&snapshot->references, 1);
    return snapshot;
}

void gs_reference_snapshot_release(gs_reference_snapshot *snapshot)
{
    if (!snapshot || atomic_fetch_sub(&snapshot->references, 1) > 1)
        return;
    for (size_t i = 0; i < snapshot->layers.count; i++) {
        free(snapshot->layers.items[i].name);
        gs_layer_release(snapshot->layers.items[i].layer);
    }
    free(snapshot->layers.items);
    gs_cells_release(snapshot->cells);
    free(snapshot);
}

gs_layer *gs_reference_snapshot_layer(const gs_reference_snapshot *snapshot, const char *name)
{
    const named_layer *member = find_layer(snapshot, name);
    return member ? member->layer : NULL;
}

gs_cells *gs_reference_snapshot_cells(const gs_reference_snapshot *snapshot)
{
    return snapshot->cells;
}

size_t gs_reference_snapshot_layer_count(const gs_reference_snapshot *snapshot)
{
    return snapshot->layers.count;
}

const char *gs_reference_snapshot_layer_name(const gs_reference_snapshot *snapshot, size_t index)
{
    return snapshot->layers.items[index].name;
}
