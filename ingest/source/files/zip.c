#include "ingest/source/files/zip.h"

#include "core/text.h"
#include "io/gdal/dataset.h"

#include <strings.h>

typedef bool member_test(const char *member, const char *wanted);

static bool is_visible(const char *member, const char *wanted)
{
    (void)wanted;
    return !strchr("._", *basename(member)) && !strstr(member, "__MACOSX/");
}

static bool is_table(const char *member, const char *wanted)
{
    static const char *const endings[] = {".csv",     ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx",
                                          ".parquet", ".orc", ".avro", ".xls",   ".ods"};
    bool found = false;
    for (size_t i = 0; i < GS_COUNT(endings); i++)
        found |= gs_text_ends_in(member, endings[i]);
    return found && is_visible(member, wanted);
}

static bool is_dataset(const char *member, const char *wanted)
{
    return !is_table(member, wanted) && (gs_gdal_is_dataset(member) || strstr(member, ".gdb/"));
}

bool gs_zip_is_named(const char *member, const char *wanted)
{
    const char *name = basename(member), *dot = strrchr(name, '.');
    return wanted && (is_table(member, wanted) || gs_text_ends_in(name, ".txt")) &&
           (strcasecmp(name, wanted) == 0 ||
            gs_text_is_word((gs_bytes){name, (size_t)(dot - name)}, wanted));
}

/* Leaves the list as it is if none passes. */
static bool keep_if_any(gs_strings *members, member_test *passes, const char *wanted)
{
    gs_strings kept = {0};
    for (size_t i = 0; i < members->count; i++)
        if (passes(members->items[i], wanted))
            gs_strings_add(&kept, members->items[i]);
    if (kept.count == 0)
        return false;
    gs_strings_free(members);
    *members = kept;
    return true;
}

gs_zip_kind gs_zip_classify(gs_strings *members, const char *wanted)
{
    if (gs_strings_contain(members, "[Content_Types].xml"))
        return GS_ZIP_XLSX;
    if (gs_strings_contain(members, "mimetype") && gs_strings_contain(members, "content.xml"))
        return GS_ZIP_ODS;
    if (keep_if_any(members, gs_zip_is_named, wanted))
        return GS_ZIP_TABLES;
    if (keep_if_any(members, is_dataset, wanted))
        return GS_ZIP_DATASET;
    if (!keep_if_any(members, is_table, wanted))
        keep_if_any(members, is_visible, wanted);
    return GS_ZIP_TABLES;
}
