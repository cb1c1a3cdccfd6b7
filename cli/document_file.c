#include "cli/catalog/commands.h"

#include "catalog/formats/convert.h"

#include <errno.h>
#include <stdio.h>

gs_status gs_read_document(const char *path, gs_buffer *out, gs_error *err)
{
    bool is_named = strcmp(path, "-") != 0;
    FILE *file = is_named ? fopen(path, "rb") : stdin;
    char block[1 << 16];
    while (file && !feof(file) && !ferror(file) && out->size <= GS_MAX_DOCUMENT_BYTES)
        gs_buffer_append(out, block, fread(block, 1, sizeof block, file));
    gs_status status = !file || ferror(file)
                           ? gs_fail(err, GS_FAILED, "cannot read %s: %s", path, strerror(errno))
                           : GS_OK;
    if (file && is_named)
        fclose(file);
    return status;
}
