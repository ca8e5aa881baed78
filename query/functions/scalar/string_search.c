/* Finding, replacing and comparing parts of text. */
#include "functions/scalar/text.h"

static tarn_status return_position(tarn_call *c, size_t row, tarn_text text, size_t from, tarn_text wanted) {
    size_t at = tarn_text_find(c, text, from, wanted);
    return tarn_return(int32_t, c, row,
                       at == TARN_NOWHERE ? 0
                                          : (int32_t)tarn_text_characters((tarn_text){text.data, at}) + 1);
}

static tarn_status instr(tarn_call *c, size_t row) {
    return return_position(c, row, tarn_arg_text(c, 0, row), 0, tarn_arg_text(c, 1, row));
}

static tarn_status locate(tarn_call *c, size_t row) {
    if (tarn_arg_is_null(c, 2, row)) return tarn_return(int32_t, c, row, 0);
    if (tarn_arg_is_null(c, 0, row) || tarn_arg_is_null(c, 1, row)) return tarn_return_null(c, row);
    tarn_text wanted = tarn_arg_text(c, 0, row), text = tarn_arg_text(c, 1, row);
    int32_t start = TARN_ARG(int32_t, c, 2)[row];
    if (start < 1) return tarn_return(int32_t, c, row, 0);
    return return_position(c, row, text, wanted.length ? tarn_text_skip(text, (size_t)start - 1) : 0, wanted);
}

static tarn_status replace(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row), old = tarn_arg_text(c, 1, row), new = tarn_arg_text(c, 2, row);
    size_t done = 0;
    for (size_t at; old.length && (at = tarn_text_find(c, text, done, old)) != TARN_NOWHERE;
         done = at + old.length) {
        TRY(tarn_append(c, (tarn_text){text.data + done, at - done}));
        TRY(tarn_append(c, new));
    }
    if (!done) return tarn_return_part(c, row, text);
    TRY(tarn_append(c, tarn_text_from(text, done)));
    return tarn_return_buffer(c, row);
}

static tarn_status translate(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row), from = tarn_arg_text(c, 1, row), to = tarn_arg_text(c, 2, row);
    size_t done = 0;
    for (size_t at = 0, next; at < text.length; at = next) {
        next = tarn_text_next(text, at);
        size_t found = tarn_text_find(c, from, 0, (tarn_text){text.data + at, next - at});
        if (found == TARN_NOWHERE) continue;
        tarn_text rest =
            tarn_text_from(to, tarn_text_skip(to, tarn_text_characters((tarn_text){from.data, found})));
        TRY(tarn_append(c, (tarn_text){text.data + done, at - done}));
        TRY(tarn_append(c, (tarn_text){rest.data, tarn_text_skip(rest, 1)}));
        done = next;
    }
    TRY(tarn_append(c, tarn_text_from(text, done)));
    return tarn_return_buffer(c, row);
}

static size_t find_separator(const tarn_call *c, tarn_text text, size_t from, tarn_text separator) {
    return separator.length ? tarn_text_find(c, text, from, separator) : TARN_NOWHERE;
}

static tarn_status split_part(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row), separator = tarn_arg_text(c, 1, row);
    int64_t part = TARN_ARG(int32_t, c, 2)[row];
    if (!part)
        return tarn_row_error(c, row, "INVALID_INDEX_OF_ZERO",
                              "parts are counted from 1, or from -1 at the end");
    if (part < 0) {
        part += 2;
        for (size_t at = 0; (at = find_separator(c, text, at, separator)) != TARN_NOWHERE;
             at += separator.length)
            part++;
    }
    size_t start = 0, end = find_separator(c, text, 0, separator);
    for (; part > 1 && end != TARN_NOWHERE; part--)
        end = find_separator(c, text, start = end + separator.length, separator);
    return tarn_return_view(c, row, text.data + start, part == 1 ? MIN(end, text.length) - start : 0);
}

