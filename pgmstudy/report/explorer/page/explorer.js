// The address holds the question. Every action changes the address, and the page then shows the server's answer to it.

import { byId, html } from "./elements.js";
import { drawNetwork, fillCard } from "./network.js";
import { changeList, checkList, evidenceList, explanationList, givenText, valueList } from "./panel.js";
import { View } from "./view.js";

// A smaller change is not shown: in probability, or in standard deviations of a measurement.
const LEAST_CHANGE = { exact: 0.005, sampled: 0.03 };
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ADVICE = { checks: checkList, explanation: explanationList };
const ZOOM = 1.3;

const network = await (await fetch("network")).json();
const cards = new Map(network.cards.map((card) => [card.name, card]));
const view = new View(drawNetwork(network), network.size);

let selected = null;
let shown = null; // the evidence that the cards show, as in the address
let latest = null; // the last posteriors that were not refused
let isAsking = false;
let isOutdated = false; // the question changed after it was asked

// The question

const fields = () => new URLSearchParams(location.hash.slice(1));

function evidence() {
  const all = fields();
  const keys = [...new Set(all.keys())].filter((key) => /^(see|set)\./.test(key));
  return keys.map((key) => ({ role: key.slice(0, 3), name: key.slice(4), values: all.getAll(key) }));
}

function evidenceFields() {
  const all = fields();
  all.delete("target");
  return String(all);
}

function go(change) {
  const all = fields();
  change(all);
  if (String(all) !== String(fields())) history.pushState(null, "", `#${all}`);
  update();
}

const clickRole = () => document.querySelector("[name=role]:checked").value;

function give(name, values, role = clickRole()) {
  go((all) => {
    all.delete(`see.${name}`);
    all.delete(`set.${name}`);
    for (const value of values) all.append(`${role}.${name}`, value);
  });
}

/** A second click takes a state back. With `several` it joins or leaves those that are allowed. */
function choose(card, state, several) {
  const own = fields().getAll(`${clickRole()}.${card.name}`).filter((value) => card.states.includes(value));
  const others = several ? own.filter((value) => value !== state) : [];
  const isTakenBack = own.includes(state) && (several || own.length === 1);
  give(card.name, isTakenBack ? others : [...others, state]);
}

function aim(name) {
  go((all) => (name === null || name === all.get("target") ? all.delete("target") : all.set("target", name)));
}

// The answer

async function ask(path, question) {
  try {
    const response = await fetch(path, { method: "POST", body: question });
    return response.ok ? await response.json() : { refusal: "The server failed. Its terminal says why." };
  } catch {
    return { refusal: "The server does not answer. Run pgmstudy explore again." };
  }
}

/** One request at a time, and always for the newest question, however fast the clicks come. */
async function update() {
  showQuestion(fields().get("target"));
  for (const id in ADVICE) byId(id).ariaBusy = true;
  document.body.ariaBusy = evidenceFields() !== shown;
  isOutdated = true;
  if (isAsking) return;
  isAsking = true;
  while (isOutdated) {
    isOutdated = false;
    await answer();
  }
  isAsking = false;
}

async function answer() {
  const given = evidenceFields();
  if (given !== shown) {
    const found = await ask("posteriors", given);
    if (isOutdated) return;
    shown = found.refusal ? null : given;
    showPosteriors(found);
  }
  document.body.ariaBusy = false;
  for (const [id, list] of Object.entries(ADVICE)) {
    const found = fields().has("target") && shown !== null && (await ask(id, fields()));
    if (isOutdated) return;
    byId(id).replaceChildren(...(found ? list(found, visit, cards) : []));
    byId(id).ariaBusy = false;
  }
}

function showQuestion(target) {
  byId("evidence").replaceChildren(...evidenceList(evidence(), give));
  byId("clear").hidden = !fields().size;
  byId("target").selectedIndex = network.cards.findIndex((card) => card.name === target) + 1;
  for (const card of network.cards) card.element.classList.toggle("target", card.name === target);
  showAim();
}

