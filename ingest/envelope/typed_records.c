/* Envelopes around records that have a schema: Avro, Protobuf, Parquet and ORC. */
#include "ingest/envelope/opening.h"

/* NULL unless `columns` has one of that name and kind. */
static const gs_column *find_kind(const gs_columns *columns, const char *name, gs_kind kind)
{
    const gs_column *column = gs_columns_find(columns, name);
    return column && column->type.kind == kind ? column : NULL;
}

/* `out` is the struct that holds the payloads, or NULL if they are the records themselves. */
static gs_status find_payloads(gs_envelope envelope, const gs_columns *columns,
                               const gs_column **out, gs_error *err)
{
    *out = NULL;
    if (envelope == GS_ENVELOPE_CONNECT)
        return gs_fail(err, GS_BAD_CONFIG, GS_CONNECT_IS_FOR_JSON);
    if (envelope == GS_ENVELOPE_CLOUDEVENTS)
        return GS_OK;
    *out = find_kind(columns, "after", GS_STRUCT);
    return *out && find_kind(columns, "op", GS_STRING)
               ? GS_OK
               : gs_fail(err, GS_BAD_CONFIG,
                         "the records are not in Debezium's envelope, which has the string \"op\" "
                         "and the record \"after\"");
}

static gs_batch gather_payloads(const gs_batch *records, const gs_column *holder,
                                const uint32_t *rows, size_t count)
{
    gs_batch all = holder ? (gs_batch){records->rows, holder->children} : *records;
    gs_batch payloads = gs_batch_like(&all);
    gs_batch_gather(&payloads, &all, rows, count);
    return payloads;
}

gs_status gs_envelope_payload_schema(gs_envelope envelope, const gs_schema *records, gs_schema *out,
                                     gs_error *err)
{
    const gs_column *holder = NULL;
    gs_status status = envelope == GS_ENVELOPE_NONE
                           ? GS_OK
                           : find_payloads(envelope, &records->columns, &holder, err);
    gs_schema facts = gs_envelope_facts_schema(envelope);
    *out = gather_payloads(records, holder, NULL, 0);
    gs_payloads_complete(out, &facts, records, NULL);
    gs_batch_free(&facts);
    return status;
}

/* The database's time of the change, or else the connector's. */
static const gs_column *find_change_times(const gs_columns *columns)
{
    const gs_column *source = find_kind(columns, "source", GS_STRUCT),
                    *times = source ? find_kind(&source->children, "ts_ms", GS_INT64) : NULL;
    return times ? times : find_kind(columns, "ts_ms", GS_INT64);
}

static void accept_changes(gs_opening *opening, const gs_column *after)
{
    const gs_columns *columns = &opening->records->rows.columns;
    const gs_column *operations = gs_columns_find(columns, "op"),
                    *times = find_change_times(columns);
    for (size_t row = 0; row < after->rows; row++) {
        gs_envelope_facts facts = {.operation = gs_column_bytes(operations, row)};
        if (times && !gs_column_is_null(times, row))
            facts.changed_ms = gs_column_values(times, int64_t)[row];
        if (!gs_opening_has_row(opening, row, facts.operation))
            continue;
        if (gs_column_is_null(after, row))
            gs_faults_add(&opening->faults, row, "the envelope has no \"after\"");
        else
            gs_opening_accept(opening, row, &facts);
    }
}

void gs_open_typed_records(gs_opening *opening)
{
    const gs_batch *records = &opening->records->rows;
    const gs_column *holder;
    gs_error why;
    if (find_payloads(opening->envelope, &records->columns, &holder, &why) != GS_OK) {
        for (size_t row = 0; row < records->rows; row++)
            gs_faults_add(&opening->faults, row, "%s", why.message);
        return;
    }
    if (holder)
        accept_changes(opening, holder);
    for (size_t row = 0; !holder && row < records->rows; row++) {
        gs_envelope_facts facts = {0};
        if (gs_opening_read_headers(opening, row, &facts))
            gs_opening_accept(opening, row, &facts);
    }
    gs_opening_deliver(opening,
                       gather_payloads(records, holder, opening->accepted, opening->facts.rows));
}
