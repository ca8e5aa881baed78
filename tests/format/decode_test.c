/* Page encodings, on the examples of Parquet's Encodings.md and on noise. */
#include "core/random.h"
#include "parquet/read/values.h"
#include "parquet/write/encode.h"
#include "support/fixture.h"

static test_fixture fixture;
static tarn_error err;
static tarn_decode_scratch scratch;
static tarn_value_decoder decoder;

static void set_up(void) {
    test_fixture_init(&fixture, 1);
    scratch.arena.budget = decoder.previous.budget = &fixture.budget;
    scratch.isa = tarn_isa_detect();
}

static void tear_down(void) {
    tarn_arena_done(&scratch.arena);
    tarn_buffer_done(&decoder.previous);
    test_fixture_done(&fixture);
}

TestSuite(decode, .init = set_up, .fini = tear_down);

static tarn_status decode(tarn_physical_type physical, tarn_encoding encoding, const void *bytes, size_t size,
                          tarn_selection selection, void *out) {
    SCOPED(tarn_buffer_done) tarn_buffer padded = {0};
    TRY(tarn_buffer_alloc(&fixture.budget, size, &padded, &err));
    memcpy(padded.data, bytes, size);
    tarn_parquet_leaf leaf = {.physical = physical, .fixed_length = 5};
    TRY(tarn_values_start(&decoder, &leaf, encoding, (tarn_cursor){padded.data, size}, scratch.isa, &err));
    return tarn_values_read(&decoder, selection, out, &scratch, &err);
}

Test(decode, packed_and_repeated_runs) {
    const uint8_t page[] = {3, 0x03, 0x88, 0xc6, 0xfa, 0x06, 5};
    uint32_t codes[12 + TARN_UNPACK_GROUP];
    ASSERT_OK(decode(TARN_PHYSICAL_INT32, TARN_ENCODING_RLE_DICTIONARY, page, sizeof page,
                     (tarn_selection){11, 11}, codes));
    cr_assert_arr_eq(codes, ((uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 5, 5, 5}), 11 * sizeof *codes);
    ASSERT_FAILS(decode(TARN_PHYSICAL_INT32, TARN_ENCODING_RLE_DICTIONARY, page, sizeof page,
                        (tarn_selection){12, 12}, codes),
                 TARN_CORRUPT, "end early");
}

Test(decode, every_width_unpacks_alike_on_every_processor) {
    enum { COUNT = 75 };
    uint64_t seed = 3;
    for (unsigned width = 0; width <= 32; width++) {
        uint8_t packed[COUNT * 4 + TARN_PADDING] = {0};
        uint32_t numbers[COUNT], unpacked[COUNT + TARN_UNPACK_GROUP];
        for (size_t i = 0; i < COUNT; i++) {
            numbers[i] = (uint32_t)(tarn_random_next(&seed) & ((UINT64_C(1) << width) - 1));
            for (size_t bit = 0; bit < width; bit++)
                packed[(i * width + bit) / 8] |= (uint8_t)((numbers[i] >> bit & 1) << (i * width + bit) % 8);
        }
        for (tarn_isa isa = TARN_ISA_PORTABLE; isa <= tarn_isa_detect(); isa++) {
            (isa == TARN_ISA_AVX2 ? tarn_unpack_avx2 : tarn_unpack_portable)(packed, width, COUNT, unpacked);
            cr_assert_arr_eq(unpacked, numbers, sizeof numbers, "width %u", width);
        }
    }
}

Test(decode, deltas_ignore_the_widths_of_unused_miniblocks) {
    const uint8_t page[] = {0x80, 1, 4, 8, 14, 3, 2, 99, 200, 7, 0xc0, 0x3f, 0, 0, 0, 0, 0, 0};
    int32_t values[8];
    ASSERT_OK(decode(TARN_PHYSICAL_INT32, TARN_ENCODING_DELTA_BINARY_PACKED, page, sizeof page,
                     (tarn_selection){8, 8}, values));
    cr_assert_arr_eq(values, ((int32_t[]){7, 5, 3, 1, 2, 3, 4, 5}), sizeof values);
}

Test(decode, deltas_wrap_at_the_width_of_the_column) {
    const uint8_t page[] = {0x80, 1, 4, 2, 0xfe, 0xff, 0xff, 0xff, 0x0f, 2, 0, 0, 0, 0};
    int32_t values[2];
    ASSERT_OK(decode(TARN_PHYSICAL_INT32, TARN_ENCODING_DELTA_BINARY_PACKED, page, sizeof page,
                     (tarn_selection){2, 2}, values));
    cr_assert_arr_eq(values, ((int32_t[]){INT32_MAX, INT32_MIN}), sizeof values);
}

