/* count, sum and avg. Integers, decimals and intervals are added exactly, and checked against their type only
 * at the end, so that the order of the rows never decides whether a sum overflows. */
#include "functions/aggregate/family.h"

/* Rows take turns among this many partial sums, so that neighbours in one group do not wait for each
 * other. */
#define LANES 4
/* A batch of values below this in magnitude cannot overflow 64 bits. */
#define SMALL_MAGNITUDE ((uint64_t)1 << 50)
#define MIN_ROWS_FOR_LANES 256
#define LENIENT 1

/* ---- count ---- */

static void update_count(const tarn_update *u) {
    int64_t *counts = u->states;
    for (size_t g = 0; g < u->few_groups; g++) counts[g] += u->group_sizes[g];
    if (u->few_groups) return;
    const uint32_t *groups = u->groups;
    for (size_t i = 0, count = u->count; i < count; i++) counts[groups[i]]++;
}

static void combine_count(UNUSED const tarn_aggregation *how, void *state, const void *other) {
    *(int64_t *)state += *(const int64_t *)other;
}

static tarn_status finish_count(const tarn_finish *f) {
    memcpy(f->result->data, f->states, f->count * sizeof(int64_t));
    return TARN_OK;
}

static tarn_status resolve_count(tarn_query *q, tarn_expr *call) {
    for (size_t a = 0; tarn_aggregate_option(call) == TARN_REGR_COUNT && a < 2; a++)
        TRY(tarn_arg_expect(q, call, a, "numeric"));
    const tarn_expr *only = call->arg_count == 1 && !call->call.distinct ? call->args[0] : NULL;
    if (only && only->kind == TARN_EXPR_CONSTANT && !tarn_expr_is_null_constant(only)) call->arg_count = 0;
    call->type = tarn_type_of(TARN_BIGINT);
    return TARN_OK;
}

static void describe_count(const tarn_expr *call, tarn_aggregation *how) {
    how->arg_count = how->required_end = tarn_aggregate_arg_count(call);
    how->state_size = sizeof(int64_t);
    how->update = update_count;
    how->combine = combine_count;
    how->finish = finish_count;
}

const tarn_aggregate_family tarn_count_family = {resolve_count, describe_count};

/* ---- Exact sums ---- */

typedef struct {
    tarn_i128 total;
    int64_t count;
} exact_sum;

typedef struct {
    exact_sum sum;
    int64_t wraps; /* how many times 2^128 the total is off by */
} wide_sum;

static inline void add_wide(wide_sum *state, tarn_i128 value) {
    tarn_i128 total;
    if (UNLIKELY(__builtin_add_overflow(state->sum.total, value, &total))) state->wraps += value < 0 ? -1 : 1;
    state->sum.total = total;
}

static ALWAYS_INLINE tarn_i128 value_at(const void *data, size_t width, size_t row) {
    switch (width) {
    case 1: return ((const int8_t *)data)[row];
    case 2: return ((const int16_t *)data)[row];
    case 4: return ((const int32_t *)data)[row];
    case 8: return ((const int64_t *)data)[row];
    default: return ((const tarn_i128 *)data)[row];
    }
}

/* The low word of a value. `*large` gains high bits unless the value is small. */
static ALWAYS_INLINE uint64_t small_value_at(const void *data, size_t width, size_t row, uint64_t *large) {
    if (width < 16) {
        uint64_t value = (uint64_t)value_at(data, width, row);
        if (width == 8) *large |= value + SMALL_MAGNITUDE;
        return value;
    }
    const int64_t *words = (const int64_t *)data + 2 * row;
    large[0] |= (uint64_t)words[0] + SMALL_MAGNITUDE;
    large[1] |= (uint64_t)(words[1] ^ words[0] >> 63);
    return (uint64_t)words[0];
}

