// A card for a document, a topic or a class. `words` are those to mark: { for: [..], against: [..] }.
const reasonWords = (reason) => ({ against: reason.toward, for: reason.away });
const topicWords = (numbers) => ({ for: numbers.flatMap((number) => topics[number].words) });

function reasonNote(reason) {
  const words = (list, kind) => commas(list.map((word) => html("mark", { class: kind }, word)));
  const [toward, away] = summary.has_numbers
    ? [`Pushed ${className(reason.given)}`, `Pulled ${className(reason.true)}`]
    : [reason.given === null ? `Pushed from ${className(reason.true)}` : `Pushed to ${className(reason.given)}`,
      reason.true === null ? "Held back" : `Pulled to ${className(reason.true)}`];
  return html("div", { class: "reason" },
    reason.true !== null && !summary.has_numbers && !classes[reason.true].for.length && !classes[reason.true].against.length
      && html("p", {}, `The model has no class ${className(reason.true)}.`),
    reason.topics.length > 0 && html("p", {}, `${toward} by the topics `,
      reason.topics.map(([topic, push], place) => [place ? "; " : "", topicLink(topic), ` (${signed(push)})`])),
    reason.toward.length > 0 && html("p", {}, reason.topics.length ? "and" : `${toward} by`, " the words ", words(reason.toward, "against")),
    reason.away.length > 0 && html("p", {}, `${away} by `, words(reason.away, "for")));
}

function documentFacts(doc) {
  const prediction = doc.predicted
    ? [doc.predicted.length ? commas(doc.predicted.map(classLink)) : "no label", ` (${percent(doc.confidence)})`]
    : doc.value;
  return html("small", {}, doc.name, doc.labels.length ? ` · labelled ${doc.labels.join(", ")}` : "",
    doc.evidence ? prediction && [" · predicted ", prediction] : " · no evidence",
    doc.topics.map(([topic, share]) => [" · ", topicLink(topic), ` (${percent(share)})`]));
}

const ownWords = (doc) => (doc.reasons.length ? reasonWords(doc.reasons[0]) : topicWords(doc.topics.map(([topic]) => topic)));

function documentCard(row, words = ownWords(docs[row]), reason = null) {
  const { parts, isWhole } = excerpt(docs[row].text, words);
  const query = option("q") ? `?${new URLSearchParams({ mark: option("q") })}` : "";
  return html("article", { class: "card document" }, documentFacts(docs[row]), reason && reasonNote(reason),
    html("p", { class: "text", dir: "auto" }, parts),
    !isWhole && html("a", { class: "read", href: `#document/${row}${query}` }, "Read it all"));
}

function mistakeCard(row, cell) {
  const reason = docs[row].reasons.find((each) => !cell || (each.true === cell.true && each.given === cell.given));
  return documentCard(row, reason && reasonWords(reason), reason);
}

function wholeDocument(row) {
  const doc = docs[row];
  const words = option("mark") ? { for: searchTerms(option("mark")) } : ownWords(doc);
  return html("article", { class: "card document" }, documentFacts(doc), doc.reasons.map(reasonNote),
    html("p", { class: "text whole", dir: "auto" }, highlighted(doc.text, words)),
    doc.cut > 0 && hint(`Its last ${count(doc.cut)} characters are not in this report.`));
}

// They are drawn when first opened, which keeps a long list quick.
function typical(rows, words, open) {
  const details = html("details", open ? { open: "" } : {}, html("summary", {}, "Typical documents"));
  const draw = () => details.childElementCount > 1 || details.append(...rows.map((row) => documentCard(row, words)));
  if (open) draw();
  details.ontoggle = draw;
  return rows.length > 0 && details;
}

function topicCard(number, open = false, words = {}) {
  const topic = topics[number];
  return html("article", { class: "card topic" },
    html("h3", {}, topicLink(number), " ", html("small", {}, `${percent(topic.share, 1)} of the text`,
      topic.favours.map((favoured) => [" · favours ", classLink(favoured)]))),
    html("p", { dir: "auto" }, topic.words.length ? highlighted(topic.words.join(" "), words) : "(empty)"),
    topic.words.length > 0 && topic.nearest !== number && html("p", {}, html("small", { class: "like" }, "Most like ", topicLink(topic.nearest))),
    topic.related.length > 0 && html("p", {}, html("small", {}, "Goes with ",
      topic.related.map(([other, r], place) => [place ? "; " : "", topicLink(other), ` (${r.toFixed(2)})`]))),
    open && summary.by.map((by) => [html("h4", {}, `By ${by.name}`), html("div", { class: "map" }, shareChart(by, number))]),
    typical(topic.docs, topicWords([number]), open));
}

const mistakesOf = (number) => [...mistakes.keys()].filter((i) => mistakes[i].true === number || mistakes[i].given === number);

// Topics come in order of how much they matter to the class, and are shown in order of weight.
function classCard(number, open = false) {
  const entry = classes[number];
  const largest = Math.max(...[...entry.for, ...entry.against].map(([, weight]) => Math.abs(weight)));
  const side = (name, most) => entry[name].length > 0 && [
    html("h4", {}, name),
    entry[name].slice(0, open ? undefined : most).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
      .map(([topic, weight]) => html("div", { class: `weight ${name}` },
        html("span", {}, signed(weight)),
        html("span", { class: `bar ${name}`, style: `width: ${percent(Math.abs(weight) / largest)}` }),
        html("span", { dir: "auto" }, topicLink(topic), " ", html("small", {},
          topics[topic].words.filter((word) => !topics[topic].name.split(", ").includes(word)).slice(0, open ? 12 : 3).join(" "))))),
  ];
  return html("article", { class: "card class" },
    html("h3", {}, classLink(number), " ", html("small", {},
      entry.size > 0 && `${count(entry.size)} documents · F1 ${entry.f1.toFixed(2)}`)),
    side("for", 3), side("against", 2),
    !summary.has_numbers && mistakesOf(number).length > 0
      && html("p", {}, html("a", { class: "mistakes", href: `#mistakes?class=${number}` }, "Its mistakes")),
    typical(entry.docs, topicWords(entry.for.map(([topic]) => topic)), open));
}
