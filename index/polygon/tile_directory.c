#include "index/polygon/tile_directory.h"

enum {
    MAX_TABLE_SLOTS = 1 << 16,
    TABLE_SLOTS_PER_TILE = 64,
};

void gs_tile_directory_add(gs_tile_directory *directory, gs_tile *tile)
{
    *gs_list_add(&directory->tiles) = (gs_tile_entry){tile, tile->root, tile->square};
}

static void place_table(gs_tile_directory *directory)
{
    const uint32_t last = (1U << GS_PLANE_BITS) - 1;
    uint32_t west = last, south = last, east = 0, north = 0;
    for (size_t i = 0; i < directory->tiles.count; i++) {
        gs_square square = directory->tiles.items[i].square;
        if (directory->tiles.items[i].tile->member_count == 0)
            continue;
        west = GS_MIN(west, square.x);
        south = GS_MIN(south, square.y);
        east = GS_MAX(east, square.x + (1U << square.bits) - 1);
        north = GS_MAX(north, square.y + (1U << square.bits) - 1);
    }
    west = GS_MIN(west, east);
    south = GS_MIN(south, north);

    size_t most = GS_MIN(MAX_TABLE_SLOTS, TABLE_SLOTS_PER_TILE * directory->tiles.count);
    for (uint32_t bits = 0;; bits++) {
        directory->bits = bits;
        directory->first_column = GS_MAX(west >> bits, 1) - 1;
        directory->first_row = GS_MAX(south >> bits, 1) - 1;
        directory->width = GS_MIN((east >> bits) + 1, last >> bits) - directory->first_column + 1;
        directory->height = GS_MIN((north >> bits) + 1, last >> bits) - directory->first_row + 1;
        if ((size_t)directory->width * directory->height <= most)
            return;
    }
}

static gs_slot *slots_at(const gs_tile_directory *directory, size_t offset)
{
    return (gs_slot *)(void *)(directory->slots.data + offset);
}

static size_t add_slots(gs_tile_directory *directory, size_t count)
{
    memset(gs_buffer_extend(&directory->slots, count * sizeof(gs_slot)), 0,
           count * sizeof(gs_slot));
    return directory->slots.size - count * sizeof(gs_slot);
}

/* A table or a node: squares of 2^bits units, the first of which is at (column, row). */
typedef struct {
    size_t offset;
    uint32_t bits, column, row, width, height;
} slot_grid;

static void enter_tile(gs_tile_directory *directory, slot_grid grid, gs_square square,
                       uint32_t number)
{
    uint32_t side = square.bits > grid.bits ? 1U << (square.bits - grid.bits) : 1;
    uint32_t column = square.x >> grid.bits, row = square.y >> grid.bits;
    uint32_t end_column = GS_MIN(column + side, grid.column + grid.width);
    uint32_t end_row = GS_MIN(row + side, grid.row + grid.height);
    for (uint32_t y = GS_MAX(row, grid.row); y < end_row; y++)
        for (uint32_t x = GS_MAX(column, grid.column); x < end_column; x++) {
            size_t at = (size_t)(y - grid.row) * grid.width + (x - grid.column);
            gs_slot slot = slots_at(directory, grid.offset)[at];
            if (square.bits >= grid.bits) {
                slot = gs_slot_of(number);
            } else {
                if ((slot & GS_SLOT_KIND) != GS_SLOT_NODE)
                    slot = (gs_slot)add_slots(directory, GS_NODE_SLOTS) | GS_SLOT_NODE;
                enter_tile(directory,
                           (slot_grid){gs_slot_offset(slot), grid.bits - GS_NODE_BITS,
                                       x * GS_NODE_SIDE, y * GS_NODE_SIDE, GS_NODE_SIDE,
                                       GS_NODE_SIDE},
                           square, number);
            }
            slots_at(directory, grid.offset)[at] = slot;
        }
}

void gs_tile_directory_finish(gs_tile_directory *directory)
{
    place_table(directory);
    slot_grid table = {add_slots(directory, (size_t)directory->width * directory->height),
                       directory->bits,
                       directory->first_column,
                       directory->first_row,
                       directory->width,
                       directory->height};
    for (uint32_t i = 0; i < directory->tiles.count; i++)
        enter_tile(directory, table, directory->tiles.items[i].square, i);
}

size_t gs_tile_directory_size(const gs_tile_directory *directory)
{
    size_t size = directory->slots.size + directory->tiles.count * sizeof(gs_tile_entry);
    for (size_t i = 0; i < directory->tiles.count; i++)
        size += directory->tiles.items[i].tile->size;
    return size;
}

void gs_tile_directory_free(gs_tile_directory *directory)
{
    for (size_t i = 0; i < directory->tiles.count; i++)
        gs_tile_release(directory->tiles.items[i].tile);
    free(directory->tiles.items);
    gs_buffer_free(&directory->slots);
    *directory = (gs_tile_directory){0};
}
