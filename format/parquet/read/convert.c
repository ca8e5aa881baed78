#include "parquet/read/convert.h"

#include "core/random.h"

#define JULIAN_DAY_OF_EPOCH 2440588
#define FIRST_GREGORIAN_DAY (-141427) /* 1582-10-15 */
/* Until 1900, old Java also kept today's standard offset where the zone database has local mean time. */
#define FIRST_MODERN_MICROS (-INT64_C(2208988800) * TARN_MICROS_PER_SECOND)
#define UUID_CHARACTERS 36

static int integer_digits(const tarn_type *type) {
    static const uint8_t digits[] = {
        [TARN_TINYINT] = 3, [TARN_SMALLINT] = 5, [TARN_INT] = 10, [TARN_BIGINT] = 19};
    return type->id == TARN_DECIMAL ? type->precision - type->scale : digits[type->id];
}

static int scale_of(const tarn_type *type) {
    return type->id == TARN_DECIMAL ? type->scale : 0;
}

bool tarn_parquet_can_widen(const tarn_type *from, const tarn_type *to) {
    if (from->id == TARN_NULL) return true;
    switch (to->id) {
    case TARN_TINYINT:
    case TARN_SMALLINT:
        return from->id >= TARN_TINYINT && from->id <= TARN_INT; /* INT32 without annotation */
    case TARN_INT:
    case TARN_BIGINT: return tarn_type_is_integer(from) && from->id <= to->id;
    case TARN_DOUBLE:
        return tarn_type_is_floating(from) || (tarn_type_is_integer(from) && from->id <= TARN_INT);
    case TARN_DECIMAL:
        return (tarn_type_is_integer(from) || from->id == TARN_DECIMAL) && scale_of(from) <= to->scale &&
               integer_digits(from) <= integer_digits(to);
    case TARN_STRING:
    case TARN_BINARY: return tarn_type_storage(from) == TARN_VIEWS;
    case TARN_TIMESTAMP: return tarn_type_is_timestamp(from);
    case TARN_TIMESTAMP_NTZ: return tarn_type_is_timestamp(from) || from->id == TARN_DATE;
    case TARN_YEAR_MONTH: return from->id == TARN_INT;
    case TARN_DAY_TIME: return from->id == TARN_BIGINT;
    default: return from->id == to->id;
    }
}

static bool is_stored_as_held(const tarn_parquet_leaf *leaf) {
    tarn_storage storage = tarn_type_storage(leaf->type);
    switch (leaf->physical) {
    case TARN_PHYSICAL_INT32: return storage == TARN_I32;
    case TARN_PHYSICAL_INT64:
        return storage == TARN_I64 && leaf->unit != TARN_UNIT_MILLIS &&
               !(leaf->type->id == TARN_TIME && leaf->unit == TARN_UNIT_MICROS);
    case TARN_PHYSICAL_BYTE_ARRAY: return storage == TARN_VIEWS;
    case TARN_PHYSICAL_INT96:
    case TARN_PHYSICAL_FIXED: return false;
    default: return true;
    }
}

tarn_conversion tarn_conversion_of(const tarn_parquet_leaf *leaf, const tarn_type *to,
                                   const tarn_legacy_calendar *calendar) {
    const tarn_type *from = leaf->type;
    bool has_days = from->id == TARN_DATE || (from->id == TARN_TIMESTAMP && !from->nanos);
    bool is_julian = leaf->physical == TARN_PHYSICAL_INT96 ? calendar->int96 : has_days && calendar->dates;
    bool widens = tarn_type_storage(from) != tarn_type_storage(to) || scale_of(from) != scale_of(to) ||
                  from->nanos != to->nanos;
    return (tarn_conversion){.leaf = leaf,
                             .type = to,
                             .calendar = is_julian ? calendar : NULL,
                             .widens = widens,
                             .is_identity = !widens && !is_julian && is_stored_as_held(leaf)};
}

static tarn_status fail_range(const tarn_type *type, tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "NUMERIC_VALUE_OUT_OF_RANGE", "a stored value does not fit %s",
                     tarn_type_name(type).text);
}

