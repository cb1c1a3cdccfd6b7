/* Made-up scenes and searches for bench/catalog_search.py.
 *
 *     bench_catalog_load FIRST END CONFIG   adds those scenes to a catalog
 *     bench_catalog_load FIRST END          prints them as rows for PostgreSQL's COPY
 *     bench_catalog_load COUNT              prints searches, one JSON object a line
 *
 * Every load is spread over the same ten years, newest first, so a larger catalog is a denser one.
 */
#include "catalog/formats/stac.h"
#include "core/random.h"
#include "core/timestamp.h"
#include "pipeline/catalog_context.h"

#include <math.h>
#include <stdio.h>

#define FIRST_US (16436 * GS_DAY_US) /* 2015 */
#define DAYS 3650

enum {
    CITIES = 300,
    VOCABULARY = 5000,
    TITLE_WORDS = 3,
    DESCRIPTION_WORDS = 6,
    CORNERS = 4,
    BATCH = 16384,
};

typedef struct {
    const char *name;
    double share, size_deg, spread_deg; /* how far from a city; 0 for anywhere */
    int64_t duration_us;
} product;

static const product products[] = {
    {"optical", 0.35, 1, 0, 0},
    {"optical", 0.25, 1, 4, 0},
    {"radar", 0.15, 2.5, 8, 25 * GS_SECOND_US},
    {"aerial", 0.22, 0.12, 0.4, 0},
    {"composite", 0.03, 10, 0, 8 * GS_DAY_US},
};

typedef struct {
    double lon_deg, lat_deg;
} place;

static place anywhere(gs_random *random)
{
    double lon_deg = gs_random_between(random, -160, 160);
    return (place){lon_deg, gs_random_between(random, -55, 70)};
}

static place near_a_city(gs_random *random, double spread_deg)
{
    place city = anywhere(&(gs_random){gs_random_below(random, CITIES)});
    double east = gs_random_between(random, -1, 1), north = gs_random_between(random, -1, 1);
    return (place){city.lon_deg + east * spread_deg, city.lat_deg + north * spread_deg};
}

/* By Zipf's law. No stemmer changes these, so both sides index the very same words. */
static void append_word(gs_buffer *out, gs_random *random)
{
    if (out->size > 0)
        gs_buffer_append(out, " ", 1);
    for (int rank = (int)pow(VOCABULARY, gs_random_between(random, 0, 1)); rank > 0; rank /= 40)
        gs_buffer_append(out, (char[]){"bdfgkmnptv"[rank % 10], "aiou"[rank / 10 % 4]}, 2);
    gs_buffer_append(out, "k", 1);
}

typedef struct {
    place ring[CORNERS + 1];
} outline;

static double rounded(double angle_deg)
{
    return round(angle_deg * 1e3) / 1e3;
}

/* A square that leans as an orbit does. Its corners are its furthest west, south, east and north.
 */
static outline outline_at(place centre, double size_deg)
{
    static const place corners[CORNERS] = {
        {-0.55, -0.45}, {0.45, -0.55}, {0.55, 0.45}, {-0.45, 0.55}};
    outline shape;
    for (size_t i = 0; i <= CORNERS; i++)
        shape.ring[i] = (place){rounded(centre.lon_deg + corners[i % CORNERS].lon_deg * size_deg),
                                rounded(centre.lat_deg + corners[i % CORNERS].lat_deg * size_deg)};
    return shape;
}

static json_t *geojson_of(outline shape)
{
    json_t *ring = json_array();
    for (size_t i = 0; i <= CORNERS; i++)
        json_array_append_new(ring,
                              json_pack("[ff]", shape.ring[i].lon_deg, shape.ring[i].lat_deg));
    return json_pack("{s:s, s:[o]}", "type", "Polygon", "coordinates", ring);
}

typedef struct {
    int64_t first, end;
} load;

typedef struct {
    char id[24];
    const product *kind;
    int64_t time_us;
    outline footprint;
    gs_buffer title, description;
} scene;

