/* window(time, duration[, slide[, offset]]): each row once for each time window that holds it. */
#include "bind/bind.h"
#include "bind/select.h"
#include "core/value_text.h"

#define MICROS_PER_DAY INT64_C(86400000000)

typedef struct {
    int64_t duration, slide, offset;
} window_shape;

struct tarn_time_window {
    tarn_expr *time, *column;
    window_shape shape;
};

static tarn_status bind_micros(tarn_query *q, const tarn_ast_expr *syntax, int64_t *out) {
    tarn_expr *constant;
    TRY(tarn_bind_constant(q, syntax, &constant));
    tarn_value text = {.is_null = true}, value;
    if (constant->type->id == TARN_STRING) text = tarn_vector_get(constant->constant, 0);
    tarn_interval interval = {.months = 1};
    if (!text.is_null && tarn_value_parse(tarn_type_of(TARN_INTERVAL), tarn_string_data(&text.text),
                                          text.text.length, NULL, &value) == TARN_PARSED)
        memcpy(&interval, &value.integer, sizeof interval);
    if (interval.months || __builtin_mul_overflow(interval.days, MICROS_PER_DAY, out) ||
        __builtin_add_overflow(*out, interval.micros, out))
        return tarn_query_fail(q, syntax->position, "CANNOT_PARSE_INTERVAL",
                               "window needs a length of time without months, such as '10 minutes'");
    return TARN_OK;
}

static tarn_status bind_shape(tarn_query *q, const tarn_ast_expr *call, window_shape *out) {
    size_t count = call->args.count;
    if (count < 2 || count > 4)
        return tarn_query_fail(q, call->position, "WRONG_NUM_ARGS",
                               "use window(time, duration[, slide[, offset]])");
    *out = (window_shape){0};
    TRY(bind_micros(q, call->args.items[1], &out->duration));
    TRY(bind_micros(q, call->args.items[count > 2 ? 2 : 1], &out->slide));
    if (count > 3) TRY(bind_micros(q, call->args.items[3], &out->offset));
    if (out->slide > 0 && out->slide <= out->duration && out->offset < out->slide &&
        out->offset > -out->slide)
        return TARN_OK;
    return tarn_query_fail(
        q, call->position, "DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION",
        "a window's slide must be above 0 and at most its duration, and its offset less than that");
}

static tarn_status with_number(tarn_query *q, const char *function, tarn_expr *value, int64_t number,
                               tarn_expr **out) {
    tarn_expr *args[] = {value, tarn_expr_integer(q, TARN_BIGINT, number)};
    TRY_ALLOC(args[0] && args[1], q->err);
    return tarn_call_function(q, function, args, 2, value->position, out);
}

/* Between a timestamp and its microseconds since 1970. One without a zone counts them on the wall clock. */
static tarn_status convert(tarn_query *q, tarn_type_id time_type, tarn_expr **value) {
    bool to_micros = (*value)->type->id == time_type;
    if (time_type == TARN_TIMESTAMP)
        return tarn_call_function(q, to_micros ? "unix_micros" : "timestamp_micros", value, 1, 0, value);
    tarn_expr *unit = tarn_expr_string(q, "microsecond", strlen("microsecond"));
    tarn_expr *epoch = tarn_expr_integer(q, time_type, 0);
    TRY_ALLOC(unit && epoch, q->err);
    tarn_expr *args[] = {unit, to_micros ? epoch : *value, to_micros ? *value : epoch};
    return tarn_call_function(q, to_micros ? "timestampdiff" : "timestampadd", args, 3, 0, value);
}

/* Makes `*plan` give each row once for each of its windows; `*start` is then that window's, in
 * microseconds. */
