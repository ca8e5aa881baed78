#include "exec/aggregate/states.h"

#include "exec/aggregate/overflow.h"
#include "exec/sort/order.h"
#include "exec/spill/chunk.h"
#include "exec/spill/spool.h"

/* A state of up to this many words is saved as a struct of BIGINTs, a longer one as BINARY. */
#define MAX_SAVED_WORDS 8
#define MAX_HELD_VALUES 2

#define FROM_4(n) 4 * (n), 4 * (n) + 1, 4 * (n) + 2, 4 * (n) + 3
#define FROM_32(n) \
    FROM_4(8 * (n)), FROM_4(8 * (n) + 1), FROM_4(8 * (n) + 2), FROM_4(8 * (n) + 3), FROM_4(8 * (n) + 4), \
        FROM_4(8 * (n) + 5), FROM_4(8 * (n) + 6), FROM_4(8 * (n) + 7)
#define FROM_256(n) \
    FROM_32(8 * (n)), FROM_32(8 * (n) + 1), FROM_32(8 * (n) + 2), FROM_32(8 * (n) + 3), \
        FROM_32(8 * (n) + 4), FROM_32(8 * (n) + 5), FROM_32(8 * (n) + 6), FROM_32(8 * (n) + 7)
const uint32_t tarn_row_numbers[] = {FROM_256(0), FROM_256(1), FROM_256(2), FROM_256(3),
                                     FROM_256(4), FROM_256(5), FROM_256(6), FROM_256(7)};
_Static_assert(TARN_BATCH_ROWS == 8 * 256, "tarn_row_numbers must fill a batch");

tarn_status tarn_state_kind_init(tarn_state_kind *kind, const tarn_expr *call, tarn_arena *arena,
                                 tarn_error *err) {
    tarn_aggregation how = tarn_aggregation_of(call);
    *kind = (tarn_state_kind){how, how.arg_count + (how.extra != TARN_EXTRA_NONE)};
    NEW(kind->input_types, kind->input_count + 1, arena, err);
    for (size_t a = 0; a < kind->input_count; a++)
        kind->input_types[a] = a < how.arg_count ? call->args[a]->type : tarn_type_of(TARN_BIGINT);
    kind->input_types[kind->input_count] = tarn_type_of(TARN_INT);
    if (!how.update) return TARN_OK;

    size_t count = how.holds_values ? kind->input_count : how.state_size / sizeof(uint64_t);
    assert(!how.holds_values || count <= MAX_HELD_VALUES);
    kind->saved_type = tarn_type_of(TARN_BINARY);
    if (count > MAX_SAVED_WORDS) return TARN_OK;
    tarn_field fields[MAX_SAVED_WORDS];
    for (size_t f = 0; f < count; f++)
        fields[f] =
            (tarn_field){"state", how.holds_values ? kind->input_types[f] : tarn_type_of(TARN_BIGINT)};
    TRY_ALLOC(kind->saved_type = tarn_type_nested(arena, TARN_STRUCT, fields, count), err);
    return TARN_OK;
}

void tarn_group_ids_init(tarn_group_ids *ids, const uint32_t *groups, size_t rows, size_t group_count) {
    bool is_few = group_count == 1 || (group_count <= TARN_FEW_GROUPS && rows >= 4 * group_count);
    *ids = (tarn_group_ids){rows, groups, is_few ? group_count : 0, {(uint32_t)rows}};
    if (ids->few_groups < 2) return;
    /* Four tallies, so that neighbours in one group do not wait for each other. */
    uint32_t sizes[4][TARN_FEW_GROUPS] = {0};
    size_t i = 0;
    for (; i + 4 <= rows; i += 4)
        for (size_t lane = 0; lane < 4; lane++) sizes[lane][groups[i + lane]]++;
    for (; i < rows; i++) sizes[0][groups[i]]++;
    for (size_t g = 0; g < group_count; g++)
        ids->sizes[g] = sizes[0][g] + sizes[1][g] + sizes[2][g] + sizes[3][g];
}

void tarn_states_init(tarn_states *states, const tarn_state_kind *kind, const tarn_query *q) {
    *states = (tarn_states){kind, q, {.budget = q->env.budget}, {.budget = q->env.budget}};
}

