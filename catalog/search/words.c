#include "catalog/search/words.h"

#include "core/text.h"

#include <libstemmer.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/uscript.h>
#include <unicode/ustring.h>
#include <xxhash.h>

enum {
    MAX_WORD_BYTES = 200, /* the rest of a longer one does not count */
    REMEMBERED_STEMS = 1 << 14,
    REMEMBERED_BYTES = 32,
};

typedef struct {
    char word[REMEMBERED_BYTES], stem[REMEMBERED_BYTES];
} known_stem;

struct gs_words {
    struct sb_stemmer *english, *russian;
    gs_buffer folded, word;
    size_t stemmed;
    known_stem *known; /* once there have been enough words for it to pay */
};

gs_words *gs_words_new(void)
{
    gs_words *words = gs_alloc(1, sizeof *words);
    words->english = sb_stemmer_new("english", NULL);
    words->russian = sb_stemmer_new("russian", NULL);
    return words;
}

void gs_words_free(gs_words *words)
{
    if (!words)
        return;
    sb_stemmer_delete(words->english);
    sb_stemmer_delete(words->russian);
    gs_buffer_free(&words->folded);
    gs_buffer_free(&words->word);
    free(words->known);
    free(words);
}

static void fold_unicode(gs_bytes text, gs_buffer *out)
{
    UErrorCode code = U_ZERO_ERROR;
    const UNormalizer2 *folder = unorm2_getNFKCCasefoldInstance(&code);
    int32_t length = 0, size = 0;
    UChar *wide = gs_resize(NULL, text.size + 1, sizeof *wide);
    u_strFromUTF8WithSub(wide, (int32_t)text.size + 1, &length, text.data, (int32_t)text.size, ' ',
                         NULL, &code);
    int32_t room = unorm2_normalize(folder, wide, length, NULL, 0, &(UErrorCode){code}) + 1;
    UChar *folded = gs_resize(NULL, (size_t)room, sizeof *folded);
    length = unorm2_normalize(folder, wide, length, folded, room, &code);
    gs_buffer_reserve(out, 3 * (size_t)room);
    u_strToUTF8(out->data + out->size, 3 * room, &size, folded, length, &code);
    out->size += (size_t)size;
    free(folded);
    free(wide);
}

void gs_words_fold(gs_bytes text, gs_buffer *out)
{
    unsigned bits = 0;
    char *lower = gs_buffer_extend(out, text.size);
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bits |= (uint8_t)c;
        lower[i] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    if (bits >= 0x80) {
        out->size -= text.size;
        fold_unicode(text, out);
    }
}

gs_bytes gs_utf8_start(gs_bytes text, size_t max_bytes)
{
    if (text.size <= max_bytes)
        return text;
    while (max_bytes > 0 && U8_IS_TRAIL(text.data[max_bytes]))
        max_bytes--;
    return (gs_bytes){text.data, max_bytes};
}

static gs_bytes stem(gs_words *words, gs_bytes word)
{
    struct sb_stemmer *stemmer = (uint8_t)*word.data < 0x80 ? words->english : words->russian;
    const sb_symbol *found = sb_stemmer_stem(stemmer, (const sb_symbol *)word.data, (int)word.size);
    return (gs_bytes){(const char *)found, (size_t)sb_stemmer_length(stemmer)};
}

static gs_bytes remembered_stem(gs_words *words, gs_bytes word)
{
    if (++words->stemmed == REMEMBERED_STEMS)
        words->known = gs_alloc(REMEMBERED_STEMS, sizeof *words->known);
    if (!words->known || word.size >= REMEMBERED_BYTES - 1)
        return stem(words, word);
    known_stem *known = &words->known[XXH3_64bits(word.data, word.size) % REMEMBERED_STEMS];
    if (!gs_bytes_equal(gs_bytes_of(known->word), word)) {
        gs_bytes found = stem(words, word);
        *known = (known_stem){0};
        memcpy(known->word, word.data, word.size);
        memcpy(known->stem, found.data, found.size);
    }
    return gs_bytes_of(known->stem);
}

static bool is_in_number(const gs_words *words)
{
    return words->word.size > 0 && gs_is_digit(*words->word.data);
}

/* `prefix` is NULL for a word that is not to be stemmed. */
static void end_word(gs_words *words, const char *prefix, gs_buffer *out)
{
    if (words->word.size == 0)
        return;
    gs_bytes word = gs_buffer_bytes(&words->word);
    if (prefix && !is_in_number(words))
        word = remembered_stem(words, word);
    gs_buffer_append(out, " ", 1);
    gs_buffer_append(out, prefix, prefix ? strlen(prefix) : 0);
    gs_buffer_append(out, word.data, word.size);
    words->word.size = 0;
}

static UChar32 without_accents(UChar32 letter)
{
    UErrorCode code = U_ZERO_ERROR;
    UChar parts[8];
    int32_t count = unorm2_getDecomposition(unorm2_getNFDInstance(&code), letter, parts,
                                            GS_COUNT(parts), &code);
    return count > 0 && parts[0] < 0x80 ? parts[0] : letter;
}

static bool stands_alone(UChar32 letter)
{
    UScriptCode script = uscript_getScript(letter, &(UErrorCode){U_ZERO_ERROR});
    return script == USCRIPT_HAN || script == USCRIPT_HIRAGANA || script == USCRIPT_KATAKANA;
}

static void append_run(gs_words *words, gs_bytes run, const char *prefix, gs_buffer *out)
{
    const uint8_t *bytes = (const uint8_t *)run.data;
    for (size_t at = 0; at < run.size;) {
        size_t first = at;
        UChar32 letter;
        U8_NEXT_UNSAFE(bytes, at, letter);
        bool is_ascii = letter < 0x80, alone = !is_ascii && stands_alone(letter);
        bool is_digit = is_ascii && gs_is_digit((char)letter);
        bool counts = is_ascii ? (letter >= 'a' && letter <= 'z') || is_digit
                               : U_GET_GC_MASK(letter) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK);
        if (!counts || alone || is_digit != is_in_number(words))
            end_word(words, prefix, out);
        if (!counts || words->word.size >= MAX_WORD_BYTES)
            continue;
        letter = is_ascii ? letter : without_accents(letter);
        if (letter < 0x80)
            gs_buffer_append(&words->word, &(char){(char)letter}, 1);
        else
            gs_buffer_append(&words->word, bytes + first, at - first);
        if (alone)
            end_word(words, prefix, out);
    }
    end_word(words, prefix, out);
}

/* A URL is a run of visible ASCII, which ends at a space or where Chinese goes on. */
static void blank_links(gs_buffer *text)
{
    char *end = text->data + text->size;
    for (char *at = text->data; (at = memmem(at, (size_t)(end - at), "://", 3));) {
        for (char *before = at; before > text->data && before[-1] > ' ' && before[-1] < 0x7f;)
            *--before = ' ';
        while (at < end && *at > ' ' && *at < 0x7f)
            *at++ = ' ';
    }
}

void gs_words_append(gs_words *words, gs_bytes text, const char *prefix, gs_buffer *out)
{
    words->folded.size = 0;
    gs_words_fold(text, &words->folded);
    blank_links(&words->folded);
    append_run(words, gs_buffer_bytes(&words->folded), prefix, out);
}

void gs_words_append_unstemmed(gs_words *words, gs_bytes text, gs_buffer *out)
{
    gs_words_append(words, text, NULL, out);
}
