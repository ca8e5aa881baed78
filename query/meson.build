query_public_includes = include_directories('include')
query_includes = [query_public_includes, include_directories('.')]
query_libraries = [catalog_dep, dependency('libpcre2-8'), dependency('libutf8proc')]

query_sources = []
subdir('plan')
subdir('sql')
subdir('functions')
subdir('bind')
subdir('optimize')
subdir('exec')
subdir('adaptive')
subdir('scan')
subdir('commands')
subdir('session')
subdir('observe')

query_objects = static_library('query', query_sources, include_directories: query_includes,
  dependencies: query_libraries, pic: true)
# Where undefined symbols are allowed, ld makes a position-independent program that cannot be loaded.
query_dep = declare_dependency(link_with: query_objects, include_directories: query_includes,
  dependencies: query_libraries, link_args: get_option('b_lundef') ? [] : ['-no-pie'])
# What tools may use: the whole engine, through its public headers alone.
tarn_dep = declare_dependency(include_directories: [query_public_includes, format_public_includes],
  dependencies: query_dep.partial_dependency(links: true, link_args: true))
