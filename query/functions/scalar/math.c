/* Functions of real numbers. */
#include "functions/scalar/tables.h"

#define DEFINE_UNARY(name, formula) \
    static tarn_status name##_kernel(tarn_call *c) { \
        const double *in = TARN_ARG(double, c, 0); \
        double *restrict out = c->result->data; \
        for (size_t i = 0, rows = c->rows; i < rows; i++) { \
            double x = in[i]; \
            out[i] = formula; \
        } \
        return TARN_OK; \
    }
DEFINE_UNARY(sqrt, sqrt(x))
DEFINE_UNARY(cbrt, (double)cbrtl(x)) /* cbrt misses even the root of 27 */
DEFINE_UNARY(exp, exp(x))
DEFINE_UNARY(expm1, expm1(x))
DEFINE_UNARY(sin, sin(x))
DEFINE_UNARY(cos, cos(x))
DEFINE_UNARY(tan, tan(x))
DEFINE_UNARY(cot, 1 / tan(x))
DEFINE_UNARY(sec, 1 / cos(x))
DEFINE_UNARY(csc, 1 / sin(x))
DEFINE_UNARY(asin, asin(x))
DEFINE_UNARY(acos, acos(x))
DEFINE_UNARY(atan, atan(x))
DEFINE_UNARY(sinh, sinh(x))
DEFINE_UNARY(cosh, cosh(x))
DEFINE_UNARY(tanh, tanh(x))
DEFINE_UNARY(asinh, asinh(x))
DEFINE_UNARY(acosh, acosh(x))
DEFINE_UNARY(atanh, atanh(x))
DEFINE_UNARY(rint, rint(x))
DEFINE_UNARY(degrees, (180 / M_PI) * x)
DEFINE_UNARY(radians, (M_PI / 180) * x)
DEFINE_UNARY(sign, x > 0 ? 1 : x < 0 ? -1 : x)

enum { NATURAL, BASE_2, BASE_10, OF_ONE_PLUS };

static tarn_status logarithm(tarn_call *c, size_t row) {
    double x = TARN_ARG(double, c, 0)[row];
    if (x <= (c->option == OF_ONE_PLUS ? -1 : 0)) return tarn_return_null(c, row);
    switch (c->option) {
    case BASE_2: return tarn_return(double, c, row, log(x) / M_LN2);
    case BASE_10: return tarn_return(double, c, row, log10(x));
    case OF_ONE_PLUS: return tarn_return(double, c, row, log1p(x));
    default: return tarn_return(double, c, row, log(x));
    }
}

static tarn_status logarithm_in_base(tarn_call *c, size_t row) {
    double base = TARN_ARG(double, c, 0)[row], x = TARN_ARG(double, c, 1)[row];
    return base <= 0 || x <= 0 ? tarn_return_null(c, row) : tarn_return(double, c, row, log(x) / log(base));
}

/* Unlike C, Java has no value for 1 to a power that is not finite. */
static tarn_status power(tarn_call *c, size_t row) {
    double x = TARN_ARG(double, c, 0)[row], y = TARN_ARG(double, c, 1)[row];
    return tarn_return(double, c, row, y == 2 ? x * x : fabs(x) == 1 && !isfinite(y) ? NAN : pow(x, y));
}

/* Adding zero turns -0.0 into 0.0. */
static tarn_status angle(tarn_call *c, size_t row) {
    return tarn_return(double, c, row,
                       atan2(TARN_ARG(double, c, 0)[row] + 0.0, TARN_ARG(double, c, 1)[row] + 0.0));
}

static tarn_status hypotenuse(tarn_call *c, size_t row) {
    return tarn_return(double, c, row, hypot(TARN_ARG(double, c, 0)[row], TARN_ARG(double, c, 1)[row]));
}

static tarn_status interval_sign(tarn_call *c, size_t row) {
    tarn_i128 value = tarn_integer_at(c->args, row);
    return tarn_return(double, c, row, (value > 0) - (value < 0));
}

static tarn_status factorial(tarn_call *c, size_t row) {
    enum { LARGEST_THAT_FITS = 20 };
    int32_t n = TARN_ARG(int32_t, c, 0)[row];
    if (n < 0 || n > LARGEST_THAT_FITS) return tarn_return_null(c, row);
    int64_t product = 1;
    for (; n > 1; n--) product *= n;
    return tarn_return(int64_t, c, row, product);
}

static double real_at(const tarn_vector *v, size_t row) {
    return v->type->id == TARN_DOUBLE ? ((const double *)v->data)[row] : (double)tarn_integer_at(v, row);
}

