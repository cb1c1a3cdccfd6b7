#include "enrich/reference/options.h"

#include "core/parallel.h"

size_t gs_reference_threads(const gs_reference_options *options)
{
    return options->threads ? options->threads : gs_processor_count();
}

size_t gs_reference_dataset_count(const gs_reference_options *options)
{
    return options->layer_count + (options->cells != NULL);
}

const char *gs_reference_dataset_name(const gs_reference_options *options, size_t number)
{
    return number < options->layer_count ? options->layers[number].name : GS_CELLS_NAME;
}

const char *gs_reference_dataset_path(const gs_reference_options *options, size_t number)
{
    return number < options->layer_count ? options->layers[number].path : options->cells->path;
}

gs_status gs_reference_dataset_load(const gs_reference_options *options, size_t number,
                                    const char *path, gs_batch *features, gs_error *err)
{
    path = path ? path : gs_reference_dataset_path(options, number);
    if (number < options->layer_count) {
        gs_layer_options layer = options->layers[number];
        layer.path = path;
        return gs_layer_file_load(&layer, features, err);
    }
    gs_cell_options cells = *options->cells;
    cells.path = path;
    return gs_cell_file_load(&cells, features, err);
}
