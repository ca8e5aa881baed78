/* The functions that take a regular expression as their second argument. */
#include "functions/scalar/collection.h"
#include "functions/scalar/regex.h"

/* Walks the matches of one row. */
typedef struct {
    tarn_regex *regex;
    tarn_text text;
    size_t from;
    bool found;
} scan;

static tarn_status next_match(tarn_call *c, scan *s) {
    return tarn_regex_next(c, s->regex, s->text, &s->from, &s->found);
}

static tarn_status first_match_in(tarn_call *c, size_t row, tarn_text text, scan *s) {
    *s = (scan){.regex = c->state, .text = text};
    if (!s->regex->source.is_valid || !tarn_arg_is_constant(c, 1))
        TRY(tarn_regex_use(c, s->regex, tarn_arg_text(c, 1, row)));
    return next_match(c, s);
}

static tarn_status first_match(tarn_call *c, size_t row, scan *s) {
    return first_match_in(c, row, tarn_arg_text(c, 0, row), s);
}

static tarn_status rlike(tarn_call *c, size_t row) {
    scan s;
    TRY(first_match(c, row, &s));
    return tarn_return(uint8_t, c, row, s.found);
}

static tarn_status regexp_count(tarn_call *c, size_t row) {
    scan s;
    int32_t count = 0;
    TRY(first_match(c, row, &s));
    for (; s.found; count++) TRY(next_match(c, &s));
    return tarn_return(int32_t, c, row, count);
}

static tarn_status regexp_instr(tarn_call *c, size_t row) {
    scan s;
    TRY(first_match(c, row, &s));
    return tarn_return(
        int32_t, c, row,
        s.found ? (int32_t)tarn_text_characters((tarn_text){s.text.data, s.regex->groups[0]}) + 1 : 0);
}

static tarn_status regexp_substr(tarn_call *c, size_t row) {
    scan s;
    TRY(first_match(c, row, &s));
    if (!s.found || !tarn_regex_group(s.regex, s.text, 0).length) return tarn_return_null(c, row);
    return tarn_return_part(c, row, tarn_regex_group(s.regex, s.text, 0));
}

static tarn_status chosen_group(tarn_call *c, size_t row, const scan *s, tarn_text *out) {
    int32_t group = TARN_ARG(int32_t, c, 2)[row];
    if (group < 0 || (uint32_t)group > s->regex->group_count)
        return tarn_fail(c->err, TARN_INVALID, "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
                         "the group must be 0 to %u for this pattern, not %d", s->regex->group_count, group);
    *out = tarn_regex_group(s->regex, s->text, (size_t)group);
    return TARN_OK;
}

static tarn_status regexp_extract(tarn_call *c, size_t row) {
    scan s;
    TRY(first_match(c, row, &s));
    tarn_text group = {s.text.data, 0};
    if (s.found) TRY(chosen_group(c, row, &s, &group));
    return tarn_return_part(c, row, group);
}

static tarn_status regexp_extract_all(tarn_call *c, size_t row) {
    scan s;
    TRY(first_match(c, row, &s));
    while (s.found) {
        tarn_text group;
        TRY(chosen_group(c, row, &s, &group));
        TRY(tarn_return_element_view(c, row, tarn_string_of_padded(group.data, group.length)));
        TRY(next_match(c, &s));
    }
    return TARN_OK;
}

/* Reads what follows a `$`: a name in braces, or as many digits as still name a group. Negative if
 * neither. */
static int64_t read_group_reference(const tarn_regex *regex, tarn_text text, size_t *at) {
    const char *close =
        *at < text.length && text.data[*at] == '{' ? memchr(text.data + *at, '}', text.length - *at) : NULL;
    if (close) {
        tarn_text name = {text.data + *at + 1, (size_t)(close - text.data) - *at - 1};
        *at += name.length + 2;
        return tarn_regex_group_named(regex, name);
    }
    int64_t group = -1;
    for (; *at < text.length && tarn_digit_value(text.data[*at]) <= 9; ++*at) {
        int64_t longer = MAX(group, 0) * 10 + text.data[*at] - '0';
        if (longer > regex->group_count) break;
        group = longer;
    }
    return group;
}

