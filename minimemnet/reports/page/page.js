// Draws one question at a time, so a page of thousands is as quick as a page of ten.
// Text from a file only ever becomes a text node: nothing here parses HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const { questions, runs } = content;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Tokens are set apart by spaces, except that closing punctuation stays with its word.
const spaceBefore = (token) => (/^[.,;:!?]$/.test(token) ? "" : " ");
const spaced = (tokens) => tokens.map((token) => spaceBefore(token) + token).join("");
const weightText = (weight) => (weight >= 0.001 || weight === 0 ? weight.toFixed(3) : "< 0.001");

// ---- One run's view of one question

// A passage's tokens, the candidate at each mention, and each candidate's first spelling.
function unpack({ sentences, mentions, owners }) {
  const tokens = sentences.flatMap((number) => content.sentences[number]);
  const ownerAt = new Map(mentions.map((position, i) => [position, owners[i]]));
  const names = [];
  for (const [position, owner] of ownerAt) names[owner] ??= tokens[position];
  return { tokens, ownerAt, names };
}

// Each weight with the tokens under it, from `first` to just before `end`.
function windowsOf(attention) {
  if (!attention) return [];
  const layout = content.layouts[attention.layout];
  const least = attention.steps.reduce((a, b) => Math.min(a, b));
  return attention.steps.map((steps, j) => ({
    first: layout ? layout[2 * j] : j,
    end: layout ? layout[2 * j + 1] : j + 1,
    weight: (steps / content.steps) * attention.largest,
    tint: least === content.steps ? 1 : (steps - least) / (content.steps - least),
  }));
}

function drawPassage({ tokens, ownerAt }, question, answer, windows) {
  // Place 2i is token i and place 2i + 1 the space after it. Of overlapping windows, the
  // strongest tints a place.
  const strongest = [];
  for (const slot of windows) {
    for (let place = 2 * slot.first; place < 2 * slot.end - 1; place++) {
      if (!strongest[place] || slot.weight > strongest[place].weight) strongest[place] = slot;
    }
  }
  const text = element("div", "passage");
  text.dir = "auto";
  const behind = windows[answer.attention?.behind];
  const outline = element("mark", "behind");
  for (let place = 0; place < 2 * tokens.length - 1; place++) {
    let piece = place % 2 ? spaceBefore(tokens[(place + 1) / 2]) : tokens[place / 2];
    const owner = ownerAt.get(place / 2);
    if (owner !== undefined) piece = element("b", roleOf(owner, question, answer), piece);
    if (strongest[place]) {
      piece = element("span", "tinted", piece);
      piece.style.setProperty("--tint", strongest[place].tint.toFixed(3));
      piece.title = `attention ${weightText(strongest[place].weight)}`;
    }
    if (behind && place === 2 * behind.first) text.append(outline);
    const outlined = behind && place >= 2 * behind.first && place < 2 * behind.end - 1;
    (outlined ? outline : text).append(piece);
  }
  return text;
}

function roleOf(candidate, question, answer) {
  if (question.accepted.includes(candidate)) return "gold";
  return candidate === answer.ranking[0][1] ? "mistaken" : "";
}

function drawRanking(passage, question, answer) {
  const list = element("ol", "ranking");
  for (const [rank, candidate, probability] of answer.ranking) {
    const bar = element("span", "bar", `${(100 * probability).toFixed(1)}%`);
    bar.style.setProperty("--share", `${100 * probability}%`);
    const name = element("bdi", roleOf(candidate, question, answer), passage.names[candidate]);
    list.append(element("li", "", element("span", "rank", `${rank}`), name, bar));
  }
  const lost = "The answer is not among this run's candidates: it did not fit in --memory.";
  return element("div", "", list, answer.lost ? element("p", "note", lost) : "");
}

// The weights as bars from zero. These show how flat they are, which the stretched tint hides.
function drawProfile(attention, windows) {
  if (!attention) return element("p", "note", "This model has no attention.");
  const shape = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [chart, bars] = [shape("svg"), shape("path")];
  chart.setAttribute("viewBox", `0 ${-content.steps} ${windows.length} ${content.steps}`);
  chart.setAttribute("preserveAspectRatio", "none");
  chart.setAttribute("aria-hidden", "true");
  bars.setAttribute("d", attention.steps.map((steps, j) => `M${j} 0v${-steps}h.8V0z`).join(""));
  chart.append(bars);
  const least = windows.reduce((a, slot) => Math.min(a, slot.weight), 1);
  const count = `${windows.length} ${attention.unit}${windows.length === 1 ? "" : "s"}`;
  const scale = [weightText(least), element("i", "scale"), weightText(attention.largest)];
  const caption = element(
    "figcaption",
    "note",
    element("span", "", `${count}; an even share is ${weightText(1 / windows.length)}`),
    element("span", "", ...scale),
  );
  return element("figure", "", chart, caption);
}

