#include "density/edge_lists.h"

#include "base/sort.h"
#include "distance/block.h"

void fc_list_edges(fc_job *job, const fc_index *rows, const double *distances, fc_index count,
                   fc_index n, fc_index *starts, fc_best *lists) {
    fc_index *next = FC_ZEROS(job, fc_index, n);
    double unpolled = 0;
    for (fc_index e = 0; e < count && next && fc_proceed_after(job, 0, 5, &unpolled); e++)
        next[rows[e]]++;
    if (fc_failed(job))
        return;
    starts[0] = 0;
    for (fc_index row = 0; row < n; row++) {
        starts[row + 1] = starts[row] + next[row];
        next[row] = starts[row];
    }
    for (fc_index e = 0; e < count && fc_proceed_after(job, 0, 10, &unpolled); e++)
        lists[next[rows[e]]++] = (fc_best){distances[e], e};
    for (fc_index row = 0; row < n && !fc_failed(job); row++) {
        const fc_index length = starts[row + 1] - starts[row];
        fc_sort(job, lists + starts[row], length);
        fc_proceed_after(job, 0, 20 * (double)length, &unpolled);
    }
}
