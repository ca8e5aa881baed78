#include "text/options.h"

#include <strings.h>

typedef enum {
    FLAG,
    SAID,
    CHARACTER,
    TEXT,
    SEPARATOR,
    PATTERN,
    ZONE,
    COUNT,
    MODE,
    ONLY_DEFAULT, /* accepted with one of the values that describe what Tarn does anyway */
    NO_EFFECT,    /* tunes Spark's parser, or matters to its writer alone */
} option_kind;

#define AT(member) offsetof(tarn_text_options, member)

static const struct {
    const char *name;
    option_kind kind;
    size_t offset;
    const char *accepted; /* each followed by | */
} known_options[] = {
    {"sep", SEPARATOR},
    {"delimiter", SEPARATOR},
    {"header", SAID, AT(header)},
    {"skipRows", COUNT, AT(skip_lines)},
    {"skipTotals", SAID, AT(skip_totals)},
    {"skipUnits", SAID, AT(skip_units)},
    {"skipRepeatedHeaders", SAID, AT(skip_headers)},
    {"quote", CHARACTER, AT(quote)},
    {"escape", CHARACTER, AT(escape)},
    {"comment", CHARACTER, AT(comment)},
    {"decimalSeparator", CHARACTER, AT(decimal_mark)},
    {"dateFormat", PATTERN, AT(date_pattern)},
    {"timestampFormat", PATTERN, AT(timestamp_pattern)},
    {"timestampNTZFormat", PATTERN, AT(timestamp_ntz_pattern)},
    {"timeZone", ZONE},
    {"encoding", TEXT, AT(encoding)},
    {"charset", TEXT, AT(encoding)},
    {"nullValue", TEXT, AT(null_text)},
    {"nanValue", TEXT, AT(nan_text)},
    {"positiveInf", TEXT, AT(infinity_text)},
    {"negativeInf", TEXT, AT(negative_infinity_text)},
    {"inferSchema", FLAG, AT(infer_types)},
    {"inferColumnTypes", FLAG, AT(infer_types)},
    {"ignoreLeadingWhiteSpace", FLAG, AT(trim_start)},
    {"ignoreTrailingWhiteSpace", FLAG, AT(trim_end)},
    {"multiLine", SAID, AT(multi_line)},
    {"mode", MODE},
    {"lineSep", ONLY_DEFAULT, 0, "\n|\r\n|\r|"},
    {"locale", ONLY_DEFAULT, 0, "en-US|en|"},
    {"emptyValue", ONLY_DEFAULT, 0, "|"},
    {"wholeText", ONLY_DEFAULT, 0, "false|"},
    {"preferDate", ONLY_DEFAULT, 0, "true|"},
    {"primitivesAsString", ONLY_DEFAULT, 0, "false|"},
    {"prefersDecimal", ONLY_DEFAULT, 0, "false|"},
    {"allowNonNumericNumbers", ONLY_DEFAULT, 0, "true|"},
    {"dropFieldIfAllNull", ONLY_DEFAULT, 0, "false|"},
    {"ignoreCorruptFiles", ONLY_DEFAULT, 0, "false|"},
    {"ignoreMissingFiles", ONLY_DEFAULT, 0, "false|"},
    {"compression", NO_EFFECT},
    {"samplingRatio", NO_EFFECT},
    {"maxColumns", NO_EFFECT},
    {"maxCharsPerColumn", NO_EFFECT},
    {"enforceSchema", NO_EFFECT},
    {"mergeSchema", NO_EFFECT},
    {"recursiveFileLookup", NO_EFFECT},
};

tarn_text_options tarn_text_options_default(tarn_text_format format, bool detect,
                                            const tarn_time_zone *zone) {
    bool lines = format == TARN_TEXT_LINES;
    return (tarn_text_options){.format = format,
                               .detect = detect && !lines,
                               .quote = lines ? 0 : '"',
                               .infer_types = !lines && (detect || format == TARN_TEXT_JSON),
                               .trim_start = detect && !lines,
                               .trim_end = detect && !lines,
                               .skip_lines = -1,
                               .zone = zone};
}

