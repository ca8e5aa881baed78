#include "core/predicate.h"

static bool holds(tarn_comparison comparison, int order) {
    switch (comparison) {
    case TARN_EQ: return order == 0;
    case TARN_NE: return order != 0;
    case TARN_LT: return order < 0;
    case TARN_LE: return order <= 0;
    case TARN_GT: return order > 0;
    default: return order >= 0;
    }
}

/* The first of an IN test's values that is not below `value`; NULL if all are. */
static const tarn_value *first_at_least(const tarn_predicate *test, const tarn_value *value) {
    size_t low = 0, high = test->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tarn_value_compare(test->type, &test->values[middle], value) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < test->count ? &test->values[low] : NULL;
}

/* How `value`, cut to the prefix's length, compares with the prefix. */
static int compare_start(const tarn_value *value, const tarn_value *prefix) {
    tarn_string start =
        tarn_string_of(tarn_string_data(&value->text), MIN(value->text.length, prefix->text.length));
    return tarn_string_compare(&start, &prefix->text);
}

bool tarn_value_matches(const tarn_value *value, const tarn_predicate *test) {
    if (value->is_null) return test->kind == TARN_PREDICATE_IS_NULL;
    switch (test->kind) {
    case TARN_PREDICATE_COMPARE:
        return holds(test->comparison, tarn_value_compare(test->type, value, test->values));
    case TARN_PREDICATE_STARTS_WITH: return compare_start(value, test->values) == 0;
    case TARN_PREDICATE_IN: {
        const tarn_value *found = first_at_least(test, value);
        return found && tarn_value_compare(test->type, found, value) == 0;
    }
    default: return test->kind != TARN_PREDICATE_IS_NULL;
    }
}

static bool range_may_match(const tarn_value *min, const tarn_value *max, const tarn_predicate *test) {
    const tarn_type *type = test->type;
    if (test->kind == TARN_PREDICATE_IN) {
        const tarn_value *found = min ? first_at_least(test, min) : test->count ? test->values : NULL;
        return found && (!max || tarn_value_compare(type, found, max) <= 0);
    }
    if (test->kind == TARN_PREDICATE_STARTS_WITH)
        return (!min || compare_start(min, test->values) <= 0) &&
               (!max || compare_start(max, test->values) >= 0);
    int low = min ? tarn_value_compare(type, min, test->values) : -1;
    int high = max ? tarn_value_compare(type, max, test->values) : 1;
    switch (test->comparison) {
    case TARN_EQ: return low <= 0 && high >= 0;
    case TARN_NE: return low != 0 || high != 0;
    case TARN_LT:
    case TARN_LE: return holds(test->comparison, low);
    default: return holds(test->comparison, high);
    }
}

bool tarn_bounds_may_match(const tarn_bounds *bounds, const tarn_predicate *test) {
    if (bounds->has_rows && bounds->rows == 0) return false;
    if (test->kind == TARN_PREDICATE_IS_NULL) return !bounds->has_null_count || bounds->null_count > 0;
    if (bounds->has_rows && bounds->has_null_count && bounds->null_count >= bounds->rows) return false;
    if (test->kind == TARN_PREDICATE_IS_NOT_NULL) return true;

    const tarn_value *min = bounds->has_min ? &bounds->min : NULL,
                     *max = bounds->has_max ? &bounds->max : NULL;
    if (tarn_type_is_floating(test->type)) {
        bool may_hold_nan = !bounds->has_nan_count || bounds->nan_count > 0;
        if (may_hold_nan && tarn_value_matches(&(tarn_value){.real = NAN}, test)) return true;
        if (min && isnan(min->real)) min = NULL;
        if (max && isnan(max->real)) max = NULL;
    }
    return range_may_match(min, max, test);
}

bool tarn_predicate_may_match(const tarn_predicate *predicate,
                              bool (*may_match)(void *context, const tarn_predicate *test), void *context) {
    if (!predicate) return true;
    if (predicate->kind != TARN_PREDICATE_AND && predicate->kind != TARN_PREDICATE_OR)
        return may_match(context, predicate);
    bool deciding = predicate->kind == TARN_PREDICATE_OR;
    for (size_t i = 0; i < predicate->count; i++)
        if (tarn_predicate_may_match(&predicate->children[i], may_match, context) == deciding)
            return deciding;
    return !deciding;
}
