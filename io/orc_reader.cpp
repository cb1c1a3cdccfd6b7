extern "C" {
#include "io/orc.h"
}

#include "io/arrow_shim.h"

#include <arrow/adapters/orc/adapter.h>
#include <arrow/record_batch.h>

#include <cmath>

namespace
{

using namespace arrow_shim;
using arrow::adapters::orc::ORCFileReader;

constexpr int64_t largest_held_stripe_bytes = 128 << 20;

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
double row_bytes(const gs_columns &columns)
{
    double bytes = 0;
    for (size_t i = 0; i < columns.count; i++) {
        const gs_column &column = columns.items[i];
        if (gs_type_has_offsets(column.type))
            return INFINITY;
        bytes += double(gs_type_width(column.type)) + row_bytes(column.children);
    }
    return bytes;
}

} // namespace

struct gs_orc_reader : Reader {
    std::shared_ptr<StripeSource> source;
    std::unique_ptr<ORCFileReader> file;
    size_t fixed_rows = 0; /* to decode at once if all rows have one size */
    DecodeLimit limit;

    int64_t next_row = 0;
    std::shared_ptr<arrow::RecordBatchReader> batches; /* of one stripe */
    size_t batch_rows = 0;                             /* fixed when `batches` is made */

    void open(gs_fs *fs, int64_t size)
    {
        source = std::make_shared<StripeSource>(fs, path.c_str(), size, &failure);
        PARQUET_ASSIGN_OR_THROW(file, ORCFileReader::Open(source, arrow::default_memory_pool()));
        for (int64_t i = 0; i < file->NumberOfStripes(); i++) {
            auto stripe = file->GetStripeInformation(i);
            source->stripes.push_back({stripe.offset, stripe.length});
        }
        PARQUET_ASSIGN_OR_THROW(auto stored, file->ReadSchema());
        import_fields(*stored);
        if (double bytes = row_bytes(schema.columns); std::isfinite(bytes))
            fixed_rows = rows_within(batch_bytes, bytes);
    }

    std::shared_ptr<arrow::RecordBatch> decode(size_t rows)
    {
        std::shared_ptr<arrow::RecordBatch> batch;
        if (batches && rows == batch_rows)
            PARQUET_THROW_NOT_OK(batches->ReadNext(&batch));
        if (batch)
            return batch;
        batches.reset();
        PARQUET_THROW_NOT_OK(file->Seek(next_row));
        PARQUET_ASSIGN_OR_THROW(batches, file->NextStripeReader(int64_t(batch_rows = rows)));
        if (batches)
            PARQUET_THROW_NOT_OK(batches->ReadNext(&batch));
        if (!batch || batch->num_rows() == 0)
            throw std::runtime_error("it has fewer rows than its footer says");
        return batch;
    }

    bool append_rows(size_t max_rows, gs_batch *out)
    {
        size_t rows = fixed_rows ? fixed_rows : limit.rows, size_before = gs_batch_size(out);
        if (next_row >= file->NumberOfRows() || rows > max_rows)
            return false;
        auto batch = decode(rows);
        for (int i = 0; i < batch->num_columns(); i++)
            import_values(i, *batch->column(i), &out->columns.items[i]);
        out->rows += batch->num_rows();
        next_row += batch->num_rows();
        limit.observe(batch->num_rows(), gs_batch_size(out) - size_before, batch_bytes);
        return true;
    }

    void read(gs_batch *out)
    {
        *out = gs_batch_like(&schema);
        fill_batch(out, batch_bytes, [&](size_t max_rows) { return append_rows(max_rows, out); });
        if (out->rows == 0)
            gs_batch_free(out);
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
