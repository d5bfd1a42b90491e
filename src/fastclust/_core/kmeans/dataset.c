#include "kmeans/dataset.h"

#include "kernels/distance.h"
#include "kernels/totals.h"
#include "kernels/widen.h"

enum { CALL_VALUES = 32 }; // to read one row apart costs as much as this many more values

static bool is_read_in_place(const fc_dataset *data) {
    const fc_rows *x = &data->rows;
    const bool is_wide = x->dtype == FC_FLOAT64 || x->dtype == FC_FLOAT32;
    return fc_is_sparse(x) || (is_wide && !x->list && !data->is_spherical);
}

fc_reader *fc_new_readers(fc_job *job, const fc_dataset *data, int workers, fc_index capacity) {
    const bool is_double = data->is_spherical || data->rows.dtype == FC_FLOAT64;
    const fc_rows rows = {.dtype = is_double ? FC_FLOAT64 : FC_FLOAT32, .d = data->rows.d};
    capacity = fc_min(capacity, data->rows.n);
    fc_reader *readers = FC_NEW(job, fc_reader, workers);
    for (int w = 0; w < workers && !fc_failed(job); w++) {
        readers[w] = (fc_reader){.data = data, .rows = rows};
        if (is_read_in_place(data))
            continue;
        readers[w].buffer =
            FC_ZEROS(job, char, (capacity * rows.d * fc_dtype_size(rows.dtype)));
        readers[w].is_read = FC_NEW(job, bool, capacity);
    }
    return readers;
}

void fc_seek(fc_reader *reader, fc_range block) {
    const fc_dataset *data = reader->data;
    reader->range = block;
    reader->weights = data->weights ? data->weights + block.begin : NULL;
    if (reader->buffer) {
        reader->rows.values = reader->buffer;
        reader->rows.n = fc_length(block);
        memset(reader->is_read, 0, (size_t)fc_length(block));
    } else {
        reader->rows.values = fc_row_bytes(&data->rows, block.begin);
        reader->rows.n = data->rows.n - block.begin;
    }
}

static void read_doubles(const fc_dataset *data, fc_range run, double *out) {
    fc_widen()->to_float64(&data->rows, run, out, data->rows.d);
    if (data->is_spherical && !fc_is_sparse(&data->rows))
        fc_distance()->unit_rows(out, fc_length(run), data->rows.d, NULL, false, out);
}

static void read_run(fc_reader *reader, fc_index first, fc_index count) {
    const fc_index d = reader->rows.d;
    const fc_range run = {reader->range.begin + first, reader->range.begin + first + count};
    if (reader->rows.dtype == FC_FLOAT64)
        read_doubles(reader->data, run, (double *)reader->buffer + first * d);
    else
        fc_widen()->to_float32(&reader->data->rows, run, (float *)reader->buffer + first * d,
                               d);
    memset(reader->is_read + first, true, (size_t)count);
}

void fc_read_row(fc_reader *reader, fc_index i) {
    if (reader->buffer && !reader->is_read[i])
        read_run(reader, i, 1);
}

void fc_read_rows(fc_reader *reader, fc_row_list rows) {
    if (!reader->buffer)
        return;
    const fc_index d = reader->rows.d, length = fc_length(reader->range);
    fc_index unread = 0;
    for (fc_index at = 0; at < rows.count; at++)
        unread += !reader->is_read[fc_listed_row(rows, at)];
    if (unread * (d + CALL_VALUES) > length * d)
        read_run(reader, 0, length);
    else if (unread > 0)
        for (fc_index at = 0; at < rows.count; at++)
            fc_read_row(reader, fc_listed_row(rows, at));
}

const fc_rows *fc_read_block(fc_reader *reader, fc_range block) {
    fc_seek(reader, block);
    if (reader->buffer)
        read_run(reader, 0, fc_length(block));
    return &reader->rows;
}

double fc_read_cost(const fc_dataset *data) {
    const double d = (double)data->rows.d;
    if (is_read_in_place(data))
        return 0;
    return data->is_spherical ? 8 + 0.6 * d : 0.1 * d;
}

void fc_get_row(const fc_dataset *data, fc_index i, double *out) {
    read_doubles(data, (fc_range){i, i + 1}, out);
}

void fc_find_origin(fc_job *job, const fc_dataset *data, double *origin) {
    const fc_index n = data->rows.n, d = data->rows.d, count = fc_min(n, FC_MEDIAN_ROWS);
    double *values = FC_NEW(job, double, (count * d));
    if (fc_failed(job))
        return;
    for (fc_index i = 0; i < count; i++)
        fc_get_row(data, i * n / count, values + i * d);
    const fc_rows few = fc_dense_rows(values, count, d);
    memset(origin, 0, (size_t)fc_origin_length(d) * sizeof(double));
    fc_totals()->medians(&few, origin);
}

fc_copy_format fc_byte_format(fc_index d, const double *origin, double scale,
                              float *scaled_origin) {
    for (fc_index j = 0; j < fc_origin_length(d); j++)
        scaled_origin[j] = (float)(origin[j] * scale);
    return (fc_copy_format){FC_BYTE_COPY, d, origin, scale, scaled_origin};
}

void fc_copy_block(fc_reader *reader, const fc_copy_format *format, char *copies) {
    const fc_index count = fc_length(reader->range);
    const fc_index size = fc_copy_size(format->precision, format->d);
    fc_read_rows(reader, (fc_row_list){.count = count});
    for (fc_index i = 0; i < count; i++)
        fc_rounding()->round_row(format, &reader->rows, i, (fc_copy *)(copies + i * size));
}
