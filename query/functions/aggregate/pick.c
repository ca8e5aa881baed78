/* Aggregates that keep one row, the one with the least or greatest key: min_by and max_by; first and last,
 * whose key is the row's position; and min and max of what does not fit a word. */
#include "functions/aggregate/family.h"

static tarn_vector flat_view(const tarn_held *held, const tarn_type *type) {
    return (tarn_vector){.type = type, .entries = 1, .data = (void *)&held->text};
}

/* Compares a row that is not null with a key that is set. */
static inline int compare_with_held(const tarn_vector *v, tarn_storage storage, size_t row,
                                    const tarn_held *key) {
    if (storage == TARN_VIEWS) return tarn_string_compare((const tarn_string *)v->data + row, &key->text);
    if (storage == TARN_I64) {
        int64_t value = ((const int64_t *)v->data)[row], held = (int64_t)key->text.words[0];
        return (value > held) - (value < held);
    }
    if (storage == TARN_I128) {
        tarn_i128 value = ((const tarn_i128 *)v->data)[row], held = *(const tarn_i128 *)&key->text;
        return (value > held) - (value < held);
    }
    if (storage > TARN_VIEWS) return tarn_vector_compare(v, row, key->vector, key->row);
    tarn_vector view = flat_view(key, v->type);
    return tarn_vector_compare(v, row, &view, 0);
}

static ALWAYS_INLINE void update_pick(const tarn_update *u, bool greatest) {
    size_t last = u->state_size / sizeof(tarn_held) - 1;
    const tarn_vector *keys = &u->args[last];
    tarn_storage storage = tarn_type_storage(keys->type);
    for (size_t i = 0; i < u->count; i++) {
        tarn_held *state = (tarn_held *)u->states + u->groups[i] * (last + 1);
        if (state[last].is_set) {
            int order = compare_with_held(keys, storage, u->rows[i], &state[last]);
            /* As in Spark, a later row with an equal key brings its own value. */
            if (order ? (order > 0) != greatest : last == 0) continue;
        }
        for (size_t a = 0; a <= last; a++) state[a] = tarn_held_of(&u->args[a], u->rows[i]);
    }
}

static void update_least(const tarn_update *u) {
    update_pick(u, false);
}

static void update_greatest(const tarn_update *u) {
    update_pick(u, true);
}

static void combine_pick(const tarn_aggregation *how, void *state, const void *other) {
    size_t last = how->state_size / sizeof(tarn_held) - 1;
    const tarn_held *key = (const tarn_held *)state + last, *other_key = (const tarn_held *)other + last;
    if (!other_key->is_set) return;
    if (key->is_set) {
        tarn_storage storage = tarn_type_storage(how->key_type);
        tarn_vector view = flat_view(other_key, how->key_type);
        int order = storage > TARN_VIEWS ? compare_with_held(other_key->vector, storage, other_key->row, key)
                                         : compare_with_held(&view, storage, 0, key);
        if (order && (order > 0) != (how->update == update_greatest)) return;
    }
    memcpy(state, other, how->state_size);
}

tarn_status tarn_held_gather(const void *first, size_t stride, size_t count, const tarn_type *type,
                             tarn_arena *arena, tarn_vector *out, tarn_error *err) {
    if (tarn_type_is_nested(type)) {
        SCOPED(tarn_column_done) tarn_column column = {0};
        TRY(tarn_column_init(&column, type, arena->budget, err));
        for (size_t i = 0; i < count; i++) {
            const tarn_held *held = (const tarn_held *)((const uint8_t *)first + i * stride);
            TRY(held->is_set ? tarn_column_append_row(&column, held->vector, held->row, err)
                             : tarn_column_append_nulls(&column, 1, err));
        }
        tarn_vector all = tarn_column_vector(&column);
        return tarn_vector_copy(arena, &all, count, out, err);
    }
    size_t width = tarn_type_width(type);
    TRY(tarn_vector_alloc(arena, type, count, out, err));
    TRY(tarn_vector_allow_nulls(arena, out, err));
    for (size_t i = 0; i < count; i++) {
        const tarn_held *held = (const tarn_held *)((const uint8_t *)first + i * stride);
        memcpy((uint8_t *)out->data + i * width, &held->text, width);
        out->nulls[i] = !held->is_set;
    }
    return TARN_OK;
}

static tarn_status finish_pick(const tarn_finish *f) {
    return tarn_held_gather(f->states, f->state_size, f->count, f->call->type, f->arena, f->result, f->err);
}

void tarn_describe_pick(tarn_aggregation *how, const tarn_type *key_type, bool greatest) {
    how->state_size = (how->arg_count + (how->extra != TARN_EXTRA_NONE)) * sizeof(tarn_held);
    how->holds_values = true;
    how->key_type = key_type;
    how->update = greatest ? update_greatest : update_least;
    how->combine = combine_pick;
    how->finish = finish_pick;
}

static tarn_status resolve_pick(tarn_query *q, tarn_expr *call) {
    call->type = call->args[0]->type;
    call->call.distinct = false;
    if (tarn_aggregate_option(call) <= TARN_MAX_BY) return tarn_arg_expect(q, call, 1, "orderable");
    if (call->arg_count == 1) return TARN_OK;
    tarn_value ignores;
    TRY(tarn_arg_fold(q, call, 1, "boolean", &ignores));
    call->call.ignore_nulls |= !ignores.is_null && ignores.integer;
    call->arg_count = 1;
    return TARN_OK;
}

static void describe_pick(const tarn_expr *call, tarn_aggregation *how) {
    int option = tarn_aggregate_option(call);
    if (option <= TARN_MAX_BY) {
        how->first_required = 1;
        how->arg_count = how->required_end = 2;
        tarn_describe_pick(how, call->args[1]->type, option == TARN_MAX_BY);
        return;
    }
    how->required_end = call->call.ignore_nulls;
    how->extra = TARN_EXTRA_POSITION;
    how->edge = option == TARN_FIRST ? TARN_PICKS_FIRST : TARN_PICKS_LAST;
    tarn_describe_pick(how, tarn_type_of(TARN_BIGINT), option == TARN_LAST);
}

const tarn_aggregate_family tarn_pick_family = {resolve_pick, describe_pick};
