/* The SQL functions that spatial filters and joins are rewritten to. PLACE is a longitude and a
 * latitude, or an id.
 *
 *     gs_in(set, PLACE)                     whether one of the query's sets holds it; this prunes
 *     gs_members(set, PLACE)                the numbers of the members that do
 *     gs_holds(text, rules, buffer, PLACE)  for shapes that differ from row to row
 *     gs_among(list, id)                    for a long IN list (query/rewrite/scope.h); this
 * prunes
 */
#pragma once
#include "query/engine/execution.h"

static inline int64_t gs_set_rules_number(gs_set_rules rules)
{
    return rules.interior_only + 2 * rules.needs_all;
}
