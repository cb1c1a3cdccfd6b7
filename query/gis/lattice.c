#include "query/gis/lattice.h"

#include "query/gis/memory_file.h"

#include <math.h>
#include <ogr_srs_api.h>
#include <strings.h>

#define TOLERANCE_M 0.2

enum {
    DEFAULT_SIZE_M = 50,
    MAX_SIDE_PIXELS = 200000,
    UTM_NORTH_EPSG = 32600,
    UTM_SOUTH_EPSG = 32700,
};

/* Squares' numbers, eastwards and northwards from the origin of their CRS. */
typedef struct {
    OGRSpatialReferenceH crs;
    double size_m;
    double *x, *y;
} fit;

static void free_fit(fit *squares)
{
    if (squares->crs)
        OSRRelease(squares->crs);
    free(squares->x);
    free(squares->y);
}

static OGRSpatialReferenceH utm_zone_of(const gs_points *points)
{
    double lon_deg = 0;
    for (size_t i = 0; i < points->rows; i++)
        lon_deg += points->lon_deg[i] / (double)points->rows;
    int zone = (int)fmax(1, fmin(floor(lon_deg / 6) + 31, 60));
    char *name =
        gs_format("EPSG:%d", (points->lat_deg[0] < 0 ? UTM_SOUTH_EPSG : UTM_NORTH_EPSG) + zone);
    OGRSpatialReferenceH crs = gs_gis_crs(name);
    free(name);
    return crs;
}

static double *copy_of(const double *values, size_t count)
{
    return memcpy(gs_resize(NULL, count, sizeof *values), values, count * sizeof *values);
}

static bool project(const gs_points *points, fit *out)
{
    OGRSpatialReferenceH degrees = gs_gis_crs("EPSG:4326");
    OGRCoordinateTransformationH transform = OCTNewCoordinateTransformation(degrees, out->crs);
    out->x = copy_of(points->lon_deg, points->rows);
    out->y = copy_of(points->lat_deg, points->rows);
    bool projected = transform && OCTTransform(transform, (int)points->rows, out->x, out->y, NULL);
    OCTDestroyCoordinateTransformation(transform);
    OSRRelease(degrees);
    return projected;
}

/* Turns a coordinate into the number of its square, and says whether it was the centre's. */
static bool snap(double *coordinate, double unit_m, double size_m)
{
    double squares = *coordinate * unit_m / size_m;
    *coordinate = floor(squares);
    return fabs(squares - *coordinate - 0.5) * size_m < TOLERANCE_M;
}

static bool try_grid(const gs_grid_options *grid, const gs_points *centres, fit *out)
{
    if (!grid->type || strcasecmp(grid->type, "square") != 0)
        return false;
    /* The parameter is SIZE or SIZE:CRS, and may lack the size. */
    const char *parameter = grid->parameter ? grid->parameter : "", *colon = strchr(parameter, ':'),
               *crs = colon ? colon + 1 : grid->crs;
    double size_m = strtod(parameter, NULL);
    out->size_m = size_m > 0 ? size_m : DEFAULT_SIZE_M;
    out->crs = crs ? gs_gis_crs(crs) : utm_zone_of(centres);
    bool fits = out->crs && project(centres, out);
    double unit_m = fits ? OSRGetLinearUnits(out->crs, NULL) : 0;
    for (size_t i = 0; i < centres->rows && fits; i++)
        fits = snap(&out->x[i], unit_m, out->size_m) && snap(&out->y[i], unit_m, out->size_m);
    return fits;
}

static gs_status frame(const fit *squares, size_t count, gs_lattice *out, gs_error *err)
{
    double west = INFINITY, east = -INFINITY, south = INFINITY, north = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        west = fmin(west, squares->x[i]);
        east = fmax(east, squares->x[i]);
        south = fmin(south, squares->y[i]);
        north = fmax(north, squares->y[i]);
    }
    if (fmax(east - west, north - south) >= MAX_SIDE_PIXELS)
        return gs_fail(err, GS_BAD_INPUT,
                       "the squares lie over %d pixels apart; filter them to a smaller area",
                       MAX_SIDE_PIXELS);
    double side = squares->size_m / OSRGetLinearUnits(squares->crs, NULL);
    *out = (gs_lattice){.crs = OSRClone(squares->crs),
                        .west = west * side,
                        .north = (north + 1) * side,
                        .side = side,
                        .columns = (int32_t)(east - west) + 1,
                        .rows = (int32_t)(north - south) + 1,
                        .pixels = gs_resize(NULL, count, sizeof *out->pixels)};
    for (size_t i = 0; i < count; i++)
        out->pixels[i] =
            (gs_pixel){(int32_t)(squares->x[i] - west), (int32_t)(north - squares->y[i])};
    return GS_OK;
}

gs_status gs_lattice_find(const gs_grid_choices *grids, const gs_points *centres, gs_lattice *out,
                          gs_error *err)
{
    *out = (gs_lattice){0};
    fit best = {0};
    for (size_t i = 0; i < grids->count; i++) {
        fit tried = {0};
        if (try_grid(grids->items[i], centres, &tried) && tried.size_m > best.size_m) {
            free_fit(&best);
            best = tried;
        } else {
            free_fit(&tried);
        }
    }
    gs_status status =
        best.crs ? frame(&best, centres->rows, out, err)
                 : gs_fail(err, GS_BAD_INPUT,
                           "a GeoTIFF needs the longitude and latitude of a rollup with a square "
                           "grid, as they are stored. If the squares lie in several UTM zones, "
                           "filter them to one, or give the grid a CRS, as in square:50:EPSG:3035");
    free_fit(&best);
    return status;
}

void gs_lattice_free(gs_lattice *lattice)
{
    if (lattice->crs)
        OSRRelease(lattice->crs);
    free(lattice->pixels);
}
