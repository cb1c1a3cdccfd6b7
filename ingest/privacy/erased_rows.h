/* Finds erased ids in rows and in raw records. A field is matched as loosely as when it is hashed.
 */
#pragma once
#include "ingest/decoded_batch.h"
#include "ingest/privacy/erasure_list.h"
#include "table/rejects/redaction.h"

bool gs_column_may_hold_field(const gs_column *column, const char *field);

/* Whether `field` names a column, or a member in the JSON of any of the rows. */
bool gs_rows_have_field(const gs_batch *rows, const char *field);

/* Whether gs_erased_rows_drop looks at such a column. */
bool gs_erased_rows_need(const gs_erasure_list *list, const gs_column *column);

/* Drops the rows that have an erased id, and says how many there were. `labels`, unless it is NULL,
 * has a byte for each row, and the kept rows' move to its front. */
size_t gs_erased_rows_drop(const gs_erasure_list *list, gs_batch *rows, uint8_t *labels);

/* Finds an erased id anywhere in a record, as text, or as an integer of Avro or Protobuf. */
gs_reject_search gs_erased_records_search(const gs_erasure_list *list);

/* Drops such events and counts them as skipped, and redacts such rejects. `labels` is as above, for
 * all the events in turn. */
void gs_erasure_apply(const gs_erasure_list *list, gs_decoded_batch *decoded, uint8_t *labels);
