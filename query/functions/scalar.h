/* The contract of a scalar function: its entry in a table, and the code that computes it.
 *
 *     static tarn_status repeat_row(tarn_call *c, size_t row) {
 *         tarn_text text = tarn_arg_text(c, 0, row);
 *         for (int32_t n = TARN_ARG(int32_t, c, 1)[row]; n > 0; n--)
 *             TRY(tarn_buffer_append(&c->text, text.data, text.length, c->err));
 *         return tarn_return_buffer(c, row);
 *     }
 *     TARN_FUNCTION("repeat", TARN_PURE, "repeat(text, count)", "The text, `count` times over.",
 *                   {"string, int", "string", repeat_row}),
 *
 * Casts, constants, dictionaries, unselected rows and null propagation are the evaluator's work. */
#pragma once

#include "core/column.h"
#include "functions/arguments.h"

typedef struct tarn_overload tarn_overload;
typedef struct tarn_call_site tarn_call_site;

/* One run of a function over `rows` rows: at least 1, and inside a lambda maybe more than a batch holds. */
typedef struct {
    size_t rows, arg_count;
    const tarn_vector *args; /* all flat, constants too; a lambda's is zeroed */
    /* Flat, of the call's type, to be filled in. For a strict function `nulls` already marks the rows with a
     * null argument, and may be shared with it: change it only by tarn_return_null. A kernel may instead
     * replace the whole by a vector of any shape that borrows from the arguments or `arena`. */
    tarn_vector *result;
    tarn_arena *arena;    /* lasts as long as the result */
    tarn_buffer text;     /* scratch, emptied before each call of a row function */
    tarn_buffer elements; /* scratch, emptied before each run: what the arrays of the result will hold */
    void *state;          /* `state_size` zeroed bytes, kept from batch to batch, for this thread alone */
    bool lenient;         /* tarn_row_error gives null */
    int64_t option;       /* the overload's, or what `resolve` set */
    const tarn_expr *expr;
    const tarn_query *query; /* for settings, `now` and the budget */
    tarn_error *err;         /* the evaluator adds the place in the statement */
    tarn_call_site *site;    /* the evaluator's own */
    bool owns_nulls, has_text_elements;
} tarn_call;

typedef tarn_status (*tarn_row_function)(tarn_call *c, size_t row);
typedef tarn_status (*tarn_kernel)(tarn_call *c);

typedef enum {
    TARN_ERRORS_FAIL,
    TARN_ERRORS_FAIL_IF_ANSI, /* null under spark.sql.ansi.enabled=false */
    TARN_ERRORS_GIVE_NULL,    /* the try_ forms */
} tarn_error_policy;

/* One signature of a function, with either a row function or kernels. Of the overloads that take the call's
 * number of arguments, the one that needs the mildest casts is chosen; on a tie, the first. */
struct tarn_overload {
    /* Parameters with commas between, each a kind of arguments.h. The last ones may be marked: "int=1" and
     * "string=' '" have a default, "int?" may be absent, "string..." stands for any number. */
    const char *parameters;
    const char *result;    /* a flat type, "decimal(8,6)", "array<string>", or "$1": the first argument's */
    tarn_row_function row; /* called for each row; if the function is strict, each without a null argument */
    tarn_kernel kernels[TARN_ISA_COUNT]; /* called once; without an AVX2 twin, the first serves both */
    tarn_error_policy errors;
    int64_t option; /* lets several functions share code */
    size_t state_size;
    tarn_kernel prepare; /* once for each thread, before the first rows; see tarn_arg_constant_value */
    void (*release)(void *state); /* also on state that is still zeroed */
};

/* ---- Tables. Each area has one, which ends with {0} and is listed in registry.c. ---- */

#define TARN_STRICT TARN_FUNCTION_STRICT
#define TARN_PURE (TARN_FUNCTION_STRICT | TARN_FUNCTION_INFALLIBLE)

/* A function whose `resolve` ends with tarn_resolve_overloads or tarn_call_choose. */
#define TARN_RESOLVED(name_, min, max, flags_, resolve_, usage_, summary_, ...) \
    { \
        .name = name_, .min_args = min, .max_args = max, .flags = flags_, .usage = usage_, \
        .summary = summary_, .resolve = resolve_, .implementation = (const tarn_overload[]) { \
            __VA_ARGS__, { \
                0 \
            } \
        } \
    }

/* A function that its overloads describe in full. */
#define TARN_FUNCTION(name, flags, usage, summary, ...) \
    TARN_RESOLVED(name, 0, TARN_ANY_COUNT, flags, tarn_resolve_overloads, usage, summary, __VA_ARGS__)

/* A function whose `resolve` always replaces the call by another expression. */
#define TARN_REWRITTEN(name_, min, max, resolve_, usage_, summary_) \
    { \
        .name = name_, .min_args = min, .max_args = max, .usage = usage_, .summary = summary_, \
        .resolve = resolve_ \
    }

