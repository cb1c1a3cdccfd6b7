
#include "io/parquet/spans.h"

#include <arrow/buffer.h>

namespace
{

struct Input {
    std::shared_ptr<arrow::io::RandomAccessFile> source;
    std::shared_ptr<parquet::FileMetaData> footer;
    parquet::ReaderProperties properties;
    int64_t window_bytes;
};

class ChunkStream : public arrow::io::InputStream
{
  public:
    ChunkStream(const Input &input, int64_t start, int64_t size)
        : input_(input), position_(start), end_(start + size)
    {
    }

    arrow::Result<std::string_view> Peek(int64_t size) override
    {
        ARROW_ASSIGN_OR_RAISE(auto bytes, look_at(size));
        return std::string_view(*bytes);
    }
    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override
    {
        ARROW_ASSIGN_OR_RAISE(auto bytes, look_at(size));
        position_ += bytes->size();
        return bytes;
    }
    arrow::Result<int64_t> Read(int64_t size, void *out) override
    {
        ARROW_ASSIGN_OR_RAISE(auto bytes, Read(size));
        std::copy_n(bytes->data(), bytes->size(), static_cast<uint8_t *>(out));
        return bytes->size();
    }
    arrow::Result<int64_t> Tell() const override
    {
        return position_;
    }
    arrow::Status Close() override
    {
        return arrow::Status::OK();
    }
    bool closed() const override
    {
        return false;
    }

  private:
    /* A page that was read earlier keeps its own window alive. */
    arrow::Result<std::shared_ptr<arrow::Buffer>> look_at(int64_t size)
    {
        size = std::clamp<int64_t>(size, 0, end_ - position_);
        if (!window_ || position_ + size > window_start_ + window_->size()) {
            int64_t wanted = std::min(std::max(size, input_.window_bytes), end_ - position_);
            ARROW_ASSIGN_OR_RAISE(window_, input_.source->ReadAt(position_, wanted));
            window_start_ = position_;
        }
        return arrow::SliceBufferSafe(window_, position_ - window_start_, size);
    }

    const Input &input_;
    int64_t position_, end_, window_start_ = 0;
    std::shared_ptr<arrow::Buffer> window_;
};

class RowGroup : public parquet::RowGroupReader::Contents
{
  public:
    RowGroup(const Input &input, int number)
        : input_(input), footer_(input.footer->RowGroup(number))
    {
    }

    std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf) override
    {
        auto chunk = footer_->ColumnChunk(leaf);
        int64_t start = parquet_spans::start_of(*chunk), size = chunk->total_compressed_size();
        parquet_spans::require(start >= 0 && size >= 0 && size <= INT64_MAX - start,
                               "a column lies outside the file");
        /* Early versions of libparquet compressed pages that they marked as not compressed. */
        bool is_always_compressed = input_.footer->writer_version().VersionLt(
            parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
        return parquet::PageReader::Open(std::make_shared<ChunkStream>(input_, start, size),
                                         chunk->num_values(), chunk->compression(),
                                         input_.properties, *footer_->schema()->Column(leaf),
                                         is_always_compressed);
    }
    const parquet::RowGroupMetaData *metadata() const override
    {
        return footer_.get();
    }
    const parquet::ReaderProperties *properties() const override
    {
        return &input_.properties;
    }

  private:
    const Input &input_;
    std::unique_ptr<parquet::RowGroupMetaData> footer_;
};

class File : public parquet::ParquetFileReader::Contents
{
  public:
    explicit File(Input input) : input_(std::move(input))
    {
    }

    void Close() override
    {
    }
    std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int number) override
    {
        return std::make_shared<parquet::RowGroupReader>(
            std::make_unique<RowGroup>(input_, number));
    }
    std::shared_ptr<parquet::FileMetaData> metadata() const override
    {
        return input_.footer;
    }
    std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override
    {
        return nullptr;
    }
    parquet::BloomFilterReader &GetBloomFilterReader() override
    {
        throw std::logic_error("Bloom filters are not read");
    }

  private:
    Input input_;
};

} // namespace

std::unique_ptr<parquet::ParquetFileReader>
open_streaming_parquet(std::shared_ptr<arrow::io::RandomAccessFile> source,
                       std::shared_ptr<parquet::FileMetaData> footer,
                       const parquet::ReaderProperties &properties, int64_t window_bytes)
{
    auto reader = std::make_unique<parquet::ParquetFileReader>();
    reader->Open(std::make_unique<File>(
        Input{std::move(source), std::move(footer), properties, window_bytes}));
    return reader;
}
