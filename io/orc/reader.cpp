extern "C" {
#include "io/orc/orc.h"
}

#include "io/arrow/columnar_reader.h"

#include <arrow/adapters/orc/adapter.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <cmath>

namespace
{

using namespace arrow_shim;
using arrow::adapters::orc::ORCFileReader;

constexpr int64_t largest_held_stripe_bytes = 128 << 20;
constexpr size_t sampled_rows = 4;

/* liborc reads each column in small pieces, and on HDFS each would be a request. */
class StripeSource : public Source
{
  public:
    using Source::ReadAt;
    using Source::Source;

    std::vector<arrow::io::ReadRange> stripes;

    arrow::Result<int64_t> ReadAt(int64_t offset, int64_t size, void *out) override
    {
        auto covers = [&](arrow::io::ReadRange range) { return range.Contains({offset, size}); };
        if (!covers(held_)) {
            auto stripe = std::ranges::find_if(stripes, covers);
            if (stripe == stripes.end() || stripe->length > largest_held_stripe_bytes)
                return Source::ReadAt(offset, size, out);
            held_ = {0, 0};
            bytes_.resize(stripe->length);
            ARROW_ASSIGN_OR_RAISE(held_.length,
                                  Source::ReadAt(stripe->offset, stripe->length, bytes_.data()));
            held_.offset = stripe->offset;
        }
        if (!covers(held_))
            return arrow::Status::IOError("a stripe lies outside the file");
        std::copy_n(bytes_.begin() + (offset - held_.offset), size, static_cast<char *>(out));
        return size;
    }

  private:
    arrow::io::ReadRange held_ = {0, 0};
    std::vector<char> bytes_;
};

/* Infinite if the size differs from row to row. */
double row_bytes(const gs_column &column)
{
    double bytes = gs_type_has_offsets(column.type) ? HUGE_VAL : double(gs_type_width(column.type));
    for (size_t i = 0; i < column.children.count; i++)
        bytes += row_bytes(column.children.items[i]);
    return bytes;
}

int count_nodes(const gs_column &column)
{
    int nodes = 1;
    for (size_t i = 0; i < column.children.count; i++)
        nodes += count_nodes(column.children.items[i]);
    return nodes;
}

} // namespace

struct gs_orc_reader : ColumnarReader {
    std::shared_ptr<StripeSource> source;
    std::unique_ptr<ORCFileReader> file;

    std::shared_ptr<arrow::RecordBatchReader> batches;
    int stripe_at_hand = 0;
    size_t batch_rows = 0; /* fixed when `batches` is made */

    void open(gs_fs *fs, int64_t size)
    {
        source = std::make_shared<StripeSource>(fs, path.c_str(), size, &failure);
        PARQUET_ASSIGN_OR_THROW(file, ORCFileReader::Open(source, arrow::default_memory_pool()));
        for (int64_t i = 0; i < file->NumberOfStripes(); i++) {
            auto stripe = file->GetStripeInformation(i);
            source->stripes.push_back({stripe.offset, stripe.length});
            row_group_rows.push_back(stripe.num_rows);
        }
        PARQUET_ASSIGN_OR_THROW(auto stored, file->ReadSchema());
        import_fields(*stored);
        select(nullptr, nullptr);
    }

    /* liborc gives each stream of a column or member, which are two or more, a block to expand
     * into. */
    double resident_bytes(int, size_t column) const override
    {
        return 2 * double(count_nodes(schema.columns.items[column])) *
               double(file->GetCompressionSize());
    }

    void start_decoding(int stripe) override
    {
        batches.reset();
        stripe_at_hand = stripe;
    }

    void start_batches(size_t rows)
    {
        std::vector<int> fields_to_read(columns.begin(), columns.end());
        batches.reset();
        batch_rows = rows;
        PARQUET_THROW_NOT_OK(file->Seek(file->GetStripeInformation(stripe_at_hand).first_row_id));
        PARQUET_ASSIGN_OR_THROW(batches, file->NextStripeReader(int64_t(rows), fields_to_read));
    }

    std::shared_ptr<arrow::RecordBatch> next_batch()
    {
        std::shared_ptr<arrow::RecordBatch> batch;
        if (batches)
            PARQUET_THROW_NOT_OK(batches->ReadNext(&batch));
        if (!batch || batch->num_rows() == 0 || size_t(batch->num_columns()) != columns.size())
            throw std::runtime_error("a stripe is not as the footer says");
        return batch;
    }

    /* It holds for the whole stripe: changing it takes a seek, and liborc fails to seek past an
     * empty string. */
    size_t choose_batch_rows(size_t max_bytes)
    {
        double bytes = 0;
        for (size_t column : columns)
            bytes += row_bytes(schema.columns.items[column]);
        if (std::isfinite(bytes))
            return rows_within(max_bytes, bytes);
        start_batches(sampled_rows);
        auto sample = next_batch();
        bytes = double(arrow::util::TotalBufferSize(*sample)) / double(sample->num_rows());
        return std::min(rows_within(max_bytes, bytes), max_unsized_rows);
    }

    bool decode_rows(size_t max_rows, size_t max_bytes, gs_batch *out) override
    {
        if (!batches)
            start_batches(choose_batch_rows(max_bytes));
        if (batch_rows > max_rows)
            return false;
        auto batch = next_batch();
        for (size_t i = 0; i < columns.size(); i++)
            import_values(columns[i], *batch->column(int(i)), &out->columns.items[i]);
        out->rows += batch->num_rows();
        return true;
    }
};

gs_status gs_orc_open(gs_fs *fs, const char *path, int64_t size, gs_orc_reader **out, gs_error *err)
{
    auto reader = std::make_unique<gs_orc_reader>();
    reader->format = "ORC";
    reader->path = path;
    gs_status status = reader->guarded(err, [&] { reader->open(fs, size); });
    *out = status == GS_OK ? reader.release() : nullptr;
    return status;
}

void gs_orc_close(gs_orc_reader *reader)
{
    delete reader;
}

const gs_schema *gs_orc_schema(const gs_orc_reader *reader)
{
    return &reader->schema;
}

gs_status gs_orc_keep_nanoseconds(gs_orc_reader *reader, gs_error *err)
{
    return reader->guarded(err, [&] { reader->keep_nanoseconds(); });
}

uint64_t gs_orc_fetched(const gs_orc_reader *reader)
{
    return reader->source->fetched;
}

gs_status gs_orc_read(gs_orc_reader *reader, gs_batch *out, gs_error *err)
{
    *out = {};
    gs_status status = reader->guarded(err, [&] { reader->read(out); });
    if (status != GS_OK)
        gs_batch_free(out);
    return status;
}
