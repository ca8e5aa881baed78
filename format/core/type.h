/* Spark's data types. A type is immutable and passed by pointer; flat types are static. */
#pragma once

#include "core/arena.h"

#define TARN_MAX_PRECISION 38
#define TARN_MAX_PRECISION_64 18 /* decimals up to this precision are held in 64 bits */
#define TARN_MAX_TYPE_DEPTH 128

typedef enum {
    TARN_NULL,    /* Spark's void: one byte, always null */
    TARN_BOOLEAN, /* one byte, 0 or 1 */
    TARN_TINYINT,
    TARN_SMALLINT,
    TARN_INT,
    TARN_BIGINT,
    TARN_FLOAT,
    TARN_DOUBLE,
    TARN_DECIMAL, /* the unscaled integer */
    TARN_STRING,
    TARN_BINARY,
    TARN_DATE,          /* int32 days since 1970, proleptic Gregorian */
    TARN_TIMESTAMP,     /* int64 microseconds since 1970 UTC; nanoseconds under `nanos` */
    TARN_TIMESTAMP_NTZ, /* the same on a wall clock */
    TARN_TIME,          /* int64 nanoseconds since midnight */
    TARN_YEAR_MONTH,    /* an interval: int32 months */
    TARN_DAY_TIME,      /* an interval: int64 microseconds */
    TARN_INTERVAL,      /* a tarn_interval */
    TARN_ARRAY,         /* one field: the element */
    TARN_MAP,           /* two fields: key and value */
    TARN_STRUCT,        /* also a table's or file's schema */
} tarn_type_id;

/* How a vector holds the values of a type. */
typedef enum {
    TARN_I8,
    TARN_I16,
    TARN_I32,
    TARN_I64,
    TARN_I128,
    TARN_F32,
    TARN_F64,
    TARN_VIEWS,  /* tarn_string */
    TARN_RANGES, /* tarn_range, into the children */
    TARN_FIELDS, /* only the children */
} tarn_storage;

typedef enum { TARN_YEAR, TARN_MONTH, TARN_DAY, TARN_HOUR, TARN_MINUTE, TARN_SECOND } tarn_interval_unit;

/* Stored as TARN_I128: equality works, and order means nothing. */
typedef struct {
    int32_t months, days;
    int64_t micros;
} tarn_interval;

typedef struct tarn_type tarn_type;

typedef struct {
    const char *name;
    const tarn_type *type;
    bool not_null;
    bool has_id; /* Parquet's field id, Delta's column mapping id */
    int32_t id;
} tarn_field;

struct tarn_type {
    tarn_type_id id;
    uint8_t precision, scale;      /* decimals */
    uint8_t first_unit, last_unit; /* TARN_YEAR_MONTH and TARN_DAY_TIME: a tarn_interval_unit */
    bool nanos;                    /* timestamps read from files that hold nanoseconds */
    uint32_t field_count;
    const tarn_field *fields;
};

/* Any flat type but decimal. Intervals get their widest units. */
const tarn_type *tarn_type_of(tarn_type_id id);
const tarn_type *tarn_type_decimal(int precision, int scale); /* 0 <= scale <= precision <= 38 */
const tarn_type *tarn_type_nanos(tarn_type_id timestamp_id);
const tarn_type *tarn_type_interval(tarn_interval_unit first, tarn_interval_unit last);

/* These return NULL if memory is refused. They copy the array of fields, not the names or types in it. */
const tarn_type *tarn_type_nested(tarn_arena *arena, tarn_type_id id, const tarn_field *fields, size_t count);
const tarn_type *tarn_type_array(tarn_arena *arena, const tarn_type *element);
const tarn_type *tarn_type_map(tarn_arena *arena, const tarn_type *key, const tarn_type *value);
const tarn_type *tarn_type_copy(tarn_arena *arena, const tarn_type *type); /* deep, names too */

/* Ignores nullability, field ids, and the letter case of struct fields. */
bool tarn_type_equal(const tarn_type *a, const tarn_type *b);

/* The index of a struct's field: an exact match, else one that differs in ASCII case, else -1. */
int tarn_type_find_field(const tarn_type *type, const char *name);

/* Appends the name that Spark's `typeof` gives: "decimal(10,2)", "array<struct<a:int>>". */
MUST_USE tarn_status tarn_type_write(const tarn_type *type, tarn_buffer *out, tarn_error *err);

/* The same for messages, cut if long: tarn_fail(..., "%s", tarn_type_name(type).text). */
typedef struct {
    char text[160];
} tarn_type_label;
tarn_type_label tarn_type_name(const tarn_type *type);

static inline bool tarn_type_is_nested(const tarn_type *type) {
    return type->id >= TARN_ARRAY;
}
static inline bool tarn_type_is_integer(const tarn_type *type) {
    return type->id >= TARN_TINYINT && type->id <= TARN_BIGINT;
}
static inline bool tarn_type_is_floating(const tarn_type *type) {
    return type->id == TARN_FLOAT || type->id == TARN_DOUBLE;
}
static inline bool tarn_type_is_numeric(const tarn_type *type) {
    return type->id >= TARN_TINYINT && type->id <= TARN_DECIMAL;
}
static inline bool tarn_type_is_timestamp(const tarn_type *type) {
    return type->id == TARN_TIMESTAMP || type->id == TARN_TIMESTAMP_NTZ;
}

static inline tarn_storage tarn_type_storage(const tarn_type *type) {
    switch (type->id) {
    case TARN_NULL:
    case TARN_BOOLEAN:
    case TARN_TINYINT: return TARN_I8;
    case TARN_SMALLINT: return TARN_I16;
    case TARN_INT:
    case TARN_DATE:
    case TARN_YEAR_MONTH: return TARN_I32;
    case TARN_FLOAT: return TARN_F32;
    case TARN_DOUBLE: return TARN_F64;
    case TARN_DECIMAL: return type->precision <= TARN_MAX_PRECISION_64 ? TARN_I64 : TARN_I128;
    case TARN_INTERVAL: return TARN_I128;
    case TARN_STRING:
    case TARN_BINARY: return TARN_VIEWS;
    case TARN_ARRAY:
    case TARN_MAP: return TARN_RANGES;
    case TARN_STRUCT: return TARN_FIELDS;
    default: return TARN_I64;
    }
}

/* Bytes for each value in a vector's `data`; 0 for a struct. */
static inline size_t tarn_type_width(const tarn_type *type) {
    static const uint8_t widths[] = {1, 2, 4, 8, 16, 4, 8, 16, 8, 0};
    return widths[tarn_type_storage(type)];
}

/* 10 to the power of the index. */
extern const tarn_i128 tarn_powers_of_ten[TARN_MAX_PRECISION + 1];
