"use strict";
const summary = JSON.parse(document.getElementById("summary").textContent);
const { topics, classes, docs, mistakes } = summary;
const search = document.getElementById("search");
const PAGE = 60;
const MATRIX_CLASSES = 30;
const CURVES = {
  topics_per_doc: "Topics in a document (falls as the topics settle)",
  svm_dual: "The classifier's loss, as its dual objective",
  clusters: "Topics in use",
  moved: "The share of items that changed topic",
  bound: "The evidence bound, for each token",
  objective: "The objective, for each token",
  sparsity: "The share of zeros",
  loss: "The loss on the labels, for each document",
  training_loss: "The network's loss in training",
  held_out_loss: "Its loss on held-out documents",
  support_vectors_per_doc: "Labels inside the margin, for each document",
};

// Children that are strings become text nodes, so no text is ever read as HTML.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
const hint = (text) => html("p", { class: "hint" }, text);
const className = (number) => (number === null ? "(no label)" : classes[number].name);
const topicLink = (number) => html("a", { href: `#topics/${number}` }, `topic ${number}`);
const classLink = (number) => html("a", { href: `#classes/${number}` }, className(number));
const commas = (items) => items.map((item, place) => [place ? ", " : "", item]);

// Long lists are drawn a page at a time.
function cards(items, draw, layout = "") {
  const list = html("div", { class: `cards ${layout}` });
  const more = html("button", {});
  more.onclick = () => {
    const shown = list.childElementCount;
    list.append(...items.slice(shown, shown + PAGE).map((item) => draw(item)));
    more.textContent = `Show more (${items.length - list.childElementCount} left)`;
    more.hidden = list.childElementCount === items.length;
  };
  more.onclick();
  return items.length ? [list, more] : hint("None.");
}

function documentCard(row) {
  const doc = docs[row];
  const prediction = doc.predicted
    ? [doc.predicted.length ? commas(doc.predicted.map(classLink)) : "no label", ` (${percent(doc.confidence)})`]
    : doc.value;
  const verdict = doc.evidence ? prediction && [" · predicted ", prediction] : " · no evidence";
  return html("article", { class: "card document" },
    html("small", {}, doc.name, doc.labels.length ? ` · labelled ${doc.labels.join(", ")}` : "",
      verdict, doc.topics.length ? [" · ", commas(doc.topics.map(topicLink))] : ""),
    html("p", { dir: "auto" }, doc.text));
}

function typical(rows, open) {
  return rows.length > 0 && html("details", open ? { open: "" } : {},
    html("summary", {}, "Typical documents"), rows.map(documentCard));
}

function topicCard(number, open = false) {
  const topic = topics[number];
  return html("article", { class: "card topic" },
    html("h3", {}, topicLink(number), " ", html("small", {}, `${percent(topic.share, 1)} of the text`,
      topic.favours.map((favoured) => [" · favours ", classLink(favoured)]))),
    html("p", { dir: "auto" }, topic.words.join(" ") || "(empty)"),
    topic.related.length > 0 && html("small", {}, "Goes with ",
      commas(topic.related.map(([other, r]) => [topicLink(other), ` (${r.toFixed(2)})`]))),
    typical(topic.docs, open));
}

function classCard(number, open = false) {
  const entry = classes[number];
  const largest = Math.max(...[...entry.for, ...entry.against].map(([, weight]) => Math.abs(weight)));
  const side = (name, most) => entry[name].length > 0 && [
    html("h4", {}, name),
    entry[name].slice(0, open ? undefined : most).map(([topic, weight]) => html("div", { class: "weight" },
      html("span", {}, `${weight > 0 ? "+" : ""}${weight.toFixed(1)}`),
      html("span", { class: `bar ${name}`, style: `width: ${percent(Math.abs(weight) / largest)}` }),
      topicLink(topic), html("span", { dir: "auto" }, topics[topic].words.slice(0, open ? 15 : 5).join(" ")))),
  ];
  const scores = entry.size ? `${entry.size} documents · F1 ${entry.f1.toFixed(2)}` : "";
  return html("article", { class: "card class" },
    html("h3", {}, classLink(number), " ", html("small", {}, scores)),
    side("for", 3), side("against", 2), typical(entry.docs, open));
}

function matrix() {
  const shown = [...classes.keys()].sort((a, b) => classes[b].size - classes[a].size)
    .slice(0, MATRIX_CLASSES).sort((a, b) => a - b);
  if (summary.multi_label) shown.push(null);
  const places = new Map(mistakes.map((cell, place) => [`${cell.true} ${cell.given}`, place]));
  const shade = (colour, strength) =>
    ({ style: `background: color-mix(in srgb, var(--${colour}) ${percent(strength)}, transparent)` });
  const cell = (truth, given) => {
    if (truth === given && truth !== null) {
      return html("td", shade("for", 0.25), Math.round(classes[truth].size * classes[truth].recall));
    }
    const place = places.get(`${truth} ${given}`);
    if (place === undefined) return html("td", {});
    const title = `${className(truth)} taken for ${className(given)}`;
    return html("td", shade("against", 0.1 + (0.5 * mistakes[place].count) / mistakes[0].count),
      html("a", { href: `#mistakes/${place}`, title }, mistakes[place].count));
  };
  const heading = (number) => html("th", {}, html("span", {}, className(number)));
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, html("th", {}), shown.map(heading))),
    html("tbody", {}, shown.map((truth) =>
      html("tr", {}, heading(truth), shown.map((given) => cell(truth, given)))))));
}

