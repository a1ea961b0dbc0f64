// Chooses the question to draw: filters, search, keys and the address. It follows draw.js.

// Each outcome tests the runs' verdicts on one question.
const outcomes = {
  mixed: (right) => new Set(right).size > 1,
  right: (right) => !right.includes(false),
  wrong: (right) => right.includes(false),
  "all-wrong": (right) => !right.includes(true),
};
const controls = [...byId("filters").elements];

let shown = []; // the questions that pass the filters
let place = 0; // in `shown`
let searchable = null; // each question's text, folded when it is first searched

// One spelling for text that reads alike, so that IL-6 finds the "IL - 6" of a tokenised file.
const fold = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\u00ad\u200b\u200e\u200f\u2060]/g, "")
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[“”„‟]|``|''/g, '"')
    .replace(/[‐–—]|--/g, "-")
    .replace(/ *([^\p{L}\p{M}\p{N}\s]) */gu, "$1");

// Every word of the search must occur, in any order.
function matcher(search) {
  const words = search.split(/\s+|_{3,}/).map(fold).filter(Boolean);
  if (!words.length) return () => true;
  searchable ??= questions.map((q) => fold([q.id, ...q.query, ...q.answers].join("\n")));
  return (index) => words.every((word) => searchable[index].includes(word));
}

function filter() {
  const chosen = Object.fromEntries(controls.map(({ id, value }) => [id, value]));
  const matches = matcher(chosen.search);
  const allows = (id, value) => !chosen[id] || chosen[id] === value;
  shown = [...questions.keys()].filter((index) => {
    const right = runs.map((run) => run.answers[index].right);
    return (
      right.every((isRight, i) => allows(`run${i + 1}`, isRight ? "right" : "wrong")) &&
      (!chosen.outcome || outcomes[chosen.outcome](right)) &&
      allows("seen", questions[index].seen ? "seen" : "unseen") &&
      allows("kind", questions[index].kind) &&
      matches(index)
    );
  });
}

// A notice says what was wrong with the address, which then stays as it was typed.
function show(wanted, notice = "") {
  place = Math.max(0, Math.min(wanted, shown.length - 1));
  const index = shown[place];
  byId("notice").textContent = notice;
  byId("weight").hidden = true;
  byId("place").value = shown.length ? place + 1 : 0;
  byId("total").value = `of ${shown.length.toLocaleString("en")}`;
  byId("previous").disabled = place === 0;
  byId("next").disabled = place >= shown.length - 1;
  const nothing = [element("p", "note", "No question passes these filters.")];
  byId("query").replaceChildren(...(shown.length ? drawQuery(questions[index]) : nothing));
  byId("question").replaceChildren(...(shown.length ? drawRuns(index) : []));
  document.querySelectorAll(".passage").forEach(scrollToStrongest);
  if (notice) return;
  const filters = new URLSearchParams(controls.filter((c) => c.value).map((c) => [c.id, c.value]));
  const parts = [shown.length ? index + 1 : "", `${filters}`];
  history.replaceState(null, "", `#${parts.filter(Boolean).join("&")}`);
}

// The address names a question by its number or its id, and then any filters: #12&run1=wrong.
function showLinked() {
  byId("filters").reset();
  const faults = [];
  let wanted = null;
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
    const control = controls.find(({ id }) => id === key);
    if (key === "id" || (!value && !control)) {
      const isNumber = !value && /^[1-9]\d*$/.test(key) && key <= questions.length;
      wanted = isNumber ? key - 1 : questions.findIndex(({ id }) => id === (value || key));
      if (wanted < 0) faults.push(`There is no question “${value || key}” on this page.`);
    } else if (key === "search" || [...(control?.options ?? [])].some((o) => o.value === value)) {
      control.value = value;
    } else {
      faults.push(`There is no filter “${key}=${value}” on this page.`);
    }
  }
  filter();
  if (wanted in questions && !shown.includes(wanted)) {
    faults.push(`Question ${wanted + 1} does not pass these filters.`);
  }
  show(shown.indexOf(wanted), faults.join(" "));
}

byId("filters").oninput = () => {
  filter();
  show(0);
};
byId("filters").onsubmit = (event) => event.preventDefault();
byId("previous").onclick = () => show(place - 1);
byId("next").onclick = () => show(place + 1);
byId("place").onchange = () => show(Math.round(byId("place").value) - 1);
document.onclick = showWeight;
document.onkeydown = (event) => {
  if (event.target.matches("input")) {
    // In a text field the arrows move the cursor, until Enter leaves it.
    if (event.key === "Enter" && !event.isComposing) event.target.blur();
    return;
  }
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault(); // or a filter that has the focus would change
  show(place + step);
};
window.onhashchange = showLinked;
showLinked();
