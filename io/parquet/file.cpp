extern "C" {
#include "io/parquet/file.h"
}

#include "io/parquet/spans.h"

#include <arrow/io/memory.h>
#include <libdeflate.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>

#include <mutex>

namespace
{

using namespace parquet_spans;

constexpr int64_t max_dictionary_bytes = 32 << 10;
constexpr size_t max_kept_bytes = 4 << 20;

/* The file system has failed, and its message names the file already. */
struct Outage : std::exception {
    gs_status status = GS_OK;
    gs_error err = {};
};

gs_bytes bytes_of(const std::string &text)
{
    return {text.data(), text.size()};
}

/* One leaf in one row group. Each part is filled in when first needed, and then never changes. */
struct Chunk {
    std::unique_ptr<parquet::ColumnChunkMetaData> footer;
    std::optional<gs_parquet_extent> extent;
    std::string least, most;
    std::unique_ptr<parquet::OffsetIndex> offsets;
    std::unique_ptr<parquet::ColumnIndex> bounds;
    std::vector<gs_parquet_extent> pages;
    std::optional<std::string> dictionary;
};

bool is_all_in_dictionary(const parquet::ColumnChunkMetaData &chunk)
{
    const auto &counts = chunk.encoding_stats();
    return chunk.has_dictionary_page() && !counts.empty() &&
           std::ranges::all_of(counts, [](const auto &pages) {
               return pages.page_type == parquet::PageType::DICTIONARY_PAGE ||
                      is_coded(pages.encoding);
           });
}

} // namespace

struct gs_parquet_file {
    gs_fs *fs = nullptr;
    std::string path;
    int64_t size = 0;
    parquet::ReaderProperties properties;
    std::shared_ptr<parquet::FileMetaData> footer;
    std::vector<std::unique_ptr<parquet::RowGroupMetaData>> row_groups;
    int64_t index_start = INT64_MAX, index_end = 0; /* the end is 0 without a whole index */
    std::optional<uint32_t> index_crc;

    std::mutex learning;
    std::vector<uint8_t> index;
    std::unordered_map<size_t, Chunk> chunks;

    void fetch(int64_t offset, int64_t count, uint8_t *out, uint64_t *fetched) const
    {
        Outage outage;
        outage.status = gs_fs_read_range(fs, path.c_str(), offset, count, out, &outage.err);
        if (outage.status != GS_OK)
            throw outage;
        *fetched += count;
    }

    std::vector<uint8_t> fetch(int64_t offset, int64_t count, uint64_t *fetched) const
    {
        require(offset >= 0 && count > 0 && count <= size - offset, "a part lies outside the file");
        std::vector<uint8_t> bytes(count);
        fetch(offset, count, bytes.data(), fetched);
        return bytes;
    }

    void open(const gs_parquet_footer &stored)
    {
        if (stored.has_checksums)
            index_crc = stored.checksums.index_crc;
        properties.set_page_checksum_verification(true);
        footer = parse_footer(stored);
        for (int i = 0; i < footer->num_row_groups(); i++)
            row_groups.push_back(footer->RowGroup(i));
        find_index();
    }

    void find_index()
    {
        int64_t end = 0;
        for (const auto &row_group : row_groups) {
            for (int leaf = 0; leaf < footer->num_columns(); leaf++) {
                auto column = row_group->ColumnChunk(leaf);
                if (!column->GetOffsetIndexLocation())
                    return;
                for (auto part :
                     {column->GetOffsetIndexLocation(), column->GetColumnIndexLocation()}) {
                    if (!part)
                        continue;
                    require(part->offset >= 0 && part->offset <= size && part->length >= 0,
                            "its index lies outside the file");
                    index_start = std::min(index_start, part->offset);
                    end = std::max(end, part->offset + part->length);
                }
            }
        }
        index_end = end;
    }

    /* This and the next three need the lock. */
    void fetch_index(uint64_t *fetched)
    {
        auto bytes = fetch(index_start, index_end - index_start, fetched);
        require(!index_crc || libdeflate_crc32(0, bytes.data(), bytes.size()) == *index_crc,
                "its page index fails its checksum");
        index = std::move(bytes);
    }

