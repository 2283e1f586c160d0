"use strict";
const byId = (id) => document.getElementById(id);
const { names, sentences, byPieces } = JSON.parse(byId("content").textContent);
const STEPS = 10000, CELL = 18, LETTER = 7, FAINTEST = 0.0005, FAINTEST_LINE = 0.02, MOST_CELLS = 20000;
let current = 0, latest = 0;

// Text only ever enters the page as a text node.
function made(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes = {}, ...children) => made(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  made(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const textOf = (side) => side.words.slice(0, -1).join(" ");

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function unitsOf(side, unit) {
  const labels = side[unit], places = side.owners.map((word, piece) => (unit === "words" ? word : piece));
  const marked = new Set(side.expression.map((piece) => places[piece]));
  const differs = (at) => side.differs?.[unit === "words" ? at : side.owners[at]];
  const classes = labels.map((_, at) => `${marked.has(at) ? "expression" : ""} ${differs(at) ? "differs" : ""}`);
  return { labels, places, marked, classes };
}

// The mean over the chosen layers and heads. A source word sums its pieces, and a target word averages them.
function weightsOf(planes, [layers, heads], source, target) {
  const chosen = (id, count) => [...Array(count).keys()].filter((at) => [0, at + 1].includes(Number(byId(id).value)));
  const starts = chosen("layer", layers).flatMap((layer) => chosen("head", heads).map((head) => layer * heads + head));
  if (!starts.length) return null;
  const rows = target.labels.map(() => new Float64Array(source.labels.length)), sizes = target.labels.map(() => 0);
  for (const row of target.places) sizes[row] += starts.length * STEPS;
  for (const start of starts) {
    let at = start * target.places.length * source.places.length;
    for (const row of target.places) {
      for (const column of source.places) {
        rows[row][column] += (planes[at] + 256 * planes[at + planes.length / 2]) / sizes[row];
        at += 1;
      }
    }
  }
  return rows;
}

function links(rows, faintest, draw) {
  const least = Math.max(faintest, rows.length * rows[0].length > MOST_CELLS ? rows.length / MOST_CELLS : 0);
  const group = svg("g");
  rows.forEach((own, row) => own.forEach((weight, column) => {
    if (weight < least) return;
    group.append(made(draw(row, column, weight), { "data-row": row, "data-column": column, "data-weight": weight }, []));
  }));
  return group;
}

const room = (units) => 12 + LETTER * Math.min(28, Math.max(...units.labels.map((label) => label.length)));
const labelsOf = (units, place) => units.labels.map((label, at) => svg("text", { class: units.classes[at], ...place(at) }, label));

function runsOf(units) {
  const starts = [...units.marked].filter((at) => !units.marked.has(at - 1));
  return starts.map((start) => [start, units.labels.findIndex((_, at) => at > start && !units.marked.has(at)) - start]);
}

function matrix(rows, source, target) {
  const left = room(target), top = 0.9 * room(source);
  const width = CELL * source.labels.length, height = CELL * target.labels.length;
  const box = (kind, column, row, columns, rows) =>
    svg("rect", { class: kind, x: left + CELL * column, y: top + CELL * row, width: CELL * columns, height: CELL * rows });
  return svg("svg", { width: left + width + 40, height: top + height + 4 },
    links(rows, FAINTEST, (row, column, weight) => made(box("cell", column, row, 1, 1), { opacity: weight }, [])),
    box("frame", 0, 0, source.labels.length, target.labels.length),
    ...runsOf(source).map(([start, size]) => box("within", start, target.labels.length, size, 0.1)),
    ...runsOf(target).map(([start, size]) => box("within", source.labels.length, start, 0.1, size)),
    ...labelsOf(source, (at) => ({ transform: `translate(${left + CELL * at + 12} ${top - 4}) rotate(-60)` })),
    ...labelsOf(target, (at) => ({ x: left - 5, y: top + CELL * at + 13, "text-anchor": "end" })));
}

function lines(rows, source, target) {
  const sizes = [source, target].map((units) => units.labels.map((label) => LETTER * label.length + 14));
  const totals = sizes.map((own) => own.reduce((sum, size) => sum + size)), width = Math.max(...totals);
  const [above, below] = sizes.map((own, side) => {
    let end = 0;
    return own.map((size) => ((end += size) - size / 2) * width / totals[side]);
  });
  return svg("svg", { width, height: 170 },
    links(rows, FAINTEST_LINE, (row, column, weight) =>
      svg("line", { x1: above[column], y1: 22, x2: below[row], y2: 146, opacity: weight, "stroke-width": 1 + 4 * weight })),
    ...labelsOf(source, (at) => ({ x: above[at], y: 15, "text-anchor": "middle" })),
    ...labelsOf(target, (at) => ({ x: below[at], y: 162, "text-anchor": "middle" })));
}

function sentenceLine(title, words, classes) {
  const spans = words.flatMap((word, at) => [html("span", { class: classes[at] }, word), " "]);
  return html("p", {}, html("small", {}, `${title} `), html("bdi", {}, ...spans));
}

function panel(sentence, model, number, planes) {
  const [source, target] = [model.source, model.target].map((side) => unitsOf(side, byId("unit").value));
  const rows = weightsOf(planes, model.shape, source, target);
  const picture = rows ? (byId("view").value === "matrix" ? matrix : lines)(rows, source, target)
    : html("p", {}, "This model has no such layer or head.");
  picture.addEventListener("pointerover", ({ target: { dataset: { row, column, weight } } }) => {
    byId("reading").textContent = weight ? `${target.labels[row]} ← ${source.labels[column]}: ${Number(weight).toFixed(3)}` : "";
  });
  const texts = [["Source", model.source], ["Output", model.target]]
    .map(([title, side]) => sentenceLine(title, side.words.slice(0, -1), unitsOf(side, "words").classes));
  if (sentence.reference !== null) {
    texts.push(sentenceLine("Reference", sentence.reference.split(" "), model.missed.map((is) => (is ? "missed" : ""))));
  }
  const heading = html("h3", {}, `${names[number]} `, html("small", {}, `line ${sentence.line}, scatter ${model.scatter.toFixed(2)}`));
  return html("section", {}, heading, ...texts, html("div", { class: "scroll" }, picture));
}

async function show(index) {
  buttons[current].removeAttribute("aria-current");
  buttons[current = index].setAttribute("aria-current", "true");
  const request = ++latest, sentence = sentences[index];
  const planes = await Promise.all(byId(`weights-${index}`).textContent.split(" ").map(unpacked));
  if (request !== latest) return;
  byId("reading").textContent = "";
  byId("panels").className = byId("view").value;
  byId("panels").replaceChildren(...sentence.models.map((model, number) => panel(sentence, model, number, planes[number])));
  byId("panels").dataset.line = sentence.line;
}

const scatterOf = (sentence) => Math.max(...sentence.models.map((model) => model.scatter));
const buttons = sentences.map((sentence, index) => {
  const figures = [sentence.line, scatterOf(sentence).toFixed(2)].map((figure) => html("small", {}, `${figure} `));
  const button = html("button", {}, ...figures, textOf(sentence.models[0].source));
  button.addEventListener("click", () => show(index));
  return button;
});

function fillList() {
  const sign = { line: 0, scattered: -1, sharp: 1 }[byId("order").value], wanted = byId("find").value.toLowerCase();
  const has = (model) => `${textOf(model.source)} ${textOf(model.target)}`.toLowerCase().includes(wanted);
  const order = [...sentences.keys()].filter((index) => sentences[index].models.some(has))
    .sort((one, other) => sign * (scatterOf(sentences[one]) - scatterOf(sentences[other])));
  const list = document.createDocumentFragment();
  for (const index of order) list.append(buttons[index]);
  byId("list").replaceChildren(list);
  byId("list").scrollTop = 0;
  if (order.length) show(order[0]);
}

["layer", "head"].forEach((id, axis) => {
  const count = Math.max(...sentences[0].models.map((model) => model.shape[axis]));
  byId(id).append(...[...Array(count + 1).keys()].map((value) => html("option", { value }, value || "mean")));
});
byId("unit").value = byPieces ? "pieces" : "words";
for (const id of ["view", "unit", "layer", "head"]) byId(id).addEventListener("change", () => show(current));
for (const id of ["order", "find"]) byId(id).addEventListener("input", fillList);
byId("list").addEventListener("keydown", (event) => {
  const next = buttons[current][{ ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key]];
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
});
fillList();
