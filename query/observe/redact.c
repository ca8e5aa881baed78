#include "observe/redact.h"

#include <ctype.h>
#include <strings.h>

#include "core/base.h"

static const char *const secret_words[] = {"secret",     "password",  "passwd",     "token",
                                           "credential", "signature", "access_key", "access.key",
                                           "accesskey",  "api_key",   "apikey",     "aes_"};

static bool starts_with(const char *at, const char *end, const char *word) {
    return (size_t)(end - at) >= strlen(word) && !strncasecmp(at, word, strlen(word));
}

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

/* `at` is within a name. Hides what it is set or compared to: `'key' 'value'`, `key = 'value'`,
 * `key=value`. */
static char *hide_value(char *at, const char *end) {
    while (at < end && (isalnum((unsigned char)*at) || is_one_of(*at, "._-"))) at++;
    if (at < end && is_one_of(*at, "'\"`")) at++;
    const char *name_end = at;
    while (at < end && is_one_of(*at, " \t\r\n=>:")) at++;
    if (at == end || at == name_end) return at;
    if (is_one_of(*at, "'\"")) {
        for (char quote = *at++; at < end && *at != quote; at++) {
            if (*at == '\\' && at + 1 < end) *at++ = '*';
            *at = '*';
        }
    } else if (at[-1] == '=') {
        for (; at < end && !is_one_of(*at, " \t\r\n&;'\"`)"); at++) *at = '*';
    }
    return at;
}

static char *hide_login(char *at, const char *end) {
    char *login = at;
    while (at < end && !is_one_of(*at, "/@ \t\r\n'\"`")) at++;
    if (at < end && *at == '@') memset(login, '*', (size_t)(at - login));
    return at;
}

void tarn_redact(char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        char *at = text + i, *end = text + length, *after = NULL;
        if (*at == ':' && starts_with(at, end, "://")) after = hide_login(at + 3, end);
        for (size_t w = 0; !after && w < COUNT_OF(secret_words); w++)
            if ((*at | 0x20) == secret_words[w][0] && starts_with(at, end, secret_words[w]))
                after = hide_value(at, end);
        if (after) i = (size_t)(after - text) - 1;
    }
}
