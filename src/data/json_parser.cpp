// simdjson 3.0 On-Demand cannot give a scalar document as a value, and does not say whether text
// follows a document. Parsing "[text]" and wanting exactly one element answers both.

#include "data/json_parser.h"

#include <simdjson.h>

#include <cstdint>
#include <cstring>
#include <vector>

namespace
{

using simdjson::ondemand::json_type;
using Element = simdjson::simdjson_result<simdjson::ondemand::value>;

// A thread keeps its parser between documents, unless one has made it larger than this.
constexpr size_t largest_kept = 1 << 20;

const char *
explain(simdjson::error_code code)
{
    switch (code) {
    case simdjson::UTF8_ERROR:
        return "it is not UTF-8";
    case simdjson::UNCLOSED_STRING:
        return "a string is not closed";
    case simdjson::UNESCAPED_CHARS:
        return "a string holds a raw line break or control character";
    case simdjson::STRING_ERROR:
        return "a key holds a wrong escape";
    case simdjson::CAPACITY:
    case simdjson::MEMALLOC:
        return "it is too large";
    default:
        return "a comma, colon, bracket or value is missing or out of place";
    }
}

std::string_view
without_trailing_space(std::string_view token)
{
    return token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
}

const char *walk(Element element, JsonTree *tree);

const char *
walk_list(simdjson::ondemand::value &value, JsonTree *tree)
{
    size_t count = 0;
    for (auto item : value.get_array()) {
        if (const char *refusal = walk(item, tree))
            return refusal;
        count++;
    }
    json_tree_close(tree, false, count);
    return nullptr;
}

const char *
walk_object(simdjson::ondemand::value &value, JsonTree *tree)
{
    size_t count = 0;
    for (auto field : value.get_object()) {
        std::string_view key;
        if (auto code = field.unescaped_key().get(key))
            return explain(code);
        json_tree_key(tree, key.data(), key.size());
        if (const char *refusal = walk(field.value(), tree))
            return refusal;
        count++;
    }
    json_tree_close(tree, true, count);
    return nullptr;
}

const char *
walk(Element element, JsonTree *tree)
{
    simdjson::ondemand::value value;
    json_type type{};
    if (auto code = std::move(element).get(value))
        return explain(code);
    if (auto code = value.type().get(type))
        return explain(code);

    if (type == json_type::array || type == json_type::object) {
        if (const char *refusal = json_tree_open(tree))
            return refusal;
        return type == json_type::array ? walk_list(value, tree) : walk_object(value, tree);
    }

    std::string_view token = value.raw_json_token();
    std::string_view text;
    if (type == json_type::string && value.get_string().get(text) == simdjson::SUCCESS)
        return json_tree_scalar(tree, JSON_STRING, text.data(), text.size());

    token = without_trailing_space(token);
    JsonScalar kind = type == json_type::string ? JSON_UNDECODED_STRING
                      : token == "null"         ? JSON_NULL
                      : token == "true"         ? JSON_TRUE
                      : token == "false"        ? JSON_FALSE
                                                : JSON_NUMBER;
    return json_tree_scalar(tree, kind, token.data(), token.size());
}

const char *
walk_only_element(simdjson::ondemand::document &document, JsonTree *tree)
{
    const char *const trailing = "more text follows the value";
    size_t count = 0;
    for (auto element : document.get_array()) {
        if (count++ > 0)
            return trailing;
        if (const char *refusal = walk(element, tree))
            return refusal;
    }
    if (document.current_location().error() == simdjson::SUCCESS)
        return trailing;
    return count == 0 ? "it is empty" : nullptr;
}

struct Workspace {
    simdjson::ondemand::parser parser;
    std::vector<char> input;
};

} // namespace

const char *
json_parse(const char *text, size_t size, JsonTree *tree, size_t *offset)
{
    static thread_local Workspace kept;
    Workspace once;
    Workspace &workspace = size <= largest_kept ? kept : once;

    std::vector<char> &input = workspace.input;
    size_t wrapped = size + 2;
    if (input.size() < wrapped + simdjson::SIMDJSON_PADDING)
        input.resize(wrapped + simdjson::SIMDJSON_PADDING);
    input[0] = '[';
    if (size > 0)
        memcpy(&input[1], text, size);
    input[size + 1] = ']';

    *offset = SIZE_MAX;
    simdjson::ondemand::document document;
    if (auto code = workspace.parser.iterate(input.data(), wrapped, input.size()).get(document))
        return explain(code);

    const char *refusal = walk_only_element(document, tree);
    const char *location = nullptr;
    if (refusal && document.current_location().get(location) == simdjson::SUCCESS)
        *offset = location > input.data() ? location - input.data() - 1 : 0;
    return refusal;
}
