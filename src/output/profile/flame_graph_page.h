#pragma once

#include <string_view>

// What every flame graph carries in itself. The script reads its geometry from the document.
namespace sonde::output {

inline constexpr std::string_view kFlameGraphStyle = R"css(
text { font: 12px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1a1a1a; }
#title { font-size: 16px; }
.ground { fill: #fcfcfa; }
.button { cursor: pointer; fill: #0b57d0; }
.frame { cursor: pointer; }
.frame text { pointer-events: none; }
.frame:hover rect { stroke: #1a1a1a; stroke-width: 0.7; }
.frame.above rect { opacity: 0.5; }
.frame.match rect { fill: #e040fb; }
.hidden { display: none; }
input { width: 100%; box-sizing: border-box; font: 12px monospace; }
)css";

inline constexpr std::string_view kFlameGraphScript = R"js(
"use strict";
(() => {
  const element = (id) => document.getElementById(id);
  const graph = element("frames");
  const [left, header, footer, row, characterWidth, scale] =
    ["left", "header", "footer", "row", "character", "scale"].map((name) => Number(graph.dataset[name]));
  const bottom = Number(graph.children[0].children[1].getAttribute("y"));
  const byCaller = Array.from(graph.children, (node) => {
    const name = node.children[0].textContent.replace(/ \([^(]*\)$/, "");
    const start = Number(node.dataset.start);
    const depth = (bottom - Number(node.children[1].getAttribute("y"))) / row;
    return { node, name, label: node.dataset.label ?? name, start, end: start + Number(node.dataset.weight), depth };
  });
  let byCallee = null;
  let frames = byCaller;
  let root = frames[0];
  let focus = root;
  let scrolled = 0;

  function fit(name, pixels) {
    const room = Math.floor((pixels - 5) / characterWidth);
    const characters = Array.from(name);
    if (characters.length <= room) return name;
    return room < 3 ? "" : characters.slice(0, room - 2).join("") + "..";
  }

  // The root stays in view: at the foot of the window or, in the inverted graph, at its head.
  function draw() {
    const svg = document.documentElement;
    svg.removeAttribute("viewBox");
    svg.setAttribute("width", "100%");
    svg.setAttribute("height", "100%");
    element("right").setAttribute("transform", `translate(${innerWidth - left} 0)`);
    element("footer").setAttribute("transform", `translate(0 ${innerHeight - footer})`);
    const pixelsEach = (innerWidth - 2 * left) / (focus.end - focus.start || 1);
    for (const frame of frames) {
      const start = Math.max(frame.start, focus.start);
      const pixels = (Math.min(frame.end, focus.end) - start) * pixelsEach;
      frame.node.classList.toggle("hidden", pixels <= 0);
      frame.node.classList.toggle("above", frame.depth < focus.depth);
      if (pixels <= 0) continue;
      const [, box, label] = frame.node.children;
      const x = left + (start - focus.start) * pixelsEach;
      const y = frames === byCaller ? innerHeight - footer - (frame.depth + 1) * row : header + frame.depth * row;
      box.setAttribute("x", x);
      box.setAttribute("y", y);
      box.setAttribute("width", pixels);
      label.setAttribute("x", x + 3);
      label.setAttribute("y", y + 12);
      label.textContent = fit(frame.label, pixels);
    }
    element("reset").classList.toggle("hidden", focus === root);
    scroll(0);
  }

  // `pixels` are away from the root.
  function scroll(pixels) {
    const rows = frames.reduce((most, frame) => Math.max(most, frame.depth + 1), 0);
    scrolled = Math.max(0, Math.min(scrolled + pixels, rows * row - (innerHeight - header - footer)));
    graph.setAttribute("transform", `translate(0 ${frames === byCaller ? scrolled : -scrolled})`);
  }

  function zoom(frame) {
    focus = frame;
    if (frame === root) scrolled = 0;
    draw();
  }

  function listen(frame) {
    frame.node.addEventListener("click", () => zoom(frame));
    frame.node.addEventListener("mouseover", () => { element("details").textContent = frame.node.children[0].textContent; });
  }

  // Each frame's own weight goes to the functions themselves, and from there to their callers.
  function inverted() {
    const path = [];
    for (const frame of byCaller) {
      frame.own = frame.end - frame.start;
      frame.caller = path[frame.depth - 1];
      if (frame.caller) frame.caller.own -= frame.own;
      path[frame.depth] = frame;
    }
    const total = byCaller[0].end;
    const top = { like: byCaller[0], weight: total, callers: new Map() };
    for (const leaf of byCaller) {
      for (let frame = leaf, branch = top; leaf.own > 0 && frame.caller; frame = frame.caller) {
        if (!branch.callers.has(frame.name)) branch.callers.set(frame.name, { like: frame, weight: 0, callers: new Map() });
        branch = branch.callers.get(frame.name);
        branch.weight += leaf.own;
      }
    }
    const all = [];
    const add = ({ like, weight, callers }, start, depth) => {
      const node = like.node.cloneNode(true);
      const amount = scale === 1 ? weight : (weight * scale).toFixed(3);
      const share = (100 * weight / (total || 1)).toFixed(2);
      node.children[0].textContent = `${like.name} (${`${amount} ${graph.dataset.unit}`.trim()}, ${share}%)`;
      all.push({ node, name: like.name, label: like.label, start, end: start + weight, depth });
      for (const caller of [...callers.values()].sort((a, b) => b.weight - a.weight)) {
        if (caller.weight * 10000 >= total) add(caller, start, depth + 1);
        start += caller.weight;
      }
    };
    add(top, 0, 0);
    all.forEach(listen);
    return all;
  }

  function invert() {
    frames = frames === byCaller ? (byCallee ??= inverted()) : byCaller;
    root = frames[0];
    graph.replaceChildren();
    for (const frame of frames) graph.append(frame.node);
    zoom(root);
    search(element("search").value);
  }

  function matcher(pattern) {
    try {
      const expression = new RegExp(pattern);
      return (name) => expression.test(name) || name.includes(pattern);
    } catch {
      return (name) => name.includes(pattern);
    }
  }

  // Frames come callers first, so one that starts inside the last match is counted already.
  function search(pattern) {
    const matches = matcher(pattern);
    let weight = 0;
    let countedTo = 0;
    for (const frame of frames) {
      const found = pattern !== "" && frame !== root && matches(frame.name);
      frame.node.classList.toggle("match", found);
      if (found && frame.start >= countedTo) {
        weight += frame.end - frame.start;
        countedTo = frame.end;
      }
    }
    element("matched").textContent = pattern && `Matched: ${(100 * weight / (root.end || 1)).toFixed(2)}%`;
  }

  frames.forEach(listen);
  element("invert").addEventListener("click", invert);
  window.addEventListener("resize", draw);
  window.addEventListener("wheel", (event) => scroll(frames === byCaller ? -event.deltaY : event.deltaY));
  const box = element("search");
  box.addEventListener("input", () => search(box.value));
  element("reset").addEventListener("click", () => zoom(root));
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      box.value = "";
      search("");
      zoom(root);
    } else if (event.target !== box && (event.key === "/" || (event.ctrlKey && event.key === "f"))) {
      event.preventDefault();
      box.focus();
    }
  });
  box.value = new URLSearchParams(location.search).get("s") ?? "";
  search(box.value);
  draw();
})();
)js";

}  // namespace sonde::output
