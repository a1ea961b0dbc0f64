// Operations of nn/, which has their equations and shapes. nn/fused.py launches them.
// This file is compiled after kernels.cu, and uses its FOR_EACH.

#define FOR(j, n) for (long long j = 0; j < (n); j++)

// A thread for each window.
KERNEL cosine(long long n, long long d, long long M, float epsilon, const float* q, const float* p,
              float* s, float* q_norm, float* p_norm) {
    FOR_EACH(i, n) {
        float qq = epsilon, pp = epsilon, qp = 0;
        FOR(k, d) {
            float q_k = q[i / M * d + k], p_k = p[i * d + k];
            qq += q_k * q_k, pp += p_k * p_k, qp += q_k * p_k;
        }
        q_norm[i] = sqrtf(qq), p_norm[i] = sqrtf(pp);
        s[i] = qp / (q_norm[i] * p_norm[i]);
    }
}

// A thread for each number of p. `d_q_terms` has the terms of d_q, before their sum over windows.
KERNEL cosine_backward(long long n, long long d, long long M, const float* q, const float* p,
                       const float* s, const float* q_norm, const float* p_norm, const float* d_s,
                       float* d_q_terms, float* d_p) {
    FOR_EACH(i, n) {
        long long j = i / d;
        float q_k = q[j / M * d + i % d];
        float d_dot = d_s[j] / (q_norm[j] * p_norm[j]), shrink = d_s[j] * s[j];
        d_q_terms[i] = d_dot * p[i] - shrink / (q_norm[j] * q_norm[j]) * q_k;
        d_p[i] = d_dot * q_k - shrink / (p_norm[j] * p_norm[j]) * p[i];
    }
}

// Writes the softmax of one row into y, and returns log Σ exp s.
__device__ float softmax_row(long long M, const float* s, const bool* mask, float* y) {
    float largest = -3.4e38f, total = 0;
    FOR(j, M) if (mask[j] && s[j] > largest) largest = s[j];
    FOR(j, M) total += y[j] = mask[j] ? expf(s[j] - largest) : 0;
    FOR(j, M) y[j] /= total;
    return largest + logf(total);
}

// The next four have a thread for each question.
KERNEL softmax(long long n, long long M, const float* s, const bool* mask, float* alpha) {
    FOR_EACH(b, n) softmax_row(M, s + b * M, mask + b * M, alpha + b * M);
}

KERNEL softmax_backward(long long n, long long M, const float* alpha, const float* d_alpha,
                        float* d_s) {
    FOR_EACH(b, n) {
        float mean = 0;
        FOR(j, M) mean += alpha[b * M + j] * d_alpha[b * M + j];
        FOR(j, M) d_s[b * M + j] = alpha[b * M + j] * (d_alpha[b * M + j] - mean);
    }
}

KERNEL softmax_loss(long long n, long long K, const float* z, const bool* mask,
                    const long long* answer, float* losses, float* d_z) {
    FOR_EACH(b, n) {
        float log_total = softmax_row(K, z + b * K, mask + b * K, d_z + b * K);
        losses[b] = 0;
        FOR(k, K) {
            if (k == answer[b]) losses[b] = (log_total - z[b * K + k]) / n;
            d_z[b * K + k] = (d_z[b * K + k] - (k == answer[b])) / n;
        }
    }
}

KERNEL hard_attention(long long n, long long M, const float* alpha, float* one_hot) {
    FOR_EACH(b, n) {
        long long best = 0;
        FOR(j, M) if (alpha[b * M + j] > alpha[b * M + best]) best = j;
        FOR(j, M) one_hot[b * M + j] = j == best;
    }
}

// A thread for each group of each question, so that no two write to one place.
KERNEL sum_by_owner(long long n, long long groups, long long M, const float* alpha,
                    const long long* owner, float* totals) {
    FOR_EACH(i, n) {
        long long first = i / groups * M;
        float total = 0;
        FOR(j, M) if (owner[first + j] == i % groups) total += alpha[first + j];
        totals[i] = total;
    }
}

KERNEL sum_by_owner_backward(long long n, long long M, long long groups, const float* d_totals,
                             const long long* owner, float* d_alpha) {
    FOR_EACH(i, n) d_alpha[i] = d_totals[i / M * groups + owner[i] % groups];
}

KERNEL interactions(long long n, long long d, const float* o, const float* q, float* h) {
    FOR_EACH(i, n) {
        float* at = h + i / d * 4 * d + i % d;
        at[0] = o[i], at[d] = q[i], at[2 * d] = o[i] + q[i], at[3 * d] = o[i] * q[i];
    }
}

KERNEL interactions_backward(long long n, long long d, const float* o, const float* q,
                             const float* d_h, float* d_o, float* d_q) {
    FOR_EACH(i, n) {
        const float* at = d_h + i / d * 4 * d + i % d;
        d_o[i] = at[0] + at[2 * d] + at[3 * d] * q[i];
        d_q[i] = at[d] + at[2 * d] + at[3 * d] * o[i];
    }
}

// One time of fast_gru.py, with a thread for each number of the new states. `size` is that of one
// gate, N·2·H, and `token`, `now` and `before` say where this time's numbers start.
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
