/* Whether a table stays as quick to commit to and to open after 10,000 commits as after 100.
 *
 * The tables lie in memory, since a disk's syncs would hide any growth. Nothing is compacted, so
 * the older one lists 10,000 files. The two are measured in turns, in processor time. */
#include "bench/support/measure.h"
#include "sink/upkeep/upkeep.h"
#include "table/checkpoint.h"

#include <ftw.h>

enum {
    YOUNG_COMMITS = 100,
    OLD_COMMITS = 10000,
    QUICK_COMMITS = 1000,
    ROUNDS = 64, /* so that both tables go through merges of two sizes */
    COMMITS_AN_HOUR = 720,
    COMMITS_PER_CLEANUP = 500,
    VALUE_COLUMNS = 11,
};

typedef struct {
    gs_table *table;
    int64_t commits;
    gs_data_file *file;
    double commit_seconds, open_seconds;
} subject;

static const gs_table_layout layout = {.time_column = GS_EVENT_TIME, .partitioning = GS_BY_HOUR};
static char folder[] = "/dev/shm/geosluice-bench-XXXXXX";
static gs_fs *fs;
static gs_error err;

static void must(gs_status status)
{
    or_exit(status, &err);
}

static subject create(const char *name)
{
    gs_schema schema = {0};
    gs_batch_add(&schema, GS_EVENT_TIME, GS_TIMESTAMP_UTC);
    for (int i = 0; i < VALUE_COLUMNS; i++)
        gs_batch_add(&schema, (char[]){(char)('a' + i), '\0'}, GS_INT64);
    char *location = gs_format("%s/%s", folder, name);
    subject made = {0};
    must(gs_table_create(fs, location, &schema, &layout, &made.table, &err));
    free(location);
    gs_batch_free(&schema);
    return made;
}

static gs_status plan(void *context, const gs_table *table, gs_table_change *change, gs_error *why)
{
    const subject *writer = context;
    gs_offset_range step = {
        "events", 0, {.offset = writer->commits - 1}, {.offset = writer->commits}};
    gs_table_change_add_file(change, writer->file);
    return gs_checkpoint_advance(table, (gs_commit_requirements){0},
                                 &(gs_source_progress){.ranges = {&step, 1, 1}}, change, why);
}

/* Returns the time of the commit alone. */
static double commit_one_file(subject *writer)
{
    gs_batch row = gs_batch_like(gs_table_schema(writer->table));
    row.rows = 1;
    for (size_t i = 0; i < row.columns.count; i++)
        gs_column_add_int64(&row.columns.items[i], writer->commits * GS_HOUR_US / COMMITS_AN_HOUR);
    must(gs_data_file_write(fs, gs_table_location(writer->table), &layout, &row, (uint32_t[]){0}, 1,
                            &writer->file, &err));
    gs_batch_free(&row);

    double start = cpu_seconds();
    must(gs_table_commit(writer->table, plan, writer, &err));
    double seconds = cpu_seconds() - start;

    /* No commit reads a data file, and a container's shared memory is small. */
    must(gs_fs_remove(fs, gs_data_file_path(writer->file), &err));
    gs_data_file_free(writer->file);
    writer->commits++;
    return seconds;
}

static void remove_orphans(gs_table *table)
{
    static const atomic_bool never;
    must(gs_upkeep_remove_orphans(table, &(gs_upkeep_options){.stop = &never},
                                  &(gs_upkeep_report){0}, &err));
}

static subject grow(const char *name, int64_t commits)
{
    subject grown = create(name);
    while (grown.commits < commits) {
        commit_one_file(&grown);
        if (grown.commits % COMMITS_PER_CLEANUP == 0)
            remove_orphans(grown.table);
    }
    return grown;
}

static void measure_round(subject *measured)
{
    measured->commit_seconds += commit_one_file(measured);
    double start = cpu_seconds();
    gs_table *table;
    gs_checkpoint *checkpoint;
    must(gs_table_open(fs, gs_table_location(measured->table), &table, &err));
    must(gs_checkpoint_read(table, &checkpoint, &err));
    measured->open_seconds += cpu_seconds() - start;
    gs_checkpoint_free(checkpoint);
    gs_table_close(table);
}

static void compare(const char *what, int commits, double young_seconds, double old_seconds)
{
    char *measure = gs_format("%s after %d commits, against %d", what, commits, YOUNG_COMMITS);
    report(measure, old_seconds / young_seconds, "at_most", 2, "%.2f ms against %.2f ms",
           1000 * old_seconds / ROUNDS, 1000 * young_seconds / ROUNDS);
    free(measure);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(int count, char **words)
{
    int commits = count > 1 && strcmp(words[1], "--quick") == 0 ? QUICK_COMMITS : OLD_COMMITS;
    if (!mkdtemp(folder)) {
        perror(folder);
        return 1;
    }
    atexit(remove_folder);
    must(gs_fs_open(folder, NULL, &fs, &err));
    subject old = grow("old", commits), young = grow("new", YOUNG_COMMITS);
    for (int round = 0; round < ROUNDS; round++) {
        measure_round(&young);
        measure_round(&old);
    }
    compare("Commit", commits, young.commit_seconds, old.commit_seconds);
    compare("Start-up (table and positions)", commits, young.open_seconds, old.open_seconds);
    gs_table_close(young.table);
    gs_table_close(old.table);
    gs_fs_close(fs);
    return 0;
}
