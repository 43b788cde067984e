// Find whole words in a text, mark them, and choose the part that shows most of them.
const EXCERPT = 400;
const UNSPACED = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}]";
const LETTER = `(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}]`;
const OPENS_WITH_LETTER = new RegExp(`^${LETTER}`, "u");
const ENDS_WITH_LETTER = new RegExp(`${LETTER}$`, "u");

const escaped = (word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// A script without spaces has no edge to ask for. A phrase may have any gap between its words.
function wordPattern(term) {
  const words = term.split(/[\s_]+/).map(escaped);
  const before = OPENS_WITH_LETTER.test(term) ? `(?<!${LETTER})` : "";
  const after = ENDS_WITH_LETTER.test(term) ? `(?!${LETTER})` : "";
  return before + words.join("[^\\p{L}\\p{N}]+") + after;
}

// Words, or "phrases in quotes".
const searchTerms = (query) =>
  [...query.matchAll(/["“]([^"”]+)["”]|[^\s"“”]+/g)].map((found) => (found[1] ?? found[0]).trim()).filter(Boolean);

// Whether a text has every term. The plain pattern is many times as quick, and rules out most.
function hasAll(terms) {
  const plain = terms.map((term) => new RegExp(escaped(term.split(/[\s_]+/)[0]), "i"));
  const patterns = [...plain, ...terms.map((term) => new RegExp(wordPattern(term), "iu"))];
  return (text) => patterns.every((pattern) => pattern.test(text));
}

// `words` has a list for each class of mark: those that speak for a label, and those against.
function findMarks(text, words) {
  const kinds = Object.keys(words).filter((kind) => words[kind].length);
  if (!kinds.length) return [];
  const groups = kinds.map((kind) => `(${words[kind].map(wordPattern).join("|")})`);
  return [...text.matchAll(new RegExp(groups.join("|"), "giu"))].filter((found) => found[0]).map((found) => ({
    start: found.index,
    end: found.index + found[0].length,
    word: found[0].toLowerCase(),
    kind: kinds[found.slice(1).findIndex(Boolean)],
  }));
}

function marked(text, marks, start = 0, end = text.length) {
  const parts = [];
  for (const mark of marks.filter((each) => each.start >= start && each.end <= end)) {
    parts.push(text.slice(start, mark.start), html("mark", { class: mark.kind }, text.slice(mark.start, mark.end)));
    start = mark.end;
  }
  return [parts, text.slice(start, end)];
}

const highlighted = (text, words) => marked(text, findMarks(text, words));

// The stretch with the most different marked words, which is seldom a message's header.
function excerpt(whole, words) {
  const text = whole.replace(/\s+/g, " ").trim();
  const marks = findMarks(text, words);
  if (text.length <= EXCERPT * 1.25) return { parts: marked(text, marks), isWhole: true };
  const leading = marks.some((mark) => mark.kind === "against") ? "against" : "for";
  let [start, most] = [0, 0];
  marks.forEach((first, place) => {
    const near = marks.slice(place, place + 40).filter((mark) => mark.end < first.start + EXCERPT - 60);
    const variety = new Set(near.filter((mark) => mark.kind === leading).map((mark) => mark.word)).size;
    if (variety > most) [start, most] = [Math.max(first.start - 60, 0), variety];
  });
  const atSpace = (place) => place + Math.max(text.slice(place, place + 25).indexOf(" "), 0);
  start = Math.min(start, text.length - EXCERPT);
  const end = atSpace(start + EXCERPT);
  start &&= atSpace(start);
  return { parts: [start > 0 && "…", marked(text, marks, start, end), end < text.length && "…"], isWhole: false };
}
