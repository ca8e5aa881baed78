/* The little XML that S3's replies need: elements by name, without attributes or nesting of one name. */
#pragma once

#include "io/store.h"

typedef struct {
    const char *at;
    size_t length;
} tarn_xml;

/* Finds the next element of that name, and moves `*rest` past it. */
bool tarn_xml_next(tarn_xml *rest, const char *name, tarn_xml *contents);

/* The text of the first element of that name, unescaped; "" if there is none. NULL if memory is refused. */
char *tarn_xml_text(tarn_xml within, const char *name, tarn_arena *arena);

/* Adds the entries of one page of ListObjectsV2 that lie under `prefix`. `*token` is NULL after the last
 * page. */
MUST_USE tarn_status tarn_s3_parse_listing(tarn_xml page, const char *prefix, tarn_arena *arena,
                                           tarn_entry_list *entries, const char **token, tarn_error *err);
