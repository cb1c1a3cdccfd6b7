/* The type to store a column in, when all there is to go by is its text and its name. */
#include "core/batch.h"
#include "core/cast.h"
#include "core/text.h"
#include "core/type_inference.h"

#include <strings.h>

static bool names_an_id(const char *name)
{
    static const char *const ids[] = {"id",  "imsi", "imei", "imeisv", "msisdn", "mcc",
                                      "mnc", "plmn", "eci",  "nci",    "_key",   "subscriber"};
    static const char *const plain_words[] = {"paid",  "grid", "humid",    "liquid", "fluid",
                                              "solid", "acid", "centroid", "_bid",   "_mid"};
    return gs_text_any(name, gs_text_ends_in, ids, GS_COUNT(ids)) &&
           !gs_text_any(name, gs_text_ends_in, plain_words, GS_COUNT(plain_words)) &&
           strcasecmp(name, "bid") != 0 && strcasecmp(name, "mid") != 0;
}

/* Such a column may well hold nothing but digits for a whole file. */
static bool names_a_code(const char *name)
{
    static const char *const codes[] = {"hex",      "zip",      "zipcode",
                                        "zip_code", "postcode", "postal_code"};
    return gs_text_any(name, gs_text_ends_in, codes, GS_COUNT(codes));
}

static gs_kind guess_kind(const gs_column *column)
{
    unsigned seen = gs_infer_column_types(column), values = seen & ~(unsigned)GS_INFERRED_NO_NUMBER;
    if (seen == 0)
        return GS_NULL;
    if (values == GS_INFERRED_BOOL)
        return GS_BOOL;
    if (values == 0 || values & (GS_INFERRED_STRING | GS_INFERRED_BOOL) ||
        names_a_code(column->name))
        return GS_STRING;
    if (values & GS_INFERRED_DOUBLE)
        return values & GS_INFERRED_LONG || strcmp(column->name, GS_CELL_ID) == 0 ? GS_STRING
                                                                                  : GS_FLOAT64;
    return values & GS_INFERRED_LONG || names_an_id(column->name) ? GS_INT64 : GS_FLOAT64;
}

gs_type gs_cast_storage_type(const gs_column *column)
{
    if (!column->guessed || gs_type_is_nested(column->type))
        return column->type;
    return gs_type_of(guess_kind(column));
}
