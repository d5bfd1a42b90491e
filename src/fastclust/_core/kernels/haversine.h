// The angle between two places on a sphere, as hooks for metric_loop.h.
//
// A row holds the place's unit vector, and then its latitude, its longitude and the cosine of
// its latitude. The fast formula reads the vectors, and is good to a few roundings of 1 at
// every angle, antipodes included. Close places need more, so the careful one takes differences
// of the coordinates themselves.
#pragma once

#include "kernels/metrics.h"

enum { LATITUDE = 3, LONGITUDE, COS_LATITUDE, HAVERSINE_COLUMNS };

#define PI_HIGH 0x1.921fb54442d18p1
#define PI_LOW 0x1.1a62633145c07p-53

// The squared chords from x to y, and to the antipode of y.
STEP(add_chords) {
    if (f.k >= LATITUDE)
        return;
    const vec to_place = f.x - f.y, to_antipode = f.x + f.y;
    t->a += to_place * to_place;
    t->b += to_antipode * to_antipode;
}

// The chords are 2 sin(angle / 2) and 2 cos(angle / 2), which give the tangent of angle / 4.
FINISH(as_angle) {
    const vec shorter = root(lesser(t->a, t->b)), longer = root(greater(t->a, t->b));
    const vec acute = 4 * small_arctangent(shorter / (2 + longer));
    return choose(t->a <= t->b, acute, PI_HIGH - acute);
}

// x - y, less whole turns. Across the date line the plain difference would lose its last digits
// just when they matter, so they are kept aside (Knuth's two-sum).
FC_INLINE vec longitude_difference(vec x, vec y) {
    const vec rounded = x - y, y_part = x - rounded;
    const vec lost = (x - (rounded + y_part)) + (y_part - y);
    const vec turns = nearest_whole(rounded * (0.5 / PI_HIGH));
    return ((rounded - turns * (2 * PI_HIGH)) - turns * (2 * PI_LOW)) + lost;
}

FC_INLINE vec haversine_of(vec angle) {
    const vec half_chord = sine(0.5 * angle);
    return half_chord * half_chord;
}

STEP(add_haversines) {
    if (f.k == LATITUDE)
        t->a = haversine_of(f.x - f.y);
    if (f.k == LONGITUDE)
        t->b = haversine_of(longitude_difference(f.x, f.y));
    if (f.k == COS_LATITUDE)
        t->a += t->b * (f.x * f.y);
}

FINISH(as_small_angle) {
    const vec haversine = absolute(t->a); // a latitude may be rounded to just beyond a pole
    return 4 * small_arctangent(root(haversine) / (1 + root(1 - haversine)));
}
