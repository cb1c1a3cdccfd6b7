/* A claim is an empty file, claims/v1_<kind>_<from>_<until>_<taken>, that its holder keeps fresh.
 */
#include "sink/upkeep/claim.h"

#include "core/clock.h"
#include "sink/upkeep.h"
#include "table/clock.h"

#include <inttypes.h>

#define CLAIMS_FOLDER "%s/" GS_CLAIMS_FOLDER
#define NAME_PREFIX "v1"

enum {
    RENEW_EVERY_MS = 10 * 1000,
    LAPSE_MS = 120 * 1000,
};

typedef struct {
    int64_t kind;
    gs_period period;
    int64_t taken_us;
} terms;

typedef GS_LIST(terms) terms_list;

struct gs_claim {
    gs_fs *fs;
    char *folder, *path;
    terms terms;
    const atomic_bool *stop;
    int64_t renewed_ms;
};

static bool parse_name(char *name, terms *out)
{
    int64_t *fields[] = {&out->kind, &out->period.from_us, &out->period.until_us, &out->taken_us};
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
        return false;
    name += strlen(NAME_PREFIX);
    for (size_t i = 0; i < GS_COUNT(fields); i++) {
        if (*name != '_')
            return false;
        *fields[i] = strtoll(name + 1, &name, 10);
    }
    return !*name;
}

static gs_status list_standing(gs_fs *fs, const char *folder, terms_list *out, gs_error *err)
{
    gs_listing listing;
    gs_status status = gs_fs_list(fs, folder, &listing, err);
    for (size_t i = 0; i < listing.count; i++) {
        terms found;
        if (listing.items[i].modified_us > gs_fs_now_us(fs) - LAPSE_MS * INT64_C(1000) &&
            parse_name(listing.items[i].name, &found))
            *gs_list_add(out) = found;
    }
    gs_listing_free(&listing);
    return status;
}

static bool yields_to(terms ours, terms theirs)
{
    return ours.kind == GS_CLAIM_COMPACTION && gs_periods_overlap(ours.period, theirs.period) &&
           (theirs.kind == GS_CLAIM_REPLAY || theirs.taken_us < ours.taken_us);
}

/* Writing comes first, so that of two who claim at once at least one sees the other. */
static gs_status renew(gs_claim *claim, gs_error *err)
{
    claim->renewed_ms = gs_monotonic_ms();
    terms_list standing = {0};
    gs_status status = gs_fs_replace(claim->fs, claim->path, gs_bytes_of(""), err);
    if (status == GS_OK)
        status = list_standing(claim->fs, claim->folder, &standing, err);
    for (size_t i = 0; status == GS_OK && i < standing.count; i++)
        if (yields_to(claim->terms, standing.items[i]))
            status = gs_fail(err, GS_CONFLICT, "someone else is rewriting these files");
    free(standing.items);
    return status;
}

gs_status gs_claim_take(const gs_table *table, gs_claim_kind kind, gs_period period,
                        const atomic_bool *stop, gs_claim **out, gs_error *err)
{
    *out = NULL;
    gs_status status = gs_table_measure_clock(table, err);
    if (status != GS_OK)
        return status;
    gs_claim *claim = gs_alloc(1, sizeof *claim);
    *claim = (gs_claim){.fs = gs_table_fs(table),
                        .folder = gs_format(CLAIMS_FOLDER, gs_table_location(table)),
                        .terms = {kind, period, gs_fs_now_us(gs_table_fs(table))},
                        .stop = stop};
    claim->path = gs_format("%s/" NAME_PREFIX "_%d_%" PRId64 "_%" PRId64 "_%" PRId64, claim->folder,
                            (int)kind, period.from_us, period.until_us, claim->terms.taken_us);
    status = renew(claim, err);
    if (status != GS_OK)
        gs_claim_release(claim);
    *out = status == GS_OK ? claim : NULL;
    return status;
}

void gs_claim_release(gs_claim *claim)
{
    if (!claim)
        return;
    /* One that stays behind lapses. */
    (void)gs_fs_remove(claim->fs, claim->path, &(gs_error){0});
    free(claim->folder);
    free(claim->path);
    free(claim);
}

gs_status gs_claim_keep(gs_claim *claim, gs_error *err)
{
    if (*claim->stop)
        return gs_fail(err, GS_FAILED, "stopped");
    return gs_monotonic_ms() - claim->renewed_ms < RENEW_EVERY_MS ? GS_OK : renew(claim, err);
}

gs_status gs_claims_oldest(const gs_table *table, int64_t *taken_us, gs_error *err)
{
    char *folder = gs_format(CLAIMS_FOLDER, gs_table_location(table));
    terms_list standing = {0};
    gs_status status = list_standing(gs_table_fs(table), folder, &standing, err);
    *taken_us = GS_END_OF_TIME;
    for (size_t i = 0; i < standing.count; i++)
        *taken_us = GS_MIN(*taken_us, standing.items[i].taken_us);
    free(standing.items);
    free(folder);
    return status;
}

gs_status gs_claim_turn(const gs_table *table, const char *chore, int64_t interval_ms,
                        gs_error *err)
{
    char *path = gs_format("%s/" GS_UPKEEP_FOLDER "/last-%s", gs_table_location(table), chore);
    gs_file_info last;
    gs_status status = gs_fs_stat(gs_table_fs(table), path, &last, err);
    if (status == GS_OK &&
        llabs(gs_fs_now_us(gs_table_fs(table)) - last.modified_us) / 1000 < interval_ms)
        status = gs_fail(err, GS_CONFLICT, "the next %s is not due", chore);
    else if (status == GS_OK || status == GS_NOT_FOUND)
        status = gs_fs_replace(gs_table_fs(table), path, gs_bytes_of(""), err);
    free(path);
    return status;
}
