subdir('formats')
subdir('scope')
subdir('parse')
subdir('tensor')

core_sources += files(
  'backlog.c',
  'common.c',
  'elements.c',
  'gstmatrixparse.c',
  'gstmatrixqueue.c',
  'gstmatrixscope.c',
  'gstmatrixsink.c',
  'gstmatrixtestsrc.c',
  'pattern.c',
)
