#include "catalog/search/opensearch/index.h"

#include "catalog/search/opensearch/document.h"
#include "core/backoff.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/random.h"
#include "io/opensearch/bulk.h"

#include <inttypes.h>
#include <stdio.h>

#define PROGRESS_ID "progress"

enum {
    REVISIONS_A_STEP = 100 * 1000, /* after which progress is noted, so a crash repeats no more */

    /* A process that waits for a writer does so only for this many revisions or more. */
    WORTH_WAITING_REVISIONS = 100,
    WRITER_WAIT_MS = 10 * 1000,
    POLL_MS = 50,
};

/* Takes the body. */
static gs_status call(gs_opensearch_index *self, gs_opensearch_request request, json_t **out,
                      gs_error *err)
{
    gs_status status = gs_opensearch_call(self->client, request, out, err);
    json_decref((json_t *)request.body);
    return status;
}

/* ---- Following the table ---- */

static gs_status read_progress(gs_opensearch_index *self, gs_index_view *view, gs_error *err)
{
    json_t *reply;
    gs_opensearch_request request = {"POST", view->alias, "/_mget",
                                     .body = json_pack("{s:[s]}", "ids", PROGRESS_ID)};
    gs_status status = call(self, request, &reply, err);
    const json_t *document = json_array_get(json_object_get(reply, "docs"), 0),
                 *stored = json_object_get(json_object_get(document, "_source"), "stored");
    view->progress =
        (gs_index_progress){gs_json_int(stored, "revision"), gs_json_int(stored, "stored_us")};
    json_decref(reply);
    return status;
}

static gs_status write_progress(gs_bulk *bulk, gs_index_progress progress, gs_error *err)
{
    json_t *document =
        json_pack("{s:{s:I, s:I}}", "stored", "revision", (json_int_t)progress.revision,
                  "stored_us", (json_int_t)progress.stored_us);
    gs_status status = gs_bulk_add(bulk, PROGRESS_ID, progress.revision, document, err);
    return status == GS_OK ? gs_bulk_flush(bulk, err) : status;
}

typedef struct {
    gs_bulk bulk;
    gs_words *words;
    gs_index_progress progress;
    gs_status status; /* of the last request */
} indexer;

static gs_status add_rows(void *context, const gs_batch *rows, gs_error *err)
{
    indexer *self = context;
    for (size_t row = 0; self->status == GS_OK && row < rows->rows; row++) {
        gs_entry entry = gs_entry_of_row(rows, row);
        gs_hex_digest id = gs_document_id(entry.kind, entry.collection, entry.id);
        self->status = gs_bulk_add(&self->bulk, id.hex, entry.revision,
                                   gs_document_of_row(rows, row, self->words), err);
    }
    gs_index_note_stored(&self->progress, rows);
    return self->status;
}

/* Progress is written only when all the rows before it are durable. */
static gs_status index_step(gs_opensearch_index *self, const gs_index_view *view,
                            const gs_table *table, gs_error *err)
{
    gs_index_progress from = view->progress;
    int64_t last = GS_MIN(gs_journal_revision(table), from.revision + REVISIONS_A_STEP);
    indexer step = {.bulk = {.client = self->client, .alias = view->alias},
                    .words = gs_words_new(),
                    .progress = {last, from.stored_us}};
    gs_status status =
        gs_journal_read(table, (gs_journal_range){from.revision, last, from.stored_us, false},
                        add_rows, &step, err);
    /* Here GS_NOT_FOUND is to mean that the index is gone, and not a file of the table. */
    if (status == GS_NOT_FOUND && step.status == GS_OK)
        status = GS_FAILED;
    if (status == GS_OK)
        status = gs_bulk_flush(&step.bulk, err);
    if (status == GS_OK)
        status = write_progress(&step.bulk, step.progress, err);
    gs_words_free(step.words);
    gs_bulk_free(&step.bulk);
    return status;
}

