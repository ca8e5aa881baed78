/* +, -, * and / on dates, times, timestamps and intervals. A call's option is -1 to subtract or divide,
 * else 1. */
#include "functions/datetime/datetime.h"
#include "functions/decimal.h"

/* Any kind of interval, with the operation's sign, in wide fields. */
typedef struct {
    int64_t months, days;
    tarn_i128 micros;
} span;

static span span_at(const tarn_call *c, size_t index, size_t row, int64_t sign) {
    tarn_type_id id = c->args[index].type->id;
    if (id == TARN_YEAR_MONTH) return (span){sign * TARN_ARG(int32_t, c, index)[row]};
    if (id == TARN_DAY_TIME) return (span){.micros = (tarn_i128)sign * TARN_ARG(int64_t, c, index)[row]};
    tarn_interval interval = TARN_ARG(tarn_interval, c, index)[row];
    return (span){sign * interval.months, sign * interval.days, (tarn_i128)sign * interval.micros};
}

/* The whole days of a day-time interval are days of the calendar, however long. */
static span step_at(const tarn_call *c, size_t row) {
    if (c->args[1].type->id != TARN_DAY_TIME) return span_at(c, 1, row, c->option);
    int64_t micros = TARN_ARG(int64_t, c, 1)[row];
    return (span){0, c->option * (micros / TARN_MICROS_PER_DAY), c->option * (micros % TARN_MICROS_PER_DAY)};
}

static tarn_status overflow(tarn_call *c, size_t row) {
    return tarn_row_error(c, row, "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION",
                          "the result of `%s` is out of the range of %s", c->expr->call.function->name,
                          tarn_type_name(c->result->type).text);
}

static tarn_status return_span(tarn_call *c, size_t row, span s) {
    tarn_interval interval = {(int32_t)s.months, (int32_t)s.days, (int64_t)s.micros};
    if (interval.months != s.months || interval.days != s.days || interval.micros != s.micros)
        return overflow(c, row);
    if (c->result->type->id == TARN_INTERVAL) return tarn_return(tarn_interval, c, row, interval);
    return tarn_return_integer(c, row, s.months + s.micros);
}

static tarn_status move_date(tarn_call *c, size_t row) {
    span step = step_at(c, row);
    int32_t days = TARN_ARG(int32_t, c, 0)[row];
    if (step.micros && c->query->settings->ansi)
        return tarn_row_error(
            c, row, "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
            "an interval with a time of day cannot be added to a date; cast the date to a timestamp");
    if (step.months != (int32_t)step.months) return overflow(c, row);
    int64_t moved = step.months ? tarn_add_months(days, (int32_t)step.months) : days;
    return tarn_return_datetime(
        c, row, moved + step.days + tarn_floor_div((int64_t)step.micros, TARN_MICROS_PER_DAY));
}

static tarn_status move_timestamp(tarn_call *c, size_t row) {
    span step = step_at(c, row);
    int64_t moved;
    bool fits = tarn_timestamp_add(tarn_clock_of(c, 0), TARN_ARG(int64_t, c, 0)[row], step.months, step.days,
                                   step.micros, &moved);
    return tarn_return_datetime(c, row, fits ? moved : TARN_BEYOND_ANY_DATETIME);
}

static tarn_status move_time(tarn_call *c, size_t row) {
    tarn_i128 moved = TARN_ARG(int64_t, c, 0)[row] + span_at(c, 1, row, c->option).micros * 1000;
    return tarn_return_datetime(c, row,
                                moved >= 0 && moved < TARN_NANOS_PER_DAY ? moved : TARN_BEYOND_ANY_DATETIME);
}

static tarn_i128 clock_micros(const tarn_call *c, size_t index, size_t row) {
    tarn_type_id id = c->args[index].type->id;
    if (id == TARN_DATE) return (tarn_i128)TARN_ARG(int32_t, c, index)[row] * TARN_MICROS_PER_DAY;
    int64_t value = TARN_ARG(int64_t, c, index)[row];
    return id == TARN_TIME ? value / 1000 : tarn_wall_clock(tarn_clock_of(c, index), value);
}

static tarn_status difference(tarn_call *c, size_t row) {
    return return_span(c, row, (span){.micros = clock_micros(c, 0, row) - clock_micros(c, 1, row)});
}

