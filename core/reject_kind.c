#include "core/reject_kind.h"

static const char *const names[GS_REJECT_KINDS] = {
    [GS_REJECT_MALFORMED] = "malformed", [GS_REJECT_TOMBSTONE] = "tombstone",
    [GS_REJECT_SCHEMA] = "schema",       [GS_REJECT_TRANSFORM] = "transform",
    [GS_REJECT_TIME] = "time",           [GS_REJECT_POSITION] = "position",
    [GS_REJECT_UNKNOWN] = "unknown",
};

const char *gs_reject_kind_name(gs_reject_kind kind)
{
    return names[kind];
}

gs_reject_kind gs_reject_kind_named(gs_bytes name)
{
    gs_reject_kind kind = 0;
    while (kind < GS_REJECT_UNKNOWN && !gs_bytes_equal(name, gs_bytes_of(names[kind])))
        kind++;
    return kind;
}