/* Other processes may be doing the same, so progress is read again after each step. */
static gs_status follow(gs_opensearch_index *self, gs_index_view *view, const gs_table *table,
                        gs_error *err)
{
    gs_status status = read_progress(self, view, err);
    if (status == GS_OK)
        gs_index_announce(view->progress.revision, gs_journal_revision(table));
    while (status == GS_OK && view->progress.revision < gs_journal_revision(table)) {
        int64_t before = view->progress.revision;
        status = index_step(self, view, table, err);
        if (status == GS_OK)
            status = read_progress(self, view, err);
        if (status == GS_OK && view->progress.revision <= before)
            status = gs_fail(err, GS_FAILED,
                             "the index in OpenSearch is damaged; \"geosluice catalog reindex\" "
                             "rebuilds it");
    }
    return status;
}

/* ---- Generations ---- */

/* What an index says of itself, in its mapping. `generation` is 0 if there is no such index. */
typedef struct {
    int64_t layout, generation, shards, replicas;
    gs_index_view view;
} description;

static gs_status describe(gs_opensearch_index *self, const char *name, description *out,
                          gs_error *err)
{
    json_t *reply;
    gs_opensearch_request request = {"GET", name,
                                     .endpoint = "/_mapping?filter_path=*.mappings._meta"};
    gs_status status = call(self, request, &reply, err);
    const json_t *index = json_object_iter_value(json_object_iter(reply)),
                 *meta = json_object_get(json_object_get(index, "mappings"), "_meta");
    *out = (description){.layout = gs_json_int(meta, "layout"),
                         .generation = gs_json_int(meta, "generation"),
                         .shards = gs_json_int(meta, "shards"),
                         .replicas = gs_json_int(meta, "replicas")};
    snprintf(out->view.alias, sizeof out->view.alias, "%s", gs_json_text(meta, "alias"));
    json_decref(reply);
    if (status == GS_OK && out->generation == 0)
        return gs_fail(err, GS_FAILED, "geosluice did not make the index %s in OpenSearch", name);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

static char *name_of(const gs_opensearch_index *self, int64_t layout, int64_t generation)
{
    return gs_format("%s-v%" PRId64 "-%" PRId64, self->alias, layout, generation);
}

/* A rebuild that was cut short, or that another process has begun, is joined. */
static gs_status create(gs_opensearch_index *self, const char *name, int64_t generation,
                        description *out, gs_error *err)
{
    const gs_catalog_opensearch *options = self->options->opensearch;
    char *alias = gs_format("%s-%.8s", name, gs_uuid_new().text);
    json_t *definition = gs_document_index_definition(),
           *settings = json_object_get(definition, "settings");
    gs_json_set_int(settings, "number_of_shards", options->shards);
    if (options->replicas >= 0)
        gs_json_set_int(settings, "number_of_replicas", options->replicas);
    else
        gs_json_set_text(settings, "auto_expand_replicas", "0-1");
    json_object_set_new(definition, "aliases", json_pack("{s:{}}", alias));
    json_object_set_new(json_object_get(definition, "mappings"), "_meta",
                        json_pack("{s:i, s:I, s:I, s:I, s:s}", "layout", GS_DOCUMENT_LAYOUT,
                                  "generation", (json_int_t)generation, "shards",
                                  (json_int_t)options->shards, "replicas",
                                  (json_int_t)options->replicas, "alias", alias));
    free(alias);
    gs_status status =
        call(self, (gs_opensearch_request){"PUT", name, "", .body = definition}, NULL, err);
    if (status == GS_OK || status == GS_CONFLICT)
        status = describe(self, name, out, err);
    if (status == GS_OK && out->generation == 0)
        return gs_fail(err, GS_NOT_FOUND, "the index %s was deleted as it was made", name);
    return status;
}

/* The second pass takes what was committed during the first, which may have lasted hours. */
static gs_status fill(gs_opensearch_index *self, gs_index_view *view, gs_error *err)
{
    gs_status status = GS_OK;
    for (int pass = 0; status == GS_OK && pass < 2; pass++) {
        gs_table *table;
        status = gs_journal_open(self->fs, self->options->location, false, &table, err);
        if (status == GS_OK)
            status = follow(self, view, table, err);
        gs_table_close(table);
    }
    return status;
}

/* If the old index is gone, another process has done this already. OpenSearch allows an alias only
 * one index to write to, which keeps a process that is far behind from adding a second. */
static gs_status publish(gs_opensearch_index *self, const char *name, const description *old,
                         gs_error *err)
{
    json_t *actions = json_pack("[{s:{s:s, s:s, s:b}}]", "add", "index", name, "alias", self->alias,
                                "is_write_index", true);
    char *old_name = name_of(self, old->layout, old->generation);
    if (old->generation > 0)
        json_array_append_new(actions, json_pack("{s:{s:s}}", "remove_index", "index", old_name));
    free(old_name);
    gs_opensearch_request request = {"POST", "_aliases", "",
                                     .body = json_pack("{s:o}", "actions", actions)};
    gs_status status = call(self, request, NULL, err);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

/* Replaces the index that `current` describes, and then describes the new one there. */
static gs_status rebuild(gs_opensearch_index *self, description *current, gs_error *err)
{
    description next;
    char *name = name_of(self, GS_DOCUMENT_LAYOUT, current->generation + 1);
    gs_status status = create(self, name, current->generation + 1, &next, err);
    if (status == GS_OK)
        status = fill(self, &next.view, err);
    if (status == GS_OK)
        status = publish(self, name, current, err);
    free(name);
    return status == GS_OK ? describe(self, self->alias, current, err) : status;
}

static gs_status check_layout(const description *index, gs_error *err)
{
    if (index->layout <= GS_DOCUMENT_LAYOUT)
        return GS_OK;
    return gs_fail(err, GS_FAILED,
                   "a newer geosluice made the catalog's index in OpenSearch; upgrade, or rebuild "
                   "it with \"geosluice catalog reindex\"");
}

/* Finds the index in use, after building one if there is none of our layout, or if told to. */
static gs_status locate(gs_opensearch_index *self, bool must_rebuild, gs_index_view *out,
                        gs_error *err)
{
    const gs_catalog_opensearch *options = self->options->opensearch;
    description current;
    gs_status status = describe(self, self->alias, &current, err);
    if (status == GS_OK && (must_rebuild || current.layout < GS_DOCUMENT_LAYOUT))
        status = rebuild(self, &current, err);
    if (status == GS_OK && current.generation == 0)
        status = gs_fail(err, GS_NOT_FOUND, "the index %s was deleted as it was made", self->alias);
    if (status != GS_OK)
        return status;
    if (current.shards != options->shards || current.replicas != options->replicas)
        gs_log(GS_LOG_WARNING, "the index in OpenSearch was built with other shards or replicas "
                               "than the config's; \"geosluice catalog reindex\" applies those");
    *out = current.view;
    return check_layout(&current, err);
}

gs_status gs_opensearch_index_relocate(gs_opensearch_index *index, gs_index_view *view,
                                       gs_error *err)
{
    description current;
    gs_status status = describe(index, index->alias, &current, err);
    if (status == GS_OK)
        status = check_layout(&current, err);
    bool is_there = status == GS_OK && current.layout == GS_DOCUMENT_LAYOUT;
    if (is_there)
        status = read_progress(index, &current.view, err);
    if (status != GS_OK && status != GS_NOT_FOUND)
        return status;
    if (!is_there || status != GS_OK || current.view.progress.revision < view->progress.revision)
        return gs_fail(err, GS_UNAVAILABLE, "the catalog's index in OpenSearch is being rebuilt");
    memcpy(view->alias, current.view.alias, sizeof view->alias);
    return GS_OK;
}

/* ---- The back end ---- */

gs_index_view gs_opensearch_index_view(gs_opensearch_index *index)
{
    pthread_mutex_lock(&index->view_lock);
    gs_index_view view = index->view;
    pthread_mutex_unlock(&index->view_lock);
    return view;
}

/* `view` has no alias if the index is yet to be found. Its progress may end up ahead of `table`. */
static gs_status catch_up(gs_opensearch_index *self, gs_index_view *view, const gs_table *table,
                          gs_error *err)
{
    gs_status status = *view->alias ? follow(self, view, table, err) : GS_NOT_FOUND;
    /* For a moment, a node may still name an index whose shards it has deleted. */
    gs_backoff backoff = {0};
    for (bool is_gone = status == GS_NOT_FOUND; is_gone;) {
        status = locate(self, false, view, err);
        if (status == GS_OK)
            status = follow(self, view, table, err);
        is_gone = gs_backoff_retry(&backoff, status == GS_NOT_FOUND ? GS_UNAVAILABLE : GS_OK, err);
    }
    /* To callers, GS_NOT_FOUND would mean that an entry is absent. */
    if (status != GS_OK)
        return status == GS_NOT_FOUND ? GS_UNAVAILABLE : status;
    pthread_mutex_lock(&self->view_lock);
    self->view = *view;
    self->view.progress.revision = gs_journal_revision(table);
    pthread_mutex_unlock(&self->view_lock);
    return GS_OK;
}

gs_status gs_opensearch_index_refresh(gs_search_index *index, const gs_table *table, gs_error *err)
{
    gs_opensearch_index *self = (gs_opensearch_index *)index;
    gs_index_view view = gs_opensearch_index_view(self);
    return catch_up(self, &view, table, err);
}

/* A failure is left for the refresh to meet and report. */
void gs_opensearch_index_await_writer(gs_search_index *index, const gs_table *table)
{
    gs_opensearch_index *self = (gs_opensearch_index *)index;
    gs_index_view view = gs_opensearch_index_view(self);
    int64_t enough = gs_journal_revision(table) - WORTH_WAITING_REVISIONS,
            deadline_ms = gs_monotonic_ms() + WRITER_WAIT_MS;
    while (view.progress.revision <= enough && gs_monotonic_ms() < deadline_ms) {
        gs_sleep_ms(POLL_MS);
        if (read_progress(self, &view, &(gs_error){0}) != GS_OK)
            return;
    }
}

/* The table is refreshed after the index is read, so an index that is still ahead of it is that of
 * another copy of the table. Servers may be using it, so it is not replaced unasked. */
static gs_status check_fit(const gs_index_view *view, gs_table *table, gs_error *err)
{
    int64_t revision = view->progress.revision;
    gs_status status = revision > gs_journal_revision(table) ? gs_table_refresh(table, err) : GS_OK;
    if (status == GS_OK && revision > gs_journal_revision(table))
        return gs_fail(err, GS_FAILED,
                       "the index in OpenSearch has revisions that the table lacks; give a copy of "
                       "a catalog its own index_prefix, or run \"geosluice catalog reindex\"");
    return status;
}

gs_status gs_opensearch_index_open(const gs_catalog_options *options, gs_table *table,
                                   gs_search_index **out, gs_error *err)
{
    gs_opensearch_index *self =
        gs_new(gs_opensearch_index, {&gs_opensearch_backend}, options,
               .client = gs_opensearch_new(&options->opensearch->client),
               .alias = gs_format("%s-%s", options->opensearch->index_prefix, gs_table_uuid(table)),
               .view_lock = PTHREAD_MUTEX_INITIALIZER);
    *out = &self->base;
    gs_index_view view = {0};
    gs_status status = gs_fs_open(options->location, &options->fs, &self->fs, err);
    if (status == GS_OK && options->reindex)
        status = locate(self, true, &view, err);
    /* A commit may have gone to the old index alone, just before the alias moved. */
    if (status == GS_OK && options->reindex)
        status = gs_table_refresh(table, err);
    if (status == GS_OK)
        status = catch_up(self, &view, table, err);
    return status == GS_OK ? check_fit(&view, table, err) : status;
}

void gs_opensearch_index_close(gs_search_index *index)
{
    gs_opensearch_index *self = (gs_opensearch_index *)index;
    gs_fs_close(self->fs);
    gs_opensearch_free(self->client);
    free(self->alias);
    free(self);
}
