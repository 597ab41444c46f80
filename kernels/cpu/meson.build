# A library of its own, for its flags. None of them changes a result: they only
# free loops to be vectorised, and keep products from being fused with sums.
cpu_deps = [glib_dep, libm_dep, dependency('openblas'), dependency('openmp')]

cpu_lib = static_library('gstcudamatrix-cpu',
  '../cast.c',
  'accumulate.c',
  'activation.c',
  'arithmetic.c',
  'band.c',
  'binary.c',
  'blas.c',
  'block.c',
  'convert.c',
  'device.c',
  'epilogue.c',
  'fold.c',
  'gemm.c',
  'parallel.c',
  'product.c',
  'rank.c',
  'reduce.c',
  'spmv.c',
  c_args : cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math',
    '-ffp-contract=off'),
  override_options : ['optimization=3'],
  include_directories : root_inc,
  dependencies : cpu_deps,
  gnu_symbol_visibility : 'hidden',
  pic : true)

core_deps += declare_dependency(link_with : cpu_lib)
