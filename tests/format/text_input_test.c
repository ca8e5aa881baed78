/* Whole text inputs under failing allocations, truncation and wrong guesses. */
#include <zlib.h>

#include "support/fixture.h"
#include "text/input.h"

typedef struct {
    tarn_text_format format;
    const char *path, *rejects;
    bool may_guess;
    size_t rows, bad_rows; /* found */
    bool guess_failed;
} reading;

static tarn_status read_all(test_fixture *f, reading *r, tarn_error *err) {
    static const bool wanted[8] = {true, true, true, true, true, true, true, true};
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = &f->budget};
    tarn_text_file file = {r->path};
    tarn_text_input input = {&f->env, tarn_text_options_default(r->format, true, NULL), &file, 1,
                             .keeps_going = r->rejects};
    SCOPED(tarn_text_pass_freep) tarn_text_pass *pass = NULL;
    SCOPED(tarn_text_reader_freep) tarn_text_reader *reader = NULL;
    TRY(tarn_text_input_open(&input, r->may_guess, &arena, err));
    TRY(tarn_text_pass_new(&input, wanted, r->rejects, &pass, err));
    TRY(tarn_text_reader_new(pass, &reader, err));
    r->rows = r->bad_rows = 0;
    tarn_status status;
    for (tarn_text_rows rows; !(status = tarn_text_reader_next(reader, &rows, err)) && !rows.ended;) {
        r->rows += rows.batch.rows;
        r->bad_rows += rows.bad_rows;
    }
    r->guess_failed = input.guess == TARN_TYPES_WRONG;
    return status;
}

static size_t gzip(const char *text, uint8_t *out, size_t capacity) {
    z_stream stream = {.next_in = (uint8_t *)text,
                       .avail_in = (unsigned)strlen(text),
                       .next_out = out,
                       .avail_out = (unsigned)capacity};
    cr_assert_eq(deflateInit2(&stream, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY), Z_OK);
    cr_assert_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    return stream.total_out;
}

static const char messy_csv[] = "Orders\n\nid;note;amount;day\n1;\"a \"\"long\"\" note; "
                                "really\";1.234,5;31.01.2026\nragged\n2;;7;01.02.2026\n";
static const char messy_json[] = "{\"id\":1,\"tags\":[\"a\"],\"geo\":{\"x\":1}}\n{broken\n{\"id\":{\"a\": "
                                 "2},\"geo\":{\"y\":\"2026-01-31\"}}\n";

Test(text_input, survives_every_failed_allocation) {
    test_fixture f;
    tarn_error err;
    uint8_t packed[512];
    test_fixture_init(&f, 1);
    reading readings[] = {
        {TARN_TEXT_CSV, test_write_file(&f, "a.csv.gz", packed, gzip(messy_csv, packed, sizeof packed))},
        {TARN_TEXT_JSON, test_write_file(&f, "a.jsonl", messy_json, strlen(messy_json))}};
    for (reading *r = readings; r < readings + COUNT_OF(readings); r++) {
        r->rejects = test_path(&f, "rejects.csv");
        for (long n = 1;; n++) {
            f.budget.fail_at = n;
            f.budget.refused = false;
            tarn_status status = read_all(&f, r, &err);
            cr_assert_eq(f.budget.used, 0, "leak when allocation %ld fails", n);
            cr_assert_eq(status, f.budget.refused ? TARN_NO_MEMORY : TARN_OK, "allocation %ld: %s", n,
                         err.message);
            if (!status) break;
        }
        cr_assert(r->rows == 2 && r->bad_rows == 1);
    }
    test_fixture_done(&f);
}

Test(text_input, notices_every_truncation_of_gzip_and_of_a_json_array) {
    static const char array[] = "[{\"a\": \"]\"}, {\"a\": [1, {\"b\": \"\\\"\"}]}]";
    test_fixture f;
    tarn_error err;
    uint8_t packed[512];
    test_fixture_init(&f, 1);
    size_t packed_size = gzip("a,b\n1,2\n3,4\n", packed, sizeof packed);
    for (size_t size = 4; size <= packed_size; size++) {
        reading r = {TARN_TEXT_CSV, test_write_file(&f, "a.csv.gz", packed, size)};
        cr_assert_eq(read_all(&f, &r, &err), size < packed_size ? TARN_CORRUPT : TARN_OK, "%zu bytes", size);
    }
    for (size_t size = 0; size <= strlen(array); size++) {
        reading r = {TARN_TEXT_JSON, test_write_file(&f, "a.json", array, size)};
        cr_assert_eq(read_all(&f, &r, &err), size < strlen(array) ? TARN_INVALID : TARN_OK, "%zu bytes",
                     size);
    }
    test_fixture_done(&f);
}

Test(text_input, a_late_misfit_fails_the_guess_and_not_the_exact_reading) {
    static const char *const last_rows[] = {"2.5,2026-01-31,,x\n", "007,2026-01-31,,x\n",
                                            "1,2026-01-31 10:00,,x\n", "1,31/01/2026,5,x\n",
                                            "1,2026-01-31,note,1\n"};
    enum { ROWS = 100000 };
    test_fixture f;
    tarn_error err;
    test_fixture_init(&f, 1);
    tarn_buffer text = {.budget = &f.own_budget};
    ASSERT_OK(tarn_buffer_append_text(&text, "n,day,sparse,word\n", &err));
    for (int row = 0; row < ROWS; row++)
        ASSERT_OK(tarn_buffer_append_text(&text, "12,2026-01-31,,word\n", &err));
    size_t common = text.size;
    for (size_t i = 0; i < COUNT_OF(last_rows); i++) {
        text.size = common;
        ASSERT_OK(tarn_buffer_append_text(&text, last_rows[i], &err));
        reading r = {TARN_TEXT_CSV, test_write_file(&f, "a.csv", text.data, text.size), .may_guess = true};
        bool fits = i + 1 == COUNT_OF(last_rows);
        cr_assert_eq(read_all(&f, &r, &err) == TARN_OK, fits, "%s", last_rows[i]);
        cr_assert_eq(r.guess_failed, !fits);
        r.may_guess = false;
        if (!fits) ASSERT_OK(read_all(&f, &r, &err));
        cr_assert_eq(r.rows, ROWS + 1);
    }
    tarn_buffer_done(&text);
    test_fixture_done(&f);
}
