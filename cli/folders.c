#include "cli/folders.h"

#include "io/fs/find.h"

#include <sys/stat.h>

static gs_status add_files_below(const char *path, gs_strings *out, gs_error *err)
{
    char *folder = gs_fs_resolve(path);
    gs_fs *disk = NULL;
    gs_listing files = {0};
    gs_status status = gs_fs_open("/", NULL, &disk, err);
    if (status == GS_OK)
        status = gs_fs_walk(disk, folder, &files, NULL, err);
    if (status == GS_OK && files.count == 0)
        status =
            gs_fail(err, GS_BAD_INPUT, "%s holds no files, or only empty and hidden ones", path);
    for (size_t i = 0; i < files.count; i++)
        gs_strings_add(out, files.items[i].name);
    gs_listing_free(&files);
    gs_fs_close(disk);
    free(folder);
    return status;
}

gs_status gs_expand_folders(const gs_strings *paths, gs_strings *out, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < paths->count; i++) {
        struct stat info;
        if (stat(paths->items[i], &info) == 0 && S_ISDIR(info.st_mode))
            status = add_files_below(paths->items[i], out, err);
        else
            gs_strings_add(out, paths->items[i]);
    }
    return status;
}
