/* Text is classified 64 bytes at a time into bit masks, and the running parity of the quotes tells which
 * separators count. That holds while quotes stand only where RFC 4180 puts them; a record with any other is
 * read again byte by byte. */
#include "text/csv_tokens.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define BLOCK 64

tarn_csv_dialect tarn_csv_dialect_of(const tarn_text_options *o, const char *separator, size_t length) {
    char escape = o->escape ? o->escape : o->detect ? '\0' : '\\';
    tarn_csv_dialect dialect = {.separator_length = (uint8_t)length,
                                .quote = o->quote,
                                .escape = escape == o->quote ? '\0' : escape,
                                .comment = o->comment,
                                .blanks_before_quote = o->trim_start};
    memcpy(dialect.separator, separator, length);
    return dialect;
}

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static bool is_padding(const tarn_csv_dialect *d, char c) {
    return (c == ' ' || c == '\t') && c != d->separator[0];
}

static bool is_separator(const tarn_csv_dialect *d, const char *at, const char *end) {
    return *at == d->separator[0] && d->separator_length && end - at >= d->separator_length &&
           (d->separator_length == 1 || memcmp(at, d->separator, d->separator_length) == 0);
}

/* Given the byte after an opening quote, finds the closing one; NULL if the text ends first. */
static const char *closing_quote(const tarn_csv_dialect *d, const char *at, const char *end) {
    for (const char *start = at; (at = memchr(at, d->quote, (size_t)(end - at))); at++) {
        const char *run = at;
        while (d->escape && run > start && run[-1] == d->escape) run--;
        if ((at - run) % 2) continue;
        if (at + 1 == end || at[1] != d->quote) return at;
        at++;
    }
    return NULL;
}

/* ---- Byte by byte ---- */

typedef struct {
    const tarn_csv_dialect *dialect;
    const char *text;
    size_t size;
    tarn_csv_tokens *tokens;
    tarn_error *err;
} tokenizer;

static tarn_status push(tarn_buffer *list, size_t value, tarn_error *err) {
    uint32_t entry = (uint32_t)value;
    return tarn_buffer_append(list, &entry, sizeof entry, err);
}

static const char *skip_field(const tarn_csv_dialect *d, const char *at, const char *end, uint32_t *flags) {
    while (d->blanks_before_quote && is_padding(d, *at)) at++;
    if (d->quote && *at == d->quote) {
        at = closing_quote(d, at + 1, end);
        if (!at) {
            *flags |= TARN_CSV_UNCLOSED;
            return end - 1;
        }
        for (at++; is_padding(d, *at);) at++;
        if (!is_line_end(*at) && !is_separator(d, at, end)) *flags |= TARN_CSV_STRAY_TEXT;
    }
    while (!is_line_end(*at) && !is_separator(d, at, end)) at++;
    return at;
}

/* Adds the record at `*offset`, and moves that past it. */
static tarn_status add_record(const tokenizer *t, size_t *offset) {
    const tarn_csv_dialect *d = t->dialect;
    const char *at = t->text + *offset, *end = t->text + t->size;
    uint32_t flags = 0;
    if (d->comment && *at == d->comment) {
        flags = TARN_CSV_COMMENT;
        while (!is_line_end(*at)) at++;
    }
    for (;; at += d->separator_length) {
        at = skip_field(d, at, end, &flags);
        TRY(push(&t->tokens->ends, (size_t)(at - t->text), t->err));
        if (is_line_end(*at)) break;
    }
    *offset = (size_t)(at + 1 - t->text);
    t->tokens->has_escapes = true;
    t->tokens->is_ascii = false;
    return push(&t->tokens->records, (t->tokens->ends.size / 4 - 1) | flags, t->err);
}

/* ---- In blocks ---- */

typedef struct {
    uint64_t quotes, separators, line_ends, escapes, high;
} block_masks;

static inline uint64_t matching_bytes(uint64_t word, char wanted) {
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    uint64_t difference = word ^ (UINT64_C(0x0101010101010101) * (uint8_t)wanted);
    uint64_t zeroes = ~(((difference & low_bits) + low_bits) | difference | low_bits);
    return zeroes * UINT64_C(0x0002040810204081) >> 56;
}

