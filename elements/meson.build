subdir('convert')
subdir('formats')
subdir('operator')
subdir('parse')
subdir('scope')
subdir('tensor')

core_sources += files(
  'common.c',
  'elements.c',
  'gstcudagemm.c',
  'gstcudamatadd.c',
  'gstcudamatarith.c',
  'gstcudamatreduce.c',
  'gstcudaspmv.c',
  'gstmatrixconvert.c',
  'gstmatrixparse.c',
  'gstmatrixqueue.c',
  'gstmatrixscope.c',
  'gstmatrixsink.c',
  'gstmatrixtestsrc.c',
  'queue/backlog.c',
  'testsrc/pattern.c',
)
