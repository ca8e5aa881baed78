/* Percentiles and the mode. They see each group's values in order, each with the number of its repeats. */
#include "functions/aggregate/family.h"

static void describe_ordered(const tarn_expr *call, tarn_aggregation *how) {
    how->sorted_count = 1;
    how->descending = tarn_aggregate_order(call).descending;
    how->extra = TARN_EXTRA_REPEATS;
}

/* ---- Percentiles: the arguments are the value, the frequency if one is given, and the fractions ---- */

typedef struct {
    const tarn_finish *finish;
    const double *fractions;
    size_t fraction_count;
    int64_t *ranks; /* for each row of the group: how many values come up to and with it */
    tarn_range rows;
} percentiles;

static bool has_frequency(const tarn_expr *call) {
    return tarn_aggregate_option(call) == TARN_PERCENTILE && tarn_aggregate_arg_count(call) == 3;
}

static tarn_status rank_rows(percentiles *p, int64_t *total) {
    const tarn_finish *f = p->finish;
    const int64_t *frequencies = has_frequency(f->call) ? f->args[1].data : NULL;
    const int64_t *repeats = f->args[frequencies ? 2 : 1].data;
    *total = 0;
    for (size_t i = 0; i < p->rows.length; i++) {
        size_t row = p->rows.offset + i;
        int64_t weight = frequencies ? frequencies[row] : 1;
        if (weight < 0)
            return tarn_fail(f->err, TARN_INVALID, "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION",
                             "percentile was given the negative frequency %" PRId64, weight);
        if (__builtin_mul_overflow(weight, repeats[row], &weight) ||
            __builtin_add_overflow(*total, weight, total))
            return tarn_fail(f->err, TARN_INVALID, "ARITHMETIC_OVERFLOW",
                             "the frequencies of percentile overflow");
        p->ranks[i] = *total;
    }
    return TARN_OK;
}

/* The row that holds the value with `rank` values before it. */
static uint32_t row_at_rank(const percentiles *p, double rank) {
    uint32_t low = 0, high = p->rows.length - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if ((double)p->ranks[middle] > rank)
            high = middle;
        else
            low = middle + 1;
    }
    return p->rows.offset + low;
}

static uint32_t nearest_row(const percentiles *p, double fraction, int64_t total) {
    return row_at_rank(p, ceil(fraction * (double)total) - 1);
}

static double real_at(const tarn_vector *values, size_t row) {
    tarn_value value = tarn_vector_get(values, row);
    if (tarn_type_is_floating(values->type)) return value.real;
    return (double)((long double)value.integer / (long double)tarn_powers_of_ten[values->type->scale]);
}

static double percentile_of(const percentiles *p, double fraction, int64_t total) {
    const tarn_vector *values = p->finish->args;
    if (tarn_aggregate_option(p->finish->call) == TARN_PERCENTILE_DISC)
        return real_at(values, nearest_row(p, fraction, total));
    double place = (double)(total - 1) * fraction, below = floor(place), above = ceil(place);
    double low = real_at(values, row_at_rank(p, below)), high = real_at(values, row_at_rank(p, above));
    return below == above || low == high ? low : (above - place) * low + (place - below) * high;
}

static void write_percentile(const percentiles *p, double fraction, int64_t total, tarn_vector *out,
                             size_t row) {
    tarn_value value = {0};
    if (tarn_aggregate_option(p->finish->call) == TARN_PERCENTILE_APPROX)
        value = tarn_vector_get(p->finish->args, nearest_row(p, fraction, total));
    else if (out->type->id == TARN_DOUBLE)
        value.real = percentile_of(p, fraction, total);
    else
        value.integer = (tarn_i128)percentile_of(p, fraction, total);
    tarn_vector_set(out, row, &value);
}

static void read_fractions(const tarn_expr *call, percentiles *p) {
    static const double half = 0.5;
    p->fractions = &half;
    p->fraction_count = 1;
    if (tarn_aggregate_option(call) == TARN_MEDIAN) return;
    const tarn_vector *given = call->args[has_frequency(call) ? 2 : 1]->constant;
    p->fractions = given->data;
    if (given->type->id != TARN_ARRAY) return;
    const tarn_range *range = given->data;
    p->fractions = (const double *)given->children[0].data + range->offset;
    p->fraction_count = range->length;
}

static tarn_status finish_percentiles(const tarn_finish *f) {
    percentiles p = {f};
    read_fractions(f->call, &p);
    uint32_t longest = 1;
    for (size_t g = 0; g < f->count; g++) longest = MAX(longest, f->ranges[g].length);
    NEW_RAW(p.ranks, longest, f->arena, f->err);
    bool is_array = f->call->type->id == TARN_ARRAY;
    tarn_vector *out = is_array ? f->result->children : f->result;
    size_t count = f->count * p.fraction_count;
    if (is_array) TRY(tarn_vector_alloc(f->arena, f->call->type->fields[0].type, count, out, f->err));
    memset(out->data, 0, count * tarn_type_width(out->type));
    for (size_t g = 0; g < f->count; g++) {
        int64_t total;
        p.rows = f->ranges[g];
        TRY(rank_rows(&p, &total));
        f->result->nulls[g] = !total || !p.fraction_count;
        size_t first = g * p.fraction_count, length = total ? p.fraction_count : 0;
        if (is_array) ((tarn_range *)f->result->data)[g] = (tarn_range){(uint32_t)first, (uint32_t)length};
        for (size_t i = 0; i < length; i++) write_percentile(&p, p.fractions[i], total, out, first + i);
    }
    return TARN_OK;
}

