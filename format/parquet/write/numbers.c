/* Pages of booleans, integers and floats. All are staged in 64 bits, so that one set of loops serves them. */
#include "parquet/bloom.h"
#include "parquet/write/chunk.h"
#include "parquet/write/encode.h"

#define SMALLEST_SAMPLE 512
#define TRIAL_VALUES 2048
/* Dictionaries are quicker to read and filter, which is worth this much more space. */
#define DICTIONARY_ALLOWANCE 1.1
#define UNKNOWN_CODE UINT32_MAX

typedef struct {
    int64_t min, max;
} integer_range;

#define DEFINE_WIDEN(name, T) \
    static ALWAYS_INLINE void name(const tarn_shredded *in, int64_t *restrict out) { \
        const T *data = in->vector->data; \
        const uint32_t *entries = in->entries; \
        size_t count = in->values, first = in->first_entry; \
        if (entries) \
            for (size_t i = 0; i < count; i++) out[i] = data[entries[i]]; \
        else \
            for (size_t i = 0; i < count; i++) out[i] = data[first + i]; \
    }
DEFINE_WIDEN(widen_8, int8_t)
DEFINE_WIDEN(widen_16, int16_t)
DEFINE_WIDEN(widen_32, int32_t)
DEFINE_WIDEN(widen_64, int64_t)

tarn_status tarn_numbers_stage(tarn_chunk_encoder *chunk, const tarn_shredded *in, tarn_error *err) {
    tarn_buffer *numbers = &chunk->numbers;
    TRY(tarn_buffer_reserve(numbers, numbers->size + in->values * sizeof(int64_t), err));
    int64_t *out = (int64_t *)(numbers->data + numbers->size);
    switch (tarn_type_width(chunk->leaf->type)) {
    case 1: widen_8(in, out); break;
    case 2: widen_16(in, out); break;
    case 4: widen_32(in, out); break;
    default: widen_64(in, out);
    }
    numbers->size += in->values * sizeof *out;
    chunk->page.values += in->values;
    return TARN_OK;
}

/* Maps a float's bits to an integer that sorts as the float does, and back again. NaNs land at the ends. */
static ALWAYS_INLINE int64_t flip_negative(int64_t bits, int64_t magnitude) {
    return bits < 0 ? bits ^ magnitude : bits;
}

/* Most integers lie within 2^31 of the first, and then the search needs only the quick 32-bit comparisons. */
static ALWAYS_INLINE bool find_narrow_range(const int64_t *values, size_t count, integer_range *out) {
    uint64_t base = (uint64_t)values[0] - ((uint64_t)1 << 31), beyond = 0;
    uint32_t min = UINT32_MAX, max = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = (uint64_t)values[i] - base;
        beyond |= offset;
        min = MIN(min, (uint32_t)offset);
        max = MAX(max, (uint32_t)offset);
    }
    *out = (integer_range){(int64_t)(base + min), (int64_t)(base + max)};
    return beyond <= UINT32_MAX && out->min <= out->max;
}

/* `magnitude` masks all of a float's bits but the sign, and `infinity` is the bits of that; the first is 0
 * for integers. Returns the number of NaNs. */
static ALWAYS_INLINE size_t find_range(const int64_t *values, size_t count, int64_t magnitude,
                                       int64_t infinity, integer_range *out) {
    if (!magnitude && find_narrow_range(values, count, out)) return 0;
    int64_t min = INT64_MAX, max = INT64_MIN;
    size_t nans = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t is_nan = -(int64_t)((values[i] & magnitude) > infinity);
        int64_t key = flip_negative(values[i], magnitude) & ~is_nan;
        min = MIN(min, key | (is_nan & INT64_MAX));
        max = MAX(max, key | (is_nan & INT64_MIN));
        nans -= (size_t)is_nan;
    }
    *out = (integer_range){flip_negative(min, magnitude), flip_negative(max, magnitude)};
    return nans;
}

static size_t find_range_portable(const int64_t *values, size_t count, int64_t magnitude, int64_t infinity,
                                  integer_range *out) {
    return find_range(values, count, magnitude, infinity, out);
}

AVX2 static size_t find_range_avx2(const int64_t *values, size_t count, int64_t magnitude, int64_t infinity,
                                   integer_range *out) {
    return find_range(values, count, magnitude, infinity, out);
}

static tarn_value value_of(int64_t bits, tarn_physical_type physical) {
    union {
        int64_t bits;
        double wide;
        float narrow;
    } number = {bits};
    if (physical == TARN_PHYSICAL_FLOAT) return (tarn_value){.real = number.narrow};
    return physical == TARN_PHYSICAL_DOUBLE ? (tarn_value){.real = number.wide}
                                            : (tarn_value){.integer = bits};
}

