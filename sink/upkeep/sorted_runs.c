#include "sink/upkeep/sorted_runs.h"

#include "core/parallel.h"
#include "io/fs/spill.h"
#include "sink/sort.h"

enum {
    CHUNKS_PER_RUN = 256,
    MAX_RUNS = CHUNKS_PER_RUN / 4,
    MAX_SPILLS = 16,
};

typedef struct {
    const gs_spill *spill;
    gs_spill_extent extent;
} chunk;

struct gs_sorted_runs {
    const gs_strings *keys;
    size_t threads, count;
    gs_spill *spills[MAX_SPILLS]; /* one for each thread, since writes to a file take turns */
    GS_LIST(chunk) chunks;
    gs_batch first_rows; /* of the chunks; only their keys, since rows may be large */

    uint32_t *reading_order;
    size_t chunks_read;
};

gs_sorted_runs *gs_sorted_runs_new(const gs_strings *keys, size_t threads)
{
    return gs_new(gs_sorted_runs, keys, .threads = GS_MIN(threads, MAX_SPILLS));
}

void gs_sorted_runs_free(gs_sorted_runs *runs)
{
    if (!runs)
        return;
    for (size_t i = 0; i < runs->threads; i++)
        gs_spill_close(runs->spills[i]);
    free(runs->chunks.items);
    gs_batch_free(&runs->first_rows);
    free(runs->reading_order);
    free(runs);
}

bool gs_sorted_runs_are_full(const gs_sorted_runs *runs)
{
    return runs->count + 1 >= MAX_RUNS;
}

/* ---- Writing ---- */

typedef struct {
    gs_sorted_runs *runs;
    const gs_batch *rows;
    const uint32_t *order;
    size_t chunk_rows, first_chunk;
    _Atomic size_t next; /* among the run's chunks */
} writing;

static void note_first_row(gs_sorted_runs *runs, const gs_batch *rows, uint32_t row)
{
    gs_batch *first_rows = &runs->first_rows;
    for (size_t i = 0; first_rows->rows == 0 && i < runs->keys->count; i++) {
        const gs_column *key = gs_batch_find(rows, runs->keys->items[i]);
        if (key)
            gs_columns_add(&first_rows->columns, gs_column_like(key));
    }
    for (size_t i = 0; i < first_rows->columns.count; i++) {
        gs_column *key = &first_rows->columns.items[i];
        gs_column_append(key, gs_batch_find(rows, key->name), row, 1);
    }
    first_rows->rows++;
}

static gs_status write_chunks(void *context, size_t thread, gs_error *err)
{
    writing *job = context;
    gs_sorted_runs *runs = job->runs;
    gs_spill **spill = &runs->spills[thread];
    gs_status status = *spill ? GS_OK : gs_spill_open(spill, err);
    gs_batch rows = gs_batch_like(job->rows);
    for (size_t i; status == GS_OK && job->first_chunk + (i = job->next++) < runs->chunks.count;) {
        size_t first = i * job->chunk_rows;
        gs_batch_truncate(&rows, 0);
        gs_batch_gather(&rows, job->rows, job->order + first,
                        GS_MIN(job->chunk_rows, job->rows->rows - first));
        chunk *written = &runs->chunks.items[job->first_chunk + i];
        written->spill = *spill;
        status = gs_spill_write(*spill, &rows, &written->extent, err);
    }
    gs_batch_free(&rows);
    return status;
}

gs_status gs_sorted_runs_add(gs_sorted_runs *runs, const gs_batch *rows, const uint32_t *order,
                             gs_error *err)
{
    writing job = {runs, rows, order, rows->rows / CHUNKS_PER_RUN + 1,
                   .first_chunk = runs->chunks.count};
    for (size_t first = 0; first < rows->rows; first += job.chunk_rows) {
        note_first_row(runs, rows, order[first]);
        *gs_list_add(&runs->chunks) = (chunk){0};
    }
    runs->count++;
    return gs_parallel_for(runs->threads, runs->threads, write_chunks, &job, err);
}

/* ---- Reading ---- */

typedef struct {
    const gs_sorted_runs *runs;
    const uint32_t *numbers; /* of the chunks */
    gs_batch *out;
} reading;

static gs_status read_chunk(void *context, size_t index, gs_error *err)
{
    const reading *job = context;
    chunk wanted = job->runs->chunks.items[job->numbers[index]];
    return gs_spill_read(wanted.spill, wanted.extent, &job->out[index], err);
}

bool gs_sorted_runs_are_read(const gs_sorted_runs *runs)
{
    return runs->chunks_read == runs->chunks.count;
}

gs_status gs_sorted_runs_read(gs_sorted_runs *runs, const gs_schema *schema, size_t bytes,
                              gs_batches *out, gs_error *err)
{
    *out = (gs_batches){0};
    if (!runs->reading_order)
        runs->reading_order = gs_sorted_order(&runs->first_rows, runs->keys);
    const uint32_t *numbers = runs->reading_order + runs->chunks_read;
    for (size_t taken = 0; taken < bytes && !gs_sorted_runs_are_read(runs); runs->chunks_read++) {
        taken += runs->chunks.items[numbers[out->count]].extent.size;
        *gs_list_add(out) = gs_batch_like(schema);
    }
    return gs_parallel_for(out->count, runs->threads, read_chunk,
                           &(reading){runs, numbers, out->items}, err);
}
