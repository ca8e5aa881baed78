/* Cells of text: what a column's cells say about its type and spelling, and their values once that is
 * decided.
 *
 * Evidence only accumulates, and can be gathered in any order. A cell converts under an inferred format just
 * when its evidence would leave that format as it is, so converting a column also checks a guess about it. */
#pragma once

#include "text/options.h"

enum { TARN_CELL_BOOLEAN = 1, TARN_CELL_NUMBER = 2, TARN_CELL_DATE = 4, TARN_CELL_ANY = 7 };

/* Between two spellings: a decimal point or comma; the month or the day first. */
typedef struct {
    uint64_t votes[2]; /* cells that read only the one way */
    char example[48];  /* a cell that reads both ways, differently; or empty */
} tarn_spelling_votes;

typedef struct {
    bool fractional, beyond_int, beyond_bigint, beyond_double, not_finite;
    int32_t whole_digits, scale;
} tarn_number_range;

/* Zeroed is no evidence. */
typedef struct {
    bool seen;         /* a cell that is not null */
    uint8_t ruled_out; /* TARN_CELL_ kinds; text never is */
    bool has_time, ambiguous_point, ambiguous_comma;
    tarn_spelling_votes marks, orders;
    tarn_number_range ranges[2]; /* for each decimal mark */
    char spoiler[32];            /* the cell that made text of what had been numbers or dates; or empty */
} tarn_evidence;

typedef struct {
    const tarn_type *type;
    bool inferred; /* rather than given */
    bool unknown;  /* a string for want of any value */
    char decimal_mark;
    bool day_first;
    bool doubts_point, doubts_comma, doubts_order; /* nothing says how to read 1.234, 1,234 or 01/02/2026 */
} tarn_cell_format;

/* One thread's means to read cells. */
typedef struct {
    const tarn_text_options *options;
    bool loose; /* people's spellings are taken, not only those of programs */
    tarn_zones zones;
    tarn_arena *arena; /* for values that are not their own text */
} tarn_cell_reader;

tarn_cell_reader tarn_cell_reader_new(const tarn_text_options *options, tarn_arena *arena);
void tarn_cell_reader_done(tarn_cell_reader *reader);

/* Adds a cell that may be of the TARN_CELL_ `kinds`, or text. */
void tarn_evidence_add(tarn_evidence *evidence, const tarn_cell_reader *reader, unsigned kinds,
                       const char *text, size_t length);

/* For a column of a given type: counts only how the cell is spelled, if it fits. */
void tarn_evidence_add_spelling(tarn_evidence *evidence, const tarn_cell_reader *reader,
                                const tarn_type *given, const char *text, size_t length);
void tarn_evidence_merge(tarn_evidence *into, const tarn_evidence *from);

/* The decimal mark that a column of numbers proves, or 0. */
char tarn_evidence_decimal_mark(const tarn_evidence *evidence);

/* What the rest of the input says about a column. */
typedef struct {
    const tarn_text_options *options;
    char separator;
    char decimal_mark; /* that all other columns which prove one agree on, or 0 */
} tarn_column_surroundings;

/* `given` may be NULL. Fails, naming the option that would decide, if a cell can be read in two ways. */
MUST_USE tarn_status tarn_evidence_decide(const tarn_evidence *evidence, const tarn_type *given,
                                          const tarn_column_surroundings *surroundings, tarn_cell_format *out,
                                          tarn_error *err);

typedef enum {
    TARN_CELL_FITS = TARN_PARSED,
    TARN_CELL_MALFORMED = TARN_MALFORMED,
    TARN_CELL_OUT_OF_RANGE = TARN_OUT_OF_RANGE,
    TARN_CELL_NO_MEMORY = TARN_PARSE_NO_MEMORY,
    TARN_CELL_LOSES_DIGITS,
    TARN_CELL_IN_DOUBT,
    TARN_CELL_REPEATED_KEY, /* JSON alone, like the next */
    TARN_CELL_UNLISTED_KEY,
} tarn_cell_result;

/* For a flat type. A string borrows the text. */
tarn_cell_result tarn_cell_convert(tarn_cell_reader *reader, const tarn_cell_format *format, const char *text,
                                   size_t length, tarn_value *out);

/* Whether a cell that did not convert would have changed the format, had it been among the evidence. */
bool tarn_cell_contradicts(tarn_cell_reader *reader, const tarn_cell_format *format, const char *text,
                           size_t length);

/* Says why a cell did not convert. NULL if memory is refused. */
const char *tarn_cell_explain(tarn_arena *arena, tarn_cell_result result, const tarn_type *type,
                              const char *text, size_t length);

/* Users' text for a message: cut if long, with control characters and broken UTF-8 as \xNN. */
typedef struct {
    char text[400];
} tarn_excerpt;
tarn_excerpt tarn_excerpt_of(const char *text, size_t length);
