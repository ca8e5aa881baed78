/* A most-significant-first radix sort on normalized keys. Each key is a sequence of 64-bit digits that order
 * as it does. A round takes a span of rows that tie so far, packs the next 32 bits that vary within the span
 * above each row's number, and sorts those words; the rows that still tie go round again. So a key costs only
 * the bits that tell its values apart, and later keys are read only for ties. */
#include "exec/sort/order.h"

#define ROW_BITS 32
#define PLACE_BITS 6
#define TEXT_DIGIT_BYTES 7
#define INSERTION_SORT_ROWS 40
#define WIDE_RADIX_BITS 11
#define SIGN_BIT ((uint64_t)1 << 63)

/* Digit 0 of a key says whether it is null. */
typedef struct {
    uint32_t key, digit;
} key_place;

typedef struct {
    uint32_t first, count;
    key_place place;
} span;

typedef struct {
    const tarn_vector *columns;
    tarn_ordering ordering;
    uint64_t *words, *digits;
} sorting;

int tarn_order_compare(tarn_ordering ordering, const tarn_vector *a, size_t a_row, const tarn_vector *b,
                       size_t b_row) {
    for (size_t k = 0; k < ordering.count; k++) {
        const tarn_sort_column *key = &ordering.items[k];
        const tarn_vector *left = &a[key->column], *right = &b[key->column];
        int null_order = tarn_vector_is_null(left, a_row) - tarn_vector_is_null(right, b_row);
        if (null_order) return key->nulls_first ? -null_order : null_order;
        int order = tarn_vector_compare(left, a_row, right, b_row);
        if (order) return (order < 0) == key->descending ? 1 : -1;
    }
    return 0;
}

/* ---- Digits ---- */

/* Seven bytes, then how many of them there are, or 8 if the text goes on. */
static inline uint64_t text_digit(const tarn_string *s, size_t depth) {
    if (s->length <= depth) return 0;
    size_t left = s->length - depth;
    uint64_t bytes;
    if (s->length <= TARN_INLINE_BYTES) {
        bytes = depth ? s->words[1] >> 24 : tarn_load_u64(s->inlined);
    } else {
        size_t back = left < 8 ? 8 - left : 0; /* never read past the end */
        bytes = tarn_load_u64(s->pointer + depth - back) >> (8 * back);
    }
    return (__builtin_bswap64(bytes) & ~(uint64_t)0xff) | MIN(left, TEXT_DIGIT_BYTES + 1);
}

#define LOAD_DIGITS(T, expression) \
    for (size_t i = 0; i < count; i++) { \
        const T *value = (const T *)v->data + rows[i]; \
        digits[i] = (expression); \
    }

/* Returns whether the key has more digits after this one. */
static bool load_value_digits(const tarn_vector *v, size_t digit, const uint32_t *rows, size_t count,
                              uint64_t *digits) {
    switch (tarn_type_storage(v->type)) {
    case TARN_I8: LOAD_DIGITS(int8_t, (uint64_t)*value ^ SIGN_BIT) return false;
    case TARN_I16: LOAD_DIGITS(int16_t, (uint64_t)*value ^ SIGN_BIT) return false;
    case TARN_I32: LOAD_DIGITS(int32_t, (uint64_t)*value ^ SIGN_BIT) return false;
    case TARN_I64: LOAD_DIGITS(int64_t, (uint64_t)*value ^ SIGN_BIT) return false;
    case TARN_F32: LOAD_DIGITS(float, (uint64_t)tarn_double_rank(*value) ^ SIGN_BIT) return false;
    case TARN_F64: LOAD_DIGITS(double, (uint64_t)tarn_double_rank(*value) ^ SIGN_BIT) return false;
    case TARN_I128:
        LOAD_DIGITS(tarn_i128, digit ? (uint64_t)*value : (uint64_t)(*value >> 64) ^ SIGN_BIT)
        return digit == 0;
    default: break;
    }
    uint64_t lengths = 0;
    /* The text of many rows is seldom in the cache, and the branches below would wait for each in turn. */
    for (size_t i = 0; count <= TARN_BATCH_ROWS && i < count; i++)
        __builtin_prefetch((const void *)(uintptr_t)(((const tarn_string *)v->data)[rows[i]].words[1] +
                                                     digit * TEXT_DIGIT_BYTES));
    LOAD_DIGITS(tarn_string, text_digit(value, digit * TEXT_DIGIT_BYTES))
    for (size_t i = 0; i < count; i++) lengths |= digits[i];
    return lengths & (TEXT_DIGIT_BYTES + 1);
}