    Chunk &chunk(size_t row_group, int leaf)
    {
        Chunk &found = chunks[row_group * footer->num_columns() + leaf];
        if (!found.footer)
            found.footer = row_groups[row_group]->ColumnChunk(leaf);
        return found;
    }

    Chunk &chunk_with_offsets(size_t row_group, int leaf, uint64_t *fetched)
    {
        Chunk &found = chunk(row_group, leaf);
        if (found.offsets)
            return found;
        if (index.empty())
            fetch_index(fetched);
        auto part =
            found.footer->GetOffsetIndexLocation().value_or(parquet::IndexLocation{index_start, 0});
        auto offsets = parquet::OffsetIndex::Make(index.data() + (part.offset - index_start),
                                                  part.length, properties);
        const auto &places = offsets->page_locations();
        require(!places.empty() && places[0].first_row_index == 0, "an index has no first page");
        std::vector<gs_parquet_extent> pages(places.size());
        for (size_t i = 0; i < places.size(); i++) {
            pages[i].rows = {places[i].first_row_index, i + 1 < places.size()
                                                            ? places[i + 1].first_row_index
                                                            : row_groups[row_group]->num_rows()};
            require(pages[i].rows.first <= pages[i].rows.end && places[i].offset >= 0 &&
                        places[i].compressed_page_size > 0 &&
                        places[i].offset <= size - places[i].compressed_page_size,
                    "an index is out of order");
        }
        found.pages = std::move(pages);
        found.offsets = std::move(offsets);
        return found;
    }

    void bound_pages(Chunk &found, int leaf)
    {
        auto part = found.footer->GetColumnIndexLocation();
        if (found.bounds || !part)
            return;
        auto bounds = parquet::ColumnIndex::Make(*footer->schema()->Column(leaf),
                                                 index.data() + (part->offset - index_start),
                                                 part->length, properties);
        require(bounds->null_pages().size() == found.pages.size(), "its two indexes disagree");
        for (size_t i = 0; i < found.pages.size(); i++) {
            gs_parquet_extent &page = found.pages[i];
            page.all_null = bounds->null_pages()[i];
            page.has_nulls = bounds->has_null_counts() && bounds->null_counts()[i] > 0;
            page.bounded = !page.all_null;
            page.least = bytes_of(bounds->encoded_min_values()[i]);
            page.most = bytes_of(bounds->encoded_max_values()[i]);
        }
        found.bounds = std::move(bounds);
    }

    /* The dictionary and the pages that hold `spans`, one after another as if they were all. */
    std::shared_ptr<arrow::Buffer> fetch_pages(const Chunk &from, const gs_row_spans &spans,
                                               bool needs_dictionary,
                                               std::vector<gs_row_span> *within, Room *room,
                                               uint64_t *fetched) const
    {
        const auto &places = from.offsets->page_locations();
        std::vector<arrow::io::ReadRange> ranges;
        int64_t total = 0, passed = 0;
        auto want = [&](int64_t offset, int64_t length) {
            if (!ranges.empty() && ranges.back().offset + ranges.back().length == offset)
                ranges.back().length += length;
            else if (length > 0)
                ranges.push_back({offset, length});
            total += length;
        };
        int64_t start = start_of(*from.footer);
        require(start > 0 && start <= places[0].offset, "a page lies before its column");
        if (needs_dictionary)
            want(start, places[0].offset - start);

        const gs_row_span *span = spans.items, *end = spans.items + spans.count;
        for (size_t i = 0; i < places.size() && span != end; i++) {
            gs_row_span page = from.pages[i].rows;
            if (span->first >= page.end || page.first == page.end) {
                passed += page.end - page.first;
                continue;
            }
            want(places[i].offset, places[i].compressed_page_size);
            for (; span != end && span->first < page.end; span++) {
                within->push_back({std::max(span->first, page.first) - passed,
                                   std::min(span->end, page.end) - passed});
                if (span->end > page.end)
                    break;
            }
        }
        require(total <= size, "its pages overlap");
        auto *at = static_cast<uint8_t *>(gs_buffer_extend(room, total));
        for (auto range : ranges)
            fetch(range.offset, range.length, std::exchange(at, at + range.length), fetched);
        return arrow::Buffer::Wrap(room->data, room->size);
    }

