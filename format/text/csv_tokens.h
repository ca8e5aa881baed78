/* Finds the fields and records of CSV text. A line ends with LF, CR or both. A quote opens a quoted field
 * only at the field's start; anywhere else it is an ordinary character. */
#pragma once

#include "text/options.h"

typedef struct {
    char separator[17];
    uint8_t separator_length;    /* 0: each line is one field */
    char quote, escape, comment; /* 0 for none. A doubled quote is a quote whatever the escape */
    bool blanks_before_quote;    /* may come before an opening quote */
} tarn_csv_dialect;

tarn_csv_dialect tarn_csv_dialect_of(const tarn_text_options *options, const char *separator, size_t length);

/* Flags in the entries of `records`. */
#define TARN_CSV_STRAY_TEXT (UINT32_C(1) << 31) /* something follows a closing quote */
#define TARN_CSV_UNCLOSED (UINT32_C(1) << 30)
#define TARN_CSV_COMMENT (UINT32_C(1) << 29)
#define TARN_CSV_FIELD_MASK (TARN_CSV_COMMENT - 1)

/* `ends` holds the offset at which each field ends, after a first entry of -1. `records` holds the index
 * there of each record's last field, after a first entry of 0. Between CR and LF lies a record of one empty
 * field. Start with tarn_csv_tokens_new; the buffers are reused. */
typedef struct {
    tarn_buffer ends, records; /* of uint32_t */
    size_t record_count;
    bool has_escapes; /* some quoted field may hold more than plain text between two quotes */
    bool is_ascii;    /* if false, it still may be */
} tarn_csv_tokens;

static inline tarn_csv_tokens tarn_csv_tokens_new(tarn_budget *budget) {
    return (tarn_csv_tokens){.ends.budget = budget, .records.budget = budget};
}

void tarn_csv_tokens_done(tarn_csv_tokens *tokens);

/* `text` is padded, starts at a record's start, and ends with a line end. */
MUST_USE tarn_status tarn_csv_tokenize(const tarn_csv_dialect *dialect, const char *text, size_t size,
                                       tarn_isa isa, tarn_csv_tokens *tokens, tarn_error *err);

/* The length of the whole records with which `text` starts, where more text may follow. It usually looks only
 * at the end, so that threads can be handed their pieces quickly. */
size_t tarn_csv_whole_records(const tarn_csv_dialect *dialect, const char *text, size_t size);

typedef struct {
    const char *text;
    size_t length;
    bool quoted;
} tarn_csv_field;

/* One record of tokenized text. */
typedef struct {
    const uint32_t *ends; /* of its fields; entry -1 ends the record before */
    uint32_t field_count, flags;
    uint32_t start, end;
} tarn_csv_record;

static inline tarn_csv_record tarn_csv_record_at(const tarn_csv_tokens *tokens, size_t index) {
    const uint32_t *records = (const uint32_t *)tokens->records.data + index;
    uint32_t before = records[0] & TARN_CSV_FIELD_MASK, last = records[1] & TARN_CSV_FIELD_MASK;
    const uint32_t *ends = (const uint32_t *)tokens->ends.data;
    return (tarn_csv_record){ends + before + 1, last - before, records[1] - last, ends[before] + 1,
                             ends[last]};
}

/* Whether it is only what lies between a CR and its LF. */
static inline bool tarn_csv_is_inside_line_end(const char *text, tarn_csv_record record) {
    return record.start == record.end && record.start && text[record.end] == '\n' &&
           text[record.end - 1] == '\r';
}

/* Field `index` as it stands in the text, given its record's `ends`. */
static inline tarn_csv_field tarn_csv_raw_field(const tarn_csv_dialect *dialect, const char *text,
                                                const uint32_t *ends, size_t index) {
    uint32_t start = (ends + index)[-1] + (index ? dialect->separator_length : 1);
    return (tarn_csv_field){text + start, ends[index] - start};
}

/* Takes the quotes off a raw field, or else the blanks that the flags name. Text with escapes is rewritten in
 * `arena`; false if memory is refused. A field with text after its closing quote stays as it is. */
MUST_USE bool tarn_csv_clean_field(const tarn_csv_dialect *dialect, bool trim_start, bool trim_end,
                                   tarn_arena *arena, tarn_csv_field *field);

/* The same by the options, leaving a null without text. */
MUST_USE bool tarn_csv_read_field(const tarn_csv_dialect *dialect, const tarn_text_options *options,
                                  tarn_arena *arena, tarn_csv_field *field);

/* Whether a raw field holds nothing but blanks, or a pair of quotes. */
bool tarn_csv_field_is_blank(const tarn_csv_dialect *dialect, tarn_csv_field field);
