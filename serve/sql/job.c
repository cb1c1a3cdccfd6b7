#include "serve/sql/job.h"

json_t *gs_sql_job_new(const char *format, const char *sql, const gs_strings *grant)
{
    json_t *names = grant ? json_array() : NULL;
    for (size_t i = 0; grant && i < grant->count; i++)
        json_array_append_new(names, json_string(grant->items[i]));
    return json_pack("{ss ss so*}", "format", format, "sql", sql, "grant", names);
}

const gs_strings *gs_sql_job_grant(const json_t *job, gs_strings *names)
{
    const json_t *grant = json_object_get(job, "grant");
    *names = (gs_strings){0};
    for (size_t i = 0; i < json_array_size(grant); i++)
        gs_strings_add(names, json_string_value(json_array_get(grant, i)));
    return grant ? names : NULL;
}