/* Occurrences may overlap. */
static tarn_status substring_index(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row), separator = tarn_arg_text(c, 1, row);
    int32_t count = TARN_ARG(int32_t, c, 2)[row];
    if (!count || !separator.length) return tarn_return_view(c, row, text.data, 0);
    for (size_t at = 0; count > 0 && (at = tarn_text_find(c, text, at, separator)) != TARN_NOWHERE; at++)
        if (!--count) return tarn_return_view(c, row, text.data, at);
    for (size_t end = text.length; count < 0 && end >= separator.length; end--)
        if (tarn_text_equal((tarn_text){text.data + end - separator.length, separator.length}, separator) &&
            !++count)
            return tarn_return_part(c, row, tarn_text_from(text, end));
    return tarn_return_part(c, row, text);
}

static tarn_status find_in_set(tarn_call *c, size_t row) {
    tarn_text wanted = tarn_arg_text(c, 0, row), list = tarn_arg_text(c, 1, row);
    for (int32_t position = 1;; position++) {
        const char *comma = memchr(list.data, ',', list.length);
        size_t length = comma ? (size_t)(comma - list.data) : list.length;
        if (tarn_text_equal((tarn_text){list.data, length}, wanted))
            return tarn_return(int32_t, c, row, position);
        if (!comma) return tarn_return(int32_t, c, row, 0);
        list = tarn_text_from(list, length + 1);
    }
}

static tarn_status levenshtein(tarn_call *c, size_t row) {
    enum { CHARACTERS_BETWEEN_CHECKS = 1024 };
    tarn_text a = tarn_arg_text(c, 0, row), b = tarn_arg_text(c, 1, row);
    TRY(tarn_buffer_reserve(&c->text, 2 * (b.length + 1) * sizeof(int32_t), c->err));
    int32_t *characters = (int32_t *)c->text.data, *costs = characters + b.length, count = 0;
    for (size_t at = 0; at < b.length;) characters[count++] = tarn_text_decode(b, &at);
    for (int32_t k = 0; k <= count; k++) costs[k] = k;
    for (size_t at = 0; at < a.length;) {
        int32_t character = tarn_text_decode(a, &at), diagonal = costs[0]++;
        if (costs[0] % CHARACTERS_BETWEEN_CHECKS == 0) TRY(tarn_check_cancel(&c->query->env, c->err));
        for (int32_t k = 1; k <= count; k++) {
            int32_t changed = diagonal + (characters[k - 1] != character),
                    shifted = MIN(costs[k], costs[k - 1]) + 1;
            diagonal = costs[k];
            costs[k] = MIN(changed, shifted);
        }
    }
    return tarn_return(int32_t, c, row,
                       c->arg_count > 2 && costs[count] > TARN_ARG(int32_t, c, 2)[row] ? -1 : costs[count]);
}

const tarn_function tarn_string_search_functions[] = {
    TARN_FUNCTION("instr", TARN_PURE, "instr(text, part)",
                  "The position of `part`, from 1; 0 if it is absent.", {"string, string", "int", instr}),
    TARN_FUNCTION("locate", TARN_FUNCTION_INFALLIBLE, "locate(part, text[, start])",
                  "The position of `part`, from 1; 0 if it is absent.",
                  {"string, string, int=1", "int", locate}),
    TARN_ALIAS("position", "locate"),
    TARN_FUNCTION("replace", TARN_PURE, "replace(text, old[, new])", "Replaces or removes each occurrence.",
                  {"string, string, string=''", "string", replace}),
    TARN_FUNCTION("translate", TARN_PURE, "translate(text, from, to)",
                  "Replaces each character of `from` by the one at its place in `to`.",
                  {"string, string, string", "string", translate}),
    TARN_FUNCTION("split_part", TARN_STRICT, "split_part(text, separator, n)",
                  "The nth part, from 1, or from the end if negative.",
                  {"string, string, int", "string", split_part}),
    TARN_FUNCTION("substring_index", TARN_PURE, "substring_index(text, separator, n)",
                  "What comes before the nth separator, or after it, counted from the end, if negative.",
                  {"string, string, int", "string", substring_index}),
    TARN_FUNCTION("find_in_set", TARN_PURE, "find_in_set(item, list)",
                  "The item's position in a list with commas; 0 if it is absent.",
                  {"string, string", "int", find_in_set}),
    TARN_FUNCTION("levenshtein", TARN_PURE, "levenshtein(a, b[, limit])",
                  "The edit distance; -1 if it is above the limit.",
                  {"string, string, int?", "int", levenshtein}),
    {0},
};
