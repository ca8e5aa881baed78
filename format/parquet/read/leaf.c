#include "parquet/read/leaf.h"

#include "core/gather.h"
#include "parquet/read/nulls.h"

#define LEVELS_LENGTH_BYTES 4
#define FEW_CODES_ONE_IN 4 /* a dictionary is small if there are this many rows for each entry */

static void empty_buffers(tarn_leaf_reader *leaf, tarn_budget *budget) {
    tarn_buffer *buffers[] = {&leaf->plain,
                              &leaf->repacked[0],
                              &leaf->repacked[1],
                              &leaf->values.previous,
                              &leaf->lookahead,
                              &leaf->data,
                              &leaf->codes,
                              &leaf->nulls,
                              &leaf->definition_levels,
                              &leaf->repetition_levels};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        tarn_buffer_done(buffers[i]);
        buffers[i]->budget = budget;
    }
}

void tarn_leaf_init(tarn_leaf_reader *leaf, tarn_leaf_context *context, tarn_budget *budget) {
    *leaf = (tarn_leaf_reader){
        .context = context,
        .dictionary = {.page.budget = budget, .values.budget = budget, .arena.budget = budget}};
    tarn_pages_init(&leaf->pages, &context->source, budget);
    empty_buffers(leaf, budget);
}

void tarn_leaf_done(tarn_leaf_reader *leaf) {
    tarn_pages_done(&leaf->pages);
    tarn_dictionary_done(&leaf->dictionary);
    empty_buffers(leaf, NULL);
}

tarn_status tarn_leaf_start(tarn_leaf_reader *leaf, const tarn_projected_leaf *projected, tarn_error *err) {
    leaf->projected = projected;
    leaf->stored = projected->conversion.leaf;
    leaf->is_begun = leaf->dictionary.is_loaded = false;
    leaf->row = leaf->page_left = leaf->page_number = 0;
    leaf->lookahead.size = leaf->lookahead_used = leaf->values.previous.size = 0;
    return tarn_pages_start(&leaf->pages, leaf->context->row_group, projected->index, err);
}

tarn_status tarn_leaf_error_place(const tarn_leaf_reader *leaf, tarn_status status, tarn_error *err) {
    if (!status) return TARN_OK;
    return tarn_error_in(err, status, "column `%s`, row group %zu of %s", leaf->stored->path,
                         leaf->context->row_group, leaf->context->source.reader->path);
}

tarn_status tarn_leaf_begin(tarn_leaf_reader *leaf, tarn_error *err) {
    if (leaf->is_begun) return TARN_OK;
    tarn_page_header header;
    TRY_IN(tarn_pages_peek(&leaf->pages, &header, err), err, "the first page");
    if (header.type == TARN_PAGE_DICTIONARY)
        TRY_IN(tarn_dictionary_load(&leaf->dictionary, &leaf->pages, &header, &leaf->projected->conversion,
                                    &leaf->context->scratch, err),
               err, "the dictionary page");
    leaf->is_begun = true;
    return TARN_OK;
}

/* ---- Entering a page ---- */

static unsigned level_width(unsigned max_level) {
    return max_level ? 32 - (unsigned)__builtin_clz(max_level) : 0;
}

/* The deprecated BIT_PACKED levels fill bytes from the top; this turns them into one run of the hybrid. */
static tarn_status repack_levels(tarn_cursor *body, size_t count, unsigned width, tarn_buffer *repacked,
                                 tarn_rle *out, tarn_error *err) {
    const uint8_t *in;
    size_t size = (count * width + 7) / 8;
    TRY(tarn_cursor_take(body, size, 1, &in, err));
    TRY(tarn_buffer_reserve(repacked, size, err));
    memset(repacked->data, 0, size);
    for (size_t bit = 0; bit < count * width; bit++) {
        size_t to = bit - bit % width + (width - 1 - bit % width);
        repacked->data[to / 8] |= (uint8_t)((in[bit / 8] >> (7 - bit % 8) & 1) << to % 8);
    }
    *out = tarn_rle_of_bits((tarn_cursor){repacked->data, size}, out->isa);
    out->width = width;
    out->run_left = count;
    return TARN_OK;
}