/* Fills `s->digits` for one place, and returns the next. */
static key_place load_digits(const sorting *s, key_place place, const uint32_t *rows, size_t count) {
    const tarn_sort_column *key = &s->ordering.items[place.key];
    const tarn_vector *v = &s->columns[key->column];
    uint64_t *digits = s->digits;
    if (place.digit == 0) {
        for (size_t i = 0; i < count; i++) digits[i] = v->nulls[rows[i]] != key->nulls_first;
        return (key_place){place.key, 1};
    }
    bool goes_on = load_value_digits(v, place.digit - 1, rows, count, digits);
    if (key->descending)
        for (size_t i = 0; i < count; i++) digits[i] = ~digits[i];
    if (v->nulls) { /* nulls borrow another row's digit: they tie, and do not widen the range */
        size_t valid = 0;
        while (valid + 1 < count && v->nulls[rows[valid]]) valid++;
        uint64_t filler = digits[valid];
        for (size_t i = 0; i < count; i++) digits[i] = v->nulls[rows[i]] ? filler : digits[i];
    }
    return goes_on ? (key_place){place.key, place.digit + 1} : (key_place){place.key + 1, 0};
}

/* NULL past the last key. */
static const tarn_vector *key_at(const sorting *s, key_place place) {
    return place.key < s->ordering.count ? &s->columns[s->ordering.items[place.key].column] : NULL;
}

/* The low bits of a word are the row's number; or, in a short span, its place there, which leaves room for a
 * whole digit of text. */
static unsigned low_bits_for(size_t count) {
    return count <= INSERTION_SORT_ROWS ? PLACE_BITS : ROW_BITS;
}

/* Packs digits from `*place` on into `s->words`, and leaves `*place` at the first that did not fit whole.
 * Returns the number of bits. */
static unsigned pack_words(const sorting *s, key_place *place, const uint32_t *rows, size_t count) {
    uint64_t *words = s->words;
    const uint64_t *digits = s->digits;
    unsigned packed = 0, low_bits = low_bits_for(count), room = 64 - low_bits;
    /* Once there are more values than rows, most ties are settled: leave the rest to the next round. */
    unsigned enough = MIN(room, 64u - __builtin_clzll(count) + 4);
    for (const tarn_vector *v; packed < enough && (v = key_at(s, *place)) && !tarn_type_is_nested(v->type);) {
        if (!place->digit && !v->nulls) place->digit = 1;
        key_place next = load_digits(s, *place, rows, count);
        uint64_t low = UINT64_MAX, high = 0, varying = 0, first = digits[0];
        for (size_t i = 0; i < count; i++) {
            low = MIN(low, digits[i]);
            high = MAX(high, digits[i]);
            varying |= digits[i] ^ first;
        }
        if (varying) {
            unsigned top = 64 - __builtin_clzll(high - low), bottom = __builtin_ctzll(varying);
            unsigned bits = MIN(top - bottom, room - packed), shift = top - bits;
            if (packed)
                for (size_t i = 0; i < count; i++) words[i] = words[i] << bits | (digits[i] - low) >> shift;
            else
                for (size_t i = 0; i < count; i++) words[i] = (digits[i] - low) >> shift;
            packed += bits;
            if (shift > bottom) break;
        }
        *place = next;
    }
    if (packed)
        for (size_t i = 0; i < count; i++)
            words[i] = words[i] << low_bits | (low_bits == ROW_BITS ? rows[i] : i);
    return packed;
}

/* ---- Sorting words ---- */

static void insertion_sort(uint64_t *words, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t word = words[i];
        size_t at = i;
        for (; at && words[at - 1] > word; at--) words[at] = words[at - 1];
        words[at] = word;
    }
}

