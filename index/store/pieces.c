#include "index/store/pieces.h"

#include <xxhash.h>

enum {
    PIECE_BYTES = 1 << 20
};

typedef struct {
    uint64_t format, checksum;
} piece_head;

static void put_piece(gs_piece_writer *writer)
{
    gs_buffer *piece = &writer->piece;
    writer->checksum = XXH3_64bits_withSeed(piece->data + sizeof(piece_head),
                                            piece->size - sizeof(piece_head), writer->checksum);
    memcpy(piece->data, &(piece_head){writer->format, writer->checksum}, sizeof(piece_head));
    writer->status =
        writer->put(writer->context, writer->number++, gs_buffer_bytes(piece), writer->err);
    piece->size = 0;
}

void gs_pieces_write(gs_piece_writer *writer, const void *data, size_t size)
{
    for (size_t done = 0; done < size && writer->status == GS_OK;) {
        if (writer->piece.size == 0)
            gs_buffer_extend(&writer->piece, sizeof(piece_head));
        size_t part = GS_MIN(size - done, PIECE_BYTES - writer->piece.size);
        gs_buffer_append(&writer->piece, (const char *)data + done, part);
        done += part;
        if (writer->piece.size == PIECE_BYTES)
            put_piece(writer);
    }
}

void gs_pieces_write_size(gs_piece_writer *writer, size_t size)
{
    gs_pieces_write(writer, &(uint64_t){size}, sizeof(uint64_t));
}

static void write_bytes(gs_piece_writer *writer, gs_bytes bytes)
{
    gs_pieces_write_size(writer, bytes.size);
    gs_pieces_write(writer, bytes.data, bytes.size);
}

static void write_columns(gs_piece_writer *writer, const gs_columns *columns)
{
    gs_pieces_write_size(writer, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        write_bytes(writer, gs_bytes_of(column->name));
        gs_pieces_write(writer, &column->type, sizeof column->type);
        gs_pieces_write_size(writer, column->rows);
        gs_pieces_write_size(writer, column->null_count);
        write_bytes(writer, gs_buffer_bytes(&column->validity));
        write_bytes(writer, gs_buffer_bytes(&column->offsets));
        write_bytes(writer, gs_buffer_bytes(&column->values));
        write_columns(writer, &column->children);
    }
}

void gs_pieces_write_batch(gs_piece_writer *writer, const gs_batch *batch)
{
    gs_pieces_write_size(writer, batch->rows);
    write_columns(writer, &batch->columns);
}

gs_status gs_pieces_finish(gs_piece_writer *writer)
{
    if (writer->status == GS_OK && writer->piece.size > 0)
        put_piece(writer);
    gs_buffer_free(&writer->piece);
    return writer->status;
}

static gs_status get_piece(gs_piece_reader *reader)
{
    gs_bytes piece;
    piece_head head;
    size_t number = reader->number++;
    gs_status status = reader->get(reader->context, number, &piece, reader->err);
    if (status != GS_OK)
        return status;
    if (piece.size <= sizeof head)
        return gs_fail(reader->err, GS_BAD_INPUT, "saved piece %zu is cut short", number);
    memcpy(&head, piece.data, sizeof head);
    if (head.format != reader->format)
        return gs_fail(reader->err, GS_BAD_INPUT,
                       "it was saved in format %llu, and this geosluice reads format %u",
                       (unsigned long long)head.format, reader->format);
    reader->unread = (gs_bytes){piece.data + sizeof head, piece.size - sizeof head};
    reader->checksum =
        XXH3_64bits_withSeed(reader->unread.data, reader->unread.size, reader->checksum);
    if (head.checksum != reader->checksum)
        return gs_fail(reader->err, GS_BAD_INPUT, "saved piece %zu is damaged or out of place",
                       number);
    return GS_OK;
}

void gs_pieces_read(gs_piece_reader *reader, void *out, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (reader->status == GS_OK && reader->unread.size == 0)
            reader->status = get_piece(reader);
        if (reader->status != GS_OK) {
            memset(out, 0, size);
            return;
        }
        size_t part = GS_MIN(size - done, reader->unread.size);
        memcpy((char *)out + done, reader->unread.data, part);
        reader->unread = (gs_bytes){reader->unread.data + part, reader->unread.size - part};
        done += part;
    }
}

size_t gs_pieces_read_size(gs_piece_reader *reader)
{
    uint64_t size;
    gs_pieces_read(reader, &size, sizeof size);
    return size;
}

static gs_buffer read_bytes(gs_piece_reader *reader)
{
    gs_buffer bytes = {0};
    size_t size = gs_pieces_read_size(reader);
    gs_buffer_extend(&bytes, size);
    gs_pieces_read(reader, bytes.data, size);
    return bytes;
}

static gs_columns read_columns(gs_piece_reader *reader)
{
    gs_columns columns = {0};
    for (size_t count = gs_pieces_read_size(reader); columns.count < count;) {
        gs_buffer name = read_bytes(reader);
        gs_column column = {.name = gs_buffer_text(&name)};
        gs_pieces_read(reader, &column.type, sizeof column.type);
        column.rows = gs_pieces_read_size(reader);
        column.null_count = gs_pieces_read_size(reader);
        column.validity = read_bytes(reader);
        column.offsets = read_bytes(reader);
        column.values = read_bytes(reader);
        column.children = read_columns(reader);
        gs_columns_add(&columns, column);
    }
    return columns;
}

gs_batch gs_pieces_read_batch(gs_piece_reader *reader)
{
    size_t rows = gs_pieces_read_size(reader);
    return (gs_batch){rows, read_columns(reader)};
}