/* Adds in 64 bits, and changes nothing if a value turns out too large for that. */
static ALWAYS_INLINE bool add_few_groups(const tarn_update *u, size_t width, bool is_dense) {
    const void *data = u->args[0].data;
    const uint32_t *rows = u->rows, *groups = u->groups;
    uint64_t partial[LANES][TARN_FEW_GROUPS + 1] = {0}, large[2] = {0, 0};
    size_t i = 0, count = u->count;
    if (u->few_groups == 1) {
        uint64_t total = 0;
        for (; i < count; i++) total += small_value_at(data, width, is_dense ? i : rows[i], large);
        partial[0][0] = total;
    }
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            partial[lane][groups[i + lane]] +=
                small_value_at(data, width, is_dense ? i + lane : rows[i + lane], large);
    for (; i < count; i++) partial[0][groups[i]] += small_value_at(data, width, rows[i], large);
    if (large[0] >= 2 * SMALL_MAGNITUDE || large[1]) return false;

    for (size_t g = 0; g < u->few_groups; g++) {
        uint64_t total = 0;
        for (size_t lane = 0; lane < LANES; lane++) total += partial[lane][g];
        exact_sum *state = (exact_sum *)((uint8_t *)u->states + g * u->state_size);
        if (width == 16)
            add_wide((wide_sum *)state, (int64_t)total);
        else
            state->total += (int64_t)total;
        state->count += u->group_sizes[g];
    }
    return true;
}

static ALWAYS_INLINE void add_exact(const tarn_update *u, size_t width) {
    if (u->few_groups && (u->is_dense ? add_few_groups(u, width, true) : add_few_groups(u, width, false)))
        return;
    const void *data = u->args[0].data;
    const uint32_t *rows = u->rows, *groups = u->groups;
    void *states = u->states;
    for (size_t i = 0, count = u->count; i < count; i++) {
        exact_sum *state =
            width == 16 ? &((wide_sum *)states)[groups[i]].sum : &((exact_sum *)states)[groups[i]];
        if (width == 16)
            add_wide((wide_sum *)state, value_at(data, width, rows[i]));
        else
            state->total += value_at(data, width, rows[i]);
        state->count++;
    }
}

static ALWAYS_INLINE void add_any_width(const tarn_update *u) {
    switch (tarn_type_width(u->args[0].type)) {
    case 1: add_exact(u, 1); break;
    case 2: add_exact(u, 2); break;
    case 4: add_exact(u, 4); break;
    case 8: add_exact(u, 8); break;
    default: add_exact(u, 16); break;
    }
}

AVX2 static void update_exact_avx2(const tarn_update *u) {
    add_any_width(u);
}

static void update_exact(const tarn_update *u) {
    if (u->isa == TARN_ISA_AVX2 && u->few_groups == 1)
        update_exact_avx2(u);
    else
        add_any_width(u);
}

static void combine_exact(const tarn_aggregation *how, void *state, const void *other) {
    exact_sum *sum = state;
    sum->count += ((const exact_sum *)other)->count;
    if (how->state_size == sizeof *sum) {
        sum->total += ((const exact_sum *)other)->total;
        return;
    }
    add_wide(state, ((const exact_sum *)other)->total);
    ((wide_sum *)state)->wraps += ((const wide_sum *)other)->wraps;
}

/* The greatest value of an exact type. The least is one further from zero, but for a decimal. */
static tarn_i128 greatest_of(const tarn_type *type) {
    if (type->id == TARN_DECIMAL) return tarn_powers_of_ten[type->precision] - 1;
    return type->id == TARN_YEAR_MONTH ? INT32_MAX : INT64_MAX;
}

static inline bool fits(const tarn_type *type, tarn_i128 greatest, tarn_i128 value) {
    return value <= greatest && value >= -greatest - (type->id != TARN_DECIMAL);
}

static inline bool has_wrapped(const tarn_finish *f, const exact_sum *sum) {
    return f->state_size == sizeof(wide_sum) && ((const wide_sum *)sum)->wraps;
}

static tarn_status overflow(const tarn_finish *f, size_t group, const char *error_class) {
    f->result->nulls[group] = 1;
    if (tarn_aggregate_detail(f->call) == LENIENT) return TARN_OK;
    const char *name = f->call->call.function->name;
    return tarn_fail(f->err, TARN_INVALID, error_class, "%s overflows %s; try_%s gives NULL instead", name,
                     tarn_type_name(f->call->type).text,
                     tarn_aggregate_option(f->call) == TARN_SUM ? "sum" : "avg");
}

