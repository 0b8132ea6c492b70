#include <stdint.h>

/* Eight floats at any address. gcc picks the instructions: AVX, SSE or NEON. */
typedef float lanes __attribute__((vector_size(32), aligned(4), may_alias));

void axpy(const float *x, const float *y, float *out, int64_t n, float a) {
    int64_t i = 0;
    for (; i + 8 <= n; i += 8)
        *(lanes *)(out + i) = a * *(const lanes *)(x + i) + *(const lanes *)(y + i);
    for (; i < n; i++)
        out[i] = a * x[i] + y[i];
}

/* The mistake: the last vector runs past the end. */
void axpy_without_tail(const float *x, const float *y, float *out, int64_t n, float a) {
    for (int64_t i = 0; i < n; i += 8)
        *(lanes *)(out + i) = a * *(const lanes *)(x + i) + *(const lanes *)(y + i);
}
