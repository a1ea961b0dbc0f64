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

// Returns a passage's tokens, each after its white space; the entity at each mention; and which
// tokens belong to a supporting fact.
function unpack({ passage, support }) {
  const { sentences: numbers, mentions, owners } = content.passages[passage];
  const sentences = numbers.map((number) => content.sentences[number]);
  return {
    sentences,
    mentions,
    tokens: sentences.flat(),
    ownerAt: new Map(mentions.map((position, i) => [position, owners[i]])),
    supports: sentences.flatMap((tokens, i) => tokens.map(() => support.includes(i))),
  };
}

// Returns each weight with the tokens under it, from `first` to just before `end`.
function windowsOf(attention, mentions) {
  if (!attention) return [];
  const isOnMentions = attention.unit !== "sentence" && attention.steps.length === mentions.length;
  const layout = content.layouts[attention.layout];
  const least = attention.steps.reduce((a, b) => Math.min(a, b));
  const strongest = new Set(attention.strongest);
  const allTie = strongest.size > 1 && strongest.size === attention.steps.length;
  return attention.steps.map((steps, j) => ({
    first: layout ? layout[2 * j] : j,
    end: layout ? layout[2 * j + 1] : j + 1,
    centre: isOnMentions ? mentions[j] : undefined,
    weight: (steps / content.steps) * attention.largest,
    tint: least === content.steps ? 1 : (steps - least) / (content.steps - least),
    isStrongest: strongest.has(j) && !allTie,
  }));
}

// The title shows when the pointer rests on the node, and when it is tapped or has the focus.
function tinted(node, tint, weight, whose = "") {
  node.classList.add("tinted");
  node.classList.toggle("unread", weight === 0);
  node.style.setProperty("--tint", tint.toFixed(3));
  node.title = `attention ${weightText(weight)}${whose}`;
  return node;
}

// Place 2i is the space before token i, and place 2i + 1 is the token.
function strongestAtEachPlace(windows) {
  const over = [];
  for (const slot of windows) {
    for (let place = 2 * slot.first + 1; place < 2 * slot.end; place++) {
      if (!over[place] || slot.isStrongest || slot.weight > over[place].weight) over[place] = slot;
    }
  }
  return over;
}

// A mention shows its own window's weight. Any other word shows the strongest window over it.
function drawPassage({ tokens, ownerAt, supports }, question, answer, windows) {
  const over = strongestAtEachPlace(windows);
  const ownWindow = new Map(windows.map((slot) => [slot.centre, slot]));
  const text = element("div", "passage scrolls");
  text.dir = directionOf(tokens.join(""));
  const isTie = answer.attention?.strongest.length > 1;
  let outline = null;
  for (let place = 1; place < 2 * tokens.length; place++) {
    const position = place >> 1;
    const isWord = place % 2 === 1;
    const word = tokens[position].trimStart();
    let piece = isWord ? word : tokens[position].slice(0, -word.length);
    if (!piece) continue;
    const owner = isWord ? ownerAt.get(position) : undefined;
    if (owner !== undefined) {
      const role = roleOf(question.accepted.includes(owner), owner === answer.picked);
      piece = element("b", role, piece);
    }
    if (supports[position]) piece = element("span", "support", piece);
    const slot = (isWord && ownWindow.get(position)) || over[place];
    if (slot) {
      const isBeside = slot.centre !== undefined && !(isWord && slot.centre === position);
      const whose = isBeside ? `, around ${tokens[slot.centre].trim()}` : "";
      piece = tinted(element("span", isWord ? "word" : "", piece), slot.tint, slot.weight, whose);
    }
    if (!over[place]?.isStrongest) outline = null;
    else outline ??= text.appendChild(element("mark", isTie ? "tied" : ""));
    (outline ?? text).append(piece);
  }
  const entrance = text.querySelector("mark .word") ?? text.querySelector(".word") ?? text;
  entrance.tabIndex = 0;
  return text;
}

// Draws a row for each sentence in memory and a column for each hop, tinted from zero to one.
function drawStory({ sentences }, question, { hops }) {
  const empty = hops.map((steps) => Math.max(0, steps.reduce((a, b) => a - b, content.steps)));
  const largest = hops.map((steps, k) => Math.max(empty[k], ...steps));
  const cell = (steps, k) => {
    const weight = steps / content.steps;
    const node = element("td", steps === largest[k] ? "strongest" : "", weight.toFixed(2));
    return tinted(node, weight, weight);
  };
  const sentence = (i) => {
    const role = question.support.includes(i) ? "support" : "";
    return element("td", role, element("bdi", "", sentences[i].join("").trim()));
  };
  const remark = (...children) => {
    const node = element("td", "note", ...children);
    node.colSpan = hops.length;
    return node;
  };

  const forgotten = sentences.length - hops[0].length; // The memory holds the last sentences.
  const rows = [];
  if (forgotten) {
    const count = element("td", "note", counted(forgotten, "earlier sentence"));
    rows.push(element("tr", "", remark("not in memory"), count));
  }
  for (const i of question.support.filter((i) => i < forgotten)) {
    rows.push(element("tr", "", remark("not in memory"), sentence(i)));
  }
  for (let j = 0; j < hops[0].length; j++) {
    const cells = hops.map((steps, k) => cell(steps[j], k));
    rows.push(element("tr", "", ...cells, sentence(forgotten + j)));
  }
  const heads = hops.map((_, k) => element("th", "note", `hop ${k + 1}`));
  const table = element(
    "table",
    "story",
    element("thead", "", element("tr", "", ...heads, element("th"))),
    element("tbody", "", ...rows),
    element("tfoot", "", element("tr", "", ...empty.map(cell), element("td", "", "empty slots"))),
  );
  const box = element("div", "scrolls", table);
  box.tabIndex = 0;
  box.onscroll = () => countOutOfView(table);
  const above = element("p", "note out-of-view above");
  const below = element("p", "note out-of-view below");
  return element("div", "", above, box, below);
}

