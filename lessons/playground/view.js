// Read the form, ask the four models, and show what they found. Typed text is only ever set as text.

const { models, examples, newNames } = JSON.parse(document.getElementById("content").textContent);
const byId = (id) => document.getElementById(id);
const MOST_CHARACTERS = 5000; // in the passage, and in the query
const TOKEN = /\[\[[^\[\]\n]+\]\]|@placeholder|_{3,}|[\p{L}\p{M}\p{N}]+(?:['’-][\p{L}\p{M}\p{N}]+)*|\S/giu;

let shownModel = "pointer";
let step = 0; // the example that was chosen last

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const percent = (share) => `${Math.round(100 * share)}%`;

// ------------------------------------- From text to tokens -------------------------------------

// Return a token as the models read it, from its spelling as it was typed.
function tokenOf(typed) {
  if (/^_{3,}$/.test(typed)) return GAP;
  const spelling = nameOf(typed).toLowerCase().normalize();
  return isEntity(typed) ? `[[${spelling}]]` : spelling;
}

function nameOf(typed) {
  return isEntity(typed) ? typed.slice(2, -2).trim().replace(/\s+/g, " ") : typed;
}

// Cut a text into sentences of tokens. A sentence ends with its line, or with . ! or ? and a space.
function sentencesOf(text) {
  const sentences = [[]];
  for (const match of text.matchAll(new RegExp(`\\n|${TOKEN.source}`, TOKEN.flags))) {
    const [typed] = match;
    if (typed !== "\n") sentences.at(-1).push(typed);
    const endsHere = /^[.!?]$/.test(typed) && text[match.index + 1] === " ";
    if (typed === "\n" || endsHere) sentences.push([]);
  }
  return sentences.filter((sentence) => sentence.length > 0);
}

const mapTokens = (text, change) => text.map((sentence) => sentence.map(change));

function withNewNames(passage, query) {
  const names = [...new Set([...mentions(passage), ...mentions(query)].map(tokenOf))];
  const rename = (typed) => {
    if (!isEntity(typed)) return typed;
    const n = names.indexOf(tokenOf(typed));
    const round = Math.floor(n / newNames.length);
    return `[[${newNames[n % newNames.length]}${round ? round + 1 : ""}]]`;
  };
  return [mapTokens(passage, rename), mapTokens(query, rename)];
}

// Put brackets around every mention of a word, or take them away.
function toggleEntity(typed) {
  const toggled = (other) => (isEntity(other) ? nameOf(other) : `[[${other}]]`);
  for (const field of [byId("passage"), byId("query")]) {
    const change = (other) => (tokenOf(other) === tokenOf(typed) ? toggled(other) : other);
    field.value = field.value.replace(TOKEN, change);
  }
  show();
  saveLink();
}

// Return what keeps the models from answering, or "" if nothing does.
function hintFor(passage, query) {
  const gaps = query.flat().filter((token) => token === GAP).length;
  const hasStray = [...passage.flat(), ...query.flat()].join("\n").match(/^\[\n\[$|^\]\n\]$/m);
  if (hasStray) return "A pair of brackets is empty or not closed. Mark a name [[like this]].";
  if (mentions(passage).length === 0) {
    return "The passage has no name to answer with. Click a word of it, or mark one [[like this]].";
  }
  if (gaps !== 1) return `The query needs one gap, and has ${gaps}. Type ___ for the missing name.`;
  return "";
}

// ------------------------------------------- Showing -------------------------------------------

// Draw a text. With a `reading`, each name also shows its window's cosine and attention.
function paint(target, text, isCentre, reading) {
  const model = models[shownModel];
  const names = [...new Set(mentions(text).map(tokenOf))];
  let j = 0;
  const lines = text.map((sentence) => {
    const tokens = sentence.map(tokenOf);
    const words = sentence.map((typed, i) => {
      const word = element("span", "word", tokens[i] === GAP ? "___" : nameOf(typed));
      const neighbours = tokens.slice(Math.max(0, i - WIDTH), i + WIDTH + 1);
      const isNumbered = model.anonymized && isEntity(typed);
      const isKnown = isNumbered || tokens[i] === GAP || lookUp(model.tables.E, tokens[i]);
      const cell = element("span", "token", word);
      cell.classList.toggle("in-window", neighbours.some(isCentre));
      cell.classList.toggle("entity", isEntity(typed));
      word.classList.toggle("unknown", !isKnown && neighbours.some(isCentre));
      if (/[\p{L}\p{N}]/u.test(typed) && tokens[i] !== GAP && !byId("renamed").checked) {
        cell.classList.add("clickable");
        cell.onclick = () => toggleEntity(typed);
      }
      if (reading && isEntity(typed)) {
        if (isNumbered) word.append(` (no. ${names.indexOf(tokens[i])})`);
        const figures = `cos ${reading.cosines[j].toFixed(2)}, `;
        cell.append(element("small", "", figures, element("b", "", percent(reading.alpha[j]))));
        cell.style.setProperty("--attention", Math.sqrt(reading.alpha[j]));
        cell.classList.toggle("best", j === argmax(reading.alpha));
        j += 1;
      }
      return cell;
    });
    return element("p", "sentence", ...words);
  });
  target.replaceChildren(...lines);
}

function showCeiling(reading, scale) {
  // The best case is a cosine of 1 for one window, and of -1 for all the others.
  const n = reading.alpha.length;
  const ceiling = 1 / (1 + (n - 1) * Math.exp(-2 * scale));
  const largest = Math.max(...reading.alpha);
  byId("largest").style.width = percent(largest);
  byId("ceiling").style.left = percent(ceiling);
  byId("sharpness").textContent =
    `The best of ${n} windows has ${percent(largest)} of the attention. A cosine lies between ` +
    `−1 and 1, so at this scale no window can pass ${percent(ceiling)}, which the line marks.`;
}

// Return the place of the right answer among the candidates, or -1 if the text is the user's own.
function knownAnswer(passage) {
  const example = examples[step];
  if (byId("passage").value !== example.passage || byId("query").value !== example.query) return -1;
  const candidates = [...new Set(mentions(passage).map(tokenOf))];
  return candidates.indexOf(tokenOf(`[[${example.answer}]]`));
}

function show() {
  const scale = Number(byId("scale").value);
  let typed = [byId("passage").value, byId("query").value].map(sentencesOf);
  const right = knownAnswer(typed[0]);
  if (byId("renamed").checked) typed = withNewNames(...typed);
  const [passage, query] = typed.map((text) => mapTokens(text, tokenOf));
  const isTooLong = ["passage", "query"].some((id) => byId(id).value.length > MOST_CHARACTERS);
  const tooLong = `The passage and the query can each have up to ${MOST_CHARACTERS} characters.`;
  const hint = isTooLong ? tooLong : hintFor(passage, query);
  const spellings = new Map(mentions(typed[0]).map((name) => [tokenOf(name), nameOf(name)]));

  const readings = {};
  for (const [name, model] of Object.entries(models)) {
    const answer = byId(`answer-${name}`);
    answer.textContent = "–";
    answer.className = "answer";
    if (hint) continue;
    readings[name] = network(model, passage, query, scale);
    answer.textContent = [...spellings.values()][readings[name].pick];
    if (right >= 0) {
      const isRight = readings[name].pick === right;
      answer.append(isRight ? " ✓" : " ✗");
      answer.classList.add(isRight ? "right" : "wrong");
    }
  }

  byId("hint").textContent = hint;
  byId("caption").textContent = right >= 0 ? examples[step].caption : "This is your own question.";
  byId("scale-value").textContent = scale;
  byId("shown-model").textContent = shownModel;
  byId("attention").hidden = Boolean(hint);
  byId(`model-${shownModel}`).checked = true;
  [...byId("steps").children].forEach((button, i) => {
    button.setAttribute("aria-pressed", i === step && right >= 0);
  });
  if (!hint) showCeiling(readings[shownModel], scale);
  paint(byId("painted-query"), isTooLong ? [] : typed[1], (token) => token === GAP);
  paint(byId("painted-passage"), isTooLong ? [] : typed[0], isEntity, readings[shownModel]);
}

// ------------------------------------------- The link -------------------------------------------

function saveLink() {
  const link = new URLSearchParams({
    example: step + 1,
    passage: byId("passage").value,
    query: byId("query").value,
    model: shownModel,
    scale: byId("scale").value,
    renamed: byId("renamed").checked,
  });
  history.replaceState(null, "", `#${link}`);
}

function restore() {
  const link = new URLSearchParams(location.hash.slice(1));
  step = examples[link.get("example") - 1] ? link.get("example") - 1 : 0;
  const example = examples[step];
  byId("passage").value = link.get("passage") ?? example.passage;
  byId("query").value = link.get("query") ?? example.query;
  byId("scale").value = Number(link.get("scale")) || byId("scale").defaultValue;
  byId("renamed").checked = (link.get("renamed") ?? String(example.renamed)) === "true";
  shownModel = lookUp(models, link.get("model")) ? link.get("model") : example.model;
  show();
}

examples.forEach((example, i) => {
  const button = element("button", "", `${i + 1}. ${example.title}`);
  button.onclick = () => {
    history.replaceState(null, "", `#example=${i + 1}`);
    restore();
  };
  byId("steps").append(button);
});
for (const [name, model] of Object.entries(models)) {
  const choice = Object.assign(element("input", ""), { type: "radio", name: "model" });
  choice.id = `model-${name}`;
  choice.onchange = () => {
    shownModel = name;
    show();
    saveLink();
  };
  const answer = Object.assign(element("span", "answer"), { id: `answer-${name}` });
  const [own, renamed] = model.scores.map(Math.round);
  const scores = element("small", "", `Right on ${own}% of test stories, ${renamed}% with new names`);
  byId("models").append(element("label", "model", element("span", "", choice, name), answer, scores));
}
for (const id of ["passage", "query", "scale", "renamed"]) {
  byId(id).oninput = show;
  byId(id).onchange = saveLink; // Browsers limit how often the address may change.
}
window.onhashchange = restore;
restore();
