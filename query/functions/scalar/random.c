/* Functions whose value changes from row to row. Each thread that evaluates a call has a stream of its own,
 * as each of Spark's partitions has, and with a seed the first stream gives the numbers of Spark's first
 * partition. */
#include "core/random.h"

#include "core/spark_hash.h"
#include "functions/scalar/collection.h"

/* What the threads of one call share. The call's option is its address, in units of the arena's alignment. */
#define SOURCE_ALIGNMENT 16
typedef struct {
    uint64_t seeds[2];
    atomic_uint streams;
} source;

typedef struct {
    uint32_t number;
    uint64_t state, uuid_states[2], rows;
    bool has_spare;
    double spare; /* normal values come in pairs */
} stream;

static uint64_t scramble(uint64_t seed) {
    enum { SCALA_ARRAY_SEED = 0x3c074a61 };
    uint64_t big_endian = __builtin_bswap64(seed);
    tarn_vector bytes = {.type = tarn_type_of(TARN_BIGINT), .entries = 1, .data = &big_endian};
    int32_t low = SCALA_ARRAY_SEED, high;
    tarn_spark_murmur3(&bytes, 1, &low);
    high = low;
    tarn_spark_murmur3(&bytes, 1, &high);
    return (uint64_t)(uint32_t)high << 32 | (uint32_t)low;
}

static tarn_status open_stream(tarn_call *c) {
    source *shared = (source *)(intptr_t)(c->option * SOURCE_ALIGNMENT);
    stream *s = c->state;
    s->number = atomic_fetch_add(&shared->streams, 1);
    s->state = scramble(shared->seeds[0] + s->number);
    s->uuid_states[0] = s->state;
    s->uuid_states[1] = scramble(shared->seeds[1] - s->number);
    return TARN_OK;
}

static uint64_t next_bits(stream *s, int bits) {
    s->state ^= s->state << 21;
    s->state ^= s->state >> 35;
    s->state ^= s->state << 4;
    return s->state & ((UINT64_C(1) << bits) - 1);
}

static double next_fraction(stream *s) {
    uint64_t high = next_bits(s, 26);
    return (double)(int64_t)(high << 27 | next_bits(s, 27)) * 0x1p-53;
}

static ALWAYS_INLINE tarn_status uniform(tarn_call *c, size_t row) {
    return tarn_return(double, c, row, next_fraction(c->state));
}
TARN_DEFINE_ROWS(uniform)