function confusion(place) {
  const cell = mistakes[place];
  return `${className(cell.true)} taken for ${className(cell.given)}: ${cell.count}`;
}

function curve(name) {
  const values = summary.history.map((iteration) => iteration[name]);
  const top = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const bottom = values.reduce((a, b) => Math.min(a, b), top < 0 || name.endsWith("_loss") ? top : 0);
  const height = (value) => 150 - (140 * (value - bottom)) / (top - bottom || 1);
  const points = values.map((value, i) => `${70 + (420 * i) / Math.max(values.length - 1, 1)},${height(value)}`);
  const short = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
  const label = (x, y, text, anchor = "end") => svg("text", { x, y, "text-anchor": anchor }, text);
  return html("article", { class: "card" }, html("h3", {}, CURVES[name]),
    svg("svg", { viewBox: "0 0 500 175", role: "img" },
      svg("path", { d: "M70 10V150H490" }), svg("polyline", { points: points.join(" ") }),
      label(64, 16, short(top)), label(64, 152, short(bottom)),
      label(70, 168, "1", "middle"), label(490, 168, `iteration ${values.length}`)));
}

function found(query) {
  const has = (...texts) => texts.some((text) => text.toLowerCase().includes(query));
  const rows = Object.keys(docs);
  return [
    classes.length > 0 && [html("h2", {}, "Classes"),
      cards([...classes.keys()].filter((c) => has(classes[c].name)), classCard, "narrow")],
    html("h2", {}, "Topics"),
    cards([...topics.keys()].filter((k) => query === `topic ${k}` || has(...topics[k].words)), topicCard, "narrow"),
    html("h2", {}, "Documents"),
    hint(`Searching the opening of ${rows.length} of ${summary.n_docs} documents.`),
    cards(rows.filter((row) => has(docs[row].text, docs[row].name)), documentCard),
  ];
}

const labelled = classes.some((entry) => entry.size);
const views = {
  ...(classes.length > 0 && {
    classes: ["Classes", (number) => classes[number] ? classCard(number, true) : [
      hint("A document's score for a class is the sum of its topics' shares times these weights."),
      cards([...classes.keys()], classCard, "narrow")]],
  }),
  topics: ["Topics", (number) => topics[number] ? topicCard(number, true) : cards([...topics.keys()], topicCard, "narrow")],
  ...(labelled && {
    mistakes: ["Mistakes", (place) => mistakes[place] ? [
      html("h2", {}, confusion(place)),
      mistakes[place].docs.length < mistakes[place].count && hint(`The first ${mistakes[place].docs.length} are shown.`),
      cards(mistakes[place].docs, documentCard),
    ] : [
      hint("Rows are the labels, columns the predictions. Choose a number to read those documents."
        + (classes.length > MATRIX_CLASSES ? ` The ${MATRIX_CLASSES} largest classes are shown.` : "")),
      matrix(), html("h2", {}, "Commonest confusions"),
      cards([...mistakes.keys()], (i) => html("a", { href: `#mistakes/${i}` }, confusion(i)), "narrow"),
    ]],
    doubtful: ["Doubtful labels", () => [
      hint("The model is surest that it disagrees with these. Often the label is what is wrong."),
      cards(summary.doubtful, documentCard)]],
  }),
  training: ["Training", () => cards(Object.keys(CURVES).filter((name) => name in (summary.history[0] ?? {})), curve, "narrow")],
};

function draw() {
  const [wanted, item] = location.hash.slice(1).split("/");
  const current = Object.hasOwn(views, wanted) ? wanted : Object.keys(views)[0];
  const query = search.value.trim().toLowerCase();
  document.getElementById("tabs").replaceChildren(...Object.entries(views).map(([name, [title]]) =>
    html("a", { href: `#${name}`, ...(name === current && !query && { "aria-current": "page" }) }, title)));
  const content = query ? found(query) : views[current][1](item ? Number(item) : -1);
  document.querySelector("main").replaceChildren(html("div", {}, content));
}

function navigate() {
  search.value = "";
  draw();
  scrollTo(0, 0);
}

document.title = `${summary.title} · medjax report`;
document.querySelector("header").append(html("h1", {}, summary.title), ...summary.notes.map((note) => html("p", {}, note)));
search.oninput = draw;
addEventListener("hashchange", navigate);
// A link to where the page already is fires no hashchange, but must still end a search.
addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && navigate());
draw();
