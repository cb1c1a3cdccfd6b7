/*     alternatives = conjunction {("," | "OR") conjunction}
 *     conjunction  = {["AND"] ["+" | "-" | "NOT"] (word | '"' phrase '"' | "(" alternatives ")")}
 *
 * It is typed into search boxes, so a missing bracket or quote is taken as read. */
#include "catalog/search/terms.h"

enum {
    MAX_QUERY_BYTES = 2000,
    MAX_DEPTH = 8,
};

#define SPACES " \t\r\n"

typedef struct {
    const char *prefix;
    bool needs_all;        /* of the alternatives */
    const gs_areas *areas; /* a word may be in any of them */
} reading;

typedef struct {
    const char *at, *everything;
    gs_words *words;
    int depth;
    bool is_too_deep;
} parser;

static bool accept(parser *self, const char *token)
{
    self->at += strspn(self->at, SPACES);
    size_t size = strlen(token);
    bool is_word = *token >= 'A' && *token <= 'Z';
    if (strncmp(self->at, token, size) != 0 || (is_word && !strchr(SPACES "(\"", self->at[size])))
        return false;
    self->at += size;
    return true;
}

/* Takes `part`, which may be empty. */
static void join(gs_buffer *out, const char *joint, gs_buffer *part)
{
    if (part->size > 0)
        gs_buffer_printf(out, "%s(%s)", out->size > 0 ? joint : "", gs_buffer_text(part));
    gs_buffer_free(part);
}

static gs_buffer read_alternatives(parser *self, reading how);

static gs_buffer read_operand(parser *self, reading how)
{
    gs_buffer out = {0}, words = {0};
    if (accept(self, "(")) {
        if (++self->depth <= MAX_DEPTH)
            out = read_alternatives(self, how);
        self->is_too_deep |= self->depth-- > MAX_DEPTH;
        accept(self, ")");
        return out;
    }
    bool is_quoted = accept(self, "\"");
    size_t size = strcspn(self->at, is_quoted ? "\"" : SPACES ",()\"");
    for (size_t i = 0; i < GS_MAX(how.areas->count, 1); i++, words.size = 0) {
        char *prefix = gs_format("%s%s", how.areas->names[i], how.prefix);
        gs_words_append(self->words, (gs_bytes){self->at, size}, prefix, &words);
        if (words.size > 0)
            gs_buffer_printf(&out, "%s\"%s\"", i > 0 ? " OR " : "", gs_buffer_text(&words));
        free(prefix);
    }
    self->at += size + (is_quoted && self->at[size]);
    gs_buffer_free(&words);
    return out;
}

/* Reads its separator too, and says whether there was one. */
static bool read_conjunction(parser *self, reading how, gs_buffer *out)
{
    gs_buffer unwanted = {0};
    bool goes_on;
    while (!(goes_on = accept(self, ",") || accept(self, "OR")) && *self->at &&
           !(*self->at == ')' && self->depth > 0)) {
        if (accept(self, "AND") || accept(self, "+") || accept(self, ")"))
            continue;
        /* A dash with a space after it is punctuation. */
        bool is_dash = *self->at == '-' && strchr(SPACES, self->at[1]),
             excludes = !is_dash && (accept(self, "-") || accept(self, "NOT"));
        gs_buffer operand =
            read_operand(self, excludes ? (reading){GS_ANY_WORD, false, &(gs_areas){0}} : how);
        join(excludes ? &unwanted : out, excludes ? " OR " : " AND ", &operand);
    }
    if (unwanted.size > 0 && out->size == 0)
        gs_buffer_printf(out, "%s", self->everything);
    join(out, " NOT ", &unwanted);
    return goes_on;
}

static gs_buffer read_alternatives(parser *self, reading how)
{
    gs_buffer out = {0};
    for (bool more = true; more;) {
        gs_buffer conjunction = {0};
        more = read_conjunction(self, how, &conjunction);
        join(&out, how.needs_all ? " AND " : " OR ", &conjunction);
    }
    return out;
}

gs_status gs_free_text_ranks(const char *query, const char *everything, const gs_areas *areas,
                             gs_strings *out, gs_error *err)
{
    const reading ranks[] = {{GS_TITLE_WORD, true, areas},
                             {GS_ANY_WORD, true, areas},
                             {GS_TITLE_WORD, false, areas},
                             {GS_ANY_WORD, false, areas}};
    if (strlen(query) > MAX_QUERY_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "q has at most %d bytes", MAX_QUERY_BYTES);
    parser self = {.everything = everything, .words = gs_words_new()};
    for (size_t i = 0; i < GS_COUNT(ranks); i++) {
        self.at = query;
        gs_buffer text = read_alternatives(&self, ranks[i]);
        if (text.size > 0 && !gs_strings_contain(out, gs_buffer_text(&text)))
            gs_strings_add(out, gs_buffer_text(&text));
        gs_buffer_free(&text);
    }
    gs_words_free(self.words);
    if (self.is_too_deep)
        return gs_fail(err, GS_BAD_INPUT, "q has brackets more than %d deep", MAX_DEPTH);
    return out->count > 0 ? GS_OK : gs_fail(err, GS_BAD_INPUT, "q has no word to look for");
}
