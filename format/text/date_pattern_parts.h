/* A compiled pattern, for its parser and its printer. */
#pragma once

#include "text/date_pattern.h"

/* A run of one pattern letter; '[' or ']'; or, with `letter` 0, literal text. */
typedef struct {
    char letter;
    int count; /* of letters, or of bytes in `text` */
    const char *text;
    int reserved; /* digits that the numbers right after this one need */
} tarn_pattern_part;

struct tarn_date_pattern {
    TARN_LIST(tarn_pattern_part) parts;
    bool has_era, day_first;
};
