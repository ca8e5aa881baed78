/* A result as a spreadsheet, through libxlsxwriter. Text is only ever written as text. */
#pragma once

#include "cli.h"

typedef struct cli_workbook cli_workbook;

/* Start with `{.path = path}`. The file appears when the result ends. */
typedef struct {
    const char *path, *temp_folder;
    cli_workbook *workbook;
} cli_xlsx;

bool cli_is_xlsx(const char *path); /* accepts NULL */
tarn_receiver cli_xlsx_receiver(cli_xlsx *xlsx, const cli_arguments *arguments);
void cli_xlsx_done(cli_xlsx *xlsx);
