#include "index/grid/grid.h"

#include "index/geometry/wgs84.h"
#include "index/grid/builtin.h"

#include <dlfcn.h>
#include <math.h>
#include <strings.h>

enum {
    CHUNK_ROWS = 256,
    /* Within these limits, no cell in a box is several times as wide as those at its corners. */
    EVEN_BOX_DEG = 10,
    EVEN_LATITUDE_DEG = 75,
    CELL_WIDTHS_OF_MARGIN = 4,
};

static const gs_grid_plugin *const builtins[] = {
    &gs_grid_geosot, &gs_grid_geohash, &gs_grid_s2, &gs_grid_h3, &gs_grid_square,
};

struct gs_grid {
    const gs_grid_plugin *plugin;
    void *state, *library;
    gs_type type;
};

gs_grid_options gs_grid_options_of(const char *spec)
{
    const char *colon = strchrnul(spec, ':');
    char *head = gs_strndup(spec, (size_t)(colon - spec));
    gs_grid_options options = {.parameter = *colon ? gs_strdup(colon + 1) : NULL};
    *(strchr(head, '/') ? &options.library : &options.type) = head;
    return options;
}

void gs_grid_options_free(gs_grid_options *options)
{
    free(options->type);
    free(options->library);
    free(options->parameter);
    free(options->crs);
    *options = (gs_grid_options){0};
}

static gs_status find_builtin(gs_grid *grid, const char *type, gs_error *err)
{
    gs_buffer names = {0};
    for (size_t i = 0; i < GS_COUNT(builtins); i++) {
        if (strcasecmp(builtins[i]->name, type) == 0)
            grid->plugin = builtins[i];
        const char *separator = i == 0 ? "" : i + 1 < GS_COUNT(builtins) ? ", " : " or ";
        gs_buffer_printf(&names, "%s%s", separator, builtins[i]->name);
    }
    gs_status status =
        grid->plugin
            ? GS_OK
            : gs_fail(err, GS_BAD_CONFIG,
                      "no such grid; choose %s, or give the path of a library, as in ./libmine.so",
                      gs_buffer_text(&names));
    gs_buffer_free(&names);
    return status;
}

static bool is_column_name(const char *name)
{
    return name && *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static gs_status load_library(gs_grid *grid, const char *path, gs_error *err)
{
    /* Without a slash, dlopen would search the system's folders instead of the current one. */
    char *local = gs_format("%s%s", strchr(path, '/') ? "" : "./", path);
    grid->library = dlopen(local, RTLD_NOW | RTLD_LOCAL);
    free(local);
    if (!grid->library)
        return gs_fail(err, GS_BAD_CONFIG, "cannot load the library: %s", dlerror());
    const gs_grid_plugin *plugin = dlsym(grid->library, "geosluice_grid");
    if (!plugin)
        return gs_fail(err, GS_BAD_CONFIG, "the library does not export \"geosluice_grid\"");
    if (plugin->abi_version != GS_GRID_ABI_VERSION)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the library has grid interface version %u and this geosluice has %d; "
                       "rebuild it against this geosluice's index/grid_plugin.h",
                       plugin->abi_version, GS_GRID_ABI_VERSION);
    if (!is_column_name(plugin->name))
        return gs_fail(err, GS_BAD_CONFIG,
                       "the grid's name must be lower-case letters, digits and underscores");
    if (!plugin->open || !plugin->close || !plugin->locate || !plugin->format || !plugin->outline ||
        !plugin->parent)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the grid must set open, close, locate, format, outline and parent");
    grid->plugin = plugin;
    return GS_OK;
}

static gs_status open_state(gs_grid *grid, const gs_grid_options *options, gs_error *err)
{
    static const gs_type types[] = {[GS_GRID_AS_TEXT] = {.kind = GS_STRING},
                                    [GS_GRID_AS_LONG] = {.kind = GS_INT64},
                                    [GS_GRID_AS_DECIMAL] = {.kind = GS_DECIMAL, .length = 20}};
    if (options->crs && grid->plugin != &gs_grid_square)
        return gs_fail(err, GS_BAD_CONFIG, "only a square grid takes a crs");
    char *parameter = gs_format("%s%s%s", options->parameter ? options->parameter : "",
                                options->crs ? ":" : "", options->crs ? options->crs : "");
    gs_grid_opening opening = {.problem = "the grid refused its parameter"};
    grid->state = grid->plugin->open(parameter, &opening);
    free(parameter);
    if (!grid->state)
        return gs_fail(err, GS_BAD_CONFIG, "%.*s", (int)sizeof opening.problem, opening.problem);
    if (opening.stored_as >= GS_COUNT(types))
        return gs_fail(err, GS_BAD_CONFIG, "the grid's stored_as is not a GS_GRID_AS_ value");
    grid->type = types[opening.stored_as];
    return GS_OK;
}