// A long story scrolls in its box. A line above the box and a line below say what is out of view.
function countOutOfView(story) {
  const box = story.parentElement;
  box.parentElement.classList.toggle("overflows", box.scrollHeight > box.clientHeight);
  const top = story.tHead.getBoundingClientRect().bottom;
  const bottom = story.tFoot.getBoundingClientRect().top;
  const middleOf = (row) => row.getBoundingClientRect().top + row.offsetHeight / 2;
  const rows = [...story.tBodies[0].rows];
  const above = rows.filter((row) => middleOf(row) < top);
  const below = rows.filter((row) => middleOf(row) > bottom);
  box.previousSibling.textContent = describeRows("↑", above);
  box.nextSibling.textContent = describeRows("↓", below);
}

function describeRows(arrow, rows) {
  if (!rows.length) return "";
  const cells = rows.flatMap((row) => [...row.cells]);
  const facts = cells.filter((cell) => cell.matches(".support")).length;
  const strongest = cells.filter((cell) => cell.matches(".strongest"));
  const hops = [...new Set(strongest.map((cell) => cell.cellIndex + 1))].sort((a, b) => a - b);
  const contents = [];
  if (facts) contents.push(counted(facts, "supporting fact"));
  if (hops.length) contents.push(`the strongest of hop${hops[1] ? "s" : ""} ${hops.join(", ")}`);
  const count = `${arrow} ${counted(rows.length, "more row")}`;
  return contents.length ? `${count}, with ${contents.join(" and ")}` : count;
}

const EMPTY_SLOTS =
  "A story leaves some slots of the memory empty. Attention on them reads nothing, " +
  "so a hop that puts its weight there is skipped.";

const roleOf = (isAccepted, isPicked) => (isAccepted ? "gold" : isPicked ? "mistaken" : "");

// Says how the attention becomes the answer, unless that is simply the strongest window.
function explainChoice({ sums }, attention, answer) {
  if (!attention || attention.hops) return "";
  const { unit, isElsewhere } = attention;
  if (!sums) return isElsewhere ? `The answer is not taken from the strongest ${unit}.` : "";
  const rule = "The attention on all mentions of a candidate is summed.";
  return isElsewhere ? `${rule} So “${answer}” wins, although another ${unit} is strongest.` : rule;
}

function drawRanking(run, { ranking, lost, attention }) {
  const list = element("ol", "ranking");
  ranking.forEach(([rank, name, probability, isAccepted], i) => {
    const bar = element("span", "bar", `${(100 * probability).toFixed(1)}%`);
    bar.style.setProperty("--share", `${100 * probability}%`);
    const candidate = element("bdi", roleOf(isAccepted, i === 0), content.names[name]);
    list.append(element("li", "", element("span", "rank", rank), candidate, bar));
  });
  const notes = [
    ranking[0][0] === "1=" && "A tie for first place goes to the earliest candidate.",
    lost && "The answer is not among this run's candidates.",
    explainChoice(run, attention, content.names[ranking[0][1]]),
  ];
  return element("div", "", list, ...notes.filter(Boolean).map((n) => element("p", "note", n)));
}

// Draws the weights as bars from zero, to show how flat they are. The stretched tint hides that.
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
  const windows = windowsOf(attention, passage.mentions);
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
    ? [element("p", "note", EMPTY_SLOTS), drawStory(passage, question, attention)]
    : [drawProfile(run.model, attention, windows), drawPassage(passage, question, answer, windows)];
  return element("section", "run", head, drawRanking(run, answer), ...reading);
}

function drawQuery({ id, query: [before, after], answers: [gold, ...others], seen, kind }, found) {
  const text = (className, words) => element("bdi", className, ...marked(words, found));
  const gap = after === undefined ? [] : [element("span", "gap", "_____"), ...marked(after, found)];
  const query = element("h2", "", ...marked(before, found), ...gap);
  query.dir = directionOf(query.textContent);
  const shownId = isWholeId(id, found) ? element("mark", "found", id) : id;
  const link = element("a", "note", "id ", element("bdi", "", shownId));
  link.id = "link";
  const synonyms = others.flatMap((other, i) => [i ? ", " : "", text("", other)]);
  const facts = element(
    "p",
    "facts",
    element("span", "", "Answer: ", text("gold", gold ?? "none is given")),
    element("span", "badge", seen ? "seen" : "unseen"),
    element("span", "badge", content.contexts.includes(kind) ? `context: ${kind}` : kind),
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
    element("span", "", "For a word's weight, tap it, or use Tab and then ↑ and ↓."),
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

// A long passage opens on a whole line, and a story on a whole row, with the strongest in sight.
function scrollToStrongest(box) {
  const strongest = box.querySelector("mark, tbody .strongest");
  if (!strongest) return;
  const top = strongest.getBoundingClientRect().top - box.getBoundingClientRect().top;
  const leading = parseFloat(getComputedStyle(box).lineHeight);
  box.scrollTop = leading * Math.floor((top - box.clientHeight / 3) / leading);
}
