subdir('cli')
subdir('ui')