static tarn_status append_replacement(tarn_call *c, const scan *s, tarn_text replacement) {
    for (size_t at = 0; at < replacement.length;) {
        char byte = replacement.data[at++];
        int64_t group = byte == '$' ? read_group_reference(s->regex, replacement, &at) : 0;
        if (group < 0 || (byte == '\\' && at == replacement.length))
            return tarn_fail(c->err, TARN_INVALID, "INVALID_REGEXP_REPLACE",
                             "in the replacement '%.*s', `$` must name a group of the pattern, and `\\` must "
                             "come before a character",
                             (int)MIN(replacement.length, 200), replacement.data);
        at += byte == '\\';
        TRY(tarn_append(c, byte == '$' ? tarn_regex_group(s->regex, s->text, (size_t)group)
                                       : (tarn_text){replacement.data + at - 1, 1}));
    }
    return TARN_OK;
}

static tarn_status regexp_replace(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    size_t start = tarn_text_skip(text, (size_t)TARN_ARG(int32_t, c, 3)[row] - 1), done = 0;
    scan s;
    TRY(first_match_in(c, row, tarn_text_from(text, start), &s));
    if (!s.found || (!s.text.length && TARN_ARG(int32_t, c, 3)[row] > 1))
        return tarn_return_part(c, row, text);
    while (s.found) {
        TRY(tarn_append(c, (tarn_text){text.data + done, start + s.regex->groups[0] - done}));
        TRY(append_replacement(c, &s, tarn_arg_text(c, 2, row)));
        done = start + s.regex->groups[1];
        TRY(next_match(c, &s));
    }
    TRY(tarn_append(c, tarn_text_from(text, done)));
    return tarn_return_buffer(c, row);
}

static tarn_status resolve_replace(tarn_query *q, tarn_expr **call) {
    tarn_value start;
    TRY(tarn_resolve_overloads(q, call));
    TRY(tarn_arg_fold(q, *call, 3, "int", &start));
    if (start.is_null || start.integer > 0) return TARN_OK;
    return tarn_query_fail(q, (*call)->position, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                           "the start of `regexp_replace` must be 1 or more");
}

/* The text from `*done` to the next separator; `s->found` is false if that was the last part. An empty match
 * at the start separates nothing, nor does an empty pattern at the end. */
static tarn_status next_part(tarn_call *c, scan *s, size_t *done, tarn_text *out) {
    do TRY(next_match(c, s));
    while (s->found &&
           (!s->regex->groups[1] || (!s->regex->source.text.size && s->regex->groups[0] == s->text.length)));
    *out = (tarn_text){s->text.data + *done, (s->found ? s->regex->groups[0] : s->text.length) - *done};
    *done = s->found ? s->regex->groups[1] : s->text.length;
    return TARN_OK;
}

/* Finds the separators among eight bytes at once. */
static tarn_status split_at_byte(tarn_call *c, size_t row, tarn_text text, uint8_t separator) {
    const uint64_t ones = 0x0101010101010101, low_bits = 0x7f * ones;
    size_t done = 0;
    for (size_t word = 0; word < text.length; word += 8) {
        uint64_t differences = tarn_load_u64(text.data + word) ^ separator * ones;
        for (uint64_t hits = ~(((differences & low_bits) + low_bits) | differences | low_bits); hits;
             hits &= hits - 1) {
            size_t at = word + (size_t)__builtin_ctzll(hits) / 8;
            if (at >= text.length) break;
            TRY(tarn_return_element_view(c, row, tarn_string_of_padded(text.data + done, at - done)));
            done = at + 1;
        }
    }
    return tarn_return_element_view(c, row, tarn_string_of_padded(text.data + done, text.length - done));
}

static tarn_status split(tarn_call *c, size_t row) {
    scan s = {c->state, tarn_arg_text(c, 0, row), .found = true};
    TRY(tarn_regex_use(c, s.regex, tarn_arg_text(c, 1, row)));
    if (s.regex->is_literal && s.regex->translated.size == 1 && TARN_ARG(int32_t, c, 2)[row] <= 0)
        return split_at_byte(c, row, s.text, s.regex->translated.data[0]);
    size_t done = 0;
    for (int64_t count = 1; s.found; count++) {
        tarn_text part = tarn_text_from(s.text, done);
        s.found = count != TARN_ARG(int32_t, c, 2)[row];
        if (s.found) TRY(next_part(c, &s, &done, &part));
        TRY(tarn_return_element_view(c, row, tarn_string_of_padded(part.data, part.length)));
    }
    return TARN_OK;
}

