// Draw what the address says, and keep the search and the scroll in it.
const search = document.getElementById("search");
const main = document.querySelector("main");
const PAUSE = 150; // milliseconds; browsers limit how often an address may change
let typing, scrolling;

function draw() {
  const { view, item } = address();
  const current = Object.hasOwn(views, view) ? view : Object.keys(views)[0];
  const query = searchTerms(option("q") ?? "").length > 0 && option("q");
  document.getElementById("tabs").replaceChildren(...Object.entries(views).filter(([, [title]]) => title).map(([name, [title]]) =>
    html("a", { href: `#${name}`, ...(name === current && !query && { "aria-current": "page" }) }, title)));
  main.replaceChildren(html("div", {}, query ? searchView(query) : views[current][1](item)));
}

function navigate(event) {
  clearTimeout(typing);
  clearTimeout(scrolling);
  search.value = option("q") ?? "";
  draw();
  if (event) main.focus({ preventScroll: true });
  scrollTo(0, Number(option("y")) || 0);
}

function keepScroll() {
  clearTimeout(scrolling);
  setOptions({ y: Math.round(scrollY) });
}

search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    if (!option("q")) history.pushState(null, "", location.href); // Back then ends the search.
    setOptions({ q: search.value, n: null, topics: null, classes: null });
    draw();
    scrollTo(0, 0);
  }, PAUSE);
};
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(keepScroll, PAUSE);
});
addEventListener("click", (event) => event.target.closest("a") && keepScroll());
addEventListener("hashchange", navigate);

history.scrollRestoration = "manual";
document.title = `${summary.title} · medjax report`;
document.querySelector("header").append(
  html("h1", {}, summary.title),
  ...summary.score.map((line, place) => html("p", place ? {} : { class: "score" }, line)),
  ...summary.notes.map((note) => html("p", {}, html("small", {}, note))));
navigate();
