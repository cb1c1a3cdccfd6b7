#include "enrich/partition/load_note.h"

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

gs_buffer gs_load_note_write(const gs_load *load, int64_t until_ms)
{
    gs_buffer note = {0};
    header head = {MAGIC, FORMAT_VERSION, until_ms};
    gs_buffer_append(&note, &head, sizeof head);
    gs_buffer_append(&note, load->items, load->count * sizeof *load->items);
    return note;
}

void gs_load_note_read(gs_bytes note, int64_t now_ms, gs_load *load)
{
    header head;
    gs_load_point point;
    if (note.size < sizeof head)
        return;
    memcpy(&head, note.data, sizeof head);
    if (memcmp(head.magic, MAGIC, sizeof MAGIC) != 0 || head.version != FORMAT_VERSION ||
        head.until_ms < now_ms)
        return;
    for (size_t at = sizeof head; at + sizeof point <= note.size; at += sizeof point) {
        memcpy(&point, note.data + at, sizeof point);
        if (point.weight > 0 && isfinite(point.weight))
            *gs_list_add(load) = point;
    }
}
