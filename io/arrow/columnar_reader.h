/* C++: reads the row groups of Parquet, or the stripes of ORC, in batches of bounded size and in
 * bounded memory, whatever the number of columns and the size of their values. */
#pragma once
extern "C" {
#include "io/fs/column_spill.h"
}

#include "io/arrow/shim.h"

namespace arrow_shim
{

inline size_t rows_within(size_t bytes, double row_bytes)
{
    return size_t(std::clamp(double(bytes) / (row_bytes + 1), 1.0, double(GS_BATCH_ROWS)));
}

/* Rows to decode at once where nothing bounds their size: the next may be far larger than the last.
 */
constexpr size_t max_unsized_rows = 256;

struct ColumnarReader : Reader {
    using Columns = std::vector<size_t>;

    std::vector<int64_t> row_group_rows;

    /* Starts again. The flags are as for gs_parquet_select. */
    void select(const bool *column_flags, const bool *row_group_flags);

    /* As gs_parquet_keep_nanoseconds. */
    void keep_nanoseconds();

    /* `out` is empty, and stays so at the end. */
    void read(gs_batch *out);

  protected:
    Columns columns; /* that are being decoded */
    int64_t rows_left = 0;
    double last_row_bytes = 0; /* the mean in the last call of decode_rows; infinite before it */

    /* About what decoding a column holds all the while: its dictionary, pages and buffers. */
    virtual double resident_bytes(int row_group, size_t column) const = 0;

    /* Lets go of the earlier columns, and turns to `columns`, which may be none. */
    virtual void start_decoding(int row_group) = 0;

    /* Appends from 1 to `max_rows` of the rows that are left, and about `max_bytes` at most. It may
     * decline, with false, unless `out` is empty. */
    virtual bool decode_rows(size_t max_rows, size_t max_bytes, gs_batch *out) = 0;

  private:
    Columns selected_;
    std::deque<int> unread_groups_;
    std::unique_ptr<gs_column_spill, decltype(&gs_column_spill_close)> spill_{
        nullptr, gs_column_spill_close};

    bool has_finer_times(size_t column);
    void shape(const Columns &chosen, gs_batch *out) const;
    void start_columns(int row_group, const Columns &chosen);
    void fill(size_t max_bytes, bool from_spill, gs_batch *out);
    std::vector<Columns> split_columns(int row_group) const;
    void spill_row_group(int row_group, const std::vector<Columns> &runs, gs_batch *scratch);
};

} // namespace arrow_shim
