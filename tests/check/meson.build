check_sources = files(
  'api.c',
  'apidevice.c',
  'fortran.c',
  'info.c',
  'kernel_binary.c',
  'kernel_cast.c',
  'kernel_convert.c',
  'kernel_device.c',
  'kernel_gemm.c',
  'kernel_huge.c',
  'kernel_reduce.c',
  'kernel_spmv.c',
  'main.c',
  'matrixqueue.c',
  'matrixscope.c',
  'matrixsink.c',
  'matrixtestsrc.c',
  'reference.c',
  'rig.c',
)

executable('check', check_sources,
  dependencies : [core_dep, gst_check_dep, gst_app_dep, gst_controller_dep])
