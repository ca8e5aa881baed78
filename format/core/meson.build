format_sources += files(
)
