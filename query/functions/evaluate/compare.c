/* Comparisons. All six reduce to "equal" and "less", by swapping the operands and negating the result. */
#include "functions/evaluate/node.h"
#include "functions/nested.h"

#define COMPARE(T, is_less, is_equal) \
    for (size_t i = 0; i < rows; i++) { \
        T x = ((const T *)left)[i], y = ((const T *)right)[i]; \
        out[i] = (less ? (is_less) : (is_equal)) ^ negate; \
    }
#define COMPARE_INTEGERS(T) COMPARE(T, x < y, x == y)

/* NaN equals itself and is above all else. */
#define COMPARE_REALS(T) COMPARE(T, !(x >= y) & !isnan(x), (x == y) | (!!isnan(x) & !!isnan(y)))

static ALWAYS_INLINE void compare(const tarn_vector *a, const tarn_vector *b, size_t rows, bool less,
                                  uint8_t negate, uint8_t *restrict out) {
    const void *left = a->data, *right = b->data;
    const tarn_string *left_text = left, *right_text = right;
    switch (tarn_type_storage(a->type)) {
    case TARN_I8: COMPARE_INTEGERS(int8_t); break;
    case TARN_I16: COMPARE_INTEGERS(int16_t); break;
    case TARN_I32: COMPARE_INTEGERS(int32_t); break;
    case TARN_I64: COMPARE_INTEGERS(int64_t); break;
    case TARN_I128: COMPARE_INTEGERS(tarn_i128); break;
    case TARN_F32: COMPARE_REALS(float); break;
    case TARN_F64: COMPARE_REALS(double); break;
    case TARN_VIEWS:
        for (size_t i = 0; i < rows; i++)
            out[i] = negate ^ (less ? tarn_string_compare(&left_text[i], &right_text[i]) < 0
                                    : tarn_string_equal(&left_text[i], &right_text[i]));
        break;
    default:
        for (size_t i = 0; i < rows; i++) {
            int order = tarn_vector_compare(a, i, b, i);
            out[i] = negate ^ (less ? order < 0 : order == 0);
        }
    }
}

AVX2 static void compare_avx2(const tarn_vector *a, const tarn_vector *b, size_t rows, bool less,
                              uint8_t negate, uint8_t *out) {
    compare(a, b, rows, less, negate, out);
}

void tarn_compare_rows(tarn_isa isa, tarn_comparison comparison, const tarn_vector *a, const tarn_vector *b,
                       size_t rows, uint8_t *out) {
    bool swap = comparison == TARN_GT || comparison == TARN_LE;
    bool negate = comparison == TARN_NE || comparison == TARN_GE || comparison == TARN_LE;
    if (isa == TARN_ISA_AVX2)
        compare_avx2(swap ? b : a, swap ? a : b, rows, comparison > TARN_NE, negate, out);
    else
        compare(swap ? b : a, swap ? a : b, rows, comparison > TARN_NE, negate, out);
}

/* One unsigned comparison tests both ends. */
#define RANGE_LOOP(U) \
    for (size_t i = 0; i < rows; i++) out[i] = ((U)(((const U *)data)[i] - (U)low) <= (U)span) ^ negate

static ALWAYS_INLINE void test_range(const void *data, size_t width, uint64_t low, uint64_t span,
                                     uint8_t negate, size_t rows, uint8_t *restrict out) {
    switch (width) {
    case 1: RANGE_LOOP(uint8_t); break;
    case 2: RANGE_LOOP(uint16_t); break;
    case 4: RANGE_LOOP(uint32_t); break;
    default: RANGE_LOOP(uint64_t); break;
    }
}

AVX2 static void test_range_avx2(const void *data, size_t width, uint64_t low, uint64_t span, uint8_t negate,
                                 size_t rows, uint8_t *out) {
    test_range(data, width, low, span, negate, rows, out);
}

void tarn_test_range(tarn_isa isa, const tarn_range_test *test, const tarn_vector *v, size_t rows,
                     uint8_t *out) {
    size_t width = tarn_type_width(v->type);
    tarn_i128 limit = (tarn_i128)1 << (8 * width - 1);
    tarn_i128 low = MAX(test->low, -limit), high = MIN(test->high, limit - 1);
    if (low > high)
        memset(out, test->negated, rows);
    else if (isa == TARN_ISA_AVX2)
        test_range_avx2(v->data, width, (uint64_t)low, (uint64_t)(high - low), test->negated, rows, out);
    else
        test_range(v->data, width, (uint64_t)low, (uint64_t)(high - low), test->negated, rows, out);
}

/* A short constant is equal only to the same two words. */
static void equal_short_text(const tarn_string *texts, tarn_string wanted, uint8_t negate, size_t rows,
                             uint8_t *restrict out) {
    for (size_t i = 0; i < rows; i++)
        out[i] = !((texts[i].words[0] ^ wanted.words[0]) | (texts[i].words[1] ^ wanted.words[1])) ^ negate;
}

static const tarn_string *short_text_constant(const tarn_expr *expr) {
    if (expr->kind != TARN_EXPR_CONSTANT || tarn_type_storage(expr->type) != TARN_VIEWS) return NULL;
    const tarn_string *text = expr->constant->data;
    return text->length <= TARN_INLINE_BYTES && !tarn_expr_is_null_constant(expr) ? text : NULL;
}

tarn_status tarn_evaluate_comparison(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                     tarn_vector *out) {
    bool null_safe = node->expr->kind == TARN_EXPR_SAME;
    tarn_comparison comparison = null_safe ? TARN_EQ : node->expr->comparison;
    size_t rows = frame->rows;
    tarn_vector a, b = {0};
    TRY(tarn_evaluate_flat(p, node->args[0], frame, &a));
    TRY(tarn_vector_alloc(&p->scratch, node->expr->type, rows, out, p->err));
    uint8_t *results = out->data;

    const tarn_string *text = comparison <= TARN_NE ? short_text_constant(node->expr->args[1]) : NULL;
    if (node->range) {
        tarn_test_range(p->query->env.isa, node->range, &a, rows, results);
    } else if (text) {
        equal_short_text(a.data, *text, comparison == TARN_NE, rows, results);
    } else {
        TRY(tarn_evaluate_flat(p, node->args[1], frame, &b));
        tarn_compare_rows(p->query->env.isa, comparison, &a, &b, rows, results);
    }
    if (!null_safe) return tarn_either_null(&p->scratch, a.nulls, b.nulls, rows, &out->nulls, p->err);
    for (size_t row = 0; row < rows && (a.nulls || b.nulls); row++) {
        int nulls = (a.nulls && a.nulls[row]) + (b.nulls && b.nulls[row]);
        results[row] = nulls ? nulls == 2 : results[row];
    }
    return TARN_OK;
}
