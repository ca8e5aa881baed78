query_sources += files(
  'doctor.c',
  'overview.c',
  'profile_json.c',
  'profile_log.c',
  'redact.c',
)
