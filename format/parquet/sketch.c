#include "parquet/sketch.h"

#include <math.h>

#define HIGHEST_RANK 57

void tarn_sketch_merge(tarn_sketch *sketch, const tarn_sketch *other) {
    for (size_t i = 0; i < TARN_SKETCH_REGISTERS; i++)
        sketch->ranks[i] = MAX(sketch->ranks[i], other->ranks[i]);
}

/* Flajolet's estimator, with linear counting while many registers are empty. */
double tarn_sketch_estimate(const tarn_sketch *sketch) {
    const double registers = TARN_SKETCH_REGISTERS;
    double sum = 0, empty = 0;
    for (size_t i = 0; i < TARN_SKETCH_REGISTERS; i++) {
        sum += 1 / (double)((uint64_t)1 << sketch->ranks[i]);
        empty += sketch->ranks[i] == 0;
    }
    double estimate = 0.7213 / (1 + 1.079 / registers) * registers * registers / sum;
    return estimate <= 2.5 * registers && empty ? registers * log(registers / empty) : estimate;
}

tarn_status tarn_sketch_write(const tarn_sketch *sketch, tarn_buffer *out, tarn_error *err) {
    char text[TARN_SKETCH_REGISTERS];
    for (size_t i = 0; i < sizeof text; i++) text[i] = (char)('0' + sketch->ranks[i]);
    return tarn_buffer_append(out, text, sizeof text, err);
}

bool tarn_sketch_read(const char *value, size_t length, size_t leaf, tarn_sketch *out) {
    if (leaf >= length / TARN_SKETCH_REGISTERS) return false;
    for (size_t i = 0; i < TARN_SKETCH_REGISTERS; i++) {
        out->ranks[i] = (uint8_t)(value[leaf * TARN_SKETCH_REGISTERS + i] - '0');
        if (out->ranks[i] > HIGHEST_RANK) return false;
    }
    return true;
}
