/* Variance, skewness, covariance and regression. The states are sums of powers of distances from the running
 * mean (Welford; Pebay for combining), which lose no precision to a large mean. */
#include "functions/aggregate/family.h"

#define NULL_ON_ZERO 1

static tarn_status resolve_doubles(tarn_query *q, tarn_expr *call) {
    for (size_t a = 0; a < call->arg_count; a++) TRY(tarn_arg_expect(q, call, a, "double"));
    call->type = tarn_type_of(TARN_DOUBLE);
    if (!q->settings->ansi) tarn_aggregate_set_detail(call, NULL_ON_ZERO);
    return TARN_OK;
}

/* ---- One variable ---- */

/* A variance's state ends before `m3`. */
typedef struct {
    double n, mean, m2, m3, m4;
} moments;

#define VARIANCE_SIZE offsetof(moments, m3)

static void update_moments(const tarn_update *u) {
    const double *data = u->args[0].data;
    bool is_higher = u->state_size > VARIANCE_SIZE;
    for (size_t i = 0; i < u->count; i++) {
        moments *m = (moments *)((uint8_t *)u->states + u->groups[i] * u->state_size);
        double delta = data[u->rows[i]] - m->mean, step = delta / ++m->n;
        m->mean += step;
        m->m2 += delta * (delta - step);
        if (!is_higher) continue;
        double delta2 = delta * delta, step2 = step * step;
        m->m3 = m->m3 - 3 * step * m->m2 + delta * (delta2 - step2);
        m->m4 = m->m4 - 4 * step * m->m3 - 6 * step2 * m->m2 + delta * (delta * delta2 - step * step2);
    }
}

static void combine_moments(const tarn_aggregation *how, void *state, const void *other) {
    moments *a = state;
    const moments *b = other;
    if (!a->n)
        memcpy(a, b, how->state_size);
    else if (b->n) {
        double n = a->n + b->n, delta = b->mean - a->mean, step = delta / n,
               cross = delta * step * a->n * b->n;
        if (how->state_size > VARIANCE_SIZE) {
            a->m4 += b->m4 + step * step * cross * (a->n * a->n - a->n * b->n + b->n * b->n) +
                     6 * step * step * (a->n * a->n * b->m2 + b->n * b->n * a->m2) +
                     4 * step * (a->n * b->m3 - b->n * a->m3);
            a->m3 += b->m3 + step * cross * (a->n - b->n) + 3 * step * (a->n * b->m2 - b->n * a->m2);
        }
        a->m2 += b->m2 + cross;
        a->mean += step * b->n;
        a->n = n;
    }
}

/* False where the statistic is undefined. */
static bool moment_statistic(const moments *m, int option, double *out) {
    if (option == TARN_SKEWNESS || option == TARN_KURTOSIS) {
        if (m->m2 == 0) return false;
        *out = option == TARN_SKEWNESS ? sqrt(m->n) * m->m3 / sqrt(m->m2 * m->m2 * m->m2)
                                       : m->n * m->m4 / (m->m2 * m->m2) - 3;
        return true;
    }
    double degrees = m->n - (option == TARN_VAR_SAMP || option == TARN_STDDEV_SAMP);
    if (degrees <= 0) return false;
    *out = option == TARN_VAR_SAMP || option == TARN_VAR_POP ? m->m2 / degrees : sqrt(m->m2 / degrees);
    return true;
}

static tarn_status finish_moments(const tarn_finish *f) {
    double *results = memset(f->result->data, 0, f->count * sizeof *results);
    for (size_t g = 0; g < f->count; g++)
        f->result->nulls[g] =
            !moment_statistic(tarn_finish_state(f, g), tarn_aggregate_option(f->call), &results[g]);
    return TARN_OK;
}

static void describe_moments(const tarn_expr *call, tarn_aggregation *how) {
    how->state_size = tarn_aggregate_option(call) >= TARN_SKEWNESS ? sizeof(moments) : VARIANCE_SIZE;
    how->update = update_moments;
    how->combine = combine_moments;
    how->finish = finish_moments;
}

