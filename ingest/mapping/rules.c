#include "ingest/mapping/rules.h"

#include "core/log.h"
#include "ingest/mapping/roles.h"

#include <math.h>

typedef struct {
    gs_missing_markers markers;
    _Atomic uint64_t out_of_range; /* metrics read it from another thread */
    bool is_accounted_for;         /* its column was found, or the log has said that it was not */
} rule_state;

struct gs_rules {
    const gs_field_rule *items;
    rule_state *states;
    size_t count;
    const gs_missing_markers *common_markers;
};

bool gs_field_rule_has_range(const gs_field_rule *rule)
{
    return isfinite(rule->lowest) || isfinite(rule->highest);
}

gs_rules *gs_rules_new(const gs_mapping_options *options, const gs_missing_markers *markers)
{
    gs_rules *rules = gs_alloc(1, sizeof *rules);
    *rules = (gs_rules){options->rules.items, gs_alloc(options->rules.count, sizeof(rule_state)),
                        options->rules.count, markers};
    for (size_t i = 0; i < rules->count; i++)
        rules->states[i].markers = gs_missing_markers_of(&rules->items[i].missing);
    return rules;
}

void gs_rules_free(gs_rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < rules->count; i++)
        free(rules->states[i].markers.numbers.items);
    free(rules->states);
    free(rules);
}

uint64_t gs_rules_out_of_range(const gs_rules *rules, size_t rule)
{
    return rules->states[rule].out_of_range;
}

static const char *setting_of(const gs_field_rule *rule)
{
    if (rule->type.kind != GS_NULL)
        return "types";
    return gs_field_rule_has_range(rule) ? "valid" : "missing";
}

static bool can_hold_numbers(const gs_column *column)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_ARRAY || kind == GS_MAP)
        return can_hold_numbers(&column->children.items[column->children.count - 1]);
    return kind == GS_NULL || kind == GS_STRING || (kind >= GS_INT32 && kind <= GS_DECIMAL);
}

static gs_status check_rule(const gs_mapping_options *options, const gs_field_rule *rule,
                            gs_columns *columns, gs_error *err)
{
    const gs_column *column = gs_field_find_in_items(columns, rule->column).column;
    if (!column)
        return gs_field_fail_unknown(columns, setting_of(rule), rule->column, err);
    gs_status status = gs_roles_check_rule(options, columns, rule, err);
    if (status == GS_OK && gs_field_rule_has_range(rule) && !can_hold_numbers(column))
        return gs_fail(err, GS_BAD_CONFIG,
                       "valid: \"%s\" is a %s, and only numbers have a range; a member of a struct "
                       "is written \"%s.NAME\"",
                       rule->column, gs_type_format(column->type).text, rule->column);
    return status;
}

gs_status gs_rules_check(const gs_mapping_options *options, const gs_schema *schema, gs_error *err)
{
    gs_columns columns = schema->columns;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < options->rules.count; i++)
        status = check_rule(options, &options->rules.items[i], &columns, err);
    return status;
}

void gs_rules_skip_first_check(gs_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        rules->states[i].is_accounted_for = true;
}

void gs_rules_clear_values(gs_rules *rules, gs_batch *rows, bool is_counted)
{
    for (size_t i = 0; i < rules->count; i++) {
        const gs_field_rule *rule = &rules->items[i];
        rule_state *state = &rules->states[i];
        gs_column *column = gs_field_find_in_items(&rows->columns, rule->column).column;
        /* Only a warning, since later records may have what the first ones lack. */
        if (!column && is_counted && !state->is_accounted_for)
            gs_log(GS_LOG_WARNING, "fields.%s: the first records have no field \"%s\"",
                   setting_of(rule), rule->column);
        state->is_accounted_for |= column || is_counted;
        if (column && rule->missing.count > 0)
            gs_values_clear_missing(column, &state->markers);
        if (column && gs_field_rule_has_range(rule)) {
            size_t cleared =
                gs_values_clear_outside(column, rule->lowest, rule->highest, rules->common_markers);
            state->out_of_range += is_counted ? cleared : 0;
        }
    }
}

void gs_rules_declare_types(const gs_rules *rules, gs_batch *rows)
{
    for (size_t i = 0; i < rules->count; i++) {
        const gs_field_rule *rule = &rules->items[i];
        if (rule->type.kind == GS_NULL)
            continue;
        gs_field field = gs_field_find_in_items(&rows->columns, rule->column);
        if (field.column)
            gs_values_declare(field.column, rule->type, field.siblings);
    }
}
