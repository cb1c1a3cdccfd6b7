/* The section "views", and the tables that tokens name. docs/reference/config.md has the keys. */
#include "pipeline/config/sections.h"
#include "pipeline/sql_session.h"

static void read_min_groups(gs_node *map, gs_view_options *out, gs_settings *settings)
{
    out->min_group_count = gs_node_entry_count(map);
    gs_min_group *groups = gs_settings_array(settings, out->min_group_count, sizeof *groups);
    for (size_t i = 0; i < out->min_group_count; i++) {
        gs_node *entry = gs_node_entry(map, i);
        groups[i] = (gs_min_group){gs_node_key(entry), gs_node_integer(entry, 1, INT32_MAX, 0)};
    }
    out->min_groups = groups;
}

static gs_view_options read_view(gs_node *entry, gs_settings *settings)
{
    gs_view_options view = {gs_node_key(entry),
                            .select = gs_node_text(gs_node_get(entry, "sql"), NULL)};
    gs_check_table_name(entry);
    read_min_groups(gs_node_get(entry, "min_group"), &view, settings);
    if (gs_node_has_key(entry, "min_group") && view.min_group_count == 0 && gs_node_is_sound(entry))
        gs_node_complain(entry, "write min_group as {COLUMN: 10}");
    if (!view.select && gs_node_is_sound(entry))
        gs_node_complain(entry, "write it as {sql: \"select ...\"}");
    return view;
}

void gs_read_views_settings(gs_node *root, gs_settings *out)
{
    gs_node *section = gs_node_get(root, "views");
    out->view_count = gs_node_entry_count(section);
    gs_view_options *views = gs_settings_array(out, out->view_count, sizeof *views);
    for (size_t i = 0; i < out->view_count; i++)
        views[i] = read_view(gs_node_entry(section, i), out);
    out->views = views;
}

static void check_views(gs_node *section, const gs_settings *settings, gs_session *session)
{
    gs_error err;
    for (size_t i = 0; i < settings->view_count; i++)
        if (gs_session_check_view(session, &settings->views[i], &err) != GS_OK)
            gs_node_complain(gs_node_entry(section, i), "%s", err.message);
}

static void check_grant(gs_node *tables, const gs_session *session)
{
    gs_error err;
    for (size_t i = 0; i < gs_node_item_count(tables); i++) {
        gs_node *item = gs_node_item(tables, i);
        if (gs_session_check_name(session, gs_node_text(item, ""), &err) != GS_OK)
            gs_node_complain(item, "%s", err.message);
    }
}

void gs_check_sql_settings(gs_node *root, const gs_settings *settings)
{
    if (!gs_node_is_sound(root))
        return;
    gs_session *session = gs_sql_session_open(&(gs_table_context){.settings = settings},
                                              (gs_session_options){.threads = 1});
    check_views(gs_node_get(root, "views"), settings, session);
    gs_node *tokens = gs_node_get(gs_node_get(root, "server"), "tokens");
    for (size_t i = 0; i < gs_node_entry_count(tokens); i++)
        check_grant(gs_node_get(gs_node_entry(tokens, i), "tables"), session);
    gs_session_free(session);
}