/* Marsaglia's polar method. */
static tarn_status normal(tarn_call *c, size_t row) {
    stream *s = c->state;
    s->has_spare = !s->has_spare;
    if (!s->has_spare) return tarn_return(double, c, row, s->spare);
    double x, y, square;
    do {
        x = 2 * next_fraction(s) - 1;
        y = 2 * next_fraction(s) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    double factor = sqrt(-2 * log(square) / square);
    s->spare = y * factor;
    return tarn_return(double, c, row, x *factor);
}

static tarn_status randstr(tarn_call *c, size_t row) {
    static const char alphabet[62] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    int32_t length = tarn_arg_is_null(c, 0, row) ? 0 : TARN_ARG(int32_t, c, 0)[row];
    if (length < 0)
        return tarn_row_error(c, row, "INVALID_PARAMETER_VALUE.LENGTH", "the length cannot be negative");
    char *out;
    TRY(tarn_result_room(c, (size_t)length, &out));
    for (int32_t i = 0; i < length; i++) {
        int32_t index = (int32_t)next_bits(c->state, 32) % (int32_t)sizeof alphabet;
        out[i] = alphabet[index < 0 ? -index : index];
    }
    return tarn_return_view(c, row, out, (size_t)length);
}

static tarn_status uuid(tarn_call *c, size_t row) {
    stream *s = c->state;
    uint64_t words[] = {tarn_random_next(&s->uuid_states[0]), tarn_random_next(&s->uuid_states[1])};
    uint8_t *bytes = (uint8_t *)words;
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    tarn_uuid formatted = tarn_uuid_format(bytes);
    return tarn_return_copy(c, row, formatted.text, sizeof formatted.text - 1);
}

static tarn_status shuffle_row(tarn_call *c, size_t row) {
    if (tarn_arg_is_null(c, 0, row)) return tarn_return_null(c, row);
    TRY(tarn_pick_range(c, row, tarn_arg_range(c, 0, row)));
    tarn_range range = TARN_RESULT(tarn_range, c)[row];
    for (uint32_t left = range.length; left > 1; left--) {
        uint32_t *picks = (uint32_t *)c->elements.data + range.offset,
                 chosen = (uint32_t)(next_fraction(c->state) * left);
        uint32_t last = picks[left - 1];
        picks[left - 1] = picks[chosen];
        picks[chosen] = last;
    }
    return TARN_OK;
}

static tarn_status shuffle(tarn_call *c) {
    return tarn_pick_each_row(c, shuffle_row);
}

static tarn_status increasing_id(tarn_call *c, size_t row) {
    stream *s = c->state;
    return tarn_return(uint64_t, c, row, ((uint64_t)s->number << 33) + s->rows++);
}

static tarn_status stream_number(tarn_call *c, size_t row) {
    return tarn_return(uint32_t, c, row, ((const stream *)c->state)->number);
}

/* The seed is the last argument that the function can take. */
static tarn_status resolve_seeded(tarn_query *q, tarn_expr **call) {
    source *shared;
    NEW(shared, 1, &q->arena, q->err);
    size_t count = (*call)->arg_count;
    if (count > (*call)->call.function->min_args) {
        tarn_value seed;
        TRY(tarn_arg_fold(q, *call, count - 1, "integral", &seed));
        shared->seeds[0] = (uint64_t)seed.integer;
        shared->seeds[1] = ~shared->seeds[0];
    } else {
        TRY(tarn_random_bytes(shared->seeds, sizeof shared->seeds, q->err));
    }
    TRY(tarn_resolve_overloads(q, call));
    tarn_call_set_option(*call, (intptr_t)shared / SOURCE_ALIGNMENT);
    return TARN_OK;
}

static tarn_status resolve_uniform(tarn_query *q, tarn_expr **call) {
    tarn_expr **args = (*call)->args, *fraction = *call, *width = *call;
    const tarn_type *type;
    for (size_t i = 0; i < 2; i++) TRY(tarn_arg_expect(q, *call, i, "numeric"));
    TRY(tarn_common_type(q,
                         tarn_type_is_integer(args[0]->type) && args[1]->type->id == TARN_DECIMAL
                             ? tarn_decimal_operand(args[0])
                             : args[0]->type,
                         args[1]->type, &type));
    for (size_t i = 0; i < 2; i++) TRY(tarn_arg_expect(q, *call, i, "double"));
    TRY(tarn_call_rewrite(q, &fraction, "rand", args + 2, (*call)->arg_count - 2));
    TRY(tarn_call_rewrite(q, &width, "-", TARN_ARGS(args[1], args[0])));
    TRY(tarn_call_rewrite(q, &width, "*", TARN_ARGS(width, fraction)));
    TRY(tarn_call_rewrite(q, call, "+", TARN_ARGS(args[0], width)));
    return tarn_cast(q, call, type, tarn_default_cast_mode(q));
}

#define STREAMED(name, min, max, flags, usage, summary, ...) \
    TARN_RESOLVED(name, min, max, TARN_FUNCTION_VOLATILE | (flags), resolve_seeded, usage, summary, \
                  {__VA_ARGS__, .state_size = sizeof(stream), .prepare = open_stream})

const tarn_function tarn_random_functions[] = {
    STREAMED("rand", 0, 1, TARN_FUNCTION_INFALLIBLE, "rand([seed])",
             "A random number, at least 0 and below 1.", "any?", "double", .kernels = {uniform_rows}),
    TARN_ALIAS("random", "rand"),
    STREAMED("randn", 0, 1, TARN_FUNCTION_INFALLIBLE, "randn([seed])",
             "A random number from the standard normal distribution.", "any?", "double", normal),
    TARN_REWRITTEN("uniform", 2, 3, resolve_uniform, "uniform(min, max[, seed])",
                   "A random number in the range, of the bounds' type."),
    STREAMED("randstr", 1, 2, 0, "randstr(length[, seed])", "Random letters and digits.", "int, any?",
             "string", randstr),
    STREAMED("uuid", 0, 1, TARN_FUNCTION_INFALLIBLE, "uuid([seed])", "A random UUID of version 4.", "any?",
             "string", uuid),
    STREAMED("shuffle", 1, 2, TARN_FUNCTION_INFALLIBLE, "shuffle(array[, seed])",
             "The elements in a random order.", "array, any?", "$1", .kernels = {shuffle}),
    STREAMED("monotonically_increasing_id", 0, 0, TARN_FUNCTION_INFALLIBLE, "monotonically_increasing_id()",
             "A number that no other row gets; it rises within each thread.", "", "bigint", increasing_id),
    STREAMED("spark_partition_id", 0, 0, TARN_FUNCTION_INFALLIBLE, "spark_partition_id()",
             "The number of the thread that computes the row.", "", "int", stream_number),
    {0},
};
