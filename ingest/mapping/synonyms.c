#include "ingest/mapping/synonyms.h"

#include "core/value_text.h"
#include "ingest/mapping/names.h"

#include <strings.h>

typedef struct {
    gs_column *column;
    size_t rank;
} synonym;

typedef GS_LIST(synonym) synonyms;

/* The likeliest first. A date is no stand-in for a missing time. */
static synonyms find_synonyms(const gs_batch *rows, const char *const *names)
{
    synonyms found = {0};
    for (size_t i = 0; i < rows->columns.count; i++) {
        gs_column *column = &rows->columns.items[i];
        size_t rank = column->guessed ? gs_name_rank(column->name, names) : SIZE_MAX;
        if (rank == SIZE_MAX || strcasecmp(column->name, "date") == 0)
            continue;
        size_t at = found.count;
        for (gs_list_add(&found); at > 0 && found.items[at - 1].rank > rank; at--)
            found.items[at] = found.items[at - 1];
        found.items[at] = (synonym){column, rank};
    }
    return found;
}

static const synonym *next_with_value(const synonym *from, const synonym *end, size_t row)
{
    while (from < end && gs_column_is_null(from->column, row))
        from++;
    return from < end ? from : NULL;
}

/* Returns the name of the field that gave the value. */
static const char *take_row(const synonyms *found, size_t row, const char *setting, gs_column *out,
                            gs_faults *faults)
{
    const synonym *end = found->items + found->count,
                  *best = next_with_value(found->items, end, row);
    if (!best) {
        gs_column_add_nulls(out, 1);
        return "";
    }
    const synonym *tie = next_with_value(best + 1, end, row);
    if (tie && tie->rank == best->rank)
        gs_faults_add(faults, row,
                      "both \"%s\" and \"%s\" could be the %s; set %s to the one that is",
                      gs_name_shown(best->column), gs_name_shown(tie->column), setting, setting);
    gs_value_append_text(&out->values, best->column, row);
    gs_column_end_row(out);
    gs_column_set_null(best->column, row);
    return best->column->name;
}

static void drop_emptied(gs_batch *rows, const char *const *names)
{
    for (size_t i = rows->columns.count; i-- > 0;) {
        gs_column *column = &rows->columns.items[i];
        if (column->null_count == rows->rows && gs_name_rank(column->name, names) != SIZE_MAX) {
            gs_column emptied = gs_columns_remove(&rows->columns, column);
            gs_column_free(&emptied);
        }
    }
}

bool gs_synonyms_take(gs_batch *rows, const char *const *names, const char *setting, gs_column *out,
                      gs_column *fields, gs_faults *faults)
{
    synonyms found = find_synonyms(rows, names);
    bool is_mixed = found.count > 1 && (found.items[0].column->null_count > 0 ||
                                        found.items[0].rank == found.items[1].rank);
    if (is_mixed) {
        *out = gs_column_new(gs_name_shown(found.items[0].column), gs_type_of(GS_STRING));
        out->guessed = true;
        for (size_t row = 0; row < rows->rows; row++) {
            const char *field = take_row(&found, row, setting, out, faults);
            if (fields)
                gs_column_add_bytes(fields, gs_bytes_of(field));
        }
        drop_emptied(rows, names);
    }
    free(found.items);
    return is_mixed;
}
