/* Aggregates whose result holds all of a group's values: collect_list, collect_set and listagg. */
#include "functions/aggregate/family.h"

/* ---- collect_list, collect_set ---- */

static tarn_status finish_list(const tarn_finish *f) {
    memcpy(f->result->data, f->ranges, f->count * sizeof *f->ranges);
    f->result->children[0] = f->args[0];
    return TARN_OK;
}

/* The values are sorted. A window, unlike a GROUP BY, has not dropped the repeated ones. */
static tarn_status finish_set(const tarn_finish *f) {
    size_t total = 0;
    for (size_t g = 0; g < f->count; g++) total += f->ranges[g].length;
    uint32_t *picks, count = 0;
    NEW_RAW(picks, total + 1, f->arena, f->err);
    for (size_t g = 0; g < f->count; g++) {
        uint32_t first = f->ranges[g].offset, start = count;
        for (uint32_t row = first; row < first + f->ranges[g].length; row++)
            if (row == first || tarn_vector_compare(f->args, row - 1, f->args, row)) picks[count++] = row;
        ((tarn_range *)f->result->data)[g] = (tarn_range){start, count - start};
    }
    return tarn_vector_gather(f->arena, f->args, picks, count, &f->result->children[0], f->err);
}

static tarn_status resolve_collect(tarn_query *q, tarn_expr *call) {
    const tarn_type *element = call->args[0]->type;
    if (tarn_aggregate_option(call) == TARN_COLLECT_SET && element->id != TARN_INTERVAL &&
        !tarn_type_is_orderable(element))
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE",
                               "collect_set cannot take %s, since maps cannot be compared",
                               tarn_type_name(element).text);
    TRY_ALLOC(call->type = tarn_type_array(&q->arena, element), q->err);
    return TARN_OK;
}

static void describe_collect(const tarn_expr *call, tarn_aggregation *how) {
    how->is_distinct |= tarn_aggregate_option(call) == TARN_COLLECT_SET;
    how->sorted_count = how->is_distinct;
    how->extra = how->is_distinct ? TARN_EXTRA_NONE : TARN_EXTRA_POSITION;
    how->finish = how->is_distinct ? finish_set : finish_list;
}

const tarn_aggregate_family tarn_collect_family = {resolve_collect, describe_collect};

/* ---- listagg: the arguments are the keys of WITHIN GROUP, the value, and maybe a delimiter ---- */

static tarn_status finish_listagg(const tarn_finish *f) {
    size_t value_index = tarn_aggregate_order(f->call).count;
    const tarn_string *values = f->args[value_index].data;
    tarn_value delimiter = {.is_null = true};
    if (value_index + 1 < tarn_aggregate_arg_count(f->call))
        delimiter = tarn_vector_get(f->call->args[value_index + 1]->constant, 0);
    size_t gap = delimiter.is_null ? 0 : delimiter.text.length;
    for (size_t g = 0; g < f->count; g++) {
        size_t first = f->ranges[g].offset, end = first + f->ranges[g].length, length = 0;
        for (size_t row = first; row < end; row++) length += values[row].length + (row > first ? gap : 0);
        if (length > TARN_MAX_STRING_BYTES)
            return tarn_fail(f->err, TARN_INVALID, "COLLECTION_SIZE_LIMIT_EXCEEDED",
                             "listagg would make a value of over %d bytes", TARN_MAX_STRING_BYTES);
        char *text, *at;
        TRY_ALLOC(at = text = tarn_arena_bytes(f->arena, length + 1), f->err);
        for (size_t row = first; row < end; row++) {
            if (row > first && gap) at = mempcpy(at, tarn_string_data(&delimiter.text), gap);
            at = mempcpy(at, tarn_string_data(&values[row]), values[row].length);
        }
        ((tarn_string *)f->result->data)[g] = tarn_string_of(text, length);
        f->result->nulls[g] = first == end;
    }
    return TARN_OK;
}

static tarn_status resolve_listagg(tarn_query *q, tarn_expr *call) {
    size_t value_index = tarn_aggregate_order(call).count;
    for (size_t k = 0; k < value_index; k++) {
        TRY(tarn_arg_expect(q, call, k, "orderable"));
        if (call->call.distinct && !tarn_expr_equal(call->args[k], call->args[value_index]))
            return tarn_query_fail(q, call->position,
                                   "INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT",
                                   "with DISTINCT, listagg can be ordered only by its own argument");
    }
    const char *kind = call->args[value_index]->type->id == TARN_BINARY ? "binary" : "string";
    TRY(tarn_arg_expect(q, call, value_index, kind));
    if (value_index + 1 < call->arg_count) TRY(tarn_arg_fold(q, call, value_index + 1, kind, NULL));
    call->type = call->args[value_index]->type;
    return TARN_OK;
}

static void describe_listagg(const tarn_expr *call, tarn_aggregation *how) {
    tarn_group_order order = tarn_aggregate_order(call);
    how->first_required = order.count;
    how->arg_count = how->required_end = order.count + 1;
    how->sorted_count = order.count + how->is_distinct;
    how->descending = order.descending;
    how->nulls_last = order.nulls_last;
    how->extra = how->is_distinct ? TARN_EXTRA_NONE : TARN_EXTRA_POSITION;
    how->finish = finish_listagg;
}

const tarn_aggregate_family tarn_listagg_family = {resolve_listagg, describe_listagg};
