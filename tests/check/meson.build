check_sources = files(
  'info.c',
  'main.c',
  'matrixqueue.c',
)

executable('check', check_sources,
  dependencies : [core_dep, gst_check_dep, gst_app_dep, gst_controller_dep])
