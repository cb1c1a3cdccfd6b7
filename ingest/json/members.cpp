extern "C" {
#include "ingest/json/members.h"
}

#include <cmath>
#include <simdjson.h>
#include <vector>

namespace json = simdjson::ondemand;
using simdjson::error_code;
using simdjson::SUCCESS;

static_assert(GS_JSON_PADDING >= simdjson::SIMDJSON_PADDING);

struct gs_json_parser {
    json::parser parser;
    std::vector<gs_json_member> members;
    size_t max_depth;
    bool has_escapes; // without any, keys and strings can be used where they lie
};

namespace
{

bool is_space(char letter)
{
    return letter <= ' ' && (letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t');
}

simdjson_really_inline std::string_view trimmed(std::string_view token)
{
    while (!token.empty() && is_space(token.back()))
        token.remove_suffix(1);
    return token;
}

bool skip_one_of(std::string_view &text, std::string_view letters)
{
    bool found = !text.empty() && letters.find(text.front()) != std::string_view::npos;
    text.remove_prefix(found);
    return found;
}

bool skip_digits(std::string_view &text)
{
    size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
    text.remove_prefix(count);
    return count > 0;
}

// simdjson gives the same error for a number that is malformed and one that is too large.
bool is_number(std::string_view text)
{
    skip_one_of(text, "-");
    if (!skip_one_of(text, "0") && !skip_digits(text))
        return false;
    if (skip_one_of(text, ".") && !skip_digits(text))
        return false;
    if (!skip_one_of(text, "eE"))
        return text.empty();
    skip_one_of(text, "+-");
    return skip_digits(text) && text.empty();
}

// Python writes NaN and Infinity unless told not to, though JSON has neither.
error_code read_odd_token(std::string_view token, gs_json_member &out)
{
    out.kind = GS_JSON_REAL;
    if (token == "NaN")
        out.real = NAN;
    else if (token == "Infinity" || token == "-Infinity")
        out.real = token[0] == '-' ? -HUGE_VAL : HUGE_VAL;
    else if (is_number(token))
        out.kind = GS_JSON_TEXT;
    else
        return simdjson::TAPE_ERROR;
    return SUCCESS;
}

simdjson_really_inline error_code read_number(json::value &value, std::string_view token,
                                              gs_json_member &out)
{
    json::number number;
    if (value.get_number().get(number) != SUCCESS || number.is_uint64())
        return read_odd_token(token, out);
    out.kind = number.is_int64() ? GS_JSON_INTEGER : GS_JSON_REAL;
    if (number.is_int64())
        out.integer = number.get_int64();
    else
        out.real = number.get_double();
    return SUCCESS;
}

error_code check_nested(gs_json_parser &self, json::value &value, char opener, size_t depth);

simdjson_really_inline error_code read_value(gs_json_parser &self, json::value &value, size_t depth,
                                             gs_json_member &out)
{
    std::string_view text = trimmed(value.raw_json_token());
    error_code error = SUCCESS;
    out.kind = GS_JSON_TEXT;
    char first = text.empty() ? '\0' : text.front();
    if (first == '"' && self.has_escapes) {
        error = value.get_string().get(text);
    } else if (first == '"') {
        error = value.get_raw_json_string().error();
        text = {text.data() + 1, text.size() - 2};
    } else if (first == '{' || first == '[') {
        // A copy, so that the caller's can stay in registers.
        json::value nested = value;
        const char *next = nullptr;
        error = check_nested(self, nested, first, depth + 1);
        if (error == SUCCESS)
            error = nested.current_location().get(next);
        if (error == SUCCESS)
            text = trimmed({text.begin(), next});
    } else if (first == 'n' || first == 't' || first == 'f') {
        out.kind = first == 'n' ? GS_JSON_NULL : GS_JSON_BOOLEAN;
        out.integer = first == 't';
        if (text != "null" && text != "true" && text != "false")
            error = simdjson::TAPE_ERROR;
    } else {
        error = read_number(value, text, out);
    }
    out.text = text.data();
    out.text_size = static_cast<uint32_t>(text.size());
    return error;
}

simdjson_really_inline error_code read_member(gs_json_parser &self, json::field &field,
                                              size_t depth, gs_json_member &out)
{
    std::string_view key = field.escaped_key();
    error_code error = self.has_escapes ? field.unescaped_key().get(key) : SUCCESS;
    out.key = key.data();
    out.key_size = static_cast<uint32_t>(key.size());
    return error != SUCCESS ? error : read_value(self, field.value(), depth, out);
}

// simdjson checks only the values that it is asked for.
error_code check_nested(gs_json_parser &self, json::value &value, char opener, size_t depth)
{
    if (depth > self.max_depth)
        return simdjson::DEPTH_ERROR;
    gs_json_member unused;
    if (opener == '[') {
        json::array array;
        SIMDJSON_TRY(value.get_array().get(array));
        for (auto item : array) {
            SIMDJSON_TRY(item.error());
            SIMDJSON_TRY(read_value(self, item.value_unsafe(), depth, unused));
        }
        return SUCCESS;
    }
    json::object object;
    SIMDJSON_TRY(value.get_object().get(object));
    for (auto field : object) {
        SIMDJSON_TRY(field.error());
        SIMDJSON_TRY(read_member(self, field.value_unsafe(), depth, unused));
    }
    return SUCCESS;
}

error_code read_object(gs_json_parser &self, const char *text, size_t size, size_t &count,
                       const gs_json_member *&culprit)
{
    json::document document;
    json::object object;
    self.has_escapes = memchr(text, '\\', size) != nullptr;
    SIMDJSON_TRY(self.parser.iterate(text, size, size + GS_JSON_PADDING).get(document));
    SIMDJSON_TRY(document.get_object().get(object));
    for (auto field : object) {
        SIMDJSON_TRY(field.error());
        if (count == self.members.size())
            return simdjson::CAPACITY;
        gs_json_member &member = self.members[count++];
        if (error_code error = read_member(self, field.value_unsafe(), 1, member)) {
            culprit = &member;
            return error;
        }
    }
    return document.at_end() ? SUCCESS : simdjson::TRAILING_CONTENT;
}

const char *explain(error_code error)
{
    switch (error) {
    case simdjson::EMPTY:
        return "it is empty";
    case simdjson::INCORRECT_TYPE:
        return "it does not begin with \"{\"";
    case simdjson::UTF8_ERROR:
        return "it is not UTF-8";
    case simdjson::TRAILING_CONTENT:
        return "more text follows the object";
    case simdjson::UNCLOSED_STRING:
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return "it is cut short, or more text follows the object";
    case simdjson::UNESCAPED_CHARS:
        return "a string holds a control character";
    case simdjson::STRING_ERROR:
        return "a string holds a wrong escape";
    default:
        return "a value or its punctuation is malformed";
    }
}

} // namespace

gs_json_parser *gs_json_parser_new(size_t max_members, size_t max_depth)
{
    return new gs_json_parser{json::parser(), std::vector<gs_json_member>(max_members), max_depth,
                              false};
}

void gs_json_parser_free(gs_json_parser *parser)
{
    delete parser;
}

gs_status gs_json_parse_members(gs_json_parser *parser, const char *text, size_t size,
                                const gs_json_member **members, size_t *count, gs_error *err)
{
    size_t read = 0;
    const gs_json_member *culprit = nullptr;
    error_code error = read_object(*parser, text, size, read, culprit);
    *members = parser->members.data();
    *count = read;
    if (error == SUCCESS)
        return GS_OK;
    if (error == simdjson::MEMALLOC)
        abort();
    if (error == simdjson::CAPACITY)
        gs_error_set(err, "the JSON object has over %zu keys", parser->members.size());
    else if (error == simdjson::DEPTH_ERROR)
        gs_error_set(err, "the JSON is nested over %zu deep", parser->max_depth);
    else
        gs_error_set(err, "not a JSON object: %s", explain(error));
    if (culprit)
        gs_error_prefix(err, "key \"%.*s\"", static_cast<int>(std::min(culprit->key_size, 100U)),
                        culprit->key);
    return GS_BAD_INPUT;
}
