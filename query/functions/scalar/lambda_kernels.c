/* Runs lambdas over collections, each time for as many elements of the batch as can go at once. */
#include "functions/scalar/collection.h"

/* The lambda's value for every element of an array, with its index, or every entry of a map. */
static tarn_status apply_to_all(tarn_call *c, tarn_elements *elements, tarn_vector *out) {
    TRY(tarn_elements_of(c, c->args, c->rows, elements));
    tarn_vector *indexes = &elements->children[1];
    if (c->args[0].type->id == TARN_ARRAY && c->expr->args[1]->arg_count > 2) {
        TRY(tarn_vector_alloc(c->arena, tarn_type_of(TARN_INT), elements->count, indexes, c->err));
        for (uint32_t i = 0; i < elements->count; i++)
            ((uint32_t *)indexes->data)[i] = i - elements->ranges[elements->rows[i]].offset;
    }
    return tarn_call_lambda(c, 1, elements->children, elements->rows, elements->count, out);
}

tarn_status tarn_transform_elements(tarn_call *c) {
    tarn_elements elements;
    TRY(apply_to_all(c, &elements, &c->result->children[c->option]));
    c->result->data = elements.ranges;
    if (c->result->type->id == TARN_ARRAY) return TARN_OK;
    c->result->children[!c->option] = elements.children[!c->option];
    return c->option ? TARN_OK : tarn_check_map_keys(c, c->result);
}

tarn_status tarn_filter_elements(tarn_call *c) {
    tarn_elements elements;
    tarn_vector passes;
    TRY(apply_to_all(c, &elements, &passes));
    TRY(tarn_buffer_reserve(&c->elements, (elements.count + 1) * sizeof(uint32_t), c->err));
    uint32_t *picks = (uint32_t *)c->elements.data, kept = 0;
    for (size_t row = 0; row < c->rows; row++) {
        tarn_range range = elements.ranges[row];
        uint32_t first = kept;
        for (uint32_t i = range.offset; i < range.offset + range.length; i++) {
            picks[kept] = i;
            kept += ((const uint8_t *)passes.data)[i] & !(passes.nulls && passes.nulls[i]);
        }
        TARN_RESULT(tarn_range, c)[row] = (tarn_range){first, kept - first};
    }
    c->elements.size = kept * sizeof *picks;
    return tarn_return_picked(c, elements.children);
}

/* The rows whose arrays are still being walked, one position at a time. */
typedef struct {
    uint32_t *rows, *picks;
    size_t count;
} walk;

static tarn_status begin_walk(tarn_call *c, walk *w) {
    *w = (walk){0};
    NEW_RAW(w->rows, c->rows, c->arena, c->err);
    NEW_RAW(w->picks, c->rows, c->arena, c->err);
    for (size_t row = 0; row < c->rows; row++)
        if (!tarn_arg_is_null(c, 0, row)) w->rows[w->count++] = (uint32_t)row;
    return TARN_OK;
}

static tarn_status elements_at(tarn_call *c, walk *w, uint32_t position, tarn_vector *out) {
    for (size_t i = 0; i < w->count; i++) w->picks[i] = tarn_arg_range(c, 0, w->rows[i]).offset + position;
    return tarn_vector_gather(c->arena, c->args[0].children, w->picks, w->count, out, c->err);
}

/* An element after the one that decides is not tested, so it cannot fail. */
tarn_status tarn_quantify_elements(tarn_call *c) {
    uint8_t deciding = (uint8_t)c->option, *answers = memset(c->result->data, !deciding, c->rows), *unknown;
    NEW(unknown, c->rows, c->arena, c->err);
    walk w;
    TRY(begin_walk(c, &w));
    for (uint32_t position = 0; w.count; position++) {
        size_t left = 0;
        for (size_t i = 0; i < w.count; i++)
            if (answers[w.rows[i]] != deciding && position < tarn_arg_range(c, 0, w.rows[i]).length)
                w.rows[left++] = w.rows[i];
        w.count = left;
        tarn_vector elements, passes;
        TRY(elements_at(c, &w, position, &elements));
        TRY(tarn_call_lambda(c, 1, &elements, w.rows, w.count, &passes));
        for (size_t i = 0; i < w.count; i++) {
            if (tarn_vector_is_null(&passes, i))
                unknown[w.rows[i]] = true;
            else
                answers[w.rows[i]] = ((const uint8_t *)passes.data)[i];
        }
    }
    for (size_t row = 0; row < c->rows; row++)
        if (unknown[row] && answers[row] != deciding) TRY(tarn_return_null(c, row));
    return TARN_OK;
}

/* The results of the rows that are done, and for each row its place among them. */
typedef struct {
    TARN_LIST(tarn_vector) parts;
    uint32_t *places, count;
    tarn_arena arena;
} finished_rows;

