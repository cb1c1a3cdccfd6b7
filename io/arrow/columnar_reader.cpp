#include "io/arrow/columnar_reader.h"

#include <cmath>

namespace arrow_shim
{
namespace
{

/* A batch ends at GS_BATCH_ROWS rows, or once it has about this many bytes. */
constexpr size_t batch_bytes = 8 << 20;

/* If decoding all columns at once would hold more, the row group goes through a temporary file, a
 * few columns at a time. */
constexpr double max_resident_bytes = 128 << 20;

} // namespace

void ColumnarReader::select(const bool *column_flags, const bool *row_group_flags)
{
    rows_left = 0;
    selected_.clear();
    unread_groups_.clear();
    for (size_t i = 0; i < schema.columns.count; i++)
        if (!column_flags || column_flags[i])
            selected_.push_back(i);
    for (size_t i = 0; i < row_group_rows.size(); i++)
        if ((!row_group_flags || row_group_flags[i]) && row_group_rows[i] > 0)
            unread_groups_.push_back(int(i));
}

/* Reads a column whose nanoseconds are typed as longs for the while. */
bool ColumnarReader::has_finer_times(size_t column)
{
    select(nullptr, nullptr);
    selected_.assign(1, column);
    gs_batch rows = {};
    std::unique_ptr<gs_batch, decltype(&gs_batch_free)> owner(&rows, gs_batch_free);
    do {
        gs_batch_free(&rows);
        read(&rows);
    } while (rows.rows > 0 && !gs_arrow_has_finer_times(&fields[column], rows.columns.items));
    return rows.rows > 0;
}

void ColumnarReader::keep_nanoseconds()
{
    for (size_t i = 0; i < schema.columns.count; i++) {
        gs_column *column = &schema.columns.items[i];
        if (gs_arrow_retype_nanoseconds(&fields[i], GS_INT64, column))
            gs_arrow_retype_nanoseconds(&fields[i], has_finer_times(i) ? GS_STRING : GS_TIMESTAMP,
                                        column);
    }
    select(nullptr, nullptr);
}

/* Makes `out` an empty batch of those columns. */
void ColumnarReader::shape(const Columns &chosen, gs_batch *out) const
{
    gs_batch_free(out);
    for (size_t column : chosen)
        gs_columns_add(&out->columns, gs_column_like(&schema.columns.items[column]));
}

void ColumnarReader::start_columns(int row_group, const Columns &chosen)
{
    columns = chosen;
    rows_left = row_group_rows[row_group];
    last_row_bytes = HUGE_VAL;
    start_decoding(row_group);
}

/* `out` has no rows yet. */
void ColumnarReader::fill(size_t max_bytes, bool from_spill, gs_batch *out)
{
    for (size_t size = 0; rows_left > 0 && out->rows < GS_BATCH_ROWS && size <= max_bytes / 2;) {
        size_t rows_before = out->rows, size_before = size, max_rows = GS_BATCH_ROWS - out->rows;
        if (from_spill)
            failure.check(gs_column_spill_read(spill_.get(), max_rows, out, &failure.err));
        else if (!decode_rows(max_rows, max_bytes, out))
            return;
        size = gs_batch_size(out);
        rows_left -= int64_t(out->rows - rows_before);
        last_row_bytes = double(size - size_before) / double(out->rows - rows_before);
    }
}

/* Cuts the selected columns into as few runs as can each be decoded at once. */
std::vector<ColumnarReader::Columns> ColumnarReader::split_columns(int row_group) const
{
    std::vector<Columns> runs(1);
    double held = 0;
    for (size_t column : selected_) {
        double bytes = resident_bytes(row_group, column);
        if (held > 0 && held + bytes > max_resident_bytes) {
            runs.emplace_back();
            held = 0;
        }
        runs.back().push_back(column);
        held += bytes;
    }
    return runs;
}

void ColumnarReader::spill_row_group(int row_group, const std::vector<Columns> &runs,
                                     gs_batch *scratch)
{
    gs_column_spill *opened;
    failure.check(gs_column_spill_open(&opened, &failure.err));
    spill_.reset(opened);
    for (const Columns &run : runs) {
        start_columns(row_group, run);
        shape(run, scratch);
        gs_column_spill_begin(opened, scratch);
        while (rows_left > 0) {
            gs_batch_truncate(scratch, 0);
            fill(batch_bytes / runs.size(), false, scratch);
            failure.check(gs_column_spill_write(opened, scratch, &failure.err));
        }
    }
    start_columns(row_group, {});
}

void ColumnarReader::read(gs_batch *out)
{
    if (rows_left <= 0) {
        spill_.reset();
        if (unread_groups_.empty())
            return;
        int row_group = unread_groups_.front();
        unread_groups_.pop_front();
        std::vector<Columns> runs = split_columns(row_group);
        if (runs.size() > 1)
            spill_row_group(row_group, runs, out);
        else
            start_columns(row_group, selected_);
    }
    shape(selected_, out);
    fill(batch_bytes, spill_ != nullptr, out);
}

} // namespace arrow_shim
