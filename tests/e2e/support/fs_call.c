/* Makes one call of io/fs/fs.h, so that a test can arrange the faults around it.
 *
 *     fs_call PATIENCE_MS write|replace|publish|read|list PATH
 *
 * Contents come from standard input and go to standard output. The exit code is the gs_status. */
#include "core/backoff.h"
#include "tests/unit/support/open_fs.h"

#include <stdio.h>

static gs_status list_names(gs_fs *fs, const char *folder, gs_buffer *out, gs_error *err)
{
    gs_listing listing;
    gs_status status = gs_fs_list(fs, folder, &listing, err);
    for (size_t i = 0; i < listing.count; i++)
        gs_buffer_printf(out, "%s\n", listing.items[i].name);
    gs_listing_free(&listing);
    return status;
}

static gs_status call(gs_fs *fs, const char *verb, const char *path, gs_bytes in, gs_buffer *out,
                      gs_error *err)
{
    if (strcmp(verb, "write") == 0)
        return gs_fs_write(fs, path, in, err);
    if (strcmp(verb, "replace") == 0)
        return gs_fs_replace(fs, path, in, err);
    if (strcmp(verb, "publish") == 0)
        return gs_fs_publish(fs, path, in, err);
    if (strcmp(verb, "read") == 0)
        return gs_fs_read(fs, path, out, err);
    if (strcmp(verb, "list") == 0)
        return list_names(fs, path, out, err);
    return gs_fail(err, GS_BAD_USAGE, "no such call: %s", verb);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return GS_BAD_USAGE;
    gs_backoff_set_timeout_ms(strtoll(argv[1], NULL, 10));
    gs_buffer in = {0}, out = {0};
    char block[BUFSIZ];
    while (!feof(stdin) && !ferror(stdin))
        gs_buffer_append(&in, block, fread(block, 1, sizeof block, stdin));

    gs_fs *fs;
    gs_error err;
    gs_status status = open_test_fs(argv[3], &fs, &err);
    if (status == GS_OK)
        status = call(fs, argv[2], argv[3], gs_buffer_bytes(&in), &out, &err);
    if (status == GS_OK)
        fputs(gs_buffer_text(&out), stdout);
    else
        fprintf(stderr, "%s\n", err.message);
    gs_fs_close(fs);
    gs_buffer_free(&in);
    gs_buffer_free(&out);
    return (int)status;
}
