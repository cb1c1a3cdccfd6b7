#include "enrich/partition/load.h"

#include <math.h>

#define MAGIC "GSL"

enum {
    FORMAT_VERSION = 2
};

/* The points follow, as they lie in memory. */
typedef struct {
    char magic[sizeof MAGIC];
    uint32_t version;
    int64_t until_ms;
} header;

gs_buffer gs_load_report_write(const gs_load *load, int64_t until_ms)
{
    gs_buffer report = {0};
    header head = {MAGIC, FORMAT_VERSION, until_ms};
    gs_buffer_append(&report, &head, sizeof head);
    gs_buffer_append(&report, load->items, load->count * sizeof *load->items);
    return report;
}

void gs_load_report_read(gs_bytes report, int64_t now_ms, gs_load *load)
{
    header head;
    gs_load_point point;
    if (report.size < sizeof head)
        return;
    memcpy(&head, report.data, sizeof head);
    if (memcmp(head.magic, MAGIC, sizeof MAGIC) != 0 || head.version != FORMAT_VERSION ||
        head.until_ms < now_ms)
        return;
    for (size_t at = sizeof head; at + sizeof point <= report.size; at += sizeof point) {
        memcpy(&point, report.data + at, sizeof point);
        if (point.weight > 0 && isfinite(point.weight))
            *gs_list_add(load) = point;
    }
}
