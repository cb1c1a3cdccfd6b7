#include "io/parquet/spans.h"

extern "C" {
#include "core/text.h"
#include "io/parquet/snappy.h"
}

namespace parquet_spans
{
namespace
{

using parquet::LogicalType;
using parquet::Type;

bool is_in_microseconds(const LogicalType &type)
{
    using Unit = LogicalType::TimeUnit;
    if (type.is_timestamp())
        return static_cast<const parquet::TimestampLogicalType &>(type).time_unit() == Unit::MICROS;
    return type.is_time() &&
           static_cast<const parquet::TimeLogicalType &>(type).time_unit() == Unit::MICROS;
}

/* Appends the next `count` rows, which lie in one page. */
template <typename Stored>
void read_rows(parquet::TypedColumnReader<Stored> &reader, int64_t count, gs_column *out)
{
    using Value = typename Stored::c_type;
    constexpr bool is_text = std::is_same_v<Value, parquet::ByteArray>;
    thread_local std::vector<int16_t> levels;
    thread_local std::vector<parquet::ByteArray> texts;
    levels.resize(std::max<size_t>(levels.size(), count));
    size_t first = out->rows;
    Value *values;
    if constexpr (is_text) {
        texts.resize(std::max<size_t>(texts.size(), count));
        values = texts.data();
    } else {
        values = static_cast<Value *>(gs_column_extend(out, count));
    }
    int64_t present = 0;
    require(reader.ReadBatch(count, levels.data(), nullptr, values, &present) == count,
            "a page has fewer rows than its index says");
    require(present == count ||
                count - present == std::count(levels.begin(), levels.begin() + count, 0),
            "a page has fewer values than its definition levels say");

    if constexpr (is_text) {
        for (int64_t row = 0; row < count; row++) {
            if (present < count && levels[row] == 0) {
                gs_column_add_nulls(out, 1);
                continue;
            }
            gs_bytes text = {reinterpret_cast<const char *>(values->ptr), values->len};
            bool is_repeat = values != texts.data() && values[-1].ptr == values->ptr &&
                             values[-1].len == values->len;
            require(is_repeat || out->type.kind != GS_STRING || gs_text_is_utf8(text),
                    "a string is not UTF-8");
            require(out->values.size + text.size <= INT32_MAX, "a row group's text is too long");
            gs_column_add_bytes(out, text);
            values++;
        }
    } else {
        for (int64_t row = count; row-- > present;) {
            if (levels[row] == 0)
                gs_column_set_null(out, first + row);
            else
                values[row] = values[--present];
        }
    }
}

template <typename Stored>
void read_spans(parquet::ColumnReader &any, const std::vector<gs_row_span> &spans, gs_column *out)
{
    auto &reader = static_cast<parquet::TypedColumnReader<Stored> &>(any);
    int64_t at = 0;
    for (gs_row_span span : spans) {
        require(reader.Skip(span.first - at) == span.first - at, "a page is missing");
        read_rows(reader, span.end - span.first, out);
        at = span.end;
    }
}

gs_bytes bytes_of(const parquet::Page &page)
{
    return {reinterpret_cast<const char *>(page.data()), size_t(page.size())};
}

gs_bytes expand(gs_bytes stream, Room *room)
{
    gs_bytes body;
    require(gs_parquet_unsnappy(stream, room, &body), "a page cannot be expanded");
    return body;
}

gs_bytes take(gs_bytes *bytes, size_t size)
{
    require(size <= bytes->size, "a page is cut short");
    *bytes = {bytes->data + size, bytes->size - size};
    return {bytes->data - size, size};
}

gs_parquet_data_page split(const parquet::DataPageV1 &page, bool may_have_nulls, Room *room)
{
    gs_parquet_data_page parts = {};
    parts.values = expand(bytes_of(page), room);
    if (may_have_nulls) {
        uint32_t size;
        memcpy(&size, take(&parts.values, sizeof size).data, sizeof size);
        parts.definitions = take(&parts.values, size);
    }
    return parts;
}

gs_parquet_data_page split(const parquet::DataPageV2 &page, bool may_have_nulls, Room *room)
{
    gs_parquet_data_page parts = {};
    parts.values = bytes_of(page);
    take(&parts.values, size_t(page.repetition_levels_byte_length()));
    gs_bytes definitions = take(&parts.values, size_t(page.definition_levels_byte_length()));
    if (may_have_nulls)
        parts.definitions = definitions;
    /* Some writers call the nothing that follows a page of nulls compressed. */
    if (page.is_compressed() && parts.values.size > 0)
        parts.values = expand(parts.values, room);
    return parts;
}

} // namespace

bool is_stored_as(const parquet::ColumnDescriptor &leaf, gs_kind kind)
{
    const LogicalType &logical = *leaf.logical_type();
    bool is_number =
        logical.is_none() || (logical.is_int() && leaf.sort_order() == parquet::SortOrder::SIGNED);
    switch (leaf.physical_type()) {
    case Type::BOOLEAN:
        return kind == GS_BOOL;
    case Type::INT32:
        return kind == GS_INT32 ? is_number : kind == GS_DATE && logical.is_date();
    case Type::INT64:
        return kind == GS_INT64
                   ? is_number
                   : (kind == GS_TIME || kind == GS_TIMESTAMP || kind == GS_TIMESTAMP_UTC) &&
                         is_in_microseconds(logical);
    case Type::FLOAT:
        return kind == GS_FLOAT32;
    case Type::DOUBLE:
        return kind == GS_FLOAT64;
    case Type::BYTE_ARRAY:
        return kind == GS_STRING || kind == GS_BINARY;
    default:
        return false;
    }
}

int64_t start_of(const parquet::ColumnChunkMetaData &chunk)
{
    return chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0
               ? std::min(chunk.dictionary_page_offset(), chunk.data_page_offset())
               : chunk.data_page_offset();
}

void read_any(parquet::ColumnReader &reader, const std::vector<gs_row_span> &spans, gs_column *out)
{
    switch (reader.type()) {
    case Type::BOOLEAN:
        return read_spans<parquet::BooleanType>(reader, spans, out);
    case Type::INT32:
        return read_spans<parquet::Int32Type>(reader, spans, out);
    case Type::INT64:
        return read_spans<parquet::Int64Type>(reader, spans, out);
    case Type::FLOAT:
        return read_spans<parquet::FloatType>(reader, spans, out);
    case Type::DOUBLE:
        return read_spans<parquet::DoubleType>(reader, spans, out);
    default:
        return read_spans<parquet::ByteArrayType>(reader, spans, out);
    }
}

NumberPages::NumberPages(parquet::PageReader &pages, bool may_have_nulls, const gs_bytes *stand_ins)
    : pages_(pages), may_have_nulls_(may_have_nulls), has_stand_ins_(stand_ins != nullptr),
      dictionary_(stand_ins ? *stand_ins : gs_bytes{})
{
}

bool NumberPages::next(gs_parquet_data_page *out)
{
    using parquet::Encoding;
    auto next = pages_.NextPage();
    if (next && next->type() == parquet::PageType::DICTIONARY_PAGE) {
        require(!dictionary_.data, "a dictionary lies among the pages");
        dictionary_ = expand(bytes_of(*next), &entries_);
        next = pages_.NextPage();
    }
    require(next != nullptr, "a page is missing");
    bool is_first_version = next->type() == parquet::PageType::DATA_PAGE;
    if (!is_first_version && next->type() != parquet::PageType::DATA_PAGE_V2)
        return false;
    const auto &page = static_cast<const parquet::DataPage &>(*next);
    bool is_plain = page.encoding() == Encoding::PLAIN;
    if (is_plain ? has_stand_ins_ : !is_coded(page.encoding()))
        return false;
    if (is_first_version) {
        const auto &first = static_cast<const parquet::DataPageV1 &>(page);
        if (may_have_nulls_ && first.definition_level_encoding() != Encoding::RLE)
            return false;
        *out = split(first, may_have_nulls_, &body_);
    } else {
        *out = split(static_cast<const parquet::DataPageV2 &>(page), may_have_nulls_, &body_);
    }
    out->rows = rows_ = {rows_.end, rows_.end + page.num_values()};
    out->dictionary = is_plain ? nullptr : &dictionary_;
    return true;
}

bool read_numbers(NumberPages &&pages, const std::vector<gs_row_span> &spans, gs_column *out)
{
    for (auto span = spans.begin(); span != spans.end();) {
        gs_parquet_data_page page;
        if (!pages.next(&page))
            return false;
        gs_row_span rows = page.rows;
        auto after = std::find_if(span, spans.end(), [&](auto s) { return s.end > rows.end; });
        require(span->first >= rows.first && (after == spans.end() || after->first >= rows.end),
                "a page has other rows than its index says");
        require(gs_parquet_values_append(&page, &*span, after - span, out), "a page is malformed");
        span = after;
    }
    return true;
}

} // namespace parquet_spans
