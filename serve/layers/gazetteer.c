#include "serve/layers/gazetteer.h"

#include "index/feature_order.h"
#include "index/geometry/geos.h"

#include <pthread.h>

typedef struct {
    gs_layer *layer;
    gs_box *boxes; /* of each version */
} measured_layer;

struct gs_gazetteer {
    const gs_table_context *table_context;
    pthread_mutex_t lock;
    gs_reference *reference;
    gs_reference_snapshot *from_files; /* where there is no table to keep their history */
    measured_layer *layers;
};

gs_gazetteer *gs_gazetteer_new(const gs_table_context *table_context)
{
    gs_gazetteer *gazetteer = gs_alloc(1, sizeof *gazetteer);
    *gazetteer = (gs_gazetteer){
        table_context, PTHREAD_MUTEX_INITIALIZER,
        .layers = gs_alloc(table_context->settings->enrich.layer_count, sizeof(measured_layer))};
    return gazetteer;
}

static void forget(measured_layer *measured)
{
    gs_layer_release(measured->layer);
    free(measured->boxes);
}

void gs_gazetteer_free(gs_gazetteer *gazetteer)
{
    if (!gazetteer)
        return;
    for (size_t i = 0; i < gazetteer->table_context->settings->enrich.layer_count; i++)
        forget(&gazetteer->layers[i]);
    free(gazetteer->layers);
    gs_reference_snapshot_release(gazetteer->from_files);
    gs_reference_close(gazetteer->reference);
    free(gazetteer);
}

static gs_status current_snapshot(gs_gazetteer *gazetteer, gs_reference_snapshot **out,
                                  gs_error *err)
{
    const gs_enrich_options *enrich = &gazetteer->table_context->settings->enrich;
    gs_status status = GS_OK;
    if (!gazetteer->table_context->fs) {
        if (!gazetteer->from_files)
            status = gs_reference_snapshot_load(enrich->layers, enrich->layer_count, NULL, 1,
                                                &gazetteer->from_files, err);
        *out = status == GS_OK ? gs_reference_snapshot_retain(gazetteer->from_files) : NULL;
        return status;
    }
    gs_reference_options options = gs_table_context_reference_options(gazetteer->table_context);
    status = gazetteer->reference ? gs_reference_catch_up(gazetteer->reference, err)
                                  : gs_reference_open_to_read(&options, &gazetteer->reference, err);
    *out = status == GS_OK ? gs_reference_current(gazetteer->reference, NULL) : NULL;
    return status;
}

static void measure(measured_layer *measured, gs_layer *layer)
{
    if (measured->layer == layer)
        return;
    forget(measured);
    size_t count = gs_layer_version_count(layer);
    *measured = (measured_layer){gs_layer_retain(layer), gs_alloc(count, sizeof(gs_box))};
    for (uint32_t version = 0; version < count; version++) {
        gs_bytes wkb = gs_layer_version_at(layer, version).shape;
        GEOSGeometry *shape = wkb.size ? gs_geos_read(wkb) : NULL;
        if (shape)
            measured->boxes[version] = gs_geos_bounds(shape);
        gs_geos_free(shape);
    }
}

static gs_column gather(const gs_landmarks *places, const gs_column *model)
{
    gs_column values = gs_column_like(model);
    gs_layer_gather(places->layer, (size_t)(model - gs_layer_schema(places->layer)->columns.items),
                    places->versions.items, places->versions.count, &values);
    return values;
}

static void choose(const measured_layer *measured, const char *name_field, gs_box box,
                   int64_t time_us, gs_landmarks *out)
{
    out->layer = gs_layer_retain(measured->layer);
    size_t count;
    const uint32_t *history = gs_layer_history(out->layer, &count);
    for (size_t i = 0; i < count; i++) {
        gs_layer_version version = gs_layer_version_at(out->layer, history[i]);
        if (version.shape.size > 0 && gs_period_holds(version.period, time_us) &&
            gs_box_touches(box, measured->boxes[history[i]])) {
            *gs_list_add(&out->versions) = history[i];
            *gs_list_add(&out->boxes) = measured->boxes[history[i]];
        }
    }
    const gs_schema *schema = gs_layer_schema(out->layer);
    const gs_column *id = &schema->columns.items[GS_ID_COLUMN],
                    *name = name_field ? gs_batch_find(schema, name_field) : NULL;
    out->ids = gather(out, id);
    out->names = gather(out, name ? name : id);
}

gs_status gs_gazetteer_find(gs_gazetteer *gazetteer, const char *layer, gs_box box, int64_t time_us,
                            gs_landmarks *out, gs_error *err)
{
    const gs_enrich_options *enrich = &gazetteer->table_context->settings->enrich;
    *out = (gs_landmarks){0};
    size_t index = 0;
    while (index < enrich->layer_count && strcmp(enrich->layers[index].name, layer) != 0)
        index++;
    if (index == enrich->layer_count)
        return gs_fail(err, GS_NOT_FOUND, "there is no layer \"%s\"", layer);

    gs_reference_snapshot *reference_snapshot;
    pthread_mutex_lock(&gazetteer->lock);
    gs_status status = current_snapshot(gazetteer, &reference_snapshot, err);
    if (status == GS_OK) {
        measure(&gazetteer->layers[index], gs_reference_snapshot_layer(reference_snapshot, layer));
        choose(&gazetteer->layers[index], enrich->layers[index].name_field, box, time_us, out);
    }
    pthread_mutex_unlock(&gazetteer->lock);
    gs_reference_snapshot_release(reference_snapshot);
    return status;
}

void gs_landmarks_free(gs_landmarks *places)
{
    gs_layer_release(places->layer);
    free(places->versions.items);
    free(places->boxes.items);
    gs_column_free(&places->ids);
    gs_column_free(&places->names);
    *places = (gs_landmarks){0};
}
