#include "query/tables/catalog.h"

#include "catalog/catalog.h"

/* SQL from other people cannot name a table that starts with "gs_". */
#define JOURNAL "gs_catalog_journal"

static void add_view(gs_session *session, const char *name, const char *kind, bool locked_down)
{
    static const char *const free_text[] = {"title",    "description", "platform",
                                            "keywords", "instruments", "themes"};
    gs_buffer select = {0};
    /* A user's condition may be tried, and quoted in an error, before the one on the kind. */
    gs_buffer_printf(&select, "SELECT %s if(kind = '%s', id, NULL) AS id, ",
                     strcmp(kind, GS_ITEM) == 0 ? "collection," : "", kind);
    for (size_t i = 0; i < GS_COUNT(free_text); i++)
        gs_buffer_printf(&select, "if(%d AND contains(%s::VARCHAR, '://'), NULL, %s) AS %s, ",
                         locked_down, free_text[i], free_text[i], free_text[i]);
    gs_buffer_printf(&select,
                     "datetime, start_datetime, end_datetime, cloud_cover,"
                     " ST_AsText(geometry) AS footprint, geoid_level, geoids, regions,"
                     " provider AS source, format, revision, stored_at%s FROM " JOURNAL
                     " WHERE NOT deleted AND revision IN (SELECT max(revision) FROM " JOURNAL
                     " WHERE kind = '%s' GROUP BY collection, id)",
                     locked_down ? "" : ", document, original", kind);
    gs_session_add_view(session, name, gs_buffer_text(&select));
    gs_buffer_free(&select);
}

void gs_sql_add_catalog(gs_session *session, gs_fs *fs, const char *location, bool locked_down)
{
    gs_session_add_iceberg(session, JOURNAL, fs, location, (gs_table_name){0});
    add_view(session, "catalog", GS_ITEM, locked_down);
    add_view(session, "catalog_collections", GS_COLLECTION, locked_down);
}
