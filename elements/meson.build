subdir('formats')
subdir('scope')
subdir('tensor')

core_sources += files(
  'backlog.c',
  'common.c',
  'elements.c',
  'gstmatrixqueue.c',
  'gstmatrixscope.c',
  'gstmatrixsink.c',
)