    std::unique_ptr<parquet::PageReader> open_pages(const Chunk &from, int leaf,
                                                    const std::shared_ptr<arrow::Buffer> &pages,
                                                    bool expands = true) const
    {
        return parquet::PageReader::Open(
            std::make_shared<arrow::io::BufferReader>(pages), from.footer->num_values(),
            expands ? from.footer->compression() : arrow::Compression::UNCOMPRESSED, properties,
            *footer->schema()->Column(leaf));
    }

    std::string read_dictionary(const Chunk &from, int leaf, uint64_t *fetched) const
    {
        int64_t length =
            from.offsets->page_locations()[0].offset - from.footer->dictionary_page_offset();
        if (!is_all_in_dictionary(*from.footer) || length > max_dictionary_bytes)
            return "";
        Room room;
        auto pages = open_pages(from, leaf, fetch_pages(from, {}, true, nullptr, &room, fetched));
        auto page = pages->NextPage();
        return page && page->type() == parquet::PageType::DICTIONARY_PAGE &&
                       page->size() <= max_dictionary_bytes
                   ? page->buffer()->ToString()
                   : "";
    }

    void read(size_t row_group, int leaf, const gs_row_spans &spans, const gs_bytes *stand_ins,
              gs_column *out, uint64_t *fetched)
    {
        std::unique_lock lock(learning);
        const Chunk &from = chunk_with_offsets(row_group, leaf, fetched);
        lock.unlock();

        bool is_snappy = from.footer->compression() == arrow::Compression::SNAPPY;
        if (stand_ins && !is_snappy)
            return;
        std::vector<gs_row_span> within;
        const parquet::ColumnDescriptor *column = footer->schema()->Column(leaf);
        /* Fresh memory would cost a fault for each few rows. */
        thread_local Room room;
        if (room.capacity > max_kept_bytes)
            gs_buffer_free(&room);
        room.size = 0;
        auto pages = fetch_pages(from, spans, !stand_ins, &within, &room, fetched);
        size_t rows_before = out->rows, rows = 0;
        for (gs_row_span span : within)
            rows += span.end - span.first;
        gs_buffer_reserve(&out->values, rows * gs_type_width(out->type));
        if (is_snappy && (stand_ins || gs_type_width(out->type) >= 4) &&
            read_numbers({*open_pages(from, leaf, pages, false), column->max_definition_level() > 0,
                          stand_ins},
                         within, out))
            return;
        gs_column_truncate(out, rows_before);
        if (stand_ins)
            return;
        read_any(*parquet::ColumnReader::Make(column, open_pages(from, leaf, pages)), within, out);
    }

    template <typename Work> gs_status guarded(gs_error *err, Work work) const
    {
        try {
            work();
            return GS_OK;
        } catch (const Outage &outage) {
            *err = outage.err;
            return outage.status;
        } catch (const std::exception &cause) {
            return gs_fail(err, GS_BAD_INPUT, "%s is damaged or is not Parquet: %s", path.c_str(),
                           cause.what());
        }
    }
};

gs_status gs_parquet_file_open(gs_fs *fs, const char *path, int64_t size, gs_parquet_file **out,
                               uint64_t *fetched, gs_error *err)
{
    auto file = std::make_unique<gs_parquet_file>();
    file->fs = fs;
    file->path = path;
    file->size = size;
    gs_parquet_footer footer;
    gs_status status = gs_parquet_footer_read(fs, path, size, &footer, err);
    if (status == GS_OK)
        status = file->guarded(err, [&] { file->open(footer); });
    *fetched += footer.tail.size;
    gs_buffer_free(&footer.tail);
    *out = status == GS_OK ? file.release() : nullptr;
    return status;
}

void gs_parquet_file_close(gs_parquet_file *file)
{
    delete file;
}

size_t gs_parquet_file_size(const gs_parquet_file *file)
{
    return 12 * size_t(file->footer->size()) + file->row_groups.size() * max_dictionary_bytes / 2 +
           4 * size_t(file->index_end > 0 ? file->index_end - file->index_start : 0);
}

