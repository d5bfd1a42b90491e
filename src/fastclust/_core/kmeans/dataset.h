// The rows that k-means clusters, and a reader that shows them to the kernels a block at a
// time.
//
// Plain float32 and float64 rows are read where they lie. Others are widened, and for spherical
// k-means scaled to length 1, into a buffer of one block, and only when a kernel needs them.
// Sparse rows have kernels of their own (sparse.h), and never pass through a buffer.
#pragma once

#include "base/job.h"
#include "kernels/rounding.h"
#include "kernels/row_list.h"

typedef struct {
    fc_rows rows;          // on no list, if they are sparse
    const double *weights; // at most 1; NULL if all are 1
    bool is_spherical;     // dense rows are to be scaled; sparse ones must have been
    double largest;        // magnitude of a value as it is read; NaN if the rows are unchecked
} fc_dataset;

typedef struct {
    _Alignas(64) const fc_dataset *data;
    fc_range range;
    fc_rows rows;          // row i is row range.begin + i, once it has been read
    const double *weights; // likewise
    char *buffer;          // NULL if the rows are read where they lie
    bool *is_read;
} fc_reader;

// One reader for each worker, for blocks of up to `capacity` rows.
fc_reader *fc_new_readers(fc_job *job, const fc_dataset *data, int workers, fc_index capacity);

// Moves to another block.
void fc_seek(fc_reader *reader, fc_range block);

// These number the rows from the start of the block.
void fc_read_row(fc_reader *reader, fc_index i);
void fc_read_rows(fc_reader *reader, fc_row_list rows);

// Moves to a block, and reads all of it.
const fc_rows *fc_read_block(fc_reader *reader, fc_range block);

// How many values a row holds, on average and rounded up.
FC_INLINE fc_index fc_row_length(const fc_rows *x) {
    return fc_is_sparse(x) ? x->starts[x->n] / x->n + 1 : x->d;
}

// Nanoseconds to read a row.
double fc_read_cost(const fc_dataset *data);

// Writes one row as the kernels would see it.
void fc_get_row(const fc_dataset *data, fc_index i, double *out);

// The values in an origin, with its padding.
FC_INLINE fc_index fc_origin_length(fc_index d) { return fc_round_up(d, 16); }

// Writes a point amid the rows that outliers do not move: the medians of a few rows' columns.
void fc_find_origin(fc_job *job, const fc_dataset *data, double *origin);

// Values under this share of the largest are too small for the filters to tell them apart.
#define FC_FAR_BELOW 0x1p-64

// The format of byte copies about that origin. It also fills in `scaled_origin`.
fc_copy_format fc_byte_format(fc_index d, const double *origin, double scale,
                              float *scaled_origin);

// Writes the copies of the whole block that the reader is at.
void fc_copy_block(fc_reader *reader, const fc_copy_format *format, char *copies);