/* Reuses the buffers of `out`. */
static void make_scene(load within, int64_t number, scene *out)
{
    gs_random random = {(uint64_t)number << 20U | 1U << 19U};
    const product *kind = products;
    for (double draw = gs_random_between(&random, 0, 1);
         draw > kind->share && kind < products + GS_COUNT(products) - 1; kind++)
        draw -= kind->share;
    snprintf(out->id, sizeof out->id, "S%08lld", (long long)number);
    out->kind = kind;
    double share = ((double)(within.end - number) - gs_random_between(&random, 0, 1)) /
                   fmax((double)(within.end - within.first), 1);
    out->time_us = FIRST_US + (int64_t)(share * DAYS * GS_DAY_US);
    out->footprint = outline_at(kind->spread_deg > 0 ? near_a_city(&random, kind->spread_deg)
                                                     : anywhere(&random),
                                kind->size_deg);
    out->title.size = out->description.size = 0;
    for (int i = 0; i < TITLE_WORDS + DESCRIPTION_WORDS; i++)
        append_word(i < TITLE_WORDS ? &out->title : &out->description, &random);
}

static void free_scene(scene *made)
{
    gs_buffer_free(&made->title);
    gs_buffer_free(&made->description);
}

/* ---- For PostgreSQL ---- */

static void append_lexemes(gs_buffer *row, const char *words, const char *place_and_weight)
{
    for (size_t size; *words; words += size + (words[size] == ' ')) {
        gs_buffer_append(row, words, size = strcspn(words, " "));
        gs_buffer_append(row, place_and_weight, strlen(place_and_weight));
    }
}

static void print_rows(load within)
{
    static const char polygon_wkb[] = "01030000000100000005000000", hex[] = "0123456789ABCDEF";
    scene made = {0};
    gs_buffer row = {0};
    for (int64_t number = within.first; number < within.end; number++, row.size = 0) {
        make_scene(within, number, &made);
        gs_buffer_printf(&row, "%s\t%s\t%s\t%s", made.id, gs_timestamp_format(made.time_us).text,
                         gs_timestamp_format(made.time_us + made.kind->duration_us).text,
                         polygon_wkb);
        const uint8_t *bytes = (const uint8_t *)&made.footprint;
        for (size_t i = 0; i < sizeof made.footprint; i++)
            gs_buffer_append(&row, (char[]){hex[bytes[i] / 16], hex[bytes[i] % 16]}, 2);
        gs_buffer_append(&row, "\t", 1);
        append_lexemes(&row, gs_buffer_text(&made.title), ":1A ");
        append_lexemes(&row, gs_buffer_text(&made.description), ":1 ");
        puts(gs_buffer_text(&row));
    }
    gs_buffer_free(&row);
    free_scene(&made);
}

/* ---- For the catalog ---- */

static json_t *blank_item(void)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:[ffff], s:[], s:{}, s:{s:s, s:s, s:s}}", "type",
                     "Feature", "stac_version", GS_STAC_VERSION, "id", "", "collection", "",
                     "geometry", geojson_of((outline){0}), "bbox", 0.0, 0.0, 0.0, 0.0, "links",
                     "assets", "properties", "datetime", "", "title", "", "description", "");
}

static void set_text(json_t *object, const char *key, const char *text)
{
    json_string_set_nocheck(json_object_get(object, key), text);
}

/* Making each Item anew would take a fifth of the load's time. */
static void fill_item(json_t *item, scene *made)
{
    json_t *properties = json_object_get(item, "properties"), *box = json_object_get(item, "bbox"),
           *rings = json_object_get(json_object_get(item, "geometry"), "coordinates");
    for (size_t i = 0; i <= CORNERS; i++) {
        place corner = made->footprint.ring[i];
        json_t *position = json_array_get(json_array_get(rings, 0), i);
        json_real_set(json_array_get(position, 0), corner.lon_deg);
        json_real_set(json_array_get(position, 1), corner.lat_deg);
        json_real_set(json_array_get(box, i % CORNERS), i % 2 ? corner.lat_deg : corner.lon_deg);
    }
    set_text(item, "id", made->id);
    set_text(item, "collection", made->kind->name);
    set_text(properties, "title", gs_buffer_text(&made->title));
    set_text(properties, "description", gs_buffer_text(&made->description));
    set_text(properties, "datetime", gs_timestamp_format(made->time_us).text);
    json_object_del(properties, "start_datetime");
    json_object_del(properties, "end_datetime");
    if (made->kind->duration_us > 0) {
        json_object_set(properties, "start_datetime", json_object_get(properties, "datetime"));
        json_object_set_new(
            properties, "end_datetime",
            json_string(gs_timestamp_format(made->time_us + made->kind->duration_us).text));
    }
}

