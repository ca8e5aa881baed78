/* Cuts SQL text into tokens. */
#pragma once

#include "core/base.h"

typedef enum {
    TARN_TOKEN_END,
    TARN_TOKEN_WORD,        /* a keyword or a name: Spark reserves almost none */
    TARN_TOKEN_QUOTED_NAME, /* with its backticks */
    TARN_TOKEN_STRING,      /* with its quotes, and the r of a raw one */
    TARN_TOKEN_NUMBER,      /* with its suffix */
    TARN_TOKEN_SYMBOL,      /* also the two ends of a hint */
    TARN_TOKEN_UNCLOSED,    /* a quote or comment that runs to the end */
} tarn_token_kind;

typedef struct {
    tarn_token_kind kind;
    uint32_t offset, length;
    uint32_t partner; /* the parser's: for "(", the index of its ")"; for "?", its number */
} tarn_token;

/* Start with `{text, length, offset}`. The text is shorter than 4 GB. */
typedef struct {
    const char *text;
    size_t length, offset;
    bool hint_allowed, in_hint;
} tarn_lexer;

tarn_token tarn_lexer_next(tarn_lexer *lexer);
