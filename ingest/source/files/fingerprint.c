#include "ingest/source/files/fingerprint.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

/* A head must reach past a CSV file's titles and header to tell files apart, and a short file must
 * still have one. */
static const int64_t HEAD_LINES[] = {1, 2, 16, 128};

enum {
    /* Prefixes are grouped by their last head. These two groups are tried on every file. */
    UNKNOWN_HEAD = 0,
    NO_HEAD = 1,
    MAX_GROUPS = 2 + GS_COUNT(HEAD_LINES),
};

static uint64_t group_of(const char *digits)
{
    char head[GS_HEAD_DIGITS + 1] = "";
    memcpy(head, digits, GS_HEAD_DIGITS);
    return NO_HEAD + 1 + strtoull(head, NULL, 16);
}

void gs_prefixes_add(gs_prefixes *prefixes, int64_t size, const char *hash, const char *heads,
                     void *owner)
{
    uint64_t head = heads ? NO_HEAD : UNKNOWN_HEAD;
    if (heads && strlen(heads) >= GS_HEAD_DIGITS)
        head = group_of(heads + strlen(heads) - GS_HEAD_DIGITS);
    *gs_list_add(prefixes) = (gs_prefix){head, size, hash, owner};
}

static int compare_prefixes(const void *a, const void *b)
{
    const gs_prefix *left = a, *right = b;
    if (left->head != right->head)
        return left->head < right->head ? -1 : 1;
    if (left->size != right->size)
        return left->size < right->size ? -1 : 1;
    return strcmp(left->hash, right->hash);
}

void gs_prefixes_sort(gs_prefixes *prefixes)
{
    gs_list_sort(prefixes, compare_prefixes);
}

/* The first prefix from `low` on that does not precede the one described. */
static size_t lower_bound(const gs_prefixes *prefixes, size_t low, uint64_t head, int64_t size,
                          const char *hash)
{
    const gs_prefix wanted = {head, size, hash, NULL};
    /* It is often the very next. */
    for (size_t high = prefixes->count, at = low + 1; low < high; at = low + (high - low) / 2) {
        at = GS_MIN(at, high - 1);
        if (compare_prefixes(&prefixes->items[at], &wanted) >= 0)
            high = at;
        else
            low = at + 1;
    }
    return low;
}

/* INT64_MAX where the group has ended. */
static int64_t size_at(const gs_prefixes *prefixes, size_t at, uint64_t head)
{
    return at < prefixes->count && prefixes->items[at].head == head ? prefixes->items[at].size
                                                                    : INT64_MAX;
}

bool gs_prefixes_may_begin(const gs_prefixes *prefixes, const gs_fingerprint *file)
{
    for (size_t i = 0; i < strlen(file->heads) / GS_HEAD_DIGITS; i++) {
        uint64_t head = group_of(file->heads + i * GS_HEAD_DIGITS);
        if (size_at(prefixes, lower_bound(prefixes, 0, head, 0, ""), head) < file->size)
            return true;
    }
    return false;
}

/* Goes through one group of prefixes in order of size, as the file is read. */
typedef struct {
    uint64_t head;
    size_t at;
} cursor;

typedef struct {
    const gs_prefixes *prefixes;
    gs_prefix_matches *matches;
    gs_file_stream stream;
    XXH3_state_t *state;
    gs_fingerprint print;
    char first, last;
    int64_t lines;
    size_t heads_passed;
    cursor cursors[MAX_GROUPS];
    size_t cursor_count;
    bool is_deferred;
} hasher;

static void open_group(hasher *scan, uint64_t head)
{
    size_t at = lower_bound(scan->prefixes, 0, head, scan->print.size, "");
    scan->cursors[scan->cursor_count++] = (cursor){head, at};
}

static int64_t next_size_to_compare(const hasher *scan)
{
    int64_t size = INT64_MAX;
    for (size_t i = 0; i < scan->cursor_count; i++)
        size = GS_MIN(size, size_at(scan->prefixes, scan->cursors[i].at, scan->cursors[i].head));
    return size;
}

static void write_digest(const XXH3_state_t *state, gs_fingerprint *print)
{
    XXH128_hash_t digest = XXH3_128bits_digest(state);
    snprintf(print->hash, sizeof print->hash, "%016" PRIx64 "%016" PRIx64, digest.high64,
             digest.low64);
}

static void take_digest(hasher *scan)
{
    write_digest(scan->state, &scan->print);
}

static bool lacks_heads(const hasher *scan)
{
    return scan->heads_passed < GS_COUNT(HEAD_LINES);
}

static void count_line(hasher *scan)
{
    if (++scan->lines < HEAD_LINES[scan->heads_passed])
        return;
    scan->heads_passed++;
    /* Except in JSON, a first line is a header, which all the files may share. */
    if (scan->lines == 1 && scan->first != '{')
        return;
    take_digest(scan);
    memcpy(strchr(scan->print.heads, '\0'), scan->print.hash, GS_HEAD_DIGITS);
    open_group(scan, group_of(scan->print.hash));
}

