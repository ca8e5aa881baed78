cli_sources = files(
  'arguments.c',
  'cell.c',
  'commands.c',
  'grid.c',
  'help.c',
  'main.c',
  'output.c',
  'progress.c',
  'repl.c',
  'xlsx.c',
)

# These two are loaded on first use, which keeps start-up short: only their headers are needed here.
cli_libraries = [tarn_dep, dependency('threads'), dependency('dl'), cc.find_library('m'),
  dependency('libedit').partial_dependency(compile_args: true, includes: true),
  dependency('xlsxwriter').partial_dependency(compile_args: true, includes: true)]
