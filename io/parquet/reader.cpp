extern "C" {
#include "io/parquet/parquet.h"
}

#include "io/arrow/columnar_reader.h"
#include "io/parquet/numbers.h"
#include "io/parquet/spans.h"

#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

namespace
{

using namespace arrow_shim;

/* A row group up to this size is fetched whole; a larger one is streamed through as much buffer. */
constexpr int64_t read_ahead_bytes = 64 << 20;
/* Reading the numbers apart takes a few more requests, which a smaller one is not worth. */
constexpr int64_t large_group_bytes = 1 << 20;
/* They are decoded a page at a time, so only as many columns are as have room for that. */
constexpr double max_decoded_pages_bytes = 48 << 20;

std::unique_ptr<parquet::arrow::FileReader>
with_arrow(std::unique_ptr<parquet::ParquetFileReader> pages)
{
    parquet::ArrowReaderProperties values(false);
    values.set_pre_buffer(false);
    values.set_arrow_extensions_enabled(true);
    values.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    PARQUET_ASSIGN_OR_THROW(auto file, parquet::arrow::FileReader::Make(
                                           arrow::default_memory_pool(), std::move(pages), values));
    return file;
}

} // namespace

struct gs_parquet_reader : ColumnarReader {
    std::shared_ptr<Source> source;
    std::shared_ptr<parquet::FileMetaData> footer;
    parquet::ReaderProperties properties;
    std::unique_ptr<parquet::arrow::FileReader> fetching, streaming;
    parquet::arrow::FileReader *file = nullptr; /* the one of those that suits the row group */

    std::vector<int> first_leaf = {0}; /* of each column, and one past the last */

    /* Of the columns that are being decoded, `batches` has those that have no `numbers`. */
    parquet_sizes::Bound bound;
    std::unique_ptr<arrow::RecordBatchReader> batches;
    std::vector<std::unique_ptr<ParquetNumbers>> numbers;
    parquet_spans::Room number_pages;

    void open(gs_fs *fs, int64_t size, const gs_parquet_footer &stored)
    {
        source = std::make_shared<Source>(fs, path.c_str(), size, &failure);
        source->fetched = stored.tail.size;
        footer = parquet_spans::parse_footer(stored);
        /* Arrow's own note of the types would only bring back other layouts of the same values. */
        if (const auto &notes = footer->key_value_metadata())
            (void)std::const_pointer_cast<arrow::KeyValueMetadata>(notes)->Delete("ARROW:schema");

        properties.set_page_checksum_verification(true);
        fetching = with_arrow(parquet::ParquetFileReader::Open(source, properties, footer));
        file = fetching.get();
        for (int i = 0; i < footer->num_row_groups(); i++)
            row_group_rows.push_back(footer->RowGroup(i)->num_rows());
        import_schema();
    }

    void import_schema()
    {
        std::shared_ptr<arrow::Schema> arrow_schema;
        PARQUET_THROW_NOT_OK(file->GetSchema(&arrow_schema));
        import_fields(*arrow_schema);
        for (size_t i = 0; i < schema.columns.count; i++)
            first_leaf.push_back(step_over_leaves(&schema.columns.items[i], first_leaf.back()));
    }

    /* Spark, Hive and Impala write instants as INT96, which Arrow reads as having no zone. */
    int step_over_leaves(gs_column *column, int leaf) const
    {
        if (column->type.kind == GS_TIMESTAMP && is_int96(leaf))
            column->type.kind = GS_TIMESTAMP_UTC;
        for (size_t i = 0; i < column->children.count; i++)
            leaf = step_over_leaves(&column->children.items[i], leaf);
        return leaf + !gs_type_is_nested(column->type);
    }

    bool is_int96(int leaf) const
    {
        return footer->schema()->Column(leaf)->physical_type() == parquet::Type::INT96;
    }

