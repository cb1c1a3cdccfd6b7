#include "index/polygon/versions.h"

#include <stdatomic.h>

struct gs_version_batch {
    atomic_size_t references;
    gs_version_batch *earlier;
    gs_batch features;
    gs_polygon *polygons; /* by row; empty for a null shape */
    gs_image image;       /* unless it is empty, holds the features' buffers and the edge trees */
};

static void free_contents(gs_version_batch *added)
{
    if (added->image.mapping.data) {
        gs_image_batch_free(&added->features);
        gs_image_unmap(&added->image);
    } else {
        for (size_t i = 0; added->polygons && i < added->features.rows; i++)
            gs_edge_tree_free(&added->polygons[i].edges);
        gs_batch_free(&added->features);
    }
    free(added->polygons);
}

static void release_batches(gs_version_batch *added)
{
    while (added && atomic_fetch_sub(&added->references, 1) == 1) {
        gs_version_batch *earlier = added->earlier;
        free_contents(added);
        free(added);
        added = earlier;
    }
}

static gs_status read_polygons(gs_version_batch *added, gs_error *err)
{
    const gs_column *shapes = &added->features.columns.items[GS_SHAPE_COLUMN];
    gs_polygon *polygons = added->polygons = gs_alloc(shapes->rows, sizeof *polygons);
    for (size_t i = 0; i < shapes->rows; i++)
        if (!gs_column_is_null(shapes, i) &&
            !gs_polygon_read(gs_column_bytes(shapes, i), &polygons[i]))
            return gs_fail(err, GS_BAD_INPUT, "%s is not a polygon",
                           gs_features_label(&added->features, i).text);
    return GS_OK;
}

static void add_attributes(const gs_polygon_versions *versions, const gs_batch *features,
                           gs_polygon_versions *out)
{
    out->baseline = versions->baseline ? versions->baseline : features;
    out->pushed = gs_batch_like(features);
    if (versions->baseline)
        gs_batch_append(&out->pushed, &versions->pushed, 0, versions->pushed.rows);
    size_t added = versions->baseline ? features->rows : 1;
    for (size_t i = 0; i < features->columns.count; i++)
        if (versions->baseline && i != GS_SHAPE_COLUMN)
            gs_column_append(&out->pushed.columns.items[i], &features->columns.items[i], 0, added);
        else
            gs_column_add_nulls(&out->pushed.columns.items[i], added);
    out->pushed.rows += added;
}

static void add_items(const gs_polygon_versions *versions, const gs_version_batch *added,
                      gs_polygon_versions *out)
{
    const gs_batch *features = &added->features;
    const int64_t *starts =
        gs_column_values(&features->columns.items[GS_VALID_FROM_COLUMN], int64_t);
    out->count = versions->count + features->rows;
    out->items = gs_resize(NULL, out->count, sizeof *out->items);
    if (versions->count > 0)
        memcpy(out->items, versions->items, versions->count * sizeof *out->items);
    for (size_t i = 0; i < features->rows; i++)
        out->items[versions->count + i] =
            (gs_polygon_version){added->polygons[i].wkb_size > 0 ? &added->polygons[i] : NULL,
                                 {starts[i], GS_END_OF_TIME}};
}

/* Ends the version last put in the history where `next` starts, if they are of one feature. */
static void end_previous(gs_polygon_versions *out, uint32_t next, gs_version_list *changed)
{
    if (out->history_count == 0)
        return;
    uint32_t previous = out->history[out->history_count - 1];
    gs_period *period = &out->items[previous].period;
    int64_t end_us = out->items[next].period.from_us;
    if (gs_polygon_versions_compare_ids(out, previous, next) != 0 || period->until_us == end_us)
        return;
    period->until_us = end_us;
    *gs_list_add(changed) = previous;
}

static void copy_history(const gs_polygon_versions *versions, size_t first, size_t end,
                         gs_polygon_versions *out, gs_version_list *changed)
{
    if (first == end)
        return;
    end_previous(out, versions->history[first], changed);
    memcpy(out->history + out->history_count, versions->history + first,
           (end - first) * sizeof *out->history);
    out->history_count += end - first;
}

/* A new version goes after one with its id and start, which it thereby ends at once and replaces.
 */
