/* URLs, taken apart by the rules of RFC 2396 as Java applies them. */
#include "functions/scalar/text.h"

/* A part that is absent has no data. */
typedef struct {
    tarn_text scheme, authority, user, host, path, query, fragment;
} url;

static bool is_alphanumeric(char byte) {
    return tarn_digit_value(byte) < 36;
}

static bool is_escape(tarn_text text, size_t at) {
    return at + 2 < text.length && tarn_digit_value(text.data[at + 1]) < 16 &&
           tarn_digit_value(text.data[at + 2]) < 16;
}

static size_t span_until(tarn_text text, const char *stops) {
    size_t at = 0;
    while (at < text.length && !strchr(stops, text.data[at])) at++;
    return at;
}

/* Cuts `*text` at its first `separator`, and returns what followed that. */
static tarn_text cut_after(tarn_text *text, char separator) {
    const char *found = memchr(text->data, separator, text->length);
    if (!found) return (tarn_text){0};
    tarn_text after = tarn_text_from(*text, (size_t)(found - text->data) + 1);
    text->length -= after.length + 1;
    return after;
}

static bool has_only_url_characters(tarn_text text) {
    static const bool forbidden[256] = {['"'] = 1, ['<'] = 1, ['>'] = 1, ['\\'] = 1, ['^'] = 1,
                                        ['`'] = 1, ['{'] = 1, ['|'] = 1, ['}'] = 1,  [0x7f] = 1};
    for (size_t at = 0; at < text.length; at++) {
        uint8_t byte = (uint8_t)text.data[at];
        if (byte <= ' ' || forbidden[byte] || (byte == '%' && !is_escape(text, at))) return false;
    }
    return true;
}

/* A name whose last label starts with a letter, a single label, or four numbers. */
static bool is_host(tarn_text host) {
    size_t labels = 0, numbers = 0;
    char last_start = 0;
    for (tarn_text label = host, rest; label.length; label = rest, labels++) {
        rest = cut_after(&label, '.');
        if (!label.length || label.data[0] == '-' || label.data[label.length - 1] == '-') return false;
        int value = 0;
        for (size_t at = 0; at < label.length; at++) {
            if (!is_alphanumeric(label.data[at]) && label.data[at] != '-') return false;
            value =
                value > 255 || tarn_digit_value(label.data[at]) > 9 ? 256 : value * 10 + label.data[at] - '0';
        }
        numbers += value <= 255;
        last_start = label.data[0];
    }
    return labels == 1 || (labels == 4 && numbers == 4) || (labels && tarn_digit_value(last_start) > 9);
}

/* An authority that names no server has neither host nor user. */
static void parse_authority(url *u) {
    tarn_text user = u->authority, host = cut_after(&user, '@');
    if (!host.data) host = user, user = (tarn_text){0};
    size_t end = host.length && host.data[0] == '[' ? span_until(host, "]") + 1 : span_until(host, ":");
    if (end > host.length || (end < host.length && host.data[end] != ':')) return;
    for (size_t at = end + 1; at < host.length; at++)
        if (tarn_digit_value(host.data[at]) > 9) return;
    host.length = end;
    if (end && (host.data[0] == '[' || is_host(host))) u->host = host, u->user = user;
}

static bool is_scheme(tarn_text text) {
    for (size_t at = 0; at < text.length; at++)
        if (!is_alphanumeric(text.data[at]) && !strchr("+-.", text.data[at])) return false;
    return text.length && is_alphanumeric(text.data[0]) && tarn_digit_value(text.data[0]) > 9;
}

static bool parse(tarn_text text, url *u) {
    if (!has_only_url_characters(text)) return false;
    *u = (url){.fragment = cut_after(&text, '#')};
    if (u->fragment.data && memchr(u->fragment.data, '#', u->fragment.length)) return false;
    size_t end = span_until(text, ":/?");
    if (end < text.length && text.data[end] == ':') {
        u->scheme = (tarn_text){text.data, end};
        text = tarn_text_from(text, end + 1);
        if (!is_scheme(u->scheme) || !text.length) return false;
        if (text.data[0] != '/') return true;
    }
    u->query = cut_after(&text, '?');
    if (text.length >= 2 && text.data[0] == '/' && text.data[1] == '/') {
        text = tarn_text_from(text, 2);
        if (!text.length && !u->query.data && !u->fragment.data) return false;
        end = span_until(text, "/");
        if (end) u->authority = (tarn_text){text.data, end}, parse_authority(u);
        text = tarn_text_from(text, end);
    }
    u->path = text;
    return !memchr(text.data, '[', text.length) && !memchr(text.data, ']', text.length);
}