#define CAST_ALL(From, To) \
    for (size_t i = 0; i < count; i++) ((To *)out)[i] = (To)((const From *)raw)[i]

static void convert_int32(const tarn_parquet_leaf *leaf, const void *raw, size_t count, void *out) {
    switch (tarn_type_storage(leaf->type)) {
    case TARN_I8: CAST_ALL(int32_t, int8_t); break;
    case TARN_I16: CAST_ALL(int32_t, int16_t); break;
    case TARN_I128: CAST_ALL(int32_t, tarn_i128); break;
    default:
        if (leaf->is_unsigned)
            CAST_ALL(uint32_t, int64_t);
        else
            CAST_ALL(int32_t, int64_t);
    }
    if (leaf->type->id == TARN_TIME)
        for (size_t i = 0; i < count; i++) ((int64_t *)out)[i] *= 1000000;
}

static bool convert_int64(const tarn_parquet_leaf *leaf, const int64_t *raw, size_t count, void *out) {
    bool overflow = false;
    if (leaf->is_unsigned)
        CAST_ALL(uint64_t, tarn_i128);
    else if (leaf->type->id == TARN_DECIMAL)
        CAST_ALL(int64_t, tarn_i128);
    else /* to the next finer unit */
        for (size_t i = 0; i < count; i++)
            overflow |= __builtin_mul_overflow(raw[i], 1000, (int64_t *)out + i);
    return !overflow;
}

/* The arithmetic wraps, as it did in the Spark that wrote far dates. */
static void convert_int96(const uint8_t *raw, size_t count, int64_t *out) {
    for (size_t i = 0; i < count; i++, raw += 12) {
        uint64_t days = (uint64_t)((int64_t)(int32_t)tarn_load_u32(raw + 8) - JULIAN_DAY_OF_EPOCH);
        out[i] = (int64_t)(days * TARN_MICROS_PER_DAY + (uint64_t)((int64_t)tarn_load_u64(raw) / 1000));
    }
}

/* Big-endian two's complement of any length; false if the type cannot hold it. */
static bool store_decimal(const tarn_type *type, const uint8_t *bytes, size_t length, void *out,
                          size_t index) {
    uint8_t sign = length && bytes[0] >= 0x80 ? 0xff : 0;
    for (; length > 16; bytes++, length--)
        if (bytes[0] != sign || (bytes[1] ^ sign) >= 0x80) return false;
    uint8_t whole[16];
    memset(whole, sign, sizeof whole);
    memcpy(whole + sizeof whole - length, bytes, length);
    tarn_i128 value = (tarn_i128)((tarn_u128)__builtin_bswap64(tarn_load_u64(whole)) << 64 |
                                  __builtin_bswap64(tarn_load_u64(whole + 8)));
    if (type->precision <= TARN_MAX_PRECISION_64)
        ((int64_t *)out)[index] = (int64_t)value;
    else
        ((tarn_i128 *)out)[index] = value;
    return value < tarn_powers_of_ten[type->precision] && value > -tarn_powers_of_ten[type->precision];
}

static bool convert_fixed_decimals(const tarn_type *type, const uint8_t *raw, size_t length, size_t count,
                                   void *out) {
    bool fits = true;
    if (length <= 8 && type->precision <= TARN_MAX_PRECISION_64) {
        for (size_t i = 0; i < count; i++)
            ((int64_t *)out)[i] =
                (int64_t)__builtin_bswap64(tarn_load_u64(raw + i * length)) >> (64 - 8 * length);
    } else if (length > 8 && length <= 16 && type->precision > TARN_MAX_PRECISION_64) {
        tarn_i128 limit = tarn_powers_of_ten[type->precision];
        for (size_t i = 0; i < count; i++, raw += length) {
            int64_t high = (int64_t)__builtin_bswap64(tarn_load_u64(raw)) >> (128 - 8 * length);
            tarn_i128 value =
                (tarn_i128)((tarn_u128)high << 64 | __builtin_bswap64(tarn_load_u64(raw + length - 8)));
            ((tarn_i128 *)out)[i] = value;
            fits &= value < limit && value > -limit;
        }
    } else {
        for (size_t i = 0; i < count; i++) fits &= store_decimal(type, raw + i * length, length, out, i);
    }
    return fits;
}

