/* Functions that make and reshape arrays. */
#include <stdlib.h>

#include "functions/scalar/collection.h"

static tarn_status resolve_array(tarn_query *q, tarn_expr **call) {
    const tarn_type *element;
    TRY(tarn_args_unify(q, *call, 0, 1, &element));
    return tarn_choose_array(q, *call, element);
}

static tarn_status resolve_concat(tarn_query *q, tarn_expr **call) {
    const tarn_type *type;
    TRY(tarn_unify_collections(q, *call, "array", &type));
    tarn_call_choose(q, *call, 0, type);
    return TARN_OK;
}

const tarn_function tarn_concat_arrays = TARN_RESOLVED("concat", 1, TARN_ANY_COUNT, TARN_PURE, resolve_concat,
                                                       NULL, NULL, {.kernels = {tarn_join_collections}});

static tarn_status resolve_append(tarn_query *q, tarn_expr **call) {
    tarn_expr *array = (*call)->args[0], *single = *call;
    bool at_start = strcmp((*call)->call.function->name, "array_prepend") == 0;
    if (array->type->id != TARN_ARRAY) return tarn_arg_mismatch(q, *call, 0, "an array");
    TRY(tarn_call_rewrite(q, &single, "array", (*call)->args + 1, 1));
    return tarn_call_replace(q, call, &tarn_concat_arrays,
                             TARN_ARGS(at_start ? single : array, at_start ? array : single));
}

static tarn_status insert_row(tarn_call *c, size_t row, tarn_range range, uint32_t value) {
    int64_t position = TARN_ARG(int32_t, c, 1)[row], length = range.length;
    if (tarn_arg_is_null(c, 0, row) || tarn_arg_is_null(c, 1, row)) return tarn_return_null(c, row);
    if (!position)
        return tarn_row_error(c, row, "INVALID_INDEX_OF_ZERO",
                              "positions are counted from 1, or from -1 at the end");
    int64_t place = position > 0 ? position - 1 : length + position + 1;
    for (int64_t i = MIN(place, 0); i < MAX(length, place + 1); i++) {
        if (i == place) TRY(tarn_pick(c, row, value));
        if (i >= 0 && i < length)
            TRY(tarn_pick(c, row, range.offset + (uint32_t)i));
        else if (i != place || i < 0)
            TRY(tarn_pick(c, row, TARN_PICK_NULL));
    }
    return TARN_OK;
}

static tarn_status array_insert(tarn_call *c) {
    tarn_elements old;
    tarn_vector all;
    TRY(tarn_elements_of(c, c->args, c->rows, &old));
    TRY(tarn_concatenate(c, c->args[2].type, (tarn_vector[]){old.children[0], c->args[2]}, 2, &all));
    for (size_t row = 0; row < c->rows; row++)
        TRY(insert_row(c, row, old.ranges[row], (uint32_t)(old.count + row)));
    return tarn_return_picked(c, &all);
}

static tarn_status resolve_insert(tarn_query *q, tarn_expr **call) {
    TRY(tarn_arg_expect(q, *call, 0, "array"));
    TRY(tarn_arg_expect(q, *call, 1, "int"));
    TRY(tarn_unify_with_elements(q, *call, 2));
    return tarn_choose_array(q, *call, tarn_element_type((*call)->args[0]));
}

static tarn_status repeat_row(tarn_call *c, size_t row) {
    if (tarn_arg_is_null(c, 1, row)) return tarn_return_null(c, row);
    for (int32_t count = TARN_ARG(int32_t, c, 1)[row]; count > 0; count--)
        TRY(tarn_pick(c, row, (uint32_t)row));
    return TARN_OK;
}

static tarn_status array_repeat(tarn_call *c) {
    TRY(tarn_each_row(c, repeat_row));
    return tarn_return_picked(c, c->args);
}

static tarn_status resolve_repeat(tarn_query *q, tarn_expr **call) {
    TRY(tarn_arg_expect(q, *call, 1, "int"));
    return tarn_choose_array(q, *call, (*call)->args[0]->type);
}

static tarn_status slice_row(tarn_call *c, size_t row) {
    tarn_range range = tarn_arg_range(c, 0, row);
    int64_t start = TARN_ARG(int32_t, c, 1)[row], length = TARN_ARG(int32_t, c, 2)[row];
    if (!start)
        return tarn_row_error(c, row, "INVALID_PARAMETER_VALUE.START",
                              "a slice starts at 1 or more, or at -1 or less from the end");
    if (length < 0)
        return tarn_row_error(c, row, "INVALID_PARAMETER_VALUE.LENGTH",
                              "a slice's length cannot be negative");
    start += start > 0 ? -1 : (int64_t)range.length;
    if (start < 0 || start >= range.length) return TARN_OK;
    return tarn_return(
        tarn_range, c, row,
        (tarn_range){range.offset + (uint32_t)start, (uint32_t)MIN(length, range.length - start)});
}

