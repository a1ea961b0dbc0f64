// Each of these kernels computes one primitive of plain.py, for arrays in C order.
// Thread i computes number i of the result, then strides on by the size of the grid. No two
// threads write to one place, so there are no races, and every run adds in the same order.
//
// `Real` is float in training, and double when gradients are checked. The shapes are B questions,
// M bags for each, T ids in a bag, U distinct rows and d columns. Id 0 is padding.

#define KERNEL extern "C" __global__ void
#define FOR_EACH(i, n)                                                            \
    for (long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; i < (n); \
         i += (long long)gridDim.x * blockDim.x)

// Reading a table through its bags

// sizes[bag] = the number of the bag's ids that are not padding, but at least 1
KERNEL bag_sizes(long long n, long long T, const long long* ids, float* sizes) {
    FOR_EACH(bag, n) {
        long long size = 0;
        for (long long place = 0; place < T; place++) size += ids[bag * T + place] != 0;
        sizes[bag] = size == 0 ? 1 : size;
    }
}

// sums[bag] = the sum of table[id] over the bag's T ids, without padding
KERNEL sum_bags(long long n, long long d, long long T, const Real* table,
                const long long* ids, Real* sums) {
    FOR_EACH(i, n) {
        Real sum = 0;
        for (long long place = 0; place < T; place++) {
            long long id = ids[i / d * T + place];
            if (id != 0) sum += table[id * d + i % d];
        }
        sums[i] = sum;
    }
}

// means[bag] = the same sum, divided by the bag's size
KERNEL mean_bags(long long n, long long d, long long T, const Real* table,
                 const long long* ids, const float* sizes, Real* means) {
    FOR_EACH(i, n) {
        long long bag = i / d, column = i % d;
        Real sum = 0;
        for (long long place = 0; place < T; place++) {
            long long id = ids[bag * T + place];
            if (id != 0) sum += table[id * d + column];
        }
        means[i] = sum / sizes[bag];
    }
}

// dots[bag] = the dot product of the bag's sum and its question's vector
KERNEL dot_bags(long long n, long long d, long long T, long long M, const Real* table,
                const long long* ids, const Real* vectors, Real* dots) {
    FOR_EACH(bag, n) {
        const Real* vector = vectors + bag / M * d;
        Real dot = 0;
        for (long long place = 0; place < T; place++) {
            long long id = ids[bag * T + place];
            if (id == 0) continue;
            for (long long k = 0; k < d; k++) dot += table[id * d + k] * vector[k];
        }
        dots[bag] = dot;
    }
}

// blends[question] = the total of weights[bag] times the bag's sum, over the question's M bags
KERNEL blend_bags(long long n, long long d, long long T, long long M, const Real* table,
                  const long long* ids, const Real* weights, Real* blends) {
    FOR_EACH(i, n) {
        long long question = i / d, column = i % d;
        Real blend = 0;
        for (long long bag = question * M; bag < (question + 1) * M; bag++) {
            for (long long place = 0; place < T; place++) {
                long long id = ids[bag * T + place];
                if (id != 0) blend += weights[bag] * table[id * d + column];
            }
        }
        blends[i] = blend;
    }
}

// The gradient of a table. The host has sorted the bags by the rows that they read: row u is read
// by those from bags[starts[u]] to just before bags[starts[u + 1]].

// d_rows[u] = the sum of d_sums[bag] over the bags that read row u
KERNEL sum_gradients(long long n, long long d, const long long* bags,
                     const long long* starts, const Real* d_sums, Real* d_rows) {
    FOR_EACH(i, n) {
        Real sum = 0;
        for (long long k = starts[i / d]; k < starts[i / d + 1]; k++)
            sum += d_sums[bags[k] * d + i % d];
        d_rows[i] = sum;
    }
}

