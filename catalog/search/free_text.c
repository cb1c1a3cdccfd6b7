/*     alternatives = conjunction {("," | "OR") conjunction}
 *     conjunction  = {["AND"] ["+" | "-" | "NOT"] (word | '"' phrase '"' | "(" alternatives ")")}
 *
 * It is typed into search boxes, so a missing bracket or quote is taken as read. A reader gives
 * NULL for a part that has no word. */
#include "catalog/search/terms.h"

enum {
    MAX_QUERY_BYTES = 2000,
    MAX_DEPTH = 8,
};

#define SPACES " \t\r\n"

typedef struct {
    bool in_title;
    bool needs_all; /* of the alternatives */
} reading;

typedef struct {
    const char *at;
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

/* Takes `part`, which may be NULL. */
static void add_once(json_t *list, json_t *part)
{
    for (size_t i = 0; part && i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), part)) {
            json_decref(part);
            return;
        }
    json_array_append_new(list, part);
}

/* Takes `list`. */
static json_t *join(json_t *list, bool needs_all)
{
    if (json_array_size(list) > 1)
        return needs_all ? json_pack("{s:o, s:[]}", "all", list, "none")
                         : json_pack("{s:o}", "any", list);
    json_t *only = json_incref(json_array_get(list, 0));
    json_decref(list);
    return only;
}

static json_t *read_alternatives(parser *self, reading how);

static json_t *read_words(parser *self, reading how)
{
    bool is_quoted = accept(self, "\"");
    gs_bytes text = {self->at, strcspn(self->at, is_quoted ? "\"" : SPACES ",()\"")};
    self->at += text.size + (is_quoted && self->at[text.size]);

    json_t *forms = json_array();
    gs_buffer terms = {0};
    gs_words_append(self->words, text, how.in_title ? GS_TITLE_WORD : GS_ANY_WORD, &terms);
    if (terms.size > 0)
        json_array_append_new(forms, json_pack("{s:s}", "phrase", gs_buffer_text(&terms)));
    terms.size = 0;
    if (!is_quoted && !how.in_title)
        gs_terms_id_start(self->words, text, &terms);
    if (terms.size > 0)
        json_array_append_new(forms, json_pack("{s:s}", "prefix", gs_buffer_text(&terms) + 1));
    gs_buffer_free(&terms);
    return join(forms, false);
}

static json_t *read_operand(parser *self, reading how)
{
    if (!accept(self, "("))
        return read_words(self, how);
    json_t *inner = ++self->depth <= MAX_DEPTH ? read_alternatives(self, how) : NULL;
    self->is_too_deep |= self->depth-- > MAX_DEPTH;
    accept(self, ")");
    return inner;
}

/* Reads its separator too, and sets `*goes_on` if there was one. */
static json_t *read_conjunction(parser *self, reading how, bool *goes_on)
{
    json_t *wanted = json_array(), *unwanted = json_array();
    while (!(*goes_on = accept(self, ",") || accept(self, "OR")) && *self->at &&
           !(*self->at == ')' && self->depth > 0)) {
        if (accept(self, "AND") || accept(self, "+") || accept(self, ")"))
            continue;
        /* A dash with a space after it is punctuation. */
        bool is_dash = *self->at == '-' && strchr(SPACES, self->at[1]),
             excludes = !is_dash && (accept(self, "-") || accept(self, "NOT"));
        add_once(excludes ? unwanted : wanted, read_operand(self, excludes ? (reading){0} : how));
    }
    if (json_array_size(unwanted) > 0)
        return json_pack("{s:o, s:o}", "all", wanted, "none", unwanted);
    json_decref(unwanted);
    return join(wanted, true);
}

static json_t *read_alternatives(parser *self, reading how)
{
    json_t *alternatives = json_array();
    for (bool more = true; more;)
        add_once(alternatives, read_conjunction(self, how, &more));
    return join(alternatives, how.needs_all);
}

gs_status gs_free_text_ranks(const char *query, json_t **out, gs_error *err)
{
    static const reading ranks[] = {{true, true}, {false, true}, {true, false}, {false, false}};
    *out = json_array();
    if (strlen(query) > MAX_QUERY_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "q has at most %d bytes", MAX_QUERY_BYTES);
    parser self = {.words = gs_words_new()};
    for (size_t i = 0; i < GS_COUNT(ranks); i++) {
        self.at = query;
        add_once(*out, read_alternatives(&self, ranks[i]));
    }
    gs_words_free(self.words);
    if (self.is_too_deep)
        return gs_fail(err, GS_BAD_INPUT, "q has brackets more than %d deep", MAX_DEPTH);
    return json_array_size(*out) > 0 ? GS_OK
                                     : gs_fail(err, GS_BAD_INPUT, "q has no word to look for");
}