    /* Arrow drops an INT96's last three digits without a word. */
    void check_whole_microseconds(int row_group, int leaf)
    {
        auto column = file->parquet_reader()->RowGroup(row_group)->Column(leaf);
        auto *times = static_cast<parquet::Int96Reader *>(column.get());
        std::vector<parquet::Int96> values(GS_BATCH_ROWS);
        std::vector<int16_t> definitions(GS_BATCH_ROWS), repetitions(GS_BATCH_ROWS);
        int64_t count;
        while (times->ReadBatch(GS_BATCH_ROWS, definitions.data(), repetitions.data(),
                                values.data(), &count) > 0)
            for (int64_t i = 0; i < count; i++)
                if (parquet::DecodeInt96Timestamp(values[i]).nanoseconds % 1000 != 0)
                    failure.check(gs_fail(&failure.err, GS_BAD_INPUT,
                                          "column \"%s\": " GS_NANOSECONDS_REFUSAL,
                                          column->descr()->path()->ToDotString().c_str()));
    }

    bool has_plain_numbers(const parquet::RowGroupMetaData &group, size_t column) const
    {
        int leaf = first_leaf[column];
        gs_type type = schema.columns.items[column].type;
        return !gs_type_is_nested(type) &&
               ParquetNumbers::suits(*group.ColumnChunk(leaf), *footer->schema()->Column(leaf),
                                     type.kind);
    }

    /* Puts them one after another in `number_pages`, with one request for neighbours. */
    void fetch(const std::vector<arrow::io::ReadRange> &ranges)
    {
        number_pages.size = 0;
        for (size_t i = 0; i < ranges.size();) {
            auto [offset, length] = ranges[i++];
            while (i < ranges.size() && ranges[i].offset - length == offset)
                length += ranges[i++].length;
            PARQUET_ASSIGN_OR_THROW(
                int64_t got,
                source->ReadAt(offset, length, gs_buffer_extend(&number_pages, length)));
            parquet_spans::require(got == length, "a column lies outside the file");
        }
    }

    void start_numbers(const parquet::RowGroupMetaData &group)
    {
        std::vector<size_t> chosen;
        std::vector<arrow::io::ReadRange> ranges;
        double decoded_bytes = 0;
        for (size_t i = 0; i < columns.size() && decoded_bytes < max_decoded_pages_bytes; i++) {
            if (!has_plain_numbers(group, columns[i]))
                continue;
            auto chunk = group.ColumnChunk(first_leaf[columns[i]]);
            chosen.push_back(i);
            ranges.push_back(ParquetNumbers::range_of(*chunk));
            decoded_bytes += sizeof(int64_t) * parquet_sizes::values_per_page(*chunk);
        }
        fetch(ranges);
        for (size_t k = 0, at = 0; k < chosen.size(); at += ranges[k++].length) {
            size_t column = columns[chosen[k]];
            int leaf = first_leaf[column];
            auto pages = std::make_unique<ParquetNumbers>(
                *group.ColumnChunk(leaf), *footer->schema()->Column(leaf),
                gs_bytes{number_pages.data + at, size_t(ranges[k].length)},
                schema.columns.items[column]);
            if (pages->start())
                numbers[chosen[k]] = std::move(pages);
        }
    }

    std::vector<int> leaves_for_arrow() const
    {
        std::vector<int> leaves;
        for (size_t i = 0; i < columns.size(); i++)
            for (int leaf = first_leaf[columns[i]];
                 !numbers[i] && leaf < first_leaf[columns[i] + 1]; leaf++)
                leaves.push_back(leaf);
        return leaves;
    }

    void choose_reader(int row_group, const std::vector<int> &leaves, bool is_streamed)
    {
        fetching->parquet_reader()->PreBuffer({row_group},
                                              is_streamed ? std::vector<int>() : leaves, {},
                                              arrow::io::CacheOptions::Defaults());
        if (is_streamed && !streaming)
            streaming = with_arrow(open_streaming_parquet(
                source, footer, properties,
                read_ahead_bytes / std::clamp(footer->num_columns(), 8, 2048)));
        file = is_streamed ? streaming.get() : fetching.get();
    }

