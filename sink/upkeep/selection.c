#include "sink/upkeep/upkeep.h"

enum {
    LARGEST_MERGE_IN_FILES = 16,
    SMALL_SHARE = 4,
    /* Below this share of a full file, it is the number of files that costs, not their bytes. */
    LIGHTEST_SHARE = 128,
};

#define GROWTH_WHILE_GROWING 8.0
#define GROWTH_WHEN_FINISHED 1.5

/* Files that are in one order already: a small file, or those of a commit that made large ones. */
typedef struct {
    size_t first, count;
    int64_t bytes;
} run;

typedef GS_LIST(run) runs;

static run commit_at(gs_data_files files, size_t first)
{
    run commit = {.first = first};
    int64_t number = gs_data_file_commit_number(files.items[first]);
    for (size_t i = first; i < files.count && gs_data_file_commit_number(files.items[i]) == number;
         i++) {
        commit.count++;
        commit.bytes += gs_data_file_size(files.items[i]);
    }
    return commit;
}

static runs find_runs(gs_data_files files, int64_t file_bytes, bool with_large)
{
    runs found = {0};
    for (size_t first = 0; first < files.count;) {
        run commit = commit_at(files, first);
        bool is_large = commit.bytes >= (int64_t)commit.count * file_bytes / SMALL_SHARE;
        if (is_large && with_large)
            *gs_list_add(&found) = commit;
        for (size_t i = first; !is_large && i < first + commit.count; i++)
            *gs_list_add(&found) = (run){i, 1, gs_data_file_size(files.items[i])};
        first += commit.count;
    }
    return found;
}

static int smallest_first(const void *a, const void *b)
{
    return GS_COMPARE(((const run *)a)->bytes, ((const run *)b)->bytes);
}

gs_data_files gs_select_for_merging(gs_data_files files, int64_t file_bytes, bool is_finished)
{
    runs found = find_runs(files, file_bytes, is_finished);
    gs_list_sort(&found, smallest_first);

    double growth = is_finished ? GROWTH_WHEN_FINISHED : GROWTH_WHILE_GROWING;
    int64_t bytes = 0, weight = 0;
    size_t worthwhile = 0;
    for (size_t i = 0; i < found.count; i++) {
        int64_t heaviest = GS_MAX(found.items[i].bytes, file_bytes / LIGHTEST_SHARE);
        bytes += found.items[i].bytes;
        weight += heaviest;
        if (bytes <= LARGEST_MERGE_IN_FILES * file_bytes &&
            (double)weight >= growth * (double)heaviest)
            worthwhile = i + 1;
    }

    gs_data_files chosen = {0};
    for (size_t i = 0; i < worthwhile; i++)
        for (size_t j = 0; j < found.items[i].count; j++)
            *gs_list_add(&chosen) = files.items[found.items[i].first + j];
    free(found.items);
    return chosen;
}
