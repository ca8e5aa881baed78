/* Rewrites the parts of Java's pattern syntax that PCRE2 lacks or reads otherwise: \uXXXX, the names in
 * \p{...}, unions and intersections of classes, the dot, and some flags. What is malformed is left for PCRE2
 * to report. */
#include "functions/scalar/regex.h"

#define MAX_CLASS_DEPTH 64
#define FLAG_LETTERS "idmsuxU"
#define LINE_ENDS "\\n\\r\\x{85}\\x{2028}\\x{2029}"

typedef struct {
    const char *at, *end;
    tarn_buffer *out;
    tarn_error *err;
    uint8_t flags[256]; /* for each open group, a bit for each of FLAG_LETTERS */
    size_t depth;
    bool unicode_classes;
} translator;

static bool looking_at(const translator *t, const char *text) {
    return (size_t)(t->end - t->at) >= strlen(text) && memcmp(t->at, text, strlen(text)) == 0;
}

static tarn_status emit(translator *t, const char *text) {
    return tarn_buffer_append_text(t->out, text, t->err);
}

static tarn_status copy(translator *t, size_t count) {
    count = MIN(count, (size_t)(t->end - t->at));
    t->at += count;
    return tarn_buffer_append(t->out, t->at - count, count, t->err);
}

/* Reads \uXXXX; -1 if that is not next. */
static int32_t read_utf16_unit(translator *t) {
    if (!looking_at(t, "\\u") || t->end - t->at < 6) return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        if (tarn_digit_value(t->at[i]) > 15) return -1;
        unit = unit * 16 + tarn_digit_value(t->at[i]);
    }
    t->at += 6;
    return unit;
}

static tarn_status translate_property(translator *t, const char *close, bool in_class) {
    static const char *const posix[][2] = {
        {"Lower", "lower"}, {"Upper", "upper"},   {"ASCII", "ascii"}, {"Alpha", "alpha"}, {"Digit", "digit"},
        {"Alnum", "alnum"}, {"Punct", "punct"},   {"Graph", "graph"}, {"Print", "print"}, {"Blank", "blank"},
        {"Cntrl", "cntrl"}, {"XDigit", "xdigit"}, {"Space", "space"}};
    static const char *const renamed[][2] = {{"Letter", "L"},
                                             {"Digit", "Nd"},
                                             {"Punctuation", "P"},
                                             {"Control", "Cc"},
                                             {"javaLowerCase", "Lowercase"},
                                             {"javaUpperCase", "Uppercase"},
                                             {"javaLetter", "L"},
                                             {"javaDigit", "Nd"}};
    char sign = t->at[1];
    tarn_text name = {t->at + 3, (size_t)(close - t->at) - 3};
    t->at = close + 1;
    for (size_t i = 0; i < COUNT_OF(posix); i++)
        if (tarn_text_is_word(name, posix[i][0]))
            return tarn_buffer_printf(t->out, t->err, in_class ? "[:%s%s:]" : "[[:%s%s:]]",
                                      sign == 'P' ? "^" : "", posix[i][1]);
    if (name.length > 2 && memcmp(name.data, "Is", 2) == 0) name = tarn_text_from(name, 2);
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (tarn_text_is_word(name, renamed[i][0])) name = (tarn_text){renamed[i][1], strlen(renamed[i][1])};
    return tarn_buffer_printf(t->out, t->err, "\\%c{%.*s}", sign, (int)name.length, name.data);
}

static tarn_status translate_escape(translator *t, bool in_class) {
    size_t left = (size_t)(t->end - t->at);
    if (looking_at(t, "\\Q")) {
        const char *close = memmem(t->at, left, "\\E", 2);
        return copy(t, close ? (size_t)(close - t->at) + 2 : left);
    }
    const char *close = looking_at(t, "\\p{") || looking_at(t, "\\P{") ? memchr(t->at, '}', left) : NULL;
    if (close) return translate_property(t, close, in_class);
    int32_t unit = read_utf16_unit(t);
    if (unit < 0) return copy(t, 2);
    if ((unit & 0xfc00) == 0xd800 && looking_at(t, "\\u"))
        unit = 0x10000 + ((unit & 0x3ff) << 10) + (read_utf16_unit(t) & 0x3ff);
    return tarn_buffer_printf(t->out, t->err, "\\x{%x}", (unsigned)unit);
}

/* Copies the members of a class up to its end, a nested class or an intersection. */
static tarn_status translate_members(translator *t, bool is_first) {
    for (const char *start = t->at; t->at < t->end && *t->at != '[' && !looking_at(t, "&&");) {
        if (*t->at == ']' && !(is_first && t->at == start)) break;
        if (t->at == start && strchr("^:.=", *t->at)) TRY(emit(t, "\\"));
        /* To Java, the hyphen in [\w-.] is itself. */
        bool is_set = *t->at == '\\' && t->at + 1 < t->end && strchr("dDwWsShHpP", t->at[1]);
        TRY(*t->at == '\\' ? translate_escape(t, true) : copy(t, 1));
        if (is_set && looking_at(t, "-")) TRY(emit(t, "\\"));
    }
    return TARN_OK;
}

