#include "query/shape/shape_set.h"

#include "core/parallel.h"
#include "query/shape/lexer.h"
#include "query/shape/wkt.h"

enum {
    MIN_BORDER_CELLS = 12,
    MEMBERS_A_TASK = 64,
    NEAR_CELLS = 16, /* the next row's cell is mostly among so many from the last row's on */
};

#define NONE UINT32_MAX

/* Two cells are apart or one holds the other. So once they are sorted, those that hold an id are
 * all on the way up from the last that starts at or before it. */
typedef struct {
    int64_t first, last;
    uint32_t member;
    uint32_t shape;  /* to test points against; NONE if the cell is inside */
    uint32_t parent; /* the nearest cell around it */
} set_cell;

typedef GS_LIST(set_cell) set_cells;

struct gs_shape_set {
    gs_set_rules rules;
    int level;
    size_t size;
    GS_LIST(gs_prepared_shape) shapes;
    GS_LIST(uint32_t) members; /* where each one's shapes end */
    set_cells cells;
};

gs_shape_set *gs_shape_set_new(gs_set_rules rules, int level)
{
    return gs_new(gs_shape_set, .rules = rules, .level = level, .size = sizeof(gs_shape_set));
}

void gs_shape_set_free(gs_shape_set *set)
{
    if (!set)
        return;
    gs_list_free(&set->shapes, gs_prepared_shape_free);
    free(set->members.items);
    free(set->cells.items);
    free(set);
}

/* ---- Adding ---- */

static gs_status end_member(gs_shape_set *set, gs_error *err)
{
    *gs_list_add(&set->members) = (uint32_t)set->shapes.count;
    return set->members.count <= GS_MAX_SET_SHAPES
               ? GS_OK
               : gs_fail(err, GS_BAD_INPUT, "a filter or a join takes at most %d shapes",
                         GS_MAX_SET_SHAPES);
}

static gs_status add_shapes(gs_shape_set *set, gs_bytes text, double buffer_m, bool each,
                            gs_error *err)
{
    gs_geometries geometries = {0};
    gs_status status = gs_shape_buffer_check(buffer_m, err);
    if (status == GS_OK)
        status = gs_wkt_read_list(text, &geometries, err);
    for (size_t i = 0; i < geometries.count && status == GS_OK; i++) {
        gs_prepared_shape shape =
            gs_prepared_shape_new(geometries.items[i], buffer_m, set->rules.interior_only);
        *gs_list_add(&set->shapes) = shape;
        set->size += sizeof shape + shape.vertices.capacity +
                     shape.edges.node_count * sizeof(gs_edge_node) +
                     shape.buffer.chords.capacity * (sizeof(gs_position) + sizeof(gs_chord));
        if (each)
            status = end_member(set, err);
    }
    gs_geometries_free(&geometries);
    return status;
}

/* As aligned blocks, which nest as cells do. */
static void add_range(gs_shape_set *set, int64_t first, int64_t last)
{
    first = GS_MAX(first, 0);
    last = GS_MIN(last, (INT64_C(1) << 2 * GS_GEOSOT_MAX_LONG_LEVEL) - 1);
    for (int64_t size; first <= last; first += size) {
        for (size = 1; first % (2 * size) == 0 && 2 * size <= last - first + 1 && size >> 61 == 0;)
            size *= 2;
        *gs_list_add(&set->cells) =
            (set_cell){first, first + size - 1, (uint32_t)set->members.count, NONE, NONE};
    }
}

static gs_status read_id(gs_lexer *in, int64_t *out)
{
    size_t start = in->at;
    gs_number number;
    if (gs_lexer_take_number(in, &number) && gs_number_to_int64(&number, out))
        return GS_OK;
    in->at = start;
    return gs_lexer_fail(in, "expected a geoid");
}