    void start_decoding(int row_group) override
    {
        auto group = footer->RowGroup(row_group);
        batches.reset();
        numbers = decltype(numbers)(columns.size());
        double bytes = 0;
        for (int leaf : leaves_for_arrow()) {
            auto [offset, length] = ParquetNumbers::range_of(*group->ColumnChunk(leaf));
            parquet_spans::require(offset >= 0 && length >= 0, "a column lies outside the file");
            bytes += double(length);
        }
        if (bytes >= large_group_bytes && bytes <= read_ahead_bytes)
            start_numbers(*group);

        std::vector<int> leaves = leaves_for_arrow();
        choose_reader(row_group, leaves, bytes > read_ahead_bytes);
        size_t number_columns =
            std::ranges::count_if(numbers, [](const auto &one) { return one != nullptr; });
        bound = {.per_row = double(number_columns * sizeof(int64_t))};
        auto chunks = file->parquet_reader()->RowGroup(row_group);
        for (int leaf : leaves) {
            parquet_sizes::add_bound(*chunks, leaf, &bound);
            if (is_int96(leaf))
                check_whole_microseconds(row_group, leaf);
        }
        if (!leaves.empty()) {
            PARQUET_ASSIGN_OR_THROW(batches, file->GetRecordBatchReader({row_group}, leaves));
        }
    }

    /* A page's header has no checksum, and a damaged one can end its column early. */
    std::shared_ptr<arrow::RecordBatch> decode_with_arrow(size_t rows)
    {
        std::shared_ptr<arrow::RecordBatch> batch;
        file->set_batch_size(int64_t(rows));
        PARQUET_THROW_NOT_OK(batches->ReadNext(&batch));
        parquet_spans::require(batch && size_t(batch->num_rows()) == rows,
                               "the pages have fewer rows than the footer says");
        return batch;
    }

    bool decode_rows(size_t max_rows, size_t max_bytes, gs_batch *out) override
    {
        size_t rows =
            std::min({max_rows, size_t(rows_left), rows_within(max_bytes, bound.per_row)});
        if (bound.fixed > read_ahead_bytes)
            rows = std::min({rows, rows_within(max_bytes, last_row_bytes), max_unsized_rows});
        auto batch = batches ? decode_with_arrow(rows) : nullptr;
        for (size_t i = 0, next = 0; i < columns.size(); i++) {
            if (numbers[i])
                numbers[i]->read(rows, &out->columns.items[i]);
            else
                import_values(columns[i], *batch->column(int(next++)), &out->columns.items[i]);
        }
        out->rows += rows;
        return true;
    }

    double resident_bytes(int row_group, size_t column) const override
    {
        auto group = footer->RowGroup(row_group);
        double bytes = 0;
        for (int leaf = first_leaf[column]; leaf < first_leaf[column + 1]; leaf++)
            bytes += parquet_sizes::resident_bytes(*group->ColumnChunk(leaf));
        return bytes;
    }
};

gs_status gs_parquet_open(gs_fs *fs, const char *path, int64_t size, gs_parquet_reader **out,
                          gs_error *err)
{
    *out = nullptr;
    gs_file_info info = {};
    info.size = size;
    gs_status status = size < 0 ? gs_fs_stat(fs, path, &info, err) : GS_OK;
    if (status != GS_OK)
        return status;
    auto *reader = new gs_parquet_reader;
    reader->format = "Parquet";
    reader->path = path;
    gs_parquet_footer footer;
    status = gs_parquet_footer_read(fs, path, info.size, &footer, err);
    if (status == GS_OK)
        status = reader->guarded(err, [&] { reader->open(fs, info.size, footer); });
    gs_buffer_free(&footer.tail);
    if (status != GS_OK) {
        gs_parquet_close(reader);
        return status;
    }
    gs_parquet_select(reader, nullptr, nullptr);
    *out = reader;
    return GS_OK;
}