static tarn_status slice(tarn_call *c) {
    c->result->children = c->args[0].children;
    return tarn_each_row(c, slice_row);
}

static tarn_status flatten_row(tarn_call *c, size_t row) {
    const tarn_vector *inner = c->args[0].children;
    tarn_range range = tarn_arg_range(c, 0, row);
    if (inner->nulls && memchr(inner->nulls + range.offset, 1, range.length)) return tarn_return_null(c, row);
    for (uint32_t i = 0; i < range.length; i++)
        TRY(tarn_pick_range(c, row, ((const tarn_range *)inner->data)[range.offset + i]));
    return TARN_OK;
}

static tarn_status flatten(tarn_call *c) {
    TRY(tarn_each_row(c, flatten_row));
    return tarn_return_picked(c, c->args[0].children->children);
}

static tarn_status resolve_flatten(tarn_query *q, tarn_expr **call) {
    const tarn_expr *arg = (*call)->args[0];
    if (arg->type->id != TARN_ARRAY || tarn_element_type(arg)->id != TARN_ARRAY)
        return tarn_arg_mismatch(q, *call, 0, "an array of arrays");
    tarn_call_choose(q, *call, 0, tarn_element_type(arg));
    return TARN_OK;
}

static tarn_status reverse_row(tarn_call *c, size_t row) {
    tarn_range range = tarn_arg_range(c, 0, row);
    for (uint32_t i = range.length; i > 0; i--) TRY(tarn_pick(c, row, range.offset + i - 1));
    return TARN_OK;
}

static tarn_status reverse(tarn_call *c) {
    return tarn_pick_each_row(c, reverse_row);
}

const tarn_function tarn_reverse_array =
    TARN_FUNCTION("reverse", TARN_PURE, NULL, NULL, {"array", "$1", .kernels = {reverse}});

static tarn_status compact_row(tarn_call *c, size_t row) {
    tarn_range range = tarn_arg_range(c, 0, row);
    for (uint32_t i = range.offset; i < range.offset + range.length; i++)
        if (!tarn_vector_is_null(c->args[0].children, i)) TRY(tarn_pick(c, row, i));
    return TARN_OK;
}

static tarn_status array_compact(tarn_call *c) {
    return tarn_pick_each_row(c, compact_row);
}

typedef struct {
    const tarn_vector *elements;
    bool descending, nulls_last;
} ordering;

static int compare_picks(const void *a_pointer, const void *b_pointer, void *context) {
    const ordering *o = context;
    uint32_t a = *(const uint32_t *)a_pointer, b = *(const uint32_t *)b_pointer;
    int nulls = tarn_vector_is_null(o->elements, a) - tarn_vector_is_null(o->elements, b);
    if (nulls) return o->nulls_last ? nulls : -nulls;
    int order = o->descending ? tarn_vector_compare(o->elements, b, o->elements, a)
                              : tarn_vector_compare(o->elements, a, o->elements, b);
    return order ? order : (a > b) - (a < b);
}

/* sort_array has a second argument; array_sort has none, and puts nulls last. */
static tarn_status sort_row(tarn_call *c, size_t row) {
    bool descending = c->arg_count > 1 && !TARN_ARG(uint8_t, c, 1)[row];
    ordering o = {c->args[0].children, descending, descending || c->arg_count == 1};
    TRY(tarn_pick_range(c, row, tarn_arg_range(c, 0, row)));
    tarn_range picked = TARN_RESULT(tarn_range, c)[row];
    if (picked.length > 1)
        qsort_r((uint32_t *)c->elements.data + picked.offset, picked.length, sizeof(uint32_t), compare_picks,
                &o);
    return TARN_OK;
}

static tarn_status sort(tarn_call *c) {
    return tarn_pick_each_row(c, sort_row);
}

tarn_status tarn_resolve_orderable_array(tarn_query *q, tarn_expr **call) {
    TRY(tarn_arg_expect(q, *call, 0, "orderable"));
    return tarn_resolve_overloads(q, call);
}

const tarn_function tarn_sort_nulls_last =
    TARN_RESOLVED("array_sort", 1, 1, TARN_PURE, tarn_resolve_orderable_array, NULL, NULL,
                  {"array", "$1", .kernels = {sort}});

