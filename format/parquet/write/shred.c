#include "parquet/write/shred.h"

/* The slots at one depth. A slot is open while its definition level is `level`, the highest so far; the open
 * ones have, in order, the `entries` of the vector at this depth. */
typedef struct {
    tarn_shredded shredded;
    uint8_t *definitions;
    uint8_t level, list_depth;
    tarn_arena *scratch;
    tarn_error *err;
} descent;

static size_t entry_at(const tarn_shredded *s, size_t value) {
    return s->entries ? s->entries[value] : s->first_entry + value;
}

static bool any_null(const tarn_shredded *s) {
    const uint8_t *nulls = s->vector->nulls;
    if (!nulls) return false;
    if (!s->entries) return memchr(nulls + s->first_entry, 1, s->values) != NULL;
    uint8_t seen = 0;
    for (size_t i = 0; i < s->values; i++) seen |= nulls[s->entries[i]];
    return seen;
}

static tarn_status ensure_definitions(descent *d) {
    if (d->definitions) return TARN_OK;
    NEW_RAW(d->definitions, d->shredded.slots, d->scratch, d->err);
    memset(d->definitions, d->level, d->shredded.slots);
    return TARN_OK;
}

/* Closes the slots that are null here, and raises the others by a level. */
static tarn_status pass_nulls(descent *d, bool has_nulls) {
    tarn_shredded *s = &d->shredded;
    if (has_nulls) TRY(ensure_definitions(d));
    uint8_t level = d->level++, *definitions = d->definitions;
    if (!has_nulls) {
        for (size_t i = 0; definitions && i < s->slots; i++) definitions[i] += definitions[i] == level;
        return TARN_OK;
    }

    uint32_t *kept;
    NEW_RAW(kept, s->values, d->scratch, d->err);
    const tarn_shredded before = *s;
    const uint8_t *nulls = s->vector->nulls;
    size_t count = 0;
    for (size_t slot = 0, value = 0; slot < before.slots; slot++) {
        if (definitions[slot] != level) continue;
        size_t entry = entry_at(&before, value++);
        definitions[slot] += !nulls[entry];
        kept[count] = (uint32_t)entry;
        count += !nulls[entry];
    }
    s->entries = kept;
    s->values = count;
    return TARN_OK;
}

/* Replaces each open slot by its list's elements, or closes it if there are none. */
static tarn_status expand_lists(descent *d) {
    TRY(ensure_definitions(d));
    const tarn_shredded before = d->shredded;
    const tarn_range *ranges = before.vector->data;
    size_t elements = 0, slots = before.slots;
    for (size_t i = 0; i < before.values; i++) {
        uint32_t length = ranges[entry_at(&before, i)].length;
        elements += length;
        slots += length - (length > 0);
    }
    uint8_t *definitions, *repetitions;
    uint32_t *entries;
    NEW_RAW(definitions, slots, d->scratch, d->err);
    NEW_RAW(repetitions, slots, d->scratch, d->err);
    NEW_RAW(entries, elements, d->scratch, d->err);
    memset(definitions, d->level + 1, slots);
    memset(repetitions, ++d->list_depth, slots);

    uint32_t *next_entry = entries;
    for (size_t slot = 0, value = 0, at = 0; slot < before.slots; slot++) {
        tarn_range range = {0};
        if (d->definitions[slot] == d->level) range = ranges[entry_at(&before, value++)];
        repetitions[at] = before.repetitions ? before.repetitions[slot] : 0;
        if (!range.length) definitions[at] = d->definitions[slot];
        for (uint32_t i = 0; i < range.length; i++) *next_entry++ = range.offset + i;
        at += MAX(range.length, 1);
    }
    d->level++;
    d->definitions = definitions;
    d->shredded.repetitions = repetitions;
    d->shredded.entries = entries;
    d->shredded.slots = slots;
    d->shredded.values = elements;
    return TARN_OK;
}

tarn_status tarn_shred(const tarn_leaf_layout *leaf, const tarn_vector *column, size_t first_row, size_t rows,
                       tarn_arena *scratch, tarn_shredded *out, tarn_error *err) {
    descent d = {
        {rows, rows, rows, .vector = column, .first_entry = first_row}, .scratch = scratch, .err = err};
    tarn_shredded *s = &d.shredded;
    if (column->shape == TARN_DICTIONARY) s->entries = column->codes + first_row;
    if (column->shape == TARN_CONSTANT) NEW(s->entries, rows, scratch, err);

    for (uint32_t depth = 0; depth < leaf->step_count; depth++) {
        const tarn_leaf_step *step = &leaf->steps[depth];
        if (depth) s->vector = &s->vector->children[step->field];
        bool has_nulls = s->values && any_null(s);
        if (has_nulls && !step->optional)
            return tarn_fail(err, TARN_INVALID, "NOT_NULL_CONSTRAINT_VIOLATION", "`%s` may not be null",
                             step->name);
        if (step->optional) TRY(pass_nulls(&d, has_nulls));
        if (step->repeats) TRY(expand_lists(&d));
    }
    s->definitions = d.definitions;
    *out = *s;
    return TARN_OK;
}
