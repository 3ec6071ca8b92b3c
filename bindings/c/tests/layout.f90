! The module's types must lie as the header's do: every field is set here, and layout_check.c checks it.
program layout
  use spmv_tune
  implicit none
  interface
    subroutine check_layout(a, options, vectors, sizes) bind(c)
      import
      type(spmv_tune_csr), intent(in) :: a
      type(spmv_tune_options), intent(in) :: options
      type(spmv_tune_vectors), intent(in) :: vectors
      integer(c_size_t), intent(in) :: sizes(3)
    end subroutine
  end interface
  type(spmv_tune_csr) :: a
  type(spmv_tune_options) :: options
  type(spmv_tune_vectors) :: vectors
  type(c_ptr) :: op

  a = spmv_tune_csr(rows=1, cols=2, offsets=address(3), columns=address(4), values=address(5), offset_type=6, &
    column_type=7, value_type=8, index_base=9, transposed=10, memory=11, entries=12, stream=address(13))
  options = spmv_tune_options(budget=1, plan=address(2), adjoint_plan=address(3), worker=address(4), device=5, gpu=6, &
    threads=7, adjoint=8, transpose=9, changing_values=10, deterministic=11, use_cache=12, stored=13, vectors=14, order=15)
  vectors = spmv_tune_vectors(count=1, order=2, x_leading=3, y_leading=4)
  call check_layout(a, options, vectors, [c_sizeof(a), c_sizeof(options), c_sizeof(vectors)])

  if (spmv_tune_create(op, spmv_tune_csr(rows=-1), spmv_tune_options()) /= SPMV_TUNE_BAD_ARGUMENT) error stop
  if (index(spmv_tune_text(spmv_tune_last_error()), 'rows is -1') /= 1) error stop

contains

  type(c_ptr) function address(number)
    integer, intent(in) :: number
    address = transfer(int(number, c_intptr_t), address)
  end function
end program
