#include "io/fs/find.h"

#include "core/text.h"
#include "io/fs/driver.h"

#include <fnmatch.h>
#include <strings.h>

bool gs_fs_is_remote(const char *location)
{
    return gs_fs_plain_path(location) != location &&
           !gs_text_starts_with_any_case(location, "file:");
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

static bool is_pattern(const char *name)
{
    return strpbrk(name, "*?[\\");
}

/* A partition's name may start with an underscore, and `hdfs dfs -put` writes under that ending. */
static bool is_hidden(const char *name)
{
    return *name == '.' || (*name == '_' && !strchr(name, '=')) || matches("*._COPYING_", name);
}

#define ICEBERG "an Iceberg"

/* Such tables keep the files of rows that were since changed or deleted. */
static gs_status refuse_table(const char *folder, const char *kind, gs_error *err)
{
    return gs_fail(
        err, GS_BAD_INPUT, "%s is %s table, whose files may hold deleted rows; %s", folder, kind,
        strcmp(kind, ICEBERG) == 0 ? "give its own folder to \"source.iceberg\" or to enrich"
                                   : "save it as plain Parquet first");
}

/* The subfolders that show a folder to be a table. */
static const struct {
    const char *pattern, *kind;
} TABLE_SIGNS[] = {
    {"_delta_log", "a Delta Lake"},
    {".hoodie", "a Hudi"},
    {"*delta_[0-9][0-9][0-9][0-9][0-9][0-9][0-9]*_[0-9]*", "a transactional Hive"},
};

static gs_status check_is_plain(const char *folder, const gs_file_info *entry, gs_error *err)
{
    for (size_t i = 0; entry->is_folder && i < GS_COUNT(TABLE_SIGNS); i++)
        if (matches(TABLE_SIGNS[i].pattern, entry->name))
            return refuse_table(folder, TABLE_SIGNS[i].kind, err);
    return GS_OK;
}

static gs_status check_is_not_iceberg(gs_fs *fs, const char *folder, gs_error *err)
{
    char *metadata = join(folder, "metadata");
    gs_listing entries;
    gs_status status = gs_fs_list(fs, metadata, &entries, err);
    if (status != GS_UNAVAILABLE)
        status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < entries.count; i++)
        if (matches("*.metadata.json*", entries.items[i].name))
            status = refuse_table(folder, ICEBERG, err);
    gs_listing_free(&entries);
    free(metadata);
    return status;
}

/* Asks for each sign by name, since the folders above an input may be huge, or not ours to list. */
static gs_status check_has_no_log(gs_fs *fs, const char *folder, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < GS_COUNT(TABLE_SIGNS); i++) {
        if (is_pattern(TABLE_SIGNS[i].pattern))
            continue;
        char *path = join(folder, TABLE_SIGNS[i].pattern);
        gs_file_info info;
        status = gs_fs_stat(fs, path, &info, err);
        if (status == GS_OK && info.is_folder)
            status = refuse_table(folder, TABLE_SIGNS[i].kind, err);
        else if (status != GS_UNAVAILABLE)
            status = GS_OK;
        free(path);
    }
    return status;
}

/* Checks the folders above `path`, except those that were checked for `previous`. */
static gs_status check_ancestors(gs_fs *fs, const char *path, const char *previous, gs_error *err)
{
    gs_status status = GS_OK;
    for (const char *slash = strchr(gs_fs_plain_path(path) + 1, '/'); status == GS_OK && slash;
         slash = strchr(slash + 1, '/')) {
        size_t size = (size_t)(slash - path);
        if (strncmp(path, previous, size + 1) == 0)
            continue;
        char *folder = gs_strndup(path, size);
        const char *name = basename(folder);
        char *parent = gs_strndup(folder, GS_MAX((size_t)(name - folder) - 1, (size_t)1));
        if (strcmp(name, "data") == 0 || strcmp(name, "metadata") == 0)
            status = check_is_not_iceberg(fs, parent, err);
        if (status == GS_OK && !strchr(name, '='))
            status = check_has_no_log(fs, folder, err);
        free(parent);
        free(folder);
    }
    return status;
}

