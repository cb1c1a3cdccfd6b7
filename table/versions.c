#include "table/versions.h"

#include "core/text.h"
#include "io/deflate.h"
#include "table/metadata_json.h"

#include <strings.h>

enum {
    MAX_JSON_BYTES = 1 << 30
};

const char *gs_metadata_property(const json_t *metadata, const char *key)
{
    return gs_json_text_or_null(json_object_get(metadata, "properties"), key);
}

bool gs_metadata_says(const json_t *metadata, const char *key, const char *word)
{
    const char *value = gs_metadata_property(metadata, key);
    return value && strcasecmp(value, word) == 0;
}

int64_t gs_metadata_kept(const json_t *metadata, const char *property)
{
    const char *text = gs_metadata_property(metadata, property);
    int64_t count = text ? strtoll(text, NULL, 10) : 0;
    if (count > 0)
        return count;
    bool snapshots = strcmp(property, GS_KEPT_SNAPSHOTS) == 0;
    return strtoll(snapshots ? GS_DEFAULT_KEPT_SNAPSHOTS : GS_DEFAULT_KEPT_VERSIONS, NULL, 10);
}

json_t *gs_metadata_current_snapshot(const json_t *metadata)
{
    return gs_metadata_snapshot(metadata, json_object_get(metadata, "current-snapshot-id"));
}

bool gs_metadata_follows(const json_t *metadata, const char *path)
{
    const json_t *log = json_object_get(metadata, "metadata-log");
    for (size_t i = 0; i < json_array_size(log); i++)
        if (strcmp(gs_json_text(json_array_get(log, i), "metadata-file"), path) == 0)
            return true;
    return false;
}

gs_metadata_version gs_metadata_version_of(json_t *metadata)
{
    gs_metadata_version version = {.metadata = json_incref(metadata)};
    gs_json_append(&version.json, metadata);
    return version;
}

void gs_metadata_version_free(gs_metadata_version *version)
{
    json_decref(version->metadata);
    gs_buffer_free(&version->json);
    free(version->path);
    *version = (gs_metadata_version){0};
}

/* ---- Files ---- */

static bool is_gzipped(const char *path)
{
    return gs_text_ends_in(path, ".gz.metadata.json") || gs_text_ends_in(path, ".gz");
}

static gs_status read_json(gs_fs *fs, const char *path, gs_buffer *out, gs_error *err)
{
    if (!is_gzipped(path))
        return gs_fs_read(fs, path, out, err);
    gs_buffer packed = {0};
    gs_status status = gs_fs_read(fs, path, &packed, err);
    if (status == GS_OK &&
        !gs_inflate(gs_buffer_bytes(&packed), GS_DEFLATE_GZIP, MAX_JSON_BYTES, out))
        status = gs_fail(err, GS_BAD_INPUT, "%s: it is not a whole gzip file", path);
    gs_buffer_free(&packed);
    return status;
}

gs_status gs_metadata_version_read(gs_fs *fs, gs_metadata_version *version, gs_error *err)
{
    gs_status status = read_json(fs, version->path, &version->json, err);
    if (status != GS_OK)
        return status;
    json_error_t problem;
    version->metadata =
        json_loadb(gs_buffer_text(&version->json), version->json.size, JSON_ALLOW_NUL, &problem);
    return version->metadata
               ? GS_OK
               : gs_fail(err, GS_BAD_INPUT, "%s: it is damaged: %s", version->path, problem.text);
}

gs_status gs_metadata_version_write(gs_fs *fs, const gs_metadata_version *version,
                                    gs_fs_write_function *write, gs_error *err)
{
    gs_buffer packed = {0};
    if (is_gzipped(version->path))
        gs_deflate(gs_buffer_bytes(&version->json), GS_DEFLATE_GZIP, GS_DEFLATE_FASTEST, &packed);
    gs_status status =
        write(fs, version->path, gs_buffer_bytes(packed.data ? &packed : &version->json), err);
    gs_buffer_free(&packed);
    return status;
}

const char *gs_metadata_version_suffix(const gs_metadata_version *version)
{
    return gs_metadata_says(version->metadata, GS_VERSION_CODEC, "gzip") ? ".gz.metadata.json"
                                                                         : ".metadata.json";
}

gs_status gs_metadata_version_is_intact(gs_fs *fs, const gs_metadata_version *version, bool *intact,
                                        gs_error *err)
{
    gs_buffer json = {0};
    gs_status status = version->path ? read_json(fs, version->path, &json, err) : GS_OK;
    *intact =
        status == GS_OK && gs_bytes_equal(gs_buffer_bytes(&json), gs_buffer_bytes(&version->json));
    gs_buffer_free(&json);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

bool gs_is_metastore_version_name(const char *name)
{
    size_t digits = strspn(name, "0123456789");
    return digits >= 5 && name[digits] == '-' && strstr(name, ".metadata.json");
}
