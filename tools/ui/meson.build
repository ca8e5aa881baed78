cli_sources += files(
  'page.c',
  'server.c',
)
cli_sources += custom_target(input: files('page.html', 'page.js'), output: 'page_files.c',
  command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'])
# Loaded on first use.
cli_libraries += dependency('libmicrohttpd').partial_dependency(compile_args: true, includes: true)
