extern "C" {
#include "core/parallel.h"
#include "io/parquet/footer.h"
#include "io/parquet/pages.h"
#include "io/parquet/parquet.h"
}

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/util/crc32.h>
#include <arrow/util/key_value_metadata.h>
#include <libdeflate.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/page_index.h>

#include <cassert>

/* libparquet computes every page's checksum, in reading and in writing, with this function of
 * libarrow's, which goes by tables. The program's definition takes its place, and libdeflate's
 * carry-less multiplication gives the same result several times as fast. */
uint32_t arrow::internal::crc32(uint32_t prev, const void *data, size_t length)
{
    return libdeflate_crc32(prev, data, length);
}

namespace
{

using parquet::Encoding;
using parquet::LogicalType;
using parquet::Repetition;
using parquet::Type;
using namespace parquet::schema;

class BufferStream : public arrow::io::OutputStream
{
  public:
    uint32_t crc = 0; /* of all that has been written */

    explicit BufferStream(gs_buffer *out) : out_(out)
    {
    }

    arrow::Status Write(const void *data, int64_t size) override
    {
        gs_buffer_append(out_, data, size);
        if (size > 0)
            crc = libdeflate_crc32(crc, data, size);
        position_ += size;
        return arrow::Status::OK();
    }
    arrow::Status Close() override
    {
        return arrow::Status::OK();
    }
    arrow::Result<int64_t> Tell() const override
    {
        return position_;
    }
    bool closed() const override
    {
        return false;
    }

    /* The last `size` bytes, which the owner of the buffer has not taken yet. */
    gs_bytes last(size_t size) const
    {
        return {out_->data + out_->size - size, size};
    }

