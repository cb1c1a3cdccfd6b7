/* Chosen rows of pages that have been fetched, as a column. C++, for io/parquet_file.cpp; a fault
 * in the pages is thrown. */
#pragma once
extern "C" {
#include "io/parquet_file.h"
}

#include <parquet/column_page.h>
#include <parquet/column_reader.h>

namespace parquet_spans
{

inline void require(bool holds, const char *fault)
{
    if (!holds)
        throw std::runtime_error(fault);
}

inline bool is_coded(parquet::Encoding::type encoding)
{
    return encoding == parquet::Encoding::RLE_DICTIONARY ||
           encoding == parquet::Encoding::PLAIN_DICTIONARY;
}

struct Room : gs_buffer {
    Room() : gs_buffer{}
    {
    }
    Room(const Room &) = delete;
    Room &operator=(const Room &) = delete;
    ~Room()
    {
        gs_buffer_free(this);
    }
};

/* `spans` count only the rows of the reader's pages, and none reaches over the end of one. */
void read_any(parquet::ColumnReader &reader, const std::vector<gs_row_span> &spans, gs_column *out);

/* The same, faster, from pages that are still in snappy. False at one of a kind that
 * io/parquet_values.h does not know. `stand_ins`, if given, take the place of the dictionary. */
bool read_numbers(parquet::PageReader &pages, bool may_have_nulls,
                  const std::vector<gs_row_span> &spans, const gs_bytes *stand_ins, gs_column *out);

} // namespace parquet_spans