static tarn_status convert_fixed(const tarn_parquet_leaf *leaf, const uint8_t *raw, size_t count, void *out,
                                 tarn_arena *arena, tarn_error *err) {
    size_t length = (size_t)leaf->fixed_length;
    tarn_string *strings = out;
    switch (leaf->logical) {
    case TARN_LOGICAL_DECIMAL:
        return convert_fixed_decimals(leaf->type, raw, length, count, out) ? TARN_OK
                                                                           : fail_range(leaf->type, err);
    case TARN_LOGICAL_FLOAT16:
        for (size_t i = 0; i < count; i++) ((float *)out)[i] = tarn_half_to_float(((const uint16_t *)raw)[i]);
        break;
    case TARN_LOGICAL_INTERVAL:
        for (size_t i = 0; i < count; i++, raw += length)
            ((tarn_interval *)out)[i] =
                (tarn_interval){(int32_t)tarn_load_u32(raw), (int32_t)tarn_load_u32(raw + 4),
                                (int64_t)tarn_load_u32(raw + 8) * 1000};
        break;
    case TARN_LOGICAL_UUID:
        for (size_t i = 0; i < count; i++) {
            tarn_uuid uuid = tarn_uuid_format(raw + i * length);
            strings[i] = tarn_string_of(uuid.text, UUID_CHARACTERS);
            TRY_ALLOC(tarn_string_keep(&strings[i], arena), err);
        }
        break;
    default:
        for (size_t i = 0; i < count; i++) strings[i] = tarn_string_of_padded(raw + i * length, length);
    }
    return TARN_OK;
}

/* To the leaf's own type. */
static tarn_status convert_raw(const tarn_parquet_leaf *leaf, const void *raw, size_t count, void *out,
                               tarn_arena *arena, tarn_error *err) {
    bool fits = true;
    if (is_stored_as_held(leaf))
        memcpy(out, raw, count * tarn_raw_width(leaf));
    else if (leaf->physical == TARN_PHYSICAL_INT32)
        convert_int32(leaf, raw, count, out);
    else if (leaf->physical == TARN_PHYSICAL_INT64)
        fits = convert_int64(leaf, raw, count, out);
    else if (leaf->physical == TARN_PHYSICAL_INT96)
        convert_int96(raw, count, out);
    else if (leaf->physical == TARN_PHYSICAL_FIXED)
        return convert_fixed(leaf, raw, count, out, arena, err);
    else
        for (size_t i = 0; i < count; i++) {
            const tarn_string *bytes = (const tarn_string *)raw + i;
            fits &=
                store_decimal(leaf->type, (const uint8_t *)tarn_string_data(bytes), bytes->length, out, i);
        }
    return fits ? TARN_OK : fail_range(leaf->type, err);
}

/* The Gregorian day with the year, month and day that the Julian calendar gives `days`. */
static int64_t rebase_days(int64_t days) {
    if (days >= FIRST_GREGORIAN_DAY) return days;
    int64_t quarters = 4 * (days + 719470) + 3; /* since the Julian 1 March of year 0 */
    int64_t day_of_year = tarn_floor_mod(quarters, 1461) / 4, month = (5 * day_of_year + 2) / 153;
    return tarn_days_from_date((tarn_date){.year = (int32_t)(tarn_floor_div(quarters, 1461) + (month >= 10)),
                                           .month = (int32_t)(month < 10 ? month + 3 : month - 9),
                                           .day = (int32_t)(day_of_year - (153 * month + 2) / 5 + 1)});
}

static int64_t rebase_micros(const tarn_time_zone *zone, int64_t micros) {
    const int64_t january = 1767225600, july = 1782864000; /* of 2026 */
    int64_t standard = MIN(tarn_time_zone_offset(zone, january), tarn_time_zone_offset(zone, july));
    uint64_t local = (uint64_t)micros + (uint64_t)(standard * TARN_MICROS_PER_SECOND);
    int64_t days = tarn_floor_div((int64_t)local, TARN_MICROS_PER_DAY);
    return tarn_local_to_utc(zone,
                             (int64_t)(local + (uint64_t)(rebase_days(days) - days) * TARN_MICROS_PER_DAY));
}

