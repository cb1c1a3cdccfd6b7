#include "serve/postgres/variables.h"

#include "core/text.h"
#include "serve/postgres/message.h"

#include <fnmatch.h>
#include <strings.h>

#define STATEMENT_TIMEOUT "statement_timeout"

/* "*" is for those that would change nothing here, where nobody writes and intervals are text. */
const gs_pg_variable gs_pg_known_variables[] = {
    {"application_name", "", NULL, true},
    {"bytea_output", "hex", "hex", false},
    {"client_encoding", "UTF8", "@(utf8|utf-8|unicode)", true},
    {"client_min_messages", "notice", NULL, false},
    {"DateStyle", "ISO, MDY", "iso*", true},
    {"default_table_access_method", "heap", "*", false},
    {"default_transaction_isolation", "read committed", "read @(|un)committed", false},
    {"default_transaction_read_only", "on", "*", true},
    {"extra_float_digits", "1", "[123]", false},
    {"idle_in_transaction_session_timeout", "0", "0", false},
    {"integer_datetimes", "on", "on", true},
    {"IntervalStyle", "postgres", "*", true},
    {"jit", "off", "*", false},
    {"lock_timeout", "0", NULL, false},
    {"max_identifier_length", "255", "255", false},
    {"search_path", "public", "*public*", false},
    {"server_encoding", "UTF8", "utf8", true},
    {"server_version", GS_PG_VERSION, GS_PG_VERSION, true},
    {"server_version_num", "160000", "160000", false},
    {"standard_conforming_strings", "on", "@(on|true)", true},
    {STATEMENT_TIMEOUT, "0", NULL, false},
    {"TimeZone", "UTC", "@(?(etc/)@(utc|gmt)|?(+)0?(0)?(:00))", true},
    {"transaction_isolation", "read committed", "read @(|un)committed", false},
    {"transaction_read_only", "on", "*", false},
};

static size_t number_of(const char *name)
{
    size_t number = 0;
    while (number < GS_PG_VARIABLE_COUNT &&
           strcasecmp(gs_pg_known_variables[number].name, name) != 0)
        number++;
    return number;
}

const char *gs_pg_variables_get(const gs_pg_variables *variables, const char *name)
{
    size_t i = number_of(name);
    if (i == GS_PG_VARIABLE_COUNT)
        return NULL;
    return variables->local[i]     ? variables->local[i]
           : variables->session[i] ? variables->session[i]
                                   : gs_pg_known_variables[i].initial;
}

/* A bare number is milliseconds. */
static bool parse_timeout(const char *text, int64_t *out_ms)
{
    static const struct {
        const char *name;
        int64_t size_ms;
    } units[] = {{"", 1}, {"ms", 1}, {"s", 1000}, {"min", 60000}, {"h", 3600000}};
    char *unit;
    long long count = strtoll(text, &unit, 10);
    for (size_t i = 0; i < GS_COUNT(units) && unit > text && count >= 0 && count <= INT32_MAX; i++)
        if (gs_text_is_word(gs_text_trim(gs_bytes_of(unit)), units[i].name)) {
            *out_ms = count * units[i].size_ms;
            return true;
        }
    return false;
}

gs_status gs_pg_variables_set(gs_pg_variables *variables, const char *name, const char *value,
                              bool is_local, gs_pg_error *err)
{
    size_t i = number_of(name);
    if (i == GS_PG_VARIABLE_COUNT)
        return gs_pg_fail(err, GS_PG_NO_SUCH_OBJECT, "this server has no setting \"%s\"", name);
    const gs_pg_variable *known = &gs_pg_known_variables[i];
    value = value ? value : known->initial;
    if (known->synonyms)
        return fnmatch(known->synonyms, value, FNM_EXTMATCH | FNM_CASEFOLD) == 0
                   ? GS_OK
                   : gs_pg_fail(err, GS_PG_NOT_SUPPORTED, "%s is always \"%s\" on this server",
                                known->name, known->initial);
    if (i == number_of(STATEMENT_TIMEOUT) && !parse_timeout(value, &(int64_t){0}))
        return gs_pg_fail(err, GS_PG_BAD_VALUE, "write the timeout as 500, '30s' or '2min'");
    char **kept = is_local ? &variables->local[i] : &variables->session[i];
    free(*kept);
    *kept = gs_strdup(value);
    return GS_OK;
}

int64_t gs_pg_statement_timeout_ms(const gs_pg_variables *variables)
{
    int64_t timeout_ms = 0;
    parse_timeout(gs_pg_variables_get(variables, STATEMENT_TIMEOUT), &timeout_ms);
    return timeout_ms;
}

void gs_pg_variables_report(const gs_pg_variables *variables, gs_buffer *out)
{
    for (size_t i = 0; i < GS_PG_VARIABLE_COUNT; i++) {
        const gs_pg_variable *known = &gs_pg_known_variables[i];
        if (!known->is_reported)
            continue;
        size_t start = gs_pg_begin_message(out, 'S');
        gs_pg_put_text(out, known->name);
        gs_pg_put_text(out, gs_pg_variables_get(variables, known->name));
        gs_pg_end_message(out, start);
    }
}

static void clear(char **values)
{
    for (size_t i = 0; i < GS_PG_VARIABLE_COUNT; i++) {
        free(values[i]);
        values[i] = NULL;
    }
}

void gs_pg_variables_end_transaction(gs_pg_variables *variables)
{
    clear(variables->local);
}

void gs_pg_variables_reset(gs_pg_variables *variables)
{
    clear(variables->local);
    clear(variables->session);
}