static tarn_status width_bucket(tarn_call *c, size_t row) {
    double x = real_at(&c->args[0], row), from = real_at(&c->args[1], row), to = real_at(&c->args[2], row);
    int64_t count = TARN_ARG(int64_t, c, 3)[row];
    if (count <= 0 || count == INT64_MAX || isnan(x) || !isfinite(from) || !isfinite(to) || from == to)
        return tarn_return_null(c, row);
    if (from > to) x = -x, from = -from, to = -to;
    if (x < from || x >= to) return tarn_return(int64_t, c, row, x < from ? 0 : count + 1);
    double before = (double)count * (x - from) / (to - from);
    return tarn_return(int64_t, c, row,
                       isnan(before)            ? 1
                       : before < (double)count ? (int64_t)before + 1
                                                : count + 1);
}

static tarn_status resolve_constant(tarn_query *q, tarn_expr **call) {
    tarn_value value = {.real = strcmp((*call)->call.function->name, "pi") == 0 ? M_PI : M_E};
    TRY_ALLOC(*call = tarn_expr_value(q, tarn_type_of(TARN_DOUBLE), &value), q->err);
    return TARN_OK;
}

#define UNARY(name, summary) \
    TARN_FUNCTION(#name, TARN_PURE, #name "(x)", summary, {"double", "double", .kernels = {name##_kernel}})
#define LOGARITHM(name, kind, summary) \
    TARN_FUNCTION(name, TARN_PURE, name "(x)", summary, {"double", "double", logarithm, .option = kind})

const tarn_function tarn_math_functions[] = {
    UNARY(sqrt, "The square root."),
    UNARY(cbrt, "The cube root."),
    UNARY(exp, "e to the power `x`."),
    UNARY(expm1, "exp(x) - 1, accurate near 0."),
    UNARY(sin, "The sine of an angle in radians."),
    UNARY(cos, "The cosine."),
    UNARY(tan, "The tangent."),
    UNARY(cot, "The cotangent."),
    UNARY(sec, "The secant."),
    UNARY(csc, "The cosecant."),
    UNARY(asin, "The inverse sine."),
    UNARY(acos, "The inverse cosine."),
    UNARY(atan, "The inverse tangent."),
    UNARY(sinh, "The hyperbolic sine."),
    UNARY(cosh, "The hyperbolic cosine."),
    UNARY(tanh, "The hyperbolic tangent."),
    UNARY(asinh, "The inverse hyperbolic sine."),
    UNARY(acosh, "The inverse hyperbolic cosine."),
    UNARY(atanh, "The inverse hyperbolic tangent."),
    UNARY(rint, "The nearest whole number, as a double; halves go to the even one."),
    UNARY(degrees, "Radians as degrees."),
    UNARY(radians, "Degrees as radians."),
    TARN_FUNCTION("sign", TARN_PURE, "sign(x)", "-1.0, 0.0 or 1.0, for a number or an interval.",
                  {"double", "double", .kernels = {sign_kernel}}, {"year_month", "double", interval_sign},
                  {"day_time", "double", interval_sign}),
    TARN_ALIAS("signum", "sign"),
    LOGARITHM("ln", NATURAL, "The natural logarithm; NULL unless `x` is positive."),
    LOGARITHM("log2", BASE_2, "The logarithm in base 2."),
    LOGARITHM("log10", BASE_10, "The logarithm in base 10."),
    LOGARITHM("log1p", OF_ONE_PLUS, "ln(1 + x), accurate near 0."),
    TARN_FUNCTION("log", TARN_PURE, "log([base, ]x)", "The logarithm, natural unless a base is given.",
                  {"double", "double", logarithm}, {"double, double", "double", logarithm_in_base}),
    TARN_FUNCTION("power", TARN_PURE, "power(x, y)", "`x` to the power `y`.",
                  {"double, double", "double", power}),
    TARN_ALIAS("pow", "power"),
    TARN_FUNCTION("atan2", TARN_PURE, "atan2(y, x)", "The angle of the point (x, y).",
                  {"double, double", "double", angle}),
    TARN_FUNCTION("hypot", TARN_PURE, "hypot(x, y)", "The distance of (x, y) from the origin.",
                  {"double, double", "double", hypotenuse}),
    TARN_FUNCTION("factorial", TARN_PURE, "factorial(n)", "n!, or NULL outside 0 to 20.",
                  {"int", "bigint", factorial}),
    TARN_FUNCTION("width_bucket", TARN_PURE, "width_bucket(x, from, to, count)",
                  "Which of `count` equal parts of the range holds `x`, from 1; 0 or `count` + 1 outside it.",
                  {"double, double, double, bigint", "bigint", width_bucket},
                  {"year_month, year_month, year_month, bigint", "bigint", width_bucket},
                  {"day_time, day_time, day_time, bigint", "bigint", width_bucket}),
    TARN_REWRITTEN("pi", 0, 0, resolve_constant, "pi()", "The number pi."),
    TARN_REWRITTEN("e", 0, 0, resolve_constant, "e()", "Euler's number."),
    {0},
};
