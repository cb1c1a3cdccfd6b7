#include "serve/postgres/error.h"

#include "core/text.h"
#include "serve/postgres/message.h"

/* DuckDB tells its errors apart by their text alone. The first phrase that is found decides. */
static const struct {
    const char *phrase, *sqlstate;
} causes[] = {
    {"Conversion Error", "22P02"},
    {"Out of Range Error", "22003"},
    {"Invalid Input Error", GS_PG_BAD_VALUE},
    {"Referenced column", "42703"},
    {"No function matches", "42883"},
    {"Function with name", "42883"},
    {"Binder Error", "42000"},
    {"syntax error", GS_PG_SYNTAX_ERROR},
    {"there is no table", "42P01"},
    {"only one SELECT", "25006"},
    {"is not allowed here", "42501"},
    {"was interrupted", "57014"},
    {"its time limit", "57014"},
    {"of memory", "53200"},
};

gs_status gs_pg_classify(gs_pg_error *err, gs_status status)
{
    if (status == GS_OK)
        return status;
    err->sqlstate = status == GS_UNAVAILABLE ? "53000" : status == GS_FAILED ? "XX000" : "22000";
    for (size_t i = 0; i < GS_COUNT(causes); i++)
        if (strstr(err->cause.message, causes[i].phrase)) {
            err->sqlstate = causes[i].sqlstate;
            break;
        }
    return status;
}

void gs_pg_put_error(gs_buffer *out, const char *severity, const char *sqlstate,
                     const char *message)
{
    size_t start = gs_pg_begin_message(out, strcmp(severity, "WARNING") == 0 ? 'N' : 'E');
    gs_buffer_printf(out, "S%s%cV%s%cC%s%cM", severity, 0, severity, 0, sqlstate, 0);
    gs_text_append_printable(out, gs_bytes_of(message));
    gs_pg_put_int16(out, 0);
    gs_pg_end_message(out, start);
}
