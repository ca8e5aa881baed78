#include "parquet/seal.h"

#include <xxhash.h>

/* A binary field with the id 32767, which Parquet reserves for extensions, and a length of 16. The hash
 * is in hexadecimal because some readers, Polars among them, skip a binary field only if it is UTF-8. */
static const uint8_t seal_start[] = {0x08, 0xfe, 0xff, 0x03, 0x10};

uint64_t tarn_seal_hash(const void *bytes, size_t size) {
    return XXH3_64bits(bytes, size);
}

static void make_seal(const uint8_t *fields, size_t size, uint64_t seed, uint8_t seal[TARN_SEAL_BYTES]) {
    uint64_t hash = XXH3_64bits_withSeed(fields, size, seed);
    memcpy(seal, seal_start, sizeof seal_start);
    for (size_t i = 0; i < 16; i++)
        seal[sizeof seal_start + i] = (uint8_t) "0123456789abcdef"[hash >> (60 - 4 * i) & 15];
    seal[TARN_SEAL_BYTES - 1] = TARN_THRIFT_STOP;
}

void tarn_seal(tarn_thrift_writer *w, size_t start, uint64_t seed) {
    if (w->status) return;
    uint8_t seal[TARN_SEAL_BYTES];
    w->out->size--;
    make_seal(w->out->data + start, w->out->size - start, seed, seal);
    w->status = tarn_buffer_append(w->out, seal, sizeof seal, w->err);
}

bool tarn_seal_is_present(const uint8_t *bytes, size_t size) {
    return size >= TARN_SEAL_BYTES &&
           memcmp(bytes + size - TARN_SEAL_BYTES, seal_start, sizeof seal_start) == 0;
}

tarn_status tarn_seal_check(const uint8_t *bytes, size_t size, uint64_t seed, tarn_error *err) {
    if (size >= TARN_SEAL_BYTES) {
        uint8_t seal[TARN_SEAL_BYTES];
        make_seal(bytes, size - sizeof seal, seed, seal);
        if (memcmp(bytes + size - sizeof seal, seal, sizeof seal) == 0) return TARN_OK;
    }
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "the checksum does not match");
}