  private:
    gs_buffer *out_;
    int64_t position_ = 0;
};

std::shared_ptr<const LogicalType> logical_type(gs_type type)
{
    switch (type.kind) {
    case GS_NULL:
        return LogicalType::Null();
    case GS_DECIMAL:
        return LogicalType::Decimal(type.length, type.scale);
    case GS_DATE:
        return LogicalType::Date();
    case GS_TIME:
        return LogicalType::Time(false, LogicalType::TimeUnit::MICROS);
    case GS_TIMESTAMP:
        return LogicalType::Timestamp(false, LogicalType::TimeUnit::MICROS);
    case GS_TIMESTAMP_UTC:
        return LogicalType::Timestamp(true, LogicalType::TimeUnit::MICROS);
    case GS_UUID:
        return LogicalType::UUID();
    case GS_STRING:
        return LogicalType::String();
    case GS_ARRAY:
        return LogicalType::List();
    case GS_MAP:
        return LogicalType::Map();
    default:
        return LogicalType::None();
    }
}

Type::type physical_type(gs_type stored)
{
    switch (stored.kind) {
    case GS_BOOL:
        return Type::BOOLEAN;
    case GS_INT32:
    case GS_DATE:
        return Type::INT32;
    case GS_FLOAT32:
        return Type::FLOAT;
    case GS_FLOAT64:
        return Type::DOUBLE;
    case GS_UUID:
    case GS_FIXED:
        return Type::FIXED_LEN_BYTE_ARRAY;
    case GS_STRING:
    case GS_BINARY:
        return Type::BYTE_ARRAY;
    default:
        return Type::INT64;
    }
}

NodeVector nodes_of(const gs_columns &columns, bool is_map);

/* Null for a column that has no leaves. */
NodePtr node_of(const gs_column &column, bool is_key)
{
    auto repetition = column.required || is_key ? Repetition::REQUIRED : Repetition::OPTIONAL;
    int id = column.field_id > 0 ? column.field_id : -1;
    if (!gs_type_is_nested(column.type)) {
        gs_type stored = gs_parquet_stored_type(column.type);
        Type::type physical = physical_type(stored);
        int length = physical == Type::FIXED_LEN_BYTE_ARRAY ? int(gs_type_width(stored)) : -1;
        return PrimitiveNode::Make(column.name, repetition, logical_type(column.type), physical,
                                   length, id);
    }
    bool is_map = column.type.kind == GS_MAP;
    NodeVector members = nodes_of(column.children, is_map);
    if (members.empty())
        return nullptr;
    if (column.type.kind == GS_STRUCT)
        return GroupNode::Make(column.name, repetition, members, nullptr, id);
    members = {GroupNode::Make(is_map ? "key_value" : "list", Repetition::REPEATED, members)};
    return GroupNode::Make(column.name, repetition, members, logical_type(column.type), id);
}

NodeVector nodes_of(const gs_columns &columns, bool is_map)
{
    NodeVector nodes;
    for (size_t i = 0; i < columns.count; i++)
        if (NodePtr node = node_of(columns.items[i], is_map && i == 0))
            nodes.push_back(node);
    return nodes;
}

std::shared_ptr<parquet::WriterProperties> properties_for(const parquet::SchemaDescriptor &schema,
                                                          const gs_parquet_options &options)
{
    parquet::WriterProperties::Builder builder;
    /* Arrow's own allocator clears fresh huge pages for each thread that writes a commit. */
    builder.memory_pool(arrow::system_memory_pool());
    builder.max_rows_per_page(GS_PARQUET_PAGE_ROWS)->write_batch_size(GS_PARQUET_PAGE_ROWS);
    builder.set_size_statistics_level(parquet::SizeStatisticsLevel::None);
    builder.compression(arrow::Compression::SNAPPY);
    if (options.encoding == GS_PARQUET_COMPACT) {
        builder.compression(arrow::Compression::ZSTD);
        for (int i = 0; i < schema.num_columns(); i++) {
            auto path = schema.Column(i)->path();
            Type::type type = schema.Column(i)->physical_type();
            if (type == Type::INT32 || type == Type::INT64)
                builder.disable_dictionary(path)->encoding(path, Encoding::DELTA_BINARY_PACKED);
            else if (type == Type::FLOAT || type == Type::DOUBLE)
                builder.disable_dictionary(path)->encoding(path, Encoding::BYTE_STREAM_SPLIT);
        }
    }
    std::vector<parquet::SortingColumn> order;
    for (size_t i = 0; options.sorted_by && i < options.sorted_by->count; i++) {
        int leaf = schema.ColumnIndex(options.sorted_by->items[i]);
        if (leaf < 0)
            break;
        order.push_back({.column_idx = leaf, .descending = false, .nulls_first = false});
    }
    return builder.set_sorting_columns(order)->build();
}

template <typename Stored>
void write_values(parquet::ColumnWriter *writer, const gs_parquet_leaf &leaf, const void *values)
{
    std::vector<int16_t> defined;
    if (!leaf.definitions)
        defined.resize(leaf.slots, writer->descr()->max_definition_level());
    static_cast<parquet::TypedColumnWriter<Stored> *>(writer)->WriteBatch(
        int64_t(leaf.slots), leaf.definitions ? leaf.definitions : defined.data(), leaf.repetitions,
        static_cast<const typename Stored::c_type *>(values));
}

void write_any_leaf(parquet::ColumnWriter *writer, const gs_parquet_leaf &leaf)
{
    const gs_column &column = *leaf.values;
    const auto *data = reinterpret_cast<const uint8_t *>(column.values.data);
    switch (writer->type()) {
    case Type::BOOLEAN:
        return write_values<parquet::BooleanType>(writer, leaf, data);
    case Type::INT32:
        return write_values<parquet::Int32Type>(writer, leaf, data);
    case Type::INT64:
        return write_values<parquet::Int64Type>(writer, leaf, data);
    case Type::FLOAT:
        return write_values<parquet::FloatType>(writer, leaf, data);
    case Type::DOUBLE:
        return write_values<parquet::DoubleType>(writer, leaf, data);
    case Type::BYTE_ARRAY: {
        std::vector<parquet::ByteArray> values(column.rows);
        const int32_t *offsets = gs_column_offsets(&column);
        for (size_t i = 0; i < column.rows; i++)
            values[i] = {uint32_t(offsets[i + 1] - offsets[i]), data + offsets[i]};
        return write_values<parquet::ByteArrayType>(writer, leaf, values.data());
    }
    default:
        std::vector<parquet::FLBA> values(column.rows);
        for (size_t i = 0; i < column.rows; i++)
            values[i].ptr = data + i * gs_type_width(column.type);
        return write_values<parquet::FLBAType>(writer, leaf, values.data());
    }
}

parquet::EncodedStatistics statistics_of(const parquet::ColumnDescriptor *column,
                                         gs_parquet_bounds bounds, size_t rows, size_t nulls)
{
    parquet::EncodedStatistics statistics;
    if (bounds.known) {
        statistics.set_min({bounds.least.data, bounds.least.size});
        statistics.set_max({bounds.most.data, bounds.most.size});
        statistics.is_min_value_exact = statistics.is_max_value_exact = true;
        statistics.ApplyStatSizeLimits(parquet::DEFAULT_MAX_STATISTICS_SIZE);
    }
    statistics.set_null_count(int64_t(nulls));
    statistics.all_null_value = nulls == rows;
    statistics.set_is_signed(column->sort_order() == parquet::SortOrder::SIGNED);
    return statistics;
}

/* Returns their size before compression. */
int64_t write_pages(parquet::PageWriter *writer, parquet::ColumnChunkMetaDataBuilder *chunk,
                    gs_parquet_pages *pages)
{
    int64_t size = 0;
    gs_bytes entries;
    size_t entry_count = gs_parquet_pages_dictionary(pages, &entries);
    if (entry_count > 0)
        size += writer->WriteDictionaryPage({arrow::Buffer::Wrap(entries.data, entries.size),
                                             int32_t(entry_count), Encoding::PLAIN});
    size_t rows = 0, nulls = 0;
    for (gs_parquet_page page; gs_parquet_pages_next(pages, &page);) {
        size += writer->WriteDataPage(parquet::DataPageV1(
            arrow::Buffer::Wrap(page.compressed.data, page.compressed.size), int32_t(page.rows),
            entry_count > 0 ? Encoding::RLE_DICTIONARY : Encoding::PLAIN, Encoding::RLE,
            Encoding::RLE, int64_t(page.plain_size),
            statistics_of(chunk->descr(), page.bounds, page.rows, page.nulls), page.first_row));
        rows += page.rows;
        nulls += page.nulls;
    }
    chunk->SetStatistics(
        statistics_of(chunk->descr(), gs_parquet_pages_bounds(pages), rows, nulls));
    writer->Close(entry_count > 0, false);
    return size;
}

struct FreePages {
    void operator()(gs_parquet_pages *pages) const
    {
        gs_parquet_pages_free(pages);
    }
};
using Pages = std::unique_ptr<gs_parquet_pages, FreePages>;

template <typename Work> gs_status guarded(gs_error *err, Work work)
{
    try {
        work();
        return GS_OK;
    } catch (const std::exception &failure) {
        return gs_fail(err, GS_FAILED, "cannot write Parquet: %s", failure.what());
    }
}

} // namespace

