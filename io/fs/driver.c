#include "io/fs/driver.h"

#include <inttypes.h>
#include <libgen.h>

void gs_listing_free(gs_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->items[i].name);
    free(listing->items);
    *listing = (gs_listing){0};
}

void gs_fs_move_buffer(gs_buffer *from, gs_buffer *to)
{
    if (to->data) {
        gs_buffer_append(to, from->data, from->size);
        gs_buffer_free(from);
    } else {
        *to = *from;
        *from = (gs_buffer){0};
    }
}

char *gs_fs_parent(const char *path)
{
    char *copy = gs_strdup(path);
    char *parent = gs_strdup(dirname(copy));
    free(copy);
    return parent;
}

gs_status gs_fs_fail_short(int64_t offset, size_t size, gs_error *err)
{
    return gs_fail(err, GS_BAD_INPUT, "the file ends before byte %" PRId64 "; it was cut short",
                   offset + (int64_t)size);
}