/* Hashes unread bytes, as far as the next place at which there is something to do. */
static void advance(hasher *scan)
{
    gs_bytes text = scan->stream.unread;
    text.size = GS_MIN(text.size, (size_t)(next_size_to_compare(scan) - scan->print.size));
    const char *line_end = lacks_heads(scan) ? memchr(text.data, '\n', text.size) : NULL;
    if (line_end)
        text.size = (size_t)(line_end - text.data) + 1;
    if (scan->print.size == 0)
        scan->first = text.data[0];
    scan->last = text.data[text.size - 1];
    scan->print.size += (int64_t)text.size;
    XXH3_128bits_update(scan->state, text.data, text.size);
    gs_file_stream_consume(&scan->stream, text.size);
    if (line_end)
        count_line(scan);
}

static bool is_line_break(char byte)
{
    return byte == '\n' || byte == '\r';
}

static void compare_here(hasher *scan, cursor *group)
{
    const gs_prefixes *prefixes = scan->prefixes;
    int64_t size = scan->print.size;
    if (size_at(prefixes, group->at, group->head) != size)
        return;
    gs_bytes rest = scan->stream.unread;
    bool is_between_lines =
        is_line_break(scan->last) || rest.size == 0 || is_line_break(*rest.data);
    if (is_between_lines || group->head != UNKNOWN_HEAD) {
        take_digest(scan);
        char after[sizeof scan->print.hash + 1];
        snprintf(after, sizeof after, "%s+", scan->print.hash);
        size_t first = lower_bound(prefixes, group->at, group->head, size, scan->print.hash);
        size_t end = lower_bound(prefixes, first, group->head, size, after);
        if (first < end)
            *gs_list_add(scan->matches) = (gs_prefix_match){first, end, is_between_lines};
    }
    group->at = lower_bound(prefixes, group->at, group->head, size + 1, "");
}

static gs_status hash_file(const gs_fingerprint_request *request, hasher *scan, gs_error *err)
{
    gs_status status = gs_file_stream_open_start(request->cluster, request->path,
                                                 request->length.bytes, NULL, &scan->stream, err);
    while (status == GS_OK && (status = gs_file_stream_want(&scan->stream, 1, err)) == GS_OK) {
        if (request->stop && *request->stop)
            return gs_fail(err, GS_UNAVAILABLE, "the run is stopping");
        for (size_t i = 0; i < scan->cursor_count; i++)
            compare_here(scan, &scan->cursors[i]);
        if (scan->stream.unread.size == 0 ||
            (request->stops_early && !lacks_heads(scan) && next_size_to_compare(scan) == INT64_MAX))
            break;
        bool lacked_heads = lacks_heads(scan);
        advance(scan);
        scan->is_deferred = request->may_defer_hash && lacked_heads && !lacks_heads(scan) &&
                            scan->matches->count == 0 && next_size_to_compare(scan) == INT64_MAX;
        if (scan->is_deferred)
            break;
    }
    return status;
}

gs_status gs_fingerprint_file(const gs_fingerprint_request *request, gs_fingerprint *out,
                              gs_prefix_matches *matches, gs_error *err)
{
    static const gs_prefixes none;
    hasher scan = {request->prefixes ? request->prefixes : &none, matches,
                   .state = XXH3_createState()};
    XXH3_128bits_reset(scan.state);
    open_group(&scan, UNKNOWN_HEAD);
    open_group(&scan, NO_HEAD);
    gs_status status = hash_file(request, &scan, err);
    /* An unfinished packed file is known by as much of it as can be unpacked. */
    if (gs_file_fails_as_unfinished(request->cluster, request->path, request->length, status)) {
        status = GS_OK;
        for (size_t i = 0; i < scan.cursor_count; i++)
            compare_here(&scan, &scan.cursors[i]);
    }
    take_digest(&scan);
    if (scan.is_deferred) {
        scan.print.size = 0;
        *scan.print.hash = '\0';
    }
    *out = scan.print;
    XXH3_freeState(scan.state);
    gs_file_stream_close(&scan.stream);
    if (status == GS_OK)
        return GS_OK;
    return gs_fail_in(err, status == GS_NOT_FOUND ? GS_FAILED : status, "%s", request->path);
}

typedef struct {
    gs_fingerprint *print;
    XXH3_state_t *state;
    int64_t size;
} observed_file;

static void hash_unpacked(void *context, gs_bytes unpacked)
{
    observed_file *file = context;
    XXH3_128bits_update(file->state, unpacked.data, unpacked.size);
    file->size += (int64_t)unpacked.size;
    if (unpacked.size == 0) {
        write_digest(file->state, file->print);
        file->print->size = file->size;
    }
}

gs_stream_observer gs_fingerprint_observer_new(gs_fingerprint *print)
{
    observed_file *file = gs_new(observed_file, print, XXH3_createState(), 0);
    XXH3_128bits_reset(file->state);
    return (gs_stream_observer){hash_unpacked, file};
}

void gs_fingerprint_observer_free(gs_stream_observer *observer)
{
    observed_file *file = observer->context;
    if (file)
        XXH3_freeState(file->state);
    free(file);
    *observer = (gs_stream_observer){0};
}