void tarn_states_clear(tarn_states *states) {
    states->data.size = states->held_bytes = 0;
    tarn_arena_reset(&states->held);
    tarn_rows_clear(&states->collected);
    tarn_overflow_free(TAKE(states->overflow));
}

void tarn_states_done(tarn_states *states) {
    states->held_bytes = 0;
    tarn_buffer_done(&states->data);
    tarn_arena_done(&states->held);
    tarn_rows_done(&states->collected);
    tarn_overflow_free(TAKE(states->overflow));
}

tarn_status tarn_states_extend(tarn_states *states, size_t group_count, tarn_error *err) {
    const tarn_state_kind *kind = states->kind;
    if (!kind->how.update && !states->collected.columns)
        return tarn_rows_init(&states->collected, kind->input_types, kind->input_count + 1,
                              states->query->env.budget, err);
    size_t size = group_count * kind->how.state_size;
    if (size <= states->data.size) return TARN_OK;
    TRY(tarn_buffer_reserve(&states->data, size, err));
    memset(states->data.data + states->data.size, 0, size - states->data.size);
    states->data.size = size;
    return TARN_OK;
}

/* ---- Updating ---- */

static tarn_status keep_value(tarn_states *states, tarn_held *held, const tarn_type *type, tarn_error *err) {
    held->is_borrowed = false;
    if (!tarn_type_is_nested(type)) {
        states->held_bytes += held->text.length;
        TRY_ALLOC(tarn_string_keep(&held->text, &states->held), err);
        return TARN_OK;
    }
    tarn_vector *copy;
    NEW_RAW(copy, 1, &states->held, err);
    TRY(tarn_vector_slice(&states->held, held->vector, held->row, 1, copy, err));
    TRY(tarn_vector_copy(&states->held, copy, 1, copy, err));
    *held = (tarn_held){.vector = copy, .is_set = true};
    states->held_bytes = states->held.held;
    return TARN_OK;
}

static tarn_status keep_borrowed(tarn_states *states, const uint32_t *groups, size_t count, tarn_error *err) {
    const tarn_state_kind *kind = states->kind;
    for (size_t a = 0; kind->how.holds_values && a < kind->input_count; a++) {
        if (tarn_type_storage(kind->input_types[a]) < TARN_VIEWS) continue;
        for (size_t i = 0; i < count; i++) {
            tarn_held *held = (tarn_held *)tarn_state_at(states, groups[i]) + a;
            if (held->is_borrowed) TRY(keep_value(states, held, kind->input_types[a], err));
        }
    }
    return TARN_OK;
}

/* Marks the rows that have a null in a required argument or fail the filter; NULL if there can be none. */
static tarn_status mark_dropped(const tarn_aggregation *how, const tarn_update *u, const tarn_vector *filter,
                                tarn_arena *scratch, uint8_t **out, tarn_error *err) {
    uint8_t *dropped = NULL;
    size_t count = u->count;
    if (filter) {
        tarn_vector flat;
        TRY(tarn_vector_flatten(scratch, filter, count, &flat, err));
        NEW_RAW(dropped, count, scratch, err);
        for (size_t i = 0; i < count; i++) dropped[i] = !((const uint8_t *)flat.data)[i];
        for (size_t i = 0; flat.nulls && i < count; i++) dropped[i] |= flat.nulls[i];
    }
    for (size_t a = how->first_required; a < how->required_end; a++) {
        const uint8_t *nulls = u->args[a].nulls;
        if (!nulls || (u->args[a].entries <= 4 * count && !memchr(nulls, 1, u->args[a].entries))) continue;
        if (!dropped) NEW(dropped, count, scratch, err);
        for (size_t i = 0; i < count; i++) dropped[i] |= nulls[u->rows[i]];
    }
    *out = dropped;
    return TARN_OK;
}

static tarn_status drop_rows(tarn_update *u, const uint8_t *dropped, size_t group_count, tarn_group_ids *kept,
                             tarn_arena *scratch, tarn_error *err) {
    uint32_t *rows, *groups;
    NEW_RAW(rows, u->count, scratch, err);
    NEW_RAW(groups, u->count, scratch, err);
    size_t count = 0;
    for (size_t i = 0, all = u->count; i < all; i++) {
        rows[count] = u->rows[i];
        groups[count] = u->groups[i];
        count += !dropped[i];
    }
    tarn_group_ids_init(kept, groups, count, group_count);
    *u = (tarn_update){u->args,          count,       rows,      groups,        false,
                       kept->few_groups, kept->sizes, u->states, u->state_size, u->isa};
    return TARN_OK;
}

