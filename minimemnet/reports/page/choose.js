// Chooses the question to draw: filters, search, keys and the address.

// Each outcome tests the runs' verdicts on one question.
const outcomes = {
  mixed: (right) => new Set(right).size > 1,
  right: (right) => !right.includes(false),
  wrong: (right) => right.includes(false),
  "all-wrong": (right) => !right.includes(true),
};
const main = document.querySelector("main");
const controls = [...byId("filters").elements];

let shown = []; // the questions that pass the filters
let place = 0; // in `shown`
let reached = 0; // the question that the reader last turned to, which filters keep if they can
let patterns = []; // for the words of the search

function filter() {
  const chosen = Object.fromEntries(controls.map(({ id, value }) => [id, value]));
  patterns = patternsOf(chosen.search);
  const allows = (id, value) => !chosen[id] || chosen[id] === value;
  shown = [...questions.keys()].filter((index) => {
    const right = runs.map((run) => run.answers[index].right);
    return (
      right.every((isRight, i) => allows(`run${i + 1}`, isRight ? "right" : "wrong")) &&
      (!chosen.outcome || outcomes[chosen.outcome](right)) &&
      allows("seen", questions[index].seen ? "seen" : "unseen") &&
      allows("kind", questions[index].kind) &&
      hasAll(questions[index], patterns)
    );
  });
}

// Returns the address of a question with the present filters.
function addressOf(question) {
  const filters = new URLSearchParams(controls.filter((c) => c.value).map((c) => [c.id, c.value]));
  return `#${[question, `${filters}`].filter(Boolean).join("&")}`;
}

// Draws the question at this place in `shown`. The keyboard's focus keeps its position.
function show(wanted) {
  place = Math.max(0, Math.min(wanted, shown.length - 1));
  const question = questions[shown[place]];
  const stops = () => [...document.querySelectorAll("#link, #question [tabindex]")];
  const focused = stops().indexOf(document.activeElement);
  showWeight(null);
  byId("place").value = question ? place + 1 : 0;
  byId("total").value = `of ${shown.length.toLocaleString("en")}`;
  byId("previous").ariaDisabled = place === 0; // A button that is `disabled` would lose the focus.
  byId("next").ariaDisabled = place >= shown.length - 1;
  const nothing = [element("p", "note", "No question passes these filters.")];
  byId("query").replaceChildren(...(question ? drawQuery(question, patterns) : nothing));
  byId("question").replaceChildren(...(question ? drawRuns(shown[place]) : []));
  if (question) byId("link").href = addressOf(`${new URLSearchParams({ id: question.id })}`);
  pinQueryIfShort();
  document.querySelectorAll(".scrolls").forEach(scrollToStrongest);
  document.querySelectorAll(".story").forEach(countOutOfView);
  stops()[focused]?.focus({ preventScroll: true });
}

// A short query stays in sight. A long one would hide the passage, so it scrolls with the page.
function pinQueryIfShort() {
  byId("query").classList.toggle("pinned", byId("query").offsetHeight < 0.25 * innerHeight);
}

function saveView() {
  byId("notice").textContent = "";
  history.replaceState(null, "", addressOf(shown.length ? shown[place] + 1 : ""));
}

function turnTo(wanted) {
  const isScrolledPast = main.getBoundingClientRect().top < 0;
  show(wanted);
  reached = shown[place];
  saveView();
  if (isScrolledPast) main.scrollIntoView(); // The buttons are then where they were.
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
  show(shown.indexOf(wanted));
  reached = shown[place];
  byId("notice").textContent = faults.join(" ");
  if (wanted !== null && !faults.length) main.scrollIntoView();
}

byId("filters").oninput = () => {
  filter();
  show(shown.indexOf(reached));
  saveView();
};
byId("filters").onsubmit = (event) => event.preventDefault();
byId("previous").onclick = () => turnTo(place - 1);
byId("next").onclick = () => turnTo(place + 1);
byId("place").onchange = () => turnTo(Math.round(byId("place").value) - 1);
document.onkeydown = (event) => {
  if (event.target.matches("input")) {
    // In a text field the arrows move the cursor, until Enter moves on to the Next button.
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // The same key would press that button.
    byId("next").focus({ preventScroll: true });
    return;
  }
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault(); // A filter that has the focus would change.
  turnTo(place + step);
};
history.scrollRestoration = "manual";
window.onresize = () => {
  pinQueryIfShort();
  document.querySelectorAll(".story").forEach(countOutOfView);
};
window.onhashchange = showLinked;
showLinked();
