#include "io/fs_find.h"

#include "core/text.h"
#include "io/fs_driver.h"

#include <fnmatch.h>
#include <strings.h>

bool gs_fs_is_remote(const char *location)
{
    return gs_fs_plain_path(location) != location && strncasecmp(location, "file:", 5) != 0;
}

char *gs_fs_cluster_of(const char *location)
{
    const char *path = gs_fs_plain_path(location);
    size_t size = strlen(location) - (gs_text_ends_in(location, path) ? strlen(path) : 0);
    return gs_strndup(location, gs_fs_is_remote(location) ? size : 0);
}

static char *join(const char *folder, const char *name)
{
    return gs_format("%s%s%s", folder, gs_text_ends_in(folder, "/") ? "" : "/", name);
}

static char *resolve_local(const char *path)
{
    char *real = realpath(path, NULL), *parent = gs_fs_parent(path);
    if (!real && strcmp(parent, path) != 0) {
        char *real_parent = resolve_local(parent);
        const char *name = basename(path);
        real = *name && strcmp(name, ".") != 0 ? join(real_parent, name) : gs_strdup(real_parent);
        free(real_parent);
    }
    free(parent);
    return real ? real : gs_strdup(path);
}

char *gs_fs_resolve(const char *folder)
{
    char *cluster = gs_fs_cluster_of(folder);
    gs_buffer tidy = {0};
    gs_buffer_printf(&tidy, "%s", cluster);
    const char *path = gs_fs_plain_path(folder);
    bool is_root = !path[strspn(path, "/")];
    for (const char *c = path; *c; c++)
        if (*c != '/' || (c[1] ? c[1] != '/' : is_root))
            gs_buffer_append(&tidy, c, 1);
    char *resolved =
        *cluster ? gs_strdup(gs_buffer_text(&tidy)) : resolve_local(gs_buffer_text(&tidy));
    gs_buffer_free(&tidy);
    free(cluster);
    return resolved;
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_PERIOD) == 0;
}

/* A partition's name may start with an underscore, and `hdfs dfs -put` writes under that ending. */
static bool is_hidden(const char *name)
{
    return *name == '.' || (*name == '_' && !strchr(name, '=')) || matches("*._COPYING_", name);
}

/* Such tables keep the files of rows that were since changed or deleted. */
static gs_status check_is_plain(const char *folder, const gs_file_info *entry, gs_error *err)
{
    static const struct {
        const char *pattern, *kind;
    } signs[] = {
        {"_delta_log", "Delta Lake"},
        {".hoodie", "Hudi"},
        {"*delta_[0-9][0-9][0-9][0-9][0-9][0-9][0-9]*_[0-9]*", "transactional Hive"},
    };
    for (size_t i = 0; entry->is_folder && i < GS_COUNT(signs); i++)
        if (matches(signs[i].pattern, entry->name))
            return gs_fail(err, GS_BAD_INPUT,
                           "%s is a %s table, whose files may hold deleted rows; save it as plain "
                           "Parquet first",
                           folder, signs[i].kind);
    return GS_OK;
}

static void add_file(gs_listing *out, const char *path, gs_file_info file)
{
    file.name = gs_strdup(path);
    *gs_list_add(out) = file;
}

gs_status gs_fs_walk(gs_fs *fs, const char *folder, gs_listing *out, gs_strings *drafts,
                     gs_error *err)
{
    gs_listing entries;
    gs_status status = gs_fs_list(fs, folder, &entries, err);
    for (size_t i = 0; status == GS_OK && i < entries.count; i++) {
        const gs_file_info *entry = &entries.items[i];
        char *path = join(folder, entry->name);
        status = check_is_plain(folder, entry, err);
        if (status == GS_OK && entry->is_folder && !is_hidden(entry->name))
            status = gs_fs_walk(fs, path, out, drafts, err);
        else if (entry->size > 0 && !is_hidden(entry->name))
            add_file(out, path, *entry);
        else if (entry->size > 0 && drafts && matches(".*-*-*-*-*.tmp", entry->name))
            gs_strings_add(drafts, path);
        free(path);
    }
    gs_listing_free(&entries);
    return status;
}

static gs_status add_match(gs_fs *fs, const char *path, gs_listing *out, gs_error *err)
{
    gs_file_info info;
    gs_status status = gs_fs_stat(fs, path, &info, err);
    if (status == GS_OK && info.is_folder)
        return gs_fs_walk(fs, path, out, NULL, err);
    if (status == GS_OK)
        add_file(out, path, info);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

static gs_status descend(gs_fs *fs, const char *path, const char *pattern, gs_listing *out,
                         gs_error *err)
{
    pattern += strspn(pattern, "/");
    if (!*pattern)
        return add_match(fs, path, out, err);
    char *step = gs_strndup(pattern, strcspn(pattern, "/"));
    const char *rest = pattern + strlen(step);
    gs_status status = GS_OK;
    gs_listing entries = {0};
    bool takes_all = strcmp(step, "*") == 0;
    /* A plain name needs no right to list its folder. */
    if (!strpbrk(step, "*?[\\"))
        add_file(&entries, step, (gs_file_info){.is_folder = true});
    else
        status = gs_fs_list(fs, path, &entries, err);
    for (size_t i = 0; status == GS_OK && i < entries.count; i++) {
        const gs_file_info *entry = &entries.items[i];
        if (!matches(step, entry->name) || (*rest && !entry->is_folder))
            continue;
        char *next = join(path, entry->name);
        if (takes_all)
            status = check_is_plain(path, entry, err);
        if (status == GS_OK && !(takes_all && is_hidden(entry->name)))
            status = descend(fs, next, rest, out, err);
        free(next);
    }
    gs_listing_free(&entries);
    free(step);
    return status;
}

gs_status gs_fs_glob(gs_fs *fs, const char *folder, const char *pattern, gs_listing *out,
                     gs_error *err)
{
    /* The last braces to open have none inside them. */
    const char *open = strrchr(pattern, '{'), *close = open ? strchr(open, '}') : NULL;
    if (!close)
        return descend(fs, folder, pattern, out, err);
    gs_status status = GS_OK;
    for (const char *choice = open + 1; status == GS_OK && choice <= close;) {
        int size = (int)strcspn(choice, ",}");
        char *chosen =
            gs_format("%.*s%.*s%s", (int)(open - pattern), pattern, size, choice, close + 1);
        status = gs_fs_glob(fs, folder, chosen, out, err);
        free(chosen);
        choice += size + 1;
    }
    return status;
}