size_t gs_parquet_file_row_groups(const gs_parquet_file *file)
{
    return file->row_groups.size();
}

int64_t gs_parquet_file_rows(const gs_parquet_file *file, size_t row_group)
{
    return file->row_groups[row_group]->num_rows();
}

bool gs_parquet_file_has_index(const gs_parquet_file *file)
{
    return file->index_end > 0;
}

int gs_parquet_file_find(const gs_parquet_file *file, const gs_column *column)
{
    const parquet::SchemaDescriptor &schema = *file->footer->schema();
    for (int i = 0; i < schema.group_node()->field_count(); i++) {
        const parquet::schema::Node &field = *schema.group_node()->field(i);
        if (field.field_id() <= 0)
            return GS_PARQUET_NOT_PLAIN;
        if (field.field_id() != column->field_id)
            continue;
        if (!field.is_primitive() || field.is_repeated())
            return GS_PARQUET_NOT_PLAIN;
        /* Only nested columns before it call for the slow search by name. */
        bool is_in_place = i < schema.num_columns() && schema.GetColumnRoot(i) == &field;
        int leaf = is_in_place ? i : schema.ColumnIndex(field);
        return leaf >= 0 && is_stored_as(*schema.Column(leaf), column->type.kind)
                   ? leaf
                   : GS_PARQUET_NOT_PLAIN;
    }
    return GS_PARQUET_ABSENT;
}

gs_parquet_extent gs_parquet_file_extent(gs_parquet_file *file, size_t row_group, int leaf)
{
    std::lock_guard lock(file->learning);
    gs_parquet_extent extent = {};
    extent.rows.end = gs_parquet_file_rows(file, row_group);
    gs_error ignored; /* statistics that cannot be read only mean that nothing is skipped */
    file->guarded(&ignored, [&] {
        Chunk &chunk = file->chunk(row_group, leaf);
        if (auto stored = chunk.extent ? nullptr : chunk.footer->statistics()) {
            extent.all_null = stored->HasNullCount() && stored->null_count() == extent.rows.end;
            extent.has_nulls = stored->null_count() > 0;
            extent.bounded = stored->HasMinMax();
            extent.least = bytes_of(chunk.least = stored->EncodeMin());
            extent.most = bytes_of(chunk.most = stored->EncodeMax());
        }
        chunk.extent = extent = chunk.extent.value_or(extent);
    });
    return extent;
}

gs_status gs_parquet_file_pages(gs_parquet_file *file, size_t row_group, int leaf,
                                const gs_parquet_extent **pages, size_t *count, uint64_t *fetched,
                                gs_error *err)
{
    std::lock_guard lock(file->learning);
    return file->guarded(err, [&] {
        Chunk &chunk = file->chunk_with_offsets(row_group, leaf, fetched);
        file->bound_pages(chunk, leaf);
        *pages = chunk.pages.data();
        *count = chunk.pages.size();
    });
}

gs_status gs_parquet_file_dictionary(gs_parquet_file *file, size_t row_group, int leaf,
                                     gs_bytes *out, uint64_t *fetched, gs_error *err)
{
    std::lock_guard lock(file->learning);
    return file->guarded(err, [&] {
        Chunk &chunk = file->chunk_with_offsets(row_group, leaf, fetched);
        if (!chunk.dictionary)
            chunk.dictionary = file->read_dictionary(chunk, leaf, fetched);
        *out = bytes_of(*chunk.dictionary);
    });
}

gs_status gs_parquet_file_read(gs_parquet_file *file, size_t row_group, int leaf,
                               const gs_row_spans *spans, gs_column *out, uint64_t *fetched,
                               gs_error *err)
{
    return file->guarded(err, [&] { file->read(row_group, leaf, *spans, nullptr, out, fetched); });
}

gs_status gs_parquet_file_mark(gs_parquet_file *file, size_t row_group, int leaf,
                               const gs_row_spans *spans, gs_bytes marks, gs_column *out,
                               uint64_t *fetched, gs_error *err)
{
    return file->guarded(err, [&] { file->read(row_group, leaf, *spans, &marks, out, fetched); });
}
