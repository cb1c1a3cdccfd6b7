/* The announcement:
 *
 *     {"version": 1, "announced": <microseconds>, "snapshot-id": 7, "kept-from": <microseconds>,
 *      "patience-ms": 10000, "shares": [{"first": <key>, "claims": 1, "files": <staged files>}]}
 */
#include "sink/rollup/sharing.h"

#include "core/clock.h"
#include "table/staged_files.h"

enum {
    FORMAT_VERSION = 1,
    POLL_MS = 200,
    LEAST_PATIENCE_MS = 10 * 1000,
    SLOWEST_ROWS_A_MS = 200, /* a tenth of what one core does */
};

/* ---- Announcing ---- */

typedef struct {
    int64_t key, rows;
} weighted_key;

typedef GS_LIST(weighted_key) weighted_keys;

static int compare_keys(const void *a, const void *b)
{
    return GS_COMPARE(((const weighted_key *)a)->key, ((const weighted_key *)b)->key);
}

/* Where in a grid rollup's keys the work lies, as far as the files' statistics show. */
static weighted_keys weigh_places(const gs_publication *publication)
{
    const gs_backlog *backlog = &publication->backlog;
    weighted_keys keys = {0};
    for (size_t i = 0; i < publication->stored.valid.count; i++) {
        const gs_stored_file *stored = &publication->stored.valid.items[i];
        *gs_list_add(&keys) = (weighted_key){stored->held.first, gs_data_file_rows(stored->file)};
    }
    for (size_t i = 0; i < backlog->files.count; i++) {
        const gs_data_file *file = backlog->files.items[i].file;
        gs_key_range range = gs_key_range_of_box(gs_file_box(backlog->scan, file));
        *gs_list_add(&keys) =
            (weighted_key){range.first + (range.last - range.first) / 2, gs_data_file_rows(file)};
    }
    gs_list_sort(&keys, compare_keys);
    return keys;
}

static void add_share(json_t *shares, int64_t first)
{
    size_t count = json_array_size(shares);
    if (count == 0 || first > gs_json_int(json_array_get(shares, count - 1), "first"))
        json_array_append_new(shares, json_pack("{sI}", "first", (json_int_t)first));
}

static json_t *cut_shares(const gs_publication *publication, int64_t count)
{
    json_t *shares = json_array();
    add_share(shares, 0);
    if (!publication->publisher->options->grid) {
        for (int64_t i = 1; i < count; i++)
            add_share(shares, INT64_MAX / count * i);
        return shares;
    }
    weighted_keys keys = weigh_places(publication);
    int64_t total = 0, before = 0;
    for (size_t i = 0; i < keys.count; i++)
        total += keys.items[i].rows;
    for (size_t i = 0; i < keys.count; before += keys.items[i++].rows)
        if (before * count >= total * (int64_t)json_array_size(shares))
            add_share(shares, keys.items[i].key);
    free(keys.items);
    return shares;
}

typedef struct {
    const gs_watermark *from;
    json_t *announcement; /* NULL to withdraw it */
    json_t *expected;     /* NULL if there is to be none */
} announcement_swap;

static gs_status plan_swap(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *err)
{
    const announcement_swap *swap = context;
    json_t *stored = gs_table_json_property(table, GS_ANNOUNCEMENT_KEY);
    bool is_expected = stored ? json_equal(stored, swap->expected) : !swap->expected;
    json_decref(stored);
    if (!is_expected)
        return gs_fail(err, GS_CONFLICT, "another worker is publishing it");
    gs_watermark_store(swap->from, change);
    if (swap->announcement)
        gs_table_change_set_json(change, GS_ANNOUNCEMENT_KEY, swap->announcement);
    return gs_watermark_require(table, swap->from, err);
}

gs_status gs_sharing_announce(const gs_publication *publication, size_t share_count, gs_error *err)
{
    const gs_watermark *to = &publication->backlog.watermark;
    int64_t rows = publication->backlog.rows + gs_publication_stored_rows(publication);
    json_t *announcement = json_pack(
        "{si sI sI sI sI so}", "version", FORMAT_VERSION, "announced", (json_int_t)gs_now_us(),
        "snapshot-id", (json_int_t)to->snapshot_id, "kept-from", (json_int_t)to->kept_from_us,
        "patience-ms", LEAST_PATIENCE_MS + rows / (json_int_t)share_count / SLOWEST_ROWS_A_MS,
        "shares", cut_shares(publication, (int64_t)share_count));
    gs_status status =
        gs_table_commit(publication->publisher->table, plan_swap,
                        &(announcement_swap){publication->from, announcement, NULL}, err);
    json_decref(announcement);
    return status;
}

bool gs_sharing_is_announced(const gs_table *table)
{
    return gs_table_property(table, GS_ANNOUNCEMENT_KEY);
}

/* ---- Helping ---- */

typedef struct {
    gs_publisher *publisher;
    const gs_watermark *from;
    const atomic_bool *stop;
    json_t *announcement;   /* as it was last read */
    int64_t changed_ms;     /* when it was last seen to change */
    gs_publication planned; /* once this worker has needed it */
} helper;

static json_t *shares_of(const json_t *announcement)
{
    return json_object_get(announcement, "shares");
}

static gs_status look_again(helper *self, gs_error *err)
{
    gs_status status = gs_table_refresh(self->publisher->table, err);
    json_t *stored = gs_table_json_property(self->publisher->table, GS_ANNOUNCEMENT_KEY);
    if (gs_json_int(stored, "announced") != gs_json_int(self->announcement, "announced")) {
        json_decref(stored);
        return gs_fail(err, GS_CONFLICT, "another worker has ended the publication");
    }
    if (!json_equal(stored, self->announcement))
        self->changed_ms = gs_monotonic_ms();
    json_decref(self->announcement);
    self->announcement = stored;
    return status;
}

