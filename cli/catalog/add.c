/* catalog add and catalog delete. */
#include "catalog/intake/admission.h"
#include "cli/catalog/commands.h"
#include "cli/folders.h"
#include "core/log.h"
#include "core/text.h"

enum {
    COMMIT_RECORDS = 8192,
    COMMIT_BYTES = 64 << 20,
};

typedef struct {
    gs_catalog *catalog;
    const gs_conversion *conversion;
    const char *source;
    bool may_be_older;
    gs_converted_list records;
    GS_LIST(gs_catalog_edit) edits; /* which borrow from the records */
    size_t bytes, faults, outcomes[GS_OUTCOMES];
} addition;

static gs_status commit(addition *self, gs_error *err)
{
    gs_status status = gs_catalog_write(self->catalog, self->edits.items, self->edits.count, err);
    for (size_t i = 0; status == GS_OK && i < self->edits.count; i++)
        self->outcomes[self->edits.items[i].outcome]++;
    self->edits.count = 0;
    gs_converted_list_free(&self->records);
    self->bytes = 0;
    return status;
}

static void read_records(addition *self, const char *path)
{
    gs_error err;
    gs_buffer document = {0};
    size_t first = self->records.count;
    if (gs_read_document(path, &document, &err) == GS_OK) {
        gs_convert(self->conversion, gs_buffer_bytes(&document), &self->records);
    } else {
        gs_log(GS_LOG_ERROR, "%s", err.message);
        self->faults++;
    }
    for (size_t i = first; i < self->records.count; i++) {
        gs_catalog_edit edit;
        if (gs_admit_record(&self->records.items[i], self->source, &edit, &err) == GS_OK) {
            edit.may_be_older = self->may_be_older;
            *gs_list_add(&self->edits) = edit;
        } else {
            gs_log(GS_LOG_ERROR, "%s, record %zu: %s", path, i - first + 1, err.message);
            self->faults++;
        }
    }
    self->bytes += document.size;
    gs_buffer_free(&document);
}

static gs_status add(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    const char *source = gs_arguments_text(arguments, "source");
    addition self = {.catalog = context->catalog,
                     .conversion = context->settings->catalog->conversion,
                     .source = source ? source : "local",
                     .may_be_older = gs_arguments_text(arguments, "allow-older")};
    if (!gs_text_is_utf8(gs_bytes_of(self.source)))
        return gs_fail(err, GS_BAD_USAGE, "--source must be UTF-8");
    gs_strings named = {arguments->operands.items + 1, .count = arguments->operands.count - 1},
               files = {0};
    gs_status status = gs_expand_folders(&named, &files, err);
    for (size_t i = 0; status == GS_OK && i < files.count; i++) {
        read_records(&self, files.items[i]);
        if (self.records.count >= COMMIT_RECORDS || self.bytes >= COMMIT_BYTES ||
            i + 1 == files.count)
            status = commit(&self, err);
    }
    gs_strings_free(&files);
    free(self.edits.items);
    if (status == GS_OK)
        status = gs_catalog_merge_index(context->catalog, err);
    gs_log(GS_LOG_INFO, "%zu added, %zu replaced, %zu there already, %zu older than the stored one",
           self.outcomes[GS_ADDED], self.outcomes[GS_REPLACED], self.outcomes[GS_UNCHANGED],
           self.outcomes[GS_OUTDATED]);
    if (status == GS_OK && self.faults > 0)
        return gs_fail(err, GS_BAD_INPUT, "%zu could not be added", self.faults);
    return status;
}

const gs_command gs_catalog_add_command = {
    .name = "catalog add",
    .operands = "CONFIG FILE...",
    .summary = "Add or revise the records in metadata files",
    .example = "geosluice catalog add pipeline.yaml scenes/*_MTL.xml",
    .options =
        (const gs_option[]){
            {"source", "NAME", "where they come from, for searches and counts (default: local)", 0},
            {"allow-older", NULL, "store them even if a later revision was stored or deleted", 0},
            {0},
        },
    .run_on_catalog = add,
    .opening = GS_CATALOG_OR_NEW,
};

static gs_status delete_records(const gs_arguments *arguments, gs_catalog_context *context,
                                gs_error *err)
{
    char *const *operands = arguments->operands.items;
    size_t count = arguments->operands.count - 2;
    if (count == 0)
        return gs_catalog_delete_collection(context->catalog, operands[1], err);
    gs_catalog_edit *edits = gs_alloc(count, sizeof *edits);
    for (size_t i = 0; i < count; i++)
        edits[i].key = (gs_catalog_key){GS_ITEM, operands[1], operands[2 + i]};
    gs_status status = gs_catalog_write(context->catalog, edits, count, err);
    for (size_t i = 0; status == GS_OK && i < count; i++)
        if (edits[i].outcome == GS_ABSENT)
            status =
                gs_fail(err, GS_NOT_FOUND, "%s has no item \"%s\"", operands[1], edits[i].key.id);
    free(edits);
    return status;
}

const gs_command gs_catalog_delete_command = {
    .name = "catalog delete",
    .operands = "CONFIG COLLECTION [ID...]",
    .summary = "Delete items, or a collection that has none left",
    .example =
        "geosluice catalog delete pipeline.yaml landsat-c2-l2 LC08_L2SP_047027_20201204_02_T1",
    .run_on_catalog = delete_records,
};
