/* approx_count_distinct: HyperLogLog on Spark's hash, with Spark's number of registers. Small and large
 * counts therefore equal Spark's. Between them Spark corrects by a measured table, and this uses Ertl's
 * estimator
 * ("New cardinality estimation algorithms for HyperLogLog sketches", 2017), which needs none. */
#include "core/spark_hash.h"
#include "functions/aggregate/family.h"

#define DEFAULT_ERROR 0.05
#define MIN_INDEX_BITS 4
#define MAX_INDEX_BITS 18

/* Up to these counts, for each number of index bits, counting empty registers is the better estimate (Heule,
 * Nunkesser and Hall, 2013). */
static const double linear_counting_limits[] = {10,   20,   40,    80,    220,   400,    900,   1800,
                                                3100, 6500, 11500, 20000, 50000, 120000, 350000};

static void update_sketch(const tarn_update *u) {
    int64_t hashes[TARN_BATCH_ROWS];
    tarn_vector picked = u->args[0];
    if (!u->is_dense) {
        picked.shape = TARN_DICTIONARY;
        picked.codes = u->rows;
    }
    for (size_t i = 0; i < u->count; i++) hashes[i] = TARN_SPARK_HASH_SEED;
    tarn_spark_xxhash64(&picked, u->count, hashes);
    int bits = __builtin_ctzll(u->state_size);
    for (size_t i = 0; i < u->count; i++) {
        uint64_t hash = (uint64_t)hashes[i];
        uint8_t rank = (uint8_t)(__builtin_clzll(hash << bits | (uint64_t)1 << (bits - 1)) + 1);
        uint8_t *slot = (uint8_t *)u->states + u->groups[i] * u->state_size + (hash >> (64 - bits));
        if (rank > *slot) *slot = rank;
    }
}

static void combine_sketch(const tarn_aggregation *how, void *state, const void *other) {
    uint8_t *registers = state;
    const uint8_t *others = other;
    for (size_t i = 0, size = how->state_size; i < size; i++) registers[i] = MAX(registers[i], others[i]);
}

/* What the share `empty` of the registers adds to the harmonic sum, for each register. */
static double weight_of_empty(double empty) {
    double sum = empty, before, factor = 1;
    do {
        empty *= empty;
        before = sum;
        sum += empty * factor;
        factor *= 2;
    } while (sum != before);
    return sum;
}

static double estimate(const uint8_t *registers, size_t size) {
    double m = (double)size, sum = 0, empty = 0;
    for (size_t i = 0; i < size; i++) {
        empty += !registers[i];
        sum += registers[i] ? 1 / (double)((uint64_t)1 << registers[i]) : 0;
    }
    int bits = __builtin_ctzll(size);
    double linear = empty ? m * log(m / empty) : INFINITY;
    if (linear <= linear_counting_limits[bits - MIN_INDEX_BITS]) return linear;
    double alpha = bits == 4 ? 0.673 : bits == 5 ? 0.697 : bits == 6 ? 0.709 : 0.7213 / (1 + 1.079 / m);
    double raw = alpha * m * m / (sum + empty);
    return raw >= 5 * m ? raw : alpha * m * m / (sum + m * weight_of_empty(empty / m));
}

static tarn_status finish_sketch(const tarn_finish *f) {
    for (size_t g = 0; g < f->count; g++)
        tarn_finish_integer(f, g, llround(estimate(tarn_finish_state(f, g), f->state_size)));
    return TARN_OK;
}

static tarn_status resolve_sketch(tarn_query *q, tarn_expr *call) {
    tarn_value error = {.real = DEFAULT_ERROR};
    if (call->arg_count == 2) TRY(tarn_arg_fold(q, call, 1, "double", &error));
    double bits = error.is_null ? NAN : ceil(2 * log(1.106 / error.real) / log(2));
    if (!(bits >= MIN_INDEX_BITS && bits <= MAX_INDEX_BITS))
        return tarn_query_fail(q, call->position, "FAILED_FUNCTION_CALL",
                               "the relative error of approx_count_distinct must be between 0.0022 and 0.39");
    tarn_aggregate_set_detail(call, (uint64_t)bits);
    call->type = tarn_type_of(TARN_BIGINT);
    call->call.distinct = false;
    return TARN_OK;
}

static void describe_sketch(const tarn_expr *call, tarn_aggregation *how) {
    how->state_size = (size_t)1 << tarn_aggregate_detail(call);
    how->update = update_sketch;
    how->combine = combine_sketch;
    how->finish = finish_sketch;
}

const tarn_aggregate_family tarn_sketch_family = {resolve_sketch, describe_sketch};
