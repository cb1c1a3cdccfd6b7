/* A snapshot as an image. The baseline, its polygons' edge trees and the tiles are used where they
 * lie. The later versions are few, and are copied and read again. */
#include "index/polygon/layer_internal.h"

/* Goes up with any change to the layout or meaning of a tile or an edge tree. */
enum {
    FORMAT = 3
};

/* What a gs_polygon holds besides its addresses. */
typedef struct {
    double area;
    uint32_t node_count, edge_count;
} saved_polygon;

/* ---- Saving ---- */

static gs_batch later_versions(const gs_polygon_versions *versions)
{
    gs_batch later = gs_batch_like(versions->baseline);
    later.rows = versions->count - versions->baseline->rows;
    uint32_t *numbers = gs_alloc(later.rows, sizeof *numbers);
    for (size_t i = 0; i < later.rows; i++)
        numbers[i] = (uint32_t)(versions->baseline->rows + i);
    for (size_t i = 0; i < later.columns.count; i++)
        gs_polygon_versions_gather(versions, i, numbers, later.rows, &later.columns.items[i]);
    free(numbers);
    return later;
}

static void write_polygons(gs_image_writer *writer, const gs_polygon_versions *versions)
{
    size_t count = versions->baseline->rows;
    saved_polygon *saved = gs_alloc(count, sizeof *saved);
    gs_buffer nodes = {0};
    for (size_t i = 0; i < count; i++) {
        const gs_polygon *polygon = versions->items[i].polygon;
        if (!polygon)
            continue;
        const gs_edge_tree *edges = &polygon->edges;
        saved[i] = (saved_polygon){polygon->area, edges->node_count, edges->edge_count};
        gs_buffer_append(&nodes, edges->nodes, edges->node_count * sizeof *edges->nodes);
    }
    gs_image_write(writer, saved, count * sizeof *saved);
    gs_image_write_size(writer, nodes.size);
    gs_image_write(writer, nodes.data, nodes.size);
    gs_buffer_free(&nodes);
    free(saved);
}

static void write_tiles(gs_image_writer *writer, const gs_tile_directory *directory)
{
    gs_image_write_size(writer, directory->tiles.count);
    gs_buffer copy = {0};
    for (size_t i = 0; i < directory->tiles.count; i++) {
        const gs_tile *tile = directory->tiles.items[i].tile;
        copy.size = 0;
        gs_buffer_append(&copy, &(gs_tile){.references = GS_TILE_IN_IMAGE, .size = tile->size},
                         GS_TILE_CONSTANT_PART);
        gs_buffer_append(&copy, (const char *)tile + GS_TILE_CONSTANT_PART,
                         tile->size - GS_TILE_CONSTANT_PART);
        gs_image_write_size(writer, copy.size);
        gs_image_write(writer, copy.data, copy.size);
    }
    gs_buffer_free(&copy);
}

gs_status gs_layer_save(const gs_layer *layer, int file, const char *note, gs_error *err)
{
    gs_image_writer writer = {.file = file, .label = {FORMAT, note}};
    gs_batch later = later_versions(&layer->versions);
    gs_image_write_batch(&writer, layer->versions.baseline);
    write_polygons(&writer, &layer->versions);
    gs_image_write_batch(&writer, &later);
    gs_batch_free(&later);
    write_tiles(&writer, &layer->directory);
    return gs_image_finish(&writer, err);
}

/* ---- Restoring ---- */

static gs_tile_directory read_tiles(gs_image *image)
{
    gs_tile_directory directory = {0};
    for (size_t count = gs_image_read_size(image); directory.tiles.count < count;) {
        size_t size = gs_image_read_size(image);
        gs_tile_directory_add(&directory, (gs_tile *)gs_image_read(image, size));
    }
    gs_tile_directory_finish(&directory);
    return directory;
}

static gs_polygon *read_polygons(gs_image *image, const gs_column *shapes)
{
    const saved_polygon *saved = gs_image_read(image, shapes->rows * sizeof *saved);
    size_t nodes_size = gs_image_read_size(image);
    gs_edge_node *nodes = (gs_edge_node *)gs_image_read(image, nodes_size);
    gs_polygon *polygons = gs_alloc(shapes->rows, sizeof *polygons);
    for (size_t i = 0; i < shapes->rows; nodes += saved[i++].node_count) {
        gs_bytes wkb = gs_column_bytes(shapes, i);
        if (saved[i].node_count > 0)
            polygons[i] = (gs_polygon){{wkb.data, nodes, saved[i].node_count, saved[i].edge_count},
                                       wkb.size,
                                       saved[i].area};
    }
    return polygons;
}

/* `out` takes over the mapping, which is gone after a failure. */
static gs_status read_versions(gs_image *image, gs_polygon_versions *out, gs_error *err)
{
    gs_batch baseline = gs_image_read_batch(image);
    gs_polygon *polygons = read_polygons(image, &baseline.columns.items[GS_SHAPE_COLUMN]);
    gs_batch saved = gs_image_read_batch(image), later = gs_batch_like(&saved);
    gs_batch_append(&later, &saved, 0, saved.rows);
    gs_image_batch_free(&saved);

    gs_polygon_versions first = gs_polygon_versions_in_image(*image, baseline, polygons);
    gs_version_list changed = {0};
    gs_status status = gs_polygon_versions_extend(&first, &later, out, &changed, err);
    free(changed.items);
    gs_polygon_versions_free(&first);
    return status;
}

gs_status gs_layer_restore(int file, const char *note, gs_layer **out, gs_error *err)
{
    *out = NULL;
    gs_image image;
    gs_status status = gs_image_map(file, (gs_image_label){FORMAT, note}, &image, err);
    gs_polygon_versions versions;
    if (status == GS_OK)
        status = read_versions(&image, &versions, err);
    if (status == GS_OK)
        *out = gs_layer_assemble(versions, read_tiles(&image));
    return status;
}