gs_status gs_grid_open(const gs_grid_options *options, gs_grid **out, gs_error *err)
{
    *out = NULL;
    if (!options->type == !options->library)
        return gs_fail(err, GS_BAD_CONFIG, "a grid needs either a type or a library");
    gs_grid *grid = gs_alloc(1, sizeof *grid);
    gs_status status = options->type ? find_builtin(grid, options->type, err)
                                     : load_library(grid, options->library, err);
    if (status == GS_OK)
        status = open_state(grid, options, err);
    if (status != GS_OK) {
        gs_grid_free(grid);
        return gs_fail_in(err, status, "grid \"%s\"",
                          options->type ? options->type : options->library);
    }
    *out = grid;
    return GS_OK;
}

void gs_grid_free(gs_grid *grid)
{
    if (!grid)
        return;
    if (grid->state)
        grid->plugin->close(grid->state);
    if (grid->library)
        dlclose(grid->library);
    free(grid);
}

const char *gs_grid_name(const gs_grid *grid)
{
    return grid->plugin->name;
}

gs_type gs_grid_type(const gs_grid *grid)
{
    return grid->type;
}

static bool are_ordinary(const double *lon_deg, const double *lat_deg, size_t count)
{
    size_t ordinary = 0;
    for (size_t i = 0; i < count; i++)
        ordinary += isless(fabs(lon_deg[i]), 180) & islessequal(fabs(lat_deg[i]), 90);
    return ordinary == count;
}

/* Gives the plug-in only valid positions, with longitude -180 as 180. */
static void locate_chunk(gs_grid *grid, const gs_points *points, size_t first, size_t count,
                         uint64_t *ids)
{
    if (are_ordinary(points->lon_deg + first, points->lat_deg + first, count)) {
        grid->plugin->locate(grid->state, points->lon_deg + first, points->lat_deg + first, count,
                             ids);
        return;
    }
    double lons_deg[CHUNK_ROWS], lats_deg[CHUNK_ROWS];
    uint64_t found[CHUNK_ROWS];
    size_t rows[CHUNK_ROWS], placed = 0;
    for (size_t i = 0; i < count; i++) {
        double lon_deg = points->lon_deg[first + i], lat_deg = points->lat_deg[first + i];
        ids[i] = GS_GRID_NO_CELL;
        if (fabs(lon_deg) <= 180 && fabs(lat_deg) <= 90) {
            lons_deg[placed] = lon_deg == -180 ? 180 : lon_deg;
            lats_deg[placed] = lat_deg;
            rows[placed++] = i;
        }
    }
    if (placed > 0)
        grid->plugin->locate(grid->state, lons_deg, lats_deg, placed, found);
    for (size_t i = 0; i < placed; i++)
        ids[rows[i]] = found[i];
}

void gs_grid_locate(gs_grid *grid, const gs_points *points, uint64_t *ids)
{
    for (size_t first = 0; first < points->rows; first += CHUNK_ROWS)
        locate_chunk(grid, points, first, GS_MIN(points->rows - first, CHUNK_ROWS), ids + first);
}

static void append_texts(gs_grid *grid, const uint64_t *ids, size_t count, gs_column *out)
{
    uint64_t cells[CHUNK_ROWS];
    gs_grid_text texts[CHUNK_ROWS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (ids[i] != GS_GRID_NO_CELL)
            cells[found++] = ids[i];
    if (found > 0)
        grid->plugin->format(grid->state, cells, found, texts);

    size_t first = out->rows, end = out->values.size;
    int32_t *ends = gs_buffer_extend(&out->offsets, count * sizeof *ends);
    gs_buffer_reserve(&out->values, found * sizeof *texts);
    const gs_grid_text *next = texts;
    for (size_t i = 0; i < count; i++) {
        if (ids[i] != GS_GRID_NO_CELL) {
            /* Copying a constant size takes no call. */
            memcpy(out->values.data + end, next, sizeof *next);
            end += strnlen(next++->text, GS_GRID_TEXT_SIZE);
        }
        ends[i] = (int32_t)end;
    }
    out->values.size = end;
    out->rows += count;
    for (size_t i = 0; i < count && found < count; i++)
        if (ids[i] == GS_GRID_NO_CELL)
            gs_column_set_null(out, first + i);
}

static void append_numbers(const uint64_t *ids, size_t count, gs_column *out)
{
    size_t first = out->rows, words = gs_type_width(out->type) / sizeof *ids;
    uint64_t *values = gs_column_extend(out, count);
    memset(values, 0, count * words * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i * words] = ids[i];
        if (ids[i] == GS_GRID_NO_CELL)
            gs_column_set_null(out, first + i);
    }
}

