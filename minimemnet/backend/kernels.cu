// Each of these kernels computes one primitive of plain.py, for float32 arrays in C order.
// Thread i computes number i of the result, then strides on by the size of the grid.

#define KERNEL extern "C" __global__ void
#define FOR_EACH(i, n)                                                            \
    for (long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; i < (n); \
         i += (long long)gridDim.x * blockDim.x)

// sums[bag] = the sum of table[id] over the bag's T ids, without padding
KERNEL sum_bags(long long n, long long d, long long T, const float* table,
                const long long* ids, float* sums) {
    FOR_EACH(i, n) {
        float sum = 0;
        for (long long place = 0; place < T; place++) {
            long long id = ids[i / d * T + place];
            if (id != 0) sum += table[id * d + i % d];
        }
        sums[i] = sum;
    }
}

// d_rows[u] = the sum of d_sums[bag] over the bags that read row u. The host has sorted them, so
// every run adds in the same order.
KERNEL sum_gradients(long long n, long long d, const float* d_sums,
                     const long long* bags, const long long* starts,
                     float* d_rows) {
    FOR_EACH(i, n) {
        float sum = 0;
        for (long long k = starts[i / d]; k < starts[i / d + 1]; k++)
            sum += d_sums[bags[k] * d + i % d];
        d_rows[i] = sum;
    }
}

// Apply Adam to the given distinct rows of a table that has V rows. m_rate and v_rate are
// 1 - beta1 and 1 - beta2, and m_bias and v_bias are 1 - beta1^t and 1 - beta2^t.
KERNEL adam_rows(long long n, long long V, long long d, const long long* rows,
                 const float* g, float* w, float* m, float* v, float lr,
                 float m_rate, float v_rate, float m_bias, float v_bias,
                 float epsilon) {
    FOR_EACH(i, n) {
        long long row = rows[i / d];
        if (row < 0 || row >= V) continue;  // never write outside the table
        long long at = row * d + i % d;
        m[at] += m_rate * (g[i] - m[at]);
        v[at] += v_rate * (g[i] * g[i] - v[at]);
        w[at] -= lr * (m[at] / m_bias) / (sqrtf(v[at] / v_bias) + epsilon);
    }
}
