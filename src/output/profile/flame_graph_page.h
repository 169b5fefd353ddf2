#pragma once

#include <string_view>

// What every flame graph carries in itself. The script reads its geometry from the document.
namespace sonde::output {

inline constexpr std::string_view kFlameGraphStyle = R"css(
text { font: 12px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1a1a1a; }
#title { font-size: 16px; }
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
  const [left, width, characterWidth] = ["left", "width", "character"].map((name) => Number(graph.dataset[name]));
  const frames = Array.from(graph.children, (node) => ({
    node,
    caption: node.children[0].textContent,
    name: node.children[0].textContent.replace(/ \([^(]*\)$/, ""),
    start: Number(node.dataset.start),
    end: Number(node.dataset.start) + Number(node.dataset.weight),
    y: Number(node.children[1].getAttribute("y")),
  }));
  const root = frames[0];

  function fit(name, pixels) {
    const room = Math.floor((pixels - 5) / characterWidth);
    const characters = Array.from(name);
    if (characters.length <= room) return name;
    return room < 3 ? "" : characters.slice(0, room - 2).join("") + "..";
  }

  function zoom(focus) {
    const scale = width / (focus.end - focus.start || 1);
    for (const frame of frames) {
      const start = Math.max(frame.start, focus.start);
      const pixels = (Math.min(frame.end, focus.end) - start) * scale;
      frame.node.classList.toggle("hidden", pixels <= 0);
      frame.node.classList.toggle("above", frame.y > focus.y);
      if (pixels <= 0) continue;
      const [, box, label] = frame.node.children;
      const x = left + (start - focus.start) * scale;
      box.setAttribute("x", x);
      box.setAttribute("width", pixels);
      label.setAttribute("x", x + 3);
      label.textContent = fit(frame.name, pixels);
    }
    element("reset").classList.toggle("hidden", focus === root);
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

  for (const frame of frames) {
    frame.node.addEventListener("click", () => zoom(frame));
    frame.node.addEventListener("mouseover", () => { element("details").textContent = frame.caption; });
  }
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
})();
)js";

}  // namespace sonde::output
