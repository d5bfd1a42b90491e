// float32 copies of the centroids, as rows and as the columns that a sweep runs over.
//
// With x and y the rounded centroids, the squared gap is |x|^2 + |y|^2 - 2 x . y. A cluster's
// floor is its |x|^2 plus its spread, less enough to cover every rounding on the way, so that
// each estimate is a lower bound on the float64 cost. docs/large.md has the proof.
#include "base/random.h"
#include "base/threads.h"
#include "vector/sieve.h"

double fc_sieve_round(const fc_sieve *s, fc_index slot, fc_index frame, float *out) {
    const fc_centroid x = fc_sieve_centroid(s, slot);
    return fc_screen()->narrow(x.anchor, x.offset, s->centres[frame], s->scale,
                               s->search.clusters->points.d, out);
}

float fc_sieve_floor(const fc_sieve *s, fc_index slot, double squared_length) {
    const fc_clusters *c = s->search.clusters;
    const fc_index d = c->points.d;
    const double *offset = s->offset[slot], square = s->scale * s->scale;
    double size = squared_length;
    double slack = 0x1p-100;
    if (offset != s->zeros) {
        size += fc_lesser(square * c->spread[slot], 0x1p100);
        slack += 0x1p-72 * square * fc_screen()->gap(offset, NULL, s->zeros, NULL, d);
    }
    return (float)((1 - fc_screen_error(d)) * size - fc_lesser(slack, 0x1p110));
}

static void round_slot(fc_sieve *s, fc_index slot) {
    float *row = s->rows + slot * s->search.clusters->points.d;
    s->floors[slot] = fc_sieve_floor(s, slot, fc_sieve_round(s, slot, s->frame[slot], row));
}

static void round_strip(void *context, fc_index task, int worker) {
    (void)worker;
    fc_sieve *s = context;
    fc_range slots = fc_chunk(task, FC_STRIP, s->columns);
    for (fc_index slot = slots.begin; slot < slots.end; slot++)
        round_slot(s, slot);
}

// Packs one column, or a whole panel. Those past the last repeat column 0, and never pass.
FC_INLINE void pack_columns(fc_sieve *s, fc_index first, fc_index count) {
    const fc_clusters *c = s->search.clusters;
    const fc_index d = c->points.d, panel = fc_screen()->panel;
    const float *rows[FC_STRIP];
    for (fc_index column = first; column < first + count; column++) {
        const bool is_real = column < s->columns;
        const fc_index slot = s->slot[is_real ? column : 0];
        rows[column - first] = s->rows + slot * d;
        s->floor[column] = is_real ? s->floors[slot] : NAN;
        s->lightness[column] = c->component ? 1 : (float)(c->lightness[slot] / s->lightest);
        if (is_real)
            s->column[slot] = (int32_t)column;
    }
    float *to = s->panels + (first - first % panel) * d + first % panel;
    if (count == panel)
        fc_screen()->pack(rows, d, to);
    else
        for (fc_index k = 0; k < d; k++)
            to[k * panel] = rows[0][k];
}

static void pack_strip(void *context, fc_index task, int worker) {
    (void)worker;
    for (fc_index first = 0, panel = fc_screen()->panel; first < FC_STRIP; first += panel)
        pack_columns(context, task * FC_STRIP + first, panel);
}

static void for_each_strip(fc_sieve *s, fc_task *task) {
    const fc_clusters *c = s->search.clusters;
    int workers = fc_start_workers(c->job, 0.5 * (double)(s->columns * c->points.d));
    fc_parallel(c->job, workers, fc_chunks(s->columns, FC_STRIP), task, s);
}

static void find_borders(fc_sieve *s) {
    memset(s->borders, 0, sizeof s->borders);
    for (fc_index column = 0; column < s->columns; column++)
        s->borders[s->frame[s->slot[column]] + 1]++;
    for (fc_index frame = 0; frame < s->frames; frame++)
        s->borders[frame + 1] += s->borders[frame];
}

// In sorted data each column would beat all before it, so those of a frame are shuffled.
static void deal_columns(fc_sieve *s) {
    for (fc_index slot = 0; slot < s->columns; slot++)
        s->slot[slot] = (int32_t)slot;
    find_borders(s);
    fc_index dealt[FC_FRAMES] = {0};
    uint64_t state = 0;
    for (fc_index slot = 0; slot < s->columns; slot++) {
        int32_t *own = s->slot + s->borders[s->frame[slot]];
        fc_index last = dealt[s->frame[slot]]++, place = fc_draw(&state, last + 1);
        own[last] = own[place], own[place] = (int32_t)slot;
    }
}

void fc_columns_open(fc_sieve *s) {
    const fc_clusters *c = s->search.clusters;
    fc_job *job = c->job;
    const fc_index n = c->count, d = c->points.d, room = fc_round_up(n, FC_STRIP);
    s->rows = FC_NEW(job, float, n *d), s->panels = FC_NEW(job, float, room *d);
    s->floors = FC_NEW(job, float, n), s->floor = FC_NEW(job, float, room);
    s->lightness = FC_NEW(job, float, room), s->limit = FC_ZEROS(job, float, room);
    s->column = FC_NEW(job, int32_t, n), s->slot = FC_NEW(job, int32_t, n);
    s->label = c->component ? FC_ZEROS(job, int32_t, room) : NULL;
    if (fc_failed(job))
        return;
    s->columns = n;
    deal_columns(s);
    for_each_strip(s, round_strip);
    for_each_strip(s, pack_strip);
}

void fc_columns_update(fc_sieve *s, fc_pair pair) {
    round_slot(s, pair.kept);
    pack_columns(s, s->column[pair.kept], 1);
    s->floor[s->column[pair.gone]] = NAN;
}

void fc_columns_tidy(fc_sieve *s, fc_index n_rows) {
    const fc_clusters *c = s->search.clusters;
    if (c->component) {
        for (fc_index k = 0; k < s->columns; k++)
            s->label[k] = (int32_t)c->component[s->slot[k]];
    } else if ((s->columns - fc_live(c)) * fc_max(n_rows, 256) > 24 * s->columns) {
        fc_index kept = 0;
        for (fc_index k = 0; k < s->columns; k++) {
            s->slot[kept] = s->slot[k];
            kept += c->born[s->slot[k]] != FC_DEAD;
        }
        s->columns = kept;
        find_borders(s);
        for_each_strip(s, pack_strip);
    }
}