static void radix_pass(const uint64_t *from, uint64_t *to, size_t count, unsigned shift, unsigned bits) {
    uint32_t starts[1 << WIDE_RADIX_BITS], mask = (1u << bits) - 1;
    memset(starts, 0, sizeof *starts << bits);
    for (size_t i = 0; i < count; i++) starts[from[i] >> shift & mask]++;
    for (uint32_t bucket = 0, start = 0; bucket <= mask; bucket++) {
        uint32_t size = starts[bucket];
        starts[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) to[starts[from[i] >> shift & mask]++] = from[i];
}

static bool is_sorted(const uint64_t *words, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (words[i - 1] > words[i]) return false;
    return true;
}

/* Returns whichever of the two arrays holds the result. */
static const uint64_t *sort_words(uint64_t *words, uint64_t *spare, size_t count, unsigned bits) {
    if (count <= INSERTION_SORT_ROWS) {
        insertion_sort(words, count);
    } else if (!is_sorted(words, count)) {
        unsigned widest = MIN(WIDE_RADIX_BITS, 64 - __builtin_clzll(count));
        unsigned passes = (bits + widest - 1) / widest, width = (bits + passes - 1) / passes;
        for (unsigned done = 0; done < bits; done += width) {
            radix_pass(words, spare, count, ROW_BITS + done, width);
            uint64_t *sorted = spare;
            spare = words;
            words = sorted;
        }
    }
    return words;
}

/* Arrays and structs have no digits. */
static void merge_sort(const tarn_vector *columns, tarn_ordering keys, uint32_t *rows, size_t count,
                       uint32_t *spare) {
    if (count < 2) return;
    size_t half = count / 2;
    merge_sort(columns, keys, rows, half, spare);
    merge_sort(columns, keys, rows + half, count - half, spare);
    memcpy(spare, rows, half * sizeof *rows);
    for (size_t left = 0, right = half; left < half; rows++) {
        size_t ahead = half - left; /* where the right half's next row is, seen from `rows` */
        bool takes_right =
            right < count && tarn_order_compare(keys, columns, rows[ahead], columns, spare[left]) < 0;
        *rows = takes_right ? rows[ahead] : spare[left++];
        right += takes_right;
    }
}

/* One round. Spans that still tie go on `pending`. */
static tarn_status sort_span(const sorting *s, span whole, uint32_t *order, tarn_buffer *pending,
                             tarn_error *err) {
    uint32_t *rows = order + whole.first;
    key_place place = whole.place;
    unsigned bits = pack_words(s, &place, rows, whole.count);
    bool is_last = !key_at(s, place);
    if (!bits) {
        tarn_ordering rest = {s->ordering.items + place.key, s->ordering.count - place.key};
        if (!is_last) merge_sort(s->columns, rest, rows, whole.count, (uint32_t *)s->words);
        return TARN_OK;
    }
    const uint64_t *words = sort_words(s->words, s->digits, whole.count, bits);
    unsigned low_bits = low_bits_for(whole.count);
    if (low_bits == ROW_BITS) {
        for (size_t i = 0; i < whole.count; i++) rows[i] = (uint32_t)words[i];
    } else {
        uint64_t *before = s->digits;
        for (size_t i = 0; i < whole.count; i++) before[i] = rows[i];
        for (size_t i = 0; i < whole.count; i++) rows[i] = (uint32_t)before[words[i] % (1 << PLACE_BITS)];
    }
    for (uint32_t first = 0, end; !is_last && first < whole.count; first = end) {
        for (end = first + 1; end < whole.count && (words[end] ^ words[first]) >> low_bits == 0;) end++;
        span tied = {whole.first + first, end - first, place};
        if (tied.count > 1) TRY(tarn_buffer_append(pending, &tied, sizeof tied, err));
    }
    return TARN_OK;
}

tarn_status tarn_order_rows(const tarn_env *env, const tarn_batch *batch, tarn_ordering ordering,
                            uint32_t *order, tarn_error *err) {
    size_t rows = batch->rows;
    for (uint32_t row = 0; row < rows; row++) order[row] = row;
    if (rows < 2 || !ordering.count) return TARN_OK;
    SCOPED(tarn_buffer_done) tarn_buffer words = {0};
    SCOPED(tarn_buffer_done) tarn_buffer pending = {.budget = env->budget};
    TRY(tarn_buffer_alloc(env->budget, 2 * rows * sizeof(uint64_t), &words, err));
    sorting s = {batch->columns, ordering, (uint64_t *)words.data, (uint64_t *)words.data + rows};
    for (span next = {0, (uint32_t)rows, {0, 0}};;) {
        if (next.count > TARN_BATCH_ROWS) TRY(tarn_check_cancel(env, err));
        TRY(sort_span(&s, next, order, &pending, err));
        if (!pending.size) return TARN_OK;
        pending.size -= sizeof next;
        memcpy(&next, pending.data + pending.size, sizeof next);
    }
}

/* Drops the rows that the first digit of the first key puts after the bound. */
static size_t select_by_digit(const tarn_sort_column *key, const tarn_vector *v, size_t rows,
                              const tarn_vector *bound, uint32_t bound_row, uint32_t *picks) {
    uint64_t digits[TARN_BATCH_ROWS], limit, flip = key->descending ? UINT64_MAX : 0;
    const uint32_t *entries = v->shape == TARN_FLAT ? picks : v->codes;
    load_value_digits(bound, 0, &bound_row, 1, &limit);
    load_value_digits(v, 0, entries, rows, digits);
    uint64_t null_digit = key->nulls_first ? flip : ~flip;
    if (tarn_vector_is_null(bound, bound_row)) limit = null_digit;
    for (size_t i = 0; v->nulls && i < rows; i++) digits[i] = v->nulls[entries[i]] ? null_digit : digits[i];
    size_t count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        picks[count] = row;
        count += (digits[row] ^ flip) <= (limit ^ flip);
    }
    return count;
}

size_t tarn_order_select_before(tarn_ordering ordering, const tarn_batch *batch, const tarn_vector *bound,
                                size_t bound_row, uint32_t *picks) {
    const tarn_sort_column *key = &ordering.items[0];
    const tarn_vector *v = &batch->columns[key->column];
    size_t candidates = batch->rows, count = 0;
    for (uint32_t row = 0; row < candidates; row++) picks[row] = row;
    if (v->shape != TARN_CONSTANT && !tarn_type_is_nested(v->type))
        candidates = select_by_digit(key, v, batch->rows, &bound[key->column], (uint32_t)bound_row, picks);
    for (size_t i = 0; i < candidates; i++)
        if (tarn_order_compare(ordering, batch->columns, picks[i], bound, bound_row) < 0)
            picks[count++] = picks[i];
    return count;
}
