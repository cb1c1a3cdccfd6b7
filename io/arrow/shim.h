/* C++: what the readers of Parquet and ORC share. */
#pragma once
extern "C" {
#include "core/batch.h"
#include "io/arrow/import.h"
#include "io/fs/fs.h"
}

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/future.h>
#include <parquet/exception.h>

#include <deque>

namespace arrow_shim
{

/* A failure that has its status and message already. */
struct Failure {
    gs_status status = GS_OK;
    gs_error err = {};

    void check(gs_status result)
    {
        status = result;
        if (status != GS_OK)
            throw std::runtime_error(err.message);
    }
};

class Source : public arrow::io::RandomAccessFile
{
  public:
    using Bytes = std::shared_ptr<arrow::Buffer>;

    uint64_t fetched = 0;

    Source(gs_fs *fs, const char *path, int64_t size, Failure *failure)
        : fs_(fs), path_(path), size_(size), failure_(failure)
    {
    }

    arrow::Result<int64_t> ReadAt(int64_t offset, int64_t size, void *out) override
    {
        size = available(offset, size);
        if (size == 0)
            return 0;
        if (gs_status status =
                gs_fs_read_range(fs_, path_.c_str(), offset, size, out, &failure_->err)) {
            failure_->status = status;
            return arrow::Status::IOError(failure_->err.message);
        }
        fetched += size;
        return size;
    }
    arrow::Result<Bytes> ReadAt(int64_t offset, int64_t size) override
    {
        ARROW_ASSIGN_OR_RAISE(Bytes bytes, arrow::AllocateBuffer(available(offset, size)));
        ARROW_RETURN_NOT_OK(ReadAt(offset, size, bytes->mutable_data()));
        return bytes;
    }
    /* Both on the caller's thread, since a gs_fs serves one at a time. */
    arrow::Future<Bytes> ReadAsync(const arrow::io::IOContext &, int64_t offset, int64_t size,
                                   bool may_be_short) override
    {
        return RandomAccessFile::ReadAt(offset, size, may_be_short);
    }
    arrow::Future<Bytes> ReadAsync(const arrow::io::IOContext &, int64_t offset,
                                   int64_t size) override
    {
        return ReadAt(offset, size);
    }
    arrow::Result<int64_t> GetSize() override
    {
        return size_;
    }
    arrow::Status Close() override
    {
        return arrow::Status::OK();
    }
    bool closed() const override
    {
        return false;
    }

    arrow::Result<int64_t> Read(int64_t, void *) override
    {
        return no_position();
    }
    arrow::Result<Bytes> Read(int64_t) override
    {
        return no_position();
    }
    arrow::Result<int64_t> Tell() const override
    {
        return no_position();
    }
    arrow::Status Seek(int64_t) override
    {
        return no_position();
    }

  private:
    static arrow::Status no_position()
    {
        return arrow::Status::NotImplemented("read by range");
    }
    int64_t available(int64_t offset, int64_t size) const
    {
        return offset < 0 ? 0 : std::max<int64_t>(0, std::min(size, size_ - offset));
    }

    gs_fs *fs_;
    std::string path_;
    int64_t size_;
    Failure *failure_;
};

struct Field : ArrowSchema {
    explicit Field(const arrow::Field &field) : ArrowSchema{}
    {
        PARQUET_THROW_NOT_OK(arrow::ExportField(field, this));
    }
    Field(const Field &) = delete;
    ~Field()
    {
        ArrowSchemaRelease(this);
    }
};

inline gs_status append(const arrow::Array &array, const Field &field, gs_column *out,
                        gs_error *err)
{
    if (arrow::Status valid = array.ValidateFull(); !valid.ok())
        return gs_fail(err, GS_BAD_INPUT, "column \"%s\": %s", out->name, valid.message().c_str());
    ArrowArray exported;
    PARQUET_THROW_NOT_OK(arrow::ExportArray(array, &exported));
    gs_status status = gs_arrow_import_array(&field, &exported, out, err);
    ArrowArrayRelease(&exported);
    return status;
}

struct Reader {
    const char *format = "";
    std::string path;
    Failure failure;
    gs_schema schema = {};
    std::deque<Field> fields;

    virtual ~Reader()
    {
        gs_batch_free(&schema);
    }

    void import_fields(const arrow::Schema &from)
    {
        if (from.num_fields() > GS_MAX_TABLE_COLUMNS)
            failure.check(gs_fail(&failure.err, GS_BAD_INPUT, "it has %d columns; the limit is %d",
                                  from.num_fields(), GS_MAX_TABLE_COLUMNS));
        for (const auto &field : from.fields())
            failure.check(gs_arrow_import_field(&fields.emplace_back(*field),
                                                gs_columns_add(&schema.columns, {}), &failure.err));
    }

    void import_values(size_t index, const arrow::Array &values, gs_column *out)
    {
        failure.check(append(values, fields[index], out, &failure.err));
    }

    template <typename Work> gs_status guarded(gs_error *err, Work work)
    {
        failure.status = GS_OK;
        try {
            work();
            return GS_OK;
        } catch (const std::exception &cause) {
            if (failure.status == GS_OK)
                return gs_fail(err, GS_BAD_INPUT, "%s is damaged or is not %s: %s", path.c_str(),
                               format, cause.what());
            *err = failure.err;
            /* The file system's messages name the file already. */
            return failure.status == GS_BAD_INPUT
                       ? gs_fail_in(err, GS_BAD_INPUT, "%s", path.c_str())
                       : failure.status;
        }
    }
};

} // namespace arrow_shim
