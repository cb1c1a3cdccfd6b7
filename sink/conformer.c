#include "sink/conformer.h"

#include "core/clock.h"
#include "ingest/privacy/erased_rows.h"
#include "sink/conform.h"
#include "table/rejects/redaction.h"

enum {
    REFRESH_EVERY_MS = 5000
};

struct gs_conformer {
    gs_conformer_options options;
    gs_table *table;
    gs_key_counts *key_counts;
    char *privacy_at_open; /* the table's property; NULL if it hashes no ids */
    gs_erasure_list erased;
    int64_t refreshed_ms;
};

gs_status gs_conformer_open(const gs_table *table, gs_conformer_options options, gs_conformer **out,
                            gs_error *err)
{
    gs_conformer *conformer =
        gs_new(gs_conformer, options, .key_counts = gs_key_counts_new(),
               .privacy_at_open = gs_strdup(gs_table_property(table, GS_PRIVACY_PROPERTY)));
    gs_status status = gs_table_open_again(table, &conformer->table, err);
    if (status == GS_OK)
        status = gs_erasure_list_load(&conformer->erased, conformer->table, err);
    return gs_hand_over(status, conformer, gs_conformer_close, out);
}

void gs_conformer_close(gs_conformer *conformer)
{
    if (!conformer)
        return;
    gs_table_close(conformer->table);
    gs_key_counts_free(conformer->key_counts);
    free(conformer->privacy_at_open);
    gs_erasure_list_free(&conformer->erased);
    free(conformer);
}

const gs_erasure_list *gs_conformer_erased(const gs_conformer *conformer)
{
    return &conformer->erased;
}

gs_status gs_conformer_refresh(gs_conformer *conformer, gs_error *err)
{
    conformer->refreshed_ms = gs_monotonic_ms();
    gs_status status = gs_table_refresh(conformer->table, err);
    return status == GS_OK ? gs_erasure_list_load(&conformer->erased, conformer->table, err)
                           : status;
}

static gs_status conform(gs_conformer *conformer, gs_batch *rows, gs_error *err)
{
    const gs_strings *declared = &conformer->options.declared_columns;
    for (size_t i = 0; i < declared->count; i++) {
        gs_column *column = gs_batch_find(rows, declared->items[i]);
        if (column)
            column->is_json_key = false;
    }
    return gs_conform_present(conformer->table, conformer->key_counts, rows, err);
}

static gs_status publish(gs_conformer *conformer, gs_batches *events, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < events->count; i++)
        if (events->items[i].rows > 0)
            status = gs_conform_pad(conformer->table, &events->items[i], err);
    if (status != GS_OK)
        return status;
    return gs_feed_publish(conformer->options.feed, gs_table_schema(conformer->table), events, err);
}

gs_status gs_conformer_apply(gs_conformer *conformer, gs_decoded_batch *decoded,
                             uint8_t *partition_ids, gs_error *err)
{
    gs_erasure_apply(&conformer->erased, decoded, partition_ids);
    if (gs_decoded_batch_events(decoded) == 0)
        return GS_OK;
    gs_batches *events = &decoded->events;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < events->count; i++)
        if (events->items[i].rows > 0)
            status = conform(conformer, &events->items[i], err);
    /* A change of schema may have refreshed the table, and no file holds these rows yet. */
    if (status == GS_OK)
        status = gs_table_check_privacy(conformer->table, conformer->privacy_at_open, err);
    return status == GS_OK && conformer->options.feed ? publish(conformer, events, err) : status;
}

gs_status gs_conformer_publish(gs_conformer *conformer, const gs_batches *events, gs_error *err)
{
    gs_decoded_batch copy = {0};
    for (size_t i = 0; i < events->count; i++) {
        gs_batch *rows = gs_list_add(&copy.events);
        *rows = gs_batch_like(&events->items[i]);
        gs_batch_append(rows, &events->items[i], 0, events->items[i].rows);
    }
    bool is_due = gs_monotonic_ms() - conformer->refreshed_ms >= REFRESH_EVERY_MS;
    gs_status status = is_due ? gs_conformer_refresh(conformer, err) : GS_OK;
    if (status == GS_OK)
        status = gs_conformer_apply(conformer, &copy, NULL, err);
    gs_decoded_batch_free(&copy);
    return status;
}

gs_status gs_conformer_flush_feed(const gs_conformer *conformer, gs_error *err)
{
    return conformer->options.feed ? gs_feed_flush(conformer->options.feed, err) : GS_OK;
}
