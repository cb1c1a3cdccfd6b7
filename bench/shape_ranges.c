/* From a shape to GeoSOT cells: clipped edges passed down the quadtree, against the usual method,
 * which asks GEOS about each cell. That has a prepared geometry, and both go down to level 21. */
#include "bench/support/measure.h"
#include "cli/generate/standard_layers.h"
#include "index/feature_order.h"
#include "query/shape/prepared_shape.h"

enum {
    LEVEL = GS_GEOSOT_DEFAULT_LEVEL
};

typedef struct {
    size_t border_cells;
    double inside_ids;
} totals;

static void count_cell(totals *sum, bool inside, int64_t ids)
{
    sum->border_cells += !inside;
    sum->inside_ids += inside ? (double)ids : 0;
}

static void ask_geos(const GEOSPreparedGeometry *shape, uint64_t parent, int level, totals *sum)
{
    for (uint64_t id = 4 * parent; id < 4 * parent + 4; id++) {
        gs_box box;
        if (!gs_geosot_bounds(id, level, &box))
            continue;
        GEOSGeometry *cell = GEOSGeom_createRectangle_r(gs_geos(), box.west_deg, box.south_deg,
                                                        box.east_deg, box.north_deg);
        bool touches = GEOSPreparedIntersects_r(gs_geos(), shape, cell);
        bool inside = touches && GEOSPreparedContainsProperly_r(gs_geos(), shape, cell);
        gs_geos_free(cell);
        if (inside || (touches && level == LEVEL))
            count_cell(sum, inside, INT64_C(1) << 2 * (LEVEL - level));
        else if (touches)
            ask_geos(shape, id, level + 1, sum);
    }
}

int main(int count, char **words)
{
    size_t shapes = count > 1 && strcmp(words[1], "--quick") == 0 ? 40 : 400;
    gs_error err;
    gs_batch districts, regions;
    gs_standard_country country = gs_standard_country_of(1);
    or_exit(gs_standard_layers(&country, 10000, &districts, &regions, &err), &err);

    totals ours = {0}, theirs = {0};
    double ours_s = 0, theirs_s = 0;
    gs_cell_cover cover = {0};
    for (size_t i = 0; i < shapes; i++) {
        const gs_column *all = &districts.columns.items[GS_SHAPE_COLUMN];
        GEOSGeometry *shape = gs_geos_read(gs_column_bytes(all, i * districts.rows / shapes));
        double start_s = cpu_seconds();
        gs_prepared_shape own = gs_prepared_shape_new(shape, 0, false);
        gs_prepared_shape_cover(&own, LEVEL, SIZE_MAX, &cover);
        gs_prepared_shape_free(&own);
        for (const gs_cover_cell *cell = cover.items; cell < cover.items + cover.count; cell++)
            count_cell(&ours, cell->inside, cell->last - cell->first + 1);
        ours_s += cpu_seconds() - start_s;

        start_s = cpu_seconds();
        const GEOSPreparedGeometry *prepared = GEOSPrepare_r(gs_geos(), shape);
        ask_geos(prepared, 0, 1, &theirs);
        GEOSPreparedGeom_destroy_r(gs_geos(), prepared);
        theirs_s += cpu_seconds() - start_s;
        gs_geos_free(shape);
    }
    /* Ours takes a cell that an edge only just misses for a border cell. */
    if (ours.border_cells < theirs.border_cells ||
        (double)ours.border_cells > 1.001 * (double)theirs.border_cells ||
        ours.inside_ids > theirs.inside_ids || ours.inside_ids < 0.999 * theirs.inside_ids) {
        fprintf(stderr, "the covers differ: %zu border cells against %zu\n", ours.border_cells,
                theirs.border_cells);
        return 1;
    }
    report("Shape to ranges, against a GEOS test for each cell", theirs_s / ours_s, "at_least", 8,
           "%zu districts, with %zu border cells each: %.2f ms against %.1f", shapes,
           ours.border_cells / shapes, 1e3 * ours_s / (double)shapes,
           1e3 * theirs_s / (double)shapes);
    free(cover.items);
    gs_batch_free(&districts);
    gs_batch_free(&regions);
    return 0;
}
