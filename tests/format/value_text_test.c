/* Calendars, zones and numbers against the C library, and bytes against their specifications. */
#include <stdlib.h>
#include <time.h>

#include "core/random.h"
#include "core/value_text.h"
#include "support/fixture.h"

Test(calendar, agrees_with_the_c_library) {
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        int32_t days = i < 2 ? (i ? INT32_MAX : INT32_MIN) : (int32_t)tarn_random_next(&seed) >> (i % 16);
        time_t seconds = days * TARN_SECONDS_PER_DAY;
        struct tm expected;
        gmtime_r(&seconds, &expected);
        tarn_date date = tarn_date_from_days(days);
        if (date.year != expected.tm_year + 1900 || date.month != expected.tm_mon + 1 ||
            date.day != expected.tm_mday || (tarn_weekday(days) + 1) % 7 != expected.tm_wday ||
            tarn_days_from_date(date) != days || !tarn_date_is_valid(date))
            cr_assert_fail("day %d", days);
    }
}

Test(time_zone, offsets_agree_with_the_c_library) {
    static const char *const names[] = {"America/New_York", "Europe/Dublin",  "Australia/Lord_Howe",
                                        "Pacific/Apia",     "Asia/Kathmandu", "America/Nuuk",
                                        "Africa/Casablanca"};
    test_fixture f;
    tarn_error err;
    uint64_t seed = 2;
    test_fixture_init(&f, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const tarn_time_zone *zone;
        ASSERT_OK(tarn_time_zone_load(&f.arena, names[i], strlen(names[i]), &zone, &err));
        setenv("TZ", names[i], 1);
        tzset();
        for (int n = 0; n < 5000; n++) {
            time_t instant = (time_t)(tarn_random_next(&seed) % 10000000000) - 4000000000;
            struct tm expected;
            localtime_r(&instant, &expected);
            int64_t local = instant + expected.tm_gmtoff,
                    back = local - tarn_time_zone_local_offset(zone, local);
            if (tarn_time_zone_offset(zone, instant) != expected.tm_gmtoff || back > instant ||
                back + tarn_time_zone_offset(zone, back) != local)
                cr_assert_fail("%s at %lld", names[i], (long long)instant);
        }
    }
    test_fixture_done(&f);
}

Test(time_zone, refuses_names_that_are_no_zones) {
    static const char *const names[] = {"",          "Mars/Olympus", "Europe", "Europe/../UTC",
                                        "localtime", "+19:00",       "+1:2:3"};
    test_fixture f;
    tarn_error err;
    test_fixture_init(&f, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const tarn_time_zone *zone;
        ASSERT_FAILS(tarn_time_zone_load(&f.arena, names[i], strlen(names[i]), &zone, &err), TARN_INVALID,
                     "not a time zone");
    }
    test_fixture_done(&f);
}

Test(value_text, doubles_read_back_in_both_styles) {
    uint64_t seed = 3;
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = tarn_random_next(&seed) >> (i % 7 ? 0 : i % 64);
        double value, parsed;
        memcpy(&value, &bits, sizeof value);
        if (i % 3 == 0) value = (double)(int32_t)bits / 1000;
        if (isnan(value)) continue;
        char text[TARN_VALUE_TEXT_BYTES + 1];
        size_t length = tarn_format_double(value, i % 2 ? TARN_TEXT_CAST : TARN_TEXT_EXCHANGE, text);
        text[length] = 0;
        if (strtod(text, NULL) != value || tarn_parse_double(text, length, &parsed) || parsed != value)
            cr_assert_fail("%a became %s", value, text);
    }
}

Test(value_text, decimals_read_back_at_every_precision) {
    uint64_t seed = 4;
    for (int i = 0; i < 20000; i++) {
        int precision = 1 + i % TARN_MAX_PRECISION,
            scale = (int)(tarn_random_next(&seed) % (uint64_t)(precision + 1));
        tarn_u128 bits = (tarn_u128)tarn_random_next(&seed) << 64 | tarn_random_next(&seed);
        tarn_i128 value = (tarn_i128)bits % tarn_powers_of_ten[precision], parsed;
        char text[TARN_VALUE_TEXT_BYTES];
        size_t length = tarn_format_decimal(value, scale, text);
        bool rounded;
        if (tarn_parse_decimal(text, length, precision, scale, &parsed, &rounded) || parsed != value ||
            rounded)
            cr_assert_fail("%.*s", (int)length, text);
    }
}

Test(value_text, base64_follows_rfc_4648) {
    static const char *const encoded[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    char text[16];
    uint8_t bytes[16];
    size_t size;
    for (size_t i = 0; i < COUNT_OF(encoded); i++) {
        text[tarn_base64_encode("foobar", i, text)] = 0;
        cr_assert_str_eq(text, encoded[i]);
        cr_assert(tarn_base64_decode(text, strlen(text), bytes, &size) && size == i &&
                  memcmp(bytes, "foobar", i) == 0);
    }
    cr_assert_not(tarn_base64_decode("Z", 1, bytes, &size));
    cr_assert_not(tarn_base64_decode("Zg=a", 4, bytes, &size));
}

Test(value_text, utf8_takes_every_scalar_value_and_nothing_else) {
    for (uint32_t code_point = 0; code_point < 0x120000; code_point += code_point < 0x11000 ? 1 : 255) {
        char text[4];
        size_t length = tarn_utf8_encode(code_point, text);
        bool is_scalar = code_point < 0xd800 || (code_point > 0xdfff && code_point <= 0x10ffff);
        if (tarn_utf8_is_valid(text, length) != is_scalar ||
            (length > 1 && tarn_utf8_is_valid(text, length - 1)))
            cr_assert_fail("U+%X", code_point);
    }
    cr_assert_eq(tarn_utf8_valid_prefix("0123456789abc\xc0\x80 and some more text", 34), 13);
    cr_assert_eq(tarn_utf8_valid_prefix("\xe0\x9f\xbf", 3), 0);
}
