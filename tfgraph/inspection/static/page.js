"use strict";
// Each open group is laid out by itself, with its members as boxes, so a click costs little however large the graph is.
// Text from the model reaches the page through textContent alone.

const $ = (id) => document.getElementById(id);
const { title, assumed, boxes, root } = JSON.parse($("data").textContent);
const KINDS = { device: "on the device", host: "on the host", transfer: "copied", unsupported: "unsupported" };
const PADDING = 14, HEADING = 30, AT_FIRST = 16, LISTED = 100;
const groups = [], view = { x: 0, y: 0, scale: 1 };
let selected = null, found = new Set();

// The tree of groups.

function adopt(group) {
  groups.push(group);
  group.members = group.members.map((member) => (typeof member === "number" ? boxes[member] : adopt(member)));
  group.members.forEach((member, index) => Object.assign(member, { parent: group, key: `m${index}` }));
  group.boxes = group.members.flatMap((member) => member.boxes ?? [member]);
  group.edges = new Map();
  const kinds = new Set(group.boxes.map((box) => box.kind));
  group.kind = kinds.has("unsupported") ? "unsupported" : kinds.size === 1 ? [...kinds][0] : "mixed";
  return group;
}

const lineage = (item) => (item ? [...lineage(item.parent), item] : []);
const count = (items, kind) => items.filter((box) => box.kind === kind).length;
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// An edge is drawn in the innermost group that holds both of its ends.
function connect() {
  boxes.forEach((box) => (box.users = []));
  for (const box of boxes) {
    for (const source of new Set(box.operands.map((operand) => boxes[operand.node]).filter(Boolean))) {
      source.users.push(box);
      const from = lineage(source), to = lineage(box), depth = from.findIndex((item, i) => item !== to[i]);
      from[depth].parent.edges.set(`${from[depth].key} ${to[depth].key}`, [from[depth], to[depth]]);
    }
  }
}

// Layout.

const ruler = document.createElement("canvas").getContext("2d");
const clipped = (text) => (text.length > 44 ? `${text.slice(0, 20)}…${text.slice(-23)}` : text);

