#include "serve/postgres/system_catalog.h"

#include "core/text.h"
#include "serve/postgres/system_definitions.h"
#include "serve/postgres/types.h"
#include "serve/postgres/variables.h"

enum {
    MEMORY_BYTES = 128 << 20
};

struct gs_pg_catalog {
    gs_session *tables, *own;
    const gs_query_limits *reader;
    gs_buffer macros;
};

static bool is_among(gs_bytes name, const gs_pg_definition *definitions)
{
    for (; definitions->name; definitions++)
        if (gs_text_starts_with(definitions->name, GS_PG_CATALOG_PREFIX) &&
            gs_text_is_word(name, definitions->name + strlen(GS_PG_CATALOG_PREFIX)))
            return true;
    return false;
}

bool gs_pg_catalog_defines(gs_token word)
{
    gs_bytes name = word.text;
    if (name.size > 2 && *name.data == '"')
        name = (gs_bytes){name.data + 1, name.size - 2};
    bool is_call = gs_token_is_symbol(gs_token_after_space(gs_token_end(word)), '(');
    return is_among(name, is_call ? gs_pg_system_functions : gs_pg_system_tables);
}

/* ---- What the definitions are made from ---- */

static gs_status load_tables(void *context, gs_batch *rows, gs_error *err)
{
    const gs_pg_catalog *catalog = context;
    return gs_query_all(catalog->tables, "SHOW TABLES", catalog->reader, rows, NULL, err);
}

static void add_columns(gs_batch *rows, const char *table, const gs_schema *schema)
{
    gs_column *fields = rows->columns.items;
    for (size_t i = 0; i < schema->columns.count; i++, rows->rows++) {
        const gs_column *column = &schema->columns.items[i];
        gs_column_add_bytes(&fields[0], gs_bytes_of(table));
        gs_column_add_bytes(&fields[1], gs_bytes_of(column->name));
        gs_column_add_int32(&fields[2], (int32_t)i + 1);
        gs_column_add_int32(&fields[3], (int32_t)gs_pg_oid_of(column));
        gs_column_add_int32(&fields[4], gs_pg_modifier_of(column));
    }
}

/* A table that has not been made yet, or a faulty view, has no columns, and hides no other's. */
static gs_status load_columns(void *context, gs_batch *rows, gs_error *err)
{
    const gs_pg_catalog *catalog = context;
    gs_batch_add(rows, "table_name", GS_STRING);
    gs_batch_add(rows, "column_name", GS_STRING);
    gs_batch_add(rows, "number", GS_INT32);
    gs_batch_add(rows, "type_oid", GS_INT32);
    gs_batch_add(rows, "modifier", GS_INT32);
    gs_batch tables;
    gs_status status = load_tables(context, &tables, err);
    for (size_t i = 0; i < tables.rows && status == GS_OK; i++) {
        gs_bytes name = gs_column_bytes(tables.columns.items, i);
        char *table = gs_strndup(name.data, name.size);
        gs_schema schema;
        status = gs_query_describe_table(catalog->tables, table, catalog->reader, &schema, err);
        status = status == GS_UNAVAILABLE ? status : GS_OK;
        add_columns(rows, table, &schema);
        gs_batch_free(&schema);
        free(table);
    }
    gs_batch_free(&tables);
    return status;
}

/* A macro, since the functions need it too, and a macro cannot name a session's table. */
static void append_types_macro(gs_buffer *sql)
{
    gs_buffer_printf(sql, "CREATE MACRO gs_types() AS [");
    for (const gs_pg_type *type = gs_pg_types; type->oid; type++)
        gs_buffer_printf(sql,
                         "{id: %u, name: '%s', sql_name: '%s', size: %d, category: '%c', item: 0,"
                         " list: %u}, {id: %u, name: '_%s', sql_name: '%s[]', size: -1,"
                         " category: 'A', item: %u, list: 0},",
                         type->oid, type->name, type->sql_name, type->size, type->category,
                         type->array_oid, type->array_oid, type->name, type->sql_name, type->oid);
    gs_buffer_printf(sql, "];");
}

static void add_variables(gs_session *session)
{
    gs_buffer select = {0};
    for (size_t i = 0; i < GS_PG_VARIABLE_COUNT; i++)
        gs_buffer_printf(&select, "%s('%s', '%s')", i == 0 ? "FROM (VALUES " : ", ",
                         gs_pg_known_variables[i].name, gs_pg_known_variables[i].initial);
    gs_buffer_printf(&select, ") AS variables(name, setting)");
    gs_session_add_view(session, "gs_variables", gs_buffer_text(&select));
    gs_buffer_free(&select);
}

gs_pg_catalog *gs_pg_catalog_new(gs_session *tables)
{
    gs_pg_catalog *catalog = gs_alloc(1, sizeof *catalog);
    gs_buffer_printf(&catalog->macros, "%s", gs_pg_system_types);
    append_types_macro(&catalog->macros);
    for (const gs_pg_definition *function = gs_pg_system_functions; function->name; function++)
        gs_buffer_printf(&catalog->macros, "CREATE MACRO %s%s;", function->name, function->sql);
    catalog->tables = tables;
    catalog->own =
        gs_session_new(&(gs_session_options){.threads = 1,
                                             .memory_bytes = MEMORY_BYTES,
                                             .locked_down = true,
                                             .macros = gs_buffer_text(&catalog->macros)});
    gs_session_add_rows(catalog->own, "gs_tables", (gs_row_source){load_tables, NULL, catalog});
    gs_session_add_rows(catalog->own, "gs_columns", (gs_row_source){load_columns, NULL, catalog});
    add_variables(catalog->own);
    for (const gs_pg_definition *table = gs_pg_system_tables; table->name; table++)
        gs_session_add_view(catalog->own, table->name, table->sql);
    return catalog;
}

void gs_pg_catalog_free(gs_pg_catalog *catalog)
{
    if (!catalog)
        return;
    gs_session_free(catalog->own);
    gs_buffer_free(&catalog->macros);
    free(catalog);
}

gs_session *gs_pg_catalog_session(gs_pg_catalog *catalog, const gs_query_limits *reader)
{
    catalog->reader = reader;
    return catalog->own;
}