static tarn_status collect(tarn_states *states, const tarn_update *u, tarn_error *err) {
    tarn_rows *rows = &states->collected;
    size_t input_count = states->kind->input_count;
    for (size_t a = 0; a < input_count; a++)
        TRY(tarn_column_append(&rows->columns[a], &u->args[a], u->is_dense ? NULL : u->rows, u->count, err));
    tarn_vector groups = {tarn_type_of(TARN_INT), TARN_FLAT, (uint32_t)u->count, (void *)u->groups};
    rows->rows += u->count;
    tarn_batch args = {u->count, input_count, (tarn_vector *)u->args};
    /* Sealing needs a second copy, and room to sort. */
    states->held_bytes +=
        2 * tarn_batch_bytes(&args, u->rows, u->count) + TARN_ORDER_BYTES_PER_ROW * u->count;
    TRY(tarn_column_append(&rows->columns[input_count], &groups, NULL, u->count, err));
    bool overflows =
        states->kind->how.fraction_count && states->held_bytes > tarn_thread_share(states->query) / 2;
    return overflows ? tarn_overflow_add(states, err) : TARN_OK;
}

tarn_status tarn_states_update(tarn_states *states, const tarn_vector *inputs, const tarn_vector *filter,
                               const tarn_group_ids *ids, tarn_arena *scratch, tarn_error *err) {
    const tarn_state_kind *kind = states->kind;
    tarn_vector *args;
    NEW_RAW(args, kind->input_count + 1, scratch, err);
    tarn_update u = {
        args,       ids->rows,         tarn_row_numbers,     ids->groups,           true, ids->few_groups,
        ids->sizes, states->data.data, kind->how.state_size, states->query->env.isa};
    if (kind->input_count == 1 && inputs->shape == TARN_DICTIONARY) {
        args[0] = tarn_vector_entries(inputs);
        u.rows = inputs->codes;
        u.is_dense = false;
    }
    for (size_t a = 0; u.is_dense && a < kind->input_count; a++)
        TRY(tarn_vector_flatten(scratch, &inputs[a], ids->rows, &args[a], err));

    uint8_t *dropped = NULL;
    tarn_group_ids kept;
    TRY(mark_dropped(&kind->how, &u, filter, scratch, &dropped, err));
    if (dropped)
        TRY(drop_rows(&u, dropped, ids->few_groups ? ids->few_groups : SIZE_MAX, &kept, scratch, err));
    if (!u.count) return TARN_OK;
    if (!kind->how.update) return collect(states, &u, err);
    kind->how.update(&u);
    return u.few_groups ? keep_borrowed(states, tarn_row_numbers, u.few_groups, err)
                        : keep_borrowed(states, u.groups, u.count, err);
}

/* ---- Saving and merging ---- */

tarn_status tarn_states_save(const tarn_states *states, size_t first, size_t count, tarn_arena *arena,
                             tarn_vector *out, tarn_error *err) {
    const tarn_type *type = states->kind->saved_type;
    size_t size = states->kind->how.state_size, words = type->field_count;
    const uint8_t *at = tarn_state_at(states, first);
    TRY(tarn_vector_alloc(arena, type, count, out, err));
    for (size_t i = 0; type->id == TARN_BINARY && i < count; i++)
        ((tarn_string *)out->data)[i] = tarn_string_of(at + i * size, size);
    for (size_t f = 0; f < type->field_count; f++) {
        if (states->kind->how.holds_values) {
            TRY(tarn_held_gather((const tarn_held *)at + f, size, count, type->fields[f].type, arena,
                                 &out->children[f], err));
            continue;
        }
        uint64_t *saved = out->children[f].data;
        for (size_t i = 0; i < count; i++) saved[i] = ((const uint64_t *)at)[i * words + f];
    }
    return TARN_OK;
}