static tarn_status start_v1_levels(tarn_cursor *body, tarn_encoding encoding, size_t count,
                                   tarn_buffer *repacked, tarn_rle *levels, tarn_error *err) {
    if (!levels->width) return TARN_OK;
    if (encoding == TARN_ENCODING_BIT_PACKED)
        return repack_levels(body, count, levels->width, repacked, levels, err);
    if (encoding != TARN_ENCODING_RLE)
        return tarn_fail_corrupt(err, "levels cannot have the encoding %s", tarn_encoding_name(encoding));
    const uint8_t *length;
    TRY(tarn_cursor_take(body, 1, LEVELS_LENGTH_BYTES, &length, err));
    TRY(tarn_cursor_take(body, tarn_load_u32(length), 1, &levels->at, err));
    levels->end = body->at;
    return TARN_OK;
}

static tarn_status load_page(tarn_leaf_reader *leaf, const tarn_page_header *header, tarn_error *err) {
    tarn_isa isa = leaf->context->scratch.isa;
    tarn_cursor levels, body;
    TRY(tarn_pages_load(&leaf->pages, header, &leaf->plain, &levels, &body, err));
    leaf->repetitions = tarn_rle_of((tarn_cursor){levels.at, header->repetition_bytes},
                                    level_width(leaf->stored->max_repetition), isa);
    leaf->definitions =
        tarn_rle_of((tarn_cursor){levels.at + header->repetition_bytes, header->definition_bytes},
                    level_width(leaf->stored->max_definition), isa);
    if (header->type == TARN_PAGE_DATA) {
        TRY(start_v1_levels(&body, header->repetition_encoding, header->values, &leaf->repacked[0],
                            &leaf->repetitions, err));
        TRY(start_v1_levels(&body, header->definition_encoding, header->values, &leaf->repacked[1],
                            &leaf->definitions, err));
    }
    leaf->page_left = header->values;
    return tarn_values_start(&leaf->values, leaf->stored, header->encoding, body, isa, err);
}

/* Before the stream moves on, text that points into the page is copied. */
static tarn_status leave_page(tarn_leaf_reader *leaf, tarn_error *err) {
    tarn_encoding encoding = leaf->values.encoding;
    bool borrows = leaf->stored->physical == TARN_PHYSICAL_BYTE_ARRAY &&
                   leaf->projected->conversion.is_identity &&
                   (encoding == TARN_ENCODING_PLAIN || encoding == TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY);
    for (size_t i = leaf->first_borrowed; borrows && i < leaf->value_count; i++)
        TRY_ALLOC(tarn_string_keep((tarn_string *)leaf->data.data + i, &leaf->context->scratch.arena), err);
    leaf->first_borrowed = leaf->value_count;
    leaf->page_left = 0;
    return TARN_OK;
}

/* The next data page with values. */
static tarn_status peek_page(tarn_leaf_reader *leaf, tarn_page_header *header, bool *found, tarn_error *err) {
    for (*found = false; !tarn_pages_ended(&leaf->pages); tarn_pages_skip(&leaf->pages, header)) {
        leaf->page_number = leaf->pages.data_pages;
        TRY(tarn_pages_peek(&leaf->pages, header, err));
        if (header->type == TARN_PAGE_DICTIONARY)
            return tarn_fail_corrupt(err, "a dictionary is not the first page");
        *found = tarn_page_holds_data(header) && header->values;
        if (*found) break;
    }
    return TARN_OK;
}

static tarn_status fail_too_few_rows(const tarn_leaf_reader *leaf, tarn_error *err) {
    return tarn_fail_corrupt(err, "the pages end before the row group's %" PRIu64 " rows", leaf->pages.rows);
}

/* ---- Values ---- */

