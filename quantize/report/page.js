"use strict";
const get = (id) => document.getElementById(id);
const data = JSON.parse(get("data").textContent);
const FULL_ERROR = 48;
const PLOT_WIDTH = 900;
const PLOT_MARGIN = 30;
let chosen = data.choices.find((choice) => choice.k === data.suggested);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function sizeText(bytes) {
  const [divisor, unit] = bytes < 999.5 ? [1, "B"] : bytes < 999500 ? [1e3, "kB"] : [1e6, "MB"];
  return `${Number((bytes / divisor).toPrecision(3))} ${unit}`;
}

let noticeTimer;
async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    get("notice").textContent = `Copied ${what}`;
  } catch {
    prompt("Copy this:", text);
  }
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (get("notice").textContent = ""), 2000);
}

// Before and after

function setSplit(percent) {
  get("split").value = percent;
  get("stage").style.setProperty("--split", `${get("split").value}%`);
}

function setZoom() {
  const zoom = Number(get("zoom").value), frame = get("window"), stage = get("stage");
  const { naturalWidth: width, naturalHeight: height } = get("before");
  const x = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
  const y = (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight;
  stage.style.width = zoom ? `${zoom * width}px` : `min(100%, ${(69 * width) / height}vh)`;
  stage.classList.toggle("zoomed", zoom > 0 || stage.clientWidth > 2 * width);
  frame.scrollTo(x * frame.scrollWidth - frame.clientWidth / 2, y * frame.scrollHeight - frame.clientHeight / 2);
}

function drawErrors() {
  const canvas = get("errors");
  canvas.hidden = get("legend").hidden = !get("mapped").checked;
  if (canvas.hidden) return;
  const width = (canvas.width = get("before").naturalWidth), height = (canvas.height = get("before").naturalHeight);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const [before, after] = ["before", "after"].map((id) => {
    context.fillStyle = "#808080";
    context.fillRect(0, 0, width, height);
    context.drawImage(get(id), 0, 0);
    return context.getImageData(0, 0, width, height);
  });
  const ours = after.data, theirs = before.data;
  for (let at = 0; at < ours.length; at += 4) {
    const error = Math.hypot(ours[at] - theirs[at], ours[at + 1] - theirs[at + 1], ours[at + 2] - theirs[at + 2]);
    for (let channel = 0; channel < 3; channel++) ours[at + channel] = 255 * ((3 * error) / FULL_ERROR - channel);
  }
  context.putImageData(after, 0, 0);
}

function showPictures() {
  const view = get("view").selectedIndex;
  get("before").src = data.views[view].original;
  get("after").src = chosen.pictures[view];
  // Decoding is called off when another choice comes first, which then draws in its turn.
  Promise.all([get("before").decode(), get("after").decode()]).then(() => (setZoom(), drawErrors()), () => {});
}

// Palette and charts

function showPalette() {
  const { colors, shares } = data.palettes[chosen.k];
  const order = colors.map((_, entry) => entry).sort((a, b) => shares[b] - shares[a]);
  get("palette").replaceChildren();
  for (const entry of order) {
    const button = add(get("palette"), "button", { onclick: () => copy(colors[entry], colors[entry]) });
    button.tabIndex = entry === order[0] ? 0 : -1;
    add(button, "i").style.background = colors[entry];
    button.append(`${colors[entry]}\n${(100 * shares[entry]).toFixed(1)}%`);
  }
  get("copy-palette").onclick = () => copy(order.map((entry) => colors[entry]).join("\n"), "the palette");
}

// The swatches are one stop for the Tab key, and arrow keys move among them.
function stepThroughPalette(event) {
  const side = { ArrowRight: "next", ArrowDown: "next", ArrowLeft: "previous", ArrowUp: "previous" }[event.key];
  if (!side) return;
  event.preventDefault();
  event.target[`${side}ElementSibling`]?.focus();
}

function drawChart(svg, title, key, format) {
  const shape = (tag, attributes, text = "") => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
    element.textContent = text;
  };
  const series = data.choices.filter((choice) => choice.dither === chosen.dither);
  const top = Math.max(...series.map((choice) => choice[key])) || 1;
  const x = (k) => 60 + (320 * Math.log2(k)) / 8, y = (value) => 210 - 170 * Math.sqrt(value / top);
  svg.replaceChildren();
  shape("text", { x: 0, y: 12 }, `${title}, on a square-root scale`);
  for (const value of [0, top / 16, top / 4, (9 * top) / 16, top]) {
    shape("line", { class: "grid", x1: 60, x2: 380, y1: y(value), y2: y(value) });
    shape("text", { x: 54, y: y(value) + 4, "text-anchor": "end" }, format(value));
  }
  for (let k = 1; k <= 256; k *= 2) shape("text", { x: x(k), y: 228, "text-anchor": "middle" }, k);
  const marked = x(data.suggested);
  shape("line", { class: "suggested", x1: marked, x2: marked, y1: 22, y2: 210 });
  const side = marked > 220 ? { x: marked - 4, "text-anchor": "end" } : { x: marked + 4 };
  shape("text", { ...side, y: 32 }, `suggested: ${data.suggested}`);
  shape("polyline", { class: "curve", points: series.map((choice) => [x(choice.k), y(choice[key])]).join(" ") });
  for (const choice of series) shape("circle", { cx: x(choice.k), cy: y(choice[key]), r: choice === chosen ? 6 : 3 });
}

// The colour plots

