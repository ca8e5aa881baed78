/* What a statement reports having done. Nothing here allocates, since it may follow a commit. */
#include <stdio.h>

#include "core/value_text.h"
#include "session/session.h"

static void add_fact(tarn_query *q, const char *key, const char *text, bool is_number) {
    tarn_facts *summary = &tarn_run_of(q)->summary;
    size_t i = 0;
    while (i < summary->count && strcmp(summary->facts[i].key, key) != 0) i++;
    assert(i < TARN_MAX_FACTS);
    summary->count = MAX(summary->count, i + 1);
    snprintf(summary->values[i], sizeof summary->values[i], "%s", text);
    summary->facts[i] = (tarn_pair){key, summary->values[i]};
    summary->is_number[i] = is_number;
}

void tarn_summary_text(tarn_query *q, const char *key, const char *text) {
    add_fact(q, key, text, false);
}

void tarn_summary_count(tarn_query *q, const char *key, int64_t count) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, count);
    add_fact(q, key, text, true);
}

void tarn_quote_json(const char *text, char *out, size_t size) {
    enum { LONGEST_ESCAPE = 6 };
    const char *valid_end = text, *end = text + strlen(text);
    size_t length = 0;
    out[length++] = '"';
    for (; *text; text++) {
        uint8_t c = (uint8_t)*text;
        if (text >= valid_end) valid_end = text + tarn_utf8_valid_prefix(text, (size_t)(end - text));
        bool is_valid = text < valid_end, starts_character = !is_valid || (c & 0xc0) != 0x80;
        if (starts_character && length + LONGEST_ESCAPE + 2 > size) break;
        if (c == '"' || c == '\\' || c == '\n') {
            out[length++] = '\\';
            out[length++] = c == '\n' ? 'n' : *text;
        } else if (c < ' ' || !is_valid) {
            length += (size_t)sprintf(out + length, "\\u%04x", is_valid ? c : 0xfffd);
        } else {
            out[length++] = *text;
        }
    }
    memcpy(out + length, "\"", 2);
}

void tarn_summary_deliver(const tarn_facts *summary, const tarn_receiver *receiver) {
    enum { KEY_BYTES = 64, VALUE_BYTES = 2 * sizeof summary->values[0] };
    if (!summary->operation || !receiver->summary) return;
    char json[(TARN_MAX_FACTS + 1) * (KEY_BYTES + VALUE_BYTES)], quoted[VALUE_BYTES];
    int length = sprintf(json, "{\"operation\":\"%.40s\"", summary->operation);
    for (size_t i = 0; i < summary->count; i++) {
        const tarn_pair *fact = &summary->facts[i];
        tarn_quote_json(fact->value, quoted, sizeof quoted);
        length +=
            sprintf(json + length, ",\"%.40s\":%s", fact->key, summary->is_number[i] ? fact->value : quoted);
    }
    memcpy(json + length, "}", 2);
    receiver->summary(receiver->context,
                      &(tarn_summary){summary->operation, summary->facts, summary->count, json});
}
