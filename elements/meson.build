subdir('formats')
subdir('tensor')

core_sources += files(
  'common.c',
  'elements.c',
  'gstmatrixsink.c',
)