function distance(now, before) {
  if (now.shares) return Math.max(...now.shares.map((share, place) => Math.abs(share - before.shares[place])));
  // A shift of one standard deviation moves about 0.4 of a normal distribution.
  const shift = Math.max(Math.abs(now.mean - before.mean), Math.abs(now.sd - before.sd));
  return shift && Math.tanh((0.4 * shift) / Math.max(now.sd, before.sd));
}

function showPosteriors(found) {
  const asked = evidence();
  const byName = (each) => new Map(each?.variables?.map((variable) => [variable.name, variable]));
  const [now, before] = [byName(found), byName(latest)];
  const least = LEAST_CHANGE[found.exact && latest?.exact ? "exact" : "sampled"];
  for (const card of network.cards) {
    card.given = asked.find(({ name }) => name === card.name);
    card.now = now.get(card.name);
    card.moved = card.now && before.size ? distance(card.now, before.get(card.name)) : 0;
    card.before = card.moved >= least ? before.get(card.name) : null;
    fillCard(network, card);
  }
  for (const edge of network.edges) edge.element.classList.toggle("cut", cards.get(edge.target).given?.role === "set");
  if (!found.refusal) latest = found;
  byId("refusal").textContent = found.refusal ?? "";
  byId("accuracy").textContent = found.refusal ? "" : accuracy(found);
  byId("accuracy").classList.toggle("approximate", found.exact === false);
  const notes = [...(found.notes ?? [])];
  if (!found.refusal && asked.some(({ role }) => role === "set")) notes.push("Setting takes the arrows as causes, which learned arrows need not be.");
  byId("notes").replaceChildren(...notes.map((note) => html("p", { class: "hint" }, note)));
  byId("changes").replaceChildren(...changeList(network.cards, visit));
  showValues();
}

function accuracy({ exact, draws }) {
  const sentences = [exact ? "Exact." : "Approximate, so small changes may be noise."];
  if (draws) sentences.push(`Measurements show a mean, a 95% interval and a histogram of ${draws.toLocaleString("en")} draws.`);
  if (network.hidesEdges) sentences.push("Most pairs are joined, so no edges are drawn.");
  if (network.cards.some((card) => card.before)) sentences.push("Dark lines: before the last step.");
  return sentences.join(" ");
}

// The selected variable

function select(card) {
  for (const other of network.cards) {
    other.element.classList.toggle("selected", other === card);
    other.element.tabIndex = other === card ? 0 : -1;
  }
  for (const edge of network.edges) edge.element.classList.toggle("near", [edge.source, edge.target].includes(card.name));
  selected = card;
  byId("variable").hidden = false;
  byId("variable-name").textContent = card.name;
  byId("typed").hidden = !card.takesNumbers;
  showAim();
  showValues();
}

function showAim() {
  byId("aim").textContent = selected?.name === fields().get("target") ? "Drop as target" : "Make target";
}

function showValues() {
  if (!selected) return;
  const list = byId("variable-values");
  const focused = [...list.children].indexOf(document.activeElement);
  list.replaceChildren(...valueList(selected, (state, several) => choose(selected, state, several)));
  list.children[focused]?.focus();
  const typed = selected.given?.values.find((value) => !selected.states.includes(value));
  if (document.activeElement !== byId("number")) byId("number").value = typed ?? "";
}

function visit(name) {
  const { element } = cards.get(name);
  element.focus({ preventScroll: true });
  view.reveal(element);
}

function enterValues() {
  (byId("variable-values").querySelector("button") ?? byId("number")).focus();
}

