// The summary, the page's address, and the small parts that every view is made of.
const summary = JSON.parse(document.getElementById("summary").textContent);
const { topics, classes, docs, mistakes } = summary;
const PAGE = 60;

// The address is #view/item?q=search&sort=..&y=scroll, so that Back and a link restore it all.
function address() {
  const [path, query = ""] = location.hash.slice(1).split(/\?(.*)/s);
  const [view, item = ""] = path.split("/");
  return { path, view, item, options: new URLSearchParams(query) };
}
const option = (name) => address().options.get(name);

function setOptions(changes) {
  const { path, options } = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value) options.set(name, value);
    else options.delete(name);
  }
  history.replaceState(null, "", `#${path}${options.size ? `?${options}` : ""}`);
}

// Children that are strings become text nodes, so no text is ever read as HTML.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
const signed = (value) => `${value > 0 ? "+" : ""}${value.toFixed(Math.abs(value) < 1 ? 2 : 1)}`;
const count = (number) => number.toLocaleString("en");
const hint = (...parts) => html("p", { class: "hint" }, parts);
const commas = (items) => items.map((item, place) => [place ? ", " : "", item]);
const className = (number) => (number === null ? "(no label)" : classes[number].name);
const classLink = (number) => html("a", { href: `#classes/${number}` }, className(number));
const topicTitle = (number) => `${number}: ${topics[number].name}`;
const topicLink = (number) => html("a", { href: `#topics/${number}`, dir: "auto" }, topicTitle(number));

// Long lists are drawn a page at a time. The option called `name` keeps how many are shown.
function cards(items, draw, layout = "", name = "n") {
  const list = html("div", { class: `cards ${layout}` });
  const more = html("button", {});
  const show = (wanted) => {
    list.append(...items.slice(list.childElementCount, wanted).map((item) => draw(item)));
    more.textContent = `Show more (${count(items.length - list.childElementCount)} left)`;
    more.hidden = list.childElementCount === items.length;
  };
  more.onclick = () => {
    show(list.childElementCount + PAGE);
    setOptions({ [name]: list.childElementCount });
  };
  show(Math.max(Number(option(name)) || 0, PAGE));
  return items.length ? [list, more] : hint("None.");
}
