#include "plan/special_time.h"

#include <ctype.h>
#include <strings.h>

#include "core/value_text.h"

typedef enum { YESTERDAY, TODAY, TOMORROW, NOW, EPOCH, NO_WORD } word;

static word find_word(const char *text, size_t length) {
    static const char *const words[] = {"yesterday", "today", "tomorrow", "now", "epoch"};
    while (length && isspace((unsigned char)*text)) text++, length--;
    while (length && isspace((unsigned char)text[length - 1])) length--;
    for (word w = 0; w < NO_WORD; w++)
        if (length == strlen(words[w]) && strncasecmp(text, words[w], length) == 0) return w;
    return NO_WORD;
}

bool tarn_parse_special_time(const tarn_query *q, tarn_type_id id, const char *text, size_t length,
                             tarn_value *out) {
    if (id != TARN_DATE && id != TARN_TIMESTAMP && id != TARN_TIMESTAMP_NTZ) return false;
    word found = find_word(text, length);
    if (found == NO_WORD) return false;
    *out = (tarn_value){0};
    if (found == EPOCH) return true;
    const tarn_time_zone *zone = q->settings->time_zone;
    int64_t local = tarn_utc_to_local(zone, q->now);
    if (found != NOW) local = (tarn_days_from_micros(local) + (int64_t)found - TODAY) * TARN_MICROS_PER_DAY;
    out->integer = id == TARN_DATE            ? tarn_days_from_micros(local)
                   : id == TARN_TIMESTAMP_NTZ ? local
                   : found == NOW             ? q->now
                                              : tarn_local_to_utc(zone, local);
    return true;
}