struct gs_parquet_writer {
    gs_schema schema = {};
    gs_parquet_encoding encoding = GS_PARQUET_PORTABLE;
    parquet::SchemaDescriptor leaves;
    std::shared_ptr<BufferStream> stream;
    std::shared_ptr<parquet::WriterProperties> properties;
    std::unique_ptr<parquet::FileMetaDataBuilder> footer;
    std::unique_ptr<parquet::PageIndexBuilder> page_index;
    std::shared_ptr<arrow::KeyValueMetadata> notes;
    parquet::RowGroupMetaDataBuilder *row_group = nullptr;
    int64_t row_group_bytes = 0;
    size_t next_column = 0;
    size_t threads = 1, plain_page_rows = GS_PARQUET_PAGE_ROWS;
    std::vector<Pages> prepared; /* for each column; null if it is encoded as it is written */
    Pages next_pages;            /* of the next leaf, if they are encoded already */

    void start(const gs_parquet_options &options, gs_buffer *out)
    {
        encoding = options.encoding;
        threads = options.threads;
        if (options.plain_page_rows > 0)
            plain_page_rows = options.plain_page_rows;
        prepared.resize(schema.columns.count);
        leaves.Init(
            GroupNode::Make("table", Repetition::REQUIRED, nodes_of(schema.columns, false)));
        stream = std::make_shared<BufferStream>(out);
        properties = properties_for(leaves, options);
        footer = parquet::FileMetaDataBuilder::Make(&leaves, properties);
        page_index = parquet::PageIndexBuilder::Make(&leaves);
        write(parquet::kParquetMagic, sizeof parquet::kParquetMagic);
    }