gs_status gs_fs_check_outside_tables(gs_fs *fs, const gs_listing *files, gs_error *err)
{
    gs_status status = GS_OK;
    char *previous = gs_strdup("");
    for (size_t i = 0; status == GS_OK && i < files->count; i++) {
        char *path = gs_fs_resolve(files->items[i].name);
        status = check_ancestors(fs, path, previous, err);
        free(previous);
        previous = path;
    }
    free(previous);
    return status;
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
    if (!is_pattern(step))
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

static void expand_braces(const char *pattern, gs_strings *out)
{
    /* The last braces to open have none inside them. */
    const char *open = strrchr(pattern, '{'), *close = open ? strchr(open, '}') : NULL;
    if (!close) {
        gs_strings_add(out, pattern);
        return;
    }
    for (const char *choice = open + 1; choice <= close;) {
        int size = (int)strcspn(choice, ",}");
        char *chosen =
            gs_format("%.*s%.*s%s", (int)(open - pattern), pattern, size, choice, close + 1);
        expand_braces(chosen, out);
        free(chosen);
        choice += size + 1;
    }
}

gs_status gs_fs_glob(gs_fs *fs, const char *folder, const char *pattern, gs_listing *out,
                     gs_error *err)
{
    gs_strings patterns = {0};
    expand_braces(pattern, &patterns);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < patterns.count; i++)
        status = descend(fs, folder, patterns.items[i], out, err);
    gs_strings_free(&patterns);
    return status == GS_OK ? gs_fs_check_outside_tables(fs, out, err) : status;
}

/* The name in `folder` that leads to `target`, or NULL if none does. The caller frees it. */
static char *step_towards(const char *folder, const char *target)
{
    char *start = join(folder, "");
    size_t size = strlen(start);
    bool is_below = strncmp(start, target, size) == 0 && target[size];
    free(start);
    return is_below ? gs_strndup(target + size, strcspn(target + size, "/")) : NULL;
}

static bool reaches(const char *folder, const char *pattern, const char *target)
{
    pattern += strspn(pattern, "/");
    if (!*pattern && strcmp(folder, target) == 0)
        return true;
    /* Below the pattern's end, a walk takes what a lone * would. */
    size_t size = strcspn(pattern, "/");
    char *step = size > 0 ? gs_strndup(pattern, size) : gs_strdup("*");
    char *name = is_pattern(step) ? step_towards(folder, target) : gs_strdup(step);
    bool is_reached = name && matches(step, name) && !(strcmp(step, "*") == 0 && is_hidden(name));
    if (is_reached) {
        char *path = join(folder, name), *next = gs_fs_resolve(path);
        is_reached = reaches(next, pattern + size, target);
        free(next);
        free(path);
    }
    free(name);
    free(step);
    return is_reached;
}

bool gs_fs_glob_reaches(const char *folder, const char *pattern, const char *target)
{
    char *start = gs_fs_resolve(folder), *end = gs_fs_resolve(target);
    gs_strings patterns = {0};
    expand_braces(pattern, &patterns);
    bool is_reached = false;
    for (size_t i = 0; !is_reached && i < patterns.count; i++)
        is_reached = reaches(start, patterns.items[i], end);
    gs_strings_free(&patterns);
    free(end);
    free(start);
    return is_reached;
}

void gs_fs_drop_links(gs_listing *files)
{
    gs_strings names = {0};
    for (size_t i = 0; i < files->count; i++)
        gs_strings_add(&names, files->items[i].name);
    gs_list_sort(&names, gs_compare_strings);
    files->count = 0;
    for (size_t i = 0; i < names.count; i++) {
        gs_file_info file = files->items[i];
        char *target = gs_fs_resolve(file.name);
        if (strcmp(target, file.name) != 0 &&
            bsearch(&target, names.items, names.count, sizeof *names.items, gs_compare_strings))
            free(file.name);
        else
            files->items[files->count++] = file;
        free(target);
    }
    gs_strings_free(&names);
}