static void find_bounds(tarn_chunk_encoder *chunk, const int64_t *values) {
    tarn_physical_type physical = chunk->leaf->physical;
    int64_t magnitude = physical == TARN_PHYSICAL_FLOAT    ? INT32_MAX
                        : physical == TARN_PHYSICAL_DOUBLE ? INT64_MAX
                                                           : 0;
    int64_t infinity = physical == TARN_PHYSICAL_FLOAT ? 0x7f800000 : 0x7ff0000000000000;
    __auto_type find = chunk->layout->env.isa == TARN_ISA_AVX2 ? find_range_avx2 : find_range_portable;
    integer_range range;
    chunk->page.bounds.nan_count = find(values, chunk->page.values, magnitude, infinity, &range);
    chunk->page.bounds.min = value_of(range.min, physical);
    chunk->page.bounds.max = value_of(range.max, physical);
}

/* Adds values to the sketch and the Bloom filter. */
static tarn_status observe(tarn_chunk_encoder *chunk, const int64_t *values, size_t count, tarn_error *err) {
    tarn_sketch *sketch = &chunk->encoded.sketch;
    for (size_t i = 0; i < count; i++) tarn_sketch_add(sketch, tarn_sketch_hash_number((uint64_t)values[i]));
    for (size_t i = 0; chunk->leaf->bloom && i < count; i++) {
        uint64_t hash = tarn_bloom_hash(&values[i], chunk->leaf->width);
        TRY(tarn_buffer_append(&chunk->bloom_hashes, &hash, sizeof hash, err));
    }
    return TARN_OK;
}

/* Writes the codes of staged values `first` to `end` into the lane. Integers of a narrow range go through an
 * array, so that only the first of each is hashed. */
static tarn_status find_codes(tarn_chunk_encoder *chunk, tarn_write_lane *lane, size_t first, size_t end,
                              tarn_error *err) {
    const int64_t *values = (const int64_t *)chunk->numbers.data;
    const tarn_bounds *bounds = &chunk->page.bounds;
    uint32_t *codes = (uint32_t *)lane->codes.data;
    if (tarn_type_is_floating(chunk->leaf->type) ||
        bounds->max.integer - bounds->min.integer > 2 * (end - first))
        return tarn_write_dictionary_numbers(&chunk->dictionary, values + first, end - first, codes + first,
                                             err);

    int64_t min = (int64_t)bounds->min.integer;
    size_t size = (size_t)(bounds->max.integer - min + 1) * sizeof *codes;
    TRY(tarn_buffer_reserve(&lane->spare, size, err));
    uint32_t *known = memset(lane->spare.data, 0xff, size);
    const int64_t *entries = (const int64_t *)chunk->dictionary.entries.data;
    for (size_t code = 0, count = MIN(chunk->dictionary.count, end - first); code < count; code++) {
        uint64_t place = (uint64_t)entries[code] - (uint64_t)min;
        if (place < size / sizeof *known) known[place] = (uint32_t)code;
    }
    for (size_t i = first; i < end; i++) {
        uint32_t *code = &known[values[i] - min];
        if (UNLIKELY(*code == UNKNOWN_CODE))
            TRY(tarn_write_dictionary_numbers(&chunk->dictionary, &values[i], 1, code, err));
        codes[i] = *code;
    }
    return TARN_OK;
}

static tarn_status encode_values(const tarn_chunk_encoder *chunk, tarn_encoding encoding, size_t count,
                                 tarn_buffer *out, tarn_error *err) {
    const int64_t *values = (const int64_t *)chunk->numbers.data;
    if (encoding == TARN_ENCODING_PLAIN)
        return tarn_encode_plain(values, count, chunk->leaf->width, out, err);
    return tarn_encode_delta(chunk->layout->env.isa, values, count, chunk->leaf->width, out, err);
}

/* What a value takes in an encoding, going by the first of the page. */
static tarn_status try_encoding(const tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                tarn_encoding encoding, bool compress, double *bytes, tarn_error *err) {
    size_t count = MIN(chunk->page.values, TRIAL_VALUES);
    lane->spare.size = lane->compressed.size = 0;
    TRY(encode_values(chunk, encoding, count, &lane->spare, err));
    compress &= chunk->layout->codec != TARN_CODEC_NONE;
    if (compress)
        TRY(tarn_compress(&lane->codecs, chunk->layout->codec, chunk->layout->options.level, lane->spare.data,
                          lane->spare.size, &lane->compressed, err));
    *bytes = (double)(compress ? lane->compressed.size : lane->spare.size) / (double)count;
    return TARN_OK;
}

