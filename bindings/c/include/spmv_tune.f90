! spmv_tune.h for Fortran 2003. Compile it with your program; the header describes every name.
! An operator is a type(c_ptr). Arrays, scalars and strings are passed by c_loc, and strings end in c_null_char.
module spmv_tune
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: SPMV_TUNE_OK = 0, SPMV_TUNE_BAD_ARGUMENT = 1, SPMV_TUNE_BAD_PLAN = 2, &
    SPMV_TUNE_UNSUPPORTED = 3, SPMV_TUNE_OUT_OF_MEMORY = 4, SPMV_TUNE_DEVICE_ERROR = 5, SPMV_TUNE_INTERNAL_ERROR = 6
  integer(c_int32_t), parameter :: SPMV_TUNE_I32 = 1, SPMV_TUNE_I64 = 2, SPMV_TUNE_F32 = 3, SPMV_TUNE_F64 = 4, &
    SPMV_TUNE_C32 = 5, SPMV_TUNE_C64 = 6, SPMV_TUNE_F16 = 7, SPMV_TUNE_BF16 = 8
  integer(c_int32_t), parameter :: SPMV_TUNE_PLAIN = 0, SPMV_TUNE_ADJOINT = 1, SPMV_TUNE_TRANSPOSE = 2
  integer(c_int32_t), parameter :: SPMV_TUNE_ROW_MAJOR = 0, SPMV_TUNE_COLUMN_MAJOR = 1
  integer(c_int32_t), parameter :: SPMV_TUNE_HOST_MEMORY = 0, SPMV_TUNE_DEVICE_MEMORY = 1
  integer(c_int32_t), parameter :: SPMV_TUNE_DEVICE_OF_ARRAYS = 0, SPMV_TUNE_CPU = 1, SPMV_TUNE_CUDA = 2

  type, bind(c) :: spmv_tune_csr
    integer(c_int64_t) :: rows = 0, cols = 0
    type(c_ptr) :: offsets = c_null_ptr, columns = c_null_ptr, values = c_null_ptr
    integer(c_int32_t) :: offset_type = 0, column_type = 0, value_type = 0, index_base = 0, transposed = 0, memory = 0
    integer(c_int64_t) :: entries = 0
    type(c_ptr) :: stream = c_null_ptr
    integer(c_int64_t) :: reserved(6) = 0
  end type

  type, bind(c) :: spmv_tune_options
    real(c_double) :: budget = 0
    type(c_ptr) :: plan = c_null_ptr, adjoint_plan = c_null_ptr, worker = c_null_ptr
    integer(c_int32_t) :: device = 0, gpu = 0, threads = 0, adjoint = 0, transpose = 0, changing_values = 0, &
      deterministic = 0, use_cache = 0, stored = 0, vectors = 0, order = 0
    integer(c_int64_t) :: reserved(10) = 0
  end type

  type, bind(c) :: spmv_tune_vectors
    integer(c_int32_t) :: count = 0, order = 0
    integer(c_int64_t) :: x_leading = 0, y_leading = 0, reserved(2) = 0
  end type

  interface
    integer(c_int32_t) function spmv_tune_create(op, a, options) bind(c)
      import
      type(c_ptr), intent(out) :: op
      type(spmv_tune_csr), intent(in) :: a
      type(spmv_tune_options), intent(in) :: options
    end function

    subroutine spmv_tune_destroy(op) bind(c)
      import
      type(c_ptr), value :: op
    end subroutine

    integer(c_int32_t) function spmv_tune_apply(op, operation, alpha, x, beta, y, stream) bind(c)
      import
      type(c_ptr), value :: op, alpha, x, beta, y, stream
      integer(c_int32_t), value :: operation
    end function

    integer(c_int32_t) function spmv_tune_apply_vectors(op, operation, vectors, alpha, x, beta, y, stream) bind(c)
      import
      type(c_ptr), value :: op, alpha, x, beta, y, stream
      integer(c_int32_t), value :: operation
      type(spmv_tune_vectors), intent(in) :: vectors
    end function

    integer(c_int32_t) function spmv_tune_prepare_vectors(op, operation, vectors) bind(c)
      import
      type(c_ptr), value :: op
      integer(c_int32_t), value :: operation
      type(spmv_tune_vectors), intent(in) :: vectors
    end function

    integer(c_int32_t) function spmv_tune_update(op, values, stream) bind(c)
      import
      type(c_ptr), value :: op, values, stream
    end function

    integer(c_int32_t) function spmv_tune_save_plan(op, operation, path) bind(c)
      import
      type(c_ptr), value :: op, path
      integer(c_int32_t), value :: operation
    end function

    type(c_ptr) function spmv_tune_graph(op) bind(c)
      import
      type(c_ptr), value :: op
    end function

    type(c_ptr) function spmv_tune_notes(op) bind(c)
      import
      type(c_ptr), value :: op
    end function

    type(c_ptr) function spmv_tune_last_error() bind(c)
      import
    end function

    type(c_ptr) function spmv_tune_version() bind(c)
      import
    end function
  end interface

contains

  ! A copy of the C string that one of the last four functions gave.
  function spmv_tune_text(c_string) result(text)
    type(c_ptr), intent(in) :: c_string
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(c_string) bind(c)
        import
        type(c_ptr), value :: c_string
      end function
    end interface

    call c_f_pointer(c_string, letters, [strlen(c_string)])
    text = transfer(letters, repeat(' ', size(letters)))
  end function
end module
