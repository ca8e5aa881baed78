/* Most changes of bytes end in the parser. These changes of whole tokens reach the binder and the
 * functions. */
#include <stdlib.h>

#include "core/random.h"
#include "harness.h"
#include "sql/lexer.h"

#define MOST_TOKENS 1024
#define MOST_NAMES 1024

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room)
    __attribute__((weak)); /* replay.c has none */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static const char *const extremes[] = {
    "NULL",
    "0",
    "-1",
    "1",
    "2",
    "39",
    "64",
    "(-128Y)",
    "32767S",
    "2147483647",
    "(-2147483648)",
    "4294967296",
    "9223372036854775807",
    "(-9223372036854775808)",
    "99999999999999999999999999999999999999",
    "0.00000000000000000000000000000000000001",
    "999999999999999999BD",
    "1e308",
    "4.9e-324",
    "double('NaN')",
    "float('-Inf')",
    "-0.0D",
    "''",
    "' '",
    "'%'",
    "'é日本𝄞'",
    "'a long string, out of line'",
    "string(X'F0FF80')",
    "X''",
    "true",
    "DATE '0001-01-01'",
    "date_from_unix_date(2147483647)",
    "date_from_unix_date(-2147483648)",
    "timestamp_micros(9223372036854775807)",
    "timestamp_micros(-9223372036854775808)",
    "TIME '23:59:59.999999'",
    "INTERVAL '-178956970-8' YEAR TO MONTH",
    "INTERVAL '106751991' DAY",
    "make_interval(0, 2147483647, 0, -2147483648)",
    "array()",
    "array(NULL)",
    "array(array(1), NULL)",
    "map()",
    "map(1, NULL)",
    "struct()",
    "struct(NULL, 'a')",
    "(SELECT max(id) FROM range(3))",
    "count(*)",
    "row_number() OVER (ORDER BY 1)",
    "rand(1)",
};

/* Keywords and functions. */
static char *names[MOST_NAMES];
static size_t name_count;

static void keep_name(void *context UNUSED, const char *name) {
    if (name_count < MOST_NAMES) names[name_count++] = strdup(name);
}

static const char *random_name(uint64_t *seed) {
    if (!name_count) {
        SCOPED(fuzz_session_closep) tarn_session *session = fuzz_session_open(NULL);
        for (char letter[] = "a"; *letter <= 'z'; ++*letter)
            tarn_sql_complete(session, "", letter, keep_name, NULL);
    }
    return names[tarn_random_next(seed) % name_count];
}

typedef struct {
    size_t start, end;
} span;

/* A token; or, from a name or an opening parenthesis on, all up to the closing one. */
static span phrase_at(const char *text, const tarn_token *tokens, size_t count, size_t first) {
    size_t last = first + (first + 1 < count && tokens[first].kind == TARN_TOKEN_WORD &&
                           text[tokens[first + 1].offset] == '(');
    for (int depth = 0; last + 1 < count; last++) {
        depth += (text[tokens[last].offset] == '(') - (text[tokens[last].offset] == ')');
        if (depth <= 0) break;
    }
    return (span){tokens[first].offset, tokens[last].offset + tokens[last].length};
}

static size_t splice(char *text, size_t size, size_t room, span old, const char *with, size_t length) {
    size_t new_size = size - (old.end - old.start) + length;
    char *copy = new_size <= room ? strndup(with, length) : NULL;
    bool fits = copy && strlen(copy) == length;
    if (fits) {
        memmove(text + old.start + length, text + old.end, size - old.end);
        memcpy(text + old.start, copy, length);
    }
    free(copy);
    return fits ? new_size : size;
}

static bool is_literal(tarn_token token) {
    return token.kind == TARN_TOKEN_NUMBER || token.kind == TARN_TOKEN_STRING;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    enum { LITERAL_TO_EXTREME, LITERAL_TO_PHRASE, OTHER_FUNCTION, PHRASE_TO_PHRASE, OTHER_BYTES, KINDS };
    char *text = (char *)data;
    tarn_token tokens[MOST_TOKENS];
    tarn_lexer lexer = {text, size};
    size_t count = 0;
    while (count < MOST_TOKENS && (tokens[count] = tarn_lexer_next(&lexer)).kind != TARN_TOKEN_END) count++;
    uint64_t random = seed, kind = tarn_random_next(&random) % (KINDS + 2) % KINDS;
    for (int attempt = 0; count && kind != OTHER_BYTES && attempt < 20; attempt++) {
        size_t chosen = tarn_random_next(&random) % count;
        span old = phrase_at(text, tokens, count, chosen),
             other = phrase_at(text, tokens, count, tarn_random_next(&random) % count);
        bool is_call = tokens[chosen].kind == TARN_TOKEN_WORD && text[old.end - 1] == ')';
        if (kind == OTHER_FUNCTION ? !is_call : kind != PHRASE_TO_PHRASE && !is_literal(tokens[chosen]))
            continue;
        if (kind == PHRASE_TO_PHRASE || (kind == LITERAL_TO_PHRASE && text[other.end - 1] == ')'))
            return splice(text, size, room, old, text + other.start, other.end - other.start);
        const char *with = kind == OTHER_FUNCTION ? random_name(&random)
                                                  : extremes[tarn_random_next(&random) % COUNT_OF(extremes)];
        return splice(text, size, room, (span){old.start, old.start + tokens[chosen].length}, with,
                      strlen(with));
    }
    return LLVMFuzzerMutate(data, size, room);
}
