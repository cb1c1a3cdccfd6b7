#include "io/kafka/source_offset.h"

#include <stdio.h>
#include <string.h>

gs_source_offset gs_source_offset_at(const char *id, int64_t offset)
{
    gs_source_offset position = {.offset = offset};
    snprintf(position.id, sizeof position.id, "%s", id);
    return position;
}

bool gs_source_offset_equal(gs_source_offset one, gs_source_offset other)
{
    return one.offset == other.offset && strcmp(one.id, other.id) == 0;
}

bool gs_source_offset_identical(gs_source_offset one, gs_source_offset other)
{
    return gs_source_offset_equal(one, other) && one.epoch.number == other.epoch.number &&
           one.epoch.next_offset == other.epoch.next_offset;
}