static tarn_status reserve_values(tarn_leaf_reader *leaf, size_t count, tarn_error *err) {
    return tarn_buffer_reserve(&leaf->data, count * tarn_type_width(leaf->projected->conversion.type), err);
}

static tarn_status look_up_codes(tarn_leaf_reader *leaf, size_t first, size_t count, tarn_error *err) {
    size_t width = tarn_type_width(leaf->projected->conversion.type);
    TRY(reserve_values(leaf, first + count, err));
    tarn_gather_items(leaf->data.data + first * width, leaf->dictionary.entries, width,
                      (const uint32_t *)leaf->codes.data, count);
    return TARN_OK;
}

static tarn_status take_codes(tarn_leaf_reader *leaf, tarn_selection selection, tarn_error *err) {
    tarn_decode_scratch *scratch = &leaf->context->scratch;
    size_t first = leaf->is_coded ? leaf->value_count : 0;
    TRY(tarn_buffer_reserve(&leaf->codes, (first + selection.count) * sizeof(uint32_t), err));
    uint32_t *codes = (uint32_t *)leaf->codes.data + first;
    TRY(tarn_values_read(&leaf->values, selection, codes, scratch, err));
    TRY(tarn_dictionary_check_codes(&leaf->dictionary, codes, selection.count, scratch->isa, err));
    return leaf->is_coded ? TARN_OK : look_up_codes(leaf, leaf->value_count, selection.count, err);
}

static tarn_status take_plain_values(tarn_leaf_reader *leaf, tarn_selection selection, tarn_error *err) {
    tarn_decode_scratch *scratch = &leaf->context->scratch;
    const tarn_conversion *conversion = &leaf->projected->conversion;
    if (leaf->is_coded) TRY(look_up_codes(leaf, 0, leaf->value_count, err));
    leaf->is_coded = false;
    TRY(reserve_values(leaf, leaf->value_count + selection.count, err));
    void *out = leaf->data.data + leaf->value_count * tarn_type_width(conversion->type), *raw = out;
    if (!conversion->is_identity)
        TRY_ALLOC(raw = tarn_arena_raw(&scratch->arena, selection.count, leaf->values.width), err);
    TRY(tarn_values_read(&leaf->values, selection, raw, scratch, err));
    return conversion->is_identity
               ? TARN_OK
               : tarn_convert(conversion, raw, selection.count, out, &scratch->arena, err);
}

static tarn_status take_values(tarn_leaf_reader *leaf, tarn_selection selection, tarn_error *err) {
    if (!selection.count)
        return tarn_values_read(&leaf->values, selection, NULL, &leaf->context->scratch, err);
    TRY(leaf->values.encoding == TARN_ENCODING_RLE_DICTIONARY ? take_codes(leaf, selection, err)
                                                              : take_plain_values(leaf, selection, err));
    leaf->value_count += selection.count;
    return TARN_OK;
}

/* ---- Levels ---- */

static tarn_status read_levels(tarn_leaf_reader *leaf, tarn_rle *levels, size_t count, uint32_t max_level,
                               tarn_error *err) {
    const uint32_t *decoded = leaf->context->levels;
    if (!tarn_rle_read(levels, count, leaf->context->levels))
        return tarn_fail_corrupt(err, "the levels end early");
    uint32_t too_high = 0;
    for (size_t i = 0; i < count; i++) too_high |= decoded[i] > max_level;
    return too_high ? tarn_fail_corrupt(err, "a level is above the column's greatest") : TARN_OK;
}

/* Makes room for `count` more bytes, and returns where they go; NULL if refused. */
static uint8_t *extend(tarn_buffer *buffer, size_t count, tarn_error *err) {
    if (tarn_buffer_reserve(buffer, buffer->size + count, err)) return NULL;
    buffer->size += count;
    return buffer->data + buffer->size - count;
}

static tarn_status note_levels(tarn_buffer *kept, const uint32_t *levels, size_t count, tarn_error *err) {
    uint8_t *restrict out = extend(kept, count, err);
    TRY_ALLOC(out, err);
    for (size_t i = 0; i < count; i++) out[i] = (uint8_t)levels[i];
    return TARN_OK;
}

