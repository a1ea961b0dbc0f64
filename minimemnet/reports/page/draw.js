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

const weightText = (weight) => (weight >= 0.001 ? weight.toFixed(3) : "< 0.001");
const counted = (count, unit) => `${count} ${unit}${count === 1 ? "" : "s"}`;

// Most letters decide. The browser's own rule follows the first, which may belong to a name.
function directionOf(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  const rightToLeft = letters.filter((letter) => /[\u0590-\u08ff\ufb1d-\ufefc]/.test(letter));
  return 2 * rightToLeft.length > letters.length ? "rtl" : "ltr";
}

// A passage's tokens, each after its white space; the entity at each mention; and which tokens
// belong to a supporting fact.
function unpack({ passage, support }) {
  const { sentences: numbers, mentions, owners } = content.passages[passage];
  const sentences = numbers.map((number) => content.sentences[number]);
  return {
    sentences,
    tokens: sentences.flat(),
    ownerAt: new Map(mentions.map((position, i) => [position, owners[i]])),
    supports: sentences.flatMap((tokens, i) => tokens.map(() => support.includes(i))),
  };
}

// Each weight with the tokens under it, from `first` to just before `end`.
function windowsOf(attention) {
  if (!attention) return [];
  const layout = content.layouts[attention.layout];
  const least = attention.steps.reduce((a, b) => Math.min(a, b));
  const strongest = new Set(attention.strongest);
  const allTie = strongest.size > 1 && strongest.size === attention.steps.length;
  return attention.steps.map((steps, j) => ({
    first: layout ? layout[2 * j] : j,
    end: layout ? layout[2 * j + 1] : j + 1,
    weight: (steps / content.steps) * attention.largest,
    tint: least === content.steps ? 1 : (steps - least) / (content.steps - least),
    isStrongest: strongest.has(j) && !allTie,
  }));
}

// The title shows when the pointer rests on the node, and when it is tapped.
function tinted(node, tint, weight) {
  node.classList.add("tinted");
  node.style.setProperty("--tint", tint.toFixed(3));
  node.title = `attention ${weightText(weight)}`;
  return node;
}

function drawPassage({ tokens, ownerAt, supports }, question, answer, windows) {
  // Place 2i is the space before token i, and place 2i + 1 the token. Of overlapping windows,
  // the stronger tints a place.
  const over = [];
  for (const slot of windows) {
    for (let place = 2 * slot.first + 1; place < 2 * slot.end; place++) {
      if (!over[place] || slot.isStrongest || slot.weight > over[place].weight) over[place] = slot;
    }
  }
  const text = element("div", "passage");
  text.dir = directionOf(tokens.join(""));
  const isTie = answer.attention?.strongest.length > 1;
  let outline = null;
  for (let place = 1; place < 2 * tokens.length; place++) {
    const [position, slot] = [place >> 1, over[place]];
    const word = tokens[position].trimStart();
    let piece = place % 2 ? word : tokens[position].slice(0, -word.length);
    if (!piece) continue;
    const owner = place % 2 ? ownerAt.get(position) : undefined;
    if (owner !== undefined) {
      const role = roleOf(question.accepted.includes(owner), owner === answer.picked);
      piece = element("b", role, piece);
    }
    if (supports[position]) piece = element("span", "support", piece);
    if (slot) piece = tinted(element("span", "", piece), slot.tint, slot.weight);
    if (!slot?.isStrongest) outline = null;
    else outline ??= text.appendChild(element("mark", isTie ? "tied" : ""));
    (outline ?? text).append(piece);
  }
  return text;
}

// A row for each sentence and a column for each hop, tinted from zero to one.
function drawStory({ sentences }, question, { hops }, windows) {
  const heads = hops.map((_, k) => element("th", "note", `hop ${k + 1}`));
  const table = element("table", "story", element("tr", "", ...heads, element("th")));
  const slotAt = new Map(windows.map((slot, j) => [slot.first, j]));
  const largest = hops.map((steps) => Math.max(1, ...steps));
  const cell = (steps) => element("td", "", (steps / content.steps).toFixed(2));
  let first = 0;
  sentences.forEach((tokens, i) => {
    const j = slotAt.get(first);
    first += tokens.length;
    const cells = hops.map((steps, k) => {
      if (j === undefined) return element("td", "note", "–"); // it did not fit in memory
      const node = tinted(cell(steps[j]), steps[j] / content.steps, steps[j] / content.steps);
      node.classList.toggle("strongest", steps[j] === largest[k]);
      return node;
    });
    const sentence = element("bdi", "", tokens.join("").trim());
    const role = question.support.includes(i) ? "support" : "";
    table.append(element("tr", "", ...cells, element("td", role, sentence)));
  });
  const rest = hops.map((steps) => Math.max(0, steps.reduce((a, b) => a - b, content.steps)));
  table.append(element("tr", "note", ...rest.map(cell), element("td", "", "the empty slots")));
  return table;
}

const roleOf = (isAccepted, isPicked) => (isAccepted ? "gold" : isPicked ? "mistaken" : "");