const tarn_aggregate_family tarn_moment_family = {resolve_doubles, describe_moments};

/* ---- Two variables: y is the first argument ---- */

typedef struct {
    double n, x_mean, y_mean, xx, yy, xy;
} pair_moments;

static void update_pairs(const tarn_update *u) {
    const double *ys = u->args[0].data, *xs = u->args[1].data;
    for (size_t i = 0; i < u->count; i++) {
        pair_moments *m = (pair_moments *)u->states + u->groups[i];
        double x = xs[u->rows[i]], y = ys[u->rows[i]], dx = x - m->x_mean, dy = y - m->y_mean;
        m->n++;
        m->x_mean += dx / m->n;
        m->y_mean += dy / m->n;
        m->xx += dx * (x - m->x_mean);
        m->yy += dy * (y - m->y_mean);
        m->xy += dy * (x - m->x_mean);
    }
}

static void combine_pairs(UNUSED const tarn_aggregation *how, void *state, const void *other) {
    pair_moments *a = state;
    const pair_moments *b = other;
    if (!a->n || !b->n) {
        if (b->n) *a = *b;
        return;
    }
    double n = a->n + b->n, dx = b->x_mean - a->x_mean, dy = b->y_mean - a->y_mean, weight = a->n * b->n / n;
    *a = (pair_moments){n,
                        a->x_mean + dx / n * b->n,
                        a->y_mean + dy / n * b->n,
                        a->xx + b->xx + dx * dx * weight,
                        a->yy + b->yy + dy * dy * weight,
                        a->xy + b->xy + dx * dy * weight};
}

static bool pair_statistic(const pair_moments *m, int option, double *out) {
    bool needs_spread = option >= TARN_CORR && option <= TARN_REGR_R2;
    if (m->n <= (option == TARN_COVAR_SAMP) || (needs_spread && m->xx == 0) ||
        (option == TARN_CORR && m->yy == 0))
        return false;
    switch (option) {
    case TARN_COVAR_SAMP: *out = m->xy / (m->n - 1); break;
    case TARN_COVAR_POP: *out = m->xy / m->n; break;
    case TARN_CORR: *out = m->xy / sqrt(m->xx * m->yy); break;
    case TARN_REGR_SLOPE: *out = m->xy / m->xx; break;
    case TARN_REGR_INTERCEPT: *out = m->y_mean - m->xy / m->xx * m->x_mean; break;
    case TARN_REGR_R2: *out = m->yy == 0 ? 1 : m->xy * m->xy / (m->xx * m->yy); break;
    default: *out = option == TARN_REGR_SXX ? m->xx : option == TARN_REGR_SYY ? m->yy : m->xy; break;
    }
    return true;
}

static tarn_status finish_pairs(const tarn_finish *f) {
    const pair_moments *states = f->states;
    double *results = memset(f->result->data, 0, f->count * sizeof *results);
    int option = tarn_aggregate_option(f->call);
    for (size_t g = 0; g < f->count; g++) {
        f->result->nulls[g] = !pair_statistic(&states[g], option, &results[g]);
        if (f->result->nulls[g] && option == TARN_CORR && states[g].n > 1 &&
            tarn_aggregate_detail(f->call) != NULL_ON_ZERO)
            return tarn_fail(
                f->err, TARN_INVALID, "DIVIDE_BY_ZERO",
                "corr divides by zero when an argument has the same value in every row of a group");
    }
    return TARN_OK;
}

static void describe_pairs(UNUSED const tarn_expr *call, tarn_aggregation *how) {
    how->arg_count = how->required_end = 2;
    how->state_size = sizeof(pair_moments);
    how->update = update_pairs;
    how->combine = combine_pairs;
    how->finish = finish_pairs;
}

const tarn_aggregate_family tarn_pair_family = {resolve_doubles, describe_pairs};
