#include "neighbors/space.h"

#include "kernels/reductions.h"
#include "kernels/widen.h"

enum { VALUES_PER_RUN = 1 << 12, RUNS_PER_POLL = 1 << 10 };

// The largest magnitude of `count` values from the start of a row, or infinity if any is not
// finite. They may run on into later rows, unless those are on a list.
static double magnitude_from(fc_job *job, const fc_rows *rows, fc_index row, fc_index count) {
    const fc_rows values = {fc_row_bytes(rows, row), rows->dtype, .n = count, .d = 1};
    double room[VALUES_PER_RUN];
    double largest = 0;
    for (fc_index r = 0; r < fc_chunks(count, VALUES_PER_RUN); r++) {
        const fc_range run = fc_chunk(r, VALUES_PER_RUN, count);
        const double *from = fc_float64_run(&values, run, room);
        const fc_extent extent = fc_reductions()->extent(from, fc_length(run));
        largest = extent.finite ? fc_greater(fc_largest(extent), largest) : INFINITY;
        if ((r + 1) % RUNS_PER_POLL == 0 && !fc_proceed(job, 0))
            break;
    }
    return largest;
}

static double magnitude(fc_job *job, const fc_rows *rows) {
    if (!rows->list)
        return magnitude_from(job, rows, 0, rows->n * rows->d);
    double largest = 0;
    for (fc_index i = 0; i < rows->n; i++)
        largest = fc_greater(magnitude_from(job, rows, i, rows->d), largest);
    return largest;
}

// A row that is not finite is at no finite distance from the first.
static void blame_row(fc_job *job, const fc_rows *rows) {
    fc_index i = 0;
    while (i < rows->n - 1 && magnitude_from(job, rows, i, rows->d) < INFINITY)
        i++;
    job->culprits[0] = 0;
    job->culprits[1] = fc_max(i, 1);
    fc_fail(job, FC_NOT_FINITE);
}

// Brings the largest coordinate to 2^400, if it is out of range. That leaves the most room for
// small differences beside an outlier.
static double unit_for(double largest) {
    if (largest == 0 || (largest > 0x1p-100 && largest < 0x1p400))
        return 1;
    return ldexp(1, (int)fc_min(399 - ilogb(largest), 900));
}

fc_space fc_space_of(fc_job *job, const fc_source *source, const fc_rows *outside) {
    const fc_space none = {.geometry = FC_NO_GEOMETRY};
    const fc_metric *metric = &source->metric;
    if (source->stored || metric->geometry == FC_NO_GEOMETRY || metric->d == 0)
        return none;
    fc_space space = {.geometry = metric->geometry,
                      .d = metric->geometry == FC_GREAT_CIRCLE ? 3 : metric->d,
                      .stretch = 1};
    if (space.geometry == FC_MINKOWSKI) {
        if (metric->weights)
            return none;
        space.stretch = pow((double)space.d, fc_greater(0.5 - 1 / metric->p, 0));
    }

    double largest = magnitude(job, &source->rows);
    if (largest == INFINITY && !outside && source->n > 1)
        blame_row(job, &source->rows);
    if (outside)
        largest = fc_greater(magnitude(job, outside), largest);
    const double heaviest =
        metric->weights ? fc_reductions()->extent(metric->weights, space.d).high : 1;
    if (!(heaviest > 0x1p-200 && heaviest < 0x1p200))
        return none;
    const double longest = largest * sqrt(heaviest);
    if (fc_greater(largest, longest) > 0x1p1000) // distances themselves might overflow
        return none;
    space.unit = unit_for(longest);
    if (space.unit != 1 && space.geometry != FC_EUCLIDEAN && space.geometry != FC_MINKOWSKI)
        return none;

    if (metric->weights || space.unit != 1) {
        double *scales = FC_NEW(job, double, space.d);
        for (fc_index k = 0; scales && k < space.d; k++)
            scales[k] = space.unit * (metric->weights ? sqrt(metric->weights[k]) : 1);
        space.scales = scales;
    }
    return space;
}

double fc_cost_inside(const fc_space *space, double distance) {
    if (space->geometry == FC_NO_GEOMETRY)
        return distance;
    if (space->geometry == FC_MINKOWSKI)
        return 0;
    double cost = fc_cost_at(space, fc_greater(distance - 0x1p-1020, 0));
    if (space->geometry == FC_GREAT_CIRCLE) {
        const double chord = 2 * sin(fc_lesser(distance, 3.14159) / 2) - 0x1p-47;
        cost = chord > 0 ? chord * chord : 0;
    }
    return cost * (1 - FC_COST_ERROR) - FC_TINY_COST;
}