const plotScale = PLOT_WIDTH - 2 * PLOT_MARGIN;
const plotDepth = Math.max(...data.cloud.places.map(([, y]) => y));
const plotHeight = Math.round(Math.max(plotDepth, 0.4) * plotScale) + 2 * PLOT_MARGIN;
const onPlot = ([x, y]) => [PLOT_MARGIN + x * plotScale, plotHeight / 2 - (y - plotDepth / 2) * plotScale];

function startPlot(canvas) {
  Object.assign(canvas, { width: PLOT_WIDTH, height: plotHeight });
  const context = canvas.getContext("2d");
  data.cloud.places.forEach((place, point) => {
    context.fillStyle = data.cloud.colors[point];
    context.fillRect(...onPlot(place).map((along) => along - 2), 4, 4);
  });
  return context;
}

// Dark on light, so that it shows on any colour.
function stroke(context, width) {
  for (const [color, extra] of [["#fffb", 2], ["#000", 0]]) {
    Object.assign(context, { strokeStyle: color, lineWidth: width + extra });
    context.stroke();
  }
}

function drawRings(context, centers, colors) {
  centers.forEach((center, entry) => {
    context.beginPath();
    context.arc(...center, centers.length > 64 ? 4 : 8, 0, 2 * Math.PI);
    context.fillStyle = colors?.[entry] ?? "#fff";
    context.fill();
    stroke(context, 1.5);
  });
}

// The part of a polygon that is nearer to one centre than to another.
function nearerPart(polygon, own, other) {
  const lead = ([x, y]) => (x - other[0]) ** 2 + (y - other[1]) ** 2 - (x - own[0]) ** 2 - (y - own[1]) ** 2;
  return polygon.flatMap((from, corner) => {
    const to = polygon[(corner + 1) % polygon.length], here = lead(from), there = lead(to);
    const crossing = from.map((along, axis) => along + ((to[axis] - along) * here) / (here - there));
    return [...(here >= 0 ? [from] : []), ...(here * there < 0 ? [crossing] : [])];
  });
}

function drawCells() {
  const context = startPlot(get("cells")), { places, colors } = data.palettes[chosen.k];
  const visible = colors.map((_, entry) => entry).filter((entry) => colors[entry].slice(7) !== "00");
  const centers = visible.map((entry) => onPlot(places[entry]));
  const frame = [[-9, -9], [PLOT_WIDTH + 9, -9], [PLOT_WIDTH + 9, plotHeight + 9], [-9, plotHeight + 9]];
  context.beginPath();
  for (const own of centers) {
    const cell = centers.reduce((polygon, other) => nearerPart(polygon, own, other), frame);
    cell.forEach((corner, at) => context[at ? "lineTo" : "moveTo"](...corner));
    context.closePath();
  }
  context.globalAlpha = 0.5;
  stroke(context, 1);
  context.globalAlpha = 1;
  drawRings(context, centers, visible.map((entry) => colors[entry]));
}

function drawPaths() {
  const context = startPlot(get("paths")), { passes } = data.palettes[chosen.k];
  const done = passes.slice(0, Number(get("pass").value) + 1), last = done.at(-1);
  context.beginPath();
  last.places.forEach((_, center) => {
    done.forEach((pass, at) => context[at ? "lineTo" : "moveTo"](...onPlot(pass.places[center])));
  });
  stroke(context, 2);
  drawRings(context, last.places.map(onPlot));
  const left = Math.round((100 * last.error) / (passes[0].error || 1));
  get("progress").value = `${done.length - 1}: ${left}% of the first error`;
}

// Choosing

function choose(choice) {
  chosen = choice;
  get("command").textContent = choice.command;
  showPictures();
  showPalette();
  drawChart(get("error-chart"), "Mean squared error", "mse", (value) => Number(value.toPrecision(2)));
  drawChart(get("size-chart"), "File size", "bytes", sizeText);
  drawCells();
  get("pass").value = get("pass").max = data.palettes[choice.k].passes.length - 1;
  drawPaths();
}

function listChoices() {
  let row;
  for (const choice of data.choices) {
    if (choice.dither === "none") {
      row = add(get("choices").tBodies[0], "tr");
      add(row, "th", { scope: "row", textContent: choice.k + (choice.k === data.suggested ? " ★" : "") });
    }
    const label = add(add(row, "td"), "label"), figures = `${sizeText(choice.bytes)}\nquality ${Math.round(choice.quality)}`;
    const radio = { type: "radio", name: "choice", checked: choice === chosen, onchange: () => choose(choice) };
    add(label, "input", { ...radio, ariaLabel: `${choice.k} colours, dither ${choice.dither}: ${figures}` });
    label.append(figures);
  }
}

const reason = chosen.quality >= data.goal ? `the fewest that reach quality ${data.goal}` : "the most there can be; dithering helps further";
get("advice").textContent = `${data.size.join(" × ")} pixels. Suggested: ${data.suggested} colours, ${reason}.`;
get("method").textContent =
  "★ is suggested. Quality 90 is hard to tell from the source, 70 is good, and below 0 is a poster." +
  (data.estimated ? " The figures are estimated from bands of the picture." : "");
data.views.forEach((view) => add(get("view"), "option", { textContent: view.title }));
get("viewing").hidden = data.views.length === 1;
get("view").onchange = showPictures;
get("zoom").onchange = setZoom;
get("mapped").onchange = drawErrors;
get("pass").oninput = drawPaths;
get("split").oninput = (event) => setSplit(event.target.value);
get("stage").onpointerdown = get("stage").onpointermove = (event) => {
  const { left, width } = get("stage").getBoundingClientRect();
  if (event.buttons) setSplit((100 * (event.clientX - left)) / width);
};
get("palette").onkeydown = stepThroughPalette;
get("copy-command").onclick = () => copy(chosen.command, "the command");
listChoices();
choose(chosen);
