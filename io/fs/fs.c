#include "io/fs/fs.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "core/random.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "io/fs/driver.h"
#include "io/hdfs/client.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <xxhash.h>

#define MEASURE_CLOCK_EVERY_US (60 * GS_SECOND_US)

enum {
    CLOCK_ATTEMPTS = 5,
    CLOCK_TICK_US = 20 * 1000, /* by which a file's date may lag, except on an object store */
};

struct gs_fs {
    const gs_fs_driver *driver;
    void *self;
    char *scheme, *host;
    _Atomic int64_t clock_skew_us, clock_measured_us;
};

/* Iceberg's locations only look like URIs: nothing in them is escaped, so "%20" and "?" are plain
 * characters of a name. */
typedef struct {
    gs_bytes scheme, host;
    const char *path;
} location_parts;

static location_parts split_location(const char *location)
{
    location_parts parts = {.scheme = {"", 0}, .host = {"", 0}, .path = location};
    size_t size = 0;
    while (isalnum((unsigned char)location[size]))
        size++;
    if (size == 0 || !gs_text_starts_with(location + size, ":/"))
        return parts;
    parts.scheme = (gs_bytes){location, size};
    parts.path = location + size + 1;
    if (parts.path[1] == '/') {
        parts.host = (gs_bytes){parts.path + 2, strcspn(parts.path + 2, "/")};
        parts.path = parts.host.data + parts.host.size;
    }
    if (!*parts.path)
        parts.path = "/";
    return parts;
}

/* Hadoop has three names for S3, and engines mix them in one table. */
static bool is_s3(gs_bytes scheme)
{
    return gs_text_is_word(scheme, "s3") || gs_text_is_word(scheme, "s3a") ||
           gs_text_is_word(scheme, "s3n");
}

static bool is_hdfs(gs_bytes scheme)
{
    return gs_text_is_word(scheme, "hdfs") || gs_text_is_word(scheme, "webhdfs") ||
           gs_text_is_word(scheme, "swebhdfs");
}

static bool lies_on(location_parts parts, const char *scheme, const char *host)
{
    bool is_same_kind = parts.scheme.size == 0 || gs_text_is_word(parts.scheme, scheme) ||
                        (is_s3(parts.scheme) && is_s3(gs_bytes_of(scheme)));
    return is_same_kind && (parts.host.size == 0 || !*host || gs_text_is_word(parts.host, host));
}

const char *gs_fs_plain_path(const char *location)
{
    return split_location(location).path;
}

bool gs_fs_is_object_store(const char *location)
{
    return is_s3(split_location(location).scheme);
}

static gs_status open_remote(location_parts parts, const gs_fs_options *options, gs_fs *out,
                             gs_error *err)
{
    if (is_s3(parts.scheme)) {
        out->driver = &gs_s3_driver;
        return gs_s3_open(parts.host, options, &out->self, err);
    }
    if (!is_hdfs(parts.scheme))
        return gs_fail(err, GS_BAD_CONFIG,
                       "a location is a local path, file:///PATH, hdfs://CLUSTER/PATH or "
                       "s3://BUCKET/PATH");
    gs_webhdfs *client;
    gs_status status = gs_webhdfs_new(parts.scheme, parts.host, options, &client, err);
    out->driver = &gs_webhdfs_driver;
    out->self = client;
    return status;
}

gs_status gs_fs_open(const char *location, const gs_fs_options *options, gs_fs **out, gs_error *err)
{
    *out = NULL;
    location_parts parts = split_location(location);
    gs_fs fs = {.driver = &gs_fs_local_driver};
    if (memchr(parts.host.data, '@', parts.host.size))
        return gs_fail(err, GS_BAD_CONFIG,
                       "a location is recorded in the table, so it cannot hold a user or a "
                       "password; put them in the `webhdfs` URL, or under `s3`");
    if (lies_on(parts, "file", "localhost")) {
        parts = split_location("file://localhost");
    } else {
        gs_status status = open_remote(parts, options ? options : &(gs_fs_options){0}, &fs, err);
        if (status != GS_OK)
            return gs_fail_in(err, status, "cannot use %.*s://%.*s", (int)parts.scheme.size,
                              parts.scheme.data, (int)parts.host.size, parts.host.data);
    }
    fs.scheme = gs_strndup(parts.scheme.data, parts.scheme.size);
    fs.host = gs_strndup(parts.host.data, parts.host.size);
    *out = gs_alloc(1, sizeof **out);
    **out = fs;
    return GS_OK;
}

