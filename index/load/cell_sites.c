#include "index/load/cell_sites.h"

#include "core/value_text.h"
#include "index/cell/key.h"
#include "index/geometry/shape.h"
#include "index/load/cell_columns.h"

/* Its positions are estimates from crowds of phones, and it never has azimuths. */
static bool is_opencellid(const gs_schema *list)
{
    return gs_batch_find(list, "net") && gs_batch_find(list, "area") && gs_batch_find(list, "cell");
}

bool gs_cell_list_lacks_azimuth(const gs_cell_options *options, const gs_schema *list)
{
    return options->serves_all_events && !options->azimuth &&
           !gs_cell_columns_find(options, list).azimuth && !is_opencellid(list);
}

/* Equal for cells that agree in their shape and in every column of `match`. The caller frees them.
 */
static gs_digest *digest_sites(const gs_cell_options *options, const gs_batch *features)
{
    const gs_column **columns = gs_alloc(options->match_count + 1, sizeof(const gs_column *));
    columns[0] = &features->columns.items[GS_SHAPE_COLUMN];
    for (size_t i = 0; i < options->match_count; i++)
        columns[i + 1] = gs_batch_find(features, options->matches[i].cell_column);
    gs_digest *digests = gs_digest_rows(columns, options->match_count + 1, features->rows);
    free(columns);
    return digests;
}

static gs_status fail_shared_site(const gs_batch *features, size_t one, size_t other, gs_error *err)
{
    const gs_column *ids = &features->columns.items[GS_ID_COLUMN];
    gs_buffer names = {0};
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count; i++)
        gs_buffer_printf(&names, "%s%s", names.size ? ", " : "", features->columns.items[i].name);
    gs_error_set(err,
                 "cells %s and %s share a site, and no column has a usual name for the azimuth, so "
                 "the lower key would serve every event; set cells.azimuth (--cells-azimuth) to "
                 "\"" GS_NO_AZIMUTH "\" to accept that, or to one of %s",
                 gs_value_excerpt(ids, one).text, gs_value_excerpt(ids, other).text,
                 gs_buffer_text(&names));
    gs_buffer_free(&names);
    return GS_BAD_CONFIG;
}

gs_status gs_cell_sites_check(const gs_cell_options *options, const gs_batch *features,
                              gs_error *err)
{
    if (!gs_cell_list_lacks_azimuth(options, features))
        return GS_OK;
    const gs_column *shapes = &features->columns.items[GS_SHAPE_COLUMN];
    gs_digest *sites = digest_sites(options, features);
    gs_digest_map first_rows = gs_digest_map_new(features->rows);
    gs_status status = GS_OK;
    for (uint32_t row = 0; row < features->rows && status == GS_OK; row++) {
        if (gs_digest_is_null(sites[row]) || gs_shape_is_polygonal(gs_column_bytes(shapes, row)))
            continue;
        uint32_t *first = gs_digest_put(&first_rows, sites[row]);
        if (*first != GS_NO_VERSION)
            status = fail_shared_site(features, *first, row, err);
        *first = row;
    }
    gs_digest_map_free(&first_rows);
    free(sites);
    return status;
}
