/* C++: how much memory reading a column chunk takes, as far as can be told beforehand. */
#pragma once
#include <parquet/file_reader.h>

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
