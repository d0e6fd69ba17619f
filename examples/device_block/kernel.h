#pragma once

// Queues out[i] = the mean of |x|^2 over the i-th `length` complex samples, for i < n.
void queue_mean_power(
    int device, void* stream, const void* in, float* out, int n, int length);
