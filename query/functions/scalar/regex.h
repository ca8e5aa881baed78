/* Java's regular expressions, run by PCRE2. */
#pragma once

#include "functions/scalar/text.h"

/* Zeroed is ready for tarn_regex_use. One thread at a time. */
typedef struct {
    tarn_last_text source;
    tarn_buffer translated;
    bool is_literal, is_compiled_to_machine_code;
    size_t searches;
    uint32_t group_count;
    size_t *groups; /* after a match, the start and end of each group; TARN_NOWHERE if it took no part */
    size_t literal_match[2];
    void *memory, *code, *match, *limits, *stack; /* PCRE2's */
} tarn_regex;

/* Compiles `pattern` unless it is the last one. */
MUST_USE tarn_status tarn_regex_use(tarn_call *c, tarn_regex *regex, tarn_text pattern);
void tarn_regex_done(void *regex);

/* Finds the next match at `*from` or later, and moves `*from` past it. */
MUST_USE tarn_status tarn_regex_next(tarn_call *c, tarn_regex *regex, tarn_text text, size_t *from,
                                     bool *found);

/* The number of a named group; negative if there is none. */
int tarn_regex_group_named(const tarn_regex *regex, tarn_text name);

/* Empty if the group took no part in the match. */
static inline tarn_text tarn_regex_group(const tarn_regex *regex, tarn_text text, size_t group) {
    size_t start = regex->groups[2 * group], end = regex->groups[2 * group + 1];
    return start == TARN_NOWHERE || end < start ? (tarn_text){text.data, 0}
                                                : (tarn_text){text.data + start, end - start};
}

/* Appends the pattern to `out`, with what only Java knows written as PCRE2 would have it. */
MUST_USE tarn_status tarn_regex_translate(tarn_text pattern, tarn_buffer *out, tarn_error *err);