function widthOf(text, isDetail) {
  ruler.font = `${isDetail ? "11px" : "600 13px"} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

function linesOf(item) {
  if (item.members) {
    const last = item.boxes.at(-1), content = item.boxes.length === 1 ? last.op : plural(item.boxes.length, "op");
    return item.open ? [`− ${item.label}`] : [`+ ${item.label}`, [content, ...last.results.slice(0, 1)].join(" · ")];
  }
  if (item.kind === "input" || item.kind === "output") return [item.name, item.results[0]];
  const line = item.source.split(/[\\/]/).at(-1), name = item.name.split("/").at(-1);
  if (item.kind === "transfer") return [item.op, item.name || line, item.results[0]].filter(Boolean);
  const more = item.results.length > 1 ? ` and ${item.results.length - 1} more` : "";
  return [item.op, name === item.op ? "" : name, (item.results[0] ?? "") + more].filter(Boolean);
}

// Only a group that opens or closes, and those around it, need a new layout.
function setOpen(group, open) {
  if (group.open !== open) lineage(group).forEach((around) => (around.measured = false));
  group.open = open;
}

function measure(item) {
  if (item.measured) return;
  item.measured = true;
  item.lines = linesOf(item).map(clipped);
  item.width = Math.max(...item.lines.map((line, index) => widthOf(line, index > 0))) + 2 * PADDING;
  item.height = 14 * item.lines.length + 14;
  if (!item.open) return;
  item.members.forEach(measure);
  const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 22, ranksep: 24, edgesep: 10 });
  for (const { key, width, height } of item.members) graph.setNode(key, { width, height });
  for (const [from, to] of item.edges.values()) graph.setEdge(from.key, to.key, {});
  dagre.layout(graph);
  item.width = Math.max(item.width, graph.graph().width + 2 * PADDING);
  item.height = graph.graph().height + HEADING + PADDING;
  const left = (item.width - graph.graph().width) / 2;
  for (const member of item.members) {
    const { x, y } = graph.node(member.key);
    Object.assign(member, { x: left + x - member.width / 2, y: HEADING + y - member.height / 2 });
  }
  item.routes = graph.edges().map((edge) => graph.edge(edge).points.map(({ x, y }) => [left + x, HEADING + y]));
}

const cornerOf = (item) => lineage(item).slice(1).reduce(([x, y], part) => [x + part.x, y + part.y], [0, 0]);

// Drawing.

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function curve([first, ...rest]) {
  const last = rest.pop();
  const end = (point, next) => (next ? point.map((value, axis) => (value + next[axis]) / 2) : last);
  return `M${first}${rest.map((point, index) => `Q${point} ${end(point, rest[index + 1])}`).join("")}`;
}

function draw(item, parent) {
  const { width, height } = item, inside = item.boxes ?? [item];
  const state = [item.kind, item.members ? (item.open ? "open" : "closed") : "box"];
  if (item === selected) state.push("selected");
  if (inside.some((box) => found.has(box))) state.push("found");
  const element = add(parent, "g", { class: state.join(" "), transform: `translate(${item.x} ${item.y})` });
  const isRound = !item.members && ["input", "output", "transfer"].includes(item.kind);
  add(element, "rect", { width, height, rx: isRound ? 20 : 5 }).item = item;
  item.lines.forEach((line, index) => {
    add(element, "text", { x: item.open ? PADDING : width / 2, y: 18 + 14 * index, class: index ? "detail" : "" }, line);
  });
  if (item.open) return drawMembers(item, element);
  let x = 6;
  for (const kind of item.kind === "mixed" ? Object.keys(KINDS) : []) {
    const share = ((width - 12) * count(inside, kind)) / inside.length;
    add(element, "rect", { class: `share ${kind}`, x, y: height - 6, width: share, height: 3 });
    x += share;
  }
}

function drawMembers(group, element) {
  for (const route of group.routes) add(element, "path", { class: "edge", d: curve(route) });
  for (const member of group.members) draw(member, element);
}

function redraw() {
  $("scene").replaceChildren();
  drawMembers(root, $("scene"));
}

function relayout() {
  setOpen(root, true);
  measure(root);
  redraw();
}

function look(changes) {
  Object.assign(view, changes);
  $("scene").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

// Shows all of the graph or, if that would make it smaller than `least`, its beginning.
function fit(least = 0) {
  const { clientWidth: width, clientHeight: height } = $("canvas");
  const scale = Math.max(least, Math.min(1.2, width / root.width, height / root.height));
  const [first] = root.members, middle = root.width * scale > width ? first.x + first.width / 2 : root.width / 2;
  look({ scale, x: width / 2 - middle * scale, y: Math.max(0, (height - root.height * scale) / 2) - 8 * scale });
}

// The panel.

function entry(parent, box, detail = box.name || box.source) {
  const button = add(parent, "button", { class: `entry ${box.kind}` }, box.op);
  add(button, "small", {}, detail);
  button.onclick = () => reveal(box);
}

function table(parent, heading, pairs) {
  if (!pairs.length) return;
  add(parent, "h3", {}, heading);
  const list = add(parent, "dl");
  for (const [key, value] of pairs) {
    add(list, "dt", {}, key);
    add(list, "dd", {}, value);
  }
}

function describe(item) {
  const panel = $("details");
  panel.replaceChildren();
  if (item.members) {
    add(panel, "h2", {}, item.label || "The whole graph");
    if (item === root) add(panel, "p", {}, "Click a group to open it, or an op for its details. Drag or scroll to move; Ctrl-scroll or pinch to zoom.");
    if (item === root && assumed) add(panel, "p", {}, `Shapes are for ${assumed}.`);
    const counts = new Map();
    for (const box of item.boxes) if (box.kind in KINDS) counts.set(box.op, (counts.get(box.op) ?? 0) + 1);
    return table(panel, "Ops", [...counts].sort((a, b) => b[1] - a[1]));
  }
  add(panel, "h2", { class: item.kind }, item.op);
  const where = { host: `On the host: ${item.why}.`, device: "On the device.", unsupported: "Not supported." };
  for (const text of [item.name, item.source, where[item.kind]].filter(Boolean)) add(panel, "p", {}, text);
  if (item.operands.length) add(panel, "h3", {}, "Operands");
  for (const { node, type, constant } of item.operands.slice(0, LISTED)) {
    if (node === null) add(add(panel, "div", { class: "entry" }, type), "small", {}, constant);
    else entry(panel, boxes[node], [type, boxes[node].name].filter(Boolean).join(" · "));
  }
  table(panel, "Results", item.results.map((type, index) => [index, type]));
  table(panel, "Attributes", Object.entries(item.attributes));
  if (item.users.length) add(panel, "h3", {}, "Used by");
  item.users.slice(0, LISTED).forEach((user) => entry(panel, user));
}

function list(matches) {
  found = new Set(matches ?? []);
  $("matches").replaceChildren();
  if (matches) add($("matches"), "small", {}, `${plural(matches.length, "op")} found`);
  matches?.slice(0, LISTED).forEach((box) => entry($("matches"), box));
  redraw();
}

function search() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const text = (box) => [box.op, box.name, box.source, ...box.operands.map((x) => x.constant)].join(" ").toLowerCase();
  list(words.length ? boxes.filter((box) => words.every((word) => text(box).includes(word))) : null);
}

// Interaction.

function reveal(box) {
  lineage(box.parent).forEach((group) => setOpen(group, true));
  describe((selected = box));
  relayout();
  const [x, y] = cornerOf(box), { clientWidth, clientHeight } = $("canvas"), scale = Math.max(view.scale, 0.9);
  look({ scale, x: clientWidth / 2 - (x + box.width / 2) * scale, y: clientHeight / 2 - (y + box.height / 2) * scale });
}

// The top of a group stays where it is while the group opens or closes.
function click(item) {
  selected = item.members ? null : item;
  describe(item);
  if (!item.members || item === root) return redraw();
  const top = () => cornerOf(item).map((value, axis) => value + (axis ? 0 : item.width / 2));
  const before = top();
  setOpen(item, !item.open);
  relayout();
  const after = top();
  look({ x: view.x + (before[0] - after[0]) * view.scale, y: view.y + (before[1] - after[1]) * view.scale });
}

function openAll(open) {
  groups.forEach((group) => setOpen(group, open));
  relayout();
  fit(0.8);
}

function listen() {
  const canvas = $("canvas");
  let dragged = 0;
  canvas.onpointerdown = () => (dragged = 0);
  canvas.onpointermove = ({ buttons, movementX, movementY }) => {
    if (!buttons) return;
    dragged += Math.abs(movementX) + Math.abs(movementY);
    look({ x: view.x + movementX, y: view.y + movementY });
  };
  canvas.onclick = ({ target }) => dragged < 5 && click(target.item ?? root);
  canvas.onwheel = (event) => {
    event.preventDefault();
    if (!event.ctrlKey && !event.metaKey) return look({ x: view.x - event.deltaX, y: view.y - event.deltaY });
    const frame = canvas.getBoundingClientRect(), x = event.clientX - frame.left, y = event.clientY - frame.top;
    const factor = Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100);
    look({ scale: view.scale * factor, x: x - (x - view.x) * factor, y: y - (y - view.y) * factor });
  };
  $("search").oninput = search;
  $("search").onkeydown = ({ key }) => {
    const matches = [...found];
    if (key === "Enter" && matches.length) reveal(matches[(matches.indexOf(selected) + 1) % matches.length]);
  };
  $("expand").onclick = () => openAll(true);
  $("collapse").onclick = () => openAll(false);
  $("fit").onclick = () => fit();
}

// Opens whole levels of groups for as long as few boxes show. A level of one group is no overview, so it always opens.
function openAtFirst() {
  for (let shown = root.members, level; (level = shown.filter((item) => item.boxes?.length > 1)).length; ) {
    shown = shown.flatMap((item) => (level.includes(item) ? item.members : [item]));
    if (shown.length > AT_FIRST && level.length > 1) return;
    level.forEach((group) => setOpen(group, true));
  }
}

function start() {
  document.title = $("title").textContent = title;
  adopt(root);
  connect();
  for (const [kind, phrase] of Object.entries(KINDS)) {
    if (!count(boxes, kind) && kind !== "host" && kind !== "device") continue;
    const button = add($("legend"), "button", { class: kind }, `${count(boxes, kind).toLocaleString("en")} ${phrase}`);
    button.onclick = () => list(boxes.filter((box) => box.kind === kind));
  }
  describe(root);
  if (!boxes.length) return;
  openAtFirst();
  relayout();
  fit(0.8);
  listen();
}

start();
