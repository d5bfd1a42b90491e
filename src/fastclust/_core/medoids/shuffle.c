#include "medoids/shuffle.h"

// Seeded results depend on this length, so it must not follow the size of a tile.
enum { RUN = 64 };

void fc_shuffle(fc_index *items, fc_index count, fc_index wanted, const double *uniforms) {
    for (fc_index at = 0; at < wanted; at++) {
        const bool in_range = uniforms[at] >= 0 && uniforms[at] < 1;
        const fc_index other =
            at + (in_range ? (fc_index)(uniforms[at] * (double)(count - at)) : 0);
        const fc_index item = items[other];
        items[other] = items[at];
        items[at] = item;
    }
}

fc_index fc_uniforms_for_candidates(fc_index count) { return count / RUN + count; }

void fc_shuffle_candidates(fc_job *job, const fc_index *candidates, fc_index count,
                           const double *uniforms, fc_index *out) {
    const fc_index full_runs = count / RUN; // the short one after them stays last
    fc_index *runs = FC_NEW(job, fc_index, full_runs + 1);
    if (!runs)
        return;
    for (fc_index run = 0; run <= full_runs; run++)
        runs[run] = run;
    fc_shuffle(runs, full_runs, full_runs, uniforms);
    for (fc_index place = 0; place <= full_runs; place++) {
        const fc_range run = fc_chunk(runs[place], RUN, count);
        fc_index *to = out + place * RUN;
        memcpy(to, candidates + run.begin, (size_t)fc_length(run) * sizeof *to);
        fc_shuffle(to, fc_length(run), fc_length(run), uniforms + full_runs + place * RUN);
    }
}