    void write(const void *data, size_t size) const
    {
        PARQUET_THROW_NOT_OK(stream->Write(data, int64_t(size)));
    }

    void start_row_group(size_t rows)
    {
        row_group = footer->AppendRowGroup();
        row_group->set_num_rows(int64_t(rows));
        row_group_bytes = 0;
        page_index->AppendRowGroup();
    }

    void write_leaf(const gs_parquet_leaf &leaf)
    {
        auto *chunk = row_group->NextColumnChunk();
        int number = row_group->current_column();
        auto page_writer = parquet::PageWriter::Open(
            stream, properties->compression(chunk->descr()->path()), chunk, -1, -1,
            properties->memory_pool(), false, nullptr, nullptr, /* page checksums */ true,
            page_index->GetColumnIndexBuilder(number), page_index->GetOffsetIndexBuilder(number));
        Pages pages = std::move(next_pages);
        if (!pages && encoding == GS_PARQUET_PORTABLE)
            pages.reset(gs_parquet_pages_new(&leaf, chunk->descr()->max_definition_level(),
                                             plain_page_rows));
        if (pages) {
            row_group_bytes += write_pages(page_writer.get(), chunk, pages.get());
        } else {
            auto writer = parquet::ColumnWriter::Make(chunk, std::move(page_writer), &*properties);
            write_any_leaf(writer.get(), leaf);
            row_group_bytes += writer->Close();
        }
    }

    void finish()
    {
        uint32_t pages_crc = stream->crc;
        int64_t index_offset = *stream->Tell();
        page_index->Finish();
        auto written = page_index->WriteTo(stream.get());
        footer->SetIndexLocations(parquet::IndexKind::kColumnIndex, written.column_index_locations);
        footer->SetIndexLocations(parquet::IndexKind::kOffsetIndex, written.offset_index_locations);
        std::string metadata = footer->Finish(notes)->SerializeToString();
        gs_parquet_checksums checksums =
            gs_parquet_checksums_of(pages_crc, stream->last(*stream->Tell() - index_offset),
                                    {metadata.data(), metadata.size()});
        write(&checksums, sizeof checksums);
        write(metadata.data(), metadata.size());
        write(&checksums.footer_size, sizeof checksums.footer_size);
        write(parquet::kParquetMagic, sizeof parquet::kParquetMagic);
    }
};

gs_status gs_parquet_writer_new(const gs_schema *schema, const gs_parquet_options *options,
                                gs_buffer *out, gs_parquet_writer **writer, gs_error *err)
{
    *writer = new gs_parquet_writer;
    (*writer)->schema = gs_batch_like(schema);
    gs_status status =
        guarded(err, [&] { (*writer)->start(options ? *options : gs_parquet_options{}, out); });
    if (status != GS_OK)
        gs_parquet_writer_free(std::exchange(*writer, nullptr));
    return status;
}

void gs_parquet_writer_add_note(gs_parquet_writer *writer, const char *key, const char *value)
{
    if (!writer->notes)
        writer->notes = std::make_shared<arrow::KeyValueMetadata>();
    writer->notes->Append(key, value);
}

