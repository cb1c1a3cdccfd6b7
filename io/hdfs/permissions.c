#include "io/hdfs/client.h"

#include "core/log.h"
#include "io/fs/driver.h"
#include "io/hdfs/hadoop_conf.h"

#include <xxhash.h>

#define UMASK_KEY "fs.permissions.umask-mode"
#define DEFAULT_UMASK "022"

enum {
    FILE_MODE = 0666,
    FOLDER_MODE = 0777,
};

/* ---- The umask ---- */

/* Adds up the `bits` of the `letters` that `*text` begins with, and moves past them. */
static unsigned take_letters(const char **text, const char *letters, const unsigned *bits)
{
    unsigned sum = 0;
    for (; **text && strchr(letters, **text); ++*text)
        sum |= bits[strchr(letters, **text) - letters];
    return sum;
}

static bool parse_symbols(const char *text, unsigned *out)
{
    unsigned allowed = 0;
    do {
        unsigned whom = take_letters(&text, "ugoa", (const unsigned[]){0700, 070, 07, 0777});
        whom = whom ? whom : 0777;
        char sign = *text++;
        if (sign != '=' && sign != '+' && sign != '-')
            return false;
        unsigned rights = take_letters(&text, "rwx", (const unsigned[]){0444, 0222, 0111});
        allowed = (allowed & ~whom) | (sign == '-' ? 0 : rights & whom);
        text += strspn(text, ", ");
    } while (*text);
    *out = ~allowed & 0777;
    return true;
}

/* Hadoop takes "027", or the rights that the umask leaves, as in "u=rwx,g=rx,o=". */
static bool parse_umask(const char *text, unsigned *out)
{
    size_t digits = strspn(text, "01234567");
    if (digits == 0)
        return parse_symbols(text, out);
    unsigned long number = strtoul(text, NULL, 8);
    *out = (unsigned)number;
    return digits >= 3 && !text[digits] && number <= 0777;
}

/* As for any client, this machine's configuration comes first. The caller frees `*out`. */
static gs_status look_up_umask(gs_webhdfs *client, char **out, gs_error *err)
{
    gs_status status = gs_hadoop_property(UMASK_KEY, out, err);
    if (status != GS_OK || **out)
        return status;
    free(*out);
    return gs_webhdfs_property(client, UMASK_KEY, out, err);
}

static void warn_of_unknown_umask(void)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_warned))
        gs_log(GS_LOG_WARNING,
               "the WebHDFS server does not show its umask, so new files get Hadoop's "
               "default, " DEFAULT_UMASK "; set " UMASK_KEY " in core-site.xml in HADOOP_CONF_DIR");
}

/* Call after some operation has been answered: a NameNode that is starting has no /conf yet. */
static gs_status find_umask(gs_webhdfs *client, unsigned *out, gs_error *err)
{
    gs_webhdfs_permissions *known = gs_webhdfs_permissions_of(client);
    if (known->has_umask) {
        *out = known->umask;
        return GS_OK;
    }
    char *text;
    gs_status status = look_up_umask(client, &text, err);
    if (status == GS_OK && !*text)
        warn_of_unknown_umask();
    if (status == GS_OK && !parse_umask(*text ? text : DEFAULT_UMASK, out))
        status = gs_fail(err, GS_BAD_CONFIG,
                         "Hadoop's " UMASK_KEY " is neither three octal digits, such as 027, nor "
                         "symbols, such as u=rwx,g=rx,o=");
    free(text);
    if (status == GS_OK) {
        known->umask = *out;
        known->has_umask = true;
    }
    return status;
}

/* Below a folder with a default ACL, HDFS takes the unmasked mode and ignores the umask, as POSIX
 * does. The masked one would turn off the ACL's entries for named users and groups. */
static gs_status append_mode(gs_webhdfs *client, unsigned mode, gs_buffer *query, gs_error *err)
{
    unsigned umask = 0;
    gs_status status = find_umask(client, &umask, err);
    gs_buffer_printf(query, "&permission=%o&unmaskedpermission=%o", mode & ~umask, mode);
    return status;
}

/* ---- Folders ---- */

/* One level at a time: the folders that MKDIRS makes on its way lose the unmasked mode. */
gs_status gs_webhdfs_make_folder(gs_webhdfs *client, const char *folder, gs_error *err)
{
    gs_status status = gs_webhdfs_call(
        client, &(gs_webhdfs_request){NULL, folder, "op=GETFILESTATUS", 0}, NULL, err);
    if (status != GS_NOT_FOUND)
        return status;
    char *parent = gs_fs_parent(folder);
    gs_buffer query = {0};
    gs_buffer_printf(&query, "op=MKDIRS");
    if (strcmp(parent, folder) != 0)
        status = gs_webhdfs_make_folder(client, parent, err);
    if (status == GS_OK)
        status = append_mode(client, FOLDER_MODE, &query, err);
    if (status == GS_OK)
        status = gs_webhdfs_call(
            client, &(gs_webhdfs_request){"PUT", folder, gs_buffer_text(&query), 0}, NULL, err);
    gs_buffer_free(&query);
    free(parent);
    return status == GS_CONFLICT ? GS_FAILED : status;
}

/* CREATE would make missing folders itself, with the permissions of the nearest one that exists,
 * which may be open to all. That is good enough only for one that goes after we have seen it. */
gs_status gs_webhdfs_prepare_file(gs_webhdfs *client, const char *path, gs_buffer *query,
                                  gs_error *err)
{
    gs_webhdfs_permissions *known = gs_webhdfs_permissions_of(client);
    char *folder = gs_fs_parent(path);
    uint64_t hash = XXH3_64bits(folder, strlen(folder));
    _Atomic uint64_t *slot = &known->known_folders[hash % GS_COUNT(known->known_folders)];
    gs_status status = *slot == hash ? GS_OK : gs_webhdfs_make_folder(client, folder, err);
    free(folder);
    if (status != GS_OK)
        return status;
    *slot = hash;
    return append_mode(client, FILE_MODE, query, err);
}
