// What each tab shows. A view is given the item in the address, which may be empty.
const ORDERS = {
  size: (a, b) => topics[b].share - topics[a].share,
  number: (a, b) => a - b,
  name: (a, b) => topics[a].name.localeCompare(topics[b].name),
};
const has = (list, item) => /^\d+$/.test(item ?? "") && Object.hasOwn(list, item);

function classesView(item) {
  return has(classes, item) ? classCard(Number(item), true) : [
    hint("A document's score for a class is the sum of its topics' shares times these weights."),
    cards([...classes.keys()], classCard, "narrow")];
}

function topicsView(item) {
  if (has(topics, item)) return topicCard(Number(item), true);
  const order = Object.hasOwn(ORDERS, option("sort")) ? option("sort") : "size";
  return [
    hint("Sort by ", commas(Object.keys(ORDERS).map((name) =>
      (name === order ? html("strong", {}, name) : html("a", { href: `#topics?sort=${name}` }, name))))),
    cards([...topics.keys()].sort(ORDERS[order]), topicCard, "narrow")];
}

function mapView() {
  const shown = topics.filter((topic) => topic.place).length;
  return [
    hint("Topics with like words lie near each other, and a circle is as large as its topic. Choose one to read it.",
      shown < topics.length && ` The ${count(shown)} largest in use are shown.`),
    topicMap(),
    cards([...topics.keys()].filter((k) => topics[k].place), topicLink, "narrow")];
}

function byView(by) {
  const total = (values) => values.reduce((sum, value, i) => sum + value * by.sizes[i], 0);
  const spreads = by.shares.map((points) =>
    total(points.map(([share]) => share ** 2)) - total(points.map(([share]) => share)) ** 2 / total(points.map(() => 1)));
  return [
    hint("Each topic's mean share of a document; those that vary most come first.",
      by.is_ordered ? " The band is a 95% interval." : " Choose a topic to see all its groups.",
      by.labels.length < by.n_groups && ` The ${by.labels.length} largest of ${count(by.n_groups)} groups are shown.`),
    cards([...topics.keys()].sort((a, b) => spreads[b] - spreads[a]), (k) =>
      html("article", { class: "card by" }, html("h3", {}, topicLink(k)), shareChart(by, k, 6)), "narrow")];
}

function confusion(cell) {
  const what = summary.has_numbers
    ? `Predicted ${className(cell.given)} than the label`
    : `${className(cell.true)} taken for ${className(cell.given)}`;
  return `${what}: ${count(cell.count)}`;
}

function mistakesView(item) {
  if (has(mistakes, item)) {
    const cell = mistakes[item];
    return [
      html("h2", {}, confusion(cell)),
      cell.docs.length < cell.count && hint(`${cell.docs.length} are shown${summary.has_numbers ? ", the largest errors first" : ""}.`),
      cards(cell.docs, (row) => mistakeCard(row, cell))];
  }
  const list = (places) => cards(places, (i) => html("a", { class: "confusion", href: `#mistakes/${i}` }, confusion(mistakes[i])), "narrow");
  if (has(classes, option("class"))) {
    const number = Number(option("class"));
    return [html("h2", {}, "Mistakes of ", classLink(number)), list(mistakesOf(number))];
  }
  return [
    html("h2", {}, summary.has_numbers ? "Errors" : "Commonest confusions"), list([...mistakes.keys()]),
    !summary.has_numbers && [
      html("h2", {}, "Confusion matrix"),
      hint("Rows are the labels, columns the predictions. Choose a number to read those documents.",
        classes.length > MATRIX_CLASSES && ` The ${MATRIX_CLASSES} largest classes are shown.`),
      matrix()]];
}

function doubtfulView() {
  return [
    hint("The model is surest that it disagrees with these. Often the label is what is wrong.",
      summary.is_training_data && " But it has learnt these rows' labels, even wrong ones; medjax audit finds more."),
    cards(summary.doubtful, mistakeCard)];
}

function searchView(query) {
  const terms = searchTerms(query);
  const [matches, words, rows] = [hasAll(terms), { for: terms }, Object.keys(docs)];
  const found = rows.filter((row) => matches(docs[row].text) || matches(docs[row].name));
  const section = (title, items, ...rest) => items.length > 0 && [html("h2", {}, title), cards(items, ...rest)];
  return [
    section("Classes", [...classes.keys()].filter((c) => matches(classes[c].name)), classCard, "narrow", "classes"),
    section("Topics", [...topics.keys()].filter((k) => matches(`topic ${k} ${topics[k].name} ${topics[k].words.join(" ")}`)),
      (k) => topicCard(k, false, words), "narrow", "topics"),
    html("h2", {}, "Documents"),
    hint(`${count(found.length)} found in `, rows.length < summary.n_docs
      ? `a sample of ${count(rows.length)} of the ${count(summary.n_docs)} documents.`
      : `all ${count(rows.length)} documents.`),
    cards(found, (row) => documentCard(row, words))];
}

const curves = Object.keys(CURVES).filter((name) => name in (summary.history[0] ?? {}));
const isScored = classes.some((entry) => entry.size);
// Those with a title have a tab.
const views = {
  ...(classes.length > 0 && { classes: ["Classes", classesView] }),
  topics: ["Topics", topicsView],
  map: ["Map", mapView],
  ...Object.fromEntries(summary.by.map((by, place) => [`by${place}`, [`By ${by.name}`, () => byView(by)]])),
  ...((isScored || mistakes.length > 0) && { mistakes: ["Mistakes", mistakesView] }),
  ...(isScored && { doubtful: ["Doubtful labels", doubtfulView] }),
  training: ["Training", () => cards(curves, curve, "narrow")],
  document: [null, (row) => (has(docs, row) ? wholeDocument(row) : hint("This report has no such document."))],
};
