#include "parquet/format.h"

static const char *name_at(const char *const *names, size_t count, size_t index) {
    return index < count && names[index] ? names[index] : "UNKNOWN";
}

const char *tarn_physical_type_name(tarn_physical_type type) {
    static const char *const names[] = {"BOOLEAN", "INT32",  "INT64",      "INT96",
                                        "FLOAT",   "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"};
    return name_at(names, COUNT_OF(names), type);
}

const char *tarn_encoding_name(tarn_encoding encoding) {
    static const char *const names[] = {"PLAIN",
                                        NULL,
                                        "PLAIN_DICTIONARY",
                                        "RLE",
                                        "BIT_PACKED",
                                        "DELTA_BINARY_PACKED",
                                        "DELTA_LENGTH_BYTE_ARRAY",
                                        "DELTA_BYTE_ARRAY",
                                        "RLE_DICTIONARY",
                                        "BYTE_STREAM_SPLIT"};
    return name_at(names, COUNT_OF(names), encoding);
}

const char *tarn_codec_name(tarn_codec codec) {
    static const char *const names[] = {"UNCOMPRESSED", "SNAPPY", "GZIP", "LZO",
                                        "BROTLI",       "LZ4",    "ZSTD", "LZ4_RAW"};
    return name_at(names, COUNT_OF(names), codec);
}