static tarn_status note_repeats(tarn_buffer *kept, uint8_t value, size_t count, tarn_error *err) {
    uint8_t *out = extend(kept, count, err);
    TRY_ALLOC(out, err);
    memset(out, value, count);
    return TARN_OK;
}

/* Sets a bit for each of the next levels that has a value. Unless that tells all, `levels` gets them too. */
static tarn_status find_present(tarn_leaf_reader *leaf, size_t count, uint64_t *present, tarn_error *err) {
    uint32_t greatest = leaf->stored->max_definition;
    if (greatest == 1 && !leaf->projected->keeps_levels && !leaf->stored->max_repetition)
        return tarn_rle_read_bits(&leaf->definitions, count, present)
                   ? TARN_OK
                   : tarn_fail_corrupt(err, "the levels end early");
    TRY(read_levels(leaf, &leaf->definitions, count, greatest, err));
    for (size_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        for (size_t i = MIN(count, first + 64); i > first; i--)
            word = word * 2 + (leaf->context->levels[i - 1] == greatest);
        present[first / 64] = word;
    }
    return TARN_OK;
}

/* Levels that stand for a null or empty list have no entry. Returns how many flags are left. */
static size_t drop_empty_slots(uint8_t *nulls, const uint32_t *levels, size_t count,
                               uint32_t slot_definition) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        nulls[kept] = nulls[i];
        kept += levels[i] >= slot_definition;
    }
    return kept;
}

/* Consumes levels of the current page, and adds the selected ones to the result. `nulls.size` counts the
 * entries, but the flags are written only once a page may have a null. */
static tarn_status take_levels(tarn_leaf_reader *leaf, tarn_selection s, tarn_error *err) {
    uint8_t greatest = (uint8_t)leaf->stored->max_definition;
    bool keeps_levels = leaf->projected->keeps_levels;
    leaf->page_left -= s.span;
    if (!greatest || tarn_rle_skip_repeats(&leaf->definitions, s.span, greatest)) {
        if (keeps_levels) TRY(note_repeats(&leaf->definition_levels, greatest, s.count, err));
        if (leaf->has_null_flags)
            TRY(note_repeats(&leaf->nulls, 0, s.count, err));
        else
            leaf->nulls.size += s.count;
        return take_values(leaf, s, err);
    }
    tarn_leaf_context *context = leaf->context;
    uint64_t present[TARN_BATCH_ROWS / 64 + 1];
    TRY(find_present(leaf, s.span, present, err));
    uint8_t *nulls = extend(&leaf->nulls, s.count, err);
    TRY_ALLOC(nulls, err);
    if (!leaf->has_null_flags) memset(leaf->nulls.data, 0, leaf->nulls.size - s.count);
    leaf->has_null_flags = true;
    tarn_selection values =
        tarn_select_present(present, s, context->scratch.isa, nulls, context->value_picks);
    if (keeps_levels) {
        for (size_t i = 0; s.count < s.span && i < s.count; i++)
            context->levels[i] = context->levels[s.picks[i] - s.base];
        TRY(note_levels(&leaf->definition_levels, context->levels, s.count, err));
    }
    if (leaf->stored->max_repetition)
        leaf->nulls.size -=
            s.count - drop_empty_slots(nulls, context->levels, s.count, leaf->projected->slot_definition);
    return take_values(leaf, values, err);
}

/* ---- Leaves outside lists: a level is a row ---- */

