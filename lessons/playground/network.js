// This is the forward pass of lessons/memnet.py, for one question.
// A text is a list of sentences, each a list of lower-case tokens. An entity keeps its [[brackets]].

const GAP = "@placeholder";
const WIDTH = 2; // tokens to each side of a window's centre
const DIM = 50;
const EMBEDDING_STD = 0.1;
const OUTPUT_STD = 0.01;

const isEntity = (token) => token.startsWith("[[");
const mentions = (text) => text.flat().filter(isEntity);
const sum = (numbers) => numbers.reduce((total, x) => total + x, 0);
const dot = (a, b) => sum(a.map((x, i) => x * b[i]));
const norm = (a) => Math.sqrt(dot(a, a) + 1e-8);
const argmax = (numbers) => numbers.indexOf(Math.max(...numbers));
const lookUp = (table, token) => (Object.hasOwn(table, token) ? table[token] : undefined);

// Return numbers that look random, and depend only on `text`. tables.py has the same.
function fixedRow(text, size, std) {
  let state = 2166136261;
  for (const character of text) {
    state = Math.imul(state ^ character.codePointAt(0), 16777619) >>> 0;
  }
  return Array.from({ length: size }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state / 2 ** 32 - 0.5) * Math.sqrt(12) * std;
  });
}

function row(tables, key, token, size, std) {
  return lookUp(tables[key], token) ?? fixedRow(key + token, size, std);
}

// Return the words around each token for which `isCentre` holds, within its sentence.
function windows(text, isCentre) {
  const around = (sentence, i) => sentence.slice(Math.max(0, i - WIDTH), i + WIDTH + 1);
  return text.flatMap((sentence) =>
    sentence.flatMap((token, i) => (isCentre(token) ? [around(sentence, i)] : [])),
  );
}

function weightedSum(weights, vectors) {
  return Array.from({ length: DIM }, (_, k) => sum(vectors.map((v, j) => weights[j] * v[k])));
}

// Eq. 1: a window's vector is the mean of its words' embeddings.
function meanOfBag(tables, key, words) {
  const vectors = words.map((word) => row(tables, key, word, DIM, EMBEDDING_STD));
  const shares = words.map(() => 1 / words.length);
  return weightedSum(shares, vectors);
}

function softmax(scores) {
  const largest = Math.max(...scores);
  const exps = scores.map((score) => Math.exp(score - largest));
  const total = sum(exps);
  return exps.map((exp) => exp / total);
}

// Number the entities in order of first mention.
function anonymize(passage, query) {
  const names = [...new Set([...mentions(passage), ...mentions(query)])];
  const rename = (token) => (isEntity(token) ? `[[@entity${names.indexOf(token)}]]` : token);
  return [passage, query].map((text) => text.map((sentence) => sentence.map(rename)));
}

// Eq. 3 and 4, and Eq. 5 if the model has W_phi. Return a score for each label.
function classify(tables, labels, memory, q, alpha, bestLabel) {
  const values = memory.map((words) => meanOfBag(tables, "E_prime", words));
  const o = weightedSum(alpha, values);
  const h = [...o, ...q, ...o.map((x, k) => x + q[k]), ...o.map((x, k) => x * q[k])];
  return labels.map((label) => {
    const W = row(tables, "W", label, 4 * DIM, OUTPUT_STD);
    const b = tables.b[label] ?? 0;
    const feature = tables.W_phi?.[label]?.[bestLabel] ?? 0;
    return dot(W, h) + b + feature;
  });
}

// Return each window's cosine and attention, each candidate's probability, and the pick.
function network(model, passage, query, scale) {
  const tables = model.tables;
  if (model.anonymized) [passage, query] = anonymize(passage, query);
  const owners = mentions(passage);
  const labels = [...new Set(owners)];
  const memory = windows(passage, isEntity);
  const [gapWindow] = windows(query, (token) => token === GAP);
  const queryWords = gapWindow.filter((token) => token !== GAP);

  const q = meanOfBag(tables, "E", queryWords);
  const p = memory.map((words) => meanOfBag(tables, "E", words));
  const cosines = p.map((p_j) => dot(q, p_j) / (norm(q) * norm(p_j)));
  const alpha = softmax(cosines.map((cosine) => scale * cosine)); // Eq. 2
  const bestLabel = owners[argmax(alpha)];

  if (model.point) {
    const y = labels.map((label) => sum(alpha.filter((_, j) => owners[j] === label)));
    return { cosines, alpha, y, pick: labels.indexOf(bestLabel) };
  }
  const y = softmax(classify(tables, labels, memory, q, alpha, bestLabel));
  return { cosines, alpha, y, pick: argmax(y) };
}