/* "RANGELIST (1 2, 5 9)", or "[[1, 2], [5, 9]]" as ToRangeList gives it. */
static gs_status read_range_list(gs_shape_set *set, gs_lexer *in)
{
    bool is_list = gs_lexer_take(in, '[');
    gs_lexer_take_word(in, "rangelist");
    gs_status status = is_list ? GS_OK : gs_lexer_expect(in, '(', "RANGELIST and \"(\"");
    char closing = is_list ? ']' : ')';
    if (status != GS_OK || gs_lexer_take(in, closing))
        return status;
    do {
        size_t start = in->at;
        int64_t first = 0, last = 0;
        bool is_pair = gs_lexer_take(in, '[');
        status = read_id(in, &first);
        if (status == GS_OK && is_pair)
            status = gs_lexer_expect(in, ',', "\",\"");
        if (status == GS_OK)
            status = read_id(in, &last);
        if (status == GS_OK && is_pair)
            status = gs_lexer_expect(in, ']', "\"]\"");
        if (status == GS_OK && first > last) {
            in->at = start;
            status = gs_lexer_fail(in, "a range is its lowest id and then its highest");
        }
        if (status == GS_OK)
            add_range(set, first, last);
    } while (status == GS_OK && gs_lexer_take(in, ','));
    return status == GS_OK ? gs_lexer_expect(in, closing, "\",\" or a closing bracket") : status;
}

static gs_status add_ranges(gs_shape_set *set, gs_bytes text, bool each, gs_error *err)
{
    gs_lexer in = {text, 0, err};
    gs_status status;
    do {
        status = read_range_list(set, &in);
        if (status == GS_OK && each)
            status = end_member(set, err);
    } while (status == GS_OK && gs_lexer_take(&in, ','));
    return status != GS_OK || gs_lexer_ended(&in)
               ? status
               : gs_lexer_fail(&in, "expected a comma or the end");
}

gs_status gs_shape_set_add_each(gs_shape_set *set, gs_bytes text, double buffer_m, gs_error *err)
{
    return set->rules.of_ranges ? add_ranges(set, text, true, err)
                                : add_shapes(set, text, buffer_m, true, err);
}

gs_status gs_shape_set_add_one(gs_shape_set *set, gs_bytes text, double buffer_m, gs_error *err)
{
    gs_status status = !text.data             ? GS_OK
                       : set->rules.of_ranges ? add_ranges(set, text, false, err)
                                              : add_shapes(set, text, buffer_m, false, err);
    return status == GS_OK ? end_member(set, err) : status;
}

static int compare_cells(const void *a, const void *b)
{
    const set_cell *left = a, *right = b;
    if (left->first != right->first)
        return left->first < right->first ? -1 : 1;
    return GS_COMPARE(right->last, left->last);
}

typedef struct {
    const gs_shape_set *set;
    size_t enough;
    set_cells *found; /* for each task */
} covering;

static gs_status cover_members(void *context, size_t task, gs_error *err)
{
    (void)err;
    const covering *work = context;
    const gs_shape_set *set = work->set;
    size_t first = task * MEMBERS_A_TASK, end = GS_MIN(first + MEMBERS_A_TASK, set->members.count);
    uint32_t shape = first > 0 ? set->members.items[first - 1] : 0;
    gs_cell_cover cover = {0};
    set_cells found = {0};
    for (uint32_t member = (uint32_t)first; member < end; member++) {
        for (; shape < set->members.items[member]; shape++) {
            gs_prepared_shape_cover(&set->shapes.items[shape], set->level, work->enough, &cover);
            for (size_t i = 0; i < cover.count; i++) {
                gs_cover_cell cell = cover.items[i];
                *gs_list_add(&found) =
                    (set_cell){cell.first, cell.last, member, cell.inside ? NONE : shape, NONE};
            }
        }
    }
    free(cover.items);
    work->found[task] = found;
    return GS_OK;
}

static void cover_shapes(gs_shape_set *set, size_t border_cells, size_t threads)
{
    /* Shapes share the cells. One alone gets a sixteenth, so that covering it stays quick. */
    size_t enough = GS_MAX(border_cells / (set->shapes.count + 15), MIN_BORDER_CELLS);
    size_t tasks = (set->members.count + MEMBERS_A_TASK - 1) / MEMBERS_A_TASK;
    covering work = {set, enough, gs_alloc(tasks, sizeof *work.found)};
    gs_parallel_for(tasks, threads, cover_members, &work, &(gs_error){0});
    for (size_t task = 0; task < tasks; task++) {
        for (size_t i = 0; i < work.found[task].count; i++)
            *gs_list_add(&set->cells) = work.found[task].items[i];
        free(work.found[task].items);
    }
    free(work.found);
}

