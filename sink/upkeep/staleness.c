#include "sink/upkeep/staleness.h"

#include "enrich/reference/feature_change.h"
#include "enrich/reference/log_rows.h"
#include "table/commit.h"
#include "table/reference_version_range.h"

enum {
    FEW_RANGES = 8
};

/* What has changed for rows that were enriched at some version. */
typedef struct {
    int64_t version;     /* the latest; 0 if the reference log is empty */
    int64_t earliest_us; /* the first event time that is affected; GS_END_OF_TIME if none is */
} later_changes;

typedef struct {
    int64_t since;
    later_changes *out;
} change_query;

static gs_status read_changes(gs_reference_log log, const gs_reference_entry *entry, void *context,
                              gs_error *err)
{
    const change_query *query = context;
    gs_status status = GS_OK;
    gs_batch versions = {0};
    for (size_t i = 0; status == GS_OK && i < entry->changes.count; i++) {
        const gs_reference_segment *segment = &entry->changes.items[i];
        if (segment->last_version > query->since)
            status = gs_reference_log_read_columns(log, segment->name.text,
                                                   GS_CHANGES_AFFECTS_FROM + 1, &versions, err);
    }
    int64_t earliest_us = GS_END_OF_TIME;
    const gs_column *columns = versions.columns.items;
    for (size_t row = 0; row < versions.rows; row++)
        if (gs_column_values(&columns[GS_CHANGES_ENTRY], int64_t)[row] > query->since)
            earliest_us = GS_MIN(earliest_us,
                                 gs_column_values(&columns[GS_CHANGES_AFFECTS_FROM], int64_t)[row]);
    for (size_t i = 0; i < entry->datasets.count; i++)
        if (entry->datasets.items[i].baseline_version > query->since)
            earliest_us = GS_START_OF_TIME;
    *query->out = (later_changes){entry->version, earliest_us};
    gs_batch_free(&versions);
    return status;
}

/* What has changed since each version that the table's rows have. */
typedef struct {
    gs_reference_version_ranges version_ranges;
    later_changes *changes;
} survey;

static gs_status find_changes(const gs_table *table, survey *found, gs_error *err)
{
    found->changes = gs_alloc(found->version_ranges.count, sizeof *found->changes);
    gs_reference_log log = {gs_table_fs(table), gs_table_location(table)};
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < found->version_ranges.count; i++) {
        change_query query = {found->version_ranges.items[i].version, &found->changes[i]};
        status =
            gs_reference_log_read_last(log, &(gs_reference_entry){0}, read_changes, &query, err);
    }
    return status;
}

static void free_survey(survey *found)
{
    free(found->version_ranges.items);
    free(found->changes);
}

static gs_period affected(later_changes changes)
{
    return (gs_period){changes.earliest_us, GS_END_OF_TIME};
}

gs_status gs_stale_periods(const gs_table *table, gs_periods *out, gs_error *err)
{
    *out = (gs_periods){0};
    survey found = {0};
    gs_status status = gs_reference_version_ranges_read(table, &found.version_ranges, err);
    if (status == GS_OK)
        status = find_changes(table, &found, err);
    gs_period retained = {gs_table_instant(table, GS_RETAINED_FROM_KEY), GS_END_OF_TIME};
    for (size_t i = 0; status == GS_OK && i < found.version_ranges.count; i++) {
        gs_period held = gs_periods_common(found.version_ranges.items[i].period, retained);
        if (gs_periods_overlap(held, affected(found.changes[i])))
            *gs_list_add(out) = gs_periods_common(held, affected(found.changes[i]));
    }
    /* Ranges less than an hour apart are one replay's work. */
    gs_periods_join(out, GS_HOUR_US);
    free_survey(&found);
    return status;
}

/* A version that came after the survey is taken to affect everything, which changes nothing. */
static later_changes changes_since(const survey *found, int64_t version)
{
    for (size_t i = 0; i < found->version_ranges.count; i++)
        if (found->version_ranges.items[i].version == version)
            return found->changes[i];
    return (later_changes){version, GS_START_OF_TIME};
}

static gs_status plan_condensing(void *context, const gs_table *table, gs_table_change *change,
                                 gs_error *err)
{
    gs_reference_version_ranges before, after = {0};
    gs_status status = gs_reference_version_ranges_read(table, &before, err);
    for (size_t i = 0; i < before.count; i++) {
        gs_reference_version_range stale = before.items[i], current = stale;
        later_changes changes = changes_since(context, stale.version);
        gs_period unaffected = {GS_START_OF_TIME, changes.earliest_us};
        current.version = changes.version;
        current.period = gs_periods_common(current.period, unaffected);
        gs_reference_version_ranges_add(&after, current);
        gs_reference_version_ranges_add_outside(&after, stale, unaffected);
    }
    if (status == GS_OK && after.count < before.count)
        gs_reference_version_ranges_store(&after, NULL, change);
    free(before.items);
    free(after.items);
    return status;
}

gs_status gs_staleness_condense(gs_table *table, gs_error *err)
{
    survey found = {0};
    gs_status status = gs_reference_version_ranges_read(table, &found.version_ranges, err);
    if (status == GS_OK && found.version_ranges.count > FEW_RANGES) {
        status = find_changes(table, &found, err);
        if (status == GS_OK)
            status = gs_table_commit(table, plan_condensing, &found, err);
    }
    free_survey(&found);
    return status;
}
