#include "io/parquet/numbers.h"

#include <arrow/io/memory.h>

using namespace parquet_spans;

namespace
{

/* A page is expanded whole, and one run of it may claim all the rows. */
constexpr int64_t most_rows = 8 << 20;

bool is_known(const parquet::PageEncodingStats &pages)
{
    return pages.encoding == parquet::Encoding::PLAIN || is_coded(pages.encoding);
}

std::unique_ptr<parquet::PageReader> open_pages(const parquet::ColumnChunkMetaData &chunk,
                                                const parquet::ColumnDescriptor &leaf,
                                                gs_bytes bytes)
{
    parquet::ReaderProperties properties;
    properties.set_page_checksum_verification(true);
    return parquet::PageReader::Open(
        std::make_shared<arrow::io::BufferReader>(arrow::Buffer::Wrap(bytes.data, bytes.size)),
        chunk.num_values(), arrow::Compression::UNCOMPRESSED, properties, leaf);
}

} // namespace

bool ParquetNumbers::suits(const parquet::ColumnChunkMetaData &chunk,
                           const parquet::ColumnDescriptor &leaf, gs_kind kind)
{
    const auto &pages = chunk.encoding_stats();
    /* Arrow checks that a time lies within the day. */
    return gs_type_width(gs_type_of(kind)) >= 4 && kind != GS_TIME && is_stored_as(leaf, kind) &&
           chunk.compression() == arrow::Compression::SNAPPY && chunk.num_values() <= most_rows &&
           !pages.empty() && std::ranges::all_of(pages, is_known);
}

arrow::io::ReadRange ParquetNumbers::range_of(const parquet::ColumnChunkMetaData &chunk)
{
    return {start_of(chunk), chunk.total_compressed_size()};
}

ParquetNumbers::ParquetNumbers(const parquet::ColumnChunkMetaData &chunk,
                               const parquet::ColumnDescriptor &leaf, gs_bytes bytes,
                               const gs_column &model)
    : reader_(open_pages(chunk, leaf, bytes)), pages_(*reader_, leaf.max_definition_level() > 0),
      rows_(chunk.num_values()), ahead_(gs_column_like(&model))
{
}

ParquetNumbers::~ParquetNumbers()
{
    gs_column_free(&ahead_);
}

/* A page of more than `room_rows` goes to `ahead_` instead. */
bool ParquetNumbers::append_page(size_t room_rows, gs_column *out)
{
    gs_parquet_data_page page;
    if (!pages_.next(&page))
        return false;
    require(page.rows.end <= rows_, "the pages have more rows than the footer says");
    gs_column_truncate(&ahead_, taken_ = 0);
    bool fits = size_t(page.rows.end - page.rows.first) <= room_rows;
    require(gs_parquet_values_append(&page, &page.rows, 1, fits ? out : &ahead_),
            "a page is malformed");
    return true;
}

bool ParquetNumbers::start()
{
    return append_page(0, &ahead_);
}

void ParquetNumbers::read(size_t rows, gs_column *out)
{
    for (size_t end = out->rows + rows; out->rows < end;) {
        size_t count = std::min(ahead_.rows - taken_, end - out->rows);
        if (count > 0)
            gs_column_append(out, &ahead_, std::exchange(taken_, taken_ + count), count);
        else
            require(append_page(end - out->rows, out), "a page is not as the footer says");
    }
}
