query_sources += files(
  'column_set.c',
  'expr.c',
  'expr_text.c',
  'expr_walk.c',
  'plan.c',
  'plan_copy.c',
  'plan_text.c',
  'profile.c',
  'query.c',
  'special_time.c',
)
