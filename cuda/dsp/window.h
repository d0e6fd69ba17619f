/* Windows in closed form, in double precision. */
#ifndef GD_DSP_WINDOW_H
#define GD_DSP_WINDOW_H

#include <gpudsp/types.h>
#include <stdbool.h>

enum { gd_window_max_terms = 5 };

/*
 * Every window is a Kaiser window times a sum of cosines times a Tukey taper. A named
 * window uses one of the three, and leaves the others at 1.
 */
typedef struct {
    double beta;
    double cosines[gd_window_max_terms];
    double taper; /* Tukey's share of the length that falls away */
    bool triangle;
} gd_window;

static inline gd_window gd_kaiser(double beta)
{
    return (gd_window){ .beta = beta, .cosines = { 1.0 } };
}

/* By SciPy's name. Only "kaiser" and "tukey" use the parameter. */
gpudsp_status gd_window_named(const char* name, double parameter, gd_window* window);

/* The window at x in [-1, 1], times I0(beta). */
double gd_window_at(const gd_window* window, double x);

#endif
