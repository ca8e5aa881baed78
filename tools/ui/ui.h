/* Profiles as one self-contained page, written to a file or served. */
#pragma once

#include "../cli/cli.h"

/* Collects the JSON Lines that a page shows. Zeroed is empty. */
typedef struct {
    FILE *stream;
    char *text;
    size_t length;
} ui_page;

TARN_MUST_USE tarn_status ui_page_begin(ui_page *page, tarn_error *err);

/* A tarn_profile_callback, with the page as its context. */
void ui_page_add(void *page, const char *lines, size_t length);

/* Adds the warehouse's tables and the settings, with its kept statements if asked, and sets `text`. */
TARN_MUST_USE tarn_status ui_page_end(ui_page *page, tarn_session *session, bool with_statements,
                                      tarn_error *err);

/* Writes an ended page to a file that only its owner can read. */
TARN_MUST_USE tarn_status ui_page_save(const ui_page *page, const char *path, tarn_error *err);
void ui_page_done(ui_page *page);

/* `tarn ui`: serves on loopback until a signal ends it. */
TARN_MUST_USE tarn_status ui_serve(tarn_session *session, const cli_arguments *arguments, tarn_error *err);
