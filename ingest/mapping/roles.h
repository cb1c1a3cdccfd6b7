/* Which of the user's fields play the parts that an event needs: its time and its position. */
#pragma once
#include "ingest/mapping/mapping.h"
#include "ingest/mapping/names.h"

typedef struct {
    const char *setting;
    const char *const *names; /* the usual ones, the likeliest first */
} gs_role;

extern const gs_role gs_time_role, gs_longitude_role, gs_latitude_role;

/* As gs_mapping_expose and gs_mapping_check. */
void gs_roles_expose(const gs_mapping_options *options, gs_batch *rows);
gs_status gs_roles_check(const gs_mapping_options *options, const gs_schema *schema, gs_error *err);

/* GS_BAD_CONFIG if a rule can have no effect, since it is for one of these fields. */
gs_status gs_roles_check_rule(const gs_mapping_options *options, gs_columns *columns,
                              const gs_field_rule *rule, gs_error *err);

/* Whether `position` says that the events have none. */
bool gs_roles_lack_position(const gs_mapping_options *options);

/* Whether the position comes from a longitude and a latitude, in some rows at least. */
bool gs_roles_have_axes(const gs_mapping_options *options, gs_columns *columns);

/* The field that holds whole points, if there is one. */
gs_field gs_roles_find_points(const gs_mapping_options *options, gs_columns *columns);

/* Takes the field at `path` as gs_field_take does, or, if that is NULL, the one with a usual name.
 * A row in which two fields match equally well gets a fault. The column is named by its path. If
 * its values come from several fields, `fields` is as for gs_synonyms_take. */
gs_column gs_role_take(gs_batch *rows, const gs_role *wanted, const char *path, gs_column *fields,
                       gs_faults *faults);
