/* The stored form:
 *
 *     {"version": 1, "vintages": [[<reference version>, <from>, <until>, <sequence number>]]}
 */
#include "table/reference_version_range.h"

#include "core/json.h"

#define RANGES_KEY "geosluice.vintages"

enum {
    FORMAT_VERSION = 1,
    MAX_RANGES = 64,
};

static void absorb(gs_reference_version_range *range, gs_reference_version_range other)
{
    range->version = GS_MIN(range->version, other.version);
    range->period = gs_periods_span(range->period, other.period);
    range->sequence_number = GS_MAX(range->sequence_number, other.sequence_number);
}

void gs_reference_version_ranges_add(gs_reference_version_ranges *ranges,
                                     gs_reference_version_range range)
{
    if (gs_period_is_empty(range.period))
        return;
    for (size_t i = ranges->count; i-- > 0;) {
        if (ranges->items[i].version == range.version) {
            absorb(&ranges->items[i], range);
            return;
        }
    }
    *gs_list_add(ranges) = range;
}

void gs_reference_version_ranges_add_rows(gs_reference_version_ranges *ranges, int64_t version,
                                          const gs_batch *rows)
{
    const int64_t *time_us = gs_column_values(gs_batch_find(rows, GS_EVENT_TIME), int64_t);
    gs_period period = GS_NO_TIME;
    for (size_t row = 0; row < rows->rows; row++)
        period = gs_periods_span(period, (gs_period){time_us[row], time_us[row] + 1});
    gs_reference_version_ranges_add(
        ranges, (gs_reference_version_range){.version = version, .period = period});
}

void gs_reference_version_ranges_add_outside(gs_reference_version_ranges *ranges,
                                             gs_reference_version_range range, gs_period period)
{
    const gs_period sides[] = {{GS_START_OF_TIME, period.from_us},
                               {period.until_us, GS_END_OF_TIME}};
    for (size_t i = 0; i < GS_COUNT(sides); i++)
        if (gs_periods_overlap(range.period, sides[i]))
            *gs_list_add(ranges) = (gs_reference_version_range){
                range.version, gs_periods_common(range.period, sides[i]), range.sequence_number};
}

gs_status gs_reference_version_ranges_read(const gs_table *table, gs_reference_version_ranges *out,
                                           gs_error *err)
{
    *out = (gs_reference_version_ranges){0};
    const char *text = gs_table_property(table, RANGES_KEY);
    if (!text)
        return GS_OK;
    json_t *document = json_loads(text, 0, NULL), *list = json_object_get(document, "vintages");
    bool is_sound = gs_json_int(document, "version") == FORMAT_VERSION;
    for (size_t i = 0; is_sound && i < json_array_size(list); i++) {
        json_int_t n[4] = {0};
        is_sound = json_unpack(json_array_get(list, i), "[IIII]", &n[0], &n[1], &n[2], &n[3]) == 0;
        *gs_list_add(out) = (gs_reference_version_range){n[0], {n[1], n[2]}, n[3]};
    }
    json_decref(document);
    return is_sound ? GS_OK
                    : gs_fail(err, GS_FAILED,
                              "the table's property " RANGES_KEY
                              " is damaged, or was written by a newer geosluice");
}

static int newest_first(const void *a, const void *b)
{
    const gs_reference_version_range *left = a, *right = b;
    if (left->version != right->version)
        return left->version > right->version ? -1 : 1;
    return GS_COMPARE(left->period.from_us, right->period.from_us);
}

void gs_reference_version_ranges_store(const gs_reference_version_ranges *kept,
                                       const gs_reference_version_ranges *added,
                                       gs_table_change *change)
{
    gs_reference_version_ranges all = {0};
    for (size_t i = 0; i < kept->count; i++)
        *gs_list_add(&all) = kept->items[i];
    for (size_t i = 0; added && i < added->count; i++)
        gs_reference_version_ranges_add(
            &all, (gs_reference_version_range){added->items[i].version, added->items[i].period,
                                               gs_table_change_sequence_number(change)});
    gs_list_sort(&all, newest_first);
    for (; all.count > MAX_RANGES; all.count--)
        absorb(&all.items[all.count - 2], all.items[all.count - 1]);

    json_t *list = json_array();
    for (size_t i = 0; i < all.count; i++) {
        const gs_reference_version_range *range = &all.items[i];
        json_array_append_new(list, json_pack("[IIII]", (json_int_t)range->version,
                                              (json_int_t)range->period.from_us,
                                              (json_int_t)range->period.until_us,
                                              (json_int_t)range->sequence_number));
    }
    json_t *document = json_pack("{siso}", "version", FORMAT_VERSION, "vintages", list);
    gs_table_change_set_json(change, RANGES_KEY, document);
    json_decref(document);
    free(all.items);
}

gs_status gs_reference_version_ranges_commit(const gs_table *table,
                                             const gs_reference_version_ranges *added,
                                             gs_table_change *change, gs_error *err)
{
    gs_reference_version_ranges kept;
    gs_status status = gs_reference_version_ranges_read(table, &kept, err);
    if (status == GS_OK && added->count > 0)
        gs_reference_version_ranges_store(&kept, added, change);
    free(kept.items);
    return status;
}
