/* The evaluator's kernels over marks, in each instruction set, against their definitions. */
#include "functions/evaluate/marks.h"

#include "core/random.h"
#include "support/fixture.h"

#define MOST 300

Test(marks, picks_are_the_marked_rows) {
    uint64_t seed = 1;
    for (size_t count = 0; count < MOST; count++) {
        uint8_t marks[MOST];
        uint32_t expected[MOST], picks[MOST + 8];
        size_t marked = 0;
        for (uint32_t i = 0; i < count; i++)
            if ((marks[i] = tarn_random_next(&seed) % (1 + count % 50) == 0)) expected[marked++] = i;
        for (tarn_isa isa = 0; isa <= tarn_isa_detect(); isa++) {
            cr_assert_eq(tarn_marks_to_picks(isa, marks, NULL, count, picks), marked);
            cr_assert(memcmp(picks, expected, marked * sizeof *picks) == 0);
            for (uint32_t i = 0; i < count; i++) picks[i] = 3 * i;
            cr_assert_eq(tarn_marks_to_picks(isa, marks, picks, count, picks), marked);
            for (size_t i = 0; i < marked; i++) cr_assert_eq(picks[i], 3 * expected[i]);
        }
    }
}

Test(marks, look_up_takes_tables_of_any_size) {
    uint64_t seed = 2;
    uint8_t table[MOST + TARN_PADDING], marks[MOST], expected[MOST];
    uint32_t codes[MOST];
    for (size_t i = 0; i < sizeof table; i++) table[i] = (uint8_t)tarn_random_next(&seed);
    for (size_t entries = 1; entries <= MOST; entries++) {
        for (size_t i = 0; i < MOST; i++)
            expected[i] = table[codes[i] = (uint32_t)(tarn_random_next(&seed) % entries)] & 1;
        for (tarn_isa isa = 0; isa <= tarn_isa_detect(); isa++) {
            tarn_marks_look_up(isa, table, entries, codes, MOST, marks);
            cr_assert(memcmp(marks, expected, MOST) == 0, "%zu entries", entries);
        }
    }
}