static tarn_text query_value(tarn_text query, tarn_text key) {
    for (tarn_text pair = query, rest; pair.data; pair = rest) {
        rest = cut_after(&pair, '&');
        if (pair.length > key.length && pair.data[key.length] == '=' &&
            memcmp(pair.data, key.data, key.length) == 0)
            return tarn_text_from(pair, key.length + 1);
    }
    return (tarn_text){0};
}

static tarn_text part_named(const url *u, tarn_text name) {
    tarn_text file = u->path;
    if (u->query.data) file.length += 1 + u->query.length;
    const struct {
        const char *name;
        tarn_text text;
    } parts[] = {{"HOST", u->host},           {"PATH", u->path},       {"QUERY", u->query},
                 {"REF", u->fragment},        {"PROTOCOL", u->scheme}, {"FILE", file},
                 {"AUTHORITY", u->authority}, {"USERINFO", u->user}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (tarn_text_equal(name, (tarn_text){parts[i].name, strlen(parts[i].name)})) return parts[i].text;
    return (tarn_text){0};
}

static tarn_status parse_url(tarn_call *c, size_t row) {
    tarn_text name = tarn_arg_text(c, 1, row);
    if (c->arg_count > 2 && !tarn_text_equal(name, (tarn_text){"QUERY", 5})) return tarn_return_null(c, row);
    url u;
    if (!parse(tarn_arg_text(c, 0, row), &u))
        return tarn_row_error(c, row, "INVALID_URL",
                              "%s is not a valid URL; try_parse_url gives NULL instead",
                              tarn_label_value(c, c->args, row).text);
    tarn_text part = c->arg_count > 2 ? query_value(u.query, tarn_arg_text(c, 2, row)) : part_named(&u, name);
    return part.data ? tarn_return_part(c, row, part) : tarn_return_null(c, row);
}

static tarn_status url_encode(tarn_call *c, size_t row) {
    static const char digits[] = "0123456789ABCDEF";
    tarn_text text = tarn_arg_text(c, 0, row);
    TRY(tarn_buffer_reserve(&c->text, 3 * text.length, c->err));
    uint8_t *out = c->text.data;
    for (size_t at = 0; at < text.length; at++) {
        uint8_t byte = (uint8_t)text.data[at];
        if (is_alphanumeric((char)byte) || (byte && strchr(".-*_ ", byte)))
            *out++ = byte == ' ' ? '+' : byte;
        else
            *out++ = '%', *out++ = (uint8_t)digits[byte >> 4], *out++ = (uint8_t)digits[byte & 15];
    }
    return tarn_return_copy(c, row, c->text.data, (size_t)(out - c->text.data));
}

static tarn_status url_decode(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    char *out;
    size_t length = 0;
    TRY(tarn_result_room(c, text.length, &out));
    for (size_t at = 0; at < text.length; at++) {
        char byte = text.data[at] == '+' ? ' ' : text.data[at];
        if (byte == '%' && !is_escape(text, at))
            return tarn_row_error(c, row, "CANNOT_DECODE_URL", "%s has a malformed %% escape",
                                  tarn_label_value(c, c->args, row).text);
        if (byte == '%')
            byte = (char)(tarn_digit_value(text.data[at + 1]) << 4 | tarn_digit_value(text.data[at + 2])),
            at += 2;
        out[length++] = byte;
    }
    return tarn_return_repaired(c, row, (tarn_text){out, length});
}

const tarn_function tarn_url_functions[] = {
    TARN_FUNCTION(
        "parse_url", TARN_STRICT, "parse_url(url, part[, key])",
        "The HOST, PATH, QUERY, REF, PROTOCOL, FILE, AUTHORITY or USERINFO; or a key's value in the QUERY.",
        {"string, string, string?", "string", parse_url, .errors = TARN_ERRORS_FAIL_IF_ANSI}),
    TARN_FUNCTION("try_parse_url", TARN_PURE, "try_parse_url(url, part[, key])",
                  "`parse_url`, or NULL if the URL is malformed.",
                  {"string, string, string?", "string", parse_url, .errors = TARN_ERRORS_GIVE_NULL}),
    TARN_FUNCTION("url_encode", TARN_PURE, "url_encode(text)", "The text as a value of an HTML form.",
                  {"string", "string", url_encode}),
    TARN_FUNCTION("url_decode", TARN_STRICT, "url_decode(text)", "The opposite of `url_encode`.",
                  {"string", "string", url_decode}),
    TARN_FUNCTION("try_url_decode", TARN_PURE, "try_url_decode(text)",
                  "`url_decode`, or NULL if the text is malformed.",
                  {"string", "string", url_decode, .errors = TARN_ERRORS_GIVE_NULL}),
    {0},
};
