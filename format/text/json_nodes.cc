/* The only file that sees simdjson. Its on-demand interface checks the structure, the UTF-8 and the escapes;
 * numbers are checked here, because they are kept as text. */
#include <new>
#include <simdjson.h>

#include "text/json_nodes.h"

namespace {

using simdjson::error_code;
using simdjson::SUCCESS;
namespace ondemand = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= TARN_JSON_PADDING);

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

bool skip_digits(const char *&at, const char *end) {
    const char *start = at;
    while (at < end && is_digit(*at)) at++;
    return at > start;
}

bool classify_number(std::string_view token, tarn_json_kind &kind) {
    const char *at = token.data(), *end = at + token.size();
    if (at < end && *at == '-') at++;
    if (at < end && *at == '0')
        at++;
    else if (!skip_digits(at, end))
        return false;
    kind = at == end ? TARN_JSON_INTEGER : TARN_JSON_REAL;
    if (at < end && *at == '.' && !skip_digits(++at, end)) return false;
    if (at < end && (*at == 'e' || *at == 'E')) {
        if (++at < end && (*at == '+' || *at == '-')) at++;
        if (!skip_digits(at, end)) return false;
    }
    return at == end;
}

bool classify_word(std::string_view token, tarn_json_kind &kind) {
    kind = token == "null"    ? TARN_JSON_NULL
           : token == "true"  ? TARN_JSON_TRUE
           : token == "false" ? TARN_JSON_FALSE
                              : TARN_JSON_REAL;
    return kind != TARN_JSON_REAL || token == "NaN" || token == "Infinity" || token == "+Infinity" ||
           token == "-Infinity";
}

class tree_builder {
  public:
    tree_builder(ondemand::document &document, tarn_json_nodes &nodes, const char *end)
        : document_(document), nodes_(nodes), end_(end) {}

    error_code add(ondemand::value &value, std::string_view key, unsigned depth) {
        if (nodes_.count == nodes_.capacity && !nodes_.grow(&nodes_)) return simdjson::MEMALLOC;
        size_t index = nodes_.count++;
        std::string_view token = value.raw_json_token();
        tarn_json &node = nodes_.items[index];
        node = {key.data(), token.data(), uint32_t(key.size()), 0, 1, 0, TARN_JSON_NULL};
        if (token[0] == '{' || token[0] == '[') return add_children(value, index, depth + 1);
        if (token[0] == '"') {
            node.kind = TARN_JSON_STRING;
            SIMDJSON_TRY(value.get_string().get(token));
            node.text = token.data();
        } else {
            while (!token.empty() && is_space(token.back())) token.remove_suffix(1);
            if (!classify_number(token, node.kind) && !classify_word(token, node.kind))
                return is_digit(*node.text) ? simdjson::NUMBER_ERROR : simdjson::TAPE_ERROR;
        }
        node.length = uint32_t(token.size());
        return SUCCESS;
    }

    /* Where the next token starts. */
    const char *position() {
        const char *at = nullptr;
        return document_.current_location().get(at) ? end_ : at;
    }

  private:
    error_code add_members(ondemand::value &value, uint32_t &count, unsigned depth) {
        ondemand::object object;
        SIMDJSON_TRY(value.get_object().get(object));
        for (auto result : object) {
            ondemand::field field;
            std::string_view key;
            SIMDJSON_TRY(std::move(result).get(field));
            SIMDJSON_TRY(field.unescaped_key().get(key));
            SIMDJSON_TRY(add(field.value(), key, depth));
            count++;
        }
        return SUCCESS;
    }

    error_code add_elements(ondemand::value &value, uint32_t &count, unsigned depth) {
        ondemand::array array;
        SIMDJSON_TRY(value.get_array().get(array));
        for (auto result : array) {
            ondemand::value element;
            SIMDJSON_TRY(std::move(result).get(element));
            SIMDJSON_TRY(add(element, {}, depth));
            count++;
        }
        return SUCCESS;
    }

    error_code add_children(ondemand::value &value, size_t index, unsigned depth) {
        if (depth > TARN_JSON_MAX_DEPTH) return simdjson::DEPTH_ERROR;
        bool is_object = *nodes_.items[index].text == '{';
        uint32_t count = 0;
        SIMDJSON_TRY(is_object ? add_members(value, count, depth) : add_elements(value, count, depth));
        tarn_json &node = nodes_.items[index];
        const char *end = position();
        /* simdjson would take the padding for the enclosing container's next token. */
        if (depth > 1 && end == end_) return simdjson::INCOMPLETE_ARRAY_OR_OBJECT;
        while (is_space(end[-1])) end--;
        node.kind = is_object ? TARN_JSON_OBJECT : TARN_JSON_ARRAY;
        node.length = uint32_t(end - node.text);
        node.span = uint32_t(nodes_.count - index);
        node.count = count;
        return SUCCESS;
    }

    ondemand::document &document_;
    tarn_json_nodes &nodes_;
    const char *end_;
};

error_code build(ondemand::parser &parser, const char *text, size_t length, tarn_json_nodes &nodes) {
    ondemand::document document;
    ondemand::value root;
    SIMDJSON_TRY(parser.iterate(text, length, length + TARN_JSON_PADDING).get(document));
    SIMDJSON_TRY(document.get_value().get(root));
    tree_builder builder(document, nodes, text + length);
    SIMDJSON_TRY(builder.add(root, {}, 0));
    return builder.position() == text + length ? SUCCESS : simdjson::TRAILING_CONTENT;
}

const char *describe(error_code code) {
    switch (code) {
    case simdjson::UTF8_ERROR: return "it is not valid UTF-8";
    case simdjson::DEPTH_ERROR: return "it nests more than 1000 levels deep";
    case simdjson::STRING_ERROR: return "a string has a bad escape";
    case simdjson::UNESCAPED_CHARS: return "a string holds a raw control character";
    case simdjson::UNCLOSED_STRING: return "a string is not closed";
    case simdjson::NUMBER_ERROR: return "a number is malformed";
    case simdjson::TRAILING_CONTENT: return "more text follows the value";
    default: return "a comma, colon, bracket or value is missing or misplaced";
    }
}

} // namespace

struct tarn_simdjson {
    ondemand::parser parser;
};

tarn_simdjson *tarn_simdjson_new(size_t capacity) {
    auto *engine = new (std::nothrow) tarn_simdjson;
    if (engine && engine->parser.allocate(capacity) == SUCCESS) return engine;
    delete engine;
    return nullptr;
}

void tarn_simdjson_free(tarn_simdjson *engine) {
    delete engine;
}

bool tarn_simdjson_parse(tarn_simdjson *engine, const char *text, size_t length, tarn_json_nodes *nodes,
                         const char **problem) {
    error_code code = build(engine->parser, text, length, *nodes);
    *problem = code == SUCCESS || code == simdjson::MEMALLOC ? nullptr : describe(code);
    return code == SUCCESS;
}
