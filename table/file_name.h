/* Paths in the log, and what the names of Tarn's data files say. SPEC.md defines them. */
#pragma once

#include "data_file.h"
#include "metadata.h"

#define TARN_CHANGE_FOLDER "_change_data"

/* From the log's URI to a path, and back. Decoding refuses a NUL, and drops a `file:` scheme. */
MUST_USE tarn_status tarn_uri_decode(tarn_arena *arena, const char *uri, size_t length, const char **out,
                                     tarn_error *err);
char *tarn_uri_encode(tarn_arena *arena, const char *path); /* NULL if memory is refused */

/* Whether encoding the decoded `uri` gives it back. */
bool tarn_uri_is_canonical(const char *uri, size_t length);

bool tarn_path_is_absolute(const char *path);

/* Appends "name=value/" with Hive's escapes. `value` is NULL for a null. */
MUST_USE tarn_status tarn_partition_folder_write(const char *name, const char *value, size_t length,
                                                 tarn_buffer *out, tarn_error *err);

typedef struct {
    const char *writer; /* the 36 characters of the transaction's id, not NUL-terminated */
    uint32_t number;    /* within the transaction */
    uint64_t order;     /* a fingerprint; 0 for none */
    uint64_t bucketing; /* likewise */
    uint32_t bucket;
} tarn_file_name;

MUST_USE tarn_status tarn_file_name_write(const tarn_file_name *name, const char *prefix, const char *codec,
                                          tarn_buffer *out, tarn_error *err);

/* False, with `out` zeroed, unless the path's last part is the name of a data file that Tarn wrote. */
bool tarn_file_name_parse(const char *path, tarn_file_name *out);

/* The file's bucket, if its name bears the fingerprint of `bucketing`; else -1. */
int32_t tarn_file_name_bucket(const char *path, const tarn_bucketing *bucketing);