void gs_shape_set_finish(gs_shape_set *set, size_t border_cells, size_t threads)
{
    cover_shapes(set, border_cells, threads);
    set_cell *cells = set->cells.items;
    if (!cells)
        return;
    if (set->shapes.count != 1)
        qsort(cells, set->cells.count, sizeof *cells, compare_cells);
    for (uint32_t i = 1; i < set->cells.count; i++) {
        uint32_t around = i - 1;
        while (around != NONE && cells[around].last < cells[i].first)
            around = cells[around].parent;
        cells[i].parent = around;
    }
    set->size += set->cells.capacity * sizeof *cells;
}

/* ---- Reading ---- */

gs_set_rules gs_shape_set_rules(const gs_shape_set *set)
{
    return set->rules;
}

size_t gs_shape_set_count(const gs_shape_set *set)
{
    return set->members.count;
}

size_t gs_shape_set_size(const gs_shape_set *set)
{
    return set->size;
}

const gs_prepared_shape *gs_shape_set_shapes(const gs_shape_set *set, size_t member, size_t *count)
{
    size_t first = member > 0 ? set->members.items[member - 1] : 0;
    *count = set->members.items[member] - first;
    return *count > 0 ? &set->shapes.items[first] : NULL;
}

gs_cell_cover gs_shape_set_ranges(const gs_shape_set *set, size_t member)
{
    gs_cell_cover ranges = {0};
    for (size_t i = 0; i < set->cells.count; i++) {
        const set_cell *cell = &set->cells.items[i];
        gs_cover_cell *last = ranges.count > 0 ? &ranges.items[ranges.count - 1] : NULL;
        if (member != SIZE_MAX && cell->member != member)
            continue;
        if (last && cell->first <= last->last + 1)
            last->last = GS_MAX(last->last, cell->last);
        else
            *gs_list_add(&ranges) = (gs_cover_cell){cell->first, cell->last, false};
    }
    return ranges;
}

/* Whether the last cell that starts at or before the id is among `count` from `first` on. */
static bool is_among(const gs_shape_set *set, int64_t id, size_t first, size_t count)
{
    const set_cell *cells = set->cells.items;
    return first < set->cells.count && cells[first].first <= id &&
           (first + count >= set->cells.count || id < cells[first + count].first);
}

/* The last cell that starts at or before the id. */
static inline uint32_t cell_before(const gs_shape_set *set, int64_t id, gs_set_search *search)
{
    const set_cell *cells = set->cells.items;
    size_t count = set->cells.count, low = search->place;
    if (is_among(set, id, low, 1))
        return (uint32_t)low;
    if (count == 0 || id < cells[0].first)
        return NONE;
    if (is_among(set, id, low, NEAR_CELLS))
        count = GS_MIN(count - low, (size_t)NEAR_CELLS);
    else
        low = 0;
    for (; count > 1; count -= count / 2)
        low += cells[low + count / 2].first <= id ? count / 2 : 0;
    search->place = low;
    return (uint32_t)low;
}

static bool cell_holds(const gs_shape_set *set, const set_cell *cell, int64_t id, gs_position point)
{
    return id <= cell->last &&
           (cell->shape == NONE || gs_prepared_shape_holds(&set->shapes.items[cell->shape], point));
}

static int compare_members(const void *a, const void *b)
{
    return GS_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void gs_shape_set_find(const gs_shape_set *set, int64_t id, gs_position point,
                       gs_set_search *search)
{
    search->members.count = 0;
    for (uint32_t at = cell_before(set, id, search); at != NONE; at = set->cells.items[at].parent)
        if (cell_holds(set, &set->cells.items[at], id, point))
            *gs_list_add(&search->members) = set->cells.items[at].member;
    if (search->members.count < 2)
        return;
    /* The parts of one member may overlap. */
    uint32_t *found = search->members.items;
    qsort(found, search->members.count, sizeof *found, compare_members);
    size_t distinct = 1;
    for (size_t i = 1; i < search->members.count; i++)
        if (found[i] != found[i - 1])
            found[distinct++] = found[i];
    search->members.count = distinct;
}

bool gs_shape_set_holds(const gs_shape_set *set, int64_t id, gs_position point,
                        gs_set_search *search)
{
    if (set->rules.needs_all) {
        gs_shape_set_find(set, id, point, search);
        return search->members.count > 0 && search->members.count == set->members.count;
    }
    for (uint32_t at = cell_before(set, id, search); at != NONE; at = set->cells.items[at].parent)
        if (cell_holds(set, &set->cells.items[at], id, point))
            return true;
    return false;
}
