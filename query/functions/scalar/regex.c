#include "functions/scalar/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>

/* What one search may spend on backtracking. */
#define MATCH_STEP_LIMIT 100000000
#define MATCH_STACK_BYTES (16 << 20)

/* A pattern that changes from row to row is not worth machine code. */
#define SEARCHES_BEFORE_COMPILING 16
#define STEPS_BEFORE_COMPILING 100000

static void *allocate(size_t size, void *budget) {
    return tarn_object_alloc(budget, size);
}

static void release(void *object, UNUSED void *budget) {
    tarn_object_free(object);
}

static void forget_pattern(tarn_regex *regex) {
    pcre2_match_data_free(TAKE(regex->match));
    pcre2_code_free(TAKE(regex->code));
    regex->searches = regex->group_count = 0;
    regex->is_compiled_to_machine_code = false;
}

void tarn_regex_done(void *state) {
    tarn_regex *regex = state;
    forget_pattern(regex);
    pcre2_jit_stack_free(regex->stack);
    pcre2_match_context_free(regex->limits);
    pcre2_general_context_free(regex->memory);
    tarn_buffer_done(&regex->source.text);
    tarn_buffer_done(&regex->translated);
}

/* Leaves the text in `translated` if the pattern matches only that. */
static tarn_status read_literal(tarn_call *c, tarn_regex *regex, tarn_text pattern) {
    regex->is_literal = false;
    for (size_t at = 0; at < pattern.length; at++) {
        if (pattern.data[at] == '\\' && at + 1 < pattern.length &&
            tarn_digit_value(pattern.data[at + 1]) >= 36)
            at++;
        else if (strchr("\\^$.|?*+()[]{}", pattern.data[at]))
            return TARN_OK;
        TRY(tarn_buffer_append(&regex->translated, pattern.data + at, 1, c->err));
    }
    regex->is_literal = true;
    regex->groups = regex->literal_match;
    return TARN_OK;
}

static tarn_status compile(tarn_call *c, tarn_regex *regex, tarn_text pattern) {
    regex->translated.budget = c->arena->budget;
    regex->translated.size = 0;
    TRY(read_literal(c, regex, pattern));
    if (regex->is_literal) return TARN_OK;
    regex->translated.size = 0;
    TRY(tarn_regex_translate(pattern, &regex->translated, c->err));

    if (!regex->memory)
        TRY_ALLOC(regex->memory = pcre2_general_context_create(allocate, release, c->arena->budget), c->err);
    if (!regex->limits) TRY_ALLOC(regex->limits = pcre2_match_context_create(regex->memory), c->err);
    pcre2_set_match_limit(regex->limits, STEPS_BEFORE_COMPILING);
    pcre2_compile_context *context;
    TRY_ALLOC(context = pcre2_compile_context_create(regex->memory), c->err);
    pcre2_set_newline(context, PCRE2_NEWLINE_ANY);
    int code;
    size_t offset;
    regex->code =
        pcre2_compile(regex->translated.data, regex->translated.size,
                      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C, &code, &offset, context);
    pcre2_compile_context_free(context);
    if (!regex->code && code == PCRE2_ERROR_HEAP_FAILED) return tarn_fail_memory(c->err);
    if (!regex->code) {
        unsigned char reason[160];
        pcre2_get_error_message(code, reason, sizeof reason);
        return tarn_fail(c->err, TARN_INVALID, "INVALID_PARAMETER_VALUE.PATTERN",
                         "'%.*s' is not a valid regular expression: %s", (int)MIN(pattern.length, 200),
                         pattern.data, reason);
    }
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    TRY_ALLOC(regex->match = pcre2_match_data_create_from_pattern(regex->code, regex->memory), c->err);
    regex->groups = pcre2_get_ovector_pointer(regex->match);
    return TARN_OK;
}

tarn_status tarn_regex_use(tarn_call *c, tarn_regex *regex, tarn_text pattern) {
    bool changed;
    TRY(tarn_text_changed(c, &regex->source, pattern, &changed));
    if (!changed) return TARN_OK;
    forget_pattern(regex);
    tarn_status status = compile(c, regex, pattern);
    regex->source.is_valid = !status;
    return status;
}

/* Where the system forbids machine code, the interpreter goes on. */
static void compile_to_machine_code(tarn_regex *regex) {
    if (!regex->stack) regex->stack = pcre2_jit_stack_create(32 << 10, MATCH_STACK_BYTES, regex->memory);
    pcre2_set_match_limit(regex->limits, MATCH_STEP_LIMIT);
    pcre2_jit_stack_assign(regex->limits, NULL, regex->stack);
    regex->is_compiled_to_machine_code =
        regex->stack && pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0;
}

static tarn_status search(tarn_call *c, tarn_regex *regex, tarn_text text, size_t from, bool *found) {
    if (++regex->searches == SEARCHES_BEFORE_COMPILING) compile_to_machine_code(regex);
    int code = (regex->is_compiled_to_machine_code ? pcre2_jit_match : pcre2_match)(
        regex->code, (const uint8_t *)text.data, text.length, from, 0, regex->match, regex->limits);
    if (code == PCRE2_ERROR_MATCHLIMIT && regex->searches < SEARCHES_BEFORE_COMPILING) {
        regex->searches = SEARCHES_BEFORE_COMPILING - 1;
        return search(c, regex, text, from, found);
    }
    *found = code >= 0;
    if (code >= 0 || code == PCRE2_ERROR_NOMATCH) return TARN_OK;
    if (code == PCRE2_ERROR_NOMEMORY) return tarn_fail_memory(c->err);
    return tarn_fail(c->err, TARN_UNSUPPORTED, "REGEX_TOO_COMPLEX",
                     "the regular expression '%.*s' backtracks too much on a text of %zu bytes",
                     (int)MIN(regex->source.text.size, 200), regex->source.text.data, text.length);
}

tarn_status tarn_regex_next(tarn_call *c, tarn_regex *regex, tarn_text text, size_t *from, bool *found) {
    *found = false;
    if (*from > text.length) return TARN_OK;
    if (regex->is_literal) {
        tarn_text literal = {(const char *)regex->translated.data, regex->translated.size};
        regex->groups[0] = tarn_text_find(c, text, *from, literal);
        regex->groups[1] = regex->groups[0] + literal.length;
        *found = regex->groups[0] != TARN_NOWHERE;
    } else {
        TRY(search(c, regex, text, *from, found));
    }
    if (*found)
        *from =
            regex->groups[1] > regex->groups[0] ? regex->groups[1] : tarn_text_next(text, regex->groups[1]);
    return TARN_OK;
}

int tarn_regex_group_named(const tarn_regex *regex, tarn_text name) {
    char terminated[64];
    snprintf(terminated, sizeof terminated, "%.*s", (int)name.length, name.data);
    return regex->code ? pcre2_substring_number_from_name(regex->code, (const uint8_t *)terminated) : -1;
}
