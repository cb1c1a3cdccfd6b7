/* Chosen rows of pages that have been fetched, as a column. C++; a fault in the pages is thrown. */
#pragma once
extern "C" {
#include "io/parquet/footer.h"
#include "io/parquet/values.h"
}

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>

namespace parquet_spans
{

inline void require(bool holds, const char *fault)
{
    if (!holds)
        throw std::runtime_error(fault);
}

inline std::shared_ptr<parquet::FileMetaData> parse_footer(const gs_parquet_footer &footer)
{
    auto size = uint32_t(footer.metadata.size);
    return parquet::FileMetaData::Make(footer.metadata.data, &size);
}

inline bool is_coded(parquet::Encoding::type encoding)
{
    return encoding == parquet::Encoding::RLE_DICTIONARY ||
           encoding == parquet::Encoding::PLAIN_DICTIONARY;
}

/* Whether the leaf's values lie in a page as they do in a column of that kind. */
bool is_stored_as(const parquet::ColumnDescriptor &leaf, gs_kind kind);

/* Where its first page lies in the file. */
int64_t start_of(const parquet::ColumnChunkMetaData &chunk);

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

/* Expands the data pages of a reader that leaves them in snappy. */
class NumberPages
{
  public:
    /* `stand_ins`, if given, take the place of the dictionary. */
    NumberPages(parquet::PageReader &pages, bool may_have_nulls,
                const gs_bytes *stand_ins = nullptr);

    /* It lasts until the next. False at one of a kind that io/parquet/values.h does not know. */
    bool next(gs_parquet_data_page *out);

  private:
    parquet::PageReader &pages_;
    bool may_have_nulls_, has_stand_ins_;
    gs_bytes dictionary_;
    gs_row_span rows_ = {};
    Room entries_, body_;
};

/* A faster read_any. False at a page of an unknown kind. */
bool read_numbers(NumberPages &&pages, const std::vector<gs_row_span> &spans, gs_column *out);

} // namespace parquet_spans