void gs_fs_close(gs_fs *fs)
{
    if (!fs)
        return;
    fs->driver->close(fs->self);
    free(fs->scheme);
    free(fs->host);
    free(fs);
}

/* One call of the driver, tried until the outage is over:
 *
 *     attempt try = begin(fs, path, "read", err);
 *     while (again(&try))
 *         try.status = fs->driver->read(fs->self, try.path, out, err);
 */
typedef struct {
    const char *location, *path, *verb;
    gs_status status;
    bool begun;
    gs_backoff backoff;
    gs_error *err;
} attempt;

/* Checks the host too: the same path on another cluster is another file. */
static attempt begin(const gs_fs *fs, const char *location, const char *verb, gs_error *err)
{
    location_parts parts = split_location(location);
    attempt try = {.location = location, .path = parts.path, .verb = verb, .err = err};
    if (!lies_on(parts, fs->scheme, fs->host))
        try.status =
            gs_fail(err, GS_BAD_CONFIG,
                    "it is not on %s://%s; spell the configured location as the table does",
                    fs->scheme, fs->host);
    return try;
}

static bool again(attempt *try)
{
    bool first = !try->begun;
    try->begun = true;
    if (try->status == GS_OK) {
        gs_backoff_end(&try->backoff);
        return first;
    }
    gs_error_prefix(try->err, "cannot %s %s", try->verb, try->location);
    gs_name_outage(try->err, try->status, GS_OUTAGE_STORAGE);
    return gs_backoff_retry(&try->backoff, try->status, try->err);
}

gs_status gs_fs_stat(gs_fs *fs, const char *path, gs_file_info *out, gs_error *err)
{
    *out = (gs_file_info){0};
    attempt try = begin(fs, path, "find", err);
    while (again(&try))
        try.status = fs->driver->stat(fs->self, try.path, out, err);
    return try.status;
}

gs_status gs_fs_writer_state(gs_fs *fs, const char *path, gs_writer_state *out, gs_error *err)
{
    *out = GS_WRITER_CLOSED;
    if (!fs->driver->writer_state)
        return GS_OK;
    attempt try = begin(fs, path, "inspect", err);
    while (again(&try))
        try.status = fs->driver->writer_state(fs->self, try.path, out, err);
    return try.status;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const gs_file_info *)a)->name, ((const gs_file_info *)b)->name);
}

gs_status gs_fs_list(gs_fs *fs, const char *folder, gs_listing *out, gs_error *err)
{
    *out = (gs_listing){0};
    attempt try = begin(fs, folder, "list", err);
    while (again(&try)) {
        try.status = fs->driver->list(fs->self, try.path, out, err);
        if (try.status != GS_OK)
            gs_listing_free(out);
    }
    gs_list_sort(out, compare_names);
    return try.status == GS_NOT_FOUND ? GS_OK : try.status;
}

gs_status gs_fs_read(gs_fs *fs, const char *path, gs_buffer *out, gs_error *err)
{
    size_t size_before = out->size;
    attempt try = begin(fs, path, "read", err);
    while (again(&try)) {
        try.status = fs->driver->read(fs->self, try.path, out, err);
        if (try.status != GS_OK)
            out->size = size_before;
    }
    return try.status;
}

gs_status gs_fs_read_range(gs_fs *fs, const char *path, int64_t offset, size_t size, void *out,
                           gs_error *err)
{
    attempt try = begin(fs, path, "read", err);
    while (size > 0 && again(&try))
        try.status = fs->driver->read_range(fs->self, try.path, offset, size, out, err);
    return try.status;
}

/* Tidies up with a single try, since a temporary file that stays behind harms nothing. */
static void discard(gs_fs *fs, const char *temporary)
{
    gs_error ignored;
    fs->driver->remove(fs->self, temporary, &ignored);
}

static char *temporary_path(const char *folder)
{
    return gs_format("%s/.%s.tmp", folder, gs_uuid_new().text);
}

/* Each attempt takes a fresh name, so that a request which reaches the server long after it was
 * given up cannot touch a file that matters. The caller frees `*out`, which is set on success. */
static gs_status create_temporary(gs_fs_create *create, gs_fs *fs, const char *folder,
                                  gs_bytes contents, char **out, gs_error *err)
{
    char *temporary = temporary_path(folder);
    gs_status status = create(fs->self, temporary, contents, err);
    if (status == GS_OK) {
        *out = temporary;
        return GS_OK;
    }
    discard(fs, temporary);
    free(temporary);
    /* Nobody else knows the name, so a conflict is with our own failed try on another server. */
    return status == GS_CONFLICT ? GS_UNAVAILABLE : status;
}

