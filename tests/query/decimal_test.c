/* Decimal arithmetic against schoolbook arithmetic on rows of digits. */
#include "functions/decimal.h"

#include "core/random.h"
#include "support/fixture.h"

#define DIGITS 200
#define ROUNDS 1500

/* The lowest digit comes first. Digits may be negative or above 9 until `sign_of` carries them. */
typedef struct {
    int64_t digits[DIGITS];
} long_number;

/* Adds a * b * 10^shift * factor. */
static void add_product(long_number *sum, tarn_i128 a, tarn_i128 b, int shift, int factor) {
    int b_digits[TARN_MAX_PRECISION + 1], count = 0;
    for (; b; b /= 10) b_digits[count++] = (int)(b % 10);
    for (int i = shift; a; a /= 10, i++)
        for (int k = 0, digit = (int)(a % 10); k < count; k++)
            sum->digits[i + k] += digit * b_digits[k] * factor;
}

static int sign_of(long_number n) {
    int64_t carry = 0;
    bool any = false;
    for (int i = 0; i < DIGITS; i++) {
        int64_t total = n.digits[i] + carry, digit = (total % 10 + 10) % 10;
        carry = (total - digit) / 10;
        any |= digit != 0;
    }
    return carry < 0 ? -1 : any;
}

/* Checks that `result` is twice / (2 * divisor * 10^shift), rounded half away from zero; or, if it does not
 * fit, that this has over 38 digits. The divisor is positive. */
static void check_rounded(long_number twice, tarn_i128 divisor, int shift, bool fits, tarn_i128 result) {
    int sign = sign_of(twice) < 0 ? -1 : 1;
    add_product(&twice, fits ? result : sign * tarn_powers_of_ten[TARN_MAX_PRECISION], divisor, shift, -2);
    long_number low = twice, high = twice;
    add_product(&low, sign, divisor, shift, 1);
    add_product(&high, sign, divisor, shift, -1);
    cr_assert(sign * sign_of(low) >= 0);
    cr_assert(!fits || (sign * sign_of(high) < 0 && tarn_decimal_fits(result, TARN_MAX_PRECISION)));
}

/* Values near powers of two and of ten find the mistakes in carries. */
static tarn_decimal random_decimal(uint64_t *seed) {
    uint64_t choice = tarn_random_next(seed);
    tarn_u128 value = (tarn_u128)tarn_random_next(seed) << 64;
    value = (value | tarn_random_next(seed)) % (tarn_u128)tarn_powers_of_ten[1 + choice % 38];
    if ((choice >> 8) % 4 == 0) value = ((tarn_u128)1 << (choice >> 16) % 126) - (choice >> 32 & 1);
    if ((choice >> 8) % 4 == 1)
        value = (tarn_u128)tarn_powers_of_ten[(choice >> 16) % 38] * 5 - (choice >> 32 & 1);
    return (tarn_decimal){choice >> 40 & 1 ? -(tarn_i128)value : (tarn_i128)value,
                          (int)((choice >> 48) % 39)};
}

Test(decimal, sums_and_products_are_exact) {
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        tarn_decimal a = random_decimal(&seed), b = random_decimal(&seed);
        int common = MAX(a.scale, b.scale), scale = (int)(tarn_random_next(&seed) % (uint64_t)(common + 1));
        long_number sum = {0}, product = {0};
        tarn_i128 result = 0;
        add_product(&sum, a.unscaled, 1, common - a.scale, 2);
        add_product(&sum, b.unscaled, 1, common - b.scale, 2);
        bool fits = tarn_decimal_add(a, b, scale, &result);
        check_rounded(sum, 1, common - scale, fits, result);

        add_product(&product, a.unscaled, b.unscaled, 0, 2);
        fits = tarn_decimal_multiply(a, b, scale, &result);
        check_rounded(product, 1, a.scale + b.scale - scale, fits, result);
    }
}

Test(decimal, quotients_are_exact) {
    uint64_t seed = 2;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        tarn_decimal a = random_decimal(&seed), b = random_decimal(&seed);
        if (!b.unscaled) continue;
        int scale = (int)(tarn_random_next(&seed) % 39), sign = b.unscaled < 0 ? -1 : 1;
        long_number dividend = {0};
        tarn_i128 result = 0;
        add_product(&dividend, a.unscaled, sign, scale + b.scale, 2);
        bool fits = tarn_decimal_divide(a, b, scale, TARN_HALF_UP, &result);
        check_rounded(dividend, b.unscaled * sign, a.scale, fits, result);

        if (!tarn_decimal_divide(a, b, 0, TARN_TRUNCATE, &result)) continue;
        tarn_decimal remainder = tarn_decimal_remainder(a, b);
        long_number difference = {0};
        add_product(&difference, result, b.unscaled, remainder.scale - b.scale, 1);
        add_product(&difference, remainder.unscaled, 1, 0, 1);
        add_product(&difference, a.unscaled, 1, remainder.scale - a.scale, -1);
        cr_assert_eq(sign_of(difference), 0);
    }
}