static tarn_status enter_page_of(tarn_leaf_reader *leaf, uint64_t row, tarn_error *err) {
    leaf->row += leaf->page_left;
    TRY(leave_page(leaf, err));
    for (;;) {
        bool found, jumped;
        tarn_page_header header;
        if (row > leaf->row && !tarn_pages_next_is_at_hand(&leaf->pages))
            TRY(tarn_pages_jump(&leaf->pages, row, &leaf->row, &jumped, err));
        TRY(peek_page(leaf, &header, &found, err));
        if (!found) return fail_too_few_rows(leaf, err);
        if (header.values > leaf->pages.rows - leaf->row)
            return tarn_fail_corrupt(err, "the pages hold more than the row group's rows");
        if (row < leaf->row + header.values) return load_page(leaf, &header, err);
        tarn_pages_skip(&leaf->pages, &header);
        leaf->row += header.values;
    }
}

static tarn_status seek_flat(tarn_leaf_reader *leaf, uint64_t row, tarn_error *err) {
    assert(row >= leaf->row);
    if (row >= leaf->row + leaf->page_left) TRY(enter_page_of(leaf, row, err));
    while (leaf->row < row) {
        size_t step = MIN(row - leaf->row, TARN_BATCH_ROWS);
        TRY(take_levels(leaf, (tarn_selection){.span = step}, err));
        leaf->row += step;
    }
    return TARN_OK;
}

/* The start of the picks that lies within `page_left` rows of the first. */
static tarn_selection select_in_page(const uint32_t *picks, size_t count, size_t page_left) {
    if (!picks) return (tarn_selection){.span = MIN(count, page_left), .count = MIN(count, page_left)};
    if (picks[count - 1] - picks[0] >= page_left)
        for (count = 1; picks[count] - picks[0] < page_left;) count++;
    return (tarn_selection){
        .span = picks[count - 1] - picks[0] + 1, .count = count, .picks = picks, .base = picks[0]};
}

static tarn_status read_flat(tarn_leaf_reader *leaf, uint64_t first_row, const uint32_t *picks, size_t count,
                             tarn_error *err) {
    for (size_t done = 0; done < count;) {
        TRY(seek_flat(leaf, first_row + (picks ? picks[done] : done), err));
        tarn_selection selection = select_in_page(picks ? picks + done : NULL, count - done, leaf->page_left);
        TRY(take_levels(leaf, selection, err));
        leaf->row += selection.span;
        done += selection.count;
    }
    return TARN_OK;
}

/* ---- Leaves inside lists: a row runs to the next repetition level of 0, which may be in another
 * page ---- */

/* Leaves the lookahead empty at the chunk's end. */
static tarn_status look_ahead(tarn_leaf_reader *leaf, tarn_error *err) {
    leaf->lookahead.size = leaf->lookahead_used = 0;
    if (!leaf->page_left) {
        bool found;
        tarn_page_header header;
        TRY(leave_page(leaf, err));
        TRY(peek_page(leaf, &header, &found, err));
        if (!found) return TARN_OK;
        TRY(load_page(leaf, &header, err));
    }
    size_t count = MIN(leaf->page_left, TARN_BATCH_ROWS);
    TRY(read_levels(leaf, &leaf->repetitions, count, leaf->stored->max_repetition, err));
    return note_levels(&leaf->lookahead, leaf->context->levels, count, err);
}

static tarn_status consume_rows(tarn_leaf_reader *leaf, uint64_t rows, bool keep, tarn_error *err) {
    uint64_t started = 0;
    for (bool ended = !rows; !ended;) {
        if (leaf->lookahead_used == leaf->lookahead.size) TRY(look_ahead(leaf, err));
        size_t available = leaf->lookahead.size - leaf->lookahead_used, span = 0;
        if (!available) break;
        const uint8_t *levels = leaf->lookahead.data + leaf->lookahead_used;
        if (!started && levels[0]) return tarn_fail_corrupt(err, "a row starts in the middle of a list");
        while (span < available && started + !levels[span] <= rows) started += !levels[span++];
        ended = span < available;
        if (keep && leaf->projected->keeps_levels)
            TRY(tarn_buffer_append(&leaf->repetition_levels, levels, span, err));
        TRY(take_levels(leaf, (tarn_selection){.span = span, .count = keep ? span : 0}, err));
        leaf->lookahead_used += span;
        if (leaf->nulls.size > INT32_MAX)
            return tarn_fail(err, TARN_UNSUPPORTED, "LIMIT_EXCEEDED",
                             "a batch of lists has over 2^31 elements");
    }
    leaf->row += rows;
    return started == rows ? TARN_OK : fail_too_few_rows(leaf, err);
}