/* Another name for a function of any kind. It has no `resolve`: tarn_function_find gives the target. */
#define TARN_ALIAS(name_, target) \
    { \
        .name = name_, .usage = name_ "(...)", .summary = "Another name for `" target "`.", \
        .implementation = target \
    }

extern const tarn_function tarn_datetime_functions[], tarn_json_functions[], tarn_aggregate_functions[],
    tarn_window_functions[], tarn_generator_functions[];

extern const tarn_function tarn_datetime_arithmetic_functions[], tarn_datetime_making_functions[],
    tarn_datetime_pattern_functions[], tarn_text_parsing_functions[], tarn_text_printing_functions[];

/* ---- Resolving ---- */

/* Chooses an overload, casts the arguments to it, adds defaults, and sets the call's type. */
MUST_USE tarn_status tarn_resolve_overloads(tarn_query *q, tarn_expr **call);

/* Chooses overload number `index`, whose `parameters` and `result` may be NULL, for arguments already
 * cast. */
void tarn_call_choose(const tarn_query *q, tarn_expr *call, size_t index, const tarn_type *type);

/* After choosing: replaces the overload's `option` (48 bits at most), or makes row errors give null. */
void tarn_call_set_option(tarn_expr *call, int64_t option);
void tarn_call_set_lenient(tarn_expr *call);

/* What a resolved scalar call runs. */
const tarn_overload *tarn_call_overload(const tarn_expr *call, bool *lenient, int64_t *option);

/* Replaces `*call` by a call of a function that need not be in any table, at the same position. */
MUST_USE tarn_status tarn_call_replace(tarn_query *q, tarn_expr **call, const tarn_function *function,
                                       tarn_expr *const *args, size_t count);

/* Resolves a call of two arguments for `sign` '+', '-', '*' or '/' when one is a date, time, timestamp or
 * interval. Neither has been cast: the other may be a string or a NULL. With `is_try`, errors give null. */
MUST_USE tarn_status tarn_resolve_temporal_arithmetic(tarn_query *q, char sign, bool is_try,
                                                      tarn_expr **call);

/* ---- Kernels ---- */

/* Builds an ALWAYS_INLINE `body(tarn_call *)` for each instruction set: `.kernels = TARN_TWINS(body)`.
 * A kernel sees null rows too. They hold any number, and must not fail. */
#define TARN_DEFINE_TWINS(body) \
    static tarn_status body##_portable(tarn_call *c) { \
        return body(c); \
    } \
    AVX2 static tarn_status body##_avx2(tarn_call *c) { \
        return body(c); \
    }