function drawRun(run, index, passage) {
  const [question, answer] = [questions[index], run.answers[index]];
  const windows = windowsOf(answer.attention);
  const verdict = answer.right ? ["badge right", "✓ right"] : ["badge wrong", "✗ wrong"];
  const head = element(
    "div",
    "",
    element("h3", "", run.model, " ", element("small", "", run.name), element("span", ...verdict)),
    element("p", "note", `trained on ${run.data}${run.flags && ", with "}${run.flags}`),
    run.oracle ? element("p", "badge oracle", run.oracle) : "",
  );
  return element(
    "section",
    "run",
    head,
    drawRanking(passage, question, answer),
    drawProfile(answer.attention, windows),
    drawPassage(passage, question, answer, windows),
  );
}

function drawQuestion(index) {
  const question = questions[index];
  const passage = unpack(content.passages[question.passage]);
  const query = element(
    "h2",
    "",
    `${spaced(question.query.slice(0, question.gap))} `,
    element("span", "gap", "_____"),
    spaced(question.query.slice(question.gap + 1)),
  );
  query.dir = "auto";
  const others = question.accepted
    .map((candidate) => passage.names[candidate])
    .filter((name) => name.toLowerCase() !== question.gold.toLowerCase());
  const facts = element(
    "p",
    "facts",
    element("span", "", "Answer: ", element("bdi", "gold", question.gold)),
    others.length ? element("span", "", "also accepted: ", others.join(", ")) : "",
    element("span", "badge", question.seen ? "seen" : "unseen"),
    element("span", "badge", `context: ${question.kind}`),
    element("bdi", "note", `id ${question.id}`),
  );
  const legend = element(
    "p",
    "facts note",
    element("b", "", "candidate"),
    element("b", "gold", "accepted answer"),
    element("b", "mistaken", "wrong prediction"),
    element("mark", "", "the prediction's best window"),
    element("span", "", "Bars show the weights from zero; the tint runs from least to largest."),
  );
  const columns = element("div", "runs", ...runs.map((run) => drawRun(run, index, passage)));
  return [query, facts, columns, legend];
}

// ---- Choosing the question

// Each outcome tests the runs' verdicts on one question.
const outcomes = new Map([
  ["wrong", [runs.length > 1 ? "wrong in any run" : "wrong", (right) => right.includes(false)]],
  ["right", [runs.length > 1 ? "right in every run" : "right", (right) => !right.includes(false)]],
]);
if (runs.length > 1) {
  outcomes.set("all-wrong", ["wrong in every run", (right) => !right.includes(true)]);
  outcomes.set("mixed", ["right in some only", (right) => new Set(right).size > 1]);
  runs.forEach(({ model, name }, i) => {
    outcomes.set(`wrong-${i + 1}`, [`wrong in ${model} (${name})`, (right) => !right[i]]);
  });
}
for (const [value, [label]] of outcomes) byId("outcome").append(new Option(label, value));

let shown = []; // the questions that pass the filters
let place = 0; // in `shown`

function filter(wanted) {
  const [outcome, seen, kind] = ["outcome", "seen", "kind"].map((id) => byId(id).value);
  const search = byId("search").value.trim().toLowerCase();
  const words = ({ id, query, gold }) => `${id}\n${spaced(query)}\n${gold}`.toLowerCase();
  const passes = (question, index) =>
    (!outcome || outcomes.get(outcome)[1](runs.map((run) => run.answers[index].right))) &&
    (!seen || question.seen === (seen === "seen")) &&
    (!kind || question.kind === kind) &&
    (!search || words(question).includes(search));
  shown = [...questions.keys()].filter((index) => passes(questions[index], index));
  show(shown.indexOf(wanted));
}

function show(wanted) {
  place = Math.max(0, Math.min(wanted, shown.length - 1));
  byId("place").value = shown.length ? place + 1 : 0;
  byId("total").value = `of ${shown.length.toLocaleString("en")}`;
  byId("previous").disabled = place === 0;
  byId("next").disabled = place >= shown.length - 1;
  if (!shown.length) {
    byId("question").replaceChildren(element("p", "note", "No question passes these filters."));
    return;
  }
  byId("question").replaceChildren(...drawQuestion(shown[place]));
  for (const outline of document.querySelectorAll(".behind")) {
    const text = outline.parentNode; // a long passage scrolls to where the answer came from
    text.scrollTop = outline.offsetTop - text.clientHeight / 2;
  }
  history.replaceState(null, "", `#${shown[place] + 1}`);
}

function showLinked() {
  byId("controls").reset();
  filter(Number(location.hash.slice(1)) - 1);
}

for (const id of ["outcome", "seen", "kind", "search"]) byId(id).oninput = () => filter();
byId("previous").onclick = () => show(place - 1);
byId("next").onclick = () => show(place + 1);
byId("place").onchange = () => show(Math.round(byId("place").value) - 1);
byId("controls").onsubmit = (event) => event.preventDefault();
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const isOurs = !event.target.matches("input, select") && !event.altKey && !event.metaKey;
  if (step && isOurs) show(place + step);
};
window.onhashchange = showLinked;
showLinked();
