/* The SQL function hash_id, which hashes an outside list's ids as `privacy` hashes the events'. */
#include "ingest/privacy/pseudonyms.h"
#include "io/duckdb/vectors.h"
#include "query/engine/scalar.h"

static gs_status hash_id(gs_scalar_call *call, size_t row, gs_error *err)
{
    const char *key = call->execution->options->hash_key;
    if (!key)
        return gs_fail(err, GS_BAD_INPUT,
                       "hash_id works only in \"geosluice query\", and only if privacy.key is the "
                       "key of the table's hashes");
    if (!call->pseudonyms)
        call->pseudonyms = gs_pseudonyms_new(key);
    gs_bytes id = gs_id_plain(gs_scalar_argument_text(call, 0, row));
    if (id.size == 0) {
        gs_vector_set_null(call->out, row);
        return GS_OK;
    }
    gs_buffer_printf(&call->text, "%s", gs_pseudonym_of(call->pseudonyms, id).text);
    gs_scalar_return_text(call, row);
    return GS_OK;
}

void gs_engine_add_hash_id(gs_engine *engine, duckdb_connection connection)
{
    static const gs_scalar_function function = {"gs_hash_id", "t>t", .compute = hash_id};
    gs_engine_add_scalars(engine, connection, &function, 1);
}
