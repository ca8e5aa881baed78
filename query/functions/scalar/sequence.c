/* sequence, of integers, dates and timestamps. */
#include "core/time_zone.h"
#include "functions/scalar/collection.h"

static tarn_status add_element(tarn_call *c, size_t row, int64_t value) {
    size_t width = tarn_type_width(c->args[0].type);
    tarn_range *range = &TARN_RESULT(tarn_range, c)[row];
    if (!range->length++) range->offset = (uint32_t)(c->elements.size / width);
    return tarn_buffer_append(&c->elements, &value, width, c->err); /* the low bytes come first */
}

static tarn_status check_steps(tarn_call *c, size_t row, tarn_i128 distance, tarn_i128 step) {
    if (distance && (!step || (distance < 0) != (step < 0)))
        return tarn_fail(c->err, TARN_INVALID, "ILLEGAL_SEQUENCE_BOUNDARIES",
                         "the step does not lead from %s to %s", tarn_label_value(c, &c->args[0], row).text,
                         tarn_label_value(c, &c->args[1], row).text);
    tarn_i128 count =
        (distance ? distance / step : 0) + 1 + c->elements.size / tarn_type_width(c->args[0].type);
    return tarn_check_element_count(c, (uint64_t)MIN(count, INT64_MAX));
}

static tarn_status integers_row(tarn_call *c, size_t row) {
    tarn_i128 value = tarn_integer_at(&c->args[0], row), distance = tarn_integer_at(&c->args[1], row) - value;
    tarn_i128 step = c->arg_count > 2 ? tarn_integer_at(&c->args[2], row) : distance < 0 ? -1 : 1;
    TRY(check_steps(c, row, distance, step));
    for (int64_t left = distance ? (int64_t)(distance / step) : 0; left >= 0; left--, value += step)
        TRY(add_element(c, row, (int64_t)value));
    return TARN_OK;
}

static tarn_interval step_at(const tarn_call *c, size_t row, bool backwards) {
    if (c->arg_count == 2) return (tarn_interval){.days = backwards ? -1 : 1};
    if (c->args[2].type->id == TARN_INTERVAL) return TARN_ARG(tarn_interval, c, 2)[row];
    int64_t amount = (int64_t)tarn_integer_at(&c->args[2], row);
    if (c->args[2].type->id == TARN_YEAR_MONTH) return (tarn_interval){.months = (int32_t)amount};
    return (tarn_interval){0, (int32_t)(amount / TARN_MICROS_PER_DAY), amount % TARN_MICROS_PER_DAY};
}

/* Months and days are counted on the wall clock, always from the start, so that the 31st comes back. */
static tarn_i128 after_steps(const tarn_time_zone *zone, int64_t start, tarn_interval step, int64_t count) {
    int64_t local = tarn_utc_to_local(zone, start), months = step.months * count;
    tarn_i128 days =
        tarn_add_months(tarn_days_from_micros(local), (int32_t)MAX(INT32_MIN, MIN(months, INT32_MAX))) +
        (tarn_i128)step.days * count;
    tarn_i128 moved = days * TARN_MICROS_PER_DAY + tarn_floor_mod(local, TARN_MICROS_PER_DAY);
    if (moved == (int64_t)moved) moved = moved == local ? start : tarn_local_to_utc(zone, (int64_t)moved);
    return moved + (tarn_i128)step.micros * count;
}

static tarn_status instants_row(tarn_call *c, size_t row) {
    enum { SHORTEST_MONTH = 28 };
    tarn_type_id id = c->args[0].type->id;
    const tarn_time_zone *zone = id == TARN_TIMESTAMP ? c->query->settings->time_zone : NULL;
    int64_t unit = id == TARN_DATE ? TARN_MICROS_PER_DAY : 1;
    tarn_i128 start = tarn_integer_at(&c->args[0], row) * unit,
              stop = tarn_integer_at(&c->args[1], row) * unit;
    tarn_interval step = step_at(c, row, stop < start);
    if (start != (int64_t)start || stop != (int64_t)stop)
        return tarn_row_error(c, row, "ARITHMETIC_OVERFLOW", "the dates of the sequence are out of range");
    if (id == TARN_DATE && !step.months && !step.days)
        return tarn_row_error(c, row, "ILLEGAL_SEQUENCE_BOUNDARIES",
                              "a sequence of dates needs a step of a day or more");
    tarn_i128 estimate =
        ((tarn_i128)step.months * SHORTEST_MONTH + step.days) * TARN_MICROS_PER_DAY + step.micros;
    TRY(check_steps(c, row, stop - start, estimate));
    tarn_i128 value = start;
    for (int64_t count = 1; stop < start ? value >= stop && value <= start : value <= stop && value >= start;
         count++) {
        TRY(add_element(c, row, tarn_floor_div((int64_t)value, unit)));
        if (start == stop) break;
        value = after_steps(zone, (int64_t)start, step, count);
    }
    return TARN_OK;
}

static tarn_status sequence(tarn_call *c) {
    TRY(tarn_each_row(c, tarn_type_is_integer(c->args[0].type) ? integers_row : instants_row));
    tarn_vector *elements = c->result->children;
    elements->entries = (uint32_t)(c->elements.size / tarn_type_width(elements->type));
    TRY_ALLOC(elements->data = tarn_arena_copy(c->arena, c->elements.data, c->elements.size, 1), c->err);
    return TARN_OK;
}

static tarn_status resolve_sequence(tarn_query *q, tarn_expr **call) {
    size_t count = (*call)->arg_count;
    tarn_type_id step = (*call)->args[count - 1]->type->id;
    bool steps_by_interval = count == 3 && step >= TARN_YEAR_MONTH && step <= TARN_INTERVAL;
    const tarn_type *type;
    (*call)->arg_count -= steps_by_interval;
    TRY(tarn_args_unify(q, *call, 0, 1, &type));
    (*call)->arg_count = count;
    bool is_instant = type->id == TARN_DATE || tarn_type_is_timestamp(type);
    if (is_instant ? count == 3 && !steps_by_interval : steps_by_interval || !tarn_type_is_integer(type))
        return tarn_query_fail(
            q, (*call)->position, "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES",
            "`sequence` takes integers, or dates or timestamps with an interval as the step");
    type = tarn_type_of(type->id);
    for (size_t i = 0; i < 2; i++) TRY(tarn_arg_cast(q, *call, i, type));
    return tarn_choose_array(q, *call, type);
}

const tarn_function tarn_sequence_functions[] = {
    TARN_RESOLVED("sequence", 2, 3, TARN_STRICT, resolve_sequence, "sequence(start, stop[, step])",
                  "The integers, dates or timestamps from `start` to `stop`, both included.",
                  {.kernels = {sequence}}),
    {0},
};
