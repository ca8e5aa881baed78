#include "cell.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define LONGEST_ESCAPE 4 /* for each byte: \x1b */

/* The bytes of the next character. Its width is -1 if it must not be printed. */
static size_t next_character(const char *text, size_t length, int *width) {
    wchar_t character;
    size_t size = mbrtowc(&character, text, length, &(mbstate_t){0});
    if (size == 0 || size > length) {
        *width = -1;
        return 1;
    }
    bool reorders =
        (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
    *width = reorders ? -1 : wcwidth(character);
    return size;
}

static size_t escape(const char *text, size_t size, char *out) {
    static const char controls[] = "\n\r\t", letters[] = "nrt";
    const char *control = *text ? strchr(controls, *text) : NULL;
    if (control) return (size_t)sprintf(out, "\\%c", letters[control - controls]);
    for (size_t i = 0; i < size; i++) sprintf(out + i * LONGEST_ESCAPE, "\\x%02x", (unsigned char)text[i]);
    return size * LONGEST_ESCAPE;
}

tarn_status cli_cell_set(cli_cell *cell, const char *text, size_t length, cli_cell_style style,
                         tarn_error *err) {
    bool is_null = !text;
    if (is_null) length = strlen(text = "NULL");
    char *out = realloc(cell->text, length * LONGEST_ESCAPE + 1);
    if (!out) return cli_fail_memory(err);
    *cell = (cli_cell){out, 0, is_null};
    for (const char *end = text + length; text < end;) {
        int width;
        size_t size = next_character(text, (size_t)(end - text), &width);
        if (width < 0 && !(style == CLI_CELL_LINES && *text == '\n')) {
            size_t written = escape(text, size, out);
            out += written;
            cell->width += written;
        } else {
            bool is_markup = style == CLI_CELL_MARKDOWN && strchr("\\|`*_[]<>&~", *text);
            if (is_markup) *out++ = '\\';
            out = mempcpy(out, text, size);
            cell->width += (size_t)(width > 0 ? width : 0) + is_markup;
        }
        text += size;
    }
    *out = '\0';
    return TARN_OK;
}

void cli_cell_print(const cli_cell *cell, size_t width, bool align_right, bool cut) {
    if (cell->width <= width || !cut) {
        int padding = cell->width < width ? (int)(width - cell->width) : 0;
        printf("%*s%s%*s", align_right ? padding : 0, "", cell->text, align_right ? 0 : padding, "");
        return;
    }
    size_t length = strlen(cell->text), shown = 0, used = 0;
    for (;;) {
        int next;
        size_t size = next_character(cell->text + shown, length - shown, &next);
        if (used + (size_t)next >= width) break;
        shown += size;
        used += (size_t)next;
    }
    printf("%.*s…%*s", (int)shown, cell->text, (int)(width - used - 1), "");
}