static ALWAYS_INLINE block_masks classify_portable(const tarn_csv_dialect *d, const char *at) {
    block_masks m = {0};
    for (int i = 0; i < BLOCK; i += 8) {
        uint64_t word = tarn_load_u64(at + i);
        m.quotes |= matching_bytes(word, d->quote) << i;
        m.separators |= matching_bytes(word, d->separator[0]) << i;
        m.line_ends |= (matching_bytes(word, '\n') | matching_bytes(word, '\r')) << i;
        if (d->escape) m.escapes |= matching_bytes(word, d->escape) << i;
        m.high |= word & UINT64_C(0x8080808080808080);
    }
    return m;
}

/* Bit i becomes the parity of bits 0 to i. */
static ALWAYS_INLINE uint64_t parity_portable(uint64_t bits) {
    for (int shift = 1; shift < BLOCK; shift *= 2) bits ^= bits << shift;
    return bits;
}

/* The place of the lowest set bit; anything if there is none. */
static ALWAYS_INLINE uint64_t lowest_portable(uint64_t bits) {
    return (uint64_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
}

#ifdef __x86_64__
AVX2 static ALWAYS_INLINE uint64_t lowest_avx2(uint64_t bits) {
    return _tzcnt_u64(bits);
}

AVX2 static ALWAYS_INLINE uint64_t matching_avx2(__m256i low, __m256i high, char wanted) {
    __m256i all = _mm256_set1_epi8(wanted);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, all)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, all)) << 32;
}

AVX2 static ALWAYS_INLINE block_masks classify_avx2(const tarn_csv_dialect *d, const char *at) {
    __m256i low = _mm256_loadu_si256((const void *)at), high = _mm256_loadu_si256((const void *)(at + 32));
    return (block_masks){matching_avx2(low, high, d->quote), matching_avx2(low, high, d->separator[0]),
                         matching_avx2(low, high, '\n') | matching_avx2(low, high, '\r'),
                         d->escape ? matching_avx2(low, high, d->escape) : 0,
                         (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(low, high))};
}

AVX2 static ALWAYS_INLINE uint64_t parity_avx2(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}
#else
#define classify_avx2 classify_portable
#define parity_avx2 parity_portable
#define lowest_avx2 lowest_portable
#endif

/* Writes a fixed number of entries, some of them past the last set bit, to spare the branches. */
static ALWAYS_INLINE void write_offsets(uint32_t *out, uint64_t *bits, size_t base, int count,
                                        uint64_t (*lowest)(uint64_t)) {
    for (int i = 0; i < count; i++, *bits &= *bits - 1) {
        out[i] = (uint32_t)(base + lowest(*bits));
        __asm__("" : : : "memory"); /* packing the entries into vectors is slower than storing each */
    }
}

/* Adds the fields and records from `*offset`, which starts a record, while there is room for them and the
 * blocks are regular. Leaves `*offset` at the block where it stopped. */
static ALWAYS_INLINE void add_blocks(const tokenizer *t, size_t *offset,
                                     block_masks (*classify)(const tarn_csv_dialect *, const char *),
                                     uint64_t (*parity)(uint64_t), uint64_t (*lowest)(uint64_t)) {
    const tarn_csv_dialect d = *t->dialect;
    tarn_csv_tokens *tokens = t->tokens;
    uint32_t *ends = (uint32_t *)tokens->ends.data, *records = (uint32_t *)tokens->records.data;
    size_t end_count = tokens->ends.size / 4, record_count = tokens->records.size / 4;
    size_t end_room = tokens->ends.capacity / 4 - BLOCK, record_room = tokens->records.capacity / 4 - BLOCK;
    uint64_t quote_mask = d.quote ? UINT64_MAX : 0, separator_mask = d.separator_length ? UINT64_MAX : 0;
    uint64_t inside_before = 0, may_open_before = 1, closed_before = 0, doubled = 0, high = 0;
    const char *text = t->text;
    size_t at = *offset, size = t->size;
    for (; at < size && end_count < end_room && record_count < record_room; at += BLOCK) {
        block_masks m = classify(&d, text + at);
        uint64_t present = size - at < BLOCK ? (UINT64_C(1) << (size - at)) - 1 : UINT64_MAX;
        uint64_t quotes = m.quotes & quote_mask & present;
        uint64_t breaks = ((m.separators & separator_mask) | m.line_ends) & present;
        uint64_t inside = parity(quotes) ^ inside_before;
        uint64_t closing = quotes & ~inside, after_closing = closing << 1 | closed_before;
        uint64_t may_open = (breaks | quotes) << 1 | may_open_before;
        if (UNLIKELY((quotes & inside & ~may_open) | (after_closing & ~(breaks | quotes)) |
                     (m.escapes & inside)))
            break;
        doubled |= after_closing & quotes;
        high |= m.high;
        inside_before = (uint64_t)((int64_t)inside >> 63);
        may_open_before = (breaks | quotes) >> 63;
        closed_before = closing >> 63;

        breaks &= ~inside;
        uint64_t line_ends = m.line_ends & breaks;
        do {
            uint64_t earlier = breaks & ~line_ends & (line_ends - 1);
            records[record_count] = (uint32_t)end_count + (uint32_t)__builtin_popcountll(earlier);
            record_count += line_ends != 0;
            line_ends &= line_ends - 1;
        } while (UNLIKELY(line_ends));
        size_t count = (size_t)__builtin_popcountll(breaks);
        write_offsets(ends + end_count, &breaks, at, 12, lowest);
        for (size_t done = 12; UNLIKELY(done < count); done += 4)
            write_offsets(ends + end_count + done, &breaks, at, 4, lowest);
        end_count += count;
    }
    /* The record that is under way is dropped, and read again. */
    tokens->ends.size = ((records[record_count - 1] & TARN_CSV_FIELD_MASK) + 1) * sizeof *ends;
    tokens->records.size = record_count * sizeof *records;
    tokens->has_escapes |= doubled != 0;
    tokens->is_ascii &= !high;
    *offset = at;
}

