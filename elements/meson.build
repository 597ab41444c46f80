subdir('convert')
subdir('formats')
subdir('scope')
subdir('parse')
subdir('operator')
subdir('tensor')

core_sources += files(
  'backlog.c',
  'common.c',
  'elements.c',
  'gstmatrixconvert.c',
  'gstmatrixparse.c',
  'gstmatrixqueue.c',
  'gstmatrixscope.c',
  'gstcudagemm.c',
  'gstcudamatadd.c',
  'gstcudamatarith.c',
  'gstcudamatreduce.c',
  'gstcudaspmv.c',
  'gstmatrixsink.c',
  'gstmatrixtestsrc.c',
  'pattern.c',
)