tarn_status tarn_zip_arguments(tarn_call *c, size_t count, uint32_t **rows, size_t *total, tarn_vector *out) {
    tarn_range *ranges = c->result->data;
    *total = 0;
    for (size_t row = 0; row < c->rows; row++) {
        ranges[row] = (tarn_range){(uint32_t)*total, 0};
        for (size_t i = 0; i < count && !tarn_result_is_null(c, row); i++)
            ranges[row].length = MAX(ranges[row].length, tarn_arg_range(c, i, row).length);
        *total += ranges[row].length;
    }
    TRY(tarn_check_element_count(c, *total));
    uint32_t *picks;
    NEW_RAW(picks, *total, c->arena, c->err);
    NEW_RAW(*rows, *total, c->arena, c->err);
    for (size_t i = 0; i < count; i++) {
        for (size_t row = 0, at = 0; row < c->rows; row++) {
            tarn_range range = tarn_arg_range(c, i, row);
            for (uint32_t k = 0; k < ranges[row].length; k++, at++) {
                picks[at] = k < range.length ? range.offset + k : TARN_PICK_NULL;
                (*rows)[at] = (uint32_t)row;
            }
        }
        TRY(tarn_gather_or_null(c, c->args[i].children, picks, *total, &out[i]));
    }
    return TARN_OK;
}

static tarn_status arrays_zip(tarn_call *c) {
    uint32_t *rows;
    size_t total;
    TRY(tarn_zip_arguments(c, c->arg_count, &rows, &total, c->result->children->children));
    c->result->children->entries = (uint32_t)total;
    return TARN_OK;
}

static tarn_status resolve_zip(tarn_query *q, tarn_expr **call) {
    tarn_field *fields;
    const tarn_type *element;
    NEW(fields, (*call)->arg_count, &q->arena, q->err);
    for (size_t i = 0; i < (*call)->arg_count; i++) {
        fields[i].name = tarn_own_name((*call)->args[i]);
        if (!fields[i].name) TRY_ALLOC(fields[i].name = tarn_arena_printf(&q->arena, "%zu", i), q->err);
        TRY(tarn_arg_expect(q, *call, i, "array"));
        fields[i].type = tarn_element_type((*call)->args[i]);
    }
    TRY_ALLOC(element = tarn_type_nested(&q->arena, TARN_STRUCT, fields, (*call)->arg_count), q->err);
    return tarn_choose_array(q, *call, element);
}

const tarn_function tarn_array_functions[] = {
    TARN_RESOLVED("array", 0, TARN_ANY_COUNT, TARN_FUNCTION_INFALLIBLE, resolve_array, "array(a, ...)",
                  "An array of the values.", {.kernels = {tarn_collect_arguments}}),
    TARN_REWRITTEN("array_append", 2, 2, resolve_append, "array_append(array, value)",
                   "The array with the value at its end."),
    TARN_REWRITTEN("array_prepend", 2, 2, resolve_append, "array_prepend(array, value)",
                   "The array with the value at its start."),
    TARN_RESOLVED("array_insert", 3, 3, 0, resolve_insert, "array_insert(array, position, value)",
                  "The array with the value at a position, from 1 or from the end; NULLs fill any gap.",
                  {.kernels = {array_insert}}),
    TARN_RESOLVED("array_repeat", 2, 2, 0, resolve_repeat, "array_repeat(value, count)",
                  "An array of the value, `count` times.", {.kernels = {array_repeat}}),
    TARN_FUNCTION("slice", TARN_STRICT, "slice(array, start, length)",
                  "Some elements, from 1; a negative start counts from the end.",
                  {"array, int, int", "$1", .kernels = {slice}}),
    TARN_RESOLVED("flatten", 1, 1, TARN_PURE, resolve_flatten, "flatten(arrays)", "Joins an array of arrays.",
                  {.kernels = {flatten}}),
    TARN_FUNCTION("array_compact", TARN_PURE, "array_compact(array)", "The elements that are not NULL.",
                  {"array", "$1", .kernels = {array_compact}}),
    TARN_RESOLVED("sort_array", 1, 2, TARN_PURE, tarn_resolve_orderable_array,
                  "sort_array(array[, ascending])", "The sorted elements, with NULL as the least.",
                  {"array, boolean=true", "$1", .kernels = {sort}}),
    TARN_RESOLVED("arrays_zip", 0, TARN_ANY_COUNT, TARN_PURE, resolve_zip, "arrays_zip(array, ...)",
                  "An array of structs, one for each position.", {.kernels = {arrays_zip}}),
    {0},
};
