#include "index/polygon/layer_internal.h"

#include <assert.h>

gs_layer *gs_layer_assemble(gs_polygon_versions versions, gs_tile_directory directory)
{
    return gs_new(gs_layer, 1, versions, directory, gs_batch_like(versions.baseline));
}

static gs_status extend(const gs_layer *layer, gs_batch *features, size_t threads, gs_layer **out,
                        gs_error *err)
{
    gs_polygon_versions versions;
    gs_version_list changed = {0};
    gs_status status =
        gs_polygon_versions_extend(&layer->versions, features, &versions, &changed, err);
    if (status == GS_OK)
        *out = gs_layer_assemble(
            versions, gs_tile_directory_revise(&layer->directory, &versions, &changed, threads));
    free(changed.items);
    return status;
}

gs_status gs_layer_build(gs_batch *features, size_t threads, gs_layer **out, gs_error *err)
{
    *out = NULL;
    return extend(&(gs_layer){0}, features, threads, out, err);
}

gs_status gs_layer_apply(const gs_layer *layer, const gs_batch *versions, gs_layer **out,
                         gs_error *err)
{
    *out = NULL;
    gs_batch changes;
    gs_status status = gs_polygon_versions_admit(&layer->versions, versions, &changes, err);
    if (status == GS_OK && changes.rows == 0)
        *out = gs_layer_retain((gs_layer *)layer);
    else if (status == GS_OK)
        status = extend(layer, &changes, 1, out, err);
    gs_batch_free(&changes);
    return status;
}

gs_layer *gs_layer_retain(gs_layer *layer)
{
    layer->references++;
    return layer;
}

void gs_layer_release(gs_layer *layer)
{
    if (!layer || atomic_fetch_sub(&layer->references, 1) > 1)
        return;
    gs_tile_directory_free(&layer->directory);
    gs_polygon_versions_free(&layer->versions);
    gs_batch_free(&layer->schema);
    free(layer);
}

const gs_batch *gs_layer_baseline(const gs_layer *layer)
{
    return layer->versions.baseline;
}

const gs_schema *gs_layer_schema(const gs_layer *layer)
{
    return &layer->schema;
}

void gs_layer_gather(const gs_layer *layer, size_t column, const uint32_t *versions, size_t count,
                     gs_column *out)
{
    assert(column < layer->schema.columns.count);
    gs_polygon_versions_gather(&layer->versions, column, versions, count, out);
}

size_t gs_layer_version_count(const gs_layer *layer)
{
    return layer->versions.count;
}

gs_layer_version gs_layer_version_at(const gs_layer *layer, uint32_t version)
{
    assert(version < layer->versions.count);
    const gs_polygon_version *found = &layer->versions.items[version];
    return (gs_layer_version){found->period,
                              found->polygon ? gs_polygon_wkb(found->polygon) : (gs_bytes){0}};
}

const uint32_t *gs_layer_history(const gs_layer *layer, size_t *count)
{
    *count = layer->versions.history_count;
    return layer->versions.history;
}

size_t gs_layer_size(const gs_layer *layer)
{
    return gs_polygon_versions_size(&layer->versions) + gs_tile_directory_size(&layer->directory);
}
