s3_sources = files(
  'account.c',
  'download.c',
  'libraries.c',
  'reply.c',
  'request.c',
  'role.c',
  's3_store.c',
  'signature.c',
  'transport.c',
  'upload.c',
)
# Both are loaded on first use: only their headers are needed here.
s3_libraries = [format_dep, text_dep, dependency('dl'),
  dependency('libcurl').partial_dependency(compile_args: true, includes: true),
  dependency('libcrypto').partial_dependency(compile_args: true, includes: true)]
s3_dep = declare_dependency(dependencies: s3_libraries,
  link_with: static_library('s3', s3_sources, dependencies: s3_libraries, pic: true))
