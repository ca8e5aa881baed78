#include "session/variables.h"

#include <stdio.h>
#include <stdlib.h>

#include "plan/query.h"
#include "sql/lexer.h"

#define LONGEST_NAME 200
#define DEEPEST_VARIABLE 8

/* All of these name the session's settings. */
static const char *const scopes[] = {"", "hivevar:", "hiveconf:", "spark:", "sparkconf:"};

/* The length of the ${name} that starts at `at`, or 0. */
static size_t reference_length(const char *at, const char *end) {
    if (end - at < 4 || at[0] != '$' || at[1] != '{') return 0;
    for (const char *c = at + 2; c < end && c - at - 2 <= LONGEST_NAME; c++) {
        if (*c == '}') return c == at + 2 ? 0 : (size_t)(c + 1 - at);
        if ((unsigned char)*c <= ' ' || strchr("\"'`", *c)) break;
    }
    return 0;
}

static tarn_status look_up(const tarn_config *config, const char *name, const char **value, tarn_error *err) {
    if (strncmp(name, "env:", 4) == 0) {
        *value = getenv(name + 4);
        return TARN_OK;
    }
    for (size_t i = 1; i < COUNT_OF(scopes); i++)
        if (strncmp(name, scopes[i], strlen(scopes[i])) == 0) name += strlen(scopes[i]);
    const tarn_properties *layers[] = {&config->set, &config->base};
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
        for (size_t i = 0; i < COUNT_OF(scopes); i++) {
            char key[LONGEST_NAME + 16];
            snprintf(key, sizeof key, "%s%s", scopes[i], name);
            if ((*value = tarn_properties_get(layers[layer], key))) return TARN_OK;
        }
    }
    return tarn_config_get(config, name, value, err);
}

/* Spark pastes nothing for a variable that is not set, which would silently change what a job does. */
static tarn_status paste_value(tarn_variables *v, const char *reference, size_t length, int depth,
                               tarn_error *err) {
    char name[LONGEST_NAME + 1];
    const char *value;
    snprintf(name, sizeof name, "%.*s", (int)length - 3, reference + 2);
    if (depth == DEEPEST_VARIABLE)
        return tarn_fail(err, TARN_INVALID, "UNRESOLVED_VARIABLE",
                         "${%s} refers to itself, or lies below %d other variables", name, DEEPEST_VARIABLE);
    TRY(look_up(v->config, name, &value, err));
    if (!value)
        return tarn_fail(err, TARN_INVALID, "UNRESOLVED_VARIABLE",
                         "${%s} is not set; set it, or write $\\{%s} in a string to mean the text itself",
                         name, name);
    for (const char *end = value + strlen(value); value < end;) {
        size_t inner = reference_length(value, end);
        TRY(inner ? paste_value(v, value, inner, depth + 1, err)
                  : tarn_buffer_append(&v->pasted, value, 1, err));
        value += inner ? inner : 1;
    }
    return TARN_OK;
}

static tarn_status copy_up_to(tarn_variables *v, size_t end, tarn_error *err) {
    TRY(tarn_buffer_append(&v->pasted, v->text + v->copied, end - v->copied, err));
    v->copied = end;
    return TARN_OK;
}

static tarn_status paste_token(tarn_variables *v, tarn_token token, size_t start, size_t *pasted_start,
                               tarn_error *err) {
    for (size_t at = token.offset; at < (size_t)token.offset + token.length; at++) {
        size_t length = at < v->copied ? 0 : reference_length(v->text + at, v->text + v->length);
        if (!length) continue;
        if (*pasted_start == SIZE_MAX) *pasted_start = v->pasted.size + (start - v->copied);
        TRY(copy_up_to(v, at, err));
        tarn_status status = paste_value(v, v->text + at, length, 0, err);
        if (status == TARN_INVALID) tarn_error_point_at(err, v->text, v->length, (uint32_t)at + 1);
        TRY(status);
        v->copied += length;
    }
    return TARN_OK;
}

tarn_status tarn_variables_paste(tarn_variables *v, size_t start, size_t *pasted_start, tarn_error *err) {
    *pasted_start = SIZE_MAX;
    if (v->next_variable <= start) {
        const char *found = memmem(v->text + start, v->length - start, "${", 2);
        v->next_variable = found ? (size_t)(found - v->text) : SIZE_MAX;
    }
    /* The parser refuses a text that is too long for the lexer. */
    if (v->next_variable == SIZE_MAX || v->length > INT32_MAX || !v->config->substitutes) return TARN_OK;
    tarn_lexer lexer = {v->text, v->length, start};
    for (bool has_begun = false;;) {
        tarn_token token = tarn_lexer_next(&lexer);
        bool semicolon =
            token.kind == TARN_TOKEN_SYMBOL && v->text[token.offset] == ';' && token.offset >= v->copied;
        if (token.kind == TARN_TOKEN_END || (semicolon && has_begun)) break;
        if (token.kind == TARN_TOKEN_UNCLOSED) {
            lexer.offset = v->length;
            break;
        }
        has_begun |= !semicolon;
        TRY(paste_token(v, token, start, pasted_start, err));
    }
    return *pasted_start == SIZE_MAX ? TARN_OK : copy_up_to(v, MAX(lexer.offset, v->copied), err);
}

void tarn_variables_done(tarn_variables *variables) {
    tarn_buffer_done(&variables->pasted);
}