static void add_blocks_portable(const tokenizer *t, size_t *offset) {
    add_blocks(t, offset, classify_portable, parity_portable, lowest_portable);
}

AVX2 static void add_blocks_avx2(const tokenizer *t, size_t *offset) {
    add_blocks(t, offset, classify_avx2, parity_avx2, lowest_avx2);
}

tarn_status tarn_csv_tokenize(const tarn_csv_dialect *dialect, const char *text, size_t size, tarn_isa isa,
                              tarn_csv_tokens *tokens, tarn_error *err) {
    assert(!size || is_line_end(text[size - 1]));
    tokenizer t = {dialect, text, size, tokens, err};
    tokens->ends.size = tokens->records.size = 0;
    tokens->has_escapes = false;
    tokens->is_ascii = true;
    TRY(push(&tokens->ends, UINT32_MAX, err));
    TRY(push(&tokens->records, 0, err));
    bool blocks_work = dialect->separator_length <= 1 && !dialect->comment;
    for (size_t offset = 0; offset < size;) {
        size_t stop = blocks_work ? offset : size;
        if (blocks_work) {
            TRY(tarn_buffer_reserve(&tokens->ends, tokens->ends.size + 4096 * sizeof(uint32_t), err));
            TRY(tarn_buffer_reserve(&tokens->records, tokens->records.size + 1024 * sizeof(uint32_t), err));
            (isa == TARN_ISA_AVX2 ? add_blocks_avx2 : add_blocks_portable)(&t, &stop);
            offset = (uint32_t)(tarn_load_u32(tokens->ends.data + tokens->ends.size - 4) + 1);
        }
        while (offset < size && offset <= stop) TRY(add_record(&t, &offset));
    }
    tokens->record_count = tokens->records.size / 4 - 1;
    return TARN_OK;
}

void tarn_csv_tokens_done(tarn_csv_tokens *tokens) {
    tarn_buffer_done(&tokens->ends);
    tarn_buffer_done(&tokens->records);
}

/* ---- Cutting text into pieces ---- */

/* A lone quote after an ordinary character either closes a quoted field or is itself ordinary. Either way
 * what follows is outside quotes, whatever came before. Returns the last such place, else the start. */
static const char *last_place_outside_quotes(const tarn_csv_dialect *d, const char *text, const char *end) {
    if (d->comment || d->separator_length > 1) return text;
    for (const char *at = end - 1; (at = memrchr(text, d->quote, (size_t)(at - text))) && at > text;) {
        char before = at[-1];
        if (at[1] != d->quote && before != d->quote && before != d->escape && before != d->separator[0] &&
            before != ' ' && before != '\t' && !is_line_end(before))
            return at + 1;
    }
    return text;
}

/* The place after the last line end in a stretch without quotes, or NULL. */
static const char *after_last_line_end(const char *start, const char *end) {
    while (end > start && !is_line_end(end[-1])) end--;
    return end > start ? end : NULL;
}

