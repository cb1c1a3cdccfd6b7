#include "ingest/source/origin_bitmap.h"

#include <xxhash.h>

enum {
    PAGE_OFFSETS = 1 << 15
};

/* A set's pages are in order of source, partition and offset. */
typedef struct gs_origin_page {
    gs_buffer source;
    int32_t partition;
    gs_offset_span span;
    uint8_t bits[PAGE_OFFSETS / 8];
} page;

gs_origin_columns gs_origin_columns_of(const gs_batch *rows)
{
    return (gs_origin_columns){
        gs_batch_find(rows, GS_SOURCE), gs_batch_find(rows, GS_SOURCE_PARTITION),
        gs_batch_find(rows, GS_SOURCE_OFFSET), gs_batch_find(rows, GS_EVENT_TIME)};
}

gs_schema gs_origin_schema(const gs_schema *table)
{
    gs_origin_columns of = gs_origin_columns_of(table);
    const gs_column *found[] = {of.time, of.source, of.partition, of.offset};
    gs_schema schema = {0};
    for (size_t i = 0; i < GS_COUNT(found); i++)
        if (found[i])
            gs_columns_add(&schema.columns, gs_column_like(found[i]));
    return schema;
}

void gs_origin_digest_add(gs_origin_digest *digest, gs_row_origin origin)
{
    const int64_t key[] = {origin.partition, origin.offset, origin.time_us};
    digest->sum += XXH3_64bits(key, sizeof key);
    digest->rows++;
}

static int compare_partitions(const page *held, gs_row_origin origin)
{
    int order = gs_bytes_compare(gs_buffer_bytes(&held->source), origin.source);
    return order ? order : GS_COMPARE(held->partition, origin.partition);
}

static int compare_pages(const page *held, gs_row_origin origin)
{
    uint64_t own = (uint64_t)held->span.first / PAGE_OFFSETS,
             other = (uint64_t)origin.offset / PAGE_OFFSETS;
    int order = compare_partitions(held, origin);
    return order ? order : GS_COMPARE(own, other);
}

/* The index of the origin's page, or of the page that would follow it. */
static size_t find_page(const gs_origin_bitmap *set, gs_row_origin origin, bool *exists)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = compare_pages(set->items[middle], origin);
        if (order == 0) {
            *exists = true;
            return middle;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *exists = false;
    return low;
}

static void insert_page(gs_origin_bitmap *set, size_t index, gs_row_origin origin)
{
    page *added = gs_alloc(1, sizeof *added);
    gs_buffer_append(&added->source, origin.source.data, origin.source.size);
    added->partition = origin.partition;
    added->span = GS_NO_OFFSETS;
    page **slot = gs_list_add(set);
    for (; slot > set->items + index; slot--)
        slot[0] = slot[-1];
    *slot = added;
}

void gs_origin_bitmap_add(gs_origin_bitmap *set, gs_row_origin origin)
{
    bool exists;
    size_t index = find_page(set, origin, &exists), bit = (uint64_t)origin.offset % PAGE_OFFSETS;
    if (!exists)
        insert_page(set, index, origin);
    page *held = set->items[index];
    held->span = gs_offset_spans_join(held->span, (gs_offset_span){origin.offset, origin.offset});
    held->bits[bit / 8] |= (uint8_t)(1U << bit % 8);
}

bool gs_origin_bitmap_has(const gs_origin_bitmap *set, gs_row_origin origin)
{
    bool exists;
    size_t index = find_page(set, origin, &exists), bit = (uint64_t)origin.offset % PAGE_OFFSETS;
    return exists && set->items[index]->bits[bit / 8] >> bit % 8 & 1U;
}

gs_offset_span gs_origin_bitmap_span(const gs_origin_bitmap *set, gs_bytes source,
                                     int32_t partition)
{
    gs_row_origin start = {.source = source, .partition = partition};
    gs_offset_span span = GS_NO_OFFSETS;
    bool exists;
    for (size_t i = find_page(set, start, &exists);
         i < set->count && compare_partitions(set->items[i], start) == 0; i++)
        span = gs_offset_spans_join(span, set->items[i]->span);
    return span;
}

void gs_origin_bitmap_free(gs_origin_bitmap *set)
{
    for (size_t i = 0; i < set->count; i++) {
        gs_buffer_free(&set->items[i]->source);
        free(set->items[i]);
    }
    free(set->items);
    *set = (gs_origin_bitmap){0};
}
