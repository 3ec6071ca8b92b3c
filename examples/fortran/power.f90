! The largest eigenvalue of the 1-D Laplacian, by the power method.
!   gfortran "$(pkg-config --variable=includedir spmv_tune)/spmv_tune.f90" power.f90 $(pkg-config --libs spmv_tune)
program power
  use spmv_tune
  implicit none
  integer, parameter :: n = 20
  integer(c_int32_t), target :: offsets(n + 1), columns(3*n)
  real(c_double), target :: values(3*n), x(n), y(n), one = 1, zero = 0
  real(c_double) :: eigenvalue, exact
  type(spmv_tune_csr) :: a
  type(c_ptr) :: op
  integer :: row, column, step

  offsets(1) = 1
  do row = 1, n
    offsets(row + 1) = offsets(row)
    do column = max(row - 1, 1), min(row + 1, n)
      columns(offsets(row + 1)) = column
      values(offsets(row + 1)) = merge(2, -1, column == row)
      offsets(row + 1) = offsets(row + 1) + 1
    end do
  end do

  a = spmv_tune_csr(rows=n, cols=n, offsets=c_loc(offsets), columns=c_loc(columns), values=c_loc(values), index_base=1)
  call check(spmv_tune_create(op, a, spmv_tune_options()))

  x = 0
  x(1) = 1
  do step = 1, 1000
    call check(spmv_tune_apply(op, SPMV_TUNE_PLAIN, c_loc(one), c_loc(x), c_loc(zero), c_loc(y), c_null_ptr))
    eigenvalue = dot_product(x, y)
    x = y/norm2(y)
  end do
  call spmv_tune_destroy(op)

  exact = 2 + 2*cos(acos(-one)/(n + 1))
  print '(a, f12.9, a, f12.9)', 'found', eigenvalue, ', exact', exact
  if (.not. abs(eigenvalue - exact) < 1e-9) error stop

contains

  subroutine check(status)
    integer(c_int32_t), intent(in) :: status
    if (status /= SPMV_TUNE_OK) then
      print *, spmv_tune_text(spmv_tune_last_error())
      error stop
    end if
  end subroutine
end program
