// The three primitives of plain.py, each as one kernel, for float32 arrays in C order.
// Thread i computes number i of the result, then strides on by the size of the grid.

#define FOR_EACH(i, n)                                                            \
    for (long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; i < (n); \
         i += (long long)gridDim.x * blockDim.x)

// sums[bag] = the sum of table[id] over the bag's T ids, without padding
extern "C" __global__ void sum_bags(long long n, long long d, long long T, const float* table,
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

// d_rows[row_of_id[k]] += d_sums[bag_of_id[k]] for every real id k; d_rows starts at zero
extern "C" __global__ void sum_gradients(long long n, long long d, const float* d_sums,
                                         const long long* bag_of_id, const long long* row_of_id,
                                         float* d_rows) {
    FOR_EACH(i, n) {
        atomicAdd(&d_rows[row_of_id[i / d] * d + i % d], d_sums[bag_of_id[i / d] * d + i % d]);
    }
}

// Adam on the given distinct rows; m_bias and v_bias are 1 - beta1^t and 1 - beta2^t
extern "C" __global__ void adam_rows(long long n, long long d, const long long* rows,
                                     const float* g, float* w, float* m, float* v, float lr,
                                     float m_rate, float v_rate, float m_bias, float v_bias,
                                     float epsilon) {
    FOR_EACH(i, n) {
        long long at = rows[i / d] * d + i % d;
        m[at] += m_rate * (g[i] - m[at]);
        v[at] += v_rate * (g[i] * g[i] - v[at]);
        w[at] -= lr * (m[at] / m_bias) / (sqrtf(v[at] / v_bias) + epsilon);
    }
}
