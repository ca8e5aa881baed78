#include <snappy-c.h>

#include "core/random.h"
#include "parquet/bloom.h"
#include "parquet/codec.h"
#include "parquet/snappy.h"
#include "support/fixture.h"

static test_fixture fixture;
static tarn_error err;

static void set_up(void) {
    test_fixture_init(&fixture, 1);
}

static void tear_down(void) {
    test_fixture_done(&fixture);
}

TestSuite(codec, .init = set_up, .fini = tear_down);

enum { NOISE, ASCENDING, SMALL_NUMBERS, WORDS, SHORT_PATTERNS, SHAPE_COUNT };

static void fill(tarn_buffer *data, int shape, size_t size, uint64_t *seed) {
    static const char *const words[] = {"a ", "quick ", "the ", "a rather long phrase that comes back again ",
                                        "fox"};
    uint64_t number = tarn_random_next(seed), step = 1 + tarn_random_next(seed) % 3000;
    data->size = 0;
    ASSERT_OK(tarn_buffer_reserve(data, size, &err));
    while (data->size < size) {
        uint64_t random = tarn_random_next(seed);
        number = shape == ASCENDING ? number + step : shape == SMALL_NUMBERS ? random % 5000000 : random;
        if (shape == WORDS)
            ASSERT_OK(tarn_buffer_append_text(data, words[random % COUNT_OF(words)], &err));
        else if (shape != SHORT_PATTERNS)
            ASSERT_OK(tarn_buffer_append(data, &number, sizeof number, &err));
        else
            for (size_t i = 0; i < random % 40; i++)
                ASSERT_OK(tarn_buffer_append(data, &number, 1 + (random >> 8) % 8, &err));
    }
    data->size = size;
}

Test(codec, every_codec_gives_back_its_input) {
    static const tarn_codec kinds[] = {TARN_CODEC_NONE,   TARN_CODEC_SNAPPY,     TARN_CODEC_GZIP,
                                       TARN_CODEC_BROTLI, TARN_CODEC_LZ4_HADOOP, TARN_CODEC_ZSTD,
                                       TARN_CODEC_LZ4_RAW};
    SCOPED(tarn_codecs_done) tarn_codecs codecs = {0};
    SCOPED(tarn_buffer_done) tarn_buffer data = {.budget = &fixture.budget}, packed = data, back = data;
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(kinds) * SHAPE_COUNT; i++) {
        tarn_codec codec = kinds[i % COUNT_OF(kinds)];
        fill(&data, (int)(i / COUNT_OF(kinds)), 2 + tarn_random_next(&seed) % 20000, &seed);
        packed.size = 0;
        ASSERT_OK(tarn_compress(&codecs, codec, TARN_DEFAULT_LEVEL, data.data, data.size, &packed, &err));
        ASSERT_OK(tarn_buffer_reserve(&back, data.size + 1, &err));
        ASSERT_OK(tarn_decompress(&codecs, codec, packed.data, packed.size, back.data, data.size, &err));
        cr_assert_arr_eq(back.data, data.data, data.size, "%s", tarn_codec_name(codec));
        ASSERT_FAILS(
            tarn_decompress(&codecs, codec, packed.data, packed.size, back.data, data.size + 1, &err),
            TARN_CORRUPT, "stated");
        ASSERT_FAILS(
            tarn_decompress(&codecs, codec, packed.data, packed.size, back.data, data.size - 1, &err),
            TARN_CORRUPT, "stated");
    }
    ASSERT_FAILS(tarn_decompress(&codecs, TARN_CODEC_LZO, "x", 1, back.data, 1, &err), TARN_UNSUPPORTED,
                 "LZO");
}

/* Each buffer has just the size needed, so that a sanitizer sees any overrun. */
static void assert_agrees_with_library(const tarn_buffer *packed, size_t size) {
    SCOPED(tarn_buffer_done) tarn_buffer in = {0}, ours = {0}, theirs = {0};
    ASSERT_OK(tarn_buffer_alloc(&fixture.budget, packed->size, &in, &err));
    ASSERT_OK(tarn_buffer_alloc(&fixture.budget, size, &ours, &err));
    ASSERT_OK(tarn_buffer_alloc(&fixture.budget, size, &theirs, &err));
    memcpy(in.data, packed->data, in.size);
    bool is_valid =
        snappy_uncompress((char *)in.data, in.size, (char *)theirs.data, &theirs.size) == SNAPPY_OK &&
        theirs.size == size;
    tarn_status status = tarn_decompress(&(tarn_codecs){.isa = tarn_isa_detect()}, TARN_CODEC_SNAPPY, in.data,
                                         in.size, ours.data, size, &err);
    cr_assert_eq(status, is_valid ? TARN_OK : TARN_CORRUPT);
    if (is_valid) cr_assert(!memcmp(ours.data, theirs.data, size));
}

