#include "plan/query.h"

#include <ctype.h>

/* Of a long line, this many bytes are shown on each side of the caret. */
#define CONTEXT_BYTES 70
#define LONGEST_COMPARED_NAME 64

static tarn_status add_cleanup(tarn_query *q, tarn_cleanup cleanup) {
    PUSH(q->cleanups, &q->arena, q->err, cleanup);
    return TARN_OK;
}

tarn_status tarn_query_own(tarn_query *q, void (*release)(void *), void *object) {
    tarn_status status = add_cleanup(q, (tarn_cleanup){release, object});
    if (status) release(object);
    return status;
}

void tarn_query_done(tarn_query *q) {
    while (q->cleanups.count) {
        tarn_cleanup cleanup = q->cleanups.items[--q->cleanups.count];
        cleanup.release(cleanup.object);
    }
    q->cleanups.capacity = 0;
    tarn_arena_done(&q->arena);
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static int count_characters(const char *from, const char *to) {
    int count = 0;
    for (; from < to; from++) count += !continues_character(*from);
    return count;
}

void tarn_error_point_at(tarn_error *err, const char *text, size_t length, tarn_position position) {
    if (!text || !position || position > length + 1 || strstr(err->message, "\nline ")) return;
    const char *at = text + position - 1, *start = text, *end = at;
    int line = 1;
    for (const char *c = text; c < at; c++) {
        if (*c != '\n') continue;
        line++;
        start = c + 1;
    }
    while (end < text + length && *end != '\n' && *end != '\r') end++;

    const char *first = at - MIN(at - start, CONTEXT_BYTES), *last = at + MIN(end - at, CONTEXT_BYTES);
    while (first < at && continues_character(*first)) first++;
    while (last > at && last < end && continues_character(*last)) last--;
    char shown[2 * CONTEXT_BYTES + 1] = {0};
    for (const char *c = first; c < last; c++) shown[c - first] = iscntrl((unsigned char)*c) ? ' ' : *c;
    const char *lead = first > start ? "..." : "";
    tarn_error_append(err, "\nline %d, column %d:\n%s%s%s\n%*s^", line, count_characters(start, at) + 1, lead,
                      shown, last < end ? "..." : "", (int)strlen(lead) + count_characters(first, at), "");
}

static size_t edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, LONGEST_COMPARED_NAME), b_length = strnlen(b, LONGEST_COMPARED_NAME);
    size_t row[LONGEST_COMPARED_NAME + 1];
    for (size_t j = 0; j <= b_length; j++) row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void tarn_suggestions_offer(tarn_suggestions *s, const char *name) {
    for (size_t i = 0; i < s->count; i++)
        if (!strcmp(s->names[i], name)) return;
    size_t distance = edit_distance(s->wanted, name), place = s->count;
    while (place > 0 && s->distances[place - 1] > distance) place--;
    if (place == COUNT_OF(s->names)) return;
    s->count = MIN(s->count + 1, COUNT_OF(s->names));
    for (size_t i = s->count - 1; i > place; i--) {
        s->names[i] = s->names[i - 1];
        s->distances[i] = s->distances[i - 1];
    }
    s->names[place] = name;
    s->distances[place] = distance;
}

void tarn_suggestions_append(const tarn_suggestions *s, tarn_error *err) {
    for (size_t i = 0; i < s->count; i++)
        tarn_error_append(err, "%s`%s`", i ? ", " : "; did you mean ", s->names[i]);
    if (s->count) tarn_error_append(err, "?");
}
