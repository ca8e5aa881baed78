/* A 64-bit Roaring bitmap: one 32-bit bitmap of CRoaring for each value of the high half. */
#include <roaring/roaring.h>

#include "core/cursor.h"
#include "log/deletion_format.h"

#define PORTABLE_MAGIC 1681511377
#define COOKIE_WITHOUT_RUNS 12346
#define COOKIE_WITH_RUNS 12347
#define MAX_ARRAY_VALUES 4096
#define BITSET_BYTES 8192
#define HALF ((uint64_t)1 << 32)
/* A file of more than 2^40 rows does not exist. */
#define MAX_PARTS 256

struct tarn_deletion_vector {
    tarn_budget *budget;
    size_t charged;
    size_t count;
    roaring_bitmap_t *parts[MAX_PARTS]; /* by the high half; NULL where empty */
};

tarn_status tarn_deletion_vector_new(tarn_budget *budget, tarn_deletion_vector **out, tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(budget, sizeof **out), err);
    (*out)->budget = budget;
    return TARN_OK;
}

void tarn_deletion_vector_freep(tarn_deletion_vector **vector) {
    if (!*vector) return;
    for (size_t i = 0; i < (*vector)->count; i++)
        if ((*vector)->parts[i]) roaring_bitmap_free((*vector)->parts[i]);
    tarn_budget_give((*vector)->budget, (*vector)->charged);
    tarn_object_free(TAKE(*vector));
}

/* CRoaring allocates for itself, so the budget is charged after each change. */
static tarn_status charge(tarn_deletion_vector *vector, tarn_error *err) {
    size_t size = 0;
    for (size_t i = 0; i < vector->count; i++)
        if (vector->parts[i]) size += 2 * roaring_bitmap_portable_size_in_bytes(vector->parts[i]);
    if (size <= vector->charged) return TARN_OK;
    TRY_ALLOC(tarn_budget_take(vector->budget, size - vector->charged), err);
    vector->charged = size;
    return TARN_OK;
}

static tarn_status make_part(tarn_deletion_vector *vector, uint64_t high, tarn_error *err) {
    if (high >= MAX_PARTS) return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "a row's number is too large");
    if (!vector->parts[high]) TRY_ALLOC(vector->parts[high] = roaring_bitmap_create(), err);
    vector->count = MAX(vector->count, high + 1);
    return TARN_OK;
}

static const roaring_bitmap_t *part_of(const tarn_deletion_vector *vector, uint64_t row) {
    return row / HALF < vector->count ? vector->parts[row / HALF] : NULL;
}

tarn_status tarn_deletion_vector_add(tarn_deletion_vector *vector, const int64_t *rows, size_t count,
                                     size_t *repeat, tarn_error *err) {
    *repeat = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t row = (uint64_t)rows[i];
        if (!part_of(vector, row)) TRY(make_part(vector, row / HALF, err));
        if (!roaring_bitmap_add_checked(vector->parts[row / HALF], (uint32_t)row)) *repeat = i;
    }
    return charge(vector, err);
}

tarn_status tarn_deletion_vector_merge(tarn_deletion_vector *vector, const tarn_deletion_vector *other,
                                       tarn_error *err) {
    for (size_t i = 0; other && i < other->count; i++) {
        if (!other->parts[i]) continue;
        TRY(make_part(vector, i, err));
        roaring_bitmap_or_inplace(vector->parts[i], other->parts[i]);
    }
    return charge(vector, err);
}

tarn_status tarn_deletion_vector_invert(tarn_deletion_vector *vector, uint64_t rows, tarn_error *err) {
    for (uint64_t first = 0; first < rows; first += HALF) {
        TRY(make_part(vector, first / HALF, err));
        roaring_bitmap_flip_inplace(vector->parts[first / HALF], 0, MIN(rows - first, HALF));
    }
    return charge(vector, err);
}

bool tarn_deletion_vector_has(const tarn_deletion_vector *vector, uint64_t row) {
    return part_of(vector, row) && roaring_bitmap_contains(part_of(vector, row), (uint32_t)row);
}

uint64_t tarn_deletion_vector_cardinality(const tarn_deletion_vector *vector) {
    uint64_t count = 0;
    for (size_t i = 0; i < vector->count; i++)
        if (vector->parts[i]) count += roaring_bitmap_get_cardinality(vector->parts[i]);
    return count;
}

uint64_t tarn_deletion_vector_count(const tarn_deletion_vector *vector, uint64_t first, uint64_t rows) {
    uint64_t count = 0;
    while (rows && first / HALF < vector->count) {
        uint64_t low = first % HALF, length = MIN(rows, HALF - low);
        if (part_of(vector, first))
            count += roaring_bitmap_range_cardinality(part_of(vector, first), low, low + length);
        first += length;
        rows -= length;
    }
    return count;
}

size_t tarn_deletion_vector_live(const tarn_deletion_vector *vector, uint64_t first, size_t rows,
                                 uint32_t *picks) {
    size_t count = 0;
    for (size_t offset = 0; offset < rows;) {
        uint64_t row = first + offset, low = row % HALF;
        size_t start = offset, end = offset + MIN(rows - offset, HALF - low);
        if (part_of(vector, row)) {
            roaring_uint32_iterator_t deleted;
            roaring_init_iterator(part_of(vector, row), &deleted);
            for (roaring_move_uint32_iterator_equalorlarger(&deleted, (uint32_t)low);
                 deleted.has_value && deleted.current_value - low < end - start;
                 roaring_advance_uint32_iterator(&deleted), offset++)
                while (offset < start + (deleted.current_value - low)) picks[count++] = (uint32_t)offset++;
        }
        while (offset < end) picks[count++] = (uint32_t)offset++;
    }
    return count;
}

