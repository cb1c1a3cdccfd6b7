#include "serve/layers/layer_cache.h"

#include "index/feature_order.h"
#include "index/geometry/geos.h"

#include <pthread.h>

typedef struct {
    gs_layer *layer;
    gs_box *boxes; /* of each version */
} cached_layer;

struct gs_layer_cache {
    const gs_table_context *table_context;
    pthread_mutex_t lock;
    gs_reference *reference;
    gs_reference_snapshot *from_files; /* where there is no table to keep their history */
    cached_layer *layers;
};

gs_layer_cache *gs_layer_cache_new(const gs_table_context *table_context)
{
    gs_layer_cache *cache = gs_alloc(1, sizeof *cache);
    *cache = (gs_layer_cache){
        table_context, PTHREAD_MUTEX_INITIALIZER,
        .layers = gs_alloc(table_context->settings->enrich.layer_count, sizeof(cached_layer))};
    return cache;
}

static void release(cached_layer *cached)
{
    gs_layer_release(cached->layer);
    free(cached->boxes);
}

void gs_layer_cache_free(gs_layer_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->table_context->settings->enrich.layer_count; i++)
        release(&cache->layers[i]);
    free(cache->layers);
    gs_reference_snapshot_release(cache->from_files);
    gs_reference_close(cache->reference);
    free(cache);
}

static gs_status current_snapshot(gs_layer_cache *cache, gs_reference_snapshot **out, gs_error *err)
{
    const gs_enrich_options *enrich = &cache->table_context->settings->enrich;
    gs_status status = GS_OK;
    if (!cache->table_context->fs) {
        if (!cache->from_files)
            status = gs_reference_snapshot_load(enrich->layers, enrich->layer_count, NULL,
                                                cache->table_context->settings->store, 1,
                                                &cache->from_files, err);
        *out = status == GS_OK ? gs_reference_snapshot_retain(cache->from_files) : NULL;
        return status;
    }
    gs_reference_options options = gs_table_context_reference_options(cache->table_context);
    status = cache->reference ? gs_reference_catch_up(cache->reference, err)
                              : gs_reference_open_to_read(&options, &cache->reference, err);
    *out = status == GS_OK ? gs_reference_current(cache->reference, NULL) : NULL;
    return status;
}

static void cache_boxes(cached_layer *cached, gs_layer *layer)
{
    if (cached->layer == layer)
        return;
    release(cached);
    size_t count = gs_layer_version_count(layer);
    *cached = (cached_layer){gs_layer_retain(layer), gs_alloc(count, sizeof(gs_box))};
    for (uint32_t version = 0; version < count; version++) {
        gs_bytes wkb = gs_layer_version_at(layer, version).shape;
        GEOSGeometry *shape = wkb.size ? gs_geos_read(wkb) : NULL;
        if (shape)
            cached->boxes[version] = gs_geos_bounds(shape);
        gs_geos_free(shape);
    }
}

static gs_column gather(const gs_layer_features *features, const gs_column *model)
{
    gs_column values = gs_column_like(model);
    gs_layer_gather(features->layer,
                    (size_t)(model - gs_layer_schema(features->layer)->columns.items),
                    features->versions.items, features->versions.count, &values);
    return values;
}

static void select_features(const cached_layer *cached, const char *name_field, gs_box box,
                            int64_t time_us, gs_layer_features *out)
{
    out->layer = gs_layer_retain(cached->layer);
    size_t count;
    const uint32_t *history = gs_layer_history(out->layer, &count);
    for (size_t i = 0; i < count; i++) {
        gs_layer_version version = gs_layer_version_at(out->layer, history[i]);
        if (version.shape.size > 0 && gs_period_holds(version.period, time_us) &&
            gs_box_touches(box, cached->boxes[history[i]])) {
            *gs_list_add(&out->versions) = history[i];
            *gs_list_add(&out->boxes) = cached->boxes[history[i]];
        }
    }
    const gs_schema *schema = gs_layer_schema(out->layer);
    const gs_column *id = &schema->columns.items[GS_ID_COLUMN],
                    *name = name_field ? gs_batch_find(schema, name_field) : NULL;
    out->ids = gather(out, id);
    out->names = gather(out, name ? name : id);
}

gs_status gs_layer_cache_find(gs_layer_cache *cache, const char *layer, gs_box box, int64_t time_us,
                              gs_layer_features *out, gs_error *err)
{
    const gs_enrich_options *enrich = &cache->table_context->settings->enrich;
    *out = (gs_layer_features){0};
    size_t index = 0;
    while (index < enrich->layer_count && strcmp(enrich->layers[index].name, layer) != 0)
        index++;
    if (index == enrich->layer_count)
        return gs_fail(err, GS_NOT_FOUND, "there is no layer \"%s\"", layer);

    gs_reference_snapshot *snapshot;
    pthread_mutex_lock(&cache->lock);
    gs_status status = current_snapshot(cache, &snapshot, err);
    if (status == GS_OK) {
        cache_boxes(&cache->layers[index], gs_reference_snapshot_layer(snapshot, layer));
        select_features(&cache->layers[index], enrich->layers[index].name_field, box, time_us, out);
    }
    pthread_mutex_unlock(&cache->lock);
    gs_reference_snapshot_release(snapshot);
    return status;
}

void gs_layer_features_free(gs_layer_features *features)
{
    gs_layer_release(features->layer);
    free(features->versions.items);
    free(features->boxes.items);
    gs_column_free(&features->ids);
    gs_column_free(&features->names);
    *features = (gs_layer_features){0};
}
