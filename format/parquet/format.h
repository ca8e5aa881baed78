/* The constants of the Parquet format, with the values that parquet.thrift gives them. */
#pragma once

#include "core/error.h"

#define TARN_PARQUET_MAGIC "PAR1"
#define TARN_PARQUET_ENCRYPTED_MAGIC "PARE"

#define tarn_fail_corrupt(err, ...) tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", __VA_ARGS__)

typedef enum {
    TARN_PHYSICAL_BOOLEAN,
    TARN_PHYSICAL_INT32,
    TARN_PHYSICAL_INT64,
    TARN_PHYSICAL_INT96,
    TARN_PHYSICAL_FLOAT,
    TARN_PHYSICAL_DOUBLE,
    TARN_PHYSICAL_BYTE_ARRAY,
    TARN_PHYSICAL_FIXED,
} tarn_physical_type;

typedef enum { TARN_REQUIRED, TARN_OPTIONAL, TARN_REPEATED } tarn_repetition;

typedef enum {
    TARN_CONVERTED_NONE = -1,
    TARN_CONVERTED_UTF8,
    TARN_CONVERTED_MAP,
    TARN_CONVERTED_MAP_KEY_VALUE,
    TARN_CONVERTED_LIST,
    TARN_CONVERTED_ENUM,
    TARN_CONVERTED_DECIMAL,
    TARN_CONVERTED_DATE,
    TARN_CONVERTED_TIME_MILLIS,
    TARN_CONVERTED_TIME_MICROS,
    TARN_CONVERTED_TIMESTAMP_MILLIS,
    TARN_CONVERTED_TIMESTAMP_MICROS,
    TARN_CONVERTED_UINT_8,
    TARN_CONVERTED_UINT_16,
    TARN_CONVERTED_UINT_32,
    TARN_CONVERTED_UINT_64,
    TARN_CONVERTED_INT_8,
    TARN_CONVERTED_INT_16,
    TARN_CONVERTED_INT_32,
    TARN_CONVERTED_INT_64,
    TARN_CONVERTED_JSON,
    TARN_CONVERTED_BSON,
    TARN_CONVERTED_INTERVAL,
} tarn_converted_type;

/* The field ids of the LogicalType union. */
typedef enum {
    TARN_LOGICAL_NONE,
    TARN_LOGICAL_STRING,
    TARN_LOGICAL_MAP,
    TARN_LOGICAL_LIST,
    TARN_LOGICAL_ENUM,
    TARN_LOGICAL_DECIMAL,
    TARN_LOGICAL_DATE,
    TARN_LOGICAL_TIME,
    TARN_LOGICAL_TIMESTAMP,
    TARN_LOGICAL_INTERVAL, /* reserved; only the converted type says it */
    TARN_LOGICAL_INTEGER,
    TARN_LOGICAL_NULL, /* UNKNOWN in parquet.thrift */
    TARN_LOGICAL_JSON,
    TARN_LOGICAL_BSON,
    TARN_LOGICAL_UUID,
    TARN_LOGICAL_FLOAT16,
} tarn_logical_type;

/* The field ids of the TimeUnit union. */
typedef enum { TARN_UNIT_MILLIS = 1, TARN_UNIT_MICROS, TARN_UNIT_NANOS } tarn_time_unit;

typedef enum {
    TARN_ENCODING_PLAIN,
    TARN_ENCODING_PLAIN_DICTIONARY = 2,
    TARN_ENCODING_RLE,
    TARN_ENCODING_BIT_PACKED,
    TARN_ENCODING_DELTA_BINARY_PACKED,
    TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY,
    TARN_ENCODING_DELTA_BYTE_ARRAY,
    TARN_ENCODING_RLE_DICTIONARY,
    TARN_ENCODING_BYTE_STREAM_SPLIT,
} tarn_encoding;

typedef enum {
    TARN_CODEC_NONE,
    TARN_CODEC_SNAPPY,
    TARN_CODEC_GZIP,
    TARN_CODEC_LZO,
    TARN_CODEC_BROTLI,
    TARN_CODEC_LZ4_HADOOP,
    TARN_CODEC_ZSTD,
    TARN_CODEC_LZ4_RAW,
} tarn_codec;

typedef enum { TARN_PAGE_DATA, TARN_PAGE_INDEX, TARN_PAGE_DICTIONARY, TARN_PAGE_DATA_V2 } tarn_page_type;

typedef enum { TARN_UNORDERED, TARN_ASCENDING, TARN_DESCENDING } tarn_boundary_order;

/* The names that parquet.thrift uses; "UNKNOWN" for any other value. */
const char *tarn_physical_type_name(tarn_physical_type type);
const char *tarn_encoding_name(tarn_encoding encoding);
const char *tarn_codec_name(tarn_codec codec);