/* A class with parts becomes a lookahead for each side of its intersections, then any character. */
static tarn_status translate_class(translator *t, int depth) {
    bool negated = looking_at(t, "[^");
    t->at += 1 + negated;
    const char *members = t->at;
    size_t size = t->out->size;
    TRY(emit(t, negated ? "[^" : "["));
    TRY(translate_members(t, true));
    if (t->at == t->end || *t->at == ']' || depth > MAX_CLASS_DEPTH) return copy(t, 1);

    t->at = members;
    t->out->size = size;
    TRY(emit(t, negated ? "(?:(?!(?=(?!)" : "(?:(?:(?=(?!)"));
    while (t->at < t->end && (*t->at != ']' || t->at == members)) {
        if (looking_at(t, "&&")) {
            t->at += 2;
            TRY(emit(t, ")(?=(?!)"));
        } else if (*t->at == '[') {
            TRY(emit(t, "|"));
            TRY(translate_class(t, depth + 1));
        } else {
            TRY(emit(t, "|["));
            TRY(translate_members(t, t->at == members));
            TRY(emit(t, "]"));
        }
    }
    if (t->at == t->end) return emit(t, "[");
    t->at++;
    return emit(t, "))[\\s\\S])");
}

static bool has_flag(const translator *t, char flag) {
    return t->flags[t->depth] >> (strchr(FLAG_LETTERS, flag) - FLAG_LETTERS) & 1;
}

/* Opens a group, or sets flags for the rest of this one. PCRE2 is told only those that it reads as Java
 * does. */
static tarn_status translate_opening(translator *t) {
    uint8_t flags = t->flags[t->depth];
    bool has_flags = looking_at(t, "(?"), clearing = false;
    TRY(copy(t, 1 + has_flags));
    for (; has_flags && t->at < t->end && *t->at && strchr(FLAG_LETTERS "-", *t->at); t->at++) {
        clearing |= *t->at == '-';
        uint8_t bit = *t->at == '-' ? 0 : (uint8_t)(1 << (strchr(FLAG_LETTERS, *t->at) - FLAG_LETTERS));
        flags = clearing ? flags & ~bit : flags | bit;
        t->unicode_classes |= *t->at == 'U';
        if (!strchr("udU", *t->at)) TRY(tarn_buffer_append(t->out, t->at, 1, t->err));
    }
    bool is_group = !has_flags || !looking_at(t, ")");
    t->depth += is_group && t->depth + 1 < COUNT_OF(t->flags);
    t->flags[t->depth] = flags;
    return is_group ? TARN_OK : copy(t, 1);
}

static tarn_status translate_atom(translator *t) {
    if (*t->at == '\\') return translate_escape(t, false);
    if (*t->at == '[') return translate_class(t, 0);
    return copy(t, tarn_text_next((tarn_text){t->at, (size_t)(t->end - t->at)}, 0));
}

/* Without the flag `u`, Java ignores the case of ASCII letters alone. */
static tarn_status translate_caseless_atom(translator *t) {
    const char *start = t->at;
    size_t size = t->out->size;
    TRY(translate_atom(t));
    tarn_text atom = {start, (size_t)(t->at - start)};
    bool is_plain = tarn_text_is_ascii(atom) && !memmem(start, atom.length, "\\u", 2) &&
                    !memmem(start, atom.length, "\\x", 2);
    if (is_plain || memcmp(start, "\\Q", 2) == 0) return TARN_OK;
    t->out->size = size;
    for (size_t i = 0; i < 2; i++) {
        t->at = start;
        TRY(emit(t, i ? "|(?![\\x00-\\x7f])(?-i)" : "(?:(?=[\\x00-\\x7f])"));
        TRY(translate_atom(t));
    }
    return emit(t, ")");
}

static tarn_status translate_next(translator *t) {
    if (*t->at == '(') return translate_opening(t);
    t->depth -= *t->at == ')' && t->depth;
    if (*t->at == '#' && has_flag(t, 'x')) {
        while (t->at < t->end && *t->at != '\n') t->at++;
        return TARN_OK;
    }
    if (*t->at == '.' && !has_flag(t, 's')) {
        t->at++;
        return emit(t, has_flag(t, 'd') ? "[^\\n]" : "[^" LINE_ENDS "]");
    }
    return has_flag(t, 'i') && !has_flag(t, 'u') && !has_flag(t, 'U') ? translate_caseless_atom(t)
                                                                      : translate_atom(t);
}

tarn_status tarn_regex_translate(tarn_text pattern, tarn_buffer *out, tarn_error *err) {
    static const char option[] = "(*UCP)";
    translator t = {pattern.data, pattern.data + pattern.length, out, err};
    /* What starts with `.*` and fails at the start of a line fails all along it. */
    if (looking_at(&t, ".*") ||
        (looking_at(&t, "(.*)") && !memmem(t.at, pattern.length, "\\1", 2) && !looking_at(&t, "(.*)?")))
        TRY(emit(&t, "(?:\\G|(?<=[" LINE_ENDS "]))"));
    while (t.at < t.end) TRY(translate_next(&t));
    if (!t.unicode_classes) return TARN_OK;
    TRY(emit(&t, option));
    memmove(out->data + strlen(option), out->data, out->size - strlen(option));
    memcpy(out->data, option, strlen(option));
    return TARN_OK;
}
