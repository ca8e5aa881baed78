/* The proleptic Gregorian calendar. Days and microseconds count from 1970-01-01; the year before 1 is 0. */
#pragma once

#include "core/base.h"

#define TARN_SECONDS_PER_DAY INT64_C(86400)
#define TARN_MICROS_PER_SECOND INT64_C(1000000)
#define TARN_MICROS_PER_MINUTE (60 * TARN_MICROS_PER_SECOND)
#define TARN_MICROS_PER_HOUR (60 * TARN_MICROS_PER_MINUTE)
#define TARN_MICROS_PER_DAY (24 * TARN_MICROS_PER_HOUR)
#define TARN_NANOS_PER_SECOND INT64_C(1000000000)
#define TARN_NANOS_PER_DAY (1000 * TARN_MICROS_PER_DAY)

typedef struct {
    int32_t year, month, day; /* the last two count from 1 */
} tarn_date;

/* For a positive divisor. */
static inline int64_t tarn_floor_div(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline int64_t tarn_floor_mod(int64_t value, int64_t divisor) {
    int64_t remainder = value % divisor;
    return remainder < 0 ? remainder + divisor : remainder;
}

static inline bool tarn_is_leap_year(int64_t year) {
    return (year & 3) == 0 && (year % 25 != 0 || (year & 15) == 0);
}

static inline int tarn_days_in_month(int64_t year, int month) {
    return month == 2 ? 28 + tarn_is_leap_year(year) : 30 + ((month ^ month >> 3) & 1);
}

static inline bool tarn_date_is_valid(tarn_date date) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           (date.day <= 28 || date.day <= tarn_days_in_month(date.year, date.month));
}

/* Both conversions start the year in March, so that the leap day comes last, and move the epoch back by whole
 * 400-year cycles, so that all arithmetic is unsigned. */
#define TARN_CALENDAR_SHIFT_YEARS (INT64_C(400) * 5400000)
#define TARN_CALENDAR_SHIFT_DAYS (INT64_C(146097) * 5400000 + 719468)

/* The month must be valid; the day may run past its end. A DATE holds only results that fit 32 bits. */
static inline int64_t tarn_days_from_date(tarn_date date) {
    bool early = date.month <= 2;
    uint64_t year = (uint64_t)(date.year + TARN_CALENDAR_SHIFT_YEARS - early);
    uint32_t month = (uint32_t)date.month + (early ? 9 : -3);
    uint64_t century = year / 100;
    uint64_t days = year * 1461 / 4 - century + century / 4 + (153 * month + 2) / 5;
    return (int64_t)days + date.day - 1 - TARN_CALENDAR_SHIFT_DAYS;
}

static inline tarn_date tarn_date_from_days(int32_t days) {
    uint64_t quarter_days = 4 * (uint64_t)(days + TARN_CALENDAR_SHIFT_DAYS) + 3;
    uint64_t century = quarter_days / 146097;
    uint32_t in_century = (uint32_t)(quarter_days % 146097) | 3;
    uint32_t day_of_year = in_century % 1461 / 4;
    uint32_t month = (5 * day_of_year + 2) / 153;
    bool early = month >= 10;
    return (tarn_date){
        .year = (int32_t)((int64_t)(century * 100 + in_century / 1461 + early) - TARN_CALENDAR_SHIFT_YEARS),
        .month = (int32_t)month + (early ? -9 : 3),
        .day = (int32_t)(day_of_year - (153 * month + 2) / 5 + 1)};
}

static inline int32_t tarn_days_from_micros(int64_t micros) {
    return (int32_t)tarn_floor_div(micros, TARN_MICROS_PER_DAY);
}

/* 0 for Monday to 6 for Sunday. */
static inline int tarn_weekday(int64_t days) {
    return (int)tarn_floor_mod(days + 3, 7);
}

/* A day that the new month lacks becomes its last. */
static inline int64_t tarn_add_months(int32_t days, int32_t months) {
    tarn_date date = tarn_date_from_days(days);
    int64_t index = (int64_t)date.year * 12 + date.month - 1 + months;
    date.year = (int32_t)tarn_floor_div(index, 12);
    date.month = (int32_t)tarn_floor_mod(index, 12) + 1;
    int last = tarn_days_in_month(date.year, date.month);
    date.day = MIN(date.day, last);
    return tarn_days_from_date(date);
}
