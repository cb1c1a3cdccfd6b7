#include "catalog/formats/conversion.h"
#include "catalog/formats/stac.h"

#include <fnmatch.h>
#include <pthread.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

static void end_word(gs_buffer *words)
{
    if (words->size == 0 || words->data[words->size - 1] != ' ')
        gs_buffer_append(words, " ", 1);
}

/* Appends the words of `text` in lower case, each between spaces, so that a phrase is found by
 * strstr. An ideograph counts as a word. */
static void append_words(gs_buffer *words, const char *text)
{
    end_word(words);
    for (int32_t at = 0; text[at];) {
        UChar32 c;
        U8_NEXT(text, at, -1, c); /* NOLINT(bugprone-inc-dec-in-conditions): ICU's macro */
        bool is_ideograph = c > 0x7f && u_hasBinaryProperty(c, UCHAR_IDEOGRAPHIC);
        if (is_ideograph || !u_isalnum(c))
            end_word(words);
        if (u_isalnum(c)) {
            char folded[U8_MAX_LENGTH];
            size_t size = 0;
            U8_APPEND_UNSAFE(folded, size, u_foldCase(c, U_FOLD_CASE_DEFAULT));
            gs_buffer_append(words, folded, size);
        }
        if (is_ideograph)
            end_word(words);
    }
    end_word(words);
}

/* A closing "*" lets the last word go on. False if the keyword has no word in it. */
static bool add_phrase(gs_theme *theme, const char *keyword)
{
    gs_buffer phrase = {0};
    append_words(&phrase, keyword);
    bool has_words = phrase.size > 1;
    if (has_words) {
        phrase.size -= keyword[strlen(keyword) - 1] == '*';
        gs_strings_add(&theme->phrases, gs_buffer_text(&phrase));
    }
    gs_buffer_free(&phrase);
    return has_words;
}

static gs_theme shipped_theme(const struct gs_shipped_theme *shipped)
{
    gs_theme theme = {.name = shipped->name};
    char *keywords = gs_strdup(shipped->keywords), *patterns = gs_strdup(shipped->collections);
    for (char *rest = keywords; rest;)
        add_phrase(&theme, strsep(&rest, ","));
    for (char *rest = patterns; rest && *rest;)
        gs_strings_add(&theme.collections, strsep(&rest, " "));
    free(keywords);
    free(patterns);
    return theme;
}

static gs_theme read_theme(gs_node *entry)
{
    gs_theme theme = {.name = gs_node_key(entry)};
    gs_node *keywords = gs_node_get(entry, "keywords");
    for (size_t i = 0; i < gs_node_item_count(keywords); i++)
        if (!add_phrase(&theme, gs_node_text(gs_node_item(keywords, i), "")))
            gs_node_complain(gs_node_item(keywords, i), "a keyword needs a letter or a digit");
    gs_strings patterns = gs_node_texts(gs_node_get(entry, "collections"));
    for (size_t i = 0; i < patterns.count; i++)
        gs_strings_add(&theme.collections, patterns.items[i]);
    return theme;
}

gs_themes gs_themes_read(gs_node *section)
{
    gs_themes themes = {0};
    for (size_t i = 0; i < gs_node_entry_count(section); i++)
        *gs_list_add(&themes) = read_theme(gs_node_entry(section, i));
    size_t configured = themes.count;
    for (const struct gs_shipped_theme *shipped = gs_shipped_themes; shipped->name; shipped++) {
        bool is_replaced = false;
        for (size_t i = 0; i < configured; i++)
            is_replaced |= strcmp(themes.items[i].name, shipped->name) == 0;
        if (!is_replaced)
            *gs_list_add(&themes) = shipped_theme(shipped);
    }
    return themes;
}

void gs_themes_free(gs_themes *themes)
{
    for (size_t i = 0; i < themes->count; i++) {
        gs_strings_free(&themes->items[i].phrases);
        gs_strings_free(&themes->items[i].collections);
    }
    free(themes->items);
}

/* The bar keeps a phrase from spanning two values. */
static void append_all_text(gs_buffer *words, json_t *value)
{
    const char *key;
    json_t *member;
    if (json_is_string(value)) {
        append_words(words, json_string_value(value));
        gs_buffer_append(words, "|", 1);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        append_all_text(words, json_array_get(value, i));
    json_object_foreach(value, key, member) append_all_text(words, member);
}

static bool fits(const gs_theme *theme, const char *words, const char *collection)
{
    for (size_t i = 0; i < theme->phrases.count; i++)
        if (strstr(words, theme->phrases.items[i]))
            return true;
    for (size_t i = 0; i < theme->collections.count; i++)
        if (fnmatch(theme->collections.items[i], collection, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static gs_themes shipped_themes;

static void prepare_shipped_themes(void)
{
    shipped_themes = gs_themes_read(NULL);
}

void gs_themes_assign(const gs_themes *themes, json_t *stac)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const char *const searched[] = {"title", "description", "keywords", "themes"};
    if (!themes) {
        pthread_once(&once, prepare_shipped_themes);
        themes = &shipped_themes;
    }
    json_t *fields = gs_stac_fields(stac), *names = json_array();
    const char *collection = gs_json_text(stac, gs_stac_is_collection(stac) ? "id" : "collection");
    gs_buffer words = {0};
    for (size_t i = 0; i < GS_COUNT(searched); i++)
        append_all_text(&words, json_object_get(fields, searched[i]));
    append_words(&words, collection);
    for (size_t i = 0; i < themes->count; i++)
        if (fits(&themes->items[i], gs_buffer_text(&words), collection))
            json_array_append_new(names, json_string(themes->items[i].name));
    json_object_set_new(fields, GS_THEMES, names);
    gs_buffer_free(&words);
}