/* The better of PLAIN and deltas. Compression is tried only where it could change the choice. */
static tarn_status choose_direct(const tarn_chunk_encoder *chunk, tarn_write_lane *lane, bool is_last,
                                 tarn_encoding *encoding, double *bytes, tarn_error *err) {
    *encoding = TARN_ENCODING_PLAIN;
    *bytes = chunk->leaf->width;
    if (tarn_type_is_floating(chunk->leaf->type) || chunk->layout->options.plain_encodings) return TARN_OK;
    double delta_bytes;
    TRY(try_encoding(chunk, lane, TARN_ENCODING_DELTA_BINARY_PACKED, false, &delta_bytes, err));
    if (delta_bytes > 1 && !is_last) {
        TRY(try_encoding(chunk, lane, TARN_ENCODING_DELTA_BINARY_PACKED, true, &delta_bytes, err));
        TRY(try_encoding(chunk, lane, TARN_ENCODING_PLAIN, true, bytes, err));
    }
    if (delta_bytes < *bytes) *encoding = TARN_ENCODING_DELTA_BINARY_PACKED;
    *bytes = MIN(*bytes, delta_bytes);
    return TARN_OK;
}

/* Looks up ever longer samples of the page, and gives up the dictionary as soon as one shows that it will
 * not pay. If it stays, the lane has the page's codes. */
static tarn_status choose_encoding(tarn_chunk_encoder *chunk, tarn_write_lane *lane, bool is_last,
                                   tarn_error *err) {
    tarn_encoding direct;
    double direct_bytes;
    TRY(choose_direct(chunk, lane, is_last, &direct, &direct_bytes, err));
    size_t count = chunk->page.values, done = 0;
    double total = is_last ? (double)count : MAX(tarn_chunk_expected_values(chunk), (double)count);
    const uint32_t *codes = (const uint32_t *)lane->codes.data;
    for (size_t sample = count >= 2 * TRIAL_VALUES ? count / 4 : count; done < count;
         done = sample, sample = count) {
        size_t half = MAX(sample / 2, done);
        TRY(find_codes(chunk, lane, done, half, err));
        size_t in_half = chunk->dictionary.count;
        TRY(find_codes(chunk, lane, half, sample, err));
        double distinct = tarn_project_distinct(in_half, chunk->dictionary.count, sample, total);

        size_t changes = 1;
        for (size_t i = 1; i < sample; i++) changes += codes[i] != codes[i - 1];
        double packed_share = MIN(1, 8.0 * (double)changes / (double)sample);
        double entry_bytes = MIN(chunk->leaf->width, direct_bytes + 2);
        double bytes =
            tarn_bits_needed((uint64_t)distinct) / 8.0 * packed_share + distinct * entry_bytes / total;
        /* The short sample is rough, and only settles clear cases. */
        double allowance = sample < count ? 1.4 : DICTIONARY_ALLOWANCE;
        if (bytes > direct_bytes * allowance && distinct > 1) {
            tarn_chunk_drop_dictionary(chunk, direct);
            break;
        }
    }
    chunk->decided = true;
    return TARN_OK;
}

static tarn_status update_dictionary(tarn_chunk_encoder *chunk, tarn_write_lane *lane, bool is_last,
                                     tarn_error *err) {
    size_t count = chunk->page.values;
    TRY(tarn_buffer_reserve(&lane->codes, count * sizeof(uint32_t), err));
    if (!chunk->decided && (count >= SMALLEST_SAMPLE || (is_last && !chunk->rows)))
        return choose_encoding(chunk, lane, is_last, err);

    TRY(find_codes(chunk, lane, 0, count, err));
    if (!tarn_chunk_dictionary_is_spent(chunk)) return TARN_OK;
    tarn_encoding direct;
    double bytes;
    TRY(choose_direct(chunk, lane, is_last, &direct, &bytes, err));
    tarn_chunk_drop_dictionary(chunk, direct);
    return TARN_OK;
}

tarn_status tarn_numbers_encode(tarn_chunk_encoder *chunk, tarn_write_lane *lane, bool is_last,
                                tarn_error *err) {
    const int64_t *values = (const int64_t *)chunk->numbers.data;
    size_t count = chunk->page.values;
    if (count) find_bounds(chunk, values);
    if (count && chunk->encoding == TARN_ENCODING_RLE_DICTIONARY)
        TRY(update_dictionary(chunk, lane, is_last, err));
    if (chunk->encoding == TARN_ENCODING_RLE_DICTIONARY)
        return tarn_chunk_encode_codes(chunk, (uint32_t *)lane->codes.data, &lane->page, err);
    TRY(observe(chunk, values, count, err));
    return encode_values(chunk, chunk->encoding, count, &lane->page, err);
}

tarn_status tarn_numbers_encode_dictionary(tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                           tarn_error *err) {
    const int64_t *entries = (const int64_t *)chunk->dictionary.entries.data;
    TRY(observe(chunk, entries, chunk->dictionary.count, err));
    return tarn_encode_plain(entries, chunk->dictionary.count, chunk->leaf->width, &lane->page, err);
}