static tarn_status add_intervals(tarn_call *c, size_t row) {
    span a = span_at(c, 0, row, 1), b = span_at(c, 1, row, c->option);
    return return_span(c, row, (span){a.months + b.months, a.days + b.days, a.micros + b.micros});
}

static tarn_status scale_by_real(tarn_call *c, size_t row, span s, double factor) {
    double parts[] = {(double)s.months, (double)s.days, (double)s.micros};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i] = c->option < 0 ? parts[i] / factor : parts[i] * factor;
        if (!(fabs(parts[i]) < (i < 2 ? 0x1p62 : 0x1p64))) return overflow(c, row);
    }
    if (c->result->type->id != TARN_INTERVAL)
        return return_span(c, row, (span){(int64_t)round(parts[0]), 0, (tarn_i128)round(parts[2])});
    double micros = parts[2] + (parts[1] - trunc(parts[1])) * (double)TARN_MICROS_PER_DAY;
    return return_span(c, row, (span){(int64_t)parts[0], (int64_t)parts[1], (tarn_i128)floor(micros + 0.5)});
}

static tarn_status scale(tarn_call *c, size_t row) {
    span s = span_at(c, 0, row, 1);
    bool real = c->args[1].type->id == TARN_DOUBLE;
    tarn_decimal factor = {real ? TARN_ARG(double, c, 1)[row] != 0 : tarn_integer_at(&c->args[1], row),
                           c->args[1].type->scale};
    if (c->option < 0 && !factor.unscaled)
        return tarn_row_error(c, row, "INTERVAL_DIVIDED_BY_ZERO",
                              "an interval is divided by zero; try_divide gives NULL instead");
    if (real) return scale_by_real(c, row, s, TARN_ARG(double, c, 1)[row]);
    tarn_decimal size = {s.months + s.micros};
    tarn_i128 scaled;
    bool fits = c->option < 0 ? tarn_decimal_divide(size, factor, 0, TARN_HALF_UP, &scaled)
                              : tarn_decimal_multiply(size, factor, 0, &scaled);
    if (!fits || scaled != (int64_t)scaled) return overflow(c, row);
    return return_span(
        c, row, c->result->type->id == TARN_YEAR_MONTH ? (span){(int64_t)scaled} : (span){.micros = scaled});
}

typedef enum { MOVE_DATE, MOVE_TIMESTAMP, MOVE_TIME, DIFFERENCE, ADD_INTERVALS, SCALE } operation;

static const tarn_overload operations[] = {{.row = move_date},
                                           {.row = move_timestamp},
                                           {.row = move_time},
                                           {.row = difference},
                                           {.row = add_intervals},
                                           {.row = scale},
                                           {0}};

static tarn_status choose(tarn_query *q, tarn_expr *call, operation index, const tarn_type *type) {
    const char *name = call->call.function->name;
    tarn_call_choose(q, call, index, type);
    tarn_call_set_option(call, *name == '-' || *name == '/' ? -1 : 1);
    return TARN_OK;
}

static bool is_interval(const tarn_expr *e) {
    return e->type->id >= TARN_YEAR_MONTH && e->type->id <= TARN_INTERVAL;
}

static bool is_untyped(const tarn_expr *e) {
    return e->type->id == TARN_NULL || e->type->id == TARN_STRING;
}

static tarn_status mismatch(tarn_query *q, const tarn_expr *call) {
    return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
                           "`%s` cannot combine %s and %s", call->call.function->name,
                           tarn_type_name(call->args[0]->type).text,
                           tarn_type_name(call->args[1]->type).text);
}

static tarn_status resolve_scaling(tarn_query *q, tarn_expr *call) {
    if (!is_interval(call->args[0])) return mismatch(q, call);
    TRY(tarn_arg_expect(q, call, 1, "numeric"));
    tarn_type_id id = call->args[0]->type->id;
    if (id == TARN_INTERVAL || tarn_type_is_floating(call->args[1]->type))
        TRY(tarn_arg_expect(q, call, 1, "double"));
    TRY(choose(q, call, SCALE, tarn_type_of(id)));
    if (id == TARN_INTERVAL && !q->settings->ansi) tarn_call_set_lenient(call);
    return TARN_OK;
}

