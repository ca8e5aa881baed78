/* Files of any format as a relation. */
#pragma once

#include "plan/relation.h"
#include "properties.h"

typedef struct {
    const char *format; /* NULL: that of the option "format", else by the files themselves */
    const char *const *paths;
    size_t path_count;
    tarn_properties options;
    bool detect;             /* the rules of read_files, not Spark's defaults */
    const tarn_type *schema; /* may be NULL; the option "schema" gives one too */
    const tarn_type *target; /* NULL, or the schema of the table being loaded */
    const char *rejects;
    bool is_loaded; /* into a table, so a column that the schema lacks is an error and not passed over */
} tarn_file_source;

bool tarn_is_file_format(const char *name); /* parquet, csv, json and the like; not delta */
bool tarn_is_delta_folder(const tarn_query *q, const char *path);

/* For a file that is about to be written: fails if it lies in a table's folder or the catalog's. It could
 * replace one of their files, and VACUUM would delete it. */
MUST_USE tarn_status tarn_refuse_table_path(tarn_query *q, const char *path);

/* Fills in `source->format` if it is NULL; it may become "delta". */
MUST_USE tarn_status tarn_find_format(tarn_query *q, tarn_file_source *source);

/* Calls tarn_find_format first. */
MUST_USE tarn_status tarn_open_files(tarn_query *q, tarn_file_source *source, const tarn_relation **out);
