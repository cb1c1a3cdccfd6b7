#include "ingest/privacy/field_paths.h"

#include "core/case_fold.h"

#include <ctype.h>

char *gs_field_path_fold(gs_bytes path)
{
    gs_buffer folded = {0};
    for (const char *dot; (dot = memchr(path.data, '.', path.size));) {
        size_t size = (size_t)(dot - path.data);
        gs_append_folded_letters(&folded, (gs_bytes){path.data, size});
        gs_buffer_append(&folded, ".", 1);
        path = (gs_bytes){dot + 1, path.size - size - 1};
    }
    gs_append_folded_letters(&folded, path);
    return gs_buffer_text(&folded);
}

/* What is left of `path` once it has led to `name`, or NULL if it leads elsewhere. Both are folded.
 * A flat name such as "device.imei" counts as a member of "device". */
static const char *follow(const char *path, const char *name)
{
    for (; *name; name++) {
        if (*name == '.' && !*path)
            return path;
        if (*name == '.')
            continue;
        path += strspn(path, ".");
        if (*path++ != *name)
            return NULL;
    }
    return *path == '.' ? path + 1 : *path ? NULL : path;
}

static bool strip_ending(gs_bytes *name, const char *ending)
{
    size_t size = strlen(ending);
    bool has_it = name->size >= size && memcmp(name->data + name->size - size, ending, size) == 0;
    name->size -= has_it ? size : 0;
    return has_it;
}

/* Takes off "_text", "_input", "_input_<number>" or, if we numbered the name, "_<number>". */
static bool strip_suffix(gs_bytes *name, bool is_numbered)
{
    if (strip_ending(name, "_text") || strip_ending(name, "_input"))
        return true;
    gs_bytes stem = *name;
    while (stem.size > 0 && isdigit((uint8_t)stem.data[stem.size - 1]))
        stem.size--;
    bool is_ours = stem.size < name->size &&
                   (strip_ending(&stem, "_input_") || (is_numbered && strip_ending(&stem, "_")));
    if (is_ours)
        *name = stem;
    return is_ours;
}

bool gs_field_paths_follow(const gs_field_paths *paths, const char *name, bool is_numbered,
                           gs_field_paths *inner)
{
    bool ends_here = false;
    gs_bytes stem = gs_bytes_of(name);
    do {
        char *folded = gs_field_path_fold(stem);
        for (size_t i = 0; i < paths->count; i++) {
            const char *rest = follow(paths->items[i].rest, folded);
            if (rest && *rest)
                *gs_list_add(inner) = (gs_field_path){rest, paths->items[i].found};
            else if (rest)
                ends_here = *paths->items[i].found = true;
        }
        free(folded);
    } while (strip_suffix(&stem, is_numbered));
    return ends_here;
}

gs_field_match gs_field_path_match(const char *path, const char *name)
{
    char *folded = gs_field_path_fold(gs_bytes_of(path));
    gs_field_paths paths = {.items = &(gs_field_path){folded, &(bool){false}}, .count = 1},
                   inner = {0};
    bool ends_there = gs_field_paths_follow(&paths, name, false, &inner);
    free(inner.items);
    free(folded);
    return ends_there        ? GS_PATH_ENDS_THERE
           : inner.count > 0 ? GS_PATH_LEADS_INTO
                             : GS_PATH_LEADS_ELSEWHERE;
}