static tarn_status finish_exact_sum(const tarn_finish *f) {
    const tarn_type *type = f->call->type;
    int option = tarn_aggregate_option(f->call);
    /* Without ANSI mode, a sum of integers wraps around. */
    bool wraps = type->id == TARN_BIGINT && option == TARN_SUM && tarn_aggregate_detail(f->call) == LENIENT;
    tarn_i128 greatest = greatest_of(type);
    uint8_t *nulls = f->result->nulls;
    const uint8_t *states = f->states;
    void *results = f->result->data;
    size_t width = tarn_type_width(type), stride = f->state_size;
    for (size_t g = 0, count = f->count; g < count; g++) {
        const exact_sum *sum = (const exact_sum *)(states + g * stride);
        nulls[g] = !sum->count && option != TARN_COUNT_IF;
        if (width == 16) ((tarn_i128 *)results)[g] = sum->total;
        if (width == 8) ((int64_t *)results)[g] = (int64_t)sum->total;
        if (width == 4) ((int32_t *)results)[g] = (int32_t)sum->total;
        if (UNLIKELY(!fits(type, greatest, sum->total) || has_wrapped(f, sum)) && !wraps)
            TRY(overflow(f, g,
                         tarn_type_is_numeric(type) ? "ARITHMETIC_OVERFLOW"
                                                    : "INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION"));
    }
    return TARN_OK;
}

/* total * factor / count, rounded half away from zero; false if that overflows. The factor is small. */
static bool scaled_mean(tarn_i128 total, int64_t factor, int64_t count, tarn_i128 *out) {
    int64_t scaled;
    if (!__builtin_mul_overflow(total, 2 * factor, &scaled)) {
        int64_t doubled = scaled / count;
        *out = doubled / 2 + doubled % 2;
        return true;
    }
    tarn_i128 doubled = total % count * factor * 2 / count, whole;
    if (__builtin_mul_overflow(total / count, factor, &whole)) return false;
    bool overflows = __builtin_add_overflow(whole, doubled / 2 + doubled % 2, &whole);
    *out = whole;
    return !overflows;
}

