// These kernels compute one time step of the loops in gru_loops.py, with a thread for each number
// of the step's states. This file is compiled after kernels.cu, and uses its macros.
//
// `size` is the size of one gate, N * 2 * H. The step's numbers start at `token` in a gate, and at
// `now` in the states. Those of the states before the step start at `before`.

#define FOR(j, n) for (long long j = 0; j < (n); j++)

// Compute the gates r, z and c, and the new states.
KERNEL gru_forward(long long n, long long H, long long size, long long token, long long now,
                   long long before, const float* U, float* gates, float* h_U_c, float* states) {
    FOR_EACH(i, n) {
        const float* h = states + before + i - i % H;
        float from_h[3] = {0, 0, 0}, *at = gates + token + i;
        FOR(gate, 3) FOR(k, H) from_h[gate] += h[k] * U[((gate * 2 + i / H % 2) * H + k) * H + i % H];
        float r = at[0] = 0.5f + 0.5f * tanhf(0.5f * (at[0] + from_h[0]));
        float z = at[size] = 0.5f + 0.5f * tanhf(0.5f * (at[size] + from_h[1]));
        float c = at[2 * size] = tanhf(at[2 * size] + r * from_h[2]);
        h_U_c[token + i] = from_h[2];
        states[now + i] = c + z * (h[i % H] - c);
    }
}

// Compute the gradients with respect to what went into the gates.
KERNEL gru_deltas(long long n, long long size, long long token, long long now, const float* gates,
                  const float* h_U_c, const float* states, const float* d_states, float* deltas,
                  float* delta_c) {
    FOR_EACH(i, n) {
        long long at = token + i;
        float r = gates[at], z = gates[size + at], c = gates[2 * size + at];
        float d_c = d_states[now + i] * (1 - z);
        delta_c[at] = d_c * (1 - c * c);
        deltas[at] = delta_c[at] * h_U_c[at] * r * (1 - r);
        deltas[size + at] = d_c * (states[now + i] - c);
        deltas[2 * size + at] = delta_c[at] * r;
    }
}

// Pass those gradients on to the states before the step.
KERNEL gru_backward(long long n, long long H, long long size, long long token, long long now,
                    long long before, const float* U_T, const float* gates, const float* deltas,
                    float* d_states) {
    FOR_EACH(i, n) {
        float d_h = d_states[now + i] * gates[size + token + i];
        FOR(gate, 3) FOR(k, H)
            d_h += deltas[gate * size + token + i - i % H + k] *
                   U_T[((gate * 2 + i / H % 2) * H + k) * H + i % H];
        d_states[before + i] += d_h;
    }
}