/* Takes the rows whose arrays end at `position` out of the walk and out of `totals`. */
static tarn_status finish_rows(tarn_call *c, walk *w, uint32_t position, tarn_vector *totals,
                               finished_rows *finished) {
    size_t done = 0, left = 0;
    for (size_t i = 0; i < w->count; i++)
        if (tarn_arg_range(c, 0, w->rows[i]).length == position) w->picks[done++] = (uint32_t)i;
    if (!done) return TARN_OK;
    tarn_vector part;
    TRY(tarn_vector_gather(c->arena, totals, w->picks, done, &part, c->err));
    for (size_t i = 0; i < done; i++)
        finished->places[w->picks[i] = w->rows[w->picks[i]]] = finished->count++;
    if (c->arg_count > 3) TRY(tarn_call_lambda(c, 3, &part, w->picks, done, &part));
    TRY(tarn_vector_copy(&finished->arena, &part, done, &part, c->err));
    PUSH(finished->parts, &finished->arena, c->err, part);

    for (size_t i = 0; i < w->count; i++) {
        if (tarn_arg_range(c, 0, w->rows[i]).length == position) continue;
        w->picks[left] = (uint32_t)i;
        w->rows[left++] = w->rows[i];
    }
    w->count = left;
    return tarn_vector_gather(c->arena, totals, w->picks, left, totals, c->err);
}

/* Nothing but the totals outlives a step, so when the arena has doubled they move to a new one. */
static tarn_status fold(tarn_call *c, walk *w, finished_rows *finished) {
    enum { FIRST_LIMIT = 1 << 20 };
    tarn_vector parameters[2], *totals = &parameters[0];
    size_t limit = FIRST_LIMIT;
    TRY(tarn_vector_gather(c->arena, &c->args[1], w->rows, w->count, totals, c->err));
    for (uint32_t position = 0; w->count; position++) {
        TRY(finish_rows(c, w, position, totals, finished));
        TRY(elements_at(c, w, position, &parameters[1]));
        TRY(tarn_call_lambda(c, 2, parameters, w->rows, w->count, totals));
        if (c->arena->held <= limit) continue;
        SCOPED(tarn_arena_done) tarn_arena old = *c->arena;
        *c->arena = (tarn_arena){.budget = old.budget};
        TRY(tarn_vector_copy(c->arena, totals, w->count, totals, c->err));
        limit = 2 * c->arena->held + FIRST_LIMIT;
    }
    return TARN_OK;
}

tarn_status tarn_fold_elements(tarn_call *c) {
    walk w;
    finished_rows finished = {0};
    TRY(begin_walk(c, &w));
    NEW_RAW(finished.places, c->rows, c->arena, c->err);
    for (size_t row = 0; row < c->rows; row++) finished.places[row] = TARN_PICK_NULL;

    /* The call's arena is set aside with the results while the steps use one of their own. */
    finished.arena = *c->arena;
    *c->arena = (tarn_arena){.budget = finished.arena.budget};
    tarn_status status = fold(c, &w, &finished);
    tarn_arena_done(c->arena);
    *c->arena = finished.arena;
    TRY(status);

    tarn_vector results;
    TRY(tarn_concatenate(c, c->result->type, finished.parts.items, finished.parts.count, &results));
    return tarn_gather_or_null(c, &results, finished.places, c->rows, c->result);
}

tarn_status tarn_zip_elements(tarn_call *c) {
    tarn_vector pairs[2];
    uint32_t *rows;
    size_t total;
    TRY(tarn_zip_arguments(c, 2, &rows, &total, pairs));
    return tarn_call_lambda(c, 2, pairs, rows, total, c->result->children);
}

