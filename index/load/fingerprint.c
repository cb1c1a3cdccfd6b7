#include "index/load/fingerprint.h"

#include "core/parallel.h"
#include "core/text.h"

#include <cpl_string.h>
#include <dirent.h>
#include <fcntl.h>
#include <gdal.h>
#include <geos_c.h>
#include <inttypes.h>
#include <ogr_srs_api.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

enum {
    /* Raise it when the same bytes and settings come to give other features. */
    READING_VERSION = 2,
    PIECE_BYTES = 4 << 20,
};

static XXH3_state_t new_hash(void)
{
    XXH3_state_t hash = {0};
    XXH3_128bits_reset_withSeed(&hash, READING_VERSION);
    return hash;
}

/* `text` may be NULL, which differs from "". */
static void add_text(XXH3_state_t *hash, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    XXH3_128bits_update(hash, &size, sizeof size);
    XXH3_128bits_update(hash, text ? text : "", size);
}

static void add_texts(XXH3_state_t *hash, const char *const *texts, size_t count)
{
    XXH3_128bits_update(hash, &count, sizeof count);
    for (size_t i = 0; i < count; i++)
        add_text(hash, texts[i]);
}

/* A file is hashed in pieces, so that threads can share the work. */
typedef struct {
    int file;
    size_t size;
    XXH128_hash_t *digests;
} pieces;

static gs_status hash_piece(void *context, size_t number, gs_error *err)
{
    const pieces *job = context;
    XXH3_state_t hash = new_hash();
    char block[1 << 16];
    size_t end = GS_MIN(job->size, (number + 1) * PIECE_BYTES);
    for (size_t at = number * PIECE_BYTES; at < end;) {
        ssize_t size = pread(job->file, block, GS_MIN(end - at, sizeof block), (off_t)at);
        if (size <= 0)
            return gs_fail(err, GS_FAILED, "the file cannot be read to its end");
        XXH3_128bits_update(&hash, block, (size_t)size);
        at += (size_t)size;
    }
    job->digests[number] = XXH3_128bits_digest(&hash);
    return GS_OK;
}

/* Adds the file's size to `*bytes`. False if it cannot be read to its end. */
static bool add_contents(XXH3_state_t *hash, const char *path, size_t *bytes)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    struct stat about;
    size_t size = fstat(file, &about) == 0 ? (size_t)about.st_size : 0;
    size_t count = (size + PIECE_BYTES - 1) / PIECE_BYTES;
    pieces job = {file, size, gs_alloc(count, sizeof *job.digests)};
    bool whole =
        gs_parallel_for(count, gs_processor_count(), hash_piece, &job, &(gs_error){0}) == GS_OK &&
        pread(file, &(char){0}, 1, (off_t)size) == 0;
    *bytes += size;
    XXH3_128bits_update(hash, job.digests, count * sizeof *job.digests);
    XXH3_128bits_update(hash, bytes, sizeof *bytes);
    free(job.digests);
    close(file);
    return whole;
}

/* A file's name counts, since it can decide the format and the sublayer. Its folder does not. */
static gs_dataset_fingerprint finish(XXH3_state_t *hash, const char *path, const char *crs)
{
    gs_dataset_fingerprint out = {0};
    gs_strings parts = {0};
    bool whole = gs_feature_file_parts(path, &parts, &(gs_error){0}) == GS_OK && parts.count > 0;
    /* GDAL takes a file's path in place of a CRS. */
    struct stat about;
    if (crs && stat(crs, &about) == 0 && S_ISREG(about.st_mode))
        gs_strings_add(&parts, crs);
    add_text(hash, crs);
    add_text(hash, basename(path));
    for (size_t i = 0; whole && i < parts.count; i++) {
        add_text(hash, basename(parts.items[i]));
        whole = add_contents(hash, parts.items[i], &out.bytes);
    }
    gs_strings_free(&parts);
    XXH128_hash_t digest = XXH3_128bits_digest(hash);
    if (whole)
        snprintf(out.text, sizeof out.text, "%016" PRIx64 "%016" PRIx64, digest.high64,
                 digest.low64);
    return out;
}

gs_dataset_fingerprint gs_layer_file_fingerprint(const gs_layer_options *options)
{
    XXH3_state_t hash = new_hash();
    const char *settings[] = {options->name, options->id_field, options->name_field,
                              options->sublayer, options->encoding};
    add_texts(&hash, settings, GS_COUNT(settings));
    add_texts(&hash, options->attributes, options->attribute_count);
    return finish(&hash, options->path, options->crs);
}

gs_dataset_fingerprint gs_cell_file_fingerprint(const gs_cell_options *options)
{
    XXH3_state_t hash = new_hash();
    const char *settings[] = {options->sublayer, options->encoding, options->longitude,
                              options->latitude, options->azimuth,  options->beam_width};
    add_texts(&hash, settings, GS_COUNT(settings));
    add_texts(&hash, options->key, options->key_count);
    return finish(&hash, options->path, options->crs);
}

/* A datum grid that is newly installed moves the shapes that are converted with it. */
static void add_proj_files(XXH3_state_t *hash)
{
    char **folders = OSRGetPROJSearchPaths();
    for (char **folder = folders; folder && *folder; folder++) {
        struct dirent **names;
        int count = scandir(*folder, &names, NULL, alphasort);
        for (int i = 0; i < count; i++) {
            char *path = gs_format("%s/%s", *folder, names[i]->d_name);
            struct stat about;
            if (stat(path, &about) == 0 && S_ISREG(about.st_mode)) {
                int64_t size_and_time[] = {about.st_size, about.st_mtime};
                add_text(hash, path);
                XXH3_128bits_update(hash, size_and_time, sizeof size_and_time);
            }
            free(path);
            free(names[i]);
        }
        if (count >= 0)
            free(names);
    }
    CSLDestroy(folders);
}

uint64_t gs_loader_fingerprint(void)
{
    static const char *const prefixes[] = {"CPL_", "GDAL_", "GML_",  "LIBKML_",
                                           "OGR_", "OSR_",  "PROJ_", "SHAPE_"};
    XXH3_state_t hash = new_hash();
    add_contents(&hash, "/proc/self/exe", &(size_t){0});
    add_text(&hash, GDALVersionInfo("VERSION_NUM"));
    add_text(&hash, GEOSversion());
    int proj[3];
    OSRGetPROJVersion(&proj[0], &proj[1], &proj[2]);
    XXH3_128bits_update(&hash, proj, sizeof proj);
    add_proj_files(&hash);
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < GS_COUNT(prefixes); i++)
            if (gs_text_starts_with(*variable, prefixes[i]))
                add_text(&hash, *variable);
    return XXH3_128bits_digest(&hash).low64;
}