/* Whether `quote` starts a field, given that `from` is outside quotes and that no quote lies between. */
static bool opens_field(const tarn_csv_dialect *d, const char *text, const char *from, const char *quote) {
    const char *at = quote;
    if (d->separator_length > 1) { /* such a separator may overlap itself, so it is matched from the left */
        const char *line = after_last_line_end(from, quote), *field = line ? line : from;
        for (at = field; at < quote;)
            if (is_separator(d, at, quote))
                field = at += d->separator_length;
            else
                at++;
        bool starts = field > from || from == text || is_line_end(from[-1]);
        while (d->blanks_before_quote && field < quote && is_padding(d, *field)) field++;
        return starts && field == quote;
    }
    while (d->blanks_before_quote && at > from && is_padding(d, at[-1])) at--;
    return at == text || is_line_end(at[-1]) || at[-1] == d->separator[0];
}

static const char *after_last_record(const tarn_csv_dialect *d, const char *text, const char *at,
                                     const char *end) {
    const char *record = text;
    while (at < end) {
        const char *quote = d->quote ? memchr(at, d->quote, (size_t)(end - at)) : NULL;
        const char *line = after_last_line_end(at, quote ? quote : end);
        if (line) record = line;
        if (!quote) break;
        bool in_comment = d->comment && *record == d->comment;
        if (!in_comment && opens_field(d, text, at, quote) && !(quote = closing_quote(d, quote + 1, end)))
            break;
        at = quote + 1;
    }
    return record;
}

size_t tarn_csv_whole_records(const tarn_csv_dialect *d, const char *text, size_t size) {
    if (size && text[size - 1] == '\r') size--; /* its LF may be yet to come */
    const char *end = after_last_line_end(text, text + size);
    while (end) {
        const char *from = d->quote ? last_place_outside_quotes(d, text, end) : text;
        const char *found = after_last_record(d, text, from, end);
        if (found > text) return (size_t)(found - text);
        end = after_last_line_end(text, from); /* the last record is not whole, and starts before `from` */
    }
    return 0;
}

/* ---- Fields ---- */

static bool unescape(const tarn_csv_dialect *d, tarn_arena *arena, tarn_csv_field *field) {
    char *out = tarn_arena_bytes(arena, field->length);
    if (!out) return false;
    size_t length = 0;
    for (const char *at = field->text, *end = at + field->length; at < end; at++) {
        bool escapes = *at == d->quote || (d->escape && *at == d->escape && at + 1 < end &&
                                           (at[1] == d->quote || at[1] == d->escape));
        at += escapes;
        out[length++] = *at;
    }
    *field = (tarn_csv_field){out, length, true};
    return true;
}

bool tarn_csv_clean_field(const tarn_csv_dialect *d, bool trim_start, bool trim_end, tarn_arena *arena,
                          tarn_csv_field *field) {
    const char *start = field->text, *end = start + field->length, *first = start, *last = end;
    while (first < last && (*first == ' ' || *first == '\t')) first++;
    while (first < last && (last[-1] == ' ' || last[-1] == '\t')) last--;
    if (d->quote && last - first >= 2 && *first == d->quote && (first == start || d->blanks_before_quote) &&
        closing_quote(d, first + 1, last) == last - 1) {
        *field = (tarn_csv_field){first + 1, (size_t)(last - first - 2), true};
        bool plain = !memchr(field->text, d->quote, field->length) &&
                     !(d->escape && memchr(field->text, d->escape, field->length));
        return plain || unescape(d, arena, field);
    }
    if (trim_start) start = first;
    if (trim_end) end = first < last ? last : start;
    *field = (tarn_csv_field){start, (size_t)(end - start)};
    return true;
}

bool tarn_csv_read_field(const tarn_csv_dialect *d, const tarn_text_options *o, tarn_arena *arena,
                         tarn_csv_field *field) {
    if (!tarn_csv_clean_field(d, o->trim_start, o->trim_end, arena, field)) return false;
    bool is_null_text = o->null_text && field->length == strlen(o->null_text) &&
                        memcmp(field->text, o->null_text, field->length) == 0;
    if (is_null_text || (!field->length && !(field->quoted && o->detect))) field->text = NULL;
    return true;
}

bool tarn_csv_field_is_blank(const tarn_csv_dialect *d, tarn_csv_field field) {
    size_t quotes = 0;
    for (size_t i = 0; i < field.length; i++) {
        if (d->quote && field.text[i] == d->quote)
            quotes++;
        else if (field.text[i] != ' ' && field.text[i] != '\t')
            return false;
    }
    return quotes == 0 || quotes == 2;
}
