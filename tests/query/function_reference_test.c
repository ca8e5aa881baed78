/* The tables of docs/functions.md are written from the registry. */
#include <stdio.h>
#include <stdlib.h>

#include "functions/function.h"
#include "support/fixture.h"

#define REFERENCE_PATH TARN_SOURCE_FOLDER "/docs/functions.md"
#define GENERATED_MARK "README.md. -->\n"

static tarn_status write_cell(const char *text, tarn_buffer *out, tarn_error *err) {
    for (; *text; text++)
        TRY(*text == '|' ? tarn_buffer_append_text(out, "\\|", err) : tarn_buffer_append(out, text, 1, err));
    return TARN_OK;
}

static tarn_status write_tables(tarn_buffer *out, tarn_error *err) {
    const char *area, *last_area = "";
    const tarn_function *function;
    for (size_t i = 0; (function = tarn_function_in_area(i, &area)); i++) {
        if (strcmp(area, last_area) != 0)
            TRY(tarn_buffer_printf(out, err, "\n## %s\n\n| function | gives |\n| --- | --- |\n", area));
        last_area = area;
        TRY(tarn_buffer_append_text(out, "| `", err));
        TRY(write_cell(function->resolve ? function->usage : function->name, out, err));
        TRY(tarn_buffer_append_text(out, "` | ", err));
        TRY(write_cell(function->summary, out, err));
        TRY(tarn_buffer_append_text(out, " |\n", err));
    }
    return tarn_buffer_append(out, "", 1, err);
}

Test(function_reference, is_current) {
    static char page[1 << 18];
    FILE *file = fopen(REFERENCE_PATH, "r");
    cr_assert_not_null(file);
    cr_assert_lt(fread(page, 1, sizeof page, file), sizeof page);
    fclose(file);
    char *generated = strstr(page, GENERATED_MARK);
    cr_assert_not_null(generated);
    generated += strlen(GENERATED_MARK);

    tarn_error err;
    tarn_budget budget = {.limit = 1 << 24};
    SCOPED(tarn_buffer_done) tarn_buffer tables = {.budget = &budget};
    ASSERT_OK(write_tables(&tables, &err));
    if (!getenv("TARN_UPDATE_REFERENCE")) {
        cr_assert(strcmp(generated, (const char *)tables.data) == 0,
                  "docs/functions.md is out of date; run this test with TARN_UPDATE_REFERENCE=1");
        return;
    }
    cr_assert_not_null(file = fopen(REFERENCE_PATH, "w"));
    fprintf(file, "%.*s%s", (int)(generated - page), page, (const char *)tables.data);
    cr_assert_eq(fclose(file), 0);
}

Test(function_reference, every_name_is_found_once) {
    const tarn_function *function;
    for (size_t i = 0; (function = tarn_function_at(i)); i++) {
        const tarn_function *found = tarn_function_find(function->name);
        cr_assert(found && found->resolve, "`%s` names nothing", function->name);
        cr_assert(found == function || !function->resolve, "`%s` is registered twice", function->name);
    }
}
