#include "table/location.h"

#include "io/fs.h"

#include <strings.h>

static bool is_remote(const char *location)
{
    size_t scheme = strcspn(location, ":/");
    return strncmp(location + scheme, "://", 3) == 0 && strncasecmp(location, "file:", 5) != 0;
}

/* As realpath, for a path whose end may not exist yet. */
static char *resolve(const char *path)
{
    char *resolved = realpath(*path ? path : ".", NULL);
    if (resolved || !*path)
        return resolved ? resolved : gs_strdup(".");
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *folder = gs_strndup(path, slash ? GS_MAX((size_t)(slash - path), 1) : 0);
    char *parent = resolve(folder);
    if (!*name || strcmp(name, ".") == 0)
        resolved = gs_strdup(parent);
    else
        resolved = gs_format("%s/%s", strcmp(parent, "/") == 0 ? "" : parent, name);
    free(parent);
    free(folder);
    return resolved;
}

char *gs_location_uri(const char *location)
{
    if (is_remote(location)) {
        size_t size = strlen(location);
        while (location[size - 1] == '/')
            size--;
        return gs_strndup(location, size);
    }
    char *path = resolve(gs_fs_plain_path(location));
    char *uri = gs_format("file://%s", path);
    free(path);
    return uri;
}

gs_status gs_location_check_unnamed(const char *location, gs_error *err)
{
    if (!gs_fs_is_object_store(location))
        return GS_OK;
    return gs_fail(err, GS_BAD_CONFIG,
                   "%s is on an object store, where only a table in a metastore can lie", location);
}

/* What is compared of a URI. */
static const char *essence(const char *uri)
{
    return gs_fs_is_object_store(uri) ? strchr(uri, ':') : gs_fs_plain_path(uri);
}

bool gs_location_same(const char *a, const char *b)
{
    char *left = gs_location_uri(a), *right = gs_location_uri(b);
    bool same = is_remote(left) == is_remote(right) && strcmp(essence(left), essence(right)) == 0;
    free(left);
    free(right);
    return same;
}
