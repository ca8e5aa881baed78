#include <fcntl.h>
#include <stdlib.h>

#include "ui.h"

extern const unsigned char page_html[], page_js[];

tarn_status ui_page_begin(ui_page *page, tarn_error *err) {
    if (!(page->stream = open_memstream(&page->text, &page->length))) return cli_fail_memory(err);
    fprintf(page->stream, "%s<pre id=\"data\" hidden>", page_html);
    return TARN_OK;
}

void ui_page_add(void *page, const char *lines, size_t length) {
    FILE *stream = ((ui_page *)page)->stream;
    for (size_t i = 0; i < length; i++) {
        if (lines[i] == '<' || lines[i] == '&')
            fputs(lines[i] == '<' ? "&lt;" : "&amp;", stream);
        else
            putc(lines[i], stream);
    }
}

tarn_status ui_page_end(ui_page *page, tarn_session *session, bool with_statements, tarn_error *err) {
    TRY(tarn_overview(session, with_statements, ui_page_add, page, err));
    fprintf(page->stream, "</pre>\n<script>\n%s</script>\n</html>\n", page_js);
    return fflush(page->stream) || ferror(page->stream) ? cli_fail_memory(err) : TARN_OK;
}

tarn_status ui_page_save(const ui_page *page, const char *path, tarn_error *err) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file) return cli_fail_errno(err, "create", path);
    bool is_whole = fwrite(page->text, 1, page->length, file) == page->length;
    return fclose(file) || !is_whole ? cli_fail_errno(err, "write", path) : TARN_OK;
}

void ui_page_done(ui_page *page) {
    if (page->stream) fclose(page->stream);
    free(page->text);
}