static tarn_status malformed(tarn_error *err) {
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "the bitmap is malformed");
}

static uint32_t load_u16(const uint8_t *items, size_t index) {
    return items[2 * index] | (uint32_t)items[2 * index + 1] << 8;
}

static tarn_status check_container(tarn_cursor *c, bool is_run, uint32_t cardinality, tarn_error *err) {
    const uint8_t *items = NULL;
    uint32_t found = 0, next = 0;
    if (!is_run && cardinality > MAX_ARRAY_VALUES) {
        TRY(tarn_cursor_take(c, BITSET_BYTES, 1, &items, err));
        for (size_t i = 0; i < BITSET_BYTES; i += 8)
            found += (uint32_t)__builtin_popcountll(tarn_load_u64(items + i));
        return found == cardinality ? TARN_OK : malformed(err);
    }
    uint32_t count = cardinality;
    if (is_run) {
        TRY(tarn_cursor_take(c, 1, 2, &items, err));
        count = load_u16(items, 0);
    }
    TRY(tarn_cursor_take(c, count, is_run ? 4 : 2, &items, err));
    for (size_t i = 0; i < count; i++) {
        uint32_t start = load_u16(items, i << is_run), length = is_run ? load_u16(items, 2 * i + 1) + 1 : 1;
        if (start < next || start + length > UINT16_MAX + 1) return malformed(err);
        next = start + length;
        found += length;
    }
    return found == cardinality ? TARN_OK : malformed(err);
}

/* Steps over a 32-bit bitmap, checking the order and counts that CRoaring takes on trust
 * (RoaringFormatSpec). */
static tarn_status check_bitmap(tarn_cursor *c, tarn_error *err) {
    const uint8_t *word = NULL, *run_flags = NULL, *headers = NULL;
    TRY(tarn_cursor_take(c, 1, 4, &word, err));
    size_t count = load_u16(word, 1) + 1;
    if (load_u16(word, 0) == COOKIE_WITH_RUNS) {
        TRY(tarn_cursor_take(c, (count + 7) / 8, 1, &run_flags, err));
    } else {
        if (tarn_load_u32(word) != COOKIE_WITHOUT_RUNS) return malformed(err);
        TRY(tarn_cursor_take(c, 1, 4, &word, err));
        count = tarn_load_u32(word);
    }
    TRY(tarn_cursor_take(c, count, 4, &headers, err));
    if (!run_flags || count >= 4) TRY(tarn_cursor_take(c, count, 4, &word, err));
    for (size_t i = 0; i < count; i++) {
        if (i && load_u16(headers, 2 * i) <= load_u16(headers, 2 * i - 2)) return malformed(err);
        TRY(check_container(c, run_flags && run_flags[i / 8] >> i % 8 & 1, load_u16(headers, 2 * i + 1) + 1,
                            err));
    }
    return TARN_OK;
}

tarn_status tarn_deletion_vector_decode(tarn_budget *budget, const uint8_t *bytes, size_t size,
                                        tarn_deletion_vector **out, tarn_error *err) {
    SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *vector = NULL;
    tarn_cursor c = {bytes, size};
    const uint8_t *header = NULL, *key = NULL;
    TRY(tarn_cursor_take(&c, 12, 1, &header, err));
    if (tarn_load_u32(header) != PORTABLE_MAGIC)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "the bitmap has an unknown magic number");
    TRY(tarn_deletion_vector_new(budget, &vector, err));
    for (uint64_t left = tarn_load_u64(header + 4); left; left--) {
        TRY(tarn_cursor_take(&c, 1, 4, &key, err));
        uint32_t high = tarn_load_u32(key);
        if (high < vector->count || high >= MAX_PARTS) return malformed(err);
        const uint8_t *start = c.at;
        TRY(check_bitmap(&c, err));
        TRY_ALLOC(vector->parts[high] =
                      roaring_bitmap_portable_deserialize_safe((const char *)start, (size_t)(c.at - start)),
                  err);
        vector->count = high + 1;
    }
    TRY(charge(vector, err));
    *out = TAKE(vector);
    return TARN_OK;
}

tarn_status tarn_deletion_vector_encode(tarn_deletion_vector *vector, tarn_buffer *out, tarn_error *err) {
    uint64_t count = 0;
    for (size_t i = 0; i < vector->count; i++) count += vector->parts[i] != NULL;
    TRY(tarn_buffer_append(out, &(uint32_t){PORTABLE_MAGIC}, 4, err));
    TRY(tarn_buffer_append(out, &count, 8, err));
    for (uint32_t high = 0; high < vector->count; high++) {
        roaring_bitmap_t *part = vector->parts[high];
        if (!part) continue;
        roaring_bitmap_run_optimize(part);
        TRY(tarn_buffer_append(out, &high, 4, err));
        TRY(tarn_buffer_reserve(out, out->size + roaring_bitmap_portable_size_in_bytes(part), err));
        out->size += roaring_bitmap_portable_serialize(part, (char *)out->data + out->size);
    }
    return TARN_OK;
}