// d_rows[u] = the sum of d_means[bag] / sizes[bag] over the bags that read row u
KERNEL mean_gradients(long long n, long long d, const long long* bags, const long long* starts,
                      const float* sizes, const Real* d_means, Real* d_rows) {
    FOR_EACH(i, n) {
        long long u = i / d, column = i % d;
        Real sum = 0;
        for (long long k = starts[u]; k < starts[u + 1]; k++) {
            long long bag = bags[k];
            sum += d_means[bag * d + column] / sizes[bag];
        }
        d_rows[i] = sum;
    }
}

// d_rows[u] = the sum of weights[bag] times its question's vector, over the bags that read row u
KERNEL outer_gradients(long long n, long long d, const long long* bags, const long long* starts,
                       long long M, const Real* weights, const Real* vectors, Real* d_rows) {
    FOR_EACH(i, n) {
        long long u = i / d, column = i % d;
        Real sum = 0;
        for (long long k = starts[u]; k < starts[u + 1]; k++) {
            long long bag = bags[k];
            sum += weights[bag] * vectors[bag / M * d + column];
        }
        d_rows[i] = sum;
    }
}

// The attention

// dots[j] = q . p_j and squares[j] = p_j . p_j, for each of the B * M windows j
KERNEL dots_and_squares(long long n, long long d, long long M, const Real* q, const Real* p,
                        Real* dots, Real* squares) {
    FOR_EACH(j, n) {
        const Real* query = q + j / M * d;
        const Real* window = p + j * d;
        Real dot = 0, square = 0;
        for (long long k = 0; k < d; k++) {
            dot += query[k] * window[k];
            square += window[k] * window[k];
        }
        dots[j] = dot;
        squares[j] = square;
    }
}

// differences[j] = a_j q - c_j p_j, for each of the B * M windows j
KERNEL weighted_difference(long long n, long long d, long long M, const Real* a, const Real* q,
                           const Real* c, const Real* p, Real* differences) {
    FOR_EACH(i, n) {
        long long j = i / d, column = i % d;
        differences[i] = a[j] * q[j / M * d + column] - c[j] * p[i];
    }
}

// totals[question, k] = the sum of the question's values whose group is k, for K groups
KERNEL sum_by_group(long long n, long long K, long long M, const Real* values,
                    const long long* groups, Real* totals) {
    FOR_EACH(i, n) {
        long long question = i / K, group = i % K;
        Real total = 0;
        for (long long j = question * M; j < (question + 1) * M; j++) {
            if (groups[j] == group) total += values[j];
        }
        totals[i] = total;
    }
}

// Adam. m_rate and v_rate are 1 - beta1 and 1 - beta2, and m_bias and v_bias are 1 - beta1^t and
// 1 - beta2^t.

// Update one number of a weight, and its two moments, for the gradient g.
__device__ void adam(Real g, Real* w, Real* m, Real* v, Real lr, Real m_rate, Real v_rate,
                     Real m_bias, Real v_bias, Real epsilon) {
    *m += m_rate * (g - *m);
    *v += v_rate * (g * g - *v);
    *w -= lr * (*m / m_bias) / (sqrt(*v / v_bias) + epsilon);
}

// Apply Adam to a whole weight.
KERNEL adam_whole(long long n, const Real* g, Real* w, Real* m, Real* v, Real lr, Real m_rate,
                  Real v_rate, Real m_bias, Real v_bias, Real epsilon) {
    FOR_EACH(i, n) {
        adam(g[i], w + i, m + i, v + i, lr, m_rate, v_rate, m_bias, v_bias, epsilon);
    }
}

// Apply Adam to the given distinct rows of a table that has V rows.
KERNEL adam_rows(long long n, long long V, long long d, const long long* rows, const Real* g,
                 Real* w, Real* m, Real* v, Real lr, Real m_rate, Real v_rate, Real m_bias,
                 Real v_bias, Real epsilon) {
    FOR_EACH(i, n) {
        long long row = rows[i / d];
        if (row < 0 || row >= V) continue;  // Never write outside the table.
        long long at = row * d + i % d;
        adam(g[i], w + at, m + at, v + at, lr, m_rate, v_rate, m_bias, v_bias, epsilon);
    }
}
