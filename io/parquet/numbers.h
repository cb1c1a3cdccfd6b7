/* Reads whole columns of numbers straight from their pages, without the copies that Arrow's reader
 * makes. A measurement of compaction justifies it; see docs/internals/parquet.md. C++; a damaged
 * page throws. */
#pragma once
#include "io/parquet/spans.h"

#include <arrow/io/interfaces.h>
#include <parquet/metadata.h>

class ParquetNumbers
{
  public:
    /* Whether the footer promises pages that this can read into a column of that kind. */
    static bool suits(const parquet::ColumnChunkMetaData &chunk,
                      const parquet::ColumnDescriptor &leaf, gs_kind kind);

    static arrow::io::ReadRange range_of(const parquet::ColumnChunkMetaData &chunk);

    /* Borrows `bytes`, which are those of the range and have a buffer's slack. */
    ParquetNumbers(const parquet::ColumnChunkMetaData &chunk, const parquet::ColumnDescriptor &leaf,
                   gs_bytes bytes, const gs_column &model);
    ~ParquetNumbers();

    /* False if the pages are of an old kind, which the footer does not tell. */
    bool start();

    /* Appends the next `rows` rows. */
    void read(size_t rows, gs_column *out);

  private:
    bool append_page(size_t room_rows, gs_column *out);

    std::unique_ptr<parquet::PageReader> reader_;
    parquet_spans::NumberPages pages_;
    int64_t rows_;
    gs_column ahead_; /* the last page, if it held more than was asked for */
    size_t taken_ = 0;
};
