#include "parquet/read/rle.h"

static ALWAYS_INLINE bool start_run(tarn_rle *rle) {
    while (!rle->run_left) {
        uint64_t header = 0;
        for (unsigned shift = 0;; shift += 7) {
            if (UNLIKELY(rle->at == rle->end || shift > 28)) return false;
            uint8_t byte = *rle->at++;
            header |= (uint64_t)(byte & 0x7f) << shift;
            if (LIKELY(byte < 0x80)) break;
        }
        size_t left = (size_t)(rle->end - rle->at), size;
        if (header & 1) {
            size = (header >> 1) * rle->width;
            rle->run_left = (header >> 1) * 8;
            if (UNLIKELY(size > left)) { /* some writers do not pad the last group */
                size = left;
                rle->run_left = left * 8 / rle->width;
            }
            rle->packed = rle->at;
            rle->position = 0;
        } else {
            size = (rle->width + 7) / 8;
            if (UNLIKELY(size > left)) return false;
            rle->run_left = header >> 1;
            rle->packed = NULL;
            rle->value = tarn_unpack_one(rle->at, (unsigned)size * 8, 0);
        }
        rle->at += size;
    }
    return true;
}

static ALWAYS_INLINE bool read_runs(tarn_rle *state, size_t count, uint32_t *restrict out,
                                    tarn_unpack_function *unpack) {
    typedef uint32_t group __attribute__((vector_size(4 * TARN_UNPACK_GROUP)));
    tarn_rle rle = *state;
    while (count) {
        if (!start_run(&rle)) return false;
        size_t step = MIN(count, rle.run_left), done = 0;
        if (rle.packed) {
            for (; done < step && (rle.position + done) % TARN_UNPACK_GROUP; done++)
                out[done] = tarn_unpack_one(rle.packed, rle.width, rle.position + done);
            unpack(rle.packed + (rle.position + done) / TARN_UNPACK_GROUP * rle.width, rle.width, step - done,
                   out + done);
            rle.position += step;
        } else {
            group repeated = (group){0} + rle.value;
            for (; done < step; done += TARN_UNPACK_GROUP) memcpy(out + done, &repeated, sizeof repeated);
        }
        rle.run_left -= step;
        out += step;
        count -= step;
    }
    *state = rle;
    return true;
}

AVX2 static bool read_runs_avx2(tarn_rle *rle, size_t count, uint32_t *out) {
    return read_runs(rle, count, out, tarn_unpack_avx2);
}

bool tarn_rle_read(tarn_rle *rle, size_t count, uint32_t *out) {
    return rle->isa == TARN_ISA_AVX2 ? read_runs_avx2(rle, count, out)
                                     : read_runs(rle, count, out, tarn_unpack_portable);
}

bool tarn_rle_pick(tarn_rle *state, size_t span, const uint32_t *picks, uint32_t base, size_t count,
                   uint32_t *restrict out) {
    tarn_rle rle = *state;
    size_t done = 0;
    for (size_t at = base, end = at + span; at < end;) {
        if (!start_run(&rle)) return false;
        size_t step = MIN(end - at, rle.run_left);
        for (; done < count && picks[done] < at + step; done++)
            out[done] = rle.packed ? tarn_unpack_one(rle.packed, rle.width, rle.position + (picks[done] - at))
                                   : rle.value;
        rle.position += step;
        rle.run_left -= step;
        at += step;
    }
    *state = rle;
    return true;
}

/* It collects the zeroes, so that a run of ones of any length, the usual kind, is only counted. */
bool tarn_rle_read_bits(tarn_rle *state, size_t count, uint64_t *restrict out) {
    enum { MOST_BITS = 56 }; /* what one load or store holds at any bit of a byte */
    tarn_rle rle = *state;
    rle.width = 1;
    memset(out, 0, (count / 64 + 1) * sizeof *out);
    for (size_t done = 0, step; done < count; done += step) {
        if (!start_run(&rle)) return false;
        step = MIN(count - done, rle.run_left);
        if (rle.packed || !rle.value) {
            step = MIN(step, MOST_BITS);
            uint64_t bits = rle.packed ? tarn_load_u64(rle.packed + rle.position / 8) >> rle.position % 8 : 0;
            uint8_t *to = (uint8_t *)out + done / 8;
            uint64_t zeroes = *to | (~bits & ((UINT64_C(1) << step) - 1)) << done % 8;
            memcpy(to, &zeroes, sizeof zeroes);
            rle.position += step;
        }
        rle.run_left -= step;
    }
    for (size_t word = 0; word <= count / 64; word++) out[word] = ~out[word];
    out[count / 64] &= (UINT64_C(1) << count % 64) - 1;
    *state = rle;
    return true;
}

bool tarn_rle_skip_repeats(tarn_rle *rle, size_t count, uint32_t value) {
    tarn_rle ahead = *rle;
    while (count) {
        if (!start_run(&ahead) || ahead.packed || ahead.value != value) return false;
        size_t step = MIN(count, ahead.run_left);
        ahead.run_left -= step;
        count -= step;
    }
    *rle = ahead;
    return true;
}