void gs_parquet_close(gs_parquet_reader *reader)
{
    delete reader;
}

const gs_schema *gs_parquet_schema(const gs_parquet_reader *reader)
{
    return &reader->schema;
}

int64_t gs_parquet_row_count(const gs_parquet_reader *reader)
{
    return reader->footer->num_rows();
}

const char *gs_parquet_note(const gs_parquet_reader *reader, const char *key)
{
    const auto &notes = reader->footer->key_value_metadata();
    int index = notes ? notes->FindKey(key) : -1;
    return index < 0 ? nullptr : notes->value(index).c_str();
}

const char *gs_parquet_geometry_column(const gs_parquet_reader *reader, const char **crs)
{
    const auto *root = reader->footer->schema()->group_node();
    for (int i = 0; i < root->field_count(); i++) {
        const auto *type = root->field(i)->logical_type().get();
        if (type->is_geometry())
            *crs = static_cast<const parquet::GeometryLogicalType *>(type)->crs().c_str();
        else if (type->is_geography())
            *crs = static_cast<const parquet::GeographyLogicalType *>(type)->crs().c_str();
        else
            continue;
        return root->field(i)->name().c_str();
    }
    return nullptr;
}

gs_status gs_parquet_keep_nanoseconds(gs_parquet_reader *reader, gs_error *err)
{
    return reader->guarded(err, [&] { reader->keep_nanoseconds(); });
}

uint64_t gs_parquet_fetched(const gs_parquet_reader *reader)
{
    return reader->source->fetched;
}

gs_status gs_parquet_read(gs_parquet_reader *reader, gs_batch *out, gs_error *err)
{
    *out = {};
    gs_status status = reader->guarded(err, [&] { reader->read(out); });
    if (status != GS_OK)
        gs_batch_free(out);
    return status;
}

bool gs_parquet_next(gs_parquet_reader *reader, gs_batch *rows, gs_status *status, gs_error *err)
{
    gs_batch_free(rows);
    if (*status == GS_OK)
        *status = gs_parquet_read(reader, rows, err);
    if (rows->rows == 0)
        gs_batch_free(rows);
    return rows->rows > 0;
}

size_t gs_parquet_row_group_count(const gs_parquet_reader *reader)
{
    return reader->footer->num_row_groups();
}

int64_t gs_parquet_row_group_rows(const gs_parquet_reader *reader, size_t row_group)
{
    return reader->row_group_rows[row_group];
}

gs_parquet_statistics gs_parquet_statistics_of(const gs_parquet_reader *reader, size_t row_group,
                                               size_t column)
{
    gs_parquet_statistics out = {gs_column_like(&reader->schema.columns.items[column]), -1};
    if (gs_type_is_nested(out.range.type))
        return out;
    try {
        auto stored = reader->footer->RowGroup(int(row_group))
                          ->ColumnChunk(reader->first_leaf[column])
                          ->statistics();
        if (!stored)
            return out;
        out.null_count = stored->HasNullCount() ? stored->null_count() : -1;
        std::shared_ptr<arrow::Scalar> ends[2];
        PARQUET_THROW_NOT_OK(parquet::arrow::StatisticsAsScalars(*stored, &ends[0], &ends[1]));
        for (const auto &end : ends) {
            PARQUET_ASSIGN_OR_THROW(auto array, arrow::MakeArrayFromScalar(*end, 1));
            Field field(arrow::Field("", array->type()));
            Failure failure;
            if (strcmp(field.format, reader->fields[column].format) != 0)
                throw std::runtime_error("the range has another type than its column");
            failure.check(append(*array, field, &out.range, &failure.err));
        }
    } catch (const std::exception &) {
        /* A range that cannot be read only means that nothing is skipped. */
        gs_column_truncate(&out.range, 0);
    }
    return out;
}

void gs_parquet_select(gs_parquet_reader *reader, const bool *columns, const bool *row_groups)
{
    reader->select(columns, row_groups);
}
