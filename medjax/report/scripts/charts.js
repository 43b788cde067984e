// The pictures: the map of topics, shares by group, the confusion matrix and the training curves.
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

const label = (x, y, text, anchor = "end") => svg("text", { x, y, "text-anchor": anchor }, text);

function scale(values, from, to) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  return (value) => from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5);
}

// The list of topics has the same links, so the keyboard passes over these.
function topicMap() {
  const shown = [...topics.keys()].filter((k) => topics[k].place).sort((a, b) => topics[b].share - topics[a].share);
  const x = scale(shown.map((k) => topics[k].place[0]), 50, 650);
  const y = scale(shown.map((k) => topics[k].place[1]), 450, 50);
  return svg("svg", { viewBox: "0 0 700 500", class: "map card", role: "group", "aria-label": "A map of the topics" },
    shown.map((k) => {
      const [cx, cy] = [x(topics[k].place[0]), y(topics[k].place[1])];
      return svg("a", { href: `#topics/${k}`, tabindex: -1 }, svg("title", {}, topicTitle(k)),
        svg("circle", { cx, cy, r: Math.min(4 + 100 * Math.sqrt(topics[k].share), 48) }),
        svg("text", { x: cx, y: cy }, k));
    }));
}

// Each of `by.shares[topic]` is a share, and the two ends of its interval.
function shareCurve(by, topic) {
  const points = by.shares[topic];
  const top = Math.min(Math.max(...points.map((point) => point[2])), 1.5 * Math.max(...points.map((point) => point[0])));
  const [x, y] = [scale(by.positions, 70, 490), scale([0, top], 150, 10)];
  const line = (part) => points.map((point, i) => `${x(by.positions[i])},${y(Math.min(point[part], top))}`);
  return svg("svg", { viewBox: "0 0 500 175", role: "img", "aria-label": `${topicTitle(topic)} by ${by.name}` },
    svg("polygon", { points: [...line(1), ...line(2).reverse()].join(" ") }),
    svg("path", { d: "M70 10V150H490" }), svg("polyline", { points: line(0).join(" ") }),
    points.map((point, i) => svg("circle", { cx: x(by.positions[i]), cy: y(point[0]), r: 5 },
      svg("title", {}, `${by.labels[i]}: ${percent(point[0], 1)} of ${count(by.sizes[i])} documents`))),
    label(64, 16, percent(top, 1)), label(64, 152, "0%"),
    label(70, 170, by.labels[0], "start"), label(490, 170, by.labels.at(-1)));
}

function shareBars(by, topic, most) {
  const points = by.shares[topic];
  const order = [...points.keys()].sort((a, b) => points[b][0] - points[a][0]);
  return order.slice(0, most).map((i) => html("div", {
    class: "group",
    title: `95% interval ${percent(points[i][1], 1)} to ${percent(points[i][2], 1)}; ${count(by.sizes[i])} documents`,
  },
  html("span", { dir: "auto" }, by.labels[i]),
  html("span", { class: "bar", style: `width: ${percent(points[i][0] / (points[order[0]][0] || 1))}` }),
  html("span", {}, percent(points[i][0], 1))));
}

const shareChart = (by, topic, most) => (by.is_ordered ? shareCurve(by, topic) : shareBars(by, topic, most));

// Likewise, the list of confusions has these links.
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
      html("a", { href: `#mistakes/${place}`, title, tabindex: -1 }, mistakes[place].count));
  };
  const heading = (number) => html("th", {}, html("span", { title: className(number) }, className(number)));
  return html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "The confusion matrix" }, html("table", {},
    html("thead", {}, html("tr", {}, html("th", {}), shown.map(heading))),
    html("tbody", {}, shown.map((truth) =>
      html("tr", {}, heading(truth), shown.map((given) => cell(truth, given)))))));
}

function curve(name) {
  const values = summary.history.map((iteration) => iteration[name]);
  const top = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const bottom = values.reduce((a, b) => Math.min(a, b), top < 0 || name.endsWith("_loss") ? top : 0);
  const height = (value) => 150 - (140 * (value - bottom)) / (top - bottom || 1);
  const points = values.map((value, i) => `${70 + (420 * i) / Math.max(values.length - 1, 1)},${height(value)}`);
  const short = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
  return html("article", { class: "card" }, html("h3", {}, CURVES[name]),
    svg("svg", { viewBox: "0 0 500 175", role: "img" },
      svg("path", { d: "M70 10V150H490" }), svg("polyline", { points: points.join(" ") }),
      label(64, 16, short(top)), label(64, 152, short(bottom)),
      label(70, 168, "1", "middle"), label(490, 168, `iteration ${values.length}`)));
}