function drawRanking({ ranking, lost }) {
  const list = element("ol", "ranking");
  ranking.forEach(([rank, name, probability, isAccepted], i) => {
    const bar = element("span", "bar", `${(100 * probability).toFixed(1)}%`);
    bar.style.setProperty("--share", `${100 * probability}%`);
    const candidate = element("bdi", roleOf(isAccepted, i === 0), content.names[name]);
    list.append(element("li", "", element("span", "rank", rank), candidate, bar));
  });
  const notes = [
    ranking[0][0] === "1=" && "A tie for first place goes to the earliest candidate.",
    lost && "This run could not choose the answer: it is unknown, or did not fit in --memory.",
  ];
  return element("div", "", list, ...notes.filter(Boolean).map((n) => element("p", "note", n)));
}

// The weights as bars from zero. These show how flat they are, which the stretched tint hides.
function drawProfile(model, attention, windows) {
  if (!attention) return element("p", "note", "This model has no attention.");
  const shape = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const chart = shape("svg");
  chart.setAttribute("viewBox", `0 ${-content.steps} ${windows.length} ${content.steps}`);
  chart.setAttribute("preserveAspectRatio", "none");
  chart.setAttribute("aria-hidden", "true");
  const bars = chart.appendChild(shape("path"));
  bars.setAttribute("d", attention.steps.map((steps, j) => `M${j} 0v${-steps}h.8V0z`).join(""));
  const least = windows.reduce((a, slot) => Math.min(a, slot.weight), 1);
  const scale = [weightText(least), element("i", "scale"), weightText(attention.largest)];
  const [count, ties] = [counted(windows.length, attention.unit), attention.strongest.length];
  const tie = ties < 2 ? "" : ties < windows.length ? `; ${ties} tie as strongest` : "; all tie";
  const caption = element(
    "figcaption",
    "note",
    element("span", "", element("b", "", model), `: ${count}${tie}`),
    element("span", "", `an even share is ${weightText(1 / windows.length)}`),
    element("span", "", ...scale),
  );
  return element("figure", "", chart, caption);
}

function drawRun(run, index, passage) {
  const [question, answer] = [questions[index], run.answers[index]];
  const { attention } = answer;
  const windows = windowsOf(attention);
  const verdict = answer.right ? ["badge right", "✓ right"] : ["badge wrong", "✗ wrong"];
  const flags = run.flags && `, with ${run.flags}`;
  const head = element(
    "div",
    "",
    element("h3", "", run.model, " ", element("span", ...verdict)),
    element("p", "note", `${run.name}, trained on ${run.data}${flags}`),
    run.oracle ? element("p", "badge oracle", run.oracle) : "",
  );
  const reading = attention?.hops
    ? [element("div"), drawStory(passage, question, attention, windows)]
    : [drawProfile(run.model, attention, windows), drawPassage(passage, question, answer, windows)];
  return element("section", "run", head, drawRanking(answer), ...reading);
}

function drawQuery({ id, query: [before, after], answers: [gold, ...others], seen, kind }) {
  const gap = after === undefined ? [] : [element("span", "gap", "_____"), after];
  const query = element("h2", "", before, ...gap);
  query.dir = directionOf(query.textContent);
  const link = element("a", "note", "id ", element("bdi", "", id));
  link.href = `#${new URLSearchParams({ id })}`;
  const synonyms = others.flatMap((other, i) => [i ? ", " : "", element("bdi", "", other)]);
  const facts = element(
    "p",
    "facts",
    element("span", "", "Answer: ", element("bdi", "gold", gold)),
    element("span", "badge", seen ? "seen" : "unseen"),
    element("span", "badge", after === undefined ? kind : `context: ${kind}`),
    link,
    others.length ? element("span", "note", "also accepted: ", ...synonyms) : "",
  );
  return [query, facts];
}

function drawRuns(index) {
  const question = questions[index];
  const passage = unpack(question);
  const entities = [
    element("b", "", "candidate"),
    element("b", "gold", "accepted answer"),
    element("b", "mistaken", "wrong prediction"),
    element("mark", "tied", "tied as strongest"),
    element("span", "", "Tap a word for its weight."),
  ];
  const legend = element(
    "p",
    "facts note",
    element("span", "key", "attention"),
    element("mark", "", "the strongest"),
    ...(passage.ownerAt.size ? entities : []),
    question.support.length ? element("span", "support", "supporting fact") : "",
  );
  return [legend, element("div", "runs", ...runs.map((run) => drawRun(run, index, passage)))];
}

// A long passage opens on a whole line, with its strongest window in sight.
function scrollToStrongest(passage) {
  const mark = passage.querySelector("mark");
  const leading = parseFloat(getComputedStyle(passage).lineHeight);
  const top = mark ? mark.offsetTop - passage.clientHeight / 3 : 0;
  passage.scrollTop = leading * Math.floor(top / leading);
}

function showWeight(event) {
  const [label, node] = [byId("weight"), event.target.closest(".tinted")];
  label.hidden = !node;
  if (!node) return;
  label.value = node.title;
  const furthest = document.documentElement.clientWidth - label.offsetWidth - 4;
  label.style.left = `${Math.max(4, Math.min(event.pageX - label.offsetWidth / 2, furthest))}px`;
  label.style.top = `${event.pageY - label.offsetHeight - 14}px`;
}