/* Steps of one sign make the largest sums, and reads of any length start anywhere in a miniblock. */
Test(decode, deltas_of_every_size_come_back_in_pieces) {
    enum { COUNT = 700 };
    tarn_budget budget = {.limit = SIZE_MAX};
    SCOPED(tarn_buffer_done) tarn_buffer page = {.budget = &budget};
    uint64_t seed = 5, values[COUNT], back[COUNT];
    for (unsigned round = 0; round < 64 * 12; round++) {
        uint64_t most = UINT64_MAX >> round / 12, least[] = {0, -most, -most / 2},
                 value = tarn_random_next(&seed);
        size_t bytes = round % 2 ? 4 : 8;
        for (size_t i = 0; i < COUNT; i++) {
            value += least[round % 3] + (i % 64 ? most - (tarn_random_next(&seed) & most >> round % 5) : 0);
            values[i] = bytes == 4 ? (uint64_t)(int32_t)value : value;
        }
        page.size = 0;
        ASSERT_OK(tarn_encode_delta(TARN_ISA_PORTABLE, (int64_t *)values, COUNT, bytes, &page, &err));
        tarn_delta delta;
        tarn_isa isa = round % 12 < 6 ? tarn_isa_detect() : TARN_ISA_PORTABLE;
        ASSERT_OK(tarn_delta_start(&delta, (tarn_cursor){page.data, page.size}, isa, &err));
        for (size_t done = 0, count; done < COUNT; done += count) {
            count = 1 + tarn_random_next(&seed) % (COUNT - done);
            ASSERT_OK(tarn_delta_read(&delta, count, bytes, (uint8_t *)back + done * bytes, &err));
        }
        size_t same = 0;
        while (same < COUNT && !memcmp((uint8_t *)back + same * bytes, &values[same], bytes)) same++;
        cr_assert_eq(same, COUNT, "round %u", round);
    }
}

Test(decode, split_byte_streams) {
    const uint8_t page[] = {0xaa, 0x00, 0xa3, 0xbb, 0x11, 0xb4, 0xcc, 0x22, 0xc5, 0xdd, 0x33, 0xd6};
    uint32_t values[2];
    ASSERT_OK(decode(TARN_PHYSICAL_FLOAT, TARN_ENCODING_BYTE_STREAM_SPLIT, page, sizeof page,
                     (tarn_selection){3, 2, (uint32_t[]){10, 12}, 10}, values));
    cr_assert_arr_eq(values, ((uint32_t[]){0xddccbbaa, 0xd6c5b4a3}), sizeof values);
}

/* Mostly small bytes, so that lengths and headers are often plausible. */
Test(decode, noise_is_decoded_or_refused) {
    uint64_t seed = 4;
    size_t outcomes[2] = {0};
    for (int round = 0; round < 60000; round++) {
        uint8_t page[120] = {0x80, 1, 4, 40};
        size_t size = tarn_random_next(&seed) % sizeof page, span = 1 + tarn_random_next(&seed) % 40;
        for (size_t i = round % 2 ? 4 : 0; i < size; i++)
            page[i] = (uint8_t)(tarn_random_next(&seed) >> (56 + tarn_random_next(&seed) % 8));
        uint32_t last = (uint32_t)span - 1;
        tarn_selection selection = {span, round % 3 ? span : 1, &last};
        tarn_string out[40 + TARN_UNPACK_GROUP];
        tarn_status status =
            decode(tarn_random_next(&seed) % 8, tarn_random_next(&seed) % 11, page, size, selection, out);
        if (status && status != TARN_CORRUPT && status != TARN_UNSUPPORTED) cr_assert_fail("%s", err.message);
        outcomes[!status]++;
    }
    cr_assert(outcomes[0] > 1000 && outcomes[1] > 1000);
}

Test(decode, levels_read_as_bits_equal_those_read_as_numbers) {
    uint64_t seed = 5;
    for (int round = 0; round < 300; round++) {
        uint8_t runs[4000 + TARN_PADDING] = {0}, *end = runs;
        size_t total = 0;
        while (total < 3 * TARN_BATCH_ROWS && end < runs + 3900) {
            uint64_t random = tarn_random_next(&seed);
            size_t is_packed = random & 1, length = 1 + (random >> 8) % (is_packed ? 10 : 130),
                   header = length * 2 + is_packed;
            if (header >= 0x80) *end++ = (uint8_t)(header | 0x80), header >>= 7;
            *end++ = (uint8_t)header;
            for (size_t i = 0; i < (is_packed ? length : 1); i++)
                *end++ = is_packed ? (uint8_t)tarn_random_next(&seed) : random >> 62 != 0;
            total += is_packed ? length * 8 : length;
        }
        tarn_rle as_bits = tarn_rle_of((tarn_cursor){runs, (size_t)(end - runs)}, 1,
                                       round % 2 ? scratch.isa : TARN_ISA_PORTABLE),
                 as_numbers = as_bits;
        for (size_t count; total; total -= count) {
            count = 1 + tarn_random_next(&seed) % MIN(total, TARN_BATCH_ROWS);
            uint64_t bits[TARN_BATCH_ROWS / 64 + 1], expected[COUNT_OF(bits)] = {0};
            cr_assert(tarn_rle_read_bits(&as_bits, count, bits) &&
                      tarn_rle_read(&as_numbers, count, scratch.numbers[0]));
            for (size_t i = 0; i < count; i++) expected[i / 64] |= (uint64_t)scratch.numbers[0][i] << i % 64;
            cr_assert_arr_eq(bits, expected, (count + 63) / 64 * sizeof *bits);
        }
    }
}