static tarn_status rebase(const tarn_conversion *conversion, void *values, size_t count, tarn_error *err) {
    if (conversion->leaf->type->id == TARN_DATE) {
        for (int32_t *days = values; count; days++, count--) *days = (int32_t)rebase_days(*days);
        return TARN_OK;
    }
    for (int64_t *micros = values; count; micros++, count--) {
        if (*micros >= FIRST_MODERN_MICROS) continue;
        if (conversion->calendar->unknown_zone)
            return tarn_fail(err, TARN_INVALID, "INVALID_TIMEZONE",
                             "a timestamp before 1900 was written in the unknown time zone %s",
                             conversion->calendar->unknown_zone);
        *micros = rebase_micros(conversion->calendar->zone, *micros);
    }
    return TARN_OK;
}

static bool widen_value(const tarn_type *from, const tarn_type *to, tarn_value *value) {
    if (tarn_type_is_floating(to)) {
        if (!tarn_type_is_floating(from)) value->real = (double)value->integer;
        return true;
    }
    if (from->id == TARN_DATE) value->integer *= TARN_MICROS_PER_DAY;
    if (from->nanos && !to->nanos) value->integer = tarn_floor_div((int64_t)value->integer, 1000);
    if (to->nanos && !from->nanos) value->integer *= 1000;
    if (to->id == TARN_DECIMAL)
        return !__builtin_mul_overflow(value->integer, tarn_powers_of_ten[to->scale - scale_of(from)],
                                       &value->integer);
    tarn_i128 limit = (tarn_i128)1 << (8 * tarn_type_width(to) - 1);
    return value->integer >= -limit && value->integer < limit;
}

static tarn_status convert_to_own_type(const tarn_conversion *conversion, const void *raw, size_t count,
                                       void *out, tarn_arena *arena, tarn_error *err) {
    TRY(convert_raw(conversion->leaf, raw, count, out, arena, err));
    return conversion->calendar ? rebase(conversion, out, count, err) : TARN_OK;
}

tarn_status tarn_convert(const tarn_conversion *conversion, const void *raw, size_t count, void *out,
                         tarn_arena *arena, tarn_error *err) {
    if (!conversion->widens) return convert_to_own_type(conversion, raw, count, out, arena, err);
    tarn_vector narrow, wide = {.type = conversion->type, .data = out};
    TRY(tarn_vector_alloc(arena, conversion->leaf->type, count, &narrow, err));
    TRY(convert_to_own_type(conversion, raw, count, narrow.data, arena, err));
    if (narrow.type->id == TARN_INT && wide.type->id == TARN_BIGINT) {
        raw = narrow.data;
        CAST_ALL(int32_t, int64_t);
        return TARN_OK;
    }
    for (size_t i = 0; i < count; i++) {
        tarn_value value = tarn_vector_get(&narrow, i);
        if (!widen_value(narrow.type, wide.type, &value)) return fail_range(wide.type, err);
        tarn_vector_set(&wide, i, &value);
    }
    return TARN_OK;
}

bool tarn_convert_bound(const tarn_conversion *conversion, const void *raw, tarn_value *out) {
    const tarn_type *own = conversion->leaf->type;
    uint64_t held[2];
    tarn_error ignored;
    if (convert_raw(conversion->leaf, raw, 1, held, NULL, &ignored)) return false;
    *out = tarn_vector_get(&(tarn_vector){.type = own, .entries = 1, .data = held}, 0);
    /* Rebasing does not keep the order of all values, so a bound counts only well after it ends. */
    int64_t first_safe =
        own->id == TARN_DATE ? FIRST_GREGORIAN_DAY : FIRST_MODERN_MICROS + TARN_MICROS_PER_DAY;
    if (conversion->calendar && out->integer < first_safe) return false;
    return !conversion->widens || widen_value(own, conversion->type, out);
}