/** The nearest card in a direction, with those straight ahead preferred. */
function neighbour(card, [across, down]) {
  const centre = ({ corner, size }) => [corner[0] + size[0] / 2, corner[1] + size[1] / 2];
  const [x, y] = centre(card);
  const ahead = network.cards.map((other) => {
    const [dx, dy] = [centre(other)[0] - x, centre(other)[1] - y];
    return { other, forward: dx * across + dy * down, aside: Math.abs(dx * down + dy * across) };
  });
  const cost = ({ forward, aside }) => forward + 2 * aside;
  return ahead.filter(({ forward }) => forward > 1).sort((a, b) => cost(a) - cost(b))[0]?.other ?? card;
}

function pressOnCard(card, event) {
  const digit = /^(?:Digit|Numpad)([1-8])$/.exec(event.code);
  const place = digit && card.shown[digit[1] - 1];
  if (event.key in DIRECTIONS) visit(neighbour(card, DIRECTIONS[event.key]).name);
  else if (card.states[place] !== undefined) choose(card, card.states[place], event.shiftKey);
  else if (["Delete", "Backspace"].includes(event.key)) give(card.name, []);
  else if (event.key.toLowerCase() === "t") aim(card.name);
  else if (event.key === "Enter") enterValues();
  else return;
  event.preventDefault();
}

function save(format) {
  const given = evidence().map(givenText).join("; ");
  const notes = [byId("refusal"), byId("accuracy"), ...byId("notes").children].map((element) => element.textContent);
  view.save(network.title, format, [given ? `Given: ${given}.` : "No evidence.", notes.join(" ").trim()]);
}

// Controls

const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

for (const card of network.cards) {
  card.element.addEventListener("focus", () => select(card));
  card.element.addEventListener("keydown", (event) => hasModifier(event) || pressOnCard(card, event));
  card.element.addEventListener("click", (event) => {
    if (view.wasDragged) return;
    const state = event.target.closest(".row")?.dataset.state;
    if (state !== undefined) choose(card, state, event.shiftKey);
    else if (!card.states.length) enterValues();
  });
}
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && selected) selected.element.focus();
  if (hasModifier(event) || event.defaultPrevented || event.target.matches("input:not([type=radio]), select")) return;
  if (event.key === "/") byId("find").focus();
  else if (["+", "="].includes(event.key)) view.zoom(ZOOM);
  else if (event.key === "-") view.zoom(1 / ZOOM);
  else return;
  event.preventDefault();
});
byId("find").addEventListener("change", ({ target: input }) => {
  const holds = (name) => name.toLowerCase().includes(input.value.toLowerCase());
  const name = cards.has(input.value) ? input.value : [...cards.keys()].filter(holds).sort((a, b) => a.length - b.length)[0];
  if (!input.value || name === undefined) return;
  input.value = "";
  visit(name);
});
byId("typed").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = byId("number").value.trim();
  give(selected.name, text ? [text] : []);
});
byId("number").addEventListener("focus", ({ target: input }) => input.select());
byId("target").addEventListener("change", ({ target: list }) => aim(network.cards[list.selectedIndex - 1]?.name ?? null));
byId("aim").addEventListener("click", () => aim(selected.name));
byId("clear").addEventListener("click", () => go((all) => [...all.keys()].forEach((key) => all.delete(key))));
byId("zoom-in").addEventListener("click", () => view.zoom(ZOOM));
byId("zoom-out").addEventListener("click", () => view.zoom(1 / ZOOM));
byId("fit").addEventListener("click", () => view.fit());
byId("save-png").addEventListener("click", () => save("png"));
byId("save-svg").addEventListener("click", () => save("svg"));
addEventListener("popstate", update);

document.title = `${network.title} · pgmstudy`;
byId("title").textContent = network.title;
byId("names").append(...network.cards.map(({ name }) => html("option", { value: name })));
byId("target").append(html("option", {}, "None"), ...network.cards.map(({ name }) => html("option", {}, name)));
network.cards[0].element.tabIndex = 0;
for (const card of network.cards) fillCard(network, card);
// An address that comes with evidence is compared with none.
if (evidence().length) latest = await ask("posteriors", "");
update();