/* Takes `value`. GS_CONFLICT if the announcement has changed since it was read. */
static gs_status set_in_share(helper *self, size_t share, const char *key, json_t *value,
                              gs_error *err)
{
    json_t *changed = json_deep_copy(self->announcement);
    json_object_set_new(json_array_get(shares_of(changed), share), key, value);
    gs_status status =
        gs_table_commit(self->publisher->table, plan_swap,
                        &(announcement_swap){self->from, changed, self->announcement}, err);
    json_decref(changed);
    return status;
}

static gs_status plan(helper *self, gs_error *err)
{
    if (self->planned.publisher)
        return GS_OK;
    gs_backlog_options goal = {
        .snapshot = gs_table_find_snapshot(self->publisher->events,
                                           gs_json_int(self->announcement, "snapshot-id")),
        .from = self->from,
        .kept_from_us = gs_json_int(self->announcement, "kept-from"),
    };
    if (!goal.snapshot || gs_json_int(self->announcement, "version") != FORMAT_VERSION)
        return gs_fail(err, GS_CONFLICT, "the announced publication cannot be completed");
    return gs_publication_plan(self->publisher, goal, &self->planned, err);
}

static bool is_done(const helper *self, size_t share)
{
    return json_object_get(json_array_get(shares_of(self->announcement), share), "files");
}

static gs_status record_files(helper *self, size_t share, json_t *staged, gs_error *err)
{
    gs_status status;
    while ((status = look_again(self, err)) == GS_OK && !is_done(self, share)) {
        status = set_in_share(self, share, "files", json_incref(staged), err);
        if (status != GS_CONFLICT)
            break;
    }
    return status;
}

static gs_status write_share(helper *self, size_t share, gs_error *err)
{
    const json_t *shares = shares_of(self->announcement), *next = json_array_get(shares, share + 1);
    gs_key_range keys = {gs_json_int(json_array_get(shares, share), "first"),
                         next ? gs_json_int(next, "first") - 1 : INT64_MAX};
    json_t *staged = NULL;
    gs_status status = plan(self, err);
    if (status == GS_OK)
        status = gs_publication_write(&self->planned, keys, self->stop, err);
    if (status == GS_OK)
        status = gs_staged_files_write(self->publisher->table, &self->planned.added, &staged, err);
    if (status == GS_OK)
        status = record_files(self, share, staged, err);
    gs_data_files_free(&self->planned.added);
    json_decref(staged);
    return status;
}

static gs_status commit_all(helper *self, gs_error *err)
{
    const json_t *shares = shares_of(self->announcement);
    gs_status status = plan(self, err);
    for (size_t i = 0; i < json_array_size(shares) && status == GS_OK; i++)
        status = gs_staged_files_read(
            self->publisher->table, json_object_get(json_array_get(shares, i), "files"),
            gs_json_int(self->announcement, "announced"), &self->planned.added, err);
    /* Orphan cleanup takes the files of a publication that was left for long. */
    if (gs_is_damage(status))
        return GS_CONFLICT;
    return status == GS_OK ? gs_publication_commit(&self->planned, err) : status;
}

/* Of the shares that are not done, one with the fewest claims. False if all are done. */
static bool choose_share(const helper *self, size_t *share, int64_t *claims)
{
    const json_t *shares = shares_of(self->announcement);
    *claims = INT64_MAX;
    for (size_t i = 0; i < json_array_size(shares); i++) {
        int64_t own = gs_json_int(json_array_get(shares, i), "claims");
        if (!is_done(self, i) && own < *claims) {
            *share = i;
            *claims = own;
        }
    }
    return *claims != INT64_MAX;
}

static gs_status take_turn(helper *self, size_t share, int64_t claims, gs_error *err)
{
    int64_t quiet_ms = gs_monotonic_ms() - self->changed_ms;
    if (claims > 0 && quiet_ms < gs_json_int(self->announcement, "patience-ms")) {
        gs_sleep_ms(POLL_MS);
        return *self->stop ? gs_fail(err, GS_UNAVAILABLE, "stopped") : GS_OK;
    }
    gs_status status = set_in_share(self, share, "claims", json_integer(claims + 1), err);
    return status == GS_OK ? write_share(self, share, err) : status == GS_CONFLICT ? GS_OK : status;
}

/* Otherwise every worker would wait for this share, and then fail at it in the same way. */
static void withdraw(helper *self)
{
    gs_error ignored;
    if (look_again(self, &ignored) == GS_OK)
        (void)gs_table_commit(self->publisher->table, plan_swap,
                              &(announcement_swap){self->from, NULL, self->announcement}, &ignored);
}

gs_status gs_sharing_help(gs_publisher *publisher, const gs_watermark *from,
                          const atomic_bool *stop, gs_error *err)
{
    helper self = {publisher, from, stop,
                   gs_table_json_property(publisher->table, GS_ANNOUNCEMENT_KEY),
                   .changed_ms = gs_monotonic_ms()};
    gs_status status = GS_OK;
    size_t share = 0;
    for (int64_t claims; status == GS_OK && choose_share(&self, &share, &claims);) {
        status = take_turn(&self, share, claims, err);
        if (status == GS_OK)
            status = look_again(&self, err);
    }
    if (status == GS_OK)
        status = commit_all(&self, err);
    if (status != GS_OK && !*stop)
        withdraw(&self);
    gs_publication_free(&self.planned);
    json_decref(self.announcement);
    return status;
}
