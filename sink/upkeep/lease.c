/* A lease is an empty file, claims/v1_<kind>_<from>_<until>_<taken>, which its holder rewrites
 * every 10 seconds. It expires when it is 2 minutes old. */
#include "sink/upkeep/lease.h"

#include "core/clock.h"
#include "core/text.h"
#include "sink/upkeep/upkeep.h"
#include "table/clock.h"

#include <inttypes.h>

#define LEASES_FOLDER "%s/" GS_LEASES_FOLDER
#define NAME_PREFIX "v1"

enum {
    RENEW_EVERY_MS = 10 * 1000,
    EXPIRY_MS = 120 * 1000,
};

typedef struct {
    int64_t kind;
    gs_period period;
    int64_t taken_us;
} terms;

typedef GS_LIST(terms) terms_list;

struct gs_lease {
    gs_fs *fs;
    char *folder, *path;
    terms terms;
    const atomic_bool *stop;
    int64_t renewed_ms;
};

static bool parse_name(char *name, terms *out)
{
    int64_t *fields[] = {&out->kind, &out->period.from_us, &out->period.until_us, &out->taken_us};
    if (!gs_text_starts_with(name, NAME_PREFIX))
        return false;
    name += strlen(NAME_PREFIX);
    for (size_t i = 0; i < GS_COUNT(fields); i++) {
        if (*name != '_')
            return false;
        *fields[i] = strtoll(name + 1, &name, 10);
    }
    return !*name;
}

static gs_status list_live(gs_fs *fs, const char *folder, terms_list *out, gs_error *err)
{
    gs_listing listing;
    gs_status status = gs_fs_list(fs, folder, &listing, err);
    for (size_t i = 0; i < listing.count; i++) {
        terms found;
        if (listing.items[i].modified_us > gs_fs_now_us(fs) - EXPIRY_MS * INT64_C(1000) &&
            parse_name(listing.items[i].name, &found))
            *gs_list_add(out) = found;
    }
    gs_listing_free(&listing);
    return status;
}

static bool yields_to(terms ours, terms theirs)
{
    return ours.kind == GS_LEASE_COMPACTION && gs_periods_overlap(ours.period, theirs.period) &&
           (theirs.kind == GS_LEASE_REPLAY || theirs.taken_us < ours.taken_us);
}

/* Writing comes first, so that of two workers that take a lease at once at least one sees the
 * other. */
static gs_status renew(gs_lease *lease, gs_error *err)
{
    lease->renewed_ms = gs_monotonic_ms();
    terms_list live = {0};
    gs_status status = gs_fs_replace(lease->fs, lease->path, gs_bytes_of(""), err);
    if (status == GS_OK)
        status = list_live(lease->fs, lease->folder, &live, err);
    for (size_t i = 0; status == GS_OK && i < live.count; i++)
        if (yields_to(lease->terms, live.items[i]))
            status = gs_fail(err, GS_CONFLICT, "someone else is rewriting these files");
    free(live.items);
    return status;
}

gs_status gs_lease_take(const gs_table *table, gs_lease_kind kind, gs_period period,
                        const atomic_bool *stop, gs_lease **out, gs_error *err)
{
    *out = NULL;
    gs_status status = gs_table_measure_clock(table, err);
    if (status != GS_OK)
        return status;
    gs_lease *lease =
        gs_new(gs_lease, .fs = gs_table_fs(table),
               .folder = gs_format(LEASES_FOLDER, gs_table_location(table)),
               .terms = {kind, period, gs_fs_now_us(gs_table_fs(table))}, .stop = stop);
    lease->path = gs_format("%s/" NAME_PREFIX "_%d_%" PRId64 "_%" PRId64 "_%" PRId64, lease->folder,
                            (int)kind, period.from_us, period.until_us, lease->terms.taken_us);
    status = renew(lease, err);
    return gs_hand_over(status, lease, gs_lease_release, out);
}

void gs_lease_release(gs_lease *lease)
{
    if (!lease)
        return;
    /* One that stays behind lapses. */
    (void)gs_fs_remove(lease->fs, lease->path, &(gs_error){0});
    free(lease->folder);
    free(lease->path);
    free(lease);
}

gs_status gs_lease_keep(gs_lease *lease, gs_error *err)
{
    if (*lease->stop)
        return gs_fail(err, GS_FAILED, "stopped");
    return gs_monotonic_ms() - lease->renewed_ms < RENEW_EVERY_MS ? GS_OK : renew(lease, err);
}

gs_status gs_leases_oldest(const gs_table *table, int64_t *taken_us, gs_error *err)
{
    char *folder = gs_format(LEASES_FOLDER, gs_table_location(table));
    terms_list live = {0};
    gs_status status = list_live(gs_table_fs(table), folder, &live, err);
    *taken_us = GS_END_OF_TIME;
    for (size_t i = 0; i < live.count; i++)
        *taken_us = GS_MIN(*taken_us, live.items[i].taken_us);
    free(live.items);
    free(folder);
    return status;
}

gs_status gs_lease_take_turn(const gs_table *table, const char *task, int64_t interval_ms,
                             gs_error *err)
{
    char *path = gs_format("%s/" GS_UPKEEP_FOLDER "/last-%s", gs_table_location(table), task);
    gs_file_info last;
    gs_status status = gs_fs_stat(gs_table_fs(table), path, &last, err);
    if (status == GS_OK &&
        llabs(gs_fs_now_us(gs_table_fs(table)) - last.modified_us) / 1000 < interval_ms)
        status = gs_fail(err, GS_CONFLICT, "the next %s is not due", task);
    else if (status == GS_OK || status == GS_NOT_FOUND)
        status = gs_fs_replace(gs_table_fs(table), path, gs_bytes_of(""), err);
    free(path);
    return status;
}
