// The C half of layout.f90.
#include "support.h"

void check_layout(const spmv_tune_csr* a, const spmv_tune_options* options, const spmv_tune_vectors* vectors,
                  const size_t sizes[3]) {
  CHECK(sizes[0] == sizeof *a && sizes[1] == sizeof *options && sizes[2] == sizeof *vectors);
  // Programs that are already built rely on these.
  CHECK(sizeof *a == 128 && sizeof *options == 160 && sizeof *vectors == 40);

  CHECK(a->rows == 1 && a->cols == 2 && a->offsets == (void*)3 && a->columns == (void*)4 && a->values == (void*)5);
  CHECK(a->offset_type == 6 && a->column_type == 7 && a->value_type == 8 && a->index_base == 9 && a->transposed == 10);
  CHECK(a->memory == 11 && a->entries == 12 && a->stream == (void*)13);

  CHECK(options->budget == 1 && options->plan == (char*)2 && options->adjoint_plan == (char*)3);
  CHECK(options->worker == (char*)4 && options->device == 5 && options->gpu == 6 && options->threads == 7);
  CHECK(options->adjoint == 8 && options->transpose == 9 && options->changing_values == 10);
  CHECK(options->deterministic == 11 && options->use_cache == 12 && options->stored == 13 && options->vectors == 14);
  CHECK(options->order == 15);

  CHECK(vectors->count == 1 && vectors->order == 2 && vectors->x_leading == 3 && vectors->y_leading == 4);
}
