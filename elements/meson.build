subdir('formats')
subdir('scope')
subdir('tensor')

core_sources += files(
  'backlog.c',
  'bytefeed.c',
  'common.c',
  'elements.c',
  'gstmatrixparse.c',
  'gstmatrixqueue.c',
  'gstmatrixscope.c',
  'gstmatrixsink.c',
)
