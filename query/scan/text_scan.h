/* What the parts of the text relation share. */
#pragma once

#include "exec/operator.h"
#include "scan/files.h"
#include "scan/text_relation.h"
#include "text/input.h"

typedef struct tarn_text_relation {
    tarn_relation relation;
    tarn_text_input input;
    tarn_partitions partitions;
    uint32_t *partition_places; /* for each column after the input's, its place in `partitions` */
    uint64_t bytes;
    const char *rejects;
    atomic_bool scanned; /* the first scan alone writes rejects and counts rows */
    atomic_ullong bad_rows, blank_rows;
    tarn_text_state *state;
    struct tarn_text_relation *next; /* in the state's list */
} tarn_text_relation;

extern const tarn_operator tarn_text_scan_operator;

typedef struct tarn_text_pipe tarn_text_pipe;

struct tarn_text_state {
    tarn_budget *budget;
    tarn_text_relation *relations; /* of the running attempt */
    bool guess_failed, guessing_ended;
    tarn_text_pipe *pipes;
};

/* Standard input ("-") and named pipes can be read only once, so they are copied to a temporary file that
 * lasts as long as `state`. `*out` is NULL for any other path. */
MUST_USE tarn_status tarn_text_open_pipe(tarn_query *q, tarn_text_state *state, const char *path,
                                         tarn_file **out);
void tarn_text_close_pipes(tarn_text_state *state);
