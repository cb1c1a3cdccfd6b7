#include "table/location.h"

#include "io/fs/find.h"

char *gs_location_uri(const char *location)
{
    if (gs_fs_is_remote(location)) {
        size_t size = strlen(location);
        while (location[size - 1] == '/')
            size--;
        return gs_strndup(location, size);
    }
    char *path = gs_fs_resolve(location);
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
static const char *comparable_part(const char *uri)
{
    return gs_fs_is_object_store(uri) ? strchr(uri, ':') : gs_fs_plain_path(uri);
}

bool gs_location_same(const char *a, const char *b)
{
    char *left = gs_location_uri(a), *right = gs_location_uri(b);
    bool same = gs_fs_is_remote(left) == gs_fs_is_remote(right) &&
                strcmp(comparable_part(left), comparable_part(right)) == 0;
    free(left);
    free(right);
    return same;
}
