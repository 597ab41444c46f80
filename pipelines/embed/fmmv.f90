! SPDX-License-Identifier: LGPL-2.1-or-later
!
! Reads a sparse matrix and a vector as fmmv text, and prints their product.
!
!   gfortran fmmv.f90 -lgstcudamatrix-1.0 -o fmmv
!   ./fmmv < small.fmmv
program fmmv
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
  implicit none
  external :: gpu_fmmv

  integer :: neq, row
  integer, allocatable :: numcol(:), ia(:)
  real, allocatable :: a(:), v(:), w(:)

  read (*, *) neq
  allocate (numcol(neq + 1), v(neq), w(neq))
  read (*, *) numcol
  allocate (ia(numcol(neq + 1)), a(numcol(neq + 1)))
  read (*, *) ia, a, v

  call gpu_fmmv(neq, numcol, ia, a, v, w)

  do row = 1, neq
    write (*, '(es16.8)') w(row)
  end do
  if (any(ieee_is_nan(w))) stop 1, quiet=.true.
  deallocate (numcol, ia, a, v, w)
end program fmmv