tarn_status tarn_zip_entries(tarn_call *c) {
    tarn_elements a, b;
    tarn_vector keys, parameters[3];
    tarn_entry_set set;
    TRY(tarn_elements_of(c, &c->args[0], c->rows, &a));
    TRY(tarn_elements_of(c, &c->args[1], c->rows, &b));
    TRY(tarn_concatenate(c, a.children[0].type, (tarn_vector[]){a.children[0], b.children[0]}, 2, &keys));
    TRY(tarn_entry_set_open(c, &keys, &set));
    uint32_t *rows, *picks[3], count = 0; /* of the key, and of the value in each map */
    NEW_RAW(rows, keys.entries, c->arena, c->err);
    for (size_t i = 0; i < 3; i++) NEW_RAW(picks[i], keys.entries, c->arena, c->err);

    for (uint32_t row = 0; row < c->rows; row++) {
        if (tarn_result_is_null(c, row)) continue;
        tarn_range from_a = a.ranges[row], from_b = b.ranges[row];
        uint32_t first = count;
        TRY(tarn_entry_set_clear(c, &set, (size_t)from_a.length + from_b.length));
        for (uint32_t i = from_a.offset; i < from_a.offset + from_a.length; i++, count++) {
            tarn_entry_set_add(&set, i);
            rows[count] = row, picks[0][count] = picks[1][count] = i, picks[2][count] = TARN_PICK_NULL;
        }
        for (uint32_t i = from_b.offset; i < from_b.offset + from_b.length; i++) {
            uint32_t key = (uint32_t)a.count + i, match = *tarn_entry_set_slot(&set, key);
            if (match == TARN_PICK_NULL)
                rows[count] = row, picks[0][count] = key, picks[1][count] = TARN_PICK_NULL;
            picks[2][match == TARN_PICK_NULL ? count++ : first + match - from_a.offset] = i;
        }
        TARN_RESULT(tarn_range, c)[row] = (tarn_range){first, count - first};
    }
    const tarn_vector *sources[] = {&keys, &a.children[1], &b.children[1]};
    for (size_t i = 0; i < 3; i++) TRY(tarn_gather_or_null(c, sources[i], picks[i], count, &parameters[i]));
    c->result->children[0] = parameters[0];
    return tarn_call_lambda(c, 2, parameters, rows, count, &c->result->children[1]);
}

/* Two sorted runs of one array, being merged. */
typedef struct {
    uint32_t left, middle, right, end, out;
} merge;

typedef struct {
    tarn_elements elements;
    uint32_t *order, *merged, *rows, *picks[2];
    merge *merges;
    size_t merge_count;
} sorter;

/* Moves one element in every merge, with one call of the comparator for all of them. */
static tarn_status merge_step(tarn_call *c, sorter *s) {
    size_t active = 0;
    for (size_t i = 0; i < s->merge_count; i++) {
        merge m = s->merges[i];
        if (m.left < m.middle && m.right < m.end) {
            s->picks[0][active] = s->order[m.right];
            s->picks[1][active] = s->order[m.left];
            s->rows[active] = s->elements.rows[m.left];
            s->merges[active++] = m;
        } else {
            memcpy(s->merged + m.out, s->order + (m.left < m.middle ? m.left : m.right),
                   (m.end - m.out) * sizeof *s->order);
        }
    }
    s->merge_count = active;
    tarn_vector pairs[2], orders;
    for (size_t i = 0; i < 2; i++)
        TRY(tarn_vector_gather(c->arena, s->elements.children, s->picks[i], active, &pairs[i], c->err));
    TRY(tarn_call_lambda(c, 1, pairs, s->rows, active, &orders));
    for (size_t i = 0; i < active; i++) {
        if (tarn_vector_is_null(&orders, i))
            return tarn_fail(c->err, TARN_INVALID, "COMPARATOR_RETURNS_NULL",
                             "the comparator gave NULL; it must give a number, for NULL elements too");
        merge *m = &s->merges[i];
        s->merged[m->out++] = s->order[((const int32_t *)orders.data)[i] < 0 ? m->right++ : m->left++];
    }
    return TARN_OK;
}

/* A stable merge sort, from the bottom up, of all the arrays in step. */
tarn_status tarn_sort_elements(tarn_call *c) {
    sorter s = {0};
    TRY(tarn_elements_of(c, c->args, c->rows, &s.elements));
    size_t count = s.elements.count, longest = 0;
    uint32_t **lists[] = {&s.order, &s.merged, &s.rows, &s.picks[0], &s.picks[1]};
    for (size_t i = 0; i < COUNT_OF(lists); i++) NEW_RAW(*lists[i], count, c->arena, c->err);
    NEW_RAW(s.merges, count, c->arena, c->err);
    for (uint32_t i = 0; i < count; i++) s.order[i] = i;
    for (size_t row = 0; row < c->rows; row++) longest = MAX(longest, s.elements.ranges[row].length);

    for (size_t width = 1; width < longest; width *= 2) {
        for (size_t row = 0; row < c->rows; row++) {
            size_t start = s.elements.ranges[row].offset, end = start + s.elements.ranges[row].length;
            for (; start < end; start += 2 * width) {
                uint32_t middle = (uint32_t)MIN(start + width, end);
                s.merges[s.merge_count++] = (merge){(uint32_t)start, middle, middle,
                                                    (uint32_t)MIN(start + 2 * width, end), (uint32_t)start};
            }
        }
        while (s.merge_count) TRY(merge_step(c, &s));
        uint32_t *sorted = s.merged;
        s.merged = s.order;
        s.order = sorted;
    }
    c->result->data = s.elements.ranges;
    return tarn_vector_gather(c->arena, s.elements.children, s.order, count, c->result->children, c->err);
}