tarn_status tarn_states_merge(tarn_states *states, const tarn_vector *saved, const uint32_t *groups,
                              size_t count, tarn_error *err) {
    const tarn_aggregation *how = &states->kind->how;
    size_t field_count = saved->type->field_count;
    for (size_t i = 0; i < count; i++) {
        union {
            uint64_t words[MAX_SAVED_WORDS];
            tarn_held held[MAX_HELD_VALUES];
        } other;
        for (size_t f = 0; f < field_count; f++) {
            if (how->holds_values)
                other.held[f] = tarn_held_of(&saved->children[f], i);
            else
                other.words[f] = ((const uint64_t *)saved->children[f].data)[i];
        }
        how->combine(how, tarn_state_at(states, groups[i]),
                     field_count ? (const void *)&other : ((const tarn_string *)saved->data)[i].pointer);
    }
    return keep_borrowed(states, groups, count, err);
}

tarn_status tarn_states_absorb_held(tarn_states *states, uint32_t group, const tarn_held *other,
                                    tarn_error *err) {
    const tarn_state_kind *kind = states->kind;
    tarn_held borrowed[MAX_HELD_VALUES];
    for (size_t a = 0; a < kind->input_count; a++) {
        borrowed[a] = other[a];
        borrowed[a].is_borrowed = other[a].is_set;
    }
    kind->how.combine(&kind->how, tarn_state_at(states, group), borrowed);
    return keep_borrowed(states, &group, 1, err);
}

/* ---- Results ---- */

tarn_status tarn_states_seal(tarn_states *states, size_t group_count, tarn_error *err) {
    const tarn_state_kind *kind = states->kind;
    const tarn_aggregation *how = &kind->how;
    TRY(tarn_states_extend(states, group_count, err));
    if (how->update) return TARN_OK;
    if (states->overflow) TRY(tarn_overflow_thin(states, err));

    tarn_sort_column *keys;
    size_t key_count = 1;
    NEW(keys, kind->input_count + 1, &states->held, err);
    keys[0].column = (uint32_t)kind->input_count;
    for (uint32_t a = 0; a < how->sorted_count; a++)
        keys[key_count++] = (tarn_sort_column){a, how->descending >> a & 1, !(how->nulls_last >> a & 1)};
    if (how->extra == TARN_EXTRA_POSITION) keys[key_count++].column = (uint32_t)how->arg_count;

    SCOPED(tarn_buffer_done) tarn_buffer order = {0};
    tarn_batch rows = tarn_rows_batch(&states->collected);
    TRY(tarn_buffer_alloc(states->query->env.budget, rows.rows * sizeof(uint32_t), &order, err));
    TRY(tarn_order_rows(&states->query->env, &rows, (tarn_ordering){keys, key_count}, (uint32_t *)order.data,
                        err));
    const uint32_t *groups = rows.columns[--rows.column_count].data;
    TRY(tarn_batch_select(&states->held, &rows, (uint32_t *)order.data, rows.rows, &states->sealed, err));

    TRY(tarn_buffer_reserve(&states->data, group_count * sizeof(tarn_range), err));
    tarn_range *ranges = memset(states->data.data, 0, group_count * sizeof *ranges);
    for (size_t row = 0; row < rows.rows; row++) ranges[groups[row]].length++;
    for (size_t g = 1; g < group_count; g++) ranges[g].offset = ranges[g - 1].offset + ranges[g - 1].length;
    return TARN_OK;
}

tarn_status tarn_states_finish(const tarn_states *states, const tarn_expr *call, size_t first, size_t count,
                               tarn_arena *arena, tarn_vector *out, tarn_error *err) {
    tarn_finish finish = {call, count, .result = out, .arena = arena, .err = err};
    if (states->kind->how.update) {
        finish.states = tarn_state_at(states, first);
        finish.state_size = states->kind->how.state_size;
    } else {
        finish.args = states->sealed.columns;
        finish.ranges = (const tarn_range *)states->data.data + first;
    }
    TRY(tarn_vector_alloc(arena, call->type, count, out, err));
    TRY(tarn_vector_allow_nulls(arena, out, err));
    TRY(tarn_aggregation_of(call).finish(&finish));
    if (out->nulls && !memchr(out->nulls, 1, count)) out->nulls = NULL;
    return TARN_OK;
}