static gs_status write_beside(gs_fs *fs, const char *path, gs_bytes contents, char **out,
                              gs_error *err)
{
    *out = NULL;
    attempt try = begin(fs, path, "write", err);
    char *folder = gs_fs_parent(try.path);
    /* A full quota on HDFS has up to a block left. Only upkeep may use that, for the commits that
     * come before it can delete anything. */
    gs_fs_create *last_resort = gs_backoff_frees_space() ? fs->driver->create_in_small_block : NULL;
    while (again(&try)) {
        try.status = create_temporary(fs->driver->create, fs, folder, contents, out, err);
        if (last_resort && gs_is_out_of_space(try.status, err) &&
            create_temporary(last_resort, fs, folder, contents, out, &(gs_error){0}) == GS_OK)
            try.status = GS_OK;
    }
    free(folder);
    return try.status;
}

/* Gives `contents` the name `path` in one step. GS_NOT_FOUND means that the temporary file went:
 * either a rename worked and its reply was lost, or upkeep took it for an orphan while this process
 * was paused. */
static gs_status install(gs_fs *fs, const char *path, gs_bytes contents, bool replace,
                         gs_error *err)
{
    char *temporary;
    gs_status status = write_beside(fs, path, contents, &temporary, err);
    if (status != GS_OK)
        return status == GS_NOT_FOUND ? GS_FAILED : status;
    attempt try = begin(fs, path, "write", err);
    while (again(&try))
        try.status = fs->driver->rename(fs->self, temporary, try.path, replace, err);
    if (try.status != GS_OK)
        discard(fs, temporary);
    free(temporary);
    return try.status;
}

static gs_status put(gs_fs *fs, const char *path, gs_bytes contents, const char *idempotency_key,
                     gs_error *err)
{
    attempt try = begin(fs, path, "write", err);
    while (again(&try))
        try.status = fs->driver->put(fs->self, try.path, contents, idempotency_key, err);
    return try.status;
}

gs_status gs_fs_replace(gs_fs *fs, const char *path, gs_bytes contents, gs_error *err)
{
    if (fs->driver->put)
        return put(fs, path, contents, NULL, err);
    gs_status status = install(fs, path, contents, true, err);
    /* Doing it twice is harmless, and simpler than finding out whether the first time worked. */
    while (status == GS_NOT_FOUND)
        status = install(fs, path, contents, true, err);
    return status;
}

static gs_status write_with(gs_fs_create *create, gs_fs *fs, const char *path, gs_bytes contents,
                            gs_error *err)
{
    if (fs->driver->put)
        return put(fs, path, contents, NULL, err);
    attempt try = begin(fs, path, "write", err);
    if (try.status == GS_OK)
        try.status = create(fs->self, try.path, contents, err);
    if (try.status == GS_UNAVAILABLE || try.status == GS_CONFLICT)
        return gs_fs_replace(fs, path, contents, err);
    return try.status == GS_OK ? GS_OK : gs_fail_in(err, try.status, "cannot write %s", path);
}

gs_status gs_fs_write(gs_fs *fs, const char *path, gs_bytes contents, gs_error *err)
{
    return write_with(fs->driver->create, fs, path, contents, err);
}

gs_status gs_fs_write_uncached(gs_fs *fs, const char *path, gs_bytes contents, gs_error *err)
{
    gs_fs_create *create = fs->driver->create_uncached;
    return write_with(create ? create : fs->driver->create, fs, path, contents, err);
}

gs_status gs_fs_publish(gs_fs *fs, const char *path, gs_bytes contents, gs_error *err)
{
    if (fs->driver->put)
        return put(fs, path, contents, gs_uuid_new().text, err);
    gs_status status = install(fs, path, contents, false, err);
    if (status != GS_NOT_FOUND)
        return status;

    /* Other contents do not prove that we lost: ours may have been there, and expired since. */
    gs_buffer found = {0};
    status = gs_fs_read(fs, path, &found, err);
    if (status == GS_NOT_FOUND ||
        (status == GS_OK && !gs_bytes_equal(gs_buffer_bytes(&found), contents)))
        status = gs_fail(err, GS_FAILED,
                         "cannot tell whether %s was written: its temporary file is gone", path);
    gs_buffer_free(&found);
    return status;
}

