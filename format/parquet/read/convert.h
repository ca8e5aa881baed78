/* From raw values to those of a vector. Raw values are what the encodings give: a byte for a boolean, a
 * tarn_string for a byte array, and otherwise the bytes that PLAIN stores. */
#pragma once

#include "core/time_zone.h"
#include "parquet/reader.h"

/* Which of a file's values count days by the Julian calendar before 1582, as old Spark did. */
typedef struct {
    bool dates; /* and 64-bit timestamps */
    bool int96;
    const tarn_time_zone *zone; /* the writer's */
    const char *unknown_zone;   /* its name, if it could not be loaded */
} tarn_legacy_calendar;

typedef struct {
    const tarn_parquet_leaf *leaf;
    const tarn_type *type;
    const tarn_legacy_calendar *calendar; /* NULL unless values must be rebased */
    bool widens;                          /* the leaf's own type holds values in another way */
    bool is_identity;                     /* raw values are final */
} tarn_conversion;

static inline size_t tarn_raw_width(const tarn_parquet_leaf *leaf) {
    static const uint8_t widths[] = {1, 4, 8, 12, 4, 8, sizeof(tarn_string)};
    return leaf->physical == TARN_PHYSICAL_FIXED ? (size_t)leaf->fixed_length : widths[leaf->physical];
}

/* `to` is the leaf's type, or one that tarn_parquet_can_widen allows. */
tarn_conversion tarn_conversion_of(const tarn_parquet_leaf *leaf, const tarn_type *to,
                                   const tarn_legacy_calendar *calendar);

/* `raw` is aligned and padded. Long text in `out` borrows from it, or lives in `arena`. */
MUST_USE tarn_status tarn_convert(const tarn_conversion *conversion, const void *raw, size_t count, void *out,
                                  tarn_arena *arena, tarn_error *err);

/* One raw value that is not text; false if the result would not be a true bound. */
bool tarn_convert_bound(const tarn_conversion *conversion, const void *raw, tarn_value *out);