static gs_status add_scenes(gs_catalog *catalog, load within, gs_error *err)
{
    gs_catalog_edit *edits = gs_alloc(BATCH, sizeof *edits);
    json_t *items = json_array();
    while (json_array_size(items) < BATCH)
        json_array_append_new(items, blank_item());
    scene made = {0};
    gs_status status = GS_OK;
    for (int64_t number = within.first; status == GS_OK && number < within.end;) {
        size_t count = 0;
        for (; count < BATCH && number < within.end; number++, count++) {
            json_t *item = json_array_get(items, count);
            make_scene(within, number, &made);
            fill_item(item, &made);
            edits[count] = (gs_catalog_edit){.key = gs_record_key(item), .document = item};
        }
        status = gs_catalog_write(catalog, edits, count, err);
    }
    for (bool done = false; status == GS_OK && !done;)
        status = gs_catalog_merge_step(catalog, &done, err);
    free_scene(&made);
    json_decref(items);
    free(edits);
    return status;
}

static gs_status fill_catalog(const char *config, load within, gs_error *err)
{
    gs_settings *settings;
    gs_catalog_context catalog_context = {0};
    gs_status status = gs_settings_load(config, &settings, err);
    if (status == GS_OK)
        status = gs_catalog_context_open(settings, GS_CATALOG_OR_NEW, &catalog_context, err);
    if (status == GS_OK)
        status = add_scenes(catalog_context.catalog, within, err);
    gs_catalog_context_close(&catalog_context);
    gs_settings_free(settings);
    return status;
}

/* ---- Searches ---- */

static void print_searches(int64_t count)
{
    static const struct {
        const char *name;
        double size_deg;
    } shapes[] = {{"city", 0.3}, {"region", 6}, {"world", 0}};
    static const int64_t periods_days[] = {30, 365, DAYS / 2};
    gs_random random = {1};
    for (size_t i = 0; i < (size_t)count; i++) {
        gs_buffer words = {0};
        for (uint64_t left = 1 + gs_random_below(&random, 2); left > 0; left--)
            append_word(&words, &random);
        int64_t days = periods_days[gs_random_below(&random, GS_COUNT(periods_days))],
                from_us = FIRST_US +
                          (int64_t)gs_random_below(&random, (uint64_t)(DAYS - days)) * GS_DAY_US;
        double size_deg = shapes[i % GS_COUNT(shapes)].size_deg;
        json_t *search =
            json_pack("{s:s, s:s, s:s++, s:o}", "shape", shapes[i % GS_COUNT(shapes)].name, "q",
                      gs_buffer_text(&words), "datetime", gs_timestamp_format(from_us).text, "/",
                      gs_timestamp_format(from_us + days * GS_DAY_US).text,
                      size_deg > 0 ? "intersects" : "bbox",
                      size_deg > 0 ? geojson_of(outline_at(near_a_city(&random, 0.1), size_deg))
                                   : json_pack("[iiii]", -180, -90, 180, 90));
        json_dumpf(search, stdout, JSON_COMPACT);
        puts("");
        json_decref(search);
        gs_buffer_free(&words);
    }
}

int main(int count, char **words)
{
    if (count < 2 || count > 4)
        return 2;
    load within = {strtoll(words[1], NULL, 10), count > 2 ? strtoll(words[2], NULL, 10) : 0};
    gs_error err;
    if (count == 2) {
        print_searches(within.first);
    } else if (count == 3) {
        print_rows(within);
    } else if (fill_catalog(words[3], within, &err) != GS_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    return 0;
}