static tarn_status append_entry(tarn_call *c, tarn_column *map, tarn_regex *separator, tarn_text entry) {
    scan s = {separator, entry};
    size_t done = 0;
    tarn_text key;
    TRY(next_part(c, &s, &done, &key));
    TRY(tarn_column_append_value(&map->children[0],
                                 &(tarn_value){.text = tarn_string_of(key.data, key.length)}, c->err));
    tarn_value value = {.is_null = !s.found, .text = tarn_string_of(entry.data + done, entry.length - done)};
    return tarn_column_append_value(&map->children[1], &value, c->err);
}

static tarn_status str_to_map(tarn_call *c) {
    tarn_regex *separators = c->state;
    tarn_column *map;
    TRY(tarn_result_builder(c, &map));
    for (size_t row = 0; row < c->rows; row++) {
        if (tarn_result_is_null(c, row)) {
            TRY(tarn_column_append_nulls(map, 1, c->err));
            continue;
        }
        for (size_t i = 0; i < 2; i++) TRY(tarn_regex_use(c, &separators[i], tarn_arg_text(c, i + 1, row)));
        size_t done = 0;
        for (scan s = {separators, tarn_arg_text(c, 0, row), .found = true}; s.found;) {
            tarn_text entry;
            TRY(next_part(c, &s, &done, &entry));
            TRY(append_entry(c, map, &separators[1], entry));
        }
        TRY(tarn_column_end_nested(map, c->err));
    }
    tarn_vector built = tarn_column_vector(map);
    return tarn_check_map_keys(c, &built);
}

static tarn_status resolve_str_to_map(tarn_query *q, tarn_expr **call) {
    TRY_ALLOC((*call)->type = tarn_type_map(&q->arena, tarn_type_of(TARN_STRING), tarn_type_of(TARN_STRING)),
              q->err);
    return tarn_resolve_overloads(q, call);
}

static void release_two(void *state) {
    tarn_regex_done(state);
    tarn_regex_done((tarn_regex *)state + 1);
}

#define WITH_REGEX(parameters, result, row) \
    { parameters, result, row, .state_size = sizeof(tarn_regex), .release = tarn_regex_done }

const tarn_function tarn_regex_functions[] = {
    TARN_FUNCTION("rlike", TARN_STRICT, "text RLIKE pattern",
                  "Whether the regular expression matches anywhere.",
                  WITH_REGEX("string, string", "boolean", rlike)),
    TARN_ALIAS("regexp", "rlike"),
    TARN_ALIAS("regexp_like", "rlike"),
    TARN_FUNCTION("regexp_count", TARN_STRICT, "regexp_count(text, pattern)", "The number of matches.",
                  WITH_REGEX("string, string", "int", regexp_count)),
    TARN_FUNCTION("regexp_instr", TARN_STRICT, "regexp_instr(text, pattern)",
                  "The position of the first match, from 1; 0 if there is none.",
                  WITH_REGEX("string, string, int?", "int", regexp_instr)),
    TARN_FUNCTION("regexp_substr", TARN_STRICT, "regexp_substr(text, pattern)", "The first match, or NULL.",
                  WITH_REGEX("string, string", "string", regexp_substr)),
    TARN_FUNCTION("regexp_extract", TARN_STRICT, "regexp_extract(text, pattern[, group])",
                  "A group of the first match, by default group 1; empty if there is none.",
                  WITH_REGEX("string, string, int=1", "string", regexp_extract)),
    TARN_FUNCTION("regexp_extract_all", TARN_STRICT, "regexp_extract_all(text, pattern[, group])",
                  "A group of every match, by default group 1.",
                  WITH_REGEX("string, string, int=1", "array<string>", regexp_extract_all)),
    TARN_RESOLVED("regexp_replace", 3, 4, TARN_STRICT, resolve_replace,
                  "regexp_replace(text, pattern, replacement[, start])",
                  "Replaces every match; `$1` and `${name}` stand for groups.",
                  WITH_REGEX("string, string, string, int=1", "string", regexp_replace)),
    TARN_FUNCTION("split", TARN_STRICT, "split(text, pattern[, limit])",
                  "The parts between the matches, at most `limit` if that is positive.",
                  WITH_REGEX("string, string, int=-1", "array<string>", split)),
    TARN_RESOLVED("str_to_map", 1, 3, TARN_STRICT, resolve_str_to_map,
                  "str_to_map(text[, between_entries[, after_key]])",
                  "A map from text such as 'a:1,b:2'. The separators are regular expressions.",
                  {"string, string=',', string=':'", .kernels = {str_to_map},
                   .state_size = 2 * sizeof(tarn_regex), .release = release_two}),
    {0},
};