#define TARN_TWINS(body) \
    { body##_portable, body##_avx2 }

/* Makes `c->result` a new vector of `type`, null wherever an argument is if `strict`. */
MUST_USE tarn_status tarn_result_begin(tarn_call *c, const tarn_type *type, bool strict);

/* What the evaluator does with a row function. Call it from a kernel to have a hot one inlined. */
static ALWAYS_INLINE tarn_status tarn_each_row(tarn_call *c, tarn_row_function function) {
    const uint8_t *skipped = c->result->nulls;
    for (size_t row = 0, rows = c->rows; row < rows; row++) {
        if (skipped && skipped[row]) continue;
        c->text.size = 0;
        TRY(function(c, row));
    }
    return TARN_OK;
}

#define TARN_ARG(T, c, index) ((const T *)(c)->args[index].data)
#define TARN_RESULT(T, c) ((T *)(c)->result->data)

typedef struct {
    const char *data; /* TARN_PADDING bytes past the end may be read */
    size_t length;
} tarn_text;

static inline tarn_text tarn_text_of(const tarn_string *s) {
    return (tarn_text){tarn_string_data(s), s->length};
}

static inline tarn_text tarn_arg_text(const tarn_call *c, size_t index, size_t row) {
    return tarn_text_of(&TARN_ARG(tarn_string, c, index)[row]);
}

/* Any type that is stored as an integer, decimals of either width included. */
static inline tarn_i128 tarn_integer_at(const tarn_vector *flat, size_t row) {
    switch (tarn_type_storage(flat->type)) {
    case TARN_I8: return ((const int8_t *)flat->data)[row];
    case TARN_I16: return ((const int16_t *)flat->data)[row];
    case TARN_I32: return ((const int32_t *)flat->data)[row];
    case TARN_I64: return ((const int64_t *)flat->data)[row];
    default: return ((const tarn_i128 *)flat->data)[row];
    }
}

static inline bool tarn_arg_is_null(const tarn_call *c, size_t index, size_t row) {
    return c->args[index].nulls && c->args[index].nulls[row];
}

static inline bool tarn_result_is_null(const tarn_call *c, size_t row) {
    return c->result->nulls && c->result->nulls[row];
}

/* Whether the argument is the same in every row of every batch. */
static inline bool tarn_arg_is_constant(const tarn_call *c, size_t index) {
    return c->expr->args[index]->kind == TARN_EXPR_CONSTANT;
}

/* For `prepare`: whether an argument of a flat type is a constant other than null, and its value. */
bool tarn_arg_constant_value(const tarn_call *c, size_t index, tarn_value *out);

/* Compares two flat vectors of one type, whatever their nulls. */
void tarn_compare_rows(tarn_isa isa, tarn_comparison comparison, const tarn_vector *a, const tarn_vector *b,
                       size_t rows, uint8_t *out);

/* ---- Results ---- */

#define tarn_return(T, c, row, ...) (TARN_RESULT(T, c)[row] = (__VA_ARGS__), TARN_OK)

MUST_USE tarn_status tarn_return_null(tarn_call *c, size_t row);

/* Stores the low bits of `value`, in the width of the result's type. */
static inline tarn_status tarn_return_integer(tarn_call *c, size_t row, tarn_i128 value) {
    switch (tarn_type_storage(c->result->type)) {
    case TARN_I8: return tarn_return(int8_t, c, row, (int8_t)value);
    case TARN_I16: return tarn_return(int16_t, c, row, (int16_t)value);
    case TARN_I32: return tarn_return(int32_t, c, row, (int32_t)value);
    case TARN_I64: return tarn_return(int64_t, c, row, (int64_t)value);
    default: return tarn_return(tarn_i128, c, row, value);
    }
}

/* Text that outlasts the result and is padded: a part of an argument, or in `c->arena`. It is not copied. */
static inline tarn_status tarn_return_view(tarn_call *c, size_t row, const char *text, size_t length) {
    return tarn_return(tarn_string, c, row, tarn_string_of_padded(text, length));
}

MUST_USE tarn_status tarn_return_copy(tarn_call *c, size_t row, const void *text, size_t length);

MUST_USE static inline tarn_status tarn_return_buffer(tarn_call *c, size_t row) {
    return tarn_return_copy(c, row, c->text.data, c->text.size);
}

/* Room in `c->arena` for a text of `length` bytes; fails if no string can be that long. */
MUST_USE static inline tarn_status tarn_result_room(tarn_call *c, size_t length, char **out) {
    if (UNLIKELY(length > TARN_MAX_STRING_BYTES))
        return tarn_fail(c->err, TARN_INVALID, "EXCEED_LIMIT_LENGTH",
                         "a string cannot be longer than %d bytes", TARN_MAX_STRING_BYTES);
    TRY_ALLOC(*out = tarn_arena_bytes(c->arena, length), c->err);
    return TARN_OK;
}

/* For a result that is an array of strings: adds an element, copied, to the array of `row`, which starts
 * empty. Rows must come in order. NULL `text` adds a null. */
MUST_USE tarn_status tarn_return_element(tarn_call *c, size_t row, const char *text, size_t length);

/* The same without a copy, for text that outlasts the result. */
MUST_USE static inline tarn_status tarn_return_element_view(tarn_call *c, size_t row, tarn_string element) {
    tarn_range *range = &TARN_RESULT(tarn_range, c)[row];
    if (!range->length++) range->offset = (uint32_t)(c->elements.size / sizeof element);
    c->has_text_elements = true;
    TRY(tarn_buffer_reserve(&c->elements, c->elements.size + sizeof element, c->err));
    uint64_t *words = (uint64_t *)(c->elements.data + c->elements.size);
    words[0] = element.words[0], words[1] = element.words[1];
    c->elements.size += sizeof element;
    return TARN_OK;
}

/* For a kernel with any nested result: an empty column of the result's type. Append one value for every row,
 * null rows too; the evaluator takes the result from it. */
MUST_USE tarn_status tarn_result_builder(tarn_call *c, tarn_column **out);

/* Fails with TARN_INVALID; or, if the call is lenient, makes the row null and yields TARN_OK. */
#define tarn_row_error(c, row, error_class, ...) \
    ((c)->lenient ? tarn_return_null(c, row) : tarn_fail((c)->err, TARN_INVALID, error_class, __VA_ARGS__))

/* Passes on the status of a helper that failed for this row; if the call is lenient, TARN_INVALID is null. */
MUST_USE static inline tarn_status tarn_row_failed(tarn_call *c, size_t row, tarn_status status) {
    return status == TARN_INVALID && c->lenient ? tarn_return_null(c, row) : status;
}

/* Evaluates the lambda that is argument `index` for `count` rows. `parameters` has a vector of `count` rows
 * for each of its parameters; row i takes its other columns from row `outer_rows[i]` of the call. `*out` is
 * flat, and lasts as long as the result. */
MUST_USE tarn_status tarn_call_lambda(tarn_call *c, size_t index, const tarn_vector *parameters,
                                      const uint32_t *outer_rows, size_t count, tarn_vector *out);
