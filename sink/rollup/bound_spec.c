#include "sink/rollup/bound_spec.h"

#include "core/column_number.h"
#include "core/text.h"
#include "enrich/enricher.h"

#include <strings.h>

/* False if the events lack it. */
static bool add_input(gs_bound_spec *spec, const gs_schema *events, const char *name)
{
    const gs_column *column = gs_batch_find(events, name);
    if (column && !gs_batch_find(&spec->inputs, name))
        gs_columns_add(&spec->inputs.columns, gs_column_like(column));
    return column;
}

static gs_member add_member(gs_bound_spec *spec, const gs_schema *events, const char *name)
{
    gs_member member = gs_member_find(events, name);
    if (member.path.count > 0)
        add_input(spec, events, member.path.items[0]);
    else
        gs_strings_add(&spec->missing, name);
    return member;
}

/* SQL would read a dot in a column's name as leading to a member. The caller frees it. */
static char *column_name(const gs_member *member, const char *name)
{
    char *column = gs_strdup(name);
    if (gs_member_is_nested(member))
        for (char *dot = strchr(column, '.'); dot; dot = strchr(dot, '.'))
            *dot = '_';
    return column;
}

static void add_computed_key(gs_bound_spec *spec, const char *name, gs_kind kind)
{
    gs_batch_add(&spec->keys, name, kind);
    *gs_list_add(&spec->members) = (gs_member){0};
}

static gs_status add_key(gs_bound_spec *spec, const gs_schema *events, const char *name,
                         gs_error *err)
{
    if (spec->options->floor_height_m > 0 && strcasecmp(name, GS_FLOOR) == 0) {
        if (add_input(spec, events, GS_HEIGHT))
            add_computed_key(spec, GS_FLOOR, GS_INT32);
        else
            gs_strings_add(&spec->missing, name);
        return GS_OK;
    }
    gs_member member = add_member(spec, events, name);
    if (member.path.count == 0)
        return GS_OK;
    char *column = column_name(&member, gs_member_is_nested(&member) ? name : member.path.items[0]);
    gs_columns_add(&spec->keys.columns, gs_column_new(column, member.type));
    *gs_list_add(&spec->members) = member;
    free(column);
    if (gs_type_is_nested(member.type))
        return gs_fail(err, GS_BAD_CONFIG, "cannot group by \"%s\", which is a %s", name,
                       gs_type_format(member.type).text);
    return GS_OK;
}

static gs_status add_kpi(gs_bound_spec *spec, const gs_schema *events,
                         const gs_kpi_options *options, gs_error *err)
{
    const char *name = options->column;
    gs_member member = add_member(spec, events, name);
    bool is_missing = member.path.count == 0;
    /* Only the events can tell whether a dot leads to a member, and so what the columns are. */
    if (is_missing && strchr(name, '.'))
        return GS_OK;
    *gs_list_add(&spec->kpis) = (gs_bound_kpi){options, column_name(&member, name), member};
    if (is_missing || member.in_json.count > 0 || gs_type_is_number(member.type))
        return GS_OK;
    return gs_fail(err, GS_BAD_CONFIG,
                   "the KPI \"%s\" is a %s, not a number; take it out, or start a new table with "
                   "its type in fields.types",
                   name, gs_type_format(member.type).text);
}

gs_status gs_bound_spec_bind(const gs_schema *events, gs_bound_spec *out, gs_error *err)
{
    const gs_rollup_options *options = out->options;
    add_input(out, events, GS_EVENT_TIME);
    if (options->grid) {
        add_input(out, events, GS_LONGITUDE);
        add_input(out, events, GS_LATITUDE);
        if (!options->site_positions)
            add_input(out, events, GS_INFERRED);
        add_computed_key(out, GS_GRID_CODE, GS_INT64);
    }
    for (size_t i = 0; i < options->where_reads.count; i++)
        add_input(out, events, options->where_reads.items[i]);
    gs_status status = GS_OK;
    for (size_t i = 0; i < options->by.count && status == GS_OK; i++)
        status = add_key(out, events, options->by.items[i], err);
    for (size_t i = 0; i < options->kpi_count && status == GS_OK; i++)
        status = add_kpi(out, events, &options->kpis[i], err);
    return status;
}

static void free_kpi(gs_bound_kpi *kpi)
{
    free(kpi->name);
    gs_member_free(&kpi->member);
}

void gs_bound_spec_clear(gs_bound_spec *spec)
{
    gs_batch_free(&spec->inputs);
    gs_batch_free(&spec->keys);
    for (size_t i = 0; i < spec->members.count; i++)
        gs_member_free(&spec->members.items[i]);
    for (size_t i = 0; i < spec->kpis.count; i++)
        free_kpi(&spec->kpis.items[i]);
    free(spec->members.items);
    free(spec->kpis.items);
    gs_strings_free(&spec->missing);
    *spec = (gs_bound_spec){.options = spec->options, .geoid_level = spec->geoid_level};
}

void gs_bound_spec_narrow(gs_bound_spec *spec, const gs_schema *wanted)
{
    size_t kept = 0;
    for (size_t i = 0; i < spec->kpis.count; i++) {
        gs_bound_kpi *kpi = &spec->kpis.items[i];
        bool is_wanted = false;
        for (size_t j = 0; j < wanted->columns.count; j++)
            is_wanted |= gs_text_starts_with_any_case(wanted->columns.items[j].name, kpi->name);
        if (is_wanted)
            spec->kpis.items[kept++] = *kpi;
        else
            free_kpi(kpi);
    }
    spec->kpis.count = kept;
}

gs_status gs_rollup_fail_unknown(const char *role, const char *name, const gs_schema *events,
                                 gs_error *err)
{
    const char **names = gs_alloc(events->columns.count, sizeof *names);
    for (size_t i = 0; i < events->columns.count; i++)
        names[i] = events->columns.items[i].name;
    const char *nearest = gs_text_nearest(name, names, events->columns.count);
    char *guess = nearest ? gs_format(" (did you mean \"%s\"?)", nearest) : gs_strdup("");
    gs_error_set(err,
                 "no event has the %s \"%s\"%s; correct the name, or add it once events have it",
                 role, name, guess);
    free(guess);
    free(names);
    return GS_BAD_CONFIG;
}

static gs_status check_name(const gs_rollup_options *options, const char *role, const char *name,
                            const gs_schema *events, gs_error *err)
{
    gs_member member = gs_member_find(events, name);
    bool is_known = member.path.count > 0 || gs_strings_contain_any_case(&options->declared, name);
    gs_member_free(&member);
    return is_known ? GS_OK : gs_rollup_fail_unknown(role, name, events, err);
}

gs_status gs_rollup_check_names(const gs_rollup_options *options, const gs_schema *events,
                                gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < options->kpi_count && status == GS_OK; i++)
        status = check_name(options, "KPI", options->kpis[i].column, events, err);
    for (size_t i = 0; i < options->where_reads.count && status == GS_OK; i++)
        status = check_name(options, "column", options->where_reads.items[i], events, err);
    return status;
}