static tarn_status bad_value(tarn_text_option option, const char *wanted, tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "INVALID_OPTIONS", "the option `%s` must be %s, not '%s'", option.key,
                     wanted, option.value);
}

static tarn_status parse_flag(tarn_text_option option, bool *out, tarn_error *err) {
    return tarn_parse_boolean(option.value, strlen(option.value), out)
               ? bad_value(option, "true or false", err)
               : TARN_OK;
}

static tarn_status set_separator(tarn_text_options *options, tarn_text_option option, tarn_error *err) {
    bool tab = strcmp(option.value, "\\t") == 0 || strcasecmp(option.value, "tab") == 0;
    options->separator = tab ? "\t" : option.value;
    if (!*option.value || strlen(option.value) > 16 || strpbrk(option.value, "\r\n"))
        return bad_value(option, "1 to 16 bytes without a line break", err);
    return TARN_OK;
}

static tarn_status set_mode(tarn_text_options *options, tarn_text_option option, tarn_error *err) {
    options->drop_bad_rows = strcasecmp(option.value, "DROPMALFORMED") == 0;
    options->fails_fast = strcasecmp(option.value, "FAILFAST") == 0;
    if (options->drop_bad_rows || options->fails_fast || !strcasecmp(option.value, "PERMISSIVE"))
        return TARN_OK;
    return bad_value(option, "FAILFAST, DROPMALFORMED or PERMISSIVE", err);
}

static tarn_status check_default(tarn_text_option option, const char *accepted, tarn_error *err) {
    size_t length = strlen(option.value);
    for (const char *at = accepted; *at; at = strchr(at, '|') + 1)
        if (strncasecmp(at, option.value, length) == 0 && at[length] == '|') return TARN_OK;
    return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                     "the option `%s` is not supported with the value '%s'", option.key, option.value);
}

static tarn_status set_known(tarn_text_options *options, size_t index, tarn_text_option option,
                             tarn_arena *arena, tarn_error *err) {
    void *slot = (char *)options + known_options[index].offset;
    size_t length = strlen(option.value);
    bool flag = false;
    switch (known_options[index].kind) {
    case FLAG: return parse_flag(option, slot, err);
    case SAID:
        TRY(parse_flag(option, &flag, err));
        *(tarn_said *)slot = flag ? TARN_SAID_YES : TARN_SAID_NO;
        return TARN_OK;
    case CHARACTER:
        if (slot == &options->decimal_mark && *option.value != '.' && *option.value != ',')
            return bad_value(option, "'.' or ','", err);
        if (length > 1 || strpbrk(option.value, "\r\n")) return bad_value(option, "one ASCII character", err);
        *(char *)slot = *option.value;
        return TARN_OK;
    case COUNT:
        if (tarn_parse_integer(option.value, length, slot) || *(int64_t *)slot < 0)
            return bad_value(option, "a count", err);
        return TARN_OK;
    case TEXT: *(const char **)slot = option.value; return TARN_OK;
    case SEPARATOR: return set_separator(options, option, err);
    case PATTERN:
        return tarn_date_pattern_compile(arena, option.value, length, !options->for_writing, slot, err);
    case ZONE: return tarn_time_zone_load(arena, option.value, length, &options->zone, err);
    case MODE: return set_mode(options, option, err);
    case ONLY_DEFAULT: return check_default(option, known_options[index].accepted, err);
    default: return TARN_OK;
    }
}

tarn_status tarn_text_options_set(tarn_text_options *options, tarn_text_option option, tarn_arena *arena,
                                  tarn_error *err) {
    if (options->for_writing && strcasecmp(option.key, "ignoreNullFields") == 0) {
        bool ignore = true;
        TRY(parse_flag(option, &ignore, err));
        options->keep_null_fields = !ignore;
        return TARN_OK;
    }
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (strcasecmp(option.key, known_options[i].name) == 0)
            return set_known(options, i, option, arena, err);
    tarn_error_set(err, "INVALID_OPTIONS", "the option `%s` is unknown or not supported; the options are",
                   option.key);
    for (size_t i = 0; known_options[i].kind < ONLY_DEFAULT; i++)
        tarn_error_append(err, "%s %s", i ? "," : "", known_options[i].name);
    return TARN_INVALID;
}
