// The lists beside the drawing. `visit` goes to the variable of a name.

import { html, percent } from "./elements.js";

const MOST_LINES = 6;
const LEAST_BITS = { exact: 0.0005, sampled: 0.01 }; // what would be rounded to nothing, or could be noise

const hint = (text) => html("p", { class: "hint" }, text);
const heading = (text, answer) => html("h3", {}, answer.exact === false ? `${text} (approximate)` : text);

function line(label, figure, share, attributes) {
  const button = html("button", { class: "line", ...attributes }, html("span", {}, label), html("span", {}, figure));
  button.style.setProperty("--share", `${100 * share}%`);
  return button;
}

function folded(lines) {
  if (lines.length <= MOST_LINES) return lines;
  const rest = html("details", {}, html("summary", {}, `${lines.length - MOST_LINES} more`), ...lines.slice(MOST_LINES));
  return [...lines.slice(0, MOST_LINES), rest];
}

export function givenText({ role, name, values }) {
  const relation = /^[<>]/.test(values[0]) && values.length === 1 ? "" : "= ";
  return role === "set" ? `${name} set to ${values.join(" or ")}` : `${name} ${relation}${values.join(" or ")}`;
}

export function evidenceList(evidence, give) {
  if (!evidence.length) return [html("li", { class: "hint" }, "None yet. Click a state, or a histogram to give a number.")];
  const button = (sign, title, click) => html("button", { class: "link", title, "aria-label": title, click }, sign);
  return evidence.map((given) => {
    const { name, values } = given;
    const [otherRole, verb] = given.role === "see" ? ["set", "Set"] : ["see", "Observe"];
    return html(
      "li",
      { class: given.role },
      givenText(given),
      button("⇄", `${verb} ${name} instead`, () => give(name, values, otherRole)),
      button("×", `Take back ${name}`, () => give(name, [])),
    );
  });
}

export function valueList({ states, now, before, given }, choose) {
  if (!states.length) {
    const words = (own) => (own.interval ? `mean ${own.meanText}, 95% from ${own.interval}` : own.meanText);
    return [now && html("p", {}, `Now: ${words(now)}`), before && hint(`Before: ${words(before)}`)].filter(Boolean);
  }
  return states.map((state, place) => {
    const figures = [before, now].filter(Boolean).map((own) => percent(own.shares[place], 1));
    const attributes = { "aria-pressed": given?.values.includes(state) ?? false, click: (event) => choose(state, event.shiftKey) };
    return line(state, figures.join(" → "), now?.shares[place] ?? 0, attributes);
  });
}

export function changeList(cards, visit) {
  const moved = cards.filter((card) => card.before && !card.given).sort((a, b) => b.moved - a.moved);
  if (!moved.length) return [];
  const lines = moved.map(({ name, states, now, before }) => {
    const click = () => visit(name);
    if (!states.length) return line(name, `${before.meanText} → ${now.meanText}`, 0, { click });
    // Of a rise and a fall that are equal, as with two states, the rise is shown.
    const sizes = now.shares.map((share, place) => Math.abs(share - before.shares[place] + 1e-9));
    const place = sizes.indexOf(Math.max(...sizes));
    return line(`${name} = ${states[place]}`, `${percent(before.shares[place])} → ${percent(now.shares[place])}`, 0, { click });
  });
  return [html("h2", {}, "Largest changes"), ...folded(lines)];
}

export function checkList(answer, visit) {
  const title = heading("Check next", answer);
  if (answer.refusal) return [title, hint(answer.refusal)];
  const useful = answer.ranked.filter(({ bits }) => bits >= LEAST_BITS[answer.exact ? "exact" : "sampled"]);
  if (!useful.length) return [title, hint("No single observation would tell much more about it.")];
  const lines = useful.map(({ name, bits }) =>
    line(name, `${bits.toFixed(answer.exact ? 3 : 2)} bits`, bits / useful[0].bits, { click: () => visit(name) }),
  );
  return [title, ...folded(lines)];
}

export function explanationList(answer, visit, cards) {
  const title = heading("Likeliest explanation", answer);
  if (answer.refusal) return [title, hint(answer.refusal)];
  if (!answer.parts.length) return [title, hint("Everything is known.")];
  const { parts } = answer;
  const lines = parts.map(({ name, value }) => line(name, value, 0, { click: () => visit(name) }));
  const sentences = [];
  const { states, now } = cards.get(parts[0].name);
  const likeliest = states.length && now ? now.shares.indexOf(Math.max(...now.shares)) : -1;
  if (likeliest >= 0 && now.shares[likeliest] > now.shares[states.indexOf(parts[0].value)])
    sentences.push(`On its own, ${parts[0].name} is likeliest ${states[likeliest]} (${percent(now.shares[likeliest])}).`);
  if (answer.probability !== null) sentences.push(`These states together have a probability of ${percent(answer.probability, 1)}.`);
  if (answer.leftOut) sentences.push(`There are too many combinations, so variables that tell little of the target are left out (${answer.leftOut}).`);
  if (parts.some(({ name }) => !cards.get(name).states.length)) sentences.push("Measurements are at their means.");
  if (parts.length > MOST_LINES) sentences.push("The target and unusual values come first.");
  return [title, ...folded(lines), hint(sentences.join(" "))];
}