static tarn_status fold_fractions(tarn_query *q, tarn_expr *call, size_t index) {
    bool is_array = call->args[index]->type->id == TARN_ARRAY;
    if (is_array) {
        const tarn_type *doubles;
        TRY_ALLOC(doubles = tarn_type_array(&q->arena, tarn_type_of(TARN_DOUBLE)), q->err);
        TRY(tarn_arg_cast(q, call, index, doubles));
    }
    TRY(tarn_arg_fold(q, call, index, is_array ? "array" : "double", NULL));
    if (tarn_expr_is_null_constant(call->args[index]))
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.UNEXPECTED_NULL",
                               "the percentage of %s must not be null", call->call.function->name);
    percentiles p;
    read_fractions(call, &p);
    for (size_t i = 0; i < p.fraction_count; i++)
        if (!(p.fractions[i] >= 0 && p.fractions[i] <= 1))
            return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                                   "the percentage of %s must be between 0 and 1, not %g",
                                   call->call.function->name, p.fractions[i]);
    if (is_array) TRY_ALLOC(call->type = tarn_type_array(&q->arena, call->type), q->err);
    return TARN_OK;
}

static tarn_status check_accuracy(tarn_query *q, tarn_expr *call) {
    tarn_value accuracy;
    TRY(tarn_arg_fold(q, call, 2, "bigint", &accuracy));
    if (!accuracy.is_null && accuracy.integer > 0 && accuracy.integer <= INT32_MAX) return TARN_OK;
    return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                           "the accuracy of percentile_approx must be between 1 and %d", INT32_MAX);
}

static tarn_status resolve_percentile(tarn_query *q, tarn_expr *call) {
    int option = tarn_aggregate_option(call);
    const tarn_type *type = call->args[0]->type;
    bool is_approximate = option == TARN_PERCENTILE_APPROX;
    if (!is_approximate || (type->id != TARN_DATE && !tarn_type_is_timestamp(type)))
        TRY(tarn_arg_expect_summable(q, call, 0));
    type = call->args[0]->type;
    call->type = is_approximate ? type : tarn_type_of(tarn_type_is_numeric(type) ? TARN_DOUBLE : type->id);
    if (is_approximate && call->arg_count == 3) TRY(check_accuracy(q, call));
    if (has_frequency(call)) {
        TRY(tarn_arg_expect(q, call, 2, "integral"));
        TRY(tarn_arg_cast(q, call, 2, tarn_type_of(TARN_BIGINT)));
        tarn_expr *fractions = call->args[1];
        call->args[1] = call->args[2];
        call->args[2] = fractions;
    }
    return option == TARN_MEDIAN ? TARN_OK : fold_fractions(q, call, has_frequency(call) ? 2 : 1);
}

static void describe_percentile(const tarn_expr *call, tarn_aggregation *how) {
    describe_ordered(call, how);
    how->arg_count = how->required_end = 1 + has_frequency(call);
    how->finish = finish_percentiles;
    percentiles p;
    read_fractions(call, &p);
    how->fractions = p.fractions;
    how->fraction_count = has_frequency(call) ? 0 : p.fraction_count;
}

const tarn_aggregate_family tarn_percentile_family = {resolve_percentile, describe_percentile};

/* ---- mode: among the commonest values, the first in order ---- */

static tarn_status finish_mode(const tarn_finish *f) {
    const int64_t *repeats = f->args[1].data;
    tarn_held *modes;
    NEW(modes, f->count, f->arena, f->err);
    for (size_t g = 0; g < f->count; g++) {
        int64_t most = 0;
        for (size_t first = f->ranges[g].offset, end = first + f->ranges[g].length, next; first < end;
             first = next) {
            int64_t count = repeats[first];
            for (next = first + 1; next < end && !tarn_vector_compare(f->args, first, f->args, next); next++)
                count += repeats[next];
            if (count > most) modes[g] = tarn_held_of(f->args, first);
            most = MAX(most, count);
        }
    }
    return tarn_held_gather(modes, sizeof *modes, f->count, f->call->type, f->arena, f->result, f->err);
}

static tarn_status resolve_mode(tarn_query *q, tarn_expr *call) {
    if (call->arg_count == 2) TRY(tarn_arg_fold(q, call, 1, "boolean", NULL));
    call->type = call->args[0]->type;
    return TARN_OK;
}

static void describe_mode(const tarn_expr *call, tarn_aggregation *how) {
    describe_ordered(call, how);
    how->finish = finish_mode;
}

const tarn_aggregate_family tarn_mode_family = {resolve_mode, describe_mode};
