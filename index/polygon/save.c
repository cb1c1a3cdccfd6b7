/* A snapshot as pieces. One stream has the baseline and the later versions; the other has the
 * first's checksum, and each tile as it lies in memory. */
#include "core/parallel.h"
#include "index/polygon/layer_internal.h"

/* Goes up with any change to a tile's layout or meaning. */
enum {
    FORMAT = 2
};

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

gs_status gs_layer_save(const gs_layer *layer, gs_piece_put *put, gs_layer_streams streams,
                        gs_error *err)
{
    gs_piece_writer writer = {
        .put = put, .context = streams.features, .format = FORMAT, .err = err};
    gs_batch later = later_versions(&layer->versions);
    gs_pieces_write_batch(&writer, layer->versions.baseline);
    gs_pieces_write_batch(&writer, &later);
    gs_batch_free(&later);
    if (gs_pieces_finish(&writer) != GS_OK)
        return writer.status;

    uint64_t checksum = writer.checksum;
    writer = (gs_piece_writer){.put = put, .context = streams.tiles, .format = FORMAT, .err = err};
    gs_pieces_write(&writer, &checksum, sizeof checksum);
    gs_pieces_write_size(&writer, layer->directory.tiles.count);
    for (size_t i = 0; i < layer->directory.tiles.count; i++) {
        const gs_tile *tile = layer->directory.tiles.items[i].tile;
        gs_pieces_write_size(&writer, tile->size);
        gs_pieces_write(&writer, (const char *)tile + GS_TILE_CONSTANT_PART,
                        tile->size - GS_TILE_CONSTANT_PART);
    }
    return gs_pieces_finish(&writer);
}

/* Replaces `versions` by themselves and the next batch. */
static void read_versions(gs_piece_reader *reader, gs_polygon_versions *versions)
{
    gs_batch features = gs_pieces_read_batch(reader);
    gs_polygon_versions extended = {0};
    gs_version_list changed = {0};
    if (reader->status == GS_OK)
        reader->status =
            gs_polygon_versions_extend(versions, &features, &extended, &changed, reader->err);
    gs_polygon_versions_free(versions);
    *versions = extended;
    free(changed.items);
    gs_batch_free(&features);
}

static void read_tiles(gs_piece_reader *reader, gs_tile_directory *directory)
{
    for (size_t count = gs_pieces_read_size(reader); directory->tiles.count < count;) {
        size_t size = gs_pieces_read_size(reader);
        if (reader->status != GS_OK)
            return;
        gs_tile *tile = gs_tile_new(size);
        gs_pieces_read(reader, (char *)tile + GS_TILE_CONSTANT_PART, size - GS_TILE_CONSTANT_PART);
        gs_tile_directory_add(directory, tile);
    }
}

typedef struct {
    gs_piece_get *get;
    gs_layer_streams streams;
    gs_polygon_versions versions;
    gs_tile_directory directory;
    uint64_t checksum, checksum_for_tiles; /* of the features */
} restoration;

static gs_status read_stream(void *context, size_t index, gs_error *err)
{
    restoration *job = context;
    gs_piece_reader reader = {.get = job->get, .format = FORMAT, .err = err};
    if (index == 0) {
        reader.context = job->streams.features;
        read_versions(&reader, &job->versions);
        read_versions(&reader, &job->versions);
        job->checksum = reader.checksum;
    } else {
        reader.context = job->streams.tiles;
        gs_pieces_read(&reader, &job->checksum_for_tiles, sizeof job->checksum_for_tiles);
        read_tiles(&reader, &job->directory);
    }
    return reader.status;
}

gs_status gs_layer_restore(gs_piece_get *get, gs_layer_streams streams, gs_layer **out,
                           gs_error *err)
{
    restoration job = {get, .streams = streams};
    gs_status status = gs_parallel_for(2, gs_processor_count(), read_stream, &job, err);
    if (status == GS_OK && job.checksum != job.checksum_for_tiles)
        status = gs_fail(err, GS_BAD_INPUT, "the saved index is of other features");
    if (status != GS_OK) {
        gs_tile_directory_free(&job.directory);
        gs_polygon_versions_free(&job.versions);
        *out = NULL;
        return status;
    }
    gs_tile_directory_finish(&job.directory);
    *out = gs_layer_assemble(job.versions, job.directory);
    return GS_OK;
}