static tarn_status build_starts(tarn_query *q, tarn_expr *micros, const window_shape *shape, tarn_plan **plan,
                                tarn_expr **start) {
    tarn_expr *elapsed;
    TRY(with_number(q, "-", micros, shape->offset, &elapsed));
    TRY(with_number(q, "pmod", elapsed, shape->slide, &elapsed));
    TRY(tarn_call_function(q, "-", (tarn_expr *[]){micros, elapsed}, 2, 0, start));
    if (shape->slide == shape->duration)
        return tarn_build_filter(q, plan, tarn_expr_not(q, tarn_expr_is_null(q, micros)));

    tarn_expr *range[] = {*start, NULL, tarn_expr_integer(q, TARN_BIGINT, -shape->slide)}, *starts;
    TRY_ALLOC(range[2], q->err);
    TRY(with_number(q, "-", micros, shape->duration - 1, &range[1]));
    TRY(tarn_call_function(q, "sequence", range, 3, 0, &starts));
    tarn_generator_call each = {0};
    TRY(tarn_call_function(q, "explode", &starts, 1, 0, &each.call));
    APPEND(q, each.made, tarn_new_column(q, micros->type, "start"));
    TRY(tarn_build_generate(q, plan, &each));
    TRY_ALLOC(*start = tarn_last_column(q, *plan), q->err);
    return TARN_OK;
}

static tarn_status build_window(tarn_query *q, tarn_expr *time, const window_shape *shape, tarn_plan **plan,
                                tarn_expr **out) {
    tarn_type_id type = time->type->id;
    tarn_named_expr ends[] = {{.name = "start"}, {.name = "end"}};
    TRY(convert(q, type, &time));
    TRY(build_starts(q, time, shape, plan, &ends[0].expr));
    TRY(with_number(q, "+", ends[0].expr, shape->duration, &ends[1].expr));
    for (size_t i = 0; i < 2; i++) TRY(convert(q, type, &ends[i].expr));
    TRY(tarn_bind_struct(q, &(tarn_named_exprs){ends, 2}, 0, out));
    TRY(tarn_build_project(q, plan, NULL));
    TRY(tarn_plan_add_expr(q, *plan, *out, "window"));
    TRY_ALLOC(*out = tarn_last_column(q, *plan), q->err);
    return TARN_OK;
}

bool tarn_is_time_window(const tarn_ast_expr *syntax) {
    return syntax->kind == TARN_AST_CALL &&
           (strcmp(syntax->name, "window") == 0 || strcmp(syntax->name, "session_window") == 0);
}

tarn_status tarn_bind_window_time(const tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    tarn_scope rows = {.binder = scope->binder, .outer = scope->outer, .source = scope->source};
    TRY(tarn_bind_value(&rows, call->args.items[0], out));
    const tarn_type *type = (*out)->type;
    if (!tarn_type_is_timestamp(type) && type->id != TARN_DATE && type->id != TARN_STRING)
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                               "%s needs a timestamp, not %s", call->name, tarn_type_name(type).text);
    return tarn_cast(q, out, tarn_type_of(type->id == TARN_TIMESTAMP_NTZ ? type->id : TARN_TIMESTAMP),
                     tarn_default_cast_mode(q));
}

tarn_status tarn_bind_time_window(tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    tarn_source *source = scope->source;
    if (strcmp(call->name, "session_window") == 0) return tarn_bind_session_window(scope, call, out);
    if (!scope->select || scope->lambda)
        return tarn_query_fail(q, call->position, "UNSUPPORTED_EXPR_FOR_OPERATOR",
                               "window belongs in GROUP BY or in a select list");
    window_shape shape;
    TRY(bind_shape(q, call, &shape));
    tarn_expr *time;
    TRY(tarn_bind_window_time(scope, call, &time));

    tarn_time_window *made = source->time_window;
    if (!made) {
        NEW(made, 1, &q->arena, q->err);
        *made = (tarn_time_window){.time = time, .shape = shape};
        source->time_window = made;
        TRY(build_window(q, time, &shape, &source->plan, &made->column));
    } else if (!tarn_expr_equal(made->time, time) || memcmp(&made->shape, &shape, sizeof shape) != 0) {
        return tarn_query_fail(q, call->position, "MULTIPLE_TIME_WINDOWS",
                               "a SELECT can have only one time window");
    }
    *out = made->column;
    return TARN_OK;
}

tarn_expr *tarn_time_window_column(const tarn_source *source) {
    return source->time_window ? source->time_window->column : NULL;
}