gs_status gs_parquet_write_column(gs_parquet_writer *writer, const gs_column *column, gs_error *err)
{
    auto visit = [](void *self, const gs_parquet_leaf *leaf, gs_error *failure) {
        return guarded(failure, [&] { static_cast<gs_parquet_writer *>(self)->write_leaf(*leaf); });
    };
    const gs_columns &columns = writer->schema.columns;
    size_t index = writer->next_column;
    writer->next_column = (index + 1) % columns.count;
    writer->next_pages = std::move(writer->prepared[index]);
    gs_status status =
        index > 0 ? GS_OK : guarded(err, [&] { writer->start_row_group(column->rows); });
    if (status == GS_OK)
        status = gs_parquet_visit_leaves(column, &columns.items[index], visit, writer, err);
    if (status != GS_OK || writer->next_column > 0)
        return status;
    return guarded(err, [&] { writer->row_group->Finish(writer->row_group_bytes); });
}

gs_status gs_parquet_prepare_column(gs_parquet_writer *writer, size_t index,
                                    const gs_column *column, gs_error *err)
{
    const gs_column *model = &writer->schema.columns.items[index];
    if (writer->encoding != GS_PARQUET_PORTABLE || gs_type_is_nested(model->type))
        return GS_OK;
    struct Target {
        Pages *pages;
        int16_t defined;
        size_t plain_rows;
    } target = {&writer->prepared[index], int16_t(model->required ? 0 : 1),
                writer->plain_page_rows};
    auto visit = [](void *context, const gs_parquet_leaf *leaf, gs_error *) {
        auto [pages, defined, plain_rows] = *static_cast<Target *>(context);
        pages->reset(gs_parquet_pages_new(leaf, defined, plain_rows));
        if (*pages)
            gs_parquet_pages_encode_all(pages->get());
        return GS_OK;
    };
    return gs_parquet_visit_leaves(column, model, visit, &target, err);
}

gs_status gs_parquet_write(gs_parquet_writer *writer, const gs_batch *rows, gs_error *err)
{
    assert(rows->columns.count == writer->schema.columns.count);
    struct RowGroup {
        gs_parquet_writer *writer;
        const gs_column *columns;
    } group = {writer, rows->columns.items};
    auto prepare = [](void *context, size_t index, gs_error *failure) {
        auto [self, columns] = *static_cast<RowGroup *>(context);
        return gs_parquet_prepare_column(self, index, &columns[index], failure);
    };
    size_t count = rows->rows > 0 ? rows->columns.count : 0;
    gs_status status =
        writer->threads > 1 ? gs_parallel_for(count, writer->threads, prepare, &group, err) : GS_OK;
    for (size_t i = 0; i < count && status == GS_OK; i++)
        status = gs_parquet_write_column(writer, &rows->columns.items[i], err);
    return status;
}

gs_status gs_parquet_finish(gs_parquet_writer *writer, gs_error *err)
{
    return guarded(err, [&] { writer->finish(); });
}

void gs_parquet_writer_free(gs_parquet_writer *writer)
{
    if (writer)
        gs_batch_free(&writer->schema);
    delete writer;
}

gs_status gs_parquet_encode(const gs_batch *rows, const uint32_t *order, size_t group_rows,
                            const gs_parquet_options *options, gs_buffer *out, gs_error *err)
{
    gs_parquet_writer *writer;
    gs_status status = gs_parquet_writer_new(rows, options, out, &writer, err);
    gs_batch group = gs_batch_like(rows);
    for (size_t first = 0; status == GS_OK && first < rows->rows; first += group_rows) {
        size_t count = std::min(group_rows, rows->rows - first);
        gs_batch_truncate(&group, 0);
        if (order)
            gs_batch_gather_in_parallel(&group, rows, order + first, count, writer->threads);
        else if (count < rows->rows)
            gs_batch_append(&group, rows, first, count);
        status = gs_parquet_write(writer, group.rows > 0 ? &group : rows, err);
    }
    if (status == GS_OK)
        status = gs_parquet_finish(writer, err);
    gs_batch_free(&group);
    gs_parquet_writer_free(writer);
    return status;
}
