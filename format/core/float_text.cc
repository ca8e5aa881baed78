#include "core/float_text.h"

#include <charconv>
#include <cmath>
#include <limits>

namespace {

/* Whether a number that is out of range is too large, rather than too small. */
bool is_huge(const char *at, const char *end) noexcept {
    long long magnitude = 0;
    bool fraction = false, significant = false;
    for (; at < end && (*at | 0x20) != 'e'; at++) {
        significant |= *at > '0';
        if (*at == '.')
            fraction = true;
        else if (significant != fraction)
            magnitude += fraction ? -1 : 1;
    }
    long long exponent = 0;
    bool negative = false;
    for (; at < end; at++) {
        negative |= *at == '-';
        if (*at >= '0' && *at <= '9' && exponent < (1LL << 40)) exponent = exponent * 10 + (*at - '0');
    }
    return magnitude + (negative ? -exponent : exponent) > 0;
}

template <typename T> bool from_digits(const char *text, size_t length, T *out) noexcept {
    const char *end = text + length;
    bool negative = length && *text == '-';
    const char *first = text + negative;
    if (first == end || *first > '9') return false;
    auto result = std::from_chars(text, end, *out);
    if (result.ptr != end) return false;
    if (result.ec == std::errc::result_out_of_range) {
        T size = is_huge(first, end) ? std::numeric_limits<T>::infinity() : 0;
        *out = negative ? -size : size;
    }
    return true;
}

template <typename T, typename... Precision>
tarn_float_digits to_digits(T value, Precision... precision) noexcept {
    char text[32];
    const char *end =
        std::to_chars(text, text + sizeof text, std::fabs(value), std::chars_format::scientific, precision...)
            .ptr;
    tarn_float_digits out = {};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at != '.') out.digits[out.count++] = *at;
    bool negative = at[1] == '-';
    for (at += 2; at < end; at++) out.exponent = out.exponent * 10 + (*at - '0');
    if (negative) out.exponent = -out.exponent;
    return out;
}

} // namespace

bool tarn_double_from_digits(const char *text, size_t length, double *out) {
    return from_digits(text, length, out);
}

bool tarn_float_from_digits(const char *text, size_t length, float *out) {
    return from_digits(text, length, out);
}

tarn_float_digits tarn_double_to_digits(double value) {
    return to_digits(value);
}

tarn_float_digits tarn_float_to_digits(float value) {
    return to_digits(value);
}

tarn_float_digits tarn_double_to_two_digits(double value) {
    return to_digits(value, 1);
}
