/* C++: a reader for row groups that are too large to fetch whole. libparquet's own buffered stream
 * never drops what it has read while pages are smaller than the 16 kB that it peeks at for each
 * header, and so comes to hold whole column chunks. */
#pragma once
#include <parquet/file_reader.h>

/* Each column fetches `window_bytes` at a time, or a page if that is more. It cannot PreBuffer. */
std::unique_ptr<parquet::ParquetFileReader>
open_streaming_parquet(std::shared_ptr<arrow::io::RandomAccessFile> source,
                       std::shared_ptr<parquet::FileMetaData> footer,
                       const parquet::ReaderProperties &properties, int64_t window_bytes);
