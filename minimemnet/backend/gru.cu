// These kernels run the whole loops over time of gru_loops.py. Texts do not depend on each other,
// so each block takes one text in one direction. Its threads share the H numbers of the state, and
// wait for each other once in every time step, because each of them needs the whole state.
//
// There are B texts, longest first, with N tokens in all. Token t of a text is row
// starts[t] + text, and lengths[text] counts its tokens. Arrays end in the axes (rows, 2, H), for
// the two directions. `states` has B rows of zeros before the rows of the tokens.

#define KERNEL extern "C" __global__ void
#define FOR_EACH_IN_BLOCK(j, n) for (long long j = threadIdx.x; j < (n); j += blockDim.x)

__device__ Real sigmoid(Real a) { return 0.5f + 0.5f * tanh(0.5f * a); }

// Return where this block's H numbers start in a row of such an array.
__device__ long long offset(long long row, long long H) {
    long long direction = blockIdx.x % 2;
    return (row * 2 + direction) * H;
}

// Return the row of `states` that holds a text's state before its token t.
__device__ long long row_before(long long text, long long t, long long B, const long long* starts) {
    return t == 0 ? text : B + starts[t - 1] + text;
}

// Compute the gates r, z and c, and the states. At first `gates` (3, N, 2, H) holds x W + b.
KERNEL gru_forward(long long B, long long N, long long H, const long long* starts,
                   const long long* lengths, const Real* U, Real* gates, Real* h_U_c,
                   Real* states) {
    long long text = blockIdx.x / 2, direction = blockIdx.x % 2;
    long long gate_size = N * 2 * H;
    const Real* U_r = U + (0 * 2 + direction) * H * H;  // U is (3, 2, H, H).
    const Real* U_z = U + (1 * 2 + direction) * H * H;
    const Real* U_c = U + (2 * 2 + direction) * H * H;

    for (long long t = 0; t < lengths[text]; t++) {
        long long row = starts[t] + text;
        const Real* h = states + offset(row_before(text, t, B, starts), H);
        Real* h_new = states + offset(B + row, H);

        FOR_EACH_IN_BLOCK(j, H) {
            Real for_r = 0, for_z = 0, for_c = 0;  // column j of h U_r, h U_z and h U_c
            for (long long k = 0; k < H; k++) {
                for_r += h[k] * U_r[k * H + j];
                for_z += h[k] * U_z[k * H + j];
                for_c += h[k] * U_c[k * H + j];
            }
            long long at = offset(row, H) + j;
            Real r = sigmoid(gates[at] + for_r);
            Real z = sigmoid(gates[gate_size + at] + for_z);
            Real c = tanh(gates[2 * gate_size + at] + r * for_c);
            h_new[j] = c + z * (h[j] - c);  // h' = z h + (1 - z) c

            gates[at] = r;  // The backward pass needs these four.
            gates[gate_size + at] = z;
            gates[2 * gate_size + at] = c;
            h_U_c[at] = for_c;
        }
        __syncthreads();  // The next step reads all of h'.
    }
}

// Pass d_states back through time. Fill in `deltas` (3, N, 2, H), which is the gradient with
// respect to h U, and delta_c. U_T holds the transposes of U's matrices.
KERNEL gru_backward(long long B, long long N, long long H, const long long* starts,
                    const long long* lengths, const Real* U_T, const Real* gates,
                    const Real* h_U_c, const Real* states, Real* d_states, Real* deltas,
                    Real* delta_c) {
    long long text = blockIdx.x / 2, direction = blockIdx.x % 2;
    long long gate_size = N * 2 * H;

    for (long long t = lengths[text] - 1; t >= 0; t--) {
        long long row = starts[t] + text;
        const Real* h_new = states + offset(B + row, H);
        const Real* d_h_new = d_states + offset(B + row, H);
        Real* d_h = d_states + offset(row_before(text, t, B, starts), H);

        FOR_EACH_IN_BLOCK(j, H) {
            long long at = offset(row, H) + j;
            Real r = gates[at];
            Real z = gates[gate_size + at];
            Real c = gates[2 * gate_size + at];
            Real d_c = d_h_new[j] * (1 - z);
            Real into_c = d_c * (1 - c * c);  // the gradient of what went into the tanh
            delta_c[at] = into_c;
            deltas[at] = into_c * h_U_c[at] * r * (1 - r);
            deltas[gate_size + at] = d_c * (h_new[j] - c);  // h' - c = z (h - c)
            deltas[2 * gate_size + at] = into_c * r;
            d_h[j] += d_h_new[j] * z;  // z h passes h on directly.
        }
        __syncthreads();  // Each number of d_h needs all the deltas.

        // No barrier follows this loop, because d_h[j] is next read by the thread that wrote it.
        FOR_EACH_IN_BLOCK(j, H) {
            Real sum = 0;
            for (long long gate = 0; gate < 3; gate++) {
                const Real* delta = deltas + gate * gate_size + offset(row, H);
                const Real* matrix = U_T + (gate * 2 + direction) * H * H;
                for (long long k = 0; k < H; k++) sum += delta[k] * matrix[k * H + j];
            }
            d_h[j] += sum;
        }
    }
}
