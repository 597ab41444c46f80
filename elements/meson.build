subdir('formats')
subdir('tensor')

core_sources += files(
  'backlog.c',
  'common.c',
  'elements.c',
  'gstmatrixqueue.c',
  'gstmatrixsink.c',
)
