/* min, max, and the boolean and bitwise aggregates. A value of up to 64 bits becomes a word in such a way
 * that the function is a maximum, an OR or an XOR of words, for all of which the zeroed state is neutral. */
#include "functions/aggregate/family.h"

#define SIGN_BIT ((uint64_t)1 << 63)

typedef struct {
    uint64_t word, seen;
} folded;

static bool is_bitwise(int option) {
    return option >= TARN_BIT_AND;
}

/* What a value's bits are XORed with. */
static ALWAYS_INLINE uint64_t flip_of(int option) {
    if (is_bitwise(option)) return option == TARN_BIT_AND ? UINT64_MAX : 0;
    return option == TARN_MIN ? ~SIGN_BIT : SIGN_BIT;
}

static ALWAYS_INLINE uint64_t fold(int option, uint64_t a, uint64_t b) {
    return option == TARN_BIT_XOR ? a ^ b : is_bitwise(option) ? a | b : MAX(a, b);
}

/* Its own inverse: between a double's bits and an integer of the same order. */
static inline int64_t mirror_negative(int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

/* Unlike tarn_double_rank, this keeps the sign of zero. */
static inline int64_t real_bits(double value) {
    return isnan(value) ? INT64_MAX : mirror_negative((int64_t)tarn_load_u64(&value));
}

static ALWAYS_INLINE uint64_t word_at(const void *data, tarn_storage storage, size_t row) {
    switch (storage) {
    case TARN_I8: return (uint64_t)((const int8_t *)data)[row];
    case TARN_I16: return (uint64_t)((const int16_t *)data)[row];
    case TARN_I32: return (uint64_t)((const int32_t *)data)[row];
    case TARN_F32: return (uint64_t)real_bits(((const float *)data)[row]);
    case TARN_F64: return (uint64_t)real_bits(((const double *)data)[row]);
    default: return ((const uint64_t *)data)[row];
    }
}

static ALWAYS_INLINE void fold_rows(const tarn_update *u, int option, tarn_storage storage) {
    const void *data = u->args[0].data;
    const uint32_t *rows = u->rows, *groups = u->groups;
    folded *states = u->states;
    size_t count = u->count;
    if (u->few_groups == 1) {
        uint64_t word = states->word;
        for (size_t i = 0; i < count; i++)
            word = fold(option, word, word_at(data, storage, rows[i]) ^ flip_of(option));
        *states = (folded){word, 1};
        return;
    }
    for (size_t i = 0; i < count; i++) {
        folded *state = &states[groups[i]];
        *state = (folded){fold(option, state->word, word_at(data, storage, rows[i]) ^ flip_of(option)), 1};
    }
}

static ALWAYS_INLINE void fold_any_storage(const tarn_update *u, int option) {
    switch (tarn_type_storage(u->args[0].type)) {
    case TARN_I8: fold_rows(u, option, TARN_I8); break;
    case TARN_I16: fold_rows(u, option, TARN_I16); break;
    case TARN_I32: fold_rows(u, option, TARN_I32); break;
    case TARN_F32: fold_rows(u, option, TARN_F32); break;
    case TARN_F64: fold_rows(u, option, TARN_F64); break;
    default: fold_rows(u, option, TARN_I64); break;
    }
}

#define DEFINE_FOLD(name, option) \
    static void update_##name(const tarn_update *u) { \
        fold_any_storage(u, option); \
    } \
    static void combine_##name(UNUSED const tarn_aggregation *how, void *state, const void *other) { \
        const folded *a = state, *b = other; \
        *(folded *)state = (folded){fold(option, a->word, b->word), a->seen | b->seen}; \
    }
DEFINE_FOLD(min, TARN_MIN)
DEFINE_FOLD(max, TARN_MAX)
DEFINE_FOLD(bit_and, TARN_BIT_AND)
DEFINE_FOLD(bit_or, TARN_BIT_OR)
DEFINE_FOLD(bit_xor, TARN_BIT_XOR)

static int fold_option(const tarn_expr *call) {
    int option = tarn_aggregate_option(call);
    return option == TARN_BOOL_AND ? TARN_MIN : option == TARN_BOOL_OR ? TARN_MAX : option;
}

static tarn_status finish_folded(const tarn_finish *f) {
    const folded *states = f->states;
    uint64_t flip = flip_of(fold_option(f->call));
    for (size_t g = 0; g < f->count; g++) {
        f->result->nulls[g] = !states[g].seen;
        int64_t bits = states[g].seen ? (int64_t)(states[g].word ^ flip) : 0;
        if (!tarn_type_is_floating(f->call->type)) {
            tarn_finish_integer(f, g, bits);
            continue;
        }
        tarn_value value = {.real = NAN};
        if (bits != INT64_MAX) memcpy(&value.real, &(int64_t){mirror_negative(bits)}, sizeof value.real);
        if (states[g].seen) tarn_vector_set(f->result, g, &value);
    }
    return TARN_OK;
}

static tarn_status resolve_extreme(tarn_query *q, tarn_expr *call) {
    int option = tarn_aggregate_option(call);
    const tarn_type *type = call->args[0]->type;
    if (is_bitwise(option) && type->id == TARN_STRING) return tarn_arg_mismatch(q, call, 0, "an integer");
    TRY(tarn_arg_expect(q, call, 0,
                        is_bitwise(option)   ? "integral"
                        : option <= TARN_MAX ? "orderable"
                                             : "boolean"));
    call->type = call->args[0]->type;
    if (option != TARN_BIT_XOR) call->call.distinct = false;
    return TARN_OK;
}

static void describe_extreme(const tarn_expr *call, tarn_aggregation *how) {
    static const tarn_aggregation folds[] = {
        [TARN_MIN] = {.update = update_min, .combine = combine_min},
        [TARN_MAX] = {.update = update_max, .combine = combine_max},
        [TARN_BIT_AND] = {.update = update_bit_and, .combine = combine_bit_and},
        [TARN_BIT_OR] = {.update = update_bit_or, .combine = combine_bit_or},
        [TARN_BIT_XOR] = {.update = update_bit_xor, .combine = combine_bit_xor},
    };
    int option = fold_option(call);
    if (tarn_type_is_nested(call->type) || tarn_type_width(call->type) > sizeof(uint64_t)) {
        tarn_describe_pick(how, call->type, option == TARN_MAX);
        return;
    }
    how->state_size = sizeof(folded);
    how->update = folds[option].update;
    how->combine = folds[option].combine;
    how->finish = finish_folded;
}

const tarn_aggregate_family tarn_extreme_family = {resolve_extreme, describe_extreme};