static void merge_history(const gs_polygon_versions *versions, const gs_batch *features,
                          gs_polygon_versions *out, gs_version_list *changed)
{
    uint32_t *rows = gs_features_sort(features);
    out->history = gs_resize(NULL, versions->history_count + features->rows, sizeof *out->history);
    size_t copied = 0;
    for (size_t i = 0; i < features->rows; i++) {
        size_t place = gs_polygon_versions_seek(versions, features, rows[i]);
        copy_history(versions, copied, place, out, changed);
        copied = place;

        uint32_t version = (uint32_t)versions->count + rows[i];
        end_previous(out, version, changed);
        if (out->history_count > 0) {
            gs_period last = out->items[out->history[out->history_count - 1]].period;
            out->history_count -= last.from_us == last.until_us;
        }
        out->history[out->history_count++] = version;
        *gs_list_add(changed) = version;
    }
    copy_history(versions, copied, versions->history_count, out, changed);
    free(rows);
}

/* Adds the rows of `out->newest`, whose polygons have been read. */
static void add_versions(const gs_polygon_versions *versions, gs_polygon_versions *out,
                         gs_version_list *changed)
{
    add_attributes(versions, &out->newest->features, out);
    add_items(versions, out->newest, out);
    merge_history(versions, &out->newest->features, out, changed);
}

gs_polygon_versions gs_polygon_versions_in_image(gs_image image, gs_batch baseline,
                                                 gs_polygon *polygons)
{
    gs_polygon_versions out = {
        .newest = gs_new(gs_version_batch, 1, NULL, baseline, polygons, image),
        .shape_bytes = baseline.columns.items[GS_SHAPE_COLUMN].values.size,
    };
    gs_version_list changed = {0};
    add_versions(&(gs_polygon_versions){0}, &out, &changed);
    free(changed.items);
    return out;
}

gs_status gs_polygon_versions_extend(const gs_polygon_versions *versions, gs_batch *features,
                                     gs_polygon_versions *out, gs_version_list *changed,
                                     gs_error *err)
{
    gs_version_batch *added =
        gs_new(gs_version_batch, 1, versions->newest, .features = gs_batch_move(features));
    if (added->earlier)
        added->earlier->references++;
    *out = (gs_polygon_versions){.newest = added};

    gs_status status = gs_features_check_keys(&added->features, err);
    out->shape_bytes =
        versions->shape_bytes + added->features.columns.items[GS_SHAPE_COLUMN].values.size;
    if (status == GS_OK && (out->shape_bytes > GS_MAX_LAYER_SHAPE_BYTES ||
                            versions->count + added->features.rows > GS_MAX_LAYER_VERSIONS))
        status = gs_fail(err, GS_BAD_INPUT,
                         "a layer, its history included, holds at most %d million vertices and %d "
                         "million versions",
                         GS_MAX_LAYER_SHAPE_BYTES / 16000000, GS_MAX_LAYER_VERSIONS / 1000000);
    if (status == GS_OK)
        status = read_polygons(added, err);
    if (status != GS_OK) {
        gs_polygon_versions_free(out);
        return status;
    }
    add_versions(versions, out, changed);
    return GS_OK;
}

int gs_polygon_versions_compare_ids(const gs_polygon_versions *versions, uint32_t a, uint32_t b)
{
    size_t row_a, row_b;
    const gs_batch *batch_a = gs_polygon_versions_row(versions, a, &row_a);
    const gs_batch *batch_b = gs_polygon_versions_row(versions, b, &row_b);
    return gs_features_compare_ids(batch_a, row_a, batch_b, row_b);
}

size_t gs_polygon_versions_seek(const gs_polygon_versions *versions, const gs_batch *features,
                                size_t row)
{
    size_t low = 0, high = versions->history_count;
    while (low < high) {
        size_t middle = (low + high) / 2, middle_row;
        const gs_batch *batch =
            gs_polygon_versions_row(versions, versions->history[middle], &middle_row);
        if (gs_features_compare(batch, middle_row, features, row) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t gs_polygon_versions_size(const gs_polygon_versions *versions)
{
    size_t size =
        gs_batch_size(&versions->pushed) +
        versions->count * (sizeof(gs_polygon_version) + sizeof(gs_polygon) + sizeof(uint32_t));
    for (const gs_version_batch *added = versions->newest; added; added = added->earlier)
        size += gs_batch_size(&added->features);
    for (size_t i = 0; i < versions->count; i++)
        if (versions->items[i].polygon)
            size += versions->items[i].polygon->edges.node_count * sizeof(gs_edge_node);
    return size;
}

void gs_polygon_versions_free(gs_polygon_versions *versions)
{
    release_batches(versions->newest);
    gs_batch_free(&versions->pushed);
    free(versions->items);
    free(versions->history);
    *versions = (gs_polygon_versions){0};
}