static tarn_status read_repeated(tarn_leaf_reader *leaf, uint64_t first_row, size_t count, tarn_error *err) {
    assert(first_row >= leaf->row);
    bool jumped = false;
    if (first_row > leaf->row) TRY(tarn_pages_jump(&leaf->pages, first_row, &leaf->row, &jumped, err));
    if (jumped) leaf->page_left = leaf->lookahead.size = leaf->lookahead_used = 0;
    TRY(consume_rows(leaf, first_row - leaf->row, false, err));
    return consume_rows(leaf, count, true, err);
}

/* ---- The result ---- */

static bool keeps_codes(const tarn_leaf_reader *leaf, tarn_code_policy policy) {
    if (policy == TARN_KEEP_NO_CODES) return false;
    return tarn_type_storage(leaf->projected->conversion.type) == TARN_VIEWS ||
           (policy == TARN_KEEP_FEW_CODES && leaf->dictionary.count <= leaf->pages.rows / FEW_CODES_ONE_IN);
}

static tarn_status make_vector(tarn_leaf_reader *leaf, tarn_code_policy policy, tarn_error *err) {
    const tarn_type *type = leaf->projected->conversion.type;
    tarn_isa isa = leaf->context->scratch.isa;
    size_t entries = leaf->nulls.size;
    uint8_t *nulls = entries > leaf->value_count ? leaf->nulls.data : NULL;
    if (leaf->is_coded && leaf->dictionary.is_loaded) {
        TRY(tarn_buffer_reserve(&leaf->codes, entries * sizeof(uint32_t), err));
        uint32_t *codes = (uint32_t *)leaf->codes.data;
        tarn_spread(codes, sizeof *codes, leaf->value_count, nulls, entries, leaf->dictionary.count, isa);
        if (keeps_codes(leaf, policy)) {
            if (nulls) TRY(tarn_dictionary_allow_null(&leaf->dictionary, err));
            leaf->vector = tarn_dictionary_vector(&leaf->dictionary, type, codes);
            return TARN_OK;
        }
        TRY(look_up_codes(leaf, 0, entries, err));
    } else {
        TRY(reserve_values(leaf, entries, err));
        tarn_spread(leaf->data.data, tarn_type_width(type), leaf->value_count, nulls, entries, 0, isa);
    }
    leaf->vector =
        (tarn_vector){.type = type, .entries = (uint32_t)entries, .data = leaf->data.data, .nulls = nulls};
    return TARN_OK;
}

static tarn_status read_rows(tarn_leaf_reader *leaf, uint64_t first_row, const uint32_t *picks, size_t count,
                             tarn_code_policy policy, tarn_error *err) {
    leaf->value_count = leaf->first_borrowed = 0;
    leaf->nulls.size = leaf->definition_levels.size = leaf->repetition_levels.size = 0;
    leaf->is_coded = leaf->was_read = true;
    leaf->has_null_flags = false;
    if (count) {
        TRY(tarn_leaf_begin(leaf, err));
        TRY_IN(leaf->stored->max_repetition ? read_repeated(leaf, first_row, count, err)
                                            : read_flat(leaf, first_row, picks, count, err),
               err, "page %zu", leaf->page_number);
    }
    return make_vector(leaf, policy, err);
}

tarn_status tarn_leaf_read(tarn_leaf_reader *leaf, uint64_t first_row, const uint32_t *picks, size_t count,
                           tarn_code_policy policy, tarn_error *err) {
    assert(count <= TARN_BATCH_ROWS && !(picks && leaf->stored->max_repetition));
    return tarn_leaf_error_place(leaf, read_rows(leaf, first_row, picks, count, policy, err), err);
}
