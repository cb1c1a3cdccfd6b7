#include "catalog/store/regions.h"

#include "core/json.h"
#include "core/value_text.h"

#include <jansson.h>

enum {
    TREE_FANOUT = 10
};

typedef struct {
    char *name;
    gs_layer_version version;
    GEOSGeometry *shape;
    const GEOSPreparedGeometry *prepared; /* once a footprint has come near */
} region;

struct gs_regions {
    gs_reference_snapshot *snapshot;
    GS_LIST(region) all;
    json_t *latest;    /* from a name to an index of `all` */
    GEOSSTRtree *tree; /* once a footprint has been looked up */
};

static void add_layer(gs_regions *regions, const char *name)
{
    const gs_layer *layer = gs_reference_snapshot_layer(regions->snapshot, name);
    size_t count;
    const uint32_t *history = gs_layer_history(layer, &count);
    gs_column ids = gs_column_like(&gs_layer_schema(layer)->columns.items[0]);
    gs_layer_gather(layer, 0, history, count, &ids);
    for (size_t i = 0; i < count; i++) {
        gs_layer_version version = gs_layer_version_at(layer, history[i]);
        if (version.shape.size == 0)
            continue;
        gs_buffer text = {0};
        gs_buffer_printf(&text, "%s:", name);
        gs_value_append_text(&text, &ids, i);
        gs_json_set_int(regions->latest, gs_buffer_text(&text), (int64_t)regions->all.count);
        *gs_list_add(&regions->all) = (region){.name = gs_buffer_text(&text), .version = version};
    }
    gs_column_free(&ids);
}

gs_regions *gs_regions_new(gs_reference_snapshot *snapshot)
{
    gs_regions *regions = gs_new(gs_regions, .snapshot = snapshot, .latest = json_object());
    for (size_t i = 0; i < gs_reference_snapshot_layer_count(snapshot); i++)
        add_layer(regions, gs_reference_snapshot_layer_name(snapshot, i));
    return regions;
}

void gs_regions_free(gs_regions *regions)
{
    if (!regions)
        return;
    GEOSSTRtree_destroy_r(gs_geos(), regions->tree);
    for (size_t i = 0; i < regions->all.count; i++) {
        GEOSPreparedGeom_destroy_r(gs_geos(), regions->all.items[i].prepared);
        gs_geos_free(regions->all.items[i].shape);
        free(regions->all.items[i].name);
    }
    free(regions->all.items);
    json_decref(regions->latest);
    gs_reference_snapshot_release(regions->snapshot);
    free(regions);
}

const gs_reference_snapshot *gs_regions_snapshot(const gs_regions *regions)
{
    return regions->snapshot;
}

static void build_tree(gs_regions *regions)
{
    regions->tree = GEOSSTRtree_create_r(gs_geos(), TREE_FANOUT);
    for (size_t i = 0; i < regions->all.count; i++) {
        region *each = &regions->all.items[i];
        each->shape = gs_geos_read(each->version.shape);
        GEOSSTRtree_insert_r(gs_geos(), regions->tree, each->shape, each);
    }
}

typedef struct {
    const GEOSGeometry *footprint;
    int64_t time_us;
    gs_column *names;
} look_up;

static void add_if_touched(void *candidate, void *context)
{
    region *near = candidate;
    const look_up *wanted = context;
    if (!gs_period_holds(near->version.period, wanted->time_us))
        return;
    if (!near->prepared)
        near->prepared = GEOSPrepare_r(gs_geos(), near->shape);
    if (GEOSPreparedIntersects_r(gs_geos(), near->prepared, wanted->footprint) == 1)
        gs_column_add_bytes(wanted->names, gs_bytes_of(near->name));
}

void gs_regions_touched(gs_regions *regions, const GEOSGeometry *footprint, int64_t time_us,
                        gs_column *names)
{
    if (!regions->tree)
        build_tree(regions);
    GEOSSTRtree_query_r(gs_geos(), regions->tree, footprint, add_if_touched,
                        &(look_up){footprint, time_us, names});
}

GEOSGeometry *gs_regions_shape(const gs_regions *regions, const char *name)
{
    const json_t *index = json_object_get(regions->latest, name);
    return index ? gs_geos_read(regions->all.items[json_integer_value(index)].version.shape) : NULL;
}
