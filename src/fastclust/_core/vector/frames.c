// The centres from which the sieve measures its float32 coordinates.
//
// The error of an estimate grows with the square of the distance from the centre. One centre
// serves most data, but a tight group far from it would be a blur, and so gets its own. Any
// choice gives the same tree; a poor one only leaves more work to float64.
#include "base/random.h"
#include "base/sort.h"
#include "base/threads.h"
#include "vector/sieve.h"

enum { MEDIAN_OF = 15, MAX_SCOUTS = 256 };

static double median(fc_job *job, fc_best sample[MEDIAN_OF]) {
    fc_sort(job, sample, MEDIAN_OF);
    return sample[MEDIAN_OF / 2].value;
}

static double gap(const fc_sieve *s, const double *x, const double *y) {
    return fc_screen()->gap(x, NULL, y, NULL, s->search.clusters->points.d);
}

// Medians are not dragged off by outliers.
static void choose_first_frame(fc_sieve *s, double *centre) {
    const fc_clusters *c = s->search.clusters;
    const double *points[MEDIAN_OF];
    fc_best sample[MEDIAN_OF] = {0};
    for (fc_index i = 0; i < MEDIAN_OF; i++)
        points[i] = fc_anchor(c, i * c->count / MEDIAN_OF);
    for (fc_index k = 0; k < c->points.d; k++) {
        for (fc_index i = 0; i < MEDIAN_OF; i++)
            sample[i].value = points[i][k];
        centre[k] = median(c->job, sample);
    }
    for (fc_index i = 0; i < MEDIAN_OF; i++)
        sample[i].value = gap(s, points[i], centre);
    s->scale = ldexp(1, -ilogb(fc_greater(median(c->job, sample), 0x1p-800)) / 2);
    s->centres[s->frames++] = centre;
}

static fc_best nearest_centre(const fc_sieve *s, const double *point) {
    fc_best nearest = FC_NO_BEST;
    for (fc_index frame = 0; frame < s->frames; frame++)
        nearest = fc_better((fc_best){gap(s, point, s->centres[frame]), frame}, nearest);
    return nearest;
}

// A scout becomes a centre if no centre so far could tell it well from two earlier scouts. They
// are few enough that a group of less than a strip seldom holds three.
static void add_frames(fc_sieve *s) {
    const fc_clusters *c = s->search.clusters;
    const fc_index count = fc_min(c->count / 32, MAX_SCOUTS);
    const double *scouts[MAX_SCOUTS];
    uint64_t state = 0;
    for (fc_index i = 0; i < count && s->frames < FC_FRAMES && fc_proceed(c->job, 0); i++) {
        scouts[i] = fc_anchor(c, i * c->count / count + fc_draw(&state, c->count / count));
        double blur = 8 * s->blur * nearest_centre(s, scouts[i]).value;
        int mates = 0;
        for (fc_index other = 0; other < i && mates < 2; other++)
            mates += gap(s, scouts[i], scouts[other]) < blur;
        if (mates == 2)
            s->centres[s->frames++] = scouts[i];
    }
}

static void assign_frames(void *context, fc_index task, int worker) {
    (void)worker;
    fc_sieve *s = context;
    const fc_clusters *c = s->search.clusters;
    fc_range slots = fc_chunk(task, FC_STRIP, c->count);
    for (fc_index slot = slots.begin; slot < slots.end; slot++)
        s->frame[slot] = (uint8_t)nearest_centre(s, fc_anchor(c, slot)).index;
}

static void measure_radii(fc_sieve *s) {
    const fc_clusters *c = s->search.clusters;
    for (fc_index slot = 0; slot < c->count && (slot % 1024 || fc_proceed(c->job, 0)); slot++) {
        const int frame = s->frame[slot];
        double radius = s->scale * sqrt(gap(s, fc_anchor(c, slot), s->centres[frame]));
        s->radii[frame] = fc_greater(radius, s->radii[frame]);
    }
}

void fc_frames_open(fc_sieve *s) {
    const fc_clusters *c = s->search.clusters;
    const fc_index n = c->count, d = c->points.d;
    double *centre = FC_NEW(c->job, double, d);
    s->frame = FC_ZEROS(c->job, uint8_t, n);
    if (fc_failed(c->job))
        return;
    s->blur = (float)fc_lesser(64 * fc_screen_error(d), 1.0 / 64);
    choose_first_frame(s, centre);
    add_frames(s);
    if (s->frames > 1) {
        int workers = fc_start_workers(c->job, 0.2 * (double)(n * d * s->frames));
        fc_parallel(c->job, workers, fc_chunks(n, FC_STRIP), assign_frames, s);
        if (c->component)
            measure_radii(s);
    }

    s->lightest = c->component ? 0.5 : 0;
    for (fc_index slot = 0; slot < n && !c->component; slot++)
        s->lightest = fc_greater(c->lightness[slot], s->lightest);
    s->unit = s->scale * s->scale * s->lightest;
}
