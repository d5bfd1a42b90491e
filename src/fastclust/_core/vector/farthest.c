// The farthest pair by branch and bound, with the dendrogram as its own bounding hierarchy:
// complete linkage makes compact clusters, so their boxes are tight. A call takes about
// log(size) steps in low dimension, and up to the product of the sizes in high.
//
// Rounding is monotone, so a bound holds for the computed distances too, and between two points
// it is their distance, with SciPy's bits.
#include "vector/farthest.h"

#include "distance/moments.h"

// Up to EAGER waiting pairs, the more promising half goes first. Beyond, the smaller half does,
// which can happen at most 63 times over on each side.
enum { EAGER = 128, STACK = EAGER + 2 * 64 };

enum { POLL_WORK = 1 << 11 };

typedef struct node {
    const struct node *parts[2]; // the smaller first; NULL in a point
    double height;               // negative in a point
    double radius;               // squared, of a ball about the middle that holds the members
    fc_index size;
    double box[]; // low and high, feature after feature
} node;

struct fc_family {
    fc_job *job;
    fc_index d, bytes;
    char *nodes;
    double *middle; // of the box around all the points
};

typedef struct {
    const node *a, *b;
    double bound;
} pairing;

static node *node_at(const fc_family *family, fc_index number) {
    return (node *)(family->nodes + number * family->bytes);
}

static double *middle_of(fc_job *job, fc_points points) {
    const fc_index d = points.d;
    double *low = FC_NEW(job, double, 3 * d);
    if (!low)
        return NULL;
    fc_extremes(job, points.rows, points.n, d, low);
    const double *high = low + d;
    for (fc_index k = 0; k < d; k++)
        low[k] = (low[k] + high[k]) / 2;
    return low;
}

fc_family *fc_family_new(fc_job *job, fc_points points) {
    fc_family *family = FC_NEW(job, fc_family, 1);
    size_t bytes = sizeof(node) + 2 * (size_t)points.d * sizeof(double);
    if (family)
        *family =
            (fc_family){job, points.d, (fc_index)bytes,
                        fc_allocate(job, 2 * points.n, bytes, false), middle_of(job, points)};
    return family;
}

void fc_family_add_point(fc_family *family, fc_index number, const double *point) {
    node *leaf = node_at(family, number);
    *leaf = (node){.height = -1, .size = 1};
    for (fc_index k = 0; k < family->d; k++) {
        leaf->box[2 * k] = leaf->box[2 * k + 1] = point[k];
        leaf->radius += (point[k] - family->middle[k]) * (point[k] - family->middle[k]);
    }
}

void fc_family_add_union(fc_family *family, fc_index number, fc_index a, fc_index b,
                         double height) {
    node *whole = node_at(family, number);
    const node *x = node_at(family, a), *y = node_at(family, b);
    bool swap = y->size < x->size;
    *whole = (node){{swap ? y : x, swap ? x : y},
                    height,
                    fc_greater(x->radius, y->radius),
                    x->size + y->size};
    for (fc_index k = 0; k < 2 * family->d; k += 2) {
        whole->box[k] = fc_lesser(x->box[k], y->box[k]);
        whole->box[k + 1] = fc_greater(x->box[k + 1], y->box[k + 1]);
    }
}

// On a sphere, countless pairs are almost the farthest, and the corners of boxes stick out too
// far to rank them. About the middle, |x - y|^2 = 2 |x|^2 + 2 |y|^2 - |x + y|^2 bounds them
// well.
static double bound_across(const fc_family *family, const node *a, const node *b) {
    double bound = 2 * (a->radius + b->radius) * (1 + (double)(family->d + 4) * 0x1p-50);
    for (fc_index k = 0; k < family->d; k++) {
        const double middle = family->middle[k];
        double low = (a->box[2 * k] - middle) + (b->box[2 * k] - middle);
        double high = (a->box[2 * k + 1] - middle) + (b->box[2 * k + 1] - middle);
        double sum = fc_greater(fc_greater(low, -high), 0);
        bound -= sum * sum;
    }
    return bound;
}

// Boxes touch their members, so some pair is as far apart as they are along any one feature.
FC_INLINE pairing pair_up(const fc_family *family, const node *a, const node *b,
                          double *attained) {
    double bound = 0;
    for (fc_index k = 0; k < 2 * family->d; k += 2) {
        double span = fc_greater(a->box[k + 1] - b->box[k], b->box[k + 1] - a->box[k]);
        bound += span * span;
        *attained = fc_greater(*attained, span * span);
    }
    if (bound > a->radius + b->radius)
        bound = fc_lesser(bound_across(family, a, b), bound);
    return (pairing){a, b, bound};
}

double fc_farthest(const fc_family *family, fc_index a, fc_index b, double limit, int worker) {
    const fc_index d = family->d;
    double attained = 0;
    pairing waiting[STACK],
        p = pair_up(family, node_at(family, a), node_at(family, b), &attained);
    for (fc_index depth = 0, work = 0; attained <= limit;) {
        bool first = p.a->height > p.b->height;
        const node *wide = first ? p.a : p.b, *other = first ? p.b : p.a;
        if (p.bound > attained && wide->size > 1) {
            pairing small = pair_up(family, wide->parts[0], other, &attained);
            pairing large = pair_up(family, wide->parts[1], other, &attained);
            bool swap = depth < EAGER && large.bound > small.bound;
            p = swap ? large : small, waiting[depth] = swap ? small : large;
            depth += waiting[depth].bound > attained;
            if ((work += d) > POLL_WORK && (work = 0, !fc_proceed(family->job, worker)))
                return attained;
            continue;
        }
        attained = fc_greater(attained, p.bound);
        if (depth == 0)
            break;
        p = waiting[--depth];
    }
    return attained <= limit ? attained : INFINITY;
}
