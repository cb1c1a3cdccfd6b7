#include "io/parquet_numbers.h"

#include <arrow/io/memory.h>

using namespace parquet_spans;

namespace
{

/* A page is expanded whole, and one run of it may claim all the rows. */
constexpr int64_t most_rows = 8 << 20;

bool is_known(const parquet::PageEncodingStats &pages)
{
    return (pages.page_type == parquet::PageType::DICTIONARY_PAGE ||
            pages.page_type == parquet::PageType::DATA_PAGE) &&
           (pages.encoding == parquet::Encoding::PLAIN || is_coded(pages.encoding));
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
    bool has_usual_levels = leaf.max_definition_level() == 0 ||
                            std::ranges::count(chunk.encodings(), parquet::Encoding::RLE) > 0;
    return gs_type_width(gs_type_of(kind)) >= 4 && is_stored_as(leaf, kind) && kind != GS_TIME &&
           chunk.compression() == arrow::Compression::SNAPPY && chunk.num_values() <= most_rows &&
           has_usual_levels && !pages.empty() && std::ranges::all_of(pages, is_known);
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

void ParquetNumbers::read(size_t rows, gs_column *out)
{
    for (size_t end = out->rows + rows; out->rows < end;) {
        if (size_t count = std::min(ahead_.rows - taken_, end - out->rows)) {
            gs_column_append(out, &ahead_, taken_, count);
            taken_ += count;
            continue;
        }
        gs_column_truncate(&ahead_, taken_ = 0);
        gs_parquet_data_page page;
        require(pages_.next(&page) && page.rows.end <= rows_, "a page is not as the footer says");
        bool fits = size_t(page.rows.end - page.rows.first) <= end - out->rows;
        require(gs_parquet_values_append(&page, &page.rows, 1, fits ? out : &ahead_),
                "a page is malformed");
    }
}
