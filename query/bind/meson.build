query_sources += files(
)
