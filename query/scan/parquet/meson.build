query_sources += files(
  'estimate.c',
  'file_set.c',
  'predicate.c',
  'prune_files.c',
  'relations.c',
  'row_filter.c',
  'scan.c',
  'splits.c',
  'verdicts.c',
)