void gs_grid_append_ids(gs_grid *grid, const uint64_t *ids, size_t count, gs_column *out)
{
    if (grid->type.kind != GS_STRING)
        append_numbers(ids, count, out);
    else
        for (size_t first = 0; first < count; first += CHUNK_ROWS)
            append_texts(grid, ids + first, GS_MIN(count - first, CHUNK_ROWS), out);
}

void gs_grid_append(gs_grid *grid, const gs_points *points, gs_column *out)
{
    for (size_t first = 0; first < points->rows; first += CHUNK_ROWS) {
        uint64_t ids[CHUNK_ROWS];
        size_t count = GS_MIN(points->rows - first, CHUNK_ROWS);
        locate_chunk(grid, points, first, count, ids);
        gs_grid_append_ids(grid, ids, count, out);
    }
}

gs_grid_text gs_grid_format(gs_grid *grid, uint64_t id)
{
    gs_grid_text text = {0};
    if (id != GS_GRID_NO_CELL)
        grid->plugin->format(grid->state, &id, 1, &text);
    return text;
}

size_t gs_grid_outline(gs_grid *grid, uint64_t id, gs_grid_corner corners[GS_GRID_MAX_CORNERS])
{
    return id == GS_GRID_NO_CELL ? 0 : grid->plugin->outline(grid->state, id, corners);
}

/* Corners are averaged as directions from the Earth's centre, which holds at ±180 and the poles. */
static gs_grid_corner mean_of_corners(gs_grid *grid, uint64_t id)
{
    gs_grid_corner corners[GS_GRID_MAX_CORNERS];
    size_t count = gs_grid_outline(grid, id, corners);
    double x = 0, y = 0, z = 0;
    for (size_t i = 0; i < count; i++) {
        double lon = corners[i].lon_deg * GS_RADIANS_PER_DEG,
               lat = corners[i].lat_deg * GS_RADIANS_PER_DEG;
        x += cos(lat) * cos(lon);
        y += cos(lat) * sin(lon);
        z += sin(lat);
    }
    if (count == 0)
        return (gs_grid_corner){NAN, NAN};
    return (gs_grid_corner){atan2(y, x) / GS_RADIANS_PER_DEG,
                            atan2(z, hypot(x, y)) / GS_RADIANS_PER_DEG};
}

void gs_grid_centres(gs_grid *grid, const uint64_t *ids, size_t count, double *lon_deg,
                     double *lat_deg)
{
    gs_grid_corner centre = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || ids[i] != ids[i - 1])
            centre = grid->plugin == &gs_grid_square ? gs_grid_square_centre(grid->state, ids[i])
                                                     : mean_of_corners(grid, ids[i]);
        lon_deg[i] = centre.lon_deg;
        lat_deg[i] = centre.lat_deg;
    }
}

/* How far the cell at a point reaches from it along either axis; infinite if there is none. */
static double reach_deg(gs_grid *grid, gs_grid_corner at)
{
    uint64_t id;
    gs_grid_locate(grid, &(gs_points){.rows = 1, &at.lon_deg, &at.lat_deg}, &id);
    gs_grid_corner corners[GS_GRID_MAX_CORNERS];
    size_t count = gs_grid_outline(grid, id, corners);
    double reach = count > 0 ? 0 : INFINITY;
    for (size_t i = 0; i < count; i++)
        reach = fmax(reach, fmax(fabs(corners[i].lon_deg - at.lon_deg),
                                 fabs(corners[i].lat_deg - at.lat_deg)));
    return reach;
}

gs_box gs_grid_bound_centres(gs_grid *grid, gs_box points)
{
    gs_grid_corner corners[4];
    double margin_deg = 0;
    for (size_t i = 0, count = gs_grid_box(points, corners); i < count; i++)
        margin_deg = fmax(margin_deg, CELL_WIDTHS_OF_MARGIN * reach_deg(grid, corners[i]));
    gs_box box = {points.west_deg - margin_deg, points.south_deg - margin_deg,
                  points.east_deg + margin_deg, points.north_deg + margin_deg};
    bool is_sure = !grid->library && box.west_deg > -180 && box.east_deg < 180 &&
                   fmax(box.north_deg, -box.south_deg) < EVEN_LATITUDE_DEG &&
                   fmax(box.east_deg - box.west_deg, box.north_deg - box.south_deg) < EVEN_BOX_DEG;
    return is_sure ? box : (gs_box){-180, -90, 180, 90};
}