/* The copy's idempotency key comes from the original's path, so that anyone can finish a move that
 * was cut off. */
static gs_status move_by_copy(gs_fs *fs, const char *from, const char *to, gs_error *err)
{
    const char *original = gs_fs_plain_path(from);
    char *idempotency_key = gs_format("%016" PRIx64, XXH3_64bits(original, strlen(original)));
    gs_buffer contents = {0};
    gs_status status = gs_fs_read(fs, from, &contents, err);
    if (status == GS_OK)
        status = put(fs, to, gs_buffer_bytes(&contents), idempotency_key, err);
    gs_buffer_free(&contents);
    free(idempotency_key);
    return status == GS_OK ? gs_fs_remove(fs, from, err) : status;
}

static gs_status move(gs_fs *fs, const char *from, const char *to, gs_error *err)
{
    attempt target = begin(fs, to, "rename to", err);
    if (!again(&target))
        return target.status;
    attempt try = begin(fs, from, "rename", err);
    while (again(&try))
        try.status = fs->driver->rename(fs->self, try.path, target.path, false, err);
    return try.status;
}

gs_status gs_fs_rename(gs_fs *fs, const char *from, const char *to, gs_error *err)
{
    gs_status status = (fs->driver->put ? move_by_copy : move)(fs, from, to, err);
    if (status != GS_NOT_FOUND)
        return status;

    gs_file_info info;
    status = gs_fs_stat(fs, to, &info, err);
    return status == GS_NOT_FOUND ? gs_fail(err, status, "neither %s nor %s exists", from, to)
                                  : status;
}

gs_status gs_fs_remove(gs_fs *fs, const char *path, gs_error *err)
{
    attempt try = begin(fs, path, "remove", err);
    while (again(&try))
        try.status = fs->driver->remove(fs->self, try.path, err);
    return try.status == GS_NOT_FOUND ? GS_OK : try.status;
}

/* ---- Probes ---- */

gs_status gs_fs_check_writable(gs_fs *fs, const char *folder, gs_error *err)
{
    char *path = temporary_path(gs_fs_plain_path(folder));
    gs_bytes byte = gs_bytes_of("\n");
    gs_status status = fs->driver->put ? fs->driver->put(fs->self, path, byte, NULL, err)
                                       : fs->driver->create(fs->self, path, byte, err);
    discard(fs, path);
    free(path);
    if (status != GS_OK)
        gs_error_prefix(err, "cannot write to %s", folder);
    return gs_name_outage(err, status, GS_OUTAGE_STORAGE);
}

/* The file is empty, so that a full disk has room for it. */
static gs_status probe_clock(gs_fs *fs, const char *folder, gs_error *err)
{
    char *path = temporary_path(folder);
    gs_file_info probe;
    int64_t before_us = gs_now_us();
    gs_status status = gs_fs_write(fs, path, gs_bytes_of(""), err);
    int64_t after_us = gs_now_us();
    if (status == GS_OK)
        status = gs_fs_stat(fs, path, &probe, err);
    if (status == GS_OK) {
        int64_t tick_us = fs->driver->put ? GS_SECOND_US : CLOCK_TICK_US;
        bool agrees = probe.modified_us >= before_us - tick_us && probe.modified_us <= after_us;
        /* The least that it can be, so that we never date a file later than the file system. */
        fs->clock_skew_us = agrees ? 0 : probe.modified_us - after_us;
        fs->clock_measured_us = before_us;
        discard(fs, gs_fs_plain_path(path));
    }
    free(path);
    return status;
}

gs_status gs_fs_measure_clock(gs_fs *fs, const char *folder, gs_error *err)
{
    /* A probe is repeated if an outage made it slow, or if orphan cleanup deleted its file. */
    for (int attempts = 0; attempts < CLOCK_ATTEMPTS; attempts++) {
        if (llabs(gs_now_us() - fs->clock_measured_us) < MEASURE_CLOCK_EVERY_US)
            return GS_OK;
        gs_status status = probe_clock(fs, folder, err);
        if (status != GS_OK && status != GS_NOT_FOUND)
            return status;
    }
    return gs_fail(err, GS_FAILED, "cannot read the file system's clock from a new file in %s",
                   folder);
}

int64_t gs_fs_clock_skew_us(const gs_fs *fs)
{
    return fs->clock_skew_us;
}

int64_t gs_fs_now_us(const gs_fs *fs)
{
    return gs_now_us() + fs->clock_skew_us;
}
