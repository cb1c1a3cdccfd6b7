/* Reading column chunks in bounded memory: chosen rows of fetched pages, estimates of size, and
 * streaming. C++; a fault in the pages is thrown. */
#pragma once
extern "C" {
#include "io/parquet/footer.h"
#include "io/parquet/values.h"
}

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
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

/* C++: how much memory reading a column chunk takes, as far as can be told beforehand. */
namespace parquet_sizes
{

/* About what a reader holds all the while: the dictionary and a page, stored and decoded. */
double resident_bytes(const parquet::ColumnChunkMetaData &chunk);

double values_per_page(const parquet::ColumnChunkMetaData &chunk);

/* Any n rows decode to at most `fixed` + n * `per_row` bytes. `fixed` may be infinite. */
struct Bound {
    double fixed = 0, per_row = 0;
};

/* Adds a leaf's share to `sum`. Reads the dictionary of a leaf that holds text or bytes. */
void add_bound(parquet::RowGroupReader &group, int leaf, Bound *sum);

} // namespace parquet_sizes

/* C++: a reader for row groups that are too large to fetch whole. libparquet's own buffered stream
 * never drops what it has read while pages are smaller than the 16 kB that it peeks at for each
 * header, and so comes to hold whole column chunks. Each column fetches `window_bytes` at a time,
 * or a page if that is more. It cannot PreBuffer. */
std::unique_ptr<parquet::ParquetFileReader>
open_streaming_parquet(std::shared_ptr<arrow::io::RandomAccessFile> source,
                       std::shared_ptr<parquet::FileMetaData> footer,
                       const parquet::ReaderProperties &properties, int64_t window_bytes);
