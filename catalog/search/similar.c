/* The candidates are the Items over the same place that come just before and just after. */
#include "catalog/record.h"
#include "catalog/search/search.h"
#include "core/timestamp.h"

#include <math.h>

enum {
    CANDIDATES_EACH_WAY = 200,
    HALVING_DAYS = 30, /* the time apart at which nearness counts half */
};

typedef struct {
    const json_t *item;
    GEOSGeometry *footprint;
    int64_t time_us;
    json_t *labels; /* keywords and themes, as the keys of an object */
} traits;

typedef struct {
    json_t *item;
    double score;
    size_t order;
} candidate;

typedef GS_LIST(candidate) candidates;

static traits traits_of(const json_t *item)
{
    static const char *const lists[] = {"keywords", GS_THEMES};
    traits found = {.item = item, .labels = json_object()};
    gs_span span = {0};
    gs_record_span(item, &span);
    found.time_us = span.time_us;
    gs_record_footprint(item, &found.footprint, &(gs_error){0});
    for (size_t i = 0; i < GS_COUNT(lists); i++) {
        const json_t *list = json_object_get(gs_stac_fields(item), lists[i]);
        for (size_t at = 0; at < json_array_size(list); at++)
            json_object_set_new(found.labels, json_string_value(json_array_get(list, at)),
                                json_true());
    }
    return found;
}

static void free_traits(traits *found)
{
    gs_geos_free(found->footprint);
    json_decref(found->labels);
}

static double area_of(const GEOSGeometry *shape)
{
    double area = 0;
    if (shape)
        GEOSArea_r(gs_geos(), shape, &area);
    return area;
}

/* Jaccard's index. */
static double share(double common, double first, double second)
{
    return common > 0 ? common / (first + second - common) : 0;
}

static double likeness(const traits *a, const traits *b)
{
    GEOSGeometry *overlap = a->footprint && b->footprint
                                ? GEOSIntersection_r(gs_geos(), a->footprint, b->footprint)
                                : NULL;
    double place = share(area_of(overlap), area_of(a->footprint), area_of(b->footprint)),
           days = fabs((double)(a->time_us - b->time_us)) / (double)GS_DAY_US, common = 0;
    gs_geos_free(overlap);
    const char *label;
    json_t *value;
    json_object_foreach(a->labels, label, value)
    {
        common += json_object_get(b->labels, label) != NULL;
    }
    return place + HALVING_DAYS / (HALVING_DAYS + days) +
           share(common, (double)json_object_size(a->labels), (double)json_object_size(b->labels));
}

static gs_status gather(gs_catalog *catalog, gs_viewer viewer, const traits *model, bool later,
                        candidates *found, gs_error *err)
{
    gs_catalog_key key = gs_record_key(model->item);
    /* With no footprint, the collection stands in for the place. */
    json_t *parameters =
        json_pack("{s:o, s:i, s:[{s:s, s:s}], s:{s:s, s:[{s:s}, s]}}",
                  model->footprint ? "intersects" : "collections",
                  model->footprint ? json_incref(json_object_get(model->item, "geometry"))
                                   : json_pack("[s]", key.collection),
                  "limit", CANDIDATES_EACH_WAY, "sortby", "field", "datetime", "direction",
                  later ? "asc" : "desc", "filter", "op", later ? ">" : "<=", "args", "property",
                  "datetime", gs_timestamp_format(model->time_us).text);
    gs_search_page page;
    gs_status status = gs_catalog_search(
        catalog, &(gs_search){.parameters = parameters, .viewer = viewer}, &page, err);
    for (size_t i = 0; status == GS_OK && i < json_array_size(page.records); i++) {
        json_t *item = json_array_get(page.records, i);
        gs_catalog_key other = gs_record_key(item);
        if (strcmp(other.id, key.id) == 0 && strcmp(other.collection, key.collection) == 0)
            continue;
        traits theirs = traits_of(item);
        candidate scored = {json_incref(item), likeness(model, &theirs), found->count};
        *gs_list_add(found) = scored;
        free_traits(&theirs);
    }
    gs_search_page_free(&page);
    json_decref(parameters);
    return status;
}

static int best_first(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    if (a->score != b->score)
        return a->score < b->score ? 1 : -1;
    return a->order > b->order ? 1 : -1;
}

gs_status gs_catalog_similar(gs_catalog *catalog, gs_viewer viewer, gs_catalog_key item,
                             size_t limit, json_t **out, gs_error *err)
{
    json_t *record;
    *out = NULL;
    gs_status status = gs_access_get(catalog, viewer, item, &record, err);
    if (status != GS_OK)
        return status;
    traits model = traits_of(record);
    candidates found = {0};
    status = gather(catalog, viewer, &model, false, &found, err);
    if (status == GS_OK)
        status = gather(catalog, viewer, &model, true, &found, err);
    gs_list_sort(&found, best_first);
    *out = status == GS_OK ? json_array() : NULL;
    for (size_t i = 0; i < found.count; i++) {
        if (i < limit)
            json_array_append(*out, found.items[i].item);
        json_decref(found.items[i].item);
    }
    free(found.items);
    free_traits(&model);
    json_decref(record);
    return status;
}