static tarn_status finish_exact_mean(const tarn_finish *f) {
    const tarn_type *type = f->call->type;
    int64_t factor = (int64_t)tarn_powers_of_ten[type->scale - f->call->args[0]->type->scale];
    tarn_i128 greatest = greatest_of(type), greatest_total = tarn_powers_of_ten[TARN_MAX_PRECISION] - 1;
    for (size_t g = 0; g < f->count; g++) {
        const exact_sum *sum = tarn_finish_state(f, g);
        f->result->nulls[g] = !sum->count;
        if (type->id == TARN_DOUBLE) {
            double total =
                sum->total == (int64_t)sum->total ? (double)(int64_t)sum->total : (double)sum->total;
            ((double *)f->result->data)[g] = total / (double)MAX(sum->count, 1);
            continue;
        }
        tarn_i128 mean = 0;
        if (has_wrapped(f, sum) || !fits(type, greatest_total, sum->total))
            TRY(overflow(f, g, "ARITHMETIC_OVERFLOW"));
        else if (sum->count &&
                 !(scaled_mean(sum->total, factor, sum->count, &mean) && fits(type, greatest, mean)))
            TRY(overflow(f, g, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"));
        tarn_finish_integer(f, g, f->result->nulls[g] ? 0 : mean);
    }
    return TARN_OK;
}

/* ---- Sums of doubles ---- */

typedef struct {
    double total;
    int64_t count;
} real_sum;

static void update_real(const tarn_update *u) {
    const double *data = u->args[0].data;
    const uint32_t *rows = u->rows, *groups = u->groups;
    real_sum *states = u->states;
    size_t count = u->count;
    /* A short input is added in its own order, which rounds as Spark does. */
    if (!u->few_groups || count < MIN_ROWS_FOR_LANES) {
        for (size_t i = 0; i < count; i++) {
            states[groups[i]].total += data[rows[i]];
            states[groups[i]].count++;
        }
        return;
    }
    double partial[LANES][TARN_FEW_GROUPS + 1] = {0};
    for (size_t i = 0; i < count; i++) partial[i % LANES][groups[i]] += data[rows[i]];
    for (size_t g = 0; g < u->few_groups; g++) {
        for (size_t lane = 0; lane < LANES; lane++) states[g].total += partial[lane][g];
        states[g].count += u->group_sizes[g];
    }
}

static void combine_real(UNUSED const tarn_aggregation *how, void *state, const void *other) {
    ((real_sum *)state)->total += ((const real_sum *)other)->total;
    ((real_sum *)state)->count += ((const real_sum *)other)->count;
}

static bool is_mean(const tarn_expr *call) {
    int option = tarn_aggregate_option(call);
    return option != TARN_SUM && option != TARN_TRY_SUM && option != TARN_COUNT_IF;
}

static tarn_status finish_real(const tarn_finish *f) {
    const real_sum *sums = f->states;
    bool divides = is_mean(f->call);
    for (size_t g = 0; g < f->count; g++) {
        f->result->nulls[g] = !sums[g].count;
        ((double *)f->result->data)[g] =
            sums[g].total / (divides && sums[g].count ? (double)sums[g].count : 1);
    }
    return TARN_OK;
}

/* ---- Resolving ---- */

tarn_status tarn_arg_expect_summable(tarn_query *q, tarn_expr *call, size_t index) {
    tarn_type_id id = call->args[index]->type->id;
    if (id == TARN_TIMESTAMP)
        return tarn_cast(q, &call->args[index], tarn_type_of(TARN_DOUBLE), TARN_CAST_ANSI);
    return id == TARN_YEAR_MONTH || id == TARN_DAY_TIME ? TARN_OK
                                                        : tarn_arg_expect(q, call, index, "numeric");
}

static const tarn_type *result_type(const tarn_type *input, bool mean) {
    if (input->id == TARN_DECIMAL)
        return tarn_type_decimal(MIN(input->precision + (mean ? 4 : 10), TARN_MAX_PRECISION),
                                 MIN(input->scale + (mean ? 4 : 0), TARN_MAX_PRECISION));
    if (!tarn_type_is_numeric(input)) return mean ? tarn_type_of(input->id) : input;
    return tarn_type_of(tarn_type_is_integer(input) && !mean ? TARN_BIGINT : TARN_DOUBLE);
}

static tarn_status resolve_sum(tarn_query *q, tarn_expr *call) {
    int option = tarn_aggregate_option(call);
    if (option == TARN_COUNT_IF) {
        call->type = tarn_type_of(TARN_BIGINT);
        return tarn_arg_expect(q, call, 0, "boolean");
    }
    if (call->arg_count == 2) TRY(tarn_arg_expect(q, call, 1, "numeric"));
    TRY(call->arg_count == 2 ? tarn_arg_expect(q, call, 0, "numeric") : tarn_arg_expect_summable(q, call, 0));
    if (option == TARN_REGR_AVGX) { /* the one to average goes first */
        tarn_expr *y = call->args[0];
        call->args[0] = call->args[1];
        call->args[1] = y;
    }
    if (call->args[0]->type->id == TARN_FLOAT) TRY(tarn_arg_cast(q, call, 0, tarn_type_of(TARN_DOUBLE)));
    call->type = result_type(call->args[0]->type, is_mean(call));
    if (option == TARN_TRY_SUM || option == TARN_TRY_AVG ||
        (!q->settings->ansi && tarn_type_is_numeric(call->type)))
        tarn_aggregate_set_detail(call, LENIENT);
    return TARN_OK;
}

static void describe_sum(const tarn_expr *call, tarn_aggregation *how) {
    tarn_storage storage = tarn_type_storage(call->args[0]->type);
    bool is_real = storage == TARN_F64;
    how->arg_count = how->required_end = tarn_aggregate_arg_count(call);
    how->state_size = is_real                ? sizeof(real_sum)
                      : storage == TARN_I128 ? sizeof(wide_sum)
                                             : sizeof(exact_sum);
    how->update = is_real ? update_real : update_exact;
    how->combine = is_real ? combine_real : combine_exact;
    how->finish = is_real ? finish_real : is_mean(call) ? finish_exact_mean : finish_exact_sum;
}

const tarn_aggregate_family tarn_sum_family = {resolve_sum, describe_sum};