/* The second argument is an interval. */
static tarn_status resolve_move(tarn_query *q, tarn_expr *call) {
    const tarn_type *left = call->args[0]->type, *right = call->args[1]->type;
    if (left->id == TARN_NULL || left->id == right->id) {
        if (left->id == TARN_NULL) TRY(tarn_arg_cast(q, call, 0, left = right));
        return choose(q, call, ADD_INTERVALS,
                      right->id == TARN_INTERVAL
                          ? right
                          : tarn_type_interval(MIN(left->first_unit, right->first_unit),
                                               MAX(left->last_unit, right->last_unit)));
    }
    if (left->id == TARN_TIME && right->id == TARN_DAY_TIME) return choose(q, call, MOVE_TIME, left);
    if (left->id == TARN_DATE && (right->id != TARN_DAY_TIME || right->last_unit == TARN_DAY))
        return choose(q, call, MOVE_DATE, left);
    if (left->id != TARN_DATE && !tarn_type_is_timestamp(left) &&
        (left->id != TARN_STRING || right->id == TARN_YEAR_MONTH))
        return mismatch(q, call);
    TRY(tarn_arg_expect(q, call, 0, "any_timestamp"));
    return choose(q, call, MOVE_TIMESTAMP, call->args[0]->type);
}

static tarn_status resolve_difference(tarn_query *q, tarn_expr *call) {
    tarn_type_id id = TARN_DATE;
    for (size_t i = 0; i < 2; i++) {
        tarn_type_id own = call->args[i]->type->id;
        if (!is_untyped(call->args[i]) && (own < TARN_DATE || own > TARN_TIME)) return mismatch(q, call);
        if (own > TARN_DATE && id != TARN_TIMESTAMP) id = own;
    }
    for (size_t i = 0; i < 2; i++) TRY(tarn_arg_cast(q, call, i, tarn_type_of(id)));
    return choose(
        q, call, DIFFERENCE,
        tarn_type_interval(id == TARN_TIME ? TARN_HOUR : TARN_DAY, id == TARN_DATE ? TARN_DAY : TARN_SECOND));
}

static tarn_status resolve_operator(tarn_query *q, tarn_expr **call_pointer) {
    tarn_expr *call = *call_pointer, **args = call->args;
    char sign = *call->call.function->name;
    if (sign == '*' || sign == '/') return resolve_scaling(q, call);
    if (args[1]->type->id == TARN_NULL && (sign == '+' || is_interval(args[0])))
        TRY(tarn_arg_cast(q, call, 1, is_interval(args[0]) ? args[0]->type : tarn_type_of(TARN_DAY_TIME)));
    if (is_interval(args[1])) return resolve_move(q, call);
    if (args[0]->type->id == TARN_DATE && (sign == '+' || tarn_type_is_numeric(args[1]->type))) {
        if (args[1]->type->id == TARN_STRING)
            return tarn_arg_mismatch(q, call, 1, "an integer or an interval");
        return tarn_call_rewrite(q, call_pointer, sign == '+' ? "date_add" : "date_sub", args, 2);
    }
    return sign == '-' ? resolve_difference(q, call) : mismatch(q, call);
}

#define OPERATOR(sign) \
    { \
        .name = sign, .min_args = 2, .max_args = 2, .flags = TARN_STRICT, .resolve = resolve_operator, \
        .implementation = operations \
    }

/* Where the order does not matter: what is moved or scaled comes first. */
static bool is_reversed(char sign, const tarn_expr *left, const tarn_expr *right) {
    if (sign == '*') return !is_interval(left);
    if (sign != '+' || is_interval(right)) return false;
    return is_interval(left) ? right->type->id != TARN_NULL : left->type->id < TARN_DATE;
}

tarn_status tarn_resolve_temporal_arithmetic(tarn_query *q, char sign, bool is_try, tarn_expr **call) {
    static const tarn_function operators[] = {OPERATOR("+"), OPERATOR("-"), OPERATOR("*"), OPERATOR("/")};
    const tarn_function *function = operators;
    while (*function->name != sign) function++;
    tarn_expr *const *args = (*call)->args;
    bool reversed = is_reversed(sign, args[0], args[1]),
         on_text = args[reversed]->type->id == TARN_STRING && is_interval(args[!reversed]);
    TRY(tarn_call_replace(q, call, function, TARN_ARGS(args[reversed], args[!reversed])));
    if (is_try) tarn_call_set_lenient(*call);
    return on_text ? tarn_cast(q, call, tarn_type_of(TARN_STRING), TARN_CAST_ANSI) : TARN_OK;
}
