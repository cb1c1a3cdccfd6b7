#include "index/store/folder.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/memory.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define FOLDER_PREFIX "store-v3-"
/* A symbolic link to the owner, made again at each use so that its time says when that was. */
#define OWNER_LINK "geosluice-owner"

enum {
    LONGEST_WAIT_MS = 10000,
    UNUSED_DAYS = 30,
};

char *gs_store_root(const char *root)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (root)
        return gs_strdup(root);
    if (cache && *cache == '/')
        return gs_format("%s/geosluice", cache);
    if (home && *home)
        return gs_format("%s/.cache/geosluice", home);
    gs_log(GS_LOG_WARNING, "no local store, as HOME is not set; set XDG_CACHE_HOME, or name a "
                           "folder as \"store\" in the config");
    return NULL;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

void gs_store_folder_empty(int folder)
{
    struct dirent **names;
    int count = scandirat(folder, ".", &names, NULL, NULL);
    for (int i = 0; i < count; i++) {
        unlinkat(folder, names[i]->d_name, 0);
        free(names[i]);
    }
    if (count >= 0)
        free(names);
}

static bool is_abandoned(int folder)
{
    char owner[PATH_MAX] = "";
    struct stat link;
    if (fstatat(folder, OWNER_LINK, &link, AT_SYMLINK_NOFOLLOW) != 0 ||
        readlinkat(folder, OWNER_LINK, owner, sizeof owner - 1) < 0)
        return false;
    return gs_now_us() - link.st_mtime * GS_SECOND_US > UNUSED_DAYS * GS_DAY_US ||
           (*owner == '/' && access(owner, F_OK) != 0 && errno == ENOENT);
}

static size_t folder_bytes(int folder)
{
    struct dirent **names;
    size_t bytes = 0;
    int count = scandirat(folder, ".", &names, NULL, NULL);
    for (int i = 0; i < count; i++) {
        struct stat about;
        if (fstatat(folder, names[i]->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0)
            bytes += (size_t)about.st_size;
        free(names[i]);
    }
    if (count >= 0)
        free(names);
    return bytes;
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_unless_locked(const char *path)
{
    int folder = open_folder(path);
    if (folder < 0)
        return;
    if (flock(folder, LOCK_EX | LOCK_NB) == 0) {
        gs_store_folder_empty(folder);
        rmdir(path);
    }
    close(folder);
}

typedef struct {
    char *path;
    int64_t used_ns;
    size_t bytes;
    bool is_abandoned;
} listed_store;

static int most_recent_first(const void *a, const void *b)
{
    int64_t a_ns = ((const listed_store *)a)->used_ns, b_ns = ((const listed_store *)b)->used_ns;
    return (a_ns < b_ns) - (a_ns > b_ns);
}

/* The root may be any folder of the user's, so a store is known by its name or its link. Making the
 * link again at each use sets the time of the store's folder. */
static bool describe_store(const char *root, const char *name, listed_store *out)
{
    char *path = gs_format("%s/%s", root, name);
    int folder = *name == '.' ? -1 : open_folder(path);
    struct stat about;
    bool is_store = folder >= 0 && fstat(folder, &about) == 0 &&
                    (gs_text_starts_with(name, FOLDER_PREFIX) || is_abandoned(folder));
    if (is_store)
        *out = (listed_store){path, about.st_mtim.tv_sec * 1000000000 + about.st_mtim.tv_nsec,
                              folder_bytes(folder), is_abandoned(folder)};
    else
        free(path);
    if (folder >= 0)
        close(folder);
    return is_store;
}

void gs_store_evict(const char *root, size_t max_bytes)
{
    DIR *names = opendir(root);
    if (!names)
        return;
    GS_LIST(listed_store) stores = {0};
    listed_store found;
    for (const struct dirent *entry; (entry = readdir(names));)
        if (describe_store(root, entry->d_name, &found))
            *gs_list_add(&stores) = found;
    closedir(names);

    gs_sort(stores.items, stores.count, sizeof *stores.items, most_recent_first);
    for (size_t i = 0, bytes = 0; i < stores.count; i++) {
        const listed_store *store = &stores.items[i];
        bytes += store->bytes;
        if (store->is_abandoned || (i > 0 && bytes > max_bytes))
            remove_unless_locked(store->path);
        free(store->path);
    }
    free(stores.items);
}

/* A store holds copies of the user's layers, and what it holds is believed. */
static gs_status make_private(int folder, gs_error *err)
{
    struct stat about;
    if (fstat(folder, &about) != 0 || about.st_uid != geteuid())
        return gs_fail(err, GS_FAILED, "the folder belongs to another user");
    if ((about.st_mode & (S_IRWXG | S_IRWXO)) && fchmod(folder, about.st_mode & S_IRWXU) != 0)
        return gs_fail(err, GS_FAILED, "it cannot be closed to other users: %s", strerror(errno));
    return GS_OK;
}

char *gs_store_folder_path(const char *root, const char *owner)
{
    return gs_format("%s/" FOLDER_PREFIX "%016" PRIx64, root, XXH3_64bits(owner, strlen(owner)));
}

gs_status gs_store_folder_lock(char *path, int *folder, gs_error *err)
{
    make_folders(path);
    *folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*folder < 0)
        return gs_fail(err, GS_FAILED, "the folder cannot be made");
    int64_t deadline_ms = gs_monotonic_ms() + LONGEST_WAIT_MS;
    while (flock(*folder, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || gs_monotonic_ms() > deadline_ms)
            return gs_fail(err, GS_FAILED, "it cannot be locked; is another process stuck?");
        gs_sleep_ms(10);
    }
    return make_private(*folder, err);
}

gs_status gs_store_folder_mark(int folder, const char *owner, gs_error *err)
{
    unlinkat(folder, OWNER_LINK, 0);
    return symlinkat(owner, folder, OWNER_LINK) == 0
               ? GS_OK
               : gs_fail(err, GS_FAILED, "%s", strerror(errno));
}
