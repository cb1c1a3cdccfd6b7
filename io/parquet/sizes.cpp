
#include "io/parquet/spans.h"

#include <cmath>

namespace parquet_sizes
{
namespace
{

/* What writers aim for, assumed where the footer does not count the pages. */
constexpr double usual_page_bytes = 1 << 20;

double count_data_pages(const parquet::ColumnChunkMetaData &chunk)
{
    double pages = 0;
    for (const auto &kind : chunk.encoding_stats())
        pages += kind.page_type == parquet::PageType::DICTIONARY_PAGE ? 0 : kind.count;
    return pages >= 1 ? pages
                      : std::max(1.0, double(chunk.total_uncompressed_size()) / usual_page_bytes);
}

size_t longest_entry(parquet::RowGroupReader &group, int leaf)
{
    auto pages = group.GetColumnPageReader(leaf);
    auto page = pages->NextPage();
    if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE)
        return 0;
    size_t longest = 0, end = page->size();
    uint32_t size;
    for (size_t at = 0; at + sizeof size <= end; at += sizeof size + size) {
        memcpy(&size, page->data() + at, sizeof size);
        longest = std::max<size_t>(longest, size);
    }
    return longest;
}

} // namespace

double resident_bytes(const parquet::ColumnChunkMetaData &chunk)
{
    auto size = double(chunk.total_uncompressed_size());
    double dictionary_share = double(chunk.data_page_offset() - parquet_spans::start_of(chunk)) /
                              double(std::max<int64_t>(chunk.total_compressed_size(), 1));
    double dictionary = size * std::clamp(dictionary_share, 0.0, 1.0);
    return 2 * std::max(0.0, dictionary + (size - dictionary) / count_data_pages(chunk));
}

double values_per_page(const parquet::ColumnChunkMetaData &chunk)
{
    return double(chunk.num_values()) / count_data_pages(chunk);
}

void add_bound(parquet::RowGroupReader &group, int leaf, Bound *sum)
{
    auto chunk = group.metadata()->ColumnChunk(leaf);
    const parquet::ColumnDescriptor &column = *group.metadata()->schema()->Column(leaf);
    double width = std::max(column.type_length(), 8);
    if (column.physical_type() == parquet::Type::BYTE_ARRAY) {
        /* Values that share a prefix with the one before take hardly any room in a page. */
        if (std::ranges::count(chunk->encodings(), parquet::Encoding::DELTA_BYTE_ARRAY) > 0)
            sum->fixed = HUGE_VAL;
        sum->fixed += double(chunk->total_uncompressed_size());
        if (std::ranges::any_of(chunk->encodings(), parquet_spans::is_coded))
            width += double(longest_entry(group, leaf));
    }
    /* One row of a list may hold all the chunk's values. */
    if (column.max_repetition_level() > 0)
        sum->fixed += width * double(chunk->num_values());
    else
        sum->per_row += width;
}

} // namespace parquet_sizes