Test(codec, snappy_agrees_with_the_library_on_whole_and_damaged_data) {
    SCOPED(tarn_buffer_done) tarn_buffer data = {.budget = &fixture.budget}, packed = data;
    uint64_t seed = 2;
    for (int round = 0; round < 150; round++) {
        fill(&data, round % SHAPE_COUNT, tarn_random_next(&seed) % (round < 10 ? 200000 : 6000), &seed);
        packed.size = 0;
        ASSERT_OK(
            tarn_compress(&(tarn_codecs){0}, TARN_CODEC_SNAPPY, 0, data.data, data.size, &packed, &err));
        assert_agrees_with_library(&packed, data.size);
        for (int damage = 0; damage < 12; damage++) {
            uint8_t *byte = &packed.data[tarn_random_next(&seed) % packed.size], before = *byte;
            *byte ^= (uint8_t)(1 << damage % 8);
            assert_agrees_with_library(&packed, data.size);
            *byte = before;
        }
        packed.size = tarn_random_next(&seed) % packed.size;
        assert_agrees_with_library(&packed, data.size);
    }
}

Test(codec, the_library_reads_back_large_snappy_pages) {
    SCOPED(tarn_buffer_done) tarn_buffer data = {.budget = &fixture.budget}, part = data, packed = data;
    uint64_t seed = 3;
    for (int round = 0; round < 40; round++) {
        size_t size = 65536 + tarn_random_next(&seed) % 500000;
        for (data.size = 0; data.size < size;) {
            int shape = round < SHAPE_COUNT ? round : (int)(tarn_random_next(&seed) % (SHAPE_COUNT + 1));
            fill(&part, shape, 1 + tarn_random_next(&seed) % 100000, &seed);
            if (shape == SHAPE_COUNT) memset(part.data, 0, part.size);
            ASSERT_OK(tarn_buffer_append(&data, part.data, part.size, &err));
        }
        tarn_buffer_done(&packed);
        ASSERT_OK(tarn_compress(&(tarn_codecs){.isa = tarn_isa_detect()}, TARN_CODEC_SNAPPY, 0, data.data,
                                data.size, &packed, &err));
        ASSERT_OK(tarn_buffer_reserve(&part, data.size, &err));
        part.size = data.size;
        cr_assert_eq(snappy_uncompress((char *)packed.data, packed.size, (char *)part.data, &part.size),
                     SNAPPY_OK);
        cr_assert(part.size == data.size && !memcmp(part.data, data.data, data.size));
        assert_agrees_with_library(&packed, data.size);
        if (round == WORDS) cr_assert_lt(packed.size, data.size / 2);
        packed.size = tarn_snappy_store(data.data, data.size, packed.data);
        assert_agrees_with_library(&packed, data.size);
        cr_assert(
            !memcmp(tarn_snappy_stored_bytes(packed.data, packed.size, data.size), data.data, data.size));
    }
}

Test(codec, checksums_and_hashes_have_their_published_values) {
    cr_assert_eq(tarn_crc32(tarn_crc32(0, "1234", 4), "56789", 5), 0xcbf43926);
    cr_assert_eq(tarn_bloom_hash("", 0), 0xef46db3751d8e999);
}

Test(codec, a_bloom_filter_keeps_its_false_positive_rate) {
    const uint64_t count = 20000;
    size_t size = tarn_bloom_size(count, 0.01), false_positives = 0, found = 0;
    uint8_t *bits = tarn_arena_alloc(&fixture.arena, size, 1);
    for (uint64_t i = 0; i < count; i++) tarn_bloom_insert(bits, size, tarn_bloom_hash(&i, sizeof i));
    for (uint64_t i = 0; i < 2 * count; i++)
        *(i < count ? &found : &false_positives) +=
            tarn_bloom_may_contain(bits, size, tarn_bloom_hash(&i, sizeof i));
    cr_assert_eq(found, count);
    cr_assert_lt(false_positives, count / 100);
}
